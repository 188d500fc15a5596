"""The distance within pairs of nodes."""

from collections.abc import Iterator
from typing import Any

from gpugraph.backend import Array
from gpugraph.features.paths import batches, edge_lengths
from gpugraph.graph import Graph, runs_on_graph_device
from gpugraph.graph.pairs import pair_rows
from gpugraph.kernels.breadth_first import Layers, breadth_first, write_hops
from gpugraph.kernels.distances import Distances, weighted_distances
from gpugraph.kernels.meeting import GAVE_UP, hops_by_meeting
from gpugraph.kernels.row_sums import put_rows
from gpugraph.links.by_source import BySource

_JOB = "finding distances"


@runs_on_graph_device
def pair_distance(g: Graph, pairs: Any, *, weighted: bool = False) -> Array:
    """The length of a shortest path from `u` to `v` for each row of `pairs`, or infinity.

    Unlike the other scores, a smaller one is the better sign of a link.

    Parameters
    ----------
    weighted
        Read the weights as lengths, which must not be negative. By default each edge counts 1.

    Examples
    --------
    >>> g = gg.Graph.from_edges([0, 1], [1, 2], directed=True)
    >>> gg.pair_distance(g, [(0, 2), (2, 0)])
    array([ 2., inf])
    """
    return PathLengths(g, weighted=weighted).of_pairs(pair_rows(g, pairs))


class PathLengths:
    smaller_is_better = True

    def __init__(self, g: Graph, *, weighted: bool = False) -> None:
        self.g, self.adjacency = g, edge_lengths(g, weighted, _JOB)

    def tables(self, sources: Array) -> Iterator[tuple[slice, Array]]:
        """Places among `sources`, each with their distances to all nodes."""
        g, matrix, count = self.g, self.adjacency.matrix, sources.shape[0]
        if matrix.weighted:
            for place, found in batches(g, count, Distances.empty, Distances.BYTES + 16, _JOB):
                weighted_distances(matrix, sources[place][:, None], found)
                yield place, found.distance
            return
        for place, layers in batches(g, count, Layers.empty, Layers.BYTES + 24, _JOB):
            hops = g._backend.empty(layers.level.shape, g._backend.xp.float64)
            breadth_first(matrix, self.adjacency.T.matrix, sources[place][:, None], layers)
            write_hops(g._backend, layers, hops)
            yield place, hops

    def of_pairs(self, pairs: Array) -> Array:
        backend, xp, matrix = self.g._backend, self.g._backend.xp, self.adjacency.matrix
        groups = self._grouped(pairs)
        if matrix.weighted:
            return groups.pick(self.tables(groups.sources))
        # Together, a source's pairs may cost as much as the one whole search that answers them all.
        allowances = (matrix.n_rows + matrix.n_entries) // xp.astype(groups.sharing, xp.int64)
        hops = hops_by_meeting(matrix, self.adjacency.T.matrix, pairs, allowances)
        left = xp.nonzero(hops == GAVE_UP)[0]
        if left.shape[0]:
            groups = self._grouped(xp.take(pairs, left, axis=0))
            rest = groups.pick(self.tables(groups.sources))
            put_rows(backend, xp.reshape(hops, (-1, 1)), left, rest[:, None])
        return hops

    def _grouped(self, pairs: Array) -> BySource:
        return BySource(self.g._backend, pairs, self.g.n_nodes, not self.g.directed)
