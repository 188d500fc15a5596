"""Direction-optimising breadth-first search (Beamer et al., 2012).

When the frontier is small, a top-down step visits the neighbours of its nodes. When it is large, a
bottom-up step is faster: each unvisited node looks for a neighbour in the frontier, and stops at
the first that it finds. The direction is chosen again at each level. `level_search.py` supplies the
loop over the levels.
"""

from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    compare_and_swap,
    float64,
    int32,
    int64,
    lane,
    lane_array,
    prefetch,
    uint32,
    uint64,
    width,
    worker,
    workers,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.bottom_up import UNSEEN, bitmaps, pack_seen, step_up
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.level_search import (
    BUFFER,
    DONE,
    EDGES,
    END,
    HEAD,
    OWN,
    STEP,
    TAIL,
    WORK,
    Row,
    append,
    end_step,
    new_state,
    open_level,
    planned_group,
    row_length,
    run_search,
    search_kernel,
)

MEASURED_LEVELS = 13  # the state holds the edge counts of this many levels, from LEVEL_EDGES on
_EDGES_SEEN, _WAY, _UPWARD_WORK, LEVEL_EDGES = range(OWN, OWN + 4)  # columns of the state
_DOWN, _PACK, _UP = range(3)
_NODES_PER_LOOK = 16  # passing over this many nodes costs a bottom-up step as much as one edge
_EDGES_PER_LOOK = 14  # a bottom-up step reads about one in this many of the unvisited nodes' edges
_ROWS_AHEAD = 8


@dataclass(frozen=True, eq=False)
class Layers:
    """The results of a batch of breadth-first searches. Each table has one row per search.

    `level` holds each node's distance in hops, or `UNSEEN`. `queue` lists the visited nodes level
    by level, so that level `i` of search `s` is `queue[s, bounds[s, i]:bounds[s, i + 1]]`. `seen`
    is scratch space for bottom-up steps.
    """

    state: Array
    level: Array
    queue: Array
    bounds: Array
    seen: Array

    BYTES = 13  # per node and search

    @classmethod
    def empty(cls, backend: Backend, searches: int, n: int) -> "Layers":
        # One large allocation gets huge pages on the CPU, which a search that jumps about needs.
        xp, size = backend.xp, searches * n
        cells = backend.empty(3 * size + 2 * searches, xp.int32)
        level, queue = (xp.reshape(cells[i * size : (i + 1) * size], (searches, n)) for i in (0, 1))
        bounds = xp.reshape(cells[2 * size :], (searches, n + 2))
        return cls(
            new_state(backend, searches), level, queue, bounds, bitmaps(backend, searches, n)
        )


@helper
def record_level(now: Array, bounds: Row) -> None:
    """Make the newly found nodes the frontier, and record where that level lies in the queue.

    Afterwards `now[STEP]` is the number of levels so far. An empty level ends the search, and is
    counted too.
    """
    if now[STEP] < MEASURED_LEVELS:
        now[LEVEL_EDGES + now[STEP]] = now[EDGES]
    open_level(now)
    bounds[now[STEP] - 1] = now[HEAD]
    bounds[now[STEP]] = now[TAIL]
    now[DONE] = now[HEAD] == now[TAIL]


@helper
def _plan(now: Array, bounds: Row, level: Array, indices: Array, can_look_up: Any) -> None:
    """Open the next level, and choose the direction that is expected to read fewer edges.

    Before a bottom-up step that follows a top-down one, an extra step packs the bitmap.
    """
    n = width(level)
    if now[_WAY] != _PACK:
        now[_EDGES_SEEN] += now[EDGES]
        now[_UPWARD_WORK] = (
            len(indices) - now[_EDGES_SEEN]
        ) // _EDGES_PER_LOOK + n // _NODES_PER_LOOK
        way = int64(_DOWN)
        if can_look_up & (now[EDGES] > now[_UPWARD_WORK]):
            way = min(now[_WAY] + 1, int64(_UP))
        now[_WAY] = way
        record_level(now, bounds)
    else:
        now[_WAY] = _UP
    if now[_WAY] == _PACK:
        now[WORK] = n // _NODES_PER_LOOK
    if now[_WAY] == _UP:
        now[WORK] = now[_UPWARD_WORK] + min(n - now[TAIL], now[_UPWARD_WORK] * _EDGES_PER_LOOK)


