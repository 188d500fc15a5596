"""The `GraphEmbedding` estimator, and the base classes that it shares with the named methods."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import (
    check_choice,
    check_integer,
    check_non_negative,
    check_number,
    check_positive,
    is_word,
)
from gpugraph.linalg.points import Points
from gpugraph.manifold.components import Sizes
from gpugraph.manifold.estimator import Reducer
from gpugraph.manifold.forms import FORMS
from gpugraph.manifold.kernel_space import KERNELS
from gpugraph.manifold.own_recipe import own_graphs
from gpugraph.manifold.recipes import RECIPES
from gpugraph.manifold.samples import Samples, checked_classes
from gpugraph.manifold.task import Task
from gpugraph.neighbours.search import DISTANCES, OF_COORDINATES, Search

REG = 1e-3


@dataclass(eq=False, repr=False, kw_only=True)
class Solved(Reducer):
    """An estimator that solves a recipe in a form.

    If a subclass does not offer an option, the default of `GraphEmbedding` applies.
    """

    tol: float | None = None
    max_iter: int | None = None

    def _option(self, name: str) -> Any:
        return getattr(self, name, getattr(GraphEmbedding, name))

    def _learn(self, samples: Samples, y: Any) -> tuple[Array, Callable[[Points], Array]]:
        recipe, form = self._option("recipe"), self._option("form")
        check_choice("form", form, FORMS)
        if not callable(recipe):
            check_choice("recipe", recipe, RECIPES)
        if (recipe, form) == ("pca", "direct"):
            raise ValueError(
                "PCA has no direct form, because its graph joins all samples alike and so prefers "
                "no embedding to any other; use the linear, kernel or tensor form"
            )
        graphs = partial(own_graphs, recipe, y) if callable(recipe) else RECIPES[recipe].graphs
        task = self._task(samples, y)
        if form != "kernel" and task.kernel not in ("gaussian", "rbf"):
            raise ValueError(f"the {form} form has no kernel; pass form='kernel' or drop kernel")
        if form == "direct" and task.pca is not None:
            raise ValueError(
                "the direct form has no PCA step; leave out pca, and reduce the samples first"
            )
        fitted = FORMS[form](samples, graphs, task)
        self.eigenvalues_, self.n_iter_ = fitted.values, fitted.steps
        self.components_, self.mean_ = fitted.components, fitted.mean
        if recipe == "pca":
            xp = samples.points.backend.xp
            spread = xp.sum(fitted.embedding * fitted.embedding, axis=0)
            self.explained_variance_ratio_ = spread / fitted.variance
        return fitted.embedding, fitted.transform

    def _task(self, samples: Samples, y: Any) -> Task:
        """Validate the options and the labels, and collect them in a `Task`."""
        backend, n, option = samples.points.backend, samples.points.count, self._option
        recipe, form, wanted = option("recipe"), option("form"), self.n_components

        def optional(check: Any, name: str, **limits: int) -> Any:
            return None if option(name) is None else check(name, option(name), **limits)

        if not callable(option("kernel")):
            check_choice("kernel", option("kernel"), KERNELS)
        check_choice("affinity", option("affinity"), ("binary", "heat"))
        takes_distances = form == "direct" and recipe in ("isomap", "mds")
        metrics = DISTANCES if takes_distances else OF_COORDINATES
        search = Search.checked(option("metric"), option("exact"), seed := self._seed(), metrics)
        if search.metric != "euclidean" and (callable(recipe) or recipe in ("pca", "lda")):
            raise ValueError(
                "this recipe measures no distances, so it takes no metric; leave it out"
            )
        if self._has_given_kernel() and samples.shape != (n,):
            raise ValueError(
                f"with kernel='precomputed', X must be the square kernel of the {n:,} samples, not "
                f"of shape {(n, *samples.shape)}"
            )
        classes, n_classes = None, 0
        if self._is_supervised():
            classes, n_classes = checked_classes(backend, y, n, recipe.upper())
        pca, landmarks = (
            optional(_check_amount, "pca"),
            optional(check_integer, "n_landmarks", minimum=2),
        )
        if recipe == "pca" and _is_share(wanted):
            pca, wanted = _check_amount("n_components", wanted), None
        sizes = Sizes(recipe, form, n, samples.shape, n_classes, landmarks, pca)
        counts = sizes.counts(wanted)
        if recipe == "pca" and len(counts) > 1 and _is_share(self.n_components):
            counts = samples.shape
        if recipe == "pca" and len(counts) == 1 and pca is None and wanted is not None:
            pca = counts[0]  # so that only the leading principal axes are computed
        return Task(
            backend,
            n,
            form,
            counts,
            capped=wanted is None,
            classes=classes,
            n_classes=n_classes,
            n_neighbors=optional(check_integer, "n_neighbors", minimum=1),
            search=search,
            n_pairs=optional(check_integer, "n_pairs", minimum=1),
            affinity=option("affinity"),
            heat_width=optional(check_positive, "heat_width"),
            reg=check_positive("reg", option("reg")),
            kernel=option("kernel"),
            gamma=optional(check_positive, "gamma"),
            degree=check_integer("degree", option("degree"), minimum=1),
            coef0=check_number("coef0", option("coef0")),
            n_landmarks=landmarks,
            pca=pca,
            regularization=optional(check_non_negative, "regularization"),
            tol=optional(check_positive, "tol"),
            max_iter=optional(check_integer, "max_iter", minimum=1),
            seed=seed,
            progress=self.progress,
        )

    def _is_supervised(self) -> bool:
        recipe = self._option("recipe")
        return isinstance(recipe, str) and recipe in RECIPES and RECIPES[recipe].supervised

    def _has_given_kernel(self) -> bool:
        form, kernel = self._option("form"), self._option("kernel")
        return is_word(form, "kernel") and is_word(kernel, "precomputed")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._is_supervised()
        tags.input_tags.pairwise |= self._has_given_kernel()
        return tags


def _is_share(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)


def _check_amount(name: str, value: Any) -> int | float:
    if not _is_share(value):
        return check_integer(name, value, minimum=1)
    if not 0 < value <= 1:
        raise ValueError(
            f"{name} must be a whole number of dimensions, or a share of the variance above 0 and "
            f"up to 1, not {value}"
        )
    return float(value)


@dataclass(eq=False, repr=False, kw_only=True)
class InAnyForm(Solved):
    """An estimator that offers the choice of a form, and the options of the kernel form."""

    form: str = "linear"
    kernel: Any = "gaussian"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_landmarks: int | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Regularised(InAnyForm):
    """An estimator that also offers a PCA step and a ridge, for singular problems."""

    pca: int | float | None = None
    regularization: float | None = None


@dataclass(eq=False, repr=False)
class _RecipeFirst:
    """A base class that makes `recipe` the first argument of `GraphEmbedding`."""

    recipe: Any = "pca"


@dataclass(eq=False, repr=False, kw_only=True)
class GraphEmbedding(Regularised, _RecipeFirst):
    """Dimensionality reduction by any recipe of graphs, in any of four forms.

    A recipe turns the samples into an intrinsic graph with the Laplacian `L`, and a constraint
    matrix `B`. A form then minimises `y^T L y` subject to `y^T B y = 1` over one family of maps,
    where `y` holds one coordinate for each sample. Each column of the embedding is one solution
    `y`, and the best comes first. The other reducers in this module, except for `TSNE` and `UMAP`,
    are this class with a fixed recipe.

    The PCA, ISOMAP and MDS recipes maximise instead. The columns of the last two are multiplied by
    the square roots of their eigenvalues. In the linear and kernel forms, the columns of LDA and
    MFA are scaled so that `y^T L y`, with any ridge included, is the number of samples.

    Parameters
    ----------
    recipe : str or callable, default="pca"
        One of "pca", "lda", "isomap", "mds", "lle", "eigenmaps" and "mfa", or your own function.
        "lda" and "mfa" need class labels, and "pca" has no direct form.

        A function receives the flattened samples and the labels that were passed to `fit`, and
        returns `(intrinsic, penalty)`. Each of the two is a `Graph` whose node ids are row numbers,
        or a sparse or dense matrix of edge weights. `B` is the Laplacian of the penalty graph. If
        `penalty` is a vector, it is the diagonal of `B`. One of the two may be None, which stands
        for the norm of the map. So `(graph, None)` minimises `y^T L y` over maps of unit norm, and
        `(None, graph)` maximises it.
    form : {"direct", "linear", "kernel", "tensor"}, default="linear"
        The family of maps. Every form but the tensor form flattens the samples.

        - "direct" allows any non-constant `y`.
        - "linear" requires `y = X w`, where `X` holds the centred samples.
        - "kernel" requires `y = K a`, where `K` is the centred kernel matrix.
        - "tensor" projects each mode of a sample, such as the rows and the columns of an image,
          with its own matrix, and flattens the result.
    n_components : int, float or tuple, optional
        The number of output dimensions. By default PCA keeps all of them, LDA and MFA keep one
        fewer than there are classes (MFA at least 2), and the other recipes keep 2. For PCA, a
        float is the share of the variance to explain. In the tensor form, pass one number for all
        modes, or a tuple with an entry for each mode, in which None leaves a mode unreduced. There,
        each mode keeps up to 8 components by default. `LDA` and `MFA` describe their own defaults
        for the sizes, the ridge and the rounds of the tensor form.
    n_neighbors : int, optional
        The number of nearest neighbours of each sample in the neighbour graph. The default is 10,
        or 5 for MFA.
    metric : str, default="euclidean"
        The distance between samples: "euclidean", "manhattan", "cosine" or "correlation", as
        `gg.nearest_neighbors` defines them. The direct form of ISOMAP and MDS also takes
        "precomputed". PCA, LDA and your own recipe accept only the default.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    n_pairs : int, optional
        For MFA, the number of closest pairs between each class and the other classes. The default
        is `n_neighbors` times the mean size of a class, but at least 100. The tensor form raises
        that floor to 60 for each sample of a class, up to 300.
    affinity : {"binary", "heat"}, default="binary"
        The edge weights of the "eigenmaps" recipe. "binary" gives every edge the weight 1. "heat"
        gives an edge of length `d` the weight `exp(-d^2 / (2 heat_width^2))`, but at least 1e-8.
    heat_width : float, optional
        The width of the heat kernel. By default it is the median distance between neighbours.
    reg : float, default=0.001
        The ridge on the weights that reconstruct a sample from its neighbours, as a share of the
        sum of their squared distances from it. LLE builds its graph from these weights. In the
        direct form, every recipe but ISOMAP also uses them to embed new samples.
    kernel : str or callable, default="gaussian"
        The kernel of the kernel form. The other forms accept only the default.

        - "gaussian" or "rbf" is `exp(-gamma |x - z|^2)`.
        - "polynomial" or "poly" is `(gamma x.z + coef0)^degree`.
        - "linear" is `x.z`.
        - "precomputed" means that `X` already holds the kernel values, with one column for each
          fitted sample.
        - A function takes two tables of samples and returns their kernel matrix.
    gamma : float, optional
        The positive factor in the Gaussian or polynomial kernel. For the Gaussian kernel, the
        default is `1 / (2 m^2)`, where `m` is the median distance between samples. For the
        polynomial kernel, it is `1 / n_features`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1.0
        The constant term of the polynomial kernel.
    n_landmarks : int, optional
        Approximate ISOMAP's distances and the kernel through this many random samples, so that
        memory grows only linearly with the number of samples. By default both are exact.
    pca : int or float, optional
        Before projecting, keep only this many principal components, or with a float, enough of them
        to explain this share of the variance. By default all directions with any variance are kept.
        The graphs are still built from the unreduced samples, except with a precomputed kernel. The
        direct form does not accept this option.
    regularization : float, optional
        The ridge that is added to the diagonal of the projected `L` (for ISOMAP, the projected
        `B`), as a share of that matrix's mean eigenvalue. The linear and tensor forms first divide
        each feature by its range, so the ridge does not depend on units. The default is 0 with at
        least four samples per dimension, and rises to 0.3 at one sample per dimension. PCA uses no
        ridge. The direct form uses one only with MFA or with your own penalty graph. Its default is
        then 0.3 if the intrinsic graph is sparse and disconnected, and otherwise 0.
    tol : float, optional
        The tolerance of the tensor and direct forms. The tensor form stops when a round changes the
        eigenvalues by at most this share of the largest, which is 1e-4 by default. For the
        eigensolver of the direct form, the default is 1e-8.
    max_iter : int, optional
        The largest number of rounds in the tensor form (200 by default), or of eigensolver steps in
        the direct form (10,000 by default). If you set it, a tensor form that has not converged
        gives a warning instead of an error.
    random_state : int, RandomState or None, default=0
        The seed for the landmarks, the approximate search and the eigensolver. None draws a new
        seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show progress bars while ISOMAP, LLE and eigenmaps search for neighbours, and
        while ISOMAP computes its distances.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    eigenvalues_ : array of shape (n_components,), or list
        The eigenvalue of each column, with any ridge included. In the tensor form, this is a list
        with one array for each mode.
    components_ : array of shape (n_components, n_features), list or None
        In the linear form, the embedding of flattened samples is `(X - mean_) @ components_.T`. In
        the tensor form, this is a list with one such matrix for each mode, or None for an unreduced
        mode. In the direct and kernel forms, it is None.
    mean_ : array or None
        The mean of the fitted samples, which is flattened in the linear form. In the direct and
        kernel forms, it is None.
    explained_variance_ratio_ : array of shape (n_components,)
        The share of the total variance in each column. Only the "pca" recipe sets it.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of rounds that the tensor form took. It is 1 in the other forms.

    References
    ----------
    Yan, Xu, Zhang, Zhang, Yang and Lin (2007). Graph embedding and extensions: a general framework
    for dimensionality reduction. IEEE Transactions on Pattern Analysis and Machine Intelligence.

    Examples
    --------
    >>> def within_and_between(X, y):
    ...     same = y[:, None] == y
    ...     return same, ~same
    >>> import numpy as np
    >>> X, y = [[0, 0], [0, 5], [1, 1], [1, 4]], np.array([0, 0, 1, 1])
    >>> model = gg.manifold.GraphEmbedding(within_and_between, "linear", n_components=1)
    >>> model.fit_transform(X, y).round(2).ravel()
    array([ 0.25,  0.25, -0.25, -0.25])
    """

    form: str = field(default="linear", kw_only=False)
    n_components: Any = None
    n_neighbors: int | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    n_pairs: int | None = None
    affinity: str = "binary"
    heat_width: float | None = None
    reg: float = REG
