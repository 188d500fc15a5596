"""Runs a command, and turns warnings, errors and signals into one line and an exit status."""

import signal
import sys
import warnings
from collections.abc import Sequence

import typer

from gpugraph.cli.bench import bench
from gpugraph.cli.classify import classify
from gpugraph.cli.compare import compare
from gpugraph.cli.embed import embed
from gpugraph.cli.features import features
from gpugraph.cli.info import info
from gpugraph.cli.links import links
from gpugraph.cli.reduce import reduce
from gpugraph.cli.spectral import cluster, spectrum

app = typer.Typer(
    help="Features, spectra, clusters, links and embeddings for graphs, on the CPU or the GPU.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (info, features, links, embed, classify, spectrum, cluster, reduce, compare, bench):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    # Leave by an exception, so that a partly written file is removed.
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("always", category=UserWarning)
            warnings.showwarning = lambda text, *_: print(f"warning: {text}", file=sys.stderr)
            app(arguments, prog_name="gpugraph")
    except OSError as error:
        named = error.filename is not None
        sys.exit(f"error: {error.filename}: {error.strerror}" if named else f"error: {error}")
    except (ValueError, TypeError, RuntimeError, MemoryError, OverflowError, ImportError) as error:
        sys.exit(f"error: {error}")
    finally:
        signal.signal(signal.SIGTERM, previous)
