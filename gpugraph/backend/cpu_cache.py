"""The disk cache of compiled CPU kernels.

Numba's own cache files have no checksum, so Numba would run damaged machine code. It also finds
them through an index, which can point to the wrong file after a failed write. Here each file is
named after the kernel and signature that it holds, and begins with a checksum of that name and its
contents. If a file is damaged or cannot be written, the kernel is simply compiled again.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, _cache_log
from numba.core.serialize import dumps

from gpugraph.backend.arguments import warn
from gpugraph.backend.compile_ahead import followers, workers

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def keep_on_disk(compiled: Any, entry_for: Callable[[Any], str]) -> None:
    """Make a Numba function use this cache. Its name must change whenever its source does.

    `entry_for` names the function with a signature, as `compile_ahead` lists it.
    """
    try:
        compiled._cache = _KernelCache(compiled.py_func, entry_for)
    except RuntimeError:  # no folder can be written
        _warn_of_no_cache()


class _KernelCache(FunctionCache):
    def __init__(self, function: Any, entry_for: Callable[[Any], str]) -> None:
        super().__init__(function)
        self._entry_for = entry_for
        self._cache_file = _CheckedFiles(Path(self.cache_path), self._impl.filename_base)

    def load_overload(self, signature: Any, context: Any) -> Any:
        workers().claim(entry := self._entry_for(signature))
        if (code := super().load_overload(signature, context)) is None:
            workers().add(followers(entry), vars(numba.config)["CACHE_DIR"])
        return code

    def save_overload(self, signature: Any, code: Any) -> None:
        try:
            super().save_overload(signature, code)
        except OSError:
            _warn_of_no_cache()


class _CheckedFiles:
    """A replacement for Numba's index and data files, with one checksummed file per signature."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def _path(self, key: Any) -> Path:
        """Return the file for a cache key, which holds the signature and the kind of processor."""
        name = hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()[:16]
        return self._folder / f"{self._stem}.{name}.nbc"

    def load(self, key: Any) -> Any:
        path = self._path(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, contents):
            return None
        _cache_log("[cache] data loaded from %r", str(path))
        return pickle.loads(contents)

    def save(self, key: Any, code: Any) -> None:
        path, contents = self._path(key), dumps(code)
        partial = path.with_suffix(f".{uuid.uuid4().hex[:16]}.tmp")
        try:
            partial.write_bytes(_checksum(path, contents) + contents)
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()
        _cache_log("[cache] data saved to %r", str(path))


def _checksum(path: Path, contents: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + contents).digest()


@cache
def _warn_of_no_cache() -> None:
    warn(
        "compiled kernels cannot be saved, so each run compiles them again; set NUMBA_CACHE_DIR to "
        "a writable folder with free space"
    )
