"""One level of the search for communities: a graph and its objective, in whole numbers.

Integer sums do not depend on the order of their terms. That is what makes the communities the same
on every device and with any number of threads.

All objectives have one form. Each node has a *mass*, and a community's mass is the sum over its
nodes. Putting a node into a community gains the weight of the edges between the two, and pays a
*penalty* in proportion to the product of their masses. For modularity the mass is the degree, and
for the constant Potts model it is 1. Directed modularity has two *sides* of mass, the out-degree
and the in-degree, and each side is multiplied by the opposite one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import atomic_add, width, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.graph import Storage
from gpugraph.kernels.csr import LARGEST_INT32_OFFSET, Csr
from gpugraph.kernels.diagonal import without_diagonal
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.sparse_algebra import from_entries

GAIN_BITS = 59  # the total weight is scaled to about this many bits, so no sum overflows int64
MOST_PENALTY = 2.0**61  # a penalty this large outweighs all edges, so larger ones are cut off
_LIMB_BITS = 16


@kernel("lane")
def _add_masses(start: int, stop: int, labels: Array, masses: Array, step: int, out: Array) -> None:
    for node in range(start + worker(), stop, workers()):
        for side in range(width(masses)):
            atomic_add(out, labels[node] * step + side, masses[node, side])


@dataclass(frozen=True, eq=False)
class Level:
    """An undirected graph with positive integer weights and no self-loops, and its objective.

    Attributes
    ----------
    backend : Backend
        The device that holds the arrays.
    firsts, ends : int64 array of shape (n_nodes,)
        Node `i` has the entries `firsts[i]..ends[i]-1`. Rows and their entries may be in any order.
    indices : int32 array of shape (n_entries,)
        The neighbour in each entry.
    weights : integer array of shape (n_entries,) or (0,)
        The weight of each entry. An empty array means that every weight is 1.
    masses : integer array of shape (n_nodes, sides)
        The mass of each node. This and `weights` are int32 if all sums fit, and otherwise int64.
    shift : int
        Gains are counted in units of `2^-shift` of a weight.
    price : float
        The penalty for a product of masses of 1, in those units.
    total_gain : int
        The weight of all edges of the original graph, in those units.
    """

    backend: Backend
    firsts: Array
    ends: Array
    indices: Array
    weights: Array
    masses: Array
    shift: int
    price: float
    total_gain: int

    @property
    def n_nodes(self) -> int:
        return self.masses.shape[0]

    @property
    def n_entries(self) -> int:
        return self.indices.shape[0]

    @property
    def sides(self) -> int:
        return self.masses.shape[1]

    @property
    def mean_row_length(self) -> int:
        return 1 + self.n_entries // max(self.n_nodes, 1)

    @property
    def edges(self) -> tuple[Array, Array, Array, Array]:
        """The arrays with which a kernel reads the edges."""
        return self.firsts, self.ends, self.indices, self.weights

    @cached_property
    def prices(self) -> Array:
        """What each node pays for one unit of a community's mass, for each side in turn.

        With these stored, a kernel gets a penalty from a single multiplication. A compiler can
        neither reorder that nor fuse it with an addition, so all devices round it alike.
        """
        xp = self.backend.xp
        opposite = xp.astype(xp.flip(self.masses, axis=1), xp.float64)
        return xp.reshape(self.backend.contiguous(opposite * self.price), (-1,))

    def masses_by_label(self, labels: Array, count: int, step: int) -> Array:
        """Return a vector in which the total mass of label `i < count` starts at `i * step`."""
        totals = self.backend.zeros(count * step, self.masses.dtype)
        self.backend.launch(_add_masses, self.n_nodes, labels, self.masses, step, totals)
        return totals

    def score(self) -> Fraction:
        """Return the exact objective with each node as a community, up to a constant and scale."""
        xp = self.backend.xp
        between = int(xp.sum(self.weights, dtype=xp.int64)) if self.weights.size else self.n_entries
        masses = xp.astype(self.masses, xp.int64)
        products = self.sides * _exact_inner(self.backend, masses[:, 0], masses[:, -1])
        return -(between << self.shift) - Fraction(self.price) * products


def finest_level(storage: Storage, objective: str, resolution: float, weighted: bool) -> Level:
    """Convert a graph to a `Level`. Edges of weight 0 are left out, and opposite ones are added."""
    backend, xp = storage.backend, storage.xp
    adjacency = storage.adjacency(weighted)
    matrix, exponent = _in_fixed_point(adjacency.without_zeros(), adjacency.weight_range[1])
    degrees = _row_sums(matrix)
    if storage.directed:
        matrix = _plus_transpose(matrix)
        masses = xp.stack([degrees, _row_sums(matrix) - degrees], axis=1)
    loopless = without_diagonal(matrix)
    if not storage.directed:
        masses = xp.reshape(2 * degrees - _row_sums(loopless), (-1, 1))  # a self-loop counts twice
    total = max(1, int(xp.sum(masses)))
    shift = max(0, GAIN_BITS - total.bit_length())
    if objective == "modularity":
        price = Fraction(resolution) * masses.shape[1] / total
    else:
        price = Fraction(resolution) * masses.shape[1] * Fraction(2) ** exponent
        masses = backend.full((matrix.n_rows, 1), 1, xp.int64)
    offsets, weights = xp.astype(loopless.offsets, xp.int64, copy=False), loopless.values
    sums = xp.int32 if total <= LARGEST_INT32_OFFSET else xp.int64
    return Level(
        backend,
        *(offsets[:-1], offsets[1:], loopless.indices),
        backend.empty(0, sums) if weights is None else xp.astype(weights, sums, copy=False),
        backend.contiguous(xp.astype(masses, sums)),
        shift,
        float(min(price * 2**shift, MOST_PENALTY)),
        (total << shift) // 2,
    )


def _in_fixed_point(matrix: Csr, largest: float) -> tuple[Csr, int]:
    """Convert positive weights to whole numbers. Also return the exponent."""
    if matrix.values is None or matrix.n_entries == 0:
        return replace(matrix, values=None), 0
    exponent = fixed_point_exponent(
        lambda power: in_fixed_point(matrix, power)[1], matrix.n_entries, largest
    )
    return in_fixed_point(matrix, exponent)[0], exponent


def fixed_point_exponent(total_at: Callable[[int], int], n_entries: int, largest: float) -> int:
    """Return the exponent that makes the sum of the weights as large as is safe.

    A floating-point sum could differ between devices, so it is found from a first, coarser
    conversion, whose sum `total_at` gives.
    """
    coarse = GAIN_BITS - n_entries.bit_length() - math.frexp(largest)[1]
    return coarse + GAIN_BITS - 1 - total_at(coarse).bit_length()


def in_fixed_point(matrix: Csr, exponent: int) -> tuple[Csr, int]:
    """Multiply positive weights by a power of 2 and round them up. Also return their sum."""
    backend, xp = matrix.backend, matrix.backend.xp
    whole = backend.empty(matrix.n_entries, xp.int64)

    def convert(some: slice) -> Array:
        half = exponent // 2  # the whole power may be outside the range of float64
        scaled = xp.astype(matrix.weights[some], xp.float64) * 2.0**half * 2.0 ** (exponent - half)
        whole[some] = xp.maximum(xp.astype(xp.ceil(scaled), xp.int64), 1)
        return xp.sum(whole[some])

    total = sum(backend.read(*backend.by_rows(convert, matrix.n_entries, 32)))
    return replace(matrix, values=whole), total


def _row_sums(matrix: Csr) -> Array:
    xp = matrix.backend.xp
    before = xp.astype(matrix.offsets, xp.int64)
    if matrix.values is not None:
        before = xp.take(xp.cumulative_sum(matrix.values, include_initial=True), before)
    return before[1:] - before[:-1]


def _plus_transpose(matrix: Csr) -> Csr:
    """Add a matrix to its transpose. A sum has only two terms, so all devices round it alike."""
    backend, xp, rows = matrix.backend, matrix.backend.xp, entry_rows(matrix)
    weights = backend.full(2 * matrix.n_entries, 1.0, xp.float64)
    if matrix.weighted:
        weights = xp.astype(xp.concat([matrix.weights] * 2), xp.float64)
    ends = xp.concat([rows, matrix.indices]), xp.concat([matrix.indices, rows])
    both = from_entries(backend, *ends, weights, matrix.n_rows)
    return replace(both, values=xp.astype(both.weights, xp.int64))


def _exact_inner(backend: Backend, left: Array, right: Array) -> int:
    """Return the inner product of two non-negative int64 vectors, which may need 128 bits."""
    xp = backend.xp
    bits = int(xp.max(xp.maximum(left, right))).bit_length()
    shifts = range(0, max(bits, 1), _LIMB_BITS)
    lefts, rights = ([(x >> s) & ((1 << _LIMB_BITS) - 1) for s in shifts] for x in (left, right))
    sums = iter(backend.read(*(xp.sum(a * b) for a in lefts for b in rights)))
    return sum(next(sums) << (s + t) for s in shifts for t in shifts)
