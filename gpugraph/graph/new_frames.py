"""Data frames of the library that the caller names."""

from importlib import import_module
from typing import Any

from gpugraph.backend import to_numpy
from gpugraph.backend.arguments import check_choice
from gpugraph.graph.ids import is_text

_LIBRARIES = ("pandas", "polars", "pyarrow", "cudf")


def frame_library(library: str, job: str) -> Any:
    """Import the library, or raise an error that says what `job` needs."""
    check_choice("library", library, _LIBRARIES)
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{job} needs {library}; install it, or pass library='pyarrow'"
        ) from error


def new_frame(module: Any, library: str, columns: dict[str, Any]) -> Any:
    """Make a frame of Arrow columns and of arrays on any device."""
    if library == "cudf":
        return module.DataFrame(columns)
    columns = {name: each if is_text(each) else to_numpy(each) for name, each in columns.items()}
    if library == "pandas":
        plain = {
            name: each.to_pandas() if is_text(each) else each for name, each in columns.items()
        }
        return module.DataFrame(plain, copy=False)
    return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
