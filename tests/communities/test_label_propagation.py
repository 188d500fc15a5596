import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
from tests.communities.oracle import assert_communities, best_single_move, pair_gains
from tests.support import KINDS, random_networkx


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_each_node_ends_with_the_commonest_label_of_its_neighbours(directed, weighted):
    for seed in range(10):
        g = gg.Graph.from_networkx(random_networkx(80, 60 + 20 * seed, directed, weighted, seed))
        labels = gg.label_propagation(g, seed=seed)
        assert_communities(g, labels)
        assert best_single_move(pair_gains(g, "cpm", 0), labels) < 1e-12


@pytest.mark.parametrize(
    "graph", [nx.complete_bipartite_graph(50, 50), nx.cycle_graph(1000), nx.star_graph(500)]
)
def test_labels_do_not_oscillate(graph):
    g = gg.Graph.from_networkx(graph)
    for seed in range(5):
        labels = gg.label_propagation(g, seed=seed, max_iter=30)
        assert best_single_move(pair_gains(g, "cpm", 0), labels) == 0


def test_labels_that_still_change_are_an_error_that_holds_them():
    slope = gg.Graph.from_edges(np.arange(200), np.arange(1, 201), np.arange(1, 201))
    with pytest.raises(gg.ConvergenceError, match="in round 3; raise max_iter") as caught:
        gg.label_propagation(slope, max_iter=3)
    assert_communities(slope, caught.value.estimate)
    assert not gg.label_propagation(slope).any()
