"""Reconstruction of each sample as a weighted mean of its neighbours.

The weights define the graph of LLE, and also let the direct form embed new samples.
"""

from dataclasses import dataclass, replace

from gpugraph.backend import Array, Backend
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.sparse_algebra import multiply
from gpugraph.linalg.matrices import SparseMatrix
from gpugraph.linalg.points import Points
from gpugraph.manifold.neighbourhoods import Pairs
from gpugraph.manifold.quadratics import Quadratic
from gpugraph.neighbours.search import EUCLIDEAN, Search

_BYTES_PER_TERM = 80


def reconstruction_weights(known: Points, samples: Points, rows: Array, reg: float) -> Array:
    """Return the weights that best reconstruct each sample from its neighbours.

    For a sample `x`, they sum to 1 and minimise `|x - sum_j w_j x_j|^2 + c |w|^2`. The neighbours
    `x_j` are the points of `known` that its row of `rows` lists. The ridge `c` is `reg` times the
    sum of their squared distances from `x`.
    """
    backend, xp, (n, k) = known.backend, known.backend.xp, rows.shape
    weights = backend.empty((n, k), xp.float64)
    eye = xp.eye(k, dtype=xp.float64, device=backend.device)

    def solve(part: slice) -> None:
        gaps = gathered(backend, known.table, rows[part, :]) - samples.table[part, None, :]
        gram = gaps @ gaps.mT
        trace = xp.linalg.trace(gram)[:, None, None]
        gram = gram / xp.where(trace > 0, trace, 1.0) + reg * eye
        found = xp.linalg.solve(gram, backend.full((gram.shape[0], k, 1), 1.0, xp.float64))[..., 0]
        weights[part, :] = found / xp.sum(found, axis=1, keepdims=True)

    backend.by_rows(solve, n, 16 * k * (known.table.shape[1] + k))
    return weights


def gathered(backend: Backend, table: Array, rows: Array) -> Array:
    """Return `table[rows]`, where `rows` is a two-dimensional array of row numbers."""
    xp = backend.xp
    return xp.reshape(
        xp.take(table, xp.reshape(rows, (-1,)), axis=0), (*rows.shape, table.shape[1])
    )


def reconstruction_error(weighted: Pairs, n: int) -> Quadratic:
    """Return `(I - M)^T (I - M)`, where the values of the pairs are the entries of `M`."""
    backend, xp = weighted.backend, weighted.backend.xp
    own = backend.arange(n, xp.int32)
    entries = replace(weighted, value=-weighted.value)
    entries += Pairs(backend, own, own, backend.full(n, 1.0, xp.float64))
    error = SparseMatrix(entries.matrix(n), n)

    def sparse() -> Csr:
        terms = error.csr.n_entries**2 // n
        backend.require_memory(_BYTES_PER_TERM * terms, "LLE's matrix", "lower n_neighbors")
        product = multiply(error.T.csr, error.csr, terms)
        assert product is not None
        return product

    return Quadratic(error.T.operator @ error.operator, sparse=sparse)


def at_equal_samples(backend: Backend, placed: Array, around: Array, distances: Array) -> Array:
    """Return `placed`, except that a sample equal to fitted ones gets their mean position."""
    xp = backend.xp
    equal = xp.astype(distances == 0, placed.dtype)[:, :, None]
    count = xp.sum(equal, axis=1)
    return xp.where(count > 0, xp.sum(equal * around, axis=1) / xp.maximum(count, 1.0), placed)


@dataclass(frozen=True, eq=False)
class BetweenNeighbours:
    """Embeds a new sample with the weights that reconstruct it (Saul and Roweis, 2003)."""

    known: Points
    k: int
    reg: float
    search: Search = EUCLIDEAN

    def __call__(self, samples: Points, embedding: Array, values: Array) -> Array:
        backend = samples.backend
        rows, distances = self.search.nearest(self.known, self.k, samples)
        weights = reconstruction_weights(self.known, samples, rows, self.reg)
        placed = backend.empty((samples.count, embedding.shape[1]), embedding.dtype)

        def place(part: slice) -> None:
            around = gathered(backend, embedding, rows[part, :])
            between = (weights[part, None, :] @ around)[:, 0, :]
            placed[part, :] = at_equal_samples(backend, between, around, distances[part, :])

        backend.by_rows(place, samples.count, 16 * self.k * embedding.shape[1])
        return placed
