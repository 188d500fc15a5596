"""Tests of `top_links`, which compare it with sorting the scores of all pairs."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
from gpugraph.links import overlap_search
from gpugraph.links.catalogue import SCORES
from gpugraph.links.local import LOCAL
from tests.devices.stand_in import at_most
from tests.support import KINDS, assert_close, assert_equal, dense, edges, on, random_networkx


def by_sorting(g, table, k, nodes=None, candidates=None, floor=0):
    """Return a row of node, target, rank and score for each top link that scores above `floor`."""
    barred, everyone, found = (dense(g) != 0) | np.eye(g.n_nodes, dtype=bool), range(g.n_nodes), []
    for u in everyone if nodes is None else nodes:
        free = [v for v in (everyone if candidates is None else candidates) if not barred[u, v]]
        ranked = sorted(free, key=lambda v: (-table[u, v], v))[:k]
        ranked = [v for v in ranked if table[u, v] > floor]
        found += [(u, v, rank, table[u, v]) for rank, v in enumerate(ranked, 1)]
    return np.array(found).reshape(-1, 4)


def score_table(g, name, **options):
    pairs = np.indices((g.n_nodes, g.n_nodes)).reshape(2, -1).T
    return getattr(gg, name)(g.to("cpu"), pairs, **options).reshape(g.n_nodes, -1)


def assert_same_links(best, expected, rtol=0):
    assert_equal(best.rows, expected[:, :2])
    assert_equal(best.ranks, expected[:, 2])
    assert_close(best.scores, expected[:, 3], atol=0, rtol=rtol)


@pytest.mark.parametrize("name", LOCAL)
@pytest.mark.parametrize("k", [3, 100])
def test_local_scores_rank_as_a_sort_does(device, name, k):
    g = gg.Graph.from_networkx(random_networkx(45, 70, False, True, 1), device=device)
    best = gg.top_links(g, k, score=name)
    assert_same_links(best, by_sorting(g, score_table(g, name), k), 1e-15)
    assert_equal(best.scores, getattr(gg, name)(g, best.ids()))


@pytest.mark.parametrize("name", LOCAL)
@pytest.mark.slow
def test_sparse_graphs_with_hubs_and_chosen_nodes(device, name):
    """Cover all three methods: listing the nodes reached, searching a hub, and a full scan."""
    rng, graph = np.random.default_rng(2), nx.gnm_random_graph(700, 500, seed=2)
    graph.add_edges_from((350, int(v)) for v in rng.choice(700, 500))
    graph.add_edges_from((351, int(v)) for v in rng.choice(700, 60))
    g = gg.Graph.from_networkx(graph, device=device)
    nodes = [350, 351, *rng.choice(350, 30 if device == "emulated" else 300, replace=False)]
    table = score_table(g, name)
    for candidates in (None, rng.permutation(700)[:600], [350, 5]):
        best = gg.top_links(g, 4, score=name, nodes=nodes, candidates=candidates)
        assert_same_links(best, by_sorting(g, table, 4, nodes, candidates), 1e-15)


@pytest.mark.parametrize("name", ["common_neighbors", "adamic_adar", "jaccard"])
@pytest.mark.parametrize("n", [900, 9000], ids=["swept", "listed"])
def test_rows_longer_than_a_warp_reads_at_once(device, name, n):
    rng = np.random.default_rng(3)
    pairs = [(0, hub) for hub in (1, 2, 3)]
    for hub, degree in [(1, 256), (2, 257), (3, 520)]:
        pairs += [(hub, int(v)) for v in 4 + rng.choice(600, degree - 1, replace=False)]
    g = gg.Graph.from_edges(*np.transpose(pairs), nodes=n, device=device)
    others = np.arange(4, n)
    scores = getattr(gg, name)(g.to("cpu"), np.stack([0 * others, others], axis=1))
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    best = gg.top_links(g, 600, score=name, nodes=[0])
    assert_equal(best.rows[:, 1], others[order])
    assert_equal(best.scores, scores[order])


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_global_scores_rank_as_a_sort_does(device, directed, weighted):
    g = gg.Graph.from_networkx(random_networkx(20, 30, directed, weighted, 3), device=device)
    nodes, candidates = [19, 4, 0, 7], list(range(1, 20, 2))
    scores = {"katz_index": {"beta": 0.02}, "rooted_pagerank": {"alpha": 0.5}, "lhn_index": {}}
    for name, options in list(scores.items())[: 3 - directed]:
        best = gg.top_links(g, 5, score=name, nodes=nodes, candidates=candidates, **options)
        table = score_table(g, name, **options)
        expected = by_sorting(g, table, 5, nodes, candidates)
        assert_close(best.scores, expected[:, 3], 0, 1e-7)
        assert_close(best.scores, table[tuple(best.ids().T)], 0, 1e-7)
    expected = by_sorting(g, -score_table(g, "pair_distance", weighted=True), 18, floor=-np.inf)
    best = gg.top_links(g, 18, score="pair_distance", weighted=True)
    assert_same_links(best, expected * [1, 1, 1, -1], 1e-14)


@pytest.mark.parametrize("scale", [1, 2.0**-300, 2.0**300])
def test_vectors_rank_exactly_where_float32_cannot_tell_them_apart(device, scale):
    g = gg.Graph.from_networkx(random_networkx(50, 90, True, False, 4), device=device)
    rng = np.random.default_rng(4)
    z = rng.integers(-2, 3, (50, 3)) * 2.0**24 + rng.integers(-1, 2, (50, 3))
    z[[5, 9]], z[20], z[30] = 0, z[10], [1, 0, -1]
    z *= scale
    assert_same_links(gg.top_links(g, 6, score=on(device, z)), by_sorting(g, z @ z.T, 6))


@pytest.mark.heavy
def test_cosines_over_several_tiles(device):
    g, rng = gg.rmat(12, seed=0, device=device), np.random.default_rng(5)
    z = rng.normal(size=(4096, 20)).astype(np.float32)
    unit = z / np.linalg.norm(z.astype(float), axis=1, keepdims=True)
    with gg.config(memory="4MB"):
        best = gg.top_links(g, 5, score=z, metric="cosine", nodes=range(0, 4096, 50))
    assert_same_links(best, by_sorting(g, unit @ unit.T, 5, range(0, 4096, 50)), 1e-13)


def test_people_get_products(device):
    bought = [("Ann", "tea"), ("Bob", "tea"), ("Bob", "jam"), ("Cy", "jam"), ("Cy", "rum")]
    options = {"nodes": ["Bob", "Ann", "Bob"], "candidates": {"tea", "jam", "rum"}}
    best = gg.top_links(edges(bought, device), 2, score="katz_index", **options)
    assert best.ids().tolist() == [["Bob", "rum"], ["Ann", "jam"], ["Ann", "rum"]]
    assert len(best) == 3


@pytest.mark.parametrize("name", SCORES)
def test_a_link_that_nothing_speaks_for_is_not_listed(device, name):
    people, products = ["Ann", "Bob", "Bob", "Cy"], ["tea", "tea", "jam", "axe"]
    g = gg.Graph.from_edges(people, products, nodes=["Ann", "Bob", "Cy", "Di", "tea", "jam", "axe"])
    scope = {"nodes": ["Ann", "Di"], "candidates": ["tea", "jam", "axe"]}
    best = gg.top_links(g.to(device), 3, score=name, **scope)
    expected = [] if name in LOCAL else [["Ann", "jam"]]
    if name == "preferential_attachment":
        expected = [["Ann", "jam"], ["Ann", "axe"]]
    assert best.ids().tolist() == expected


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_only_vectors_that_point_the_same_way_are_linked(device, metric):
    g = gg.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 4], nodes=6, device=device)
    z = np.array([[1.0, 0], [0, 0], [0, 1], [-1, 1], [1, 1], [2, 0]])
    options = {"score": z, "metric": metric, "nodes": [0, 1]}
    assert gg.top_links(g, 5, **options).ids().tolist() == [[0, 5], [0, 4]]
    assert gg.top_links(g, 1, **options, same_component=True).ids().tolist() == [[0, 4]]


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["adamic_adar", "jaccard"])
def test_a_star_gives_each_leaf_three_others(device, name):
    g = gg.Graph.from_edges(np.zeros(3000, int), np.arange(1, 3001), device=device)
    expected = [[u, v] for u in range(1, 3001) for v in [v for v in (1, 2, 3, 4) if v != u][:3]]
    with gg.config(memory="1MB"):
        assert gg.top_links(g, 3, score=name).ids().tolist() == expected


def test_memory_is_linear_in_edges_and_output():
    g = gg.Graph.from_edges(np.zeros(10_000, int), np.arange(1, 10_001))
    with gg.config(threads=2):
        gg.top_links(g, 3, score="jaccard", nodes=1)
        tracemalloc.start()
        gg.top_links(g, 3, score="jaccard")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 300 * 10_000


@pytest.mark.parametrize("score", ["adamic_adar", "katz_index", "pair_distance", np.ones((3, 2))])
def test_nothing_to_recommend(device, score):
    full = edges([(0, 1), (1, 2), (0, 2)], device)
    for options in ({}, {"nodes": []}, {"candidates": []}):
        best = gg.top_links(full, 10**12, score=score, **options)
        assert best.ids().shape == (0, 2)
        assert best.scores.shape == best.ranks.shape == (0,)
    if isinstance(score, str):
        assert len(gg.top_links(edges([], device), 1, score=score)) == 0


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (0, {}, "k must be at least 1"),
        (1, {"score": "adamic"}, "not one of .*'adamic_adar'"),
        (1, {"score": gg.jaccard}, "a name such as 'jaccard'"),
        (1, {"nodes": 9}, "nodes: 9 is not among"),
        (1, {"candidates": [0, 9]}, "candidates: position 1: 9 is not among"),
        (1, {"score": "katz_index", "alpha": 0.1}, "no option 'alpha'; it takes beta, tol"),
        (1, {"score": np.ones((4, 2)), "metric": "l2"}, "metric='l2' is not one of"),
        (1, {"score": np.ones((5, 2))}, "5 rows for 4 nodes"),
    ],
)
def test_bad_arguments_are_named(k, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.top_links(gg.grid_graph(2, 2), k, **options)


def test_an_output_past_the_budget_is_refused():
    with gg.config(memory="1MB"), pytest.raises(MemoryError, match="lower k"):
        gg.top_links(gg.grid_graph(40, 40), 1000)


def test_the_host_waits_for_no_node():
    g = gg.rmat(9, seed=0, device="stand-in")
    for score in ("adamic_adar", on("stand-in", np.ones((512, 4)))):
        with at_most(waits=12):
            gg.top_links(g, 5, score=score)


@pytest.mark.parametrize(
    "name", ["common_neighbors", "adamic_adar", "resource_allocation", "jaccard"]
)
@pytest.mark.parametrize("limit", [2.0**63, 2.0**58], ids=["one word", "two words"])
def test_sources_of_every_size_get_the_same_links(device, name, limit, monkeypatch):
    monkeypatch.setattr(overlap_search, "_MOST_OF_A_SMALL", {1: 40, 32: 40})
    monkeypatch.setattr(overlap_search, "_FEWEST_OF_A_LARGE", {1: 80, 32: 80})
    monkeypatch.setattr(overlap_search, "_MOST_IN_A_WORD", 0.99 * limit)
    g = gg.Graph.from_networkx(nx.barabasi_albert_graph(70, 3, seed=0), device=device)
    for candidates in (None, range(5, 60)):
        best = gg.top_links(g, 4, score=name, candidates=candidates)
        assert_same_links(best, by_sorting(g, score_table(g, name), 4, None, candidates), 1e-15)


@pytest.mark.parametrize("name", ["adamic_adar", "resource_allocation"])
def test_a_sum_too_large_for_one_word_is_exact(device, name):
    g = edges([(hub, middle) for hub in (0, 1) for middle in range(2, 102)], device)
    best = gg.top_links(g, 1, score=name, nodes=[0])
    assert_close(best.scores, [100 / np.log(2) if name == "adamic_adar" else 50], 0, 1e-15)
