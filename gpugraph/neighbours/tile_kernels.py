"""Kernels that measure pairs of queries and points exactly, in float64.

The first two take a *tile* of lower bounds, with a row for each query and a column for each point
in `others`, where -1 is padding. A query's bound plus its shift is at most the cost. So a cost is
computed only if its bound does not rule the point out, which is rare.
"""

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
    teams,
    uint64,
    width,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.heaps import offer, worse
from gpugraph.neighbours.spaces import cost_between

PER_LANE, GROUPED = constant(), constant()

COLUMN_MULTIPLE = 128  # the width of a tile must be a multiple of this
BOUNDS_PER_LANE = {1: 32, 32: 4}  # how many a lane tests before its team checks for a hit


@helper
def _limit(worst: Any, unit: Any, shift: Any) -> Any:
    return float32(max(worst * unit * 1.000001, worst * unit * 0.999999) - shift)


@kernel("team")
def offer_tile(
    start: int,
    stop: int,
    bounds: Array,
    first_query: int,
    others: Array,
    unit: float,
    shifts: Array,
    own_rows: Array,
    queries: Array,
    query_offsets: Array,
    query_columns: Array,
    points: Array,
    offsets: Array,
    columns: Array,
    scale: float,
    other_groups: Array,
    groups: Array,
    within: bool,
    costs: Array,
    rows: Array,
) -> None:
    """Offer the points of a tile to each query's heap."""
    for row in range(start + team(), stop, teams()):
        query = first_query + row
        limit = _limit(costs[query, 0], unit, shifts[query])
        team_barrier()
        for base in range(0, width(bounds), PER_LANE * LANES):
            hit = False
            for k in range(PER_LANE):
                hit |= bounds[uint64(row), uint64(base + k * LANES + lane())] <= limit
            if team_first(hit) < 0:
                continue
            for first in range(base, base + PER_LANE * LANES, LANES):
                bound = bounds[uint64(row), uint64(first + lane())]
                allowed = True
                if GROUPED:
                    allowed = (other_groups[uint64(first + lane())] == groups[query]) == within
                owner = team_first(allowed & (bound <= limit))
                while owner >= 0:
                    other = int64(others[uint64(first + owner)])
                    if (other >= 0) & (other != own_rows[uint64(query)]):
                        cost = cost_between(
                            queries,
                            query_offsets,
                            query_columns,
                            points,
                            offsets,
                            columns,
                            scale,
                            query,
                            other,
                        )
                        if lane() == 0:
                            offer(costs[uint64(query)], rows[uint64(query)], cost, other)
                            limit = _limit(costs[uint64(query), 0], unit, shifts[uint64(query)])
                        limit = team_broadcast(limit, 0)
                    owner = team_first((lane() > owner) & allowed & (bound <= limit))
            allow_interrupt(PER_LANE * width(points))


@kernel("team")
def count_nearer(
    start: int,
    stop: int,
    bounds: Array,
    first_query: int,
    others: Array,
    unit: float,
    shifts: Array,
    own_rows: Array,
    queries: Array,
    query_offsets: Array,
    query_columns: Array,
    points: Array,
    offsets: Array,
    columns: Array,
    scale: float,
    costs: Array,
    rows: Array,
    counts: Array,
) -> None:
    """Add to `counts` how many points of a tile rank before each of a query's `rows`."""
    for row in range(start + team(), stop, teams()):
        query = first_query + row
        worst = float64(costs[query, 0])
        for place in range(1, width(costs)):
            worst = max(worst, costs[query, place])
        limit = _limit(worst, unit, shifts[query])
        for first in range(0, width(bounds), LANES):
            is_near = bounds[uint64(row), uint64(first + lane())] <= limit
            owner = team_first(is_near)
            while owner >= 0:
                other = int64(others[uint64(first + owner)])
                if (other >= 0) & (other != own_rows[query]):
                    cost = cost_between(
                        queries,
                        query_offsets,
                        query_columns,
                        points,
                        offsets,
                        columns,
                        scale,
                        query,
                        other,
                    )
                    for place in range(lane(), width(costs), LANES):
                        is_before = worse(costs[query, place], rows[query, place], cost, other)
                        counts[query, place] += int64(is_before & (other != rows[query, place]))
                    allow_interrupt(width(points))
                owner = team_first((lane() > owner) & is_near)


@kernel("team")
def measure(
    start: int,
    stop: int,
    order: Array,
    rows: Array,
    queries: Array,
    query_offsets: Array,
    query_columns: Array,
    points: Array,
    offsets: Array,
    columns: Array,
    scale: float,
    costs: Array,
) -> None:
    """Fill in each query's costs to its `rows`. A single row of `rows` serves all queries."""
    for i in range(start + team(), stop, teams()):
        query = int64(order[i])
        listed = min(query, int64(len(rows)) - 1)
        for place in range(width(rows)):
            other = int64(rows[listed, place])
            cost = cost_between(
                queries, query_offsets, query_columns, points, offsets, columns, scale, query, other
            )
            if lane() == 0:
                costs[query, place] = cost
