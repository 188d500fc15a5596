"""The `Backend` class, through which algorithms use a device.

`host.py` implements it for the CPU, and `cuda.py` for a GPU. Only this package depends on the kind
of device, so each algorithm is written once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpugraph.backend.batching import Batching
from gpugraph.backend.factors import factorise
from gpugraph.backend.kernel import Kernel
from gpugraph.backend.settings import format_bytes, settings
from gpugraph.backend.tiles import FOR_THREADS, FOR_WARPS, Tiles

# CuPy's arrays have NumPy's interface, so type checkers can take NumPy's type for those of any
# device. The tests run on a strict stand-in to keep algorithms within the Array API.
Array: TypeAlias = np.ndarray[Any, Any]
Shape: TypeAlias = int | tuple[int, ...]
Result = TypeVar("Result")

# Smaller jobs skip the memory check, because asking the device would take longer than the job.
_ALWAYS_FITS = 1 << 26


class Backend(ABC):
    """One device, with the operations that algorithms need beyond the Array API.

    An algorithm gets the backend from its graph, as `g.storage.backend`. It does array arithmetic
    with `xp`, creates arrays with `empty`, `zeros`, `full` and `arange`, and runs kernels with
    `launch`. All arrays that the methods take and return are on this device, unless a method says
    otherwise. `intrinsics.py` explains teams, lanes and strips.

    Attributes
    ----------
    name : str
        The name that a user passes as `device`, such as "cpu" or "cuda:0".
    xp : namespace
        The Array API namespace of the device: NumPy, or a wrapper around CuPy.
    device : object
        The value that the functions of `xp` take as their `device` argument.
    lanes : int
        The number of lanes in a team: 1 on the CPU and 32 on a GPU.
    strip : int
        The number of floats in a strip: 16 on the CPU and 128 on a GPU.
    best_tile : int
        The number of bytes that a chain of array operations should work on at a time. On the CPU it
        is small enough to stay in the cache.
    smallest_product : int
        A long matrix product should have more than this many entries in its result. Otherwise it
        does not run in parallel with other threads, and is better done as a stack of shorter
        products.
    """

    name: str
    xp: Any
    device: Any
    lanes: int
    strip: int
    best_tile: int = 1 << 30
    smallest_product = 0
    is_in_use = True  # merely waiting for an unused GPU would create a context on it
    _has_run_short = False

    @abstractmethod
    def owns(self, array: object) -> bool:
        """Return whether `array` has this backend's array type and is on its device."""

    @abstractmethod
    def from_numpy(self, array: np.ndarray) -> Array:
        """Copy a NumPy array to this device. The CPU returns the same array without a copy."""

    @abstractmethod
    def to_numpy(self, array: Array) -> np.ndarray:
        """Copy an array of this device to NumPy. The CPU returns the same array without a copy.

        On a GPU this waits for all queued work. Use `read` to fetch several scalars in one wait.
        """

    @abstractmethod
    def contiguous(self, array: Array) -> Array:
        """Return `array` in row-major order, which kernels require. Copy it only if necessary."""

    @abstractmethod
    def launch(
        self,
        kernel: Kernel,
        items: int,
        *args: Any,
        cost: int = 1,
        max_teams: int | None = None,
        **constants: int,
    ) -> None:
        """Run a kernel on the items `0..items-1`, compiling it on first use.

        The CPU splits the items into ranges, runs those on its threads, and returns when all are
        done. A GPU queues the kernel on the current stream and returns at once.

        Parameters
        ----------
        kernel : Kernel
            A function with the `@kernel` decorator. It is called as `kernel(start, stop, *args)`.
        items : int
            The number of items. If it is 0, nothing runs.
        *args : arrays and numbers
            The kernel's other arguments. Arrays must be contiguous and on this device.
        cost : int, default=1
            The approximate number of memory accesses for one item. The CPU uses it to choose the
            length of the ranges, and a GPU ignores it.
        max_teams : int, optional
            The largest number of teams that may work at the same time.
        **constants : int
            The values of the globals that the kernel's module made with `constant()`. Each
            combination of values is compiled separately.
        """

    @abstractmethod
    def sort(self, keys: Array) -> Array:
        """Return the int64 vector `keys` in ascending order. The input may be overwritten."""

    def sort_pairs(self, keys: Array, values: Array) -> tuple[Array, Array]:
        """Return the int64 vector `keys` in ascending order, and `values` in the matching order.

        The sort is stable. It may overwrite `keys`, but leaves `values` unchanged.
        """
        order = self.xp.argsort(keys, stable=True)
        return self.xp.take(keys, order), self.xp.take(values, order)

    @abstractmethod
    def sparse_matrix(
        self, offsets: Array, indices: Array, values: Array, columns: int | None = None
    ) -> Any:
        """Wrap CSR arrays in a `csr_array` of SciPy, or of cupyx on a GPU.

        The indices must be sorted and distinct within each row. The result may share memory with
        the arrays. It has `columns` columns, and is square by default.
        """

    @abstractmethod
    def ranked_matrix(self, offsets: Array, indices: Array, values: Array, columns: int) -> Any:
        """Wrap CSR arrays whose rows may be in any order in a `csr_matrix` of SciPy or cupyx.

        scikit-learn and scanpy want a neighbour graph in this older class, sorted by distance.
        """

    @abstractmethod
    def owns_sparse(self, matrix: object) -> bool:
        """Return whether `matrix` is a SciPy or cupyx sparse matrix on this device."""

    @abstractmethod
    def free_memory(self) -> int:
        """Return the number of bytes that this process can still allocate on the device.

        This ignores the user's setting. Algorithms should call `memory_budget` instead.
        """

    def memory_limit(self) -> str | None:
        """Return the name of the limit that bounds `free_memory`, for use in an error message.

        An example is a container's memory limit. The result is None if no such limit is known.
        """
        return None

    @abstractmethod
    def synchronize(self) -> None:
        """Wait until the work that is queued on the device's current stream is done."""

    @abstractmethod
    def active(self) -> AbstractContextManager[object]:
        """Return the context manager within which algorithms must run on this backend.

        On a GPU it makes that GPU the current one, and makes CuPy's solvers raise an error when
        they fail. On the CPU it limits BLAS to one thread, and Arrow to the configured number of
        threads. The `@algorithm` decorator enters it for you.
        """

    def description(self) -> dict[str, Any]:
        """Return a dict of the hardware's `model` and the versions of its libraries and driver."""
        return {"model": self.name}

    def reset_peak_memory(self) -> bool:
        """Start measuring peak memory. Return False if the device cannot measure it."""
        return False

    def peak_memory(self) -> int | None:
        """End the measurement that `reset_peak_memory` started, and return the peak in bytes.

        The peak is the most memory that this process held on the device at any one time. The result
        is None if it could not be measured.
        """
        return None

    def large_algebra(self) -> AbstractContextManager[object]:
        """Return a context manager in which dense linear algebra may use the whole device.

        On the CPU it lifts the limit of one BLAS thread that `active` sets.
        """
        return nullcontext()

    def large_product(self, left: Array, right: Array, *, symmetric: bool = False) -> Array:
        """Return the matrix product `left @ right`, for matrices so large that it may take seconds.

        The CPU uses all its threads and multiplies block by block, so that Ctrl-C can interrupt the
        product. If the result is known to be `symmetric`, it computes only half of the blocks.
        """
        return left @ right

    def decompose(self, name: str, matrix: Array, **options: Any) -> Any:
        """Return `xp.linalg.<name>(matrix, **options)`, for a matrix that may be large.

        `name` is that of a decomposition, such as "eigh" or "svd". The CPU uses all its threads,
        and runs a long decomposition in a child process so that Ctrl-C can interrupt it.
        """
        return getattr(self.xp.linalg, name)(matrix, **options)

    def inverse_of(self, offsets: Array, indices: Array, values: Array) -> Callable[[Array], Array]:
        """Factorise a square CSR matrix `A`, and return a function that solves `A x = b` for `x`.

        The matrix must be positive definite or diagonally dominant. The function takes a vector or
        a block of columns `b`. The factorisation and the solves run on the host for every device.
        """
        solve = factorise(*map(self.to_numpy, (offsets, indices, values)))
        return lambda x: self.from_numpy(solve(self.to_numpy(x)))

    def library_product(
        self, offsets: Array, indices: Array, values: Array | None
    ) -> Callable[[Array], Array] | None:
        """Return a function that multiplies a square CSR matrix by a vector with a vendor library.

        The result is None where our own kernel is faster. That is so on the CPU, and for a matrix
        without `values` on a GPU.
        """
        return None

    def fused_inner(self, left: Sequence[Array], right: Sequence[Array]) -> Array | None:
        """Compute `hstack(left).T @ hstack(right)` in one pass, without stacking the blocks.

        Return None if the device has no fast routine for these blocks. The caller must then use
        array operations.
        """
        return None

    def fused_mix(self, blocks: Sequence[Array], weights: Array, out: Sequence[Array]) -> bool:
        """Compute `hstack(blocks) @ weights` in one pass, and write it into the blocks of `out`.

        Return whether this was done. If the device has no fast routine for these blocks, nothing is
        written, and the caller must use array operations.
        """
        return False

    def spread(self, array: Array) -> Array:
        """Put an array with a row for each node where solvers keep theirs.

        This and the next two methods matter for a split graph, whose vectors lie in parts on the
        workers. A device has one part.
        """
        return array

    def each_part(self, function: Callable[..., None], *args: Any) -> None:
        """Call `function(backend, first_row, *args)` on each part of the arrays among `args`."""
        function(self, 0, *args)

    def sum_of_parts(self, function: Callable[..., Array], *args: Any) -> Array:
        """Call `function(backend, *args)` on each part of the arrays, and add up the results."""
        return function(self, *args)

    def uploads(self, blocks: Sequence[Sequence[np.ndarray]]) -> Iterator[list[Array]]:
        """Yield each block of NumPy vectors on the device. It is valid until the next is taken.

        A GPU copies a block while it still works on the one before.
        """
        for block in blocks:
            yield [self.from_numpy(each) for each in block]

    def has_strips(self, table: Array) -> bool:
        """Return whether kernels may use `load_strip` on the contiguous 2-D array `table`."""
        return bool(table.dtype == self.xp.float32 and table.shape[1] % 16 == 0)

    def teams_at_once(self) -> int:
        """Return roughly how many teams it takes to keep the device busy.

        This is the number of threads on the CPU, and the number of resident warps on a GPU.
        """
        return settings.threads

    @property
    def tiles(self) -> Tiles:
        """The block sizes that suit this kind of device, for jobs that are done in blocks."""
        return FOR_THREADS if self.lanes == 1 else FOR_WARPS

    def tile_bytes(self) -> int:
        """Return how many bytes to work on at a time: `best_tile`, or less under a small budget."""
        return min(self.best_tile, self.memory_budget() // 8)

    def by_rows(self, step: Callable[[slice], Result], rows: int, row_bytes: int) -> list[Result]:
        """Split the rows `0..rows-1` into slices, call `step` on each, and list the results.

        This bounds the size of the temporary arrays of `step`, which works on about `row_bytes`
        bytes for each row. The results are in row order. If there are no rows, `step` is called
        once with an empty slice.

        On the CPU, the slices fit in the cache and run on several threads at once. On a GPU, a call
        that runs out of memory is repeated with a smaller slice. So `step` must make its last
        allocation before it changes anything that a repeated call would read.
        """
        batching = Batching(self._rows_per_tile(row_bytes))
        results = list(batching.over(step, rows)) if rows else [step(slice(0, 0))]
        self._has_run_short |= batching.has_shrunk
        return results

    def _rows_per_tile(self, row_bytes: int) -> int:
        # Training calls this at every step, so avoid the slow query of free memory if possible.
        fits = settings.memory is None and not self._has_run_short
        return max(1, (self.best_tile if fits else self.tile_bytes()) // max(row_bytes, 1))

    def sparse_entries(self, matrix: Any) -> tuple[Array, Array, Array]:
        """Return the rows, columns and values of a sparse matrix, with duplicate entries summed."""
        entries = matrix.tocsr(copy=True)
        entries.sum_duplicates()
        entries = entries.tocoo(copy=False)
        return entries.row, entries.col, entries.data

    def empty(self, shape: Shape, dtype: Any) -> Array:
        """Create an uninitialised array on this device."""
        return self.xp.empty(shape, dtype=dtype, device=self.device)

    def zeros(self, shape: Shape, dtype: Any) -> Array:
        """Create an array of zeros on this device."""
        return self.xp.zeros(shape, dtype=dtype, device=self.device)

    def full(self, shape: Shape, value: float, dtype: Any) -> Array:
        """Create an array on this device in which every entry is `value`."""
        return self.xp.full(shape, value, dtype=dtype, device=self.device)

    def arange(self, stop: int, dtype: Any) -> Array:
        """Create the vector `0, 1, ..., stop - 1` on this device."""
        return self.xp.arange(stop, dtype=dtype, device=self.device)

    def copy(self, array: Array) -> Array:
        """Return a copy of `array` on this device, even if another GPU is the current one."""
        return self.xp.asarray(array, copy=True, device=self.device)

    def read(self, *scalars: Array) -> list[Any]:
        """Return 0-d arrays of one dtype as Python numbers, waiting for the device only once."""
        return self.to_numpy(self.xp.stack(scalars)).tolist()

    def memory_budget(self) -> int:
        """Return how many bytes a job may allocate: the user's setting, or else the free memory.

        Querying the free memory is slow, so call this once for a job and not at every step.
        """
        return self.free_memory() if settings.memory is None else settings.memory

    def require_memory(self, count: float, job: str, way_out: str) -> None:
        """Raise `MemoryError` if `count` bytes exceed the memory budget.

        Call this before a job allocates its arrays. For the message, `job` names the work, as in
        "PageRank", and `way_out` says how to need less, as in "take a subgraph". Unless the user
        has set a budget, jobs below 64 MiB are not checked.
        """
        if settings.memory is None and count < _ALWAYS_FITS:
            return
        budget = self.memory_budget()
        if count > budget:
            limit = self.memory_limit() if settings.memory is None else None
            remedy = limit or "the budget with gg.config(memory=...)"
            raise MemoryError(
                f"{job} needs {format_bytes(count)} on {self.name}, past the memory budget of "
                f"{format_bytes(budget)}; {way_out}, or raise {remedy}"
            )
