"""The metrics, each reduced to a sum of one kind of term over the coordinates.

A search compares *costs*, which are these sums and rank points as the metric does. The cosine and
correlation distances are half the squared Euclidean distance between normalised points.
"""

from dataclasses import dataclass, replace
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    ABSOLUTE_GAP,
    LANES,
    NEGATED_PRODUCT,
    SQUARED_GAP,
    float64,
    lane,
    team_sum,
    uint64,
    width,
)
from gpugraph.backend.kernel import constant, helper
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.edge_keys import entry_rows, reduce_runs
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.linalg.points import Points, unit_rows
from gpugraph.neighbours.sparse_points import (
    AnyPoints,
    SparsePoints,
    as_dense,
    as_sparse,
    subset,
    values_of,
    width_of,
)

TERM, SPARSE = constant(), constant()

GIVEN = -1  # in the place of a term: a query's coordinates are its distances to the points
_TERMS = {
    "euclidean": SQUARED_GAP,
    "cosine": SQUARED_GAP,
    "correlation": SQUARED_GAP,
    "manhattan": ABSOLUTE_GAP,
    "inner_product": NEGATED_PRODUCT,
    "precomputed": GIVEN,
}
METRICS = tuple(_TERMS)
_FEW_COLUMNS, _COLUMNS_PER_ENTRY = 64, 8  # points this narrow or this full are faster when dense


@helper
def term_of(a: Any, b: Any, scale: Any) -> Any:
    gap = (float64(a) - float64(b)) * scale
    term = gap * gap
    if TERM == ABSOLUTE_GAP:
        term = max(gap, -gap)
    if TERM == NEGATED_PRODUCT:
        term = -(float64(a) * float64(b))
    return term


@helper
def cost_between(
    queries: Array,
    query_offsets: Array,
    query_columns: Array,
    points: Array,
    offsets: Array,
    columns: Array,
    scale: Any,
    u: Any,
    v: Any,
) -> Any:
    """Return the float64 cost from query `u` to point `v`. The whole team must call this."""
    total = float64(0)
    if TERM == GIVEN:
        if lane() == 0:
            total = float64(queries[uint64(u), uint64(v)])
    elif SPARSE:
        for entry in range(query_offsets[u] + lane(), query_offsets[u + 1], LANES):
            match = position_of(columns, offsets[v], offsets[v + 1], query_columns[entry])
            value = float64(0)
            if match >= 0:
                value = float64(points[match, 0])
            total += term_of(queries[entry, 0], value, scale)
        for entry in range(offsets[v] + lane(), offsets[v + 1], LANES):
            if (
                position_of(query_columns, query_offsets[u], query_offsets[u + 1], columns[entry])
                < 0
            ):
                total += term_of(0.0, points[entry, 0], scale)
    else:
        for axis in range(lane(), width(points), LANES):
            total += term_of(
                queries[uint64(u), uint64(axis)], points[uint64(v), uint64(axis)], scale
            )
    return team_sum(total)


def kernel_form(points: AnyPoints) -> tuple[Array, Array, Array]:
    """Return the table, the offsets and the columns with which a kernel reads `points`."""
    backend, xp = points.backend, points.backend.xp
    if isinstance(points, Points):
        return points.table, backend.empty(0, xp.int64), backend.empty(0, xp.int32)
    return xp.reshape(points.matrix.weights, (-1, 1)), points.matrix.offsets, points.matrix.indices


