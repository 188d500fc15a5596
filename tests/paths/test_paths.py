"""Tests of shortest paths, betweenness, closeness and related centralities."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import gpugraph as gg
from gpugraph.kernels import level_search, weighted_search
from tests.devices.stand_in import at_most
from tests.support import KINDS, assert_close, assert_equal, edges, on, random_networkx


@pytest.fixture(params=["alone", "shared"])
def _both_kinds_of_step(request, monkeypatch):
    """Run each test again with a lower threshold, so that teams share steps on small graphs too."""
    if request.param == "shared":
        monkeypatch.setattr(level_search, "_MOST_WORK_ALONE", {1: 40, 32: 60})
    with gg.config(threads=4):
        yield


def pair(device, directed, weighted, n=40, m=70, seed=0, whole=False):
    graph = random_networkx(n, m, directed, weighted, seed)
    if weighted and whole:
        for _, _, attributes in graph.edges(data=True):
            attributes["weight"] = math.ceil(attributes["weight"])
    return graph, gg.Graph.from_networkx(graph, device=device)


def by_node(graph, values):
    return [values[node] for node in graph]


@pytest.mark.usefixtures("_both_kinds_of_step")
@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_lengths_match_scipy(device, directed, weighted):
    graph, g = pair(device, directed, weighted, n=90, m=300)
    expected = dijkstra(nx.to_scipy_sparse_array(graph))
    for sources in (0, [89, 5, 5], list(range(9)), []):
        found = gg.shortest_path_lengths(g, sources, weighted=True)
        assert_close(found, expected[rows(g, sources)])
    hops = dijkstra(nx.to_scipy_sparse_array(graph, weight=None), indices=rows(g, [3]))
    assert_equal(gg.shortest_path_lengths(g, on(device, [3])), hops)


def rows(g, ids):
    return gg.to_numpy(g.index_of(ids))


@pytest.mark.heavy
@pytest.mark.parametrize("spread", [0, 1, 12])
@pytest.mark.very_heavy
def test_lengths_on_larger_graphs_whatever_the_spread_of_the_weights(device, spread):
    for shape in (gg.rmat(14, seed=1), gg.grid_graph(60, 200)):
        a = shape.to_sparse()
        a.data = 10 ** np.random.default_rng(0).uniform(-spread, spread, a.nnz)
        g = gg.Graph.from_sparse(a, device=device)
        source = int(np.diff(a.indptr).argmax())
        found = gg.shortest_path_lengths(g, source, weighted=True)
        assert_close(found, dijkstra(a, indices=source), atol=0, rtol=1e-12)


@pytest.mark.parametrize("passes", [0, 1])
def test_a_heap_can_finish_a_weighted_search(device, passes, monkeypatch):
    monkeypatch.setattr(weighted_search, "_PASSES_BEFORE_HEAP", {1: passes, 32: passes})
    graph, g = pair(device, True, True, n=90, m=400)
    expected = dijkstra(nx.to_scipy_sparse_array(graph), indices=range(4))
    assert_close(gg.shortest_path_lengths(g, g.nodes[:4], weighted=True), expected)


def test_costly_shortcuts_do_not_make_the_work_quadratic():
    n = 5000
    u, v = np.random.default_rng(0).integers(n, size=(2, n))
    ends = np.r_[np.arange(n - 1), u], np.r_[np.arange(1, n), v]
    g = gg.Graph.from_edges(*ends, np.r_[np.ones(n - 1), 2 * abs(u - v)], duplicates="min")
    found = weighted_search.Distances.empty(g.storage.backend, 1, n)
    weighted_search.weighted_distances(g.storage.matrix, g.index_of([[0]]), found)
    assert_equal(found.distance[0], np.arange(n))
    assert found.state[0, weighted_search._SPENT] < 100 * n


@pytest.mark.usefixtures("_both_kinds_of_step")
@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_betweenness_matches_networkx(device, directed, weighted):
    graph, g = pair(device, directed, weighted, n=24, m=45, whole=True)
    expected = nx.betweenness_centrality(graph, weight="weight")
    assert_close(gg.betweenness_centrality(g, weighted=True), by_node(graph, expected), 1e-12)
    sources = [0, 7, 23]
    part = gg.betweenness_centrality(g, sources=[*sources, 7], normalized=False)
    expected = nx.betweenness_centrality_subset(graph, sources, list(graph))
    assert_close(part, by_node(graph, expected), 1e-10)


@pytest.mark.heavy
@pytest.mark.parametrize("weighted", [False, True])
def test_betweenness_on_deep_and_on_dense_graphs(device, weighted):
    for graph in (nx.grid_2d_graph(6, 25), nx.barabasi_albert_graph(150, 12, seed=0)):
        graph = nx.convert_node_labels_to_integers(graph)
        lengths = np.random.default_rng(0).integers(1, 3, len(graph.edges)).tolist()
        nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths, strict=True)), "weight")
        g = gg.Graph.from_networkx(graph, device=device)
        expected = nx.betweenness_centrality(graph, weight="weight" if weighted else None)
        found = gg.betweenness_centrality(g, weighted=weighted)
        assert_close(found, by_node(graph, expected), 1e-12)


def chained_squares(count, device, weight=None):
    square = (0, 1), (0, 2), (1, 3), (2, 3)
    pairs = [(3 * i + a, 3 * i + b) for i in range(count) for a, b in square]
    return edges(pairs, device, weight and [weight] * len(pairs))


@pytest.mark.heavy
@pytest.mark.parametrize("weight", [None, 0.1])
@pytest.mark.very_heavy
def test_path_counts_past_float64(device, weight):
    g = chained_squares(1100, device, weight)
    found = gg.betweenness_centrality(g, normalized=False, weighted=True)
    assert float(found[1650]) == pytest.approx(1650**2 + 1, rel=1e-12)


def test_a_level_may_hold_both_huge_and_small_counts(device):
    """A plain path runs beside a chain of squares. It is one of 2^450 + 1 shortest paths."""
    source, target = chained_squares(450, "cpu").to_sparse().nonzero()
    path = [0, *range(2000, 2899), 1350]
    g = gg.Graph.from_edges([*source, *path[:-1]], [*target, *path[1:]], device=device)
    found = gg.to_numpy(gg.betweenness_centrality(g, sources=0, normalized=False))
    assert_close(2 * found[rows(g, [2000, 2898, 3, 1347])], [898, 0, 1347, 3], 1e-9)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_rounding_does_not_break_a_tie(device, dtype):
    g = edges([(0, 1), (1, 2), (0, 2)], device, [0.1, 0.2, 0.3], dtype=dtype)
    assert_close(gg.betweenness_centrality(g, weighted=True, normalized=False), [0, 0.5, 0])


@pytest.mark.parametrize("function", [gg.betweenness_centrality, gg.harmonic_centrality])
def test_sampling_is_unbiased_and_seeded(function):
    g = pair("cpu", False, False, n=20, m=30)[1]
    draws = np.array([function(g, k=5, seed=seed) for seed in range(400)])
    error = 4 * draws.std(axis=0) / 20
    assert (abs(draws.mean(axis=0) - function(g)) <= error + 1e-12).all()
    assert_equal(function(g, k=5, seed=0), draws[0])
    assert_equal(function(g, k=99), function(g))
    assert len(np.unique(draws, axis=0)) > 300


@pytest.mark.usefixtures("_both_kinds_of_step")
@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_the_closeness_family_matches_networkx(device, directed, weighted):
    graph, g = pair(device, directed, weighted, n=70 - 50 * weighted, m=90 - 50 * weighted)
    expected = nx.closeness_centrality(graph, distance="weight")
    assert_close(gg.closeness_centrality(g, weighted=True), by_node(graph, expected), 1e-12)
    expected = nx.harmonic_centrality(graph, distance="weight", sources=[1, 4, 9])
    found = gg.harmonic_centrality(g, weighted=True, sources=[1, 4, 9])
    assert_close(found, by_node(graph, expected), 1e-12)


@pytest.mark.heavy
@pytest.mark.parametrize("shape", ["grid", "rmat", "directed"])
@pytest.mark.very_heavy
def test_many_searches_of_bits_match_scipy(device, shape):
    a = (gg.grid_graph(20, 120) if shape == "grid" else gg.rmat(11, seed=0)).to_sparse()
    if shape == "directed":
        a.data *= np.random.default_rng(0).random(a.nnz) < 0.2
        a.eliminate_zeros()
    g, hops = gg.Graph.from_sparse(a, device=device), dijkstra(a)
    np.fill_diagonal(hops, np.inf)
    reached = np.isfinite(hops)
    assert_close(gg.harmonic_centrality(g), (1 / hops).sum(axis=0), 1e-9)
    totals, counts = np.where(reached, hops, 0).sum(axis=0), reached.sum(axis=0)
    assert_close(gg.mean_distance(g), np.where(counts, totals / np.maximum(counts, 1), np.inf))


def test_closeness_when_disconnected(device):
    g = edges([(0, 1), (1, 2), (3, 4)], device, nodes=6)
    assert_close(gg.closeness_centrality(g), [4 / 15, 2 / 5, 4 / 15, 1 / 5, 1 / 5, 0])
    assert_close(gg.closeness_centrality(g, sources=[0, 3]), [0, 1 / 2, 1 / 4, 0, 1 / 2, 0])
    assert_close(gg.mean_distance(g), [1.5, 1, 1.5, 1, 1, np.inf])


def test_zero_lengths_are_fine_except_in_betweenness(device):
    g = edges([(0, 1), (1, 2), (2, 2)], device, [0.0, 2.0, -1.0])
    assert_close(gg.shortest_path_lengths(g, 0, weighted=True), [0, 0, 2])
    assert_close(gg.harmonic_centrality(g, weighted=True), [0.5, 0.5, 1])
    with pytest.raises(ValueError, match="length of 0"):
        gg.betweenness_centrality(g, weighted=True)
    with pytest.raises(ValueError, match="rounding makes some count as 0"):
        gg.betweenness_centrality(edges([(0, 1), (1, 2)], device, [1, 1e-30]), weighted=True)


CENTRALITIES = [
    gg.betweenness_centrality,
    gg.closeness_centrality,
    gg.harmonic_centrality,
    gg.mean_distance,
]


@pytest.mark.parametrize("function", [*CENTRALITIES, gg.shortest_path_lengths])
def test_bad_input_is_refused(function):
    g = edges([("a", "b"), ("b", "c")], "cpu", [1.0, -2.0])
    with pytest.raises(ValueError, match=r"negative lengths.*-2"):
        function(g, sources="a", weighted=True)
    with pytest.raises(ValueError, match="'z'"):
        function(g, sources=["a", "z"])
    with pytest.raises(ValueError, match="overflow"):
        function(edges([(0, 1), (1, 2)], "cpu", [1e308] * 2), sources=0, weighted=True)
    large = gg.grid_graph(30, 30)
    with gg.config(memory=1000), pytest.raises(MemoryError, match="budget"):
        function(large, sources=0)
    if function in CENTRALITIES:
        with pytest.raises(ValueError, match="not both"):
            function(g, sources="a", k=1)


@pytest.mark.parametrize("function", CENTRALITIES)
@pytest.mark.parametrize("n", [0, 1, 2])
def test_graphs_without_edges(device, function, n):
    expected = np.inf if function is gg.mean_distance else 0
    assert_equal(function(edges([], device, nodes=n)), [expected] * n)


@pytest.mark.parametrize("function", CENTRALITIES[:3])
def test_threads_and_budget_do_not_change_a_bit(function):
    g = gg.rmat(11, seed=0)
    expected = function(g)
    with gg.config(threads=3, memory="500KB"):
        assert_equal(function(g), expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_thin_graph_costs_no_wait_or_launch_per_level(weighted):
    g = edges([(i, i + 1) for i in range(3000)], "stand-in", [1.0] * 3000)
    with at_most(waits=12, launches=12):
        found = gg.shortest_path_lengths(g, 0, weighted=weighted)
    assert float(found[-1]) == 3000
    with at_most(waits=20, launches=30):
        gg.betweenness_centrality(g, sources=0, weighted=weighted)
    with at_most(waits=20, launches=30):
        gg.harmonic_centrality(g, sources=0, weighted=weighted)


@pytest.mark.usefixtures("_both_kinds_of_step")
@pytest.mark.parametrize("directed", [False, True])
def test_searches_that_change_direction_twice(device, directed):
    """Two dense parts with a path between them, a hub, isolated nodes, and one with no in-edge."""
    random = np.random.default_rng(0)
    pairs = [*random.integers(60, size=(900, 2)), *(100 + random.integers(50, size=(500, 2)))]
    pairs += [(node, node + 1) for node in (59, *range(60, 100))] + [
        (0, 150),
        (160, 161),
        (162, 120),
    ]
    pairs += [(150, leaf) for leaf in range(170, 260)]
    g = edges(pairs, device, directed=directed, nodes=301)
    sources = [0, 59, 150, 162, 300, *range(100, 106)]
    expected = dijkstra(g.to("cpu").to_sparse(), indices=sources)
    assert_equal(gg.shortest_path_lengths(g, sources), expected)
    assert_equal(gg.shortest_path_lengths(g, 0), expected[0])
