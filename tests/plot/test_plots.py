import sys
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.metrics import roc_curve

import gpugraph as gg
from gpugraph.plot import flattening
from tests.support import assert_close, assert_equal, on

RANDOM = np.random.default_rng


@pytest.fixture(autouse=True)
def _closing_figures():
    yield
    plt.close("all")


def drawn(ax, kind):
    return next(each for each in ax.collections if isinstance(each, kind))


def legend(ax):
    key = ax.get_legend()
    return dict(zip((text.get_text() for text in key.get_texts()), key.legend_handles, strict=True))


def colour_at(ax, x, y):
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return np.asarray(ax.figure.canvas.buffer_rgba())[-row, column, :3] / 255


def share_beside_their_like(ax):
    dots = drawn(ax, PathCollection)
    places, colours = np.asarray(dots.get_offsets()), dots.get_facecolors()
    return (colours[KDTree(places).query(places, 2)[1][:, 1]] == colours).all(axis=1).mean()


@pytest.mark.parametrize("count", [20, 1_000_000])
def test_points_have_their_class_colour_at_any_count(count):
    classes = np.arange(count) % 2
    points = RANDOM(0).normal(size=(count, 2)) + [10, 20] * classes[:, None]
    points[:2] = [[0, 0], [10, 20]]
    ax = gg.plot.embedding(points, np.array(["a", "b"])[classes])
    for name, point in zip("ab", points, strict=False):
        np.testing.assert_allclose(colour_at(ax, *point), legend(ax)[name].get_color(), atol=0.03)
    assert_equal(colour_at(ax, 0, 20), [1, 1, 1])
    assert len(drawn(ax, PathCollection).get_offsets()) <= 20


@pytest.mark.parametrize("count", [9, 90, 300])
@pytest.mark.heavy
@pytest.mark.very_heavy
def test_long_vectors_are_flattened_with_their_classes_together(device, count, monkeypatch):
    monkeypatch.setattr(flattening, "_FITTED_SAMPLES", 100)
    classes = np.arange(count) % 3
    points = RANDOM(0).normal(size=(count, 40)) + 20 * np.eye(40)[classes]
    assert share_beside_their_like(gg.plot.embedding(on(device, points), on(device, classes))) == 1


def test_the_key_stays_short_and_text_stays_text():
    labels = [f"class {i}" for i in range(40)] + ["$\\x$", "$\\x$", "_b", "_b", None]
    ax = gg.plot.embedding(RANDOM(0).random((45, 2)), labels)
    ax.figure.canvas.draw()
    assert len(legend(ax)) == 20
    assert {"\\$\\x\\$", "_b", "24 smaller", "no label"} < legend(ax).keys()


@pytest.mark.parametrize("side", [6, 24])
@pytest.mark.heavy
def test_a_grid_is_laid_out_as_a_grid(device, side, monkeypatch):
    monkeypatch.setattr("gpugraph.plot.drawing._MOST_STEPS", 20)
    g = gg.grid_graph(side, side, device=device)
    ax = gg.plot.graph(g, values=on(device, np.arange(side**2)))
    places = np.asarray(drawn(ax, PathCollection).get_offsets())
    true = np.stack(np.divmod(np.arange(side**2), side), axis=1)
    assert spearmanr(pdist(places), pdist(true)).statistic > 0.95
    assert len(drawn(ax, LineCollection).get_segments()) == g.n_edges


def test_frames_and_mappings_are_matched_on_ids(device):
    g = gg.Graph.from_edges(["a", "b"], ["b", "c" * 90], device=device)
    places = {"c" * 90: (2, 0), "b": (1, 1), "a": (0, 0)}
    for labels in (pd.DataFrame({"node": ["b", "a"], "k": ["12", "3"]}), {"b": "12", "a": "3"}):
        ax = gg.plot.graph(g, labels, positions=places)
        assert list(legend(ax)) == ["3", "12", "no label"]
        np.testing.assert_allclose(colour_at(ax, 1, 1), legend(ax)["12"].get_color(), atol=0.03)
        assert len(ax.texts[2].get_text()) < 30
    ax = gg.plot.graph(g, values=gg.to_frame(g, np.array([1, 3, 2]))[::-1], positions=places)
    assert_equal(drawn(ax, PathCollection).get_offsets()[-1].data, [1, 1])
    ax = gg.plot.embedding(pd.DataFrame({"node": [100], "x": [1], "y": [2]}))
    assert_equal(drawn(ax, PathCollection).get_offsets().data, [[1, 2]])


