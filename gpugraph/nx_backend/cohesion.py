"""NetworkX's functions for triangles, clustering and core numbers."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from gpugraph import subgraphs
from gpugraph.backend import backend_named, to_numpy
from gpugraph.graph import Graph
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import row_offsets
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.nx_backend.conversion import Converted, with_int_zeros
from gpugraph.nx_backend.declines import Call, Declined, Reason
from gpugraph.nx_backend.payoff import entries, is_large
from gpugraph.nx_backend.served import serves
from gpugraph.subgraphs.core_peeling import core_numbers
from gpugraph.subgraphs.weighted_triangles import triangle_sums

_ENTRIES_FOR_CLUSTERING = 100_000


def _clustering_pays(call: Call) -> bool:
    return getattr(call, "nodes", None) is None and entries(call.G) >= _ENTRIES_FOR_CLUSTERING


def _counting_pays(call: Call) -> bool:
    return getattr(call, "nodes", None) is None and is_large(call)


def _refuse_multigraph(G: Converted) -> None:
    if G.original.is_multigraph():
        raise nx.NetworkXNotImplemented("not implemented for multigraph type")


def _pick(G: Converted, values: np.ndarray, nodes: Any) -> Any:
    """Return one number if `nodes` is a single node, and otherwise a dictionary by node."""
    if nodes is None:
        return G.by_node(values)
    if nodes in G.original:
        return values.item(G.row[nodes])
    return G.by_node(values, list(G.original.nbunch_iter(nodes)))


@serves(pays=_counting_pays)
def triangles(G: Converted, nodes: Any) -> Any:
    if nodes is not None:
        _refuse_multigraph(G)
    return _pick(G, to_numpy(subgraphs.triangles(G.unweighted())), nodes)


def _triangle_sums(G: Converted, values: np.ndarray, mirrored: float) -> np.ndarray:
    """Sum over the triangles of the matrix of `values`, plus `mirrored` times its transpose."""
    backend, (source, target) = backend_named(), G.ends
    kept = np.tile(source != target, 2)
    listed = (
        np.append(source, target),
        np.append(target, source),
        np.append(values, mirrored * values),
    )
    rows, columns, terms = (backend.from_numpy(each[kept]) for each in listed)
    matrix = from_entries(backend, rows, columns, terms, G.n)
    return to_numpy(triangle_sums(matrix)) if matrix.n_entries else np.zeros(G.n)


def _neighbour_counts(g: Graph) -> np.ndarray:
    return to_numpy(g.storage.simple_matrix().row_lengths()).astype(np.int64)


@serves(pays=_clustering_pays)
def clustering(G: Converted, nodes: Any, weight: Hashable) -> Any:
    """With weights or directions, it follows Onnela et al. (2005) and Fagiolo (2007)."""
    _refuse_multigraph(G)
    if weight is None and not G.directed:
        shares = to_numpy(subgraphs.clustering_coefficient(G.unweighted()))
        return _pick(G, with_int_zeros(shares), nodes)
    values, counts = G.weights(weight).values, _neighbour_counts(G.unweighted())
    if len(values) and values.max() == 0:
        raise Declined(Reason.UNDEFINED)
    sums = _triangle_sums(G, np.cbrt(values / (values.max() if len(values) else 1)), G.directed)
    possible = counts * (counts - 1)
    if G.directed:
        counts += _neighbour_counts(G.unweighted(reverse=True))
        mutual = counts - _neighbour_counts(G.unweighted().to_undirected())
        possible = 2 * (counts * (counts - 1) - 2 * mutual)
    return _pick(G, with_int_zeros(sums / np.maximum(possible, 1)), nodes)


@serves(pays=_clustering_pays)
def average_clustering(G: Converted, nodes: Any, weight: Hashable, count_zeros: bool) -> float:
    shares = np.fromiter(clustering(G, nodes, weight).values(), np.float64)
    return float(shares.sum()) / int(len(shares) if count_zeros else np.count_nonzero(shares))


@serves(pays=_clustering_pays)
def transitivity(G: Converted) -> float:
    _refuse_multigraph(G)
    if G.directed:
        closed = int(_triangle_sums(G, G.weights(None).values, 0).sum())
    else:
        closed = 2 * int(to_numpy(subgraphs.triangles(G.unweighted())).sum())
    others = _neighbour_counts(G.unweighted())
    return closed and closed / int(others @ (others - 1))


def _arcs_both_ways(G: Converted) -> Csr:
    """Return a symmetric adjacency matrix that stores each directed edge in both directions.

    Two opposite edges give repeated entries, because NetworkX's core numbers count both.
    """
    backend, (source, target) = backend_named(), G.ends
    rows, columns = np.concatenate([source, target]), np.concatenate([target, source])
    keys = backend.sort(backend.from_numpy(rows.astype(np.int64) << 32 | columns))
    indices = backend.xp.astype(keys & 0xFFFFFFFF, backend.xp.int32)
    return Csr(backend, row_offsets(backend, keys, G.n), indices, None)


def refuse_loops(G: Converted) -> None:
    if len(G.looped):
        raise nx.NetworkXNotImplemented(
            "Input graph has self loops, which cores do not allow; remove them with "
            "G.remove_edges_from(nx.selfloop_edges(G))"
        )


@serves(pays=_counting_pays)
def core_number(G: Converted) -> dict[Any, int]:
    refuse_loops(G)
    if G.directed:
        return G.by_node(core_numbers(_arcs_both_ways(G)))
    return G.by_node(subgraphs.core_number(G.unweighted()))
