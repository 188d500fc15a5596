"""Splitting a graph into a training graph and held-out edges, to evaluate link prediction."""

import numbers
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer, check_number
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.graph import Graph, Storage, algorithm, build
from gpugraph.graph.ids import first_true, id_at
from gpugraph.graph.sides import ends_of, id_pairs
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.random import permutation, resolve_seed, stream
from gpugraph.links.edge_times import first_and_last, start_of_future
from gpugraph.links.non_edges import NonEdges, distinct_draws
from gpugraph.links.sides_of_pairs import CrossingNonEdges


@dataclass(frozen=True, eq=False)
class EdgeSplit(KeepsDevice):
    """A training graph with held-out edges and sampled non-edges, as `split_edges` returns it.

    The pairs hold node ids. Integer ids are on the graph's device, and strings are in a NumPy
    array. The pairs are in random order, so you can use a slice of each array for validation and
    the rest for testing.

    Attributes
    ----------
    train : Graph
        The graph without the held-out edges. It has the same `nodes` as the original graph.
    positives : array of shape (n_positives, 2)
        The held-out edges. After a random split, two opposite arcs are in adjacent rows.
    negatives : array of shape (n_negatives, 2)
        Distinct pairs `(u, v)` of different nodes, such that the original graph has no edge from
        `u` to `v`.
    """

    train: Graph
    positives: Any
    negatives: Any


@algorithm()
def split_edges(
    g: Graph,
    test_size: float = 0.1,
    *,
    time: Any = None,
    n_negatives: int | None = None,
    seed: int | None = None,
) -> EdgeSplit:
    """Hold out random or recent edges and sample non-edges, to evaluate link prediction.

    Both samples are uniform and without replacement. Self-loops are never held out. In a directed
    graph, two opposite arcs are held out together, because one that stayed in the training graph
    would reveal the other. They count as one edge for `test_size`, but both are listed in the
    result. The training graph may have more components than `g`.

    With `time`, the latest edges are held out instead, and each arc goes by its own time. Edges
    with equal times stay together, so their number can differ from `test_size`. Self-loops of the
    future are dropped.

    If all edges join two sides, so do the non-edges. That holds for a `BipartiteGraph`, whose pairs
    are a left id and a right id, and for any graph without a cycle of odd length. In the latter,
    each non-edge lies within one component, unless the directions of the edges show the sides.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph. The edges that remain keep their weights.
    test_size : float or int, default=0.1
        A float between 0 and 1 is the fraction of the edges to hold out, and gives at least one
        edge. An integer is the number of edges.
    time : data frame or tuple of three arrays, optional
        The edges with their times, as a frame with a column such as `time` or `date`, or as a tuple
        `(source, target, time)`. Times are numbers, dates or ISO 8601 strings. An edge that is
        listed several times has its earliest time. Rows that are not edges of `g` are ignored.
    n_negatives : int, optional
        The number of non-edges to sample. By default there is one for each row of `positives`.
    seed : int, optional
        The random seed. The same seed gives the same split on every device. By default each call
        gives a different split.

    Returns
    -------
    EdgeSplit
        The training graph `train`, the held-out edges `positives` and the non-edges `negatives`.

    Raises
    ------
    ValueError
        If `test_size` or `n_negatives` is out of range, or if the graph has fewer edges or
        non-edges than were asked for. Also if an edge has no time, or if the weight of a training
        edge may include rows of the future.

    See Also
    --------
    roc_auc, average_precision, hits_at_k : Measure how well a score separates the two samples.

    Examples
    --------
    >>> split = gg.split_edges(gg.grid_graph(3, 3), 0.25, seed=0)
    >>> split.train.n_edges, split.positives.shape, split.negatives.shape
    (9, (3, 2), (3, 2))
    """
    train, positives, negatives = split_rows(g, test_size, n_negatives, seed, time)
    ends = ends_of(g.storage.index)
    return EdgeSplit(train, id_pairs(ends, positives), id_pairs(ends, negatives))


@algorithm()
def split_rows(
    g: Graph, test_size: float, n_negatives: int | None, seed: int | None, time: Any = None
) -> tuple[Graph, Array, Array]:
    """Split like `split_edges`, but return a tuple whose pairs hold rows instead of ids."""
    backend, xp, seed = g.storage.backend, g.storage.xp, resolve_seed(seed)
    if n_negatives is not None:
        n_negatives = check_integer("n_negatives", n_negatives, minimum=0)
    build.require_build_memory(backend, g.n_edges, g.weighted, held=48)
    source, target, weights = g.storage.edge_rows()
    if time is None:
        held, kept = _draw_edges(g, source, target, test_size, seed)
    else:
        held, kept = _latest_edges(g, source, target, test_size, seed, time)
    edges = source[kept], target[kept], None if weights is None else weights[kept]
    del source, target, weights, kept
    negatives = _non_edges(g, held.shape[0] if n_negatives is None else n_negatives, seed)
    positives = xp.astype(xp.stack([held >> 32, held & 0xFFFFFFFF], axis=1), xp.int32)
    return (
        type(g)(Storage.from_rows(g.storage.index, edges, g.directed, g.dtype)),
        positives,
        negatives,
    )


