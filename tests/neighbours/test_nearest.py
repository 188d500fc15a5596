"""`nearest_neighbors`, exact and approximate."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpugraph as gg
from tests.neighbours.oracle import METRICS, all_distances, clustered, documents, recall
from tests.support import assert_equal, on


@pytest.fixture
def no_fallback(monkeypatch):
    """Fails if the approximate search hands any query to the exact one."""
    monkeypatch.setattr("gpugraph.neighbours.approximate.exact_search", None)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_the_exact_search_follows_the_definitions(device, metric, kind):
    x = clustered(50, 5) if kind == "dense" else documents(50, 200)
    x, asked = x[:42], x[42:]
    for queries in (None, asked):
        found = gg.nearest_neighbors(x, 4, queries=queries, metric=metric, device=device)
        assert recall(found, all_distances(x, queries, metric)) == 1


@pytest.mark.parametrize("metric", METRICS)
def test_sparse_and_dense_points_may_be_mixed_and_signed(metric):
    x = documents(700)
    x.data *= np.random.default_rng(0).choice([-1, 1], x.nnz)
    table = all_distances(x[:500], x[500:], metric)
    for points, queries in [(x[:500], x[500:].toarray()), (x[:500].toarray(), x[500:].tocoo())]:
        assert recall(gg.nearest_neighbors(points, 9, queries=queries, metric=metric), table) == 1


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        *((metric, "narrow") for metric in METRICS),
        *((metric, "wide") for metric in ("euclidean", "manhattan", "inner_product")),
        *((metric, "sparse") for metric in ("cosine", "manhattan")),
    ],
)
def test_the_approximate_search_reaches_its_recall(metric, kind, no_fallback):
    x = documents(2300) if kind == "sparse" else clustered(2300, 20 if kind == "narrow" else 300)
    x, asked = x[:1800], x[1800:]
    for queries, k in ((None, 15), (asked, 4)):
        found = gg.nearest_neighbors(x, k, queries=queries, metric=metric, exact=False)
        assert recall(found, all_distances(x, queries, metric)) > 0.97


@pytest.mark.parametrize("k", [1, 15, 90])
def test_it_searches_harder_among_points_without_structure(k, no_fallback):
    x = np.random.default_rng(0).normal(size=(3000, 60)).astype(np.float32)
    assert (
        recall(gg.nearest_neighbors(x, k, exact=False), all_distances(x, None, "euclidean")) > 0.97
    )


def test_queries_far_from_all_points_and_more_numerous():
    x, queries = clustered(400, 10), np.random.default_rng(0).normal(size=(3000, 10)) * 9
    found = gg.nearest_neighbors(x, 5, queries=queries, exact=False)
    assert recall(found, all_distances(x, queries, "euclidean")) > 0.97


def test_a_seed_fixes_the_result_for_any_threads():
    x = np.random.default_rng(0).normal(size=(3000, 20))
    with gg.config(threads=1):
        expected = gg.nearest_neighbors(x, 10, exact=False, seed=5)
    with gg.config(threads=5):
        found = gg.nearest_neighbors(x, 10, exact=False, seed=5)
    assert_equal(found.rows, expected.rows)
    assert_equal(found.distances, expected.distances)
    assert (gg.nearest_neighbors(x, 10, exact=False, seed=6).rows != found.rows).any()


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "columns"), [("euclidean", 40), ("inner_product", 270)])
def test_every_device_misses_the_same_neighbours(device, metric, columns, monkeypatch):
    monkeypatch.setattr("gpugraph.neighbours.search._FEWEST_POINTS", 0)
    monkeypatch.setattr("gpugraph.neighbours.approximate._SAMPLE", 4)
    monkeypatch.setattr("gpugraph.neighbours.approximate._TREES", 2)
    monkeypatch.setattr("gpugraph.neighbours.approximate._MISSED", 0.1)
    monkeypatch.setattr("gpugraph.neighbours.approximate._ROUNDING", 0.1)
    x = np.random.default_rng(0).normal(size=(130, columns))
    expected = gg.nearest_neighbors(x, 12, metric=metric, exact=False)
    assert 0.8 < recall(expected, all_distances(x, None, metric)) < 1
    assert_equal(
        gg.nearest_neighbors(on(device, x), 12, metric=metric, exact=False).rows, expected.rows
    )


@pytest.mark.slow
@pytest.mark.heavy
def test_sparse_points_on_every_device(device, no_fallback):
    x = documents(260, 300)
    found = gg.nearest_neighbors(x, 5, metric="cosine", exact=False, device=device)
    assert recall(found, all_distances(x, None, "cosine")) > 0.97


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("columns", [8, 120])
@pytest.mark.parametrize("trouble", ["equal", "outliers", "scales", "tiny", "all equal"])
def test_awkward_points(trouble, columns, exact):
    x = clustered(1500, columns)
    if trouble == "equal":
        x[:1000] = x[0]
    elif trouble == "outliers":
        x[:3] *= [[1e9], [-1e30], [1e100]]
    elif trouble == "scales":  # float32 cannot tell the points of a cluster apart
        x = 1e-9 * x + np.arange(1500)[:, None] % 3
    else:
        x *= 1e-140 * (trouble == "tiny")
    found = gg.nearest_neighbors(x, 10, exact=exact)
    assert recall(found, all_distances(x, None, "euclidean")) > (0.9999 if exact else 0.97)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("kind", ["dense", "sparse", "constant"])
def test_a_zero_vector_is_at_cosine_distance_one_from_all_others(kind, exact):
    x, metric = documents(600).toarray(), "correlation" if kind == "constant" else "cosine"
    x[::7] = 0.5 * (kind == "constant")
    given = scipy.sparse.csr_matrix(x) if kind == "sparse" else x
    found = gg.nearest_neighbors(given, 5, metric=metric, exact=exact)
    assert (found.distances[::7] == 1).all()
    assert recall(found, all_distances(x, None, metric)) > 0.97


def test_the_cosine_of_nearly_parallel_float32_points_is_exact():
    x = (np.random.default_rng(0).normal(size=(200, 5)) * 1e-2 + 1e3).astype(np.float32)
    single, double = (
        gg.nearest_neighbors(each, 5, metric="cosine") for each in (x, x.astype(float))
    )
    assert_equal(single.distances, double.distances)


def test_precomputed_distances_dense_and_sparse(device):
    x = clustered(30, 3)
    table, expected = (
        all_distances(x, x, "manhattan"),
        gg.nearest_neighbors(x, 3, metric="manhattan"),
    )
    stored = gg.manifold.KNeighborsTransformer(5, metric="manhattan").fit_transform(x)
    for given in (table, stored):
        found = gg.nearest_neighbors(given, 3, metric="precomputed", device=device)
        assert_equal(found.rows, expected.rows)
    asked = gg.nearest_neighbors(table, 1, queries=table[4:6], metric="precomputed", device=device)
    assert gg.to_numpy(asked.rows).tolist() == [[4], [5]]


def test_the_size_chooses_the_search_and_a_large_exact_one_names_the_option(monkeypatch):
    x = np.random.default_rng(0).normal(size=(1000, 30))
    exact, rough = (gg.nearest_neighbors(x, 12, exact=each).rows for each in (True, False))
    assert (exact != rough).any()
    assert_equal(gg.nearest_neighbors(x, 12).rows, exact)
    monkeypatch.setattr("gpugraph.neighbours.search._PAIRS_PER_POINT", 400)
    monkeypatch.setattr("gpugraph.neighbours.search._MANY_PAIRS", 1000**2)
    assert_equal(gg.nearest_neighbors(x, 12).rows, rough)
    for call in (lambda: gg.knn_graph(x, 3), lambda: gg.manifold.LPP().fit(x)):
        with pytest.warns(UserWarning, match="1,000 points takes quadratic time; pass exact=False"):
            call()


def test_frames_give_ids_and_must_have_the_same_columns():
    frame = pd.DataFrame({"id": list("abc"), "x": [0, 1, 5], "y": [0, 0, 0]})
    assert gg.nearest_neighbors(frame, 1, queries=[[4, 0]]).ids().tolist() == [["c"]]
    with pytest.raises(ValueError, match="queries has the column 'y' where X has 'x'"):
        gg.nearest_neighbors(frame, 1, queries=frame[["y", "x"]])


def test_bad_input_is_refused_with_its_cause():
    x, holed = np.ones((4, 2)), np.ones((4, 2))
    holed[2, 1] = np.nan
    for given, options, message in [
        (holed, {}, r"X\[2, 1\] is nan"),
        (scipy.sparse.csr_array(holed), {}, r"X\[2, 1\] is nan"),
        (x, {"queries": holed}, r"queries\[2, 1\] is nan"),
        (x, {"queries": [[1]]}, "queries has 1 coordinates, and X has 2"),
        (x[:2], {}, "k=2 is above the 1 other points"),
        (x, {"metric": "l3"}, "is not one of 'euclidean'"),
        (x * 1e200, {"metric": "inner_product"}, "out of range"),
        (x, {"metric": "precomputed"}, "distances to all 4 points"),
        (np.eye(4) - 1, {"metric": "precomputed"}, "has one of -1"),
        (np.eye(4), {"metric": "precomputed"}, "if these are similarities"),
        (
            scipy.sparse.eye_array(4, k=1),
            {"metric": "precomputed"},
            "row 0 of the sparse distances",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            gg.nearest_neighbors(given, 2, **options)
