"""Tests of the link scores against NetworkX, dense formulas and exact fractions."""

import itertools
import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpugraph as gg
from gpugraph.links.catalogue import SCORES, UNDIRECTED
from gpugraph.links.local import LOCAL
from tests.devices.stand_in import at_most
from tests.support import KINDS, assert_close, assert_equal, dense, edges, on, random_networkx

WALK_SUMS = [gg.katz_index, gg.lhn_index, gg.rooted_pagerank]


def all_pairs(n):
    return np.array(list(itertools.product(range(n), repeat=2)))


def ratio(top, bottom):
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def local_formulas(a):
    b = (a != 0) * (1.0 - np.eye(len(a)))
    k, c = b.sum(axis=1), b @ b
    return {
        "common_neighbors": c,
        "jaccard": ratio(c, k[:, None] + k - c),
        "sorensen": ratio(2 * c, k[:, None] + k),
        "salton": ratio(c, np.sqrt(np.outer(k, k))),
        "resource_allocation": b * ratio(1, k) @ b,
        "adamic_adar": b * ratio(1, np.log(np.maximum(k, 1))) @ b,
        "preferential_attachment": np.outer(k, k),
        "lhn_local": ratio(c, np.outer(k, k)),
        "overlap_coefficient": ratio(c, np.minimum(k[:, None], k)),
    }


def walk_series(m):
    """Sum `M + M^2 + ...` by squaring. Nothing is subtracted, so small entries stay accurate."""
    total, power = m, m
    for _ in range(24):
        total, power = total + power @ total, power @ power
    return total


def radius(a):
    return abs(np.linalg.eigvals(a)).max()


@pytest.mark.parametrize("weighted", [False, True])
def test_local_scores_follow_their_formulas(device, weighted):
    g = gg.Graph.from_networkx(random_networkx(80, 150, False, weighted, 1), device=device)
    pairs = all_pairs(80)[:: 7 if device == "emulated" else 1]
    for name, expected in local_formulas(dense(g)).items():
        scores = getattr(gg, name)(g, on(device, pairs))
        assert g.storage.backend.owns(scores)
        assert_close(scores, expected[tuple(pairs.T)], atol=0, rtol=1e-14)
        assert gg.to_numpy(scores).dtype == (np.int64 if LOCAL[name].counts else np.float64)


def test_local_scores_match_networkx(device):
    graph = nx.les_miserables_graph()
    g, pairs = gg.Graph.from_networkx(graph, device=device), sorted(nx.non_edges(graph))[::9]
    for ours, theirs in [
        (gg.jaccard, nx.jaccard_coefficient),
        (gg.adamic_adar, nx.adamic_adar_index),
        (gg.resource_allocation, nx.resource_allocation_index),
        (gg.preferential_attachment, nx.preferential_attachment),
    ]:
        assert_close(ours(g, pairs), [score for *_, score in theirs(graph, pairs)], atol=1e-13)


def test_a_loop_is_no_neighbour(device):
    g = edges([(0, 2), (1, 2), (2, 3), (2, 2)], device)
    assert_close(gg.adamic_adar(g, [(0, 1), (0, 2)]), [1 / math.log(3), 0], atol=1e-15)


@pytest.mark.heavy
def test_hubs_overflow_nothing_and_keep_their_digits(device):
    leaves = np.arange(2, 70_002)
    g = gg.Graph.from_edges(np.repeat([0, 1], 70_000), np.tile(leaves, 2), device=device)
    assert_equal(gg.preferential_attachment(g, [(0, 1)]), [70_000**2])
    assert_close(gg.lhn_local(g, [(0, 1)]), [1 / 70_000], atol=0, rtol=1e-15)
    assert_close(gg.resource_allocation(g, [(0, 1), (2, 3)]), [35_000, 2 / 70_000], 0, 1e-13)


def test_equal_sums_of_shares_are_equal_to_the_last_bit(device):
    """The common neighbours of every pair have the same five degrees, in a different order."""
    links, pairs, fresh = [], [], itertools.count()
    for degrees in list(itertools.permutations([3, 5, 7, 11, 13]))[::11]:
        pairs.append((next(fresh), next(fresh)))
        for degree in degrees:
            middle = next(fresh)
            links += [(middle, v) for v in (*pairs[-1], *itertools.islice(fresh, degree - 2))]
    for score in (gg.adamic_adar, gg.resource_allocation):
        assert len(set(gg.to_numpy(score(edges(links, device), pairs)))) == 1


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_distances_match_networkx(device, directed, weighted):
    graph = random_networkx(40, 45, directed, weighted, 2)
    g, expected = gg.Graph.from_networkx(graph, device=device), nx.floyd_warshall_numpy(graph)
    # Many pairs of a source share one search, and a lone pair is searched from both ends.
    for pairs in (all_pairs(40)[:400], all_pairs(40)[::43], all_pairs(40)[::41]):
        assert_close(gg.pair_distance(g, pairs, weighted=True), expected[tuple(pairs.T)], 1e-12)


