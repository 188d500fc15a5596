"""Columns of `(I - M)^-1` for a non-negative `M`, with a small relative error in every entry.

A small norm of the residual says nothing of the small entries. But if the residual is at most
`e x` in each entry, the error is at most `e (I - M)^-1 x`: each entry times `e` times the mean
length of the walks that it sums. So the iteration stops on the residual of each entry.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, repeat

import numpy as np

from gpugraph.backend import Array
from gpugraph.kernels.relaxation import TINY, relax
from gpugraph.linalg.convergence import Solution, Stopping
from gpugraph.linalg.operators import Operator

_STEPS_PER_OVERFLOW_CHECK = 32


@dataclass(frozen=True, eq=False)
class Resolvent:
    """For `M = diag(scales) @ matrix`, in float64."""

    matrix: Operator
    scales: Array
    radius: float  # the spectral radius of M if its eigenvalues are real, and otherwise 0

    def columns(self, origins: Array, stopping: Stopping) -> Solution:
        """The columns `origins` of `M + M^2 + ...`, converged or not, or an OverflowError."""
        backend, xp = self.matrix.backend, self.matrix.backend.xp
        shape = self.scales.shape[0], origins.shape[0]
        x, older = backend.zeros(shape, xp.float64), backend.zeros(shape, xp.float64)
        relax(backend, self.scales, origins, 1.0, 0.0, older, older, x)
        for steps, momentum in enumerate(islice(self._momenta(), stopping.max_steps), 1):
            last = steps == stopping.max_steps
            longest = steps / math.sqrt(1 - self.radius**2)  # no entry's mean length is above this
            product = self.matrix @ x
            check = 1.0 if last else momentum, stopping.tol / longest
            settled = not int(relax(backend, self.scales, origins, *check, x, product, older))
            x, older = older, x
            if settled or last:
                break
            if steps % _STEPS_PER_OVERFLOW_CHECK == 0 and not math.isfinite(float(xp.max(x))):
                raise OverflowError
        error = stopping.tol
        with np.errstate(over="ignore", invalid="ignore"):
            if not settled:
                error = longest * float(xp.max(xp.abs(x - older) / (xp.abs(older) + TINY)))
            del x, older
            product *= self.scales[:, None]
        return Solution(xp.maximum(product, 0.0), steps, error)

    def _momenta(self) -> Iterator[float]:
        """Chebyshev's semi-iteration (Golub and Varga, 1961), in turns with the plain series.

        Far from a hub, momentum can magnify rounding past the entries. The series damps it again.
        """
        square = self.radius**2
        rate = self.radius / (1 + math.sqrt(1 - square))
        turn = 1 + math.ceil(math.log(np.finfo(np.float64).eps) / math.log(max(rate, TINY)))
        while True:
            momentum = 2.0
            yield 1.0
            for _ in range(turn):
                momentum = 1 / (1 - square * momentum / 4)
                yield momentum
            yield from repeat(1.0, turn)
            turn *= 2
