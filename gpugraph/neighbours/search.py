"""The choice between the exact and the approximate search, which all users of neighbours share."""

from dataclasses import dataclass, replace
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice, warn
from gpugraph.backend.progress import progress_bar
from gpugraph.graph.ids import first_true
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.random import resolve_seed
from gpugraph.kernels.sparse_algebra import sorted_by_label
from gpugraph.neighbours.approximate import MOST_POINTS, approximate_search
from gpugraph.neighbours.descent import inverse
from gpugraph.neighbours.exact import Groups, costs_to, exact_search
from gpugraph.neighbours.spaces import METRICS, Space
from gpugraph.neighbours.sparse_points import AnyPoints, SparsePoints, subset, values_of, width_of

DISTANCES = tuple(metric for metric in METRICS if metric != "inner_product")
OF_COORDINATES = tuple(metric for metric in DISTANCES if metric != "precomputed")

# The approximate search takes about as long for a point as the exact one does for this many pairs.
_PAIRS_PER_POINT, _USUAL_K, _SPARSE_FACTOR = 10_000, 30, 4
_FEWEST_POINTS = 256  # with fewer, the search is always exact
_MANY_PAIRS = 200_000**2


@dataclass(frozen=True)
class Search:
    """A metric, and how to search by it. If `exact` is None, the size of the input decides."""

    metric: str = "euclidean"
    exact: bool | None = True
    seed: int = 0

    @classmethod
    def checked(cls, metric: Any, exact: Any, seed: Any, metrics: Any = METRICS) -> "Search":
        check_choice("metric", metric, metrics)
        check_choice("exact", exact, (None, False, True))
        return cls(metric, exact, resolve_seed(seed))

    def nearest(
        self, points: AnyPoints, k: int, queries: AnyPoints | None = None, progress: bool = False
    ) -> tuple[Array, Array]:
        """Return the rows of each query's `k` nearest points and their distances, nearest first.

        Without `queries`, the points are the queries, and no point is its own neighbour.
        """
        if self.metric == "precomputed":
            check_distances(points if queries is None else queries, points.count, queries is None)
            if isinstance(given := queries or points, SparsePoints):
                return _nearest_stored(given, k, queries is None)
        space = Space.of(self.metric, points, queries)
        best = self.best(space, k, progress)
        return best.rows, space.distances(best.costs)

    def all_distances(
        self, points: AnyPoints, queries: AnyPoints | None, rows: Array | None
    ) -> Array:
        """Return the distances from each query, or each point, to these `rows` or to all points."""
        backend, xp, given = points.backend, points.backend.xp, queries or points
        if self.metric == "precomputed":
            check_distances(given, points.count, queries is None)
            if isinstance(given, SparsePoints):
                raise TypeError("this method needs all distances, so they cannot be sparse")
            table = given.table
            if queries is None and float(xp.max(xp.abs(table - table.T))) > 1e-4 / given.scale:
                raise ValueError("with metric='precomputed', the distances must be symmetric")
        rows = backend.arange(points.count, xp.int32) if rows is None else xp.astype(rows, xp.int32)
        backend.require_memory(
            24 * given.count * rows.shape[0], "the distances", "pass fewer samples"
        )
        space = Space.of(self.metric, points, queries)
        distances = space.distances(costs_to(space, rows[None, :]))
        return (
            distances
            if queries is not None
            else distances * xp.astype(space.own_rows[:, None] != rows, xp.float64)
        )

    def best(self, space: Space, k: int, progress: bool = False) -> BestNodes:
        n = space.points.count
        if not self._is_exact(space, k):
            with progress_bar(progress, None, "neighbours", " passes") as advance:
                return approximate_search(space, k, self.seed, advance)
        self._warn_if_large(space)
        with progress_bar(progress, n, "neighbours", " points") as advance:
            return exact_search(space, k, advance)

    def _warn_if_large(self, space: Space) -> None:
        n = space.points.count
        if self.exact and n * space.queries.count >= _MANY_PAIRS and self.metric != "precomputed":
            warn(
                f"an exact search for neighbours among {n:,} points takes quadratic time; pass "
                "exact=False for a far faster one that finds about 98% of them"
            )

    def _is_exact(self, space: Space, k: int) -> bool:
        n, asked = space.points.count, space.queries.count
        if (
            self.metric == "precomputed"
            or n < max(_FEWEST_POINTS, 4 * k)
            or n + asked > MOST_POINTS
        ):
            return True
        if self.exact is not None:
            return bool(self.exact)
        effort = max(1, k / _USUAL_K) * (_SPARSE_FACTOR if space.is_sparse else 1)
        return n * asked <= _PAIRS_PER_POINT * effort * (n + asked)

    def by_group(
        self, points: AnyPoints, k: int, groups: Array, within: bool, asking: Array | None = None
    ) -> tuple[Array, Array]:
        """Do as `nearest` does, but only within each point's group, or only in the other groups.

        Unused places hold the row -1. If only some points are `asking`, which is allowed only for
        other groups, the search is exact.
        """
        backend, xp, space = points.backend, points.backend.xp, Space.of(self.metric, points)
        if asking is not None or self.metric == "precomputed":
            space = space if asking is None else space.asking(asking)
            best = exact_search(
                space, k, groups=Groups(groups, xp.take(groups, space.own_rows), within)
            )
            return best.rows, space.distances(best.costs)
        order = xp.astype(sorted_by_label(backend, groups) & 0xFFFFFFFF, xp.int32)
        ranked = subset(space.points, order)
        ranked = Space(self.metric, ranked, ranked, space.own_rows)
        best = self._by_halves(ranked, k, xp.take(groups, order), within)
        rows = xp.reshape(xp.take(order, xp.reshape(xp.maximum(best.rows, 0), (-1,))), (-1, k))
        found = xp.where(best.rows < 0, -1, rows), best.costs
        rows, costs = (xp.take(each, inverse(backend, order), axis=0) for each in found)
        return rows, space.distances(costs)

    def _by_halves(self, space: Space, k: int, groups: Array, within: bool) -> BestNodes:
        """Cut the sorted groups into two halves, so that each approximate search needs no rule."""
        backend, xp, n = space.backend, space.backend.xp, space.points.count
        first, middle, last = backend.read(groups[0], groups[n // 2], groups[n - 1])
        if first == last and not within:
            return BestNodes.empty(backend, n, k, float("inf"))
        if self._is_exact(space, k):
            self._warn_if_large(space)
            return exact_search(space, k, groups=Groups(groups, groups, within))
        if first == last:
            return self.best(space, k)
        cut = int(xp.count_nonzero(groups < max(middle, first + 1)))
        spans = [slice(0, cut), slice(cut, n)]
        halves = [subset(space.points, space.own_rows[span]) for span in spans]
        found = []
        for own, other in ((0, 1), (1, 0)):
            alone = Space(
                space.metric, halves[own], halves[own], space.own_rows[: halves[own].count]
            )
            best = _shifted(self._by_halves(alone, k, groups[spans[own]], within), spans[own].start)
            if not within:
                across = replace(
                    alone, points=halves[other], own_rows=xp.full_like(alone.own_rows, -1)
                )
                more = _shifted(self.best(across, k), spans[other].start)
                best = _joined([best, more], axis=1)
                best.sort_in_any_order()
            found.append(BestNodes(backend, best.costs[:, :k], best.rows[:, :k]))
        return _joined(found, axis=0)


EUCLIDEAN = Search()


def _shifted(best: BestNodes, first: int) -> BestNodes:
    return replace(best, rows=best.backend.xp.where(best.rows < 0, -1, best.rows + first))


def _joined(parts: list[BestNodes], axis: int) -> BestNodes:
    backend = parts[0].backend
    tables = ([part.costs for part in parts], [part.rows for part in parts])
    return BestNodes(
        backend, *(backend.contiguous(backend.xp.concat(x, axis=axis)) for x in tables)
    )


def check_distances(given: AnyPoints, n: int, is_square: bool) -> None:
    """Refuse a table that cannot hold the distances from some queries to `n` points."""
    xp, values = given.backend.xp, values_of(given)
    if width_of(given) != n:
        raise ValueError(
            f"with metric='precomputed', each row must hold the distances to all {n:,} points, but "
            f"the table has the shape {(given.count, width_of(given))}"
        )
    if values.size and float(xp.min(values)) < 0:
        raise ValueError(
            f"Negative values in data: with metric='precomputed', the table must hold distances, "
            f"but it has one of {float(xp.min(values)):g}"
        )
    if not is_square or not values.size:
        return
    if isinstance(given, SparsePoints):
        diagonal = values[entry_rows(given.matrix) == given.matrix.indices]
    else:
        diagonal = xp.linalg.diagonal(values)
    if diagonal.size and float(xp.max(diagonal)) > 0.01 * float(xp.max(values)):
        raise ValueError(
            "with metric='precomputed', the diagonal must be 0, but it has an entry of "
            f"{float(xp.max(diagonal)):g}; if these are similarities, convert them to distances"
        )


def _nearest_stored(given: SparsePoints, k: int, skips_itself: bool) -> tuple[Array, Array]:
    """Return the `k` smallest stored entries of each row. An absent entry is unknown."""
    backend, xp, matrix = given.backend, given.backend.xp, given.matrix
    if skips_itself:
        matrix = matrix.select(entry_rows(matrix) != matrix.indices)
    if (row := first_true(backend, matrix.row_lengths() < k)) is not None:
        raise ValueError(
            f"row {row:,} of the sparse distances has {int(matrix.row_lengths()[row]):,} "
            f"neighbours, and {k:,} are needed; compute more of them, or ask for fewer"
        )
    order = xp.argsort(matrix.weights, stable=True)
    order = backend.sort_pairs(xp.astype(xp.take(entry_rows(matrix), order), xp.int64), order)[1]
    places = xp.reshape(matrix.offsets[:-1, None] + backend.arange(k, xp.int64), (-1,))
    chosen = (xp.take(each, xp.take(order, places)) for each in (matrix.indices, matrix.weights))
    rows, distances = (xp.reshape(each, (given.count, k)) for each in chosen)
    return rows, xp.astype(distances, xp.float64)
