"""The objectives and the guarantees of community detection, from dense matrices and SciPy."""

import numpy as np
from scipy.sparse.csgraph import connected_components

import gpugraph as gg
from tests.support import to_scipy


def pair_gains(g, objective="modularity", resolution=1.0):
    """What each pair of different nodes adds to the objective by sharing a community."""
    a = to_scipy(g.to_sparse()).toarray().astype(float)
    if objective == "cpm":
        gains = (a + a.T) / 2 - resolution
    else:
        a = a if g.directed else a + np.diag(np.diag(a))
        half = (a - resolution * np.outer(a.sum(axis=1), a.sum(axis=0)) / a.sum()) / a.sum()
        gains = half + half.T
    np.fill_diagonal(gains, 0)
    return gains


def score(gains, labels):
    labels = gg.to_numpy(labels)
    return gains[labels[:, None] == labels].sum() / 2


def best_single_move(gains, labels):
    """The most that one node could gain by moving to another community or to an empty one."""
    labels = gg.to_numpy(labels)
    towards = gains @ np.eye(labels.max() + 2)[labels]
    return (towards.max(axis=1) - towards[np.arange(len(labels)), labels]).max()


def best_merger(gains, labels):
    members = np.eye(int(gg.to_numpy(labels).max()) + 1)[gg.to_numpy(labels)]
    between = members.T @ gains @ members
    return (between - np.diag(np.diag(between))).max()


def assert_communities(g, labels):
    """They are connected by edges of positive weight, and numbered by their first nodes."""
    labels, a = gg.to_numpy(labels), to_scipy(g.to_sparse()).tocoo()
    a.data = a.data * (labels[a.row] == labels[a.col])
    a.eliminate_zeros()
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(labels, connected_components(a, directed=False)[1])
