"""Finding the connected parts of communities, and contracting parts into a coarser level."""

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    atomic_add,
    int64,
    lane,
    prefetch,
    team,
    team_barrier,
    team_broadcast,
    teams,
    uint64,
)
from gpugraph.backend.kernel import kernel
from gpugraph.communities.levels import Level
from gpugraph.communities.tallies import Tallies, add_row, table_size, take_label, take_sum
from gpugraph.kernels.components import first_rows, join, roots_in
from gpugraph.kernels.sparse_algebra import sorted_by_label
from gpugraph.kernels.work_queue import next_job, push

_NODES_AHEAD = 4


@kernel("team")
def _merge_rows(
    start: int,
    stop: int,
    queue: Array,
    jobs: Array,
    per_job: int,
    bases: Array,
    keys: Array,
    sums: Array,
    met: Array,
    firsts: Array,
    ends: Array,
    indices: Array,
    weights: Array,
    parts: Array,
    bounds: Array,
    nodes: Array,
    lengths: Array,
    filled: Array,
    new_firsts: Array,
    new_ends: Array,
    new_indices: Array,
    new_weights: Array,
) -> None:
    n_parts = int64(len(lengths))
    for slot in range(start + team(), stop, teams()):
        base = bases[slot]
        rank = int64(len(jobs)) - 1 - slot
        while rank >= 0:
            for part in range(jobs[rank] * per_job, min((jobs[rank] + 1) * per_job, n_parts)):
                size = table_size(lengths[part], n_parts)
                count = int64(0)
                for member in range(bounds[part], bounds[part + 1]):
                    if LANES == 1:
                        prefetch(firsts, nodes[min(member + 2 * _NODES_AHEAD, len(nodes) - 1)])
                        soon = firsts[nodes[min(member + _NODES_AHEAD, len(nodes) - 1)]]
                        prefetch(indices, soon)
                        prefetch(weights, soon)
                    first = firsts[nodes[member]]
                    end = ends[nodes[member]]
                    count = add_row(
                        keys,
                        sums,
                        met,
                        base,
                        size,
                        count,
                        indices,
                        weights,
                        first,
                        end,
                        parts,
                        parts,
                        0,
                    )
                # A row goes wherever there is room. No result depends on the order of the rows.
                row = int64(0)
                if (lane() == 0) & (count > 0):
                    row = atomic_add(filled, 0, count)
                row = team_broadcast(row, 0)
                top = row
                for some in range(0, count, LANES):
                    label = int64(part)
                    weight = int64(0)
                    if some + lane() < count:
                        label = take_label(keys, base, size, met[uint64(base + some + lane())])
                        weight = take_sum(sums, base, met[uint64(base + some + lane())])
                    push(new_weights, top, label != part, weight)
                    top = push(new_indices, top, label != part, label)
                if lane() == 0:
                    new_firsts[part] = row
                    new_ends[part] = top
                    if top < row + count:  # the room of the self-loop, which is left out
                        new_weights[top] = 0
                team_barrier()
            rank = next_job(queue)


def contracted(level: Level, parts: Array, count: int) -> Level:
    """Return the level that has one node for each of the `parts`, which are all of `0..count-1`."""
    backend, xp = level.backend, level.backend.xp
    ranked = sorted_by_label(backend, parts)
    nodes = xp.astype(ranked & 0xFFFFFFFF, xp.int32)
    bounds = backend.full(count + 1, level.n_nodes, xp.int32)
    bounds[:count] = first_rows(backend, xp.astype(ranked >> 32, xp.int32), count)
    in_order = xp.take(level.ends - level.firsts, nodes)
    before = xp.take(xp.cumulative_sum(in_order, include_initial=True), bounds)
    lengths = before[1:] - before[:-1]
    del ranked, in_order, before
    room = int(xp.sum(xp.minimum(lengths, count)))
    filled, firsts, ends = (backend.zeros(size, xp.int64) for size in (1, count, count))
    indices, weights = backend.empty(room, xp.int32), backend.empty(room, level.weights.dtype)
    Tallies(backend, lengths, 1, count, weights.dtype).launch(
        _merge_rows,
        4 * level.n_entries + 16 * level.n_nodes,
        *(*level.edges, parts, bounds, nodes, lengths, filled, firsts, ends, indices, weights),
    )
    used = int(filled[0])
    masses = xp.reshape(level.masses_by_label(parts, count, level.sides), (count, level.sides))
    edges = firsts, ends, indices[:used], weights[:used]
    return Level(backend, *edges, masses, level.shift, level.price, level.total_gain)


@kernel("team")
def _join_alike(
    start: int, stop: int, firsts: Array, ends: Array, indices: Array, labels: Array, parent: Array
) -> None:
    for node in range(start + team(), stop, teams()):
        for entry in range(firsts[node] + lane(), ends[node], LANES):
            other = indices[uint64(entry)]
            if other < node:
                if labels[other] == labels[node]:
                    join(parent, node, other)


def connected_parts(level: Level, labels: Array) -> Array:
    """Split the communities into connected parts, and return the first node of each node's part."""
    backend, parent = level.backend, level.backend.arange(level.n_nodes, level.backend.xp.int32)
    cost = 2 * level.mean_row_length
    backend.launch(_join_alike, level.n_nodes, *level.edges[:3], labels, parent, cost=cost)
    return roots_in(backend, parent)
