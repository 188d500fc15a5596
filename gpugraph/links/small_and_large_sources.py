"""The top `k` by a local score, for sources with very few or very many paths of two edges.

A team with a dense accumulator suits neither. A small source fits in a hash table in the team's
scratch space, so a GPU can run as many teams as it has room for. A large source would keep one team
busy long after the others have finished, so all teams share its paths.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    atomic_add,
    compare_and_swap,
    float64,
    int32,
    int64,
    lane,
    team,
    team_array,
    team_barrier,
    teams,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.heaps import offer_each
from gpugraph.kernels.level_search import row_length
from gpugraph.links.overlap_kernels import (
    LOW_BITS,
    LOW_MASK,
    score_of,
)
from gpugraph.links.overlap_sums import BARRED, WORDS, offer_all, overlap_in, set_own, share_of

SLOTS = 512  # of a hash table, which is at most half full
_EMPTY = -1


@helper
def _slot_of(nodes: Any, mask: Any, node: Any) -> Any:
    """Find or claim the slot of `node` in the team's hash table."""
    slot = (int64(node) * 0x9E3779B1 >> 16) & mask
    while True:
        held = int32(_EMPTY)
        if LANES == 1:
            held = nodes[slot]
            if held == _EMPTY:
                nodes[slot] = node
        else:
            held = compare_and_swap(nodes, slot, _EMPTY, node)
        if (held == _EMPTY) | (held == node):
            break
        slot = (slot + 1) & mask
    return slot


@kernel("team")
def best_of_small(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    end_offsets: Array,
    ends: Array,
    shares: Array,
    form: int,
    sizes: Array,
    chosen: Array,
    sources: Array,
    costs: Array,
    rows: Array,
) -> None:
    """Serve the `chosen` sources, each of which meets at most `sizes[i]` nodes."""
    nodes = team_array(int32(0), SLOTS)
    sums = team_array(int64(0), SLOTS)
    for item in range(start + team(), stop, teams()):
        i = chosen[item]
        source = int64(sources[i])
        first = int64(offsets[source])
        degree = int64(offsets[source + 1]) - first
        slots = int64(LANES)
        while slots < 2 * sizes[i]:
            slots *= 2
        team_barrier()
        for slot in range(lane(), slots, LANES):
            nodes[slot] = _EMPTY
            sums[slot] = 0
        team_barrier()
        for entry in range(first, first + degree):
            middle = indices[entry]
            for place in range(end_offsets[middle] + lane(), int64(end_offsets[middle + 1]), LANES):
                found = _slot_of(nodes, slots - 1, ends[place])
                sums[found] += share_of(shares, middle)
            team_barrier()
        for entry in range(first + lane(), first + degree + 1, LANES):
            own = source
            if entry < first + degree:
                own = int64(indices[entry])
            sums[_slot_of(nodes, slots - 1, own)] = 0
        team_barrier()
        for slot in range(lane(), slots, LANES):
            cost = float64(0)
            if sums[slot] > 0:
                length = row_length(offsets, nodes[slot])
                cost = -score_of(form, overlap_in(sums[slot]), degree, length)
            offer_each(costs[i], rows[i], cost < 0, cost, int64(nodes[slot]))


@kernel("team")
def add_paths_of_large(
    start: int,
    stop: int,
    middles: Array,
    owners: Array,
    end_offsets: Array,
    ends: Array,
    shares: Array,
    all_sums: Array,
) -> None:
    """Add the row of each node of `middles` to the accumulator of the source that it leads from."""
    for item in range(start + team(), stop, teams()):
        middle = middles[item]
        sums = all_sums[owners[item]]
        share = share_of(shares, middle)
        for entry in range(end_offsets[middle] + lane(), int64(end_offsets[middle + 1]), LANES):
            at = int64(ends[entry]) * WORDS
            if WORDS == 2:
                atomic_add(sums, at, share >> LOW_BITS)
                atomic_add(sums, at + 1, share & LOW_MASK)
            else:
                atomic_add(sums, at, share)


@kernel("team")
def best_of_large(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    form: int,
    all_sums: Array,
    chosen: Array,
    sources: Array,
    costs: Array,
    rows: Array,
) -> None:
    for item in range(start + team(), stop, teams()):
        i = chosen[item]
        source = int64(sources[i])
        first = int64(offsets[source])
        end = int64(offsets[source + 1])
        set_own(all_sums[item], source, indices, first, end, BARRED)
        offer_all(all_sums[item], offsets, form, end - first, costs[i], rows[i])
