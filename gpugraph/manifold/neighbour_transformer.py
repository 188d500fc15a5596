"""The neighbour search as a scikit-learn transformer, for pipelines and for scanpy."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from gpugraph.backend import Array, move
from gpugraph.backend.arguments import check_choice, check_integer
from gpugraph.kernels.csr import LARGEST_INT32_OFFSET
from gpugraph.manifold.estimator import OfSamples
from gpugraph.manifold.samples import Samples
from gpugraph.neighbours.search import DISTANCES, Search
from gpugraph.neighbours.sparse_points import backend_of_points


@dataclass(eq=False, repr=False)
class KNeighborsTransformer(OfSamples):
    """Turn samples into the sparse matrix of their nearest neighbours among the fitted samples.

    It follows scikit-learn's class of the same name, and searches as `gg.nearest_neighbors` does.
    Pass it to scanpy as `sc.pp.neighbors(adata, transformer=...)`, or put it in a pipeline before
    an estimator with `metric="precomputed"`.

    A fitted sample counts as its own nearest neighbour. So that `n_neighbors` others remain, each
    row has one more entry in the mode "distance". The entries of a row are sorted by distance.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours of each sample.
    mode : {"distance", "connectivity"}, default="distance"
        Whether the entries are the distances, with explicit zeros, or are all 1.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "cosine", "correlation" or "precomputed", as
        `gg.nearest_neighbors` defines them.
    exact : bool, optional
        Whether to find the neighbours exactly. By default that is done for up to 20,000 samples.
    random_state : int, RandomState or None, default=0
        The seed of the approximate search. None draws a new seed for each fit.
    device : str, optional
        The device that does the search, such as "cpu" or "cuda". By default it is the device of
        `X`. The result is always on the device of `X`, so that scanpy can use a GPU's search.
    progress : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of fitted samples.

    Examples
    --------
    >>> gg.manifold.KNeighborsTransformer(1).fit_transform([[0], [1], [4]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 3., 0.]])
    """

    n_neighbors: int = 5
    _: KW_ONLY
    mode: str = "distance"
    metric: str = "euclidean"
    exact: bool | None = None
    random_state: Any = 0
    device: str | None = None
    progress: bool = False

    _needs_only_neighbours = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the samples among which neighbours will be found.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.
        y : optional
            Ignored, except that a column of `X` that is also passed as `y` is not a feature.

        Returns
        -------
        self
            The fitted transformer.

        Raises
        ------
        ValueError
            If an option is out of range, or if `X` holds NaN or infinity.
        """
        self.__dict__.pop("n_samples_fit_", None)
        check_integer("n_neighbors", self.n_neighbors, minimum=1)
        check_choice("mode", self.mode, ("distance", "connectivity"))
        self._search = Search.checked(self.metric, self.exact, self._seed(), DISTANCES)
        self._backend = backend = backend_of_points(self.device, X)
        with backend.active():
            samples = Samples.checked(self, backend, X, fitting=True, y=y)
            self._known, self._shape = samples.kept(must_vary=False), samples.shape
        self._dtype = samples.dtype
        self.n_samples_fit_ = self._n_features_out = samples.points.count
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Keep the samples, and return their neighbours among themselves.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.
        y : optional
            Ignored, except that a column of `X` that is also passed as `y` is not a feature.

        Returns
        -------
        sparse matrix of shape (n_samples, n_samples)
            A `csr_matrix` of SciPy, or of cupyx if `X` is on a GPU. Each row starts with its own
            sample.

        Raises
        ------
        ValueError
            If an option is out of range, if `X` holds NaN or infinity, or if there are too few
            samples.
        """
        backend, k = self.fit(X, y)._backend, self._count()
        with backend.active():
            xp, n = backend.xp, self.n_samples_fit_
            rows, distances = self._search.nearest(self._known, max(k - 1, 1), None, self.progress)
            rows = xp.concat([backend.arange(n, xp.int32)[:, None], rows[:, : k - 1]], axis=1)
            distances = xp.concat(
                [backend.zeros((n, 1), xp.float64), distances[:, : k - 1]], axis=1
            )
        return self._matrix(X, rows, distances, self._dtype)

    def transform(self, X: Any) -> Any:
        """Return the neighbours of new samples among the fitted ones.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_queries, n_features)
            The new samples.

        Returns
        -------
        sparse matrix of shape (n_queries, n_fitted)
            A `csr_matrix` of SciPy, or of cupyx if `X` is on a GPU.

        Raises
        ------
        NotFittedError
            If the transformer has not been fitted.
        ValueError
            If `X` holds NaN or infinity, if its features differ from the fitted ones, or if there
            are too few fitted samples.
        """
        check_is_fitted(self, "n_samples_fit_")
        with self._backend.active():
            samples = Samples.checked(self, self._backend, X, fitting=False)
            found = self._search.nearest(self._known, self._count(), samples.points, self.progress)
        return self._matrix(X, *found, samples.dtype)

    def _count(self) -> int:
        """Return the number of entries in a row."""
        count = self.n_neighbors + (self.mode == "distance")
        if count > self.n_samples_fit_:
            raise ValueError(
                f"n_neighbors={self.n_neighbors:,} is too large for {self.n_samples_fit_:,} "
                "samples; lower n_neighbors"
            )
        return count

    def _matrix(self, given: Any, rows: Array, distances: Array, dtype: str) -> Any:
        backend, (n, k) = backend_of_points(None, given), rows.shape
        with backend.active():
            xp = backend.xp
            rows, distances = (xp.reshape(move(each, backend), (-1,)) for each in (rows, distances))
            values = distances if self.mode == "distance" else xp.ones_like(distances)
            offsets = backend.arange(n + 1, xp.int32 if n * k <= LARGEST_INT32_OFFSET else xp.int64)
            values = xp.astype(values, getattr(xp, dtype))
            return backend.ranked_matrix(offsets * k, rows, values, self.n_samples_fit_)
