"""A deterministic scatter-add of gradients into the rows of a table, with the optimiser's step.

The terms are sorted by their target row, and one team sums all terms of a row in their original
order. This needs no atomic operations, and gives the same result on every run.
"""

from collections.abc import Sequence
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    count_bits,
    int64,
    lane,
    lane_array,
    like,
    prefetch,
    team,
    team_broadcast,
    team_sum,
    team_votes,
    teams,
    uint64,
    width,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.adam import adam_change

ADAM, PER_LANE = constant(), constant()

_AHEAD = 4
_COLUMNS_PER_LANE, _COLUMNS_OF_A_THREAD = 4, 128
_FLOATS_PER_LINE = 16


@helper
def fetch_row(table: Array, row: int) -> None:
    for column in range(0, width(table), _FLOATS_PER_LINE):
        prefetch(table[uint64(row)], column)


@helper
def _sum_in_turn(
    keys: Array,
    first: Any,
    which: Array,
    factors: Array,
    owns: Array,
    parts: Array,
    table: Array,
    panel: Any,
    sums: Any,
) -> Any:
    """Add a panel of one row's terms to `sums` on the CPU, and return the sum of their `owns`."""
    own = like(table, 0)
    i = first
    while i < len(keys) and keys[uint64(i)] >> 32 == keys[first] >> 32:
        ahead = keys[uint64(min(i + _AHEAD, len(keys) - 1))]
        fetch_row(parts, which[uint64(ahead & 0xFFFFFFFF)])
        fetch_row(table, ahead >> 32)
        term = uint64(keys[uint64(i)] & 0xFFFFFFFF)
        own += owns[term]
        factor = factors[term]
        part = parts[uint64(which[term])]
        for k in range(min(PER_LANE, width(table) - panel)):
            sums[k] += factor * part[uint64(panel + k)]
        i += 1
    return own


@helper
def _add_lanes_terms(
    parts: Array, part: Any, factor: Any, count: Any, panel: Any, sums: Any
) -> None:
    """Add the terms of the first `count` lanes to `sums` in order, loading `_AHEAD` at a time."""
    loaded = lane_array(like(parts, 0), _AHEAD * _COLUMNS_PER_LANE)
    for base in range(0, count, _AHEAD):
        for i in range(_AHEAD):
            row = int64(team_broadcast(part, min(base + i, count - 1)))
            for k in range(_COLUMNS_PER_LANE):
                column = min(panel + k * LANES + lane(), width(parts) - 1)
                loaded[i * _COLUMNS_PER_LANE + k] = parts[row, column]
        for i in range(_AHEAD):
            times = team_broadcast(factor, base + i)
            if base + i < count:
                for k in range(_COLUMNS_PER_LANE):
                    sums[k] += times * loaded[i * _COLUMNS_PER_LANE + k]


@helper
def _sum_in_registers(
    keys: Array,
    first: Any,
    which: Array,
    factors: Array,
    owns: Array,
    parts: Array,
    table: Array,
    panel: Any,
    sums: Any,
) -> Any:
    """Add a panel of one row's terms to `sums` on a GPU, and return the sum of their `owns`.

    A hub has hundreds of terms but only one warp, which would be slow if it waited for memory at
    each term. So the lanes look up one term each at the same time.
    """
    row = keys[first] >> 32
    own = like(table, 0)
    for base in range(first, len(keys), LANES):
        key = keys[min(base + lane(), len(keys) - 1)]
        inside = (base + lane() < len(keys)) & (key >> 32 == row)
        term = key & 0xFFFFFFFF
        if inside:
            own += owns[term]
        count = count_bits(team_votes(inside))
        _add_lanes_terms(parts, which[term], factors[term], count, panel, sums)
        if count < LANES:
            break
    return team_sum(own)


@kernel("team")
def _descend(
    start: int,
    stop: int,
    keys: Array,
    which: Array,
    factors: Array,
    owns: Array,
    parts: Array,
    table: Array,
    touched: Array,
    rate: float,
    epsilon: float,
    means: Array,
    squares: Array,
) -> None:
    """Sum each run of keys with the same row, and update that row by SGD or Adam."""
    sums = lane_array(like(table, 0), PER_LANE)
    for first in range(start + team(), stop, teams()):
        row = keys[first] >> 32
        if row < 0 or (first > 0 and keys[first - 1] >> 32 == row):
            continue
        touched[row] = True
        if ADAM:
            fetch_row(means, keys[min(first + _AHEAD, stop - 1)] >> 32)
            fetch_row(squares, keys[min(first + _AHEAD, stop - 1)] >> 32)
        values = table[uint64(row)]
        for panel in range(0, width(table), PER_LANE * LANES):
            for k in range(PER_LANE):
                sums[k] = 0
            own = like(table, 0)
            count = int64(PER_LANE)
            if LANES == 1:
                own = _sum_in_turn(keys, first, which, factors, owns, parts, table, panel, sums)
                count = min(count, width(table) - panel)
            else:
                own = _sum_in_registers(
                    keys, first, which, factors, owns, parts, table, panel, sums
                )
            for k in range(count):
                column = uint64(panel + k * LANES + lane())
                if (LANES == 1) | (column < uint64(width(table))):
                    slope = sums[k] + own * values[column]
                    if ADAM:
                        values[column] -= adam_change(
                            means[uint64(row)], squares[uint64(row)], column, slope, rate, epsilon
                        )
                    else:
                        values[column] -= like(table, rate) * slope


class RowSums:
    """The gradient of the rows of `table`, as a set of terms to be summed for each row.

    Term `i` is the vector `factors[i] * parts[which[i]] + owns[i] * table[row]`. It counts if
    `keys` holds `row * 2^32 + i`, with a row that is not negative. `keys` may be overwritten.
    """

    def __init__(
        self,
        backend: Backend,
        table: Array,
        touched: Array,
        parts: Array,
        keys: Array,
        which: Array,
        factors: Array,
        owns: Array,
    ) -> None:
        self._backend, self._table = backend, table
        self._args = backend.sort(keys), which, factors, owns, parts, table, touched

    def descend(self, rate: float, epsilon: float = 0.0, moments: Sequence[Array] = ()) -> None:
        """Take a step of SGD in place, or of Adam if its two `moments` are given.

        The entry of `touched` becomes True for each row that has a term.
        """
        backend, table = self._backend, self._table
        backend.launch(
            _descend,
            self._args[0].shape[0],
            *self._args,
            rate,
            epsilon,
            *(moments or (table, table)),
            cost=1 + table.shape[1] // 4,
            ADAM=bool(moments),
            PER_LANE=_COLUMNS_OF_A_THREAD if backend.lanes == 1 else _COLUMNS_PER_LANE,
        )


@kernel("team")
def _put_rows(start: int, stop: int, rows: Array, values: Array, table: Array) -> None:
    for i in range(start + team(), stop, teams()):
        given = values[uint64(i)]
        row = table[uint64(rows[i])]
        for column in range(lane(), width(table), LANES):
            row[uint64(column)] = given[uint64(column)]


def put_rows(backend: Backend, table: Array, rows: Array, values: Array) -> None:
    """Set `table[rows] = values`. The rows must be distinct."""
    backend.launch(_put_rows, rows.shape[0], rows, backend.contiguous(values), table)
