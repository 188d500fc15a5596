"""The multilevel search that Leiden and Louvain share."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from gpugraph.backend import Array, Backend
from gpugraph.communities.contraction import connected_parts, contracted
from gpugraph.communities.levels import Level
from gpugraph.communities.moves import Moves
from gpugraph.kernels.components import first_members, number_roots
from gpugraph.kernels.random import stream

_TOLERANCE = 3e-4  # the share of the total weight that a level's moves may leave to later levels
_SLOWEST_FALL, _MOST_ROUNDS = 0.75, 100
# Moves in one turn can cancel out, so a level or an iteration that achieves nothing is retried.
_LEVEL_RETRIES, _ITERATION_RETRIES = 8, 2


@dataclass(frozen=True, eq=False)
class _Found:
    """The outcome of one iteration."""

    score: Fraction
    parts: list[Array]  # for each level, the node of the next level that each node became
    is_stable: bool = False  # no node of any level wanted to move


@dataclass(frozen=True, eq=False)
class Search:
    """A search for communities: Leiden if it `refines`, and otherwise Louvain."""

    finest: Level
    refines: bool
    seed: int
    advance: Callable[[int], object]  # called after each level

    def run(self, start: Array | None, n_iterations: int | None, with_levels: bool) -> list[Array]:
        """Return nested partitions that end with the communities, or only the communities.

        Each is numbered in the order of first appearance. The labels of `start` must be rows. An
        iteration that does not raise the objective is discarded.
        """
        backend, xp, n = self.finest.backend, self.finest.backend.xp, self.finest.n_nodes
        labels, best, first, failures = backend.arange(n, xp.int32), None, None, 0
        if start is not None:
            labels = self._bundled(start)
            parts, count = self._numbered(self.finest, connected_parts(self.finest, labels))[1:]
            best = _Found(contracted(self.finest, parts, count).score(), [parts])
        for iteration in itertools.count() if n_iterations is None else range(n_iterations):
            found = self._iterate(backend.copy(labels), iteration)
            first, failures = first or found, failures + 1
            if best is None or found.score > best.score:
                best, failures = found, 0
            labels = _levels(backend, best.parts)[-1]
            if n_iterations is None and failures > _ITERATION_RETRIES * (not found.is_stable):
                break
        assert best
        assert first
        if not with_levels:
            return [self._unbundled(labels)]
        # Louvain's later iterations contract whole communities, so only its first has a hierarchy.
        levels = _levels(backend, best.parts) if self.refines else self._cut(first, labels)
        return list({int(xp.max(each)): each for each in map(self._unbundled, levels)}.values())

    @cached_property
    def _is_isolated(self) -> Array:
        return self.finest.firsts == self.finest.ends

    def _bundled(self, labels: Array) -> Array:
        """Return the first node with each node's label, where all isolated nodes share one label.

        They then take up a single node of each coarser level, which never moves.
        """
        backend, n = self.finest.backend, self.finest.n_nodes
        return first_members(backend, backend.xp.where(self._is_isolated, n, labels), n + 1)

    def _unbundled(self, labels: Array) -> Array:
        """Give each isolated node its own label, and number the labels by first appearance."""
        backend, xp, n = self.finest.backend, self.finest.backend.xp, self.finest.n_nodes
        roots = xp.where(self._is_isolated, backend.arange(n, xp.int32), self._bundled(labels))
        return number_roots(backend, roots)

    def _numbered(self, level: Level, roots: Array) -> tuple[Array, Array, int]:
        """Return each node's root after bundling, the number of its part, and their count."""
        backend, xp = level.backend, level.backend.xp
        if level is self.finest:
            first = xp.astype(xp.argmax(xp.astype(self._is_isolated, xp.int8)), xp.int32)
            roots = xp.where(self._is_isolated, first, roots)
        parts = number_roots(backend, roots)
        return roots, parts, int(xp.max(parts)) + 1

    def _cut(self, found: _Found, labels: Array) -> list[Array]:
        """Return the levels of `found`, cut so that they nest in `labels`, and then `labels`."""
        backend, xp, n = self.finest.backend, self.finest.backend.xp, self.finest.n_nodes
        pairs = (xp.astype(level, xp.int64) * n + labels for level in _levels(backend, found.parts))
        return [*(number_roots(backend, connected_parts(self.finest, p)) for p in pairs), labels]

    def _iterate(self, labels: Array, iteration: int) -> _Found:
        """Move nodes and contract parts of communities, until no more parts merge.

        Each part is connected. The communities are the nodes of the last level, and so they are
        connected too.
        """
        backend, xp = self.finest.backend, self.finest.backend.xp
        level, is_stable, failures = self.finest, True, 0
        history: list[Array] = []
        for step in itertools.count():
            moves, name = Moves(level, labels), f"communities {iteration} {step}"
            is_restless, labels = self._settle(moves, name), moves.labels
            is_stable &= not is_restless
            if self.refines:
                moves.start_refining()
                is_restless |= moves.take_round(stream(self.seed, name)).proposed > 0
            roots = moves.labels if self.refines else connected_parts(level, labels)
            del moves
            roots, parts, count = self._numbered(level, roots)
            self.advance(1)
            failures = failures + 1 if count == level.n_nodes else 0
            if failures > is_restless * _LEVEL_RETRIES:
                break
            if self.refines:
                is_root = roots == backend.arange(level.n_nodes, xp.int32)
                labels = first_members(backend, labels[is_root], 2 * level.n_nodes)
            else:
                labels = backend.arange(count, xp.int32)
            history.append(parts)
            if level is not self.finest and 2 * level.n_entries > self.finest.n_entries:
                # Two levels of this size would take far more memory than the graph, so start over.
                level, parts = self.finest, _levels(backend, history)[-1]
            level = contracted(level, parts, count)
        return _Found(level.score(), history or [parts], is_stable)

    def _settle(self, moves: Moves, name: str) -> bool:
        """Take rounds until further ones promise little. Return whether any node wanted to move."""
        previous = math.inf
        for number in range(_MOST_ROUNDS):
            done = moves.take_round(stream(self.seed, f"{name} {number}"))
            # If the gains went on falling at this rate, the rest would be a geometric series.
            rate = min(done.gain / previous, _SLOWEST_FALL) if number else 0.5
            if done.gain * rate / (1 - rate) <= _TOLERANCE:
                break
            previous = done.gain
        return number > 0 or done.proposed > 0


def _levels(backend: Backend, parts: list[Array]) -> list[Array]:
    """Return the part of each original node on each level."""
    return list(itertools.accumulate(parts, lambda so_far, up: backend.xp.take(up, so_far)))
