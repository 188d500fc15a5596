"""A seed gives the same labels on every device, with any threads, and under any memory budget."""

import numpy as np
import pytest

import gpugraph as gg
from tests.support import KINDS, assert_equal, random_networkx

METHODS = [gg.leiden, gg.louvain, gg.label_propagation]


def with_rough_weights(g, directed=False, dtype="float64"):
    source, target, _ = g.storage.edge_rows()
    weights = 10 ** np.random.default_rng(0).uniform(-3, 3, len(source))
    return gg.Graph.from_edges(source, target, weights, directed=directed, dtype=dtype)


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_every_device_gives_the_labels_of_the_cpu(device, directed, weighted):
    """The hub's row is longer than a team, and all its neighbours start with different labels."""
    g = gg.Graph.from_networkx(random_networkx(90, 130, directed, weighted, 0))
    placed, start = g.to(device), np.arange(90) // 9
    for method, options in [
        (gg.leiden, {"resolution": 1.3, "return_levels": True}),
        (gg.louvain, {"n_iterations": 1, "start": start, "objective": "cpm", "resolution": 0.07}),
        (gg.label_propagation, {}),
    ]:
        found, expected = (method(each, seed=3, **options) for each in (placed, g))
        if "return_levels" in options:
            found, expected = found[1], expected[1]
        assert placed.storage.backend.owns(found)
        assert_equal(found, expected)


@pytest.mark.slow
@pytest.mark.heavy
def test_a_larger_graph_with_float32_weights_gives_the_labels_of_the_cpu(device):
    g = with_rough_weights(gg.rmat(10, seed=0), dtype="float32")
    with gg.config(memory="1MB"):  # so that only a few teams get a table
        assert_equal(gg.leiden(g.to(device)), gg.leiden(g))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["plain", "weighted", "directed"])
def test_threads_do_not_change_the_labels(method, kind, monkeypatch):
    monkeypatch.setattr("gpugraph.backend.host._SMALLEST_TASK", 1 << 8)
    g = gg.rmat(11, seed=1)
    g = g if kind == "plain" else with_rough_weights(g, kind == "directed")
    with gg.config(threads=1):
        expected = method(g)
    for threads in (2, 5):
        with gg.config(threads=threads):
            assert_equal(method(g), expected)
    assert kind == "plain" or (method(g, seed=1) != expected).any()


def test_the_memory_budget_does_not_change_the_labels():
    """This graph has enough nodes for the CPU to use its small hash tables."""
    g = gg.grid_graph(200, 200)
    with gg.config(threads=4):
        expected = gg.leiden(g)
    with gg.config(threads=4, memory="6MB"):
        assert_equal(gg.leiden(g), expected)


def test_the_small_hash_tables_agree_with_the_dense_ones():
    """Isolated nodes change neither the gains nor the turns, but they do change the tables."""
    source, target, _ = gg.rmat(12, seed=0).storage.edge_rows()
    weights = np.random.default_rng(0).random(len(source))  # so that there are no ties
    few, many = (gg.Graph.from_edges(source, target, weights, nodes=n) for n in (4096, 70_000))
    assert_equal(gg.label_propagation(many)[:4096], gg.label_propagation(few))
