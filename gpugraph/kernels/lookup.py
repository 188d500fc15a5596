"""Translation of a user's integer node ids to rows, entirely on the device."""

from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import int64, uint64, worker, workers
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.binary_search import position_of

METHOD = constant()
_OFFSET, _TABLE, _SEARCH = 0, 1, 2
_TABLE_SLOTS_PER_ID = 8


@dataclass(frozen=True, eq=False)
class Lookup:
    """A map from ids in the range `low..high` to rows, which uses the cheapest of three methods.

    - Consecutive ascending ids need only the subtraction `id - low`.
    - Ids that fill enough of their range use a table, `rows[id - low]`.
    - Other ids use a binary search of `sorted_ids`, and `rows` holds the row of each.
    """

    method: int
    low: int
    high: int
    sorted_ids: Array
    rows: Array

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The arguments that a kernel passes on to `row_of`. Launch it with `METHOD=method`."""
        return self.low, self.high, self.sorted_ids, self.rows


def row_numbers(backend: Backend, count: int, low: int = 0) -> Lookup:
    """Return the lookup that maps `count` consecutive ids, starting at `low`, to rows 0, 1, ..."""
    unused = backend.empty(1, backend.xp.int64), backend.empty(1, backend.xp.int32)
    return Lookup(_OFFSET, low, low + count - 1, *unused)


def lookup_for(backend: Backend, ids: Array) -> Lookup:
    """Return the lookup that maps `ids[i]` to row `i`. The ids must be distinct and int64."""
    xp, count = backend.xp, ids.shape[0]
    if count == 0:
        return row_numbers(backend, 0)
    descents = xp.astype(xp.asarray(xp.count_nonzero(ids[1:] < ids[:-1])), xp.int64)
    low, high, descents = backend.read(xp.min(ids), xp.max(ids), descents)
    span = high - low + 1
    if span == count and not descents:
        return row_numbers(backend, count, low)
    if span <= _TABLE_SLOTS_PER_ID * count:
        table = backend.full(span, -1, xp.int32)
        backend.launch(_fill_table, count, ids, low, table)
        return Lookup(_TABLE, low, high, ids, table)
    in_order = backend.sort_pairs(xp.asarray(ids, copy=True), backend.arange(count, xp.int32))
    return Lookup(_SEARCH, low, high, *in_order)


@kernel("lane")
def _fill_table(start: int, stop: int, ids: Array, low: int, table: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        table[ids[row] - low] = row


@helper
def row_of(node: Any, low: int, high: int, sorted_ids: Array, rows: Array) -> Any:
    """Return the row of the id `node`, or -1 if the id is unknown."""
    row = int64(-1)
    if node >= low and node <= high:
        if METHOD == _OFFSET:
            row = node - low
        elif METHOD == _TABLE:
            row = int64(rows[uint64(node - low)])
        else:
            position = position_of(sorted_ids, 0, len(sorted_ids), node)
            if position >= 0:
                row = int64(rows[position])
    return row


@kernel("lane")
def _find_rows(
    start: int, stop: int, ids: Array, low: int, high: int, known: Array, rows: Array, out: Array
) -> None:
    for i in range(start + worker(), stop, workers()):
        out[i] = row_of(int64(ids[i]), low, high, known, rows)


def find_rows(backend: Backend, lookup: Lookup, ids: Array) -> Array:
    """Return the row of each id in the contiguous vector `ids`, or -1 for an unknown id."""
    out = backend.empty(ids.shape[0], backend.xp.int32)
    backend.launch(_find_rows, ids.shape[0], ids, *lookup.arguments, out, METHOD=lookup.method)
    return out


@kernel("lane")
def _mark_ids(start: int, stop: int, ids: Array, low: int, seen: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        slot = uint64(ids[uint64(i)] - low)
        if not seen[slot]:  # reading first keeps the cache line shared between threads
            seen[slot] = True


def distinct_ids(backend: Backend, source: Array, target: Array) -> Array:
    """Return the distinct ids that occur in `source` or `target`, as a sorted int64 vector."""
    xp, count = backend.xp, source.shape[0]
    if count == 0:
        return backend.empty(0, xp.int64)
    ends = [find(ids) for ids in (source, target) for find in (xp.min, xp.max)]
    ends = backend.read(*(xp.astype(end, xp.int64) for end in ends))
    low, span = min(ends), max(ends) - min(ends) + 1
    if span <= _TABLE_SLOTS_PER_ID * count:
        seen = backend.zeros(span, xp.bool)
        for ids in (source, target):
            backend.launch(_mark_ids, count, ids, low, seen)
        return xp.astype(xp.nonzero(seen)[0], xp.int64) + low
    each = [_sorted_set(backend, xp.astype(ids, xp.int64)) for ids in (source, target)]
    return _sorted_set(backend, xp.concat(each))


def _sorted_set(backend: Backend, ids: Array) -> Array:
    ids = backend.sort(ids)
    return backend.xp.concat([ids[:1], ids[1:][ids[1:] != ids[:-1]]])
