"""A graph's matrix as algorithms use it, with what they derive from it computed once."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from gpugraph.backend import Array
from gpugraph.kernels.components import strong_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.cycles import has_cycle
from gpugraph.kernels.diagonal import without_diagonal
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.linalg import Operator, sparse_operator


class NegativeWeightError(ValueError):
    pass


class Adjacency:
    def __init__(self, matrix: Csr, real: Any, reverse: Callable[[], Csr] | None) -> None:
        """`reverse` builds the transpose; None for a symmetric matrix."""
        self.matrix, self.backend, self.real, self._reverse = matrix, matrix.backend, real, reverse
        self.bits: int = matrix.backend.xp.finfo(real).bits

    @property
    def T(self) -> "Adjacency":
        return self if self._reverse is None else self._transposed

    @cached_property
    def _transposed(self) -> "Adjacency":
        assert self._reverse is not None
        matrix = self.matrix  # not self: a cycle would keep device memory until the next collection
        return Adjacency(self._reverse(), self.real, lambda: matrix)

    @cached_property
    def operator(self) -> Operator:
        return sparse_operator(self.matrix, self.real, self._reverse)

    @property
    def loopless(self) -> "Adjacency":
        return self._without_loops or self

    @cached_property
    def _without_loops(self) -> "Adjacency | None":
        matrix, reverse = without_diagonal(self.matrix), self._reverse
        if matrix is self.matrix:
            return None
        return Adjacency(matrix, self.real, reverse and (lambda: without_diagonal(reverse())))

    def in_float64(self) -> "Adjacency":
        xp, reverse = self.backend.xp, self._reverse

        def widen(matrix: Csr) -> Csr:
            values = matrix.values
            return (
                matrix if values is None else replace(matrix, values=xp.astype(values, xp.float64))
            )

        if self.bits == 64:
            return self
        return Adjacency(widen(self.matrix), xp.float64, reverse and (lambda: widen(reverse())))

    def ones(self) -> Array:
        return self.backend.full(self.matrix.n_rows, 1.0, self.real)

    def row_sums(self) -> Array:
        if self.matrix.weighted:
            return self.operator @ self.ones()
        return self.backend.xp.astype(self.matrix.row_lengths(), self.real)

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        """The smallest and largest stored weight; zeros if there is no edge."""
        values, xp = self.matrix.values, self.backend.xp
        if self.matrix.n_entries == 0:
            return 0.0, 0.0
        if values is None:
            return 1.0, 1.0
        smallest, largest = self.backend.read(xp.min(values), xp.max(values))
        return smallest, largest

    def refuse_negative(self, algorithm: str) -> None:
        if self.weight_range[0] < 0:
            raise NegativeWeightError(
                f"{algorithm} cannot take negative weights, and the graph has one of "
                f"{self.weight_range[0]:g}; ignore the weights with weighted=False (--no-weight)"
            )

    @cached_property
    def has_cycle(self) -> bool:
        """Whether non-negative weights give a spectral radius above 0."""
        if self._reverse is None or self.weight_range[1] == 0:
            return self.weight_range[1] > 0
        return has_cycle(self.without_zeros(), self.T.without_zeros().row_lengths())

    def on_cycles(self) -> "Adjacency":
        """The arcs within strong components."""
        xp, roots = self.backend.xp, strong_roots(self.without_zeros())

        def within(matrix: Csr) -> Csr:
            return matrix.select(
                xp.take(roots, entry_rows(matrix)) == xp.take(roots, matrix.indices)
            )

        return Adjacency(within(self.matrix), self.real, lambda: within(self.T.matrix))

    def without_zeros(self) -> Csr:
        """The matrix less its edges of no strength, for non-negative weights."""
        matrix = self.matrix
        if matrix.values is None or self.weight_range[0] > 0:
            return matrix
        return matrix.select(matrix.values != 0)
