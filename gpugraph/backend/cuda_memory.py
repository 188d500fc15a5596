"""Free and peak memory of the current GPU, under whichever allocator CuPy has.

That is CuPy's own pool, unless the program set another. `import cudf` sets RMM's.
"""

import weakref
from collections.abc import Callable
from typing import Any

import cupy
from cupy.cuda import runtime

# These RMM resources keep memory that they were given back, and do not say how much.
_SILENT_POOLS = ("ArenaMemoryResource", "CudaAsyncMemoryResource", "CudaAsyncViewMemoryResource")


def _allocator() -> Any:
    allocator = cupy.cuda.get_allocator()
    return allocator.beneath if isinstance(allocator, _CountingAllocator) else allocator


def _cupy_pool() -> Any:
    pool = getattr(_allocator(), "__self__", None)
    return pool if isinstance(pool, cupy.cuda.MemoryPool | cupy.cuda.MemoryAsyncPool) else None


def free_bytes() -> int:
    """What the driver has free, and what the allocator holds unused."""
    free, total = runtime.memGetInfo()
    if (pool := _cupy_pool()) is not None:
        limit = pool.get_limit() or total
        return max(0, min(free + pool.free_bytes(), limit - pool.used_bytes()))
    if getattr(_allocator(), "__module__", "") == "rmm.allocators.cupy":
        import rmm

        return _free_in_rmm(rmm.mr.get_current_device_resource(), free, total, in_use=0)
    return free


def _free_in_rmm(resource: Any, free: int, total: int, in_use: int) -> int:
    """Goes down RMM's stack of resources.

    Only an adaptor above a pool knows how much of the pool is `in_use`. Without one the whole pool
    counts as free: a batch that is too large is tried again, but a refused job is lost.
    """
    if type(resource).__name__ in _SILENT_POOLS:
        return total - in_use
    if not hasattr(resource, "get_upstream"):
        return free
    if hasattr(resource, "pool_size"):
        spare = max(0, resource.pool_size() - in_use)
        return spare + _free_in_rmm(resource.get_upstream(), free, total, resource.pool_size())
    if hasattr(resource, "allocation_counts"):
        in_use = max(in_use, resource.allocation_counts.current_bytes)
    if hasattr(resource, "get_allocated_bytes"):
        in_use = max(in_use, resource.get_allocated_bytes())
    available = _free_in_rmm(resource.get_upstream(), free, total, in_use)
    if hasattr(resource, "get_allocation_limit"):
        return min(available, resource.get_allocation_limit() - resource.get_allocated_bytes())
    return available


class _Loan:
    """Keeps another allocator's memory for as long as an array uses it."""

    def __init__(self, pointer: Any) -> None:
        self.pointer = pointer


class _CountingAllocator:
    def __init__(self, beneath: Callable[[int], Any]) -> None:
        self.beneath, self.held, self.peak = beneath, 0, 0

    def __call__(self, size: int) -> Any:
        loan = _Loan(pointer := self.beneath(size))
        self._count(size)
        weakref.finalize(loan, self._count, -size)
        memory = cupy.cuda.UnownedMemory(pointer.ptr, size, loan, pointer.device_id)
        return cupy.cuda.MemoryPointer(memory, 0)

    def _count(self, change: int) -> None:
        self.held += change
        self.peak = max(self.peak, self.held)


def watch_peak() -> Callable[[], int] | None:
    """Start a measurement, and return the function that ends it and gives the peak in bytes."""
    if (pool := _cupy_pool()) is not None:
        pool.free_all_blocks()
        return pool.total_bytes  # a pool keeps what it is given, so its size is its peak
    try:
        cupy.cuda.set_allocator(counter := _CountingAllocator(_allocator()))
    except ValueError:  # within `cupy.cuda.using_allocator`, where it cannot be changed
        return None

    def finish() -> int:
        if cupy.cuda.get_allocator() is counter:
            cupy.cuda.set_allocator(counter.beneath)
        return counter.peak

    return finish
