"""Checks of benchmark results, written in plain NumPy so that they share no kernel with the jobs.

All graphs and results must be on the host. A check raises `WrongResult` if it fails. Those with the
parameters `expected` and `found` compare two results, and the others check one against the graph.
"""

from collections.abc import Iterator

import numpy as np

from gpugraph.graph import Graph
from gpugraph.linalg import Stopping

DAMPING = 0.85

_ARCS_AT_ONCE = 1 << 20
_SAMPLED_NODES, _SAMPLED_WALKS, _SAMPLED_PAIRS = 16, 1000, 20_000
_AUC_MARGIN = 0.1


class WrongResult(Exception):
    """A result failed its check."""


def require(condition: object, problem: str) -> None:
    """Raise `WrongResult` with the message `problem` unless `condition` is true."""
    if not condition:
        raise WrongResult(problem)


def _within(error: float, bound: float, what: str) -> None:
    require(error <= bound, f"{what} is {error:.2g}, above the limit of {bound:.2g}")


def tolerance(g: Graph) -> float:
    return Stopping.checked(None, 1, 8 * g.dtype.itemsize).tol


def _arcs(g: Graph) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the sources, targets and weights of the stored entries, in chunks to save memory."""
    matrix = g.storage.matrix
    offsets, targets, weights = matrix.offsets, matrix.indices, matrix.values
    for first in range(0, len(targets), _ARCS_AT_ONCE):
        end = min(first + _ARCS_AT_ONCE, len(targets))
        low, high = offsets.searchsorted(np.array([first, end - 1], offsets.dtype), "right") - 1
        lengths = np.diff(offsets[low : high + 2].clip(first, end))
        yield (
            np.repeat(np.arange(low, high + 1), lengths),
            targets[first:end],
            np.ones(end - first) if weights is None else weights[first:end].astype(np.float64),
        )


def _multiply(g: Graph, x: np.ndarray, transposed: bool = False) -> np.ndarray:
    y = np.zeros(g.n_nodes)
    for u, v, weight in _arcs(g):
        rows, columns = (v, u) if transposed else (u, v)
        np.add.at(y, rows, weight * x[columns])
    return y


def _strengths(g: Graph) -> np.ndarray:
    return _multiply(g, np.ones(g.n_nodes)) if g.weighted else g.storage.matrix.row_lengths()


def _neighbours(g: Graph, row: int) -> np.ndarray:
    matrix = g.storage.matrix
    found = matrix.indices[matrix.offsets[row] : matrix.offsets[row + 1]]
    return found[found != row]


def identical(g: Graph, expected: np.ndarray, found: np.ndarray) -> None:
    require(found.shape == expected.shape, f"the shape is {found.shape}, not {expected.shape}")
    differing = np.count_nonzero(found != expected)
    require(differing == 0, f"{differing:,} of {found.size:,} entries differ")


def same_graph(g: Graph, expected: Graph, found: Graph) -> None:
    for part in ("offsets", "indices", "values_or_dummy"):
        identical(g, getattr(expected.storage.matrix, part), getattr(found.storage.matrix, part))


def close_products(g: Graph, expected: np.ndarray, found: np.ndarray) -> None:
    """Check that two products agree within the tolerance, relative to their L1 norm."""
    size = np.abs(expected).sum(dtype=np.float64)
    _within(np.abs(found - expected).sum(), tolerance(g) * size, "the L1 difference")


def close_ranks(g: Graph, expected: np.ndarray, found: np.ndarray) -> None:
    """Check that two PageRank vectors agree. Each may be `tol / (1 - DAMPING)` from the limit."""
    bound = 2 * tolerance(g) / (1 - DAMPING)
    _within(np.abs(found - expected).sum(), bound, "the L1 difference")


def close_eigenvalues(g: Graph, expected: np.ndarray, found: np.ndarray) -> None:
    """Check that two sets of eigenvalues of the normalised Laplacian agree.

    The error of an eigenvalue is at most its residual. The tolerance is relative to the Laplacian's
    norm, which is at most 2, so two correct results differ by at most four times the tolerance.
    """
    _within(np.abs(found - expected).max(), 4 * tolerance(g), "the difference of an eigenvalue")


def equally_good_vectors(g: Graph, expected: np.ndarray, found: np.ndarray) -> None:
    """Check that two embeddings separate edges from random pairs about equally well."""
    vectors(g, found)
    chance = np.count_nonzero(g.storage.matrix.row_lengths()) ** -0.5
    difference = abs(_edge_auc(g, found) - _edge_auc(g, expected))
    _within(difference, _AUC_MARGIN + chance, "the difference in the AUC of edges")


def _edge_auc(g: Graph, z: np.ndarray) -> float:
    """Estimate how often a node is closer to a neighbour than to the end of a random edge.

    Closeness is the cosine similarity of the vectors in `z`.
    """
    matrix, random = g.storage.matrix, np.random.default_rng(0)
    entries, others = random.integers(matrix.n_entries, size=(2, _SAMPLED_PAIRS))
    ends = matrix.offsets.searchsorted(entries, "right") - 1, *matrix.indices[[entries, others]]
    node, near, far = (
        z[rows] / np.linalg.norm(z[rows], axis=1, keepdims=True).clip(1e-30) for rows in ends
    )
    return float(np.mean(np.sign(np.sum(node * (near - far), axis=1))) + 1) / 2


def product(g: Graph, x: np.ndarray, y: np.ndarray) -> None:
    """Check that `y` equals `A @ x`."""
    close_products(g, _multiply(g, x), y)


def pagerank(g: Graph, rank: np.ndarray) -> None:
    """Check that one more step of the power iteration barely changes `rank`."""
    out = _strengths(g)
    step = _multiply(g, DAMPING * rank.astype(np.float64) / np.where(out > 0, out, 1), True)
    step += (1 - step.sum()) / g.n_nodes
    _within(np.abs(step - rank).sum(), 2 * tolerance(g), "the L1 change of one more step")


def components(g: Graph, labels: np.ndarray) -> None:
    """Check the labels against components that are found by hooking and pointer jumping."""
    roots = _roots(g, np.zeros(g.n_nodes, bool))
    identical(g, np.cumsum(roots == np.arange(g.n_nodes))[roots] - 1, labels)


def _roots(g: Graph, parts: np.ndarray) -> np.ndarray:
    """Return the first node of each node's component, using only the edges within `parts`."""
    roots, before = np.arange(g.n_nodes), np.arange(0)
    while not np.array_equal(roots, before):
        before = roots.copy()
        for u, v, _ in _arcs(g):
            a, b = (roots[end[parts[u] == parts[v]]] for end in (u, v))
            np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(jumped := roots[roots], roots):
            roots = jumped
    return roots