@pytest.mark.heavy
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.very_heavy
def test_hops_on_wide_and_thin_graphs(device, directed):
    wide = gg.rmat(10, seed=0, directed=directed, device=device)
    for g in (wide, gg.grid_graph(9, 200, device=device)):
        pairs = np.random.default_rng(0).integers(0, [300, g.n_nodes], (2000, 2))
        expected = gg.to_numpy(gg.shortest_path_lengths(g, range(300)))
        assert_equal(gg.pair_distance(g, pairs), expected[tuple(pairs.T)])


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_katz_index_is_the_sum_of_walks(device, directed, weighted):
    g = gg.Graph.from_networkx(random_networkx(24, 40, directed, weighted, 3), device=device)
    a, pairs = dense(g), all_pairs(24)
    for beta, share in [(None, 0.5), (0.8 / radius(a), 0.8), (1e-9 / radius(a), 1e-9)]:
        expected = walk_series(share / radius(a) * a).ravel()
        assert_close(gg.katz_index(g, pairs, beta=beta), expected, 0, 1e-8 if beta else 1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_lhn_index_follows_its_formula(device, weighted):
    g = gg.Graph.from_networkx(random_networkx(24, 40, False, weighted, 4), device=device)
    a = dense(g)
    d, inverse = a.sum(axis=1), np.linalg.inv(np.eye(24) - 0.9 / radius(a) * a)
    expected = d.sum() * radius(a) * ratio(inverse, np.outer(d, d))
    assert_close(gg.lhn_index(g, all_pairs(24), beta=0.9), expected.ravel(), 0, 1e-8)


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_rooted_pagerank_matches_networkx(device, directed, weighted):
    graph = random_networkx(20, 30, directed, weighted, 5)
    options = {"alpha": 0.7, "tol": 1e-15, "max_iter": 999}
    q = np.array([[*nx.pagerank(graph, personalization={u: 1}, **options).values()] for u in graph])
    scores = gg.rooted_pagerank(
        gg.Graph.from_networkx(graph, device=device), all_pairs(20), alpha=0.7
    )
    assert_close(scores, (q + q.T).ravel(), atol=1e-13, rtol=1e-8)


@pytest.mark.heavy
@pytest.mark.parametrize("share", [0.01, 0.5, 0.99, 0.9995])
@pytest.mark.parametrize("tol", [1e-4, 1e-9])
def test_tiny_entries_keep_their_digits_far_from_a_hub(device, share, tol):
    g = gg.Graph.from_networkx(nx.lollipop_graph(12, 80), device=device)
    a, pairs = dense(g), all_pairs(92)
    expected = walk_series(share / radius(a) * a).ravel()
    assert expected.min() < 1e-75
    assert_close(gg.katz_index(g, pairs, beta=share / radius(a), tol=tol), expected, 0, tol)


@pytest.mark.heavy
def test_rooted_pagerank_keeps_its_digits_along_a_chain(device):
    g = gg.grid_graph(1, 300, device=device)
    a = dense(g)
    q = 0.15 * (np.eye(300) + walk_series(0.85 * a / a.sum(axis=1, keepdims=True)))
    assert_close(gg.rooted_pagerank(g, all_pairs(300)[:900]), (q + q.T).ravel()[:900], 0, 1e-8)


@pytest.mark.heavy
def test_scores_below_the_floats_are_zero_and_end_the_solve(device):
    scores = gg.katz_index(gg.grid_graph(1, 400, device=device), [(0, 90), (0, 399)], beta=0.001)
    assert_close(scores, [1e-270, 0], atol=0, rtol=1e-4)


def test_float32_graphs_are_solved_in_float64(device):
    g = edges([(i, i + 1) for i in range(20)], device, [0.5] * 20, dtype="float32", directed=True)
    assert_close(
        gg.katz_index(g, [(0, 20)], beta=0.002), [float(Fraction(1, 1000) ** 20)], 0, 1e-13
    )


def test_weights_can_be_ignored_and_negative_ones_are_refused(device):
    links, pairs = [(0, 1), (1, 2), (2, 3)], [(0, 2), (0, 3)]
    g = edges(links, device, [1, -2, 3])
    for score in WALK_SUMS:
        assert_equal(score(g, pairs, weighted=False), score(edges(links, device), pairs))
        with pytest.raises(ValueError, match="negative weights"):
            score(g, pairs)


def test_a_factor_past_its_bound_names_the_bound(device):
    g = gg.Graph.from_networkx(nx.complete_graph(13), device=device)
    for beta in (0.1, 1 / 12):
        with pytest.raises(ValueError, match=r"beta=.* bound 1/rho = 1/12 = 0\.0833"):
            gg.katz_index(g, [(0, 1)], beta=beta)
    with pytest.raises(ValueError, match="beta must lie between 0 and 1"):
        gg.lhn_index(g, [(0, 1)], beta=1)
    with pytest.raises(ValueError, match="alpha must be at least 0 and below 1"):
        gg.rooted_pagerank(g, [(0, 1)], alpha=1)


@pytest.mark.parametrize("length", [3, 50])
def test_any_factor_serves_without_a_cycle_until_it_overflows(device, length):
    g = edges([(i, i + 1) for i in range(length)], device, directed=True)
    assert_close(gg.katz_index(g, [(0, length)], beta=3), [3.0**length], 0, 1e-14)
    with pytest.raises(ValueError, match="overflow"):
        gg.katz_index(g, [(0, length)], beta=1e200)


def test_too_few_steps_are_reported(device):
    with pytest.raises(gg.ConvergenceError, match="after 3 steps") as failure:
        gg.katz_index(gg.grid_graph(3, 3, device=device), [(0, 8)], max_iter=3)
    assert failure.value.residual > 1e-8


@pytest.mark.heavy
def test_a_small_budget_only_narrows_the_blocks(device):
    g, pairs = gg.rmat(8, seed=0, device=device), all_pairs(256)[::301]
    for score in (*WALK_SUMS, gg.pair_distance):
        expected = gg.to_numpy(score(g, pairs))
        with gg.config(memory=120_000):
            assert_close(score(g, pairs), expected, 0, 2e-8)


@pytest.mark.parametrize("name", SCORES)
def test_no_pairs_and_no_edges(device, name):
    score, bare = getattr(gg, name), edges([], device, nodes=3)
    assert score(bare, []).shape == score(edges([], device), np.empty((0, 2), int)).shape == (0,)
    assert_equal(score(bare, [(0, 1)]), [math.inf if name == "pair_distance" else 0])


@pytest.mark.parametrize("name", UNDIRECTED)
def test_directed_graphs_are_refused_with_the_way_out(name):
    with pytest.raises(ValueError, match=r"g\.to_undirected\(\)"):
        getattr(gg, name)(edges([(0, 1)], "cpu", directed=True), [(0, 1)])


@pytest.mark.parametrize("ids", [["a", "b", "007"], [-5, 2**62, 7]])
def test_pairs_come_in_many_containers(device, ids):
    g, pairs = edges([ids[:2], ids[1:]], device), [(ids[0], ids[2]), (ids[0], ids[1])]
    for given in (
        pairs,
        iter(pairs),
        np.array(pairs),
        np.array(pairs, order="F"),
        pd.DataFrame(pairs),
    ):
        assert_equal(gg.common_neighbors(g, given), [1, 0])


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 1), (2, 99)], "position 1: 99 is not among the graph's nodes"),
        ([("0", "1")], "'0' is not a node: the node ids are integers"),
        ([(0, None)], "position 0: pairs has a missing id"),
        ([(0, 1.5)], "1.5, which is not an exact integer"),
        ((0, 1), r"shape \(m, 2\).* as in \[\(u, v\)\]"),
        ([(0, 1), (2,)], r"shape \(m, 2\)"),
        (np.zeros((2, 3), int), "transpose"),
        ("01", "sequence of pairs"),
    ],
)
def test_bad_pairs_are_named(device, pairs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.jaccard(gg.grid_graph(2, 2, device=device), pairs)


def test_a_table_holds_scores_and_operators(device):
    g = gg.Graph.from_networkx(random_networkx(12, 20, False, False, 6), device=device)
    z, pairs = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32), all_pairs(12)[::5]
    z[0] = 0
    x, y = z[pairs[:, 0]], z[pairs[:, 1]]
    dots, lengths = (x * y).sum(axis=1), np.linalg.norm(x, axis=1) * np.linalg.norm(y, axis=1)
    expected = {
        **{name: gg.to_numpy(getattr(gg, name)(g, pairs)) for name in SCORES},
        **{"hadamard": x * y, "average": (x + y) / 2, "l1": abs(x - y), "l2": (x - y) ** 2},
        **{"concatenate": np.hstack([x, y]), "dot": dots, "cosine": ratio(dots, lengths)},
    }
    table = gg.link_features(g, pairs, list(expected), embedding=on(device, z))
    assert list(table) == list(expected)
    assert_close(table.to_array(), np.column_stack(list(expected.values())), 1e-6)
    assert table.names[13:16] == ["rooted_pagerank", "hadamard_0", "hadamard_1"]
    assert len(table.names) == table.to_array().shape[1]
    assert list(gg.link_features(g, pairs, embedding=z)) == [*list(LOCAL)[:8], "hadamard"]
    assert gg.to_numpy(gg.link_features(g, pairs, "l1", embedding=z).to_array()).dtype == np.float32
    tuned = gg.link_features(g, pairs, {"katz_index": {"beta": 0.01}})
    assert_equal(tuned["katz_index"], gg.katz_index(g, pairs, beta=0.01))


