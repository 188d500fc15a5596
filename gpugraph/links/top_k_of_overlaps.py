"""Kernels that find the top `k` non-neighbours of each source by a local score.

The overlaps of a source are one row of `A^2`. As in Gustavson's sparse matrix product, a team adds
up the source's paths of two edges in its own dense accumulator, `sums`. It then moves the best
nodes into the source's heap and clears the accumulator, so `A^2` is never stored. Teams take the
sources from a work queue, highest degree first.

Each sum is one word for a count, or two words for the fixed-point shares of `overlap_kernels`.
"""

from collections.abc import Callable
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
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.binary_search import is_among, position_of
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.heaps import BestNodes, offer_each
from gpugraph.kernels.level_search import group_max, row_length
from gpugraph.kernels.sparse_algebra import sorted_by_label, take_runs
from gpugraph.kernels.work_queue import next_job, push, share_jobs
from gpugraph.links.overlap_kernels import (
    ATTACHMENT,
    HIGH_UNIT,
    JACCARD,
    LOW_BITS,
    LOW_MASK,
    OVERLAP,
    SALTON,
    SHARES,
    SIMPSON,
    SORENSEN,
    score_of,
    sum_of_shares,
)

WORDS = constant()  # the number of words in each sum
SWEEP = constant()

_BARRED = -1  # as the first word of a sum, it marks a node that must not be recommended
_NODES_PER_PATH_TO_LIST = 8  # with fewer nodes per path, a full scan is faster than a list
_STEPS_PER_SEARCH, _SHORTEST_SORTED_HUB = 16, 1 << 12
_SWEEP = {1: 32, 32: 4}  # how many sums each lane tests before the team checks for a hit
_BURST = 8  # how many sums each lane of a GPU loads at once
_STEPS_PER_LAUNCH = 1 << 25  # per team; short launches let a GPU show progress and see Ctrl-C


@helper
def _add(sums: Array, node: Any, share: Any) -> None:
    at = uint64(node) * uint64(WORDS)
    if SHARES:
        sums[at] += share >> LOW_BITS
        sums[at + uint64(1)] += share & LOW_MASK
    else:
        sums[at] += 1


@helper
def _set(sums: Array, node: Any, first_word: Any) -> None:
    sums[uint64(node) * uint64(WORDS)] = first_word
    if SHARES:
        sums[uint64(node) * uint64(WORDS) + uint64(1)] = 0


@helper
def _first_word(sums: Array, node: Any) -> Any:
    return int64(sums[uint64(node) * uint64(WORDS)])


@helper
def _cost(sums: Array, offsets: Array, form: Any, degree: Any, node: Any) -> Any:
    """Return the negated score of `node`, for a source of the given `degree`."""
    overlap = float64(_first_word(sums, node))
    if SHARES:
        overlap = sum_of_shares(_first_word(sums, node), sums[uint64(int64(node) * WORDS + 1)])
    return -score_of(form, overlap, degree, row_length(offsets, node))


@helper
def _least_first_word(form: Any, degree: Any, worst_cost: Any) -> Any:
    """Return a lower bound on the first word of any sum that can still enter the heap.

    The bound holds whatever the candidate's degree is, so most nodes are rejected without reading
    their degree.
    """
    score = max(-worst_cost, 0.0) * 0.999999
    least = float64(0)
    if SHARES:
        least = score / HIGH_UNIT - float64(degree) - 1  # each term's low word may carry 1
    elif form == OVERLAP:
        least = score
    elif form == JACCARD:
        least = score * float64(degree)
    elif form == SORENSEN:
        least = score * float64(degree) / 2
    elif form == SALTON:
        least = score * score * float64(degree)
    return max(int64(least), int64(0)) + 1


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
            if SHARES:
                sums[int64(nodes[k]) * 2] = words[2 * k] + (share >> LOW_BITS)
                sums[int64(nodes[k]) * 2 + 1] = words[2 * k + 1] + (share & LOW_MASK)
            else:
                sums[nodes[k]] = words[k] + 1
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
            _add(sums, uint32(ends[uint64(entry)]), share)
    else:
        for entry in range(first, end):
            node = uint32(ends[uint64(entry)])
            fresh = _first_word(sums, node) == 0
            _add(sums, node, share)
            total = push(met, total, fresh, node)
    team_barrier()
    return total


@helper
def _share(shares: Array, node: Any) -> Any:
    share = int64(1)
    if SHARES:
        share = shares[uint64(node)]
    return share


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
        if (middle != hub) & (_share(shares, middle) > 0):
            count = _add_row(sums, met, count, ends, low, high, _share(shares, middle))
    allow_interrupt(paths - (longest >> 32) * int64(hub >= 0))
    if hub >= 0:
        for place in range(lane(), count, LANES):
            node = met[uint64(place)]
            if position_of(ends, end_offsets[hub], end_offsets[hub + 1], node) >= 0:
                _add(sums, node, _share(shares, hub))
        team_barrier()
        # The overlap coefficient ties for all high degrees, and then the earliest nodes win.
        for turn in range(1 + int64(form == SIMPSON)):
            for base in range(0, tied_needed, LANES):
                at = end_offsets[hub] + min(base + lane(), tied_needed - 1)
                tied = int64(tie_order[at]) + turn * int64(ends[at] - tie_order[at])
                fresh = (base + lane() < tied_needed) & (_first_word(sums, tied) == 0)
                team_barrier()
                if fresh:
                    _add(sums, tied, _share(shares, hub))
                count = push(met, count, fresh, tied)
                team_barrier()
    return count


