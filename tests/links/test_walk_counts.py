import numpy as np
import pytest

import gpugraph as gg
from tests.bipartite.oracle import assert_are_the_best
from tests.support import KINDS, assert_close, dense, random_networkx


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_they_are_the_entries_of_a_power(length, directed, weighted, device):
    g = gg.Graph.from_networkx(random_networkx(16, 24, directed, weighted, 0), device=device)
    power = np.linalg.matrix_power(dense(g), length)
    pairs = np.random.default_rng(0).integers(0, 16, (40, 2))
    assert_close(gg.walk_counts(g, pairs, length), power[*pairs.T], rtol=1e-12)
    found = gg.top_links(g, 3, score="walk_counts", length=length)
    assert_are_the_best(found, power, (dense(g) > 0) | np.eye(16, dtype=bool), 3, 0)


@pytest.mark.parametrize("length", [2, 3])
def test_few_walks_in_a_large_graph_are_listed(length):
    g = gg.grid_graph(30, 40)
    power = np.linalg.matrix_power(dense(g), length)
    found = gg.top_links(g, 4, score="walk_counts", length=length, candidates=range(0, 1200, 3))
    barred = (dense(g) > 0) | np.eye(1200, dtype=bool) | (np.arange(1200) % 3 > 0)
    assert_are_the_best(found, power, barred, 4, 0)


def test_weights_of_zero_and_weights_that_are_ignored():
    g = gg.Graph.from_edges([0, 1, 0, 3], [1, 2, 3, 2], [0, 5, 2, 3])
    assert gg.walk_counts(g, [(0, 2)], 2).tolist() == [6]
    assert gg.walk_counts(g, [(0, 2)], 2, weighted=False).tolist() == [2]
    assert gg.top_links(g, 5, score="walk_counts", nodes=0).ids().tolist() == []


def test_refusals():
    g, b = gg.grid_graph(3, 3), gg.BipartiteGraph.from_edges([0], [0])
    with pytest.raises(ValueError, match="overflow float64"):
        gg.walk_counts(g, [(0, 2)], 1000)
    with pytest.raises(ValueError, match="overflow float64"):
        gg.top_links(g, 1, score="walk_counts", length=1000)
    with pytest.raises(ValueError, match="must be odd"):
        gg.walk_counts(b, [(0, 0)], 2)
    with pytest.raises(ValueError, match="negative weights"):
        gg.walk_counts(gg.Graph.from_edges([0], [1], [-1]), [(0, 1)])
