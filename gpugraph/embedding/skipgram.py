"""Skip-gram with negative sampling, fused into one kernel.

Each window of a walk is treated as a small minibatch. Its nodes, which are rows of `vectors`, are
scored against its targets, which are rows of `contexts`. The targets are the centre of the window
and a few negative samples that the whole window shares (Ji et al., 2016). A step is then three
small matrix products whose operands stay in registers. Teams update the tables without locks, as in
Hogwild.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    add_strip,
    float32,
    float64,
    int32,
    int64,
    lane,
    lane_array,
    load_strip,
    multiply_add,
    prefetch_strip,
    strip_sum,
    team,
    team_array,
    team_barrier,
    teams,
    uint64,
    worker,
    workers,
    zero_strip,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.random import below, draw

WINDOW, TARGETS, STRIPS, HELD, SCORES = (constant() for _ in range(5))

ROW_ALIGNMENT = 16  # tables are padded to a multiple of this many columns
MOST_SCORES = 1536  # a team's scratch space must hold 2 * window * (negatives + 1) scores
_SATURATED = 16.0


@dataclass(frozen=True, eq=False)
class Model:
    """The tables that are being trained, and the settings for drawing windows."""

    backend: Backend
    vectors: Array
    contexts: Array
    noise: Array  # the table of nodes from which negative samples are drawn uniformly
    window: int
    negatives: int
    in_flight: int  # the largest number of windows that may be trained at the same time
    first_rate: float = 0.025

    @property
    def constants(self) -> dict[str, int]:
        """The sizes that the training kernels are compiled for."""
        targets, strips = self.negatives + 1, -(-self.vectors.shape[1] // self.backend.strip)
        scores = round_up.function(2 * self.window * targets)
        sizes = {"WINDOW": self.window, "TARGETS": targets, "STRIPS": strips}
        return sizes | {"HELD": strips * targets, "SCORES": scores}


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch of walks to train on. Walk `i` uses the learning rate `rate + i * slope`."""

    walks: Array
    numbers: Array
    key: np.uint64
    rate: float
    slope: float


@helper
def round_up(cells: Any) -> Any:
    return (cells + 15) & -16


@helper
def length_of(walk: Array) -> Any:
    length = int64(len(walk))
    while length > 1 and walk[length - 1] < 0:
        length -= 1
    return length


@helper
def reach_at(walk_key: Any, centre: Any) -> Any:
    """Draw how far the window at `centre` extends to each side, from 1 to `WINDOW`."""
    return 1 + below(draw(walk_key, centre * TARGETS), WINDOW)


@helper
def target_at(walk: Array, noise: Array, walk_key: Any, centre: Any, k: Any) -> Any:
    """Return target `k` of a window: its centre for `k = 0`, and otherwise a negative sample."""
    node = walk[uint64(centre)]
    if k > 0:
        node = noise[uint64(below(draw(walk_key, centre * TARGETS + k), len(noise)))]
    return node


@helper
def sigmoid(score: Any) -> Any:
    """Approximate the sigmoid to within 1e-6, in plain arithmetic that can be vectorised.

    It computes `exp(x)` as `exp(x / 32)^32`, with a Taylor polynomial for the inner exponential.
    """
    x = min(max(score, float32(-_SATURATED)), float32(_SATURATED)) * float32(-1 / 32)
    y = float32(1 / 24) + x * (float32(1 / 120) + x * float32(1 / 720))
    y = float32(1) + x * (float32(1) + x * (float32(1 / 2) + x * (float32(1 / 6) + x * y)))
    for _ in range(5):
        y *= y
    return float32(1) / (float32(1) + y)


@helper
def score_window(
    vectors: Array,
    walk: Array,
    first: Any,
    centre: Any,
    size: Any,
    targets: Any,
    held: Any,
    scores: Any,
) -> None:
    """Write the inner product of each node of a window with each of its targets to `scores`."""
    sums = lane_array(zero_strip(), TARGETS)
    for slot in range(size):
        node = walk[uint64(first + slot + int64(first + slot >= centre))]
        for k in range(TARGETS):
            sums[k] = zero_strip()
        for strip in range(STRIPS):
            x = load_strip(vectors, node, strip)
            for k in range(TARGETS):
                sums[k] = multiply_add(x, held[strip * TARGETS + k], sums[k])
        for k in range(TARGETS):
            score = strip_sum(sums[k])
            if lane() == 0:
                scores[uint64(slot * TARGETS + k)] = score
    for k in range(1, TARGETS):
        if (targets[k] == targets[0]) & (lane() == 0):  # skip a negative sample that is the centre
            for slot in range(size):
                scores[uint64(slot * TARGETS + k)] = float32(-_SATURATED)


@helper
def update_strip(
    walk: Array,
    first: Any,
    centre: Any,
    size: Any,
    targets: Any,
    held: Any,
    at: Any,
    steps: Any,
    strip: Any,
    vectors: Array,
    vector_sums: Array,
    context_sums: Array,
) -> None:
    """Add a window's updates to one strip of the sums. `held[at + k]` is that strip of target k."""
    changes = lane_array(zero_strip(), TARGETS)
    for k in range(TARGETS):
        changes[k] = zero_strip()
    for slot in range(size):
        node = walk[uint64(first + slot + int64(first + slot >= centre))]
        x = load_strip(vectors, node, strip)
        change = zero_strip()
        for k in range(TARGETS):
            step = steps[uint64(slot * TARGETS + k)]
            change = multiply_add(step, held[at + k], change)
            changes[k] = multiply_add(step, x, changes[k])
        add_strip(vector_sums, node, strip, change)
    for k in range(TARGETS):
        add_strip(context_sums, targets[k], strip, changes[k])


