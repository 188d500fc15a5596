"""`nearest_neighbors`, and its result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpugraph.backend import Array, to_numpy
from gpugraph.backend.arguments import check_integer
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.graph.frames import Frame, is_frame
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.node_arrays import is_feature_table
from gpugraph.graph.sample_tables import sample_ids
from gpugraph.neighbours.search import Search
from gpugraph.neighbours.sparse_points import backend_of_points, checked_points, width_of


@dataclass(frozen=True, eq=False)
class Neighbors(KeepsDevice):
    """The neighbours of some queries, as `nearest_neighbors` returns them.

    Each query has a row, in which its nearest neighbour comes first. The arrays are on the device
    that did the search.

    Attributes
    ----------
    rows : array of shape (n_queries, k)
        The neighbours, as int32 row numbers of `X`.
    distances : array of shape (n_queries, k)
        Their distances, in float64. For the metric "inner_product", these are the negated products.

    Examples
    --------
    >>> gg.nearest_neighbors([[0], [1], [4]], 1).distances.ravel()
    array([1., 1., 3.])
    """

    rows: Array
    distances: Array
    _index: NodeIndex | None = field(repr=False)

    def ids(self) -> np.ndarray:
        """Return the ids of the neighbours.

        They come from the id column or the index of a data frame, or from a `FeatureTable`'s graph.
        For other input they are the row numbers. If the rows of `X` are the nodes of a graph, use
        `g.ids_of(found.rows)`.

        Returns
        -------
        numpy.ndarray of shape (n_queries, k)
            The id of each neighbour, on the host.

        Examples
        --------
        >>> import pyarrow as pa
        >>> people = pa.table({"id": ["Ann", "Bo", "Cy"], "age": [30, 34, 60]})
        >>> gg.nearest_neighbors(people, 1).ids().ravel().tolist()
        ['Bo', 'Ann', 'Bo']
        """
        rows = to_numpy(self.rows)
        return rows.astype(np.int64) if self._index is None else self._index.on_host[rows]


def nearest_neighbors(
    X: Any,
    k: int,
    *,
    queries: Any = None,
    metric: str = "euclidean",
    exact: bool | None = None,
    seed: int | None = 0,
    device: str | None = None,
    progress: bool = False,
) -> Neighbors:
    """Find the `k` nearest points of each point, or of each query.

    The exact search compares all pairs, so its time is quadratic. The approximate search takes
    about linear time. It measures its own recall on a sample of the queries, and goes on until it
    finds about 98% of their true neighbours. Where that would take longer than an exact search,
    it does the exact search. In both cases the distances are exact.

    For a given seed, the result is the same in every run and with any number of threads.

    Parameters
    ----------
    X : array, sparse matrix, data frame or FeatureTable of shape (n_points, n_coordinates)
        One point in each row. A frame's columns for ids, labels and the split are not used as
        coordinates.
    k : int
        The number of neighbours. Without `queries`, a point is not its own neighbour, so `k` must
        be below `n_points`. With them, it may equal `n_points`.
    queries : array, sparse matrix, data frame or FeatureTable, optional
        The points to find neighbours for, with the same columns as `X`. By default they are `X`.
    metric : str, default="euclidean"
        How to measure the distance between `x` and `y`.

        - "euclidean" is the length of `x - y`.
        - "manhattan" is the sum of the absolute values of `x - y`.
        - "cosine" is `1 - x.y / (|x| |y|)`. A zero vector is at distance 1 from all others.
        - "correlation" is the cosine distance after subtracting each point's own mean.
        - "inner_product" is `-x.y`, so the largest product comes first.
        - "precomputed" means that each row of `X`, or of `queries`, holds the distances to all
          points. In a sparse matrix, only the stored entries count.
    exact : bool, optional
        Whether to do the exact search, in which ties go to the earlier row. By default it is used
        where it is about as fast: for up to 20,000 points and as many queries, or for up to 10,000
        of either.
    seed : int or None, default=0
        The seed of the approximate search. None draws a new seed.
    device : str, optional
        "cpu", "cuda" or "cuda:N". The default is the device of `X`.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    Neighbors
        The `rows` of each query's neighbours and their `distances`, nearest first.

    Raises
    ------
    ValueError
        If `k` is out of range, if a coordinate is not finite, if `metric` is unknown, if `queries`
        has other columns than `X`, or if precomputed distances are negative or not 0 on the
        diagonal.

    See Also
    --------
    knn_graph : Build the graph of the neighbours.

    References
    ----------
    Dong, Charikar and Li (2011). Efficient k-nearest neighbor graph construction for generic
    similarity measures. International World Wide Web Conference.

    Examples
    --------
    >>> found = gg.nearest_neighbors([[1, 0], [9, 1], [0, 2]], 2, queries=[[3, 0]], metric="cosine")
    >>> found.rows.tolist(), found.distances.round(3).tolist()
    ([[0, 1]], [[0.0, 0.006]])
    """
    k, search = check_integer("k", k, minimum=1), Search.checked(metric, exact, seed)
    backend = backend_of_points(device, X, queries)
    with backend.active(), np.errstate(over="ignore"):
        points = checked_points(backend, X, "X")
        asking = None if queries is None else checked_points(backend, queries, "queries")
        if asking is not None and metric != "precomputed":
            _check_same_columns(X, queries, width_of(points), width_of(asking))
        if k > (others := points.count - (asking is None)):
            raise ValueError(f"k={k:,} is above the {others:,} other points; pass a smaller k")
        return Neighbors(*search.nearest(points, k, asking, progress), sample_ids(backend, "X", X))


def _check_same_columns(X: Any, queries: Any, width: int, theirs: int) -> None:
    if width != theirs:
        raise ValueError(f"queries has {theirs:,} coordinates, and X has {width:,}")
    names = [
        list(each.names if is_feature_table(each) else Frame("X", each).feature_names([]))
        for each in (X, queries)
        if is_feature_table(each) or is_frame(each)
    ]
    if len(names) == 2 and names[0] != names[1]:
        name, wanted = next(pair for pair in zip(*names[::-1], strict=True) if pair[0] != pair[1])
        raise ValueError(f"queries has the column {name!r} where X has {wanted!r}; reorder them")
