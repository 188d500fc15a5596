"""Sparse matrices from other sparse matrices, by sorting: the same bits on every device."""

from gpugraph.backend import Array, Backend
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import reduce_runs, repeat_rows, row_offsets

_MOST_PACKED = 1 << 32


def from_entries(backend: Backend, rows: Array, columns: Array, values: Array, n_rows: int) -> Csr:
    """Repeated entries add up."""
    xp = backend.xp
    if rows.shape[0] == 0:
        return Csr(backend, backend.zeros(n_rows + 1, xp.int64), columns, values)
    keys, values = backend.sort_pairs(xp.astype(rows, xp.int64) * (1 << 32) + columns, values)
    changes = xp.astype(xp.nonzero(keys[1:] != keys[:-1])[0], xp.int64) + 1
    bounds = xp.concat([backend.zeros(1, xp.int64), changes, backend.full(1, keys.size, xp.int64)])
    keys, values = xp.take(keys, bounds[:-1]), reduce_runs(backend, bounds, values, "sum")
    indices = xp.astype(keys & 0xFFFFFFFF, xp.int32)
    return Csr(backend, row_offsets(backend, keys, n_rows), indices, values)


def multiply(left: Csr, right: Csr, most_terms: int) -> Csr | None:
    """The product of two weighted matrices, or None if it sums more than `most_terms` terms."""
    backend, xp = left.backend, left.backend.xp
    lengths = xp.astype(xp.take(right.row_lengths(), left.indices), xp.int64)
    before = xp.cumulative_sum(lengths, include_initial=True)
    terms = int(before[-1])
    if terms > most_terms:
        return None
    in_left = repeat_rows(backend, before, terms)
    shifts = xp.take(right.offsets, left.indices) - before[:-1]
    in_right = xp.take(shifts, in_left) + backend.arange(terms, xp.int64)
    rows = repeat_rows(backend, xp.take(before, left.offsets), terms)
    values = xp.take(left.values, in_left) * xp.take(right.values, in_right)
    return from_entries(backend, rows, xp.take(right.indices, in_right), values, left.n_rows)


def take_runs(backend: Backend, offsets: Array, rows: Array) -> tuple[Array, Array, Array]:
    """The runs `rows` of `offsets`, end to end: new offsets, and each item's run and old place."""
    xp, starts = backend.xp, backend.xp.take(offsets, rows)
    lengths = xp.astype(xp.take(offsets, rows + 1) - starts, xp.int64)
    taken = xp.cumulative_sum(lengths, include_initial=True)
    size = int(taken[-1])
    runs = repeat_rows(backend, taken, size)
    return taken, runs, xp.take(starts - taken[:-1], runs) + backend.arange(size, xp.int64)


def take_rows(matrix: Csr, rows: Array) -> Csr:
    xp, (offsets, _, entries) = matrix.backend.xp, take_runs(matrix.backend, matrix.offsets, rows)
    values = None if matrix.values is None else xp.take(matrix.values, entries)
    return Csr(matrix.backend, offsets, xp.take(matrix.indices, entries), values)


def sorted_by_label(backend: Backend, labels: Array) -> Array:
    """The keys `label * 2^32 + position`, ascending, for up to 2^32 labels."""
    xp = backend.xp
    positions = backend.arange(labels.shape[0], xp.int64)
    return backend.sort(xp.astype(labels, xp.int64) * (1 << 32) + positions)


def grouped(backend: Backend, labels: Array, count: int) -> tuple[Array, Array]:
    """The order that sorts any number of labels stably, and where each of `0..count` starts."""
    xp, size = backend.xp, labels.shape[0]
    if size <= _MOST_PACKED:
        keys = sorted_by_label(backend, labels)
        order = keys & (_MOST_PACKED - 1)
    else:
        keys = xp.astype(labels, xp.int64) * (1 << 32)
        keys, order = backend.sort_pairs(keys, backend.arange(size, xp.int64))
    return order, row_offsets(backend, keys, count)


def members(backend: Backend, labels: Array, count: int) -> Csr:
    """The 0/1 matrix of labels by rows, whose product adds up the rows of each label."""
    order, offsets = grouped(backend, labels, count)
    return Csr(backend, offsets, backend.xp.astype(order, backend.xp.int32), None)
