"""Data frames whose rows are matched to the nodes of a graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.graph.frame_ids import is_in_order, node_rows
from gpugraph.graph.frames import Frame, NullError
from gpugraph.graph.ids import NodeIndex, first_true, id_at
from gpugraph.graph.labels import NO_LABEL, LabelColumn, coded_labels


class NodeFrame(Frame):
    """A frame or a series whose rows are matched to a graph's nodes.

    It keeps only the rows that belong to nodes, in the order of the nodes. The mask `has_row` marks
    the nodes that have a row.
    """

    def __init__(self, nodes: NodeIndex, name: str, native: Any, in_order: bool = False) -> None:
        super().__init__(name, native)
        rows, self.id_names = node_rows(nodes, self, in_order)
        self.nodes, self.has_row = nodes, rows >= 0
        if len(self) != nodes.count or not is_in_order(nodes.backend, rows):
            self.keep(nodes.backend.to_numpy(rows[self.has_row]))  # other rows may hold nulls

    def require_all_nodes(self) -> None:
        if (absent := first_true(self.nodes.backend, ~self.has_row)) is not None:
            raise ValueError(
                f"{self.name} has no row for the node {id_at(self.nodes.ids, absent)!r}; add one, "
                "or take a subgraph"
            )

    def for_all_nodes(self, values: Array, absent: Any) -> Array:
        """Expand one value per row to one value per node. Nodes without a row get `absent`."""
        whole = self.nodes.backend.full(self.nodes.count, absent, values.dtype)
        whole[self.has_row] = values
        return whole

    def table(self, names: Sequence[Any]) -> Array:
        """Return these columns as a matrix. A null raises an error that names its node."""
        try:
            return self.numbers(names, self.nodes.backend)
        except NullError as error:
            row = int(self.nodes.backend.xp.nonzero(self.has_row)[0][error.row])
            node = id_at(self.nodes.ids, row)
            raise ValueError(
                f"{self.name}: the column {error.column!r} has a null for the node {node!r}; fill "
                "it in"
            ) from None

    def vector(self, absent: float) -> Array:
        """Return the only column of values. Nodes without a row get `absent`."""
        table = self.table([self.value_name(self.id_names)])
        if table.shape[1] != 1:
            raise ValueError(f"{self.name} has {table.shape[1]:,} numbers for a node; keep one")
        return self.for_all_nodes(table[:, 0], absent)

    def labels(self, column: LabelColumn | None = None) -> tuple[np.ndarray, Array]:
        """Encode the labels like `coded_labels`. A node with no row or a null gets `NO_LABEL`."""
        values = (column or LabelColumn.of(self, self.id_names)).values
        names, codes = coded_labels(self.nodes.backend, values, name=self.name)
        return names, self.for_all_nodes(codes, NO_LABEL)
