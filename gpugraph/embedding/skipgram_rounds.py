"""Skip-gram training on the CPU that gives the same bits on any number of threads.

Training goes in rounds, each of a few consecutive windows from several walks. A round has two
phases. First the threads share the windows, and score them while the tables stay unchanged. Then
they share the columns, and each applies all updates to its own columns in a fixed order. So no two
threads ever write to the same number.

A round takes a fraction of a millisecond, which is too short for a launch. The threads of one
launch draw the tasks of all rounds in order, and each task waits until the phase before it is done.
"""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    STRIP,
    allow_interrupt,
    atomic_add,
    count_done,
    float32,
    float64,
    int32,
    int64,
    lane_array,
    load_strip,
    prefetch,
    prefetch_strip,
    uint32,
    uint64,
    wait_for_done,
    width,
    zero_strip,
)
from gpugraph.backend.kernel import WHOLE_TASK, constant, helper, kernel
from gpugraph.embedding.skipgram import (
    Batch,
    Model,
    length_of,
    reach_at,
    round_up,
    score_window,
    sigmoid,
    target_at,
    update_strip,
)
from gpugraph.kernels.random import draw

WINDOW, TARGETS, STRIPS, HELD, SCORES = (constant() for _ in range(5))

MOST_WALKS = 32  # in a round
_MOST_RUN = 8  # windows of one walk in a round
_SPAN, _MOST_STALE = 16, 20  # the latter bounds a run times the visits to a node in the former
_SAFE_RATE = 0.025  # these limits suit this learning rate, and shrink for a higher one
_CAUTION = 2  # all windows of a round are stale, whereas lock-free ones seldom are
_FEWEST_SHARED = 32  # with fewer windows in a round, threads would mostly wait
_TASKS_PER_THREAD = 2
_NODES_AHEAD = 4
_DRAWN, _DONE = 0, 8  # the counters of tasks, in separate cache lines
_FIRST, _SIZE, _TARGETS = range(3)  # the columns of a window's plan


@helper
def _plan_run(
    walk: Array, walk_key: Any, noise: Array, first_centre: Any, run: Any, plans: Array
) -> None:
    """Draw `run` consecutive windows of one walk. The other plans get a size of 0."""
    length = length_of(walk)
    for i in range(len(plans)):
        centre = min(first_centre + i, length - 1)
        reach = reach_at(walk_key, centre)
        plans[i, _FIRST] = max(centre - reach, 0)
        size = min(centre + reach, length - 1) - plans[i, _FIRST]
        plans[i, _SIZE] = size * int64(first_centre + i < length and i < run)
        for k in range(TARGETS):
            plans[i, _TARGETS + k] = target_at(walk, noise, walk_key, centre, k)


@helper
def _rows_ahead(
    walks: Array, plans: Array, own: Any, end: Any, i: Any, centre: Any, rows: Any, upcoming: Any
) -> None:
    """List what to prefetch: a share of the nodes of the next run, and the next targets."""
    after = min(own + 1, end - 1)
    for k in range(_NODES_AHEAD):
        place = min(max(centre - WINDOW + i * _NODES_AHEAD + k, 0), width(walks) - 1)
        rows[k] = max(walks[uint64(after), uint64(place)], 0)
    run, window = (own, i + 1) if i + 1 < width(plans) else (after, 0)
    for k in range(TARGETS):
        upcoming[k] = plans[uint64(run), uint64(window), _TARGETS + k]


@helper
def _score_run(
    walks: Array,
    own: Any,
    end: Any,
    rate: Any,
    centre: Any,
    vectors: Array,
    contexts: Array,
    plans: Array,
    steps: Array,
) -> None:
    """Write the step for each pair of the windows of the walk `own`."""
    targets = lane_array(int32(0), TARGETS)
    upcoming = lane_array(int32(0), TARGETS)
    rows = lane_array(int32(0), _NODES_AHEAD)
    held = lane_array(zero_strip(), HELD)
    labels = lane_array(float32(0), SCORES)
    for cell in range(SCORES):
        labels[cell] = float32(cell % TARGETS == 0)
    for i in range(width(plans)):
        plan, scores = plans[own, i], steps[own, i]
        if plan[_SIZE] == 0:
            break
        _rows_ahead(walks, plans, own, end, i, centre, rows, upcoming)
        for k in range(TARGETS):
            targets[k] = plan[_TARGETS + k]
            for strip in range(STRIPS):
                held[strip * TARGETS + k] = load_strip(contexts, targets[k], strip)
        for strip in range(STRIPS):
            for k in range(TARGETS):
                prefetch(contexts[uint32(upcoming[k])], strip * STRIP)
            for k in range(_NODES_AHEAD):
                prefetch(vectors[uint32(rows[k])], strip * STRIP)
        size = int64(plan[_SIZE])
        score_window(
            vectors, walks[own], int64(plan[_FIRST]), centre + i, size, targets, held, scores
        )
        for cell in range(round_up(size * TARGETS)):
            scores[uint64(cell)] = rate * (labels[cell] - sigmoid(scores[uint64(cell)]))


