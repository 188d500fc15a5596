"""The adjacency matrix as algorithms use it, with a cache of what they derive from it.

A graph that is split over workers has a subclass of `Adjacency` that supports everything except
`matrix` and `without_zeros`. An algorithm that avoids those two also runs on a split graph.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.graph.cycles import has_cycle
from gpugraph.kernels.components import strong_roots, weak_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.diagonal import without_diagonal
from gpugraph.kernels.edge_keys import entry_rows, transposed
from gpugraph.kernels.laplacian import scaled_laplacian
from gpugraph.kernels.product import SparseProduct
from gpugraph.linalg import Operator, sparse_operator
from gpugraph.linalg.blocks import over_rows
from gpugraph.linalg.lobpcg import Preconditioner
from gpugraph.linalg.multilevel import multilevel_bytes, multilevel_inverse
from gpugraph.linalg.repeated_product import choose_product


def degrees_of(matrix: Csr) -> Array:
    """Return the row sums of `matrix` in float64, and raise ValueError if they overflow."""
    backend, xp = matrix.backend, matrix.backend.xp
    if not matrix.weighted:
        return xp.astype(matrix.row_lengths(), xp.float64)
    with np.errstate(over="ignore"):
        degrees = SparseProduct(matrix)(backend.full(matrix.n_rows, 1.0, xp.float64))
    if not bool(xp.all(xp.isfinite(degrees))):
        raise ValueError("the weights at a node overflow when added; scale them down")
    return degrees


def in_shares(matrix: Csr, largest: float) -> Csr:
    """Divide positive weights by `largest` in float32, but keep their reciprocals finite."""
    if matrix.values is None:
        return matrix
    xp = matrix.backend.xp
    return replace(matrix, values=xp.maximum(xp.astype(matrix.values / largest, xp.float32), 1e-30))


def matrix_free_laplacian(adjacency: "Adjacency", scale: Array) -> tuple[Operator, Array]:
    """Implement `unit_laplacian` without storing it, which would take three times the memory."""
    links, backend = adjacency.loopless.in_float64(), adjacency.backend
    diagonal = links.degrees() * scale**2
    top = backend.xp.max(diagonal)
    middle, side = (
        Operator.diagonal(backend, backend.spread(x)) for x in (diagonal / top, scale / top**0.5)
    )
    return middle + -1.0 * (side @ links.operator @ side), top


class Adjacency:
    """The adjacency matrix `A` of a graph, and the operations that algorithms need on it.

    Get one from `g.storage.adjacency(weighted)`. Row `i` holds the out-edges of node `i`, and an
    undirected edge is stored in the rows of both its ends. Without weights, every entry is 1.

    Attributes
    ----------
    matrix : Csr
        The matrix in compressed sparse row format. It is not available for a split graph.
    backend : Backend
        The device on which vectors are passed in and returned.
    real : dtype
        The floating-point type of the weights and of vectors.
    bits : int
        The width of `real`, which is 32 or 64.
    n_rows, n_entries : int
        The numbers of nodes and of stored entries.
    entries_here : int
        The number of entries in this process, for memory estimates. It is 0 for a split graph.
    weighted : bool
        Whether the entries have weights.
    """

    def __init__(self, matrix: Csr, real: Any, reverse: Callable[[], Csr] | None) -> None:
        """Wrap `matrix`. `reverse` builds its transpose, and is None if it is symmetric."""
        self.matrix, self.backend, self.real, self._reverse = matrix, matrix.backend, real, reverse
        self.bits: int = matrix.backend.xp.finfo(real).bits
        self.n_rows, self.n_entries = matrix.n_rows, matrix.n_entries
        self.weighted = matrix.weighted
        self.entries_here = matrix.n_entries

    @property
    def T(self) -> "Adjacency":
        """The cached transpose, whose rows hold the in-edges. An undirected graph returns self."""
        return self if self._reverse is None else self._transposed

    @cached_property
    def _transposed(self) -> "Adjacency":
        """The transpose of a directed graph's matrix, which is built on first use."""
        assert self._reverse is not None
        matrix = self.matrix  # capturing self would form a cycle that delays freeing device memory
        return Adjacency(self._reverse(), self.real, lambda: matrix)

    @cached_property
    def operator(self) -> Operator:
        """The matrix as a linear operator, so that `operator @ x` computes `A x`."""
        return sparse_operator(self.matrix, self._reverse, self._product)

    @cached_property
    def _product(self) -> Callable[..., Array]:
        return choose_product(self.matrix, symmetric=self._reverse is None)

    def times(self, x: Array) -> Array:
        """Return `A x` in the dtype `real`. Without weights, the vector `x` may be narrower."""
        return self._product(x) if x.dtype == self.real else self._product(x, self.real)

    @property
    def loopless(self) -> "Adjacency":
        """The cached adjacency without self-loops. It is this object if there are none."""
        return self._without_loops or self

    @cached_property
    def _without_loops(self) -> "Adjacency | None":
        """The adjacency without self-loops, or None if there are none, to avoid caching self."""
        matrix, reverse = without_diagonal(self.matrix), self._reverse
        if matrix is self.matrix:
            return None
        return Adjacency(matrix, self.real, reverse and (lambda: without_diagonal(reverse())))

    def in_float64(self) -> "Adjacency":
        """Return the adjacency with float64 weights and vectors, converting them if needed."""
        xp, reverse = self.backend.xp, self._reverse

        def widen(matrix: Csr) -> Csr:
            values = matrix.values
            return (
                matrix if values is None else replace(matrix, values=xp.astype(values, xp.float64))
            )

        if self.bits == 64:
            return self
        return Adjacency(widen(self.matrix), xp.float64, reverse and (lambda: widen(reverse())))

    def in_shares(self, largest: float) -> "Adjacency":
        """Return the adjacency in float32, with its positive weights divided by `largest`."""
        reverse = self._reverse and (lambda: in_shares(self.T.matrix, largest))
        return Adjacency(in_shares(self.matrix, largest), self.backend.xp.float32, reverse)

    def reweighted(self, weigh: Callable[..., Array], *vectors: Array) -> "Adjacency":
        """Return the adjacency with the weights `weigh(matrix, *vectors)`, one for each entry.

        `matrix` has all rows or some, and each vector has a value for every node.
        """
        matrix = replace(self.matrix, values=weigh(self.matrix, *vectors))
        return Adjacency(matrix, self.real, cache(partial(transposed, matrix)))

    def gathered(self) -> Csr:
        """Return the whole matrix in this process, even if the graph is split over workers."""
        return self.matrix

    def ones(self) -> Array:
        """Return a vector of ones with one entry for each node, in the dtype `real`."""
        return self.backend.full(self.n_rows, 1.0, self.real)

    def row(self, index: int) -> Array:
        """Return one row as a dense vector. This is far cheaper than a matrix-vector product."""
        matrix, backend = self.matrix, self.backend
        entries = slice(*backend.to_numpy(matrix.offsets[index : index + 2]).tolist())
        columns, dense = matrix.indices[entries], backend.zeros(self.n_rows, self.real)
        ones = backend.full(columns.shape[0], 1.0, self.real)
        put(backend, dense, columns, ones if matrix.values is None else matrix.values[entries])
        return dense

    def row_lengths(self) -> Array:
        """Return the number of entries in each row, which is the unweighted out-degree."""
        return self.matrix.row_lengths()

    def row_sums(self) -> Array:
        """Return the sum of each row, which is the weighted out-degree, in the dtype `real`."""
        if self.weighted:
            return self.operator @ self.ones()
        return self.backend.xp.astype(self.row_lengths(), self.real)

    def degrees(self) -> Array:
        """Return the row sums in float64, and raise ValueError if they overflow."""
        return degrees_of(self.matrix)

    def crossing_degrees(self, parts: Array) -> Array:
        """Return the total weight of each node's out-edges to other parts, in float64.

        `parts` holds the part of each node.
        """
        matrix, xp = self.matrix, self.backend.xp
        crossing = xp.take(parts, entry_rows(matrix)) != xp.take(parts, matrix.indices)
        weights = xp.astype(crossing, self.real)
        if matrix.values is not None:
            weights *= matrix.values
        return degrees_of(replace(matrix, values=weights))

    def weak_roots(self) -> Array:
        """Return, for each node, the first row of its weakly connected component."""
        return weak_roots(self.matrix, symmetric=self._reverse is None)

    def strong_roots(self) -> Array:
        """Return, for each node, the first row of its strongly connected component."""
        return strong_roots(self.matrix)

    def unit_laplacian(self, scale: Array) -> tuple[Operator, Array]:
        """Return a scaled Laplacian whose largest diagonal entry is 1, and the divisor used.

        Let `L = diag(scale) (D - A) diag(scale)`, and let `top` be its largest diagonal entry. The
        result is the float64 operator `L / top`, followed by `top`. `A` must be symmetric.
        """
        matrix, diagonal = scaled_laplacian(self.matrix, scale, scale)
        top = self.backend.xp.max(diagonal)
        matrix = replace(matrix, values=matrix.values / top)
        return sparse_operator(matrix, None), top

    def deflation(self, null: Array, labels: Array, members: Csr) -> Callable[[Array], Array]:
        """Return a function that projects the null vectors out of a block of vectors, in place.

        `null` holds each node's entry in the unit vector of its component, `labels` that component,
        and `members` the nodes of each.
        """
        backend, xp = self.backend, self.backend.xp
        project = SparseProduct(replace(members, values=xp.take(null, members.indices)))

        def deflate(x: Array) -> Array:
            parts = project(x)

            def step(rows: Array, entries: Array, owners: Array) -> None:
                own = parts if members.n_rows == 1 else xp.take(parts, owners[:, 0], axis=0)
                rows -= entries * own

            over_rows(backend, step, x, null[:, None], labels[:, None])
            return x

        return deflate

    def laplacian_preconditioner(
        self, scale: Array, held: int
    ) -> tuple[Callable[[], Preconditioner] | None, int]:
        """Return a function that builds a multilevel preconditioner, and the bytes that it needs.

        The preconditioner is for `diag(scale) (D - A) diag(scale)`. `held` is the number of bytes
        of the memory budget to leave for the caller. A split graph returns `(None, 0)`.
        """
        return partial(multilevel_inverse, self.matrix, scale, held), multilevel_bytes(self.matrix)

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        """The smallest and the largest weight. Both are 0 if there are no edges."""
        values, xp = self.matrix.values, self.backend.xp
        if self.matrix.n_entries == 0:
            return 0.0, 0.0
        if values is None:
            return 1.0, 1.0
        smallest, largest = self.backend.read(xp.min(values), xp.max(values))
        return smallest, largest

    @cached_property
    def has_cycle(self) -> bool:
        """Whether the edges of positive weight contain a cycle. Weights must not be negative.

        Self-loops and undirected edges count as cycles, so this is true exactly when the spectral
        radius is above 0.
        """
        if self._reverse is None or self.weight_range[1] == 0:
            return self.weight_range[1] > 0
        return has_cycle(self.without_zeros(), self.T.without_zeros().row_lengths())

    def on_cycles(self) -> "Adjacency":
        """Keep only the edges within strong components, where edges of weight 0 connect nothing."""
        return self.within(self.positive().strong_roots())

    def within(self, parts: Array) -> "Adjacency":
        """Keep only the edges whose ends lie in the same part. `parts` holds each node's part."""
        xp = self.backend.xp

        def inner(matrix: Csr) -> Csr:
            return matrix.select(
                xp.take(parts, entry_rows(matrix)) == xp.take(parts, matrix.indices)
            )

        return Adjacency(inner(self.matrix), self.real, lambda: inner(self.T.matrix))

    def positive(self) -> "Adjacency":
        """Return the adjacency without its edges of weight 0. Weights must not be negative."""
        matrix = self.without_zeros()
        if matrix is self.matrix:
            return self
        return Adjacency(matrix, self.real, self._reverse and (lambda: self.T.without_zeros()))

    def without_zeros(self) -> Csr:
        """Return the matrix without its edges of weight 0. Weights must not be negative.

        This is not available for a split graph, so prefer `positive`.
        """
        matrix = self.matrix
        if matrix.values is None or self.weight_range[0] > 0:
            return matrix
        return matrix.select(matrix.values != 0)
