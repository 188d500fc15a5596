"""Giving each distinct string id a code, in a hash table that lasts while a file is read.

Arrow's dictionary encoding starts a new table at each call, and waits for memory at each name. Here
each thread hashes its own piece, and the table is then probed with prefetching.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, Array
from gpugraph.backend.intrinsics import int64, prefetch, uint64
from gpugraph.backend.kernel import helper, kernel

_CODE = 0xFFFFFFFF  # a slot holds the upper half of a name's hash, and below that its code plus 1
_AHEAD = 8
_MULTIPLIER = 0x9E3779B97F4A7C15


@kernel("thread")
def _hash(start: int, stop: int, offsets: Array, text: Array, hashes: Array) -> None:
    for i in range(start, stop):
        state = uint64(1)
        for place in range(offsets[uint64(i)], offsets[uint64(i + 1)]):
            state = (state ^ uint64(text[uint64(place)])) * uint64(_MULTIPLIER)
        state = (state ^ state >> uint64(32)) * uint64(_MULTIPLIER)
        hashes[uint64(i)] = state >> uint64(32)


@helper
def _is_same(text: Array, first: Any, size: Any, starts: Array, names: Array, code: Any) -> Any:
    at = starts[uint64(code)]
    if starts[uint64(code + 1)] - at != size:
        return False
    k = 0
    while k < size and text[uint64(first + k)] == names[uint64(at + k)]:
        k += 1
    return k == size


@kernel("thread")
def _look_up(
    start: int,
    stop: int,
    offsets: Array,
    text: Array,
    hashes: Array,
    slots: Array,
    starts: Array,
    names: Array,
    count: Array,
    codes: Array,
) -> None:
    """Write the code of each name, and add those that are new. The arrays have room for all."""
    mask = len(slots) - 1
    for i in range(start, stop):
        prefetch(slots, hashes[uint64(min(i + 3 * _AHEAD, stop - 1))] & mask)
        prefetch(
            starts, slots[uint64(hashes[uint64(min(i + 2 * _AHEAD, stop - 1))] & mask)] & _CODE
        )
        soon = slots[uint64(hashes[uint64(min(i + _AHEAD, stop - 1))] & mask)] & _CODE
        prefetch(names, starts[uint64(max(soon - 1, 0))])
        first, tag = offsets[uint64(i)], int64(hashes[uint64(i)])
        size, slot = offsets[uint64(i + 1)] - first, tag & mask
        held = slots[uint64(slot)]
        while held != 0:
            if held >> 32 & _CODE == tag and _is_same(
                text, first, size, starts, names, (held & _CODE) - 1
            ):
                break
            slot = (slot + 1) & mask
            held = slots[uint64(slot)]
        code = (held & _CODE) - 1
        if held == 0:
            code = count[0]
            count[0] += 1
            slots[uint64(slot)] = tag << 32 | code + 1
            starts[code + 1] = starts[code] + size
            for k in range(size):
                names[uint64(starts[code] + k)] = text[uint64(first + k)]
        codes[uint64(i)] = code


@kernel("thread")
def _move(start: int, stop: int, old: Array, slots: Array) -> None:
    mask = len(slots) - 1
    for held in old[start:stop]:
        if held != 0:
            slot = held >> 32 & _CODE & mask
            while slots[uint64(slot)] != 0:
                slot = (slot + 1) & mask
            slots[uint64(slot)] = held


def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    return array if size <= len(array) else np.pad(array, (0, size + size // 2 - len(array)))


class HashedNames:
    """An Arrow array of large strings, with the hash of each."""

    def __init__(self, names: Any) -> None:
        _, offsets, text = names.buffers()
        self.offsets = np.frombuffer(offsets, np.int64, len(names) + 1, 8 * names.offset)
        self.text, self.hashes = np.frombuffer(text, np.uint8), np.empty(len(names), np.uint32)
        HOST.launch(_hash, len(names), self.offsets, self.text, self.hashes, max_teams=1)


class NameTable:
    """The distinct names in order of arrival. Only one thread at a time may use it."""

    def __init__(self) -> None:
        self._slots, self._starts, self._count = (np.zeros(1, np.int64) for _ in range(3))
        self._names = np.zeros(1, np.uint8)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._starts.nbytes + self._names.nbytes

    def codes_of(self, piece: HashedNames) -> np.ndarray:
        count, size = int(self._count[0]), len(piece.hashes)
        if 2 * (count + size) > len(self._slots):
            old, self._slots = self._slots, np.zeros(2 << (count + size).bit_length(), np.int64)
            HOST.launch(_move, len(old), old, self._slots, max_teams=1)
        added = piece.offsets[-1] - piece.offsets[0]
        self._names = _with_room(self._names, self._starts[count] + added)
        self._starts = _with_room(self._starts, count + size + 1)
        codes, state = (
            np.empty(size, np.int32),
            (self._slots, self._starts, self._names, self._count),
        )
        HOST.launch(
            _look_up, size, piece.offsets, piece.text, piece.hashes, *state, codes, max_teams=1
        )
        return codes

    def names(self) -> Any:
        buffers = map(pa.py_buffer, (self._starts, self._names))
        return pa.LargeStringArray.from_buffers(int(self._count[0]), *buffers)
