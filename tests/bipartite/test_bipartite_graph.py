import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpugraph as gg
from gpugraph.links import overlap_search
from gpugraph.links.local import OVERLAPS
from tests.bipartite.oracle import graph_of, ratings
from tests.support import assert_close, assert_equal, dense, edge_dict, to_scipy

MOVIES = pd.DataFrame({"userId": [1, 1, 2, 3], "movieId": [1, 2, 1, 2], "rating": [4, 3, 5, 1.5]})


def movies(device="cpu"):
    return gg.BipartiteGraph.from_dataframe(MOVIES, device=device)


def test_equal_ids_on_two_sides_are_different_nodes(device):
    b = movies(device)
    assert (b.n_nodes, b.n_edges, b.weighted, b.directed) == (5, 4, False, False)
    assert (b.left_nodes.tolist(), b.right_nodes.tolist()) == ([1, 2, 3], [1, 2])
    assert_equal(to_scipy(b.to_biadjacency()).toarray(), [[1, 1], [1, 0], [0, 1]])
    assert gg.to_frame(b, gg.degree(b)).to_dict("list") == {
        "side": ["left"] * 3 + ["right"] * 2,
        "node": [1, 2, 3, 1, 2],
        "value": [2, 1, 1, 2, 2],
    }
    for twin in (pickle.loads(pickle.dumps(b)), b.to("cpu"), gg.split_edges(b, 0).train):
        assert (type(twin), twin.n_left, edge_dict(twin)) == (type(b), 3, edge_dict(b))


def test_each_side_has_its_own_type_and_order(device):
    b = gg.BipartiteGraph.from_edges(
        [7, 5], ["tea", "jam"], [2, 3], right_nodes=["tea", "7", "jam"], device=device
    )
    assert edge_dict(b) == {("left:5", "right:jam"): 3, ("left:7", "right:tea"): 2}
    assert (b.left_nodes.dtype, b.right_nodes.tolist()) == (np.int64, ["tea", "7", "jam"])
    assert_close(gg.walk_counts(b, [(7, "tea"), (5, "tea")], 1), [2, 0])
    frame = gg.to_frame(b, [0.5], pairs=[(5, "7")])
    assert frame.to_numpy().tolist() == [[5, "7", 0.5]]


@pytest.mark.parametrize(
    ("source", "target", "is_refused"),
    [
        *[("userId", "movieId", True), ("user_id", "item_id", True), ("CustomerID", "SKU", True)],
        *[("userid", "itemid", True), ("author", "papers", True), ("drug", "gene_name", True)],
        *[("user_id", "friend_id", False), ("from_user", "to_user", False), ("a", "b", False)],
        *[("item_id", "related_item_id", False), ("user1", "user2", False)],
    ],
)
def test_columns_of_different_kinds_may_not_share_ids(source, target, is_refused, tmp_path):
    frame = MOVIES.iloc[:, :2].set_axis([source, target], axis=1)
    frame.to_csv(tmp_path / "e.csv", index=False)
    frame.to_parquet(tmp_path / "e.parquet")
    for make in (
        lambda **given: gg.Graph.from_dataframe(frame, source, target, **given),
        lambda **given: gg.read_graph(tmp_path / "e.csv", directed=False, **given),
        lambda **given: gg.read_graph(tmp_path / "e.parquet", directed=False, **given),
    ):
        assert (make(bipartite=True).n_nodes, make(bipartite=False).n_nodes) == (5, 3)
        if is_refused:
            with pytest.raises(ValueError, match=r"the id 1; pass bipartite=True.*bipartite=False"):
                make()
        else:
            assert make().n_nodes == 3
    apart = frame.assign(**{target: frame[target] + 10})
    assert gg.Graph.from_dataframe(apart, source, target).n_nodes == 5


def test_the_algorithms_see_the_graph_that_networkx_sees():
    graph = nx.davis_southern_women_graph()
    b = gg.BipartiteGraph.from_networkx(graph)
    names = [*b.left_nodes, *b.right_nodes]
    for ours, theirs in [
        (gg.pagerank(b), nx.pagerank(graph, tol=1e-10, max_iter=500)),
        (gg.betweenness_centrality(b), nx.betweenness_centrality(graph)),
        (gg.eigenvector_centrality(b), nx.eigenvector_centrality_numpy(graph)),
        (gg.shortest_path_lengths(b, "right:E1"), nx.shortest_path_length(graph, "E1")),
    ]:
        assert_close(ours, [theirs[name] for name in names], 1e-5)
    labels = gg.leiden(b)
    assert gg.modularity(b, labels) > 0.3
    assert type(b.contract(labels)) is gg.Graph
    walk = gg.random_walks(b, sources=["left:Flora Price"], walk_length=4, seed=0).ids()[0]
    assert [name.split(":")[0] for name in walk] == ["left", "right"] * 2
    assert gg.prone(b, dim=4).shape == gg.deepwalk(b, dim=4).shape == (32, 4)


def test_a_node_is_named_with_its_side(device):
    b = movies(device)
    with pytest.raises(ValueError, match="1 names no side; write 'left:1' or 'right:1'"):
        gg.shortest_path_lengths(b, 1)
    ranks = gg.pagerank(b, personalization={"right:1": 1})
    assert_close(ranks, gg.to_numpy(gg.pagerank(b, personalization=[0, 0, 0, 1, 0])))
    part = b.subgraph(["right:2", "left:3", "left:1"])
    assert (part.left_nodes.tolist(), part.right_nodes.tolist(), part.n_edges) == ([3, 1], [2], 2)
    apart = gg.BipartiteGraph.from_edges([1, 2, 3], [3, 1, 1], device=device)
    assert gg.largest_component(apart).nodes.tolist() == ["left:2", "left:3", "right:1"]


