"""NetworkX's degree, betweenness, closeness and harmonic centralities, and HITS."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from gpugraph import centrality
from gpugraph.backend import to_numpy
from gpugraph.linalg import ConvergenceError
from gpugraph.nx_backend.conversion import Converted, with_int_zeros
from gpugraph.nx_backend.declines import Declined, Reason, Rule
from gpugraph.nx_backend.lengths import Lengths
from gpugraph.nx_backend.paths import source_row
from gpugraph.nx_backend.payoff import all_searches_pay, searches_pay
from gpugraph.nx_backend.served import serves

_STEPS_PER_RESTART = 20  # NetworkX's max_iter for HITS counts ARPACK's restarts
_TIE_BITS = 39  # gpugraph treats lengths as equal within a relative 1e-12, which is below 2^-39


def edge_counts(G: Converted, direction: str | None = None) -> np.ndarray:
    """Return the unweighted degrees as NetworkX counts them.

    `direction` is "in", "out", or None for the total degree, in which a self-loop counts twice.
    """
    if direction is not None:
        return to_numpy(centrality.degree(G.strengths(None), direction=direction))
    if G.directed:
        return edge_counts(G, "in") + edge_counts(G, "out")
    return edge_counts(G, "out") + np.bincount(G.looped, minlength=G.n)


def _degree_shares(G: Converted, direction: str | None) -> dict[Any, float]:
    if G.n <= 1:
        return dict.fromkeys(G.nodes, 1)
    return G.by_node(edge_counts(G, direction) * (1 / (G.n - 1)))


@serves()
def degree_centrality(G: Converted) -> dict[Any, float]:
    return _degree_shares(G, None)


@serves()
def in_degree_centrality(G: Converted) -> dict[Any, float]:
    return _degree_shares(G, "in")


@serves()
def out_degree_centrality(G: Converted) -> dict[Any, float]:
    return _degree_shares(G, "out")


@serves(
    Rule(Reason.ENDPOINTS, lambda call: call.endpoints),
    Rule(Reason.NO_SAMPLE, lambda call: call.k == 0),
    pays=lambda call: searches_pay(call.G, call.k or len(call.G)),
)
def betweenness_centrality(
    G: Converted, k: int | None, normalized: bool, weight: Hashable, endpoints: bool, seed: Any
) -> dict[Any, float]:
    lengths, n = _countable(G, weight), G.n
    sources = np.arange(n) if k is None or k == n else np.array(seed.sample(range(n), k))
    sums = centrality.betweenness_centrality(
        lengths.g, sources=sources, normalized=bool(normalized), weighted=True
    )
    if n < 3:
        return G.by_node(sums)
    # Rescale by the number of sources other than the node itself. If that is 0, NetworkX gives NaN.
    others = len(sources) - np.bincount(sources, minlength=n)
    return G.by_node(to_numpy(sums) * ((n - 1) / np.where(others > 0, others, np.nan)))


@serves(
    Rule(Reason.NO_SAMPLE, lambda call: call.k == 0),
    pays=lambda call: searches_pay(call.G, call.k or len(call.G)),
)
def edge_betweenness_centrality(
    G: Converted, k: int | None, normalized: bool, weight: Hashable, seed: Any
) -> dict[Any, float]:
    lengths, n = _countable(G, weight), G.n
    sources = np.arange(n) if k is None else np.array(seed.sample(range(n), k))
    sums = centrality.edge_betweenness_centrality(
        lengths.g, sources=sources, normalized=bool(normalized), weighted=True
    )
    source, target, shortest = lengths.g.storage.edge_rows()
    ends = to_numpy(source), to_numpy(target)
    ours, theirs = (u.astype(np.int64) << 32 | v for u, v in (ends, G.edge_ends))
    places = np.searchsorted(ours, theirs)
    # The shortest of parallel edges share their paths equally.
    is_used = lengths.values[G.once] == (1 if shortest is None else to_numpy(shortest)[places])
    shares = is_used / np.bincount(places, is_used)[places] * (n / max(len(sources), 1))
    return dict(zip(G.original.edges, (to_numpy(sums)[places] * shares).tolist(), strict=True))


@serves(pays=all_searches_pay)
def bipartite_betweenness_centrality(G: Converted, nodes: Any) -> dict[Any, float]:
    top = set(nodes)
    sizes = len(top), len(set(G.original) - top)
    most = {True: _most_between(*sizes), False: _most_between(*sizes[::-1])}
    sums = G.by_node(centrality.betweenness_centrality(G.unweighted(), normalized=False))
    return sums | {node: sums[node] / most[node in top] for node in (*top, *sums)}


def _most_between(own: int, other: int) -> float:
    """Return the largest betweenness that a node of one side can have (Borgatti and Halgin)."""
    s, t = divmod(own - 1, other)
    return ((other * (s + 1)) ** 2 + other * (s + 1) * (2 * t - s - 1) - t * (2 * s - t + 3)) / 2


@serves(Rule(Reason.UNDER_THREE_NODES, lambda call: 0 < len(call.G) < 3))
def hits(
    G: Converted, max_iter: int, tol: float, nstart: Any, normalized: bool
) -> tuple[dict[Any, float], dict[Any, float]]:
    if G.n == 0:
        return {}, {}
    weights = G.weights("weight")
    if (weights.values < 0).any():
        raise Declined(Reason.NEGATIVE_WEIGHT)
    if not weights.values.any():
        raise Declined(Reason.UNDEFINED)
    if max_iter <= 0:
        raise nx.PowerIterationFailedConvergence(max_iter)
    g = G.weighted(weights, "sum")
    try:
        hubs, authorities = centrality.hits(g, max_iter=_STEPS_PER_RESTART * max_iter)
    except ConvergenceError:
        raise nx.PowerIterationFailedConvergence(max_iter) from None
    if not normalized:
        authorities /= g.storage.xp.linalg.vector_norm(authorities)
        hubs = g.storage.adjacency().operator @ authorities
    return G.by_node(hubs), G.by_node(authorities)


def _countable(G: Converted, weight: Hashable) -> Lengths:
    """Return the lengths, or decline if the shortest paths could differ from NetworkX's."""
    lengths = Lengths(G, weight)
    if (lengths.values == 0).any():
        raise Declined(Reason.NOT_POSITIVE)
    if lengths.g.weighted and not _ties_are_exact(lengths.values, G.n):
        raise Declined(Reason.ROUNDED_TIES)
    return lengths


