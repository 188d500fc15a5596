"""What only large graphs meet, brought on in small ones by lowering the limits."""

import os
import subprocess
import sys
from inspect import signature

import numpy as np
import pytest

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.features.table import NAMES
from gpugraph.graph import generators
from gpugraph.kernels import sparse_algebra
from gpugraph.kernels.product import SparseProduct
from gpugraph.linalg import repeated_product
from gpugraph.linalg.matrices import SparseMatrix
from tests.across.every_kernel import KERNELS, results_of_every_kernel
from tests.support import assert_close, assert_equal, dense, edge_dict, on


@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_drawn_in_chunks_is_the_same(device, directed, monkeypatch):
    whole = gg.rmat(5, directed=directed, seed=0)
    monkeypatch.setattr(generators, "_EDGES_AT_ONCE", 100)
    assert edge_dict(gg.rmat(5, directed=directed, seed=0, device=device)) == edge_dict(whole)


@pytest.mark.parametrize("shape", [(1024,), (1024, 1)])
@pytest.mark.heavy
def test_moving_hot_columns_changes_no_bit(device, shape, monkeypatch):
    monkeypatch.setattr(repeated_product, "_FEWEST_COLUMNS", {1: 0, 32: 0})
    ends = np.arange(40_000) % 1024, np.random.default_rng(0).zipf(1.5, 40_000) * 77 % 1024
    matrix = gg.Graph.from_edges(
        *ends, directed=True, duplicates="count", device=device
    ).storage.matrix
    product, x = repeated_product.RepeatedProduct(matrix), np.random.default_rng(0).random(shape)
    expected = gg.to_numpy(SparseProduct(matrix)(on(device, x)))
    for _ in range(3):
        assert_equal(product(on(device, x)), expected)
    assert product._moved is not None


@pytest.mark.heavy
@pytest.mark.parametrize("sorts_rows", [False, True])
def test_pagerank_is_the_same_with_moved_columns(device, sorts_rows, monkeypatch):
    expected = gg.pagerank(gg.rmat(10, seed=0))
    monkeypatch.setattr(repeated_product, "_FEWEST_COLUMNS", {1: 0, 32: 0})
    monkeypatch.setattr(repeated_product, "_SORTS_ROWS", sorts_rows)
    monkeypatch.setattr(repeated_product, "_HOT_SHARE", 0)
    g = gg.rmat(10, seed=0, device=device)
    assert_close(gg.pagerank(g), expected, 1e-12)
    assert g.storage.adjacency()._product._moved is not None


@pytest.mark.parametrize("personalization", [None, {0: 1, 7: 3}])
def test_directions_in_float32_cost_pagerank_no_digits(personalization):
    g = gg.rmat(9, seed=0)
    a, v = (
        dense(g),
        np.full(512, 1.0) if personalization is None else np.bincount([0, 7, 7, 7], None, 512),
    )
    exact = np.linalg.solve(np.eye(512) - 0.85 * a / np.maximum(a.sum(axis=0), 1), v)
    found = gg.pagerank(g, personalization=personalization, tol=1e-14, return_info=True)
    assert abs(found.values - exact / exact.sum()).sum() < 1e-13
    assert found.steps < 45  # power iteration alone takes about 200


@pytest.mark.slow
def test_the_product_is_right_on_a_processor_without_fast_gathers(tmp_path):
    code = (
        "import gpugraph as gg, numpy as np; g = gg.rmat(10, seed=0); x = np.arange(1024.0);"
        "assert (g.storage.adjacency().operator @ x == g.to_sparse() @ x).all()"
    )
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | plain, check=True)


def test_columns_stay_if_they_are_read_evenly_or_memory_is_short(monkeypatch):
    monkeypatch.setattr(repeated_product, "_FEWEST_COLUMNS", {1: 0})
    even, skewed = gg.stochastic_block_model([1024], [[0.02]], seed=0), gg.rmat(12, seed=0)
    for g, memory in [(even, None), (skewed, "1MB")]:
        product = repeated_product.RepeatedProduct(g.storage.matrix)
        with gg.config(memory=memory):
            for _ in range(3):
                product(np.ones(g.n_nodes))
        assert product._moved is None


