"""Kernels that find the top `k` non-neighbours of each source by a local score.

The overlaps of a source are one row of `A^2`. As in Gustavson's sparse matrix product, a team adds
up the source's paths of two edges in its own dense accumulator, `sums`. It then moves the best
nodes into the source's heap and clears the accumulator, so `A^2` is never stored. Teams take the
sources from a work queue, those with the most paths first.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    count_bits,
    float64,
    int64,
    lane,
    lane_array,
    like,
    team,
    team_barrier,
    team_first,
    team_sum,
    team_votes,
    teams,
    uint32,
    uint64,
    width,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.heaps import offer_each
from gpugraph.kernels.level_search import group_max, row_length
from gpugraph.kernels.work_queue import next_job, push
from gpugraph.links.overlap_kernels import (
    ATTACHMENT,
    LOW_BITS,
    LOW_MASK,
    SALTON,
    SIMPSON,
)
from gpugraph.links.overlap_sums import (
    BARRED,
    WORDS,
    add_to,
    cost_of,
    first_word_of,
    offer_all,
    reset,
    set_own,
    share_of,
)

_STEPS_PER_SEARCH = 16
_BURST = 8  # how many sums each lane of a GPU loads at once


@helper
def _add_burst(
    sums: Array, met: Array, count: Any, ends: Array, first: Any, end: Any, share: Any
) -> Any:
    """Add `share` to the sums of up to `_BURST` entries for each lane of a GPU's warp.

    All loads come before any store, so the warp waits for memory once per burst and not once per
    entry. This matters because a launch takes as long as the warp with the largest source.
    """
    nodes = lane_array(like(ends, 0), _BURST)
    words = lane_array(like(sums, 0), _BURST * WORDS)
    for k in range(_BURST):
        nodes[k] = ends[min(first + k * LANES + lane(), end - 1)]
    for k in range(_BURST):
        for word in range(WORDS):
            words[k * WORDS + word] = sums[int64(nodes[k]) * WORDS + word]
    total = count
    for k in range(_BURST):
        inside = first + k * LANES + lane() < end
        if inside:
            if WORDS == 2:
                sums[int64(nodes[k]) * 2] = words[2 * k] + (share >> LOW_BITS)
                sums[int64(nodes[k]) * 2 + 1] = words[2 * k + 1] + (share & LOW_MASK)
            else:
                sums[nodes[k]] = words[k] + share
        if (count >= 0) & (first + k * LANES < end):
            total = push(met, total, inside & (words[k * WORDS] == 0), nodes[k])
    return total


@helper
def _add_row(
    sums: Array, met: Array, count: Any, ends: Array, first: Any, end: Any, share: Any
) -> Any:
    """Add `share` to the sum of each node in `ends[first:end]`, and return the length of `met`.

    `met` holds `count` nodes so far, and the nodes reached for the first time are appended to it. A
    negative `count` means that no list is kept.
    """
    total = count
    if LANES > 1:
        for base in range(first, end, _BURST * LANES):
            total = _add_burst(sums, met, total, ends, base, end, share)
    elif count < 0:
        for entry in range(first, end):
            add_to(sums, uint32(ends[uint64(entry)]), share)
    else:
        for entry in range(first, end):
            node = uint32(ends[uint64(entry)])
            fresh = first_word_of(sums, node) == 0
            add_to(sums, node, share)
            total = push(met, total, fresh, node)
    team_barrier()
    return total


@helper
def _add_paths(
    sums: Array,
    met: Array,
    middles: Array,
    first: Any,
    end: Any,
    end_offsets: Array,
    ends: Array,
    shares: Array,
    form: Any,
    tie_order: Array,
    tied_needed: Any,
    shortest_hub: Any,
    most_listed: Any,
) -> Any:
    """Add a source's paths of two edges to `sums`, and list the nodes that they reach in `met`.

    Return the length of the list, or -1 if there are so many paths that no list was kept.

    All nodes that are reached only through the same hub have the same overlap, and only the first
    `tied_needed` of them in `tie_order` can win. So if one hub's row is far longer than all the
    others together, only those are read. The other listed nodes are looked up in that row by binary
    search.
    """
    paths = int64(0)
    longest = int64(0)
    for entry in range(first + lane(), end, LANES):
        length = row_length(end_offsets, middles[uint64(entry)])
        paths += length
        longest = max(longest, (length << 32) | int64(middles[uint64(entry)]))
    paths = team_sum(paths)
    longest = group_max(longest, int64(LANES))
    hub = int64(-1)
    if (
        max(_STEPS_PER_SEARCH * (paths - (longest >> 32) + tied_needed), shortest_hub)
        < longest >> 32
    ):
        hub = longest & 0xFFFFFFFF
    count = int64(0)
    if (hub < 0) & (paths > most_listed):
        count = int64(-1)
    for entry in range(first, end):
        middle = int64(middles[uint64(entry)])
        low = int64(end_offsets[uint64(middle)])
        high = int64(end_offsets[uint64(middle + 1)])
        if (middle != hub) & (share_of(shares, middle) > 0):
            count = _add_row(sums, met, count, ends, low, high, share_of(shares, middle))
    allow_interrupt(paths - (longest >> 32) * int64(hub >= 0))
    if hub >= 0:
        for place in range(lane(), count, LANES):
            node = met[uint64(place)]
            if position_of(ends, end_offsets[hub], end_offsets[hub + 1], node) >= 0:
                add_to(sums, node, share_of(shares, hub))
        team_barrier()
        # The overlap coefficient ties for all high degrees, and then the earliest nodes win.
        for turn in range(1 + int64(form == SIMPSON)):
            for base in range(0, tied_needed, LANES):
                at = end_offsets[hub] + min(base + lane(), tied_needed - 1)
                tied = int64(tie_order[at]) + turn * int64(ends[at] - tie_order[at])
                fresh = (base + lane() < tied_needed) & (first_word_of(sums, tied) == 0)
                team_barrier()
                if fresh:
                    add_to(sums, tied, share_of(shares, hub))
                count = push(met, count, fresh, tied)
                team_barrier()
    return count


@helper
def _offer_first(
    sums: Array, order: Array, offsets: Array, form: Any, degree: Any, costs: Array, rows: Array
) -> None:
    """Fill the heap for preferential attachment, from the first eligible nodes of `order`.

    `order` is sorted by decreasing degree, so no later node can score higher.
    """
    taken = int64(0)
    for base in range(0, len(order), LANES):
        node = int64(order[uint64(min(base + lane(), len(order) - 1))])
        wanted = False
        cost = float64(0)
        if base + lane() < len(order):
            wanted = first_word_of(sums, node) != BARRED
            cost = cost_of(sums, offsets, form, degree, node)
            reset(sums, node, 0)
        offer_each(costs, rows, wanted, cost, node)
        taken += count_bits(team_votes(wanted))
        if taken >= len(rows):
            break
    team_barrier()


@helper
def _offer_listed(
    sums: Array,
    met: Array,
    count: Any,
    offsets: Array,
    form: Any,
    degree: Any,
    costs: Array,
    rows: Array,
) -> None:
    """Offer the first `count` nodes of `met` to the heap, and clear their sums."""
    per_degree = float64(0)  # with this bound on the squared overlap, few cosines need their root
    for base in range(0, count, LANES):
        node = int64(met[uint64(min(base + lane(), count - 1))])
        wanted = False
        cost = float64(0)
        if base + lane() < count:
            word = float64(first_word_of(sums, node))
            wanted = word * word > per_degree * float64(row_length(offsets, node))
            wanted &= word > 0
            if wanted:
                cost = cost_of(sums, offsets, form, degree, node)
            reset(sums, node, 0)
        if team_first(wanted) >= 0:
            offer_each(costs, rows, wanted, cost, node)
            if form == SALTON:
                per_degree = costs[0] * costs[0] * float64(degree) * 0.999999


@kernel("team")
def find_best(
    start: int,
    stop: int,
    jobs: Array,
    all_sums: Array,
    all_met: Array,
    offsets: Array,
    indices: Array,
    end_offsets: Array,
    ends: Array,
    shares: Array,
    form: int,
    order: Array,
    shortest_hub: int,
    most_listed: int,
    chosen: Array,
    sources: Array,
    costs: Array,
    rows: Array,
) -> None:
    for slot in range(start + team(), stop, teams()):
        sums = all_sums[slot]
        met = all_met[slot]
        job = next_job(jobs)
        while job >= 0:
            i = chosen[job]
            source = int64(sources[i])
            first = int64(offsets[source])
            end = int64(offsets[source + 1])
            degree = end - first
            count = int64(0)
            if form != ATTACHMENT:
                tied_needed = width(rows) + degree + 1
                count = _add_paths(
                    sums,
                    met,
                    indices,
                    first,
                    end,
                    end_offsets,
                    ends,
                    shares,
                    form,
                    order,
                    tied_needed,
                    shortest_hub,
                    most_listed,
                )
            set_own(sums, source, indices, first, end, BARRED)
            if form == ATTACHMENT:
                _offer_first(sums, order, offsets, form, degree, costs[i], rows[i])
            elif count < 0:
                offer_all(sums, offsets, form, degree, costs[i], rows[i])
            else:
                _offer_listed(sums, met, count, offsets, form, degree, costs[i], rows[i])
            set_own(sums, source, indices, first, end, 0)
            job = next_job(jobs)
