"""Figures that others have published. docs/testing.md lists the files and their sources."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, eigsh, splu

import gpugraph as gg
from benchmarks import link_quality, manifold
from benchmarks.compare import kernel_accuracy
from benchmarks.methods import cora_accuracy
from benchmarks.quality import label_f1, read_labels
from tests.devices import host_cupy
from tests.support import assert_close, assert_equal, to_scipy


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


def assert_graphalytics_components(g, path):
    nodes, expected = np.loadtxt(path, int, unpack=True)
    found = gg.to_numpy(gg.connected_components(g))[gg.to_numpy(g.index_of(nodes))]
    assert_equal(found[:, None] == found, expected[:, None] == expected)


def adjacency_lists(folder, kind, device):
    rows = [line.split() for line in (folder / f"{kind}-input").read_text().splitlines()]
    arcs = np.array([(row[0], other) for row in rows for other in row[1:]], int)
    nodes = sorted({int(node) for row in rows for node in row})
    return gg.Graph.from_edges(*arcs.T, directed=kind == "dir", nodes=nodes, device=device)


@pytest.mark.parametrize(("kind", "steps"), [("dir", 14), ("undir", 26)])
def test_graphalytics_pagerank(device, data, kind, steps):
    folder = data / "graphalytics" / "pr"
    g = adjacency_lists(folder, kind, device)
    assert_graphalytics_ranks(g, steps, folder / f"{kind}-output")


@pytest.mark.parametrize("kind", ["dir", "undir"])
def test_graphalytics_components(device, data, kind):
    folder = data / "graphalytics" / "wcc"
    assert_graphalytics_components(adjacency_lists(folder, kind, device), folder / f"{kind}-output")


@pytest.mark.parametrize("kind", ["directed", "undirected"])
def test_graphalytics_examples(device, data, kind):
    stem = data / "graphalytics" / "example" / f"example-{kind}"
    g = gg.read_graph(f"{stem}.e", directed=kind == "directed", weight=False, device=device)
    assert_graphalytics_ranks(g, 2, f"{stem}-PR")
    assert_graphalytics_components(g, f"{stem}-WCC")
    g, source = (
        gg.read_graph(f"{stem}.e", directed=g.directed, weight=3, device=device),
        2 - g.directed,
    )
    assert_graphalytics(g, gg.shortest_path_lengths(g, source), f"{stem}-BFS")
    assert_graphalytics(g, gg.shortest_path_lengths(g, source, weighted=True), f"{stem}-SSSP")
    if not g.directed:
        assert_graphalytics(g, gg.clustering_coefficient(g), f"{stem}-LCC")


def assert_graphalytics(g, values, path):
    nodes, expected = np.loadtxt(path, unpack=True)
    expected[expected == 2.0**63] = np.inf
    assert g.n_nodes == len(nodes)
    assert_close(gg.to_numpy(values)[gg.to_numpy(g.index_of(nodes))], expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["dir", "undir"])
def test_graphalytics_paths_and_clustering(device, data, kind):
    folder = data / "graphalytics"
    g = adjacency_lists(folder / "bfs", kind, device)
    assert_graphalytics(g, gg.shortest_path_lengths(g, 1), folder / "bfs" / f"{kind}-output")
    stem = folder / "sssp" / kind
    options = {"nodes": np.loadtxt(f"{stem}-input.v", int), "directed": kind == "dir"}
    g = gg.read_graph(f"{stem}-input.e", weight=3, device=device, **options)
    assert_graphalytics(g, gg.shortest_path_lengths(g, 1, weighted=True), f"{stem}-output")
    if kind == "undir":
        g = adjacency_lists(folder / "lcc", kind, device)
        assert_graphalytics(g, gg.clustering_coefficient(g), folder / "lcc" / "undir-output")


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "count", "clustering"), [("ca-GrQc", 48_260, 0.5296), ("wiki-Vote", 608_389, 0.1409)]
)
def test_published_triangles(device, data, name, count, clustering):
    g = gg.read_graph(data / "snap" / f"{name}.txt.gz", directed=False, device=device)
    assert gg.to_numpy(gg.triangles(g)).sum() == 3 * count
    assert round(gg.to_numpy(gg.clustering_coefficient(g)).mean(), 4) == clustering


@pytest.mark.heavy
def test_published_triangles_and_squares_of_the_power_grid(device, data):
    g = gg.read_graph(data / "formats" / "out.opsahl-powergrid", device=device)
    totals = gg.to_numpy(gg.graphlet_degrees(g)).sum(axis=0)
    assert totals[3] / 3 == 651
    assert totals[8] / 4 + totals[12] / 2 + 3 * totals[14] / 4 == 979


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "connection", "size"),
    [("ca-GrQc", "weak", 4158), ("wiki-Vote", "weak", 7066), ("wiki-Vote", "strong", 1300)],
)
def test_published_largest_components(device, data, name, connection, size):
    g = gg.read_graph(data / "snap" / f"{name}.txt.gz", directed=True, device=device)
    assert gg.largest_component(g, connection=connection).n_nodes == size


@pytest.mark.heavy
def test_published_algebraic_connectivity(device, data):
    g = gg.read_graph(data / "formats" / "out.opsahl-powergrid", device=device)
    assert_close(gg.laplacian_eigenpairs(g, 2, kind="unnormalized")[0], [0, 0.00075921], atol=5e-9)


@cache
def lowest_by_shift_invert(path):
    """The 16 lowest nonzero eigenvalues of each component, the largest component first."""
    adjacency = gg.read_graph(path).to_sparse().tocsr()
    labels, spectra = csgraph.connected_components(adjacency)[1], []
    for label in np.argsort(-np.bincount(labels)):
        part = adjacency[labels == label][:, labels == label]
        scale = sparse.diags_array(part.sum(axis=1) ** -0.5)
        matrix = sparse.eye_array(part.shape[0]) - scale @ part @ scale
        if part.shape[0] < 500:
            spectra.append(np.linalg.eigvalsh(matrix.toarray())[1:17])
        else:
            shifted = (matrix + 1e-6 * sparse.eye_array(part.shape[0])).tocsc()
            factors = splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
            inverse = LinearOperator(matrix.shape, factors.solve, dtype=float)
            spectra.append(np.sort(eigsh(matrix, 17, sigma=-1e-6, OPinv=inverse)[0])[1:])
    return spectra


@pytest.mark.heavy
@pytest.mark.parametrize(("dtype", "tol"), [("float64", 1e-8), ("float32", 1e-5)])
@pytest.mark.parametrize(
    "name", ["spatial/minnesota", "spatial/wing", "snap/ca-GrQc", "cora/edges"]
)
@pytest.mark.very_heavy
@pytest.mark.slow
def test_default_spectra_of_real_graphs(device, data, name, dtype, tol):
    path = data / f"{name}.txt.gz"
    whole, spectra = gg.read_graph(path, dtype=dtype, device=device), lowest_by_shift_invert(path)
    cases = [(whole, len(spectra), np.sort(np.concatenate(spectra))[:16])]
    if len(spectra) > 1:
        cases.append((gg.largest_component(whole), 1, spectra[0][:15]))
    for g, nulls, expected in cases:
        values, vectors = map(gg.to_numpy, gg.laplacian_eigenpairs(g, nulls + len(expected)))
        assert_close(values, np.r_[np.zeros(nulls), expected], atol=0, rtol=1e-3)
        residuals = to_scipy(gg.laplacian(g)) @ vectors - vectors * values
        assert np.linalg.norm(residuals, axis=0).max() <= tol
        assert_close(vectors.T.astype(float) @ vectors, np.eye(len(values)), atol=tol)


@pytest.mark.heavy
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.very_heavy
@pytest.mark.slow
def test_deepwalk_classifies_cora(device, data, deterministic):
    g = gg.read_graph(data / "cora" / "edges.txt.gz", device=device)
    vectors = gg.to_numpy(gg.deepwalk(g, deterministic=deterministic, seed=0))
    assert label_f1(vectors, read_labels(g, data / "cora" / "nodes.csv"))[0] > 79


def stands_in(device):
    return device == "stand-in" or (device != "cpu" and host_cupy.is_installed())


@pytest.mark.heavy
@pytest.mark.parametrize("name", link_quality.NODES)
@pytest.mark.slow
def test_published_link_aucs(device, data, name):
    if stands_in(device) and name != "USAir":
        pytest.skip("a stand-in for a GPU is slow, so one network is enough")
    means, margins = link_quality.published(name)
    gaps = link_quality.mean_aucs(data / "linkpred", name, device) - means
    assert (abs(gaps) <= margins).all(), gaps


@pytest.mark.heavy
@pytest.mark.very_heavy
@pytest.mark.slow
def test_gcn_reaches_its_published_accuracy_on_cora(device, data):
    seeds = 3 if stands_in(device) else 20
    assert cora_accuracy(data / "cora", device, gg.gnn.GCN, seeds) >= 81


@pytest.mark.slow
def test_netmf_reaches_its_published_f1_on_blogcatalog(data):
    g = gg.read_graph(data / "blogcatalog" / "edges.txt.gz")
    labels = read_labels(g, data / "blogcatalog" / "labels.csv")
    micro, macro = label_f1(gg.netmf(g), labels, labelled=0.1, splits=10, solver="liblinear")
    assert micro >= 37.3
    assert macro >= 21.9


@pytest.mark.slow
def test_recommendations_on_gowalla_reach_the_published_figures(data):
    """These are the figures of GF-CF (Shen et al., 2021). LightGCN has a recall of 0.1824."""
    b, test = (
        gg.read_graph(data / "gowalla" / f"{part}.csv.gz", bipartite=True)
        for part in ("train", "test")
    )
    links = gg.recommend(b, 20)
    assert gg.recall_at_k(links, test) == pytest.approx(0.1849, abs=3e-4)
    assert gg.ndcg_at_k(links, test) == pytest.approx(0.1518, abs=3e-4)


def test_a_label_without_examples_is_never_predicted():
    labels = np.eye(9, dtype=bool)[[*np.arange(399) % 8]]
    assert label_f1(0.2 * labels, labels)[0] > 90


@pytest.mark.slow
def test_mfa_recognises_the_orl_faces(data):
    def accuracy(model):
        return manifold.face_accuracy(data / "faces", model)

    raw = accuracy(None)
    assert raw == pytest.approx(84.6, abs=1.5)
    assert accuracy(gg.manifold.MFA()) >= 92
    assert accuracy(gg.manifold.MFA(form="kernel")) > raw + 3
    assert accuracy(gg.manifold.MFA(form="tensor")) > raw + 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", [gg.manifold.LDA, gg.manifold.MFA])
def test_varied_light_costs_the_tensor_form_less_than_the_linear_form(data, kind):
    linear, tensor = (
        manifold.face_accuracy(data / "faces", kind(form=form), training=2, lit=True)
        for form in ("linear", "tensor")
    )
    assert tensor > linear + 3


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "labels", "classes"),
    [("MUTAG", 3371, 3721, 7, {1: 125, -1: 63}), ("PROTEINS", 43_471, 81_044, 3, {1: 663, 2: 450})],
)
def test_tu_counts(data, name, nodes, edges, labels, classes):
    batch, y = gg.read_tu(data / "tu" / name)
    assert (batch.n_nodes, batch.n_edges, len(set(batch.node_labels))) == (nodes, edges, labels)
    assert dict(zip(*np.unique(y, return_counts=True), strict=True)) == classes


def test_subtrees_classify_mutag_as_published(data):
    """Shervashidze et al. (2011) report 82.05."""
    batch, y = gg.read_tu(data / "tu" / "MUTAG")
    kernels = [gg.compare.WeisfeilerLehmanKernel(n, normalize=True) for n in (1, 3)]
    assert kernel_accuracy([kernel.fit_transform(batch) for kernel in kernels], y, 1) > 81
