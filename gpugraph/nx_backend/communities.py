"""NetworkX's functions for communities.

A seed gives other communities here than in NetworkX's own Louvain, which visits the nodes in
another order.
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
from networkx.algorithms.community.quality import NotAPartition

import gpugraph.communities as ours
from gpugraph.backend import to_numpy
from gpugraph.graph import Graph
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Call, Declined, Reason, Rule
from gpugraph.nx_backend.payoff import entries
from gpugraph.nx_backend.served import serves

Partition = list[set[Any]]

_ENTRIES_FOR_LOUVAIN = 100_000
_NEGATIVE_RESOLUTION = Rule(Reason.NEGATIVE_RESOLUTION, lambda call: call.resolution < 0)


def _louvain_pays(call: Call) -> bool:
    return entries(call.G) >= _ENTRIES_FOR_LOUVAIN


def _strengths(G: Converted, weight: Hashable) -> Graph:
    weights = G.weights(weight)
    if (weights.values < 0).any():
        raise Declined(Reason.NEGATIVE_WEIGHT)
    return G.weighted(weights, "sum")


def _levels(method: Callable[..., Any], g: Graph, resolution: float, seed: Any) -> list[Any]:
    """Run `method` with a seed from NetworkX's generator, and return its levels on the host."""
    options = {"resolution": resolution, "seed": seed.getrandbits(63), "return_levels": True}
    return list(to_numpy(method(g, **options)[1]))


def _louvain_levels(
    G: Converted, weight: Hashable, resolution: float, threshold: float, seed: Any
) -> list[Any]:
    """Return the levels up to the first that gains no more than `threshold`, as NetworkX does."""
    g = _strengths(G, weight)
    levels, before = _levels(ours.louvain, g, resolution, seed), np.arange(G.n)
    score = ours.modularity(g, before, resolution=resolution)
    for count, level in enumerate(levels[:-1], 1):
        score, previous = ours.modularity(g, level, resolution=resolution), score
        if 0 <= score - previous <= threshold:
            return levels[:count]
    return levels


def _check_level(max_level: int | None) -> None:
    if max_level is not None and max_level <= 0:
        raise ValueError("max_level argument must be a positive integer or None")


@serves(_NEGATIVE_RESOLUTION, pays=lambda call: True)
def leiden_communities(
    G: Converted, weight: Hashable, resolution: float, max_level: int | None, seed: Any
) -> Partition:
    _check_level(max_level)
    levels = _levels(ours.leiden, _strengths(G, weight), resolution, seed)
    return G.node_sets(levels[:max_level][-1])


@serves(_NEGATIVE_RESOLUTION, pays=lambda call: True)
def leiden_partitions(
    G: Converted, weight: Hashable, resolution: float, seed: Any
) -> Iterator[Partition]:
    levels = _levels(ours.leiden, _strengths(G, weight), resolution, seed)
    return (G.node_sets(level) for level in levels)


@serves(_NEGATIVE_RESOLUTION, pays=_louvain_pays)
def louvain_communities(
    G: Converted,
    weight: Hashable,
    resolution: float,
    threshold: float,
    max_level: int | None,
    seed: Any,
) -> Partition:
    _check_level(max_level)
    return G.node_sets(_louvain_levels(G, weight, resolution, threshold, seed)[:max_level][-1])


@serves(_NEGATIVE_RESOLUTION, pays=_louvain_pays)
def louvain_partitions(
    G: Converted, weight: Hashable, resolution: float, threshold: float, seed: Any
) -> Iterator[Partition]:
    return (G.node_sets(level) for level in _louvain_levels(G, weight, resolution, threshold, seed))


@serves(_NEGATIVE_RESOLUTION)
def modularity(G: Converted, communities: Any, weight: Hashable, resolution: float) -> float:
    g, communities = _strengths(G, weight), list(communities)
    if not nx.community.is_partition(G.original, communities, backend="networkx"):
        raise NotAPartition(G.original, communities)
    if g.storage.adjacency().weight_range[1] == 0:
        raise ZeroDivisionError("modularity is undefined for a graph without edges")
    labels = np.empty(G.n, np.int64)
    numbers = np.repeat(np.arange(len(communities)), list(map(len, communities)))
    labels[G.rows(chain.from_iterable(communities))] = numbers
    return ours.modularity(g, labels, resolution=resolution)
