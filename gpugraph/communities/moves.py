"""Moving nodes between communities, in a way that does not depend on the order of the work.

A *round* visits each active node once, in `TURNS` *turns*. The nodes are cut into blocks of `TURNS`
consecutive rows, and a hash gives each node of a block a different turn. A turn has three steps,
and no step depends on a value that it also changes:

1. Each node of the turn proposes to move to the community that gains it the most.
2. The proposals are admitted or refused, and the admitted ones are carried out.
3. The neighbours of the nodes that moved become active.

Moves that are good alone can be bad together, as when a million leaves join the centre of a star.
So if the turn's other proposals would wipe out a node's gain, it is admitted only with the
probability that leaves its expected gain at 0. The hash changes with each round, so two neighbours
that swap their communities in one round are soon in different turns.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.communities.levels import Level
from gpugraph.communities.move_kernels import (
    PROPOSAL_SIZE,
    REPORTED_SHIFT,
    TURNS,
    WORK_PER_NODE,
    admit,
    propose,
    wake,
)
from gpugraph.communities.tallies import Tallies

MOST_NODES = 2**30 - 1  # each node has two labels, and a hash table stores a label plus 1 as int32


@dataclass(frozen=True)
class Round:
    """How many moves a round proposed, and what they would gain as a share of the total weight."""

    proposed: int
    gain: float


class Moves:
    """The communities of a level's nodes while they move.

    Attributes
    ----------
    labels : int32 array of shape (n_nodes,)
        The community of each node. It starts below `n_nodes`. A node that is better off alone
        takes the label `n_nodes + node`.
    """

    def __init__(self, level: Level, labels: Array) -> None:
        """Start from `labels`, which are changed in place, with every node active."""
        backend, n = level.backend, level.n_nodes
        self._level, self._lengths = level, level.ends - level.firsts
        self._tallies = Tallies(backend, self._lengths, TURNS, 2 * n, level.weights.dtype)
        self._proposals = backend.empty((self._tallies.items, PROPOSAL_SIZE), backend.xp.int64)
        self._start(labels, backend.empty(0, backend.xp.int32))

    def start_refining(self) -> None:
        """Go on from single nodes, which may only merge within their present communities.

        A node then moves only while it is alone, and only to a part that it has an edge to. So
        every part is connected, and its label is one of its nodes.
        """
        backend = self._level.backend
        self._start(backend.arange(self._level.n_nodes, backend.xp.int32), self.labels)

    def _start(self, labels: Array, within: Array) -> None:
        level, xp, n = self._level, self._level.backend.xp, self._level.n_nodes
        self.labels, self._within = labels, within
        self._ledger = level.masses_by_label(labels, 2 * n, 2 * level.sides)
        self._active = level.backend.zeros(2 * n, xp.int8)
        self.wake_all()

    def wake_all(self) -> None:
        level, xp, n = self._level, self._level.backend.xp, self._level.n_nodes
        self._active[:n] = xp.astype(self._lengths > 0, xp.int8)
        self._work = level.n_entries + WORK_PER_NODE * n

    def take_round(self, key: np.uint64, turns: Iterable[int] = range(TURNS)) -> Round:
        """Let each active node move once. `key` decides the turns and breaks the ties."""
        level, backend, xp = self._level, self._level.backend, self._level.backend.xp
        report, blocks = backend.zeros(2 + TURNS, xp.int64), self._tallies.items
        costs = xp.reshape(level.masses, (-1,)), level.prices
        state = self.labels, self._ledger, self._active, self._proposals, report
        refining, work = self._within.shape[0] > 0, self._work // TURNS
        args: tuple[Any, ...]
        for turn in turns:
            args = key, turn, *level.edges, level.shift, *costs, self._within, *state
            self._tallies.launch(propose, 4 * work, *args, SIDES=level.sides)
            args, cost = (key, turn, *costs, refining, *state), 1 + min(8, work // blocks)
            backend.launch(admit, blocks, *args, cost=cost, SIDES=level.sides)
            args, cost = (turn, *level.edges[:3], refining, *state), 1 + work // blocks
            backend.launch(wake, blocks, *args, cost=1 if refining else cost, SIDES=level.sides)
        self._work, gained, *proposed = backend.to_numpy(report).tolist()
        return Round(sum(proposed), (gained << REPORTED_SHIFT) / level.total_gain)
