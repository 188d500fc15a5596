"""The adjacency matrix of a split graph, as a sum with one term on each worker.

Each term is an n x n matrix that is zero outside the worker's range of rows. The vectors of a
solver stay on the workers, and `ghosts.py` multiplies by them. Facts about each node that an
algorithm needs once, such as the degrees and the components, are returned to the caller.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, move
from gpugraph.distributed.backend import SplitBackend
from gpugraph.distributed.blocks import arrived
from gpugraph.distributed.ghosts import find_ghosts, multiply
from gpugraph.distributed.workers import ByRank, Held
from gpugraph.graph import Adjacency
from gpugraph.graph.adjacency import matrix_free_laplacian
from gpugraph.graph.storage import NotLocalError
from gpugraph.kernels.components import OpenArcs, strong_roots_of_arcs, weak_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.linalg import Operator


class SplitAdjacency(Adjacency):
    """An `Adjacency` whose methods run on the workers."""

    backend: SplitBackend

    def __init__(
        self,
        terms: Held,
        backend: SplitBackend,
        real: Any,
        symmetric: bool,
        by_columns: bool = False,
    ) -> None:
        """Wrap the terms. With `by_columns`, this is the sum of their transposes."""
        self.terms, self._runs = terms, backend.layout.runs
        self._symmetric, self._by_columns = symmetric, by_columns
        self.backend, self.real, self.bits = backend, real, np.finfo(real).bits
        self.n_rows, self.entries_here = backend.layout.n, 0
        self._ghosts: list[Held] = []  # found at the first product
        facts = terms.ask(attrgetter("n_entries", "weighted", "weight_range"))
        self.n_entries, self.weighted = sum(count for count, _, _ in facts), facts[0][1]
        ends = [end for count, _, weights in facts if count for end in weights] or [0.0]
        self.weight_range = min(ends), max(ends)

    @property
    def matrix(self) -> Csr:  # type: ignore[override]
        raise NotLocalError.of("this job")

    def _derived(
        self, function: Callable[..., Adjacency], *args: Any, real: Any = None
    ) -> "SplitAdjacency":
        terms = self.terms.derive(function, *args)
        return SplitAdjacency(
            terms, self.backend, real or self.real, self._symmetric, self._by_columns
        )

    @property
    def T(self) -> Adjacency:
        return self if self._symmetric else self._transposed

    @cached_property
    def _transposed(self) -> Adjacency:
        other = copy(self)  # it shares the terms and their ghosts
        other._by_columns = not self._by_columns
        for cached in ("_transposed", "_without_loops"):
            vars(other).pop(cached, None)
        return other

    @property
    def operator(self) -> Operator:
        return Operator(
            self.backend, self._times, None if self._symmetric else lambda: self.T.operator
        )

    def times(self, x: Array) -> Array:
        return self._times(x, self.real)

    def _times(self, x: Array, dtype: Any = None) -> Any:
        if not self._ghosts:
            self._ghosts.append(find_ghosts(self.terms.derive(attrgetter("matrix")), self._runs))
        return multiply(self.backend.layout, self._ghosts[0], self._by_columns, x, dtype)

    def row_sums(self) -> Any:
        if self.weighted or self._by_columns:
            return self.operator @ self.ones()
        own = ByRank(self._runs.__getitem__)
        return self.backend.layout.new([self.n_rows], self.real, 0, _own_lengths, self.terms, own)

    def _per_row(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """Apply a function that gives a value for each row to every term, and add the results.

        The function must give 0 for an empty row.
        """
        if self._by_columns:
            return reduce(np.add, self.terms.ask(_of_transpose, function, *arrays))
        return np.concatenate(
            self.terms.ask_each(_in_rows, [(rows, function, *arrays) for rows in self._runs])
        )

    @cached_property
    def _without_loops(self) -> Adjacency | None:
        rest = self._derived(attrgetter("loopless"))
        return None if rest.n_entries == self.n_entries else rest

    def in_float64(self) -> Adjacency:
        return self if self.bits == 64 else self._derived(Adjacency.in_float64, real=np.float64)

    def in_shares(self, largest: float) -> Adjacency:
        return self._derived(Adjacency.in_shares, largest, real=np.float32)

    def reweighted(self, weigh: Callable[..., Array], *vectors: Array) -> Adjacency:
        terms = self.terms.derive(_reweighted, weigh, *map(np.asarray, vectors))
        return SplitAdjacency(terms, self.backend, self.real, False)

    def gathered(self) -> Csr:
        terms = self.terms.ask(_entries)
        *ends, values = (np.concatenate(each) for each in zip(*terms, strict=True))
        rows, columns = ends[:: -1 if self._by_columns else 1]
        return from_entries(HOST, rows, columns, values, self.n_rows)

    def positive(self) -> "SplitAdjacency":
        return self if self.weight_range[0] > 0 else self._derived(Adjacency.positive)

    def within(self, parts: Array) -> Adjacency:
        return self._derived(_on_device, Adjacency.within, np.asarray(parts))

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
        found = self.terms.ask(_in_rows, slice(0, self.n_rows), Adjacency.weak_roots)
        offsets = len(found) * np.arange(self.n_rows + 1)
        return weak_roots(Csr(HOST, offsets, np.stack(found, axis=1).ravel(), None), False)

    def strong_roots(self) -> Array:
        return self._strong_roots

    @cached_property
    def _strong_roots(self) -> Array:
        return strong_roots_of_arcs(HOST, self.n_rows, partial(_SplitArcs, self.terms))

    @cached_property
    def has_cycle(self) -> bool:
        if self._symmetric or self.weight_range[1] == 0:
            return self.weight_range[1] > 0
        return self.on_cycles().weight_range[1] > 0

    def unit_laplacian(self, scale: Array) -> tuple[Operator, Array]:
        return matrix_free_laplacian(self, scale)

    def deflation(self, null: Array, labels: Array, members: Csr) -> Callable[[Array], Array]:
        """Use a dense block of the null vectors, since a solver runs only if there are few."""
        block = self.backend.spread(null[:, None] * (labels[:, None] == np.arange(members.n_rows)))

        def deflate(x: Array) -> Array:
            x = self.backend.spread(x)
            x -= block @ (block.T @ x)
            return x

        return deflate

    def laplacian_preconditioner(self, scale: Array, held: int) -> tuple[None, int]:
        """Return no preconditioner, since the multilevel one needs the whole matrix."""
        return None, 0


class _SplitArcs(OpenArcs):
    """The arcs that the search for strong components has yet to settle, kept on the workers."""

    def __init__(self, terms: Held, rank: Array) -> None:
        self._arcs = terms.derive(_on_device, _open_arcs, rank).now()
        self._arcs.recipe = None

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


# The functions below run on the workers.


def _on_device(subject: Any, function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    return function(subject, *(arrived(array, subject.backend) for array in arrays))


def _in_rows(term: Adjacency, rows: slice, function: Callable[..., Array], *arrays: Array) -> Array:
    return move(_on_device(term, function, *arrays)[rows, ...], HOST)


def _entries(term: Adjacency) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    matrix = term.matrix.to(HOST)
    values = np.ones(matrix.n_entries) if matrix.values is None else matrix.values
    return entry_rows(matrix), matrix.indices, values


def _of_transpose(term: Adjacency, function: Callable[..., Array], *arrays: Array) -> Array:
    return move(_on_device(term.T, function, *arrays), HOST)


def _own_lengths(term: Adjacency, rows: slice) -> Array:
    offsets = term.matrix.offsets
    return offsets[rows.start + 1 : rows.stop + 1] - offsets[rows]


def _reweighted(term: Adjacency, weigh: Callable[..., Array], *vectors: np.ndarray) -> Adjacency:
    return term.reweighted(weigh, *(arrived(each, term.backend) for each in vectors))


def _open_arcs(term: Adjacency, rank: Array) -> OpenArcs:
    return OpenArcs(term.matrix, rank)


def _spread(arcs: OpenArcs, least: Array) -> np.ndarray:
    xp = arcs.backend.xp  # copy, since an in-process worker shares `least` with the caller
    lowered = arcs.spread(xp.asarray(least[0, :], copy=True), xp.asarray(least[1, :], copy=True))
    return move(xp.stack(lowered), HOST)
