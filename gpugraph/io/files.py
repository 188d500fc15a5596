"""Opening files: compression by name, and output that appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


class LineError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line:,}: {problem}")


def open_input(path: Path) -> Any:
    return pa.input_stream(path.open("rb"), compression=_CODECS.get(path.suffix.lower()))


def output_format(path: Path, suffixes: Collection[str]) -> str:
    """The suffix that names the format, once it is clear that `path` can be written."""
    compressed = path.suffix.lower() in _CODECS
    suffix = (path.with_suffix("") if compressed else path).suffix.lower()
    if suffix not in suffixes or (compressed and suffix in (".parquet", ".arrow")):
        raise ValueError(
            f"{path}: the name does not say which format to write; end it in "
            f"{', '.join(suffixes)} (text formats may add .gz)"
        )
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"{path}: there is no folder {path.parent}; create it first")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} exists and is not a file; choose another name")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"{path} may not be written; choose another place")
    return suffix


@contextmanager
def open_output(path: Path) -> Iterator[Any]:
    """A stream whose bytes replace `path` only when all are written."""
    final = path.resolve()
    partial = final.with_name(f".gpugraph-{secrets.token_hex(6)}.partial")
    try:
        with pa.output_stream(partial, compression=_CODECS.get(path.suffix.lower())) as stream:
            yield stream
        if final.exists():
            shutil.copymode(final, partial)
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
