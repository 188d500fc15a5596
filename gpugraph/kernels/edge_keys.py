"""The steps that turn an edge list into a CSR matrix, by way of sortable 64-bit keys.

An edge's key is `row << 32 | column << 1 | flipped`, so one integer sort puts the edges in CSR
order, and few temporary arrays are needed. For an undirected edge, the smaller end is the row, and
`flipped` is 1 if the input gave the ends in the opposite order. That bit distinguishes a *mirror*,
which is `(v, u)` after `(u, v)`, from a *repeat* of `(u, v)`.
"""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    float64,
    int64,
    lane,
    like,
    team,
    teams,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.binary_search import last_not_above
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.lookup import Lookup, row_numbers, row_of

DIRECTED, WEIGHTED, REDUCTION = constant(), constant(), constant()

# How a sorted key relates to the one before it.
REPEAT, MIRROR, NEW_EDGE, NEW_LOOP = 0, 1, 2, 3
REDUCTIONS = ("sum", "mean", "min", "max")
_SUM, _MEAN, _MIN, _MAX = range(4)

_COLUMN_MASK = 0x7FFFFFFF
_LAST_KEY = (1 << 63) - 1


def split_key(key: int) -> tuple[int, int]:
    """Return the row and the column that a key holds."""
    return key >> 32, (key >> 1) & _COLUMN_MASK


@helper
def _column(key: Any) -> Any:
    return (key >> 1) & _COLUMN_MASK


@kernel("lane")
def _pack(
    start: int,
    stop: int,
    source: Array,
    target: Array,
    low: int,
    high: int,
    sorted_ids: Array,
    rows: Array,
    keys: Array,
) -> None:
    for i in range(start + worker(), stop, workers()):
        u = row_of(int64(source[uint64(i)]), low, high, sorted_ids, rows)
        v = row_of(int64(target[uint64(i)]), low, high, sorted_ids, rows)
        if u < 0 or v < 0:
            keys[uint64(i)] = -1
        elif DIRECTED:
            keys[uint64(i)] = (u << 32) | (v << 1)
        else:
            keys[uint64(i)] = (min(u, v) << 32) | (max(u, v) << 1) | int64(u > v)


def pack(backend: Backend, lookup: Lookup, source: Array, target: Array, directed: bool) -> Array:
    """Return the key of each edge between these ids, or -1 if `lookup` lacks one of its ends."""
    keys = backend.empty(source.shape[0], backend.xp.int64)
    args = (source, target, *lookup.arguments, keys)
    backend.launch(_pack, keys.shape[0], *args, cost=4, METHOD=lookup.method, DIRECTED=directed)
    return keys


