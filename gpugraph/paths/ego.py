"""The part of a graph that lies around some nodes."""

from typing import Any

from gpugraph.backend.arguments import check_choice, check_non_negative
from gpugraph.graph import Graph, algorithm
from gpugraph.graph.sources import rows_of
from gpugraph.kernels.bfs import UNSEEN, Layers, breadth_first
from gpugraph.kernels.weighted_search import Distances, weighted_distances
from gpugraph.paths.searches import edge_lengths

_ROUNDING = {64: 1e-12, 32: 2.0**-23}  # by which a sum of lengths may exceed the radius


@algorithm()
def ego_graph(
    g: Graph, ids: Any, radius: float = 1, *, direction: str = "out", weighted: bool = False
) -> Graph:
    """Return the subgraph of the nodes that are at most `radius` away from a node.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph.
    ids : id or sequence of ids
        The node at the centre. With several, the distance is that to the nearest of them.
    radius : float, default=1
        The largest distance, which must not be negative.
    direction : {"out", "in", "both"}, default="out"
        In a directed graph, whether paths from the centre follow the edges, go against them, or
        ignore their directions.
    weighted : bool, default=False
        Whether to read the weights as edge lengths. By default the distance counts hops.

    Returns
    -------
    Graph
        These nodes in the order of `g.nodes`, with all edges between them and their weights.

    Raises
    ------
    ValueError
        If a centre is not a node, if an option is out of range, or if a length is negative.

    Examples
    --------
    >>> gg.ego_graph(gg.grid_graph(1, 9), 4, 2).nodes.tolist()
    [2, 3, 4, 5, 6]
    """
    backend, xp, n, job = g.storage.backend, g.storage.xp, g.n_nodes, "an ego graph"
    check_choice("direction", direction, ("out", "in", "both"))
    radius = check_non_negative("radius", radius)
    centres = xp.unique_values(rows_of(g, "ids", ids))[None, :]
    if centres.size == 0:
        raise ValueError("ids is empty; name the node at the centre")
    paths = g.to_undirected(duplicates="min" if g.weighted else None) if direction == "both" else g
    adjacency = edge_lengths(paths, weighted, job)
    matrix = (adjacency.T if direction == "in" else adjacency).matrix
    backend.require_memory(Distances.BYTES * n + 24 * matrix.n_entries, job, "take a subgraph")
    if matrix.weighted:
        weighted_distances(matrix, centres, found := Distances.empty(backend, 1, n))
        inside = found.distance[0, :] <= radius * (1 + _ROUNDING[adjacency.bits])
    else:
        breadth_first(
            matrix,
            None if paths.directed else matrix,
            centres,
            layers := Layers.empty(backend, 1, n),
        )
        inside = (layers.level[0, :] != UNSEEN) & (layers.level[0, :] <= int(min(radius, n)))
    return g.subgraph(g.ids_of(xp.nonzero(inside)[0]))
