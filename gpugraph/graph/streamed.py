"""A graph whose edges stay in the host's memory, and pass through the device in blocks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, move
from gpugraph.graph.adjacency import Adjacency, matrix_free_laplacian
from gpugraph.graph.storage import NotLocalError, Storage
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.product import SparseProduct
from gpugraph.linalg import Operator

_BLOCKS_IN_THE_BUDGET = 16  # two are on the device at a time, and the vectors need the rest
_LARGEST_BLOCK = 1 << 28  # bytes


def _refusal(job: str) -> NotLocalError:
    return NotLocalError(
        f"{job} needs a local graph, and this one is streamed through the device; use "
        "g.to('cpu'), or g.to('cuda') if it fits"
    )


class StreamedProduct:
    """The product with a matrix on the host, whose entries go to the device a block at a time."""

    def __init__(self, matrix: Csr, backend: Backend) -> None:
        self._backend, self._n = backend, matrix.n_rows
        room = min(backend.memory_budget() // _BLOCKS_IN_THE_BUDGET, _LARGEST_BLOCK)
        size = max(room // (4 + matrix.weighted * matrix.values_or_dummy.itemsize), 1)
        self._rows: list[slice] = []
        self._blocks: list[list[np.ndarray]] = []
        for first in range(0, matrix.n_entries, size):  # a hub's row may span several blocks
            end = min(first + size, matrix.n_entries)
            ends = np.array([first, end - 1], matrix.offsets.dtype)
            low, high = (matrix.offsets.searchsorted(ends, "right") - 1).tolist()
            offsets = (matrix.offsets[low : high + 2].clip(first, end) - first).astype(np.int32)
            columns = [matrix.indices, matrix.weights] if matrix.weighted else [matrix.indices]
            self._rows.append(slice(low, high + 1))
            self._blocks.append([offsets, *(each[first:end] for each in columns)])

    def __call__(self, x: Array, dtype: Any = None) -> Array:
        backend, x = self._backend, self._backend.contiguous(x)
        out = backend.zeros((self._n, *x.shape[1:]), x.dtype if dtype is None else dtype)
        for (offsets, indices, *values), rows in zip(
            backend.uploads(self._blocks), self._rows, strict=True
        ):
            block = Csr(backend, offsets, indices, values[0] if values else None)
            out[rows, ...] += SparseProduct(block)(x, dtype)
        return out


class StreamedAdjacency(Adjacency):
    """An `Adjacency` whose products run on the device. Its other methods run on the host."""

    def __init__(self, host: Adjacency, backend: Backend) -> None:
        self._host, self.backend, self.bits = host, backend, host.bits
        self.real, self.entries_here = getattr(backend.xp, np.dtype(host.real).name), 0
        self.n_rows, self.n_entries, self.weighted = host.n_rows, host.n_entries, host.weighted
        self.weight_range = host.weight_range

    @property
    def matrix(self) -> Csr:  # type: ignore[override]
        raise _refusal("this job")

    def _of(self, host: Adjacency) -> Adjacency:
        return self if host is self._host else StreamedAdjacency(host, self.backend)

    def _from_host(self, method: Callable[..., Array], *arrays: Array) -> Array:
        return move(method(self._host, *(move(each, HOST) for each in arrays)), self.backend)

    @property
    def T(self) -> Adjacency:
        return self if self._host.T is self._host else self._transposed

    @cached_property
    def _transposed(self) -> Adjacency:
        return self._of(self._host.T)

    @cached_property
    def _product(self) -> Callable[..., Array]:
        return StreamedProduct(self._host.matrix, self.backend)

    @property
    def operator(self) -> Operator:
        return Operator(
            self.backend,
            self._product,
            None if self._host.T is self._host else lambda: self.T.operator,
        )

    @cached_property
    def _without_loops(self) -> Adjacency | None:
        return None if self._host.loopless is self._host else self._of(self._host.loopless)

    @cached_property
    def has_cycle(self) -> bool:
        return self._host.has_cycle

    def in_float64(self) -> Adjacency:
        return self._of(self._host.in_float64())

    def in_shares(self, largest: float) -> Adjacency:
        return self._of(self._host.in_shares(largest))

    def reweighted(self, weigh: Callable[..., Array], *vectors: Array) -> Adjacency:
        return self._of(self._host.reweighted(weigh, *(move(each, HOST) for each in vectors)))

    def positive(self) -> Adjacency:
        return self._of(self._host.positive())

    def within(self, parts: Array) -> Adjacency:
        return self._of(self._host.within(move(parts, HOST)))

    def gathered(self) -> Csr:
        return self._host.matrix.to(self.backend)

    def row(self, index: int) -> Array:
        return move(self._host.row(index), self.backend)

    def row_lengths(self) -> Array:
        return self._from_host(Adjacency.row_lengths)

    def degrees(self) -> Array:
        return self._from_host(Adjacency.degrees)

    def crossing_degrees(self, parts: Array) -> Array:
        return self._from_host(Adjacency.crossing_degrees, parts)

    def weak_roots(self) -> Array:
        return self._from_host(Adjacency.weak_roots)

    def strong_roots(self) -> Array:
        return self._from_host(Adjacency.strong_roots)

    def unit_laplacian(self, scale: Array) -> tuple[Operator, Array]:
        return matrix_free_laplacian(self, scale)

    def laplacian_preconditioner(self, scale: Array, held: int) -> tuple[None, int]:
        return None, 0


class StreamedStorage(Storage):
    """The storage of a streamed graph. Its ids and its results are on the device."""

    is_split = True
    refusal = staticmethod(_refusal)

    def __init__(self, host: Storage, backend: Backend) -> None:
        super().__init__(host.index.to(backend), None, host.n_edges, host.directed, host.dtype)
        self._host, self.weighted, self.place = host, host.weighted, f"{backend.name}, streamed"

    @property
    def matrix(self) -> Csr:  # type: ignore[override]
        raise _refusal("this job")

    def to(self, backend: Backend) -> Storage:
        return self._host.to(backend)

    def _new_adjacency(self, weighted: bool) -> Adjacency:
        return StreamedAdjacency(self._host.adjacency(weighted), self.backend)
