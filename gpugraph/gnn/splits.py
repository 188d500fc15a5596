"""Training, validation and test sets of nodes.

They are read from the columns of a data frame, given as ids or masks, or sampled from each class.
"""

from typing import Any, NamedTuple

import numpy as np

from gpugraph.backend import Array, Backend, move
from gpugraph.backend.arrays import checked_array
from gpugraph.backend.devices import is_array
from gpugraph.graph import Graph
from gpugraph.graph.columns import is_feature_name, is_split_name, masked_part, split_column
from gpugraph.graph.frames import Frame, is_frame, is_tabular
from gpugraph.graph.ids import first_true, id_at, is_text
from gpugraph.graph.node_arrays import check_row_count
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sources import rows_of
from gpugraph.kernels.random import permutation, stream

_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
    **dict.fromkeys(("none", ""), ""),
}


class Split(NamedTuple):
    """Boolean masks over `g.nodes` for the training, validation and test sets."""

    train: Array
    validation: Array
    test: Array


def _words(cells: Any) -> Any:
    """Convert an Arrow column to trimmed lower-case strings, with "" for nulls."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null("")))


def _holds_parts(frame: Frame, name: Any) -> bool:
    """Return whether a text column contains "train" and also "val" or "test", or their synonyms."""
    if not is_feature_name(name) or not frame.holds_text(name):
        return False
    parts = set(map(_PARTS.get, _words(frame.column(name, nulls=True)).unique().to_pylist()))
    return "train" in parts and not parts.isdisjoint(("validation", "test"))


def split_names(frame: Frame) -> list[Any]:
    """Return the names of the columns that define a split.

    These are the columns with a name such as `split` or `train_mask`. If there are none, they are
    the columns whose values are words such as "train" and "test".
    """
    if frame.is_series:
        return []
    names = [name for name in frame.names if is_split_name(name)]
    return names or [name for name in frame.names if _holds_parts(frame, name)]


def split_of(g: Graph, **tables: Any) -> Split | None:
    """Return the split that the data frames among `tables` define, or None.

    If several define one, they must agree on the nodes that they have in common.
    """
    xp, found = g.storage.xp, []
    for name, table in tables.items():
        if is_frame(table) and (names := split_names(Frame(name, table))):
            frame = NodeFrame(g.storage.index, name, table)
            found.append((_split_in(frame, names), frame.has_row))
    for split, has_row in found[1:]:
        differs = xp.any(xp.stack(split) != xp.stack(found[0][0]), axis=0) & has_row & found[0][1]
        if (row := first_true(g.storage.backend, differs)) is not None:
            raise ValueError(
                f"{' and '.join(tables)} put the node {g.ids_of(row)!r} in different parts of the "
                "split; drop the split from one of them"
            )
    return found[0][0] if found else None


def _split_in(frame: NodeFrame, names: list[Any]) -> Split:
    """Read the split from the columns `names`, which hold either words or boolean masks."""
    backend, xp = frame.nodes.backend, frame.nodes.backend.xp
    masks = {_PARTS[part]: name for name in names if (part := masked_part(name))}
    if len(masks) < len(names):
        others = [name for name in names if name not in masks.values()]
        if (place := split_column(others)) is None and len(others) > 1:
            raise ValueError(f"{frame.name} has the split columns {others}; rename one to 'split'")
        parts = _parts_in(frame, others[place or 0])
        flags = [backend.from_numpy(parts == part) for part in Split._fields]
        return Split(*(frame.for_all_nodes(each, False) for each in flags))
    none = backend.zeros(frame.nodes.count, xp.bool)
    train, validation, test = (
        frame.for_all_nodes(_flags_in(frame, masks[part]), False) if part in masks else none
        for part in Split._fields
    )
    train = train if "train" in masks else ~(validation | test)
    if (row := first_true(backend, train & (validation | test))) is not None:
        node = id_at(frame.nodes.ids, row)
        raise ValueError(f"{frame.name} has the node {node!r} in two of its masks")
    return Split(train, validation, test)


def _flags_in(frame: NodeFrame, name: Any) -> Array:
    table = frame.table([name])
    if table.shape[1] != 1 or not bool(frame.nodes.backend.xp.all((table == 0) | (table == 1))):
        raise ValueError(f"the column {name!r} of {frame.name} must hold true or false")
    return table[:, 0] == 1


def _parts_in(frame: NodeFrame, name: Any) -> np.ndarray:
    """Return "train", "validation", "test" or "" for each row of the split column `name`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = frame.column(name, nulls=True)
    if not is_text(cells) or pa.types.is_nested(cells.type):
        raise ValueError(
            f"the column {name!r} of {frame.name} is the split, and must say train, val, test or "
            "none; rename it if it is something else"
        )
    places = pc.index_in(words := _words(cells), pa.array(list(_PARTS)))
    if places.null_count:
        word = words.filter(places.is_null())[0].as_py()
        raise ValueError(f"{frame.name}: the split {word!r} is not train, val, test or none")
    return np.array(list(_PARTS.values()))[places.to_numpy()]


def chosen_rows(g: Graph, name: str, chosen: Any) -> Array:
    """Convert ids or a boolean mask to positions in `g.nodes`. Ids keep their order."""
    backend, xp = g.storage.backend, g.storage.xp
    if isinstance(chosen, dict) and any(isinstance(x, bool | np.bool_) for x in chosen.values()):
        raise TypeError(f"{name} is a dict of booleans; pass the ids for which it is true")
    if is_tabular(chosen) and not is_frame(chosen) and "bool" in str(chosen.dtype).lower():
        frame = NodeFrame(g.storage.index, name, chosen)
        return xp.astype(xp.nonzero(frame.vector(0.0))[0], xp.int32)
    if isinstance(chosen, list | tuple) or is_array(chosen) or hasattr(chosen, "__array__"):
        origin, mask = checked_array(name, chosen, "ids or a mask")
        if mask.dtype == origin.xp.bool and mask.ndim == 1:
            check_row_count(g, name, mask.shape[0])
            return xp.astype(xp.nonzero(move(mask, backend))[0], xp.int32)
    return rows_of(g, name, chosen)


def named_rows(g: Graph, name: str, chosen: Any) -> Array:
    """Convert ids or a boolean mask to a non-empty set of positions, distinct and ascending."""
    xp, listed = g.storage.xp, chosen_rows(g, name, chosen)
    rows = xp.sort(xp.unique_values(listed))
    if rows.shape[0] <= 2 < listed.shape[0] == g.n_nodes:
        raise ValueError(f"{name} looks like a mask of numbers; pass a mask of booleans, or ids")
    if rows.shape[0] == 0:
        raise ValueError(f"{name} names no node")
    return rows


def held_out(backend: Backend, rows: Array, classes: Array, share: float, seed: int) -> Array:
    """Sample a `share` of the `rows` of each class, rounded down, and return them sorted."""
    if not 0 <= share < 1:
        raise ValueError(f"validation must be a share of at least 0 and below 1, not {share:g}")
    xp, count = backend.xp, rows.shape[0]
    if count == 0:
        return rows
    shuffled = permutation(backend, stream(seed, "validation"), count)
    order = xp.take(shuffled, xp.argsort(xp.take(classes, shuffled), stable=True))
    ordered = xp.take(classes, order)
    first, end = (
        xp.astype(xp.searchsorted(ordered, ordered, side=side), xp.float64)
        for side in ("left", "right")
    )
    places = xp.astype(backend.arange(count, xp.int64), xp.float64) - first
    return xp.sort(xp.take(rows, order[places < xp.floor(share * (end - first))]))
