"""The three steps of a turn of moves, which `moves.py` explains.

The *ledger* has a record for each label. It holds the mass of the community, and then its *flow*:
the mass that the turn's proposals would bring in, less the mass that they would take out.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    atomic_add,
    float64,
    int32,
    int64,
    lane,
    prefetch,
    team,
    team_array,
    team_barrier,
    team_broadcast,
    team_sum,
    teams,
    uint32,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.communities.levels import MOST_PENALTY
from gpugraph.communities.tallies import (
    MOST_ITEMS_PER_JOB,
    add_row,
    table_size,
    take_label,
    take_sum,
)
from gpugraph.kernels.level_search import group_max
from gpugraph.kernels.random import draw, unit
from gpugraph.kernels.work_queue import next_job, push

SIDES = constant()

_TURN_BITS = 3  # more turns cost more launches, and found no better communities
TURNS = 1 << _TURN_BITS
PROPOSAL_SIZE = 4
_NODE, _SOURCE, _TARGET, _GAIN = range(PROPOSAL_SIZE)
# A round's report holds the work done, the gain, and then the number of proposals in each turn.
_WORK, _GAINED, _PROPOSED = range(3)
WORK_PER_NODE = 8
REPORTED_SHIFT = 27  # gains are reported without their lowest bits, so that their sum fits int64
_NO_GAIN = -(1 << 62) - 1  # below any real gain, yet another gain can be subtracted from it
_LIST_SIZE = MOST_ITEMS_PER_JOB + 1
_AHEAD = 8


@helper
def _penalty(prices: Array, node: Any, side: Any, mass: Any) -> Any:
    return int64(min(prices[uint64(node * SIDES + side)] * float64(mass), MOST_PENALTY))


@helper
def _at(label: Any, column: Any) -> Any:
    """Return the place of a column of the record of `label` in the ledger."""
    return uint64(int64(label) * 2 * SIDES + column)


@helper
def _transfer(ledger: Array, column: Any, masses: Array, proposals: Array, i: Any) -> None:
    """Enter proposal `i` into the ledger's masses if `column` is 0, or flows if it is `SIDES`."""
    for side in range(SIDES):
        mass = masses[uint64(proposals[uint64(i), _NODE] * SIDES + side)]
        atomic_add(ledger, _at(proposals[uint64(i), _SOURCE], column + side), -mass)
        atomic_add(ledger, _at(proposals[uint64(i), _TARGET], column + side), mass)


@helper
def _list_active(
    nodes: Any, active: Array, n: Any, key: Any, turn: Any, first_block: Any, end_block: Any
) -> Any:
    """List the active nodes of these blocks whose turn it is, and return their number."""
    count = int64(0)
    for some in range(first_block, end_block, LANES):
        block = some + lane()
        offset = int64((uint64(block + 1) * key) >> uint64(64 - _TURN_BITS))
        node = block * TURNS + ((turn + offset) & (TURNS - 1))
        is_active = False
        if (block < end_block) & (node < n):
            is_active = active[uint64(node)] != 0
        count = push(nodes, count, is_active, node)
    team_barrier()
    return count


