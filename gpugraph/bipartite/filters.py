"""The scores of `recommend`, in the form that `links/counting_kernels.py` searches.

`R` is the matrix of users by items, and `N = D_l^-1/2 R D_r^-1/2`. Each score sums over the walks
of three edges, with a scale at every node. The graph filter adds a term of low rank. In each
component, the first singular vector of `N` has the value 1 and a closed form. These vectors are
handled exactly, so that many small components cannot use up the rank.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.graph import Adjacency
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.edge_keys import entry_rows, reduce_runs
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.sparse_algebra import members, take_rows
from gpugraph.linalg import Operator
from gpugraph.linalg.filtered_subspace import leading_subspace, subspace_width
from gpugraph.linalg.tall import change_rows, map_rows, take_table_rows
from gpugraph.links.counting_kernels import (
    BARRED_GROUP,
    SEVERAL_GROUPS,
    LowRank,
    WalkScore,
    best_by_walks,
)

Advance = Callable[[int], object]

_HIGHEST_DEFAULT_RANK = 256
_ROUNDING = 1.001  # widens a bound, to cover the rounding of an inner product in float32
_BLOCKS_HELD = 6
_ALIGNMENT = 32  # an inner product of this many terms has no slow remainder


class Ratings:
    """The edges of positive weight, with what all scores need. The users have the first rows."""

    def __init__(self, adjacency: Adjacency, n_users: int) -> None:
        self.backend, self.xp, self.n_users = adjacency.backend, adjacency.backend.xp, n_users
        self.adjacency = adjacency.positive().in_float64()
        self.matrix, self.degrees = self.adjacency.matrix, self.adjacency.degrees()
        self.n_items = self.matrix.n_rows - n_users

    def powers(self, exponent: float) -> Array:
        """Return each node's degree to this power, or 0 for a node without edges."""
        xp, linked = self.xp, self.degrees > 0
        return xp.where(linked, xp.where(linked, self.degrees, 1.0) ** exponent, 0.0)

    @cached_property
    def components(self) -> Array:
        """The number of each node's component, counted from 0."""
        xp, roots = self.xp, self.adjacency.weak_roots()
        is_root = xp.astype(roots == self.backend.arange(roots.shape[0], roots.dtype), xp.int32)
        return xp.take(xp.cumulative_sum(is_root, dtype=xp.int32), roots) - 1

    @cached_property
    def shares(self) -> Array:
        """Each node's share of the degrees of its side, within its component."""
        xp, count = self.xp, int(self.xp.max(self.components)) + 1
        volumes = SparseProduct(members(self.backend, self.components, count))(self.degrees / 2)
        return self.degrees / xp.take(xp.where(volumes > 0, volumes, 1.0), self.components)

    def default_rank(self) -> int:
        """Return a rank that grows with the number of active nodes on the smaller side."""
        sides = self.degrees[: self.n_users], self.degrees[self.n_users :]
        fewer = min(int(self.xp.count_nonzero(side)) for side in sides)
        return max(1, min(round(fewer**0.75 / 8), _HIGHEST_DEFAULT_RANK))

    def singular_vectors(self, rank: int, seed: int, advance: Advance) -> Array:
        """Return the next `rank` right singular vectors of `N` after those with a closed form."""
        backend, xp, matrix = self.backend, self.xp, self.matrix
        sizes, half = (self.n_users, self.n_items), matrix.n_entries // 2
        width = subspace_width(min(sizes), rank)
        held = 4 * width * (_BLOCKS_HELD * min(sizes) + 2 * max(sizes)) + 40 * matrix.n_entries
        backend.require_memory(held, "the graph filter", "lower rank")
        if rank == 0 or half == 0:
            return backend.zeros((self.n_items, 0), xp.float32)
        roots = self.powers(-0.5)
        values = xp.take(roots, entry_rows(matrix)) * (matrix.weights if matrix.weighted else 1.0)
        values = xp.astype(values * xp.take(roots, matrix.indices), xp.float32)
        offsets, indices, first = matrix.offsets, matrix.indices, self.n_users
        to_users = SparseProduct(
            Csr(backend, offsets[: first + 1], indices[:half] - first, values[:half])
        )
        to_items = SparseProduct(
            Csr(backend, offsets[first:] - half, indices[half:], values[half:])
        )
        by_users = self.n_users < self.n_items
        there, back = (to_items, to_users) if by_users else (to_users, to_items)
        deflated = self._deflation(slice(0, first) if by_users else slice(first, None))
        op = Operator(backend, lambda x: deflated(back(there(x))))
        squares, vectors = leading_subspace(op, min(sizes), rank, seed, advance)
        if not (by_users and squares.size):
            return vectors if squares.size else backend.zeros((self.n_items, 0), xp.float32)
        vectors *= backend.from_numpy((squares**-0.5).astype(np.float32))
        return to_items(vectors)

    def _deflation(self, side: slice) -> Callable[[Array], Array]:
        """Return a function that removes each component's first singular vector, in place."""
        backend, xp, parts = self.backend, self.xp, self.components[side]
        vector = xp.astype(xp.sqrt(self.shares[side]), xp.float32)
        grouping = members(backend, parts, int(xp.max(parts)) + 1)
        project = SparseProduct(replace(grouping, values=xp.take(vector, grouping.indices)))

        def deflated(block: Array) -> Array:
            along = project(block)

            def subtract(rows: Array, part: Array, entry: Array) -> None:
                taken = xp.take(along, part[:, 0], axis=0)
                taken *= entry
                rows -= taken

            return change_rows(backend, subtract, block, parts[:, None], vector[:, None])

        return deflated


