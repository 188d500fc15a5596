"""The entry point of the `gpugraph` program."""

import gc
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import gpugraph as gg
from gpugraph.backend.compile_ahead import command_line
from gpugraph.cli import commands
from gpugraph.cli.app import app, worded_for

_COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gpugraph {gg.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Show the version and exit.")


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and print each warning or error as one line without a traceback.

    SIGTERM is turned into an exception, so that a partly written file is removed on the way out.
    """
    words = sys.argv[1:] if arguments is None else arguments
    named = [word for word in words[:1] if word in _COMMANDS]
    for name in named or _COMMANDS:  # some load scikit-learn, which takes a second
        import_module(f"{commands.__name__}.{name}")
    run = command_line.set(words)
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("always", category=UserWarning)
            warnings.showwarning = lambda text, *_: print(
                f"warning: {worded_for(words, text)}", file=sys.stderr
            )
            app(words, prog_name="gpugraph")
    except OSError as error:
        is_named = error.filename is not None
        sys.exit(f"error: {error.filename}: {error.strerror}" if is_named else f"error: {error}")
    except (ValueError, TypeError, RuntimeError, MemoryError, OverflowError, ImportError) as error:
        sys.exit(f"error: {worded_for(words, error)}")
    finally:
        command_line.reset(run)
        if arguments is None:
            gc.freeze()  # Python would spend half a second on collecting before it exits
        signal.signal(signal.SIGTERM, previous)