def test_a_measure_with_gaps_gets_a_scale(run):
    rows = (f"{i};{i % 7};{f'{i},5' if i else 'NA'}\n" for i in range(60))
    Path("x.csv").write_text("a;b;price\n" + "".join(rows))
    assert not run("reduce x.csv --label price -o out.csv --plot plot.svg").status
    assert "legend" not in Path("plot.svg").read_text()


def test_communities_are_drawn_apart():
    g = gg.stochastic_block_model([200] * 4, 0.05 * np.eye(4) + 0.002, seed=0)
    assert share_beside_their_like(gg.plot.graph(g, np.arange(800) // 200)) > 0.97


def test_edges_join_the_given_positions_and_skewed_values_get_a_log_scale():
    g = gg.Graph.from_edges(["a", "c"], ["b", "b"], directed=True)
    ax = gg.plot.graph(g, values=[1, 2, 1e6], positions=[[0, 0], [1, 0], [1, 5]])
    assert_equal(drawn(ax, LineCollection).get_segments(), [[[0, 0], [1, 0]], [[1, 5], [1, 0]]])
    assert ax.figure.axes[1].get_yscale() == "log"


@pytest.mark.parametrize(
    "graph",
    [nx.empty_graph(1), nx.empty_graph(3), nx.empty_graph(600), nx.DiGraph([(0, 0), (1, 2)])],
)
def test_odd_graphs_get_distinct_places(graph):
    g = gg.Graph.from_networkx(graph)
    places = drawn(gg.plot.graph(g, values=gg.degree(g)), PathCollection).get_offsets()
    assert len(np.unique(np.asarray(places), axis=0)) == g.n_nodes
    assert np.isfinite(places).all()


@pytest.mark.parametrize("points", [[[1]], [[1, 2, 3]], np.eye(3)[:2], np.ones((50, 3))])
def test_odd_points_are_all_drawn(points):
    assert drawn(gg.plot.embedding(points), PathCollection).get_offsets().count() == 2 * len(points)


def test_the_gap_counts_the_communities():
    g = gg.stochastic_block_model([50] * 4, 0.3 * np.eye(4) + 0.03, seed=0)
    assert "after 4 eigenvalues" in gg.plot.spectrum(gg.laplacian_eigenpairs(g, 10)[0]).get_title()


def test_the_roc_curve_is_scikit_learns(device):
    true, false = RANDOM(0).integers(3, 12, 40), RANDOM(1).integers(0, 8, 70)
    corners = gg.plot.roc(on(device, true), on(device, false)).lines[0].get_xydata()
    expected = roc_curve(np.arange(110) < 40, [*true, *false], drop_intermediate=False)[:2]
    assert_close(np.unique(corners, axis=0), np.transpose(expected))


def test_long_curves_are_thinned_and_keep_their_area():
    true, false = RANDOM(0).normal([[1], [0]], size=(2, 1_000_000))
    ax = gg.plot.roc({"worse": false[::-1], "better": true}, {"better": false, "worse": false})
    x, y = ax.lines[0].get_data()
    assert list(legend(ax)) == ["better: AUC 0.760", "worse: AUC 0.500"]
    assert np.trapezoid(y, x) == pytest.approx(gg.roc_auc(true, false), abs=1e-5)
    steps, means = gg.plot.loss(np.arange(1.0, 1e6)).lines[0].get_data()
    assert_close(means, steps)
    assert len(x) + len(steps) < 10_000


def test_losses_come_from_what_was_trained():
    g = gg.grid_graph(2, 3)
    trained = gg.train_embedding(g, dim=2, steps=5, seed=0)
    assert_close(gg.plot.loss(trained).lines[0].get_ydata(), trained.losses)
    model = gg.gnn.GCN(2, max_epochs=4).fit(g, np.eye(6), [0, 1] * 3, validation=[4, 5])
    ax = gg.plot.loss(model)
    assert list(legend(ax)) == ["training", "validation"]
    assert_close(ax.lines[1].get_ydata(), model.validation_loss_curve_)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gg.plot.embedding(np.eye(2), [1]), "labels has 1 entries for 2"),
        (lambda: gg.plot.embedding(np.eye(2), [0.5, 1]), "pass values="),
        (lambda: gg.plot.embedding(np.eye(2), values=["a", "b"]), "as labels="),
        (lambda: gg.plot.embedding([[0, np.nan]]), "nan"),
        (lambda: gg.plot.graph(gg.grid_graph(1, 3), positions=np.eye(3)), "two columns"),
        (lambda: gg.plot.graph(nx.path_graph(2)), "takes a gpugraph.Graph"),
        (lambda: gg.plot.spectrum(gg.laplacian_eigenpairs(gg.grid_graph(1, 3), 2)), "a tuple"),
        (lambda: gg.plot.roc({"a": [1]}, {"b": [0]}), "negative has"),
        (lambda: gg.plot.loss(gg.gnn.GCN()), "fit a network first"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("features in.csv -o out.csv --features pagerank", "pagerank"),
        ("embed in.csv -o out.csv --method eigenmaps --dim 2", "dimension 1"),
        ("spectrum in.csv", "Widest gap"),
        ("cluster in.csv -k 2 -o out.csv", "edges"),
        ("links grid.csv --evaluate --score jaccard,pair_distance -k 1", "pair_distance: AUC"),
        (
            "classify grid.csv --features x.csv --labels x.csv -o out.csv --validation 0.2",
            "validation",
        ),
        ("reduce x.csv -o out.csv", "odd"),
    ],
)
def test_commands_draw(run, command, words):
    gg.write_graph(gg.grid_graph(5, 5), "grid.csv")
    rows = (f"{i},{i % 3},{i % 4},{['even', 'odd'][i % 2]}\n" for i in range(25))
    Path("x.csv").write_text("node,a,b,label\n" + "".join(rows))
    assert not run(f"{command} --plot plot.svg").status
    assert words in Path("plot.svg").read_text()