@kernel("team")
def propose(
    start: int,
    stop: int,
    queue: Array,
    jobs: Array,
    per_job: int,
    bases: Array,
    keys: Array,
    sums: Array,
    met: Array,
    key: Any,
    turn: int,
    firsts: Array,
    ends: Array,
    indices: Array,
    weights: Array,
    shift: int,
    masses: Array,
    prices: Array,
    within: Array,
    labels: Array,
    ledger: Array,
    active: Array,
    proposals: Array,
    report: Array,
) -> None:
    """Find the best move of each active node of the turn, and list the moves that gain."""
    n = int64(len(labels))
    nodes = team_array(int32(0), _LIST_SIZE)
    targets = team_array(int32(0), _LIST_SIZE)
    gains = team_array(int64(0), _LIST_SIZE)
    for slot in range(start + team(), stop, teams()):
        base = bases[slot]
        work = int64(0)
        gained = int64(0)
        rank = int64(len(jobs)) - 1 - slot
        while rank >= 0:
            block = jobs[rank] * per_job
            n_active = _list_active(nodes, active, n, key, turn, block, block + per_job)
            moving = int64(0)
            for i in range(n_active):
                if LANES == 1:  # each stage reads what the stage before it has prefetched
                    soon = uint32(nodes[min(i + _AHEAD, n_active - 1)])
                    prefetch(firsts, soon)
                    prefetch(ends, soon)
                    prefetch(masses, soon * SIDES)
                    prefetch(prices, soon * SIDES)
                    prefetch(labels, soon)
                    soon = uint32(nodes[min(i + _AHEAD // 2, n_active - 1)])
                    prefetch(indices, firsts[soon])
                    prefetch(indices, firsts[soon] + 8)
                    prefetch(weights, firsts[soon])
                    prefetch(ledger, _at(labels[soon], 0))
                    soon = uint32(nodes[min(i + _AHEAD // 4, n_active - 1)])
                    for k in range(4):
                        prefetch(labels, indices[uint64(min(firsts[soon] + k, ends[soon] - 1))])
                node = int64(uint32(nodes[i]))
                own = int64(uint32(labels[node]))
                first = firsts[node]
                end = ends[node]
                work += end - first + WORK_PER_NODE
                size = table_size(end - first, 2 * n)
                count = add_row(
                    keys,
                    sums,
                    met,
                    base,
                    size,
                    int64(0),
                    indices,
                    weights,
                    first,
                    end,
                    labels,
                    ledger,
                    2 * SIDES,
                )
                # The table may be in any order, so a hash of the label decides between equal gains.
                scramble = draw(key, n + node) | uint64(1)
                inside = int64(0)
                best = int64(_NO_GAIN)
                choice = int64(0)
                for at in range(base + lane(), base + count, LANES):
                    place = met[uint64(at)]
                    label = take_label(keys, base, size, place)
                    gain = take_sum(sums, base, place) << shift
                    inside += gain * int64(label == own)
                    for side in range(SIDES):
                        gain -= _penalty(prices, node, side, ledger[_at(label, side)])
                    if gain >= best:
                        is_allowed = label != own
                        if len(within) > 0:
                            is_allowed = within[uint64(label)] == within[node]
                        ranked = int64((uint64(label + 1) * scramble) >> uint64(33)) << 32 | label
                        mask = -int64(is_allowed & (gain + int64(ranked > choice) > best))
                        best ^= (best ^ gain) & mask  # a branch here could not be predicted
                        choice ^= (choice ^ ranked) & mask
                leaving = group_max(best, int64(LANES))
                target = group_max(choice * int64(best == leaving), int64(LANES)) & 0xFFFFFFFF
                staying = team_sum(inside)
                for side in range(SIDES):
                    others = ledger[_at(own, side)] - masses[uint64(node * SIDES + side)]
                    staying -= _penalty(prices, node, side, others)
                if max(leaving, staying) < 0:  # it would be better off alone
                    if (ledger[_at(n + node, 0)] | ledger[_at(n + node, SIDES - 1)]) == 0:
                        leaving = int64(0)
                        target = n + node
                team_barrier()
                if lane() == 0:
                    active[node] = 0
                    nodes[moving] = node
                    targets[moving] = target
                    gains[moving] = leaving - staying
                moving += int64(leaving > staying)
            team_barrier()
            top = int64(0)
            if (lane() == 0) & (moving > 0):
                top = atomic_add(report, _PROPOSED + turn, moving)
            top = team_broadcast(top, 0)
            for i in range(lane(), moving, LANES):
                proposals[top + i, _NODE] = nodes[i]
                proposals[top + i, _SOURCE] = labels[nodes[i]]
                proposals[top + i, _TARGET] = targets[i]
                proposals[top + i, _GAIN] = gains[i]
                gained += min(gains[i] >> REPORTED_SHIFT, 1 << 32)
                _transfer(ledger, SIDES, masses, proposals, top + i)
            team_barrier()
            rank = next_job(queue)
        gained = team_sum(gained)
        if (lane() == 0) & (work > 0):
            atomic_add(report, _WORK, work)
            atomic_add(report, _GAINED, gained)


@kernel("lane")
def admit(
    start: int,
    stop: int,
    key: Any,
    turn: int,
    masses: Array,
    prices: Array,
    refining: bool,
    labels: Array,
    ledger: Array,
    active: Array,
    proposals: Array,
    report: Array,
) -> None:
    """Admit or refuse each proposal of the turn, and carry out the admitted ones."""
    end = min(stop, report[_PROPOSED + turn])
    for i in range(start + worker(), end, workers()):
        if LANES == 1:
            soon = uint64(min(i + _AHEAD, end - 1))
            prefetch(ledger, _at(proposals[soon, _SOURCE], 0))
            prefetch(ledger, _at(proposals[soon, _TARGET], 0))
            prefetch(masses, proposals[soon, _NODE] * SIDES)
            prefetch(prices, proposals[soon, _NODE] * SIDES)
            prefetch(labels, proposals[soon, _NODE])
        node = proposals[i, _NODE]
        target = proposals[i, _TARGET]
        crowding = int64(0)  # what the node would lose if all other proposals were admitted
        is_joined = False
        for side in range(SIDES):
            mass = int64(masses[node * SIDES + side])
            to_source = ledger[_at(proposals[i, _SOURCE], SIDES + side)] + mass
            to_target = ledger[_at(target, SIDES + side)] - mass
            crowding += _penalty(prices, node, side, max(to_target - to_source, int64(0)))
            is_joined |= to_source > 0
        is_admitted = unit(draw(~key, node)) * float64(crowding) < float64(proposals[i, _GAIN])
        if refining:
            # A node that others join must stay, or they would have no edge to their part.
            is_admitted &= not is_joined
            if is_admitted:
                active[target] = 0
        elif crowding >= proposals[i, _GAIN]:
            active[node] = 1
        if is_admitted:
            labels[node] = target
            _transfer(ledger, 0, masses, proposals, i)


@kernel("team")
def wake(
    start: int,
    stop: int,
    turn: int,
    firsts: Array,
    ends: Array,
    indices: Array,
    refining: bool,
    labels: Array,
    ledger: Array,
    active: Array,
    proposals: Array,
    report: Array,
) -> None:
    """Clear the flows, and activate each moved node's neighbours in other communities."""
    end = min(stop, report[_PROPOSED + turn])
    for i in range(start + team(), end, teams()):
        node = proposals[i, _NODE]
        target = proposals[i, _TARGET]
        for side in range(lane(), SIDES, LANES):
            ledger[_at(proposals[i, _SOURCE], SIDES + side)] = 0
            ledger[_at(target, SIDES + side)] = 0
        if not refining:
            if LANES == 1:
                prefetch(firsts, proposals[min(i + 2 * _AHEAD, end - 1), _NODE])
                prefetch(ends, proposals[min(i + 2 * _AHEAD, end - 1), _NODE])
                prefetch(indices, firsts[proposals[min(i + _AHEAD, end - 1), _NODE]])
            if labels[node] == target:
                unused = int64(len(labels)) + node  # writing there is faster than a branch
                for entry in range(firsts[node] + lane(), ends[node], LANES):
                    other = int64(uint32(indices[uint64(entry)]))
                    active[uint64(other + (unused - other) * int64(labels[other] == target))] = 1
                allow_interrupt(ends[node] - firsts[node])
