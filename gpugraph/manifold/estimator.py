"""The base class of all estimators, which handles scikit-learn's API, devices and dtypes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gpugraph.backend import Array, Backend, move
from gpugraph.backend.arguments import check_integer, is_word
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.graph.columns import is_feature_name
from gpugraph.graph.frames import is_series
from gpugraph.graph.sample_tables import in_sample_order
from gpugraph.kernels.random import resolve_seed
from gpugraph.linalg.points import Points
from gpugraph.manifold.samples import Samples
from gpugraph.neighbours.sparse_points import backend_of_points


class OfSamples(KeepsDevice, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An estimator whose input is checked by `Samples`."""

    device: str | None
    random_state: Any

    _columns = None  # the names of the features that fit saw
    _label_names = ()  # the names of the columns of X that were also passed as y
    _needs_only_neighbours = False  # if so, the samples may be sparse, and float32 stays float32

    def _has_distances(self) -> bool:
        return is_word(getattr(self, "metric", None), "precomputed")

    def _takes_sparse(self) -> bool:
        return self._needs_only_neighbours or self._has_distances()

    def _loaded_on(self, device: str) -> None:
        if self.device is not None:
            self.device = device

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        if self.random_state is not None:
            check_integer("random_state", self.random_state, minimum=0)
        return resolve_seed(self.random_state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self._takes_sparse()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._has_distances()
        return tags


@dataclass(eq=False, repr=False)
class Reducer(OfSamples, ABC):
    """An estimator that checks its input and leaves the method itself to `_learn`."""

    n_components: Any = None
    _: KW_ONLY
    random_state: Any = 0
    device: str | None = None
    progress: bool = False

    @abstractmethod
    def _learn(self, samples: Samples, y: Any) -> tuple[Array, Callable[[Points], Array]]:
        """Return the embedding of the samples, and a function that embeds new samples."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn an embedding of the samples.

        Parameters
        ----------
        X : array of shape (n_samples, ...), or data frame
            The samples, along the first axis. A sample may be a vector, an image or a tensor of any
            order. In a data frame, these columns are not used as features: the ids, the labels, the
            split, and a column that is also passed as `y`.
        y : array, series or data frame, optional
            The class of each sample. LDA and MFA need it, your own recipe receives it, and the
            other methods do not use its values. If `X` and `y` both have ids, their rows are
            matched by id.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If an option is out of range, if `X` holds NaN or infinity, if the samples are all
            equal, or if a method that needs classes lacks one for a sample or has fewer than two.
        TypeError
            If `X` or an option has the wrong type, or if your own recipe does not return two
            graphs.
        MemoryError
            If the work would exceed the memory budget.
        ConvergenceError
            If the eigensolver of the direct form does not converge, or if the tensor form does not
            converge within its default number of rounds.
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Learn an embedding of the samples, and return it.

        Parameters
        ----------
        X : array of shape (n_samples, ...), or data frame
            The samples, along the first axis. A sample may be a vector, an image or a tensor of any
            order. In a data frame, these columns are not used as features: the ids, the labels, the
            split, and a column that is also passed as `y`.
        y : array, series or data frame, optional
            The class of each sample. LDA and MFA need it, your own recipe receives it, and the
            other methods do not use its values. If `X` and `y` both have ids, their rows are
            matched by id.

        Returns
        -------
        array of shape (n_samples, n_components)
            A copy of `embedding_`. It is float32 if `X` is float32, and otherwise float64. It is on
            `device` if that is set, and otherwise on the device of `X`.

        Raises
        ------
        ValueError
            If an option is out of range, if `X` holds NaN or infinity, if the samples are all
            equal, or if a method that needs classes lacks one for a sample or has fewer than two.
        TypeError
            If `X` or an option has the wrong type, or if your own recipe does not return two
            graphs.
        MemoryError
            If the work would exceed the memory budget.
        ConvergenceError
            If the eigensolver of the direct form does not converge, or if the tensor form does not
            converge within its default number of rounds.
        """
        self._fit(X, y)
        return self._backend.copy(self.embedding_)

    def _fit(self, given: Any, y: Any) -> None:
        backend = backend_of_points(self.device, given)
        # A fit that fails must not leave an earlier map beside the new features.
        self.__dict__.pop("_map", None)
        with backend.active():
            samples = Samples.checked(self, backend, given, fitting=True, y=y)
            is_own_recipe = callable(getattr(self, "recipe", None))
            if (is_own_recipe and is_series(y)) or self.__sklearn_tags__().target_tags.required:
                y = in_sample_order(backend, "y", y, given)
            embedding, new_map = self._learn(samples, y)
            self.embedding_ = _as_result(backend, embedding, samples)
        self._backend, self._shape, self._map = backend, samples.shape, new_map
        self.n_components_ = self._n_features_out = embedding.shape[1]

    def transform(self, X: Any) -> Array:
        """Embed new samples with the fitted model.

        Parameters
        ----------
        X : array of shape (n_samples, ...), or data frame
            The new samples. They must have the same shape and the same feature columns as the
            fitted ones. With a precomputed kernel or metric, pass its values between each new
            sample and all fitted samples.

        Returns
        -------
        array of shape (n_samples, n_components)
            The embedding. It is float32 if `X` is float32, and otherwise float64. It is on `device`
            if that is set, and otherwise on the device of `X`.

        Raises
        ------
        NotFittedError
            If the estimator has not been fitted.
        ValueError
            If `X` holds NaN or infinity, or if its features differ from the fitted ones.
        """
        check_is_fitted(self)
        with self._backend.active():
            result = self._placed(X)
        return move(result, backend_of_points(self.device, X))

    def _placed(self, given: Any) -> Array:
        samples = Samples.checked(self, self._backend, given, fitting=False)
        return _as_result(self._backend, self._map(samples.points), samples)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns.

        Parameters
        ----------
        input_features : sequence of str, optional
            The names of the input columns, which are only checked against the fitted ones. If the
            model was fitted on a data frame, they may include its ids, labels and split.

        Returns
        -------
        array of str, of shape (n_components,)
            The name of the class in lower case, followed by a number: "pca0", "pca1", and so on.

        Raises
        ------
        NotFittedError
            If the estimator has not been fitted.
        ValueError
            If `input_features` does not match the fitted features.
        """
        check_is_fitted(self)
        if input_features is not None and self._columns is not None:
            input_features = [
                name
                for name in input_features
                if is_feature_name(name) and name not in self._label_names
            ]
        return super().get_feature_names_out(input_features)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_map")


def _as_result(backend: Backend, table: Array, samples: Samples) -> Array:
    return backend.contiguous(
        backend.xp.astype(table, getattr(backend.xp, samples.dtype), copy=False)
    )
