"""Binary heaps of a fixed size `k`, which keep the `k` nodes of lowest cost.

A heap is a vector of costs and a vector of rows. It is a max-heap, so the worst node is first, and
most candidates are rejected with one comparison. Among equal costs, the smaller row is better.
"""

from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    int64,
    lane,
    team_barrier,
    team_first,
    uint64,
    width,
    worker,
    workers,
)
from gpugraph.backend.kernel import helper, kernel

NOBODY = -1  # the row of an empty slot; it wins ties, so only a cost below the limit replaces it


@helper
def worse(cost: Any, row: Any, other_cost: Any, other_row: Any) -> Any:
    """Return whether the first node ranks after the second, by cost and then by row."""
    return (cost > other_cost) | ((cost == other_cost) & (row > other_row))


@helper
def _replace_worst(costs: Array, rows: Array, size: Any, cost: Any, row: Any) -> None:
    """Replace the top of a heap of `size` nodes with the given node, and sift that down."""
    hole = uint64(0)
    while int64(hole) * 2 + 1 < size:
        child = uint64(int64(hole) * 2 + 1)
        second = uint64(min(int64(child) + 1, size - 1))
        child += uint64(worse(costs[second], rows[second], costs[child], rows[child]))
        if not worse(costs[child], rows[child], cost, row):
            break
        costs[hole] = costs[child]
        rows[hole] = rows[child]
        hole = child
    costs[hole] = cost
    rows[hole] = row


@helper
def offer(costs: Array, rows: Array, cost: Any, row: Any) -> None:
    """Replace the heap's worst node with `row` if that is better. Only one lane may call this."""
    if worse(costs[0], rows[0], cost, row):
        _replace_worst(costs, rows, int64(len(rows)), cost, row)


@helper
def offer_each(costs: Array, rows: Array, wanted: Any, cost: Any, row: Any) -> None:
    """Offer the `row` of every lane whose `wanted` is true. The whole team must call this."""
    waiting = wanted & worse(costs[0], rows[0], cost, row)
    owner = team_first(waiting)
    while owner >= 0:
        if lane() == owner:
            _replace_worst(costs, rows, int64(len(rows)), cost, row)
        team_barrier()
        waiting = waiting & (lane() > owner) & worse(costs[0], rows[0], cost, row)
        owner = team_first(waiting)


@kernel("lane")
def _sort_heaps(start: int, stop: int, costs: Array, rows: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        for taken in range(1, width(rows)):
            last = width(rows) - taken
            cost = costs[i, last]
            row = rows[i, last]
            costs[i, last] = costs[i, 0]
            rows[i, last] = rows[i, 0]
            _replace_worst(costs[i], rows[i], last, cost, row)


@kernel("lane")
def _sort_by_insertion(start: int, stop: int, costs: Array, rows: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        for taken in range(1, width(rows)):
            cost = costs[i, taken]
            row = rows[i, taken]
            hole = int64(taken)
            while hole > 0 and worse(costs[i, hole - 1], rows[i, hole - 1], cost, row):
                costs[i, hole] = costs[i, hole - 1]
                rows[i, hole] = rows[i, hole - 1]
                hole -= 1
            costs[i, hole] = cost
            rows[i, hole] = row


@dataclass(frozen=True, eq=False)
class BestNodes:
    """A batch of heaps, one in each row of `costs` and `rows`."""

    backend: Backend
    costs: Array
    rows: Array

    @classmethod
    def empty(cls, backend: Backend, heaps: int, size: int, limit: float) -> "BestNodes":
        """Create `heaps` empty heaps of `size` slots, which accept only costs below `limit`."""
        xp, shape = backend.xp, (heaps, size)
        return cls(
            backend,
            backend.full(shape, limit, xp.float64),
            backend.full(shape, NOBODY, xp.int32),
        )

    def __getitem__(self, heaps: slice) -> "BestNodes":
        return BestNodes(self.backend, self.costs[heaps, :], self.rows[heaps, :])

    def sort(self) -> None:
        """Sort each heap in place, with its best node first. No more nodes can be offered then."""
        count, size = self.rows.shape
        self.backend.launch(_sort_heaps, count, self.costs, self.rows, cost=8 * size)

    def sort_in_any_order(self) -> None:
        """Sort lists that are not heaps. This is fast only if they are nearly sorted already."""
        count, size = self.rows.shape
        self.backend.launch(_sort_by_insertion, count, self.costs, self.rows, cost=size)
