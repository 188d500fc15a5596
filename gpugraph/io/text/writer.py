"""Writing Arrow tables as delimited text, one chunk of rows at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
from pyarrow import csv

from gpugraph.backend import to_numpy
from gpugraph.backend.arguments import warn
from gpugraph.graph import Graph
from gpugraph.graph.ids import is_text
from gpugraph.graph.sides import SidedIndex, text_of
from gpugraph.io.text import formulas

# These are small enough for Ctrl-C to take effect quickly, even while text is being compressed.
CELLS_PER_PART, CELLS_PER_WRITE = 1 << 21, 1 << 15


def node_column(g: Graph) -> Any:
    """Return the graph's node ids as an Arrow array."""
    return pa.array(g.nodes, pa.large_string() if g.storage.index.is_text else pa.int64())


def node_keys(g: Graph) -> Any:
    """Return a table with the column `node`, and before it `side` if the graph has two sides."""
    if not isinstance(index := g.storage.index, SidedIndex):
        return pa.table({"node": node_column(g)})
    with index.backend.active():
        columns = index.own_columns()
    return pa.table({name: arrow_ids(ids) for name, ids in columns.items()})


def arrow_ids(ids: Any) -> Any:
    """Return ids from any device as one Arrow array of int64 or of strings."""
    return text_of(ids) if is_text(ids) else pa.array(to_numpy(ids), pa.int64())


def write_rows(table: Any, stream: Any, separator: str) -> None:
    options = csv.WriteOptions(include_header=False, delimiter=separator)
    for part in runs_of(table, max(CELLS_PER_WRITE, 64 * table.num_columns)):
        csv.write_csv(part, text := pa.BufferOutputStream(), options)
        stream.write(text.getvalue())


def runs_of(table: Any, cells: int | None = None) -> Iterator[Any]:
    """Yield slices of the table with about `cells` cells each. An empty table gives one slice."""
    size = max((cells or CELLS_PER_PART) // table.num_columns, 1)
    return (table.slice(first, size) for first in range(0, max(len(table), 1), size))


def write_text(
    parts: Iterable[Any], stream: Any, separator: str, where: object, keys: Any = None
) -> None:
    """Write a header and then the rows of all parts, with any formulas escaped.

    The header must say whether cells are escaped, so formulas are searched for before writing. Only
    the first part is searched, or `keys` if it is given. That table must then hold all the text
    that occurs in the parts. `where` names the output in the warning.
    """
    parts = iter(parts)
    first = next(parts)
    texts = filter(_is_text, map(_plain, (first if keys is None else keys).columns))
    formula = formulas.formula_to_escape([*texts, pa.array(first.column_names)])
    header = formulas.header_line(first.column_names, separator, formula is not None)
    stream.write(f"{header}\n".encode())
    for part in chain([first], parts):
        if formula is not None:
            cells = [formulas.escaped(c) if _is_text(c) else c for c in map(_plain, part.columns)]
            part = pa.table(cells, names=part.column_names)
        write_rows(part, stream, separator)
    if formula is not None:
        warn(
            f"{where} has an apostrophe before text that a spreadsheet would run as a formula, "
            f"such as {formula[:40]!r}; gpugraph removes it on reading, and escape=False "
            "leaves it out"
        )


def _plain(column: Any) -> Any:
    """Decode a categorical column, and cast every kind of string or bytes to `large_string`."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    textual = kind in (pa.string(), pa.string_view(), pa.binary(), pa.large_binary())
    return column.cast(pa.large_string() if textual else kind)


def _is_text(column: Any) -> bool:
    return column.type == pa.large_string()