def communities(g: Graph, labels: np.ndarray) -> None:
    """Check that each community is connected, and that the modularity is not negative."""
    require(len(np.unique(_roots(g, labels))) == len(np.unique(labels)), "a community is in pieces")
    inside = sum(weight[labels[u] == labels[v]].sum() for u, v, weight in _arcs(g))
    out, into = (
        np.bincount(labels, _multiply(g, np.ones(g.n_nodes), side)) for side in (False, True)
    )
    require(inside >= out @ into / out.sum() * (1 - 1e-6), "the modularity is negative")


def betweenness(g: Graph, hops: np.ndarray, scores: np.ndarray) -> None:
    """Check the sum of the scores against the `hops` from the sources: a path has `hops - 1`."""
    inner = np.sum(hops[np.isfinite(hops) & (hops > 0)] - 1, dtype=np.float64) / (2 - g.directed)
    _within(abs(scores.sum(dtype=np.float64) - inner), tolerance(g) * inner, "the error of the sum")


def best_links(g: Graph, sources: np.ndarray, k: int, rows: np.ndarray, scores: np.ndarray) -> None:
    """Compute the `k` best Adamic-Adar scores again for a sample of the sources."""
    for row in sources[:: 1 + len(sources) // _SAMPLED_NODES]:
        sums = np.zeros(g.n_nodes)
        for middle in _neighbours(g, row):
            if len(ends := _neighbours(g, middle)) > 1:
                sums[ends] += 1 / np.log(len(ends))
        sums[row] = sums[_neighbours(g, row)] = 0
        expected, found = np.sort(sums[sums > 0])[::-1][:k], scores[rows[:, 0] == row]
        require(len(found) == len(expected), "a node has the wrong number of links")
        close_products(g, expected, found)


def subtree_kernel(g: Graph, rounds: int, value: float) -> None:
    """Check the Weisfeiler-Lehman kernel of `g` with itself, by refining random colours."""
    random, colours, total = np.random.default_rng(0), np.zeros(g.n_nodes, int), g.n_nodes**2
    for _ in range(rounds):
        keys, theirs = random.integers(2**63, size=(2, g.n_nodes), dtype=np.uint64)[:, colours]
        for u, v, _ in _arcs(g):
            np.add.at(keys, u, theirs[v])
        _, colours, counts = np.unique(keys, return_inverse=True, return_counts=True)
        total += int(counts @ counts)
    _within(abs(value - total), tolerance(g) * total, "the error of the kernel")


def hops(g: Graph, source: int, lengths: np.ndarray) -> None:
    """Check that each node but the source is one hop farther away than its nearest in-neighbour."""
    expected = np.full_like(lengths, np.inf)
    for u, v, _ in _arcs(g):
        np.minimum.at(expected, v, lengths[u] + 1)
    expected[source] = 0
    identical(g, expected, lengths)


def walks(g: Graph, rows: np.ndarray) -> None:
    """Check that each walk starts at its node, and that a sample follow edges to their end."""
    identical(g, np.arange(g.n_nodes), rows[:, 0])
    require(rows.max() < g.n_nodes, "a walk left the graph")
    sample = rows[:: 1 + len(rows) // _SAMPLED_WALKS].astype(np.int64)
    here, there = sample[:, :-1].ravel(), sample[:, 1:].ravel()
    require(not _strengths(g)[here[(here >= 0) & (there < 0)]].any(), "a walk stopped early")
    steps = np.unique((here * g.n_nodes + there)[there >= 0])
    for u, v, _ in _arcs(g):
        keys = u * g.n_nodes + v
        steps = steps[keys[keys.searchsorted(steps).clip(max=len(keys) - 1)] != steps]
    require(len(steps) == 0, f"{len(steps):,} steps follow no edge")


def triangles(g: Graph, counts: np.ndarray) -> None:
    """Check that the counts sum to a multiple of 3, and count again at a sample of the nodes."""
    require(counts.sum() % 3 == 0, "the counts do not add up to whole triangles")
    linked = np.flatnonzero(g.storage.matrix.row_lengths())
    sample, expected = linked[:: 1 + len(linked) // _SAMPLED_NODES], []
    for row in sample:
        around, marked = _neighbours(g, row), np.zeros(g.n_nodes, bool)
        marked[around] = True
        expected.append(sum(np.count_nonzero(marked[_neighbours(g, v)]) for v in around) // 2)
    identical(g, np.array(expected), counts[sample])


def vectors(g: Graph, z: np.ndarray) -> None:
    """Check that the embedding is finite, and nonzero for every node that has an out-edge."""
    require(np.isfinite(z).all(), "a vector is not finite")
    missing = np.count_nonzero(~z.any(axis=1) & (_strengths(g) > 0))
    require(missing == 0, f"{missing:,} nodes with edges have no vector")


def eigenpairs(g: Graph, values: np.ndarray, columns: np.ndarray) -> None:
    """Check that the eigenvectors are orthonormal, and that their residuals are small."""
    degrees, columns = _strengths(g), columns.astype(np.float64)
    scale, bound = np.where(degrees > 0, degrees, 1) ** -0.5, 4 * tolerance(g)
    skew = np.abs(columns.T @ columns - np.eye(len(values))).max()
    _within(skew, bound, "the distance from orthonormal vectors")
    for value, y in zip(values, columns.T, strict=True):
        residual = (degrees > 0) * y - scale * _multiply(g, scale * y) - value * y
        _within(float(np.linalg.norm(residual)), bound, "a residual")
