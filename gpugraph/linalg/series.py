"""`(I - M)^-1` for `M = diag(scales) @ A`, as a polynomial in `M`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from gpugraph.backend import Array
from gpugraph.kernels.random import fill_centred, stream
from gpugraph.kernels.relaxation import PLAIN, Mix
from gpugraph.linalg.convergence import ConvergenceError, Stopping
from gpugraph.linalg.operators import Operator

_STOPPING = Stopping(1e-6, 10_000)  # about the rounding of float32 blocks


def probe(a: Operator, scales: Array, tol: float) -> Iterator[Mix]:
    """The steps of conjugate gradients on a random vector, for a symmetric `a`.

    As a three-term recurrence (Concus, Golub and O'Leary, 1976), they serve any right side.
    """
    backend, xp = a.backend, a.backend.xp
    start = backend.empty((scales.shape[0], 1), scales.dtype)
    fill_centred(backend, stream(0, "probe"), start, 1, 1.0)
    roots, r = xp.sqrt(scales), start[:, 0]
    direction, squares, carried = r, float(r @ r), 0.0
    goal = tol**2 * squares
    while squares > goal:
        moved = direction - roots * (a @ (roots * direction))
        curvature = float(direction @ moved)
        if not curvature > 0:
            return
        length = squares / curvature
        momentum = length * carried
        yield Mix(length, 1 + momentum - length, -momentum)
        r = r - length * moved
        squares, old = float(r @ r), squares
        direction, carried = r + squares / old * direction, squares / old / length


def geometric_series(a: Operator, scales: Array, symmetric: bool) -> Operator:
    """For float32 blocks. `a` is non-negative, and the spectral radius of `M` is below 1."""
    mixes = (
        list(islice(probe(a, scales, _STOPPING.tol / 10), _STOPPING.max_steps)) if symmetric else []
    )
    backend, column = a.backend, scales[:, None]

    def transpose() -> Operator:
        # (I - S A)^-T = I + A^T (I - S A^T)^-1 S
        inner = Operator(backend, partial(_solve, a.T, column, mixes))
        return (a.T @ inner @ Operator.diagonal(backend, scales)).plus_identity()

    return Operator(backend, partial(_solve, a, column, mixes), transpose)


def _solve(a: Operator, scales: Array, mixes: list[Mix], b: Array) -> Array:
    backend, xp = a.backend, a.backend.xp
    x, older = backend.zeros(b.shape, b.dtype), backend.zeros(b.shape, b.dtype)
    x[...] = b

    def update(mix: Mix, product: Array, rows: slice) -> Array:
        current = x[rows, :]
        with np.errstate(over="ignore", invalid="ignore"):
            stepped = scales[rows, :] * product[rows, :] + b[rows, :]
            gap = stepped - current
            older[rows, :] = current + mix.stepped * gap + mix.older * (older[rows, :] - current)
        return xp.stack([xp.max(xp.abs(gap)), xp.max(xp.abs(stepped))])

    for steps, mix in enumerate(mixes or [PLAIN] * _STOPPING.max_steps, 1):
        parts = backend.by_rows(partial(update, mix, a @ x), b.shape[0], 24 * b.shape[1])
        sizes, x, older = xp.max(xp.stack(parts), axis=0), older, x
        gap, largest = backend.to_numpy(sizes).tolist()
        if not largest < 1e18:
            raise ValueError("the walk counts overflow float32; lower the factor")
        change = gap / (largest or 1.0)
        if change <= _STOPPING.tol:
            break
        if steps == _STOPPING.max_steps:
            message = f"the sum of walks did not converge in {steps:,} steps; lower its factor"
            raise ConvergenceError(message, x, steps, change)
    return x
