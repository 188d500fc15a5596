"""Approximate nearest neighbours that check their own recall.

The method is a form of NN-descent (Dong, Charikar and Li, 2011) in which each point improves only
its own list, so no update races. It has three stages.

1. A few random trees give each point its first neighbours. A tree splits a cell by sending each
   point to the nearest of some random pivots, so it works for any metric.
2. In each pass, every point does a best-first search of the neighbour graph of the pass before.
3. After each pass, the recall is measured on a sample whose true neighbours were found by brute
   force. The passes go on, with wider searches if need be, until it is high enough.

Costs are sums of integers, or of float32 in a fixed order, so dense points get the same
neighbours on every device.
"""

from dataclasses import replace

from gpugraph.backend import Array
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.random import permutation, stream
from gpugraph.neighbours.descent import Descent, inverse, rows_in
from gpugraph.neighbours.descent_kernels import COST_SHIFT, EMPTY
from gpugraph.neighbours.exact import Advance, costs_to, exact_search
from gpugraph.neighbours.rough_points import RoughPoints
from gpugraph.neighbours.spaces import Space
from gpugraph.neighbours.sparse_points import subset, values_of, width_of

MOST_POINTS = 2**30  # an edge is stored as twice a row, in int32
_MISSED, _SAMPLE = 0.018, 200  # the sample's standard error is then about 0.004
_FEWEST_KEPT, _MOST_KEPT, _MOST_EDGES, _WIDEST_POOL = 12, 32, 48, 400
_TREES, _EDGES_PER_KEPT, _WIDER = 3, 1.7, (1.3, 1.6, 2, 2.5, 3)
_WIDE = 96  # integers are tried only for points with more columns than this
_ROUNDING, _DOUBT = 1e-3, 4e-3  # the errors in a cost that a sample, and a single query, may have


def approximate_search(space: Space, k: int, seed: int, advance: Advance) -> BestNodes:
    """Return about the `k` nearest points of each query and their exact costs, nearest first."""
    backend, xp, asked = space.backend, space.backend.xp, space.queries.count
    size = sum(values_of(each).size for each in {space.points, space.queries})
    size = 8 * size + (space.points.count + asked) * (200 + 16 * max(k, _MOST_KEPT))
    backend.require_memory(size, "finding neighbours", "pass fewer points or a smaller k")
    found = _found(space, k, seed, advance)
    if found is None:
        return exact_search(space, k)
    best, is_doubtful = found
    best.sort_in_any_order()
    if (doubtful := xp.nonzero(is_doubtful)[0]).shape[0]:
        sure = exact_search(space.asking(doubtful), k)
        mask = xp.broadcast_to(is_doubtful[:, None], best.rows.shape)
        best.costs[mask], best.rows[mask] = (xp.reshape(x, (-1,)) for x in (sure.costs, sure.rows))
    return best


def _found(space: Space, k: int, seed: int, advance: Advance) -> tuple[BestNodes, Array] | None:
    """Return the neighbours and a mask of the queries that need an exact search, unless all do."""
    backend, xp, n, asked = space.backend, space.backend.xp, space.points.count, space.queries.count
    first_query = 0 if space.queries is space.points else n
    sample = xp.sort(permutation(backend, stream(seed, "sample"), asked)[: min(_SAMPLE, asked)])
    sample = xp.astype(sample, xp.int32)
    rough, truth = _rough_enough(space, sample, first_query, max(k, _FEWEST_KEPT))
    order = Descent(rough.points, n, space.constants).tree(stream(seed, "tree"))
    # Store the points in that order, so that neighbours lie close together in memory.
    original = xp.concat([order[order < n], order[order >= n]])
    rough, places = (
        replace(rough, points=subset(rough.points, original)),
        inverse(backend, original),
    )
    descent = Descent(rough.points, n, space.constants)
    lists = descent.empty_lists(rough.points.count, truth.shape[1])
    lists = descent.try_nearby(lists, xp.take(places, order))
    for tree in range(1, _TREES):
        lists = descent.try_nearby(lists, descent.tree(stream(seed, f"tree {tree}")))
    final = _converged(descent, lists, xp.take(places, sample + first_query), truth, seed, advance)
    if final is None:
        return None
    keys = xp.take(final[:, :k], places[first_query:], axis=0)
    del lists, final
    rows = xp.take(original, xp.reshape(xp.minimum(rows_in(keys), n - 1), (-1,)))
    rows = xp.reshape(rows, keys.shape)
    costs = costs_to(space, rows, original[first_query:] - first_query)
    # If rounding has spoilt the last neighbour's cost, it may have spoilt the ranking too.
    is_doubtful = (keys[:, -1] == EMPTY) | rough.differs(keys[:, -1], costs[:, -1], _DOUBT)
    return BestNodes(backend, costs, rows), is_doubtful


def _rough_enough(
    space: Space, sample: Array, first_query: int, k: int
) -> tuple[RoughPoints, Array]:
    """Return the roughest points that keep the sample's costs, and the sample's true lists."""
    xp, n = space.backend.xp, space.points.count
    if not space.is_sparse and width_of(space.points) > _WIDE:
        rough = RoughPoints.in_integers(space)
        truth = Descent(rough.points, n, space.constants).brute_force(sample + first_query, k)
        costs = costs_to(space.asking(sample), xp.astype(rows_in(truth[:, -1:]), xp.int32))[:, 0]
        if 100 * int(xp.count_nonzero(rough.differs(truth[:, -1], costs, _ROUNDING))) <= _SAMPLE:
            return rough, truth
        del rough
    rough = RoughPoints.in_float32(space)
    return rough, Descent(rough.points, n, space.constants).brute_force(sample + first_query, k)


def _converged(
    descent: Descent, lists: Array, sample: Array, truth: Array, seed: int, advance: Advance
) -> Array | None:
    """Take passes until the sample has its true neighbours. Give up if the pools get too wide."""
    xp, k = descent.backend.xp, truth.shape[1]
    size, before, afresh = lists.shape[1], None, False

    def missed_by(found: Array) -> float:
        hits = found[:, :k] >> COST_SHIFT <= truth[:, -1:] >> COST_SHIFT
        return 1 - int(xp.count_nonzero(hits)) / hits.size

    def rehearsed(size: int, afresh: bool) -> float:
        found = xp.take(lists, sample, axis=0)
        descent.take_pass(found, graph, size, afresh, sample)
        return missed_by(found)

    while True:
        graph = descent.graph(lists, min(int(_EDGES_PER_KEPT * lists.shape[1]), _MOST_EDGES))
        if (missed := missed_by(xp.take(lists, sample, axis=0))) <= _MISSED:
            return lists
        if before is not None and rehearsed(size, afresh) > min(2 * _MISSED, missed / 1.1):
            # Take the narrowest pool that will be enough, or else a wider one than before.
            sizes = (int(size * factor) for factor in _WIDER)
            enough = (each for each in sizes if rehearsed(each, True) <= _MISSED)
            last = next(enough, None)
            size, afresh = last or int(size * _WIDER[1]), True
            if size > max(_WIDEST_POOL, 4 * k) or size >= descent.n:
                return None
            if missed > 0.8 * before:  # the graph may be in pieces, which only a new tree can join
                lists = descent.try_nearby(lists, descent.tree(stream(seed, f"pool {size}")))
            if (more := min(size, _MOST_KEPT) - lists.shape[1]) > 0 and last is None:
                lists = xp.concat([lists, descent.empty_lists(lists.shape[0], more)], axis=1)
        descent.take_pass(lists, graph, size, afresh)
        before, afresh = missed, size > lists.shape[1]  # the lists then lack some that were tried
        advance(1)
