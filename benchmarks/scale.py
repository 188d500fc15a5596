"""One machine, full: a billion edges, growth with size, and products past the cache."""

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check, check_close, run_alone
from benchmarks.timing import race
from gpugraph.backend import HOST
from gpugraph.bench.bandwidth import copy_bandwidth, product_traffic
from gpugraph.graph import Storage
from gpugraph.graph.ids import NodeIndex
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.product import SparseProduct
from gpugraph.linalg.repeated_product import RepeatedProduct


def half_a_billion(setting: Setting) -> Iterator[Row]:
    scale = 25 - setting.shrink
    seconds, peak = run_alone(
        setting,
        "def work(scale):\n"
        "    g = gg.rmat(scale, seed=0, device='cpu'); rank = gg.pagerank(g)\n"
        "    hub, parts = int(rank.argmax()), gg.connected_components(g)\n"
        "    return rank, parts == parts[hub], gg.shortest_path_lengths(g, hub)\n"
        "work(12)",
        f"rank, beside_hub, hops = work({scale})",
        "abs(rank.sum() - 1) < 1e-9 and np.array_equal(beside_hub, np.isfinite(hops))",
    )
    yield Row(f"Build, PageRank, components and BFS, rmat{scale}", seconds, "s")
    yield Row("... peak memory", peak, "GB", at_most=16)


def a_billion(setting: Setting) -> Iterator[Row]:
    scale = 26 - setting.shrink
    seconds, peak = run_alone(
        setting,
        "def work(scale):\n"
        "    g = gg.rmat(scale, seed=0, device='cpu'); rank = gg.pagerank(g)\n"
        "    return rank, gg.connected_components(g), gg.degree(g) == 0\n"
        "work(12)",
        f"rank, parts, alone = work({scale})",
        "abs(rank.sum() - 1) < 1e-9 and (np.bincount(parts) == 1).sum() == alone.sum()",
    )
    yield Row(f"Build, PageRank and components, rmat{scale}", seconds, "s")
    yield Row("... peak memory", peak, "GB", at_most=16)


def _linear_jobs(g: gg.Graph) -> dict[str, Callable[[], Any]]:
    hub, scale = int(gg.degree(g).argmax()), g.n_nodes.bit_length() - 1
    return {
        "R-MAT and building": partial(gg.rmat, scale, seed=0, device="cpu"),
        "PageRank": afresh(gg.pagerank, g),
        "Eigenvector centrality": afresh(gg.eigenvector_centrality, g),
        "Katz centrality": afresh(gg.katz_centrality, g),
        "Components": afresh(gg.connected_components, g),
        "One BFS": afresh(gg.shortest_path_lengths, g, hub),
        "Core numbers": afresh(gg.core_number, g),
        "Uniform walks, 1 x 40": afresh(gg.random_walks, g, walks_per_node=1, walk_length=40),
    }


