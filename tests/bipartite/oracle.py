"""Random ratings, and the scores of `recommend` in dense NumPy."""

import numpy as np
from scipy.sparse import csr_array

import gpugraph as gg


def ratings(users, items, density, weighted, seed):
    """Connected, with popular and rare items."""
    rng = np.random.default_rng(seed)
    matrix = 1.0 * (rng.random((users, items)) < density * 2 * rng.random(items) ** 2)
    steps = np.arange(max(users, items))
    matrix[steps % users, steps % items] = matrix[steps % users, (steps + 1) % items] = 1
    return matrix * rng.uniform(0.5, 5, matrix.shape) if weighted else matrix


def graph_of(matrix, device, **options):
    return gg.BipartiteGraph.from_sparse(csr_array(matrix), device=device, **options)


def _power(degrees, exponent):
    return np.where(degrees > 0, degrees, np.inf) ** exponent if exponent else 1.0 * (degrees > 0)


def scores(matrix, method, rows=None, rank=None, alpha=0.3, beta=0.3):
    rows, left, right = matrix if rows is None else rows, matrix.sum(axis=1), matrix.sum(axis=0)
    if method == "popularity":
        return np.tile(right, (len(rows), 1))
    if method == "three_step_walk":
        steps = (rows * _power(right, -1)) @ (matrix.T * _power(left, -1)) @ matrix
        return steps * _power(right, -beta)
    normal = _power(left, -0.5)[:, None] * matrix * _power(right, -0.5)
    total = rows @ normal.T @ normal
    if method == "graph_filter":
        vectors = np.linalg.svd(normal, full_matrices=False)[2][:rank]
        total += alpha * (rows * _power(right, -0.5)) @ vectors.T @ vectors * right**0.5
    return total


def assert_are_the_best(links, table, owned, k, first, atol=1e-9):
    """`links` has each row's `k` best positive cells of `table` that are not `owned`."""
    rows, found = gg.to_numpy(links.rows), gg.to_numpy(links.scores)
    table = np.where(owned, 0, table)
    assert len(np.unique(rows, axis=0)) == len(rows)
    np.testing.assert_allclose(found, table[rows[:, 0], rows[:, 1] - first], atol=atol)
    assert (found > 0).all()
    for user, cells in enumerate(table):
        best = np.sort(cells[cells > atol])[::-1][:k]
        ours = found[rows[:, 0] == user]
        np.testing.assert_allclose(ours[: len(best)], best, atol=atol)
        assert (ours[len(best) :] <= 2 * atol).all()
        assert gg.to_numpy(links.ranks)[rows[:, 0] == user].tolist() == [*range(1, len(ours) + 1)]
