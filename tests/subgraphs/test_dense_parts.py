"""Cores and trusses as subgraphs."""

import networkx as nx
import pytest

import gpugraph as gg
from tests.support import edge_dict, random_networkx


@pytest.mark.parametrize("k", [2, 3, 4, 5, 10**30])
def test_they_are_those_of_networkx(device, k):
    graph = random_networkx(30, 130, False, True, 5)
    g = gg.Graph.from_networkx(graph, device=device)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    assert nx.utils.graphs_equal(gg.k_truss(g, k).to_networkx(), nx.k_truss(graph, k))
    assert edge_dict(gg.k_core(g, k)) == edge_dict(g.subgraph(sorted(nx.k_core(graph, k))))
    assert gg.k_core(g).nodes.tolist() == sorted(nx.k_core(graph))


@pytest.mark.parametrize("k", [4, 7, 12])
def test_threads_peel_a_skewed_graph_alike(k):
    g = gg.rmat(11, seed=0)
    graph = g.to_networkx()
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    assert set(edge_dict(gg.k_truss(g, k))) == {
        tuple(sorted(e)) for e in nx.k_truss(graph, k).edges
    }


def test_a_long_chain_of_removals_ends():
    """Every edge of this tube has two triangles, except at its ends, from which it unravels."""
    tube = [(u, u + step) for u in range(50_000) for step in (1, 4, 5) if u + step < 50_000]
    g = gg.Graph.from_edges(*zip(*tube, strict=True))
    assert gg.k_truss(g, 3).n_edges == len(tube)
    assert gg.k_truss(g, 4).n_nodes == 0
