"""A form of the GPU's lock-free skip-gram kernel that keeps a window's updates in shared memory.

A node stays in the window for `2 window + 1` steps. Its updates are collected in a ring, and added
to the table once when it leaves, as in FULL-W2V (Randall, Allen and Ge, 2021). That saves most of
the atomic additions, but other warps see the updates later.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    add_strip,
    float32,
    float64,
    int32,
    lane,
    lane_array,
    load_strip,
    multiply_add,
    strip_sum,
    team,
    team_array,
    teams,
    zero_strip,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.embedding.skipgram import Batch, Model, length_of, reach_at, sigmoid, target_at
from gpugraph.kernels.random import draw

WINDOW, TARGETS, RING = constant(), constant(), constant()

_WIDEST_WINDOW = 11  # with four warps in a block, the rings then fill its 48 KB


@helper
def _cell(place: Any) -> Any:
    return place % (2 * WINDOW + 1) * LANES + lane()


@kernel("team")
def _train_with_ring(
    start: int,
    stop: int,
    walks: Array,
    numbers: Array,
    key: Any,
    noise: Array,
    rate: float,
    slope: float,
    vectors: Array,
    contexts: Array,
) -> None:
    ring = team_array(zero_strip(), RING)  # each lane uses only its own cells
    targets = lane_array(int32(0), TARGETS)
    held = lane_array(zero_strip(), TARGETS)
    changes = lane_array(zero_strip(), TARGETS)
    for cell in range(lane(), RING, LANES):
        ring[cell] = zero_strip()
    for item in range(start + team(), stop, teams()):
        walk = walks[item]
        length = length_of(walk)
        walk_key = draw(key, numbers[item])
        walk_rate = float32(rate + float64(item) * slope)
        for centre in range(length + WINDOW):
            if centre < length:
                for k in range(TARGETS):
                    targets[k] = target_at(walk, noise, walk_key, centre, k)
                    held[k] = load_strip(contexts, targets[k], 0)
                    changes[k] = zero_strip()
                reach = reach_at(walk_key, centre)
                for place in range(max(centre - reach, 0), min(centre + reach + 1, length)):
                    if place == centre:
                        continue
                    change = ring[_cell(place)]
                    x = multiply_add(float32(1), load_strip(vectors, walk[place], 0), change)
                    for k in range(TARGETS):
                        score = strip_sum(multiply_add(x, held[k], zero_strip()))
                        step = walk_rate * (float32(k == 0) - sigmoid(score))
                        step *= float32((k == 0) | (targets[k] != targets[0]))
                        change = multiply_add(step, held[k], change)
                        changes[k] = multiply_add(step, x, changes[k])
                    ring[_cell(place)] = change
                for k in range(TARGETS):
                    add_strip(contexts, targets[k], 0, changes[k])
            if centre >= WINDOW:
                add_strip(vectors, walk[centre - WINDOW], 0, ring[_cell(centre - WINDOW)])
                ring[_cell(centre - WINDOW)] = zero_strip()


def fits_a_ring(model: Model) -> bool:
    return model.constants["STRIPS"] == 1 and model.window <= _WIDEST_WINDOW


def train_with_ring(model: Model, batch: Batch) -> None:
    given = batch.walks, batch.numbers, batch.key, model.noise, batch.rate, batch.slope
    model.backend.launch(
        _train_with_ring,
        batch.walks.shape[0],
        *given,
        model.vectors,
        model.contexts,
        max_teams=model.in_flight,
        WINDOW=model.window,
        TARGETS=model.negatives + 1,
        RING=(2 * model.window + 1) * model.backend.lanes,
    )
