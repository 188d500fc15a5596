"""How well node vectors and graph kernels predict labels, by their papers' protocols."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from gpugraph.backend import to_numpy
from gpugraph.backend.threads import parallel_map
from gpugraph.graph import Graph

_SVM_COSTS = tuple(10.0**power for power in range(-3, 4))
_INNER_FOLDS = 5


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
    """Mean Micro-F1 and Macro-F1, in percent, for a boolean matrix of nodes by labels.

    One logistic regression per label learns from a random share of the nodes. Each other node is
    given its `k` most likely labels, where `k` is the number it truly has. The papers' `solver`
    is "liblinear", which also shrinks the intercept.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier

    scores = []
    for split in range(splits):
        order = np.random.default_rng(split).permutation(len(vectors))
        train, test = np.split(order, [int(labelled * len(vectors))])
        model = OneVsRestClassifier(LogisticRegression(max_iter=500, solver=solver))
        seen = labels[train].any(axis=0)  # a label with no example is never predicted
        model.fit(vectors[train], labels[train][:, seen])
        likelihood = np.full(labels[test].shape, -np.inf)
        likelihood[:, seen] = model.decision_function(vectors[test])
        ranks = np.argsort(np.argsort(-likelihood, axis=1), axis=1)
        predicted = ranks < labels[test].sum(axis=1, keepdims=True)
        scores.append(
            [
                f1_score(labels[test], predicted, average=mean, zero_division=0)
                for mean in ("micro", "macro")
            ]
        )
    micro, macro = 100 * np.mean(scores, axis=0)
    return float(micro), float(macro)


def nested_accuracies(
    grams: Sequence[np.ndarray], classes: np.ndarray, folds: int = 10, seed: int = 0
) -> np.ndarray:
    """An SVM's accuracy on each stratified fold, in percent.

    Its `C` and one of the Gram matrices are chosen by five folds of the training graphs alone.
    """
    from sklearn import config_context
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import SVC

    def splits(count: int, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
        return [(rows[a], rows[b]) for a, b in splitter.split(rows, classes[rows])]

    def scores(
        gram: np.ndarray, costs: Sequence[float], split: Sequence[np.ndarray]
    ) -> list[float]:
        (train, test), model = split, SVC(kernel="precomputed")
        known, asked = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        with config_context(assume_finite=True):
            fits = (model.set_params(C=cost).fit(known, classes[train]) for cost in costs)
            return [float(np.mean(fit.predict(asked) == classes[test])) for fit in fits]

    def accuracy(outer: tuple[np.ndarray, np.ndarray]) -> float:
        inner = splits(min(_INNER_FOLDS, folds), outer[0])
        means = [np.mean([scores(g, _SVM_COSTS, split) for split in inner], axis=0) for g in grams]
        gram, cost = list(product(grams, _SVM_COSTS))[int(np.argmax(means))]
        return 100 * scores(gram, [cost], outer)[0]

    return np.array(parallel_map(accuracy, splits(folds, np.arange(len(classes)))))
