"""Edge betweenness and HITS."""

import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
from tests.support import KINDS, assert_close, dense, edge_dict, edges, random_networkx


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("normalized", [False, True])
def test_edge_betweenness_is_that_of_networkx(device, directed, weighted, normalized):
    graph = random_networkx(18, 30, directed, weighted, 3)
    g = gg.Graph.from_networkx(graph, device=device)
    expected = nx.edge_betweenness_centrality(graph, normalized=normalized, weight="weight")
    found = gg.edge_betweenness_centrality(g, normalized=normalized, weighted=True)
    assert_close(found, [expected[edge] for edge in edge_dict(g)], 1e-10)


def test_edge_betweenness_survives_counts_beyond_float64():
    """Each shortest path has as many edges as its length, so the total is known."""
    g = gg.grid_graph(600, 600)
    found = gg.edge_betweenness_centrality(g, sources=0, normalized=False)
    assert 2 * found.sum() == pytest.approx(gg.shortest_path_lengths(g, 0).sum(), rel=1e-12)
    assert found[0] == pytest.approx((600**2 - 1) / 4, rel=1e-12)


def test_sources_add_up_and_a_sample_is_scaled():
    g = gg.rmat(6, seed=0)
    parts = [gg.edge_betweenness_centrality(g, sources=range(i, 64, 3)) for i in range(3)]
    assert_close(sum(parts), whole := gg.edge_betweenness_centrality(g), 1e-14)
    samples = [gg.edge_betweenness_centrality(g, k=16, seed=seed) for seed in range(100)]
    assert np.mean(samples, axis=0).sum() == pytest.approx(whole.sum(), rel=0.03)


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_hits_gives_the_top_singular_vectors(device, directed, weighted):
    g = gg.Graph.from_networkx(random_networkx(30, 60, directed, weighted, 4), device=device)
    left, _, right = np.linalg.svd(dense(g))
    for found, vector in zip(gg.hits(g), (left[:, 0], right[0]), strict=True):
        assert_close(found, vector / vector.sum(), 1e-11)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_hits_shares_a_repeated_eigenvalue_at_any_scale(unit):
    hubs, authorities = gg.hits(edges([(0, 1), (2, 3)], "cpu", [unit] * 2, directed=True))
    assert_close(hubs, [0.5, 0, 0.5, 0])
    assert_close(authorities, [0, 0.5, 0, 0.5])


def test_hits_converges_on_a_long_path_and_says_when_it_cannot():
    wave = np.sin(np.pi * np.arange(1, 301) / 301)
    assert_close(gg.hits(gg.grid_graph(1, 300))[0], wave / wave.sum(), 1e-9)
    with pytest.raises(gg.ConvergenceError, match="raise max_iter"):
        gg.hits(gg.grid_graph(1, 300), max_iter=3)
    with pytest.raises(ValueError, match="no edge"):
        gg.hits(edges([], "cpu", nodes=2))
