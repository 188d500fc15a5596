"""The adjacency matrix of a split graph, as a sum with one term on each worker.

Each term is an n x n matrix that is zero outside the worker's range of rows. Vectors stay with the
caller. To compute `A x`, each worker gets all of `x` and returns its rows of the product. To
compute `A^T x`, each worker gets its rows of `x` and returns a full vector, and the caller adds
these up. So a product never moves any edges.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, move
from gpugraph.distributed.blocks import arrived
from gpugraph.distributed.workers import Held
from gpugraph.graph import Adjacency
from gpugraph.graph.requirements import NotLocalError
from gpugraph.kernels.components import OpenArcs, strong_roots_of_arcs, weak_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.linalg import Operator


class SplitAdjacency(Adjacency):
    """An `Adjacency` whose methods run on the workers and return NumPy arrays."""

    def __init__(
        self, terms: Held, runs: list[slice], real: Any, symmetric: bool, by_columns: bool = False
    ) -> None:
        """Wrap the terms. `runs` gives their ranges of rows, or of columns if `by_columns`."""
        self._terms, self._runs = terms, runs
        self._symmetric, self._by_columns = symmetric, by_columns
        self.backend, self.real, self.bits = HOST, real, np.finfo(real).bits
        self.n_rows, self.entries_here = runs[-1].stop, 0
        facts = terms.ask(attrgetter("n_entries", "weighted", "weight_range"))
        self.n_entries, self.weighted = sum(count for count, _, _ in facts), facts[0][1]
        ends = [end for count, _, weights in facts if count for end in weights] or [0.0]
        self.weight_range = min(ends), max(ends)

    @property
    def matrix(self) -> Csr:  # type: ignore[override]
        raise NotLocalError.of("this job")

    def _derived(self, function: Callable[..., Adjacency], *args: Any) -> "SplitAdjacency":
        terms = self._terms.derive(function, *args)
        return SplitAdjacency(terms, self._runs, self.real, self._symmetric, self._by_columns)

    @property
    def T(self) -> Adjacency:
        return self if self._symmetric else self._transposed

    @cached_property
    def _transposed(self) -> Adjacency:
        terms = self._terms.derive(attrgetter("T"))
        return SplitAdjacency(terms, self._runs, self.real, False, not self._by_columns)

    @property
    def operator(self) -> Operator:
        return Operator(HOST, self._multiply, None if self._symmetric else lambda: self.T.operator)

    def times(self, x: Array) -> Array:
        return self._multiply(x.astype(self.real, copy=False))

    def _multiply(self, x: Array) -> Array:
        if self._by_columns:
            return _added(self._terms.ask_each(_times_part, [(x[r], r) for r in self._runs]))
        return self._per_row(_times, x)

    def _per_row(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """Apply a function that gives a value for each row to every term, and add the results.

        The function must give 0 for an empty row.
        """
        runs = [slice(0, self.n_rows)] * len(self._runs) if self._by_columns else self._runs
        parts = self._terms.ask_each(_in_rows, [(rows, function, *arrays) for rows in runs])
        return _added(parts) if self._by_columns else np.concatenate(parts)

    @cached_property
    def _without_loops(self) -> Adjacency | None:
        rest = self._derived(attrgetter("loopless"))
        return None if rest.n_entries == self.n_entries else rest

    def in_float64(self) -> Adjacency:
        if self.bits == 64:
            return self
        terms = self._terms.derive(Adjacency.in_float64)
        return SplitAdjacency(terms, self._runs, np.float64, self._symmetric, self._by_columns)

    def gathered(self) -> Csr:
        terms = self._terms.ask(_entries)
        rows, columns, values = (np.concatenate(each) for each in zip(*terms, strict=True))
        return from_entries(HOST, rows, columns, values, self.n_rows)

    def positive(self) -> Adjacency:
        return self if self.weight_range[0] > 0 else self._derived(Adjacency.positive)

    def within(self, parts: Array) -> Adjacency:
        return self._derived(_on_device, Adjacency.within, parts)

    def row(self, index: int) -> Array:
        return self.T.operator @ (np.arange(self.n_rows) == index).astype(self.real)

    def row_lengths(self) -> Array:
        return self._per_row(Adjacency.row_lengths)

    def degrees(self) -> Array:
        return self._per_row(Adjacency.degrees)

    def crossing_degrees(self, parts: Array) -> Array:
        return self._per_row(Adjacency.crossing_degrees, parts)

    def weak_roots(self) -> Array:
        """Find the weak components of each term, and merge them.

        The merge finds the components of a small graph, which links each node to the root that each
        worker found for it.
        """
        found = self._terms.ask(_in_rows, slice(0, self.n_rows), Adjacency.weak_roots)
        offsets = len(found) * np.arange(self.n_rows + 1)
        return weak_roots(Csr(HOST, offsets, np.stack(found, axis=1).ravel(), None), False)

    def strong_roots(self) -> Array:
        return self._strong_roots

    @cached_property
    def _strong_roots(self) -> Array:
        return strong_roots_of_arcs(HOST, self.n_rows, partial(_SplitArcs, self._terms))

    @cached_property
    def has_cycle(self) -> bool:
        if self._symmetric or self.weight_range[1] == 0:
            return self.weight_range[1] > 0
        return self.on_cycles().weight_range[1] > 0

    def unit_laplacian(self, scale: Array) -> tuple[Operator, Array]:
        """Return the scaled Laplacian as a matrix-free operator, and the factor it was divided by.

        Storing it as a matrix would take three times the memory of the blocks.
        """
        links = self.loopless.in_float64()
        diagonal = links.degrees() * scale**2
        top = diagonal.max()
        middle, side = diagonal / top, Operator.diagonal(HOST, scale / math.sqrt(top))
        return Operator.diagonal(HOST, middle) + -1.0 * (side @ links.operator @ side), top

    def laplacian_preconditioner(self, scale: Array, held: int) -> tuple[None, int]:
        """Return no preconditioner, since the multilevel one needs the whole matrix."""
        return None, 0


class _SplitArcs(OpenArcs):
    """The arcs that the search for strong components has yet to settle, kept on the workers."""

    def __init__(self, terms: Held, rank: Array) -> None:
        self._arcs = terms.derive(_on_device, _open_arcs, rank)

    def count(self) -> int:
        return sum(self._arcs.ask(OpenArcs.count))

    def spread(self, ahead: Array, behind: Array) -> tuple[Array, Array]:
        """Propagate the smallest ranks along and against the arcs, until no worker lowers any.

        In each round, every worker propagates over its own arcs, and the caller takes the minimum
        of their results.
        """
        least = np.stack([ahead, behind])
        while True:
            lowered = reduce(np.minimum, self._arcs.ask(_on_device, _spread, least))
            if np.array_equal(lowered, least):
                return least[0], least[1]
            least = lowered

    def keep_within(self, groups: Array) -> None:
        self._arcs.ask(_on_device, OpenArcs.keep_within, groups)


def _added(terms: list[Array]) -> Array:
    total = terms[0].copy()
    for term in terms[1:]:
        total += term
    return total


# The functions below run on the workers.


def _on_device(subject: Any, function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    return function(subject, *(arrived(array, subject.backend) for array in arrays))


def _in_rows(term: Adjacency, rows: slice, function: Callable[..., Array], *arrays: Array) -> Array:
    return move(_on_device(term, function, *arrays)[rows, ...], HOST)


def _entries(term: Adjacency) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    matrix = term.matrix.to(HOST)
    values = np.ones(matrix.n_entries) if matrix.values is None else matrix.values
    return entry_rows(matrix), matrix.indices, values


def _times(term: Adjacency, x: Array) -> Array:
    return term.operator @ x


def _times_part(term: Adjacency, part: np.ndarray, rows: slice) -> np.ndarray:
    x = np.zeros((term.n_rows, *part.shape[1:]), part.dtype)
    x[rows] = part
    return move(term.operator @ term.backend.from_numpy(x), HOST)


def _open_arcs(term: Adjacency, rank: Array) -> OpenArcs:
    return OpenArcs(term.matrix, rank)


def _spread(arcs: OpenArcs, least: Array) -> np.ndarray:
    xp = arcs.backend.xp  # copy, since an in-process worker shares `least` with the caller
    lowered = arcs.spread(xp.asarray(least[0, :], copy=True), xp.asarray(least[1, :], copy=True))
    return move(xp.stack(lowered), HOST)
