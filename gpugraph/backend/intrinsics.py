"""The built-in functions and constants that kernels can use.

This module only declares them, so they cannot be called from ordinary Python. `cpu_compiler.py` and
`cuda_compiler.py` each define them for their device. docs/kernels.md explains how to write a
kernel.

Kernels are written in these terms:

- A *lane* is one thread of execution.
- A *team* is a group of `LANES` lanes that can exchange values. On a GPU it is a warp of 32 lanes.
  On the CPU it is one thread, and has one lane.
- A *strip* is `STRIP` consecutive floats of one row of a table (a 2-D array), held in the registers
  of a team. `STRIP` is 16 on the CPU and 128 on a GPU.

A kernel is called with a range of items `start..stop-1`. On a GPU, all teams get the whole range
and divide it among themselves. On the CPU, each call has one team and a range of its own. These
loops are right on both devices::

    for item in range(start + worker(), stop, workers()):  # in a @kernel("lane")
    for item in range(start + team(), stop, teams()):  # in a @kernel("team")

If one lane calls `team_sum`, `team_first`, `team_votes`, `team_broadcast`, `team_barrier`,
`fold_rows` or `strip_sum`, every lane of its team must reach the same call.
"""

from typing import Any

import numpy as np

from gpugraph.backend.kernel import Intrinsic, constant

LANES = constant()
STRIP = constant()

FOLD_WIDTH = 32
SQUARED_GAP, ABSOLUTE_GAP, NEGATED_PRODUCT = range(3)  # the terms that `fold_rows` can add up

# Casts, as in `int64(x)`. They are typed as Any because the compilers decide what they return.
float32: Any = np.float32
float64: Any = np.float64
int32: Any = np.int32
int64: Any = np.int64
uint32: Any = np.uint32
uint64: Any = np.uint64


def _intrinsic(declaration: Any) -> Any:
    return Intrinsic(declaration.__name__)


@_intrinsic
def team() -> Any:
    """Return this team's index among those that share `start..stop-1`. It is 0 on the CPU."""


@_intrinsic
def teams() -> Any:
    """Return the number of teams that share the items `start..stop-1`. It is 1 on the CPU."""


@_intrinsic
def lane() -> Any:
    """Return this lane's index within its team, from 0 to `LANES - 1`."""


@_intrinsic
def worker() -> Any:
    """Return this lane's index among all lanes that share `start..stop-1`. It is 0 on the CPU."""


@_intrinsic
def workers() -> Any:
    """Return the number of lanes that share the items `start..stop-1`. It is 1 on the CPU."""


@_intrinsic
def team_sum(value: Any) -> Any:
    """Sum `value` over the lanes of the team, and return the sum to every lane."""


@_intrinsic
def team_first(condition: Any) -> Any:
    """Return the index of the team's first lane whose `condition` is true, or -1 if none is."""


@_intrinsic
def team_votes(condition: Any) -> Any:
    """Return a uint64 in which bit `i` is set if `condition` is true in lane `i` of the team."""


@_intrinsic
def team_broadcast(value: Any, source: Any) -> Any:
    """Return the `value` that was passed by the team's lane with the index `source`."""


@_intrinsic
def team_barrier() -> Any:
    """Wait until all lanes of the team arrive here. After that, each sees what the others wrote."""


@_intrinsic
def team_array(example: Any, size: Any) -> Any:
    """Return an uninitialised scratch array that the lanes of the team share.

    It has `size` entries of the same type as the value `example`. The size must be known at compile
    time. On a GPU the array is in shared memory.
    """


@_intrinsic
def lane_array(example: Any, size: Any) -> Any:
    """Return an uninitialised scratch array that is private to this lane.

    It has `size` entries of the same type as the value `example`. The size must be known at compile
    time. If every index is known at compile time too, the array can be kept in registers.
    """


@_intrinsic
def width(table: Any) -> Any:
    """Return the number of columns of a 2-D array, as an int64.

    Use this instead of `table.shape[1]`, whose type on a GPU does not work with `min` or `//`.
    """


@_intrinsic
def like(array: Any, value: Any) -> Any:
    """Cast `value` to the dtype of `array`. For example, start a sum with `like(array, 0)`."""


@_intrinsic
def atomic_add(vector: Any, index: Any, value: Any) -> Any:
    """Atomically add `value` to `vector[index]`, and return the entry's previous value.

    On the CPU, the vector must hold integers or float64 values.
    """


@_intrinsic
def atomic_swap(vector: Any, index: Any, value: Any) -> Any:
    """Atomically set `vector[index]` to `value`, and return the entry's previous value.

    The vector must be of dtype int32.
    """


@_intrinsic
def atomic_min(vector: Any, index: Any, value: Any) -> Any:
    """Atomically set `vector[index]` to `value` if that is smaller, and return the previous value.

    The vector must be of dtype int32 or float64. Floats must not be negative, because they are
    compared by their bit patterns.
    """


@_intrinsic
def compare_and_swap(vector: Any, index: Any, expected: Any, value: Any) -> Any:
    """Atomically set `vector[index]` to `value` if it equals `expected`.

    Return the entry's previous value, which equals `expected` if the swap took place. The vector
    must be of dtype int32.
    """


@_intrinsic
def count_done(counters: Any, index: Any) -> Any:
    """Add 1 to the int64 `counters[index]`, after all earlier writes. Only the CPU has this."""


