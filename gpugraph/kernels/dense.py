"""Dense operations that the Array API lacks or does slowly. Their results are deterministic."""

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    lane,
    like,
    prefetch,
    team,
    teams,
    uint32,
    uint64,
    width,
    worker,
    workers,
)
from gpugraph.backend.kernel import kernel

_ROWS_PER_PARTIAL_SUM = 256
_AHEAD = 48


@kernel("team")
def _partial_dots(start: int, stop: int, a: Array, b: Array, partial: Array) -> None:
    for part in range(start + team(), stop, teams()):
        for column in range(lane(), width(a), LANES):
            partial[part, uint64(column)] = like(a, 0)
        first = part * _ROWS_PER_PARTIAL_SUM
        for row in range(first, min(first + _ROWS_PER_PARTIAL_SUM, len(a))):
            for column in range(lane(), width(a), LANES):
                k = uint64(column)
                partial[uint64(part), k] += a[uint64(row), k] * b[uint64(row), k]


def column_dots(backend: Backend, a: Array, b: Array) -> Array:
    """Return the inner product of each column of `a` with the same column of `b`."""
    rows, columns = a.shape
    if columns == 1:
        return backend.xp.reshape(a[:, 0] @ b[:, 0], (1,))
    partial = backend.empty((-(-rows // _ROWS_PER_PARTIAL_SUM), columns), a.dtype)
    args = (backend.contiguous(a), backend.contiguous(b), partial)
    backend.launch(_partial_dots, partial.shape[0], *args, cost=_ROWS_PER_PARTIAL_SUM * columns)
    return backend.xp.sum(partial, axis=0)


@kernel("lane")
def _put(start: int, stop: int, places: Array, values: Array, vector: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        vector[uint64(places[uint64(i)])] = values[uint64(i)]


def put(backend: Backend, vector: Array, places: Array, values: Array) -> None:
    """Set `vector[places] = values`. The places must be distinct."""
    backend.launch(
        _put, places.shape[0], *map(backend.contiguous, (places, values)), vector, cost=2
    )


@kernel("lane")
def _gather(start: int, stop: int, places: Array, vector: Array, out: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        prefetch(vector, uint32(places[uint64(min(i + _AHEAD, stop - 1))]))
        out[uint64(i)] = vector[uint32(places[uint64(i)])]


def gathered(backend: Backend, vector: Array, places: Array) -> Array:
    """Return `vector[places]` for int32 places. Unlike NumPy's `take`, this uses all threads."""
    out = backend.empty(places.shape[0], vector.dtype)
    backend.launch(_gather, out.shape[0], *map(backend.contiguous, (places, vector)), out, cost=2)
    return out


def dense_table(
    backend: Backend, shape: tuple[int, int], rows: Array, columns: Array, values: Array
) -> Array:
    """Build a dense matrix from unique COO entries, with zeros elsewhere."""
    xp, cells = backend.xp, backend.zeros(shape[0] * shape[1], values.dtype)
    put(backend, cells, xp.astype(rows, xp.int64) * shape[1] + columns, values)
    return xp.reshape(cells, shape)
