"""Counting triangles in a graph's own order of nodes, which is fastest if it has no hubs.

Each triangle is found from its last node. Ranking by degree bounds the work at hubs, but on a mesh
or a road network it would take far longer than the count.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    atomic_add,
    int64,
    lane,
    prefetch,
    team,
    teams,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.csr import LARGEST_INT32_OFFSET, Csr
from gpugraph.kernels.work_queue import marks_size, next_job, share_jobs

_TILE = {1: 1024, 32: 4}  # nodes per job, keyed by the number of lanes in a team
_MOST_PATHS_PER_ENTRY = 96  # of two edges; with more, ranking by degree pays


@helper
def _tally(offsets: Array, indices: Array, node: Any, tallies: Array) -> None:
    """Count the triangles whose last node is `node`, in the thread's own `tallies` (for the CPU).

    The lowest bit of a tally marks an earlier neighbour of `node`, and the others hold the count.
    """
    first = uint64(offsets[uint64(node)])
    last = uint64(offsets[uint64(node + 1)])
    end = first + uint64(1)
    if end >= last or indices[end] >= node:
        return
    tallies[uint32(indices[first])] |= 1
    total = int64(0)
    while end < last and indices[end] < node:
        middle = uint32(indices[end])
        prefetch(indices, offsets[uint32(indices[min(end + uint64(2), last - uint64(1))])])
        place = uint64(offsets[middle])
        count = int64(0)
        while uint32(indices[place]) < middle:  # it ends, since the row holds `node`
            found = (tallies[uint32(indices[place])] & 1) << 1
            tallies[uint32(indices[place])] += found
            count += found
            place += uint64(1)
        tallies[middle] += count + 1
        total += count
        end += uint64(1)
    tallies[uint64(node)] += total
    while first < end:
        tallies[uint32(indices[first])] -= 1
        first += uint64(1)


@helper
def _count_by_search(offsets: Array, indices: Array, node: Any, counts: Array) -> None:
    """Count the triangles whose last node is `node`, using binary search (for the GPU)."""
    for entry in range(offsets[node] + 1 + lane(), int64(offsets[node + 1]), LANES):
        middle = indices[entry]
        if middle >= node:
            break
        place = int64(offsets[middle])
        count = int64(0)
        while indices[place] < middle:
            if position_of(indices, offsets[node], entry, indices[place]) >= 0:
                atomic_add(counts, indices[place], 1)
                count += 1
            place += 1
        if count > 0:
            atomic_add(counts, middle, count)
            atomic_add(counts, node, count)


@kernel("team")
def _count_in_order(
    start: int,
    stop: int,
    jobs: Array,
    tallies: Array,
    tile: int,
    offsets: Array,
    indices: Array,
    counts: Array,
) -> None:
    for slot in range(start + team(), stop, teams()):
        job = next_job(jobs)
        while job >= 0:
            end = min((job + 1) * tile, len(counts))
            for node in range(job * tile, end):
                if LANES == 1:
                    _tally(offsets, indices, node, tallies[slot])
                else:
                    _count_by_search(offsets, indices, node, counts)
            allow_interrupt(16 * int64(offsets[end] - offsets[job * tile]))
            job = next_job(jobs)
        if LANES == 1:
            for node in range(len(counts)):
                if tallies[slot, uint64(node)]:
                    atomic_add(counts, node, tallies[slot, uint64(node)] >> 1)


def has_no_hubs(matrix: Csr) -> bool:
    """Return whether `count_in_order` suits the matrix. Its tallies have 31 bits."""
    xp, entries = matrix.backend.xp, matrix.n_entries
    if entries > min(LARGEST_INT32_OFFSET, _MOST_PATHS_PER_ENTRY * matrix.n_rows):
        return False
    if entries == 0 or int(xp.max(lengths := matrix.row_lengths())) <= _MOST_PATHS_PER_ENTRY:
        return True
    lengths = xp.astype(lengths, xp.float32)
    return float(lengths @ lengths) <= _MOST_PATHS_PER_ENTRY * entries


def count_in_order(matrix: Csr) -> Array:
    """Return the number of triangles at each node of a symmetric matrix, ignoring its diagonal."""
    backend, xp = matrix.backend, matrix.backend.xp
    tile, counts = _TILE[backend.lanes], backend.zeros(matrix.n_rows, xp.int64)
    jobs, scratch = -(-matrix.n_rows // tile), [(marks_size(matrix), xp.int32)]
    args = tile, matrix.offsets, matrix.indices, counts
    share_jobs(backend, _count_in_order, jobs, scratch, *args, per_launch=jobs)
    return counts
