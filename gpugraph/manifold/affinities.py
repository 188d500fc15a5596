"""The neighbour probabilities of t-SNE, and the KL divergence of an embedding from them."""

import math

from gpugraph.backend import Array, Backend
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.manifold.neighbourhoods import Pairs

_NEIGHBOURS_PER_PERPLEXITY = 3
_WIDEST_EXPONENT, _HALVINGS = 32.0, 24


def neighbours_for(perplexity: float, others: int) -> int:
    """Return how many neighbours this perplexity needs, given the number of other samples."""
    return min(others, math.ceil(_NEIGHBOURS_PER_PERPLEXITY * perplexity))


def conditional(backend: Backend, distances: Array, perplexity: float) -> Array:
    """Return the probabilities `p(j|i)`, which are proportional to `exp(-beta d^2)` in each row.

    Bisection finds the `beta` that gives each row the requested perplexity.
    """
    xp, out = backend.xp, backend.empty(distances.shape, backend.xp.float64)

    def calibrate(rows: slice) -> None:
        squares = distances[rows, :] ** 2
        squares -= xp.min(squares, axis=1, keepdims=True)
        mean = xp.mean(squares, axis=1, keepdims=True)
        squares /= xp.where(mean > 0, mean, 1.0)
        exponent = xp.zeros_like(mean)
        for halving in range(1, _HALVINGS + 1):
            powers = squares * -xp.exp(exponent)
            weights = xp.exp(xp.maximum(powers, -80.0))
            total = xp.sum(weights, axis=1, keepdims=True)
            entropy = xp.log(total) - xp.vecdot(weights, powers)[:, None] / total
            exponent += xp.sign(entropy - math.log(perplexity)) * (_WIDEST_EXPONENT / 2**halving)
        out[rows, :] = weights / total

    backend.by_rows(calibrate, distances.shape[0], 32 * distances.shape[1])
    return out


def joint(backend: Backend, rows: Array, distances: Array, perplexity: float) -> Csr:
    """Return the matrix of `(p(j|i) + p(i|j)) / 2` in float32. It sums to the number of samples."""
    halves = backend.xp.astype(conditional(backend, distances, perplexity) / 2, backend.xp.float32)
    matrix = Pairs.of_table(backend, rows, halves).plus_transpose(rows.shape[0])
    return matrix.select(matrix.values_or_dummy > 1e-20)


def divergence(affinities: Csr, places: Array, total_q: Array, is_gaussian: bool = False) -> float:
    """Return `KL(P || Q)`. `total_q` is the sum of the similarities over all pairs."""
    xp = affinities.backend.xp
    p = xp.astype(affinities.values, xp.float64) / affinities.n_rows
    gaps = xp.take(places, entry_rows(affinities), axis=0) - xp.take(
        places, affinities.indices, axis=0
    )
    squares = xp.astype(xp.sum(gaps * gaps, axis=1), xp.float64)
    surprise = squares if is_gaussian else xp.log1p(squares)
    return float(xp.sum(p * (xp.log(p * xp.astype(total_q, xp.float64)) + surprise)))
