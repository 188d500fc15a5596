"""Exact searches by brute force.

Fast float32 matrix products give lower bounds on all costs, which rule out most pairs. Only the
remaining pairs are measured in float64.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import ABSOLUTE_GAP, NEGATED_PRODUCT, SQUARED_GAP
from gpugraph.kernels.dense import dense_table
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.random import permutation, stream
from gpugraph.kernels.sparse_algebra import take_rows
from gpugraph.linalg.points import squared_lengths
from gpugraph.neighbours.spaces import Space
from gpugraph.neighbours.sparse_points import values_of, width_of
from gpugraph.neighbours.tile_kernels import (
    BOUNDS_PER_LANE,
    COLUMN_MULTIPLE,
    count_nearer,
    measure,
    offer_tile,
)

Advance = Callable[[int], object]

_UNDERFLOW = 1e-30


@dataclass(frozen=True, eq=False)
class Groups:
    """A rule that limits a query's neighbours to its own group, or to all other groups.

    The group numbers are int32.
    """

    of_points: Array
    of_queries: Array
    within: bool


def exact_search(
    space: Space, k: int, advance: Advance = lambda count: None, groups: Groups | None = None
) -> BestNodes:
    """Return each query's `k` nearest points and their costs, nearest first.

    Ties go to the earlier row. If `groups` leaves a query fewer than `k` candidates, the unused
    places hold the row -1. For a search within groups, the points and the queries must be sorted by
    group. `advance` is called with the number of points in each finished tile.
    """
    backend, xp = space.backend, space.backend.xp
    best = BestNodes.empty(backend, space.queries.count, k, math.inf)

    def offer(count: int, others: Array, *args: Any) -> None:
        rule: tuple[Any, ...] = others, others, False
        if groups is not None:
            rule = (
                xp.take(groups.of_points, xp.maximum(others, 0)),
                groups.of_queries,
                groups.within,
            )
        backend.launch(
            offer_tile,
            count,
            *(*args, *rule, best.costs, best.rows),
            cost=others.shape[0] // 8 if space.is_sparse else 1,
            PER_LANE=BOUNDS_PER_LANE[backend.lanes],
            GROUPED=groups is not None,
            **space.constants,
        )

    _over_tiles(space, k, offer, advance, groups if groups and groups.within else None)
    best.sort()
    return best


def ranks_of(space: Space, rows: Array, advance: Advance) -> Array:
    """Return the rank of each of a query's `rows` among all points. The nearest has rank 1."""
    backend, costs = space.backend, costs_to(space, rows)
    ranks = backend.full(rows.shape, 1, backend.xp.int64)

    def count(queries: int, others: Array, *args: Any) -> None:
        cost = others.shape[0] if space.is_sparse else 1
        backend.launch(
            count_nearer, queries, *args, costs, rows, ranks, cost=cost, **space.constants
        )

    _over_tiles(space, rows.shape[1], count, advance, None)
    return ranks


