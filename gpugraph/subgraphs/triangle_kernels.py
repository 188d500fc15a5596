"""Kernels that count the triangles at each node, and that sum over the triangles on each edge.

Nodes are ranked by degree, and each edge is handled by scanning the row of its lower end, which is
the shorter row. A work queue hands out equal tiles of entries, so several teams share a hub.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    atomic_add,
    int64,
    lane,
    like,
    prefetch,
    team,
    team_sum,
    teams,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.binary_search import last_not_above, position_of
from gpugraph.kernels.degree_order import Ranked
from gpugraph.kernels.work_queue import entry_of, mark, marks_size, next_job, share_jobs

_TILE = {1: 1024, 32: 32}  # entries per job, keyed by the number of lanes in a team
_ROWS_AHEAD = 6


@helper
def _count_with_marks(
    offsets: Array,
    indices: Array,
    node: Any,
    first: Any,
    end: Any,
    middle: Any,
    marks: Array,
    counts: Array,
) -> Any:
    """Count the triangles whose middle node is `node`, using an array of marks (for the CPU).

    The higher neighbours of `node` are marked with 1, and each visit adds 2 to a mark. The lowest
    bit thus tells whether a visit closes a triangle, and the other bits count the visits. This
    needs no branch in the inner loop.
    """
    top = offsets[uint64(node + 1)]
    for entry in range(middle, top):
        marks[uint32(indices[uint64(entry)])] = 1
    total = int64(0)
    work = int64(0)
    for entry in range(first, end):
        prefetch(indices, offsets[indices[uint64(min(entry + _ROWS_AHEAD, end - 1))] + 1] - 8)
        prefetch(offsets, indices[uint64(min(entry + 2 * _ROWS_AHEAD, end - 1))] + 1)
        low = uint32(indices[uint64(entry)])
        place = uint64(offsets[low + 1] - 1)
        count = int64(0)
        while indices[place] > node:
            seen = marks[uint32(indices[place])]
            marks[uint32(indices[place])] = seen + 2
            count += seen & 1
            place -= uint64(1)
        if count:
            atomic_add(counts, low, count)
        total += count
        work += offsets[low + 1] - int64(place)
    allow_interrupt(work)
    for entry in range(middle, top):
        high = uint32(indices[uint64(entry)])
        if marks[high] > 1:
            atomic_add(counts, high, marks[high] >> 1)
        marks[high] = 0
    return total


@helper
def _count_by_search(
    offsets: Array, middles: Array, indices: Array, node: Any, first: Any, end: Any, counts: Array
) -> Any:
    """Count the triangles whose middle node is `node`, using binary search (for the GPU)."""
    total = int64(0)
    for entry in range(first, end):
        low = indices[entry]
        count = int64(0)
        for place in range(offsets[low + 1] - 1 - lane(), middles[low] - 1, -LANES):
            high = indices[place]
            if high <= node:
                break
            if position_of(indices, middles[node], offsets[node + 1], high) >= 0:
                atomic_add(counts, high, 1)
                count += 1
        count = team_sum(count)
        if (lane() == 0) & (count > 0):
            atomic_add(counts, low, count)
        total += count
    return total


@kernel("team")
def _count_triangles(
    start: int,
    stop: int,
    jobs: Array,
    marks: Array,
    tile: int,
    offsets: Array,
    middles: Array,
    indices: Array,
    counts: Array,
) -> None:
    """Find each triangle once, from its middle node, by scanning the row of its lowest node."""
    for slot in range(start + team(), stop, teams()):
        job = next_job(jobs)
        while job >= 0:
            node = last_not_above(offsets, 0, len(middles), job * tile)
            while offsets[node] < min((job + 1) * tile, len(indices)):
                first = max(offsets[node], job * tile)
                end = min(middles[node], (job + 1) * tile)
                if first < end:
                    if LANES == 1:
                        total = _count_with_marks(
                            offsets, indices, node, first, end, middles[node], marks[slot], counts
                        )
                    else:
                        total = _count_by_search(
                            offsets, middles, indices, node, first, end, counts
                        )
                    if (lane() == 0) & (total > 0):
                        atomic_add(counts, node, total)
                node += 1
            job = next_job(jobs)


def count_triangles(graph: Ranked) -> Array:
    """Return the number of triangles at each node, in the graph's original order of rows."""
    matrix, backend, xp = graph.matrix, graph.matrix.backend, graph.matrix.backend.xp
    tile, counts = _TILE[backend.lanes], backend.zeros(matrix.n_rows, xp.int64)
    jobs, scratch = -(-matrix.n_entries // tile), [(marks_size(matrix), xp.int32)]
    share_jobs(backend, _count_triangles, jobs, scratch, tile, *graph.arrays, counts)
    return xp.take(counts, graph.ranks)


@kernel("team")
def _sum_over_triangles(
    start: int,
    stop: int,
    jobs: Array,
    marks: Array,
    tile: int,
    offsets: Array,
    middles: Array,
    indices: Array,
    mirrors: Array,
    near: Array,
    far: Array,
    out: Array,
) -> None:
    """Compute the sums for both entries of an edge in one scan of the shorter of its two rows."""
    for slot in range(start + team(), stop, teams()):
        marked = int64(-1)
        job = next_job(jobs)
        while job >= 0:
            node = last_not_above(offsets, 0, len(middles), job * tile)
            while offsets[node] < min((job + 1) * tile, len(indices)):
                first = offsets[node]
                end = offsets[node + 1]
                for entry in range(max(first, job * tile), min(middles[node], (job + 1) * tile)):
                    if marked != node:
                        mark(marks[slot], indices, first, end)
                        marked = node
                    prefetch(indices, offsets[indices[uint64(min(entry + _ROWS_AHEAD, end - 1))]])
                    low = uint32(indices[uint64(entry)])
                    allow_interrupt(offsets[low + 1] - offsets[low])
                    down = like(out, 0)
                    up = like(out, 0)
                    for theirs in range(offsets[low] + lane(), offsets[low + 1], LANES):
                        ours = entry_of(marks[slot], indices, first, end, indices[uint64(theirs)])
                        if ours >= 0:
                            down += near[uint64(ours)] * far[uint64(theirs)]
                            up += near[uint64(theirs)] * far[uint64(ours)]
                    down = team_sum(down)
                    up = team_sum(up)
                    if lane() == 0:
                        out[uint64(entry)] = down
                        if up:
                            out[uint64(mirrors[uint64(entry)])] = up
                node += 1
            job = next_job(jobs)


def sum_over_triangles(graph: Ranked, mirrors: Array, near: Array, far: Array) -> Array:
    """For each entry `(x, a)`, sum `near(x, b) * far(a, b)` over the common neighbours `b`."""
    matrix, backend, xp = graph.matrix, graph.matrix.backend, graph.matrix.backend.xp
    tile, out = _TILE[backend.lanes], backend.zeros(matrix.n_entries, near.dtype)
    jobs, scratch = -(-matrix.n_entries // tile), [(marks_size(matrix), xp.int64)]
    args = tile, *graph.arrays, mirrors, near, far, out
    share_jobs(backend, _sum_over_triangles, jobs, scratch, *args)
    return out
