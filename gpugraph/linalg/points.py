"""Tables with one point per row: validation, centring and scaling."""

import math
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend, move
from gpugraph.backend.arrays import real_array

_LARGEST = 1e300  # so that differences stay finite


@dataclass(frozen=True, eq=False)
class Points:
    """A validated table of finite points on one device."""

    backend: Backend
    table: Array  # float32 or float64, with a point per row; it may be the caller's own array
    scale: float  # a power of two that brings every coordinate within 1, so no square overflows

    @classmethod
    def checked(
        cls, backend: Backend, points: Any, name: str = "points", limit: float = _LARGEST
    ) -> "Points":
        xp, table = backend.xp, real_array(name, points, "a table of numbers")[1]
        if table.ndim != 2 or 0 in table.shape:
            raise ValueError(
                f"{name} must be a table with a row per point and a column per coordinate, not of "
                f"shape {table.shape}; for points on a line pass {name}.reshape(-1, 1)"
            )
        backend.require_memory(32 * table.size, "the points", "pass fewer points or columns")
        table = move(table, backend)
        if table.dtype not in (xp.float32, xp.float64):
            table = xp.astype(table, xp.float64)
        largest = float(xp.maximum(xp.max(table), -xp.min(table)))
        if not math.isfinite(largest):
            row, column = (int(axis[0]) for axis in xp.nonzero(~xp.isfinite(table)))
            raise ValueError(
                f"{name}[{row}, {column}] is {float(table[row, column])}; fill in or remove the "
                "points that hold NaN or inf"
            )
        if largest > limit:
            raise ValueError(f"{name} has a value of size {largest:g}, above {limit:g}; scale it")
        return cls(backend, backend.contiguous(table), 2.0 ** -max(math.frexp(largest)[1], -1000))

    @property
    def count(self) -> int:
        return self.table.shape[0]

    def centred(self) -> tuple[Array, Array]:
        """Return a scaled and centred float64 copy of the points, and the subtracted mean."""
        xp = self.backend.xp
        table = xp.astype(self.table, xp.float64)
        table *= self.scale
        mean = self.backend.full(self.count, 1 / self.count, xp.float64) @ table
        table -= mean
        return table, mean


def squared_lengths(backend: Backend, table: Array) -> Array:
    """Return the squared Euclidean norm of each row, as a column."""
    return (table * table) @ backend.full((table.shape[1], 1), 1.0, table.dtype)


def unit_rows(backend: Backend, table: Array) -> Array:
    """Scale each row of `table` to unit length, in place. A row of zeros stays zero."""
    xp = backend.xp

    def scale(rows: slice) -> None:
        part = table[rows, :]
        largest = xp.max(xp.abs(part), axis=1, keepdims=True)
        part /= xp.where(largest > 0, largest, 1.0)
        part /= xp.maximum(xp.sqrt(xp.sum(part * part, axis=1, keepdims=True)), 1.0)

    backend.by_rows(scale, table.shape[0], 16 * table.shape[1])
    return table


def rescaled(backend: Backend, vectors: Array, factor: float) -> Array:
    """Multiply the float32 `vectors` by `factor` in place, to undo a scaling of the weights."""
    xp = backend.xp
    if factor != 1 and vectors.size:
        largest = factor * max(map(abs, backend.read(xp.min(vectors), xp.max(vectors))))
        if largest and not (min(largest, factor) > 1e-30 and max(largest, factor) < 1e38):
            raise ValueError(
                f"vector entries of {largest:g} are out of range for float32; scale the weights"
            )
        vectors *= factor if largest else 0.0
    return vectors