@dataclass(frozen=True, eq=False)
class Filter:
    """A fitted score. Its nodes are renumbered, with the most promising items first."""

    walks: WalkScore
    places: Array  # the new number of each row of the graph
    components: Array  # of the items, in the new order
    factors: "ItemFactors | None" = None

    @classmethod
    def of_walks(
        cls, ratings: Ratings, power: float, end_power: float, wanted: Array, promise: Array
    ) -> "Filter":
        """Scale a walk by its items' degrees to these powers, and divide it by its user's degree.

        `wanted` marks the items that may be recommended. They are searched by falling `promise`.
        """
        backend, xp, first = ratings.backend, ratings.xp, ratings.n_users
        items = xp.astype(xp.argsort(-promise, stable=True), xp.int32) + first
        order = xp.concat([items, backend.arange(first, xp.int32)])
        places = backend.empty(order.shape[0], xp.int32)
        put(backend, places, order, backend.arange(order.shape[0], xp.int32))
        matrix = take_rows(ratings.matrix, order).narrowed()
        matrix = replace(matrix, indices=xp.take(places, matrix.indices))
        scales = xp.concat([xp.take(ratings.powers(power), items), ratings.powers(-1.0)[:first]])
        components = xp.take(ratings.components, items)
        groups = xp.where(xp.take(wanted, items - first), components, BARRED_GROUP)
        walks = WalkScore(
            matrix, 2, scales, xp.take(ratings.powers(end_power), items), items, groups
        )
        return cls(walks, places, components)

    @classmethod
    def of_low_rank(cls, ratings: Ratings, vectors: Array, alpha: float, wanted: Array) -> "Filter":
        """Add `alpha r D_r^-1/2 V V^T D_r^1/2` to the linear filter."""
        backend, xp, first = ratings.backend, ratings.xp, ratings.n_users
        spare = -vectors.shape[1] % _ALIGNMENT if vectors.shape[1] else 1
        vectors = xp.concat([vectors, backend.zeros((ratings.n_items, spare), xp.float32)], axis=1)
        roots, shares = ratings.powers(0.5)[first:], ratings.shares[first:]
        unit = float(xp.max(roots)) or 1.0
        vectors *= xp.astype(roots / unit, xp.float32)[:, None]
        lean = (float(xp.sum(ratings.degrees[first:] / unit**2)) or 1.0) ** 0.5
        reaches = xp.sqrt(_squared_lengths(backend, vectors) + (lean * shares) ** 2)
        plain = cls.of_walks(ratings, -0.5, -0.5, wanted, reaches)
        order = plain.walks.names - first
        vectors, reaches = take_table_rows(backend, vectors, order), xp.take(reaches, order)
        factors = ItemFactors(alpha, vectors, unit, alpha * xp.take(shares, order), lean, reaches)
        return replace(plain, factors=factors)

    def fill(self, histories: Csr, best: BestNodes, advance: Advance) -> None:
        """Fill a heap for each row of `histories`, whose columns are rows of the graph.

        Each row must have an item of positive weight that has edges.
        """
        backend, xp = histories.backend, histories.backend.xp
        starts = replace(histories, indices=xp.take(self.places, histories.indices))
        parts = xp.take(self.components, starts.indices)
        low, high = (reduce_runs(backend, starts.offsets, parts, each) for each in ("min", "max"))
        own_groups = xp.where(low == high, low, SEVERAL_GROUPS)
        nobody = backend.full(starts.n_rows, -1, xp.int32)
        term = self.factors.term_for(starts, self.walks.end_scales) if self.factors else None
        best_by_walks(self.walks, starts, nobody, own_groups, best, advance, term)


@dataclass(frozen=True, eq=False)
class ItemFactors:
    """The items' half of the low-rank term."""

    alpha: float
    vectors: Array  # `D_r^1/2 V`, divided by `unit` to fit float32
    unit: float
    constant_parts: Array  # from the closed form, for a user of weight 1
    lean: float  # in the bound, the closed form is one more coordinate with this scale
    reaches: Array  # the lengths of the vectors with that coordinate

    def term_for(self, starts: Csr, inverse_roots: Array) -> LowRank:
        """Add the users' half, which is `r D_r^-1/2 V`, or `r D_r^-1 vectors` times `unit`."""
        backend, xp = starts.backend, starts.backend.xp
        terms = xp.take(inverse_roots, starts.indices) ** 2
        totals = xp.astype(starts.row_lengths(), xp.float64)
        if starts.weighted:
            terms, totals = terms * starts.weights, _row_sums(starts, starts.weights)
        sizes = _row_sums(starts, terms)
        shares = xp.astype(terms / xp.take(sizes, entry_rows(starts)), xp.float32)
        factors = SparseProduct(replace(starts, values=shares))(self.vectors)
        units = sizes * self.unit * self.unit * self.alpha
        lengths = units * xp.sqrt(_squared_lengths(backend, factors))
        reaches = _ROUNDING * xp.hypot(lengths, self.alpha * totals / self.lean)
        own_units = xp.stack([units, totals], axis=1)
        return LowRank(self.vectors, self.reaches, self.constant_parts, factors, reaches, own_units)


def _row_sums(matrix: Csr, values: Array) -> Array:
    return reduce_runs(matrix.backend, matrix.offsets, values, "sum")


def _squared_lengths(backend: Backend, table: Array) -> Array:
    xp, out = backend.xp, backend.empty((table.shape[0], 1), backend.xp.float64)

    def step(rows: Array) -> Array:
        return xp.sum(xp.astype(rows, xp.float64) ** 2, axis=1, keepdims=True)

    return map_rows(backend, step, out, table)[:, 0]
