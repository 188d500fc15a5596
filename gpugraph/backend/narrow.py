"""Products of tall, narrow float64 matrices on the CPU, for which BLAS is slow.

The operands are lists of blocks that have the same rows and stand side by side. A few rows of all
blocks at a time are packed into one buffer. So one small routine handles any combination of widths,
and each block is read from memory only once. That routine computes a *patch* of 6 by 8 entries of
the result in registers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpugraph.backend.base import Array, Backend
from gpugraph.backend.intrinsics import add_scaled, copy_run, lane_array, width
from gpugraph.backend.kernel import helper, kernel

_HIGH, _WIDE = 6, 8  # the shape of a patch, chosen to fit in the registers
_PATCH = _HIGH * _WIDE
_PACKED_ROWS = 8 * _HIGH
_MOST_COLUMNS = 120  # a multiple of both sides of a patch
_PACKED_SIZE = _PACKED_ROWS * _MOST_COLUMNS
_ROWS_PER_ITEM = 64 * _PACKED_ROWS
_MOST_BLOCKS = 4
_FEWEST_ROWS = 2048  # below this, the time saved would never repay compiling the kernels
_RUN = 4


@helper
def _add_patch(left: Any, right: Any, terms: Any, out: Any, keep: Any) -> None:
    """Compute one patch of `left @ right`, and add it to `out`, or store it if `keep` is false.

    Each matrix is a tuple of a flat array, the index of its first entry and its row stride. The
    tuple `left` also holds a column stride. `terms` is the inner dimension of the product.
    """
    a, a_first, a_row, a_column = left
    b, b_first, b_row = right
    c, c_first, c_row = out
    sums = lane_array(0.0, _PATCH)
    for cell in range(_PATCH):
        sums[cell] = 0.0
    for k in range(terms):
        for i in range(_HIGH):
            factor = a[a_first + i * a_row + k * a_column]
            add_scaled(sums, i * _WIDE, factor, b, b_first + k * b_row, _WIDE)
    for i in range(_HIGH):
        if keep:
            add_scaled(sums, i * _WIDE, 1.0, c, c_first + i * c_row, _WIDE)
        copy_run(c, c_first + i * c_row, sums, i * _WIDE, _WIDE)


@helper
def _copy(target: Any, source: Any, rows: Any, columns: Any) -> None:
    """Copy a matrix of the given shape, `_RUN` columns at a time.

    `target` and `source` are tuples of a flat array, the index of the first entry and the row
    stride. The last group of columns may overlap the one before it.
    """
    a, a_first, a_row = target
    b, b_first, b_row = source
    if columns < _RUN:
        for k in range(columns):
            for row in range(rows):
                copy_run(a, a_first + row * a_row + k, b, b_first + row * b_row + k, 1)
    else:
        for run in range(0, columns, _RUN):
            k = min(run, columns - _RUN)
            for row in range(rows):
                copy_run(a, a_first + row * a_row + k, b, b_first + row * b_row + k, _RUN)


@helper
def _pack(blocks: Any, first: Any, rows: Any, packed: Any, step: Any) -> None:
    """Copy `rows` rows of all blocks, starting at `first`, into a buffer with row stride `step`."""
    column = 0
    for block in blocks:
        size = width(block)
        _copy((packed, column, step), (block, first * size, size), rows, size)
        column += size


@helper
def _unpack(blocks: Any, first: Any, rows: Any, packed: Any, step: Any) -> None:
    """Copy packed rows back into the blocks. This is the reverse of `_pack`."""
    column = 0
    for block in blocks:
        size = width(block)
        _copy((block, first * size, size), (packed, column, step), rows, size)
        column += size


@helper
def _clear(packed: Any, step: Any) -> None:
    for cell in range(_PACKED_ROWS * step):
        packed[cell] = 0.0


@kernel("team")
def _inner(
    start: int, stop: int, left: Any, right: Any, a_step: int, b_step: int, partial: Array
) -> None:
    a, b = lane_array(0.0, _PACKED_SIZE), lane_array(0.0, _PACKED_SIZE)
    _clear(a, a_step)
    _clear(b, b_step)
    for item in range(start, stop):
        end = min((item + 1) * _ROWS_PER_ITEM, len(left[0]))
        for first in range(item * _ROWS_PER_ITEM, end, _PACKED_ROWS):
            rows = min(_PACKED_ROWS, end - first)
            _pack(left, first, rows, a, a_step)
            _pack(right, first, rows, b, b_step)
            for i in range(0, a_step, _HIGH):
                for j in range(0, b_step, _WIDE):
                    place = (partial[item], i * b_step + j, b_step)
                    _add_patch((a, i, 1, a_step), (b, j, b_step), rows, place, True)


@kernel("team")
def _mix(
    start: int, stop: int, blocks: Any, weights: Array, a_step: int, c_step: int, out: Any
) -> None:
    a, c = lane_array(0.0, _PACKED_SIZE), lane_array(0.0, _PACKED_SIZE)
    _clear(a, a_step)
    end = min(stop * _ROWS_PER_ITEM, len(blocks[0]))
    for first in range(start * _ROWS_PER_ITEM, end, _PACKED_ROWS):
        rows = min(_PACKED_ROWS, end - first)
        _pack(blocks, first, rows, a, a_step)
        for i in range(0, rows, _HIGH):
            for j in range(0, c_step, _WIDE):
                place = (c, i * c_step + j, c_step)
                _add_patch((a, i * a_step, a_step, 1), (weights, j, c_step), a_step, place, False)
        _unpack(out, first, rows, c, c_step)


def are_narrow(blocks: Sequence[Array]) -> bool:
    """Return whether the blocks suit this module: few, tall, narrow, contiguous and float64."""
    return (
        len(blocks) <= _MOST_BLOCKS
        and all(len(block) >= _FEWEST_ROWS for block in blocks)
        and _columns(blocks) <= _MOST_COLUMNS
        and all(block.dtype == np.float64 and block.flags.carray for block in blocks)
    )


def narrow_inner(backend: Backend, left: Sequence[Array], right: Sequence[Array]) -> Array:
    """Return `hstack(left).T @ hstack(right)`."""
    high, wide = _columns(left, _HIGH), _columns(right, _WIDE)
    partial = np.zeros((-(-len(left[0]) // _ROWS_PER_ITEM), high * wide))
    args = _padded(left), _padded(right), high, wide, partial
    backend.launch(_inner, len(partial), *args, cost=_ROWS_PER_ITEM * (high + wide))
    return partial.sum(axis=0).reshape(high, wide)[: _columns(left), : _columns(right)]


def narrow_mix(
    backend: Backend, blocks: Sequence[Array], weights: Array, out: Sequence[Array]
) -> None:
    """Compute `hstack(blocks) @ weights`, and write its columns into the blocks of `out`."""
    padded = np.zeros((len(weights), _columns(out, _WIDE)))
    padded[:, : weights.shape[1]] = weights
    args = _padded(blocks), padded.ravel(), *padded.shape, _padded(out)
    items = -(-len(blocks[0]) // _ROWS_PER_ITEM)
    backend.launch(_mix, items, *args, cost=_ROWS_PER_ITEM * sum(padded.shape))


def _columns(blocks: Sequence[Array], multiple: int = 1) -> int:
    """Return the total width of the blocks, rounded up to a multiple of `multiple`."""
    return -(-sum(block.shape[1] for block in blocks) // multiple) * multiple


def _padded(blocks: Sequence[Array]) -> tuple[Array, ...]:
    """Pad the blocks with empty ones to a fixed count, so that one compiled kernel serves all."""
    return (*blocks, *[np.empty((0, 0))] * (_MOST_BLOCKS - len(blocks)))
