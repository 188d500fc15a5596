"""The base class of the networks, with input checks, the training loop and prediction."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, pairwise
from operator import add, truediv
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import (
    check_choice,
    check_integer,
    check_non_negative,
    check_number,
    check_positive,
)
from gpugraph.backend.batching import Batching
from gpugraph.backend.progress import progress_bar
from gpugraph.gnn import model_files
from gpugraph.gnn.features import features_as_fitted, features_to_fit
from gpugraph.gnn.labels import Examples, Labels, Supervision, class_weights
from gpugraph.gnn.losses import cross_entropy, softmax, totals
from gpugraph.gnn.network import Dropout, Gathers, Layer, Pass, new_layers
from gpugraph.gnn.scaling import SCALINGS, Scaling
from gpugraph.gnn.splits import chosen_rows
from gpugraph.gnn.weights import Weights
from gpugraph.graph import Graph, require
from gpugraph.kernels.random import resolve_seed
from gpugraph.linalg.optimisers import EXPLOSION, diverged


class Problem(NamedTuple):
    """The inputs and the true classes for one evaluation of the loss.

    Passing `features` through the layers, with the aggregation matrices in `gathers`, gives one row
    of scores for each entry of `classes`.
    """

    features: Any
    gathers: Sequence[Gathers]
    classes: Array

    def loss(self, backend: Backend, layers: list[Layer], by_class: Array | None) -> Array:
        """Return partial sums of the cross-entropy, without dropout."""
        scores = Pass(backend, layers, self.gathers, self.features).out
        return cross_entropy(backend, scores, self.classes, by_class)[0]


class Minibatch(NamedTuple):
    """The training data of one step, which can be split into slices if memory runs out.

    It consists of `items` items, and `problem` builds the `Problem` for a slice of them.
    """

    items: int
    problem: Callable[[slice], Problem]

    @classmethod
    def whole(cls, problem: Problem) -> "Minibatch":
        """Wrap a problem as a minibatch that cannot be split."""
        return cls(1, lambda some: problem)

    def sums(
        self,
        backend: Backend,
        layers: list[Layer],
        by_class: Array | None,
        dropout: Dropout,
        some: slice,
    ) -> list[Any]:
        """Return the node count, a list of partial losses and the gradients for the slice `some`.

        The gradients are scaled so that adding them over all slices gives those of the whole step.
        """
        features, gathers, classes = self.problem(some)
        run = Pass(backend, layers, gathers, features, dropout)
        loss, slopes = cross_entropy(
            backend, run.out, classes, by_class, (some.stop - some.start) / self.items
        )
        return [classes.shape[0], [loss], *chain(*run.backward(slopes))]

    def loss(
        self, backend: Backend, layers: list[Layer], by_class: Array | None, some: slice
    ) -> float:
        """Return the mean cross-entropy of the slice `some`, without dropout."""
        problem = self.problem(some)
        return (
            totals(backend, [problem.loss(backend, layers, by_class)])[0] / problem.classes.shape[0]
        )


class Plan(NamedTuple):
    """A model's training data: the minibatches of each epoch, and the validation problem."""

    batches: Callable[[int], Iterator[Minibatch]]  # takes the number of the epoch
    validation: Problem | None


def _add_each(left: list[Any], right: list[Any]) -> list[Any]:
    return list(map(add, left, right))