@helper
def _set_own(sums: Array, source: Any, indices: Array, first: Any, end: Any, word: Any) -> None:
    """Reset the sums of the source and its neighbours, with `word` as their first word."""
    team_barrier()
    _set(sums, source, word)
    for entry in range(first + lane(), end, LANES):
        _set(sums, uint32(indices[uint64(entry)]), word)
    team_barrier()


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
            wanted = _first_word(sums, node) != _BARRED
            cost = _cost(sums, offsets, form, degree, node)
            _set(sums, node, 0)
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
            word = float64(_first_word(sums, node))
            wanted = word * word > per_degree * float64(row_length(offsets, node))
            wanted &= word > 0
            if wanted:
                cost = _cost(sums, offsets, form, degree, node)
            _set(sums, node, 0)
        if team_first(wanted) >= 0:
            offer_each(costs, rows, wanted, cost, node)
            if form == SALTON:
                per_degree = costs[0] * costs[0] * float64(degree) * 0.999999


@helper
def _offer_all(
    sums: Array, offsets: Array, form: Any, degree: Any, costs: Array, rows: Array
) -> None:
    """Scan the whole accumulator, offer the large enough sums to the heap, and clear it."""
    least = _least_first_word(form, degree, costs[0])
    for base in range(0, len(sums) // WORDS, SWEEP * LANES):
        hit = False
        for k in range(SWEEP):
            hit |= _first_word(sums, base + k * LANES + lane()) >= least
        if team_first(hit) >= 0:
            for k in range(SWEEP):
                node = base + k * LANES + lane()
                wanted = _first_word(sums, node) >= least
                cost = float64(0)
                if wanted:
                    cost = _cost(sums, offsets, form, degree, node)
                offer_each(costs, rows, wanted, cost, node)
            least = _least_first_word(form, degree, costs[0])
        for k in range(SWEEP):
            _set(sums, base + k * LANES + lane(), 0)


@kernel("team")
def _find_best(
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
    by_degree: Array,
    sources: Array,
    costs: Array,
    rows: Array,
) -> None:
    for slot in range(start + team(), stop, teams()):
        sums = all_sums[slot]
        met = all_met[slot]
        job = next_job(jobs)
        while job >= 0:
            i = by_degree[job] & 0xFFFFFFFF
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
            _set_own(sums, source, indices, first, end, _BARRED)
            if form == ATTACHMENT:
                _offer_first(sums, order, offsets, form, degree, costs[i], rows[i])
            elif count < 0:
                _offer_all(sums, offsets, form, degree, costs[i], rows[i])
            else:
                _offer_listed(sums, met, count, offsets, form, degree, costs[i], rows[i])
            _set_own(sums, source, indices, first, end, 0)
            job = next_job(jobs)


def _hubs_by_degree(matrix: Csr, degrees: Array) -> Array:
    """Return the columns of `matrix`, with those of each hub's row in ascending order of degree.

    At an equal overlap, a lower degree gives a higher ratio.
    """
    backend, xp = matrix.backend, matrix.backend.xp
    hubs = xp.nonzero(matrix.row_lengths() > _SHORTEST_SORTED_HUB)[0]
    if hubs.shape[0] == 0:
        return matrix.indices
    _, runs, entries = take_runs(backend, matrix.offsets, hubs)
    nodes, order = xp.take(matrix.indices, entries), backend.copy(matrix.indices)
    keys = xp.astype(runs, xp.int64) * (1 << 32) + xp.take(degrees, nodes)
    put(backend, order, entries, backend.sort_pairs(keys, nodes)[1])
    return order


def best_by_overlap(
    matrix: Csr,
    form: int,
    shares: Array | None,
    sources: Array,
    candidates: Array,
    best: BestNodes,
    advance: Callable[[int], object],
) -> None:
    """Fill each source's heap in `best` with its best `candidates` by a local score.

    `candidates` holds rows in ascending order. A cost is a negated score, and the heaps must have
    been made to accept only costs below 0.
    """
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    degrees, second_hops = matrix.row_lengths(), matrix
    shortest_hub = 0 if form == OVERLAP else _SHORTEST_SORTED_HUB
    most_listed = n // _NODES_PER_PATH_TO_LIST if form == OVERLAP else n  # a ratio rejects few sums
    if form == ATTACHMENT:
        falling = sorted_by_label(backend, n - xp.take(degrees, candidates)) & 0xFFFFFFFF
        order = xp.take(candidates, falling)
    else:
        if candidates.shape[0] < n:
            second_hops = matrix.select(is_among(backend, matrix.indices, candidates))
        order = second_hops.indices if form == OVERLAP else _hubs_by_degree(second_hops, degrees)
    words, sweep = 1 if shares is None else 2, _SWEEP[backend.lanes]
    padded = n + -n % (sweep * backend.lanes)
    paths_per_source = best.rows.shape[1] + int(xp.sum(xp.astype(degrees, xp.float64) ** 2)) // n
    share_jobs(
        backend,
        _find_best,
        sources.shape[0],
        [(padded * words, xp.int32 if shares is None else xp.int64), (n + 1, xp.int32)],
        *(matrix.offsets, matrix.indices, second_hops.offsets, second_hops.indices),
        *(matrix.indices if shares is None else shares, form, order, shortest_hub, most_listed),
        *(sorted_by_label(backend, xp.take(degrees, sources)), sources, best.costs, best.rows),
        per_launch=1 + _STEPS_PER_LAUNCH // paths_per_source,
        advance=advance,
        SHARES=shares is not None,
        WORDS=words,
        SWEEP=sweep,
    )
