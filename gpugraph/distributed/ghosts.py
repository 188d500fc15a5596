"""Products with a worker's rows, for which it receives only the entries that those rows read.

Those nodes are its *ghosts*. Their lists are exchanged once. For `A x`, each worker then sends each
other worker the entries on that worker's list. For `A^T x`, the sums flow the opposite way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, move
from gpugraph.distributed.arrays import Layout, Sharded
from gpugraph.distributed.blocks import arrived
from gpugraph.distributed.store import Given, Step
from gpugraph.distributed.workers import Held
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import gathered, put
from gpugraph.kernels.edge_keys import transposed
from gpugraph.kernels.lookup import distinct_ids
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.scatter_add import put_rows
from gpugraph.linalg.repeated_product import hottest_first, is_worth_renumbering, sampled_reads

_PANEL = 64  # columns of a block at a time, since the ghosts' rows may far outnumber a worker's own


def _rows_of(backend: Backend, table: Array, rows: Array) -> Array:
    if table.ndim == 1 or rows.shape[0] == 0:
        return gathered(backend, table, rows) if table.ndim == 1 else table[:0, :]
    return backend.xp.take(table, rows, axis=0)


class Reads:
    """The columns that a worker's rows read. `matrix` is square, and empty outside those rows."""

    def __init__(self, matrix: Csr, rank: int, runs: Sequence[slice]) -> None:
        backend, xp = matrix.backend, matrix.backend.xp
        self.matrix, self.backend, self.rank, self.runs = matrix, backend, rank, runs
        self.nodes = xp.astype(
            distinct_ids(backend, matrix.indices, matrix.indices[:1])
            if matrix.n_entries
            else matrix.indices,
            xp.int32,
        )
        firsts = [rows.start for rows in runs] + [matrix.n_rows]
        self.shares = [
            slice(*ends)
            for ends in pairwise(np.searchsorted(move(self.nodes, HOST), firsts).tolist())
        ]

    def wanted(self) -> list[np.ndarray]:
        """Return the rows that this worker needs of each worker, counted from that one's first."""
        nodes = move(self.nodes, HOST)
        return [
            nodes[share] - rows.start for share, rows in zip(self.shares, self.runs, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Ghosts:
    """A worker's ghosts, and for each worker the own rows that are ghosts there."""

    reads: Reads
    lent: list[Array]

    @classmethod
    def agreed(cls, reads: Reads, wanted: list[np.ndarray]) -> "Ghosts":
        return cls(reads, [arrived(rows, reads.backend) for rows in wanted])

    @cached_property
    def _order(self) -> Array | None:
        """The ghosts from the most often read on, if that order helps the cache."""
        matrix, nodes = self.reads.matrix, self.reads.nodes
        if not is_worth_renumbering(matrix, nodes.shape[0]) or matrix.n_entries < 2 * matrix.n_rows:
            return None
        reads = gathered(matrix.backend, sampled_reads(matrix, matrix.n_rows), nodes)
        return hottest_first(matrix.backend.xp, reads)

    @cached_property
    def _compact(self) -> Csr:
        """The worker's own rows, with a column for each ghost."""
        reads, backend, xp = self.reads, self.reads.backend, self.reads.backend.xp
        matrix, rows = reads.matrix, reads.runs[reads.rank]
        backend.require_memory(
            4 * (matrix.n_entries + matrix.n_rows), "multiplying by a block", "add workers"
        )
        nodes = reads.nodes if self._order is None else gathered(backend, reads.nodes, self._order)
        places = backend.empty(matrix.n_rows, xp.int32)
        put(backend, places, nodes, backend.arange(nodes.shape[0], xp.int32))
        offsets = matrix.offsets[rows.start : rows.stop + 1]
        return replace(matrix, offsets=offsets, indices=gathered(backend, places, matrix.indices))

    @cached_property
    def _product(self) -> SparseProduct:
        return SparseProduct(self._compact)

    @cached_property
    def _transposed_product(self) -> SparseProduct:
        """The transpose, with the ghosts in their own order."""
        matrix, backend = self._compact, self.reads.backend
        if self._order is not None:
            matrix = replace(matrix, indices=gathered(backend, self._order, matrix.indices))
        return SparseProduct(transposed(matrix, self.reads.nodes.shape[0]))

    def _sent(self, pieces: list[Array]) -> list[Array]:
        return [x if rank == self.reads.rank else move(x, HOST) for rank, x in enumerate(pieces)]

    def _received(self, pieces: list[Array]) -> list[Array]:
        reads = self.reads
        return [
            x if rank == reads.rank else arrived(x, reads.backend) for rank, x in enumerate(pieces)
        ]

    def send(self, x: Array) -> list[Array]:
        return self._sent([_rows_of(self.reads.backend, x, rows) for rows in self.lent])

    def values(self, pieces: list[Array]) -> Array:
        """Join the pieces from `send` into the values of `reads.nodes`."""
        return self.reads.backend.xp.concat(self._received(pieces))

    def multiply(self, pieces: list[Array], dtype: str) -> Array:
        backend, x = self.reads.backend, self.values(pieces)
        x = x if self._order is None else _rows_of(backend, x, self._order)
        return self._product(x, getattr(backend.xp, dtype))

    def send_sums(self, x: Array, dtype: str) -> list[Array]:
        sums = self._transposed_product(x, getattr(self.reads.backend.xp, dtype))
        return self._sent([sums[share, ...] for share in self.reads.shares])

    def add_sums(self, pieces: list[Array]) -> Array:
        backend, xp, rows = (
            self.reads.backend,
            self.reads.backend.xp,
            self.reads.runs[self.reads.rank],
        )
        pieces, trailing = self._received(pieces), pieces[0].shape[1:]
        total = backend.zeros((rows.stop - rows.start, *(trailing or (1,))), pieces[0].dtype)
        for lent, sums in zip(self.lent, pieces, strict=True):
            if lent.shape[0]:
                added = xp.take(total, lent, axis=0) + xp.reshape(sums, (lent.shape[0], -1))
                put_rows(backend, total, lent, added)
        return xp.reshape(total, (total.shape[0], *trailing))


def find_ghosts(matrices: Held, runs: Sequence[slice]) -> Held:
    """Return the `Ghosts` of each worker, for the matrices that `matrices` holds."""
    return matrices.derive(Reads, Given.RANK, runs).derive_jointly(Reads.wanted, Ghosts.agreed)


def multiply(
    layout: Layout, ghosts: Held, is_transposed: bool, x: Any, dtype: Any = None
) -> Sharded:
    """Queue the product of the matrix or its transpose with a vector or a block."""
    if isinstance(x, Sharded) and x.axis != 0:
        x = np.asarray(x)
    x = layout.scattered(x)
    dtype = np.dtype(dtype or x.dtype)
    if x.ndim == 2 and x.shape[1] > _PANEL:
        panels = [
            x[:, first : min(first + _PANEL, x.shape[1])] for first in range(0, x.shape[1], _PANEL)
        ]
        parts = [multiply(layout, ghosts, is_transposed, panel, dtype) for panel in panels]
        return layout.new(x.shape, dtype, 0, _side_by_side, Given.BACKEND, *parts)
    if is_transposed:
        layout.workers.queue(Step(Ghosts.send_sums, (ghosts, x.ref, dtype.name), sends=True))
        return layout.new(x.shape, dtype, 0, Ghosts.add_sums, ghosts, Given.INBOX)
    layout.workers.queue(Step(Ghosts.send, (ghosts, x.ref), sends=True))
    return layout.new(x.shape, dtype, 0, Ghosts.multiply, ghosts, Given.INBOX, dtype.name)


def _side_by_side(backend: Backend, *parts: Array) -> Array:
    return backend.xp.concat(parts, axis=1)
