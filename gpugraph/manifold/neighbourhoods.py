"""Nearest-neighbour graphs of samples: overall, within groups, and between groups."""

from dataclasses import dataclass, replace

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.graph import Graph, Storage, build
from gpugraph.graph.ids import NodeIndex
from gpugraph.kernels.components import number_roots, weak_roots
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.sparse_algebra import from_entries, members
from gpugraph.neighbours.search import Search
from gpugraph.neighbours.sparse_points import AnyPoints, SparsePoints

_FLOAT64 = np.dtype("float64")
_FIRST_CANDIDATES = 16  # the neighbours in other groups that each sample proposes at first


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of sample numbers, each with a value that is a distance or a weight."""

    backend: Backend
    source: Array
    target: Array
    value: Array

    @classmethod
    def of_table(cls, backend: Backend, rows: Array, distances: Array) -> "Pairs":
        """Pair each sample with the neighbours in its row of `rows`."""
        xp = backend.xp
        source = xp.astype(backend.arange(rows.size, xp.int64) // rows.shape[1], xp.int32)
        return cls(backend, source, xp.reshape(rows, (-1,)), xp.reshape(distances, (-1,)))

    def take(self, places: Array) -> "Pairs":
        columns = self.source, self.target, self.value
        return Pairs(self.backend, *(self.backend.xp.take(each, places) for each in columns))

    def where(self, mask: Array) -> "Pairs":
        return self.take(self.backend.xp.nonzero(mask)[0])

    def __add__(self, other: "Pairs") -> "Pairs":
        concat = self.backend.xp.concat
        return Pairs(
            self.backend,
            concat([self.source, other.source]),
            concat([self.target, other.target]),
            concat([self.value, other.value]),
        )

    def matrix(self, n: int) -> Csr:
        """Return the sparse matrix of the values. The values of a repeated pair are added."""
        return from_entries(self.backend, self.source, self.target, self.value, n)

    def plus_transpose(self, n: int) -> Csr:
        return (self + replace(self, source=self.target, target=self.source)).matrix(n)

    def links(self, n: int, lengths: bool = False) -> Csr:
        """Return the symmetric adjacency matrix, with the values as lengths if `lengths` is set."""
        edges = self.source, self.target, self.value if lengths else None
        index, merge = NodeIndex.numbered(self.backend, n), "min" if lengths else None
        return build.from_rows(index, *edges, directed=False, dtype=_FLOAT64, duplicates=merge)[0]


def as_graph(links: Csr) -> Graph:
    """Wrap a symmetric adjacency matrix as an undirected graph with the ids 0 to `n - 1`."""
    index = NodeIndex.numbered(links.backend, links.n_rows)
    return Graph(Storage(index, links, links.n_entries // 2, False, _FLOAT64))


def components_of(links: Csr) -> tuple[Array, int]:
    """Return the connected component of each sample, and the number of components."""
    labels = number_roots(links.backend, weak_roots(links, symmetric=True))
    return labels, int(links.backend.xp.max(labels)) + 1


def neighbour_pairs(search: Search, points: AnyPoints, k: int, progress: bool) -> Pairs:
    return Pairs.of_table(points.backend, *search.nearest(points, k, progress=progress))


def _by_group(
    search: Search, points: AnyPoints, k: int, groups: Array, within: bool, asking: Array | None
) -> Pairs:
    """Pair each sample, or each that is `asking`, with its nearest within or outside its group."""
    xp = points.backend.xp
    pairs = Pairs.of_table(points.backend, *search.by_group(points, k, groups, within, asking))
    pairs = pairs if asking is None else replace(pairs, source=xp.take(asking, pairs.source))
    return pairs.where(pairs.target >= 0)


def nearest_within(search: Search, points: AnyPoints, groups: Array, k: int) -> Pairs:
    """Pair each sample with its `k` nearest in its own group, or with all if there are fewer."""
    return _by_group(search, points, k, groups, True, None)


def closest_between(search: Search, points: AnyPoints, groups: Array, count: int, k: int) -> Pairs:
    """For each of `count` groups, find the `k` closest pairs with exactly one end in the group.

    At first, each sample proposes only a few of its nearest neighbours in other groups. It proposes
    more only if all of those were chosen.
    """
    backend, xp, n = points.backend, points.backend.xp, points.count
    asking, offered, chosen = None, min(k, _FIRST_CANDIDATES), None
    while True:
        pairs = _by_group(search, points, offered, groups, False, asking)
        chosen = _closest_of_each(pairs if chosen is None else pairs + chosen, groups, count, k)
        exhausted = members(backend, chosen.source, n).row_lengths() >= offered
        asking = xp.astype(xp.nonzero(exhausted)[0], xp.int32)
        if offered == k or asking.shape[0] == 0:
            return chosen
        chosen, offered = chosen.where(~xp.take(exhausted, chosen.source)), min(k, 4 * offered)


def _closest_of_each(pairs: Pairs, groups: Array, count: int, k: int) -> Pairs:
    """Keep the `k` closest pairs whose source is in each group. Ties go to the earlier rows."""
    backend, xp = pairs.backend, pairs.backend.xp
    keys = xp.astype(pairs.source, xp.int64) * (1 << 32) + pairs.target
    pairs = pairs.take(backend.sort_pairs(keys, backend.arange(keys.shape[0], xp.int64))[1])
    pairs = pairs.take(xp.argsort(pairs.value, stable=True))
    by_group = members(backend, xp.take(groups, pairs.source), count)
    pairs = pairs.take(by_group.indices)
    firsts = xp.take(by_group.offsets, xp.take(groups, pairs.source))
    return pairs.where(backend.arange(firsts.shape[0], xp.int64) - firsts < k)


def bridged(search: Search, points: AnyPoints, pairs: Pairs) -> tuple[Csr, int]:
    """Connect the graph of `pairs`. Return its matrix of lengths and its former component count.

    In each round, every component is joined to the nearest other one, until only one is left
    (Boruvka, 1926).
    """
    links = pairs.links(points.count, lengths=True)
    labels, count = components_of(links)
    at_first = count
    while count > 1:
        if isinstance(points, SparsePoints) and search.metric == "precomputed":
            raise ValueError(
                f"the neighbour graph has {count:,} components, and the sparse distances do not "
                "say how far apart those are; raise n_neighbors, or pass all distances"
            )
        pairs += closest_between(search, points, labels, count, 1)
        links = pairs.links(points.count, lengths=True)
        labels, count = components_of(links)
    return links, at_first


def median_distance(backend: Backend, distances: Array) -> float:
    """Return the median of the positive distances, or 1 if there are none.

    Zeros are left out so that duplicate samples cannot give a kernel a width of 0.
    """
    ordered = backend.xp.sort(distances[distances > 0], stable=False)
    count = ordered.shape[0]
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else 1.0
