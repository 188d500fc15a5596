"""Every recipe in every form, against the definitions in dense algebra and against scikit-learn."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import decomposition, discriminant_analysis, manifold
from sklearn.datasets import load_breast_cancer, load_wine

import gpugraph as gg
from gpugraph.backend import HOST, backend_named
from gpugraph.linalg.points import Points
from gpugraph.manifold import LDA, MFA, PCA, GraphEmbedding, Isomap, LaplacianEigenmaps
from gpugraph.manifold import LocallyLinearEmbedding as LLE
from gpugraph.manifold.all_pairs_distances import all_distances
from gpugraph.manifold.neighbourhoods import closest_between, nearest_within
from gpugraph.neighbours.search import EUCLIDEAN
from tests.devices.stand_in import at_most
from tests.manifold import oracle
from tests.manifold.oracle import (
    NEIGHBOURS,
    PAIRS,
    assert_same_but_for_sign,
    assert_same_lines,
    assert_same_span,
    overlapping_classes,
    roll,
)
from tests.support import assert_close, on

RECIPES = ["pca", "lda", "isomap", "lle", "eigenmaps", "mfa"]
SHARE = 0.05
X, Y = overlapping_classes(45, (4, 3))
FLAT = X.reshape(len(X), -1)


def fitted(recipe, form, device, x=X, y=Y, **options):
    options = {"n_components": 2, "n_neighbors": NEIGHBOURS, "n_pairs": PAIRS} | options
    model = GraphEmbedding(recipe, form, **{"regularization": SHARE} | options)
    return model.fit(on(device, x), y)


def centred_gaussian(x):
    centring = np.eye(len(x)) - 1 / len(x)
    return (
        centring @ np.exp(-cdist(x, x, "sqeuclidean") / (2 * np.median(pdist(x)) ** 2)) @ centring
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_linear_form_solves_its_problem(recipe, device):
    z, (a, b) = FLAT - FLAT.mean(axis=0), oracle.matrices(recipe, X, Y)
    model = fitted(recipe, "linear", device)
    b = None if b is None else z.T @ b @ z
    expected = oracle.lowest(recipe, z.T @ a @ z, b, 2, SHARE, np.ptp(z, axis=0))
    assert_same_lines(model.components_.T, expected)
    assert_close(model.embedding_, z @ gg.to_numpy(model.components_).T)
    assert_close(model.transform(on(device, X[:7])), gg.to_numpy(model.embedding_)[:7])


@pytest.mark.heavy
@pytest.mark.parametrize("recipe", RECIPES)
def test_the_kernel_form_solves_its_problem(recipe, device):
    (values, vectors), (a, b) = (
        np.linalg.eigh(centred_gaussian(FLAT)),
        oracle.matrices(recipe, X, Y),
    )
    z = vectors[:, 1:] * np.sqrt(values[1:])
    model = fitted(recipe, "kernel", device)
    expected = oracle.lowest(recipe, z.T @ a @ z, None if b is None else z.T @ b @ z, 2, SHARE)
    assert_same_lines(model.embedding_, z @ expected)
    assert_close(model.transform(on(device, X[:7])), gg.to_numpy(model.embedding_)[:7])


@pytest.mark.heavy
@pytest.mark.parametrize("recipe", RECIPES)
def test_the_tensor_form_solves_each_mode_given_the_other(recipe, device):
    model = fitted(recipe, "tensor", device, tol=1e-9, max_iter=2000)
    graphs = oracle.matrices(recipe, X, Y)
    z, (rows, columns) = X - X.mean(axis=0), map(gg.to_numpy, model.components_)
    ranges, of_columns = np.ptp(z, axis=0), np.ones(3)
    for _ in range(100):
        of_rows = ranges @ (1 / of_columns)
        of_columns = (1 / of_rows) @ ranges
    assert_close(model.transform(on(device, X)), (rows @ z @ columns.T).reshape(-1, 4))

    def whitened(directions, fibres, units):
        a = np.einsum("iaf,ij,jbf->ab", fibres, graphs[0], fibres)
        a += SHARE * np.mean(np.diag(a) / units**2) * np.diag(units**2)
        return directions / np.sqrt(np.diag(directions @ a @ directions.T))[:, None]

    for _ in range(200 * (recipe in ("lda", "mfa"))):  # they set their lengths after the last round
        rows = whitened(rows, z @ columns.T, of_rows)
        columns = whitened(columns, z.mT @ rows.T, of_columns)
    for found, fibres, units in [
        (rows, z @ columns.T, of_rows),
        (columns, z.mT @ rows.T, of_columns),
    ]:
        a, b = (m if m is None else np.einsum("iaf,ij,jbf->ab", fibres, m, fibres) for m in graphs)
        assert_same_lines(found.T, oracle.lowest(recipe, a, b, 2, SHARE, units), 1e-3)


@pytest.mark.parametrize("kind", [LDA, MFA])
def test_the_tensor_form_keeps_the_directions_that_separate_the_classes(kind):
    """The classes differ only within 3 directions of the rows and 5 of the columns."""
    random, y = np.random.default_rng(0), np.arange(240) % 20
    left, right = (np.linalg.qr(random.normal(size=(16, k)))[0] for k in (3, 5))
    x = random.normal(size=(240, 16, 16)) + (left @ random.normal(size=(20, 3, 5)) @ right.T)[y] * 4
    model = kind(form="tensor").fit(x, y)
    assert [len(each) for each in model.components_] == [3, 5]
    assert np.linalg.norm(model.components_[0] @ left) > 0.95 * np.linalg.norm(model.components_[0])
    assert model.n_iter_ == 3


@pytest.mark.heavy
@pytest.mark.parametrize("n", [45, 260], ids=["dense", "iterative"])
@pytest.mark.parametrize("recipe", RECIPES[1:])
def test_the_direct_form_solves_its_problem(recipe, n, device):
    x, y = overlapping_classes(n, (4, 3))
    model, (a, b) = fitted(recipe, "direct", device, x, y), oracle.matrices(recipe, x, y)
    found = gg.to_numpy(model.embedding_)
    z = scipy.linalg.null_space((np.diag(b) if recipe == "eigenmaps" else np.ones(n))[None])
    if recipe == "lda":
        assert_same_span(found, (np.eye(3)[y] - np.eye(3)[y].mean(axis=0))[:, :2])
    else:
        share = SHARE * (recipe == "mfa")
        assert_same_lines(
            found, z @ oracle.lowest(recipe, z.T @ a @ z, z.T @ b @ z, 2, share), 1e-5
        )
    norms = gg.to_numpy(model.eigenvalues_) if recipe == "isomap" else np.ones(2)
    assert_close(found.T @ b @ found / norms, np.eye(2), 1e-6)
    assert_close(model.transform(on(device, x[:7])), found[:7], 1e-5)


def test_direct_pca_says_why_it_is_empty():
    with pytest.raises(ValueError, match="joins all samples alike"):
        fitted("pca", "direct", "cpu")


@pytest.mark.parametrize("options", [{}, {"regularization": None, "pca": 0.9}, {"pca": 5}])
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_linear_kernel_and_a_first_order_tensor_are_the_linear_form(recipe, options):
    new = FLAT[:9] + 0.3
    expected = fitted(recipe, "linear", "cpu", FLAT, **options).transform(new)
    assert_close(fitted(recipe, "tensor", "cpu", FLAT, **options).transform(new), expected)
    # A kernel's ridge is in the kernel's own space, so the two agree if all ranges are equal.
    even = FLAT / np.ptp(FLAT, axis=0)
    linear_kernel = fitted(recipe, "kernel", "cpu", even, kernel="linear", **options)
    expected = fitted(recipe, "linear", "cpu", even, **options).transform(new)
    assert_close(linear_kernel.transform(new), expected)


@pytest.mark.parametrize(("kind", "least"), [("LDA", 0.935), ("MFA", 0.92)])
def test_few_wines_in_unlike_units_are_told_apart(kind, least, device):
    x, y = load_wine(return_X_y=True)
    known = np.arange(len(y)) % 4 == 0
    model = getattr(gg.manifold, kind)().fit(on(device, x[known]), y[known])
    z = gg.to_numpy(model.transform(on(device, x)))
    assert np.mean(y[known][cdist(z[~known], z[known]).argmin(axis=1)] == y[~known]) > least


@pytest.mark.parametrize(
    ("form", "shape"), [("linear", (12,)), ("linear", (60,)), ("tensor", (5, 4))]
)
def test_the_ridge_does_not_depend_on_units(form, shape):
    x, y = overlapping_classes(40, shape)
    units = 10.0 ** np.random.default_rng(0).uniform(-6, 6, shape[-1])
    plain, scaled = (
        LDA(2, form=form, tol=1e-10).fit(z[:30], y[:30]).transform(z) for z in (x, x * units)
    )
    assert_close(scaled, plain, 1e-5)


@pytest.mark.heavy
@pytest.mark.parametrize(("n", "features", "k"), [(60, 8, 8), (20, 50, 4), (600, 500, 2)])
def test_pca_matches_scikit_learn(n, features, k, device):
    x = overlapping_classes(n + 5, (features,))[0] + 1e4
    ours, theirs = PCA(k).fit(on(device, x[5:])), decomposition.PCA(k, svd_solver="full").fit(x[5:])
    assert_same_but_for_sign(ours.transform(on(device, x)), theirs.transform(x))
    assert_close(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert (
        PCA(0.8).fit(x).n_components_
        == decomposition.PCA(0.8, svd_solver="full").fit(x).n_components_
    )


@pytest.mark.heavy
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_kernel_pca_matches_scikit_learn(kernel, device):
    options = {"kernel": kernel, "gamma": 0.02, "degree": 2, "coef0": 0.5}
    ours = PCA(3, form="kernel", **options).fit(on(device, FLAT[5:]))
    theirs = decomposition.KernelPCA(3, **options).fit(FLAT[5:])
    assert_same_but_for_sign(ours.transform(on(device, FLAT)), theirs.transform(FLAT))
    assert_close(ours.eigenvalues_, theirs.eigenvalues_, 0, 1e-9)


@pytest.mark.heavy
@pytest.mark.parametrize("landmarks", [None, 20])
def test_given_kernels_equal_the_built_in_one(landmarks, device):
    def kernel(a, b):
        return np.exp(-0.02 * cdist(gg.to_numpy(a), gg.to_numpy(b), "sqeuclidean"))

    def embed(known, new, **options):
        model = MFA(form="kernel", n_landmarks=landmarks, device=device, **options)
        return model.fit(known, Y).transform(new)

    expected = gg.to_numpy(embed(FLAT, FLAT[:5] + 1, gamma=0.02))
    assert_close(embed(FLAT, FLAT[:5] + 1, kernel=kernel), expected)
    if landmarks is None:  # otherwise neighbours are those of the approximated space
        given = kernel(FLAT, FLAT), kernel(FLAT[:5] + 1, FLAT)
        assert_close(embed(*given, kernel="precomputed"), expected)


def test_landmarks_approach_the_exact_kernel():
    x = roll(400)
    exact, rough = (PCA(3, form="kernel", n_landmarks=m).fit(x) for m in (None, 60))
    assert_same_but_for_sign(rough.embedding_, exact.embedding_, 1e-3)
    assert_close(rough.transform(x), rough.embedding_, 1e-6)


@pytest.mark.heavy
def test_lda_matches_scikit_learn_whatever_the_units(device):
    for x, y in [overlapping_classes(90, (5,), 4), load_breast_cancer(return_X_y=True)]:
        theirs = discriminant_analysis.LinearDiscriminantAnalysis().fit_transform(x, y)
        ours = gg.to_numpy(
            LDA().fit_transform(on(device, x * np.geomspace(1e-4, 1e4, x.shape[1])), y)
        )
        assert_same_lines(ours, theirs)
        spread = sum(((ours[y == c] - ours[y == c].mean(axis=0)) ** 2).sum(axis=0) for c in set(y))
        assert_close(spread / len(x), 1, 1e-5)


@pytest.mark.heavy
@pytest.mark.parametrize("n", [120, 500])
def test_the_manifold_methods_match_scikit_learn(n, device):
    x, new = roll(n), roll(20, seed=1)
    ours, theirs = Isomap().fit(on(device, x)), manifold.Isomap(n_neighbors=10).fit(x)
    assert_same_but_for_sign(ours.embedding_, theirs.embedding_)
    assert_same_but_for_sign(ours.transform(on(device, new)), theirs.transform(new))
    ours = LLE().fit(on(device, x))
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=10, eigen_solver="dense").fit(x)
    assert_same_but_for_sign(ours.embedding_, theirs.embedding_, 1e-4)
    assert_same_but_for_sign(ours.transform(on(device, new)), theirs.transform(new), 1e-4)
    distances = cdist(x, x)
    union = (arcs := oracle.nearest(distances, 10)) | arcs.T
    heat = union * np.exp(-0.5 * (distances / np.median(distances[union])) ** 2)
    for affinity, weights in [("binary", 1.0 * union), ("heat", heat)]:
        ours = LaplacianEigenmaps(affinity=affinity).fit_transform(on(device, x))
        theirs = manifold.SpectralEmbedding(affinity="precomputed", random_state=0)
        assert_same_but_for_sign(ours, theirs.fit_transform(weights), 1e-5)


def test_lle_reaches_tiny_eigenvalues():
    x = roll(3000)
    ours = LLE(reg=1e-5).fit(x)
    assert ours.eigenvalues_[0] < 1e-10
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=10, reg=1e-5, random_state=0).fit(x)
    assert_same_span(ours.embedding_, theirs.embedding_, 1e-3)


def test_lle_needs_no_factors_where_they_would_be_dense(monkeypatch):
    monkeypatch.setattr(HOST, "inverse_of", None, raising=False)
    x = np.random.default_rng(0).normal(size=(700, 30))
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=10, eigen_solver="dense")
    assert_same_but_for_sign(LLE().fit_transform(x), theirs.fit_transform(x), 1e-4)


@pytest.mark.heavy
def test_landmark_isomap_is_near_the_exact_one(device):
    x, new = roll(500), roll(20, seed=1)
    exact, rough = Isomap().fit(x), Isomap(n_landmarks=100).fit(on(device, x))
    assert_same_but_for_sign(rough.embedding_, exact.embedding_, 0.03)
    assert_same_but_for_sign(rough.transform(on(device, new)), exact.transform(new), 0.03)
    assert_close(rough.transform(on(device, x)), gg.to_numpy(rough.embedding_), 1e-6)


@pytest.mark.parametrize("n", [5, 32, 75])
def test_all_distances_equal_dijkstra(n, device):
    rng = np.random.default_rng(n)
    source, target = np.r_[1:n, rng.integers(n, size=n)], np.r_[: n - 1, rng.integers(n, size=n)]
    lengths = rng.random(2 * n - 1) ** 4 * (rng.random(2 * n - 1) > 0.1)
    g = gg.Graph.from_edges(source, target, lengths, duplicates="min", device=device)
    expected = scipy.sparse.csgraph.dijkstra(g.to("cpu").to_sparse())
    assert_close(all_distances(g.storage.matrix, lambda count: None), expected, 1e-12)


@pytest.mark.parametrize("k", [1, 40, 10_000])
def test_the_class_graphs_are_exact_with_ties(k, device):
    rng = np.random.default_rng(0)
    x, y = rng.integers(6, size=(60, 2)) + 0.0, np.r_[rng.integers(3, size=59), 3]
    distances, backend = cdist(x, x), backend_named(device)
    arguments = EUCLIDEAN, Points.checked(backend, x), on(device, y.astype(np.int32))
    for pairs, expected in [
        (closest_between(*arguments, 4, k), oracle.marginal_pairs(distances, y, k)),
        (
            nearest_within(*arguments, 3),
            oracle.nearest(np.where(y[:, None] == y, distances, np.inf), 3),
        ),
    ]:
        found = zip(gg.to_numpy(pairs.source), gg.to_numpy(pairs.target), strict=True)
        assert sorted(found) == list(zip(*np.nonzero(expected), strict=True))


def test_the_class_graphs_span_many_tiles():
    x, y = overlapping_classes(700, (3,), classes=9)
    with gg.config(memory="1MB"):
        pairs = nearest_within(EUCLIDEAN, Points.checked(HOST, x), y.astype(np.int32), 2)
    expected = oracle.nearest(np.where(y[:, None] == y, cdist(x, x), np.inf), 2)
    assert expected[pairs.source, pairs.target].sum() == expected.sum() == len(pairs.source)


def _as_graph(weights):
    """Return the graph of `weights`, with its nodes reversed and the isolated ones left out."""
    source, target = np.nonzero(np.triu(weights))
    return gg.Graph.from_edges(source, target, nodes=np.flatnonzero(weights.any(axis=0))[::-1])


@pytest.mark.heavy
@pytest.mark.parametrize("form", ["direct", "linear", "kernel", "tensor"])
@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, _as_graph])
def test_a_recipe_of_ones_own_gets_every_form(kind, form, device):
    def marginal(x, y):
        return [kind(np.diag(np.diag(m)) - m) for m in oracle.matrices("mfa", gg.to_numpy(x), y)]

    def neighbours(x, y):
        a, b = oracle.matrices("eigenmaps", gg.to_numpy(x), y)
        return kind(b - a), np.diag(b)

    # MFA scales its outputs differently, and in the tensor form that changes the other modes.
    for recipe, name in [(neighbours, "eigenmaps"), (marginal, "mfa")][: 1 + (form != "tensor")]:
        expected = fitted(name, form, "cpu").embedding_
        assert_same_lines(fitted(recipe, form, device).embedding_, expected)


@pytest.mark.parametrize("n", [45, 260])
def test_own_recipes_take_diagonals_arcs_norms_and_negative_weights(n):
    x, y = overlapping_classes(n, (12,))
    g, tau = gg.knn_graph(x, NEIGHBOURS), -oracle.matrices("isomap", x, y)[0]
    arcs = scipy.sparse.triu(g.to_sparse())
    for recipe, name, forms in [
        (lambda x, y: (2 * arcs, gg.degree(g)), "eigenmaps", ["direct", "linear"]),
        (lambda x, y: (None, np.ones((n, n))), "pca", ["linear"]),
        (lambda x, y: (tau, np.ones(n)), "isomap", ["direct", "linear"]),
    ]:
        for form in forms:
            ours, named = (
                fitted(each, form, "cpu", x, y, regularization=0) for each in (recipe, name)
            )
            assert_same_lines(ours.embedding_, named.embedding_)


def test_an_unregularised_penalty_graph_in_the_direct_form():
    x = roll(300)
    near, far = gg.knn_graph(x, 8), gg.knn_graph(np.random.default_rng(0).random((300, 2)), 3)
    a, b = (oracle.laplacian(g.to_sparse().toarray()) for g in (near, far))
    z = scipy.linalg.null_space(np.ones((1, 300)))
    found = GraphEmbedding(lambda x, y: (near, far), "direct").fit_transform(x)
    assert_same_lines(found, z @ oracle.lowest("", z.T @ a @ z, z.T @ b @ z, 2, 0), 1e-5)


def test_tensors_of_any_order_and_one_sided():
    x, y = overlapping_classes(40, (3, 4, 2, 5))
    model = LDA((2, None, 1, 3), form="tensor").fit(x, y)
    first, none, third, fourth = model.components_
    expected = np.einsum("nabcd,ia,jc,kd->nibjk", x - model.mean_, first, third, fourth)
    assert none is None
    assert_close(model.transform(x), expected.reshape(40, 24))
    z = X - X.mean(axis=0)
    image_covariance = np.einsum("nra,nrb->ab", z, z)
    two_d_pca = PCA((None, 2), form="tensor").fit(X)
    assert_same_lines(two_d_pca.components_[1].T, np.linalg.eigh(-image_covariance)[1][:, :2])


@pytest.mark.parametrize(
    ("model", "waits", "transferred"),
    [
        (MFA(), 35, 30),
        (MFA(form="kernel", n_landmarks=30), 45, 30),
        (LDA(2, form="tensor"), 55, 30),
        (Isomap(), 100, 2500),  # the eigensolver's projected matrices
        (LaplacianEigenmaps(), 110, 13_000),  # and its coarsest level
    ],
)
def test_the_samples_stay_on_the_device(model, waits, transferred):
    x, y = (on("stand-in", each) for each in overlapping_classes(900, (2, 2)))
    with at_most(waits=waits, transferred=transferred):
        model.fit(x, y).transform(x)
