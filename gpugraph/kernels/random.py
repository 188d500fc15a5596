"""A counter-based random number generator.

Draw number `k` for row `r` is a hash of the seed, `r` and `k`. No state passes from one draw to the
next, so results do not depend on the device, the number of threads or the batch size. The hash is
the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import hashlib
import secrets
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import check_integer
from gpugraph.backend.intrinsics import float64, int64, uint64, worker, workers
from gpugraph.backend.kernel import helper, kernel

_GOLDEN = uint64(0x9E3779B97F4A7C15)


def resolve_seed(seed: int | None) -> int:
    """Return `seed` after checking it, or a fresh random seed if it is None."""
    return secrets.randbits(64) if seed is None else check_integer("seed", seed, minimum=0)


def stream(seed: int, purpose: str) -> np.uint64:
    """Derive a key for `draw` from a seed. Different purposes give unrelated random numbers."""
    digest = hashlib.blake2b(f"{seed} {purpose}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@helper
def draw(key: Any, counter: Any) -> Any:
    """Return 64 random bits for this key and counter. They can be the key of further draws."""
    bits = key + uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@helper
def below(bits: Any, bound: Any) -> Any:
    """Map 64 random bits to an integer in `0..bound-1`, where `bound` is below 2^32.

    The result is the upper 64 bits of the product `bits * bound`, which avoids a division.
    """
    low = ((bits & uint64(0xFFFFFFFF)) * uint64(bound)) >> uint64(32)
    return int64(((bits >> uint64(32)) * uint64(bound) + low) >> uint64(32))


@helper
def unit(bits: Any) -> Any:
    """Map 64 random bits to a uniform float64 in [0, 1)."""
    return float64(int64(bits >> uint64(11))) * 2.0**-53


@kernel("lane")
def _fill_bits(start: int, stop: int, key: Any, out: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        out[row] = int64(draw(key, row))


@kernel("lane")
def _fill_centred(
    start: int,
    stop: int,
    key: Any,
    first: int,
    numbers: Array,
    columns: int,
    width: float,
    out: Array,
) -> None:
    for item in range(start + worker(), stop, workers()):
        row = item // columns
        column = item - row * columns
        number = first + row
        if len(numbers) > 0:
            number = int64(numbers[row])
        out[row, column] = (unit(draw(draw(key, number), column)) - 0.5) * width


def permutation(backend: Backend, key: np.uint64, size: int) -> Array:
    """Return a random permutation of `0..size-1` as an int64 vector."""
    xp = backend.xp
    bits = backend.empty(size, xp.int64)
    backend.launch(_fill_bits, size, key, bits)
    # With the position in the low bits, a plain sort does the work of a slower argsort.
    mask = (1 << size.bit_length()) - 1
    return backend.sort((bits & ~mask) | backend.arange(size, xp.int64)) & mask


def fill_centred(
    backend: Backend,
    key: np.uint64,
    table: Array,
    columns: int,
    width: float,
    numbers: Array | None = None,
) -> None:
    """Fill the first `columns` columns of `table` with uniform values in [-width/2, width/2).

    With the int32 vector `numbers`, row `i` gets the values that row `numbers[i]` would get.
    """
    backend.each_part(_fill_part, key, table, columns, width, numbers)


def _fill_part(
    backend: Backend,
    first: int,
    key: np.uint64,
    table: Array,
    columns: int,
    width: float,
    numbers: Any,
) -> None:
    rows = first, backend.empty(0, backend.xp.int32) if numbers is None else numbers
    backend.launch(
        _fill_centred, table.shape[0] * columns, key, *rows, columns, width, table, cost=4
    )
