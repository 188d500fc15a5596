"""Shortest paths themselves, spanning trees and bridges."""

import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
from gpugraph.paths.spanning import bridge_parents
from tests.support import KINDS, assert_equal, edge_dict, edges, random_networkx


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("lengths", [None, (0, 0, 1), (1e-30, 1.0)])
def test_predecessors_form_a_tree_of_shortest_paths(device, directed, weighted, lengths):
    graph = random_networkx(24, 40, directed, weighted, 2)
    for i, (_, _, data) in enumerate(graph.edges(data=True) if lengths else ()):
        data["weight"] = lengths[i % len(lengths)]
    g, options = gg.Graph.from_networkx(graph, device=device), {"return_predecessors": True}
    before = gg.to_numpy(gg.shortest_path_lengths(g, [0, 5], weighted=True, **options)[1])
    assert_equal(before, gg.shortest_path_lengths(g.to("cpu"), [0, 5], weighted=True, **options)[1])
    for source, row in zip([0, 5], before, strict=True):
        expected = nx.single_source_dijkstra_path_length(graph, source)
        tree = nx.DiGraph((u, v, graph[u][v]) for v, u in enumerate(row.tolist()) if u >= 0)
        tree.add_node(source)
        assert nx.is_arborescence(tree)
        assert nx.single_source_dijkstra_path_length(tree, source) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_path_counts_hops_unless_asked(device, dtype):
    g = edges([(0, 1), (1, 2), (0, 2)], device, [0.1, 0.2, 7.0], dtype=dtype)
    assert_equal(gg.shortest_path(g, 0, 2), [0, 2])
    assert_equal(gg.shortest_path(g, 0, 2, weighted=True), [0, 1, 2])
    assert_equal(gg.shortest_path(g, 1, 1), [1])


def test_no_path_and_an_unknown_id_are_named():
    g = gg.Graph.from_edges(["a"], ["b"], directed=True)
    with pytest.raises(ValueError, match="no path from 'b' to 'a' along the directions"):
        gg.shortest_path(g, "b", "a")
    with pytest.raises(ValueError, match="target: 'c' is not among"):
        gg.shortest_path(g, "a", "c")


@pytest.mark.parametrize("maximum", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_spanning_forest_is_kruskals_also_with_ties(device, maximum, seed):
    rng = np.random.default_rng(seed)
    g = gg.Graph.from_edges(*rng.integers(60, size=(2, 90)), nodes=62, duplicates="count")
    pairs = list(edge_dict(g))
    g = edges(pairs, device, rng.integers(-2, 3, len(pairs)), nodes=62)
    kruskal = nx.maximum_spanning_tree if maximum else nx.minimum_spanning_tree
    found = gg.minimum_spanning_tree(g, maximum=maximum)
    assert nx.utils.graphs_equal(found.to_networkx(), kruskal(g.to_networkx()))


def test_a_forest_needs_no_weights_and_no_edges(device):
    assert nx.is_tree(gg.minimum_spanning_tree(gg.grid_graph(5, 6, device=device)).to_networkx())
    assert gg.minimum_spanning_tree(edges([], device, nodes=3)).n_nodes == 3


@pytest.mark.parametrize("seed", range(3))
def test_bridges_are_those_of_networkx(device, seed):
    graph = nx.disjoint_union(nx.gnm_random_graph(50, 55, seed=seed), nx.lollipop_graph(3, 20))
    matrix = gg.Graph.from_networkx(graph, device=device).storage.matrix
    parents = gg.to_numpy(bridge_parents(matrix)).tolist()
    found = {frozenset(edge) for edge in enumerate(parents) if edge[1] >= 0}
    assert found == set(map(frozenset, nx.bridges(graph)))
