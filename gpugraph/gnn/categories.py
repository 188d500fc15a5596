"""Columns of categories, which enter a network as one indicator column for each category."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.graph.node_frames import NodeFrame

Categories = dict[Any, list[str]]  # the sorted categories of each such column, by its name

_MOST_CATEGORIES, _FEW_CATEGORIES = 1000, 10
_NUMBER = r"^\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*$"


def categories_in(frame: NodeFrame, names: Sequence[Any]) -> Categories:
    """Find the columns of text or of a categorical type, and refuse any that is in doubt."""
    import pyarrow.compute as pc

    found = {}
    for name in filter(frame.holds_text, names):
        kinds = _texts(frame, name).drop_null().unique().sort()
        where, count = f"the column {name!r} of {frame.name}", len(kinds)
        if count > min(_MOST_CATEGORIES, max(_FEW_CATEGORIES, len(frame) // 2)):
            raise ValueError(
                f"{where} has {count:,} different texts for {len(frame):,} nodes, which is too "
                "many for categories; drop or encode it"
            )
        numbers = pc.sum(pc.match_substring_regex(kinds, _NUMBER), min_count=0).as_py()
        if 2 * numbers > count and not frame.is_categorical(name):
            raise ValueError(
                f"{where} holds numbers as text; convert it to numbers, or to a categorical type"
            )
        found[name] = kinds.to_pylist()
    return found


def encoded(frame: NodeFrame, names: Sequence[Any], categories: Categories) -> Array:
    """Return the columns of numbers, and then the indicators. An unknown category sets none."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not categories:
        return frame.table(names)
    backend, xp = frame.nodes.backend, frame.nodes.backend.xp
    size = 16 * len(frame) * (len(names) + sum(map(len, categories.values())))
    backend.require_memory(size, "encoding the categories", "drop a column that has many")
    numeric = [name for name in names if name not in categories]
    parts = [frame.table(numeric)] if numeric else []
    for name, kinds in categories.items():
        codes = pc.index_in(_texts(frame, name), pa.array(kinds, pa.large_string())).fill_null(-1)
        codes = backend.from_numpy(np.asarray(codes, np.int32))
        is_set = codes[:, None] == backend.arange(len(kinds), xp.int32)
        parts.append(xp.astype(is_set, parts[0].dtype if parts else xp.float32))
    return xp.concat(parts, axis=1)


def _texts(frame: NodeFrame, name: Any) -> Any:
    """Return a column as Arrow strings, with a null for an empty cell."""
    import pyarrow as pa
    import pyarrow.compute as pc

    column = frame.column(name, nulls=True)
    column = pa.array(column) if isinstance(column, np.ndarray) else column
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    texts = column.cast(pa.large_string())
    return pc.if_else(pc.equal(texts, ""), None, texts)
