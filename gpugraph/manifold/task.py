"""The validated options and labels of one fit."""

import math
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.kernels.random import permutation, stream
from gpugraph.linalg import Stopping
from gpugraph.neighbours.search import Search

_NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Task:
    """Everything that a recipe or a form needs to know, apart from the samples themselves."""

    backend: Backend
    n: int
    form: str
    counts: tuple[int | None, ...]  # the components of each mode; None leaves a mode unreduced
    capped: bool  # whether `counts` is only a default, so that fewer components need no warning
    classes: Any  # None for a recipe that takes no labels
    n_classes: int
    n_neighbors: int | None
    search: Search
    n_pairs: int | None
    affinity: str
    heat_width: float | None
    reg: float
    kernel: Any
    gamma: float | None
    degree: int
    coef0: float
    n_landmarks: int | None
    pca: int | float | None
    regularization: float | None
    tol: float | None
    max_iter: int | None
    seed: int
    progress: bool

    @property
    def outputs(self) -> int:
        return math.prod(count or 1 for count in self.counts)

    def neighbours(self, default: int = _NEIGHBOURS) -> int:
        """Return the caller's `n_neighbors`, or else `default` limited to the other samples."""
        if self.n_neighbors is not None and self.n_neighbors >= self.n:
            raise ValueError(
                f"n_neighbors={self.n_neighbors:,} is too large, since each sample has only "
                f"{self.n - 1:,} other samples; lower n_neighbors"
            )
        return self.n_neighbors or min(default, self.n - 1)

    def landmarks(self) -> Array | None:
        """Return the rows of the random landmarks, or None if all samples are to be used."""
        if self.n_landmarks is None or self.n_landmarks >= self.n:
            return None
        return self.drawn(self.n_landmarks, self.seed)

    def drawn(self, count: int, seed: int) -> Array:
        """Return up to `count` distinct random rows, in ascending order."""
        order = permutation(self.backend, stream(seed, "landmarks"), self.n)
        return self.backend.xp.sort(order[: min(count, self.n)])

    def stopping(self, tol: float, max_iter: int) -> Stopping:
        """Return the caller's stopping rule, with `tol` and `max_iter` as the defaults."""
        return Stopping(self.tol or tol, self.max_iter or max_iter)
