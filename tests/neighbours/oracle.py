"""Distances by their definitions, and points to try them on."""

import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist

import gpugraph as gg

METRICS = ["euclidean", "manhattan", "cosine", "correlation", "inner_product"]


def all_distances(points, queries, metric):
    """Without `queries`, each point is infinitely far from itself."""
    a, b = (x.toarray() if hasattr(x, "toarray") else x for x in (queries, points))
    a, b = np.asarray(b if a is None else a, float), np.asarray(b, float)
    if metric == "inner_product":
        table = -a @ b.T
    else:
        table = np.nan_to_num(cdist(a, b, metric.replace("manhattan", "cityblock")), nan=1)
    if queries is None:
        np.fill_diagonal(table, np.inf)
    return table


def recall(found, table):
    """Also checks that the neighbours are distinct, sorted, and at the stated distances."""
    rows, distances = gg.to_numpy(found.rows), gg.to_numpy(found.distances)
    true = np.take_along_axis(table, rows, axis=1)
    np.testing.assert_allclose(distances, true, rtol=1e-6, atol=1e-12)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(rows)) > 0).all()
    last = np.sort(table)[:, rows.shape[1] - 1, None]
    return np.mean(true <= last + 1e-12 * abs(last) + 1e-15)


def clustered(n, columns, clusters=8, seed=0, intrinsic=6):
    random = np.random.default_rng(seed)
    inner = random.normal(size=(n, intrinsic)) @ random.normal(size=(intrinsic, columns))
    return (
        inner / intrinsic**0.5
        + 3 * random.normal(size=(clusters, columns))[np.arange(n) % clusters]
    )


def documents(n, words=600, seed=0):
    """Sparse counts, in which each row draws its words from around its own place."""
    random = np.random.default_rng(seed)
    columns = (random.integers(words, size=(n, 1)) + random.integers(25, size=(n, 12))) % words
    entries = random.random(12 * n) + 0.1, (np.repeat(np.arange(n), 12), columns.ravel())
    return scipy.sparse.csr_array(entries, shape=(n, words))
