"""Neighbours, the table of edges, NetworkX graphs and ego graphs."""

import networkx as nx
import pytest

import gpugraph as gg
from tests.support import KINDS, edge_dict, random_networkx


def ids(array):
    return gg.to_numpy(array).tolist()


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_a_graph_lists_what_networkx_does(device, directed, weighted):
    graph = random_networkx(14, 20, directed, weighted, 0)
    g = gg.Graph.from_networkx(graph, device=device)
    assert nx.utils.graphs_equal(g.to_networkx(), graph)
    assert list(g.to_networkx()) == list(graph)
    rows = g.edges(library="pyarrow").to_pylist()
    assert [((r["source"], r["target"]), r.get("weight", 1)) for r in rows] == [
        *edge_dict(g).items()
    ]
    for node in (0, 1, 13):
        before = set(graph.pred[node] if directed else graph[node])
        assert ids(g.neighbors(node)) == sorted(graph[node])
        assert ids(g.neighbors(node, direction="in")) == sorted(before)
        assert ids(g.neighbors(node, direction="both")) == sorted(before | set(graph[node]))


def test_two_sides_keep_their_own_ids():
    b = gg.BipartiteGraph.from_edges([1, 1], [1, 2])
    assert b.edges().values.tolist() == [[1, 1], [1, 2]]
    assert b.neighbors("left:1").tolist() == ["right:1", "right:2"]
    assert dict(b.to_networkx().nodes(data="bipartite")) == {
        "left:1": 0,
        "right:1": 1,
        "right:2": 1,
    }
    assert gg.ego_graph(b, "right:2").right_nodes.tolist() == [2]


def test_changing_the_frame_of_edges_leaves_the_graph():
    g = gg.Graph.from_edges([0], [1], [2.0], directed=True)
    frame = g.edges()
    frame.loc[0, "weight"] = 5.0
    assert edge_dict(g) == {(0, 1): 2.0}


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_an_ego_graph_is_that_of_networkx(device, directed, weighted, direction):
    graph = random_networkx(30, 30, directed, weighted, 1)
    g, paths = gg.Graph.from_networkx(graph, device=device), graph
    if directed and direction != "out":
        paths = (
            graph.reverse() if direction == "in" else nx.MultiGraph(list(graph.edges(data=True)))
        )
    for radius in (0, 1, 2.5):
        near = nx.single_source_dijkstra_path_length(paths, 5, radius)
        found = gg.ego_graph(g, 5, radius, direction=direction, weighted=True)
        assert edge_dict(found) == edge_dict(g.subgraph(sorted(near)))
        assert found.nodes.tolist() == sorted(near)


def test_an_ego_graph_has_several_centres_and_allows_for_rounding():
    assert gg.ego_graph(gg.grid_graph(1, 9), [0, 8, 8]).nodes.tolist() == [0, 1, 7, 8]
    g = gg.Graph.from_edges([0, 1], [1, 2], [0.1, 0.2])
    assert gg.ego_graph(g, 0, 0.3, weighted=True).n_nodes == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.neighbors("Ed"), "'Ed' is not among"),
        (lambda g: g.neighbors(["Jon"]), "one node, not a list"),
        (lambda g: gg.ego_graph(g, "Ed"), "'Ed' is not among"),
        (lambda g: gg.ego_graph(g, "Jon", -1), "radius must be at least 0"),
        (lambda g: gg.ego_graph(g, []), "is empty"),
    ],
)
def test_a_bad_node_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(gg.Graph.from_edges(["Jon"], ["Sam"]))
