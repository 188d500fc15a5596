"""Samplers of training pairs, one for each choice of `similarity` in `train_embedding`.

A sampler returns pairs of node positions, and the similarity of each pair.
"""

import numbers
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice
from gpugraph.embedding.pair_sampling import draw_entries, uniform_draws
from gpugraph.embedding.walk_kernels import Walker
from gpugraph.embedding.walks import WALK_WEIGHTS
from gpugraph.graph import Graph, Weights
from gpugraph.graph.build import as_weights
from gpugraph.graph.pairs import pair_rows
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.random import stream

Sampler = Callable[[int, int], tuple[Array, Array]]  # takes the number of pairs and a seed

_NAMES = ("edges", "adjacency", "walks")
_WALK_STEPS = 10


def sampler_for(g: Graph, similarity: Any, weighted: bool, seed: int) -> Sampler | None:
    """Return the sampler for `similarity`, or None if the graph has no pair to sample."""
    if callable(similarity):
        return partial(_callers_pairs, g, similarity)
    check_choice("similarity", similarity, _NAMES)
    adjacency = g.storage.adjacency(weighted)
    if similarity == "adjacency":
        return _Entries(adjacency.matrix).valued if g.n_edges else None
    divisor = None if similarity == "edges" else WALK_WEIGHTS.divisor
    Weights("in all", divisor, in_float64=True).check(adjacency, f"similarity={similarity!r}")
    if adjacency.weight_range[1] == 0:
        return None
    entries = _Entries(adjacency.without_zeros())
    if similarity == "edges":
        return entries.by_weight
    everyone = g.storage.backend.arange(g.n_nodes, g.storage.xp.int32)
    walker = Walker(entries.matrix, g.directed, everyone, stream(seed, "walks"), 1.0, 1.0)
    return partial(_walk_pairs, entries, walker)


class _Entries:
    """Samples the stored entries of a sparse matrix as (row, column) pairs."""

    def __init__(self, matrix: Csr) -> None:
        self.matrix, self._rows = matrix, entry_rows(matrix)

    @cached_property
    def _cumulative(self) -> Array:
        xp, values = self.matrix.backend.xp, self.matrix.values
        # The sum is taken in integers, so that it is the same on every run.
        shares = xp.astype(values / xp.max(values), xp.float64) * (2.0**62 / self.matrix.n_entries)
        return xp.cumulative_sum(xp.astype(shares, xp.int64))

    def _pairs(self, entries: Array) -> Array:
        xp = self.matrix.backend.xp
        return xp.stack([xp.take(x, entries) for x in (self._rows, self.matrix.indices)], axis=1)

    def valued(self, size: int, seed: int) -> tuple[Array, Array]:
        """Sample entries uniformly, and use their weights as the similarities."""
        matrix, backend, xp = self.matrix, self.matrix.backend, self.matrix.backend.xp
        entries, pairs = draw_entries(matrix, self._rows, stream(seed, "entries"), size)
        if matrix.values is None:
            return pairs, backend.full(size, 1.0, xp.float32)
        return pairs, xp.astype(xp.take(matrix.values, entries), xp.float32)

    def by_weight(self, size: int, seed: int) -> tuple[Array, Array]:
        """Sample entries in proportion to their weights, each with the similarity 1."""
        backend, xp = self.matrix.backend, self.matrix.backend.xp
        if not self.matrix.weighted:
            return self.valued(size, seed)
        draws = uniform_draws(backend, stream(seed, "entries"), size)
        points = xp.astype(draws * xp.astype(self._cumulative[-1], xp.float64), xp.int64)
        entries = xp.searchsorted(self._cumulative[:-1], points, side="right")
        return self._pairs(entries), backend.full(size, 1.0, xp.float32)


def _walk_pairs(entries: _Entries, walker: Walker, size: int, seed: int) -> tuple[Array, Array]:
    """Sample the two ends of random walks of 1 to 10 steps. A walk stops early at a dead end."""
    backend, xp, n = entries.matrix.backend, entries.matrix.backend.xp, entries.matrix.n_rows
    pairs, ones = entries.by_weight(size, seed)
    rounds = xp.astype(uniform_draws(backend, stream(seed, "rounds"), size) * 2.0**31, xp.int64)
    walks = walker(rounds * n + pairs[:, 1], _WALK_STEPS)
    wanted = xp.astype(uniform_draws(backend, stream(seed, "steps"), size) * _WALK_STEPS, xp.int64)
    steps = xp.minimum(wanted, xp.count_nonzero(walks >= 0, axis=1) - 1)
    return xp.stack([pairs[:, 0], walks[backend.arange(size, xp.int64), steps]], axis=1), ones


def _callers_pairs(
    g: Graph, similarity: Callable[..., Any], size: int, seed: int
) -> tuple[Array, Array]:
    """Call a user's sampler, check its result, and convert its node ids to positions."""
    drawn = similarity(size, seed)
    if not isinstance(drawn, tuple) or len(drawn) != 2:
        raise TypeError(
            "similarity must return a tuple: pairs of ids of shape (m, 2), and their similarities "
            f"or one number for all; it returned a {type(drawn).__name__}"
        )
    backend, pairs, values = g.storage.backend, pair_rows(g, drawn[0]), drawn[1]
    count = pairs.shape[0]
    if count == 0:
        raise ValueError("similarity returned no pairs")
    if isinstance(values, numbers.Real):
        values = backend.full(count, float(values), backend.xp.float64)
    values = as_weights("similarity", values, backend, np.dtype(np.float32))
    if values.shape[0] != count:
        raise ValueError(f"similarity returned {values.shape[0]:,} values for {count:,} pairs")
    return pairs, values
