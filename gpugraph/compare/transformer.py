"""The base class of the graph kernels, and the checks of node labels that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gpugraph.backend import HOST, Array, to_numpy
from gpugraph.backend.arguments import check_choice
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.compare.gram import gram_matrix, require_gram
from gpugraph.compare.tallies import Features, Tally, features_of
from gpugraph.graph.batch import GraphBatch, as_batch
from gpugraph.kernels.csr import Csr

_TO_FEATURES = 'pass output="features", and use a linear model'
_BYTES_PER_NODE = 72
_ANY = "any"


@dataclass(frozen=True, eq=False)
class Fit:
    """What a kernel keeps from the fitted graphs.

    Attributes
    ----------
    count : int
        The number of fitted graphs.
    vocabularies : list of array
        For each tally, the keys that have a column.
    matrix : Csr or None
        The features of the fitted graphs. They are kept only if Gram matrices are made from them.
    """

    count: int
    vocabularies: list[Array]
    matrix: Csr | None


@dataclass(eq=False, repr=False, kw_only=True)
class GraphKernel(KeepsDevice, TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn transformer that turns counts into features or a Gram matrix.

    A subclass implements `_learn` and `_tallies`.
    """

    normalize: bool = False
    output: str = "gram"
    progress: bool = False

    @abstractmethod
    def _learn(self, batch: GraphBatch) -> None:
        """Check the options, and keep what `_tallies` needs from the fitted graphs."""

    @abstractmethod
    def _tallies(self, batch: GraphBatch) -> Iterator[Tally]:
        """Yield the counts for the batch. Each tally becomes a block of feature columns."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the features of the graphs that later ones will be compared with.

        Parameters
        ----------
        X : GraphBatch or sequence of graphs
            The graphs. A sequence may hold gpugraph or NetworkX graphs.
        y : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted kernel.

        Raises
        ------
        ValueError
            If there are no graphs, if an option is invalid, or if the kernel cannot take these
            graphs. Also if the NetworkX attribute "label" was read by default and seems to hold
            node names.
        """
        self._fit(X, wanted=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit the kernel, and return the Gram matrix or the features of the same graphs.

        The result equals that of `fit(X).transform(X)`, but the features are computed only once.

        Parameters
        ----------
        X : GraphBatch or sequence of graphs
            The graphs. A sequence may hold gpugraph or NetworkX graphs.
        y : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        array of shape (n_graphs, n_graphs), or sparse array of shape (n_graphs, n_features)
            The Gram matrix, or with `output="features"` the features as a SciPy or cupyx CSR array.
            The result is float64, on the device of the graphs.

        Raises
        ------
        ValueError
            If there are no graphs, if an option is invalid, or if the kernel cannot take these
            graphs. Also if the NetworkX attribute "label" was read by default and seems to hold
            node names.
        MemoryError
            If the result does not fit in the memory budget.
        """
        return self._in_asked_form(self._fit(X, wanted=True))

    def transform(self, X: Any) -> Any:
        """Compute the kernel of each graph with each fitted graph, or each graph's features.

        A feature that no fitted graph has gets no column, but it still counts towards the length
        that `normalize` divides by. So the kernel values equal the matching block of the Gram
        matrix of the fitted and the new graphs together, given the same decay or bin widths.

        Parameters
        ----------
        X : GraphBatch or sequence of graphs
            The graphs. A sequence may hold gpugraph or NetworkX graphs.

        Returns
        -------
        array of shape (n_graphs, n_fitted), or sparse array of shape (n_graphs, n_features)
            The kernel values, or with `output="features"` the features as a SciPy or cupyx CSR
            array. The result is float64, on the device of `X`.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the kernel has not been fitted.
        ValueError
            If an option has changed since `fit`, if the kernel cannot take these graphs, or if they
            have other kinds of labels or features than the fitted graphs.
        MemoryError
            If the result does not fit in the memory budget.
        """
        check_is_fitted(self)
        for name, value in self._options.items():
            if name != "progress" and getattr(self, name) != value:
                raise ValueError(f"the kernel was fitted with {name}={value!r}; fit it again")
        batch = as_batch(X, self._reads_labels())
        with batch.blocks.backend.active():
            self._check_output(batch, self._fitted.count)
            return self._in_asked_form(self._transform(batch))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, which `set_output` gives to a data frame.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        array of str, of shape (n_fitted,) or (n_features,)
            The name of the class in lower case, followed by the number of the fitted graph, or with
            `output="features"` by that of the feature.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the kernel has not been fitted.
        """
        check_is_fitted(self)
        count = self._fitted.count if self._options["output"] == "gram" else self.n_features_out_
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(count)], object)

    def _in_asked_form(self, result: Any) -> Any:
        """If `set_output` asks for a data frame, give scikit-learn a dense array on the host."""
        asked = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (asked or get_config()["transform_output"]) == "default":
            return result
        HOST.require_memory(8 * result.shape[0] * result.shape[1], "a frame", "drop set_output")
        return to_numpy(result.toarray() if hasattr(result, "toarray") else result)

    def _reads_labels(self) -> bool:
        check_choice("with_labels", wanted := getattr(self, "with_labels", False), (False, True))
        return bool(wanted)

    def _fit(self, graphs: Any, wanted: bool) -> Any:
        """Fit on `graphs`, and also return their output if it is `wanted`."""
        for name in [name for name in vars(self) if name == "_fitted" or name.endswith("_")]:
            delattr(self, name)
        self._options, batch = self.get_params(deep=False), as_batch(graphs, self._reads_labels())
        if len(batch) == 0:
            raise ValueError("the batch is empty; fit on one graph or more")
        if self._reads_labels() and (labels := batch.blocks.labels) and labels.may_be_names:
            raise ValueError(
                "the nodes' attribute 'label' hardly ever repeats within a graph, so it seems to "
                "hold names. To compare the graphs without it, pass GraphBatch(graphs, "
                "node_labels=False); to use it, pass GraphBatch(graphs, node_labels='label')"
            )
        with batch.blocks.backend.active():
            self._check_output(batch, len(batch) * wanted)
            self._learn(batch)
            return self._fit_features(batch, wanted)

    def _check_output(self, batch: GraphBatch, columns: int) -> None:
        check_choice("normalize", self.normalize, (False, True))
        check_choice("output", self.output, ("gram", "features"))
        if self.output == "gram":
            require_gram(batch.blocks.backend, len(batch), columns, _TO_FEATURES)

    def _features(self, batch: GraphBatch, known: list[Array] | None) -> Features:
        backend, name = batch.blocks.backend, type(self).__name__
        backend.require_memory(_BYTES_PER_NODE * batch.n_nodes, name, "pass fewer graphs at a time")
        features = features_of(backend, self._tallies(batch), len(batch), known)
        return features.of_unit_length() if self.normalize else features

    def _fit_features(self, batch: GraphBatch, wanted: bool) -> Any:
        features = self._features(batch, None)
        kept = features.matrix if self.output == "gram" else None
        self.n_features_out_ = features.width
        self._fitted = Fit(len(batch), features.vocabularies, kept)
        return self._output(features) if wanted else None

    def _transform(self, batch: GraphBatch) -> Any:
        return self._output(self._features(batch, self._fitted.vocabularies))

    def _output(self, features: Features) -> Any:
        matrix, backend, fitted = features.matrix, features.matrix.backend, self._fitted.matrix
        if fitted is None:
            return backend.sparse_matrix(
                matrix.offsets, matrix.indices, matrix.weights, features.width
            )
        return gram_matrix(
            matrix, fitted if fitted is matrix else fitted.to(backend), features.width
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def label_kind(batch: GraphBatch, wanted: bool) -> str | None:
    """Return the kind of the batch's node labels: "integer" or "string".

    Return None if the labels are absent or not `wanted`. If they are wanted and the batch has no
    nodes, return `_ANY`, which matches every kind.
    """
    check_choice("with_labels", wanted, (False, True))
    labels = batch.blocks.labels
    if wanted and batch.n_nodes == 0:
        return _ANY
    if not wanted or labels is None:
        return None
    return "integer" if labels.texts is None else "string"


def label_keys(batch: GraphBatch, kind: str | None, wanted: bool) -> Array:
    """Return an int64 key for each node's label, or zeros if no labels are used.

    Raise a ValueError if the labels are not of the `kind` that the fitted graphs had.
    """
    labels, given = batch.blocks.labels, label_kind(batch, wanted)
    if given != kind and _ANY not in (given, kind):
        raise ValueError(
            f"the fitted graphs had {kind or 'no'} node labels, and these have {given or 'no'} "
            "labels; use the same kind for both, or fit without labels"
        )
    if labels is None or given is None:
        return batch.blocks.backend.zeros(batch.n_nodes, batch.blocks.backend.xp.int64)
    return labels.keys
