"""Tables that the caller gives with a row for each node."""

from typing import Any

from gpugraph.backend import Array, move
from gpugraph.graph.core import Graph
from gpugraph.graph.frames import ID_NAMES, Frame, is_frame
from gpugraph.graph.ids import NodeIndex, as_ids, first_true, is_text
from gpugraph.linalg.points import Points


def refuse_series(name: str, values: Any) -> None:
    if hasattr(values, "iloc"):
        raise TypeError(
            f"{name} is a column of a data frame, whose rows may be in any order; pass an array "
            "with a row for each of g.nodes, in that order"
        )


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
        )
    ids = as_ids(f"the column {key!r}", frame.column(key), backend)
    if is_text(ids) != g._index.is_text:
        kind = "strings" if g._index.is_text else "integers"
        raise TypeError(f"the node ids are {kind}; convert the column {key!r} of {frame.name}")
    rows = NodeIndex.given(backend, ids, frame.name).find(g._index.ids)
    return rows, [name for name in frame.names if name != key]


def _joined_numbers(g: Graph, frame: Frame) -> Array:
    backend, xp = g._backend, g._backend.xp
    rows, names = joined(g, frame)
    if (absent := first_true(backend, rows < 0)) is not None:
        raise ValueError(f"{frame.name} has no row for the node {g.ids_of(absent)!r}; add one")
    if not names:
        raise ValueError(f"{frame.name} has no column but its ids")
    columns = []
    for name in names:
        if is_text(values := frame.column(name)):
            raise TypeError(f"{frame.name}: the column {name!r} is not numbers; drop or encode it")
        columns.append(xp.take(move(values, backend), rows))
    real = xp.float32 if all(each.dtype == xp.float32 for each in columns) else xp.float64
    return xp.stack([xp.astype(each, real, copy=False) for each in columns], axis=1)


def node_vectors(g: Graph, name: str, table: Any, largest: float) -> Points:
    """From an array in the order of the nodes, or a frame that is joined on their ids."""
    table = _joined_numbers(g, Frame(name, table)) if is_frame(table) else table
    refuse_series(name, table)
    points = Points.checked(g._backend, table, name, largest)
    check_row_count(g, name, points.count)
    return points
