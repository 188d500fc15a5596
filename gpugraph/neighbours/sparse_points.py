"""Points that are the rows of a sparse matrix."""

import math
from dataclasses import dataclass, replace
from typing import Any

from gpugraph.backend import Array, Backend, backend_for, backend_named, move
from gpugraph.backend.devices import backend_of_sparse
from gpugraph.graph.ids import first_true
from gpugraph.graph.sample_tables import coordinates
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import dense_table
from gpugraph.kernels.edge_keys import entry_rows, row_offsets
from gpugraph.kernels.sparse_algebra import take_rows
from gpugraph.linalg.points import Points

_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class SparsePoints:
    """A validated sparse table of finite points. Its stored zeros are kept."""

    matrix: Csr  # with float32 or float64 values, and int64 offsets
    n_columns: int
    scale: float  # as in `Points`

    @classmethod
    def checked(cls, backend: Backend, given: Any, name: str) -> "SparsePoints":
        origin, xp = backend_of_sparse(given), backend.xp
        if given.ndim != 2 or 0 in given.shape:
            raise ValueError(f"{name} must have a row per point, not the shape {given.shape}")
        with origin.active():
            entries = origin.sparse_entries(given)
        rows, columns, values = (move(each, backend) for each in entries)
        if not xp.isdtype(values.dtype, ("bool", "integral", "real floating")):
            raise TypeError(f"{name} must hold real numbers, not values of dtype {values.dtype}")
        if values.dtype != xp.float32:
            values = xp.astype(values, xp.float64)
        sizes = xp.astype(xp.abs(values), xp.float64)
        if (bad := first_true(backend, ~(sizes <= _LARGEST))) is not None:
            raise ValueError(
                f"{name}[{int(rows[bad])}, {int(columns[bad])}] is {float(values[bad])}; fill in "
                f"or remove the points that hold NaN, inf or values above {_LARGEST:g}"
            )
        largest = float(xp.max(sizes)) if values.shape[0] else 0.0
        scale = 2.0 ** -max(math.frexp(largest)[1], -1000)
        return cls.of_entries(backend, rows, columns, values, given.shape, scale)

    @classmethod
    def of_entries(
        cls, backend: Backend, rows: Array, columns: Array, values: Array, shape: Any, scale: float
    ) -> "SparsePoints":
        """Wrap distinct entries that are sorted by row and column."""
        xp = backend.xp
        offsets = row_offsets(backend, xp.astype(rows, xp.int64) << 32, shape[0])
        matrix = Csr(backend, offsets, xp.astype(columns, xp.int32), backend.contiguous(values))
        return cls(matrix, shape[1], scale)

    @property
    def backend(self) -> Backend:
        return self.matrix.backend

    @property
    def count(self) -> int:
        return self.matrix.n_rows

    def with_values(self, values: Array) -> "SparsePoints":
        return replace(self, matrix=replace(self.matrix, values=values))


AnyPoints = Points | SparsePoints


def is_sparse(given: Any) -> bool:
    return hasattr(given, "toarray")


def backend_of_points(device: str | None, *inputs: Any) -> Backend:
    """Do as `backend_for` does, where the inputs may also be sparse."""
    for given in inputs:
        if device is None and is_sparse(given):
            return backend_named(backend_of_sparse(given).name)
    return backend_for(device, *inputs)


def checked_points(backend: Backend, given: Any, name: str) -> AnyPoints:
    """Validate an array, a frame, a `FeatureTable` or a sparse matrix."""
    if is_sparse(given):
        return SparsePoints.checked(backend, given, name)
    return Points.checked(backend, coordinates(backend, name, given), name)


def width_of(points: AnyPoints) -> int:
    return points.table.shape[1] if isinstance(points, Points) else points.n_columns


def values_of(points: AnyPoints) -> Array:
    return points.table if isinstance(points, Points) else points.matrix.weights


def subset(points: Any, rows: Array) -> Any:
    """Return the points in these rows, in the same form."""
    if isinstance(points, Points):
        backend, given = points.backend, points.table
        table = backend.empty((rows.shape[0], given.shape[1]), given.dtype)

        def copy(part: slice) -> None:
            table[part, :] = backend.xp.take(given, rows[part], axis=0)

        backend.by_rows(copy, rows.shape[0], 8 * given.shape[1])
        return replace(points, table=table)
    return replace(points, matrix=take_rows(points.matrix, rows))


def as_dense(points: AnyPoints) -> Points:
    if isinstance(points, Points):
        return points
    backend, matrix, shape = points.backend, points.matrix, (points.count, points.n_columns)
    way_out = "use the cosine metric, or pass fewer columns"
    backend.require_memory(24 * math.prod(shape), "a dense copy of the points", way_out)
    table = dense_table(backend, shape, entry_rows(matrix), matrix.indices, matrix.weights)
    return Points(backend, table, points.scale)


def as_sparse(points: AnyPoints) -> SparsePoints:
    if isinstance(points, SparsePoints):
        return points
    backend, table = points.backend, points.table
    rows, columns = backend.xp.nonzero(table)
    return SparsePoints.of_entries(
        backend, rows, columns, table[table != 0], table.shape, points.scale
    )