@pytest.mark.parametrize(
    ("features", "embedding", "message"),
    [
        ("katz", None, "not one of .*'katz_index'"),
        ([], None, "features is empty"),
        ("hadamard", None, "embedding="),
        ("jaccard", np.ones((4, 2)), "no feature uses the embedding"),
        ("l1", np.ones((3, 2)), "3 rows for 4 nodes"),
        ("l1", np.full((4, 2), np.nan), r"embedding\[0, 0\] is nan"),
        ("l1", pd.DataFrame(np.ones((4, 2))), "data frame"),
        ({"jaccard": {"beta": 1}}, None, "jaccard has no option 'beta'"),
    ],
)
def test_bad_features_are_named(features, embedding, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.link_features(gg.grid_graph(2, 2), [(0, 1)], features, embedding=embedding)


def test_the_host_waits_for_no_pair_or_source():
    g = gg.rmat(9, seed=0, device="stand-in")
    pairs = on("stand-in", np.random.default_rng(0).integers(0, [100, 512], (5000, 2)))
    with at_most(waits=4, launches=20):
        gg.link_features(g, pairs)
    with at_most(waits=12):
        gg.pair_distance(g, pairs)
    with at_most(waits=90, transferred=400):
        gg.katz_index(g, pairs)


@pytest.mark.heavy
def test_arcs_on_no_cycle_do_not_move_the_bound(device):
    loops = edges([(i, i + step) for i in range(200) for step in (0, 1)], device, directed=True)
    assert_close(gg.katz_index(loops, [(0, 1)]), [2])
    assert_close(gg.katz_index(loops, [(0, 1)], beta=0.55), [0.55 / 0.45**2])
    heavy = edges([(0, 1), (1, 0), (1, 2)], device, [1, 1, 1e10], directed=True)
    assert_close(gg.katz_index(heavy, [(0, 1)]), [2 / 3])
    assert_close(gg.katz_centrality(heavy), gg.to_numpy(gg.katz_centrality(heavy, alpha=0.5)))


def test_the_bound_of_a_weighted_ring_is_exact():
    weights = 10 ** np.random.default_rng(0).uniform(-1, 1, 100)
    ring = edges([(i, (i + 1) % 100) for i in range(100)], "cpu", weights, directed=True)
    bound = np.exp(-np.log(weights).mean())
    assert_close(gg.katz_index(ring, [(0, 1)]), [0.5 * bound * weights[0]], 0, 1e-8)
    expected = 0.9 * bound * weights[0] / (1 - 0.9**100)
    assert_close(gg.katz_index(ring, [(0, 1)], beta=0.9 * bound), [expected], 0, 1e-8)
    with pytest.raises(ValueError, match="not below the bound 1/rho"):
        gg.katz_index(ring, [(0, 1)], beta=1.001 * bound)


@pytest.mark.heavy
def test_a_near_pair_need_not_wait_for_the_far_end(device):
    short = walk_series(0.49 * dense(gg.grid_graph(1, 300)))[0, 2]
    long = gg.grid_graph(1, 3000, device=device)
    assert_close(gg.katz_index(long, [(0, 2)], beta=0.49, max_iter=300), [short], 0, 1e-8)
