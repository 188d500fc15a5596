"""Check the networks against dense formulas and finite differences, and test their interface."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import log_softmax, softmax
from scipy.stats import chisquare
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.gnn import GCN, SGC, GraphSAGE
from gpugraph.gnn.features import as_features
from gpugraph.gnn.labels import Labels, Supervision
from gpugraph.gnn.losses import cross_entropy
from gpugraph.gnn.network import Dropout, Pass, new_layers
from gpugraph.gnn.propagation import incoming, sampled_layer, smoothing
from gpugraph.gnn.weights import Weights
from gpugraph.linalg.matrices import SparseMatrix
from tests.devices.stand_in import at_most
from tests.support import (
    KINDS,
    assert_close,
    assert_equal,
    dense,
    edges,
    numeric_gradient,
    on,
    random_networkx,
)

MODELS = [GCN, GraphSAGE, SGC]
SIDES = np.repeat([0, 1], 30)


def as_dense(matrix):
    if not isinstance(matrix, SparseMatrix):
        return gg.to_numpy(matrix)
    return gg.to_numpy(matrix @ on(matrix.backend.name, np.eye(matrix.shape[1], dtype="f4")))


def a_hat(a):
    looped = a.T + np.diag(np.diag(a) == 0)
    roots = looped.sum(axis=1) ** -0.5
    return roots[:, None] * looped * roots


def mean_of(a):
    return a.T / np.maximum(a.sum(axis=0), 1e-30)[:, None]


def problem(device, seed=0):
    """Build a graph and features, where the features alone separate the two classes poorly."""
    g = gg.stochastic_block_model([30, 30], [[0.3, 0.01], [0.01, 0.3]], seed=seed, device=device)
    return g, 0.8 * (SIDES[:, None] - 0.5) + np.random.default_rng(seed).normal(size=(60, 4))


def test_adam_moves_each_array_by_its_own_gradient_and_decays_no_bias(device):
    rng, shapes = np.random.default_rng(0), [(3, 4), (3, 4), (4,), (4, 2), (4, 2), (2,)]
    start, *steps = ([rng.normal(size=s).astype("f4") for s in shapes] for _ in range(3))
    given = [on(device, x) for x in start]
    weights = Weights(backend_named(device), [given[:3], given[3:]])
    for step, gradients in enumerate(steps, 1):
        weights.descend([on(device, x) for x in gradients], 0.1, 0.5, step)
    first, second = weights.layers_of(weights.vector)
    for found, x, *gradients in zip(first + second, start, *steps, strict=True):
        mean = square = 0
        for step, gradient in enumerate(gradients, 1):
            whole = gradient + 0.5 * x * (x.ndim == 2)
            mean, square = 0.9 * mean + 0.1 * whole, 0.999 * square + 0.001 * whole**2
            x = x - 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
        assert_close(found, x, 1e-5)


def test_a_loop_is_not_added_twice(device):
    assert_close(as_dense(smoothing(edges([(0, 1), (0, 0)], device), True)), np.full((2, 2), 0.5))


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_predictions_follow_the_formulas(device, directed, weighted, form):
    g = gg.Graph.from_networkx(random_networkx(14, 20, directed, weighted, 1), device=device)
    a, x = dense(g), np.random.default_rng(0).normal(size=(14, 3)).clip(0)
    options = {"max_epochs": 2, "learning_rate": 0.3, "scale_features": None}
    gcn, sage, sgc = (kind(3, **options).fit(g, form(x), np.arange(14) % 3) for kind in MODELS)
    (w, b), (w2, b2) = gcn._layers
    hidden = (a_hat(a) @ x @ w + b).clip(0)
    expected = {gcn: (hidden, a_hat(a) @ hidden @ w2 + b2)}
    (w, v, b), (w2, v2, b2) = sage._layers
    hidden = (x @ w + mean_of(a) @ x @ v + b).clip(0)
    expected[sage] = hidden, hidden @ w2 + mean_of(a) @ hidden @ v2 + b2
    hidden = np.linalg.matrix_power(a_hat(a), 3) @ x
    expected[sgc] = hidden, hidden @ sgc._layers[0][0] + sgc._layers[0][1]
    for model, (hidden, scores) in expected.items():
        assert_close(model.transform(g, form(x)), hidden, 1e-5)
        assert_close(model.predict_proba(g, form(x)), softmax(scores, axis=1), 1e-5)
        assert_equal(model.predict(g, form(x), nodes=[5, 2]), scores.argmax(axis=1)[[5, 2]])


@pytest.mark.parametrize("model", [GCN([5, 2]), GraphSAGE([5, 2], fanout=2), SGC()], ids=str)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rate", [0, 0.3])
def test_gradients_match_finite_differences(device, model, form, rate):
    g = gg.Graph.from_networkx(random_networkx(14, 25, True, True, 2), device=device)
    backend, rng, drop = g.storage.backend, np.random.default_rng(1), Dropout(rate, 1, 1)
    known = Supervision.checked(g, Labels.checked(g, {1: 0, 4: 1, 6: 2, 13: 1}), None, None, 0)
    x = as_features(g, form(rng.normal(size=(14, 3)).astype("f4").clip(-0.3) + 0.3))
    batch = next(model._plan(g, x, known.train, None, 0).batches(0))
    x, gathers, classes = batch.problem(slice(0, batch.items))
    shapes = new_layers(backend, [3, *model._hidden_widths(), 3], model._BRANCHES, 0)
    layers = [[rng.normal(0.2, 0.7, w.shape).astype("f4") for w in layer] for layer in shapes]

    def loss(layers):
        h = dropped
        for depth, (*weights, bias) in enumerate(layers):
            if depth:
                h = h.clip(0) * masks[depth]
            h = bias + sum(p @ h @ w for p, w in zip(matrices[depth], weights, strict=True))
        return -log_softmax(h, axis=1)[range(4), truth].mean()

    dropped, truth = as_dense(drop(backend, x, 0)), gg.to_numpy(classes)
    matrices = [[np.eye(4) if p is None else as_dense(p) for p in layer] for layer in gathers]
    ones = [
        np.ones((p[0].shape[1], len(w[0])), "f4") for p, w in zip(matrices, layers, strict=True)
    ]
    masks = [gg.to_numpy(drop(backend, on(device, each), d)) for d, each in enumerate(ones)]
    run = Pass(backend, [[on(device, w) for w in layer] for layer in layers], gathers, x, drop)
    value, slopes = cross_entropy(backend, run.out, classes)
    assert gg.to_numpy(value).sum() / 4 == pytest.approx(loss(layers), 1e-5)
    for depth, gradients in enumerate(run.backward(slopes)):
        for i, gradient in enumerate(gradients):

            def with_one(w, depth=depth, i=i):
                changed = [list(layer) for layer in layers]
                changed[depth][i] = w
                return loss(changed)

            expected = numeric_gradient(with_one, layers[depth][i])
            assert abs(expected).max() > 1e-3
            assert_close(gradient, expected, 2e-5, 1e-4)


def test_dropout_keeps_the_mean_and_is_the_same_on_every_device(device):
    x = np.ones((101, 99), np.float32)
    here, there = (
        gg.to_numpy(Dropout(0.3, 5, 1)(gg.grid_graph(1, 1, device=d).storage.backend, on(d, x), 0))
        for d in ("cpu", device)
    )
    assert_equal(here, there)
    assert_close([(here == 0).mean(), here.mean()], [0.3, 1], 0.02)


def test_neighbours_are_drawn_uniformly_without_replacement():
    g, counts = edges([(0, v) for v in range(1, 6)], "cpu"), Counter()
    for key in range(2000):
        inputs, (own, mean) = sampled_layer(incoming(g, True), np.uint64(key), np.int32([0, 3]), 2)
        assert_equal(as_dense(own) @ inputs, [0, 3])
        counts[tuple(inputs[as_dense(mean)[0] == 0.5])] += 1
    assert set(map(len, counts)) == {2}
    assert len(counts) == 10
    assert chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.heavy
@pytest.mark.parametrize("kind", MODELS)
def test_a_few_labels_carry_over_to_an_unseen_graph(device, kind):
    (g, x), (other, y) = problem(device), problem(device, 1)
    names = np.array(["left", "right"])[SIDES]
    model = kind(max_epochs=60, random_state=0).fit(g, on(device, x), names, train=range(0, 60, 2))
    assert model.classes_.tolist() == ["left", "right"]
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 2
    assert (model.predict(other, y) == names).mean() > 0.9
    revived = pickle.loads(pickle.dumps(model))
    assert_close(
        revived.predict_proba(other.to("cpu"), y), gg.to_numpy(model.predict_proba(other, y)), 1e-5
    )


@pytest.mark.heavy
@pytest.mark.parametrize("kind", MODELS)
def test_early_stopping_keeps_the_best_epoch(device, kind):
    (g, x), held = problem(device), np.arange(60) % 3 == 0
    labels = np.where(np.arange(60) % 9 == 0, 1 - SIDES, SIDES)
    model = kind(patience=4, learning_rate=0.1, random_state=0).fit(g, x, labels, validation=held)
    curve = model.validation_loss_curve_
    assert model.n_iter_ == len(curve) == curve.argmin() + 5
    chances = gg.to_numpy(model.predict_proba(g, x, nodes=on(device, held)))
    assert -np.log(chances[range(20), labels[held]]).mean() == pytest.approx(curve.min(), 1e-4)


@pytest.mark.parametrize("kind", MODELS)
def test_weight_decay_shrinks_the_weights_and_a_seed_repeats(kind):
    g, x = problem("cpu")
    model = kind(max_epochs=40, weight_decay=0, random_state=0)
    free, again, tight = (
        each.fit(g, x, SIDES)._layers[0][0]
        for each in (model, clone(model), clone(model).set_params(weight_decay=1))
    )
    assert_equal(free, again)
    assert np.linalg.norm(tight) < np.linalg.norm(free) / 2


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
def test_features_are_scaled_as_in_training(device, form):
    g, x = gg.grid_graph(1, 3, device=device), np.array([[1.0, -3, 0], [0, 0, 0], [2, 6, 0]])
    centre = x.mean(axis=0) * (form is np.asarray)
    spread = np.sqrt(((x - centre) ** 2).mean(axis=0)) + np.array([0, 0, 1])
    for kind, expected in [("rows", x / [[4], [1], [8]]), ("columns", (2 * x - centre) / spread)]:
        model = SGC(0, scale_features=kind, max_epochs=1).fit(g, form(x), [0, 1, 0])
        assert_close(model.transform(g, form(2 * x)), expected, 1e-6)


@pytest.mark.parametrize(
    ("labels", "train", "names", "rows"),
    [
        (["b", None, "a", ""], None, ["a", "b"], [0, 2]),
        (np.array(["b", "", "a", "b"], np.dtypes.StringDType()), None, ["a", "b"], [0, 2, 3]),
        ([1, -1, 1, 1], None, [-1, 1], [0, 1, 2, 3]),
        ([1, -1, 9, 1], [40, 20, 20], [-1, 1], [1, 3]),
        (np.array([1, np.nan, 0, 1]), np.array([True, False, True, False]), [0, 1], [0, 2]),
        ({40: True, 10: False}, None, [False, True], [0, 3]),
        ({40: -1, 10: 1}, None, [-1, 1], [0, 3]),
    ],
)
def test_labels_come_in_many_forms(device, labels, train, names, rows):
    g = edges([(10, 20), (30, 40)], device)
    known = Supervision.checked(g, Labels.checked(g, labels), train, None, 0)
    assert known.names.tolist() == names
    assert_equal(known.train.rows, rows)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": np.ones((3, 2))}, "features has 3 rows for 4 nodes"),
        ({"features": sparse.eye_array(5)}, "features has 5 rows for 4 nodes"),
        ({"features": sparse.eye_array(4) * np.inf}, r"features\[0, 0\] is inf"),
        ({"features": np.full((4, 2), np.nan)}, r"features\[0, 0\] is nan"),
        ({"features": pd.DataFrame(np.eye(4))}, "data frame"),
        ({"labels": [0, 1]}, "labels has 2 rows for 4 nodes"),
        ({"labels": np.eye(4)}, "one class for each node"),
        ({"labels": [0, "a", 1, 1]}, "all numbers or all strings"),
        ({"labels": [np.inf, 1, 1, 1]}, "inf, which is a measurement"),
        ({"labels": [0.5, 1, 1, 1]}, "0.5, which is a measurement"),
        ({"labels": {0: 0, 9: 1}}, "9 is not among"),
        ({"labels": [1, 1, -1, -1], "no_label": -1}, "two classes or more"),
        ({"labels": {0: 0, 1: 1}, "train": [0, 1, 2]}, "the node 2 has no label"),
        ({"train": [0, 1], "validation": [1]}, "the node 1 is in both"),
        ({"train": [True, False]}, "train has 2 rows for 4 nodes"),
        ({"train": [1, 1, 0, 0]}, "looks like a mask"),
        ({"validation": []}, "validation names no node"),
        ({"g": np.eye(4)}, "takes a gpugraph.Graph"),
    ],
)
def test_data_that_does_not_match_is_refused(changes, message):
    given = {"g": gg.grid_graph(2, 2), "features": np.eye(4), "labels": [0, 1, 0, 1]}
    with pytest.raises((ValueError, TypeError), match=message):
        GCN().fit(**given | changes)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GCN(0), "hidden must be at least 1"),
        (GCN(dropout=1), "dropout must be at least 0 and below 1"),
        (GraphSAGE(fanout=[5]), "fanout lists 1 hops, and the network has 2"),
        (SGC(scale_features="both"), "scale_features='both' is not one of"),
        (GCN(learning_rate=1e20, max_epochs=1), "diverged"),
        (GCN(random_state=-1), "random_state must be at least 0"),
        (GCN(learning_rate=1e30), r"diverged with learning_rate=1e\+30"),
        (GraphSAGE(learning_rate=1e4), "diverged with learning_rate=10000"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*problem("cpu"), SIDES)


def test_columns_are_centred_before_they_are_rounded(device):
    g, times = gg.grid_graph(1, 2, device=device), [[1_700_000_000], [1_700_000_002]]
    model = SGC(0, scale_features="columns", max_epochs=1).fit(g, times, [0, 1])
    assert_close(model.transform(g, times), [[-1], [1]])


def test_a_model_must_be_fitted_on_as_many_features():
    g, x = problem("cpu")
    with pytest.raises(NotFittedError):
        GCN().predict(g, x)
    with pytest.raises(ValueError, match="3 columns, and the model was trained on 4"):
        GCN(max_epochs=1).fit(g, x, SIDES).predict(g, x[:, :3])


@pytest.mark.parametrize(("kind", "per_epoch"), [(GCN, 1), (SGC, 1), (GraphSAGE, 12)])
def test_only_weights_and_losses_reach_the_host(kind, per_epoch):
    g = gg.rmat(10, seed=0, device="stand-in")
    x, y = on("stand-in", np.ones((1024, 4))), on("stand-in", np.arange(1024) % 2)
    model = kind(4, max_epochs=10, **{"batch_size": 1024} if kind is GraphSAGE else {})
    with at_most(waits=25 + 10 * per_epoch, transferred=300, launches=600):
        model.fit(g, x, y)


def test_a_model_that_was_saved_with_its_scaling_in_another_module_loads():
    g, x = gg.grid_graph(2, 3), np.arange(12.0).reshape(6, 2)
    model = gg.gnn.SGC(scale_features="columns").fit(g, x, [0, 0, 0, 1, 1, 1])
    saved = pickle.dumps(model, protocol=2)
    assert b"gpugraph.gnn.scaling" in saved
    loaded = pickle.loads(saved.replace(b"gpugraph.gnn.scaling", b"gpugraph.gnn.features"))
    assert (loaded.predict_proba(g, x) == model.predict_proba(g, x)).all()
