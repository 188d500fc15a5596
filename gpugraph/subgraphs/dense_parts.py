"""The cores and trusses of a graph, as subgraphs."""

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer
from gpugraph.graph import Graph, Storage, algorithm
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.degree_order import rank_by_degree
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.subgraphs.cohesion import core_number
from gpugraph.subgraphs.core_peeling import core_numbers
from gpugraph.subgraphs.truss_peeling import truss_edges


@algorithm("a core", undirected=True)
def k_core(g: Graph, k: int | None = None) -> Graph:
    """Return the largest subgraph in which every node has at least `k` neighbours.

    Weights and self-loops do not count towards `k`, but the result keeps them.

    Parameters
    ----------
    g : Graph
        An undirected graph.
    k : int, optional
        The least number of neighbours. The default is the largest `k` that leaves any node.

    Returns
    -------
    Graph
        The core, with its nodes in the order of `g.nodes`. It may have no nodes.

    Raises
    ------
    ValueError
        If the graph is directed, or `k` is negative.

    See Also
    --------
    core_number : The largest `k` for each node.

    Examples
    --------
    >>> gg.k_core(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3])).nodes.tolist()
    [0, 1, 2]
    """
    xp = g.storage.xp
    least = None if k is None else min(check_integer("k", k, minimum=0), g.n_nodes)
    cores = core_number(g)
    if least is None:
        least = int(xp.max(cores)) if g.n_nodes else 0
    return g.subgraph(g.ids_of(xp.nonzero(cores >= least)[0]))


@algorithm("a truss", undirected=True)
def k_truss(g: Graph, k: int) -> Graph:
    """Return the largest subgraph in which every edge lies in at least `k - 2` triangles.

    A clique of `k` nodes is a k-truss. Weights do not count, but the result keeps them. It has no
    self-loops and no isolated nodes.

    Parameters
    ----------
    g : Graph
        An undirected graph.
    k : int
        The order of the truss, which must be at least 2.

    Returns
    -------
    Graph
        The truss, with its nodes in the order of `g.nodes`. It may have no nodes.

    Raises
    ------
    ValueError
        If the graph is directed, or `k` is below 2.
    MemoryError
        If the computation would exceed the memory budget.

    References
    ----------
    Cohen (2008). Trusses: cohesive subgraphs for social network analysis. Technical report.

    Examples
    --------
    >>> gg.k_truss(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3]), 3).n_edges
    3
    """
    xp, k = g.storage.xp, check_integer("k", k, minimum=2)
    source, target, weights = g.storage.edge_rows()
    kept = in_truss(g.storage.simple_matrix(), min(k, g.n_nodes + 2), source, target)
    edges = source[kept], target[kept], None if weights is None else weights[kept]
    truss = type(g)(Storage.from_rows(g.storage.index, edges, False, g.dtype))
    return truss.subgraph(g.ids_of(xp.nonzero(truss.storage.matrix.row_lengths())[0]))


def in_truss(matrix: Csr, k: int, source: Array, target: Array) -> Array:
    """Return a mask of the given edges that belong to the k-truss of a matrix without loops."""
    backend, xp = matrix.backend, matrix.backend.xp
    backend.require_memory(64 * matrix.n_entries + 60 * matrix.n_rows, "a truss", "take a subgraph")
    if k <= 2 or matrix.n_entries == 0:
        return source != target
    inside = core_numbers(matrix) >= k - 1  # the truss lies within this core
    graph = rank_by_degree(
        matrix.select(xp.take(inside, entry_rows(matrix)) & xp.take(inside, matrix.indices))
    )
    lows, highs = truss_edges(graph, k - 2)
    ends = xp.take(graph.ranks, source), xp.take(graph.ranks, target)
    keys = (xp.astype(xp.minimum(*ends), xp.int64) << 32) + xp.maximum(*ends)
    return is_among(backend, keys, (xp.astype(lows, xp.int64) << 32) + highs)
