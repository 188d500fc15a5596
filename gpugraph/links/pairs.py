"""The caller's pairs as rows, and their grouping by source."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, as_array
from gpugraph.graph import Graph
from gpugraph.graph.ids import RowError, as_ids
from gpugraph.kernels.dense import scatter_add
from gpugraph.kernels.edge_keys import row_offsets
from gpugraph.kernels.sparse_algebra import sorted_by_label

_MOST_PAIRS = 2**31 - 1
_BYTES_PER_PAIR = 64


def pair_rows(g: Graph, pairs: Any) -> Array:
    """int32 of shape (m, 2), on the graph's device."""
    backend, xp = g._backend, g._backend.xp
    origin, table = as_array(_as_table(pairs))
    if table.ndim == 1 and table.size == 0:
        return backend.empty((0, 2), xp.int32)
    if table.ndim != 2 or table.shape[1] != 2:
        advice = "transpose it" if table.ndim == 2 and table.shape[0] == 2 else "as in [(u, v)]"
        raise ValueError(
            f"pairs must have the shape (m, 2), a row of two ids for each pair, not {table.shape}: "
            f"{advice}"
        )
    count = table.shape[0]
    if count > _MOST_PAIRS:
        raise ValueError(f"pairs has {count:,} rows, past the limit of {_MOST_PAIRS:,} at a time")
    backend.require_memory(_BYTES_PER_PAIR * count, f"scoring {count:,} pairs", "pass fewer")
    try:
        rows = g._index.rows_of(as_ids("pairs", origin.xp.reshape(table, (-1,)), backend))
    except RowError as error:
        raise RowError(error.row // 2, error.problem) from None
    return xp.reshape(rows, (count, 2))


def _as_table(pairs: Any) -> Any:
    if hasattr(pairs, "__dlpack__") or hasattr(pairs, "__array__"):
        return pairs
    if isinstance(pairs, str | bytes) or not isinstance(pairs, Iterable):
        raise TypeError(f"pairs must be a sequence of pairs of ids, not {pairs!r}")
    return np.array(list(pairs), dtype=object)  # NumPy would turn (1, "a") into text


class BySource:
    """Pairs of rows, grouped so that one search or solve serves all of a source's."""

    def __init__(self, backend: Backend, pairs: Array, n: int, symmetric: bool) -> None:
        """Of a `symmetric` pair, the end that occurs more often becomes the source."""
        xp, self.backend = backend.xp, backend
        sources, targets = pairs[:, 0], pairs[:, 1]
        if symmetric:
            uses = _starts(backend, xp.reshape(pairs, (-1,)), n)[1]
            uses = uses[1:] - uses[:-1]
            swap = xp.take(uses, targets) > xp.take(uses, sources)
            sources, targets = xp.where(swap, targets, sources), xp.where(swap, sources, targets)
        self._order, starts = _starts(backend, sources, n)
        counts = starts[1:] - starts[:-1]
        self.sources = xp.astype(xp.nonzero(counts)[0], xp.int32)
        self.sharing = xp.take(counts, sources)  # for each pair, how many have its source
        self._starts = xp.concat([xp.take(starts, self.sources), starts[-1:]])
        self._places = xp.searchsorted(self.sources, xp.take(sources, self._order))
        self._targets = xp.astype(xp.take(targets, self._order), xp.int64)

    def pick(self, tables: Iterable[tuple[slice, Array]]) -> Array:
        """Each pair's entry, from tables with a row per source and a column per node."""
        backend, xp = self.backend, self.backend.xp
        found = backend.empty((self._order.shape[0], 1), xp.float64)
        for place, table in tables:
            part = slice(*backend.read(self._starts[place.start], self._starts[place.stop]))
            found[part, 0] = table[self._places[part] - place.start, self._targets[part]]
        out = xp.zeros_like(found)
        scatter_add(backend, out, self._order, found)
        return xp.reshape(out, (-1,))


def _starts(backend: Backend, rows: Array, n: int) -> tuple[Array, Array]:
    """The order that sorts `rows`, and where each of `0..n` starts in it."""
    keys = sorted_by_label(backend, rows)
    return keys & 0xFFFFFFFF, row_offsets(backend, keys, n)
