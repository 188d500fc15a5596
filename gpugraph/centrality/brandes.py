"""The forward and backward sweeps of Brandes's algorithm (Brandes, 2001).

Both sweeps visit the nodes level by level, so all nodes of a level are handled in parallel. The
forward sweep counts shortest paths: a node's `paths` is the sum of the `paths` of its predecessors.
The backward sweep sets a node's `share` to `1 / paths` plus the shares of its successors. The
node's dependency is then `paths * share - 1`.

Path counts overflow float64 on large grids, so each node also has an integer `scale`. Its true
count is `paths * 2^(400 * scale)`, and its true share is `share / 2^(400 * scale)`.

In the first levels of an unweighted search, no count can be large enough to need a scale. There a
step uses plain sums, and scans whichever of the two adjacent levels has fewer edges: it either
pushes values from the finished level or pulls them into the new one.
"""

from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    atomic_add,
    float64,
    int64,
    lane,
    prefetch,
    uint32,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.centrality.shortest_path_dag import is_tight
from gpugraph.kernels.bfs import LEVEL_EDGES, MEASURED_LEVELS, Layers, set_at_sources
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.level_search import (
    DONE,
    GROUP,
    HEAD,
    OWN,
    STEP,
    TAIL,
    WORK,
    Row,
    allow_interrupt_at,
    group_for,
    group_max,
    group_sum,
    new_state,
    planned_group,
    run_search,
    search_kernel,
)

WEIGHTED = constant()

_UNIT = 2.0**400  # exceeds (2^31)^12, which bounds the counts in the first MEASURED_LEVELS levels
_METHOD, _OTHER_LEVEL = OWN, OWN + 1
_PULL_SCALED, _PULL, _PUSH = range(3)
_ROWS_AHEAD = 8


@dataclass(frozen=True, eq=False)
class PathCounts:
    """The tables of the two sweeps, with a row for each search and a column for each node."""

    paths: Array
    share: Array
    scale: Array

    BYTES = 20  # per node and search

    @classmethod
    def empty(cls, backend: Backend, searches: int, n: int) -> "PathCounts":
        xp = backend.xp
        return cls(*(backend.empty((searches, n), k) for k in (xp.float64, xp.float64, xp.int32)))


