"""Shortest paths, and their lengths from one or more source nodes."""

from typing import Any

from gpugraph.graph import Graph, algorithm
from gpugraph.graph.ids import id_at
from gpugraph.graph.sources import is_one_id, rows_of
from gpugraph.kernels.bfs import Layers, breadth_first, write_hops
from gpugraph.kernels.weighted_search import Distances, weighted_distances
from gpugraph.paths.predecessors import NO_PREDECESSOR, path_to, predecessors
from gpugraph.paths.searches import edge_lengths, search_in_batches

_SOURCES_WORTH_A_TRANSPOSE = 8


@algorithm()
def shortest_path_lengths(
    g: Graph, sources: Any, *, weighted: bool = False, return_predecessors: bool = False
) -> Any:
    """Compute the length of a shortest path from each source to every node.

    Paths follow the directions of the edges, and self-loops are ignored. Hops are counted by
    direction-optimising breadth-first search. Weighted lengths are found by a parallel stepping
    algorithm, which relaxes the edges of many of the nearest pending nodes at once.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph.
    sources : id, or sequence of ids
        The node or nodes at which the paths start.
    weighted : bool, default=False
        Whether to use the weights as edge lengths, in which case they must not be negative. By
        default every edge has length 1.
    return_predecessors : bool, default=False
        Whether to return the paths as well, as each node's predecessor.

    Returns
    -------
    lengths : array of shape (n_nodes,) or (n_sources, n_nodes)
        The distance to each of `g.nodes`, in the graph's dtype and on its device. One id gives a
        vector, and a sequence gives one row for each source. Unreachable nodes have the distance
        `inf`.
    predecessors : int32 array of the same shape
        Only with `return_predecessors`. The row of the node before each node on a shortest path,
        which `g.ids_of` turns into an id. It is -1 for the source and for unreachable nodes. Every
        device chooses the same of several paths.

    Raises
    ------
    TypeError
        If the graph is split over workers.
    ValueError
        If a source is not a node, if a length is negative, or if the lengths are so large that
        their sum could overflow.
    MemoryError
        If the result would exceed the memory budget.

    References
    ----------
    Beamer, Asanović and Patterson (2012). Direction-optimizing breadth-first search. SC.

    Dong, Gu, Sun and Zhang (2021). Efficient stepping algorithms and implementations for parallel
    shortest paths. SPAA.

    Examples
    --------
    >>> g = gg.Graph.from_edges([0, 1], [1, 2], [0.5, 2.0], directed=True)
    >>> gg.shortest_path_lengths(g, 1)
    array([inf,  0.,  1.])
    >>> gg.shortest_path_lengths(g, [0, 1], weighted=True)
    array([[0. , 0.5, 2.5],
           [inf, 0. , 2. ]])
    """
    backend, xp, n, job = g.storage.backend, g.storage.xp, g.n_nodes, "finding shortest paths"
    rows, adjacency = rows_of(g, "sources", sources), edge_lengths(g, weighted, job)
    count, matrix = rows.shape[0], adjacency.matrix
    size = count * n * (g.dtype.itemsize + 8 * bool(return_predecessors))
    backend.require_memory(size, job, "pass fewer sources at a time")
    lengths = backend.empty((count, n), g.storage.real)
    before = backend.empty((count, n * bool(return_predecessors)), xp.int32)

    def by_length(place: slice, found: Distances) -> None:
        weighted_distances(matrix, rows[place][:, None], found)
        lengths[place, :] = xp.astype(found.distance, g.storage.real, copy=False)
        if return_predecessors:
            before[place, :] = predecessors(adjacency, rows[place], found.distance)

    def by_hops(place: slice, layers: Layers) -> None:
        breadth_first(matrix, reverse, rows[place][:, None], layers)
        write_hops(backend, layers, lengths[place, :])
        if return_predecessors:
            before[place, :] = predecessors(adjacency, rows[place], layers.level)

    if matrix.weighted:
        search_in_batches(g, by_length, count, Distances.empty, Distances.BYTES, job)
    else:
        both_ways = not g.directed or count >= _SOURCES_WORTH_A_TRANSPOSE
        reverse = adjacency.T.matrix if both_ways else None
        search_in_batches(g, by_hops, count, Layers.empty, Layers.BYTES, job)
    if is_one_id(sources):
        lengths, before = lengths[0, :], before[0, :]
    return (lengths, before) if return_predecessors else lengths


@algorithm()
def shortest_path(g: Graph, source: Any, target: Any, *, weighted: bool = False) -> Any:
    """Find a shortest path from one node to another.

    The path follows the directions of the edges. Of several shortest paths, every device returns
    the same one.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph.
    source, target : int or str
        The ids of the first and the last node.
    weighted : bool, default=False
        Whether to use the weights as edge lengths, in which case they must not be negative. By
        default the path has the fewest edges.

    Returns
    -------
    array of shape (n_hops + 1,)
        The ids along the path, with both ends. Integers are on the graph's device, and strings are
        in a NumPy array.

    Raises
    ------
    ValueError
        If there is no path, if an end is not a node, or if a length is negative.

    See Also
    --------
    shortest_path_lengths : With `return_predecessors`, the paths to all nodes at once.
    pair_distance : The distances of many pairs.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Arya", "Jon"], ["Jon", "Sam"])
    >>> gg.shortest_path(g, "Sam", "Arya").tolist()
    ['Sam', 'Jon', 'Arya']
    """
    first, last = g.storage.row_of("source", source), g.storage.row_of("target", target)
    _, before = shortest_path_lengths(g, source, weighted=weighted, return_predecessors=True)
    if first != last and int(before[last]) == NO_PREDECESSOR:
        ends = (id_at(g.storage.index.ids, row) for row in (first, last))
        advice = " along the directions of the edges" if g.directed else "; they are not connected"
        raise ValueError("there is no path from {!r} to {!r}".format(*ends) + advice)
    return g.ids_of(path_to(g.storage.backend, before, last))
