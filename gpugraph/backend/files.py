"""Opening files: compression chosen by suffix, errors that name the file, and atomic writes."""

import bz2
import gzip
import lzma
import os
import secrets
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_READERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
# Each of these formats stores a checksum, which its reader verifies.
_WRITERS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
    ".zst": lambda file: zstd.open(
        file, "wb", options={zstd.CompressionParameter.checksum_flag: 1}
    ),
}
_DAMAGE = (
    *(OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zstd.ZstdError),
    *(zipfile.BadZipFile, tarfile.TarError, UnicodeDecodeError),  # the last: a garbled member name
)
_MOST_BYTES_TO_CONFIRM = 1 << 26


class LineError(ValueError):
    """An error in a text file, whose message starts with the line number."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line:,}: {problem}")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any error about its contents."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except TypeError as error:
        raise TypeError(f"{path}: {error}") from None


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's name or a Path, not {type(path).__name__}")
    return Path(path).expanduser()


def starts_with(path: Path, magic: bytes) -> bool:
    """Return whether a regular file starts with these bytes.

    A pipe gives False without being read, since reading would consume its first bytes.
    """
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


@contextmanager
def open_input(path: Path) -> Iterator[Any]:
    """Open a file as a byte stream, and unpack it if its suffix names a compression or archive."""
    with path.open("rb") as file, ExitStack() as stack:
        try:
            stream = _unpacked(file, path.name.lower(), stack)
            try:
                yield stream
            except ValueError:
                # The bad row may come from damaged compression, so read on to the checksum.
                stream.read(0 if stream is file else _MOST_BYTES_TO_CONFIRM)
                raise
        except _DAMAGE as error:
            raise OSError(f"{path} is damaged, cut short or misnamed: {error}") from None


def _unpacked(stream: Any, name: str, stack: ExitStack) -> Any:
    suffix = Path(name).suffix
    if suffix in _READERS:
        if not stream.peek(1):
            raise EOFError("it is empty")
        stream = stack.enter_context(_READERS[suffix](stream))
    if suffix == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(stream))
        name = _only_file([each for each in archive.namelist() if each[-1:] not in ("", "/")])
        if archive.getinfo(name).flag_bits & 1:
            raise ValueError("the archive has a password; unpack it first")
        return stack.enter_context(archive.open(name))
    if suffix in (".tar", ".tgz") or name.endswith(f".tar{suffix}"):
        tape = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))  # noqa: SIM115
        name = _only_file([each.name for each in tape if each.isfile()])
        stream.seek(0, os.SEEK_END)  # to verify the checksum at the end of a compressed stream
        return tape.extractfile(name)
    return stream


def _only_file(names: list[str]) -> str:
    names = [name for name in names if not Path(name).name.startswith(".")]  # macOS adds these
    if len(names) != 1:
        raise ValueError(
            f"the archive holds {len(names):,} files ({', '.join(names[:5])}); unpack it, and pass "
            "the one to read"
        )
    return names[0]


def output_format(path: Path, suffixes: Collection[str]) -> str:
    """Check that `path` can be written, and return the suffix that names its format."""
    compressed = path.suffix.lower() in _WRITERS
    suffix = (path.with_suffix("") if compressed else path).suffix.lower()
    if suffix not in suffixes or (compressed and suffix in (".parquet", ".arrow", ".npz")):
        raise ValueError(
            f"{path}: the name does not say which format to write; end it in "
            f"{', '.join(suffixes)} (text formats may add {', '.join(_WRITERS)})"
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
    """Open a temporary file for writing, and move it to `path` once the block succeeds.

    The stream is compressed if the suffix of `path` asks for that.
    """
    final = path.resolve()
    unfinished = final.with_name(f".gpugraph-{secrets.token_hex(6)}.partial")
    compressed = _WRITERS.get(path.suffix.lower(), nullcontext)
    try:
        with unfinished.open("w+b") as file, compressed(file) as stream:
            yield stream
        if final.exists():
            shutil.copymode(final, unfinished)
        unfinished.replace(final)
    finally:
        unfinished.unlink(missing_ok=True)
