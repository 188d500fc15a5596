"""The ids of a graph with two sides, where a left id and an equal right id are different nodes.

The left nodes have the first rows. Code that knows of sides works with each side's own ids. All
other code sees names such as "left:7", which are distinct, and are only made when it asks for them.
"""

from functools import cached_property
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, to_numpy
from gpugraph.backend.arguments import check_integer
from gpugraph.graph.ids import MOST_NODES, NodeIndex, RowError, as_ids, first_true, id_at, is_text

SIDES = ("left", "right")


class SidedIndex(NodeIndex):
    """The nodes of `left`, followed by those of `right`."""

    def __init__(self, left: NodeIndex, right: NodeIndex) -> None:
        self.backend, self.left, self.right, self.is_text = left.backend, left, right, True
        self.count = left.count + right.count
        check_integer("the number of nodes", self.count, minimum=0, maximum=MOST_NODES)

    @cached_property
    def ids(self) -> Any:
        import pyarrow as pa

        parts = [with_side(side, text_of(self.side(side)[0].ids)) for side in SIDES]
        return pa.chunked_array([pa.concat_arrays(parts)])

    def side(self, name: str) -> tuple[NodeIndex, int]:
        """Return the index of one side, and the row of its first node."""
        return (self.left, 0) if name == "left" else (self.right, self.left.count)

    @property
    def integer_side(self) -> str | None:
        """The side that has integer ids, if the other has strings."""
        return None if self.left.is_text == self.right.is_text else SIDES[self.left.is_text]

    def rows_on(self, side: str, ids: Any) -> Array:
        """Return the rows of one side's own ids, and raise `RowError` if one is unknown."""
        index, first = self.side(side)
        rows = index.find(ids)
        if (unknown := first_true(self.backend, rows < 0)) is not None:
            raise RowError(unknown, f"{id_at(ids, unknown)!r} is not among the {side} nodes")
        return rows + first

    def rows_of(self, ids: Any) -> Array:
        try:
            return super().rows_of(ids)
        except RowError as error:
            name = id_at(ids, error.row)
            if str(name).startswith(("left:", "right:")):
                raise
            problem = f"{name!r} names no side; write 'left:{name}' or 'right:{name}'"
            raise RowError(error.row, problem) from None

    def require_sides(self, ids: Any, name: str) -> None:
        """Raise a ValueError if the first of `ids` is not a name such as "left:7"."""
        if not str(first := id_at(ids, 0)).startswith(("left:", "right:")):
            raise ValueError(
                f"{name} holds {first!r}, which names no side; write 'left:{first}' or "
                f"'right:{first}', or give a table a column 'side'"
            )

    def own_columns(self) -> dict[str, Any]:
        """Return each node's side and own id. The ids are strings if those of either side are."""
        import pyarrow as pa

        places = np.repeat(np.arange(2, dtype=np.int8), (self.left.count, self.right.count))
        parts = [self.left.ids, self.right.ids]
        if self.left.is_text or self.right.is_text:
            ids = pa.concat_arrays(list(map(text_of, parts)))
        else:
            xp = self.backend.xp
            ids = xp.concat([xp.astype(each, xp.int64, copy=False) for each in parts])
        return {"side": pa.array(SIDES, pa.large_string()).take(places), "node": ids}

    def to(self, backend: Backend) -> "SidedIndex":
        return SidedIndex(self.left.to(backend), self.right.to(backend))

    def __reduce__(self) -> tuple[Any, ...]:
        return SidedIndex, (self.left, self.right)


def text_of(ids: Any) -> Any:
    """Return ids of either kind as one Arrow array of strings."""
    import pyarrow as pa

    text = (ids if is_text(ids) else pa.array(to_numpy(ids))).cast(pa.large_string())
    return text.combine_chunks() if hasattr(text, "chunks") else text


def with_side(sides: Any, text_ids: Any) -> Any:
    """Return names such as "left:7". `sides` is one side, or a column with the side of each id."""
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = pa.large_string()
    sides = pa.scalar(sides, kind) if isinstance(sides, str) else pc.utf8_lower(sides.cast(kind))
    return pc.binary_join_element_wise(sides, text_ids, pa.scalar(":", kind))


def own_ids(index: NodeIndex, rows: Array) -> Any:
    """Return the ids at `rows`, as an array on the device or as Arrow strings."""
    if index.is_text:
        return index.ids.take(to_numpy(rows))
    return index.backend.xp.take(index.ids, rows)


def ends_of(index: NodeIndex) -> list[tuple[NodeIndex, int]]:
    """Return the ids that each end of a pair may have, with the row of the first of them."""
    return list(map(index.side, SIDES)) if isinstance(index, SidedIndex) else [(index, 0)] * 2


def rows_at_end(index: NodeIndex, end: int, name: str, values: Any) -> Array:
    """Return the rows of the caller's ids for the first or the second end of some pairs."""
    ids = as_ids(name, values, index.backend)
    return index.rows_on(SIDES[end], ids) if isinstance(index, SidedIndex) else index.rows_of(ids)


def id_pairs(ends: list[tuple[NodeIndex, int]], rows: Array) -> Any:
    """Return pairs of rows as pairs of ids: on the device if all are integers, or else in NumPy."""
    xp = ends[0][0].backend.xp
    if not any(index.is_text for index, _ in ends):
        ids = (own_ids(index, rows[:, end] - first) for end, (index, first) in enumerate(ends))
        return xp.stack([xp.astype(each, xp.int64, copy=False) for each in ids], axis=1)
    places = to_numpy(rows)
    columns = [index.on_host[places[:, end] - first] for end, (index, first) in enumerate(ends)]
    return np.stack([each.astype(object) for each in columns], axis=1)
