import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import gpugraph as gg
from gpugraph.bipartite.recommendation import METHODS
from tests.bipartite.oracle import assert_are_the_best, graph_of, ratings, scores
from tests.support import assert_close, assert_equal

every_method = pytest.mark.parametrize("method", METHODS)


def _options(method, rank=4):
    return {"rank": rank} if method == "graph_filter" else {}


def shop(device="cpu", **options):
    users, items = ["Ann", "Bob", "Bob", "Cy"], ["tea", "tea", "jam", "axe"]
    return gg.BipartiteGraph.from_edges(users, items, device=device, **options)


@every_method
@pytest.mark.parametrize(("shape", "weighted"), [((14, 40), False), ((23, 11), True)])
def test_the_scores_follow_their_formulas(method, shape, weighted, device):
    matrix = ratings(*shape, 0.2, weighted, 0)
    found = gg.recommend(graph_of(matrix, device), 3, method=method, **_options(method))
    table = scores(matrix, method, **_options(method))
    assert_are_the_best(found, table, matrix > 0, 3, shape[0], 1e-5)
    assert not gg.to_numpy(found.no_history).any()


@pytest.mark.heavy
@pytest.mark.very_heavy
@pytest.mark.parametrize("shape", [(600, 900), (900, 600)])
@pytest.mark.parametrize("density", [0.002, 0.05], ids=["listed", "scanned"])
def test_the_iterated_vectors_and_the_pruning_keep_the_best_items(shape, density, device):
    matrix = ratings(*shape, density, density > 0.01, 1)
    b = graph_of(matrix, device)
    table = scores(matrix, "graph_filter", rank=12)
    found = gg.recommend(b, 5, rank=12)
    assert_are_the_best(found, table, matrix > 0, 5, shape[0], 2e-3 * table[matrix == 0].max())
    found = gg.recommend(b, 5, method="three_step_walk", beta=0.6)
    assert_are_the_best(found, scores(matrix, "three_step_walk", beta=0.6), matrix > 0, 5, shape[0])


def test_a_matrix_of_low_rank_and_one_with_tied_singular_values():
    few = np.tile(ratings(3, 700, 0.3, False, 0), (200, 1))
    found = gg.recommend(graph_of(few, "cpu"), 4, rank=20)
    assert_are_the_best(found, scores(few, "graph_filter", rank=3), few > 0, 4, 600, 1e-3)
    # Each user has one common item and one of their own, so all later singular values are equal.
    tied = np.hstack([np.ones((600, 1)), np.eye(600)])
    found = gg.recommend(graph_of(tied, "cpu"), 2, rank=20)
    assert_are_the_best(found, scores(tied, "graph_filter", rank=1), tied > 0, 2, 600, 1e-5)


def test_small_components_do_not_use_up_the_rank(device):
    parts = [ratings(12, 15, 0.2, True, 2), *[np.ones((1, 1))] * 6, [[1, 1], [0, 1]]]
    matrix = block_diag(*parts)
    b, basket = graph_of(matrix, device), np.zeros((1, 23))
    table = scores(matrix, "graph_filter", rank=8 + 2)
    assert_are_the_best(gg.recommend(b, 30, rank=3), table, matrix > 0, 30, 20, 1e-5)
    basket[0, [2, 5, 22]] = 1, 2, 3  # from two components
    found = gg.recommend(b, 30, rank=3, basket={2: 1, 5: 2, 22: 3})
    table = scores(matrix, "graph_filter", basket, rank=10)
    assert_are_the_best(found, table, basket > 0, 30, 20, 1e-5)
    assert 21 in found.ids()[:, 1]


@every_method
@pytest.mark.parametrize("weighted", [False, True])
def test_baskets_are_scored_as_users_are(method, weighted):
    matrix, baskets = ratings(20, 25, 0.2, weighted, 3), ratings(4, 25, 0.1, not weighted, 4)
    newcomers = graph_of(baskets, "cpu", left_nodes=list("abcd"))
    b, options = graph_of(matrix, "cpu"), _options(method)
    found = gg.recommend(b, 3, method=method, basket=newcomers, **options)
    assert_are_the_best(found, scores(matrix, method, baskets, **options), baskets > 0, 3, 20, 1e-5)
    frame = gg.to_frame(b, found)
    assert frame[["source", "target"]].to_numpy().tolist() == found.ids().tolist()
    assert set(frame["source"]) <= set("abcd")


def test_unknown_items_of_a_basket_are_counted(device):
    with pytest.warns(UserWarning, match=r"2 unknown item\(s\) in basket, such as 'gin'"):
        found = gg.recommend(shop(device), 5, basket=["jam", "rum", "gin", "rum"])
    assert found.ids().tolist() == [[0, "tea"]]
    empty = gg.recommend(shop(device), 1, basket=[])
    assert (empty.ids().tolist(), gg.to_numpy(empty.no_history).tolist()) == ([[0, "tea"]], [True])


@every_method
def test_users_with_no_item_and_with_every_item(method, device):
    matrix = np.array([[0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 1, 0]])
    frame = gg.to_frame(b := graph_of(matrix, device), gg.recommend(b, 9, method=method))
    assert frame.query("no_history")[["source", "target"]].to_numpy().tolist() == [
        [0, 2],
        [0, 1],
        [0, 0],
    ]
    assert sorted(set(frame["source"])) == [0, 2, 3]


