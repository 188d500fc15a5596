"""The copy of the points that the approximate search works on, in float32 or in small integers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import ABSOLUTE_GAP, FOLD_WIDTH, NEGATED_PRODUCT
from gpugraph.kernels.csr import Csr
from gpugraph.linalg.points import Points
from gpugraph.neighbours.descent_kernels import COST_SHIFT, LARGEST_INTEGER
from gpugraph.neighbours.spaces import Space
from gpugraph.neighbours.sparse_points import AnyPoints, values_of, width_of

_SAMPLE = 255
_LARGEST = 1e15  # in typical coordinates, so that a sum of squares stays within float32


@dataclass(frozen=True, eq=False)
class RoughPoints:
    """The points, followed by the queries if those are others."""

    points: AnyPoints
    unit: float  # the space's cost for a rough cost of 1

    @classmethod
    def in_float32(cls, space: Space) -> "RoughPoints":
        """Medians set the origin and the scale, so that outliers cost the others no precision."""
        xp, values = space.backend.xp, values_of(space.points)
        sample = xp.astype(values[:: max(1, values.shape[0] // _SAMPLE), ...], xp.float64)
        origin: Any = 0.0
        if not space.is_sparse and space.term != NEGATED_PRODUCT:
            origin = xp.sort(sample, axis=0)[sample.shape[0] // 2, :]
        sizes = xp.abs(sample - origin)
        sizes = xp.sort(sizes[sizes > 0])
        typical = float(sizes[sizes.shape[0] // 2]) if sizes.shape[0] else 1 / space.scale
        factor = 2.0 ** -max(math.frexp(typical)[1], -1000)

        def converted(part: Array) -> Array:
            part = (xp.astype(part, xp.float64, copy=False) - origin) * factor
            if 2 * factor > _LARGEST * space.scale:
                part = xp.clip(part, -_LARGEST, _LARGEST)
            return xp.astype(part, xp.float32)

        return cls._converted(space, converted, xp.float32, factor)

    @classmethod
    def in_integers(cls, space: Space) -> "RoughPoints":
        """Round dense points to int16, which halves the memory traffic and the arithmetic."""
        backend, xp = space.backend, space.backend.xp

        def extremes_of(table: Array, rows: slice) -> Array:
            part = table[rows, :]
            return xp.astype(xp.stack([xp.min(part, axis=0), xp.max(part, axis=0)]), xp.float64)

        extremes = [
            pair
            for each in _parts(space)
            for pair in backend.by_rows(
                partial(extremes_of, each.table), each.count, 8 * width_of(each)
            )
        ]
        low, high = xp.min(xp.concat(extremes), axis=0), xp.max(xp.concat(extremes), axis=0)
        origin = (low / 2 + high / 2) * float(space.term != NEGATED_PRODUCT)
        reach = float(xp.max(xp.maximum(high - origin, origin - low)))
        factor = LARGEST_INTEGER / max(reach, 1e-300)

        def converted(part: Array) -> Array:
            part = part - origin
            part *= factor
            return xp.astype(xp.round(part), xp.int16)

        return cls._converted(space, converted, xp.int16, factor)

    @classmethod
    def _converted(
        cls, space: Space, converted: Callable[[Array], Array], dtype: Any, factor: float
    ) -> "RoughPoints":
        backend, xp, parts = space.backend, space.backend.xp, _parts(space)
        unit = (1 if space.term == NEGATED_PRODUCT else space.scale) / factor
        unit *= 1 if space.term == ABSOLUTE_GAP else unit
        if space.is_sparse:
            first, last = parts[0].matrix, parts[-1].matrix
            offsets = xp.concat([first.offsets, last.offsets[1:] + first.n_entries][: len(parts)])
            columns = xp.concat([each.matrix.indices for each in parts])
            values = xp.concat([converted(each.matrix.weights) for each in parts])
            return cls(replace(space.points, matrix=Csr(backend, offsets, columns, values)), unit)
        d, total = width_of(space.points), sum(each.count for each in parts)
        table = backend.zeros((total, d + -d % FOLD_WIDTH), dtype)
        for each, first in zip(parts, (0, space.points.count), strict=False):

            def fill(rows: slice, given: Array = each.table, first: int = first) -> None:
                table[first + rows.start : first + rows.stop, :d] = converted(given[rows, :])

            backend.by_rows(fill, each.count, 64 * d)
        return cls(Points(backend, table, 1.0), unit)

    def differs(self, keys: Array, costs: Array, tolerance: float) -> Array:
        """Mark the keys whose rough cost is off from the true one by more than this share."""
        xp = self.points.backend.xp
        bits = keys >> COST_SHIFT << 1
        sizes = xp.where(bits < 0, ~bits, bits)
        powers = 2.0 ** xp.astype((sizes >> 23) - 150, xp.float64)
        rough = xp.astype((sizes & 0x7FFFFF) | 0x800000, xp.float64) * powers * self.unit
        gaps = xp.abs(xp.where(bits < 0, -rough, rough) - costs)
        return (gaps > tolerance * xp.abs(costs)) & (costs != 0)


def _parts(space: Space) -> list[Any]:
    return [space.points] if space.queries is space.points else [space.points, space.queries]
