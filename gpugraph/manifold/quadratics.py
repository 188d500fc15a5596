"""The matrices `L` and `B` of the framework, as operators. None of them is stored densely."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from gpugraph.backend import Array, Backend
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.laplacian import scaled_laplacian
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.sparse_algebra import members
from gpugraph.linalg import Operator
from gpugraph.linalg.points import Points


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A symmetric matrix over the samples, and what the direct form can use to solve faster."""

    operator: Operator
    links: Csr | None = None  # the positive weights whose Laplacian it is
    diagonal: Array | None = None  # if it acts as one on the vectors that are not trivial
    sparse: Callable[[], Csr] | None = None  # builds it, if it is positive semi-definite


class Placement(Protocol):
    def __call__(self, samples: Points, embedding: Array, values: Array) -> Array:
        """Where new samples go in the direct form's `embedding`, which has these eigenvalues."""


@dataclass(frozen=True, eq=False)
class Graphs:
    """What a recipe makes of the samples: minimise `y^T L y` subject to `y^T B y = 1`."""

    intrinsic: Quadratic
    constraint: Quadratic | None  # None: the map's own norm
    maximise: bool = False
    # What each output is scaled to: y^T B y = 1, y^T B y = lambda, or y^T L y = n.
    scaling: Literal["constraint", "eigenvalue", "intrinsic"] = "constraint"
    placement: Placement | None = None  # by default, between a new sample's neighbours


def laplacian_of(links: Csr, positive: bool = True) -> Quadratic:
    """`D - W`, for symmetric weights."""
    backend = links.backend
    ones = backend.full(links.n_rows, 1.0, backend.xp.float64)
    operator = Operator(backend, SparseProduct(scaled_laplacian(links, ones, ones)[0]))
    return Quadratic(operator, links if positive else None)


def diagonal_of(backend: Backend, entries: Array) -> Quadratic:
    return Quadratic(Operator.diagonal(backend, entries), diagonal=entries)


def identity(backend: Backend, n: int) -> Quadratic:
    return diagonal_of(backend, backend.full(n, 1.0, backend.xp.float64))


def centring(backend: Backend, n: int) -> Quadratic:
    """The Laplacian of the graph with `1/n` between all samples."""
    xp = backend.xp
    operator = Operator(backend, lambda x: x - xp.mean(x, axis=0))
    return Quadratic(operator, diagonal=backend.full(n, 1.0, xp.float64))


def within_classes(backend: Backend, classes: Array, count: int) -> Quadratic:
    """The Laplacian of the graph with `1/n_c` within each class: it takes out the class means."""
    xp, matrix = backend.xp, members(backend, classes, count)
    totals, sizes = SparseProduct(matrix), xp.astype(matrix.row_lengths(), xp.float64)[:, None]
    return Quadratic(Operator(backend, lambda x: x - xp.take(totals(x) / sizes, classes, axis=0)))