def _ties_are_exact(lengths: np.ndarray, n: int) -> bool:
    """Return whether gpugraph and NetworkX are sure to agree on which paths are equally long.

    gpugraph allows for rounding when it compares lengths, and NetworkX does not. They agree if all
    lengths are multiples of a power of two that exceeds that allowance on the longest possible
    path.
    """
    unit = 2.0 ** (np.ceil(np.log2(lengths.max() * n)) - _TIE_BITS)
    return bool(unit > 0 and not (lengths % unit).any())


def _reciprocals(values: np.ndarray) -> np.ndarray:
    """Return `1 / values`, with 0 where a value is 0 or infinite."""
    return 1 / np.where(values > 0, values, np.inf)


@serves(pays=lambda call: call.u is None and all_searches_pay(call))
def closeness_centrality(G: Converted, u: Hashable, distance: Hashable, wf_improved: bool) -> Any:
    if u is not None:
        return _closeness_of(G, u, distance, wf_improved)
    g = Lengths(G, distance).g
    if wf_improved:
        return G.by_node(centrality.closeness_centrality(g, weighted=True))
    return G.by_node(_reciprocals(to_numpy(centrality.mean_distance(g, weighted=True))))


def _closeness_of(G: Converted, node: Hashable, distance: Hashable, wf_improved: bool) -> float:
    row = source_row(G, node, distance is not None)
    distances = Lengths(G, distance, reverse=True).from_row(row)
    distances = distances[np.isfinite(distances)]
    others, total = len(distances) - 1, float(distances.sum())
    if total == 0:
        return 0.0
    return others / total * (others / (G.n - 1) if wf_improved else 1)


@serves(pays=lambda call: call.nbunch is None and call.sources is None and all_searches_pay(call))
def harmonic_centrality(
    G: Converted, nbunch: Any, distance: Hashable, sources: Any
) -> dict[Any, float]:
    backwards = nbunch is not None and sources is None  # search only from the targets
    lengths = Lengths(G, distance, reverse=backwards)
    targets = set(G.original.nbunch_iter(nbunch))  # NetworkX's keys are in the order of this set
    if backwards:
        rows, sums = G.rows(targets), np.zeros(G.n)
        parts = [_reciprocals(to_numpy(table)).sum(axis=1) for table in lengths.tables(rows)]
        sums[rows] = np.concatenate([[], *parts])
    else:
        rows = G.rows(G.original.nbunch_iter(sources))
        sums = to_numpy(centrality.harmonic_centrality(lengths.g, sources=rows, weighted=True))
    return G.by_node(with_int_zeros(sums), targets)