@helper
def _plan(
    now: Array, layers: Row, bounds: Row, forward: Any, offsets: Array, indices: Array
) -> None:
    """Choose the next level to fill (the taker), and whether to push or pull its values."""
    now[STEP] += 1
    deepest = layers[STEP] - 2
    taker = deepest - now[STEP]
    giver = taker + 1
    if forward:
        taker = now[STEP]
        giver = taker - 1
    # A source gets no dependency from its own search, so the backward sweep ends at level 1.
    now[DONE] = (taker < 1) | (taker > deepest)
    if now[DONE] == 0:
        now[_METHOD] = _PULL_SCALED
        level = taker
        if not WEIGHTED:
            if max(taker, giver) < MEASURED_LEVELS:
                now[_METHOD] = _PULL
                if layers[LEVEL_EDGES + giver] < layers[LEVEL_EDGES + taker]:
                    now[_METHOD] = _PUSH
                    level = giver
        now[_OTHER_LEVEL] = taker + giver - level
        now[HEAD] = bounds[level]
        now[TAIL] = bounds[level + 1]
        edges = (now[TAIL] - now[HEAD]) * (len(indices) // len(offsets) + 1)
        if level < MEASURED_LEVELS:
            edges = layers[LEVEL_EDGES + level]
        now[WORK] = edges + now[TAIL] - now[HEAD]
        now[GROUP] = group_for(edges, now[TAIL] - now[HEAD])


@helper
def _fetch_ahead(offsets: Array, indices: Array, queue: Array, place: Any, tail: Any) -> None:
    """On the CPU, prefetch the rows of the nodes that come next in the queue."""
    if LANES == 1:
        prefetch(offsets, queue[uint64(min(place + 2 * _ROWS_AHEAD, tail - 1))])
        prefetch(indices, offsets[uint32(queue[uint64(min(place + _ROWS_AHEAD, tail - 1))])])


@helper
def _mark_level(now: Array, bounds: Array, queue: Array, seen: Array) -> None:
    """On the CPU, mark the other level in a bitmap, which unlike the levels stays in the cache."""
    if LANES == 1:
        for word in range(len(seen) // 2):
            seen[uint64(word)] = 0
        for place in range(bounds[now[_OTHER_LEVEL]], bounds[now[_OTHER_LEVEL] + 1]):
            node = queue[uint64(place)]
            seen[uint64(node >> 5)] |= 1 << (node & 31)


@helper
def _is_marked(seen: Array, node: Any) -> Any:
    return uint64(seen[node >> uint32(5)] >> (node & uint32(31))) & uint64(1)


@helper
def _or_nearby(hit: Any, node: Any) -> Any:
    """Return `node` if `hit` is 1, and otherwise one of the first nodes, which are in the cache."""
    return uint64(node) & (uint64(0) - hit | uint64(255))


@helper
def _push(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    level: Array,
    queue: Array,
    seen: Array,
    values: Array,
) -> None:
    """Add the value of each node in the finished level to its neighbours in the new level."""
    group = planned_group(now)
    wanted = now[_OTHER_LEVEL]
    tail = now[TAIL]
    for place in range(
        now[HEAD] + part + parts * (lane() // group), tail, parts * (LANES // group)
    ):
        allow_interrupt_at(place)
        _fetch_ahead(offsets, indices, queue, place, tail)
        node = uint32(queue[uint64(place)])
        value = values[node]
        for entry in range(offsets[node] + (lane() & (group - 1)), offsets[node + 1], group):
            other = uint32(indices[uint64(entry)])
            if LANES == 1:
                hit = _is_marked(seen, other)
                values[_or_nearby(hit, other)] += value * float64(hit)
            elif level[other] == wanted:
                atomic_add(values, other, value)


@helper
def _pull(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    level: Array,
    queue: Array,
    seen: Array,
    values: Array,
) -> None:
    """Add to each node in the new level the values of its neighbours in the finished level."""
    group = planned_group(now)
    wanted = now[_OTHER_LEVEL]
    tail = now[TAIL]
    member = lane() & (group - 1)
    for first in range(now[HEAD] + part, tail, parts * (LANES // group)):
        place = first + parts * (lane() // group)
        allow_interrupt_at(place)
        _fetch_ahead(offsets, indices, queue, place, tail)
        node = uint32(queue[uint64(min(place, tail - 1))])
        total = float64(0)
        if place < tail:
            for entry in range(offsets[node] + member, offsets[node + 1], group):
                other = uint32(indices[uint64(entry)])
                if LANES == 1:
                    hit = _is_marked(seen, other)
                    total += values[_or_nearby(hit, other)] * float64(hit)
                elif level[other] == wanted:
                    total += values[other]
        total = group_sum(total, group)
        if (place < tail) & (member == 0):
            values[node] += total


@helper
def scaled_down(value: Any, units: Any) -> Any:
    """Return `value / _UNIT**units`, or 0 from two units on, where the result is negligible."""
    result = value
    if units == 1:
        result = value / _UNIT
    if units > 1:
        result = 0.0
    return result


@helper
def _pull_scaled(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    lengths: Array,
    slack: Any,
    forward: Any,
    position: Array,
    queue: Array,
    scale: Array,
    values: Array,
) -> None:
    """Pull values as `_pull` does, but bring the terms to a common scale before adding them.

    `position` holds each node's level, or its distance from the source in a weighted search.
    """
    group = planned_group(now)
    wanted = now[_OTHER_LEVEL]
    tail = now[TAIL]
    member = lane() & (group - 1)
    for first in range(now[HEAD] + part, tail, parts * (LANES // group)):
        place = first + parts * (lane() // group)
        allow_interrupt_at(place)
        _fetch_ahead(offsets, indices, queue, place, tail)
        node = uint32(queue[uint64(min(place, tail - 1))])
        total = float64(0)
        top = int64(scale[node])
        if place < tail:
            for entry in range(offsets[node] + member, offsets[node + 1], group):
                other = uint32(indices[uint64(entry)])
                gives = position[other] == wanted
                if WEIGHTED:
                    length = lengths[uint64(entry)]
                    if forward:
                        gives = is_tight(position[other], length, position[node], slack)
                    else:
                        gives = is_tight(position[node], length, position[other], slack)
                if gives:
                    term = values[other]
                    above = scale[other] - top
                    if above != 0:
                        if not forward:
                            term = scaled_down(term, above)
                        elif above < 0:
                            term = scaled_down(term, -above)
                        else:
                            total = scaled_down(total, above)
                            top += above
                    total += term
        highest = group_max(top, group)
        total = group_sum(scaled_down(total, highest - top), group)
        if (place < tail) & (member == 0):
            if forward & (total >= _UNIT):
                total /= _UNIT
                highest += 1
            scale[node] = highest
            values[node] += total


@helper
def _step(
    now: Array,
    part: Any,
    parts: Any,
    offsets: Array,
    indices: Array,
    lengths: Array,
    out_offsets: Array,
    out_indices: Array,
    slack: Any,
    forward: Any,
    position: Row,
    queue: Row,
    bounds: Row,
    seen: Row,
    scale: Row,
    values: Row,
) -> None:
    """Carry out the step that `_plan` chose.

    `offsets` and `indices` list the neighbours from which each node receives values in this sweep.
    `out_offsets` and `out_indices` list the neighbours to which it sends them.
    """
    if now[_METHOD] != _PULL_SCALED:
        _mark_level(now, bounds, queue, seen)
    if now[_METHOD] == _PUSH:
        _push(now, part, parts, out_offsets, out_indices, position, queue, seen, values)
    elif now[_METHOD] == _PULL:
        _pull(now, part, parts, offsets, indices, position, queue, seen, values)
    else:
        _pull_scaled(
            now,
            part,
            parts,
            offsets,
            indices,
            lengths,
            slack,
            forward,
            position,
            queue,
            scale,
            values,
        )


_SWEEP = search_kernel("_sweep", _plan, _step)


@helper
def _own_share(paths: Any) -> Any:
    return 1.0 / max(paths, 1.0)


@kernel("lane")
def _start_shares(start: int, stop: int, paths: Array, share: Array) -> None:
    for cell in range(start + worker(), stop, workers()):
        share[uint64(cell)] = _own_share(paths[uint64(cell)])


@kernel("lane")
def _add_dependencies(start: int, stop: int, paths: Array, share: Array, total: Array) -> None:
    for i in range(len(paths)):
        for node in range(start + worker(), stop, workers()):
            count = paths[uint64(i), uint64(node)]
            total[uint64(node)] += count * (share[uint64(i), uint64(node)] - _own_share(count))


def sweep_both_ways(
    matrices: tuple[Csr, Csr],
    sources: Array,
    layers: Layers,
    position: Array,
    slack: float,
    counts: PathCounts,
) -> None:
    """Run both sweeps for each source, and fill `counts`.

    `matrices` holds the adjacency matrix and its transpose. `layers` holds the finished searches.
    """
    (matrix, reverse), backend = matrices, matrices[0].backend
    searches, xp = sources.shape[0], backend.xp

    def sweep(forward: bool, givers: Csr, takers: Csr, values: Array) -> None:
        arguments: dict[str, Any] = {"out_offsets": takers.offsets, "out_indices": takers.indices}
        arguments |= {"layers": layers.state, "queue": layers.queue, "bounds": layers.bounds}
        arguments |= {"position": position, "scale": counts.scale, "values": values, "slack": slack}
        state, arguments["seen"] = new_state(backend, searches), layers.seen
        run_search(
            _SWEEP,
            givers,
            state,
            repeatable=True,
            forward=forward,
            WEIGHTED=matrix.weighted,
            **arguments,
        )

    counts.paths[...] = 0
    counts.scale[...] = 0
    set_at_sources(backend, counts.paths, sources, 1)
    sweep(True, reverse, matrix, counts.paths)
    flat = [xp.reshape(table, (-1,)) for table in (counts.paths, counts.share)]
    backend.launch(_start_shares, counts.paths.size, *flat)
    sweep(False, matrix, reverse, counts.share)


def add_dependencies(backend: Backend, counts: PathCounts, total: Array) -> None:
    """Add each node's dependencies to `total`, once the sweeps are done."""
    searches, n = counts.paths.shape
    backend.launch(_add_dependencies, n, counts.paths, counts.share, total, cost=searches)
