"""Building an unweighted graph in little more than its own memory, from edges that are read twice.

The first pass counts the entries of each row, and the second puts each entry into its row. The rows
are then sorted, and repeats dropped, a slice at a time and in place.
"""

from collections.abc import Callable, Iterable

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import atomic_add, prefetch, uint64, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import repeat_rows, row_offsets

_ENTRIES_AT_ONCE = 1 << 24
_AHEAD = 16


@kernel("lane")
def _claim(start: int, stop: int, rows: Array, cursors: Array, places: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        prefetch(cursors, rows[uint64(min(i + _AHEAD, stop - 1))])
        places[uint64(i)] = atomic_add(cursors, rows[uint64(i)], 1)


@kernel("lane")
def _place(start: int, stop: int, places: Array, columns: Array, indices: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        prefetch(indices, places[uint64(min(i + _AHEAD, stop - 1))])
        indices[uint64(places[uint64(i)])] = columns[uint64(i)]


def lean_bytes(n: int, edges: int, directed: bool) -> int:
    entries = edges * (2 - directed)
    return 4 * entries + 32 * n + 48 * min(entries, _ENTRIES_AT_ONCE)


def from_two_passes(
    backend: Backend, n: int, chunks: Callable[[], Iterable[tuple[Array, Array]]], directed: bool
) -> Csr:
    """Build the matrix of the edges that `chunks()` yields. They must include no self-loop."""
    xp, cursors = backend.xp, backend.zeros(n, backend.xp.int64)

    def claim(indices: Array | None) -> None:
        for ends in chunks():
            for rows, columns in (ends, ends[::-1])[: 2 - directed]:
                places = backend.empty(rows.shape[0], xp.int64)
                backend.launch(_claim, rows.shape[0], rows, cursors, places, cost=4)
                if indices is not None:
                    backend.launch(_place, rows.shape[0], places, columns, indices, cost=4)

    claim(None)
    starts = xp.cumulative_sum(cursors, include_initial=True)
    cursors[...] = starts[:-1]
    claim(indices := backend.empty(total := int(starts[-1]), xp.int32))

    offsets, row, filled = backend.zeros(n + 1, xp.int64), 0, 0
    while row < n:
        first = int(starts[row])
        bound = backend.full(1, min(first + _ENTRIES_AT_ONCE, total), xp.int64)
        end_row = max(int(xp.searchsorted(starts, bound, side="right")[0]) - 1, row + 1)
        end = int(starts[end_row])
        keys = xp.astype(
            repeat_rows(backend, starts[row : end_row + 1] - first, end - first), xp.int64
        )
        if end > first:
            keys = backend.sort(keys << 32 | indices[first:end])
            keys = xp.concat([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
            indices[filled : filled + keys.shape[0]] = xp.astype(keys & 0xFFFFFFFF, xp.int32)
        offsets[row : end_row + 1] = filled + row_offsets(backend, keys, end_row - row)
        row, filled = end_row, filled + keys.shape[0]
    return Csr(backend, offsets, indices[:filled], None).narrowed()
