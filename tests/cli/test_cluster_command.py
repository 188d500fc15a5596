"""`gpugraph cluster` without `-k`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import gpugraph as gg
from tests.support import assert_equal


@pytest.fixture
def g(run, tmp_path):
    nx.to_pandas_edgelist(nx.les_miserables_graph()).to_csv(tmp_path / "novel.csv", index=False)
    return gg.read_graph(tmp_path / "novel.csv")


def test_it_prints_the_count_the_sizes_and_the_modularity(run, g):
    labels, outcome = gg.leiden(g), run("cluster novel.csv")
    sizes = " ".join(map(str, sorted(np.bincount(labels), reverse=True)))
    assert not outcome.status
    assert f"{labels.max() + 1} communities of 77 nodes\n  sizes:      {sizes}\n" in outcome.text
    assert f"modularity: {gg.modularity(g, labels):.4f}\n" in outcome.text


@pytest.mark.parametrize(
    ("flags", "method", "options"),
    [
        (
            "--seed 4 --n-iterations 1 --no-weight",
            gg.leiden,
            {"n_iterations": 1, "weighted": False},
        ),
        ("--method louvain --until-stable --seed 4", gg.louvain, {"n_iterations": None}),
        (
            "--objective cpm --resolution .4 --seed 4",
            gg.leiden,
            {"objective": "cpm", "resolution": 0.4},
        ),
        ("--method label_propagation --seed 4", gg.label_propagation, {}),
    ],
)
def test_it_writes_what_python_returns(run, g, flags, method, options):
    assert not run(f"cluster novel.csv -o out.csv {flags}").status
    table = pd.read_csv("out.csv")
    assert table["node"].tolist() == g.nodes.tolist()
    assert_equal(table["cluster"].to_numpy(), method(g, seed=4, **options))


def test_several_resolutions_give_a_column_and_a_panel_each(run, g):
    flags = "--resolution 0.5,1 --resolution 2 -o out.parquet --plot three.png"
    assert run(f"cluster novel.csv {flags}").text.count("modularity:") == 3
    table = pd.read_parquet("out.parquet")
    assert list(table) == ["node", "cluster_0.5", "cluster_1", "cluster_2"]
    assert_equal(table["cluster_2"].to_numpy(), gg.leiden(g, resolution=2))
    assert not run("cluster novel.csv --plot one.png").status
    assert imread("three.png").shape[1] == 3 * imread("one.png").shape[1]


def test_it_goes_on_from_the_output_for_an_older_graph(run, g):
    older = pd.DataFrame({"node": ["Gone", *g.nodes[:5:-1]], "cluster": np.arange(72) // 20})
    older.to_csv("older.csv", index=False)
    flags = "--method label_propagation --start older.csv -o out.csv"
    assert not run(f"cluster novel.csv {flags}").status
    found = pd.read_csv("out.csv")["cluster"].to_numpy()
    assert_equal(found, gg.label_propagation(g, start=older))
    assert (found != gg.label_propagation(g)).any()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--resolution -1", "--resolution must be at least 0"),
        ("--resolution 1,x", "--resolution takes numbers"),
        ("-k 2 --resolution 2", "--resolution is not an option of spectral clustering"),
        ("-k 2 --method leiden", "--n-clusters is not an option of --method leiden"),
        ("--objective ratio_cut", "not an objective of --method leiden"),
        ("--method spectral", "needs the number of clusters"),
        ("--until-stable --n-iterations 3", "contradict each other"),
        ("--scheduler local", "clustering by leiden needs a local graph"),
    ],
)
def test_flags_that_do_not_fit_are_refused(run, flags, message):
    assert message in run(f"cluster in.csv {flags}").status
