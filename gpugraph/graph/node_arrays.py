"""Tables that the caller gives with a row for each node."""

from typing import Any

import numpy as np

from gpugraph.backend import Array, move
from gpugraph.graph.core import Graph
from gpugraph.graph.frames import ID_NAMES, Frame, is_frame
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, is_text
from gpugraph.graph.labels import NO_LABEL, coded_labels
from gpugraph.linalg.points import Points


def refuse_series(name: str, values: Any) -> None:
    if hasattr(values, "iloc"):
        raise TypeError(
            f"{name} is a column of a data frame, whose rows may be in any order; pass an array "
            "with a row for each of g.nodes, in that order"
        )


def by_index(g: Graph, values: Any) -> Any:
    """A pandas column whose index holds the ids is matched on them."""
    index: Any = getattr(values, "index", None)
    if not hasattr(values, "iloc") or hasattr(index, "step") or not index.is_unique:
        return values  # a RangeIndex only counts the rows
    rows = index.get_indexer(g.nodes)
    return values.iloc[rows] if len(index) == g.n_nodes and (rows >= 0).all() else values


def check_row_count(g: Graph, name: str, count: int) -> None:
    if count != g.n_nodes:
        raise ValueError(
            f"{name} has {count:,} rows for {g.n_nodes:,} nodes; give one for each of g.nodes, in "
            "that order"
        )


def joined(g: Graph, frame: Frame) -> tuple[Array, list[Any]]:
    """Each node's row in the frame or -1, and the names of the columns other than the ids."""
    key, backend = frame.named(ID_NAMES), g._backend
    if key is None:
        raise TypeError(
            f"{frame.name} is a data frame, whose rows may be in any order; give it a column "
            "'node' with the ids, or pass an array in the order of g.nodes"
            + frame.index_advice(ID_NAMES)
        )
    ids = as_ids(f"the column {key!r}", frame.column(key), backend)
    if is_text(ids) != g._index.is_text:
        kind = "strings" if g._index.is_text else "integers"
        raise TypeError(f"the node ids are {kind}; convert the column {key!r} of {frame.name}")
    rows = NodeIndex.given(backend, ids, frame.name).find(g._index.ids)
    return rows, frame.value_names()


def joined_numbers(g: Graph, frame: Frame, partial: bool = False) -> Array:
    """A row for each node. If `partial`, a node that the frame lacks gets zeros."""
    backend, xp = g._backend, g._backend.xp
    rows, names = joined(g, frame)
    if not partial and (absent := first_true(backend, rows < 0)) is not None:
        raise ValueError(f"{frame.name} has no row for the node {g.ids_of(absent)!r}; add one")
    if not names:
        raise ValueError(f"{frame.name} has no column but its ids")
    used, columns = rows[rows >= 0], []
    frame.keep(backend.to_numpy(used))  # first, so that other rows may hold nulls
    for name in names:
        try:
            values = frame.column(name)
        except RowError as error:
            node = g.ids_of(int(xp.nonzero(rows >= 0)[0][error.row]))
            raise ValueError(
                f"{frame.name}: the column {name!r} has a null for the node {node!r}; fill it in"
            ) from None
        if is_text(values):
            raise TypeError(f"{frame.name}: the column {name!r} is not numbers; drop or encode it")
        columns.append(move(values, backend))
        if partial:
            whole = backend.zeros(g.n_nodes, columns[-1].dtype)
            whole[rows >= 0], columns[-1] = columns[-1], whole
    real = xp.float32 if all(each.dtype == xp.float32 for each in columns) else xp.float64
    return xp.stack([xp.astype(each, real, copy=False) for each in columns], axis=1)


def joined_vector(g: Graph, frame: Frame, partial: bool = False) -> Array:
    table = joined_numbers(g, frame, partial)
    if table.shape[1] != 1:
        raise ValueError(f"{frame.name} has {table.shape[1]} columns besides its ids; keep one")
    return table[:, 0]


def joined_labels(g: Graph, frame: Frame) -> tuple[np.ndarray, Array]:
    """As `coded_labels`. A node with no row, or with a null, has no label."""
    backend, xp = g._backend, g._backend.xp
    rows, others = joined(g, frame)
    name = others[0] if len(others) == 1 else frame.named(("label", "class"))
    if name is None:
        raise ValueError(f"labels has {len(others)} columns besides its ids; name one 'label'")
    frame.keep(backend.to_numpy(rows[rows >= 0]))
    values = frame.column(name, nulls=True)
    names, given = coded_labels(backend, values.to_pylist() if is_text(values) else values)
    codes = backend.full(g.n_nodes, NO_LABEL, xp.int64)
    codes[rows >= 0] = given
    return names, codes


def _is_feature_table(table: Any) -> bool:
    return isinstance(getattr(table, "_graph", None), Graph) and hasattr(table, "to_array")


def column_names(table: Any) -> list[Any] | None:
    """The names of the columns that `node_vectors` gives, if they have any."""
    if _is_feature_table(table):
        return table.names
    return Frame("the table", table).value_names() if is_frame(table) else None


def node_vectors(g: Graph, name: str, table: Any, largest: float) -> Points:
    """From an array in the order of the nodes, or a frame that is joined on their ids."""
    if _is_feature_table(table):
        rows = table._graph.index_of(g._index.ids)  # perhaps of a larger graph
        table = g._backend.xp.take(
            move(table.to_array(), g._backend), move(rows, g._backend), axis=0
        )
    table = joined_numbers(g, Frame(name, table)) if is_frame(table) else table
    refuse_series(name, table)
    points = Points.checked(g._backend, table, name, largest)
    check_row_count(g, name, points.count)
    return points