def _allocated(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def growth(setting: Setting) -> Iterator[Row]:
    (first, small), (last, large) = setting.rmat(18), setting.rmat(22)
    more = large.n_edges / small.n_edges
    for (name, before), after in zip(
        _linear_jobs(small).items(), _linear_jobs(large).values(), strict=True
    ):
        before()
        memory = _allocated(after) / _allocated(before) / more
        short, long = race(before)[0], race(after, repeats=2, warm_up=False)[0]
        job = f"{name}, {first} to {last}, time per edge"
        yield Row(job, long.seconds / short.seconds / more, "x", at_most=3)
        yield Row("... memory per edge", memory, "x", at_most=1)


def working_memory(setting: Setting) -> Iterator[Row]:
    """The jobs that hold arrays as long as the edges. Their results are counted too."""
    name, g = setting.rmat(18)
    arcs = gg.rmat(18 - setting.shrink, seed=0, directed=True, device="cpu")
    for job, graph, function in (
        ("PageRank", g, gg.pagerank),
        ("PageRank, directed", arcs, gg.pagerank),
        ("Katz centrality, directed", arcs, gg.katz_centrality),
        ("Strong components", arcs, partial(gg.connected_components, connection="strong")),
        ("Triangles", g, gg.triangles),
        ("Orbits of 4 nodes", g, gg.graphlet_degrees),
        ("Largest component", g, gg.largest_component),
        ("Splitting edges", g, partial(gg.split_edges, seed=0)),
        ("Laplacian as a matrix", g, gg.laplacian),
    ):
        call, matrix = afresh(function, graph), graph.storage.matrix
        call()
        size = matrix.offsets.nbytes + matrix.indices.nbytes + graph.nodes.nbytes
        yield Row(f"{job}, {name}, memory allocated", _allocated(call) / size, "x the graph")


def product_past_the_cache(setting: Setting) -> Iterator[Row]:
    import torch

    torch.set_num_threads(setting.threads)
    name, g = setting.rmat(22)
    matrix, x = g.storage.matrix, np.random.default_rng(0).random(g.n_nodes)
    offsets, indices = torch.from_numpy(matrix.offsets), torch.from_numpy(matrix.indices)
    ones = torch.ones(matrix.n_entries, dtype=torch.float64)
    with warnings.catch_warnings(action="ignore"):
        peer = torch.sparse_csr_tensor(offsets, indices, ones, (g.n_nodes, g.n_nodes))
    moved = RepeatedProduct(matrix, symmetric=True)
    reordering, ours, plain, theirs = race(
        partial(moved._move, g.n_nodes),
        partial(moved, x),
        partial(SparseProduct(matrix), x),
        lambda: peer @ torch.from_numpy(x),
    )
    check_close(ours.result, theirs.result, 1e-12)
    job = f"Sparse times vector, {name}"
    yield Row(job, 1e3 * ours.seconds, "ms", "PyTorch CSR", 1e3 * theirs.seconds, 1.5)
    yield Row(
        "... without reordering", 1e3 * plain.seconds, "ms", "PyTorch CSR", 1e3 * theirs.seconds
    )
    yield Row("... the reordering", 1e3 * reordering.seconds, "ms")
    traffic, bandwidth = product_traffic(g), copy_bandwidth(HOST)
    yield Row("... copy bandwidth", bandwidth / 1e9, "GB/s")
    yield Row("... share of it", 100 * traffic / ours.seconds / bandwidth, "%", at_least=30)


def past_32_bits(setting: Setting) -> Iterator[Row]:
    """Disjoint cliques, whose answers are known, with the last ones beyond entry 2^31."""
    size = 1024
    cliques = (1 << 31 - setting.shrink) // (size * (size - 1)) + 2
    n, within = cliques * size, np.nonzero(~np.eye(size, dtype=bool))[1].astype(np.int32)
    HOST.require_memory(4 * n * size, "the cliques", "pass --shrink")
    indices = (np.arange(0, n, size, dtype=np.int32)[:, None] + within).ravel()
    matrix = Csr(HOST, np.arange(n + 1) * (size - 1), indices, None)
    g = gg.Graph(
        Storage(NodeIndex.numbered(HOST, n), matrix, len(indices) // 2, False, np.dtype(float))
    )
    last, pair, block = n - 1, [(n - 2, n - 1)], np.arange(n) // size
    hops = np.where(block == cliques - 1, np.arange(n) != last, np.inf)
    answers: dict[str, Callable[[], Any]] = {
        "PageRank": lambda: np.allclose(gg.pagerank(g, steps=2), 1 / n, atol=0),
        "components": lambda: np.array_equal(gg.connected_components(g), block),
        "BFS": lambda: np.array_equal(gg.shortest_path_lengths(g, last), hops),
        "cores": lambda: (gg.core_number(g) == size - 1).all(),
        "common neighbours": lambda: gg.common_neighbors(g, pair)[0] == size - 2,
        "pair distance": lambda: gg.pair_distance(g, pair)[0] == 1,
        "walks": lambda: (
            np.ptp(gg.random_walks(g, walks_per_node=1, walk_length=4, q=2).rows // size, axis=1)
            == 0
        ).all(),
    }
    for name, answer in answers.items():
        timed = race(answer, repeats=1, warm_up=False)[0]
        check(timed.result, f"{name} is wrong with {len(indices):,} entries")
        yield Row(f"{len(indices):,} entries, {name}, first call", timed.seconds, "s")
