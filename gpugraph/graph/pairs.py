"""Conversion of the caller's pairs of node ids to pairs of rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.arrays import checked_array
from gpugraph.backend.devices import is_array
from gpugraph.graph.core import Graph
from gpugraph.graph.frames import Frame, is_frame
from gpugraph.graph.ids import RowError
from gpugraph.graph.sides import rows_at_end

_MOST_PAIRS = 2**31 - 1
_BYTES_PER_PAIR = 64


def pair_rows(g: Graph, pairs: Any) -> Array:
    """Return the rows of the pairs, as an int32 array of shape (m, 2) on the graph's device.

    In a two-sided graph, a pair is a left id and a right id.
    """
    columns, rows, faults = pair_columns("pairs", pairs, g.storage.backend), [], []
    for end, ids in enumerate(columns):
        try:
            rows.append(rows_at_end(g.storage.index, end, "pairs", ids))
        except RowError as error:
            faults.append(error)
    if faults:
        raise min(faults, key=lambda error: error.row)
    return g.storage.xp.stack(rows, axis=1)


def pair_columns(name: str, pairs: Any, backend: Backend) -> list[Any]:
    """Check the shape of the caller's pairs, and return their first and their second ids."""
    if is_frame(pairs):
        frame = Frame(name, pairs)
        ends = frame.end_names("keep two columns, or name them 'source' and 'target'")
        _check_count(backend, len(frame))
        return list(map(frame.column, ends))
    origin, table = checked_array(name, _as_table(name, pairs), "a sequence of pairs of ids")
    if table.ndim == 1 and table.size == 0:
        return [backend.empty(0, backend.xp.int32)] * 2
    if table.ndim != 2 or table.shape[1] != 2:
        advice = "transpose it" if table.ndim == 2 and table.shape[0] == 2 else "as in [(u, v)]"
        raise ValueError(
            f"{name} must have the shape (m, 2), a row of two ids for each pair, not "
            f"{table.shape}: {advice}"
        )
    _check_count(backend, table.shape[0])
    with origin.active():
        return [origin.contiguous(table[:, end]) for end in (0, 1)]


def _check_count(backend: Backend, count: int) -> None:
    if count > _MOST_PAIRS:
        raise ValueError(f"pairs has {count:,} rows, above the limit of {_MOST_PAIRS:,} at a time")
    backend.require_memory(_BYTES_PER_PAIR * count, f"scoring {count:,} pairs", "pass fewer pairs")


def _as_table(name: str, pairs: Any) -> Any:
    if is_array(pairs) or hasattr(pairs, "__array__"):
        return pairs
    if isinstance(pairs, str | bytes) or not isinstance(pairs, Iterable):
        raise TypeError(f"{name} must be a sequence of pairs of ids, not {pairs!r}")
    return np.array(list(pairs), dtype=object)  # NumPy would turn (1, "a") into text