@helper
def _update_run(
    walks: Array,
    own: Any,
    centre: Any,
    strips: Any,
    vectors: Array,
    contexts: Array,
    plans: Array,
    steps: Array,
) -> None:
    targets = lane_array(int32(0), TARGETS)
    upcoming = lane_array(int32(0), TARGETS)
    rows = lane_array(int32(0), _NODES_AHEAD)
    held = lane_array(zero_strip(), TARGETS)
    for i in range(width(plans)):
        plan = plans[own, i]
        first, size = int64(plan[_FIRST]), int64(plan[_SIZE])
        if size == 0:
            break
        _rows_ahead(walks, plans, own, len(walks), i, centre, rows, upcoming)
        for cell in range(0, SCORES, STRIP):
            prefetch(steps[own, i], SCORES + cell)
        for k in range(TARGETS):
            targets[k] = plan[_TARGETS + k]
        for strip in strips:
            for k in range(TARGETS):
                prefetch_strip(contexts, upcoming[k], strip)
                held[k] = load_strip(contexts, targets[k], strip)
            for k in range(_NODES_AHEAD):
                prefetch_strip(vectors, rows[k], strip)
            update_strip(
                walks[own],
                first,
                centre + i,
                size,
                targets,
                held,
                0,
                steps[own, i],
                strip,
                vectors,
                vectors,
                contexts,
            )


@kernel("thread")
def _train_in_rounds(
    start: int,
    stop: int,
    counters: Array,
    scorers: int,
    updaters: int,
    runs: Array,
    walks: Array,
    numbers: Array,
    key: Any,
    noise: Array,
    rate: float,
    slope: float,
    vectors: Array,
    contexts: Array,
    plans: Array,
    steps: Array,
) -> None:
    together, group, first_turn = len(plans), 0, 0
    while True:
        allow_interrupt(
            _MOST_RUN * together * HELD
        )  # here, since others wait for a task that is drawn
        turn, task = divmod(atomic_add(counters, _DRAWN, 1), scorers + updaters)
        while group < len(runs) and (turn - first_turn) * runs[group] >= width(walks):
            first_turn += -(-width(walks) // runs[group])
            group += 1
        if group == len(runs):
            return
        base, run = group * together, runs[group]
        centre, count = (turn - first_turn) * run, min(together, len(walks) - base)
        wait_for_done(
            counters, _DONE, turn * (scorers + updaters) + scorers * int64(task >= scorers)
        )
        some = walks[base : base + count]
        if task < scorers:
            first, end = count * task // scorers, count * (task + 1) // scorers
            for i in range(first, end):
                _plan_run(some[i], draw(key, numbers[base + i]), noise, centre, run, plans[i])
            for i in range(first, end):
                walk_rate = float32(rate + float64(base + i) * slope)
                _score_run(some, i, end, walk_rate, centre, vectors, contexts, plans, steps)
        else:
            part = task - scorers
            strips = range(STRIPS * part // updaters, STRIPS * (part + 1) // updaters)
            for i in range(count):
                _update_run(some, i, centre, strips, vectors, contexts, plans, steps)
        count_done(counters, _DONE)


@kernel("thread")
def _most_returns(start: int, stop: int, walks: Array, together: int, returns: Array) -> None:
    """Find the most visits to one node within `_SPAN` steps of any walk of each group."""
    for group in range(start, stop):
        most = 1
        for item in range(group * together, min((group + 1) * together, len(walks))):
            walk = walks[item]
            for place in range(length_of(walk)):
                visits = 0
                for other in range(place, min(place + _SPAN, len(walk))):
                    visits += walk[uint64(other)] == walk[place]
                most = max(most, visits)
        returns[group] = most


def _runs_of_groups(
    backend: Backend, batch: Batch, together: int, longest: int, most_stale: int
) -> Array:
    """Choose how many windows of each walk a round takes, for each group of `together` walks.

    The steps of a round are all computed from the same vectors. Where a walk keeps returning to a
    node, as in a tiny component, that node's steps add up, and a long run would diverge.
    """
    xp, count = backend.xp, -(-batch.walks.shape[0] // together)
    returns = backend.empty(count, xp.int64)
    cost = 4 * together * batch.walks.shape[1]
    backend.launch(_most_returns, count, batch.walks, together, returns, cost=cost)
    return xp.minimum(xp.maximum(most_stale // returns, 1), longest)


def train_in_rounds(model: Model, batch: Batch) -> None:
    """Train on a batch. The size of a round follows from the walks alone."""
    backend, xp, shape = model.backend, model.backend.xp, model.constants
    room = min(_SAFE_RATE / model.first_rate, 1) ** 2
    windows = max(int(room * model.in_flight / _CAUTION), 1)
    run = min(_MOST_RUN, windows)
    together = min(MOST_WALKS, 1 << (windows // run).bit_length() - 1)
    threads = min(backend.teams_at_once(), together) if run * together >= _FEWEST_SHARED else 1
    backend.launch(
        _train_in_rounds,
        threads,
        backend.zeros(2 * _DONE, xp.int64),
        min(together, _TASKS_PER_THREAD * threads),
        min(threads, shape["STRIPS"]),
        _runs_of_groups(backend, batch, together, run, int(room * _MOST_STALE)),
        batch.walks,
        batch.numbers,
        batch.key,
        model.noise,
        batch.rate,
        batch.slope,
        model.vectors,
        model.contexts,
        backend.zeros((together, run, _TARGETS + shape["TARGETS"]), xp.int32),
        backend.zeros((together, run, shape["SCORES"]), xp.float32),
        cost=WHOLE_TASK,
        **shape,
    )