def test_an_item_rated_zero_is_not_recommended_again():
    b = gg.BipartiteGraph.from_edges([0, 0, 1, 1, 1, 2], [0, 1, 0, 1, 2, 0], [1, 0, 1, 1, 1, 0])
    found = gg.recommend(b, 5)
    assert found.ids().tolist() == [[0, 2], [2, 1], [2, 2]]
    assert found.no_history.tolist() == [False, True, True]


@every_method
def test_nodes_and_candidates_are_ids_of_their_sides(method, device):
    matrix, options = ratings(12, 15, 0.2, False, 5), _options(method)
    b = graph_of(matrix, device)
    found = gg.recommend(b, 2, method=method, nodes=[7, 3, 7], candidates=[9, 1, 2, 14], **options)
    everything = gg.recommend(b, 15, method=method, **options).ids().tolist()
    expected = [
        pair
        for user in (7, 3)
        for pair in [p for p in everything if p[0] == user and p[1] in (1, 2, 9, 14)][:2]
    ]
    assert found.ids().tolist() == expected != []


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_unit_of_the_weights_changes_no_ranking(scale):
    matrix = ratings(20, 25, 0.2, True, 6)
    plain, scaled = (gg.recommend(graph_of(matrix * s, "cpu"), 3, rank=4) for s in (1, scale))
    assert_equal(scaled.rows, plain.rows)
    assert_close(scaled.scores / scale, plain.scores, 1e-5)


def test_threads_and_the_budget_change_nothing():
    b = graph_of(ratings(600, 700, 0.02, False, 7), "cpu")
    expected = gg.recommend(b, 5, method="linear_filter")
    with gg.config(threads=1, memory="1MB"):
        found = gg.recommend(b, 5, method="linear_filter")
    assert_equal(found.rows, expected.rows)
    assert_equal(found.scores, expected.scores)


@every_method
def test_graphs_without_edges(method, device):
    for sizes in [(0, 0), (2, 0), (0, 2), (2, 2)]:
        b = gg.BipartiteGraph.from_edges(
            [], [], left_nodes=sizes[0], right_nodes=sizes[1], device=device
        )
        assert gg.recommend(b, 3, method=method).ids().shape == (0, 2)
        assert len(gg.recommend(b, 3, method=method, basket=[])) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": ["tea"]}, "'tea' is not among the left nodes"),
        ({"candidates": "Ann"}, "'Ann' is not among the right nodes"),
        ({"nodes": "Ann", "basket": ["tea"]}, "only one of them"),
        ({"beta": 0.5}, "beta= is an option of three_step_walk"),
        ({"method": "three_step_walk", "beta": 3}, "at most 2"),
        ({"basket": [1]}, "the items' ids are strings"),
        ({"basket": {"Di": ["tea"]}}, "several baskets as a BipartiteGraph"),
        ({"basket": {"tea": -1}}, "negative weights"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.recommend(shop(), 2, **options)


def test_a_plain_graph_is_refused():
    with pytest.raises(TypeError, match="bipartite=True"):
        gg.recommend(gg.grid_graph(2, 2), 1)


def _by_hand(lists, truth, k):
    recalls, gains = [], []
    for node, wanted in truth.items():
        hits = [item in wanted for item in lists.get(node, [])[:k]]
        recalls.append(sum(hits) / len(wanted))
        ideal = sum(1 / np.log2(i + 2) for i in range(min(k, len(wanted))))
        gains.append(sum(hit / np.log2(i + 2) for i, hit in enumerate(hits)) / ideal)
    return np.mean(recalls), np.mean(gains)


def _grouped(pairs):
    groups = {}
    for node, other in pairs:
        groups.setdefault(node, []).append(other)
    return groups


@pytest.mark.parametrize("k", [None, 2])
def test_recall_and_ndcg(k, device):
    split = gg.split_edges(graph_of(ratings(20, 25, 0.4, False, 8), device), 0.3, seed=0)
    found = gg.recommend(split.train, 6, method="linear_filter")
    held = gg.to_numpy(split.positives).tolist()
    held += [held[0], [99, 1], [3, 99]]  # a repeat, an unknown user and an unknown item
    truth = {user: set(items) for user, items in _grouped(held).items()}
    expected = _by_hand(_grouped(found.ids().tolist()), truth, k or 6)
    frame = pd.DataFrame(held, columns=["user", "item"]).assign(rating=1)
    for form in (held, frame, gg.BipartiteGraph.from_dataframe(frame)):
        measured = gg.recall_at_k(found, form, k), gg.ndcg_at_k(found, form, k)
        assert measured == pytest.approx(expected)
    assert 0.05 < expected[0] < 0.95


def test_only_the_users_that_were_asked_for_count():
    found = gg.recommend(shop(), 3, nodes=["Ann"])
    assert gg.recall_at_k(found, [("Ann", "jam"), ("Cy", "tea")]) == 1
    with pytest.raises(ValueError, match="no link for any node"):
        gg.recall_at_k(found, [("Cy", "tea")])
    with pytest.raises(ValueError, match="make it with k=4"):
        gg.ndcg_at_k(found, [("Ann", "jam")], 4)
    with pytest.raises(TypeError, match="the graph has strings"):
        gg.recall_at_k(found, [(1, 2)])


@pytest.mark.parametrize("directed", [False, True])
def test_an_undirected_link_counts_for_both_ends(directed):
    g = gg.Graph.from_edges(["a", "b"], ["b", "c"], directed=directed)
    found = gg.top_links(g, 1, score="walk_counts", length=2)
    assert gg.recall_at_k(found, [("c", "a")]) == (not directed)
    assert gg.recall_at_k(found, [("a", "c")]) == 1
