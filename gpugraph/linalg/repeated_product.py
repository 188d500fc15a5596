"""A sparse product that gets faster with use, for vectors that are too large for the cache.

The columns are renumbered so that the most frequently read entries of the vector lie together and
stay in the cache. Each row keeps its entries in the same order, so the result is bit for bit that
of the plain product. A graph keeps its operator, so all algorithms share one renumbering.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import atomic_add, uint64, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import gathered, put
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.product import SparseProduct

_PLAIN_PRODUCTS = 1  # a matrix that is used twice is nearly always in a solver's loop
_FEWEST_COLUMNS = {1: 1 << 18, 32: 1 << 22}  # fewer fit in the cache; keyed by the lanes in a team
_FEWEST_READS = 12  # entries per column; with fewer, permuting the vector costs what it saves
_RUN = 16  # the sample reads whole cache lines
_CLASSES = (
    32,
    12,
    4,
    1.5,
    0.5,
    0.1,
    0,
)  # the fewest reads in each class, as a multiple of the mean
_HOT_CLASSES, _HOT_SHARE = 3, 1 / 2  # this many classes must get this share of the reads
_SORTS_ROWS = False  # lets a warp's loads coalesce, but changes the order of the sums


@kernel("lane")
def _count_reads(start: int, stop: int, indices: Array, stride: int, reads: Array) -> None:
    for item in range(start + worker(), stop, workers()):
        atomic_add(reads, indices[uint64(item // _RUN * stride + item % _RUN)], 1)


def is_worth_renumbering(matrix: Csr, columns: int) -> bool:
    is_large = columns >= max(_FEWEST_COLUMNS[matrix.backend.lanes], _RUN)
    return is_large and matrix.n_entries >= _FEWEST_READS * columns


def sampled_reads(matrix: Csr, columns: int) -> Array:
    backend, runs = matrix.backend, 2 * columns // _RUN
    reads, stride = backend.zeros(columns, backend.xp.int32), matrix.n_entries // runs
    backend.launch(_count_reads, runs * _RUN, matrix.indices, stride, reads, cost=4)
    return reads


def hottest_first(xp: Any, reads: Array) -> Array | None:
    """Order the columns from most to least often read.

    Within each class the columns keep their order, so permuting a vector reads it in sequence.
    Return None if the reads are spread too evenly for renumbering to help.
    """
    total, count = int(xp.sum(reads)), reads.shape[0]
    classes, taken = [], xp.zeros_like(reads, dtype=xp.bool)
    for multiple in _CLASSES:
        enough = reads >= math.ceil(multiple * total / count)
        classes.append(xp.nonzero(enough ^ taken)[0])
        taken = enough
        if len(classes) == _HOT_CLASSES and int(xp.sum(reads[taken])) < _HOT_SHARE * total:
            return None
    return xp.astype(xp.concat(classes), xp.int32)


def _with_sorted_rows(matrix: Csr) -> Csr:
    backend, xp = matrix.backend, matrix.backend.xp
    keys = backend.sort(xp.astype(entry_rows(matrix), xp.int64) << 32 | matrix.indices)
    return replace(matrix, indices=xp.astype(keys & 0xFFFFFFFF, xp.int32))


class RepeatedProduct(SparseProduct):
    """A product that renumbers the columns at its second use, at a cost of 4 bytes per entry."""

    _products = 0
    _moved: tuple[Csr, Array] | None = None

    def __init__(self, matrix: Csr, symmetric: bool = False) -> None:
        super().__init__(matrix)
        self._symmetric = symmetric

    def __call__(self, x: Array, dtype: Any = None) -> Array:
        if x.size != x.shape[0]:
            return super().__call__(x, dtype)
        xp = self.matrix.backend.xp
        self._products += 1
        if self._products == _PLAIN_PRODUCTS + 1:
            self._move(x.size)
        if self._moved is None:
            return super().__call__(x, dtype)
        matrix, order = self._moved
        moved = gathered(matrix.backend, xp.reshape(x, (-1,)), order)
        return self._multiply(matrix, xp.reshape(moved, x.shape), dtype)

    def _move(self, columns: int) -> None:
        matrix, backend = self.matrix, self.matrix.backend
        if (
            not is_worth_renumbering(matrix, columns)
            or 2 * (4 * matrix.n_entries + 48 * columns) > backend.memory_budget()
        ):
            return
        reads = matrix.row_lengths() if self._symmetric else sampled_reads(matrix, columns)
        if (order := hottest_first(backend.xp, reads)) is None:
            return
        places = backend.empty(columns, backend.xp.int32)
        put(backend, places, order, backend.arange(columns, backend.xp.int32))
        moved = replace(matrix, indices=gathered(matrix.backend, places, matrix.indices))
        self._moved = (
            _with_sorted_rows(moved) if _SORTS_ROWS and not moved.weighted else moved,
            order,
        )


def choose_product(matrix: Csr, symmetric: bool = False) -> Callable[..., Array]:
    """Return a function that multiplies by `matrix`.

    It uses the device's sparse library for a single vector, if there is such a library. Otherwise
    it uses our own kernel, as it always does for a matrix without values.
    """
    library = matrix.backend.library_product(matrix.offsets, matrix.indices, matrix.values)
    if library is None:
        return RepeatedProduct(matrix, symmetric)
    ours = cache(partial(SparseProduct, matrix))
    return lambda x: library(x) if x.size == x.shape[0] else ours()(x)
