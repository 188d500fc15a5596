"""Estimates of whether a call is large enough to be worth taking over from NetworkX.

The backend is already faster well below these thresholds, but its first call in a process must also
load the kernels. So the thresholds leave to NetworkX the calls that it finishes within a fraction
of a second.
"""

from collections.abc import Sized
from typing import Any

import networkx as nx

from gpugraph.nx_backend.declines import Call

_SEARCHED_ENTRIES = 5_000_000
_FEWEST_SEARCHES = 32
_PROBES = 4
_LEAST_SHARE_REACHED = 0.05
_LARGE_ENTRIES = 400_000
_PAIRS = 200_000
_ENTRIES_PER_PAIR = 10


def entries(graph: Any) -> int:
    """Count the entries of the adjacency dictionaries. An undirected edge has two."""
    return sum(len(neighbours) for _, neighbours in graph.adjacency())


def is_large(call: Call) -> bool:
    """Return whether a job that NetworkX does with a few Python steps for each edge is worth it."""
    return entries(call.G) >= _LARGE_ENTRIES


def searches_pay(graph: Any, searches: float) -> bool:
    """Return whether this many searches, each over the whole graph, are worth taking over."""
    return searches >= _FEWEST_SEARCHES and searches * entries(graph) >= _SEARCHED_ENTRIES


def all_searches_pay(call: Call) -> bool:
    """Return whether a search from every node is worth taking over.

    The cost of a NetworkX search depends on how much it reaches, but ours always makes a pass over
    all nodes. So a few trial searches estimate the share of the graph that a search reaches.
    """
    graph, n = call.G, len(call.G)
    if not searches_pay(graph, n):
        return False
    probes = list(graph)[n // (2 * _PROBES) :: n // _PROBES]
    search = nx.single_source_shortest_path_length
    share = sum(len(search(graph, node, backend="networkx")) for node in probes) / len(probes) / n
    return share >= _LEAST_SHARE_REACHED and searches_pay(graph, share * n)


def pairs_pay(call: Call) -> bool:
    """Return whether there are enough pairs to score to repay converting the graph."""
    if call.ebunch is None:
        pairs = len(call.G) ** 2 // 2
    else:
        pairs = len(call.ebunch) if isinstance(call.ebunch, Sized) else 0
    return pairs >= _PAIRS and pairs * _ENTRIES_PER_PAIR >= entries(call.G)
