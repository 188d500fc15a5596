"""Scoring communities, and contracting them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpugraph as gg
from tests.support import KINDS, dense, edge_dict, edges, on, random_networkx

LABELS = np.random.default_rng(0).integers(4, size=30) * 10 - 5


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_modularity_is_that_of_networkx(device, directed, weighted):
    graph = random_networkx(30, 70, directed, weighted, 0)
    g = gg.Graph.from_networkx(graph, device=device)
    sets = [set(g.nodes[label == LABELS].tolist()) for label in np.unique(LABELS)]
    for resolution, weight in ((1, "weight"), (0.4, None)):
        expected = nx.community.modularity(graph, sets, weight, resolution)
        options = {"resolution": resolution, "weighted": bool(weight)}
        for labels in (on(device, LABELS), sets, list(map(list, sets))):
            assert gg.modularity(g, labels, **options) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_contracting_adds_up_the_edges_and_keeps_the_modularity(device, directed, weighted):
    g = gg.Graph.from_networkx(random_networkx(30, 70, directed, weighted, 1), device=device)
    small, members = g.contract(on(device, LABELS)), LABELS[:, None] == np.unique(LABELS)
    expected = members.T @ dense(g) @ members
    if not directed:  # the matrix holds an edge twice, but a self-loop once
        expected[np.diag_indices(4)] = (np.diag(expected) + np.diag(dense(g)) @ members) / 2
    assert (small.nodes.tolist(), small.directed) == ([-5, 5, 15, 25], directed)
    assert small.device == device
    np.testing.assert_allclose(dense(small), expected)
    assert gg.modularity(small, range(4)) == pytest.approx(gg.modularity(g, LABELS))


def test_labels_that_carry_ids_are_matched_and_name_the_contracted_nodes():
    g = edges([("b", "a"), ("b", "c"), ("c", "d")], "cpu", [1, 2, 4])
    teams = {"d": "red", "a": "blue", "c": "red", "b": "blue"}
    frame = pd.DataFrame({"node": list(teams), "team": list(teams.values())})
    for labels in (teams, frame, pd.Series(teams), ["blue", "blue", "red", "red"]):
        expected = {("blue", "blue"): 1, ("blue", "red"): 2, ("red", "red"): 4}
        assert edge_dict(g.contract(labels)) == expected
        assert gg.modularity(g, labels) == pytest.approx(5 / 7 - (4**2 + 10**2) / 14**2)


def test_no_edges_and_huge_weights():
    assert gg.modularity(edges([], "cpu", nodes=2), [0, 1]) == 0
    assert edges([], "cpu", nodes=3).contract([4, 4, 2]).nodes.tolist() == [2, 4]
    assert gg.modularity(edges([(0, 1), (2, 3)], "cpu", [1e308] * 2), [0, 0, 1, 1]) == 0.5


def test_bad_input_is_refused():
    g = edges([(0, 1), (1, 2)], "cpu")
    for labels, message in [
        ([{0, 1}, {1, 2}], "lists 1 more than once"),
        ([{0, 1}], "lacks the node 2"),
        ([{0, 1}, {2, 3}], "3 is not among the graph's nodes"),
        ([0, 1], "2 labels for 3 nodes"),
    ]:
        for function in (gg.modularity, gg.Graph.contract):
            with pytest.raises(ValueError, match=message):
                function(g, labels)
    with pytest.raises(ValueError, match="resolution must be at least 0"):
        gg.modularity(g, [0, 0, 0], resolution=-1)
    with pytest.raises(ValueError, match="negative weights"):
        gg.modularity(edges([(0, 1)], "cpu", [-1]), [0, 0])