def test_a_plot_that_cannot_be_made_stops_the_command_before_its_work(run, monkeypatch):
    assert "end it in .png" in run("cluster in.csv -k 2 -o out.csv --plot plot.doc").status
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "pip install matplotlib" in run("cluster in.csv -k 2 -o out.csv --plot a.png").status
    assert not Path("out.csv").exists()


def test_a_drawing_shows_size_weight_and_direction():
    g = gg.Graph.from_edges([0, 1], [1, 2], [1.0, 9.0], directed=True)
    ax = gg.plot.graph(g, [0, 0, 1], sizes={0: 1, 1: 4, 2: 2}, positions=[[0, 0], [1, 0], [1, 2]])
    lines, arrows, dots = ax.collections
    widths = {
        tuple(ends[0]): w
        for ends, w in zip(lines.get_segments(), lines.get_linewidths(), strict=True)
    }
    assert widths[1, 0] > 3 * widths[0, 0]
    assert sorted(zip(arrows.U, arrows.V, strict=True)) == [(0, 1), (1, 0)]
    assert dots.get_offsets().tolist() == [[0, 0], [1, 2], [1, 0]]
    assert (np.diff(dots.get_sizes()) > 0).all()
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 2


@pytest.mark.parametrize("inches", [3, 9])
def test_the_most_important_nodes_are_named_without_overlap(inches):
    g = gg.Graph.from_networkx(nx.les_miserables_graph())
    ax = gg.plot.graph(g, sizes=gg.pagerank(g), n_names=77, names={"Valjean": "24601"})
    ax.figure.set_size_inches(inches, inches)
    ax.figure.canvas.draw()
    shown = [text for text in ax.texts if text.get_visible()]
    boxes = [text.get_window_extent() for text in shown]
    assert [text.get_text() for text in shown[:2]] == ["24601", "Marius"]
    assert 2 * inches < len(shown) < 77
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
