"""Triangle counts, clustering coefficients and core numbers."""

from collections.abc import Callable
from functools import partial

from gpugraph.backend import Array
from gpugraph.graph import Graph, algorithm, require
from gpugraph.kernels.degree_order import Ranked, rank_by_degree
from gpugraph.subgraphs.core_peeling import core_numbers
from gpugraph.subgraphs.plain_triangles import count_in_order, has_no_hubs
from gpugraph.subgraphs.triangle_kernels import count_triangles


def ranked_graph(g: Graph, job: str) -> Ranked:
    """Return the undirected graph without weights or self-loops, renumbered by rising degree."""
    matrix = require(g, job, undirected=True).simple_matrix()
    g.storage.backend.require_memory(20 * matrix.n_entries + 60 * g.n_nodes, job, "take a subgraph")
    return rank_by_degree(matrix)


def triangles_at_nodes(g: Graph, ranked: Callable[[], Ranked]) -> Array:
    """Count each node's triangles. `ranked` gives the renumbered graph, if that is needed."""
    matrix = require(g, "counting triangles", undirected=True, on_workers=False).matrix
    if not has_no_hubs(matrix):
        return count_triangles(ranked())
    g.storage.backend.require_memory(20 * g.n_nodes, "counting triangles", "take a subgraph")
    return count_in_order(matrix)


@algorithm("counting triangles", undirected=True)
def triangles(g: Graph) -> Array:
    """Count the triangles that contain each node.

    The counts are `diag(A^3) / 2`, where `A` is the adjacency matrix without weights or self-loops.
    Each triangle counts at all three of its nodes, so the graph has a third as many triangles as
    the sum of the result.

    Parameters
    ----------
    g : Graph
        An undirected graph. It must not be split over workers.

    Returns
    -------
    array of shape (n_nodes,)
        The number of triangles at each of `g.nodes`, as int64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed.
    TypeError
        If the graph is split over workers.

    References
    ----------
    Schank and Wagner (2005). Finding, counting and listing all triangles in large graphs, an
    experimental study. Workshop on Experimental and Efficient Algorithms.

    Examples
    --------
    >>> gg.triangles(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3]))
    array([1, 1, 1, 0])
    """
    return triangles_at_nodes(g, partial(ranked_graph, g, "counting triangles"))


@algorithm("the clustering coefficient", undirected=True)
def clustering_coefficient(g: Graph) -> Array:
    """Compute the local clustering coefficient of each node.

    The coefficient is the fraction of the pairs of a node's neighbours that are joined by an edge.
    For a node with `k` neighbours and `t` triangles, it is `2 t / (k (k - 1))`. It is 0 for a node
    with fewer than two neighbours. Weights and self-loops are ignored.

    Parameters
    ----------
    g : Graph
        An undirected graph. It must not be split over workers.

    Returns
    -------
    array of shape (n_nodes,)
        The coefficient of each of `g.nodes`, in the graph's dtype and on its device.

    Raises
    ------
    ValueError
        If the graph is directed.
    TypeError
        If the graph is split over workers.

    References
    ----------
    Watts and Strogatz (1998). Collective dynamics of 'small-world' networks. Nature.

    Examples
    --------
    >>> gg.clustering_coefficient(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3])).round(3)
    array([1.   , 1.   , 0.333, 0.   ])
    """
    return closed_share(g, triangles(g))


def closed_share(g: Graph, triangles: Array) -> Array:
    """Return the clustering coefficients, given the number of triangles at each node."""
    xp = g.storage.xp
    k = xp.astype(g.storage.simple_matrix().row_lengths(), xp.float64)
    return xp.astype(
        2 * xp.astype(triangles, xp.float64) / xp.maximum(k * (k - 1), 1.0), g.storage.real
    )


@algorithm("the core number", undirected=True)
def core_number(g: Graph) -> Array:
    """Compute the core number of each node.

    The k-core is the largest subgraph in which every node has at least `k` neighbours. A node's
    core number is the largest `k` for which it belongs to the k-core. Weights and self-loops are
    ignored.

    Parameters
    ----------
    g : Graph
        An undirected graph. It must not be split over workers.

    Returns
    -------
    array of shape (n_nodes,)
        The core number of each of `g.nodes`, as int64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed.
    TypeError
        If the graph is split over workers.

    References
    ----------
    Seidman (1983). Network structure and minimum degree. Social Networks.

    Kabir and Madduri (2017). Parallel k-core decomposition on multicore platforms. IEEE
    International Parallel and Distributed Processing Symposium Workshops.

    Examples
    --------
    >>> gg.core_number(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3]))
    array([2, 2, 2, 1])
    """
    matrix, job = g.storage.simple_matrix(), "finding cores"
    g.storage.backend.require_memory(40 * g.n_nodes, job, "take a subgraph")
    return g.storage.xp.astype(core_numbers(matrix), g.storage.xp.int64)
