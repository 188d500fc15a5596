"""Exact nearest neighbours: float32 matrix products rule pairs out, and float64 decides."""

import math
from collections.abc import Callable
from functools import partial

from gpugraph.backend import Array
from gpugraph.kernels.nearest import COLUMN_MULTIPLE, Heaps
from gpugraph.kernels.random import permutation, stream
from gpugraph.linalg.points import Points, squared_lengths

_UNDERFLOW = 1e-30


def nearest_neighbours(
    points: Points, k: int, advance: Callable[[int], object]
) -> tuple[Array, Array]:
    """The rows of each point's `k` nearest others, in no order, and their float64 distances.

    Of points at one distance the earlier wins. `advance` is told of the points compared with all.
    """
    backend, xp, (n, dimensions) = points.backend, points.backend.xp, points.table.shape
    size = n * (24 * dimensions + 32 * k + 64)
    backend.require_memory(size, "finding neighbours", "pass fewer points or a smaller k")
    centred = points.centred()[0]
    # Shrinking the squared lengths by the worst rounding makes |x|^2 + |y|^2 - 2xy a lower bound.
    lengths = squared_lengths(backend, centred) * (1 - (dimensions + 8) * 2.0**-23) - _UNDERFLOW
    table = xp.concat(
        [xp.astype(centred, xp.float32), backend.full((n, 1), 1.0, xp.float32)], axis=1
    )
    del centred
    heaps = Heaps(
        backend,
        points.table,
        points.scale,
        xp.reshape(lengths, (n,)),
        backend.full((n, k), math.inf, xp.float64),
        backend.full((n, k), -1, xp.int32),
    )

    def offer(factors: Array, others: Array, rows: slice) -> None:
        heaps.offer(backend.contiguous(table[rows, :] @ factors.T), rows.start, others)

    # In the given order, sorted points would each displace the one before.
    order = xp.astype(permutation(backend, stream(0, "neighbours"), n), xp.int32)
    width = COLUMN_MULTIPLE * max(1, math.isqrt(backend.tile_bytes() // 2) // COLUMN_MULTIPLE)
    for first in range(0, n, width):
        others = order[first : min(first + width, n)]
        count, padding = others.shape[0], -others.shape[0] % COLUMN_MULTIPLE
        parts = (
            -2 * xp.take(table, others, axis=0)[:, :-1],
            xp.astype(xp.take(lengths, others, axis=0), xp.float32),
        )
        factors = xp.concat(
            [xp.concat(parts, axis=1), backend.zeros((padding, dimensions + 1), xp.float32)]
        )
        others = xp.concat([others, backend.full(padding, -1, xp.int32)])
        backend.by_rows(partial(offer, factors, others), n, 4 * others.shape[0])
        advance(count)
    return heaps.rows, xp.sqrt(heaps.squares) / points.scale
