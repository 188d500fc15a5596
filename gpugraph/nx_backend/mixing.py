"""NetworkX's assortativity and reciprocity, and its simple counts of nodes and edges."""

from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from gpugraph.nx_backend.centrality import edge_counts
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Declined, Reason, Rule
from gpugraph.nx_backend.payoff import is_large
from gpugraph.nx_backend.served import serves

_SOME_NODES = Rule(Reason.SOME_NODES, lambda call: call.nodes is not None)
_NOT_SIMPLE = Rule(
    Reason.NOT_A_DIGRAPH, lambda call: call.G.is_multigraph() or not call.G.is_directed()
)


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    if not len(x) or np.ptp(x) == 0 or np.ptp(y) == 0:
        raise Declined(Reason.UNDEFINED)
    return float(np.corrcoef(x, y)[0, 1])


@serves(_SOME_NODES, pays=is_large)
def degree_assortativity_coefficient(
    G: Converted, x: str, y: str, weight: Hashable, nodes: None
) -> float:
    (source, target), weights = G.ends, G.weights(weight).values
    sums = {"out": np.bincount(source, weights, G.n), "in": np.bincount(target, weights, G.n)}
    if G.directed:
        return _correlation(sums[x][source], sums[y][target])
    degrees = sums["out"] + np.bincount(G.looped, weights[source == target], G.n)
    return _correlation(degrees[source], degrees[target])


@serves(_SOME_NODES, pays=is_large)
def degree_pearson_correlation_coefficient(
    G: Converted, x: str, y: str, weight: Hashable, nodes: None
) -> float:
    return degree_assortativity_coefficient(G, x, y, weight, nodes)


@serves(_SOME_NODES, pays=is_large)
def numeric_assortativity_coefficient(G: Converted, attribute: Hashable, nodes: None) -> float:
    values = np.array([data[attribute] for _, data in G.original.nodes(data=True)])
    if values.dtype.kind not in "if" or values.ndim != 1 or not np.isfinite(values).all():
        raise Declined(Reason.UNDEFINED)
    return _correlation(values[G.ends[0]], values[G.ends[1]])


@serves(_SOME_NODES, pays=is_large)
def attribute_assortativity_coefficient(G: Converted, attribute: Hashable, nodes: None) -> float:
    kinds: dict[Any, int] = {}
    values = (data.get(attribute) for _, data in G.original.nodes(data=True))
    codes = np.array([kinds.setdefault(value, len(kinds)) for value in values], np.int64)
    x, y = codes[G.ends[0]], codes[G.ends[1]]
    by_chance = int(np.bincount(x, minlength=len(kinds)) @ np.bincount(y, minlength=len(kinds)))
    if by_chance == len(x) ** 2:
        raise Declined(Reason.UNDEFINED)
    return (int(np.count_nonzero(x == y)) * len(x) - by_chance) / (len(x) ** 2 - by_chance)


@serves(_NOT_SIMPLE, pays=is_large)
def overall_reciprocity(G: Converted) -> float:
    if (g := G.unweighted()).n_edges == 0:
        raise nx.NetworkXError("Not defined for empty graphs")
    return 2 * (g.n_edges - g.to_undirected().n_edges) / g.n_edges


@serves(_NOT_SIMPLE, pays=lambda call: call.nodes is None and is_large(call))
def reciprocity(G: Converted, nodes: Any) -> Any:
    if nodes is None:
        return overall_reciprocity(G)
    source, target = (rows.astype(np.int64) for rows in G.ends)
    mutual = np.bincount(source[np.isin(source << 32 | target, target << 32 | source)], None, G.n)
    totals = edge_counts(G)
    shares = (2 * mutual / np.maximum(totals, 1)).astype(object)
    shares[totals == 0] = None
    if nodes not in G.original:
        return G.by_node(shares, list(G.original.nbunch_iter(nodes)))
    if shares[G.row[nodes]] is None:
        raise nx.NetworkXError("Not defined for isolated nodes.")
    return shares[G.row[nodes]]


@serves()
def isolates(G: Converted) -> Iterator[Any]:
    return (node for node in G.nodes[edge_counts(G) == 0].tolist())


@serves()
def number_of_isolates(G: Converted) -> int:
    return int(np.count_nonzero(edge_counts(G) == 0))


@serves(Rule(Reason.SOME_NODES, lambda call: call.n not in call.G))
def is_isolate(G: Converted, n: Hashable) -> bool:
    return bool(edge_counts(G)[G.row[n]] == 0)


@serves()
def number_of_selfloops(G: Converted) -> int:
    return len(G.looped)


@serves(Rule(Reason.SOME_NODES, lambda call: call.edge is not None))
def is_negatively_weighted(G: Converted, edge: None, weight: Hashable) -> bool:
    return bool((G.weights(weight).values < 0).any())