def _draw_edges(
    g: Graph, source: Array, target: Array, test_size: float, seed: int
) -> tuple[Array, Array]:
    """Return the keys of the edges to hold out, and a mask of the edges to keep."""
    backend, xp = g.storage.backend, g.storage.xp
    arcs = _keys(xp, source, target)
    links = arcs[(source < target) | ~is_among(backend, _keys(xp, target, source), arcs)]
    count = _held_out(test_size, links.shape[0])
    held = xp.take(links, distinct_draws(backend, stream(seed, "edges"), count, links.shape[0]))
    del links
    if g.directed:
        held = _with_mirrors(g, held, arcs)
    return held, ~is_among(backend, arcs, backend.sort(xp.asarray(held, copy=True)))


def _latest_edges(
    g: Graph, source: Array, target: Array, test_size: float, seed: int, time: Any
) -> tuple[Array, Array]:
    """Do as `_draw_edges` does, but hold out the edges that appeared last."""
    backend, xp = g.storage.backend, g.storage.xp
    arcs, is_link = _keys(xp, source, target), source != target
    first, last = first_and_last(g, arcs, time)
    times = first[is_link]
    if (count := _held_out(test_size, times.shape[0])) == 0:
        return arcs[:0], xp.ones_like(is_link)
    future = start_of_future(backend, times, count)
    kept = first < future
    if g.weighted and (leak := first_true(backend, kept & (last >= future))) is not None:
        edge = tuple(id_at(g.storage.index.ids, int(rows[leak])) for rows in (source, target))
        raise ValueError(
            f"the edge {edge} has rows in both the past and the future, so its weight would reveal "
            "the future; build the graph without weights, or keep only each edge's first row"
        )
    held = arcs[is_link & ~kept]
    return xp.take(held, permutation(backend, stream(seed, "edges"), held.shape[0])), kept


def _keys(xp: Any, source: Array, target: Array) -> Array:
    """Pack each edge into an int64 key, with its source in the high 32 bits."""
    keys = xp.astype(source, xp.int64)
    keys <<= 32
    keys += target
    return keys


def _held_out(test_size: float, links: int) -> int:
    """Convert `test_size` to a number of edges, out of the `links` that can be held out."""
    if isinstance(test_size, numbers.Integral):
        count = check_integer("test_size", test_size, minimum=0)
    elif 0 < check_number("test_size", test_size) < 1:
        count = max(1, round(test_size * links))
    else:
        raise ValueError(
            f"test_size must be a fraction between 0 and 1, or an integer count, not {test_size}"
        )
    if count > links:
        raise ValueError(
            f"test_size={test_size} asks for {count:,} edges, but only {links:,} can be held out "
            "(self-loops do not count, and opposite arcs count as one); lower test_size"
        )
    return count


def _with_mirrors(g: Graph, held: Array, arcs: Array) -> Array:
    """Insert the opposite of each held-out arc right after it, if the graph has that arc.

    Cutting the result into two slices then separates at most one such pair.
    """
    xp = g.storage.xp
    both = xp.reshape(xp.stack([held, _keys(xp, held & 0xFFFFFFFF, held >> 32)], axis=1), (-1,))
    return both[is_among(g.storage.backend, both, arcs)]


def _non_edges(g: Graph, count: int, seed: int) -> Array:
    if count == 0:
        return g.storage.backend.empty((0, 2), g.storage.xp.int32)
    crossing = CrossingNonEdges.of(g)
    missing = crossing or NonEdges(g.storage.simple_matrix(), g.directed)
    if count > missing.count:
        raise ValueError(
            f"{count:,} non-edges were asked for, but the graph has only {missing.count:,}"
            f"{' that are known to join its two sides' * bool(crossing)}; "
            "ask for fewer, or hold out fewer edges"
        )
    g.storage.backend.require_memory(
        48 * count, f"drawing {count:,} non-edges", "lower n_negatives"
    )
    return missing[
        distinct_draws(g.storage.backend, stream(seed, "non-edges"), count, missing.count)
    ]
