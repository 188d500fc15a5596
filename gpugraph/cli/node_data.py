"""Files of node features and labels, read into the Arrow tables that a neural network accepts."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, to_numpy
from gpugraph.backend.files import naming
from gpugraph.cli.node_lists import rows_or_unknown
from gpugraph.cli.typed_columns import as_classes, as_integers, index_columns, with_numbers
from gpugraph.graph import Graph, Storage
from gpugraph.graph.columns import is_feature_name, is_id_name, is_same_name
from gpugraph.graph.frame_ids import key_of, named_key, sided_ids
from gpugraph.graph.frames import Frame
from gpugraph.graph.ids import NodeIndex, as_ids, id_at
from gpugraph.graph.labels import LabelColumn
from gpugraph.graph.sides import SidedIndex
from gpugraph.io.table_files import TableFile
from gpugraph.io.text.writer import node_column


@dataclass(frozen=True, eq=False)
class NodeFile:
    """A table with a row for each node, and a column of node ids."""

    file: TableFile
    key: int  # the position of the id column

    @classmethod
    def of(cls, g: Graph, file: TableFile) -> "NodeFile":
        """Find the id column of `file`, and report it on standard error.

        If no column matches the graph's ids, the first is used, provided that it has a name that a
        feature could have. The ids that the graph lacks are handled later, as `--unknown` says.
        """
        file = _with_sided_ids(g, file)
        names, columns = file.columns.column_names, file.columns.columns
        for i, name in enumerate(names):
            if not g.storage.index.is_text and (i < 2 or not is_feature_name(name)):
                columns[i] = as_integers(columns[i])
        frame = Frame(str(file.path), pa.table(columns, names=names))
        if (found := key_of(g.storage.index, frame)) is None and not is_feature_name(names[0]):
            raise ValueError(f"{file.path} has no recognisable id column; rename it 'node'")
        key = 0 if found is None else frame.names.index(found.name)
        header = pa.array([names[key]], pa.large_string())
        if not is_id_name(names[key]) and to_numpy(rows_or_unknown(g, header))[0] >= 0:
            raise ValueError(
                f"{file.path} has the node {names[key]!r} where the header belongs; add a first "
                "row of column names, and name the id column 'node'"
            )
        ids = f"column {names[key]!r}" if names[key] else "the column with no name"
        print(f"{file.path}: {file.format}, ids from {ids}", file=sys.stderr)
        return cls(file, key)

    @property
    def ids(self) -> Any:
        return self.file.columns[self.key]

    def with_isolated(self, g: Graph) -> Graph:
        """Return `g` with an isolated node appended for each id that only this file has."""
        extra = self.ids.filter(self._rows(g) < 0).unique().cast(pa.large_string())
        known = node_column(g)
        kind = known.type if as_integers(extra).type == pa.int64() else pa.large_string()
        ids = pa.concat_arrays([known.cast(kind), extra.cast(kind)])
        index = NodeIndex.given(
            g.storage.backend, ids if kind == pa.large_string() else ids.to_numpy()
        )
        return Graph(Storage.from_rows(index, g.storage.edge_rows(), g.directed, g.dtype))

    def label_name(self) -> str:
        """Return the name of the column that holds the labels."""
        from gpugraph.gnn.splits import split_names  # its package loads scikit-learn

        frame = Frame(str(self.file.path), self.file.columns)
        others = [frame.names[i] for i in (self.key, *index_columns(self.file))]
        return LabelColumn.of(frame, [*others, *split_names(frame)]).name

    def features(self, g: Graph, label_name: str, drop_unknown: bool) -> Any:
        """Return the table of features, with text parsed as numbers and the ids in `node`."""
        names = self.file.columns.column_names
        labels = [i for i, name in enumerate(names) if is_same_name(name, label_name)]
        table, convention = with_numbers(self.file, [self.key, *labels, *index_columns(self.file)])
        for place in labels:  # the network decides whether they are the labels
            table = table.set_column(place, names[place], as_classes(table[place], [""]))
        if convention:
            print(f"  features:  with {convention}", file=sys.stderr)
        return self._keyed(g, table, drop_unknown)

    def labels(self, g: Graph, no_label: str | None, drop_unknown: bool) -> Any:
        """Return the table of labels, with nulls for missing labels and the ids in `node`."""
        names = self.file.columns.column_names
        table = with_numbers(self.file, [i for i, n in enumerate(names) if is_feature_name(n)])[0]
        place = names.index(self.label_name())
        classes = as_classes(table[place], ["", no_label or ""])
        return self._keyed(g, table.set_column(place, names[place], classes), drop_unknown)

    def _rows(self, g: Graph) -> np.ndarray:
        with naming(self.file.path):
            return to_numpy(rows_or_unknown(g, self.ids))

    def _keyed(self, g: Graph, table: Any, drop_unknown: bool) -> Any:
        """Return `table` with a first column `node`, which holds the ids as the graph spells them.

        A repeated id is an error. So is an unknown id, unless `drop_unknown` is set.
        """
        rows = self._rows(g)
        known = np.flatnonzero(rows >= 0)
        if len(known) < len(rows) and not drop_unknown:
            raise self._fault(
                int(np.argmin(rows)),
                "is not among the graph's nodes; pass --unknown add to add the ids in the "
                "features file as isolated nodes, or --unknown drop to skip such rows",
            )
        self.refuse_repeats(rows, known)
        barred = {self.key, *index_columns(self.file)}
        table = table.select([i for i in range(table.num_columns) if i not in barred]).take(known)
        return table.add_column(0, "node", node_column(g).take(rows[known]))

    def refuse_repeats(self, rows: np.ndarray, known: np.ndarray) -> None:
        """Raise if two of the lines `known` have the same one of `rows`."""
        again = np.delete(known, np.unique(rows[known], return_index=True)[1])
        if again.size:
            raise self._fault(int(again[0]), "has a row already; keep only one row for each node")

    def _fault(self, row: int, problem: str) -> ValueError:
        return self.file.fault(row, f"{id_at(as_ids('the ids', self.ids, HOST), row)!r} {problem}")


def _with_sided_ids(g: Graph, file: TableFile) -> TableFile:
    """For a two-sided graph, join a column `side` and the ids into names such as "left:7"."""
    if not isinstance(index := g.storage.index, SidedIndex):
        return file
    frame = Frame(str(file.path), file.columns)
    if (key := named_key(frame)) is None or not len(frame):
        return file
    if (names := sided_ids(frame)) is None:
        index.require_sides(key.ids(HOST), f"{key} of {file.path}")
        return file
    table = file.columns.set_column(frame.names.index(key.name), "node", names)
    return replace(file, columns=table.remove_column(frame.names.index(frame.side_name)))