@kernel("team")
def _train(
    start: int,
    stop: int,
    walks: Array,
    numbers: Array,
    key: Any,
    noise: Array,
    rate: float,
    slope: float,
    first_centre: int,
    end_centre: int,
    vectors: Array,
    contexts: Array,
    vector_sums: Array,
    context_sums: Array,
) -> None:
    steps = team_array(float32(0), SCORES)
    labels = team_array(float32(0), SCORES)
    for cell in range(lane(), SCORES, LANES):
        steps[cell] = 0
        labels[cell] = float32(cell % TARGETS == 0)
    team_barrier()
    targets = lane_array(int32(0), TARGETS)
    upcoming = lane_array(int32(0), TARGETS)
    held = lane_array(zero_strip(), HELD)
    for item in range(start + team(), stop, teams()):
        walk = walks[item]
        length = length_of(walk)
        if length < 2 or first_centre >= length:
            continue
        walk_key = draw(key, numbers[item])
        walk_rate = float32(rate + float64(item) * slope)
        for k in range(TARGETS):
            upcoming[k] = target_at(walk, noise, walk_key, first_centre, k)
        for centre in range(first_centre, min(end_centre, length)):
            for k in range(TARGETS):
                targets[k] = upcoming[k]
                upcoming[k] = target_at(walk, noise, walk_key, min(centre + 1, length - 1), k)
                for strip in range(STRIPS):
                    held[strip * TARGETS + k] = load_strip(contexts, targets[k], strip)
            reach = reach_at(walk_key, centre)
            first = max(centre - reach, 0)
            size = min(centre + reach, length - 1) - first

            score_window(vectors, walk, first, centre, size, targets, held, steps)
            team_barrier()
            # Round up to whole SIMD vectors, since the extra cells cost less than a scalar loop.
            for cell in range(lane(), round_up(size * TARGETS), LANES):
                steps[cell] = walk_rate * (labels[cell] - sigmoid(steps[cell]))
            team_barrier()

            entering = walk[uint64(min(centre + WINDOW + 1, length - 1))]
            for strip in range(STRIPS):
                prefetch_strip(vectors, entering, strip)
                for k in range(TARGETS):
                    prefetch_strip(contexts, upcoming[k], strip)
                at = strip * TARGETS
                update_strip(
                    walk,
                    first,
                    centre,
                    size,
                    targets,
                    held,
                    at,
                    steps,
                    strip,
                    vectors,
                    vector_sums,
                    context_sums,
                )
            team_barrier()


@kernel("lane")
def _draw_windows(
    start: int,
    stop: int,
    walks: Array,
    numbers: Array,
    key: Any,
    noise: Array,
    centre: int,
    nodes: Array,
    targets: Array,
) -> None:
    for item in range(start + worker(), stop, workers()):
        walk = walks[item]
        walk_key = draw(key, numbers[item])
        reach = reach_at(walk_key, centre)
        for slot in range(2 * WINDOW):
            shift = slot - WINDOW + int64(slot >= WINDOW)
            nodes[item, slot] = -1
            if walk[centre] >= 0 and shift >= -min(reach, centre):
                if shift <= min(reach, len(walk) - 1 - centre):
                    nodes[item, slot] = walk[centre + shift]
        for k in range(TARGETS):
            targets[item, k] = target_at(walk, noise, walk_key, centre, k)


def draw_windows(model: Model, batch: Batch, centre: int) -> tuple[Array, Array]:
    """Return the windows that the fused kernel uses at position `centre` of each walk.

    The first array holds the nodes of each window, padded with -1. The second holds its targets.
    """
    backend, count = model.backend, batch.walks.shape[0]
    nodes = backend.empty((count, 2 * model.window), backend.xp.int32)
    targets = backend.empty((count, model.negatives + 1), backend.xp.int32)
    args = (batch.walks, batch.numbers, batch.key, model.noise, centre, nodes, targets)
    shape = {"WINDOW": model.window, "TARGETS": model.negatives + 1}
    backend.launch(_draw_windows, count, *args, cost=nodes.shape[1], **shape)
    return nodes, targets


def groups_in_flight(model: Model, batch: Batch) -> list[Batch]:
    """Split a batch into groups of walks that are small enough to train at the same time."""
    count = batch.walks.shape[0]
    parts = [slice(i, min(i + model.in_flight, count)) for i in range(0, count, model.in_flight)]
    return [
        Batch(
            batch.walks[part, :],
            batch.numbers[part],
            batch.key,
            batch.rate + part.start * batch.slope,
            batch.slope,
        )
        for part in parts
    ]


def train_walks(
    model: Model, batch: Batch, centres: range, sums: Sequence[Array], scale: float = 1.0
) -> None:
    """Train on the windows at `centres`, and add the updates times `scale` to the tables `sums`."""
    shape = model.constants
    model.backend.launch(
        _train,
        batch.walks.shape[0],
        batch.walks,
        batch.numbers,
        batch.key,
        model.noise,
        batch.rate * scale,
        batch.slope * scale,
        centres.start,
        centres.stop,
        model.vectors,
        model.contexts,
        *sums,
        cost=len(centres) * model.window * shape["HELD"],
        max_teams=model.in_flight,
        **shape,
    )
