"""Matrix-free square operators, which support `op @ x`, `op.T`, scaling, sums and products."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.kernels.csr import Csr
from gpugraph.linalg.repeated_product import choose_product


class Operator:
    """A linear map on vectors and on blocks of columns. A product always returns a new array."""

    def __init__(
        self,
        backend: Backend,
        multiply: Callable[[Array], Array],
        transpose: Callable[[], "Operator"] | None = None,
    ) -> None:
        """Wrap the function `multiply`.

        `transpose` builds the transposed operator, and is called on first use. If it is None, the
        operator is taken to be symmetric.
        """
        self.backend, self._multiply, self._transpose = backend, multiply, transpose

    @cached_property
    def T(self) -> "Operator":
        return self if self._transpose is None else self._transpose()

    def __matmul__(self, x: Any) -> Any:
        if isinstance(x, Operator):
            return Operator(self.backend, lambda y: self @ (x @ y), lambda: x.T @ self.T)
        return self._multiply(x)

    def __rmul__(self, factor: float) -> "Operator":
        def multiply(x: Array) -> Array:
            y = self @ x
            y *= factor
            return y

        return Operator(self.backend, multiply, lambda: factor * self.T)

    def __add__(self, other: "Operator") -> "Operator":
        return Operator(self.backend, lambda x: self @ x + other @ x, lambda: self.T + other.T)

    def plus_identity(self) -> "Operator":
        def multiply(x: Array) -> Array:
            y = self @ x
            y += x
            return y

        return Operator(self.backend, multiply, lambda: self.T.plus_identity())

    @staticmethod
    def diagonal(backend: Backend, entries: Array) -> "Operator":
        return _Diagonal(backend, entries)


class _Diagonal(Operator):
    """A diagonal operator. When it follows another operator, it scales that result in place."""

    def __init__(self, backend: Backend, entries: Array) -> None:
        def factors(x: Array) -> Array:
            return entries if x.ndim == 1 else entries[:, None]

        super().__init__(backend, lambda x: x * factors(x))
        self._factors = factors

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, Operator):
            return super().__matmul__(other)

        def multiply(x: Array) -> Array:
            y = other @ x
            y *= self._factors(y)
            return y

        return Operator(self.backend, multiply, lambda: other.T @ self)


def sparse_operator(
    matrix: Csr, reverse: Callable[[], Csr] | None, multiply: Callable[..., Array] | None = None
) -> Operator:
    """Wrap `matrix` as an operator. `reverse` builds its transpose, or is None if symmetric."""
    multiply = multiply or choose_product(matrix, symmetric=reverse is None)
    if reverse is None:
        return Operator(matrix.backend, multiply)
    return Operator(matrix.backend, multiply, lambda: sparse_operator(reverse(), lambda: matrix))
