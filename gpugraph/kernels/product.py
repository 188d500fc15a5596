"""The product of a CSR matrix with a dense vector or matrix, with merge-path load balancing.

The entries and the ends of the rows are merged into one sequence, which is cut into tiles of equal
length (Merrill and Garland, 2016). Every team therefore gets the same amount of work, even if there
are hubs or long runs of empty rows. A tile writes the rows that end inside it. Its partial sum for
the row that continues past its end is its *carry*. A second kernel adds the carries in a fixed
order, so the result is the same on every run. For an unweighted matrix, no values are read.
"""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    STRIP,
    add_scaled,
    float32,
    float64,
    gathered_sum,
    gathers_fast,
    int32,
    int64,
    lane,
    lane_array,
    like,
    load_strip,
    multiply_add,
    prefetch,
    read_once,
    store_strip,
    team,
    team_array,
    team_barrier,
    team_broadcast,
    team_first,
    team_sum,
    teams,
    uint32,
    uint64,
    width,
    worker,
    workers,
    zero_strip,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.csr import Csr

TILE, PER_LANE, STAGED, PANEL, WEIGHTED, IN_STRIPS = (constant() for _ in range(6))

_TILE_OF_A_THREAD = 4096
_PER_LANE, _WARP = 8, 32  # a GPU's tile has this many items for each lane of a warp
_LONGEST_ROW_OF_A_LANE = 24
_NARROWEST_IN_STRIPS = 64  # with fewer columns, most lanes of a warp would have no part of a strip
_NEAR, _FAR = 48, 192  # prefetch distances, in entries, that hide the latency of cache and memory
_MOST_GATHERED, _SHORT_ROW = 1 << 22, 4  # in bytes of the vector, and in entries
_PANEL_BYTES, _CACHE_BYTES, _READS_PER_COPY = 128, 1 << 24, 12


@helper
def _term(indices: Array, values: Array, x: Array, entry: Any, ahead: Any) -> Any:
    """Return one entry's term of the product, and prefetch `x` for the entry `ahead` places on."""
    prefetch(x, uint32(indices[uint64(entry + ahead)]))
    term = float64(x[uint32(indices[uint64(entry)])])
    if WEIGHTED:
        term *= values[uint64(entry)]
    return term


@helper
def _sum_entries(indices: Array, values: Array, x: Array, first: Any, end: Any, ahead: Any) -> Any:
    """Sum the terms of the entries `first..end-1` on the CPU.

    The loop is unrolled by hand, because the compiler would use gathers even where they are slow.
    """
    total = float64(0)  # in float32, the rounding errors of a hub's equal terms would add up
    entry = first
    while entry + 4 < end:
        prefetch(indices, entry + 2 * _FAR)
        part = _term(indices, values, x, entry, ahead)
        for k in range(1, 4):
            part += _term(indices, values, x, entry + k, ahead)
        total += part
        entry += 4
    if entry + 4 + ahead > len(indices):
        while entry < end:
            total += _term(indices, values, x, entry, ahead)
            entry += 1
        return total
    # Reading on into the next row costs less than a loop whose end the CPU cannot predict.
    totals = lane_array(float64(0), 5)
    totals[0] = total
    for k in range(4):
        total += _term(indices, values, x, entry + k, ahead)
        totals[k + 1] = total
    return totals[uint64(end - entry)]


@helper
def _stage_terms(indices: Array, values: Array, x: Array, first: Any, end: Any, terms: Any) -> None:
    """Load a tile's terms into shared memory on a GPU, with all of a lane's loads overlapping."""
    columns = lane_array(int32(0), PER_LANE)
    for k in range(PER_LANE):
        columns[k] = read_once(indices, min(first + k * LANES + lane(), end - 1))
    for k in range(PER_LANE):
        term = x[columns[k]]
        if WEIGHTED:
            term *= read_once(values, min(first + k * LANES + lane(), end - 1))
        terms[k * LANES + lane()] = term


