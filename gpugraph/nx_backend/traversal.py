"""NetworkX's breadth-first searches, which list the nodes in the very order that NetworkX does."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import networkx as nx
import numpy as np

from gpugraph.backend import Array, backend_named, to_numpy
from gpugraph.backend.intrinsics import LANES, int64, lane, team, team_barrier, teams
from gpugraph.backend.kernel import kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.work_queue import push
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Reason, Rule
from gpugraph.nx_backend.served import serves

Edges = Iterator[tuple[Any, Any]]

_SORTED = Rule(Reason.OWN_NEIGHBOURS, lambda call: call.sort_neighbors is not None)


@kernel("team")
def _search_in_order(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    sources: int,
    queue: Array,
    parents: Array,
    depths: Array,
) -> None:
    """One team takes the nodes in turn, since that order is part of the result."""
    for _ in range(start + team(), stop, teams()):
        count = int64(sources)
        place = int64(0)
        while place < count:
            node = int64(queue[place])
            end = int64(offsets[node + 1])
            for base in range(int64(offsets[node]), end, LANES):
                other = indices[min(base + lane(), end - 1)]
                fresh = (base + lane() < end) & (depths[other] < 0)
                team_barrier()
                if fresh:
                    depths[other] = depths[node] + 1
                    parents[other] = node
                count = push(queue, count, fresh, other)
                team_barrier()
            place += 1


@dataclass(frozen=True, eq=False)
class Search:
    """The rows in the order of their discovery, with the parent and the depth of each of them."""

    rows: np.ndarray
    parents: np.ndarray
    depths: np.ndarray

    @classmethod
    def of(cls, matrix: Csr, sources: np.ndarray, limit: float | None = None) -> "Search":
        backend, n = matrix.backend, matrix.n_rows
        queue, depths = np.zeros(n + 1, np.int32), np.full(n, -1, np.int32)
        queue[: len(sources)], depths[sources] = sources, 0
        tables = [backend.from_numpy(each) for each in (queue, np.full(n, -1, np.int32), depths)]
        backend.launch(_search_in_order, 1, matrix.offsets, matrix.indices, len(sources), *tables)
        queue, parents, depths = map(to_numpy, tables)
        rows = queue[: np.count_nonzero(depths >= 0)]
        if limit is not None:  # NetworkX takes another hop as long as it is below the limit
            rows = rows[depths[rows] <= max(np.ceil(limit), 0)]
        return cls(rows, parents[rows], depths[rows])


def in_own_order(G: Converted, reverse: bool = False) -> Csr:
    """Return the matrix whose rows list the neighbours as the graph's dictionaries do."""
    neighbours = G.original.predecessors if reverse and G.directed else G.original.neighbors
    lists = [list(neighbours(node)) for node in G.nodes]
    offsets = np.cumsum([0, *map(len, lists)])
    backend, indices = backend_named(), G.rows(node for each in lists for node in each)
    return Csr(backend, backend.from_numpy(offsets), backend.from_numpy(indices), None)


def row_in(G: Converted, node: Hashable) -> int:
    if node not in G.original:
        raise nx.NetworkXError(f"The node {node} is not in the {'di' * G.directed}graph.")
    return G.row[node]


def _tree_edges(G: Converted, source: Hashable, reverse: bool, limit: float | None) -> Edges:
    found = Search.of(in_own_order(G, reverse), np.array([row_in(G, source)]), limit)
    yield from zip(
        G.nodes[found.parents[1:]].tolist(), G.nodes[found.rows[1:]].tolist(), strict=True
    )


@serves(_SORTED)
def bfs_edges(
    G: Converted, source: Hashable, reverse: bool, depth_limit: float | None, sort_neighbors: None
) -> Edges:
    return _tree_edges(G, source, reverse, depth_limit)


@serves(Rule(Reason.OWN_NEIGHBOURS, lambda call: call.neighbors is not None))
def generic_bfs_edges(
    G: Converted, source: Hashable, neighbors: None, depth_limit: float | None
) -> Edges:
    return _tree_edges(G, source, False, depth_limit)


@serves(_SORTED)
def bfs_predecessors(
    G: Converted, source: Hashable, depth_limit: float | None, sort_neighbors: None
) -> Edges:
    return ((child, parent) for parent, child in _tree_edges(G, source, False, depth_limit))


@serves(_SORTED)
def bfs_successors(
    G: Converted, source: Hashable, depth_limit: float | None, sort_neighbors: None
) -> Iterator[tuple[Any, list[Any]]]:
    families = groupby(_tree_edges(G, source, False, depth_limit), itemgetter(0))
    listed = [(parent, [child for _, child in edges]) for parent, edges in families]
    yield from listed or [(source, [])]


@serves(_SORTED)
def bfs_tree(
    G: Converted, source: Hashable, reverse: bool, depth_limit: float | None, sort_neighbors: None
) -> Any:
    tree = nx.DiGraph()
    tree.add_node(source)
    tree.add_edges_from(_tree_edges(G, source, reverse, depth_limit))
    return tree


@serves()
def bfs_layers(G: Converted, sources: Any) -> Iterator[list[Any]]:
    starts = {sources} if sources in G.original else set(sources)
    found = Search.of(in_own_order(G), np.array([row_in(G, node) for node in starts], np.int32))
    for rows in np.split(found.rows, np.cumsum(np.bincount(found.depths)))[:-1]:
        yield G.nodes[rows].tolist()


@serves()
def descendants_at_distance(G: Converted, source: Hashable, distance: int) -> set[Any]:
    found = Search.of(in_own_order(G), np.array([row_in(G, source)]))
    return G.node_set(found.rows[found.depths == distance])
