"""Tables that the caller gives with a row for each node."""

from typing import Any

from gpugraph.graph.core import Graph
from gpugraph.linalg.points import Points


def refuse_frame(name: str, table: Any) -> None:
    if hasattr(table, "columns") or hasattr(table, "iloc"):
        raise TypeError(
            f"{name} is a data frame or one of its columns, whose rows may be in any order; pass "
            "an array with a row for each of g.nodes, in that order"
        )


def check_row_count(g: Graph, name: str, count: int) -> None:
    if count != g.n_nodes:
        raise ValueError(
            f"{name} has {count:,} rows for {g.n_nodes:,} nodes; give one for each of g.nodes, in "
            "that order"
        )


def node_vectors(g: Graph, name: str, table: Any, largest: float) -> Points:
    refuse_frame(name, table)
    points = Points.checked(g._backend, table, name, largest)
    check_row_count(g, name, points.count)
    return points