@helper
def _sum_terms(terms: Any, first: Any, end: Any, zero: Any) -> Any:
    """Return the sum of `terms[first:end]`, where each lane of the team passes its own range.

    A lane sums a short range by itself. The whole team sums the long ranges, one after another.
    """
    total = zero
    waiting = end - first > _LONGEST_ROW_OF_A_LANE
    if not waiting:
        for slot in range(first, end):
            total += terms[slot]
    owner = team_first(waiting)
    while owner >= 0:
        part = zero
        for slot in range(team_broadcast(first, owner) + lane(), team_broadcast(end, owner), LANES):
            part += terms[slot]
        part = team_sum(part)
        if lane() == owner:
            total = part
            waiting = False
        owner = team_first(waiting)
    return total


@kernel("team")
def _multiply_vector(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    values: Array,
    tile_rows: Array,
    x: Array,
    out: Array,
    carry: Array,
) -> None:
    terms = team_array(like(x, 0), STAGED)
    for tile in range(start + team(), stop, teams()):
        first_row = int64(tile_rows[tile])
        open_row = int64(tile_rows[tile + 1])
        first = tile * TILE - first_row
        end = min((tile + 1) * TILE - open_row, len(indices))
        if LANES == 1:
            # Gathers take a short row without a branch, but cannot prefetch from a long vector.
            fits = len(x) * x.itemsize <= _MOST_GATHERED
            if gathers_fast() & fits & (end - first > _SHORT_ROW * (open_row - first_row)):
                for row in range(first_row, open_row):
                    row_end = int64(offsets[uint64(row + 1)])
                    out[uint64(row)] = gathered_sum(x, indices, values, first, row_end, WEIGHTED)
                    first = row_end
                carry[tile] = gathered_sum(x, indices, values, first, end, WEIGHTED)
            else:
                ahead = min(max(len(x) >> 13, _NEAR), _FAR, len(indices) - end)
                for row in range(first_row, open_row):
                    row_end = int64(offsets[uint64(row + 1)])
                    out[uint64(row)] = _sum_entries(indices, values, x, first, row_end, ahead)
                    first = row_end
                carry[tile] = _sum_entries(indices, values, x, first, end, ahead)
        else:
            if end > first:
                _stage_terms(indices, values, x, first, end, terms)
            team_barrier()
            for base in range(first_row, open_row + 1, LANES):
                row = base + lane()
                low = int32(max(offsets[min(row, open_row)], first) - first)
                high = low
                if row < open_row:
                    high = int32(offsets[row + 1] - first)
                if row == open_row:
                    high = int32(end - first)
                total = _sum_terms(terms, low, high, like(out, 0))
                if row < open_row:
                    out[row] = total
                if row == open_row:
                    carry[tile] = total
            team_barrier()


@helper
def _sum_panels(
    indices: Array, values: Array, x: Array, first: Any, end: Any, ahead: Any, total: Array
) -> None:
    """Sum the weighted rows of `x` for the entries `first..end-1` into `total`, on the CPU.

    A panel of `PANEL` columns at a time is summed in registers. The last panel may overlap the one
    before it.
    """
    sums = lane_array(like(x, 0), PANEL)
    for panel in range(0, len(total), PANEL):
        column = min(panel, len(total) - PANEL)
        for k in range(PANEL):
            sums[k] = 0
        for entry in range(first, end):
            for line in range(0, PANEL, 8):
                prefetch(x[uint32(indices[uint64(entry + ahead)])], column + line)
            weight = like(x, 1)
            if WEIGHTED:
                weight = values[uint64(entry)]
            add_scaled(sums, 0, weight, x[uint32(indices[uint64(entry)])], column, PANEL)
        for k in range(PANEL):
            total[uint64(column + k)] = sums[k]