@dataclass(frozen=True, eq=False)
class Space:
    """Some points and queries, both dense or both sparse, prepared for one metric."""

    metric: str
    points: Any
    queries: Any
    own_rows: Array  # for each query, the point that it is and so cannot have as a neighbour, or -1
    is_zero: Array | None = None  # marks the queries that have no direction for the cosine

    @classmethod
    def of(cls, metric: str, points: AnyPoints, queries: AnyPoints | None = None) -> "Space":
        """Prepare the points. Without `queries`, they are their own queries."""
        backend, xp, is_zero = points.backend, points.backend.xp, None
        both = [points] if queries is None else [points, queries]
        if metric != "precomputed":
            both = _in_one_form(both, metric)
        if metric in ("cosine", "correlation"):
            normalised = [_normalised(each, metric == "correlation") for each in both]
            both, is_zero = [each for each, _ in normalised], normalised[-1][1]
        own_rows = backend.arange(both[-1].count, xp.int32)
        own_rows = own_rows if queries is None else xp.full_like(own_rows, -1)
        space = cls(metric, both[0], both[-1], own_rows, is_zero)
        if metric == "inner_product" and not 2.0**-480 < space.scale < 2.0**480:
            raise ValueError("the inner products are out of range for float64; scale the points")
        return space

    @property
    def backend(self) -> Backend:
        return self.points.backend

    @property
    def term(self) -> int:
        return _TERMS[self.metric]

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.points, SparsePoints)

    @property
    def scale(self) -> float:
        """The power of 2 that gaps are multiplied by, so that their squares stay in range."""
        return min(self.points.scale, self.queries.scale)

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The leading arguments of `cost_between`."""
        return *kernel_form(self.queries), *kernel_form(self.points), self.scale

    @property
    def constants(self) -> dict[str, int]:
        return {"TERM": self.term, "SPARSE": self.is_sparse}

    def asking(self, rows: Array) -> "Space":
        """Return the same space with only these queries."""
        take = self.backend.xp.take
        is_zero = None if self.is_zero is None else take(self.is_zero, rows)
        queries, own_rows = subset(self.queries, rows), take(self.own_rows, rows)
        return replace(self, queries=queries, own_rows=own_rows, is_zero=is_zero)

    def distances(self, costs: Array) -> Array:
        """Convert a table of costs, with a row for each query, to the metric's distances."""
        xp = self.backend.xp
        if self.is_zero is not None:
            return xp.where(self.is_zero[:, None], 1.0, costs / 2)
        if self.term in (NEGATED_PRODUCT, GIVEN):
            return costs
        return (xp.sqrt(costs) if self.term == SQUARED_GAP else costs) / self.scale


def _in_one_form(both: list[AnyPoints], metric: str) -> list[Any]:
    """Make all points dense, or make all sparse and drop the columns that none of them uses."""
    xp, first = both[0].backend.xp, both[0]
    entries = values_of(first).size / first.count
    if metric == "correlation" or width_of(first) <= max(
        _FEW_COLUMNS, _COLUMNS_PER_ENTRY * entries
    ):
        return list(map(as_dense, both))
    sparse = list(map(as_sparse, both))
    used = xp.sort(xp.unique_values(xp.concat([each.matrix.indices for each in sparse])))

    def narrowed(each: SparsePoints) -> SparsePoints:
        indices = xp.astype(xp.searchsorted(used, each.matrix.indices), xp.int32)
        return SparsePoints(replace(each.matrix, indices=indices), used.shape[0] + 1, each.scale)

    return list(map(narrowed, sparse))


def _normalised(points: AnyPoints, centres: bool) -> tuple[AnyPoints, Array]:
    """Scale each point to unit length, and mark the points of length 0.

    Those get a 1 in an extra coordinate, which puts them at a right angle to all others.
    """
    backend, xp, n = points.backend, points.backend.xp, points.count
    if isinstance(points, SparsePoints):
        return _sparse_normalised(points)
    table = backend.empty((n, points.table.shape[1] + 1), xp.float64)

    def normalise(rows: slice) -> None:
        part = xp.astype(points.table[rows, :], xp.float64)
        if centres:
            part = part - part[:, :1]  # so that a constant row becomes exactly 0
            part -= xp.mean(part, axis=1, keepdims=True)
        part = unit_rows(backend, part)
        table[rows, :-1] = part
        table[rows, -1] = xp.astype(xp.vecdot(part, part) == 0, table.dtype)

    backend.by_rows(normalise, n, 32 * table.shape[1])
    return Points(backend, table, 1.0), table[:, -1] > 0


def _sparse_normalised(points: SparsePoints) -> tuple[SparsePoints, Array]:
    """The last column is unused, so it can be the extra coordinate."""
    backend, xp, n = points.backend, points.backend.xp, points.count
    matrix = points.matrix.select(points.matrix.weights != 0)
    is_zero = matrix.row_lengths() == 0
    extra = xp.astype(xp.nonzero(is_zero)[0], xp.int32)
    matrix = from_entries(
        backend,
        xp.concat([entry_rows(matrix), extra]),
        xp.concat([matrix.indices, xp.full_like(extra, points.n_columns - 1)]),
        xp.concat([xp.astype(matrix.weights, xp.float64), xp.ones_like(extra, dtype=xp.float64)]),
        n,
    )
    rows, values = entry_rows(matrix), matrix.weights
    values = values / xp.take(reduce_runs(backend, matrix.offsets, xp.abs(values), "max"), rows)
    values /= xp.take(xp.sqrt(reduce_runs(backend, matrix.offsets, values * values, "sum")), rows)
    return SparsePoints(replace(matrix, values=values), points.n_columns, 1.0), is_zero
