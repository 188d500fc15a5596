"""scikit-learn's conventions and bad input, for everything in `gg.manifold`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.manifold import (
    LDA,
    LPP,
    MFA,
    PCA,
    TSNE,
    GraphEmbedding,
    Isomap,
    LaplacianEigenmaps,
)
from gpugraph.manifold import LocallyLinearEmbedding as LLE
from tests.manifold.models import MODELS, X, Y
from tests.manifold.oracle import assert_same_but_for_sign, overlapping_classes, roll
from tests.support import assert_close, assert_equal, on

each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [*MODELS, PCA(form="kernel", kernel="precomputed")], ids=repr)
@pytest.mark.slow
def test_check_estimator_passes(model):
    check_estimator(model)


@pytest.mark.heavy
@each_model
def test_results_stay_on_the_device_in_the_dtype_and_survive_pickling(model, device):
    x = on(device, X.astype(np.float32))
    model, backend = clone(model).fit(x, on(device, Y)), backend_named(device)
    result = model.transform(x)
    assert backend.owns(result)
    assert result.dtype == backend.xp.float32
    assert_close(result, gg.to_numpy(model.embedding_), 1e-4)
    assert_equal(x, X.astype(np.float32))
    assert type(model.transform(X)) is np.ndarray
    assert_close(pickle.loads(pickle.dumps(model)).transform(x), gg.to_numpy(result))


@each_model
def test_a_model_shares_nothing_with_its_caller(model):
    x = X.copy()
    model = clone(model)
    embedding = model.fit_transform(x, Y)
    before = model.transform(X + 0.1)
    x[:], embedding[:] = 0, 0
    assert_equal(model.transform(X + 0.1), before)
    assert model.embedding_.any()


def test_a_grid_search_tunes_the_pca_step_and_the_regularisation():
    x, y = overlapping_classes(45, (80,))
    grid = {"mfa__pca": [3, 0.9, None], "mfa__regularization": [0, 1.0]}
    search = GridSearchCV(
        make_pipeline(MFA(), KNeighborsClassifier(1)), grid, cv=3, error_score="raise"
    )
    assert search.fit(x, np.array(list("abc"))[y]).best_score_ > 0.95
    given = make_pipeline(LDA(form="kernel", kernel="precomputed"), KNeighborsClassifier(1))
    assert cross_val_score(given, x @ x.T, y, cv=3).mean() > 0.95


def test_frames_go_in_and_out():
    frame = pd.DataFrame(X, columns=list("abcdef"), index=np.arange(48) + 100)
    model = LDA().set_output(transform="pandas")
    result = model.fit_transform(frame, pd.Series(list("uvw"), dtype="category")[Y])
    assert result.columns.tolist() == ["lda0", "lda1"]
    assert result.index.equals(frame.index)
    assert_close(result.to_numpy(), LDA().fit_transform(X, Y))


def test_a_disconnected_isomap_is_bridged(device):
    with pytest.warns(UserWarning, match="2 components, which were bridged"):
        found = Isomap(1, n_neighbors=2, device=device).fit_transform(
            [[0], [1], [2], [50], [51], [52]]
        )
    assert_same_but_for_sign(found, np.array([[26, 25, 24, -24, -25, -26]]).T, 1e-12)


def test_many_components_are_bridged_by_the_shortest_links():
    line = (np.arange(9)[:, None] ** 3 * 10 + np.arange(3)).reshape(-1, 1)
    with pytest.warns(UserWarning, match="9 components"):
        assert_same_but_for_sign(Isomap(1, n_neighbors=2).fit_transform(line), line - line.mean())


@pytest.mark.parametrize("n", [40, 150])
@pytest.mark.parametrize("kind", [LaplacianEigenmaps, LLE])
def test_the_first_output_tells_two_components_apart(kind, n):
    with pytest.warns(UserWarning, match="2 components, so the first 1 outputs"):
        found = kind().fit_transform(np.vstack([roll(n), roll(n + 9, seed=1) + 100]))
    assert np.ptp(found[:n, 0]) + np.ptp(found[n:, 0]) < 1e-4 * np.ptp(found[:, 0])
    assert max(np.ptp(found[:n, 1]), np.ptp(found[n:, 1])) > 0.01


@pytest.mark.filterwarnings("ignore:the neighbour graph")
@each_model
def test_duplicates_and_constant_features_work(model):
    x, y = np.vstack([X, X[:8], np.repeat(X[:1], 15, axis=0)]), np.r_[Y, Y[:8], np.full(15, Y[0])]
    found = clone(model).fit(np.c_[x, np.full(len(x), 0.1)], y)
    assert np.isfinite(found.transform(np.c_[x, np.full(len(x), 0.2)])).all()
    assert_close(found.embedding_, clone(model).fit_transform(x, y), 1e-5)
    if not isinstance(model, gg.manifold.UMAP):  # which spreads equal samples out
        with pytest.raises(ValueError, match="do not vary"):
            clone(model).fit(np.full(X.shape, 0.1), Y)


@pytest.mark.parametrize("form", ["direct", "linear", "kernel", "tensor"])
@pytest.mark.parametrize("kind", [LDA, MFA])
def test_classes_of_one_warn(kind, form):
    for y, count in [(np.r_[Y[:-1], 7], 1), (np.arange(48), 48)]:
        with pytest.warns(UserWarning, match=f"{count} of the \\d+ classes have one sample"):
            assert kind(2, form=form).fit_transform(X, y).std(axis=0).min() > 0


@pytest.mark.parametrize("kind", [PCA, Isomap, LPP])
def test_components_that_do_not_exist_are_zero(kind):
    line = np.arange(30.0)[:, None] * [1, 2, 3]
    with pytest.warns(UserWarning, match="only 1 of the 2 components"):
        model = kind(2).fit(line)
    assert_equal(model.transform(line + 1).any(axis=0), [True, False])


def test_a_tensor_that_does_not_settle_in_the_default_rounds_is_an_error(monkeypatch):
    monkeypatch.setattr("gpugraph.manifold.tensors._MOST_ROUNDS", 2)
    with pytest.raises(gg.ConvergenceError, match="not settled after 2 rounds"):
        MFA(2, form="tensor", tol=1e-4).fit(*overlapping_classes(40, (4, 4)))


def test_an_unsettled_tensor_and_an_indefinite_kernel_warn():
    with pytest.warns(UserWarning, match="not settled after 2 rounds"):
        MFA(2, form="tensor", max_iter=2).fit(*overlapping_classes(40, (4, 4)))
    with pytest.warns(UserWarning, match="not positive semi-definite"):
        PCA(form="kernel", kernel=lambda a, b: np.sin(a @ b.T)).fit(X)


SAME = 1.0 * (Y[:, None] == Y)
LAPLACIAN = np.diag(SAME.sum(axis=1)) - SAME


def _with(table, place, value):
    changed = np.array(table, dtype=float if isinstance(value, float) else object)
    changed[place] = value
    return changed


@pytest.mark.parametrize(
    ("model", "x", "y", "message"),
    [
        (PCA(), _with(X, (3, 2), np.nan), None, r"X\[3, 2\] is nan; fill in or remove"),
        (TSNE(), _with(X, (0, 1), np.inf), None, r"X\[0, 1\] is inf"),
        (PCA(), scipy.sparse.csr_array(X), None, "toarray"),
        (LDA(), X, None, "give each sample's class"),
        (MFA(), X, _with(Y, 4, None), r"y\[4\] is missing; label"),
        (MFA(), X, _with(Y, 5, np.nan), r"y\[5\] is missing"),
        (LDA(), X, Y[1:], "47 labels for 48 samples"),
        (LDA(), X, 0 * Y, "1 class"),
        (LDA(), X, X[:, 0], "not a class"),
        (LDA(3), X, Y, "above the 2 that are possible with 3 classes; lower n_components"),
        (PCA(7), X, None, "6 features"),
        (LLE(48), X, None, "48 samples"),
        (MFA(4, pca=3), X, Y, "pca=3"),
        (MFA(pca=1.5), X, Y, "share of the variance"),
        (Isomap(5, n_landmarks=5), X, None, "n_landmarks=5"),
        (PCA((2, 4), form="tensor"), X.reshape(-1, 2, 3), None, r"shape \(2, 3\)"),
        (PCA((2,), form="tensor"), X.reshape(-1, 2, 3), None, "an entry for each mode"),
        (LPP(n_neighbors=48), X, None, "47 other samples"),
        (LPP(form="cubic"), X, None, "'direct', 'linear', 'kernel', 'tensor'"),
        (PCA(form="kernel", kernel="precomputed"), X, None, "square kernel"),
        (PCA(form="kernel", kernel="precomputed"), X[:6], None, "symmetric"),
        (PCA(form="kernel", kernel=lambda a, b: a), X, None, "a column for each row of B"),
        (PCA(form="kernel", kernel="poly", degree=900), X, None, "not all finite"),
        (GraphEmbedding(lambda x, y: x), X, None, "two graphs"),
        (
            GraphEmbedding(lambda x, y: (x, None)),
            X,
            None,
            r"intrinsic graph has the shape \(48, 6\)",
        ),
        (GraphEmbedding(lambda x, y: (gg.grid_graph(7, 7), None)), X, None, "from 0 to 47"),
        (GraphEmbedding(lambda x, y: (None, None)), X, None, r"returned \(NoneType, NoneType\)"),
        (GraphEmbedding(lambda x, y: (SAME, 0 * SAME)), X, None, "no direction"),
        (GraphEmbedding(lambda x, y: (SAME, np.eye(48))), X, None, "penalty graph .* as a vector"),
        (GraphEmbedding(lambda x, y: (LAPLACIAN, None)), X, None, "not their Laplacian"),
        (
            GraphEmbedding(lambda x, y: (scipy.sparse.csr_array(LAPLACIAN), None)),
            X,
            None,
            "not their Laplacian",
        ),
        (PCA(form="kernel", kernel="precomputed"), cdist(X, X), None, "as distances are"),
        (PCA(), _with(X, (3, 5), np.nan).reshape(-1, 2, 3), None, r"X\[3, 1, 2\] is nan"),
        (PCA(), pd.DataFrame(X).assign(town="a"), None, "column 'town' of X"),
        (PCA(), pd.DataFrame(X).assign(day=pd.Timestamp(0)), None, "column 'day' of X"),
        (TSNE(4), X, None, "above the 3"),
        (TSNE(perplexity=47), X, None, "below the 47 other samples"),
        (TSNE(init=X), X, None, r"shape \(48, 2\)"),
    ],
)
def test_bad_input_names_its_cause(model, x, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(x, y)


def test_new_samples_must_have_the_fitted_shape():
    with pytest.raises(ValueError, match=r"shape \(2, 2\), but the fit had \(2, 3\)"):
        PCA(form="tensor").fit(X.reshape(-1, 2, 3)).transform(X[:, :4].reshape(-1, 2, 2))
    with pytest.raises(ValueError, match=r"shape \(6,\), but the fit had \(2, 3\)"):
        PCA().fit(X.reshape(-1, 2, 3)).transform(X)


def test_options_that_the_form_would_ignore_are_refused():
    with pytest.raises(ValueError, match="pass form='kernel'"):
        PCA(kernel="poly").fit(X)
    with pytest.raises(ValueError, match="no PCA step"):
        LPP(form="direct", pca=2).fit(X)


def test_a_recipe_gets_a_series_as_an_array():
    model = GraphEmbedding(lambda x, y: (y[:, None] == y, y[:, None] != y))
    assert_close(model.fit_transform(X, pd.Series(Y).astype(str)), model.fit_transform(X, Y))


def test_the_suggested_landmarks_are_fewer_than_the_samples():
    x, y = overlapping_classes(600, (3,))
    with gg.config(memory="5MB"):
        with pytest.raises(MemoryError, match="pass n_landmarks=30,"):
            MFA(form="kernel").fit(x, y)
        MFA(form="kernel", n_landmarks=30).fit(x, y)


@pytest.mark.parametrize("model", [Isomap(), MFA(form="kernel")], ids=repr)
def test_a_dense_matrix_past_the_budget_points_to_landmarks(model):
    x, y = overlapping_classes(3000, (3,))
    with gg.config(memory="50MB"):
        with pytest.raises(MemoryError, match=r"3,000 samples needs .* pass n_landmarks="):
            model.fit(x, y)
        assert clone(model).set_params(n_landmarks=50).fit_transform(x, y).shape == (3000, 2)