def test_a_frame_of_results_is_matched_by_side_and_id():
    b, labels = movies(), np.array([0, 0, 1, 1, 0])
    frame = gg.to_frame(b, {"label": labels}).iloc[::-1]
    assert gg.modularity(b, frame) == gg.modularity(b, labels)
    with pytest.raises(ValueError, match="names no side"):
        gg.modularity(b, frame.drop(columns="side"))
    vectors = gg.to_frame(b, np.eye(5)[:, :2] + np.arange(5)[:, None]).iloc[::-1]
    assert gg.knn_graph(vectors, 1).nodes.tolist() == b.nodes.tolist()[::-1]
    assert gg.extend_embedding(b, b.nodes, vectors)[:, 0].tolist() == [1, 1, 2, 3, 4]


def test_scores_that_are_always_zero_between_sides_are_refused():
    b = movies()
    for call in (lambda: gg.jaccard(b, [(2, 2)]), lambda: gg.top_links(b, 1)):
        with pytest.raises(ValueError, match=r"is 0 between the sides.*gg\.recommend"):
            call()
    assert gg.link_features(b, [(2, 2)]).to_array().tolist() == [[1, 2]]
    for score in ("walk_counts", "katz_index", "preferential_attachment"):
        assert gg.top_links(b, 5, score=score).ids().tolist() == [[2, 2], [3, 1]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gg.BipartiteGraph.from_edges([1], [1, 2]), "of one length"),
        (lambda: gg.BipartiteGraph.from_edges([1, 1], [2, 2], [1, 1]), "position 1.*duplicates="),
        (lambda: gg.BipartiteGraph.from_edges([1], [2], right_nodes=[1]), "2 is not among the r"),
        (lambda: gg.BipartiteGraph.from_dataframe(MOVIES.set_axis([*"xyz"], axis=1)), "left="),
        (lambda: gg.BipartiteGraph.from_networkx(nx.path_graph(2)), "attribute 'bipartite'"),
        (lambda: graph_of(np.ones((2, 3)), "cpu", right_nodes=[1, 2]), "the matrix needs 3"),
        (lambda: movies().project("users"), "'left', 'right'"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def _similarities(matrix, score):
    degrees, other = matrix.sum(axis=1), matrix.sum(axis=0)
    shares = {
        "resource_allocation": 1 / np.maximum(other, 1),
        "adamic_adar": 1 / np.log(np.maximum(other, 2)),
    }
    c, a, b = (matrix * shares.get(score, 1)) @ matrix.T, degrees[:, None], degrees
    bases = {"jaccard": a + b - c, "sorensen": (a + b) / 2, "salton": np.sqrt(a * b)}
    bases["overlap_coefficient"] = np.minimum(a, b)
    return c / (bases | {"lhn_local": a * b}).get(score, 1) * (1 - np.eye(len(c)))


def _assert_projects(matrix, g, score, k):
    table = _similarities(matrix, score)
    best = np.argsort(-table.round(10), axis=1, stable=True)[:, :k]
    expected = np.zeros_like(table)
    np.put_along_axis(expected, best, np.take_along_axis(table, best, axis=1), axis=1)
    assert_close(dense(g), expected, 1e-9)


@pytest.mark.parametrize("score", OVERLAPS)
def test_a_projection_keeps_the_most_similar_nodes(score, device):
    matrix = ratings(14, 9, 0.3, False, 0)
    b = graph_of(matrix, device, right_nodes=list("abcdefghi"))
    _assert_projects(matrix, b.project("left", score=score, k=3), score, 3)
    _assert_projects(matrix.T, right := b.project("right", score=score, k=2), score, 2)
    assert right.nodes.tolist() == list("abcdefghi")
    both = dense(b.project("right", score=score, k=2, directed=False))
    assert_close(both, np.maximum(dense(right), dense(right).T))


@pytest.mark.parametrize("score", ["salton", "jaccard", "adamic_adar", "overlap_coefficient"])
def test_only_the_start_of_a_hub_is_read(score, device, monkeypatch):
    monkeypatch.setattr(overlap_search, "_SHORTEST_SORTED_HUB", 8)
    monkeypatch.setattr(overlap_search, "_MOST_OF_A_SMALL", {1: 0, 32: 0})
    rng, matrix = np.random.default_rng(0), np.zeros((200, 300))
    matrix[rng.integers(0, 200, 400), rng.integers(0, 300, 400)] = matrix[:, 0] = 1
    _assert_projects(matrix, graph_of(matrix, device).project("left", score=score, k=2), score, 2)


def test_an_item_that_all_of_many_users_have():
    users = np.arange(200_000)
    b = gg.BipartiteGraph.from_edges(np.r_[users, users[:10]], np.r_[0 * users, 1 + users[:10]])
    with gg.config(memory="100MB"):
        g = b.project("left", k=2)
    assert g.n_edges == 400_000
    assert g.to_sparse()[[0, 11]].indices.tolist() == [10, 11, 10, 12]
