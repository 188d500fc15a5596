"""NetworkX's spanning trees, bridges, tests for trees, and common ancestors."""

from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from gpugraph.backend import backend_named, to_numpy
from gpugraph.nx_backend.components import count_components
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Declined, Reason, Rule
from gpugraph.nx_backend.lengths import LARGEST_SUM, Lengths
from gpugraph.nx_backend.payoff import is_large
from gpugraph.nx_backend.served import serves
from gpugraph.paths.spanning import bridge_parents, spanning_edges

_KRUSKAL = Rule(Reason.NOT_KRUSKAL, lambda call: call.algorithm != "kruskal")
_ROOTED = Rule(Reason.SOME_NODES, lambda call: call.root is not None)


def _spanning(G: Converted, weight: Hashable, sign: int, keys: bool, data: bool) -> Iterator[Any]:
    """Return the edges that Kruskal's method takes, with ties in the order of `G.edges`."""
    if G.directed:
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    backend, costs = backend_named(), sign * G.weights(weight).values[G.once]
    if np.abs(costs).max(initial=0) > LARGEST_SUM and G.weights(weight).whole:
        raise Declined(Reason.HUGE_LENGTH)
    arrays = (backend.from_numpy(each) for each in (*G.edge_ends, costs))
    taken = to_numpy(spanning_edges(backend, G.n, *arrays)).tolist()
    options = {"keys": bool(keys)} if G.original.is_multigraph() else {}
    edges = list(G.original.edges(data=bool(data), **options))
    return (edges[place] for place in taken)


def _tree(G: Converted, edges: Iterator[Any]) -> Any:
    tree = type(G.original)()
    tree.graph.update(G.original.graph)
    tree.add_nodes_from(G.original.nodes.items())
    tree.add_edges_from(edges)
    return tree


@serves(_KRUSKAL, pays=is_large)
def minimum_spanning_edges(
    G: Converted, algorithm: str, weight: Hashable, keys: bool, data: bool, ignore_nan: bool
) -> Iterator[Any]:
    return _spanning(G, weight, 1, keys, data)


@serves(_KRUSKAL, pays=is_large)
def maximum_spanning_edges(
    G: Converted, algorithm: str, weight: Hashable, keys: bool, data: bool, ignore_nan: bool
) -> Iterator[Any]:
    return _spanning(G, weight, -1, keys, data)


@serves(_KRUSKAL, pays=is_large)
def minimum_spanning_tree(G: Converted, weight: Hashable, algorithm: str, ignore_nan: bool) -> Any:
    return _tree(G, _spanning(G, weight, 1, True, True))


@serves(_KRUSKAL, pays=is_large)
def maximum_spanning_tree(G: Converted, weight: Hashable, algorithm: str, ignore_nan: bool) -> Any:
    return _tree(G, _spanning(G, weight, -1, True, True))


def _bridges(G: Converted) -> list[tuple[Any, Any]]:
    parents = to_numpy(bridge_parents(G.unweighted().storage.simple_matrix()))
    source, target = G.edge_ends
    is_bridge = (parents[source] == target) | (parents[target] == source)
    found = zip(
        G.nodes[source[is_bridge]].tolist(), G.nodes[target[is_bridge]].tolist(), strict=True
    )
    return [edge for edge in found if G.original.number_of_edges(*edge) == 1]


@serves(_ROOTED, pays=is_large)
def bridges(G: Converted, root: None) -> Iterator[tuple[Any, Any]]:
    return (edge for edge in _bridges(G))


@serves(_ROOTED, pays=is_large)
def has_bridges(G: Converted, root: None) -> bool:
    return bool(_bridges(G))


@serves()
def is_forest(G: Converted) -> bool:
    if G.n == 0:
        raise nx.NetworkXPointlessConcept("G has no nodes.")
    return len(G.edge_ends[0]) == G.n - count_components(G, "weak")


@serves()
def is_tree(G: Converted) -> bool:
    return is_forest(G) and len(G.edge_ends[0]) == G.n - 1


def _has_single_parents(G: Converted) -> bool:
    return bool(np.bincount(G.ends[1]).max(initial=0) <= 1)


@serves()
def is_branching(G: Converted) -> bool:
    return is_forest(G) and _has_single_parents(G)


@serves()
def is_arborescence(G: Converted) -> bool:
    return is_tree(G) and _has_single_parents(G)


@serves()
def lowest_common_ancestor(G: Converted, node1: Hashable, node2: Hashable, default: Any) -> Any:
    if G.unweighted().storage.adjacency().has_cycle:
        raise nx.NetworkXError("LCA only defined on directed acyclic graphs.")
    if G.n == 0:
        raise nx.NetworkXPointlessConcept("LCA meaningless on null graphs.")
    if absent := [node for node in (node1, node2) if node not in G.original]:
        raise nx.NodeNotFound(f"Node(s) {set(absent)} from pair {node1, node2} not in G.")
    upwards, (source, target) = Lengths(G, None, reverse=True), G.ends
    common = np.isfinite(upwards.from_row(G.row[node1]) + upwards.from_row(G.row[node2]))
    common[source[common[target]]] = False
    if len(lowest := G.nodes[common]) > 1:
        raise Declined(Reason.SEVERAL_ANSWERS)
    return lowest[0] if len(lowest) else default
