"""Betweenness of nodes and of edges, summed over batches of sources with Brandes's algorithm."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import check_choice
from gpugraph.backend.progress import progress_bar
from gpugraph.centrality import edge_dependencies
from gpugraph.centrality.brandes import PathCounts, add_dependencies, sweep_both_ways
from gpugraph.centrality.edge_dependencies import add_edge_dependencies
from gpugraph.centrality.shortest_path_dag import layer_tight_edges
from gpugraph.graph import Graph, algorithm, over_sources
from gpugraph.kernels.bfs import Layers, breadth_first
from gpugraph.kernels.weighted_search import Distances, weighted_distances
from gpugraph.paths.searches import chosen_sources, edge_lengths, search_in_batches, with_out_edges

_JOB = "betweenness"
_TIES = {64: 1e-12, 32: 2.0**-23}  # relative tolerance for equal lengths, by float width


@algorithm(on_workers=True)
def betweenness_centrality(
    g: Graph,
    *,
    sources: Any = None,
    k: int | None = None,
    normalized: bool = True,
    weighted: bool = False,
    seed: int | None = None,
    progress: bool = False,
) -> Array:
    """Compute the betweenness centrality of each node.

    The betweenness of `u` is the sum of `sigma(s, t | u) / sigma(s, t)` over all pairs `s, t` of
    other nodes. Here `sigma(s, t)` is the number of shortest paths from `s` to `t`, and
    `sigma(s, t | u)` is the number of those that pass through `u`. In an undirected graph, each
    unordered pair counts once. Self-loops are ignored.

    The exact result takes one search from every node, so the time grows with the number of nodes
    times the number of edges. Pass `k` for a faster estimate.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph. It may be split over workers.
    sources : id or sequence of ids, optional
        Count only the paths that start at these nodes. The result is not scaled up, so the results
        for disjoint sets of sources add up to the result for their union. By default every node is
        a source.
    k : int, optional
        Draw this many distinct sources at random, and scale the result by `n_nodes / k` to get an
        unbiased estimate. If `k` is at least the number of nodes, the result is exact. It cannot be
        combined with `sources`.
    normalized : bool, default=True
        Whether to divide by the number of pairs of other nodes. For `n` nodes, that is
        `(n - 1) (n - 2)` in a directed graph and half as many in an undirected one.
    weighted : bool, default=False
        Whether to read the weights as edge lengths, which must be positive. Two paths count as
        equally short if the relative difference of their lengths is at most 1e-12, or 1.2e-7 for a
        float32 graph. By default every edge has length 1.
    seed : int, optional
        The seed for drawing the `k` sources. By default each call draws a new sample.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    array of shape (n_nodes,)
        The betweenness of each of `g.nodes`, in the graph's dtype and on its device.

    Raises
    ------
    ValueError
        If both `sources` and `k` are given, if a source is not in the graph, or if `k` is below 1.
        With `weighted=True`, also if a length is not positive, is so small that rounding loses it
        in a sum, or is so large that a sum could overflow.

    References
    ----------
    Freeman (1977). A set of measures of centrality based on betweenness. Sociometry.

    Brandes (2001). A faster algorithm for betweenness centrality. Journal of Mathematical
    Sociology.

    Examples
    --------
    >>> gg.betweenness_centrality(gg.grid_graph(1, 4), normalized=False)
    array([0., 2., 2., 0.])
    """
    total, n = _total(g, False, sources, k, weighted, seed, progress), g.n_nodes
    return _scaled(g, total, normalized, (n - 1) * (n - 2))


@algorithm()
def edge_betweenness_centrality(
    g: Graph,
    *,
    sources: Any = None,
    k: int | None = None,
    normalized: bool = True,
    weighted: bool = False,
    seed: int | None = None,
    progress: bool = False,
) -> Array:
    """Compute the betweenness centrality of each edge.

    The betweenness of the edge `e` is the sum of `sigma(s, t | e) / sigma(s, t)` over all pairs of
    nodes. Here `sigma(s, t)` is the number of shortest paths from `s` to `t`, and `sigma(s, t | e)`
    is the number of those that use `e`. In an undirected graph, each unordered pair counts once. A
    self-loop gets 0. The exact result takes one search from every node.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph.
    sources : id or sequence of ids, optional
        Count only the paths that start at these nodes, without scaling the result up.
    k : int, optional
        Draw this many distinct sources at random, and scale the result by `n_nodes / k` to get an
        unbiased estimate. It cannot be combined with `sources`.
    normalized : bool, default=True
        Whether to divide by the number of pairs of nodes. For `n` nodes, that is `n (n - 1)` in a
        directed graph and half as many in an undirected one.
    weighted : bool, default=False
        Whether to read the weights as edge lengths, as `betweenness_centrality` does.
    seed : int, optional
        The seed for drawing the `k` sources. By default each call draws a new sample.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    array of shape (n_edges,)
        The betweenness of each row of `g.edges()`, in the graph's dtype and on its device.

    Raises
    ------
    ValueError
        If both `sources` and `k` are given, if a source is not in the graph, or if `k` is below 1.
        With `weighted=True`, also if a length is not positive, or is too small or too large to sum.

    References
    ----------
    Girvan and Newman (2002). Community structure in social and biological networks. PNAS 99.

    Examples
    --------
    >>> gg.edge_betweenness_centrality(gg.grid_graph(1, 4), normalized=False)
    array([3., 4., 3.])
    """
    total, n = _total(g, True, sources, k, weighted, seed, progress), g.n_nodes
    return _scaled(g, total, normalized, n * (n - 1))


def _total(
    g: Graph,
    of_edges: bool,
    sources: Any,
    k: int | None,
    weighted: bool,
    seed: int | None,
    progress: bool,
) -> Array:
    """Return the dependencies summed over the sources, and scaled up if those are a sample."""
    rows, factor = chosen_sources(g, sources, k, seed)
    adjacency = edge_lengths(g, weighted, _JOB)
    if adjacency.n_entries and adjacency.weight_range[0] == 0:
        raise ValueError(
            "betweenness cannot count shortest paths when an edge has a length of 0; make all "
            "lengths positive, or count hops with weighted=False"
        )
    rows = with_out_edges(adjacency, rows)
    with progress_bar(progress, rows.shape[0], _JOB, " sources") as advance:
        runs = over_sources(g, partial(_sum_dependencies, of_edges, weighted), rows, advance)
        return reduce(g.storage.xp.add, (part for (part,) in runs)) * factor


def _scaled(g: Graph, total: Array, normalized: bool, ordered_pairs: int) -> Array:
    check_choice("normalized", normalized, (False, True))
    divisor = max(ordered_pairs, 1) if normalized else 1 if g.directed else 2
    return g.storage.xp.astype(total / divisor, g.storage.real, copy=False)


def _sum_dependencies(
    of_edges: bool, weighted: bool, g: Graph, rows: Array, advance: Callable[[int], object]
) -> tuple[Array]:
    """Return the dependencies summed over the sources `rows`, in a tuple of one array."""
    adjacency = edge_lengths(g, weighted, _JOB)
    matrix, reverse = adjacency.matrix, adjacency.T.matrix
    backend, slack = g.storage.backend, 1 + _TIES[adjacency.bits]
    if of_edges:
        backend.require_memory(32 * g.n_edges, _JOB, "take a subgraph")
        source, target, weights = g.storage.edge_rows()
        edges = source, target, weights if matrix.weighted else None
    total = backend.zeros(g.n_edges if of_edges else g.n_nodes, backend.xp.float64)

    def allocate(backend: Backend, searches: int, n: int) -> tuple[Layers, PathCounts, Distances]:
        shape = backend, searches, n
        found = Distances.empty(backend, searches, n * matrix.weighted)
        return Layers.empty(*shape), PathCounts.empty(*shape), found

    def search(place: slice, tables: tuple[Layers, PathCounts, Distances]) -> None:
        layers, counts, found = tables
        starts, position = rows[place][:, None], layers.level
        if matrix.weighted:
            weighted_distances(matrix, starts, found)
            position = found.distance
            if not layer_tight_edges(matrix, reverse, starts, position, slack, layers):
                shortest, longest = adjacency.weight_range
                raise ValueError(
                    f"the lengths range from {shortest:g} to {longest:g}, so rounding makes "
                    "some count as 0, which betweenness cannot take; increase the smallest ones"
                )
        else:
            breadth_first(matrix, reverse, starts, layers, repeatable=True)
        sweep_both_ways((matrix, reverse), starts, layers, position, slack, counts)
        if of_edges:
            add_edge_dependencies(backend, edges, g.directed, position, slack, counts, total)
        else:
            add_dependencies(backend, counts, total)
        advance(place.stop - place.start)

    size = Layers.BYTES + PathCounts.BYTES + Distances.BYTES * matrix.weighted
    size += edge_dependencies.BYTES * of_edges
    search_in_batches(g, search, rows.shape[0], allocate, size, _JOB)
    return (total,)
