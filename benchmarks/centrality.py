"""Centralities on rmat18, to a tolerance of 1e-8."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg, eigsh

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, check, check_close
from benchmarks.timing import race
from gpugraph.bench.peers import PEERS
from gpugraph.bench.timing import unprepared


def pagerank(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(18)
    peers = [peer for peer in PEERS if peer.job == "pagerank" and not peer.on_gpu]
    ours, *others = race(lambda: gg.pagerank(unprepared(g)), *(peer.prepare(g) for peer in peers))
    for peer, theirs in zip(peers, others, strict=True):
        ranks = theirs.result.scores() if peer.name == "NetworKit" else theirs.result
        check_close(ours.result, ranks, 2e-7, order=1)
        yield Row(f"PageRank, {name}", 1e3 * ours.seconds, "ms", peer.name, 1e3 * theirs.seconds, 3)


def eigenvector(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(18)
    a, start = g.to("cpu").to_sparse(), np.ones(g.n_nodes)
    ours, theirs = race(
        lambda: gg.eigenvector_centrality(unprepared(g)),
        lambda: eigsh(a, k=1, which="LA", ncv=8, tol=1e-8, v0=start),
    )
    check_close(ours.result, abs(theirs.result[1][:, 0]), 1e-7)
    job = f"Eigenvector centrality, {name}"
    yield Row(job, 1e3 * ours.seconds, "ms", "SciPy eigsh", 1e3 * theirs.seconds, 2)


def katz(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(18)
    a = g.to("cpu").to_sparse()
    alpha = 0.5 / eigsh(a, k=1, which="LA")[0][0]
    system = LinearOperator(a.shape, lambda x: x - alpha * (a @ x), dtype=a.dtype)
    ours, theirs = race(
        lambda: gg.katz_centrality(unprepared(g), alpha=alpha),
        lambda: cg(system, np.ones(g.n_nodes), rtol=1e-8),
    )
    check(theirs.result[1] == 0, "SciPy's cg did not converge")
    check_close(ours.result, theirs.result[0], 1e-7)
    job = f"Katz centrality, {name}"
    yield Row(job, 1e3 * ours.seconds, "ms", "SciPy cg", 1e3 * theirs.seconds, 2)
