"""The kernels of the approximate search, which `approximate.py` explains.

A point's list of neighbours holds *keys* in ascending order. From its top bit down, a key has the
cost as a float32 without its last bit, the neighbour's row, and two flags. All lists are the best
few of some set of keys, so they do not depend on the order in which the keys arrive.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    FOLD_WIDTH,
    LANES,
    NEGATED_PRODUCT,
    allow_interrupt,
    atomic_add,
    float32,
    float64,
    float_bits,
    fold_rows,
    int32,
    int64,
    lane,
    prefetch,
    team,
    team_array,
    team_barrier,
    team_sum,
    teams,
    uint32,
    uint64,
    width,
    worker,
    workers,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.work_queue import entry_of, mark, next_job, push
from gpugraph.neighbours.spaces import SPARSE, TERM, term_of

COST_SHIFT, ROW_SHIFT, ROW_MASK = 33, 2, (1 << 31) - 1
EMPTY = (1 << 63) - 4
FRESH = 1  # the point has not yet looked at this neighbour's neighbours
_PENDING = 2  # the present search has yet to do so
_FLAGS = FRESH | _PENDING
_BATCH, _FIRST_LINES = 64, 4
_BATCH_SIZE = _BATCH + 1
_COLUMNS_AT_ONCE = 8 * FOLD_WIDTH
LARGEST_INTEGER = 1448  # the squared gaps of that many columns then sum to less than 2^31
SPARE = 8  # unused places at the end of a pool, which keep threads off each other's cache lines


@helper
def _ordered(cost: Any) -> Any:
    """Return the upper bits of a key with this cost."""
    bits = int64(float_bits(cost))
    return (bits ^ ((bits >> 31) & 0x7FFFFFFF)) >> 1 << COST_SHIFT


@helper
def _prefetch_row(table: Array, row: Any, first_line: Any, end_line: Any) -> None:
    """Prefetch a range of the cache lines of a row. Only the CPU may call this."""
    step = 64 // table.itemsize
    for column in range(first_line * step, min(end_line * step, width(table)), step):
        prefetch(table[uint32(row)], column)


@helper
def _key(
    table: Array,
    offsets: Array,
    columns: Array,
    marks: Array,
    alone: Any,
    u: Any,
    v: Any,
    worst: Any,
) -> Any:
    """Return the key of `v` for `u`, or any key above `worst` if it is that bad.

    For sparse points, `alone` is the cost from `u` to the origin, and `marks` holds its columns.
    """
    cost = float32(0)
    if SPARSE:
        total = float64(0)
        for entry in range(offsets[v] + lane(), offsets[v + 1], LANES):
            match = entry_of(marks, columns, offsets[u], offsets[u + 1], columns[uint64(entry)])
            value = float64(table[uint64(max(match, 0)), 0]) * float64(match >= 0)
            total += term_of(value, table[uint64(entry), 0], 1.0) - term_of(value, 0.0, 1.0)
        cost = float32(alone + team_sum(total))
    else:
        cost = fold_rows(table, u, v, 0, min(width(table), _COLUMNS_AT_ONCE), TERM)
        first = int64(_COLUMNS_AT_ONCE)
        while first < width(table):
            if TERM != NEGATED_PRODUCT:
                if _ordered(cost) > worst:
                    break
            cost += fold_rows(table, u, v, first, min(first + _COLUMNS_AT_ONCE, width(table)), TERM)
            first += _COLUMNS_AT_ONCE
    return _ordered(cost) | (v << ROW_SHIFT) | _FLAGS


@helper
def _insert(pool: Array, size: Any, key: Any) -> Any:
    """Insert a key into the sorted `pool[:size]`, and return its place.

    If its row is there already, return `-1 - place` instead. The whole team must call this.
    """
    votes = int64(0)
    for i in range(lane(), size, LANES):
        held = pool[uint64(i)]
        votes += int64(held < key) - (
            int64((held ^ key) >> ROW_SHIFT & ROW_MASK == 0) * (i + 1) << 32
        )
    place = team_sum(votes)
    if place < 0:
        return place >> 32
    for top in range(size - 1, place, -LANES):
        moved = pool[uint64(max(top - lane() - 1, 0))]
        team_barrier()
        if top - lane() > place:
            pool[uint64(top - lane())] = moved
    team_barrier()
    if (lane() == 0) & (place < size):
        pool[uint64(place)] = key
    team_barrier()
    return place


@kernel("team")
def search(
    start: int,
    stop: int,
    jobs: Array,
    pools: Array,
    all_seen: Array,
    all_marks: Array,
    per_job: int,
    table: Array,
    offsets: Array,
    columns: Array,
    asking: Array,
    skips_itself: bool,
    candidates: Array,
    firsts: Array,
    count: int,
    degree: int,
    flags: int,
    lists: Array,
) -> None:
    """Improve `lists[i]`, which belongs to the point `asking[i]`.

    If `degree` is 0, the point tries `count` rows of `candidates` from `firsts[i]` on. Otherwise
    `candidates` is a graph with that many edges for each point, each stored as twice its row plus 1
    if it is new. The point then tries the edges of the best points that it knows, until it has done
    so for all in its pool. `flags` are set on the keys that it starts with.
    """
    rows = team_array(int32(0), _BATCH_SIZE)
    keys = team_array(int64(0), _BATCH_SIZE)
    size = width(pools) - SPARE
    mask = width(all_seen) - 1
    for slot in range(start + team(), stop, teams()):
        pool = pools[slot]
        seen = all_seen[slot]  # it may forget, since a key that comes twice changes nothing
        marks = all_marks[slot]
        job = next_job(jobs)
        while job >= 0:
            for i in range(job * per_job, min((job + 1) * per_job, int64(len(asking)))):
                u = int64(asking[i])
                stamp = (i + 1) << 32
                for place in range(lane(), size, LANES):
                    key = int64(EMPTY)
                    if place < width(lists):
                        key = lists[i, place]
                    if key != EMPTY:
                        key |= flags | _PENDING
                        row = key >> ROW_SHIFT & ROW_MASK
                        seen[uint64(row & mask)] = stamp | row
                    pool[place] = key
                alone = float64(0)
                if SPARSE:
                    mark(marks, columns, offsets[u], offsets[u + 1])
                    for entry in range(offsets[u] + lane(), offsets[u + 1], LANES):
                        alone += term_of(table[entry, 0], 0.0, 1.0)
                    alone = team_sum(alone)
                elif LANES == 1:
                    _prefetch_row(table, asking[min(i + 1, len(asking) - 1)], 0, 64)
                team_barrier()
                barred = int64(-1)
                if skips_itself:
                    barred = u
                at = int64(0)
                if degree == 0:
                    at = int64(firsts[i])
                end = at + count
                cursor = int64(0)
                needed = int64(0)
                while True:
                    if at >= end:
                        while (cursor < size) & (pool[uint64(cursor)] & _PENDING == 0):
                            cursor += 1
                        if (cursor == size) | (degree == 0):
                            break
                        key = pool[uint64(cursor)]
                        team_barrier()
                        if lane() == 0:
                            pool[uint64(cursor)] = key ^ _PENDING
                        at = (key >> ROW_SHIFT & ROW_MASK) * degree
                        end = at + degree
                        needed = 1 - (key & FRESH)  # it has seen this neighbour's old edges before
                        if LANES == 1:
                            soon = (pool[uint64(cursor + 1)] >> ROW_SHIFT & ROW_MASK) * degree
                            prefetch(candidates, soon)
                            prefetch(candidates, soon + 16)
                    n_rows = int64(0)
                    last = min(at + _BATCH, end)
                    for some in range(at, last, LANES):
                        edge = int64(candidates[uint64(min(some + lane(), last - 1))])
                        row = edge >> int64(degree > 0)
                        is_new = (edge & needed == needed) & (some + lane() < last)
                        is_new &= (seen[uint64(row & mask)] != (stamp | row)) & (row != barred)
                        is_new &= row >= 0
                        seen[uint64(row & mask & -int64(is_new))] = (stamp | row) & -int64(is_new)
                        n_rows = push(rows, n_rows, is_new, row)
                    at = last
                    team_barrier()
                    if LANES == 1:
                        if not SPARSE:
                            for j in range(n_rows):
                                for line in range(_FIRST_LINES):
                                    prefetch(table[uint32(rows[j])], line * (64 // table.itemsize))
                    worst = pool[uint64(size - 1)]
                    limit = int64(EMPTY)  # a neighbour's neighbour is too near to give up on early
                    if degree == 0:
                        limit = worst
                    n_keys = int64(0)
                    for j in range(n_rows):
                        if LANES == 1:
                            if not SPARSE:
                                _prefetch_row(table, rows[min(j + 2, n_rows - 1)], _FIRST_LINES, 16)
                        key = _key(table, offsets, columns, marks, alone, u, int64(rows[j]), limit)
                        if lane() == 0:
                            keys[n_keys] = key
                        n_keys += int64(key < worst)
                    team_barrier()
                    for j in range(n_keys):
                        place = _insert(pool, size, keys[j])
                        if place >= 0:
                            cursor = min(cursor, place)
                    allow_interrupt(n_rows * width(table))
                    team_barrier()
                for place in range(lane(), width(lists), LANES):
                    lists[i, place] = pool[place] & ~_PENDING
                team_barrier()
            job = next_job(jobs)


@kernel("lane")
def list_reverse(
    start: int, stop: int, lists: Array, is_filling: bool, places: Array, reverse: Array
) -> None:
    """Count how many points list each point, or add their keys at its place in `reverse`."""
    for u in range(start + worker(), stop, workers()):
        for j in range(width(lists)):
            key = lists[u, j]
            if key != EMPTY:
                place = atomic_add(places, key >> ROW_SHIFT & ROW_MASK, 1)
                if is_filling:
                    reverse[place] = (key & ~(ROW_MASK << ROW_SHIFT)) | (u << ROW_SHIFT)


@kernel("team")
def merge_reverse(
    start: int,
    stop: int,
    jobs: Array,
    pools: Array,
    per_job: int,
    bounds: Array,
    reverse: Array,
    lists: Array,
    graph: Array,
) -> None:
    """Add the points that list each point to its own list, and make the best its graph's edges.

    An edge is new if it is fresh at both ends. `_PENDING` marks the keys that only `reverse` has.
    """
    size = width(pools) - SPARE
    for slot in range(start + team(), stop, teams()):
        pool = pools[slot]
        job = next_job(jobs)
        while job >= 0:
            for u in range(job * per_job, min((job + 1) * per_job, int64(len(graph)))):
                for place in range(lane(), size, LANES):
                    key = int64(EMPTY)
                    if place < width(lists):
                        key = lists[u, place]
                    pool[place] = key
                team_barrier()
                for entry in range(bounds[u], bounds[u + 1]):
                    key = reverse[uint64(entry)] | _PENDING
                    if key & ~_FLAGS <= pool[uint64(size - 1)]:
                        place = _insert(pool, size, key)
                        if (place < 0) & (lane() == 0):
                            pool[-1 - place] &= key | ~_FLAGS
                        team_barrier()
                for place in range(lane(), size, LANES):
                    key = pool[place]
                    if place < width(lists):
                        lists[u, place] = (key & ~_FLAGS) | ((key & _PENDING) >> 1)
                    if place < width(graph):
                        edge = (key >> ROW_SHIFT & ROW_MASK) * 2 + (key & FRESH)
                        graph[u, place] = edge * int64(key != EMPTY) - int64(key == EMPTY)
                team_barrier()
            job = next_job(jobs)
