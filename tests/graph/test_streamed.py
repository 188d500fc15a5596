"""Graphs that are larger than the device, or than the usual way of building allows."""

import sys
from contextlib import contextmanager

import numpy as np
import pytest

import gpugraph as gg
from gpugraph.graph import generators, lean_build, streamed
from tests.support import KINDS, assert_close, assert_equal, random_networkx


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_blocks_smaller_than_a_row_give_the_same_results(directed, weighted, device, monkeypatch):
    monkeypatch.setattr(streamed, "_LARGEST_BLOCK", 400)
    g = gg.Graph.from_networkx(random_networkx(60, 110, directed, weighted, 1))
    both = gg.streamed(g, device), g
    for function in (gg.pagerank, gg.katz_centrality, gg.eigenvector_centrality, gg.degree):
        assert_close(*map(function, both))
    assert_equal(*map(gg.connected_components, both))
    if not directed:
        assert_close(*(gg.fastrp(x, dim=4, seed=0) for x in both), 1e-4)
        assert_close(*(gg.prone(x, dim=4, seed=0) for x in both), 1e-3)


@contextmanager
def pool_limited_to(size, backend):
    """Make CuPy fail if it needs more than `size` further bytes."""
    if type(backend).__name__ != "CudaBackend" or not backend.reset_peak_memory():
        yield
        return
    pool = sys.modules["cupy"].get_default_memory_pool()
    before = pool.get_limit()
    pool.set_limit(pool.total_bytes() + size)
    try:
        yield
    finally:
        pool.set_limit(before)


@pytest.mark.heavy
def test_a_graph_of_four_times_the_budget(device, tmp_path):
    g = gg.stochastic_block_model([800, 800], [[0.9, 0.3], [0.3, 0.9]], seed=0)
    gg.write_graph(g, tmp_path / "g.arrow")
    jobs = gg.pagerank, gg.katz_centrality, lambda x: gg.laplacian_eigenpairs(x, 2)[0]
    expected = [job(g) for job in jobs]
    large = gg.streamed(tmp_path / "g.arrow", device)
    budget = g.storage.matrix.indices.nbytes // 4
    with gg.config(memory=budget), pool_limited_to(budget, large.storage.backend):
        if device != "cpu":
            with pytest.raises(MemoryError, match=r"gg\.streamed"):
                g.to(device)
        for job, values in zip(jobs, expected, strict=True):
            assert_close(job(large), values)


def test_other_jobs_and_files_are_refused(tmp_path):
    g = gg.grid_graph(3, 3)
    for job in (gg.triangles, gg.betweenness_centrality, gg.label_propagation):
        with pytest.raises(TypeError, match="streamed"):
            job(gg.streamed(g, "cpu"))
    gg.write_graph(g, tmp_path / "g.csv")
    with pytest.raises(ValueError, match="not a native file"):
        gg.streamed(tmp_path / "g.csv", "cpu")


@pytest.mark.parametrize("directed", [False, True])
def test_drawing_twice_builds_the_same_graph(directed, device, monkeypatch):
    usual = gg.rmat(9, directed=directed, seed=3)
    monkeypatch.setattr(generators, "_MOST_BYTES_TO_SORT", 0)
    monkeypatch.setattr(lean_build, "_ENTRIES_AT_ONCE", 700)  # less than the hub's row
    lean = gg.rmat(9, directed=directed, seed=3, device=device).to("cpu")
    assert lean.n_edges == usual.n_edges
    for name in ("offsets", "indices"):
        assert np.array_equal(*(getattr(x.storage.matrix, name) for x in (lean, usual)))
