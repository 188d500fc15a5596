"""The bottom-up step of a breadth-first search, with a bitmap of the visited nodes.

An unvisited node that has a visited in-neighbour belongs to the next level. The bitmap is small
enough to stay in the cache. A search has two, side by side: a step reads one and writes the other.
"""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    count_bits,
    int32,
    int64,
    lane,
    lane_array,
    prefetch,
    team_votes,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import helper
from gpugraph.kernels.level_search import (
    BUFFER,
    STEP,
    allow_interrupt_at,
    append,
    end_step,
    flush,
    row_length,
)

UNSEEN = -1
_BITS = 32  # in a word; as many as a warp has lanes
_LOOKS = 4  # the neighbours of each waiting node that the CPU tests in one round
_ROWS_AHEAD = 24


def bitmaps(backend: Backend, searches: int, n: int) -> Array:
    return backend.empty((searches, 2 * -(-n // _BITS)), backend.xp.uint32)


@helper
def _first_word(now: Array, seen: Array, later: Any) -> Any:
    """Return where the bitmap begins that this step reads, or with `later == 1` that it writes."""
    return ((now[STEP] + later) & 1) * (len(seen) // 2)


@helper
def _is_seen(seen: Array, base: Any, node: Any) -> Any:
    return int64(seen[uint64(base + (int64(node) >> 5))] >> uint32(node & 31)) & 1


@helper
def pack_seen(
    now: Array, part: Any, parts: Any, offsets: Array, in_offsets: Array, level: Array, seen: Array
) -> None:
    """Fill the bitmap from the levels. Isolated nodes count as visited, so steps skip them."""
    words = len(seen) // 2
    base = _first_word(now, seen, 0)
    for word in range(words * part // parts, words * (part + 1) // parts):
        waiting = uint32(0)
        for bit in range(lane(), min(len(level) - word * _BITS, _BITS), LANES):
            node = word * _BITS + bit
            linked = offsets[uint64(node + 1)] != offsets[uint64(node)]
            linked |= in_offsets[uint64(node + 1)] != in_offsets[uint64(node)]
            waiting = uint32(
                waiting | uint32(linked & (level[uint64(node)] == UNSEEN)) << uint32(bit)
            )
        if LANES > 1:
            waiting = uint32(team_votes(waiting != 0))
        if lane() == 0:
            seen[uint64(base + word)] = ~waiting


@helper
def _look_in_rounds(
    offsets: Array, indices: Array, seen: Array, base: Any, nodes: Any, count: Any, found: Any
) -> Any:
    """List in `found` those of the `nodes` that have a visited neighbour, and return their number.

    Each round tests a few more neighbours of the nodes that are left. Unlike a loop that stops at
    the first hit, this has no branch for the CPU to mispredict.
    """
    hits = int64(0)
    left = count
    skipped = int64(0)
    while left > 0:
        kept = int64(0)
        for k in range(left):
            prefetch(indices, offsets[uint32(nodes[min(k + _ROWS_AHEAD, left - 1)])] + skipped)
            node = uint32(nodes[k])
            first = offsets[node] + skipped
            last = int64(offsets[node + 1]) - 1
            hit = int64(0)
            if first <= last:
                for look in range(_LOOKS):
                    hit |= _is_seen(seen, base, uint32(indices[uint64(min(first + look, last))]))
            found[hits] = node
            hits += hit
            nodes[kept] = node
            kept += (1 - hit) & int64(first + _LOOKS <= last)
        left = kept
        skipped += _LOOKS
    return hits


@helper
def step_up(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    in_offsets: Array,
    in_indices: Array,
    level: Array,
    queue: Array,
    seen: Array,
) -> None:
    """Take a bottom-up step, in which each unvisited node looks for an edge from the frontier."""
    found = lane_array(int32(0), BUFFER)
    count = int64(0)
    edges = int64(0)
    depth = int32(now[STEP])
    before = _first_word(now, seen, 0)
    after = _first_word(now, seen, 1)
    end = len(seen) // 2 * (part + 1) // parts
    if LANES == 1:
        nodes = lane_array(int32(0), BUFFER)
        waiting = int64(0)
        for word in range(len(seen) // 2 * part // parts, end):
            seen[uint64(after + word)] = seen[uint64(before + word)]
            bits = int64(seen[uint64(before + word)]) ^ 0xFFFFFFFF
            while bits:
                nodes[waiting] = word * _BITS + count_bits(uint64((bits - 1) & ~bits))
                waiting += 1
                bits &= bits - 1
            if (waiting + _BITS > BUFFER) | (word == end - 1):
                hits = _look_in_rounds(in_offsets, in_indices, seen, before, nodes, waiting, found)
                for k in range(hits):
                    node = uint32(found[k])
                    level[node] = depth
                    seen[uint64(after + (found[k] >> 5))] |= 1 << (found[k] & 31)
                    edges += row_length(offsets, node)
                flush(now, queue, found, hits)
                allow_interrupt_at(0)
                waiting = 0
    else:
        for word in range(len(seen) // 2 * part // parts, end):
            own = word * _BITS + lane()
            hit = _is_seen(seen, before, own)
            if hit == 0:
                for entry in range(in_offsets[own], in_offsets[own + 1]):
                    hit = _is_seen(seen, before, in_indices[entry])
                    if hit:
                        level[own] = depth
                        edges += row_length(offsets, own)
                        count = append(now, queue, found, count, own)
                        break
            votes = team_votes(hit != 0)
            if lane() == 0:
                seen[after + word] = votes
    end_step(now, queue, found, count, edges)