@kernel("lane")
def _classify(start: int, stop: int, keys: Array, kinds: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        key = keys[uint64(i)]
        kind = NEW_EDGE + int64(key >> 32 == _column(key))
        if i > 0:
            if key >> 1 == keys[uint64(i - 1)] >> 1:
                kind = int64(key != keys[uint64(i - 1)])
        kinds[uint64(i)] = kind


def classify(backend: Backend, sorted_keys: Array) -> Array:
    """Label each key as REPEAT, MIRROR, NEW_EDGE or NEW_LOOP, relative to the previous key."""
    kinds = backend.empty(sorted_keys.shape[0], backend.xp.int8)
    backend.launch(_classify, kinds.shape[0], sorted_keys, kinds)
    return kinds


@kernel("lane")
def _reduce_runs(start: int, stop: int, bounds: Array, values: Array, out: Array) -> None:
    for run in range(start + worker(), stop, workers()):
        total = float64(values[bounds[run]])
        for i in range(bounds[run] + 1, bounds[run + 1]):
            if REDUCTION == _MIN:
                total = min(total, float64(values[i]))
            elif REDUCTION == _MAX:
                total = max(total, float64(values[i]))
            else:
                total += float64(values[i])
        if REDUCTION == _MEAN:
            total /= float64(bounds[run + 1] - bounds[run])
        out[run] = like(out, total)


def reduce_runs(backend: Backend, bounds: Array, values: Array, reduction: str) -> Array:
    """Reduce each segment `values[bounds[i]:bounds[i + 1]]` to one value.

    `reduction` is one of `REDUCTIONS`. No segment may be empty.
    """
    out = backend.empty(bounds.shape[0] - 1, values.dtype)
    code = REDUCTIONS.index(reduction)
    backend.launch(_reduce_runs, out.shape[0], bounds, values, out, REDUCTION=code)
    return out


@kernel("lane")
def _find_row_starts(start: int, stop: int, keys: Array, offsets: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        position = last_not_above(keys, 0, len(keys), (row << 32) - 1)
        offsets[row] = position + int64(keys[position] < row << 32)


def row_offsets(backend: Backend, sorted_keys: Array, n_rows: int) -> Array:
    """Return the int64 CSR offsets for sorted keys that hold the row in their upper 32 bits."""
    offsets = backend.zeros(n_rows + 1, backend.xp.int64)
    if sorted_keys.shape[0] > 0:
        backend.launch(_find_row_starts, n_rows + 1, sorted_keys, offsets, cost=16)
    return offsets


@kernel("lane")
def _unpack(start: int, stop: int, keys: Array, columns: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        key = keys[uint64(i)]
        columns[uint64(i)] = _column(key)
        if not DIRECTED:
            mirror = (_column(key) << 32) | (key >> 32 << 1)
            if key >> 32 == _column(key):
                mirror = _LAST_KEY
            keys[uint64(i)] = mirror


def unpack_columns(backend: Backend, keys: Array, directed: bool) -> Array:
    """Return the column of each key.

    For an undirected graph, this also overwrites each key with that of the transposed entry. A
    self-loop gets the largest possible key instead, so that it sorts last and can be cut off.
    """
    columns = backend.empty(keys.shape[0], backend.xp.int32)
    backend.launch(_unpack, keys.shape[0], keys, columns, DIRECTED=directed)
    return columns


@kernel("team")
def _join_triangles(
    start: int,
    stop: int,
    lower_offsets: Array,
    lower_keys: Array,
    lower_values: Array,
    upper_offsets: Array,
    upper_columns: Array,
    upper_values: Array,
    indices: Array,
    values: Array,
) -> None:
    for row in range(start + team(), stop, teams()):
        shift = upper_offsets[row]
        for i in range(lower_offsets[row] + lane(), lower_offsets[row + 1], LANES):
            indices[uint64(i + shift)] = _column(lower_keys[uint64(i)])
            if WEIGHTED:
                values[uint64(i + shift)] = lower_values[uint64(i)]
        shift = lower_offsets[row + 1]
        for i in range(upper_offsets[row] + lane(), upper_offsets[row + 1], LANES):
            indices[uint64(i + shift)] = upper_columns[uint64(i)]
            if WEIGHTED:
                values[uint64(i + shift)] = upper_values[uint64(i)]


def join_triangles(upper: Csr, lower_keys: Array, lower_values: Array | None) -> Csr:
    """Assemble a matrix from its upper triangle and the sorted keys of its lower triangle."""
    backend = upper.backend
    lower_offsets = row_offsets(backend, lower_keys, upper.n_rows)
    size = upper.n_entries + lower_keys.shape[0]
    values = None if upper.values is None else backend.empty(size, upper.values.dtype)
    indices = backend.empty(size, backend.xp.int32)
    joined = Csr(backend, lower_offsets + upper.offsets, indices, values)
    backend.launch(
        _join_triangles,
        upper.n_rows,
        lower_offsets,
        lower_keys,
        lower_keys if lower_values is None else lower_values,
        upper.offsets,
        upper.indices,
        upper.values_or_dummy,
        joined.indices,
        joined.values_or_dummy,
        cost=joined.mean_row_length,
        WEIGHTED=upper.weighted,
    )
    return joined


@kernel("team")
def _repeat_rows(start: int, stop: int, offsets: Array, rows: Array) -> None:
    for row in range(start + team(), stop, teams()):
        for entry in range(offsets[row] + lane(), offsets[row + 1], LANES):
            rows[uint64(entry)] = row


def repeat_rows(backend: Backend, offsets: Array, size: int) -> Array:
    """Expand CSR offsets to a vector that holds the row of each of the `size` entries."""
    rows, n_rows = backend.empty(size, backend.xp.int32), offsets.shape[0] - 1
    backend.launch(_repeat_rows, n_rows, offsets, rows, cost=1 + size // max(n_rows, 1))
    return rows


def entry_rows(matrix: Csr) -> Array:
    """Return the row of each entry of `matrix`."""
    return repeat_rows(matrix.backend, matrix.offsets, matrix.n_entries)


def transposed(matrix: Csr, n_columns: int | None = None) -> Csr:
    """Return the transpose of `matrix`, which has `n_columns` columns or is square by default."""
    backend, n = matrix.backend, matrix.n_rows if n_columns is None else n_columns
    size = matrix.n_entries * (64 if matrix.weighted else 22)
    backend.require_memory(size, f"transposing {matrix.n_entries:,} edges", "use fewer edges")
    rows = row_numbers(backend, max(n, matrix.n_rows))
    keys, values = pack(backend, rows, matrix.indices, entry_rows(matrix), True), matrix.values
    keys, values = (
        (backend.sort(keys), None) if values is None else backend.sort_pairs(keys, values)
    )
    offsets = row_offsets(backend, keys, n)
    return Csr(backend, offsets, unpack_columns(backend, keys, True), values).narrowed()
