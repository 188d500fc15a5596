"""Figures that others have published. docs/testing.md lists the files and their sources."""

import numpy as np
import pytest

import gpugraph as gg
from gpugraph.bench.quality import label_f1, read_labels
from tests.support import assert_close, to_scipy


@pytest.mark.parametrize(
    ("name", "options", "nodes", "edges", "loops", "directed", "weighted"),
    [
        ("formats/chesapeake.mtx", {}, 39, 170, 0, False, False),
        ("formats/west0067.mtx", {}, 67, 294, 2, True, True),
        ("formats/Ragusa16.mtx", {}, 24, 81, 10, True, True),
        ("formats/out.opsahl-powergrid", {}, 4941, 6594, 0, False, False),
        ("formats/out.foodweb-baydry", {}, 128, 2137, 0, True, True),
        ("formats/got-edges.csv", {}, 107, 352, 0, False, True),
        ("snap/ca-GrQc.txt.gz", {}, 5242, 14_496, 12, False, False),
        ("snap/wiki-Vote.txt.gz", {"directed": True}, 7115, 103_689, 0, True, False),
        ("snap/wiki-Vote.txt.gz", {"directed": False}, 7115, 100_762, 0, False, False),
    ],
)
@pytest.mark.heavy
def test_published_counts(device, data, name, options, nodes, edges, loops, directed, weighted):
    g = gg.read_graph(data / name, device=device, **options)
    assert (g.n_nodes, g.n_edges, g.directed, g.weighted) == (nodes, edges, directed, weighted)
    assert np.count_nonzero(to_scipy(g.to_sparse()).diagonal()) == loops


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("method", "name", "radius", "digits"),
    [
        ("power", "formats/out.opsahl-powergrid", 7.4831, 4),
        ("lanczos", "formats/out.opsahl-powergrid", 7.4831, 4),
        ("lanczos", "spatial/minnesota.txt.gz", 3.232397, 6),
    ],
)
def test_published_spectral_radius(device, data, method, name, radius, digits):
    g = gg.read_graph(data / name, device=device)
    c = gg.to_numpy(gg.eigenvector_centrality(g, method=method))
    assert round(c @ to_scipy(g.to_sparse()) @ c, digits) == radius


def assert_graphalytics_ranks(g, steps, path):
    nodes, expected = np.loadtxt(path, unpack=True)
    rank = gg.to_numpy(gg.pagerank(g, steps=steps))
    assert g.n_nodes == len(nodes)
    assert_close(rank[gg.to_numpy(g.index_of(nodes))], expected, atol=0, rtol=1e-4)


@pytest.mark.parametrize(("kind", "steps"), [("dir", 14), ("undir", 26)])
def test_graphalytics_pagerank(device, data, kind, steps):
    folder = data / "graphalytics" / "pr"
    rows = [line.split() for line in (folder / f"{kind}-input").read_text().splitlines()]
    arcs = np.array([(row[0], other) for row in rows for other in row[1:]], int)
    g = gg.Graph.from_edges(*arcs.T, directed=kind == "dir", device=device)
    assert_graphalytics_ranks(g, steps, folder / f"{kind}-output")


@pytest.mark.parametrize("kind", ["directed", "undirected"])
def test_graphalytics_examples(device, data, kind):
    stem = data / "graphalytics" / "example" / f"example-{kind}"
    g = gg.read_graph(f"{stem}.e", directed=kind == "directed", weight=False, device=device)
    assert_graphalytics_ranks(g, 2, f"{stem}-PR")


@pytest.mark.heavy
@pytest.mark.parametrize("deterministic", [False, True])
def test_deepwalk_classifies_cora(device, data, deterministic):
    g = gg.read_graph(data / "cora" / "edges.txt.gz", device=device)
    vectors = gg.to_numpy(gg.deepwalk(g, deterministic=deterministic, seed=0))
    assert label_f1(vectors, read_labels(g, data / "cora" / "nodes.csv"))[0] > 79
