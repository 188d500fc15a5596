"""Arrays and tables in which the caller gives one row for each node of a graph."""

from typing import Any

from gpugraph.backend import move
from gpugraph.graph.core import Graph
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.linalg.points import Points


def check_row_count(g: Graph, name: str, count: int) -> None:
    """Raise ValueError unless `count` is the graph's number of nodes."""
    if count != g.n_nodes:
        raise ValueError(
            f"{name} has {count:,} rows for {g.n_nodes:,} nodes; give one for each of g.nodes, in "
            "that order"
        )


def is_feature_table(table: Any) -> bool:
    """Recognise a `FeatureTable`, whose package depends on this one and cannot be imported."""
    return isinstance(getattr(table, "_graph", None), Graph) and hasattr(table, "to_array")


def node_vectors(g: Graph, name: str, table: Any, largest: float) -> Points:
    """Return one validated vector for each node, with no entry above `largest` in magnitude.

    An array must be in the order of the nodes. A frame or a `FeatureTable` is matched by id.
    """
    if is_feature_table(table):
        rows = table._graph.index_of(g.storage.index.ids)  # the table's graph may have more nodes
        table = g.storage.xp.take(
            move(table.to_array(), g.storage.backend), move(rows, g.storage.backend), axis=0
        )
    elif is_tabular(table):
        frame = NodeFrame(g.storage.index, name, table)
        frame.require_all_nodes()
        table = frame.table(frame.feature_names(frame.id_names))
    points = Points.checked(g.storage.backend, table, name, largest)
    check_row_count(g, name, points.count)
    return points