@helper
def _sum_column(indices: Array, values: Array, x: Array, first: Any, end: Any, column: Any) -> Any:
    total = like(x, 0)
    for entry in range(first, end):
        if WEIGHTED:
            total += values[entry] * x[indices[entry], column]
        else:
            total += x[indices[entry], column]
    return total


@helper
def _sum_strips(indices: Array, values: Array, x: Array, first: Any, end: Any, strip: Any) -> Any:
    """Sum a strip of the rows of `x` on a GPU. The lanes load 32 entries at once and share them."""
    total = zero_strip()
    for base in range(first, end, LANES):
        entry = min(base + lane(), end - 1)
        column = read_once(indices, entry)
        weight = float32(1)
        if WEIGHTED:
            weight = float32(read_once(values, entry))
        for k in range(min(end - base, int64(LANES))):
            row = load_strip(x, team_broadcast(column, k), strip)
            total = multiply_add(team_broadcast(weight, k), row, total)
    return total


@kernel("team")
def _multiply_block(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    values: Array,
    tile_rows: Array,
    x: Array,
    out: Array,
    carry: Array,
) -> None:
    for tile in range(start + team(), stop, teams()):
        first_row = int64(tile_rows[tile])
        open_row = int64(tile_rows[tile + 1])
        first = tile * TILE - first_row
        end = min((tile + 1) * TILE - open_row, len(indices))
        if LANES == 1:
            # With several panels, more time passes before a prefetch is used, so look less far.
            distance = 2 * _NEAR if width(x) < 2 * PANEL else _NEAR // 2
            ahead = min(distance, len(indices) - end)
            for row in range(first_row, open_row):
                row_end = int64(offsets[uint64(row + 1)])
                _sum_panels(indices, values, x, first, row_end, ahead, out[uint64(row)])
                first = row_end
            _sum_panels(indices, values, x, first, end, ahead, carry[tile])
        elif IN_STRIPS:
            for row in range(first_row, open_row + 1):
                low = max(int64(offsets[row]), first)
                high = end
                if row < open_row:
                    high = int64(offsets[row + 1])
                for strip in range((width(x) + STRIP - 1) // STRIP):
                    total = _sum_strips(indices, values, x, low, high, strip)
                    if row < open_row:
                        store_strip(out, row, strip, total)
                    else:
                        store_strip(carry, tile, strip, total)
        else:
            for cell in range(lane(), (open_row - first_row + 1) * width(x), LANES):
                row = first_row + cell // width(x)
                column = cell - (row - first_row) * width(x)
                low = max(int64(offsets[row]), first)
                if row < open_row:
                    high = int64(offsets[row + 1])
                    out[row, column] = _sum_column(indices, values, x, low, high, column)
                else:
                    carry[tile, column] = _sum_column(indices, values, x, low, end, column)


@kernel("lane")
def _add_carries(
    start: int, stop: int, offsets: Array, tile_rows: Array, carry: Array, out: Array
) -> None:
    for item in range(start + worker(), stop, workers()):
        tile = item
        if width(out) > 1:
            tile = item // width(out)
        column = item - tile * width(out)
        row = int64(tile_rows[tile + 1])
        # The first tile with a carry for a row adds up the carries of all tiles for that row.
        if row < len(out) and (tile == 0 or tile_rows[tile] != row):
            total = float64(0)
            for other in range(tile, (offsets[row + 1] + row) // TILE):
                total += carry[other, column]
            out[row, column] += total


@kernel("lane")
def _find_tile_rows(start: int, stop: int, offsets: Array, size: int, tile_rows: Array) -> None:
    """Count the rows that end before each tile, by bisection."""
    for tile in range(start + worker(), stop, workers()):
        low = int64(0)
        high = int64(len(offsets) - 1)
        while low < high:
            row = (low + high) // 2
            if row + offsets[row + 1] < tile * size:
                low = row + 1
            else:
                high = row
        tile_rows[tile] = low


def _panel_width(backend: Backend, x: Array) -> int:
    return 8 * _PANEL_BYTES // backend.xp.finfo(x.dtype).bits if backend.lanes == 1 else 1


def _copy_columns(backend: Backend, x: Array, first: int, out: Array, at: int, count: int) -> None:
    def copy(rows: slice) -> None:
        out[rows, at : at + count] = x[rows, first : first + count]

    backend.by_rows(copy, x.shape[0], _PANEL_BYTES)


class SparseProduct:
    """A callable that returns `matrix @ x` for a vector or a dense matrix `x`.

    The matrix need not be square. Its tiles are computed once and reused for every product.
    """

    def __init__(self, matrix: Csr) -> None:
        backend, xp = matrix.backend, matrix.backend.xp
        self.matrix = matrix
        self._tile = _TILE_OF_A_THREAD if backend.lanes == 1 else _PER_LANE * _WARP
        self._tiles = -(-(matrix.n_rows + matrix.n_entries) // self._tile)
        self._tile_rows = backend.empty(self._tiles + 1, xp.int32)
        args = matrix.offsets, self._tile, self._tile_rows
        backend.launch(_find_tile_rows, self._tiles + 1, *args, cost=8)

    def __call__(self, x: Array, dtype: Any = None) -> Array:
        """Multiply. If `x` is a vector, `dtype` can ask for a result in a wider type."""
        backend = self.matrix.backend
        if backend.lanes > 1 or x.ndim == 1 or self.matrix.n_entries < _READS_PER_COPY * x.shape[0]:
            return self._multiply(self.matrix, x, dtype)
        panel = _panel_width(backend, x)
        if x.shape[1] < 2 * panel or x.size // panel * _PANEL_BYTES < _CACHE_BYTES:
            return self._multiply(self.matrix, x)
        # x is too large for the CPU's cache, so copy and multiply a few columns at a time.
        out = backend.empty((self.matrix.n_rows, x.shape[1]), x.dtype)
        for first in range(0, x.shape[1], panel):
            count = min(panel, x.shape[1] - first)
            part = backend.empty((x.shape[0], count), x.dtype)
            _copy_columns(backend, x, first, part, 0, count)
            _copy_columns(backend, self._multiply(self.matrix, part), 0, out, first, count)
        return out

    def _multiply(self, matrix: Csr, x: Array, dtype: Any = None) -> Array:
        """Multiply by `matrix`, which has the offsets that the tiles were computed from."""
        backend, xp = matrix.backend, matrix.backend.xp
        columns = 1 if x.ndim == 1 else x.shape[1]
        trailing = () if columns == 1 else (columns,)
        out = backend.empty((matrix.n_rows, *trailing), x.dtype if dtype is None else dtype)
        carry = backend.empty((self._tiles, *trailing), out.dtype)
        flat = xp.reshape(backend.contiguous(x), (x.shape[0], *trailing))
        is_wide = backend.lanes > 1 and columns >= _NARROWEST_IN_STRIPS
        backend.launch(
            _multiply_vector if columns == 1 else _multiply_block,
            self._tiles,
            matrix.offsets,
            matrix.indices,
            matrix.values_or_dummy,
            self._tile_rows,
            flat,
            out,
            carry,
            cost=self._tile * columns,
            TILE=self._tile,
            PER_LANE=_PER_LANE,
            STAGED=_PER_LANE * _WARP,
            PANEL=min(1 << (columns.bit_length() - 1), _panel_width(backend, x)),
            WEIGHTED=matrix.weighted,
            IN_STRIPS=is_wide and backend.has_strips(flat),
        )
        backend.launch(
            _add_carries,
            self._tiles * columns,
            matrix.offsets,
            self._tile_rows,
            xp.reshape(carry, (self._tiles, columns)),
            xp.reshape(out, (matrix.n_rows, columns)),
            cost=16 if columns == 1 else 2,  # a tile's first column misses the cache
            TILE=self._tile,
        )
        return xp.reshape(out, (matrix.n_rows, *x.shape[1:]))
