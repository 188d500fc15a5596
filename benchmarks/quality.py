"""How well node vectors and graph kernels predict labels, by their papers' protocols."""

from pathlib import Path

import numpy as np

from gpugraph.backend import to_numpy
from gpugraph.graph import Graph


def read_labels(g: Graph, path: Path) -> np.ndarray:
    """Nodes by labels, from a CSV file of integers with a header and `node,label` rows."""
    nodes, labels = np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)
    matrix = np.zeros((g.n_nodes, labels.max() + 1), bool)
    matrix[to_numpy(g.index_of(nodes)), labels] = True
    return matrix


def label_f1(
    vectors: np.ndarray,
    labels: np.ndarray,
    labelled: float = 0.5,
    splits: int = 3,
    solver: str = "lbfgs",
) -> tuple[float, float]:
    """The mean of `held_out_f1` over random splits, in which a share of the nodes is labelled."""
    scores = []
    for split in range(splits):
        order = np.random.default_rng(split).permutation(len(vectors))
        train, test = np.split(order, [int(labelled * len(vectors))])
        scores.append(
            held_out_f1(vectors[train], labels[train], vectors[test], labels[test], solver)
        )
    micro, macro = np.mean(scores, axis=0)
    return float(micro), float(macro)


def held_out_f1(
    vectors: np.ndarray,
    labels: np.ndarray,
    test_vectors: np.ndarray,
    test_labels: np.ndarray,
    solver: str = "lbfgs",
) -> list[float]:
    """Micro-F1 and Macro-F1, in percent, for boolean matrices of nodes by labels.

    There is one logistic regression per label. Each test node is given its `k` most likely labels,
    where `k` is the number it truly has. The papers' `solver` is "liblinear", which also shrinks
    the intercept.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier

    model = OneVsRestClassifier(LogisticRegression(max_iter=500, solver=solver))
    seen = labels.any(axis=0)  # a label with no example is never predicted
    model.fit(vectors, labels[:, seen])
    likelihood = np.full(test_labels.shape, -np.inf)
    likelihood[:, seen] = model.decision_function(test_vectors)
    ranks = np.argsort(np.argsort(-likelihood, axis=1), axis=1)
    predicted = ranks < test_labels.sum(axis=1, keepdims=True)
    return [
        100 * float(f1_score(test_labels, predicted, average=mean, zero_division=0))
        for mean in ("micro", "macro")
    ]
