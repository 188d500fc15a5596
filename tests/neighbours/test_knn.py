import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gpugraph as gg
from tests.devices.stand_in import at_most
from tests.support import assert_close, assert_equal, dense, on, to_scipy


def nearest_by_sorting(points, k):
    squares = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    return np.sort(np.argsort(squares, axis=1, kind="stable")[:, :k], axis=1)


def neighbours(points, k):
    return to_scipy(gg.knn_graph(points, k, directed=True).to_sparse()).indices.reshape(-1, k)


CLOUDS = {
    "noise": lambda random: random.standard_normal((150, 40), np.float32),
    "ties and copies": lambda random: random.integers(0, 3, (150, 3)),
    "tight groups far apart": lambda random: random.random((150, 4)) + 1e7 * (np.c_[:150] % 2),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_neighbours_are_exact(device, cloud):
    points = CLOUDS[cloud](np.random.default_rng(0))
    assert_equal(neighbours(on(device, points), 6), nearest_by_sorting(points, 6))


@pytest.mark.heavy
def test_a_small_budget_gives_the_same_neighbours_in_tiles(device):
    points = np.random.default_rng(0).random((1500, 3))
    with gg.config(memory="1MB"):
        assert_equal(neighbours(on(device, points), 2), nearest_by_sorting(points, 2))
        with pytest.raises(MemoryError, match="budget"):
            gg.knn_graph(on(device, points), 100)


@pytest.mark.parametrize(("dtype", "scale"), [("float32", 1), (float, 1e200), (float, 1e-200)])
def test_distances_keep_their_digits(device, dtype, scale):
    points = np.array([[10000], [10001], [10003]], dtype) * scale
    g = gg.knn_graph(points, 2, mode="distance", device=device)
    assert_close(dense(g) / scale, [[0, 1, 3], [1, 0, 2], [3, 2, 0]], atol=1e-10)


def test_by_default_either_end_makes_an_edge(device):
    g = gg.knn_graph([[0], [1], [5]], 1, device=device)
    assert (g.directed, g.weighted, g.device) == (False, False, device)
    assert_equal(dense(g), [[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def test_points_stay_on_the_device():
    points = on("stand-in", np.random.default_rng(0).random((2000, 8)))
    with at_most(waits=10):
        gg.knn_graph(points, 5)


@pytest.mark.parametrize("function", [gg.knn_graph, gg.kmeans])
@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0, 1], [2, np.nan], [1, 1]], r"points\[1, 1\] is nan"),
        ([[0], [np.inf], [1]], r"points\[1, 0\] is inf"),
        ([1, 2, 3], "reshape"),
        ([[1, 2], [3]], "table of numbers"),
        ([["a"], ["b"]], "real numbers"),
        ([[1]], "above the"),
    ],
)
def test_bad_points_are_refused(device, function, points, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(points, 2, device=device)