@helper
def _step_down(
    now: Array, part: Any, parts: Any, offsets: Array, indices: Array, level: Array, queue: Array
) -> None:
    """Take a top-down step, which visits the unvisited neighbours of the frontier.

    The lanes of all teams form groups, and each group shares a row. On a GPU, a small frontier
    leaves lanes to spare, so that many teams share the row of a hub.
    """
    found = lane_array(int32(0), BUFFER)
    count = int64(0)
    edges = int64(0)
    depth = int32(now[STEP])
    head = now[HEAD]
    tail = now[TAIL]
    group = planned_group(now)
    groups = int64(1)
    member = int64(0)
    if LANES == 1:
        size = tail - head
        tail = head + size * (part + 1) // parts
        head += size * part // parts
    else:
        if group == LANES:
            group *= max(parts // (tail - head), int64(1))
        groups = parts * LANES // group
        member = (part * LANES + lane()) % group
        head += (part * LANES + lane()) // group
        if head >= now[HEAD] + groups:
            head = tail
    for place in range(head, tail, groups):
        if LANES == 1:
            prefetch(offsets, queue[uint64(min(place + 2 * _ROWS_AHEAD, tail - 1))])
            prefetch(indices, offsets[uint32(queue[uint64(min(place + _ROWS_AHEAD, tail - 1))])])
        node = uint32(queue[uint64(place)])
        for entry in range(offsets[node] + member, int64(offsets[node + 1]), group):
            other = uint32(indices[uint64(entry)])
            if level[other] == UNSEEN:
                if LANES * parts == 1:
                    level[other] = depth
                elif compare_and_swap(level, other, UNSEEN, depth) != UNSEEN:
                    continue
                edges += row_length(offsets, other)
                count = append(now, queue, found, count, other)
    end_step(now, queue, found, count, edges)


@helper
def _step(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    in_offsets: Array,
    in_indices: Array,
    level: Row,
    queue: Row,
    seen: Row,
) -> None:
    if now[_WAY] == _DOWN:
        _step_down(now, part, parts, offsets, indices, level, queue)
    elif now[_WAY] == _PACK:
        pack_seen(now, part, parts, offsets, in_offsets, level, seen)
    else:
        step_up(now, part, parts, offsets, in_offsets, in_indices, level, queue, seen)


_BFS = search_kernel("_bfs", _plan, _step)


@kernel("lane")
def _place_sources(
    start: int, stop: int, offsets: Array, sources: Array, state: Array, queue: Array
) -> None:
    for i in range(start + worker(), stop, workers()):
        for k in range(width(sources)):
            queue[i, k] = sources[i, k]
            state[i, EDGES] += row_length(offsets, sources[i, k])
        state[i, END] = width(sources)


@kernel("lane")
def _set_at_sources(start: int, stop: int, sources: Array, value: int, table: Array) -> None:
    for item in range(start + worker(), stop, workers()):
        i = item // width(sources)
        table[i, sources[i, item - i * width(sources)]] = value


@kernel("lane")
def _write_hops(start: int, stop: int, level: Array, infinity: float, out: Array) -> None:
    for cell in range(start + worker(), stop, workers()):
        hops = float64(level[uint64(cell)])
        if hops == UNSEEN:
            hops = infinity
        out[uint64(cell)] = hops


def write_hops(backend: Backend, layers: Layers, out: Array) -> None:
    """Write each node's level into `out` as a float, or infinity if it was not reached."""
    level, flat = (backend.xp.reshape(table, (-1,)) for table in (layers.level, out))
    backend.launch(_write_hops, level.shape[0], level, float("inf"), flat)


def place_sources(matrix: Csr, sources: Array, state: Array, queue: Array) -> None:
    """Reset `state`, and queue the distinct nodes `sources[i, :]` as the start of search `i`."""
    state[...] = 0
    matrix.backend.launch(_place_sources, sources.shape[0], matrix.offsets, sources, state, queue)


def set_at_sources(backend: Backend, table: Array, sources: Array, value: int) -> None:
    """Set `table[i, sources[i, :]] = value` for each search `i`."""
    backend.launch(_set_at_sources, sources.size, sources, value, table)


def breadth_first(
    matrix: Csr, reverse: Csr | None, sources: Array, layers: Layers, repeatable: bool = False
) -> None:
    """Run one breadth-first search for each row of `sources`, and store the results in `layers`.

    Search `i` starts from all nodes of `sources[i, :]` at once. `reverse` is the transpose of
    `matrix`. If it is None, every step is top-down. With `repeatable`, the CPU queues the nodes in
    the same order on every run.
    """
    backend, other = matrix.backend, reverse or matrix
    layers.level[...] = UNSEEN
    set_at_sources(backend, layers.level, sources, 0)
    place_sources(matrix, sources, layers.state, layers.queue)
    arrays = {"in_offsets": other.offsets, "in_indices": other.indices, **vars(layers)}
    run_search(_BFS, matrix, repeatable=repeatable, can_look_up=reverse is not None, **arrays)
