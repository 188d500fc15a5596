"""The t-SNE estimator (van der Maaten and Hinton, 2008) and its gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import (
    check_choice,
    check_integer,
    check_number,
    check_positive,
    is_word,
)
from gpugraph.backend.progress import progress_bar
from gpugraph.kernels.barnes_hut import BoxTree, attraction
from gpugraph.kernels.csr import Csr
from gpugraph.linalg.blocks import leading_signs, random_block
from gpugraph.linalg.points import Points
from gpugraph.manifold.affinities import conditional, divergence, joint, neighbours_for
from gpugraph.manifold.estimator import Reducer
from gpugraph.manifold.principal import centred, principal_axes
from gpugraph.manifold.reconstruction import at_equal_samples, gathered
from gpugraph.manifold.samples import Samples
from gpugraph.manifold.tsne_moves import move_points
from gpugraph.neighbours.search import DISTANCES, EUCLIDEAN, Search, check_distances

_PERPLEXITY = 30.0
_EXAGGERATED_STEPS = 250
_FIRST_SPREAD, _PIVOTS = 1e-4, 128
_STEPS_PER_ARRANGEMENT = 16
_ANGLE_OF_THE_REPORT = 0.1
_NEW_SAMPLE_PERPLEXITY, _NEW_SAMPLE_STEPS = 5.0, 30


@dataclass(eq=False, repr=False, kw_only=True)
class TSNE(Reducer):
    """t-distributed stochastic neighbour embedding (t-SNE), for plotting samples.

    t-SNE minimises the divergence `KL(P || Q)` by gradient descent. `P` gives pairs of nearest
    neighbours a probability that falls with their distance as a Gaussian does. `Q` gives each pair
    a probability in proportion to `1 / (1 + d^2)`, where `d` is their distance in the embedding.

    With the Barnes-Hut approximation, a step takes `O(n log n)` time for `n` samples. `transform`
    puts a new sample where the attractions of its neighbours cancel, and does not move the fitted
    samples.

    Parameters
    ----------
    n_components : int, optional
        The number of output dimensions, which is 1, 2 or 3. The default is 2.
    perplexity : float, optional
        The effective number of neighbours of each sample. It must be below `n - 1`. The default is
        30, or `(n - 1) / 3` if that is smaller, but at least 1.
    metric : str, default="euclidean"
        The distance by which neighbours are chosen: "euclidean", "manhattan", "cosine" or
        "correlation", as `gg.nearest_neighbors` defines them. With "precomputed", each row of `X`
        holds a sample's distances to all fitted samples. A sparse matrix needs to store only those
        to its neighbours.
    exact : bool or None, default=True
        Whether to find the neighbours exactly, which takes quadratic time. False finds about 98% of
        them in about linear time, and None chooses by size.
    kernel : {"student", "gaussian"}, default="student"
        The similarity in the embedding. "gaussian" is `exp(-d^2)`, which gives symmetric SNE, the
        predecessor of t-SNE. It leaves less room between clusters.
    early_exaggeration : float, default=12.0
        The factor by which `P` is multiplied at the start, so that clusters form. It applies during
        the first third of the steps, but for at most 250 steps.
    learning_rate : float or "auto", default="auto"
        The step size of the gradient descent. "auto" is `n / (4 e)`, where `e` is
        `early_exaggeration` while that applies, and 1 afterwards.
    max_iter : int, default=750
        The number of steps. All of them are taken, since there is no early stopping.
    init : {"pca", "random"} or array of shape (n_samples, n_components), default="pca"
        The initial positions. "pca" uses the leading principal components with a little noise. For
        precomputed distances it uses classical scaling, or "random" if they are sparse. An array is
        used as it is.
    angle : float, default=0.5
        The Barnes-Hut threshold, from 0 to 1. A group of points repels as a single mass if the side
        of its bounding box is below `angle` times its distance. A smaller angle is more accurate
        and slower. With 0, the sum is exact and takes quadratic time.
    random_state : int, RandomState or None, default=0
        The seed for the initial positions and the approximate search. None draws a new seed for
        each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show progress bars during the search for neighbours and the descent.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    kl_divergence_ : float
        The value of `KL(P || Q)` after the last step.
    n_components_ : int
        The number of columns of the embedding.
    n_iter_ : int
        The number of steps, which equals `max_iter`.

    References
    ----------
    van der Maaten and Hinton (2008). Visualizing data using t-SNE. Journal of Machine Learning
    Research.

    van der Maaten (2014). Accelerating t-SNE using tree-based algorithms. Journal of Machine
    Learning Research.

    Examples
    --------
    >>> places = gg.manifold.TSNE(1).fit_transform([[x] for x in (0, 1, 2, 3, 50, 51, 52, 53)])
    >>> (places.ravel() * places[0] > 0).tolist()
    [True, True, True, True, False, False, False, False]
    """

    perplexity: float | None = None
    metric: str = "euclidean"
    exact: bool | None = True
    kernel: str = "student"
    early_exaggeration: float = 12.0
    learning_rate: float | str = "auto"
    max_iter: int = 750
    init: Any = "pca"
    angle: float = 0.5

    def _learn(self, samples: Samples, y: Any) -> tuple[Array, Callable[[Points], Array]]:
        x, backend, n = samples.kept(), samples.points.backend, samples.points.count
        perplexity = self._checked_perplexity(n)
        self._check_schedule()
        search = Search.checked(self.metric, self.exact, self._seed(), DISTANCES)
        if self._has_distances():
            check_distances(x, n, is_square=True)
        places, k = self._start(x, search.seed), neighbours_for(perplexity, n - 1)
        backend.require_memory(160 * n * k, "t-SNE", "lower the perplexity, or pass fewer samples")
        affinities = joint(backend, *search.nearest(x, k, progress=self.progress), perplexity)
        tree = BoxTree(backend, n, self.kernel == "gaussian")
        self._descend(affinities, tree, places)
        total_q = tree.repulsion(places, min(self.angle, _ANGLE_OF_THE_REPORT))[1]
        self.kl_divergence_, self.n_iter_ = (
            divergence(affinities, places, total_q, tree.is_gaussian),
            self.max_iter,
        )
        xp = backend.xp
        placement = _Placement(
            x,
            xp.astype(places, xp.float64),
            min(perplexity, _NEW_SAMPLE_PERPLEXITY),
            search,
            tree.is_gaussian,
        )
        return places, placement

    def _checked_perplexity(self, n: int) -> float:
        if self.perplexity is None:
            return min(_PERPLEXITY, max((n - 1) / 3, 1.0))
        if check_positive("perplexity", self.perplexity) >= n - 1:
            # All neighbours would get the same probability, and the embedding would collapse.
            raise ValueError(
                f"perplexity={self.perplexity:g} must be below the {n - 1:,} other samples; "
                "lower perplexity to a third of that number or less"
            )
        return float(self.perplexity)

    def _check_schedule(self) -> None:
        check_choice("kernel", self.kernel, ("student", "gaussian"))
        check_positive("early_exaggeration", self.early_exaggeration)
        check_integer("max_iter", self.max_iter, minimum=1)
        if not is_word(self.learning_rate, "auto"):
            check_positive("learning_rate", self.learning_rate)
        if not 0 <= check_number("angle", self.angle) <= 1:
            raise ValueError(f"angle must be from 0 to 1, not {self.angle}")

    def _start(self, x: Any, seed: int) -> Array:
        """Return the initial positions in float32."""
        backend, xp = x.backend, x.backend.xp
        wanted = 2 if self.n_components is None else self.n_components
        if (axes := check_integer("n_components", wanted, minimum=1)) > 3:
            raise ValueError(
                f"n_components={axes:,} is above the 3 that t-SNE supports; for more, use "
                "LaplacianEigenmaps or Isomap"
            )
        if not isinstance(self.init, str):
            given = Points.checked(backend, self.init, "init", 1e6).table
            if given.shape != (x.count, axes):
                raise ValueError(f"init must have the shape {(x.count, axes)}, not {given.shape}")
            return xp.astype(given, xp.float32, copy=True)
        check_choice("init", self.init, ("pca", "random"))
        places = random_block(backend, x.count, axes, seed, "start")
        if self.init == "pca" and isinstance(x, Points):
            table = x.table * x.scale
            if self._has_distances():  # nearly classical scaling, from some of the columns
                table = table[:, :: max(1, x.count // _PIVOTS)] ** 2
                table -= xp.mean(table, axis=1, keepdims=True)
            table = centred(backend, table)[0]
            scores = table @ principal_axes(backend, table, axes)
            # Some noise stays, so that duplicates and flat data can spread.
            places *= 0.01
            scale = leading_signs(backend, scores) / xp.linalg.vector_norm(scores[:, 0])
            places[:, : scores.shape[1]] += scores * scale
        return xp.astype(places * (_FIRST_SPREAD * x.count**0.5), xp.float32)

    def _descend(self, affinities: Csr, tree: BoxTree, places: Array) -> None:
        """Move `places` in place by gradient descent with momentum."""
        xp, n = affinities.backend.xp, affinities.n_rows
        early = min(_EXAGGERATED_STEPS, self.max_iter // 3)
        moves, gains = xp.zeros_like(places), xp.ones_like(places)
        with progress_bar(self.progress, self.max_iter, "t-SNE", " steps") as advance:
            for step in range(self.max_iter):
                if step % _STEPS_PER_ARRANGEMENT == 0:
                    tree.arrange(places)
                factor = float(self.early_exaggeration) if step < early else 1.0
                rate = (
                    1 / factor
                    if self.learning_rate == "auto"
                    else 4 * float(self.learning_rate) / n
                )
                push = tree.sums(places, self.angle)
                pull = attraction(affinities, places, tree.is_gaussian)
                forces = pull, factor, push, xp.sum(push[:, -1], keepdims=True)
                affinities.backend.launch(
                    move_points, n, *forces, rate, gains, moves, places, cost=8
                )
                advance(1)
        places -= xp.mean(places, axis=0)


@dataclass(frozen=True, eq=False)
class _Placement:
    """Embeds new samples in a fitted t-SNE embedding, which stays fixed."""

    known: Points
    embedding: Array
    perplexity: float
    search: Search = EUCLIDEAN
    is_gaussian: bool = False

    def __call__(self, samples: Points) -> Array:
        """Minimise `sum_j p_j log(1 + d_j^2)` for each sample, by iteratively reweighted means.

        The iteration starts at the position of the sample's nearest neighbour. With the Gaussian
        kernel the terms are `p_j d_j^2`, so the first mean is the answer.
        """
        backend: Backend = samples.backend
        xp, k = backend.xp, neighbours_for(self.perplexity, self.known.count)
        rows, distances = self.search.nearest(self.known, k, samples)
        chances = conditional(backend, distances, self.perplexity)
        placed = backend.empty((samples.count, self.embedding.shape[1]), xp.float64)

        def place(part: slice) -> None:
            around, p = gathered(backend, self.embedding, rows[part, :]), chances[part, :]
            weights = xp.astype(p == xp.max(p, axis=1, keepdims=True), xp.float64)
            for _ in range(_NEW_SAMPLE_STEPS):
                here = weights[:, None, :] @ around / xp.sum(weights, axis=1)[:, None, None]
                weights = p / (
                    1 + xp.sum((around - here) ** 2, axis=2) * float(not self.is_gaussian)
                )
            placed[part, :] = at_equal_samples(backend, here[:, 0, :], around, distances[part, :])

        backend.by_rows(place, samples.count, 128 * k)
        return placed
