"""The seeded graphs and samples that benchmarks run on."""

import re

import numpy as np

from gpugraph.graph import Graph, GraphBatch, grid_graph, rmat, stochastic_block_model

_SBM_NODES, _SBM_BLOCKS, _SBM_DEGREE, _SBM_INSIDE = 100_000, 20, 20, 0.8
_SMALLEST_BLOCK = 24


def workload(name: str, device: str, dtype: str = "float64", shrink: int = 0) -> Graph:
    """`rmatN` (Graph500 at scale N), `grid` (500 x 500) or `sbm` (100,000 nodes in 20 blocks).

    The last two have about `2^shrink` times fewer nodes.
    """
    if match := re.fullmatch(r"rmat(\d+)", name):
        return rmat(int(match[1]), seed=0, dtype=dtype, device=device)
    if name == "grid":
        side = max(500 >> shrink // 2, _SMALLEST_BLOCK)
        return grid_graph(side, side, dtype=dtype, device=device)
    if name != "sbm":
        raise ValueError(f"there is no workload {name!r}; use 'grid', 'sbm' or one like 'rmat18'")
    size = max(_SBM_NODES // _SBM_BLOCKS >> shrink, _SMALLEST_BLOCK)
    p = np.full((_SBM_BLOCKS,) * 2, _SBM_DEGREE * (1 - _SBM_INSIDE) / (size * (_SBM_BLOCKS - 1)))
    np.fill_diagonal(p, _SBM_DEGREE * _SBM_INSIDE / (size - 1))
    return stochastic_block_model([size] * _SBM_BLOCKS, p, seed=0, dtype=dtype, device=device)


def swiss_roll(n: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A Swiss roll turned into 64 dimensions, and each sample's angle along it."""
    turn, height = 1.5 * np.pi * (1 + 2 * random.random(n)), 21 * random.random(n)
    roll = np.stack([turn * np.cos(turn), height, turn * np.sin(turn)], axis=1)
    return roll @ np.linalg.qr(random.normal(size=(64, 3)))[0].T, turn


def molecules(sizes: np.ndarray, random: np.random.Generator, device: str) -> GraphBatch:
    """Trees with a ring for every ten nodes and five labels of falling frequency."""
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    nodes = np.arange(len(owners), dtype=np.int32)
    place = nodes - np.repeat((np.cumsum(sizes) - sizes).astype(np.int32), sizes)
    parent = nodes - np.minimum(place, random.integers(1, 4, len(nodes), np.int32))
    closing = nodes[(place >= 5) & (random.random(len(nodes), np.float32) < 0.12)]
    source = np.concatenate([nodes[place > 0], closing])
    target = np.concatenate([parent[place > 0], closing - 5])
    labels = np.minimum(random.geometric(0.6, len(nodes)), 5)
    return GraphBatch.from_edges(source, target, owners, node_labels=labels, device=device)


def cells(n: int, clusters: int = 50) -> np.ndarray:
    """Clustered float32 points in 50 dimensions, like the principal components of cells.

    Each cluster is Gaussian along its own random axes, with deviations of `3 i^-0.75` on axis `i`.
    """
    random = np.random.default_rng(0)
    kinds, points = random.integers(clusters, size=n), random.standard_normal((n, 50), np.float32)
    deviations = 3 * np.arange(1, 51)[:, None] ** -0.75
    for kind in range(clusters):
        axes = deviations * np.linalg.qr(random.normal(size=(50, 50)))[0]
        points[kinds == kind] = points[kinds == kind] @ axes + random.normal(size=50)
    return points
