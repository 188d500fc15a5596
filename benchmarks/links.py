"""Link scores and recommendations, against SciPy."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check, edge_ends
from benchmarks.structure import SOURCES, linked_sample
from benchmarks.timing import race
from gpugraph.backend.threads import parallel_map
from gpugraph.bench.peers import top_products

PAIRS = 1_000_000
KATZ_TOL = 1e-6
TOP = 10
_PAIRS_PER_BLOCK = 10_000
_ROWS_PER_BLOCK = 256
_TARGETS_PER_SOURCE = 1000
_LEAVES = 100_000


def pair_lists(g: gg.Graph, count: int = PAIRS) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    return {
        "uniform pairs": rng.integers(0, g.n_nodes, (count, 2)),
        "pairs from the edges": rng.choice(np.column_stack(edge_ends(g)), count),
    }


def _scipy_jaccard(a: Any, pairs: np.ndarray) -> np.ndarray:
    degrees = np.diff(a.indptr)

    def block(first: int) -> np.ndarray:
        u, v = pairs[first : first + _PAIRS_PER_BLOCK].T
        common = np.diff(a[u].multiply(a[v]).indptr)
        return common / np.maximum(degrees[u] + degrees[v] - common, 1)

    return np.concatenate(parallel_map(block, range(0, len(pairs), _PAIRS_PER_BLOCK)))


def pair_scores(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(18)
    a = g.to("cpu").to_sparse().astype(bool)
    for (kind, pairs), repeats in zip(pair_lists(g).items(), (5, 1), strict=True):
        (ours,) = race(afresh(gg.jaccard, g, pairs))
        (theirs,) = race(partial(_scipy_jaccard, a, pairs), repeats=repeats, warm_up=False)
        check(np.allclose(gg.to_numpy(ours.result), theirs.result, 1e-14, 0), "the scores differ")
        job = f"Jaccard, 1M {kind}, {name}"
        yield Row(job, 1e3 * ours.seconds, "ms", "SciPy", 1e3 * theirs.seconds, 3)


def katz_problem(g: gg.Graph) -> tuple[float, np.ndarray]:
    """Half of the bound on the factor, and pairs of each source with a sample of targets."""
    c = gg.eigenvector_centrality(g)
    sources = np.repeat(linked_sample(g, SOURCES), _TARGETS_PER_SOURCE)
    targets = np.random.default_rng(1).integers(0, g.n_nodes, len(sources))
    return 0.5 / float(c @ (g.storage.adjacency().operator @ c)), np.column_stack(
        [sources, targets]
    )


def _cg_column(system: Any, rtol: float, source: int) -> np.ndarray:
    b = np.zeros(system.shape[0])
    b[source] = 1
    return cg(system, b, rtol=rtol)[0] - b


def _series_columns(m: Any, sources: np.ndarray) -> np.ndarray:
    """Slow but exact to rounding, since nothing is subtracted."""
    term = total = m[:, sources].toarray()
    while (term > 1e-12 * total).any():
        term = m @ term
        total = total + term
    return total


def _agree(found: Any, exact: np.ndarray, share: float = 1) -> bool:
    return bool(np.allclose(gg.to_numpy(found), exact, share * KATZ_TOL, 0))


def katz_index(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(18)
    beta, pairs = katz_problem(g)
    sources, m = pairs[::_TARGETS_PER_SOURCE, 0], beta * g.to("cpu").to_sparse()
    system, everyone = sparse.eye_array(g.n_nodes, format="csr") - m, np.arange(g.n_nodes)

    # On 16 sources, check our every entry, and find the loosest tolerance that serves SciPy.
    few = sources[:16]
    exact = _series_columns(m, few).T
    whole = np.column_stack([np.repeat(few, g.n_nodes), np.tile(everyone, len(few))])
    check(
        _agree(gg.katz_index(g, whole, beta=beta, tol=KATZ_TOL), exact.ravel()), "an entry is off"
    )
    rtol = 1e-8
    while not _agree(np.stack(parallel_map(partial(_cg_column, system, rtol), few)), exact):
        rtol /= 10
        check(rtol > 1e-30, "SciPy does not reach the accuracy")

    def solve(group: np.ndarray) -> np.ndarray:
        return _cg_column(system, rtol, group[0, 0])[group[:, 1]]

    (ours,) = race(afresh(gg.katz_index, g, pairs, beta=beta, tol=KATZ_TOL), repeats=2)
    groups = np.split(pairs, len(sources))
    (theirs,) = race(partial(parallel_map, solve, groups), repeats=1, warm_up=False)
    near = np.isclose(gg.to_numpy(ours.result), np.concatenate(theirs.result), 2 * KATZ_TOL, 0)
    check(near.mean() > 0.999, "the scores differ")
    job = f"Katz index, {len(sources)} sources, {name}"
    yield Row(job, ours.seconds, "s", f"SciPy cg, rtol {rtol:.0e}", theirs.seconds, 5)


def _scipy_top_scores(a: Any) -> np.ndarray:
    degrees = np.diff(a.indptr)
    shared = sparse.diags_array((degrees > 1) / np.log(np.maximum(degrees, 2))) @ a
    barred = a + sparse.eye_array(a.shape[0], format="csr")

    def block(first: int) -> np.ndarray:
        rows = slice(first, first + _ROWS_PER_BLOCK)
        costs = (-a[rows] @ shared).toarray()
        costs[barred[rows].nonzero()] = np.inf
        best = np.argpartition(costs, TOP, axis=1)[:, :TOP]
        return -np.sort(np.take_along_axis(costs, best, axis=1))

    return np.concatenate(parallel_map(block, range(0, a.shape[0], _ROWS_PER_BLOCK)))


def _peak_megabytes(call: Any) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def top_links(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(15)
    ours, fastest = race(afresh(gg.top_links, g, TOP), top_products(g, g.nodes), repeats=3)
    (theirs,) = race(partial(_scipy_top_scores, g.to("cpu").to_sparse()), repeats=1, warm_up=False)
    same = np.allclose(gg.to_numpy(ours.result.scores), theirs.result[theirs.result > 0], 1e-12, 0)
    check(same, "the scores differ")
    job = f"Top {TOP} Adamic-Adar links, {name}"
    yield Row(job, ours.seconds, "s", "sparse-dot-topn", fastest.seconds, 4)
    yield Row(job, ours.seconds, "s", "SciPy, argpartition", theirs.seconds, 10)
    yield Row("... peak memory", _peak_megabytes(afresh(gg.top_links, g, TOP)), "MB")

    leaves = np.arange(1, 1 + (_LEAVES >> setting.shrink))
    star = gg.Graph.from_edges(np.zeros_like(leaves), leaves, device=setting.device)
    (ours,) = race(afresh(gg.top_links, star, 3), repeats=2)
    u, v = ours.result.ids().T
    check(np.array_equal(u, np.repeat(leaves, 3)) and ((v != u) & (v > 0)).all(), "a leaf is off")
    yield Row(f"Top 3 Adamic-Adar links, star of {len(leaves):,}", 1e3 * ours.seconds, "ms")
    yield Row("... peak memory", _peak_megabytes(afresh(gg.top_links, star, 3)), "MB")
