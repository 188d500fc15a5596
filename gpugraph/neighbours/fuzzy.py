"""UMAP's fuzzy neighbour graph (McInnes, Healy and Melville, 2018)."""

import math

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import float64, width, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.graph.storage import Edges

_WIDEST_EXPONENT, _HALVINGS = 24.0, 20
_NARROWEST = 1e-3  # as a share of the mean distance, as in umap-learn


def memberships(backend: Backend, distances: Array, target: float, sure: float = 1.0) -> Array:
    """Return the weights `exp(-max(d - rho, 0) / sigma)` for each row of ascending distances.

    `rho` is the distance of neighbour number `sure`, not counting those at distance 0. `sigma`
    makes the weights of a row sum to `target`.
    """
    xp, (n, k), out = (
        backend.xp,
        distances.shape,
        backend.empty(distances.shape, backend.xp.float64),
    )
    ones, whole = backend.full((k, 1), 1.0, xp.float32), min(math.floor(sure), k)

    def calibrate(rows: slice) -> None:
        part = distances[rows, :]
        padded = xp.concat([0 * part[:, :1], part], axis=1)
        zeros = xp.count_nonzero(part <= 0, axis=1, keepdims=True)
        low, high = (
            xp.take_along_axis(padded, xp.minimum(zeros + whole + i, k), axis=1) for i in (0, 1)
        )
        mean = xp.mean(part, axis=1, keepdims=True)
        gaps = xp.maximum(part - (low + (sure - whole) * (high - low)), 0.0)
        gaps /= xp.where(mean > 0, mean, 1.0)
        rough, exponent = xp.astype(-gaps, xp.float32), xp.zeros_like(mean, dtype=xp.float32)
        for halving in range(1, _HALVINGS + 1):
            total = xp.exp(xp.maximum(rough * xp.exp(exponent), -80.0)) @ ones
            exponent += xp.sign(total - target) * (_WIDEST_EXPONENT / 2**halving)
        rate = xp.minimum(xp.exp(xp.astype(exponent, xp.float64)), 1 / _NARROWEST)
        out[rows, :] = xp.exp(-xp.minimum(gaps * rate, 80.0))

    backend.by_rows(calibrate, n, 32 * k)
    return out


@kernel("lane")
def _unite(start: int, stop: int, rows: Array, weights: Array, mix: float, out: Array) -> None:
    """Combine the two weights of each pair. Only one entry of a mutual pair gets the result."""
    for u in range(start + worker(), stop, workers()):
        for place in range(width(rows)):
            v = rows[u, place]
            back = float64(0)
            for other in range(width(rows)):
                if rows[v, other] == u:
                    back = weights[v, other]
            both = weights[u, place] * back
            out[u, place] = mix * (weights[u, place] + back - both) + (1 - mix) * both
            if (back > 0) & (v < u):
                out[u, place] = 0


def fuzzy_edges(
    backend: Backend, rows: Array, distances: Array, directed: bool, sure: float = 1, mix: float = 1
) -> Edges:
    """Return each edge of the graph once. `mix` blends the fuzzy union with the intersection."""
    xp, (n, k) = backend.xp, rows.shape
    weights = memberships(backend, distances, math.log2(k + 1), sure)
    if not directed:
        own, weights = weights, backend.empty((n, k), xp.float64)
        backend.launch(_unite, n, rows, own, float(mix), weights, cost=k * (4 + k // 4))
        del own
    kept = weights > 0
    source = xp.broadcast_to(backend.arange(n, xp.int32)[:, None], (n, k))
    return source[kept], rows[kept], weights[kept]
