"""The non-edges that could be edges, in a graph whose edges all join two sides.

A pair within one side is trivial to tell from an edge, so it would flatter every score. A plain
graph counts as two-sided if it has no cycle of odd length. Unless its directions tell the sides
apart, they are known only within each component, so a pair must then lie in one component too.
"""

from dataclasses import dataclass

from gpugraph.backend import Array, Backend
from gpugraph.graph import Graph
from gpugraph.graph.sides import SidedIndex
from gpugraph.kernels.components import weak_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.edge_keys import entry_rows


@dataclass(frozen=True, eq=False)
class CrossingNonEdges:
    """The non-edges between sides, numbered from 0 to `count - 1` as in `NonEdges`.

    Sorted by `order`, the nodes that a row may be paired with form a range. Those ranges, laid end
    to end, give each possible pair a cell.
    """

    backend: Backend
    order: Array
    lows: Array  # the start of each row's range
    before: Array  # the number of cells in earlier rows
    free_before: Array  # for each edge in the order of the cells, the non-edges before it
    count: int

    @classmethod
    def of(cls, g: Graph) -> "CrossingNonEdges | None":
        """Number the non-edges between the sides of `g`, or return None if it has no sides."""
        backend, xp, matrix = g.storage.backend, g.storage.xp, g.storage.simple_matrix()
        if (sides := _sides(g, matrix)) is None:
            return None
        groups, is_source = sides
        order = xp.astype(xp.argsort(groups, stable=True), xp.int32)
        places, ordered = backend.empty(g.n_nodes, xp.int32), xp.take(groups, order)
        put(backend, places, order, backend.arange(g.n_nodes, xp.int32))
        lows, highs = (xp.searchsorted(ordered, groups ^ 1, side=end) for end in ("left", "right"))
        sizes = xp.astype(highs - lows, xp.int64) * xp.astype(is_source, xp.int64)
        before = xp.cumulative_sum(sizes, include_initial=True)
        rows = entry_rows(matrix)
        kept = xp.take(is_source, rows)
        cells = xp.take(before[:-1] - lows, rows[kept]) + xp.take(places, matrix.indices[kept])
        cells = backend.sort(cells) - backend.arange(cells.shape[0], xp.int64)
        return cls(backend, order, lows, before, cells, int(before[-1]) - cells.shape[0])

    def __getitem__(self, numbers: Array) -> Array:
        xp = self.backend.xp
        cells = numbers + xp.searchsorted(self.free_before, numbers, side="right")
        rows = xp.searchsorted(self.before, cells, side="right") - 1
        others = xp.take(self.order, cells - xp.take(self.before, rows) + xp.take(self.lows, rows))
        return xp.stack([xp.astype(rows, xp.int32), others], axis=1)


def _sides(g: Graph, matrix: Csr) -> tuple[Array, Array] | None:
    """Return a group for each node, and a mask of the nodes that may come first in a pair.

    The other side of a group is the group whose number differs in the last bit.
    """
    backend, xp, n, index = g.storage.backend, g.storage.xp, g.n_nodes, g.storage.index
    if isinstance(index, SidedIndex):
        is_right = backend.arange(n, xp.int64) >= index.left.count
        return xp.astype(is_right, xp.int64), ~is_right
    if matrix.n_entries == 0:
        return None
    if g.directed:
        sends = matrix.row_lengths() > 0
        receives = g.storage.adjacency(False).loopless.T.row_lengths() > 0
        if not bool(xp.any(sends & receives)):
            return xp.where(sends | receives, xp.astype(receives, xp.int64), 2), sends
    # In two copies of the graph whose edges cross over, only an odd cycle joins a node to its copy.
    offsets = xp.astype(matrix.offsets, xp.int64)
    offsets = xp.concat([offsets, offsets[1:] + matrix.n_entries])
    cover = Csr(backend, offsets, xp.concat([matrix.indices + n, matrix.indices]), None)
    roots = xp.astype(weak_roots(cover.narrowed(), symmetric=not g.directed), xp.int64)
    own, copy = roots[:n], roots[n:]
    if bool(xp.any(own == copy)):
        return None
    return 2 * xp.minimum(own, copy) + xp.astype(own > copy, xp.int64), (own < copy) | g.directed
