"""Shortest-path searches that use an edge attribute as the length of each edge."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from gpugraph.backend import Array, to_numpy
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Declined, Reason
from gpugraph.paths import shortest_path_lengths

LARGEST_SUM = 2.0**50  # an integer below this can be recovered after dividing and multiplying it
_TABLE_BYTES = 1 << 25


class Lengths:
    """A graph with checked edge lengths. If `attribute` is None, each edge has length 1."""

    def __init__(self, G: Converted, attribute: Hashable, *, reverse: bool = False) -> None:
        weights = G.weights(attribute)
        self.values, self.whole = weights.values, weights.whole
        if self.values.min(initial=0) < 0:
            raise Declined(Reason.NEGATIVE_LENGTH)
        if attribute is not None and float(self.values.max(initial=0)) * G.n > LARGEST_SUM:
            raise Declined(Reason.HUGE_LENGTH)
        self.g = G.weighted(weights, "min", reverse=reverse)

    def from_row(self, row: int) -> np.ndarray:
        """Return the distances from one node to all nodes, on the host."""
        return to_numpy(shortest_path_lengths(self.g, row, weighted=True))

    def tables(self, rows: np.ndarray) -> Iterator[Array]:
        """Yield the distances from `rows` to all nodes, in blocks of rows on the device."""
        room = min(_TABLE_BYTES, self.g.storage.backend.memory_budget() // 8)
        step = max(1, room // (8 * max(self.g.n_nodes, 1)))
        for first in range(0, len(rows), step):
            yield shortest_path_lengths(self.g, rows[first : first + step], weighted=True)

    def as_numbers(self, distances: Any) -> Any:
        """Convert finite distances to Python ints if all lengths are ints, and else to floats."""
        return (distances.astype(np.int64) if self.whole else distances).tolist()
