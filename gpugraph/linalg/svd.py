"""The largest singular triplets of a square operator, by randomised subspace iteration.

The method follows Halko, Martinsson and Tropp (2011). The blocks are float32, and their Gram
matrices are float64.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.kernels.random import fill_centred, stream
from gpugraph.linalg.blocks import gram, sum_over_rows
from gpugraph.linalg.convergence import Solution, Stopping
from gpugraph.linalg.operators import Operator
from gpugraph.linalg.tall import times

_FEWEST_SPARE_COLUMNS = 16
_PANEL = 16  # sparse products are fastest at multiples of this width
_WHOLE_BELOW = 256  # an operator with fewer rows is applied to the identity and solved exactly
_NOISE = 3e-6  # a singular value below this share of the largest one is rounding error


@dataclass(frozen=True, eq=False)
class Triplets:
    """A truncated SVD `U S V^T`, stored as `left = U sqrt(S)` and `right = V sqrt(S)`.

    If the operator's rank is lower than the requested one, the remaining columns are zero.
    """

    left: Array
    values: np.ndarray
    right: Array


def block_width(n: int, rank: int) -> int:
    """Return the number of columns that the iteration uses to find `rank` triplets."""
    width = rank + max(_FEWEST_SPARE_COLUMNS, rank // 8)
    return n if n < _WHOLE_BELOW else min(n, width + -width % _PANEL)


def randomized_svd(
    op: Operator,
    n: int,
    rank: int,
    stopping: Stopping,
    seed: int,
    advance: Callable[[int], object],
    numbers: Array | None = None,
) -> Triplets:
    """Compute the `rank` largest singular triplets of the `n` by `n` operator `op`.

    The iteration stops once a product raises no singular value by more than the share
    `stopping.tol`. `advance` is called after each product. With `numbers`, the operator has a row
    for each of those, and row `i` starts as row `numbers[i]` of an operator with `n` rows would.
    """
    backend, xp, width = op.backend, op.backend.xp, block_width(n, rank)
    if width == n:
        basis = xp.eye(n, dtype=xp.float32, device=backend.device)
        basis = basis if numbers is None else backend.spread(xp.take(basis, numbers, axis=0))
    else:
        basis = backend.empty((n if numbers is None else numbers.shape[0], width), xp.float32)
        numbers = None if numbers is None else backend.spread(numbers)
        fill_centred(backend, stream(seed, "range"), basis, width, (12 / n) ** 0.5, numbers)
    before = np.zeros(rank)
    for steps in range(1, stopping.max_steps + 1):
        image = (op if steps % 2 else op.T) @ basis
        values, rotation = _spectrum(backend, image)
        advance(1)
        wanted = np.pad(values, (0, rank))[:rank]
        gains = (wanted - before) / np.maximum(wanted, _NOISE / stopping.tol * wanted[0] or 1.0)
        # The first basis is not orthonormal, so its values mean nothing.
        change = 0.0 if width == n or not values.size else gains.max() if steps > 2 else np.inf
        if change <= stopping.tol or steps == stopping.max_steps:
            break
        basis, before, image = _mixed(backend, image, rotation / values), wanted, None

    roots, kept = np.sqrt(values[:rank]), rotation[:, :rank]
    padding = (0, 0), (0, rank - roots.size)
    inner = _mixed(backend, basis, np.pad(kept * roots, padding))
    del basis
    outer = _mixed(backend, image, np.pad(kept / roots, padding))
    left, right = (outer, inner) if steps % 2 else (inner, outer)
    stopping.require("the randomised SVD", Solution(left, steps, float(change)), "tol")
    # Make the largest entry of each left column positive, so rounding does not decide the signs.
    upright = xp.max(left, axis=0) >= -0.999 * xp.min(left, axis=0)
    signs = 2 * xp.astype(upright, xp.float32) - 1
    left *= signs
    right *= signs
    return Triplets(left, wanted, right)


def principal_axes(backend: Backend, table: Array) -> Array:
    """Return `U sqrt(S)`, where `table = U S V^T` is the SVD."""
    values, rotation = _spectrum(backend, table)
    padding = (0, 0), (0, table.shape[1] - values.size)
    signs = np.sign(np.take_along_axis(rotation, abs(rotation).argmax(axis=0)[None], axis=0))
    return _mixed(backend, table, np.pad(signs * rotation / np.sqrt(values), padding))


def _spectrum(backend: Backend, block: Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the singular values above rounding error, descending, and their right vectors."""

    def step(part: Array) -> Array:
        wide = backend.xp.astype(part, backend.xp.float64)
        return gram(backend, wide, wide)

    squares, rotation = np.linalg.eigh(sum_over_rows(backend, step, block))
    kept = np.flatnonzero(squares > _NOISE**2 * squares[-1])[::-1]
    return np.sqrt(squares[kept]), rotation[:, kept]


def _mixed(backend: Backend, block: Array, weights: np.ndarray) -> Array:
    return times(backend, block, backend.from_numpy(np.ascontiguousarray(weights, np.float32)))
