"""Weakly and strongly connected components.

A component is identified by its *root*, which is its smallest row. Weak components come from a
lock-free union-find, and strong components from label propagation. Neither needs a depth-first
search, so both run in parallel over the edges.
"""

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
    uint32,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import gathered, put
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.random import permutation, stream

_SAMPLE = 127
_ROWS_AHEAD = 32


@helper
def _root(parent: Array, node: Any) -> Any:
    """Return the root of the tree that holds `node`, with path halving.

    Concurrent writes are harmless, because each one points a node at one of its ancestors.
    """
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
def join(parent: Array, u: Any, v: Any) -> None:
    """Merge the trees of `u` and `v`. The smaller of the two roots becomes the new root."""
    a = _root(parent, u)
    b = _root(parent, v)
    while a != b:
        later = max(a, b)
        b = min(a, b)
        a = int64(compare_and_swap(parent, later, later, b))
        if a == later:
            break


@kernel("lane")
def _hook(
    start: int, stop: int, offsets: Array, indices: Array, parent: Array, second: Array
) -> None:
    """Start the forest by putting each node below its first neighbour, if that one comes earlier.

    Every node is written by one lane, so this needs no atomic operation. `second` receives the
    neighbour to join next.
    """
    for row in range(start + worker(), stop, workers()):
        prefetch(indices, offsets[uint64(min(row + _ROWS_AHEAD, stop))])
        first = int64(offsets[uint64(row)])
        end = int64(offsets[uint64(row + 1)])
        above = row
        other = row
        if first < end:
            above = min(int64(indices[uint64(first)]), row)
            other = int64(indices[uint64(min(first + int64(above < row), end - 1))])
        parent[uint64(row)] = above
        second[uint64(row)] = other


