"""The `--plot` flag, and saving its figure."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from gpugraph.backend.files import open_output, output_format

_SUFFIXES = (".png", ".svg", ".pdf")


def _checked(path: Path | None) -> Path | None:
    """Check the file name and that Matplotlib is installed, before the command does any work."""
    if path is not None:
        from gpugraph.plot.canvas import matplotlib

        output_format(path, _SUFFIXES)
        matplotlib("figure")
    return path


def plot_option(subject: str) -> Any:
    """Return the `--plot` option of a command, whose help says that it plots `subject`."""
    text = f"Plot {subject}. The file may be .png, .svg or .pdf."
    return typer.Option(help=text, callback=_checked, metavar="FILE", show_default=False)


def save_plot(path: Path | None, draw: Callable[[Any], Any]) -> None:
    """Call `draw` with a new Matplotlib Axes and save the figure, unless `path` is None."""
    if path is None:
        return
    from gpugraph.plot.canvas import DPI, SIZE, matplotlib

    figure, image = matplotlib("figure").Figure(SIZE, DPI, layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    figure.savefig(image, format=output_format(path, _SUFFIXES)[1:])
    with open_output(path) as stream:
        stream.write(image.getbuffer())
    print(f"wrote {path}", file=sys.stderr)
