"""Spanning forests, and the bridges that every one of them contains."""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    atomic_add,
    atomic_min,
    int32,
    int64,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import kernel
from gpugraph.graph import Graph, Storage, algorithm
from gpugraph.kernels.components import weak_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.random import draw, stream
from gpugraph.paths.predecessors import NO_PREDECESSOR, breadth_first_tree

_NO_EDGE = 2**31 - 1


@algorithm("a spanning tree", undirected=True)
def minimum_spanning_tree(g: Graph, *, maximum: bool = False, weighted: bool = True) -> Graph:
    """Return the tree of least total weight that connects the nodes of each component.

    It is found by Borůvka's method. Of edges with equal weights, the earlier one in `g.edges()` is
    preferred, so the result is the same on every device. Weights may be negative or 0.

    Parameters
    ----------
    g : Graph
        An undirected graph with fewer than 2^31 edges.
    maximum : bool, default=False
        Whether to find the greatest total weight instead, as suits weights that are strengths.
    weighted : bool, default=True
        Whether to choose the edges by their weights. If not, all count as equal.

    Returns
    -------
    Graph
        A forest with all nodes of `g`, and one tree for each component. Its edges keep their
        weights.

    Raises
    ------
    ValueError
        If the graph is directed or has too many edges.
    MemoryError
        If the computation would exceed the memory budget.

    Examples
    --------
    >>> g = gg.Graph.from_edges([0, 1, 0], [1, 2, 2], [1.0, 5.0, 2.0])
    >>> gg.minimum_spanning_tree(g).edges(library="pyarrow").to_pydict()
    {'source': [0, 0], 'target': [1, 2], 'weight': [1.0, 2.0]}
    """
    backend, xp = g.storage.backend, g.storage.xp
    backend.require_memory(72 * g.n_edges + 32 * g.n_nodes, "a spanning tree", "take a subgraph")
    source, target, weights = g.storage.edge_rows()
    costs = None if weights is None or not weighted else -weights if maximum else weights
    kept = xp.sort(spanning_edges(backend, g.n_nodes, source, target, costs))
    ends = xp.take(source, kept), xp.take(target, kept)
    edges = *ends, None if weights is None else xp.take(weights, kept)
    return type(g)(Storage.from_rows(g.storage.index, edges, False, g.dtype))


@kernel("lane")
def _find_first_edges(start: int, stop: int, source: Array, target: Array, first: Array) -> None:
    for edge in range(start + worker(), stop, workers()):
        if edge < first[source[edge]]:
            atomic_min(first, source[edge], int32(edge))
        if edge < first[target[edge]]:
            atomic_min(first, target[edge], int32(edge))


def spanning_edges(
    backend: Backend, n: int, source: Array, target: Array, costs: Array | None
) -> Array:
    """Return the positions of the edges that Kruskal's method takes, in the order that it does."""
    xp, count = backend.xp, source.shape[0]
    if count >= _NO_EDGE:
        raise ValueError(f"a spanning tree takes fewer than 2^31 edges, not {count:,}")
    ranks, nodes = backend.arange(count, xp.int32), backend.arange(n, xp.int32)
    order = ranks if costs is None else xp.argsort(costs, stable=True)
    source, target, taken = xp.take(source, order), xp.take(target, order), [ranks[:0]]
    while bool(xp.any(crossing := source != target)):
        # Each tree, which one of its nodes stands for, joins another along its first edge.
        source, target, ranks = source[crossing], target[crossing], ranks[crossing]
        first = backend.full(n, _NO_EDGE, xp.int32)
        backend.launch(_find_first_edges, ranks.shape[0], source, target, first, cost=4)
        edges = xp.where(first == _NO_EDGE, 0, first)
        others = xp.take(source, edges) ^ xp.take(target, edges) ^ nodes
        parents = xp.where(first == _NO_EDGE, nodes, others)
        parents = xp.where((xp.take(parents, parents) == nodes) & (nodes < parents), nodes, parents)
        taken.append(xp.take(ranks, edges[parents != nodes]))
        while bool(xp.any((higher := xp.take(parents, parents)) != parents)):
            parents = higher
        source, target = xp.take(parents, source), xp.take(parents, target)
    return xp.take(order, xp.sort(xp.concat(taken)))


@kernel("lane")
def _mark_other_edges(
    start: int, stop: int, key: Any, offsets: Array, indices: Array, parents: Array, sums: Array
) -> None:
    """Give each edge outside the forest a random number, with opposite signs at its two ends."""
    for node in range(start + worker(), stop, workers()):
        total = uint64(0)
        for entry in range(offsets[node], offsets[node + 1]):
            other = int64(indices[entry])
            if (parents[node] != other) & (parents[other] != node):
                if node < other:
                    total += draw(draw(key, node), other)
                else:
                    total -= draw(draw(key, other), node)
        sums[node] = int64(total)


@kernel("lane")
def _add_to_ancestors(start: int, stop: int, ancestors: Array, sums: Array, out: Array) -> None:
    for node in range(start + worker(), stop, workers()):
        if ancestors[node] != NO_PREDECESSOR:
            atomic_add(out, ancestors[node], sums[node])


def bridge_parents(matrix: Csr) -> Array:
    """Return, for one end of each bridge, its other end. All other nodes get `NO_PREDECESSOR`.

    `matrix` must be symmetric, without self-loops. An edge of a spanning forest is a bridge if no
    other edge leaves the subtree below it, so that the random numbers there cancel (Pritchard and
    Thurimella, 2011). Another edge passes that test with a chance of 2^-64.
    """
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    nodes, sums = backend.arange(n, xp.int32), backend.empty(n, xp.int64)
    if matrix.n_entries == 0:
        return xp.full_like(nodes, NO_PREDECESSOR)
    parents = ancestors = breadth_first_tree(
        matrix, matrix, nodes[weak_roots(matrix, True) == nodes]
    )
    arrays = stream(0, "bridges"), matrix.offsets, matrix.indices, parents, sums
    backend.launch(_mark_other_edges, n, *arrays, cost=2 * matrix.mean_row_length)
    while bool(xp.any(ancestors != NO_PREDECESSOR)):  # each round doubles the depth that is summed
        backend.launch(_add_to_ancestors, n, ancestors, backend.copy(sums), sums, cost=4)
        ancestors = xp.where(ancestors < 0, ancestors, xp.take(ancestors, xp.maximum(ancestors, 0)))
    return xp.where(sums == 0, parents, NO_PREDECESSOR)