@kernel("lane")
def _join_second(start: int, stop: int, second: Array, parent: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        prefetch(parent, second[uint64(min(row + _ROWS_AHEAD, stop - 1))])
        near = uint64(min(row + _ROWS_AHEAD // 2, stop - 1))
        prefetch(parent, parent[uint32(second[near])])
        prefetch(parent, parent[near])
        join(parent, row, second[uint64(row)])


@kernel("team")
def _join_others(
    start: int, stop: int, offsets: Array, indices: Array, giant: Array, parent: Array
) -> None:
    skipped = int64(-1)
    if giant[0] >= 0:
        skipped = _root(parent, giant[0])
    for row in range(start + team(), stop, teams()):
        first = int64(offsets[uint64(row)]) + 1
        end = int64(offsets[uint64(row + 1)])
        if (end <= first) | (parent[uint64(row)] == skipped):
            continue
        if _root(parent, row) != skipped:
            for entry in range(first + lane(), end, LANES):
                join(parent, row, indices[uint64(entry)])
            if skipped >= 0:
                skipped = _root(parent, skipped)


@kernel("lane")
def _find_roots(start: int, stop: int, parent: Array, stride: int, roots: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        roots[uint64(i)] = _root(parent, i * stride)


def roots_in(backend: Backend, parent: Array, stride: int = 1) -> Array:
    """Return the root of every `stride`-th node in the forest `parent`, which `join` has merged."""
    roots = backend.empty(-(-parent.shape[0] // stride), backend.xp.int32)
    backend.launch(_find_roots, roots.shape[0], parent, stride, roots, cost=2)
    return roots


def weak_roots(matrix: Csr, symmetric: bool) -> Array:
    """Return the root of each node's weakly connected component.

    This is the Afforest algorithm (Sutton, Ben-Nun and Barak, 2018). Joining each node to its first
    two neighbours is enough to assemble most of the giant component, which is then identified by
    sampling. If the matrix is `symmetric`, the other edges of that component's nodes are skipped,
    because any edge that leaves the component is also seen from its other end.
    """
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    parent, second = backend.empty(n, xp.int32), backend.empty(n, xp.int32)
    arrays = matrix.offsets, matrix.indices
    backend.launch(_hook, n, *arrays, parent, second, cost=4)
    backend.launch(_join_second, n, second, parent, cost=4)
    giant = backend.full(1, -1, xp.int32)
    if symmetric and n:
        sample = roots_in(backend, parent, n // _SAMPLE | 1)
        votes = xp.count_nonzero(sample[:, None] == sample[None, :], axis=1)
        giant = xp.take(sample, xp.argmax(votes, keepdims=True))
    backend.launch(_join_others, n, *arrays, giant, parent, cost=matrix.mean_row_length)
    return roots_in(backend, parent)


@helper
def _pull(least: Array, node: Any, other: Any, changed: Array) -> None:
    """Lower `least[node]` to `least[least[other]]` if that is smaller, and flag the change."""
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
        # A node that pulls from itself does pointer jumping, which shortens long chains.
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
    """The arcs that may lie inside a strong component that has not been found yet.

    The ends of the arcs are renumbered by `rank`, and all labels are indexed by those numbers.
    """

    def __init__(self, matrix: Csr, rank: Array) -> None:
        self.backend, xp = matrix.backend, matrix.backend.xp
        self._ends = xp.take(rank, entry_rows(matrix)), xp.take(rank, matrix.indices)

    def count(self) -> int:
        return self._ends[0].shape[0]

    def spread(self, ahead: Array, behind: Array) -> tuple[Array, Array]:
        """Propagate minimum labels over the arcs until none changes, and return both vectors.

        Each node's `ahead` becomes the smallest label among the nodes that it reaches, and its
        `behind` the smallest among the nodes that reach it. The inputs may be overwritten.
        """
        changed = self.backend.full(1, 1, self.backend.xp.int32)
        while bool(changed[0]):
            changed[0] = 0
            args = *self._ends, ahead, behind, changed
            self.backend.launch(_spread_least, self.count(), *args, cost=8)
        return ahead, behind

    def keep_within(self, groups: Array) -> None:
        """Keep only the arcs whose two ends have the same non-negative value in `groups`."""
        xp, (source, target) = self.backend.xp, self._ends
        kept = self.backend.empty(self.count(), xp.bool)
        self.backend.launch(_within_groups, self.count(), source, target, groups, kept, cost=4)
        self._ends = source[kept], target[kept]


def strong_roots(matrix: Csr) -> Array:
    """Return the root of each node's strongly connected component."""
    return strong_roots_of_arcs(matrix.backend, matrix.n_rows, partial(OpenArcs, matrix))


def strong_roots_of_arcs(backend: Backend, n: int, open_arcs: Callable[[Array], OpenArcs]) -> Array:
    """Return the roots of the strong components of `n` nodes, whose arcs are `open_arcs(rank)`.

    The method follows Alabandi et al. (2023). Each node gets a random rank, and each round finds
    the smallest rank that it reaches and the smallest that reaches it. If the two are equal, the
    node is in the component of the node with that rank. An arc whose ends disagree on either value
    cannot be inside a component, so it is dropped. Random ranks keep the number of rounds small.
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
    """Return the first index of each label `0..count-1`, or `len(labels)` if it does not occur."""
    first = backend.full(count, labels.shape[0], backend.xp.int32)
    backend.launch(_find_first, labels.shape[0], labels, first)
    return first


def first_members(backend: Backend, labels: Array, count: int) -> Array:
    """Return, for each row, the first row that has the same label. Labels must be below `count`."""
    return backend.xp.take(first_rows(backend, labels, count), labels)


def number_roots(backend: Backend, roots: Array) -> Array:
    """Turn each node's root into a component number, counting from 0 in the order of the roots."""
    xp = backend.xp
    numbers = backend.arange(roots.shape[0], xp.int32)
    (firsts,) = xp.nonzero(roots == numbers)
    put(backend, numbers, firsts, backend.arange(firsts.shape[0], xp.int32))
    return gathered(backend, numbers, roots)
