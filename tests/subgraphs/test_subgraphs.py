"""Triangles, clustering, cores and graphlets."""

import math
import tracemalloc
from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
from gpugraph.kernels import level_search
from gpugraph.subgraphs.orbits import orbits
from tests.support import assert_close, assert_equal, edges, random_networkx

FUNCTIONS = [gg.triangles, gg.clustering_coefficient, gg.core_number, gg.graphlet_degrees]


def check_against_networkx(graph, device):
    g = gg.Graph.from_networkx(graph, device=device)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    for ours, theirs in zip(FUNCTIONS, [nx.triangles, nx.clustering, nx.core_number], strict=False):
        expected = theirs(graph)
        assert_close(ours(g), [expected[node] for node in graph], 1e-14)


@pytest.mark.parametrize("shared_steps", [False, True])
@pytest.mark.parametrize(("n", "m"), [(60, 100), (50, 900)])
def test_small_graphs_match_networkx(device, n, m, shared_steps, monkeypatch):
    if shared_steps:
        monkeypatch.setattr(level_search, "_MOST_WORK_ALONE", {1: 20, 32: 100})
    check_against_networkx(random_networkx(n, m, False, True, seed=m), device)


@pytest.mark.heavy
def test_a_graph_with_hubs_matches_networkx(device):
    check_against_networkx(nx.from_scipy_sparse_array(gg.rmat(11, seed=0).to_sparse()), device)


@cache
def orbit_by_shape():
    """Map each numbering of a graphlet's nodes, given as its edges, to the orbit of node 0."""
    return {
        frozenset(frozenset(order[u] for u in edge) for edge in shape): orbit
        for orbit, (shape, root) in enumerate(orbits(5))
        for order in permutations(range(1 + max(map(max, shape))))
        if order[root] == 0
    }


def enumerate_orbits(graph):
    counts = np.zeros((len(graph), 73), np.int64)
    for size in range(2, 6):
        for nodes in combinations(range(len(graph)), size):
            links = [(i, j) for i, j in combinations(range(size), 2) if nodes[j] in graph[nodes[i]]]
            if len({end for link in links for end in link}) < size:
                continue
            for root in range(size):
                shape = frozenset(frozenset((end - root) % size for end in link) for link in links)
                if shape in orbit_by_shape():
                    counts[nodes[root], orbit_by_shape()[shape]] += 1
    return counts


def test_orbits_match_enumeration(device):
    parts = [nx.gnp_random_graph(12, density, seed=3) for density in (0.25, 0.4, 0.6, 0.8)]
    expected = np.vstack([enumerate_orbits(part) for part in parts])
    assert expected.any(axis=0).all()
    graph = nx.disjoint_union_all(parts)
    graph.add_edges_from([(2, 2), (40, 40)])
    g = gg.Graph.from_networkx(graph, device=device)
    for size, count in {5: 73, 4: 15, 3: 4, 2: 1}.items():
        assert_equal(gg.graphlet_degrees(g, size=size), expected[:, :count])


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.path_graph(5), [15, 16, 17, 16, 15]),
        (nx.star_graph(4), [23, 22, 22, 22, 22]),
        (nx.bull_graph(), [25, 26, 26, 24, 24]),
        (nx.house_graph(), [51, 51, 53, 53, 52]),
        (nx.wheel_graph(5), [69, 68, 68, 68, 68]),
        (nx.lollipop_graph(4, 1), [57, 57, 57, 58, 56]),
    ],
)
def test_orbits_have_their_published_numbers(graph, expected):
    counts = gg.graphlet_degrees(gg.Graph.from_networkx(graph), size=5)
    assert_equal(counts[:, 15:], np.eye(73)[expected, 15:])


@pytest.mark.heavy
def test_orbits_of_dense_graphs_in_closed_form(device):
    """With 70 nodes, a row of the clique kernel's bit matrix needs more than one word."""
    clique = gg.graphlet_degrees(edges(list(combinations(range(70), 2)), device), size=5)
    expected = np.zeros(73)
    expected[[0, 3, 14, 72]] = [math.comb(69, others) for others in (1, 2, 3, 4)]
    assert_equal(clique, np.tile(expected, (70, 1)))


def star(leaves):
    return gg.Graph.from_edges(np.zeros(leaves, int), np.arange(1, leaves + 1))


@pytest.mark.slow
def test_counts_are_exact_up_to_int64_and_refused_past_it():
    leaves = 2_200_000  # its cube is an intermediate count, and exceeds int64
    assert gg.graphlet_degrees(star(leaves))[0, 7] == math.comb(leaves, 3)
    with pytest.raises(OverflowError, match=r"125,000 neighbours overflow int64; pass size=4"):
        gg.graphlet_degrees(star(125_000), size=5)


@pytest.mark.slow
def test_an_overflow_away_from_the_largest_hub_is_refused(monkeypatch):
    monkeypatch.setattr(gg.subgraphs.graphlets, "_MOST", 2**32 - 1)
    with pytest.raises(OverflowError, match=r"orbit \d+"):
        gg.graphlet_degrees(
            edges([(i, j) for i in range(300) for j in range(300, 800)], "cpu"), size=5
        )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_directed_graphs_are_refused(function):
    with pytest.raises(ValueError, match=r"g\.to_undirected\(\)"):
        function(edges([(0, 1)], "cpu", directed=True))


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("n", [0, 1, 3])
def test_graphs_without_edges(device, function, n):
    result = gg.to_numpy(function(edges([(0, 0)] * (n == 3), device, nodes=n)))
    assert len(result) == n
    assert not result.any()


def test_orbits_free_the_edge_counts_that_they_are_done_with():
    pairs = np.random.default_rng(0).integers(0, 1000, (2, 50_000))
    g = gg.Graph.from_edges(*pairs)
    gg.graphlet_degrees(g)
    tracemalloc.start()
    gg.graphlet_degrees(g)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * g.n_edges


@pytest.mark.parametrize("paths", [0, 10**6], ids=["ranked", "in order"])
def test_both_ways_of_counting_triangles_match_networkx(device, paths, monkeypatch):
    monkeypatch.setattr("gpugraph.subgraphs.plain_triangles._MOST_PATHS_PER_ENTRY", paths)
    check_against_networkx(random_networkx(60, 700, False, True, seed=1), device)


def test_the_tallies_of_several_threads_add_up():
    graph = nx.powerlaw_cluster_graph(9000, 3, 0.6, seed=0)
    with gg.config(threads=4):
        check_against_networkx(graph, "cpu")
