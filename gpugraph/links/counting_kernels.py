"""Kernels that add up the walks of one length from each source, without forming a matrix power.

A team keeps two dense accumulators, and a list of the nodes that each one holds. A step moves the
sums of one accumulator along the edges into the other, and clears the first. So the work follows
the walks that exist, and the order of the additions is the same on every device. No weight may be
negative, since a sum that returned to 0 would be listed twice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    float32,
    float64,
    int64,
    lane,
    team,
    team_barrier,
    team_broadcast,
    team_first,
    team_sum,
    teams,
    uint32,
    uint64,
    width,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.heaps import BestNodes, offer
from gpugraph.kernels.level_search import row_length
from gpugraph.kernels.work_queue import next_job, push, share_jobs

WEIGHTED, SWEEP = constant(), constant()

BARRED_GROUP, SEVERAL_GROUPS = -1, -2

_BARRED = -1e308  # the sum of a node that the source has already
_NODES_PER_PATH_TO_LIST = 8  # with fewer nodes per path, a full scan is faster than a list
_SWEEP = {1: 32, 32: 4}  # how many nodes each lane tests before the team checks for a hit
_STEPS_PER_LAUNCH = 1 << 25  # per team; short launches let a GPU show progress and see Ctrl-C


@helper
def _add_row(
    sums: Array,
    met: Array,
    count: Any,
    indices: Array,
    values: Array,
    first: Any,
    end: Any,
    share: Any,
) -> Any:
    """Add `share` times some entries to `sums`, and return the new length of the list `met`.

    A negative `count` means that no list is kept.
    """
    total = count
    if count < 0:
        for entry in range(first + lane(), end, LANES):
            if WEIGHTED:
                sums[uint32(indices[uint64(entry)])] += share * values[uint64(entry)]
            else:
                sums[uint32(indices[uint64(entry)])] += share
    else:
        for base in range(first, end, LANES):
            at = uint64(min(base + lane(), end - 1))
            node = uint32(indices[at])
            term = float64(share)
            if WEIGHTED:
                term *= values[at]
            fresh = False
            if base + lane() < end:
                fresh = (sums[node] == 0) & (term > 0)
                sums[node] += term
            total = push(met, total, fresh, node)
    team_barrier()
    return total


@helper
def _step(
    sums: Array,
    met: Array,
    count: Any,
    next_sums: Array,
    next_met: Array,
    offsets: Array,
    indices: Array,
    values: Array,
    scales: Array,
    most_listed: Any,
) -> Any:
    """Move the sums of `met[:count]` one edge on, each times the scale of the node that it leaves.

    Return the length of `next_met`, or -1 if it was not kept as there are over `most_listed` paths.
    """
    paths = int64(0)
    for place in range(lane(), count, LANES):
        paths += row_length(offsets, met[uint64(place)])
    paths = team_sum(paths)
    total = -int64(paths > most_listed)
    for place in range(count):
        node = uint32(met[uint64(place)])
        share = sums[node] * scales[node]
        first = int64(offsets[node])
        end = int64(offsets[uint64(node) + uint64(1)])
        total = _add_row(next_sums, next_met, total, indices, values, first, end, share)
    _clear(sums, met, 0, count, 0.0)
    allow_interrupt(paths)
    return total


@helper
def _clear(sums: Array, nodes: Array, first: Any, end: Any, value: Any) -> None:
    team_barrier()
    for place in range(first + lane(), end, LANES):
        sums[uint32(nodes[uint64(place)])] = value
    team_barrier()


@helper
def _walk(
    sums: Array,
    met: Array,
    spare_sums: Array,
    spare_met: Array,
    starts: Array,
    start_values: Array,
    first: Any,
    end: Any,
    offsets: Array,
    indices: Array,
    values: Array,
    scales: Array,
    steps: Any,
    most_listed: Any,
) -> Any:
    """Take `steps` steps from the entries `starts[first:end]`, so that the last ends in `sums`."""
    count = int64(0)
    if steps % 2 == 0:
        count = _add_row(sums, met, count, starts, start_values, first, end, 1.0)
    else:
        count = _add_row(spare_sums, spare_met, count, starts, start_values, first, end, 1.0)
    for taken in range(steps):
        most = int64(1) << 62
        if taken == steps - 1:
            most = int64(most_listed)
        if (steps - taken) % 2 == 0:
            count = _step(
                sums, met, count, spare_sums, spare_met, offsets, indices, values, scales, most
            )
        else:
            count = _step(
                spare_sums, spare_met, count, sums, met, offsets, indices, values, scales, most
            )
    return count


@kernel("team")
def _count_at_targets(
    start: int,
    stop: int,
    jobs: Array,
    all_sums: Array,
    all_met: Array,
    all_spare_sums: Array,
    all_spare_met: Array,
    offsets: Array,
    indices: Array,
    values: Array,
    in_offsets: Array,
    in_indices: Array,
    in_values: Array,
    ones: Array,
    length: int,
    sources: Array,
    bounds: Array,
    targets: Array,
    out: Array,
) -> None:
    """Walk all but the last step from each source. Each target then sums over its in-edges."""
    for slot in range(start + team(), stop, teams()):
        sums = all_sums[slot]
        met = all_met[slot]
        job = next_job(jobs)
        while job >= 0:
            source = int64(sources[job])
            count = int64(1)
            if length == 1:
                met[0] = source
                sums[source] = 1.0
                team_barrier()
            else:
                count = _walk(
                    sums,
                    met,
                    all_spare_sums[slot],
                    all_spare_met[slot],
                    indices,
                    values,
                    int64(offsets[source]),
                    int64(offsets[source + 1]),
                    offsets,
                    indices,
                    values,
                    ones,
                    length - 2,
                    len(ones),
                )
            for pair in range(bounds[job], bounds[job + 1]):
                target = int64(targets[pair])
                total = float64(0)
                for entry in range(in_offsets[target] + lane(), in_offsets[target + 1], LANES):
                    term = sums[uint32(in_indices[uint64(entry)])]
                    if WEIGHTED:
                        term *= in_values[uint64(entry)]
                    total += term
                out[pair] = team_sum(total)
                allow_interrupt(row_length(in_offsets, target))
            _clear(sums, met, 0, count, 0.0)
            if count < 0:
                for node in range(lane(), len(ones), LANES):
                    sums[uint64(node)] = 0
                team_barrier()
            job = next_job(jobs)


@helper
def _share_in(
    groups: Array, group: Any, starts: Array, start_values: Array, first: Any, end: Any
) -> Any:
    """Return the weight of the entries `starts[first:end]` that lie in `group`."""
    total = float64(0)
    for entry in range(first + lane(), end, LANES):
        term = float64(groups[starts[entry]] == group)
        if WEIGHTED:
            term *= start_values[entry]
        total += term
    return team_sum(total)


@kernel("team")
def _find_best(
    start: int,
    stop: int,
    jobs: Array,
    all_sums: Array,
    all_met: Array,
    all_spare_sums: Array,
    all_spare_met: Array,
    start_offsets: Array,
    starts: Array,
    start_values: Array,
    offsets: Array,
    indices: Array,
    values: Array,
    scales: Array,
    steps: int,
    end_scales: Array,
    names: Array,
    groups: Array,
    own: Array,
    own_groups: Array,
    factors: Array,
    reaches: Array,
    own_factors: Array,
    own_reaches: Array,
    own_units: Array,
    constant_parts: Array,
    costs: Array,
    rows: Array,
) -> None:
    """Fill the heaps. `WalkScore` and `LowRank` describe the arguments."""
    for slot in range(start + team(), stop, teams()):
        sums = all_sums[slot]
        met = all_met[slot]
        i = next_job(jobs)
        while i >= 0:
            first = int64(start_offsets[i])
            end = int64(start_offsets[i + 1])
            count = _walk(
                sums,
                met,
                all_spare_sums[slot],
                all_spare_met[slot],
                starts,
                start_values,
                first,
                end,
                offsets,
                indices,
                values,
                scales,
                steps,
                len(names) // _NODES_PER_PATH_TO_LIST,
            )
            _clear(sums, starts, first, end, _BARRED)
            reach = own_reaches[i]
            least = -costs[i, 0]
            # Scan the nodes in order. If there is a list, stop where the low-rank part alone can no
            # longer win, and go on with the listed nodes from there on.
            scanned = int64(0)
            place = int64(0)
            while True:
                is_scanning = scanned < len(names)
                if is_scanning & (count >= 0):
                    is_scanning = (reach > 0) & (reach * reaches[scanned] >= least)
                if not (is_scanning | (place < count)):
                    break
                size = int64(LANES)
                if is_scanning:
                    size = int64(SWEEP * LANES)
                    hit = False
                    for k in range(SWEEP):
                        at = uint64(scanned + k * LANES + lane())
                        hit |= sums[at] * end_scales[at] + reach * reaches[at] >= least
                    if team_first(hit) < 0:
                        size = int64(0)
                for base in range(0, size, LANES):
                    node = scanned + base + lane()
                    wanted = True
                    if not is_scanning:
                        node = int64(met[uint64(min(place + lane(), count - 1))])
                        wanted = (place + lane() < count) & (node >= scanned)
                    walked = sums[uint64(node)] * end_scales[uint64(node)]
                    bound = walked + reach * reaches[uint64(node)]
                    wanted &= (bound >= least) & (bound > 0) & (sums[uint64(node)] >= 0)
                    owner = team_first(wanted)
                    while owner >= 0:
                        other = uint64(team_broadcast(node, owner))
                        score = team_broadcast(walked, owner)
                        group = groups[other]
                        fits = (group == own_groups[i]) | (own_groups[i] == SEVERAL_GROUPS)
                        fits &= (group != BARRED_GROUP) & (names[other] != own[i])
                        if fits & (reach > 0):
                            dot = float32(0)
                            for k in range(lane(), width(factors), LANES):
                                dot += own_factors[uint64(i), uint64(k)] * factors[other, uint64(k)]
                            share = own_units[i, 1]
                            if own_groups[i] == SEVERAL_GROUPS:
                                share = _share_in(groups, group, starts, start_values, first, end)
                                fits = share > 0
                            score += float64(team_sum(dot)) * own_units[i, 0]
                            score += share * constant_parts[other]
                        if fits & (score >= least):
                            if lane() == 0:
                                offer(costs[i], rows[i], -score, names[other])
                                least = -costs[i, 0]
                            least = team_broadcast(least, 0)
                        owner = team_first(wanted & (lane() > owner) & (bound >= least))
                if is_scanning:
                    for k in range(SWEEP):
                        sums[uint64(scanned + k * LANES + lane())] = 0
                    scanned += SWEEP * LANES
                else:
                    place += LANES
            allow_interrupt((scanned + count) * width(factors) // 16)
            _clear(sums, met, 0, count, 0.0)
            _clear(sums, starts, first, end, 0.0)
            i = next_job(jobs)


@dataclass(frozen=True, eq=False)
class WalkScore:
    """A score that sums over the walks which go on for `steps` steps from a source's own edges.

    Attributes
    ----------
    matrix
        The edges, whose rows need not be sorted. Walks must end at the first `len(names)` nodes.
    scales, end_scales
        A walk is multiplied by the scale of each node that it leaves, and by the end scale of its
        last node.
    names
        The row by which the heaps know each end.
    groups
        A source accepts only the ends of its own group. None accepts those of `BARRED_GROUP`.
    """

    matrix: Csr
    steps: int
    scales: Array
    end_scales: Array
    names: Array
    groups: Array


@dataclass(frozen=True, eq=False)
class LowRank:
    """A further term of the score, which is computed only where a bound cannot rule it out.

    For the source `i` and the end `j`, it is `own_units[i, 0] * (own_factors[i] . factors[j])` plus
    `own_units[i, 1] * constant_parts[j]`. The second unit must be the weight of the source's edges.
    The term is at most `own_reaches[i] * reaches[j]`, and `reaches` must be in descending order.
    """

    factors: Array
    reaches: Array
    constant_parts: Array
    own_factors: Array
    own_reaches: Array
    own_units: Array


def _scratch(xp: Any, size: int) -> list[tuple[int, Any]]:
    return [(size, xp.float64), (size + 1, xp.int32)] * 2


def _per_launch(matrix: Csr) -> int:
    return 1 + _STEPS_PER_LAUNCH // (matrix.n_entries // 8 + 1)


def counts_at(
    matrix: Csr, reverse: Csr, length: int, sources: Array, bounds: Array, targets: Array
) -> Array:
    """Count the walks from `sources[i]` to each of `targets[bounds[i]:bounds[i + 1]]`."""
    backend, xp = matrix.backend, matrix.backend.xp
    out = backend.empty(targets.shape[0], xp.float64)
    share_jobs(
        backend,
        _count_at_targets,
        sources.shape[0],
        _scratch(xp, matrix.n_rows),
        *(matrix.offsets, matrix.indices, matrix.values_or_dummy),
        *(reverse.offsets, reverse.indices, reverse.values_or_dummy),
        *(backend.full(matrix.n_rows, 1.0, xp.float64), length, sources, bounds, targets, out),
        per_launch=_per_launch(matrix),
        WEIGHTED=matrix.weighted,
    )
    return out


def best_by_walks(
    walks: WalkScore,
    starts: Csr,
    own: Array,
    own_groups: Array,
    best: BestNodes,
    advance: Callable[[int], object],
    low_rank: LowRank | None = None,
) -> None:
    """Fill the heap of each source, whose own edges are a row of `starts`, with negated scores.

    A source gets neither the nodes of that row, nor the one whose name is in `own`. `starts` must
    have weights exactly if the walks' matrix has them.
    """
    matrix, backend, xp = walks.matrix, starts.backend, starts.backend.xp
    count, ends, sweep = starts.n_rows, walks.names.shape[0], _SWEEP[starts.backend.lanes]
    spare = -ends % (sweep * backend.lanes)

    def padded(vector: Array, value: float) -> Array:
        return xp.concat([vector, backend.full(spare, value, vector.dtype)])

    if low_rank is None:
        table, zeros = backend.zeros((1, 1), xp.float32), backend.zeros(ends, xp.float64)
        units = backend.zeros((1, 2), xp.float64)
        low_rank = LowRank(table, zeros, zeros, table, backend.zeros(count, xp.float64), units)
    share_jobs(
        backend,
        _find_best,
        count,
        _scratch(xp, max(matrix.n_rows, ends + spare)),
        *(starts.offsets, starts.indices, starts.values_or_dummy),
        *(matrix.offsets, matrix.indices, matrix.values_or_dummy, walks.scales, walks.steps),
        *(padded(walks.end_scales, 0), walks.names, walks.groups, own, own_groups),
        *(low_rank.factors, padded(low_rank.reaches, 0), low_rank.own_factors),
        *(low_rank.own_reaches, low_rank.own_units, low_rank.constant_parts),
        *(best.costs, best.rows),
        per_launch=_per_launch(matrix),
        advance=advance,
        WEIGHTED=matrix.weighted,
        SWEEP=sweep,
    )
