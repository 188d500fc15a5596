"""Sums of scaled rows, grouped by the table row that they belong to, and the same on every run."""

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    int64,
    lane,
    like,
    prefetch,
    team,
    teams,
    uint64,
    width,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.sparse_algebra import sorted_by_label

_AHEAD = 4
_FLOATS_PER_LINE = 16


@helper
def _fetch_row(table: Array, row: int) -> None:
    if LANES == 1:
        for column in range(0, width(table), _FLOATS_PER_LINE):
            prefetch(table[uint64(row)], column)


@kernel("team")
def _sum_runs(
    start: int,
    stop: int,
    starts: Array,
    keys: Array,
    which: Array,
    factors: Array,
    owns: Array,
    parts: Array,
    table: Array,
    in_place: bool,
    scale: float,
    touched: Array,
    out: Array,
) -> None:
    for run in range(start + team(), stop, teams()):
        first = int64(starts[run])
        row = keys[first] >> 32
        if row < 0 or (first > 0 and keys[first - 1] >> 32 == row):
            continue
        touched[row] = True
        own = like(table, 0)
        end = first
        while end < len(keys) and keys[uint64(end)] >> 32 == row:
            own += owns[uint64(keys[uint64(end)] & 0xFFFFFFFF)]
            end += 1
        own = like(table, in_place) + like(table, scale) * own
        old = table[uint64(row)]
        total = out[uint64(run + int64(in_place) * (row - run))]
        if in_place:  # apart, since a compiler does not vectorise a copy onto itself
            for column in range(lane(), width(table), LANES):
                total[uint64(column)] *= own
        else:
            for column in range(lane(), width(table), LANES):
                total[uint64(column)] = own * old[uint64(column)]
        for i in range(first, end):
            ahead = keys[uint64(min(i + _AHEAD, len(keys) - 1))]
            _fetch_row(parts, which[uint64(ahead & 0xFFFFFFFF)])
            _fetch_row(table, ahead >> 32)
            term = uint64(keys[uint64(i)] & 0xFFFFFFFF)
            factor = like(table, scale) * factors[term]
            part = parts[uint64(which[term])]
            for column in range(lane(), width(table), LANES):
                total[uint64(column)] += factor * part[uint64(column)]


class RowSums:
    """Term `i` adds `factors[i] * parts[which[i]] + owns[i] * table[rows[i]]` to its row's sum.

    A negative row is none. Taking a row's sum marks it in `touched`.
    """

    def __init__(
        self,
        backend: Backend,
        table: Array,
        touched: Array,
        parts: Array,
        rows: Array,
        which: Array,
        factors: Array,
        owns: Array,
    ) -> None:
        self._backend, self._table, self._touched = backend, table, touched
        self._keys = sorted_by_label(backend, rows)
        self._terms = self._keys, *map(backend.contiguous, (which, factors, owns)), parts, table

    def add_to_table(self, scale: float) -> None:
        backend, count = self._backend, self._keys.shape[0]
        args = *self._terms, True, scale, self._touched, self._table
        anywhere = backend.arange(count, backend.xp.int64)
        backend.launch(_sum_runs, count, anywhere, *args, cost=1 + self._table.shape[1] // 4)

    def distinct(self) -> tuple[Array, Array]:
        """The rows with terms, ascending, and the places that `sums_at` takes for them."""
        backend, xp, rows = self._backend, self._backend.xp, self._keys >> 32
        before = xp.concat([backend.full(1, -1, xp.int64), rows[:-1]])
        places = xp.astype(xp.nonzero(rows > before)[0], xp.int64, copy=False)
        return xp.take(rows, places), places

    def sums_at(self, places: Array) -> Array:
        out = self._backend.empty((places.shape[0], self._table.shape[1]), self._table.dtype)
        args = places, *self._terms, False, 1.0, self._touched, out
        self._backend.launch(_sum_runs, out.shape[0], *args)
        return out


@kernel("team")
def _put_rows(start: int, stop: int, rows: Array, values: Array, table: Array) -> None:
    for i in range(start + team(), stop, teams()):
        given = values[uint64(i)]
        row = table[uint64(rows[i])]
        for column in range(lane(), width(table), LANES):
            row[uint64(column)] = given[uint64(column)]


def put_rows(backend: Backend, table: Array, rows: Array, values: Array) -> None:
    """`table[rows] = values`, for distinct rows."""
    backend.launch(_put_rows, rows.shape[0], rows, backend.contiguous(values), table)
