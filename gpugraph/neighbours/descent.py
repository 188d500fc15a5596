"""The steps of the approximate search, which `approximate.py` puts together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.kernels.dense import put
from gpugraph.kernels.random import permutation
from gpugraph.kernels.work_queue import share_jobs
from gpugraph.neighbours.descent_kernels import (
    EMPTY,
    FRESH,
    ROW_MASK,
    ROW_SHIFT,
    SPARE,
    list_reverse,
    merge_reverse,
    search,
)
from gpugraph.neighbours.spaces import kernel_form
from gpugraph.neighbours.sparse_points import AnyPoints, SparsePoints, values_of, width_of

_PIVOTS, _LEAF, _WINDOW = 8, 16, 24
_UNSPLIT = 16  # a tree is done when only one point in this many is in a cell that is too large
_JOBS_PER_TEAM, _MOST_PER_JOB = 16, 64


def rows_in(keys: Array) -> Array:
    return keys >> ROW_SHIFT & ROW_MASK


def inverse(backend: Backend, order: Array) -> Array:
    """Return the place of each number in the permutation `order`."""
    places = backend.empty(order.shape[0], backend.xp.int32)
    put(backend, places, order, backend.arange(order.shape[0], backend.xp.int32))
    return places


@dataclass(frozen=True, eq=False)
class Descent:
    """Rough points, of which only the first `n` can be neighbours. The others are queries."""

    points: AnyPoints
    n: int
    constants: dict[str, int]

    @property
    def backend(self) -> Backend:
        return self.points.backend

    def empty_lists(self, count: int, size: int) -> Array:
        return self.backend.full((count, size), EMPTY, self.backend.xp.int64)

    def brute_force(self, asking: Array, k: int) -> Array:
        """Return the true lists of a few points, working through tiles that fit the cache."""
        backend, xp, values = self.backend, self.backend.xp, values_of(self.points)
        lists, rows = self.empty_lists(asking.shape[0], k), backend.arange(self.n, xp.int32)
        step = max(256, backend.best_tile // 8 * self.points.count // max(values.size, 1))
        for first in range(0, self.n, step):
            tried = rows, xp.full_like(asking, first), min(step, self.n - first)
            self._search(asking, lists, *tried)
        return lists

    def tree(self, key: np.uint64) -> Array:
        """Return all points in the order of the leaves of a random tree."""
        backend, xp, total = self.backend, self.backend.xp, self.points.count
        order = xp.astype(permutation(backend, key, total), xp.int32)
        bounds, cells = backend.arange(2, xp.int32) * total, backend.zeros(total, xp.int64)
        for _ in range(total.bit_length()):  # equal points never split
            sizes = bounds[1:] - bounds[:-1]
            is_open = xp.take(sizes > _LEAF, cells)
            asking, open_cells = order[is_open], cells[is_open]
            if asking.shape[0] * _UNSPLIT <= total:
                break
            # A cell is in random order. Its middle avoids the pivot that it formed around.
            firsts = xp.take(bounds[:-1] + (sizes - _PIVOTS) // 2, open_cells)
            nearest = self.empty_lists(asking.shape[0], 1)
            self._search(
                asking, nearest, order, xp.astype(firsts, xp.int32), _PIVOTS, skips_itself=False
            )
            keys = cells << 32
            keys[is_open] = (open_cells << 32) | rows_in(nearest[:, 0])
            keys, order = backend.sort_pairs(keys, order)
            is_first = keys[1:] != keys[:-1]
            cells = xp.cumulative_sum(xp.astype(is_first, xp.int64), include_initial=True)
            inner = xp.astype(xp.nonzero(is_first)[0] + 1, xp.int32)
            bounds = xp.concat([bounds[:1], inner, bounds[-1:]])
        return order

    def try_nearby(self, lists: Array, order: Array) -> Array:
        """Return the lists after each point has tried those that are next to it in `order`."""
        xp, count = self.backend.xp, min(max(_WINDOW, lists.shape[1] + 1), self.n)
        is_point = order < self.n
        before = xp.cumulative_sum(xp.astype(is_point, xp.int32), dtype=xp.int32)
        firsts = xp.clip(before - count // 2 - 1, 0, self.n - count)
        lists = xp.take(lists, order, axis=0)
        self._search(order, lists, order[is_point], firsts, count)
        return xp.take(lists, inverse(self.backend, order), axis=0)

    def graph(self, lists: Array, degree: int) -> Array:
        """Let each list learn from the points that list its owner, and return the best edges."""
        backend, xp, n, kept = self.backend, self.backend.xp, self.n, lists.shape[1]
        counts, reverse = backend.zeros(n, xp.int64), backend.empty(n * kept, xp.int64)
        backend.launch(list_reverse, n, lists, False, counts, reverse, cost=2 * kept)
        bounds = xp.cumulative_sum(counts, include_initial=True)
        backend.launch(list_reverse, n, lists, True, backend.copy(bounds), reverse, cost=2 * kept)
        graph = backend.empty((n, degree), xp.int32)
        self._share(merge_reverse, n, [max(kept, degree) + SPARE], bounds, reverse, lists, graph)
        return graph

    def take_pass(
        self, lists: Array, graph: Array, size: int, afresh: bool, asking: Array | None = None
    ) -> None:
        """Let every point, or those that are `asking`, search the graph with a pool of `size`.

        A point skips the edges that it has tried before, unless it starts `afresh`.
        """
        xp = self.backend.xp
        asking = self.backend.arange(self.points.count, xp.int32) if asking is None else asking
        options = {"degree": graph.shape[1], "size": size, "flags": FRESH * afresh}
        self._search(asking, lists, xp.reshape(graph, (-1,)), asking, 0, **options)

    def _search(
        self,
        asking: Array,
        lists: Array,
        candidates: Array,
        firsts: Array,
        count: int,
        degree: int = 0,
        size: int = 0,
        flags: int = 0,
        skips_itself: Any = True,
    ) -> None:
        size = max(size, lists.shape[1])
        remembered = 1 << (min(8 * size * degree, 1 << 14) + 255).bit_length()
        has_marks = isinstance(self.points, SparsePoints) and self.backend.lanes == 1
        self._share(
            search,
            asking.shape[0],
            [size + SPARE, remembered, width_of(self.points) if has_marks else 1],
            *(*kernel_form(self.points), asking, skips_itself, candidates, firsts, count),
            *(degree, flags, lists),
            **self.constants,
        )

    def _share(self, kernel: Any, items: int, scratch: list[int], *args: Any, **more: Any) -> None:
        backend, tables = self.backend, [(size, self.backend.xp.int64) for size in scratch]
        per_job = max(1, min(_MOST_PER_JOB, items // (_JOBS_PER_TEAM * backend.teams_at_once())))
        share_jobs(backend, kernel, -(-items // per_job), tables, per_job, *args, **more)
