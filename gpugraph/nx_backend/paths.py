"""NetworkX's shortest path lengths, ancestors and descendants."""

import math
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np

from gpugraph.backend import to_numpy
from gpugraph.links import pair_distance
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Call
from gpugraph.nx_backend.lengths import Lengths
from gpugraph.nx_backend.payoff import all_searches_pay
from gpugraph.nx_backend.served import serves
from gpugraph.nx_backend.traversal import row_in

Distances = dict[Any, float]


def row_of(G: Converted, node: Hashable, role: str) -> int:
    if node not in G.original:
        raise nx.NodeNotFound(f"{role} {node} is not in G")
    return G.row[node]


def source_row(G: Converted, node: Hashable, by_dijkstra: bool) -> int:
    """Return the row of `node`, or raise the error that NetworkX's Dijkstra or BFS would."""
    if by_dijkstra and node not in G.original:
        raise nx.NodeNotFound(f"Node {node} not found in graph")
    return row_of(G, node, "Source")


def _whole_hops(cutoff: float | None) -> float | None:
    """Round a cutoff up, because NetworkX takes another hop as long as it is below the cutoff."""
    return None if cutoff is None else np.ceil(cutoff)


def nearest_first(
    G: Converted, lengths: Lengths, row: int, distances: np.ndarray, cutoff: float | None
) -> Distances:
    """Return the distances up to `cutoff` by node, with the source first and then the nearest."""
    within = np.isfinite(distances) if cutoff is None or cutoff == math.inf else distances <= cutoff
    within[row] = False
    rows = np.flatnonzero(within)
    rows = rows[np.argsort(distances[rows], stable=True)]
    found: Distances = {G.nodes[row]: 0}
    found.update(zip(G.nodes[rows].tolist(), lengths.as_numbers(distances[rows]), strict=True))
    return found


def _from_one(G: Converted, lengths: Lengths, row: int, cutoff: float | None) -> Distances:
    return nearest_first(G, lengths, row, lengths.from_row(row), cutoff)


def _from_all(
    G: Converted, lengths: Lengths, cutoff: float | None
) -> Iterator[tuple[Any, Distances]]:
    tables = map(to_numpy, lengths.tables(np.arange(G.n)))
    for row, distances in enumerate(chain.from_iterable(tables)):
        yield G.nodes[row], nearest_first(G, lengths, row, distances, cutoff)


def between(lengths: Lengths, source: int, target: int) -> float | None:
    """Return the distance from one row to another, or None if there is no path."""
    distance = to_numpy(pair_distance(lengths.g, np.array([[source, target]]), weighted=True))
    return lengths.as_numbers(distance)[0] if np.isfinite(distance[0]) else None


def _all_pairs_pay(call: Call) -> bool:
    return call.cutoff is None and all_searches_pay(call)


@serves()
def single_source_shortest_path_length(
    G: Converted, source: Hashable, cutoff: float | None
) -> Distances:
    return _from_one(G, Lengths(G, None), row_of(G, source, "Source"), _whole_hops(cutoff))


@serves()
def single_target_shortest_path_length(
    G: Converted, target: Hashable, cutoff: float | None
) -> Distances:
    lengths = Lengths(G, None, reverse=True)
    return _from_one(G, lengths, row_of(G, target, "Target"), _whole_hops(cutoff))


@serves(pays=_all_pairs_pay)
def all_pairs_shortest_path_length(
    G: Converted, cutoff: float | None
) -> Iterator[tuple[Any, Distances]]:
    return _from_all(G, Lengths(G, None), _whole_hops(cutoff))


@serves()
def single_source_dijkstra_path_length(
    G: Converted, source: Hashable, cutoff: float | None, weight: Hashable
) -> Distances:
    row = source_row(G, source, by_dijkstra=True)
    return _from_one(G, Lengths(G, weight), row, cutoff)


@serves(pays=_all_pairs_pay)
def all_pairs_dijkstra_path_length(
    G: Converted, cutoff: float | None, weight: Hashable
) -> Iterator[tuple[Any, Distances]]:
    return _from_all(G, Lengths(G, weight), cutoff)


@serves()
def dijkstra_path_length(
    G: Converted, source: Hashable, target: Hashable, weight: Hashable
) -> float:
    row = source_row(G, source, by_dijkstra=True)
    if source == target:
        return 0
    lengths = Lengths(G, weight)
    distance = between(lengths, row, G.row[target]) if target in G.original else None
    if distance is None:
        raise nx.NetworkXNoPath(f"Node {target} not reachable from {source}")
    return distance


@serves()
def shortest_path_length(
    G: Converted, source: Hashable, target: Hashable, weight: Hashable, method: str
) -> Any:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")
    if source is None and target is None:
        return _from_all(G, Lengths(G, weight), None)
    if source is None or target is None:
        row = source_row(G, target if source is None else source, weight is not None)
        return _from_one(G, Lengths(G, weight, reverse=source is None), row, None)
    if weight is not None:
        return dijkstra_path_length(G, source, target, weight)
    hops = between(Lengths(G, None), row_of(G, source, "Source"), row_of(G, target, "Target"))
    if hops is None:
        raise nx.NetworkXNoPath(f"No path between {source} and {target}.")
    return hops


def _reached(G: Converted, source: Hashable, reverse: bool) -> set[Any]:
    hops = Lengths(G, None, reverse=reverse).from_row(row_in(G, source))
    return G.node_set((hops > 0) & np.isfinite(hops))


@serves()
def descendants(G: Converted, source: Hashable) -> set[Any]:
    return _reached(G, source, reverse=False)


@serves()
def ancestors(G: Converted, source: Hashable) -> set[Any]:
    return _reached(G, source, reverse=True)


@serves()
def bellman_ford_path_length(
    G: Converted, source: Hashable, target: Hashable, weight: Hashable
) -> float:
    return dijkstra_path_length(G, source, target, weight)


@serves()
def single_source_bellman_ford_path_length(
    G: Converted, source: Hashable, weight: Hashable
) -> Distances:
    return single_source_dijkstra_path_length(G, source, None, weight)


@serves(pays=all_searches_pay)
def all_pairs_bellman_ford_path_length(
    G: Converted, weight: Hashable
) -> Iterator[tuple[Any, Distances]]:
    return _from_all(G, Lengths(G, weight), None)
