"""How tightly knit a node's surroundings are: triangles, clustering and cores."""

from gpugraph.backend import Array
from gpugraph.graph import Graph, runs_on_graph_device
from gpugraph.kernels.cores import core_numbers
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.ranked import Ranked, rank_by_degree
from gpugraph.kernels.triangles import count_triangles


class DirectedError(ValueError):
    pass


def refuse_directed(g: Graph, job: str) -> None:
    if g.directed:
        raise DirectedError(
            f"{job} needs an undirected graph; pass g.to_undirected() (--undirected)"
        )


def simple_matrix(g: Graph, job: str) -> Csr:
    """Without weights or loops."""
    refuse_directed(g, job)
    return g._adjacency(False).loopless.matrix


def ranked_graph(g: Graph, job: str) -> Ranked:
    matrix = simple_matrix(g, job)
    g._backend.require_memory(20 * matrix.n_entries + 60 * g.n_nodes, job, "take a subgraph")
    return rank_by_degree(matrix)


@runs_on_graph_device
def triangles(g: Graph) -> Array:
    """The number of triangles at each node, as int64: `diag(A^3) / 2` without weights or loops.

    Examples
    --------
    >>> gg.triangles(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3]))
    array([1, 1, 1, 0])
    """
    return count_triangles(ranked_graph(g, "counting triangles"))


@runs_on_graph_device
def clustering_coefficient(g: Graph) -> Array:
    """A node's triangles over `k (k - 1) / 2`, for `k` neighbours; 0 below two.

    Weights and loops are ignored.

    Examples
    --------
    >>> gg.clustering_coefficient(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3])).round(3)
    array([1.   , 1.   , 0.333, 0.   ])
    """
    return closed_share(g, count_triangles(ranked_graph(g, "the clustering coefficient")))


def closed_share(g: Graph, triangles: Array) -> Array:
    xp = g._backend.xp
    k = xp.astype(simple_matrix(g, "the clustering coefficient").row_lengths(), xp.float64)
    return xp.astype(2 * xp.astype(triangles, xp.float64) / xp.maximum(k * (k - 1), 1.0), g._real)


@runs_on_graph_device
def core_number(g: Graph) -> Array:
    """The largest `k` such that a node lies in a subgraph whose degrees are all `k` or more.

    The result is int64. Weights and loops are ignored.

    Examples
    --------
    >>> gg.core_number(gg.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3]))
    array([2, 2, 2, 1])
    """
    matrix, job = simple_matrix(g, "the core number"), "finding cores"
    g._backend.require_memory(40 * g.n_nodes, job, "take a subgraph")
    return g._backend.xp.astype(core_numbers(matrix), g._backend.xp.int64)
