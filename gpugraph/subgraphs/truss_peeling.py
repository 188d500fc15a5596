"""The k-truss by parallel peeling of edges (after Kabir and Madduri, 2017).

An edge's support is the number of its triangles. Each step removes the queued edges, takes their
triangles from the other edges' support, and queues those whose support becomes too low. If two
edges of a triangle go in the same step, the one with the lower number updates the third.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import LANES, atomic_add, int32, int64, lane, lane_array, uint64
from gpugraph.backend.kernel import helper
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.degree_order import Ranked, mirror_entries
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.level_search import (
    BUFFER,
    DONE,
    EDGES,
    END,
    HEAD,
    STEP,
    TAIL,
    allow_interrupt_at,
    append,
    end_step,
    new_state,
    open_level,
    planned_group,
    row_length,
    run_search,
    search_kernel,
)
from gpugraph.subgraphs.triangle_kernels import sum_over_triangles

_NEVER = 2**31 - 1  # the step in which an edge of the truss is removed


@helper
def _plan(now: Array) -> None:
    open_level(now)
    now[DONE] = now[HEAD] == now[TAIL]


@helper
def _step(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    edge_of: Array,
    lows: Array,
    highs: Array,
    needed: Any,
    support: Array,
    removed_in: Array,
    queue: Array,
) -> None:
    found = lane_array(int32(0), BUFFER)
    count = int64(0)
    work = int64(0)
    group = planned_group(now)
    step = now[STEP]
    stride = parts * (LANES // group)
    for place in range(now[HEAD] + part + parts * (lane() // group), now[TAIL], stride):
        allow_interrupt_at(place)
        edge = queue[uint64(place)]
        low = int64(lows[edge])
        high = int64(highs[edge])
        # Without a triangle left, which is so for most edges, there is nothing to update.
        end = offsets[low + 1] * int64(support[edge] > 0)
        for entry in range(offsets[low] + (lane() & (group - 1)), end, group):
            ours = edge_of[uint64(entry)]
            across = int64(-1)
            if removed_in[ours] >= step:
                across = position_of(indices, offsets[high], offsets[high + 1], indices[entry])
            if across >= 0:
                theirs = edge_of[uint64(across)]
                for turn in range(2):
                    one = ours + turn * (theirs - ours)
                    other = ours + theirs - one
                    stays = removed_in[one] > step
                    if stays & (removed_in[other] >= step + int64(other < edge)):
                        if atomic_add(support, one, -1) == needed:
                            removed_in[one] = step + 1
                            work += row_length(offsets, lows[one])
                            count = append(now, queue, found, count, int32(one))
    end_step(now, queue, found, count, work)


_PEELING = search_kernel("_peel_edges", _plan, _step)


def truss_edges(graph: Ranked, needed: int) -> tuple[Array, Array]:
    """Return the ranks of the ends of the edges that keep `needed` triangles among themselves."""
    matrix, backend, xp = graph.matrix, graph.matrix.backend, graph.matrix.backend.xp
    if matrix.n_entries // 2 >= _NEVER:
        raise ValueError("a truss takes fewer than 2^31 edges; take a core of the graph first")
    rows, mirrors = entry_rows(matrix), mirror_entries(graph)
    is_upward = rows < matrix.indices
    lows, highs = rows[is_upward], matrix.indices[is_upward]
    numbers = xp.cumulative_sum(xp.astype(is_upward, xp.int32), dtype=xp.int32) - 1
    edge_of = xp.where(is_upward, numbers, xp.take(numbers, mirrors))
    ones = backend.full(matrix.n_entries, 1, xp.int64)
    support = xp.astype(sum_over_triangles(graph, mirrors, ones, ones)[is_upward], xp.int32)
    del rows, mirrors, numbers, ones
    first = xp.astype(xp.nonzero(support < needed)[0], xp.int32)
    removed_in = xp.where(support < needed, 1, xp.full_like(support, _NEVER))
    if count := first.shape[0]:
        queue, state = xp.concat([first, xp.zeros_like(lows[count:])]), new_state(backend, 1)
        state[0, END] = count
        state[0, EDGES] = count * matrix.mean_row_length
        tables = {"support": support, "removed_in": removed_in, "queue": queue}
        ends = {"edge_of": edge_of, "lows": lows, "highs": highs}
        run_search(_PEELING, matrix, state, cost=8, needed=needed, **tables, **ends)
    return lows[removed_in == _NEVER], highs[removed_in == _NEVER]
