"""Connected components. Each function gives every row the first row of its component."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    atomic_min,
    compare_and_swap,
    int64,
    lane,
    prefetch,
    team,
    teams,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.random import permutation, stream

_FIRST_NEIGHBOURS = 2
_SAMPLE = 255
_ROWS_AHEAD = 16


@helper
def _root(parent: Array, node: Any) -> Any:
    """Halves the path on the way. Racing writes do no harm: each points to an ancestor."""
    here = int64(node)
    above = int64(parent[uint64(here)])
    top = int64(parent[uint64(above)])
    while above != top:
        parent[uint64(here)] = top
        here = top
        above = int64(parent[uint64(here)])
        top = int64(parent[uint64(above)])
    return above


@helper
def _join(parent: Array, u: Any, v: Any) -> None:
    """Hang the later root under the earlier, so that a root is its tree's first row."""
    a = _root(parent, u)
    b = _root(parent, v)
    while a != b:
        later = max(a, b)
        b = min(a, b)
        a = int64(compare_and_swap(parent, later, later, b))
        if a == later:
            break


@kernel("lane")
def _join_first_neighbours(
    start: int, stop: int, offsets: Array, indices: Array, parent: Array
) -> None:
    for row in range(start + worker(), stop, workers()):
        prefetch(indices, offsets[uint64(min(row + _ROWS_AHEAD, stop))])
        first = int64(offsets[uint64(row)])
        for entry in range(first, min(first + _FIRST_NEIGHBOURS, offsets[uint64(row + 1)])):
            _join(parent, row, indices[uint64(entry)])


@kernel("team")
def _join_other_neighbours(
    start: int, stop: int, offsets: Array, indices: Array, roots: Array, giant: Array, parent: Array
) -> None:
    for row in range(start + team(), stop, teams()):
        first = int64(offsets[uint64(row)]) + _FIRST_NEIGHBOURS
        end = int64(offsets[uint64(row + 1)])
        if (roots[uint64(row)] != giant[0]) & (end > first):
            for entry in range(first + lane(), end, LANES):
                _join(parent, row, indices[uint64(entry)])


