"""Class weights, categorical columns, and saved networks."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import log_softmax

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.gnn.losses import cross_entropy
from tests.support import assert_close, assert_equal, numeric_gradient, on

MODELS = [gg.gnn.GCN, gg.gnn.GraphSAGE, gg.gnn.SGC]


def people(n=60, seed=0):
    """The label follows from the town, which is the only useful column."""
    rng = np.random.default_rng(seed)
    towns = rng.choice(["Ayr", "Bath", "Cork"], n)
    columns = {"node": range(n), "town": towns, "age": rng.normal(40, 9, n)}
    frame = pd.DataFrame(columns | {"label": np.where(towns == "Bath", "yes", "no")})
    return gg.Graph.from_edges(range(n), range(n)), frame


def test_the_weighted_loss_and_its_gradient(device):
    scores, classes = np.random.default_rng(0).normal(size=(5, 3)), np.array([0, 2, 2, 1, 0])
    weights = np.array([0.5, 3.0, 0.0])

    def loss(at):
        return -np.mean(weights[classes] * log_softmax(at, axis=1)[range(5), classes])

    found = cross_entropy(
        backend_named(device), *(on(device, x) for x in (scores, classes, weights))
    )
    assert_close(found[0], [5 * loss(scores)])
    assert_close(found[1], numeric_gradient(loss, scores))


@pytest.mark.parametrize("kind", MODELS)
def test_class_weights_find_a_rare_class(kind):
    rare = np.arange(1000) < 30
    x = rare[:, None] + np.random.default_rng(0).normal(size=(1000, 2))
    g = gg.Graph.from_edges(range(1000), range(1000))
    plain, balanced, mapped = (
        kind(class_weight=weights, dropout=0).fit(g, x, rare.astype(int)).predict_proba(g, x)[:, 1]
        for weights in (None, "balanced", {1: 970 / 30})
    )
    assert np.mean(plain[rare] > 0.5) < 0.3 < 0.65 < np.mean(balanced[rare] > 0.5)
    assert_close(mapped, balanced, 0.02)


@pytest.mark.parametrize(
    ("weights", "message"),
    [("auto", "'balanced' or"), ({"maybe": 2}, "names 'maybe'"), ({"no": -1}, "at least 0")],
)
def test_bad_class_weights_are_named(weights, message):
    g, frame = people()
    with pytest.raises(ValueError, match=message):
        gg.gnn.SGC(class_weight=weights).fit(g, frame, frame)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pa.table, lambda f: f.astype({"town": "category"})]
)
def test_categories_become_indicators_that_carry_over_to_new_data(convert):
    (g, frame), (new, other) = people(), people(seed=1)
    model = gg.gnn.SGC().fit(g, convert(frame), frame)
    assert model.n_features_in_ == 4
    other.loc[other["town"] == "Ayr", "town"] = "Cork"
    assert model.predict(new, convert(other)).tolist() == other["label"].tolist()
    unseen, missing = (model.transform(new, other.assign(town=town)) for town in ("Ely", ""))
    assert_equal(unseen, missing)


def test_text_that_is_no_category_is_refused():
    g, frame = people()
    with pytest.raises(ValueError, match="60 different texts"):
        gg.gnn.SGC().fit(g, frame.assign(bio=[f"I am {i}" for i in range(60)]), frame)
    with pytest.raises(ValueError, match="numbers as text"):
        gg.gnn.SGC().fit(g, frame.assign(size=["1.5", "2", "?"] * 20), frame)
    coded = frame.assign(zone=pd.Categorical([10, 20, 30] * 20))
    assert gg.gnn.SGC().fit(g, coded, frame).n_features_in_ == 7


@pytest.mark.parametrize("kind", MODELS)
def test_a_saved_network_predicts_the_same(kind, tmp_path):
    g, frame = people()
    model = kind(max_epochs=5, class_weight={"yes": 2}).fit(g, frame, frame, validation=0.2)
    model.save(tmp_path / "model.npz")
    loaded = gg.gnn.load(tmp_path / "model.npz")
    assert loaded.get_params() == model.get_params()
    assert_equal(loaded.predict_proba(g, frame), model.predict_proba(g, frame))
    assert loaded.predict(g, frame).tolist() == model.predict(g, frame).tolist()
    assert_equal(loaded.validation_loss_curve_, model.validation_loss_curve_)


def test_the_first_format_keeps_opening():
    g, frame = people(seed=1)
    model = gg.gnn.load(Path(__file__).with_name("format1.npz"))
    assert model.predict(g, frame).tolist() == frame["label"].tolist()


def test_a_file_that_is_no_network_is_refused_without_running_it(tmp_path):
    good, path = Path(__file__).with_name("format1.npz"), tmp_path / "model.npz"
    arrays = dict(np.load(good))
    later = json.dumps(json.loads(arrays["gpugraph"].tobytes()) | {"format": 2}).encode()
    for change, message in [
        ({"means": np.array([print], object)}, "allow_pickle"),
        ({"layer_0_1": np.zeros(9)}, "shapes"),
        ({"gpugraph": np.frombuffer(later, np.uint8)}, "upgrade gpugraph"),
    ]:
        np.savez(path, **arrays | change)
        with pytest.raises(ValueError, match=message):
            gg.gnn.load(path)
    for damaged in (good.read_bytes()[:300], pickle.dumps(print)):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="not a saved network"):
            gg.gnn.load(path)


def test_the_command_saves_a_network_and_applies_it_to_a_new_graph(run, tmp_path):
    for name, (g, frame) in (("old", people()), ("new", people(40, 1))):
        gg.write_graph(g, tmp_path / f"{name}.csv")
        frame.to_csv(tmp_path / f"{name}_nodes.csv", index=False)
    line = "classify old.csv --features old_nodes.csv --labels old_nodes.csv -o a.csv"
    assert not run(f"{line} --model sgc --balanced --save m.npz").status
    line = "classify new.csv --features new_nodes.csv --load m.npz -o b.csv"
    assert not run(line).status
    assert pd.read_csv(tmp_path / "b.csv")["label"].tolist() == frame["label"].tolist()
    assert "test accuracy: 100.0% of 40" in run(f"{line} --labels new_nodes.csv").text
    assert "--hops is for training" in run(f"{line} --hops 1").status
    assert "pass --labels" in run("classify new.csv --features new_nodes.csv -o b.csv").status
