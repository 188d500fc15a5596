"""ForceAtlas2, against its definition."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.kernels.barnes_hut import BoxTree
from tests.support import assert_close, assert_equal, dense, edges, on


def forces(g, places, gravity=0.05, strong_gravity=True, linlog=False, dissuade_hubs=False):
    """The attraction, the repulsion and gravity, summed over all pairs."""
    a = dense(g) / dense(g)[dense(g) > 0].mean()
    masses, gaps = (a > 0).sum(axis=1) + 1.0, places[:, None] - places
    d = cdist(places, places) + np.eye(len(a))
    pull = -((a * (np.log1p(d) / d if linlog else 1))[..., None] * gaps).sum(axis=1)
    push = (2 * (np.outer(masses, masses) / d**2)[..., None] * gaps).sum(axis=1)
    inward = places / (1 if strong_gravity else np.linalg.norm(places, axis=1, keepdims=True))
    return (
        pull / (masses[:, None] if dissuade_hubs else 1),
        push,
        -gravity * masses[:, None] * inward,
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"linlog": True}, {"dissuade_hubs": True}, {"strong_gravity": False, "gravity": 1.0}],
)
@pytest.mark.parametrize("dim", [2, 3])
def test_the_forces_balance(options, dim):
    g = gg.Graph.from_networkx(nx.karate_club_graph())
    parts = forces(g, gg.layout(g, dim=dim, **options).astype(float), **options)
    assert np.linalg.norm(sum(parts)) < 0.2 * np.linalg.norm(parts[1])  # the tree approximates


def test_the_tree_sums_the_repulsion_of_masses(device):
    rng = np.random.default_rng(0)
    places, masses = rng.normal(0, 100, (90, 2)).astype(np.float32), rng.integers(1, 9, 90)
    tree = BoxTree(backend_named(device), 90, masses=on(device, masses.astype(np.float32)))
    tree.arrange(on(device, places))
    weights = masses / (cdist(places, places) ** 2 + 0.01)
    expected = (weights[..., None] * (places[:, None] - places)).sum(axis=1)
    assert_close(tree.sums(on(device, places), 0.0)[:, :2], expected, 1e-4)


def test_a_mesh_is_unfolded_and_communities_are_apart():
    cells = np.argwhere(np.ones((20, 30)))
    assert spearmanr(pdist(gg.layout(gg.grid_graph(20, 30))), pdist(cells))[0] > 0.95
    g = gg.stochastic_block_model([200] * 10, 0.08 * np.eye(10) + 0.001, seed=0)
    nearest = gg.nearest_neighbors(gg.layout(g, steps=100), 1).rows[:, 0]
    assert np.mean(nearest // 200 == np.arange(2000) // 200) > 0.95


def test_a_seed_repeats_it_on_any_number_of_threads():
    g = gg.rmat(12, seed=0)
    with gg.config(threads=1):
        alone = gg.layout(g, steps=30)
    assert_equal(gg.layout(g, steps=30), alone)
    assert not np.array_equal(gg.layout(g, steps=30, seed=1), alone)


def test_positions_are_reused_by_id():
    g = gg.Graph.from_networkx(nx.les_miserables_graph())
    places = gg.layout(g)
    frame = gg.to_frame(g, places).iloc[::-1]
    assert_equal(gg.layout(g, start=frame, steps=0), places)
    assert np.median(np.abs(gg.layout(g, start=frame, steps=20) - places)) < 0.1 * places.std()
    assert len(np.unique(gg.layout(g, start=0 * places), axis=0)) == g.n_nodes
    with pytest.raises(ValueError, match="start has 2 coordinates"):
        gg.layout(g, start=places, dim=3)


@pytest.mark.parametrize("unit", [0.0, 1e-300, 1e300])
@pytest.mark.parametrize("directed", [False, True])
def test_odd_graphs_get_finite_distinct_places(unit, directed):
    g = edges([(0, 1), (1, 0), (2, 2), (3, 4)], "cpu", [unit] * 4, nodes=7, directed=directed)
    places = gg.layout(g)
    assert np.isfinite(places).all()
    assert pdist(places).min() > 0.01 * pdist(places).max()
    assert gg.layout(edges([], "cpu")).shape == (0, 2)
    assert np.isfinite(gg.layout(edges([], "cpu", nodes=1))).all()
