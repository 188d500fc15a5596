"""Leiden and Louvain: what they find, and what they guarantee."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import gpugraph as gg
from tests.communities.oracle import (
    assert_communities,
    best_merger,
    best_single_move,
    pair_gains,
    score,
)
from tests.support import KINDS, assert_equal, edges, random_networkx

METHODS = pytest.mark.parametrize("method", [gg.leiden, gg.louvain])
ALL_METHODS = pytest.mark.parametrize("method", [gg.leiden, gg.louvain, gg.label_propagation])
OBJECTIVES = [("modularity", 1.0), ("modularity", 2.5), ("cpm", 0.15)]


def from_nx(graph, **options):
    return gg.Graph.from_networkx(nx.convert_node_labels_to_integers(graph), **options)


def random_graph(seed, directed, weighted, n=60, device="cpu"):
    graph = random_networkx(n, int(n * (1 + seed % 4)), directed, weighted, seed)
    return gg.Graph.from_networkx(graph, device=device)


def planted(blocks=8, size=40):
    p = np.full((blocks, blocks), 0.01) + np.eye(blocks) * 0.3
    return gg.stochastic_block_model([size] * blocks, p, seed=0), np.repeat(range(blocks), size)


def star(leaves):
    return gg.Graph.from_edges(np.zeros(leaves, int), np.arange(1, leaves + 1))


@METHODS
@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize(("objective", "resolution"), OBJECTIVES)
def test_stable_communities_gain_from_no_move_and_no_merger(
    method, directed, weighted, objective, resolution
):
    for seed in range(5):
        g = random_graph(seed, directed, weighted)
        gains, options = pair_gains(g, objective, resolution), {"resolution": resolution}
        labels = method(g, objective=objective, n_iterations=None, seed=seed, **options)
        assert_communities(g, labels)
        assert best_single_move(gains, labels) < 1e-12
        assert best_merger(gains, labels) < 1e-12


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_leiden_finds_the_optimum_of_small_graphs(directed, weighted):
    partitions = [[0]]
    for _ in range(7):
        partitions = [[*each, label] for each in partitions for label in range(max(each) + 2)]
    together, found = np.array(partitions), 0
    together = together[:, :, None] == together[:, None, :]
    for seed in range(10):
        g = from_nx(random_networkx(11, 12, directed, weighted, seed).subgraph(range(8)))
        gains = pair_gains(g)
        best = (together * gains).sum(axis=(1, 2)).max() / 2
        found += score(gains, gg.leiden(g, n_iterations=10)) > best - 1e-12
    assert found >= 8


def test_the_karate_club_reaches_its_proven_optimum():
    g = gg.Graph.from_networkx(nx.karate_club_graph(), weight=None)
    scores = [gg.modularity(g, gg.leiden(g, seed=seed)) for seed in range(10)]
    assert np.median(scores) == pytest.approx(0.41979, abs=1e-5)  # Brandes et al. (2008)


@ALL_METHODS
def test_planted_communities_are_found(method):
    g, truth = planted()
    assert normalized_mutual_info_score(truth, method(g)) > 0.99


def test_the_potts_model_has_no_resolution_limit():
    g, cliques = from_nx(nx.ring_of_cliques(60, 4)), np.repeat(range(60), 4)
    assert_equal(gg.leiden(g, objective="cpm", resolution=0.3), cliques)
    assert gg.leiden(g).max() + 1 < 40


@METHODS
def test_the_resolution_runs_from_components_to_single_nodes(method):
    g = random_graph(0, False, True)
    assert_equal(method(g, resolution=0), gg.connected_components(g))
    counts = [method(g, resolution=r).max() + 1 for r in (0.3, 1, 3, 10, 1e300)]
    assert counts == sorted(set(counts))
    assert counts[-1] == g.n_nodes


@METHODS
@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_levels_are_nested_and_connected_and_end_with_the_labels(method, directed, weighted):
    g = random_graph(1, directed, weighted, n=400)
    labels, levels = method(g, return_levels=True)
    assert_equal(labels, method(g))
    assert_equal(levels[-1], labels)
    assert len(levels) > 2
    for fine, coarse in pairwise(levels):
        assert_communities(g, fine)
        assert len(set(zip(fine, coarse, strict=True))) == fine.max() + 1 > coarse.max() + 1
        assert gg.modularity(g, fine) < gg.modularity(g, coarse)


@METHODS
def test_more_iterations_and_a_start_never_lower_the_objective(method):
    g = random_graph(2, False, True, n=300)
    found = [method(g, n_iterations=count) for count in (1, 2, 5, None)]
    scores = [gg.modularity(g, labels) for labels in found]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]
    for seed in range(1, 4):
        assert gg.modularity(g, method(g, start=found[-1], seed=seed)) >= scores[-1]


@ALL_METHODS
def test_a_start_is_matched_by_id_and_may_come_from_an_older_graph(method):
    """The best communities of this ring are pairs of cliques, and there are two ways to pair."""
    ring = gg.Graph.from_networkx(nx.relabel_nodes(nx.ring_of_cliques(28, 4), "n{}".format))
    for turn in (0, 4):
        pairs = {f"n{i}": (i + turn) % 112 // 8 for i in range(111, -1, -1)}
        expected = pd.factorize(np.array([pairs[node] for node in ring.nodes]))[0]
        older = {"gone": 7} | {node: pairs[node] for node in pairs if node not in ("n2", "n51")}
        frame = pd.DataFrame({"node": list(older), "cluster": list(older.values())})
        sets = [{node for node in pairs if pairs[node] == pair} for pair in range(14)]
        for start in (expected, pairs, sets, older, frame, pd.Series(older)):
            assert_equal(method(ring, start=start), expected)


def test_a_series_whose_nodes_have_changed_is_never_read_by_position():
    ring = gg.Graph.from_edges(np.arange(10, 22), np.roll(np.arange(10, 22), 1))
    older = pd.Series(np.arange(12) // 4, index=np.arange(9, 21))
    assert_equal(
        gg.label_propagation(ring, start=older), gg.label_propagation(ring, start=dict(older))
    )
    with pytest.raises(ValueError, match="holds 9, which is not a node"):
        gg.modularity(ring, older)


@ALL_METHODS
def test_a_start_is_not_changed_and_its_loose_pieces_are_split(method):
    g, start = from_nx(nx.caveman_graph(5, 4)), np.zeros(20, np.int32)
    assert_equal(method(g, start=start), np.repeat(range(5), 4))
    assert not start.any()


@ALL_METHODS
def test_graphs_with_nothing_to_merge(method, device):
    assert gg.to_numpy(method(edges([], device))).tolist() == []
    assert gg.to_numpy(method(edges([], device, nodes=3))).tolist() == [0, 1, 2]
    assert gg.to_numpy(method(edges([(0, 0), (1, 1)], device, [1, 2]))).tolist() == [0, 1]
    assert gg.to_numpy(method(edges([(0, 1), (1, 2)], device, [0, 0]))).tolist() == [0, 1, 2]


@ALL_METHODS
def test_an_edge_of_weight_zero_connects_nothing(method):
    g = edges([(0, 1), (1, 2), (2, 3)], "cpu", [1, 0, 1])
    assert method(g, start=[0, 0, 0, 0]).tolist() == [0, 0, 1, 1]


@ALL_METHODS
def test_a_self_loop_adds_to_the_degree_twice_and_attracts_nobody(method):
    g = edges([(0, 0), (0, 1), (1, 1)], "cpu", [0.51, 1, 0.51])
    assert method(g).tolist() == ([0, 0] if method is gg.label_propagation else [0, 1])
    assert method(edges([(0, 0), (0, 1), (1, 1)], "cpu", [0.49, 1, 0.49])).tolist() == [0, 0]


@pytest.mark.slow
@ALL_METHODS
def test_a_star_with_a_million_leaves_is_one_community(method):
    assert not method(star(1_000_000)).any()


@METHODS
def test_the_leaves_of_a_star_do_not_all_join_it_at_once(method):
    """With `k` leaves the objective is `k - 0.01 k (k + 1) / 2`, which peaks at 99.5."""
    for seed in range(3):
        sizes = np.bincount(method(star(20_000), objective="cpm", resolution=0.01, seed=seed))
        assert 90 <= sizes[0] <= 110
        assert sizes[1:].max() == 1


@pytest.mark.parametrize(
    ("graph", "least"),
    [
        (nx.complete_bipartite_graph(40, 40), 0),
        (nx.cycle_graph(900), 1 - 2 / 30 - 0.004),  # the optimum is 1 - 2 / sqrt(n)
        (nx.Graph((i, i + 500) for i in range(500)), 1 - 1 / 500),
        (nx.complete_graph(50), 0),
    ],
    ids=["bipartite", "ring", "matching", "clique"],
)
@METHODS
def test_symmetric_graphs_settle(method, graph, least, monkeypatch):
    rounds, take_round = [], gg.communities.moves.Moves.take_round
    monkeypatch.setattr(
        gg.communities.moves.Moves,
        "take_round",
        lambda *args: rounds.append(0) or take_round(*args),
    )
    g = gg.Graph.from_edges(*np.array(graph.edges).T)
    labels = method(g)
    assert len(rounds) < 100
    assert_communities(g, labels)
    assert gg.modularity(g, labels) >= least - 1e-12


@ALL_METHODS
def test_weights_across_twelve_decades_all_count(method):
    """Paths of four nodes, each with a light edge in the middle, at ever smaller scales."""
    scales = 10.0 ** -np.arange(0, 12, 0.5)
    first = 4 * np.arange(len(scales))[:, None] + [0, 1, 2]
    g = gg.Graph.from_edges(first.ravel(), first.ravel() + 1, np.outer(scales, [3, 1, 3]).ravel())
    labels = method(g).reshape(-1, 2)
    assert_equal(labels[:, 0], labels[:, 1])
    assert_communities(g, labels.ravel())
    if method is not gg.label_propagation:
        assert best_single_move(pair_gains(g), labels.ravel()) < 1e-15
        found = method(g, objective="cpm", resolution=2 * scales[-1])
        assert np.bincount(found).tolist() == [4] * 22 + [2] * 4  # a pair of pairs costs 8 units


@ALL_METHODS
@pytest.mark.parametrize("unit", [2.0**-1060, 2.0**-40, 2.0**1020])
def test_the_unit_of_the_weights_does_not_matter(method, unit):
    source, target, _ = planted(4, 15)[0].storage.edge_rows()
    weights = np.random.default_rng(0).integers(1, 8, len(source))
    plain, scaled = (gg.Graph.from_edges(source, target, weights * u) for u in (1, unit))
    assert_equal(method(scaled), method(plain))
    assert_equal(method(scaled, weighted=False), method(gg.Graph.from_edges(source, target)))


@ALL_METHODS
def test_bad_input_is_refused_with_its_cause(method):
    g = edges([(0, 1), (1, 2)], "cpu")
    with pytest.raises(
        ValueError, match="cannot take negative weights, and the graph has one of -2"
    ):
        method(edges([(0, 1), (1, 2)], "cpu", [1, -2]))
    with pytest.raises(ValueError, match="2 labels for 3 nodes"):
        method(g, start=[0, 1])
    with pytest.raises(ValueError, match="start has no id that is a node"):
        method(g, start={7: 0, 8: 0})
    with pytest.raises(ValueError, match="'0' is not a node: the node ids are integers"):
        method(g, start={"0": 0})
    with gg.config(memory=100), pytest.raises(MemoryError, match="take a subgraph"):
        method(g)


@METHODS
def test_bad_options_are_refused(method):
    g = edges([(0, 1), (1, 2)], "cpu")
    for options, message in [
        ({"resolution": -0.5}, "resolution must be at least 0, not -0.5"),
        ({"resolution": np.nan}, "resolution must be finite"),
        ({"objective": "CPM"}, "is not one of 'modularity', 'cpm'"),
        ({"n_iterations": -1}, "n_iterations must be at least 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            method(g, **options)
    with pytest.warns(UserWarning, match="default resolution of 1 leaves every node alone"):
        assert method(g, objective="cpm").tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("file", "igraph"),
    [("communities/com-dblp.txt.gz", 0.8304), ("spatial/wing.txt.gz", 0.9111)],
)
def test_real_graphs_reach_the_modularity_of_igraph(data, file, igraph):
    g = gg.read_graph(data / file)
    labels = gg.leiden(g)
    assert_communities(g, labels)
    assert gg.modularity(g, labels) > igraph - 0.002
