"""Finding the node ids in a data frame, and matching its rows to the nodes.

The ids are in the column or index whose name `columns.id_column` selects. If no name marks them,
they are in the index or the first column, whichever holds the graph's nodes. If two candidates hold
different ids, the frame is refused as ambiguous.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from gpugraph.backend import HOST, Array, Backend
from gpugraph.graph.columns import (
    id_column,
    is_feature_name,
    is_id_name,
    is_node_name,
    may_number_rows,
)
from gpugraph.graph.frames import Frame
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, id_at, is_text
from gpugraph.graph.sides import SIDES, SidedIndex, text_of, with_side


@dataclass(frozen=True, eq=False)
class Key:
    """A column or an index level that may hold the ids."""

    frame: Frame
    name: Any  # "" for an index that has none
    level: int | None = None  # the level of the index, or None for a column

    def __str__(self) -> str:
        if self.level is None:
            return f"the column {self.name!r}"
        return f"the index {self.name!r}" if self.name else "the index"

    @property
    def columns(self) -> list[Any]:
        return [self.name] if self.level is None else []

    @property
    def is_named(self) -> bool:
        """Whether its name says that it holds ids."""
        return is_id_name(self.name) and not may_number_rows(self.name)

    def ids(self, backend: Backend) -> Any:
        try:
            if self.level is None:
                values = self.frame.column(self.name)
            else:
                values = self.frame.index.get_level_values(self.level)
            return as_ids(f"{self} of {self.frame.name}", values, backend)
        except RowError as error:
            raise ValueError(f"{self.frame.name}: {error}") from None

    def ids_if_any(self, backend: Backend) -> Any:
        """Return its values as ids, or None if they cannot be ids, as with dates or nulls."""
        with suppress(TypeError, ValueError):
            return self.ids(backend)
        return None

    def row_numbers(self, backend: Backend) -> Array | None:
        """Return its values if they may be row numbers that pandas assigned, and otherwise None."""
        ids = self.ids_if_any(backend) if may_number_rows(self.name) else None
        return None if is_text(ids) else ids

    def counts_rows(self, backend: Backend) -> bool:
        """Return whether it is a default index 0, 1, 2, ..., which says nothing about the nodes."""
        numbers = self.row_numbers(backend)
        return numbers is not None and is_in_order(backend, numbers)


def is_in_order(backend: Backend, rows: Array) -> bool:
    """Return whether `rows` is exactly 0, 1, 2, ..."""
    return bool(backend.xp.all(rows == backend.arange(rows.shape[0], rows.dtype)))


def are_same_ids(backend: Backend, ids: Any, others: Any) -> bool:
    if is_text(ids) or is_text(others):
        return is_text(ids) and is_text(others) and ids.equals(others)
    return ids.shape == others.shape and bool(backend.xp.all(ids == others))


def possible_keys(frame: Frame) -> list[Key]:
    """List the columns whose names suggest ids or a saved index, and then the index levels."""
    columns = [] if frame.is_series else frame.names
    keys = [Key(frame, name) for name in columns if is_id_name(name) or may_number_rows(name)]
    levels = () if frame.index is None else frame.index.names
    return keys + [
        Key(frame, "" if name is None else name, level)
        for level, name in enumerate(levels)
        if name is None or name not in columns  # `set_index(drop=False)` leaves it in both
    ]


def named_key(frame: Frame) -> Key | None:
    """Return the column or index level whose name marks it as the ids, or None."""
    keys = [key for key in possible_keys(frame) if key.is_named]
    try:
        place = id_column([key.name for key in keys])
    except ValueError as error:
        raise ValueError(f"{frame.name}: {error}") from None
    return None if place is None else keys[place]


def sided_ids(frame: Frame) -> Any:
    """Return names such as "left:7" if the frame has ids and a column of sides, and else None."""
    if frame.side_name is None or (key := named_key(frame)) is None:
        return None
    sides = text_of(frame.column(frame.side_name))
    if not {side.lower() for side in sides.unique().to_pylist()} <= {*SIDES}:
        return None
    return as_ids(frame.name, with_side(sides, text_of(key.ids(HOST))), HOST)


def _has_sided_names(index: NodeIndex) -> bool:
    return bool(index.count) and str(id_at(index.ids, 0)).startswith(("left:", "right:"))


def rows_by_ids(index: NodeIndex, ids: Any) -> Array | None:
    """Return each node's position in `ids`, or -1 where it is absent.

    The result is None if `ids` has repeats, or if only one of `ids` and `index` holds strings.
    """
    if ids is None or is_text(ids) != index.is_text:
        return None
    with suppress(ValueError):
        return NodeIndex.given(index.backend, ids).find(index.ids)
    return None


def _holds_nodes(index: NodeIndex, key: Key) -> bool:
    """Return whether the key's values are distinct, and a subset or a superset of the nodes."""
    rows = rows_by_ids(index, key.ids_if_any(index.backend))
    found = 0 if rows is None else int(index.backend.xp.count_nonzero(rows >= 0))
    return 0 < found == min(index.count, len(key.frame))


