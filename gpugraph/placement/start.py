"""A first layout by Pivot MDS (Brandes and Pich, 2006), which has the graph's coarse shape."""

import numpy as np

from gpugraph.backend import Array
from gpugraph.kernels.bfs import UNSEEN, Layers, breadth_first
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.random import fill_centred, stream

_PIVOTS = 24
_NOISE = 0.1  # it separates the nodes that have the same distances to all pivots


def coarse_layout(matrix: Csr, dim: int, seed: int) -> Array:
    """Return float32 positions with a spread of about 1, for the rows of a symmetric matrix."""
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    places = backend.empty((n, dim), xp.float32)
    fill_centred(backend, stream(seed, "layout"), places, dim, _NOISE)
    if matrix.n_entries == 0:
        return places * (3 / _NOISE)
    # The pivots are ends of random edges, since an isolated node gives no useful distances.
    entries = np.random.default_rng(seed).integers(matrix.n_entries, size=_PIVOTS)
    pivots = xp.take(matrix.indices, backend.from_numpy(entries))
    breadth_first(matrix, matrix, pivots[:, None], layers := Layers.empty(backend, _PIVOTS, n))
    # A node that a pivot does not reach counts as a typical one, so that it distorts nothing.
    reached = xp.astype(layers.level != UNSEEN, xp.float64)
    squares = xp.astype(layers.level, xp.float64) ** 2 * reached
    squares -= xp.sum(squares, axis=1, keepdims=True) / xp.sum(reached, axis=1, keepdims=True)
    squares *= reached
    squares -= xp.mean(squares, axis=0, keepdims=True)
    directions = np.linalg.eigh(backend.to_numpy(squares @ squares.T))[1][:, ::-1][:, :dim]
    directions = directions * np.where(np.arange(1, _PIVOTS + 1) @ directions < 0, -1, 1)
    shape = squares.T @ backend.from_numpy(directions)
    return places + xp.astype(shape / xp.maximum(xp.std(shape[:, 0]), 1e-9), xp.float32)
