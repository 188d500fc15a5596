"""The backend for the CPU. It uses NumPy and SciPy, and runs Numba kernels on a thread pool."""

import math
import platform
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gpugraph.backend.base import Array, Backend, Result, Shape
from gpugraph.backend.kernel import Kernel
from gpugraph.backend.large_dense import decompose, product_in_blocks
from gpugraph.backend.limits import memory_left
from gpugraph.backend.narrow import are_narrow, narrow_inner, narrow_mix
from gpugraph.backend.native_pools import limited_pools
from gpugraph.backend.radix_sort import radix_sort
from gpugraph.backend.settings import settings
from gpugraph.backend.threads import parallel_map, sheltered

# The size of a task, in memory accesses. It must be large enough to be worth waking a thread, and
# small enough that Ctrl-C, which is checked between tasks, takes effect at once.
_SMALLEST_TASK, _LARGEST_TASK = 1 << 17, 1 << 22
_TASKS_PER_THREAD = 8
_CACHE_LINE = 64
_LARGE_TABLE = 1 << 13


class HostBackend(Backend):
    """The backend of the CPU. `Backend` documents the methods."""

    name = "cpu"
    xp = np
    device = "cpu"
    lanes = 1
    strip = 16
    best_tile = 1 << 21
    smallest_product = 500  # NumPy does not release the GIL for a product with a smaller result

    def owns(self, array: object) -> bool:
        return type(array) is np.ndarray

    def from_numpy(self, array: np.ndarray) -> Array:
        return array

    def to_numpy(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def contiguous(self, array: Array) -> Array:
        return np.ascontiguousarray(array)

    def launch(
        self,
        kernel: Kernel,
        items: int,
        *args: Any,
        cost: int = 1,
        max_teams: int | None = None,
        **constants: int,
    ) -> None:
        if items == 0:
            return
        run = _compiler().compile_for_cpu(kernel, LANES=self.lanes, STRIP=self.strip, **constants)
        share = items * cost // (settings.threads * _TASKS_PER_THREAD)
        size = max(1, min(max(share, _SMALLEST_TASK), _LARGEST_TASK) // max(cost, 1))
        starts = range(0, items, size)
        parallel_map(
            lambda start: run(start, min(start + size, items), *args),
            starts,
            min(len(starts), max_teams or len(starts)),
            fail_fast=True,
        )

    def by_rows(self, step: Callable[[slice], Result], rows: int, row_bytes: int) -> list[Result]:
        size = self._rows_per_tile(row_bytes)
        tiles = [slice(first, min(first + size, rows)) for first in range(0, max(rows, 1), size)]
        return parallel_map(step, tiles, len(tiles))

    def fused_inner(self, left: Sequence[Array], right: Sequence[Array]) -> Array | None:
        return narrow_inner(self, left, right) if are_narrow(left) and are_narrow(right) else None

    def fused_mix(self, blocks: Sequence[Array], weights: Array, out: Sequence[Array]) -> bool:
        fits = are_narrow(blocks) and are_narrow(out)
        if fits:
            narrow_mix(self, blocks, weights, out)
        return fits

    def sort(self, keys: Array) -> Array:
        return radix_sort(self, keys, None)[0]

    def sort_pairs(self, keys: Array, values: Array) -> tuple[Array, Array]:
        return radix_sort(self, keys, values)

    def sparse_matrix(
        self, offsets: Array, indices: Array, values: Array, columns: int | None = None
    ) -> Any:
        from scipy.sparse import csr_array

        rows = offsets.size - 1
        return csr_array(
            (values, indices, offsets), shape=(rows, rows if columns is None else columns)
        )

    def ranked_matrix(self, offsets: Array, indices: Array, values: Array, columns: int) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((values, indices, offsets), shape=(offsets.size - 1, columns))

    def owns_sparse(self, matrix: object) -> bool:
        from scipy.sparse import issparse

        return issparse(matrix)

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return _aligned(np.empty, shape, dtype)

    def zeros(self, shape: Shape, dtype: Any) -> Array:
        return _aligned(np.zeros, shape, dtype)

    def free_memory(self) -> int:
        return memory_left()[0]

    def memory_limit(self) -> str | None:
        return memory_left()[1]

    def description(self) -> dict[str, Any]:
        return {"model": _system_field("cpuinfo", "model name") or platform.machine()}

    def reset_peak_memory(self) -> bool:
        try:
            Path("/proc/self/clear_refs").write_text("5")  # 5 resets the peak resident set size
        except OSError:
            return False
        return True

    def peak_memory(self) -> int | None:
        peak = _system_field("self/status", "VmHWM")
        return None if peak is None else 1024 * int(peak.removesuffix("kB"))

    def synchronize(self) -> None:
        """Do nothing, because work on the CPU is finished when its call returns."""

    def active(self) -> AbstractContextManager[object]:
        # Idle BLAS threads busy-wait after each call, and would take cores from the next kernel.
        return limited_pools(blas=1, arrow=settings.threads)

    def large_algebra(self) -> AbstractContextManager[object]:
        return limited_pools(blas=settings.threads, arrow=settings.threads)

    def large_product(self, left: Array, right: Array, *, symmetric: bool = False) -> Array:
        with self.large_algebra():
            return product_in_blocks(left, right, symmetric)

    def decompose(self, name: str, matrix: Array, **options: Any) -> Any:
        with self.large_algebra():
            return decompose(getattr(np.linalg, name), matrix, **options)


@cache
def _compiler() -> Any:
    """Import the CPU compiler on first use, because Numba is slow to import."""
    return sheltered(import_module, "gpugraph.backend.cpu_compiler")


def _system_field(file: str, name: str) -> str | None:
    path = Path("/proc", file)
    found = re.search(rf"^{name}\s*:\s*(.+)", path.read_text() if path.exists() else "", re.M)
    return found[1] if found else None


def _aligned(allocate: Callable[..., Array], shape: Shape, dtype: Any) -> Array:
    """Allocate an array. Align a large table to a cache line, so its rows span fewer lines."""
    if not isinstance(shape, tuple) or len(shape) < 2 or (size := math.prod(shape)) < _LARGE_TABLE:
        return allocate(shape, dtype)
    memory = allocate(size + _CACHE_LINE, dtype)
    first = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[first : first + size].reshape(shape)
