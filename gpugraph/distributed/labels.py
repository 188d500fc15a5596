"""Label propagation on a split graph. It gives the labels that a local graph gets.

In each turn a worker receives the labels of its ghosts, and lets its own nodes of that turn move.
"""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, move
from gpugraph.communities.levels import Level, fixed_point_exponent, in_fixed_point
from gpugraph.communities.move_kernels import TURNS
from gpugraph.communities.moves import Moves
from gpugraph.distributed.adjacency import SplitAdjacency
from gpugraph.distributed.blocks import arrived
from gpugraph.distributed.ghosts import Ghosts, find_ghosts
from gpugraph.distributed.store import Given, Step
from gpugraph.graph import Adjacency
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.diagonal import without_diagonal
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.sparse_algebra import from_entries


class SplitPropagation:
    """The labels of a split graph's nodes, which stay on the workers until `roots` is called."""

    def __init__(self, adjacency: SplitAdjacency, directed: bool, labels: np.ndarray) -> None:
        self._adjacency, self._layout = adjacency.positive(), adjacency.backend.layout
        terms, runs = self._adjacency.terms, self._layout.runs
        if adjacency.weighted and self._adjacency.n_entries:
            size = self._adjacency.n_entries, adjacency.weight_range[1]
            exponent = fixed_point_exponent(lambda power: sum(terms.ask(_total, power)), *size)
            matrices = terms.derive(_whole_numbers, exponent)
        else:
            matrices = terms.derive(_pattern)
        if directed:
            matrices = matrices.derive_jointly(_by_owner_of_column, _plus_received, runs)
        self._ghosts = find_ghosts(matrices.derive(without_diagonal), runs)
        self._moves, self._labels = self._ghosts.derive(_moves), self._layout.scattered(labels)

    def take_round(self, key: np.uint64) -> int:
        layout, before = self._layout, self._labels
        for turn in range(TURNS):
            layout.workers.queue(Step(Ghosts.send, (self._ghosts, self._labels.ref), sends=True))
            args = self._moves, self._ghosts, Given.INBOX, self._labels, key, turn
            self._labels = layout.new(before.shape, before.dtype, 0, _take_turn, *args)
        return int(self._adjacency.backend.xp.count_nonzero(self._labels != before))

    def roots(self) -> Array:
        return self._adjacency.within(np.asarray(self._labels)).weak_roots()


# The functions below run on the workers.


def _total(term: Adjacency, exponent: int) -> int:
    return in_fixed_point(term.matrix, exponent)[1] if term.n_entries else 0


def _whole_numbers(term: Adjacency, exponent: int) -> Csr:
    return in_fixed_point(term.matrix, exponent)[0]


def _pattern(term: Adjacency) -> Csr:
    return replace(term.matrix, values=None)


def _entries(matrix: Csr) -> list[Array]:
    backend, xp = matrix.backend, matrix.backend.xp
    weights = (
        xp.astype(matrix.weights, xp.float64)
        if matrix.weighted
        else backend.full(matrix.n_entries, 1.0, xp.float64)
    )
    return [entry_rows(matrix), matrix.indices, weights]


def _by_owner_of_column(matrix: Csr, runs: list[slice]) -> list[Any]:
    rows, columns, weights = _entries(matrix)
    owned = ((run.start <= columns) & (columns < run.stop) for run in runs)
    return [[move(each[own], HOST) for each in (columns, rows, weights)] for own in owned]


def _plus_received(matrix: Csr, pieces: list[Any], runs: list[slice]) -> Csr:
    backend, xp = matrix.backend, matrix.backend.xp
    columns = zip(
        _entries(matrix), *([arrived(x, backend) for x in each] for each in pieces), strict=True
    )
    rows, others, weights = map(xp.concat, columns)
    both = from_entries(backend, rows, others, weights, matrix.n_rows)
    return replace(both, values=xp.astype(both.weights, xp.int64))


def _moves(ghosts: Ghosts) -> Moves:
    matrix, backend, xp = attrgetter("matrix", "backend", "backend.xp")(ghosts.reads)
    offsets, masses = (
        xp.astype(matrix.offsets, xp.int64),
        backend.full((matrix.n_rows, 1), 1, xp.int64),
    )
    weights = matrix.weights if matrix.weighted else backend.empty(0, xp.int64)
    level = Level(backend, offsets[:-1], offsets[1:], matrix.indices, weights, masses, 0, 0.0, 1)
    return Moves(level, backend.arange(matrix.n_rows, xp.int32))


def _take_turn(
    moves: Moves, ghosts: Ghosts, pieces: list[Array], own: Array, key: np.uint64, turn: int
) -> Array:
    """Return the worker's labels after a turn. `moves` is only scratch space."""
    reads, rows = ghosts.reads, ghosts.reads.runs[ghosts.reads.rank]
    put(reads.backend, moves.labels, reads.nodes, ghosts.values(pieces))
    moves.labels[rows] = own
    moves.wake_all()
    moves.take_round(key, [turn])
    return reads.backend.copy(moves.labels[rows])
