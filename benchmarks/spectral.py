"""Eigenpairs of the symmetric Laplacian, clustering, components and neighbours."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check, networkit_graph
from benchmarks.timing import race
from benchmarks.workloads import swiss_roll
from gpugraph.bench.timing import unprepared

PAIRS, TOL, NEIGHBOURS = 16, 1e-6, 15
_SHIFT = -1e-6  # shift-invert is fastest just below the null vector
_PARTS = 20


def normalised_adjacency(g: gg.Graph) -> Any:
    a = g.to("cpu").to_sparse()
    scale = sparse.diags_array(a.sum(axis=1) ** -0.5)
    return (scale @ a @ scale).tocsr()


def worst_residual(adjacency: Any, values: Any, vectors: Any) -> float:
    """Infinite unless the vectors are orthonormal."""
    values, vectors = gg.to_numpy(values), gg.to_numpy(vectors)
    if not np.allclose(vectors.T @ vectors, np.eye(len(values)), atol=TOL):
        return np.inf
    return np.linalg.norm(vectors * (1 - values) - adjacency @ vectors, axis=0).max()


def _largest_of_adjacency(adjacency: Any) -> Any:
    values, vectors = eigsh(adjacency, PAIRS, which="LA", tol=TOL, v0=_start(adjacency))
    return 1 - values[::-1], vectors[:, ::-1]


def _shift_invert(adjacency: Any) -> Any:
    identity = sparse.eye_array(adjacency.shape[0])
    laplacian = identity - adjacency
    factors = splu((laplacian - _SHIFT * identity).tocsc(), permc_spec="MMD_AT_PLUS_A")
    inverse = LinearOperator(laplacian.shape, factors.solve, dtype=np.float64)
    return eigsh(laplacian, PAIRS, sigma=_SHIFT, OPinv=inverse, tol=TOL, v0=_start(adjacency))


def _start(matrix: Any) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(matrix.shape[0])


def eigenpairs(setting: Setting) -> Iterator[Row]:
    for name, peer, solve in [
        ("sbm", "SciPy eigsh", _largest_of_adjacency),
        ("grid", "SciPy shift-invert", _shift_invert),
    ]:
        g = setting.workload(name)
        adjacency = normalised_adjacency(g)
        ours, theirs = race(
            afresh(gg.laplacian_eigenpairs, g, PAIRS, tol=TOL),
            lambda solve=solve, a=adjacency: solve(a),  # type: ignore[misc]
            repeats=3,
        )
        check(worst_residual(adjacency, *ours.result) <= TOL, "a residual is past the tolerance")
        values = gg.to_numpy(ours.result[0]), np.sort(theirs.result[0])
        check(np.allclose(*values, rtol=1e-3, atol=1e-12), "the eigenvalues differ")
        yield Row(f"{PAIRS} lowest eigenpairs, {name}", ours.seconds, "s", peer, theirs.seconds, 3)


def clustering(setting: Setting) -> Iterator[Row]:
    from sklearn.cluster import spectral_clustering
    from sklearn.metrics import adjusted_rand_score

    g = setting.workload("sbm")
    a, truth = g.to("cpu").to_sparse(), g.nodes // (g.n_nodes // _PARTS)
    ours, theirs = race(
        lambda: gg.spectral_clustering(unprepared(g), _PARTS),
        lambda: spectral_clustering(a, n_clusters=_PARTS, eigen_solver="lobpcg", random_state=0),
        repeats=2,
    )
    job, peer = f"Spectral clustering, sbm, {_PARTS} parts", "scikit-learn lobpcg"
    yield Row(job, ours.seconds, "s", peer, theirs.seconds, 4)
    mine, other = (100 * adjusted_rand_score(truth, gg.to_numpy(t.result)) for t in (ours, theirs))
    yield Row("... adjusted Rand index", mine, "%", peer, other, at_least=other)


def components(setting: Setting) -> Iterator[Row]:
    from networkit.components import ConnectedComponents, ParallelConnectedComponents

    name, g = setting.rmat(18)
    graph = networkit_graph(setting, g)
    ours, *peers = race(
        lambda: gg.connected_components(unprepared(g)),
        lambda: ConnectedComponents(graph).run(),
        lambda: ParallelConnectedComponents(graph).run(),
    )
    theirs = min(peers, key=lambda timed: timed.seconds)
    labels = gg.to_numpy(ours.result), theirs.result.getPartition().getVector()
    counts = {len(set(x)) for x in (*labels, zip(*labels, strict=True))}
    check(len(counts) == 1, "the partitions differ")
    yield Row(f"Components, {name}", 1e3 * ours.seconds, "ms", "NetworKit", 1e3 * theirs.seconds, 5)


def point_clouds(setting: Setting) -> Iterator[tuple[str, np.ndarray]]:
    """50,000 x 64: a Swiss roll turned into that space, and noise that fills it."""
    random, n = np.random.default_rng(0), setting.size(50_000)
    yield "Swiss roll", swiss_roll(n, random)[0].astype(np.float32)
    yield "Gaussian", random.standard_normal((n, 64), np.float32)


def check_neighbours(points: np.ndarray, g: gg.Graph) -> None:
    """A sample of points, against every distance in float64."""
    found, points = g.to("cpu").to_sparse().indices.reshape(-1, NEIGHBOURS), points.astype(float)
    for row in range(0, len(points), len(points) // 50):
        nearest = np.argsort(((points - points[row]) ** 2).sum(axis=1))
        check(set(nearest[1 : NEIGHBOURS + 1]) == set(found[row]), "a neighbour is wrong")


def neighbours(setting: Setting) -> Iterator[Row]:
    import faiss

    faiss.omp_set_num_threads(setting.threads)

    def peer(points: np.ndarray) -> Any:
        index = faiss.IndexFlatL2(points.shape[1])
        index.add(points)
        return index.search(points, NEIGHBOURS + 1)

    for name, points in point_clouds(setting):
        ours, theirs = race(
            partial(gg.knn_graph, points, NEIGHBOURS, directed=True, device=setting.device),
            partial(peer, points),
            repeats=2,
        )
        check_neighbours(points, ours.result)
        job = f"Exact {NEIGHBOURS} neighbours, {len(points):,} x 64, {name}"
        yield Row(job, ours.seconds, "s", "faiss IndexFlatL2", theirs.seconds, 1)
