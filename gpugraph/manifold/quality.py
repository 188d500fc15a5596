"""Trustworthiness, which scores how well an embedding keeps neighbourhoods."""

from typing import Any

from gpugraph.backend.arguments import check_choice, check_integer
from gpugraph.backend.progress import progress_bar
from gpugraph.kernels.random import permutation, resolve_seed, stream
from gpugraph.neighbours.exact import exact_search, ranks_of
from gpugraph.neighbours.search import DISTANCES, check_distances
from gpugraph.neighbours.spaces import Space
from gpugraph.neighbours.sparse_points import backend_of_points, checked_points, is_sparse


def trustworthiness(
    X: Any,
    X_embedded: Any,
    *,
    n_neighbors: int = 5,
    metric: str = "euclidean",
    sample: int | None = None,
    seed: int | None = 0,
    device: str | None = None,
    progress: bool = False,
) -> float:
    """Measure how far the neighbours in an embedding are also neighbours among the samples.

    With `k` neighbours and `n` samples, the trustworthiness is

        1 - 2 / (n k (2n - 3k - 1)) sum_i sum_j max(0, r(i, j) - k),

    where `j` runs over the `k` nearest neighbours of `i` in the embedding, and `r(i, j)` is the
    rank of `j` by distance from `i` among the samples. The time is quadratic, and the memory is
    linear.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The samples.
    X_embedded : array or data frame of shape (n_samples, n_components)
        Their embedding, in the same order. Its distances are Euclidean.
    n_neighbors : int, default=5
        The number of neighbours `k`. It must be below half the number of samples.
    metric : str, default="euclidean"
        The distance between samples: "euclidean", "manhattan", "cosine", "correlation" or
        "precomputed", as `gg.nearest_neighbors` defines them.
    sample : int, optional
        Estimate the score from this many random samples `i`, in linear time. By default all are
        used.
    seed : int or None, default=0
        The seed for that choice. None draws a new seed.
    device : str, optional
        "cpu", "cuda" or "cuda:N". The default is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    float
        The score, from 0 to 1. It is 1 if every neighbour in the embedding is a true one, and about
        0.5 for a random embedding.

    Raises
    ------
    ValueError
        If the two inputs differ in their number of rows, if a value is not finite, or if
        `n_neighbors` is out of range.
    TypeError
        If precomputed distances are sparse.

    References
    ----------
    Venna and Kaski (2001). Neighborhood preservation in nonlinear projection methods: an
    experimental study. International Conference on Artificial Neural Networks.

    Examples
    --------
    >>> line = [[0], [1], [3], [6], [10]]
    >>> gg.manifold.trustworthiness(line, [[0], [-1], [-3], [-6], [-10]], n_neighbors=2)
    1.0
    """
    k, seed = check_integer("n_neighbors", n_neighbors, minimum=1), resolve_seed(seed)
    check_choice("metric", metric, DISTANCES)
    if metric == "precomputed" and is_sparse(X):
        raise TypeError("trustworthiness needs all distances, so they cannot be sparse")
    backend = backend_of_points(device, X, X_embedded)
    with backend.active():
        xp, points = backend.xp, checked_points(backend, X, "X")
        places, n = checked_points(backend, X_embedded, "X_embedded"), points.count
        if places.count != n:
            raise ValueError(f"X_embedded has {places.count:,} rows, and X has {n:,}")
        if 2 * k >= n:
            raise ValueError(f"n_neighbors={k:,} must be below half the {n:,} samples")
        if metric == "precomputed":
            check_distances(points, n, is_square=True)
        spaces = [Space.of(metric, points), Space.of("euclidean", places)]
        if sample is not None and check_integer("sample", sample, minimum=1) < n:
            rows = xp.astype(permutation(backend, stream(seed, "sample"), n)[:sample], xp.int32)
            spaces = [space.asking(rows) for space in spaces]
        with progress_bar(progress, 2 * n, "trustworthiness", " points") as advance:
            ranks = ranks_of(spaces[0], exact_search(spaces[1], k, advance).rows, advance)
        return 1 - 2 * int(xp.sum(xp.maximum(ranks - k, 0))) / (ranks.size * (2 * n - 3 * k - 1))
