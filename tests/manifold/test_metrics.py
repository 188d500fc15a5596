"""`metric=` and `exact=` on the estimators, MDS, SNE, and the neighbour transformer."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import manifold, neighbors
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gpugraph as gg
from gpugraph.kernels.barnes_hut import BoxTree, attraction
from gpugraph.linalg.points import Points
from gpugraph.manifold import LPP, MDS, MFA, NPE, PCA, TSNE, GraphEmbedding, Isomap
from gpugraph.manifold import KNeighborsTransformer as Transformer
from gpugraph.manifold.affinities import joint
from gpugraph.neighbours.search import EUCLIDEAN, Search
from tests.manifold.oracle import assert_same_but_for_sign
from tests.neighbours.oracle import clustered, documents
from tests.support import assert_close, assert_equal, on, to_scipy

X, NEW = np.split(clustered(140, 5, clusters=1, intrinsic=4), [120])


def both(model, x=X, new=NEW):
    return np.vstack([gg.to_numpy(model.fit_transform(x)), gg.to_numpy(model.transform(new))])


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "correlation"])
def test_isomap_by_another_metric_is_that_of_scikit_learn(metric):
    expected = both(manifold.Isomap(n_neighbors=10, metric=metric))
    assert_same_but_for_sign(
        both(Isomap(metric=metric.replace("cityblock", "manhattan"))), expected, 1e-6
    )


@pytest.mark.parametrize("kind", [gg.manifold.LaplacianEigenmaps, LPP, NPE, TSNE])
def test_the_metric_chooses_the_neighbours(kind):
    """Between points of length 1, the cosine ranks as the Euclidean distance does."""
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    if kind is TSNE:
        model = TSNE(metric="cosine", init="random", max_iter=1)
        assert_close(model.fit_transform(X), model.fit_transform(unit), 1e-6)
    else:
        assert_close(kind(metric="cosine").fit_transform(unit), kind().fit_transform(unit), 1e-6)
    assert not np.allclose(kind(metric="cosine").fit_transform(X), kind().fit_transform(X))


@pytest.mark.parametrize(
    "model",
    [Isomap(), Isomap(n_landmarks=30), MDS(), MDS(n_landmarks=30), TSNE(init="random", max_iter=5)],
    ids=repr,
)
def test_precomputed_distances_give_the_result_of_the_samples(model):
    given = clone(model).set_params(metric="precomputed")
    assert_close(both(given, cdist(X, X), cdist(NEW, X)), both(model), 1e-4)
    if not isinstance(model, MDS):
        piped = make_pipeline(Transformer(95), given)
        assert_close(both(piped), both(model), 1e-4)


def test_precomputed_distances_are_bridged_and_start_t_sne():
    line = np.array([[0], [1], [2], [50], [51], [52]])
    with pytest.warns(UserWarning, match="2 components"):
        found = Isomap(1, n_neighbors=2, metric="precomputed").fit_transform(cdist(line, line))
    assert_same_but_for_sign(found, line - line.mean())
    with pytest.raises(ValueError, match="do not say how far apart"):
        make_pipeline(Transformer(2), Isomap(1, n_neighbors=2, metric="precomputed")).fit(line)
    assert manifold.trustworthiness(X, TSNE(metric="precomputed").fit_transform(cdist(X, X))) > 0.93


def test_mds_is_classical_scaling(device):
    assert_same_but_for_sign(both(MDS(device=device)), both(PCA(2)), 1e-7)
    squares, centre = cdist(X, X, "cityblock") ** 2, np.eye(120) - 1 / 120
    values, vectors = np.linalg.eigh(-centre @ squares @ centre / 2)
    expected = (vectors * np.sqrt(abs(values)))[:, :-3:-1]
    assert_same_but_for_sign(MDS(metric="manhattan").fit_transform(on(device, X)), expected, 1e-7)


def test_metrics_that_do_not_fit_are_refused():
    lopsided = np.triu(cdist(X, X))
    for model, x, message in [
        (LPP(metric="precomputed"), cdist(X, X), "is not one of"),
        (GraphEmbedding("pca", metric="cosine"), X, "takes no metric"),
        (MDS(metric="precomputed"), lopsided, "must be symmetric"),
        (TSNE(metric="precomputed"), X, "distances to all 120 points"),
        (TSNE(kernel="cauchy"), X, "is not one of"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(x)


@pytest.mark.parametrize("within", [True, False])
def test_the_approximate_search_keeps_to_the_groups(within):
    x, groups = (
        clustered(2000, 10, 3),
        np.random.default_rng(0).choice(4, 2000, p=[0.6, 0.3, 0.098, 0.002]),
    )
    points, groups = Points.checked(gg.backend.HOST, x), groups.astype(np.int32)
    table = np.where((groups[:, None] == groups) == within, cdist(x, x), np.inf)
    np.fill_diagonal(table, np.inf)
    for exact, least in ((True, 1), (False, 0.97)):
        rows, distances = Search(exact=exact).by_group(points, 6, groups, within)
        assert_close(distances, np.where(rows < 0, np.inf, np.take_along_axis(table, rows, axis=1)))
        assert np.mean(distances <= np.sort(table)[:, 5:6] + 1e-9) >= least


@pytest.mark.parametrize("model", [Isomap(), LPP(), MFA()], ids=repr)
def test_approximate_neighbours_give_nearly_the_same_embedding(model):
    x = clustered(1200, 8, clusters=1, intrinsic=8) * np.linspace(3, 1, 8)
    y = x[:, 0] + x[:, 1] > np.median(x[:, 0] + x[:, 1])
    exact, rough = (
        clone(model).set_params(exact=e).fit_transform(x, y)[:, 0] for e in (True, False)
    )
    assert 0.99 < abs(np.corrcoef(exact, rough)[0, 1]) < 1 - 1e-12


def test_the_forces_of_sne_are_its_gradient(device):
    backend = gg.backend.backend_named(device)
    affinities = joint(backend, *EUCLIDEAN.nearest(Points.checked(backend, X), 15), 5)
    places = np.random.default_rng(0).normal(size=(120, 2)).astype(np.float32) * 2
    p = to_scipy(backend.sparse_matrix(affinities.offsets, affinities.indices, affinities.values))
    q, gaps = np.exp(-cdist(places, places, "sqeuclidean")) - np.eye(120), places[:, None] - places
    pull = attraction(affinities, on(device, places), True)
    assert_close(pull, (p.toarray()[:, :, None] * gaps).sum(axis=1), 1e-4)
    tree = BoxTree(backend, 120, is_gaussian=True)
    tree.arrange(on(device, places))
    for angle, error in ((0, 1e-4), (0.5, 0.05)):
        push, total = tree.repulsion(on(device, places), angle)
        assert_close(push, (q[:, :, None] * gaps).sum(axis=1), error)
        assert float(total) == pytest.approx(q.sum(), rel=error / 5)


def test_sne_finds_clusters_and_reports_its_own_divergence():
    x = clustered(400, 10)
    model = TSNE(kernel="gaussian").fit(x)
    places, backend = model.embedding_, gg.backend.HOST
    assert manifold.trustworthiness(x, places) > 0.95
    p = joint(backend, *EUCLIDEAN.nearest(Points.checked(backend, x), 90), 30)
    p = backend.sparse_matrix(p.offsets, p.indices, p.values / 400).tocoo()
    squares = cdist(places, places, "sqeuclidean")
    expected = p.data @ (np.log(p.data * (np.exp(-squares).sum() - 400)) + squares[p.row, p.col])
    assert model.kl_divergence_ == pytest.approx(expected, rel=0.01)
    assert np.abs(model.transform(x + 0.01) - places).mean() < 0.5


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer_is_that_of_scikit_learn(device, mode):
    ours, theirs = (
        Transformer(4, mode=mode),
        neighbors.KNeighborsTransformer(n_neighbors=4, mode=mode),
    )
    pairs = [(ours.fit_transform(on(device, X)), theirs.fit_transform(X))]
    for found, expected in [*pairs, (ours.transform(on(device, NEW)), theirs.transform(NEW))]:
        assert gg.backend.backend_named(device).owns_sparse(found)
        assert_equal(to_scipy(found).indices, expected.indices)
        assert_close(to_scipy(found).data, expected.data, 1e-6)


def test_the_transformer_gives_what_scanpy_reads(device):
    """scanpy wants the older matrix class on the host, with each sample first in its own row."""
    found = Transformer(3, device=device).fit_transform(np.repeat(X[:3], 5, axis=0))
    assert found.getnnz(axis=1).tolist() == [4] * 15
    assert found.indices[::4].tolist() == list(range(15))


def test_the_transformer_in_a_pipeline_with_sparse_samples():
    x, y = documents(300), np.arange(300) % 2
    classifier = neighbors.KNeighborsClassifier(3, metric="precomputed")
    piped = make_pipeline(Transformer(3, metric="cosine"), classifier).fit(x[:200], y[:200])
    plain = neighbors.KNeighborsClassifier(3, metric="cosine").fit(x[:200], y[:200])
    assert np.mean(piped.predict(x[200:]) == plain.predict(x[200:])) > 0.97


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_transformer_passes_check_estimator():
    check_estimator(Transformer())
