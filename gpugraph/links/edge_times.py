"""The time of each edge, for a split in which the past trains and the future tests."""

from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, move
from gpugraph.backend.arrays import checked_array
from gpugraph.graph import Graph
from gpugraph.graph.columns import time_column
from gpugraph.graph.frames import Frame, is_frame
from gpugraph.graph.ids import as_ids, first_true, id_at, is_text
from gpugraph.graph.sides import ends_of
from gpugraph.kernels.binary_search import is_among

_FORMS = "a data frame of the edges with a column of times, or a tuple (source, target, time)"


def first_and_last(g: Graph, keys: Array, time: Any) -> tuple[Array, Array]:
    """Return the earliest and the latest time of each edge. `keys` lists the edges in order."""
    backend, xp = g.storage.backend, g.storage.xp
    *ends, times = _columns(time)
    times, rows = _as_numbers(backend, times), []
    for ids, (index, first) in zip(ends, ends_of(g.storage.index), strict=True):
        places = xp.astype(index.find(as_ids("time", ids, backend)), xp.int64)
        rows.append(xp.where(places < 0, -1, places + first))
    if not rows[0].shape == rows[1].shape == times.shape:
        raise ValueError("time must hold one source, one target and one time for each row")
    source, target = rows if g.directed else (xp.minimum(*rows), xp.maximum(*rows))
    known = (source >= 0) & (target >= 0)
    listed, times = (source[known] << 32) + target[known], times[known]
    order = xp.argsort(times, stable=True)
    listed, order = backend.sort_pairs(xp.take(listed, order), order)
    if (absent := first_true(backend, ~is_among(backend, keys, listed))) is not None:
        edge = tuple(id_at(g.storage.index.ids, row) for row in divmod(int(keys[absent]), 1 << 32))
        raise ValueError(f"time has no row for the edge {edge}; give every edge a time")
    places = xp.searchsorted(listed, keys), xp.searchsorted(listed, keys, side="right") - 1
    first, last = (xp.take(times, xp.take(order, each)) for each in places)
    return first, last


def start_of_future(backend: Backend, times: Array, count: int) -> Array:
    """Return the time from which on there are as nearly `count` of `times` as ties allow."""
    xp, total = backend.xp, times.shape[0]
    times = xp.sort(times)
    at = times[total - count : total - count + 1]
    cuts = (int(xp.searchsorted(times, at, side=side)[0]) for side in ("left", "right"))
    usable = [cut for cut in cuts if 0 < cut < total]
    if not usable:
        raise ValueError("all edges have the same time, so there is no past; split without time=")
    return times[min(usable, key=lambda cut: abs(total - cut - count))]


def _columns(time: Any) -> list[Any]:
    if isinstance(time, tuple) and len(time) == 3:
        return list(time)
    if not is_frame(time):
        raise TypeError(f"time must be {_FORMS}, since a graph does not keep the order of its rows")
    frame, way_out = Frame("time", time), "pass the columns as a tuple (source, target, time)"
    place = time_column(frame.names)
    if place is None:
        raise ValueError(f"time must have one column with a name such as 'time'; else {way_out}")
    ends = frame.end_names(way_out, but=frame.names[place])
    return [frame.column(name) for name in (*ends, frame.names[place])]


def _as_numbers(backend: Backend, times: Any) -> Array:
    """Return numbers, dates or ISO 8601 strings as int64 or float64 values in the same order."""
    xp = backend.xp
    if not is_text(times):
        origin, values = checked_array("time", times, _FORMS)
        if origin.xp.isdtype(values.dtype, ("integral", "real floating")):
            values = move(values, backend)
            if (bad := first_true(backend, xp.reshape(values != values, (-1,)))) is not None:
                raise ValueError(f"time is missing in row {bad:,}; fill it in")
            is_whole = xp.isdtype(values.dtype, "integral")
            return xp.astype(values, xp.int64 if is_whole else xp.float64)
        times = origin.to_numpy(values)
    return move(time_values(times), backend)


def time_values(column: Any) -> np.ndarray:
    """Convert a column of numbers, dates or text on the host to numbers in the same order."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        times = column if is_text(column) else pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError) as error:
        raise TypeError(f"time must hold numbers or dates ({error})") from None
    if times.type in (pa.string(), pa.large_string()):
        times = pc.utf8_trim_whitespace(times)
    if times.null_count:
        raise ValueError(
            f"time is missing in row {times.is_null().index(True).as_py():,}; fill it in"
        )
    if pa.types.is_floating(times.type):
        kinds = [pa.float64()]
    elif pa.types.is_date(times.type):
        kinds = [pa.timestamp("ms")]
    else:
        kinds = [pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")]
        kinds += [pa.timestamp("ns"), pa.timestamp("ns", "UTC")]
    for kind in kinds:
        try:
            times[:64].cast(kind)  # Arrow is slow to fail, so try a few first
            values = times.cast(kind)
        except pa.ArrowException:
            continue
        numbers = values if kind == pa.float64() else values.cast(pa.int64())
        return _as_numbers(HOST, numbers.to_numpy(zero_copy_only=False))
    raise ValueError(
        "the times must be all numbers, or all dates such as 2026-12-30 or 2026-12-30 14:05:00; "
        f"the first is {times[0].as_py()!r}. Correct those that differ"
    )
