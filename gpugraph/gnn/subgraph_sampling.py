"""Sampling the neighbourhood of some seed nodes, hop by hop, as a graph with its own numbering.

Nodes are numbered in the order in which they first occur among the sampled edges. Threads find that
order with an atomic minimum, so the result is the same on every device.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import atomic_min, int32, prefetch, uint32, uint64, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.gnn.neighbour_sampling import sample_rows
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.edge_keys import entry_rows

_UNSEEN = 2**31 - 1
_AHEAD = 16


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Array  # of the graph, with the seeds first
    ends: Array  # two rows: the place in `rows` of each edge's neighbour, and of its target
    weights: Array | None
    nodes_per_hop: list[int]
    edges_per_hop: list[int]


@kernel("lane")
def _claim(start: int, stop: int, drawn: Array, known: int, places: Array) -> None:
    """Give each new node the place `known + i`, where `i` is its first position in `drawn`."""
    for i in range(start + worker(), stop, workers()):
        prefetch(places, drawn[uint64(min(i + _AHEAD, stop - 1))])
        if known + i < places[uint32(drawn[uint64(i)])]:
            atomic_min(places, uint32(drawn[uint64(i)]), int32(known + i))


@kernel("lane")
def _find_firsts(
    start: int, stop: int, drawn: Array, known: int, places: Array, out: Array
) -> None:
    for i in range(start + worker(), stop, workers()):
        out[uint64(i)] = places[uint32(drawn[uint64(i)])] == known + i


class Sampler:
    """Draws samples from `incoming`, whose rows hold in-edges. It is for one thread at a time."""

    def __init__(self, incoming: Csr, fanouts: list[int]) -> None:
        self._matrix, self._fanouts, backend = incoming, fanouts, incoming.backend
        self._places = backend.full(incoming.n_rows, _UNSEEN, backend.xp.int32)

    def __call__(self, seeds: Array, keys: list[np.uint64]) -> Sample:
        """Sample around the distinct int32 rows `seeds`, with one random key for each hop."""
        backend, xp, places = self._matrix.backend, self._matrix.backend.xp, self._places
        put(backend, places, seeds, backend.arange(seeds.shape[0], xp.int32))
        layers, known = [seeds], seeds.shape[0]
        hops: list[tuple[Array, Array, Any]] = []
        for key, fanout in zip(keys, self._fanouts, strict=True):
            sample = sample_rows(self._matrix, key, layers[-1], fanout)
            drawn, count = sample.indices, sample.n_entries
            if known + count >= _UNSEEN:
                raise ValueError("a batch has 2^31 edges or more; lower the fanouts or batch_size")
            targets, is_first = (
                entry_rows(sample) + (known - layers[-1].shape[0]),
                backend.empty(count, xp.bool),
            )
            backend.launch(_claim, count, drawn, known, places, cost=4)
            backend.launch(_find_firsts, count, drawn, known, places, is_first, cost=2)
            layers.append(new := xp.take(drawn, xp.nonzero(is_first)[0]))
            put(backend, places, new, backend.arange(new.shape[0], xp.int32) + known)
            hops.append((xp.take(places, drawn), targets, sample.values))
            known += new.shape[0]
        rows = xp.concat(layers)
        put(backend, places, rows, backend.full(known, _UNSEEN, xp.int32))
        sizes = [sources.shape[0] for sources, _, _ in hops]
        ends, first = backend.empty((2, sum(sizes)), xp.int64), 0
        for (sources, targets, _), size in zip(hops, sizes, strict=True):
            ends[0, first : first + size], ends[1, first : first + size] = sources, targets
            first += size
        weights = xp.concat([hop[2] for hop in hops]) if self._matrix.weighted else None
        return Sample(rows, ends, weights, [layer.shape[0] for layer in layers], sizes)
