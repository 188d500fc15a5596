"""The k-nearest-neighbour graph of a table of points."""

from typing import Any

import numpy as np

from gpugraph.backend.arguments import check_choice, check_integer
from gpugraph.graph import build
from gpugraph.graph.core import Graph
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.sample_tables import sample_ids
from gpugraph.graph.storage import Storage
from gpugraph.neighbours.fuzzy import fuzzy_edges
from gpugraph.neighbours.search import Search
from gpugraph.neighbours.sparse_points import backend_of_points, checked_points


def knn_graph(
    points: Any,
    k: int,
    *,
    mode: str = "connectivity",
    metric: str = "euclidean",
    exact: bool | None = True,
    seed: int | None = 0,
    directed: bool = False,
    dtype: Any = "float64",
    device: str | None = None,
    progress: bool = False,
) -> Graph:
    """Build the graph that joins each point to its `k` nearest neighbours.

    A point is not its own neighbour. By default the search is exact, and ties go to the point in
    the earlier row. Its time is then quadratic in the number of points, so pass `exact=False` for
    more than about 20,000.

    Parameters
    ----------
    points : array, sparse matrix, data frame or FeatureTable of shape (n_points, n_coordinates)
        One point in each row. A frame's columns for ids, labels and the split are not used as
        coordinates.
    k : int
        The number of neighbours of each point. It must be at least 1 and below `n_points`, except
        that the mode "fuzzy" uses all other points if there are fewer, as UMAP does.
    mode : {"connectivity", "distance", "fuzzy"}, default="connectivity"
        "connectivity" gives an unweighted graph, and "distance" uses the distances as weights.
        Distances suit shortest paths, but not clustering, where a larger weight means a closer tie.

        "fuzzy" gives UMAP's graph, which suits `leiden`. Each point gives its nearest neighbour the
        weight 1, and the others weights that fall with their distance and sum to `log2(k + 1)`. The
        weights `a` and `b` of opposite edges combine to `a + b - ab`. UMAP's `n_neighbors` counts
        the point itself, so its default of 15 is `k=14`.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "cosine", "correlation", "inner_product" or "precomputed", as
        `nearest_neighbors` defines them. Inner products allow only the mode "connectivity".
    exact : bool or None, default=True
        False finds about 98% of the neighbours in about linear time. None chooses by size.
    seed : int or None, default=0
        The seed of the approximate search. None draws a new seed.
    directed : bool, default=False
        If True, each point has an edge to each of its neighbours. If False, two points are joined
        when either one is a neighbour of the other.
    dtype : {"float64", "float32"}, default="float64"
        The type of the weights and of real-valued results.
    device : str, optional
        "cpu", "cuda" or "cuda:N". The default is the device of `points`.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    Graph
        A graph with one node for each row of `points`, in the same order. The ids come from a
        frame's id column or index, if its values are distinct, or from a `FeatureTable`'s graph.
        Otherwise they are 0, 1, ...

    Raises
    ------
    ValueError
        If `k` is out of range, if a coordinate is not finite, or if a distance overflows `dtype`.

    Examples
    --------
    >>> gg.knn_graph([[0], [1], [4]], 1, mode="distance").to_sparse().toarray()
    array([[0., 1., 0.],
           [1., 0., 3.],
           [0., 3., 0.]])
    """
    k = check_integer("k", k, minimum=1)
    check_choice("mode", mode, ("connectivity", "distance", "fuzzy"))
    check_choice("directed", directed, (False, True))
    search = Search.checked(metric, exact, seed)
    if metric == "inner_product" and mode != "connectivity":
        raise ValueError(f"mode={mode!r} needs distances, not inner products; use metric='cosine'")
    backend, dtype = backend_of_points(device, points), build.real_dtype(dtype)
    xp = backend.xp
    with backend.active(), np.errstate(over="ignore"):
        given = checked_points(backend, points, "points")
        n = given.count
        k = min(k, max(n - 1, 1)) if mode == "fuzzy" else k
        if k >= n:
            raise ValueError(f"k={k:,} is above the {n - 1:,} other points; pass a smaller k")
        build.require_build_memory(backend, n * k, mode != "connectivity", held=24)
        rows, distances = search.nearest(given, k, progress=progress)
        del given
        if mode == "fuzzy":
            source, target, weights = fuzzy_edges(backend, rows, distances, directed)
        else:
            source = xp.astype(backend.arange(n * k, xp.int64) // k, xp.int32)
            target = xp.reshape(rows, (-1,))
            weights = xp.reshape(distances, (-1,)) if mode == "distance" else None
        del rows, distances
        if weights is not None:
            weights = xp.astype(weights, getattr(xp, dtype.name), copy=False)
            if not bool(xp.all(xp.isfinite(weights))):
                raise ValueError(f"the distances overflow {dtype}; scale the points down")
        merge = "min" if mode == "distance" else None
        index = sample_ids(backend, "points", points) or NodeIndex.numbered(backend, n)
        return Graph(Storage.from_rows(index, (source, target, weights), directed, dtype, merge))
