"""Large graphs on a GPU, against the same loops written with cupyx and cuSPARSE."""

from collections.abc import Iterator
from functools import partial
from operator import matmul
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check, check_close, steps_taken
from benchmarks.timing import race
from gpugraph.bench.timing import Timed, unprepared
from gpugraph.kernels.product import SparseProduct
from gpugraph.linalg import Operator

_PAGERANK_STEPS = 20


def _against(job: str, ours: Timed, peer: str, theirs: Timed, calls: int = 1) -> Row:
    return Row(job, 1e3 * ours.seconds / calls, "ms", peer, 1e3 * theirs.seconds / calls, 1)


def _repeat(times: int, a: Any, x: Any) -> Any:
    for _ in range(times):
        product = matmul(a, x)
    return product


def gpu_products(setting: Setting) -> Iterator[Row]:
    import cupy

    for scale, dtype, columns in [
        (24, "float64", ()),
        (24, "float32", ()),
        (20, "float32", (8,)),
        (20, "float32", (64,)),
    ]:
        name, g = setting.rmat(scale, dtype)
        x = cupy.random.default_rng(0).random((g.n_nodes, *columns), dtype=dtype)
        matrices = Operator(g.storage.backend, SparseProduct(g.storage.matrix)), g.to_sparse()
        ours, theirs = race(*(partial(_repeat, 10, a, x) for a in matrices), repeats=2)
        check_close(ours.result.ravel()[::7], theirs.result.ravel()[::7], 1e-5)
        job = (
            f"Our kernel times {f'{columns[0]} columns' if columns else 'vector'}, {name}, {dtype}"
        )
        yield _against(job, ours, "cuSPARSE", theirs, calls=10)


def _cupyx_pagerank(a: Any) -> Any:
    import cupy

    n, degrees = a.shape[0], cupy.diff(a.indptr).astype(a.dtype)
    share, x = 0.85 / cupy.maximum(degrees, 1), cupy.full(n, 1 / n, a.dtype)
    for _ in range(_PAGERANK_STEPS):
        y = a @ (x * share)
        y += (1 - y.sum()) / n
        float(abs(y - x).sum())
        x = y
    return x


def gpu_pagerank(setting: Setting) -> Iterator[Row]:
    for dtype in ("float64", "float32"):
        name, g = setting.rmat(24, dtype)
        ours, theirs = race(
            afresh(gg.pagerank, g, steps=_PAGERANK_STEPS),
            partial(_cupyx_pagerank, g.to_sparse()),
            repeats=2,
        )
        check_close(ours.result, theirs.result, 1e-5 if dtype == "float32" else 1e-12, order=1)
        job = f"PageRank step, {name}, {dtype}"
        yield _against(job, ours, "cupyx loop", theirs, _PAGERANK_STEPS)
        yield Row("... against the H100 aim", 1e3 * ours.seconds / _PAGERANK_STEPS, "ms", at_most=3)


def gpu_solvers(setting: Setting) -> Iterator[Row]:
    import cupy
    from cupyx.scipy.sparse.linalg import LinearOperator, cg, eigsh

    name, g = setting.rmat(24)
    a, ones = g.to_sparse(), cupy.ones(g.n_nodes)
    c = gg.eigenvector_centrality(g)
    rho = float(c @ (a @ c))
    ours, theirs = race(
        lambda: gg.eigenvector_centrality(unprepared(g)),
        lambda: eigsh(a, k=1, which="LA", ncv=8, tol=1e-8 * rho, v0=ones.copy()),
        repeats=2,
    )
    check_close(ours.result, abs(theirs.result[1][:, 0]), 1e-7)
    yield _against(f"Eigenvector centrality, {name}", ours, "cupyx eigsh", theirs)

    system = LinearOperator(a.shape, lambda x: x - (0.5 / rho) * (a @ x), dtype=a.dtype)
    ours, theirs = race(
        lambda: gg.katz_centrality(unprepared(g), alpha=0.5 / rho),
        lambda: cg(system, ones, rtol=1e-8),
        repeats=2,
    )
    check_close(ours.result, theirs.result[0], 1e-7)
    yield _against(f"Katz centrality, {name}", ours, "cupyx cg", theirs)


def _cupy_walks(a: Any, walks_per_node: int) -> Any:
    import cupy

    degrees, generator = cupy.diff(a.indptr), cupy.random.default_rng(0)
    nodes = cupy.tile(cupy.flatnonzero(degrees).astype(np.int32), walks_per_node)
    walks = cupy.empty((80, len(nodes)), np.int32)
    walks[0] = nodes
    for step in range(1, 80):
        choice = (generator.random(len(nodes)) * degrees[nodes]).astype(np.int32)
        walks[step] = nodes = a.indices[a.indptr[nodes] + choice]
    return walks.T


def gpu_walks(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(20)
    timings = race(
        lambda: gg.random_walks(unprepared(g), seed=0).rows,
        partial(_cupy_walks, g.to_sparse(), 10),
        lambda: gg.random_walks(unprepared(g), p=0.25, q=4, seed=0).rows,
        repeats=2,
    )
    ours, theirs, biased = (steps_taken(g, t.result) / t.seconds / 1e6 for t in timings)
    yield Row(f"Uniform walks, {name}, 10 x 80", ours, "M steps/s", "CuPy loop", theirs, 1)
    yield Row("... against the H100 aim", ours, "M steps/s", at_least=10_000)
    yield Row(f"Exact walks, p = 0.25, q = 4, {name}", biased, "M steps/s")


def gpu_deepwalk(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(20)
    walks, length = (max(stated >> setting.shrink, least) for stated, least in [(10, 3), (80, 8)])
    embed = afresh(gg.deepwalk, g, walks_per_node=walks, walk_length=length, seed=0)
    (timed,) = race(embed, repeats=1)
    (lock_free,) = race(afresh(gg.deepwalk, g, walks_per_node=walks, walk_length=length), repeats=1)
    z, linked = timed.result, gg.degree(g) > 0
    check(bool((z.any(axis=1) == linked).all()), "the zero vectors are not the isolated nodes")
    # R-MAT has no labels, but a node with one neighbour must end up close to that neighbour.
    a = g.to_sparse()
    leaves = (gg.degree(g) == 1).nonzero()[0]
    stems, z = a.indices[a.indptr[leaves]], z - z[linked].mean(axis=0)
    closer = ((z[leaves] * (z[stems] - z[stems[::-1]])).sum(axis=1) > 0).mean()
    # The few short walks of a shrunk run learn too little for that.
    check(
        closer > 0.8 or setting.shrink > 0,
        f"only {float(closer):.0%} of leaves are nearer their own neighbour",
    )
    yield Row(f"DeepWalk, {name}, {walks} x {length}", timed.seconds, "s", at_most=15)
    yield Row("... lock-free", lock_free.seconds, "s", at_most=1.5)
