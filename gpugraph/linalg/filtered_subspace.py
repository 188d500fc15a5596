"""Many leading eigenpairs at once, by subspace iteration with a Chebyshev filter.

The method follows Zhou, Saad, Tiago and Chelikowsky (2006). It suits a flat spectrum, on which
plain subspace iteration is slow. The blocks are float32, and their small problems are float64.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import chain, repeat

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.kernels.random import fill_centred, stream
from gpugraph.linalg.blocks import gram, sum_over_rows, whitening
from gpugraph.linalg.convergence import ConvergenceError
from gpugraph.linalg.operators import Operator
from gpugraph.linalg.tall import map_rows, times

_TOL = 1e-3  # of each residual, relative to its eigenvalue
_NOISE = 2e-6  # of the operator's norm, in a float32 product
_TIED = 1e-4
# How much more a filter may amplify the largest eigenvalue than the smallest, round by round. Once
# the leading vectors are accurate, the other columns hold little of them for it to amplify.
_GROWTHS = 3e4, 1e7, 1e9
_HIGHEST_DEGREE, _MOST_PRODUCTS = 24, 2000
_PANEL, _WHOLE_BELOW = 32, 512


def subspace_width(n: int, rank: int) -> int:
    """Return the number of columns that the iteration uses to find `rank` eigenpairs."""
    width = rank + max(16, rank // 4)
    width += -width % _PANEL
    return n if n < max(_WHOLE_BELOW, 2 * width) else width


def leading_subspace(
    op: Operator, n: int, rank: int, seed: int, advance: Callable[[int], object]
) -> tuple[np.ndarray, Array]:
    """Return up to `rank` of the largest eigenvalues of `op`, and their float32 eigenvectors.

    `op` must be symmetric, with eigenvalues from 0 to 1. Eigenvalues of 0 are left out. So are
    those that tie with the first one beyond `rank`, since rounding would choose among them.
    """
    backend, xp, width = op.backend, op.backend.xp, subspace_width(n, rank)
    if width == n:
        basis = xp.eye(n, dtype=xp.float32, device=backend.device)
        values, rotation = _falling(backend.to_numpy(op @ basis).astype(np.float64))
    else:
        values, basis, rotation = _iterated(op, n, width, rank, seed, advance)
    beyond = values[rank] if rank < values.size else 0.0
    count = int(np.count_nonzero(values > max(beyond * (1 + _TIED), 0) + 5 * _NOISE))
    return values[:count], _mixed(backend, basis, rotation[:, :count])


def _iterated(
    op: Operator, n: int, width: int, rank: int, seed: int, advance: Callable[[int], object]
) -> tuple[np.ndarray, Array, np.ndarray]:
    """Return the Ritz values, and a basis with the weights that give the Ritz vectors."""
    backend, xp = op.backend, op.backend.xp
    basis = backend.empty((n, width), xp.float32)
    fill_centred(backend, stream(seed, "subspace"), basis, width, (12 / n) ** 0.5)
    basis, products = _applied(op @ op, basis), 2
    growths = chain(_GROWTHS, repeat(_GROWTHS[-1]))
    while True:
        squares = _gram(backend, basis, basis)
        lengths = np.sqrt(np.maximum(np.diag(squares), 1e-60))
        weights = whitening(squares / lengths / lengths[:, None], 1e-12)[0] / lengths[:, None]
        if not weights.shape[1] or lengths.max() < _NOISE**2:
            return np.zeros(0), basis, weights[:, :0]
        basis = _mixed(backend, basis, weights)
        image = _applied(op, basis)
        values, rotation = _falling(_gram(backend, basis, image, exact=False))
        basis, image = (_mixed(backend, block, rotation) for block in (basis, image))
        wanted = values[:rank]
        residuals = _residuals(backend, basis, image, values)[:rank]
        worst = float(np.max((residuals - _NOISE) / np.maximum(wanted, _NOISE)))
        if worst <= _TOL:
            return values, basis, np.eye(values.size)
        if products > _MOST_PRODUCTS:
            raise ConvergenceError(
                f"the singular vectors did not converge in {products:,} products; change rank",
                *(basis, products, worst),
            )
        # The filter damps all below `cut`.
        top = 1.0 if products == 2 else values[0]
        cut = max(min(values[-1], 0.98 * wanted[-1]), top / _GROWTHS[0])
        rate = math.acosh(2 * top / cut - 1)
        degree = max(1, min(int(math.acosh(next(growths)) / rate), _HIGHEST_DEGREE))
        basis = _filtered(op, basis, image, float(cut), degree)
        del image
        products += degree
        advance(degree)


def _filtered(op: Operator, basis: Array, image: Array, cut: float, degree: int) -> Array:
    """Return `T(2 op / cut - 1) @ basis` for the Chebyshev polynomial `T`, given `op @ basis`.

    Both blocks are overwritten.
    """

    def advance(product: Array, current: Array, older: Array) -> Array:
        product *= 4 / cut
        product -= current
        product -= current
        product -= older
        return product

    def panel(some: slice) -> Array:
        older, current = (backend.contiguous(block[:, some]) for block in (basis, image))
        current = fill(lambda y, x: 2 / cut * y - x, current, current, older)
        for _ in range(degree - 1):
            older, current = current, fill(advance, older, op @ current, current, older)
        return current

    backend, fill = op.backend, partial(map_rows, op.backend)
    for some in _panels(backend, basis.shape[1]):
        basis[:, some] = panel(some)
    return basis


def _applied(op: Operator, basis: Array) -> Array:
    image = op.backend.empty(basis.shape, basis.dtype)
    for some in _panels(op.backend, basis.shape[1]):
        image[:, some] = op @ op.backend.contiguous(basis[:, some])
    return image


def _panels(backend: Backend, width: int) -> list[slice]:
    """Split the columns into panels, each of which stays in the cache through its products."""
    step = backend.tiles.dense_columns
    return [slice(first, min(first + step, width)) for first in range(0, width, step)]


def _residuals(backend: Backend, basis: Array, image: Array, values: np.ndarray) -> np.ndarray:
    shifts = backend.from_numpy(values.astype(np.float32))

    def step(x: Array, y: Array) -> Array:
        return backend.xp.sum((y - x * shifts) ** 2, axis=0)

    return np.sqrt(sum_over_rows(backend, step, basis, image))


def _gram(backend: Backend, a: Array, b: Array, exact: bool = True) -> np.ndarray:
    xp = backend.xp

    def step(left: Array, right: Array) -> Array:
        if exact:
            left = right = xp.astype(left, xp.float64)
        return xp.astype(gram(backend, left, right), xp.float64, copy=False)

    return sum_over_rows(backend, step, a, b)


def _falling(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return values[::-1], vectors[:, ::-1]


def _mixed(backend: Backend, block: Array, weights: np.ndarray) -> Array:
    return times(backend, block, backend.from_numpy(np.ascontiguousarray(weights, np.float32)))