def costs_to(space: Space, rows: Array, order: Array | None = None) -> Array:
    """Return each query's costs to its `rows`, or to a single row of points that all share.

    An `order` in which consecutive queries share points makes better use of the cache.
    """
    backend, xp, count = space.backend, space.backend.xp, space.queries.count
    costs = backend.empty((count, rows.shape[1]), xp.float64)
    order = backend.arange(count, xp.int32) if order is None else order
    cost = rows.shape[1] * (4 + values_of(space.points).size // space.points.count // 4)
    backend.launch(
        measure, count, order, rows, *space.arguments, costs, cost=cost, **space.constants
    )
    return costs


def _over_tiles(
    space: Space, k: int, take: Callable[..., None], advance: Advance, within: Groups | None
) -> None:
    """Call `take(queries, others, *arguments)` for each tile, with a kernel's first arguments."""
    backend, xp, n, asked = space.backend, space.backend.xp, space.points.count, space.queries.count
    entries = max(values_of(each).size for each in (space.points, space.queries))
    size = 24 * entries + 64 * max(n, asked) + 32 * k * asked
    backend.require_memory(size, "finding neighbours", "pass fewer points or a smaller k")
    bounds = (_SparseBounds if space.is_sparse else _DenseBounds)(space)
    unit = space.scale**2 if space.term == NEGATED_PRODUCT else 1.0
    shared = unit, bounds.shifts, space.own_rows, *space.arguments

    def take_some(tile: Any, others: Array, low: int, rows: slice) -> None:
        first, end = low + rows.start, low + rows.stop
        take(end - first, others, tile(slice(first, end)), first, others, *shared)

    # Shuffle the points. If they came sorted, nearly every one would enter the heaps.
    order = xp.astype(permutation(backend, stream(0, "neighbours"), n), xp.int32)
    width = COLUMN_MULTIPLE * max(1, bounds.best_width // COLUMN_MULTIPLE)
    spans = [(0, asked)] * math.ceil(n / width)
    if within is not None:
        order = backend.sort_pairs(xp.astype(xp.take(within.of_points, order), xp.int64), order)[1]
        spans = _queries_of_tiles(backend, within, width)
    for first, (low, high) in zip(range(0, n, width), spans, strict=True):
        others = order[first : min(first + width, n)]
        count, padding = others.shape[0], -others.shape[0] % COLUMN_MULTIPLE
        tile = bounds.tile(others, count + padding)
        others = xp.concat([others, backend.full(padding, -1, xp.int32)])
        if space.is_sparse:  # its product uses all threads by itself
            take_some(tile, others, low, slice(0, high - low))
        else:
            backend.by_rows(partial(take_some, tile, others, low), high - low, 4 * others.shape[0])
        advance(count)


def _lowered(space: Space, squares: Array, terms: int) -> Array:
    """Return what a point adds to its bounds, given its squared length.

    A squared distance is `|x|^2 + |y|^2 - 2xy`. Taking off the rounding error of that many `terms`
    makes it a lower bound, and likewise for a negated product.
    """
    return squares * ((space.term != NEGATED_PRODUCT) - (terms + 8) * 2.0**-23) - _UNDERFLOW


class _DenseBounds:
    """Bounds from a dense product. There is none for the other terms, so all pairs are measured."""

    def __init__(self, space: Space) -> None:
        self._space, backend, xp = space, space.backend, space.backend.xp
        self.best_width = math.isqrt(backend.tile_bytes() // 2)
        self.shifts = backend.full(space.queries.count, -math.inf, xp.float64)
        self._has_bounds = space.term in (SQUARED_GAP, NEGATED_PRODUCT)
        if not self._has_bounds:
            self.best_width = min(
                self.best_width, backend.best_tile // (32 * width_of(space.points))
            )
            return
        table, mean = replace(space.points, scale=space.scale).centred()
        if space.term == NEGATED_PRODUCT:
            table, mean = xp.astype(space.points.table, xp.float64) * space.scale, 0 * mean
        self._points, self._lengths = self._queries, self.shifts = self._rough(table)
        del table
        if space.queries is not space.points:
            table = xp.astype(space.queries.table, xp.float64) * space.scale - mean
            self._queries, self.shifts = self._rough(table)

    def _rough(self, table: Array) -> tuple[Array, Array]:
        """Return the points in float32 with a column of ones appended, and what each adds."""
        backend, xp, (n, dimensions) = self._space.backend, self._space.backend.xp, table.shape
        lengths = _lowered(self._space, squared_lengths(backend, table), dimensions)
        ones = backend.full((n, 1), 1.0, xp.float32)
        return xp.concat([xp.astype(table, xp.float32), ones], axis=1), xp.reshape(lengths, (n,))

    def tile(self, others: Array, width: int) -> Callable[[slice], Array]:
        backend, xp = self._space.backend, self._space.backend.xp
        if not self._has_bounds:
            return lambda rows: backend.zeros((rows.stop - rows.start, width), xp.float32)
        factor = -1 if self._space.term == NEGATED_PRODUCT else -2
        factors = backend.zeros((width, self._points.shape[1]), xp.float32)
        factors[: others.shape[0], :] = factor * xp.take(self._points, others, axis=0)
        factors[: others.shape[0], -1] = xp.astype(xp.take(self._lengths, others), xp.float32)
        return lambda rows: backend.contiguous(self._queries[rows, :] @ factors.T)


class _SparseBounds:
    """Bounds from the product of the sparse queries with a dense copy of a few points.

    A Manhattan distance is at least the squared distance between the roots of the absolute values.
    """

    def __init__(self, space: Space) -> None:
        self._space, backend = space, space.backend
        longest = max(space.points.n_columns, space.queries.count)
        self.best_width = min(1024, 4 * backend.tile_bytes() // longest)
        self._points, self._lengths = self._queries, self.shifts = self._rough(space.points.matrix)
        if space.queries is not space.points:
            self._queries, self.shifts = self._rough(space.queries.matrix)
        self._product = SparseProduct(self._queries)

    def _rough(self, matrix: Any) -> tuple[Any, Array]:
        space, backend, xp = self._space, self._space.backend, self._space.backend.xp
        values = xp.astype(matrix.weights, xp.float64) * space.scale
        values = xp.sqrt(xp.abs(values)) if space.term == ABSOLUTE_GAP else values
        ones = backend.full(space.points.n_columns, 1.0, xp.float64)
        squares = SparseProduct(replace(matrix, values=values * values))(ones)
        lengths = _lowered(space, squares, 2 * int(xp.max(matrix.row_lengths())))
        return replace(matrix, values=xp.astype(values, xp.float32)), lengths

    def tile(self, others: Array, width: int) -> Callable[[slice], Array]:
        backend, xp, some = (
            self._space.backend,
            self._space.backend.xp,
            take_rows(self._points, others),
        )
        factor = -1 if self._space.term == NEGATED_PRODUCT else -2
        shape = self._space.points.n_columns, width
        bounds = self._product(
            dense_table(backend, shape, some.indices, entry_rows(some), factor * some.weights)
        )
        bounds[:, : others.shape[0]] += xp.astype(xp.take(self._lengths, others), xp.float32)
        return lambda rows: bounds[rows, :]


def _queries_of_tiles(backend: Backend, groups: Groups, width: int) -> list[tuple[int, int]]:
    """For each tile of `width` points, return a range of queries that covers the tile's groups."""
    xp, ascending = backend.xp, groups.of_points
    firsts = ascending[::width]
    lasts = xp.concat([firsts[1:], ascending[-1:]])
    lows = xp.searchsorted(groups.of_queries, firsts)
    highs = xp.searchsorted(groups.of_queries, lasts, side="right")
    return backend.to_numpy(xp.stack([lows, highs], axis=1)).tolist()