@pytest.mark.parametrize("leaves", [40_000, 1_000_000])
def test_pagerank_in_float32_converges_at_a_hub(leaves):
    star = gg.Graph.from_edges(np.zeros(leaves, int), np.arange(1, leaves + 1), dtype="float32")
    assert_close(gg.pagerank(star)[0], (0.85 + 0.15 / (leaves + 1)) / 1.85, 1e-4)


def _pairs(g):
    return np.stack([g.nodes[:20], g.nodes[20:40]], axis=1)


WIDE_JOBS = {
    "features": lambda g: gg.node_features(g, NAMES, k=8, seed=0).to_array(),
    "lengths": lambda g: gg.node_features(g, NAMES[7:11], k=8, lengths=True, seed=0).to_array(),
    "paths": lambda g: [
        gg.shortest_path_lengths(g, g.nodes[:2], weighted=w) for w in (False, True)
    ],
    "components": gg.connected_components,
    "eigenvalues": lambda g: gg.laplacian_eigenpairs(g, 3, method="lobpcg")[0],
    "links": lambda g: gg.link_features(
        g, _pairs(g), ["adamic_adar", "pair_distance", "katz_index", "rooted_pagerank"]
    ).to_array(),
    "top links": lambda g: gg.top_links(g, 2).rows,
    "split": lambda g: gg.split_edges(g, seed=0).negatives,
    "node2vec": lambda g: gg.node2vec(g, dim=16, q=2, walk_length=9, deterministic=True, seed=0),
    "line": lambda g: gg.line(g, dim=4, epochs=1, seed=0),
    "prone": lambda g: gg.prone(g, dim=4),
    "network": lambda g: (
        gg.gnn.GraphSAGE(4, max_epochs=2, random_state=0)
        .fit(g, np.eye(g.n_nodes), g.nodes % 2)
        .predict_proba(g, np.eye(g.n_nodes))
    ),
    "subtrees": lambda g: gg.compare.WeisfeilerLehmanKernel().fit_transform([g, g]),
    "shortest paths": lambda g: gg.compare.ShortestPathKernel().fit_transform([g, g]),
}


@pytest.mark.parametrize("job", WIDE_JOBS.values(), ids=WIDE_JOBS)
def test_64_bit_offsets_give_the_same_result(job, monkeypatch):
    def graph():
        source, target = np.random.default_rng(0).integers(50, size=(2, 300))
        return gg.Graph.from_edges(source, target, duplicates="count")

    narrow = job(graph())
    monkeypatch.setattr("gpugraph.kernels.csr.LARGEST_INT32_OFFSET", 0)
    assert graph().storage.matrix.offsets.dtype == np.int64
    assert_close(np.asarray(job(graph())), np.asarray(narrow), 1e-9)


def _offset_parameters(kernel):
    names = list(signature(kernel.function).parameters)[2:]
    return {place: name for place, name in enumerate(names) if name.endswith("offsets")}


def test_64_bit_offsets_reach_each_kernel_that_takes_offsets(device, monkeypatch):
    backend, expected = backend_named(device), results_of_every_kernel(device)
    narrow = {(k, name) for k in KERNELS for name in _offset_parameters(k).values()}
    assert len(narrow) > 40

    def launch(kernel, items, *args, original=backend.launch, **options):
        for place, name in _offset_parameters(kernel).items():
            if items and args[place].dtype == backend.xp.int64:
                narrow.discard((kernel, name))
        original(kernel, items, *args, **options)

    monkeypatch.setattr(backend, "launch", launch)
    monkeypatch.setattr("gpugraph.kernels.csr.LARGEST_INT32_OFFSET", 0)
    for found, wanted in zip(results_of_every_kernel(device), expected, strict=True):
        assert_close(found, wanted, 1e-5)
    assert sorted((kernel.function.__name__, name) for kernel, name in narrow) == []


def test_a_transpose_of_more_entries_than_a_key_can_number(device, monkeypatch):
    monkeypatch.setattr(sparse_algebra, "_MOST_PACKED", 4)
    ends = np.random.default_rng(0).integers(9, size=(2, 60))
    g = gg.Graph.from_edges(*ends, directed=True, duplicates="count", device=device)
    assert_equal(SparseMatrix(g.storage.matrix, 9).T @ on(device, np.eye(9)), dense(g).T)
