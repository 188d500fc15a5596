"""A random key for each node that depends only on its id, and so is the same in every graph."""

from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, move
from gpugraph.backend.intrinsics import int64, uint64, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.sides import SidedIndex, text_of
from gpugraph.kernels.random import draw


@kernel("lane")
def _hash_runs(start: int, stop: int, key: Any, bounds: Array, words: Array, out: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        bits = uint64(key)
        for place in range(bounds[i], bounds[i + 1]):
            bits = draw(bits, int64(words[uint64(place)]))
        out[i] = int64(bits)


def id_hashes(index: NodeIndex, key: np.uint64) -> Array:
    """Return an int64 hash of each id. Equal ids on two sides get unrelated hashes."""
    backend, xp = index.backend, index.backend.xp
    if isinstance(index, SidedIndex):
        return xp.concat([id_hashes(index.left, key), id_hashes(index.right, ~key)])
    if index.is_text and index.count:
        text, backend = text_of(index.ids), HOST
        _, offsets, data = text.buffers()
        bounds = np.frombuffer(offsets, np.int64)[text.offset :][: index.count + 1].copy()
        words = np.frombuffer(data, np.uint8).copy()
    elif index.count:
        bounds, words = backend.arange(index.count + 1, xp.int64), index.ids
    else:
        return backend.empty(0, xp.int64)
    out = backend.empty(index.count, backend.xp.int64)
    backend.launch(_hash_runs, index.count, key, bounds, words, out, cost=8)
    return move(out, index.backend)