@_intrinsic
def wait_for_done(counters: Any, index: Any, count: Any) -> Any:
    """Wait until `count_done` has raised `counters[index]` to `count`. Only the CPU has this.

    Wait only for work that a running thread has taken, since a launch may get just one thread.
    """


@_intrinsic
def add_scaled(sums: Any, at: Any, factor: Any, vector: Any, first: Any, count: Any) -> Any:
    """Do `sums[at + k] += factor * vector[first + k]` for `k < count`, with SIMD instructions.

    `count` must be known at compile time. Only the CPU has this intrinsic, so code that also runs
    on a GPU must call it under `if LANES == 1`.
    """


@_intrinsic
def lower_run(least: Any, addend: Any, vector: Any, first: Any, count: Any) -> Any:
    """Do `least[k] = min(least[k], vector[first + k] + addend)` for `k < count`, with SIMD.

    `count` must be known at compile time. Only the CPU has this intrinsic, so code that also runs
    on a GPU must call it under `if LANES == 1`.
    """


@_intrinsic
def copy_run(target: Any, at: Any, vector: Any, first: Any, count: Any) -> Any:
    """Do `target[at + k] = vector[first + k]` for `k < count`, with SIMD instructions.

    `count` must be known at compile time. Only the CPU has this intrinsic, so code that also runs
    on a GPU must call it under `if LANES == 1`.
    """


@_intrinsic
def gathers_fast() -> Any:
    """Return whether `gathered_sum` beats a plain loop on this CPU. A GPU lacks both intrinsics."""


@_intrinsic
def gathered_sum(vector: Any, places: Any, factors: Any, first: Any, end: Any, scaled: Any) -> Any:
    """Sum `vector[places[k]]` for `first <= k < end` in float64, with SIMD instructions.

    If `scaled`, which must be known at compile time, each term is multiplied by `factors[k]`.
    `places` must be of dtype int32.
    """


@_intrinsic
def read_once(vector: Any, index: Any) -> Any:
    """Return `vector[index]`, and tell a GPU that the entry need not stay in its cache."""


@_intrinsic
def prefetch(vector: Any, index: Any) -> Any:
    """Start loading `vector[index]` into the CPU's cache, because it will be needed soon.

    An index past the end of the vector is harmless. On a GPU this does nothing.
    """


@_intrinsic
def allow_interrupt(work: Any) -> Any:
    """Mark a place where Ctrl-C may end the kernel on the CPU. On a GPU this does nothing.

    `work` is the approximate number of memory accesses since the previous call. Each thread adds
    these up, and checks for an interrupt every few milliseconds' worth. A value below 256 is not
    counted, and such a call costs only one comparison.
    """


@_intrinsic
def count_bits(word: Any) -> Any:
    """Return the number of set bits in the uint64 `word`, as an int64."""


@_intrinsic
def log(value: Any) -> Any:
    """Return the natural logarithm of a float64."""


@_intrinsic
def square_root(value: Any) -> Any:
    """Return the square root of a float64."""


@_intrinsic
def exp(value: Any) -> Any:
    """Return the exponential of a float32 or a float64."""


@_intrinsic
def float_bits(value: Any) -> Any:
    """Return the bit pattern of a float32 as an int32."""


@_intrinsic
def fold_rows(table: Any, row: Any, other: Any, first: Any, end: Any, term: Any) -> Any:
    """Sum a term over the columns `first..end-1` of two rows of a table, for every lane.

    `term` is `SQUARED_GAP`, `ABSOLUTE_GAP` or `NEGATED_PRODUCT`, and must be known at compile time.
    The range must have a multiple of `FOLD_WIDTH` columns. The table is float32, or int16 with
    entries so small that their differences fit int16 and the sum fits int32. All devices add in the
    same order, so they get the same float32.
    """


@_intrinsic
def zero_strip() -> Any:
    """Return a strip of zeros."""


@_intrinsic
def load_strip(table: Any, row: Any, strip: Any) -> Any:
    """Return the strip of `table[row]` that starts at column `strip * STRIP`.

    The table must be of dtype float32, and its width must be a multiple of 16. On a GPU the last
    strip can reach past the end of the row, and is then padded with zeros.
    """


@_intrinsic
def store_strip(table: Any, row: Any, strip: Any, value: Any) -> Any:
    """Write the strip `value` where `load_strip` would read. Only a GPU has this intrinsic."""


@_intrinsic
def prefetch_strip(table: Any, row: Any, strip: Any) -> Any:
    """Start loading a strip of `table[row]` into the CPU's cache. On a GPU this does nothing."""


@_intrinsic
def add_strip(table: Any, row: Any, strip: Any, value: Any) -> Any:
    """Add the strip `value` to the strip of `table[row]` that starts at column `strip * STRIP`.

    On the CPU the table must be of dtype float32, and the addition is not atomic. On a GPU it is
    atomic, and the table may also be of dtype int32, in which case `value` is rounded first.
    """


@_intrinsic
def multiply_add(factor: Any, strip: Any, addend: Any) -> Any:
    """Return the strip `factor * strip + addend`, computed entry by entry.

    `factor` is a float32 or a strip, and the other two arguments are strips.
    """


@_intrinsic
def strip_sum(strip: Any) -> Any:
    """Sum the floats of a strip, and return the sum to every lane of the team."""
