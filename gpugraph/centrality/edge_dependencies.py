"""The dependencies of edges, from the tables that Brandes's sweeps leave.

A source depends on the edge from `u` to `v` by `paths[u] * share[v]`, if the edge lies on a
shortest path. The tables are laid out by node, so that one pass over the edges serves a batch.
"""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    float64,
    int64,
    lane,
    prefetch,
    team,
    team_sum,
    teams,
    uint32,
    uint64,
    width,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.centrality.brandes import PathCounts, scaled_down
from gpugraph.centrality.shortest_path_dag import is_tight
from gpugraph.graph.storage import Edges

WEIGHTED, DIRECTED, SCALED = constant(), constant(), constant()

BYTES = 32  # per node and search
_POSITION, _PATHS, _SHARE, _SCALE = range(4)  # the parts of a node's row
_EDGES_AHEAD = 8


@kernel("lane")
def _lay_out_by_node(
    start: int, stop: int, position: Array, paths: Array, share: Array, scale: Array, out: Array
) -> None:
    for node in range(start + worker(), stop, workers()):
        count = int64(len(paths))
        for i in range(count):
            at = uint64(node)
            of = uint64(i)
            out[at, uint64(_POSITION * count + i)] = position[of, at]
            out[at, uint64(_PATHS * count + i)] = paths[of, at]
            out[at, uint64(_SHARE * count + i)] = share[of, at]
            if SCALED:
                out[at, uint64(_SCALE * count + i)] = scale[of, at]


@helper
def _dependency(
    table: Array, count: Any, i: Any, near: Any, far: Any, length: Any, slack: Any
) -> Any:
    term = table[near, uint64(_PATHS * count + i)] * table[far, uint64(_SHARE * count + i)]
    if SCALED:
        column = uint64(_SCALE * count + i)
        term = scaled_down(term, table[far, column] - table[near, column])
    return term * float64(is_tight(table[near, uint64(i)], length, table[far, uint64(i)], slack))


@kernel("team")
def _add_to_edges(
    start: int,
    stop: int,
    source: Array,
    target: Array,
    lengths: Array,
    slack: float,
    table: Array,
    count: int,
    total: Array,
) -> None:
    for edge in range(start + team(), stop, teams()):
        if LANES == 1:
            ahead = table[uint32(target[uint64(min(edge + _EDGES_AHEAD, stop - 1))])]
            for column in range(0, min(width(table), 32), 8):
                prefetch(ahead, column)
        u = uint32(source[uint64(edge)])
        v = uint32(target[uint64(edge)])
        length = float64(1)
        if WEIGHTED:
            length = float64(lengths[uint64(edge)])
        part = float64(0)
        for i in range(lane(), count, LANES):
            part += _dependency(table, count, i, u, v, length, slack)
            if not DIRECTED:
                part += _dependency(table, count, i, v, u, length, slack)
        part = team_sum(part)
        if lane() == 0:
            total[uint64(edge)] += part


def add_edge_dependencies(
    backend: Backend,
    edges: Edges,
    directed: bool,
    position: Array,
    slack: float,
    counts: PathCounts,
    total: Array,
) -> None:
    """Add each edge's dependency to `total`. `position` holds the levels or the distances."""
    xp, (searches, n), (source, target, lengths) = backend.xp, position.shape, edges
    is_scaled = bool(xp.any(counts.scale))
    table = backend.empty((n, (_SCALE + is_scaled) * searches), xp.float64)
    tables = position, counts.paths, counts.share, counts.scale, table
    backend.launch(_lay_out_by_node, n, *tables, cost=4 * searches, SCALED=is_scaled)
    backend.launch(
        _add_to_edges,
        total.shape[0],
        *(source, target, source if lengths is None else lengths, slack, table, searches, total),
        cost=4 * searches,
        WEIGHTED=lengths is not None,
        DIRECTED=directed,
        SCALED=is_scaled,
    )