@dataclass(eq=False, repr=False, kw_only=True)
class NodeClassifier(BaseEstimator, ABC):
    """The base class of the networks, which holds their common options and public methods."""

    dropout: float = 0.5
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    max_epochs: int = 200
    patience: int | None = 20
    scale_features: str | None = "auto"
    class_weight: Any = None
    weighted: bool = True
    random_state: int | None = 0
    progress: bool = False

    _BRANCHES = 1
    _categories = None  # also for a pickle that was made without them

    @abstractmethod
    def _hidden_widths(self) -> list[int]:
        """Check the subclass's own options, and return the widths of its hidden layers."""

    @abstractmethod
    def _plan(
        self, g: Graph, x: Any, train: Examples, held: Examples | None, seed: int
    ) -> Plan: ...

    @abstractmethod
    def _through(self, g: Graph, x: Any, layers: list[Layer]) -> Array:
        """Apply `layers` to all nodes. For `transform`, the list lacks the last layer."""

    def fit(
        self,
        g: Graph,
        features: Any,
        labels: Any,
        *,
        train: Any = None,
        validation: Any = None,
        no_label: Any = None,
    ) -> Self:
        """Train the network on the labelled nodes of a graph.

        Adam minimises the mean cross-entropy of the training nodes, in float32. If there are
        validation nodes, training stops when their loss has not improved for `patience` epochs, and
        the weights from the epoch with the lowest validation loss are kept.

        Parameters
        ----------
        g : Graph
            A directed or undirected graph without negative weights. The network is trained on its
            device.
        features : array, sparse matrix, data frame or FeatureTable
            The features of all nodes. An array, or a SciPy or cupyx sparse matrix, has a row for
            each of `g.nodes`. A data frame is joined on its ids. Its columns of ids, labels and the
            split are not used as features. A column of text or of a categorical type becomes one
            indicator for each category. A missing or unseen category sets none of them.
        labels : array, mapping, series or data frame
            The classes, as integers or strings. Pass one label for each of `g.nodes`, a mapping
            from id to label, or a series or data frame, which is joined on its ids. None, NaN and
            the empty string mean that a node has no label.
        train : sequence of ids or boolean mask, optional
            The training nodes. If they are given, any split in a data frame is ignored. By default
            they are the labelled nodes that a column `split` in `features` or `labels` marks as
            "train", or all labelled nodes if there is no split. Validation nodes are left out of
            this default.
        validation : sequence of ids, boolean mask or float, optional
            The validation nodes. A float, at least 0 and below 1, holds out that share of the
            training nodes of each class at random, rounded down. By default they are the labelled
            nodes that the split marks as "val", and there are none without a split.
        no_label : int, float or str, optional
            A further label that means that a node has no label, such as -1. Pass the empty string
            to declare that every label is a class.

        Returns
        -------
        self
            The fitted model.

        Raises
        ------
        ValueError
            In these cases:

            - An option of the model is out of range, or a weight is negative.
            - The features or labels do not match the nodes, or a feature is not finite.
            - A node in `train` or `validation` is unknown, has no label, or is in both.
            - `validation` is a float, but the split already marks validation nodes.
            - The training nodes have fewer than two classes.
            - A label such as -1 or "NA" could be either a class or a missing label. To settle it,
              pass `no_label` or `train`, or pass the labels as a mapping. If the only labels are -1
              and 1, they count as two classes.
            - Training diverges.

        MemoryError
            If training would exceed the memory budget.

        Examples
        --------
        >>> import pyarrow as pa
        >>> table = pa.table({
        ...     "node": [3, 2, 1, 0],
        ...     "age": [70, 60, 30, 20],
        ...     "label": ["old", "old", "young", "young"],
        ...     "split": ["train", "test", "test", "train"],
        ... })
        >>> g = gg.grid_graph(1, 4)
        >>> gg.gnn.SGC().fit(g, table, table).predict(g, table).tolist()
        ['young', 'young', 'old', 'old']
        """
        with _backend_of(g).active():
            self._check_options()
            seed = resolve_seed(self.random_state)
            given = Labels.checked(g, labels, features, no_label)
            x, columns, categories = features_to_fit(g, features, given)
            self._fit(g, x, Supervision.checked(g, given, train, validation, seed), seed)
        self._columns, self._categories = columns, categories
        return self

    def _fit(self, g: Graph, x: Any, known: Supervision, seed: int) -> None:
        backend, hidden = g.storage.backend, self._hidden_widths()
        widths = [x.shape[1], *hidden, len(known.names)]
        size = 32 * self._BRANCHES * sum(a * b for a, b in pairwise(widths))
        size += 16 * g.n_nodes * sum(widths[1:]) + 48 * g.storage.matrix.n_entries
        backend.require_memory(size, type(self).__name__, "use fewer hidden units or classes")
        scaling = Scaling.learnt(backend, self.scale_features, x)
        plan = self._plan(g, scaling(backend, x), known.train, known.validation, seed)
        weights = Weights(backend, new_layers(backend, widths, self._BRANCHES, seed))
        by_class = class_weights(backend, self.class_weight, known)
        with np.errstate(over="ignore", invalid="ignore"):
            layers, losses = self._train(backend, weights, plan, by_class, seed)
        # The weights are kept on the host, so that the model can be pickled and used on any device.
        self._layers = [[backend.to_numpy(each) for each in layer] for layer in layers]
        self._scaling, self.classes_, self.n_features_in_ = scaling, known.names, x.shape[1]
        self.loss_curve_, self.n_iter_ = losses[:, 0], len(losses)
        self.validation_loss_curve_ = losses[:, 1] if plan.validation else None

    def _check_options(self) -> None:
        if not 0 <= check_number("dropout", self.dropout) < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout}")
        check_positive("learning_rate", self.learning_rate)
        check_non_negative("weight_decay", self.weight_decay)
        check_integer("max_epochs", self.max_epochs, minimum=1)
        if self.patience is not None:
            check_integer("patience", self.patience, minimum=1)
        if self.random_state is not None:
            check_integer("random_state", self.random_state, minimum=0)
        check_choice("scale_features", self.scale_features, SCALINGS)

    def _train(
        self, backend: Backend, weights: Weights, plan: Plan, by_class: Array | None, seed: int
    ) -> tuple[list[Layer], np.ndarray]:
        """Run the training loop. Return the best layers, and an array of each epoch's losses."""
        xp, rate, step, batching = backend.xp, float(self.learning_rate), 0, Batching()
        layers = weights.layers_of(weights.vector)
        best, best_loss, best_epoch, history = layers, math.inf, 0, []
        with progress_bar(self.progress, self.max_epochs, "training", " epochs") as advance:
            for epoch in range(self.max_epochs):
                losses: list[list[Array]] = [[]]
                counts = [0]
                for batch in plan.batches(epoch):
                    step += 1
                    dropout = Dropout(self.dropout, seed, step)
                    sums = partial(batch.sums, backend, layers, by_class, dropout)
                    nodes, loss, *gradients = reduce(_add_each, batching.over(sums, batch.items))
                    weights.descend(gradients, rate, float(self.weight_decay), step)
                    losses[0] += loss
                    counts[0] += nodes
                if plan.validation:
                    losses.append([plan.validation.loss(backend, layers, by_class)])
                    counts.append(plan.validation.classes.shape[0])
                history.append(list(map(truediv, totals(backend, *losses), counts)))
                advance(1)
                if not all(x <= EXPLOSION * (1 + history[0][0]) for x in history[-1]):
                    raise diverged(rate, ", or scale the features" * (not self.scale_features))
                if plan.validation and history[-1][1] < best_loss:
                    best = weights.layers_of(xp.asarray(weights.vector, copy=True))
                    best_loss, best_epoch = history[-1][1], epoch
                if plan.validation and epoch - best_epoch >= (self.patience or math.inf):
                    break
        batch = next(plan.batches(0))
        last = next(batching.over(partial(batch.loss, backend, best, by_class), batch.items))
        if not last <= EXPLOSION * (1 + history[0][0]):
            raise diverged(rate)
        return best, np.array(history)

    def predict_proba(self, g: Graph, features: Any, *, nodes: Any = None) -> Array:
        """Predict the probability of each class for each node.

        Parameters
        ----------
        g : Graph
            A graph without negative weights. It need not be the graph that the model was trained
            on, and it may be on another device.
        features : array, sparse matrix, data frame or FeatureTable
            The features of all of `g.nodes`, in any form that `fit` accepts. If the columns have
            names both here and in `fit`, they are matched by name and extra columns are ignored.
            Otherwise they are matched by position.
        nodes : sequence of ids or boolean mask, optional
            The nodes to return results for, in this order. The default is all of `g.nodes`.

        Returns
        -------
        array of shape (n_selected_nodes, n_classes)
            The probabilities, in float32 and on the graph's device. The columns are in the order of
            `classes_`, and each row sums to 1.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model has not been fitted.
        ValueError
            If the features do not match the graph's nodes or the columns that the model was trained
            on, if a feature is not finite, if a weight is negative, or if `nodes` has an unknown
            id.
        """
        with _backend_of(g).active():
            return softmax(g.storage.backend, self._apply(g, features, nodes, scores=True))

    def predict(self, g: Graph, features: Any, *, nodes: Any = None) -> Any:
        """Predict the most probable label of each node.

        Parameters
        ----------
        g : Graph
            A graph without negative weights. It need not be the graph that the model was trained
            on, and it may be on another device.
        features : array, sparse matrix, data frame or FeatureTable
            The features of all of `g.nodes`, in any form that `fit` accepts. If the columns have
            names both here and in `fit`, they are matched by name and extra columns are ignored.
            Otherwise they are matched by position.
        nodes : sequence of ids or boolean mask, optional
            The nodes to return results for, in this order. The default is all of `g.nodes`.

        Returns
        -------
        array of shape (n_selected_nodes,)
            The predicted labels. Numbers are returned on the graph's device, and strings as a NumPy
            array of objects.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model has not been fitted.
        ValueError
            If the features do not match the graph's nodes or the columns that the model was trained
            on, if a feature is not finite, if a weight is negative, or if `nodes` has an unknown
            id.
        """
        with _backend_of(g).active():
            backend = g.storage.backend
            best = backend.xp.argmax(self._apply(g, features, nodes, scores=True), axis=1)
            if self.classes_.dtype.kind == "O":
                return self.classes_[backend.to_numpy(best)]
            return backend.xp.take(backend.from_numpy(self.classes_), best)

    def transform(self, g: Graph, features: Any, *, nodes: Any = None) -> Array:
        """Compute the embedding of each node, which is the input of the network's last layer.

        For `GCN` and `GraphSAGE`, this is the output of the last hidden layer after its ReLU. For
        `SGC`, it is the scaled and smoothed features.

        Parameters
        ----------
        g : Graph
            A graph without negative weights. It need not be the graph that the model was trained
            on, and it may be on another device.
        features : array, sparse matrix, data frame or FeatureTable
            The features of all of `g.nodes`, in any form that `fit` accepts. If the columns have
            names both here and in `fit`, they are matched by name and extra columns are ignored.
            Otherwise they are matched by position.
        nodes : sequence of ids or boolean mask, optional
            The nodes to return results for, in this order. The default is all of `g.nodes`.

        Returns
        -------
        array of shape (n_selected_nodes, width)
            The embeddings, in float32 and on the graph's device. The width is that of the last
            hidden layer, or the number of features for `SGC`.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model has not been fitted.
        ValueError
            If the features do not match the graph's nodes or the columns that the model was trained
            on, if a feature is not finite, if a weight is negative, or if `nodes` has an unknown
            id.
        """
        with _backend_of(g).active():
            return self._apply(g, features, nodes, scores=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted network to a file, which `gg.gnn.load` reads without running code.

        Parameters
        ----------
        path : str or path-like
            The file to write, whose name must end in .npz.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model has not been fitted.
        ValueError
            If the name has another suffix.
        OSError
            If the file cannot be written.
        """
        check_is_fitted(self)
        model_files.save(self, path)

    def _apply(self, g: Graph, features: Any, nodes: Any, scores: bool) -> Array:
        check_is_fitted(self)
        backend, xp, x = (
            g.storage.backend,
            g.storage.xp,
            features_as_fitted(g, features, self._columns, self._categories or {}),
        )
        if x.shape[1] != self.n_features_in_:
            raise ValueError(
                f"features has {x.shape[1]:,} columns, and the model was trained on "
                f"{self.n_features_in_:,}"
            )
        rows = None if nodes is None else chosen_rows(g, "nodes", nodes)
        layers = [[backend.from_numpy(each) for each in layer] for layer in self._layers]
        out = self._through(g, self._scaling(backend, x), layers if scores else layers[:-1])
        if not scores and len(layers) > 1:
            out = xp.maximum(out, 0.0)
        return out if rows is None else xp.take(out, rows, axis=0)


def _backend_of(g: Graph) -> Backend:
    require(g, "a network", on_workers=False)
    return g.storage.backend
