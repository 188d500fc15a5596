"""NetworkX's shortest paths themselves. Without negative lengths, Bellman-Ford's are Dijkstra's."""

from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from gpugraph.backend import to_numpy
from gpugraph.kernels.csr import Csr
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.lengths import Lengths
from gpugraph.nx_backend.paths import Distances, between, nearest_first, row_of, source_row
from gpugraph.nx_backend.served import serves
from gpugraph.nx_backend.traversal import Search, in_own_order
from gpugraph.paths import shortest_path_lengths

Paths = dict[Any, list[Any]]


def _by_hops(G: Converted, matrix: Csr, row: int, cutoff: float | None) -> Paths:
    found = Search.of(matrix, np.array([row]), cutoff)
    paths: Paths = {G.nodes[row]: [G.nodes[row]]}
    for node, parent in zip(G.nodes[found.rows[1:]], G.nodes[found.parents[1:]], strict=True):
        paths[node] = [*paths[parent], node]
    return paths


class _Tree:
    """The shortest paths from one row, by length."""

    def __init__(self, G: Converted, lengths: Lengths, row: int) -> None:
        found = shortest_path_lengths(lengths.g, row, weighted=True, return_predecessors=True)
        self._distances, self._before = to_numpy(found[0]), to_numpy(found[1]).tolist()
        self._G, self._lengths, self._row = G, lengths, row
        self._known = {row: [G.nodes[row]]}

    def _path(self, row: int) -> list[Any]:
        rest, at = [], row
        while at not in self._known:
            rest.append(at)
            at = self._before[at]
        self._known[row] = self._known[at] + self._G.nodes[rest[::-1]].tolist()
        return self._known[row]

    def to_all(self, cutoff: float | None) -> tuple[Distances, Paths]:
        distances = nearest_first(self._G, self._lengths, self._row, self._distances, cutoff)
        return distances, {node: self._path(self._G.row[node]) for node in distances}

    def to(self, target: Hashable, cutoff: float | None) -> tuple[float, list[Any]]:
        row = self._G.row[target] if target in self._G.original else None
        if row == self._row:
            return 0, self._known[row]
        distance = np.float64(np.inf) if row is None else self._distances[row]
        if row is None or np.isinf(distance) or (cutoff is not None and distance > cutoff):
            raise nx.NetworkXNoPath(f"No path to {target}.")
        return self._lengths.as_numbers(distance), self._path(row)


def _tree(G: Converted, source: Hashable, weight: Hashable, reverse: bool = False) -> _Tree:
    row = source_row(G, source, by_dijkstra=True)
    return _Tree(G, Lengths(G, weight, reverse=reverse), row)


def _all_trees(
    G: Converted, cutoff: float | None, weight: Hashable
) -> Iterator[tuple[Any, tuple[Distances, Paths]]]:
    lengths = Lengths(G, weight)  # it may decline, so it is read before the first result
    return ((node, _Tree(G, lengths, row).to_all(cutoff)) for row, node in enumerate(G.nodes))


def _backwards(paths: Paths) -> Paths:
    return {node: path[::-1] for node, path in paths.items()}


@serves()
def single_source_shortest_path(G: Converted, source: Hashable, cutoff: float | None) -> Paths:
    return _by_hops(G, in_own_order(G), row_of(G, source, "Source"), cutoff)


@serves()
def single_target_shortest_path(G: Converted, target: Hashable, cutoff: float | None) -> Paths:
    if target not in G.original:
        raise nx.NodeNotFound(f"Target {target} not in G")
    return _backwards(_by_hops(G, in_own_order(G, True), G.row[target], cutoff))


@serves()
def all_pairs_shortest_path(G: Converted, cutoff: float | None) -> Iterator[tuple[Any, Paths]]:
    matrix = in_own_order(G)
    return ((node, _by_hops(G, matrix, row, cutoff)) for row, node in enumerate(G.nodes))


@serves()
def bidirectional_shortest_path(G: Converted, source: Hashable, target: Hashable) -> list[Any]:
    row, _ = row_of(G, source, "Source"), row_of(G, target, "Target")
    return _Tree(G, Lengths(G, None), row).to(target, None)[1]


@serves()
def has_path(G: Converted, source: Hashable, target: Hashable) -> bool:
    rows = row_of(G, source, "Source"), row_of(G, target, "Target")
    return between(Lengths(G, None), *rows) is not None


@serves()
def single_source_dijkstra(
    G: Converted, source: Hashable, target: Hashable, cutoff: float | None, weight: Hashable
) -> Any:
    tree = _tree(G, source, weight)
    return tree.to_all(cutoff) if target is None else tree.to(target, cutoff)


@serves()
def single_source_dijkstra_path(
    G: Converted, source: Hashable, cutoff: float | None, weight: Hashable
) -> Paths:
    return _tree(G, source, weight).to_all(cutoff)[1]


@serves()
def dijkstra_path(G: Converted, source: Hashable, target: Hashable, weight: Hashable) -> Any:
    return single_source_dijkstra(G, source, target, None, weight)[1]


@serves()
def all_pairs_dijkstra(G: Converted, cutoff: float | None, weight: Hashable) -> Iterator[Any]:
    return _all_trees(G, cutoff, weight)


@serves()
def all_pairs_dijkstra_path(G: Converted, cutoff: float | None, weight: Hashable) -> Iterator[Any]:
    return ((node, paths) for node, (_, paths) in _all_trees(G, cutoff, weight))


@serves()
def single_source_bellman_ford(
    G: Converted, source: Hashable, target: Hashable, weight: Hashable
) -> Any:
    return single_source_dijkstra(G, source, target, None, weight)


@serves()
def single_source_bellman_ford_path(G: Converted, source: Hashable, weight: Hashable) -> Paths:
    return single_source_dijkstra_path(G, source, None, weight)


@serves()
def bellman_ford_path(G: Converted, source: Hashable, target: Hashable, weight: Hashable) -> Any:
    return dijkstra_path(G, source, target, weight)


@serves()
def all_pairs_bellman_ford_path(G: Converted, weight: Hashable) -> Iterator[Any]:
    return all_pairs_dijkstra_path(G, None, weight)


@serves()
def shortest_path(
    G: Converted, source: Hashable, target: Hashable, weight: Hashable, method: str
) -> Any:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")
    if source is None and target is None:
        if weight is None:
            return all_pairs_shortest_path(G, None)
        return all_pairs_dijkstra_path(G, None, weight)
    if source is None:
        if weight is None:
            return single_target_shortest_path(G, target, None)
        return _backwards(_tree(G, target, weight, reverse=True).to_all(None)[1])
    if weight is None and target is None:
        return single_source_shortest_path(G, source, None)
    if weight is None:
        return bidirectional_shortest_path(G, source, target)
    if target is not None and method == "dijkstra":
        row_of(G, target, "Target")
    return dijkstra_path(G, source, target, weight)
