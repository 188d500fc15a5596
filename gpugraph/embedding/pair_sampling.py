"""Kernels that draw uniform random numbers and negative samples for `train_embedding`."""

from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import float32, int64, uint64, width, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.random import below, draw, unit


@kernel("lane")
def _fill_units(start: int, stop: int, key: Any, out: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        out[i] = unit(draw(key, i))


def uniform_draws(backend: Backend, key: np.uint64, count: int) -> Array:
    """Return `count` uniform random numbers from [0, 1), in float64."""
    out = backend.empty(count, backend.xp.float64)
    backend.launch(_fill_units, count, key, out)
    return out


@kernel("lane")
def _draw_entries(
    start: int, stop: int, key: Any, rows: Array, indices: Array, entries: Array, pairs: Array
) -> None:
    for i in range(start + worker(), stop, workers()):
        entry = int64(unit(draw(key, i)) * len(indices))
        entries[i] = entry
        pairs[i, 0] = rows[uint64(entry)]
        pairs[i, 1] = indices[uint64(entry)]


def draw_entries(matrix: Csr, rows: Array, key: np.uint64, count: int) -> tuple[Array, Array]:
    """Draw entries uniformly, and return them with their (row, column) pairs."""
    backend, xp = matrix.backend, matrix.backend.xp
    out = backend.empty(count, xp.int64), backend.empty((count, 2), xp.int32)
    backend.launch(_draw_entries, count, key, rows, matrix.indices, *out, cost=4)
    return out


@kernel("lane")
def _draw_negatives(
    start: int,
    stop: int,
    key: Any,
    noise: Array,
    pairs: Array,
    skip_source: bool,
    skip_edges: bool,
    offsets: Array,
    indices: Array,
    targets: Array,
    counted: Array,
) -> None:
    for i in range(start + worker(), stop, workers()):
        source = int64(pairs[i, 0])
        targets[i, 0] = pairs[i, 1]
        counted[i, 0] = 1
        for k in range(1, width(targets)):
            targets[i, k] = noise[uint64(below(draw(key, i * width(targets) + k), len(noise)))]
        for k in range(1, width(targets)):
            node = targets[i, k]
            skipped = (node == pairs[i, 1]) | (skip_source & (node == source))
            if skip_edges:
                skipped |= position_of(indices, offsets[source], offsets[source + 1], node) >= 0
            counted[i, k] = float32(not skipped)


def draw_negatives(
    matrix: Csr,
    key: np.uint64,
    noise: Array,
    pairs: Array,
    negatives: int,
    skip_source: bool,
    skip_edges: bool,
) -> tuple[Array, Array]:
    """Draw negative samples from the table `noise` for each (source, target) pair.

    Returns two arrays with a row for each pair. The first holds the pair's target and then its
    negative samples. The second holds 1 for each of those that counts in the loss, and 0 for each
    that is skipped. A sample is always skipped if it is the target. With `skip_source` it is
    skipped if it is the source, and with `skip_edges` if it is the source's neighbour in `matrix`.
    """
    backend, shape = matrix.backend, (pairs.shape[0], 1 + negatives)
    out = backend.empty(shape, backend.xp.int32), backend.empty(shape, backend.xp.float32)
    args = key, noise, pairs, skip_source, skip_edges, matrix.offsets, matrix.indices, *out
    backend.launch(_draw_negatives, shape[0], *args, cost=8 * shape[1])
    return out
