"""Weighted shortest paths by stepping (after Dong, Gu, Sun and Zhang, 2021).

Nodes whose distance has fallen wait in a pile. Each step relaxes the nearest share of the pile,
up to a distance found by sampling, so no bucket width has to suit the weights. Some graphs make
that relax the same nodes over and over; a search that has done too much is finished with a heap.
"""

import math
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    atomic_min,
    float64,
    int32,
    int64,
    lane,
    lane_array,
    team,
    team_broadcast,
    teams,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.breadth_first import place_sources, set_at_sources
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dijkstra import finish_search
from gpugraph.kernels.levels import (
    BUFFER,
    DONE,
    END,
    OWN,
    STEP,
    TAIL,
    WORK,
    append,
    end_step,
    joins,
    new_state,
    open_level,
    pile_row,
    planned_group,
    plans,
    row_length,
    run_levels,
    takes_step,
)
from gpugraph.kernels.random import below, draw

SAMPLES = constant()

_SAMPLES = {1: 6, 32: 3}  # by the lanes in a team; a step takes about one node in this many
_PASSES_BEFORE_HEAP = {1: 12, 32: 1000}  # a heap uses one lane, which on a GPU is a last resort
_SPENT = OWN


@dataclass(frozen=True, eq=False)
class Distances:
    """A row for each search."""

    state: Array
    distance: Array
    relaxed_at: Array  # the distance at which a node's edges were last relaxed
    piled_in: Array  # the last step that put a node on the pile
    piles: Array  # two for each search, which take turns

    BYTES = 28  # per node and search

    @classmethod
    def empty(cls, backend: Backend, searches: int, n: int) -> "Distances":
        xp, shape = backend.xp, (searches, n)
        distance, relaxed_at = backend.empty(shape, xp.float64), backend.empty(shape, xp.float64)
        piled_in, piles = backend.empty(shape, xp.int32), backend.empty((2 * searches, n), xp.int32)
        return cls(new_state(backend, searches), distance, relaxed_at, piled_in, piles)


@helper
def _plan(now: Array, pile: Array, distance: Array, bound: Array) -> None:
    now[TAIL] = 0
    open_level(now)
    now[END] = 0
    now[DONE] = now[TAIL] == 0
    if now[TAIL] > 0:
        for k in range(SAMPLES):
            node = pile[below(draw(uint64(now[STEP]), k), now[TAIL])]
            if (k == 0) | (distance[node] < bound[0]):
                bound[0] = distance[node]
        now[WORK] = now[TAIL] + now[WORK] // SAMPLES
        now[_SPENT] += now[WORK]


@helper
def _step(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    lengths: Array,
    bound: Any,
    distance: Array,
    relaxed_at: Array,
    piled_in: Array,
    pile: Array,
    next_pile: Array,
) -> None:
    found = lane_array(int32(0), BUFFER)
    count = int64(0)
    edges = int64(0)
    group = planned_group(now)
    leader = lane() & ~(group - 1)
    step = int32(now[STEP])
    tail = now[TAIL]
    alone = LANES * parts == 1
    for first in range(part, tail, parts * (LANES // group)):
        place = first + parts * (lane() // group)
        node = uint32(pile[uint64(min(place, tail - 1))])
        here = distance[node]
        relaxes = int32(0)
        if (lane() == leader) & (place < tail):
            if here > bound:
                if joins(piled_in, node, step, alone):
                    edges += row_length(offsets, node)
                    count = append(now, next_pile, found, count, node)
            elif here < relaxed_at[node]:
                relaxed_at[node] = here
                relaxes = int32(1)
        here = team_broadcast(here, leader)
        if team_broadcast(relaxes, leader):
            for entry in range(offsets[node] + lane() - leader, offsets[node + 1], group):
                other = uint32(indices[uint64(entry)])
                there = here + float64(lengths[uint64(entry)])
                if there < distance[other]:
                    if alone:
                        distance[other] = there
                    else:
                        atomic_min(distance, other, there)
                    if joins(piled_in, other, step, alone):
                        edges += row_length(offsets, other)
                        count = append(now, next_pile, found, count, other)
    end_step(now, next_pile, found, count, edges)


@kernel("team")
def _search(
    start: int,
    stop: int,
    parts: int,
    turns: int,
    limit: int,
    state: Array,
    offsets: Array,
    indices: Array,
    lengths: Array,
    most_work: int,
    bound: Array,
    distance: Array,
    relaxed_at: Array,
    piled_in: Array,
    piles: Array,
) -> None:
    for item in range(start + team(), stop, teams()):
        i = item // parts
        for _ in range(turns):
            if plans(state[i], parts):
                filled = pile_row(state, i, 0)
                _plan(state[i], piles[filled], distance[i], bound[i])
                if state[i, _SPENT] > most_work:
                    count = state[i, TAIL]
                    finish_search(
                        offsets, indices, lengths, distance[i], piles[filled], count, piled_in[i]
                    )
                    state[i, DONE] = 1
            if not takes_step(state[i], parts, limit):
                break
            _step(
                state[i],
                item - i * parts,
                parts,
                offsets,
                indices,
                lengths,
                bound[i, 0],
                distance[i],
                relaxed_at[i],
                piled_in[i],
                piles[pile_row(state, i, 1)],
                piles[pile_row(state, i, 0)],
            )


def weighted_distances(matrix: Csr, sources: Array, found: Distances) -> None:
    """Fill `found.distance` with a search for each row of `sources`, over lengths of 0 or more."""
    backend = matrix.backend
    found.distance[...] = math.inf
    found.relaxed_at[...] = math.inf
    found.piled_in[...] = 0
    set_at_sources(backend, found.distance, sources, 0)
    place_sources(matrix, sources, found.state, found.piles)
    bound = backend.empty((sources.shape[0], 1), backend.xp.float64)
    size = matrix.n_rows + matrix.n_entries
    most_work = _PASSES_BEFORE_HEAP[backend.lanes] * size
    run_levels(
        backend,
        _search,
        found.state,
        size,
        *(matrix.offsets, matrix.indices, matrix.values, most_work, bound),
        *(found.distance, found.relaxed_at, found.piled_in, found.piles),
        SAMPLES=_SAMPLES[backend.lanes],
    )
