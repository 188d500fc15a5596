"""When a call gains from leaving NetworkX.

The backend is faster well below these thresholds, but its first call in a process also loads the
kernels. So they leave NetworkX the calls that it ends within a fraction of a second. An entry is a
neighbour of a node, so an undirected edge is two.
"""

from collections.abc import Sized
from typing import Any

import networkx as nx

from gpugraph.nx_backend.declines import Call

_SEARCHED_ENTRIES = 5_000_000
_FEWEST_SEARCHES = 32
_PROBES = 4
_LEAST_SHARE_REACHED = 0.05
_PAIRS = 200_000
_ENTRIES_PER_PAIR = 10


def entries(graph: Any) -> int:
    return sum(len(neighbours) for _, neighbours in graph.adjacency())


def searches_pay(graph: Any, searches: float) -> bool:
    """For searches that each cover the graph."""
    return searches >= _FEWEST_SEARCHES and searches * entries(graph) >= _SEARCHED_ENTRIES


def all_searches_pay(call: Call) -> bool:
    """NetworkX's searches cost what they reach, and ours at least a pass over the nodes."""
    graph, n = call.G, len(call.G)
    if not searches_pay(graph, n):
        return False
    probes = list(graph)[n // (2 * _PROBES) :: n // _PROBES]
    search = nx.single_source_shortest_path_length
    share = sum(len(search(graph, node, backend="networkx")) for node in probes) / len(probes) / n
    return share >= _LEAST_SHARE_REACHED and searches_pay(graph, share * n)


def pairs_pay(call: Call) -> bool:
    if call.ebunch is None:
        pairs = len(call.G) ** 2 // 2
    else:
        pairs = len(call.ebunch) if isinstance(call.ebunch, Sized) else 0
    return pairs >= _PAIRS and pairs * _ENTRIES_PER_PAIR >= entries(call.G)
