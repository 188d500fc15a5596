"""The number of walks of one length between two nodes."""

from collections.abc import Callable
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer
from gpugraph.graph import NON_NEGATIVE, Graph, algorithm, require
from gpugraph.graph.pairs import pair_rows
from gpugraph.graph.sides import SidedIndex
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.sparse_algebra import take_rows
from gpugraph.links.by_source import BySource
from gpugraph.links.counting_kernels import BARRED_GROUP, WalkScore, best_by_walks, counts_at

_LONGEST = 10_000


@algorithm()
def walk_counts(g: Graph, pairs: Any, length: int = 3, *, weighted: bool = True) -> Array:
    """Count the walks of exactly `length` edges from `u` to `v`, for each pair of nodes.

    The score of a pair is the entry `[u, v]` of `A^length`. A walk may repeat nodes and edges, and
    counts with the product of its weights. Walks of three edges are the shortest evidence for a
    missing link between two sides, and also predict protein interactions well.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".
    length : int, default=3
        The number of edges in a walk, from 1 to 10,000. It must be odd for a `BipartiteGraph`.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device. Counts are exact up to 2^53.

    Raises
    ------
    ValueError
        If `pairs` has the wrong shape or names an unknown node, if `length` is out of range, if a
        weight is negative, or if a count overflows float64.

    See Also
    --------
    katz_index : A weighted sum over all lengths.

    References
    ----------
    Kovács et al. (2019). Network-based prediction of protein interactions. Nature Communications.

    Examples
    --------
    >>> gg.walk_counts(gg.grid_graph(2, 3), [(0, 5), (0, 4)], 3)
    array([3., 0.])
    """
    return WalkCounts(g, length=length, weighted=weighted).of_pairs(pair_rows(g, pairs))


class WalkCounts:
    """The entries of a power of the adjacency matrix, for pairs and for `top_links`."""

    def __init__(self, g: Graph, *, length: int = 3, weighted: bool = True) -> None:
        self.g, self.length = g, check_integer("length", length, minimum=1, maximum=_LONGEST)
        if length % 2 == 0 and isinstance(g.storage.index, SidedIndex):
            raise ValueError(f"length must be odd for a walk to reach the other side, not {length}")
        storage = require(g, "walk_counts", weights=NON_NEGATIVE, weighted=weighted)
        self.adjacency = storage.adjacency(weighted)

    def of_pairs(self, pairs: Array) -> Array:
        g, edges = self.g, self.adjacency.positive()
        groups = BySource(g.storage.backend, pairs, g.n_nodes, not g.directed)
        counts = counts_at(edges.matrix, edges.T.matrix, self.length, *groups.runs())
        self._refuse_overflow(counts)
        return groups.in_given_order(counts)

    def fill(
        self, sources: Array, candidates: Array, best: BestNodes, advance: Callable[[int], object]
    ) -> None:
        """Fill each source's heap in `best` with its best `candidates`, which are in order."""
        backend, xp, n = self.g.storage.backend, self.g.storage.xp, self.g.n_nodes
        rows, ones = backend.arange(n, xp.int32), backend.full(n, 1.0, xp.float64)
        groups = xp.where(is_among(backend, rows, candidates), xp.zeros_like(rows), BARRED_GROUP)
        edges = self.adjacency.without_zeros()
        walks = WalkScore(edges, self.length - 1, ones, ones, rows, groups)
        starts = take_rows(self.adjacency.matrix, sources)
        best_by_walks(walks, starts, sources, xp.zeros_like(sources), best, advance)
        self._refuse_overflow(best.costs)

    def _refuse_overflow(self, counts: Array) -> None:
        xp = self.g.storage.xp
        if not bool(xp.all(xp.isfinite(counts))):
            raise ValueError(
                f"the walks of {self.length:,} edges overflow float64; lower length, or scale the "
                "weights down"
            )
