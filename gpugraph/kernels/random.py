"""The counter-based generator: draw `k` of row `r` is a hash of the seed, `r` and `k`.

No state passes between draws, so results do not depend on device, thread count or batch size.
The hash is the SplitMix64 finaliser (Steele, Lea and Flood, 2014).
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
    return secrets.randbits(64) if seed is None else check_integer("seed", seed, minimum=0)


def stream(seed: int, purpose: str) -> np.uint64:
    """The key of one use of a seed. Different purposes draw unrelated numbers."""
    digest = hashlib.blake2b(f"{seed} {purpose}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@helper
def draw(key: Any, counter: Any) -> Any:
    """64 random bits, which can also serve as the key of further draws."""
    bits = key + uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@helper
def below(bits: Any, bound: Any) -> Any:
    """An integer in `0..bound-1`, for a bound under 2^32: the high word of `bits * bound`."""
    low = ((bits & uint64(0xFFFFFFFF)) * uint64(bound)) >> uint64(32)
    return int64(((bits >> uint64(32)) * uint64(bound) + low) >> uint64(32))


@helper
def unit(bits: Any) -> Any:
    """A float64 in [0, 1)."""
    return float64(int64(bits >> uint64(11))) * 2.0**-53


@kernel("lane")
def _fill_bits(start: int, stop: int, key: Any, out: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        out[row] = int64(draw(key, row))


@kernel("lane")
def _fill_centred(start: int, stop: int, key: Any, columns: int, width: float, out: Array) -> None:
    for item in range(start + worker(), stop, workers()):
        row = item // columns
        column = item - row * columns
        out[row, column] = (unit(draw(draw(key, row), column)) - 0.5) * width


def permutation(backend: Backend, key: np.uint64, size: int) -> Array:
    xp = backend.xp
    bits = backend.empty(size, xp.int64)
    backend.launch(_fill_bits, size, key, bits)
    # With the position in the low bits, a plain sort does the work of a slower argsort.
    mask = (1 << size.bit_length()) - 1
    return backend.sort((bits & ~mask) | backend.arange(size, xp.int64)) & mask


def fill_centred(
    backend: Backend, key: np.uint64, table: Array, columns: int, width: float
) -> None:
    """Fill the first `columns` of `table` uniformly from [-width/2, width/2)."""
    backend.launch(_fill_centred, table.shape[0] * columns, key, columns, width, table, cost=4)