@kernel("lane")
def _find_roots(start: int, stop: int, parent: Array, roots: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        roots[uint64(row)] = _root(parent, row)


def weak_roots(matrix: Csr, symmetric: bool) -> Array:
    """Union-find that skips the giant component (Afforest; Sutton, Ben-Nun and Barak, 2018).

    Two neighbours per row are enough to gather most of it. In a symmetric matrix its rows can then
    be skipped, since every edge that leaves it is also seen from its other end.
    """
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    parent, roots = backend.arange(n, xp.int32), backend.empty(n, xp.int32)
    arrays = matrix.offsets, matrix.indices
    backend.launch(_join_first_neighbours, n, *arrays, parent, cost=8)
    backend.launch(_find_roots, n, parent, roots, cost=2)
    giant = backend.full(1, -1, xp.int32)
    if symmetric and n:
        sample = roots[:: max(1, n // _SAMPLE)]
        votes = xp.count_nonzero(sample[:, None] == sample[None, :], axis=1)
        giant = xp.take(sample, xp.argmax(votes, keepdims=True))
    cost = matrix.mean_row_length
    backend.launch(_join_other_neighbours, n, *arrays, roots, giant, parent, cost=cost)
    backend.launch(_find_roots, n, parent, roots, cost=2)
    return roots


@helper
def _pull(least: Array, node: Any, other: Any, changed: Array) -> None:
    value = least[uint64(least[uint64(other)])]
    if value < least[uint64(node)]:
        atomic_min(least, node, value)
        changed[0] = 1


@kernel("lane")
def _spread_least(
    start: int, stop: int, source: Array, target: Array, ahead: Array, behind: Array, changed: Array
) -> None:
    for arc in range(start + worker(), stop, workers()):
        u = source[uint64(arc)]
        v = target[uint64(arc)]
        # Pulling from itself jumps along a node's own pointer, which shortens long chains.
        _pull(ahead, u, v, changed)
        _pull(ahead, u, u, changed)
        _pull(behind, v, u, changed)
        _pull(behind, v, v, changed)


@kernel("lane")
def _within_groups(
    start: int, stop: int, source: Array, target: Array, groups: Array, kept: Array
) -> None:
    for arc in range(start + worker(), stop, workers()):
        group = groups[uint64(source[uint64(arc)])]
        kept[uint64(arc)] = (group >= 0) & (group == groups[uint64(target[uint64(arc)])])


class OpenArcs:
    """The arcs that may yet lie within a strong component, between the ranks of their ends."""

    def __init__(self, matrix: Csr, rank: Array) -> None:
        self.backend, xp = matrix.backend, matrix.backend.xp
        self._ends = xp.take(rank, entry_rows(matrix)), xp.take(rank, matrix.indices)

    def count(self) -> int:
        return self._ends[0].shape[0]

    def spread(self, ahead: Array, behind: Array) -> tuple[Array, Array]:
        """Lower the least ranks until no arc changes them. They may be overwritten."""
        changed = self.backend.full(1, 1, self.backend.xp.int32)
        while bool(changed[0]):
            changed[0] = 0
            args = *self._ends, ahead, behind, changed
            self.backend.launch(_spread_least, self.count(), *args, cost=8)
        return ahead, behind

    def keep_within(self, groups: Array) -> None:
        """A negative group keeps no arc."""
        xp, (source, target) = self.backend.xp, self._ends
        kept = self.backend.empty(self.count(), xp.bool)
        self.backend.launch(_within_groups, self.count(), source, target, groups, kept, cost=4)
        self._ends = source[kept], target[kept]


def strong_roots(matrix: Csr) -> Array:
    return strong_roots_of_arcs(matrix.backend, matrix.n_rows, partial(OpenArcs, matrix))


def strong_roots_of_arcs(backend: Backend, n: int, open_arcs: Callable[[Array], OpenArcs]) -> Array:
    """Spread the least rank along and against the arcs (after Alabandi et al., 2023).

    A node that reaches and is reached by the same least rank is in that rank's component. Arcs
    whose ends disagree join no component and are dropped. Random ranks keep the rounds few.
    """
    xp = backend.xp
    rank = xp.astype(permutation(backend, stream(0, "strong components"), n), xp.int32)
    arcs, labels = open_arcs(rank), backend.arange(n, xp.int32)
    while arcs.count():
        ahead, behind = arcs.spread(backend.arange(n, xp.int32), backend.arange(n, xp.int32))
        labels = xp.where(ahead == behind, xp.minimum(labels, ahead), labels)
        arcs.keep_within(xp.where(ahead == behind, -1, xp.astype(ahead, xp.int64) * n + behind))
    return first_members(backend, xp.take(labels, rank), n)


@kernel("lane")
def _find_first(start: int, stop: int, labels: Array, first: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        if row < first[labels[row]]:
            atomic_min(first, labels[row], row)


def first_rows(backend: Backend, labels: Array, count: int) -> Array:
    """Where each of the labels below `count` first occurs; past the end if nowhere."""
    first = backend.full(count, labels.shape[0], backend.xp.int32)
    backend.launch(_find_first, labels.shape[0], labels, first)
    return first


def first_members(backend: Backend, labels: Array, count: int) -> Array:
    """For each row, the first row with its label."""
    return backend.xp.take(first_rows(backend, labels, count), labels)


def number_roots(backend: Backend, roots: Array) -> Array:
    """Labels from 0, in the order of the first members `roots`."""
    xp = backend.xp
    is_root = xp.astype(roots == backend.arange(roots.shape[0], xp.int32), xp.int32)
    return xp.take(xp.cumulative_sum(is_root, dtype=xp.int32, include_initial=True), roots)
