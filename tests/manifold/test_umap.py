"""UMAP, its fuzzy graph, and trustworthiness."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, curve_fit
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import gpugraph as gg
from gpugraph.manifold import UMAP, trustworthiness
from gpugraph.manifold.umap_forces import fitted_curve
from tests.devices import host_cupy
from tests.neighbours.oracle import clustered, documents
from tests.support import assert_close, assert_equal, dense, on

DIGITS, CLASSES = load_digits(return_X_y=True)
FOLDS = KFold(3, shuffle=True, random_state=0)


def accuracy(places, classes):
    return cross_val_score(KNeighborsClassifier(10), gg.to_numpy(places), classes, cv=FOLDS).mean()


def one_way_weights(x, k):
    table, weights = cdist(x, x) + np.diag(np.full(len(x), np.inf)), np.zeros((len(x), len(x)))
    for row, nearest in enumerate(table.argsort()[:, :k]):
        gaps = table[row, nearest] - table[row, nearest[0]]
        sigma = brentq(lambda s, d=gaps: np.exp(-d / s).sum() - np.log2(k + 1), 1e-6, 1e3)
        weights[row, nearest] = np.exp(-gaps / sigma)
    return weights


def test_the_fuzzy_graph_follows_its_definition(device):
    x = clustered(40, 4)
    a = one_way_weights(x, 6)
    assert_close(dense(gg.knn_graph(on(device, x), 6, mode="fuzzy", directed=True)), a, 1e-4)
    assert_close(dense(gg.knn_graph(on(device, x), 6, mode="fuzzy")), a + a.T - a * a.T, 1e-4)


def test_the_options_of_the_graph():
    x = clustered(40, 4)
    a = one_way_weights(x, 6)
    assert_close(dense(UMAP(7, n_epochs=0).fit(x).graph_), a + a.T - a * a.T, 1e-4)
    assert_close(dense(UMAP(7, n_epochs=0, set_op_mix_ratio=0).fit(x).graph_), a * a.T, 1e-4)
    sure = dense(UMAP(15, n_epochs=0, local_connectivity=3).fit(x).graph_) > 1 - 1e-12
    assert np.take_along_axis(sure, gg.nearest_neighbors(x, 3).rows, axis=1).all()


@pytest.mark.parametrize(("spread", "least"), [(1, 0.1), (1, 0), (1, 1), (5, 0.5), (0.2, 0.15)])
def test_the_curve_is_the_least_squares_fit(spread, least):
    d = np.linspace(0, 3 * spread, 300)[1:]
    wanted = np.exp(-np.maximum(d - least, 0) / spread)
    expected = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), d, wanted)[0]
    assert fitted_curve(spread, least) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "random"},
        {"init": "pca", "metric": "cosine"},
        {"n_components": 5, "exact": False},
    ],
)
def test_the_digits_fall_into_their_classes(options):
    places = UMAP(**options).fit_transform(DIGITS)
    assert accuracy(places, CLASSES) > 0.96
    assert manifold.trustworthiness(DIGITS, places, n_neighbors=15) > 0.98


def test_min_dist_spreads_the_points():
    gaps = [
        np.median(gg.nearest_neighbors(UMAP(min_dist=d).fit_transform(DIGITS[:500]), 5).distances)
        for d in (0, 0.1, 0.8)
    ]
    assert gaps[0] < gaps[1] < gaps[2] / 2


def test_new_samples_land_in_their_class_whatever_their_batch():
    model = UMAP().fit(DIGITS[::2])
    placed = model.transform(DIGITS[1::2])
    known = KNeighborsClassifier(10).fit(model.embedding_, CLASSES[::2])
    assert known.score(placed, CLASSES[1::2]) > 0.95
    assert_close(model.transform(DIGITS[1::2][::-3]), placed[::-3], 1e-3)
    assert_equal(model.transform(DIGITS[:20:2]), model.embedding_[:10])


def test_a_seed_fixes_the_map_for_any_threads(monkeypatch):
    monkeypatch.setattr("gpugraph.backend.host._SMALLEST_TASK", 1 << 10)
    maps = []
    for threads, seed in ((1, 0), (3, 0), (3, 1)):
        with gg.config(threads=threads):
            maps.append(UMAP(exact=False, n_epochs=30, random_state=seed).fit_transform(DIGITS))
    assert_equal(maps[0], maps[1])
    assert (maps[1] != maps[2]).all()


def test_a_few_epochs_agree_on_every_device(device):
    x, start = clustered(40, 4), np.random.default_rng(0).random((40, 3))
    model = UMAP(6, 3, n_epochs=3, init=start)
    assert_close(model.fit_transform(on(device, x)), model.fit_transform(x), 0.02)


@pytest.mark.heavy
def test_a_whole_descent_is_as_good_on_every_device(device):
    places = UMAP(n_epochs=60).fit_transform(on(device, DIGITS[:300]))
    assert accuracy(places, CLASSES[:300]) > 0.88


def test_a_graph_is_laid_out_in_the_order_of_its_nodes():
    frame = pd.DataFrame(DIGITS[:600], index=pd.Index([f"n{i}" for i in range(600)], name="id"))
    assert UMAP(n_epochs=0).fit(frame).graph_.nodes.tolist() == frame.index.tolist()
    for options in ({"mode": "fuzzy"}, {"mode": "fuzzy", "directed": True}, {}):
        model = UMAP().fit(g := gg.knn_graph(frame, 14, **options))
        assert accuracy(model.embedding_, CLASSES[:600]) > 0.9
        if options:
            assert_close(dense(model.graph_), dense(gg.knn_graph(frame, 14, mode="fuzzy")), 1e-12)
    for given in (g, DIGITS):
        with pytest.raises(ValueError, match="not in a graph"):
            pickle.loads(pickle.dumps(model)).transform(given)


def test_sparse_samples_and_precomputed_distances():
    x = documents(400)
    model = UMAP(metric="cosine").fit(x[:300])
    assert trustworthiness(x[:300], model.embedding_, metric="cosine") > 0.95
    assert_close(model.transform(x[300:].toarray()), model.transform(x[300:]), 1e-3)
    given = UMAP(metric="precomputed").fit(cdist(DIGITS[:500], DIGITS[:500]))
    assert_close(dense(given.graph_), dense(UMAP(n_epochs=0).fit(DIGITS[:500]).graph_), 1e-9)
    assert accuracy(given.transform(cdist(DIGITS[500:800], DIGITS[:500])), CLASSES[500:800]) > 0.8


@pytest.mark.parametrize("trouble", ["equal", "zeros", "pieces", "outliers"])
def test_awkward_samples_do_not_collapse_the_map(trouble):
    x, classes = DIGITS[:600], CLASSES[:600]
    extra = {
        "equal": np.repeat(x[:1], 3000, axis=0),
        "zeros": np.zeros((1000, 64)),
        "pieces": 1e3 * np.repeat(np.eye(64), 20, axis=0) + clustered(1280, 64, 1),
        "outliers": x[:3] * [[1e4], [-1e12], [1e50]],
    }[trouble]
    model = UMAP(metric="cosine" if trouble == "zeros" else "euclidean", exact=False)
    places = model.fit_transform(np.vstack([x, extra]))
    assert np.ptp(places) < 200
    assert places[:600].std(axis=0).min() > 1
    assert accuracy(places[:600], classes) > 0.9


@pytest.mark.parametrize("n", [2, 3, 5])
def test_fewer_samples_than_neighbours(n):
    model = UMAP().fit(DIGITS[:n])
    assert 0.05 < (cdist(model.embedding_, model.embedding_) + np.eye(n)).min() < 50
    assert np.isfinite(model.transform(DIGITS[n:9])).all()


def test_all_samples_equal_and_a_fuzzy_graph_of_few():
    assert UMAP().fit_transform(np.ones((500, 3))).std(axis=0).min() > 0.1
    assert gg.knn_graph(DIGITS[:5], 14, mode="fuzzy").n_edges == 10


def test_one_heavy_edge_does_not_freeze_the_others():
    source, target, _ = gg.knn_graph(DIGITS[:600], 14).storage.edge_rows()
    g = gg.Graph.from_edges(source, target, np.r_[1e9, np.ones(len(source) - 1)])
    assert accuracy(UMAP(init="random").fit_transform(g), CLASSES[:600]) > 0.9


def test_a_graph_without_edges_or_with_isolated_nodes():
    for g in (gg.Graph.from_edges([], [], nodes=4), gg.Graph.from_edges([0, 2], [1, 2], nodes=5)):
        assert np.unique(UMAP().fit_transform(g), axis=0).shape == (g.n_nodes, 2)
        assert np.isfinite(UMAP().fit_transform(g)).all()


def test_bad_input_is_refused():
    for options, message in [
        ({"n_neighbors": 1}, "n_neighbors must be at least 2"),
        ({"min_dist": 2}, "min_dist=2 is above spread=1"),
        ({"a": 1}, "both a and b"),
        ({"set_op_mix_ratio": 2}, "from 0 to 1"),
        ({"metric": "inner_product"}, "is not one of"),
        ({"init": np.zeros((9, 3))}, r"shape \(9, 2\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            UMAP(**options).fit(DIGITS[:9])
    with pytest.raises(ValueError, match=r"X\[1, 0\] is nan"):
        UMAP().fit([[0], [np.nan], [1]])
    with pytest.raises(ValueError, match="UMAP cannot take negative weights"):
        UMAP().fit(gg.Graph.from_edges([0], [1], [-1]))


@pytest.mark.slow
def test_no_array_goes_to_the_host_from_points_to_clusters_and_a_map(host_gpu, monkeypatch):
    monkeypatch.setattr("gpugraph.neighbours.approximate._SAMPLE", 8)
    sizes, to_numpy = [], gg.backend.cuda.CudaBackend.to_numpy
    monkeypatch.setattr(
        gg.backend.cuda.CudaBackend,
        "to_numpy",
        lambda self, x: sizes.append(x.size) or to_numpy(self, x),
    )
    x = on(host_gpu, clustered(300, 5).astype(np.float32))
    with host_cupy.counted() as traffic:
        g = gg.knn_graph(x, 14, mode="fuzzy", exact=False)
        results = gg.leiden(g), UMAP(n_epochs=2).fit_transform(g)
    assert all(map(g.storage.backend.owns, results))
    assert max(sizes) <= 16
    assert traffic.launches > 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_trustworthiness_is_that_of_scikit_learn(device, metric):
    x = clustered(45, 6)
    expected = manifold.trustworthiness(x, x[:, :2], n_neighbors=4, metric=metric)
    found = trustworthiness(on(device, x), x[:, :2], n_neighbors=4, metric=metric)
    assert found == pytest.approx(expected, abs=1e-12)
    assert found < 0.99


def test_trustworthiness_of_a_sample_and_of_distances():
    x = clustered(1500, 6)
    whole = trustworthiness(x, x[:, :2])
    assert whole == pytest.approx(manifold.trustworthiness(x, x[:, :2]), abs=1e-12)
    assert trustworthiness(cdist(x, x), x[:, :2], metric="precomputed") == pytest.approx(whole)
    assert 0 < abs(trustworthiness(x, x[:, :2], sample=400) - whole) < 0.01
    with pytest.raises(ValueError, match="below half the 10 samples"):
        trustworthiness(x[:10], x[:10])
