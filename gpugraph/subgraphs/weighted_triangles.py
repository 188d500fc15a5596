"""Sums over the triangles at each node, in which each direction of an edge has its own value."""

from dataclasses import replace

from gpugraph.backend import Array
from gpugraph.graph.adjacency import degrees_of
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.degree_order import mirror_entries, rank_by_degree
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.subgraphs.triangle_kernels import sum_over_triangles


def triangle_sums(matrix: Csr) -> Array:
    """Return the sum of `V[x, a] V[x, b] V[a, b]` over all `a` and `b`, for each row `x`.

    `V` is `matrix`, whose values are float64. Its pattern must be symmetric, without a diagonal.
    """
    backend, xp = matrix.backend, matrix.backend.xp
    backend.require_memory(80 * matrix.n_entries, "summing over triangles", "take a subgraph")
    graph = rank_by_degree(matrix)
    ends = xp.take(graph.ranks, entry_rows(matrix)), xp.take(graph.ranks, matrix.indices)
    values = from_entries(backend, *ends, matrix.weights, matrix.n_rows).weights
    sums = values * sum_over_triangles(graph, mirror_entries(graph), values, values)
    return xp.take(degrees_of(replace(graph.matrix, values=sums)), graph.ranks)
