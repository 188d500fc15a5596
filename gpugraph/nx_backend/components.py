"""NetworkX's functions for connected components.

`strongly_connected_components` is not implemented. NetworkX yields them in the order of its
depth-first search, and `condensation` relies on that order to number its nodes.
"""

from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from gpugraph import paths
from gpugraph.backend import to_numpy
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.served import serves


def _labels(G: Converted, connection: str) -> np.ndarray:
    return to_numpy(paths.connected_components(G.unweighted(), connection=connection))


def _sets(G: Converted) -> Iterator[set[Any]]:
    return (nodes for nodes in G.node_sets(_labels(G, "weak")))


def count_components(G: Converted, connection: str) -> int:
    return int(_labels(G, connection).max(initial=-1)) + 1


def holds_together(G: Converted, connection: str) -> bool:
    """Return whether the graph has one "weak" or "strong" component, and raise if it is empty."""
    if G.n == 0:
        raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
    return count_components(G, connection) == 1


@serves()
def connected_components(G: Converted) -> Iterator[set[Any]]:
    return _sets(G)


@serves()
def number_connected_components(G: Converted) -> int:
    return count_components(G, "weak")


@serves()
def is_connected(G: Converted) -> bool:
    return holds_together(G, "weak")


@serves()
def node_connected_component(G: Converted, n: Hashable) -> set[Any]:
    row, labels = G.row[n], _labels(G, "weak")
    return G.node_set(labels == labels[row])


@serves()
def weakly_connected_components(G: Converted) -> Iterator[set[Any]]:
    return _sets(G)


@serves()
def number_weakly_connected_components(G: Converted) -> int:
    return count_components(G, "weak")


@serves()
def is_weakly_connected(G: Converted) -> bool:
    return holds_together(G, "weak")


@serves()
def number_strongly_connected_components(G: Converted) -> int:
    return count_components(G, "strong")


@serves()
def is_strongly_connected(G: Converted) -> bool:
    return holds_together(G, "strong")