def _first_column(frame: Frame) -> list[Key]:
    """Return a list of the first column if it could hold the ids, and otherwise an empty list.

    A column of floats is taken to hold measurements, even if its values are whole numbers.
    """
    names = [name for name in frame.names if not may_number_rows(name)]
    if len(names) < 2 or not isinstance(names[0], str) or not is_feature_name(names[0]):
        return [Key(frame, frame.names[0])] * (len(names) == 1 < len(frame.names))
    return [] if frame.holds_floats(names[0]) else [Key(frame, names[0])]


def key_of(index: NodeIndex, frame: Frame, first_column: bool = True) -> Key | None:
    """Return the column or index level that holds the ids of these nodes, or None."""
    backend, named, keys = index.backend, named_key(frame), possible_keys(frame)
    if named is not None and is_node_name(named.name):
        return named
    if named is not None:
        others = [key for key in keys if key.is_named and key.name != named.name]
    else:
        others = [key for key in keys if not key.counts_rows(backend)]
        others += _first_column(frame) if first_column else []
    fitting = [] if named is None else [named]
    fitting += [key for key in others if _holds_nodes(index, key)]
    for key in fitting[1:]:
        if not are_same_ids(backend, fitting[0].ids(backend), key.ids(backend)):
            raise ValueError(
                f"{frame.name}: {fitting[0]} and {key} could both hold the ids; name the right one "
                "'node'"
            )
    # Prefer a column to an index with the same ids, so that the column is not used as a feature.
    columns = [key for key in fitting if named is None and key.columns]
    return next(iter(columns or fitting), None)


def node_rows(index: NodeIndex, frame: Frame, in_order: bool = False) -> tuple[Array, list[Any]]:
    """Return each node's row in the frame, or -1, and a list of the id column, if there is one.

    With `in_order`, a frame that has no ids is assumed to be in the order of the nodes.
    """
    if index.is_text and (names := sided_ids(frame)) is not None and _has_sided_names(index):
        rows = NodeIndex.given(index.backend, names, frame.name).find(index.ids)
        return rows, [*cast(Key, named_key(frame)).columns, frame.side_name]
    backend, key = index.backend, key_of(index, frame, first_column=not in_order)
    if key is None and in_order and _may_be_in_order(index, frame):
        if len(frame) != index.count:
            raise ValueError(f"{frame.name} has {len(frame):,} rows for {index.count:,} nodes")
        return backend.arange(index.count, backend.xp.int32), []
    if key is None:
        raise _without_ids(index, frame)
    ids = key.ids(backend)
    if isinstance(index, SidedIndex) and len(frame):
        index.require_sides(ids, f"{key} of {frame.name}")
    if is_text(ids) != index.is_text and len(frame) and index.count:
        kind = "strings" if index.is_text else "integers"
        raise TypeError(f"the node ids are {kind}; convert {key} of {frame.name}")
    if not len(frame):
        return backend.full(index.count, -1, backend.xp.int32), key.columns
    return NodeIndex.given(backend, ids, frame.name).find(index.ids), key.columns


def _may_be_in_order(index: NodeIndex, frame: Frame) -> bool:
    """Return whether the index only numbers the rows, and gives no other order if read as ids."""
    backend = index.backend
    for key in possible_keys(frame):
        numbers = key.row_numbers(backend)
        if numbers is None or (len(frame) > 1 and bool(backend.xp.any(numbers[1:] < numbers[:-1]))):
            return False
        rows = rows_by_ids(index, numbers)
        if rows is None or is_in_order(backend, rows):
            continue
        found = int(backend.xp.count_nonzero(rows >= 0))
        # Where the ids are not simply positions, an index that holds most of them is no accident.
        has_most = 2 * found > index.count and not is_in_order(backend, index.ids)
        if found == index.count or (has_most and not key.counts_rows(backend)):
            return False
    return True


def _without_ids(index: NodeIndex, frame: Frame) -> Exception:
    """Return the error that explains why no ids were found in the frame."""
    backend = index.backend
    for key in possible_keys(frame):
        if key.counts_rows(backend) or (ids := key.ids_if_any(backend)) is None:
            continue
        stranger = 0 if is_text(ids) != index.is_text else first_true(backend, index.find(ids) < 0)
        fault = (
            "repeats an id"
            if stranger is None
            else f"holds {id_at(ids, stranger)!r}, which is not a node"
        )
        return ValueError(
            f"{key} of {frame.name} {fault}; give it the nodes' ids, or pass an array in the order "
            "of the nodes"
        )
    way = "give it a column 'node' with the ids" if not frame.is_series else "index it by the ids"
    if frame.index is not None:
        way += ", call rename_axis('node') if the index values 0, 1, ... are the ids"
    return TypeError(
        f"{frame.name} is {'a column of ' * frame.is_series}a data frame without ids, whose rows "
        f"may be in any order; {way}, or pass an array in the order of the nodes"
    )
