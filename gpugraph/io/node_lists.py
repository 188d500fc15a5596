"""Files that name nodes of a graph that is already read: pairs of them, or one on each line."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import HOST, Array, to_numpy
from gpugraph.graph import Graph, runs_on_graph_device
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, id_at, is_text
from gpugraph.io.edge_table import Request
from gpugraph.io.files import open_input
from gpugraph.io.layout import COMMENT_MARKS
from gpugraph.io.read import read_table
from gpugraph.io.tables import node_column

_NODE_HEADER = re.compile(r"(nodes?[\s_-]?)?(ids?|names?)?", re.I)


@runs_on_graph_device
def read_pairs(g: Graph, path: Path, request: Request) -> Array:
    """The rows of each pair in an edge list, in the file's order."""
    table = read_table(path, request, True, progress=False)
    try:
        rows = [_known_rows(g, ids) for ids in (table.source, table.target)]
    except RowError as error:
        advice = ""
        if error.row == 0 and table.header_unknown:
            advice = "; if this row names the columns, pass --pairs-header"
        raise ValueError(f"{path}: {table.place_of(error.row)}: {error.problem}{advice}") from None
    return g._backend.xp.stack(rows, axis=1)


@runs_on_graph_device
def read_nodes(g: Graph, path: Path) -> Array:
    """The rows of a file's ids. Comments and a header such as `node` count only if they are ids."""
    try:
        with open_input(path) as stream:
            lines = stream.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it so, with an id on each line") from None
    ids = pc.utf8_trim_whitespace(pa.array(lines, pa.large_string()))
    quoted = pc.replace_substring(pc.utf8_slice_codeunits(ids, 1, -1), '""', '"')
    ids = pc.if_else(pc.match_substring_regex(ids, '^".*"$'), quoted, ids)
    rows = rows_or_unknown(g, ids)
    first = pc.match_substring_regex(ids, f"^[^{''.join(COMMENT_MARKS)}]").index(True).as_py()
    for line in np.flatnonzero(to_numpy(rows < 0)).tolist():
        text = ids[line].as_py()
        header = line == first and _NODE_HEADER.fullmatch(text)
        if text and not header and not text.startswith(COMMENT_MARKS):
            raise ValueError(
                f"{path}: line {line + 1:,}: {_unknown(text)}; give one id on each line"
            )
    return rows[rows >= 0]


@runs_on_graph_device
def parse_nodes(g: Graph, text: str) -> Array:
    """The rows of ids with commas or line ends between, quoted as in a CSV file."""
    lines = csv.reader(text.splitlines(), skipinitialspace=True)
    ids = [cell.strip() for line in lines for cell in line]
    return _known_rows(g, pa.array(filter(None, ids), pa.large_string()))


def _unknown(name: object) -> str:
    return f"{name!r} is not among the graph's nodes"


def _known_rows(g: Graph, column: Any) -> Array:
    rows = rows_or_unknown(g, column)
    unknown = first_true(g._backend, rows < 0)
    if unknown is not None:
        raise RowError(unknown, _unknown(id_at(as_ids("the file", column, HOST), unknown)))
    return rows


def rows_or_unknown(g: Graph, column: Any) -> Array:
    """-1 for an unknown id. A file's ids may look like integers where the graph's do not."""
    ids, index = as_ids("the file", column, HOST), g._index
    if is_text(ids) == index.is_text:
        return index.find(as_ids("the file", ids, g._backend))
    as_text = NodeIndex(g._backend, node_column(g).cast(pa.large_string()))
    return as_text.find((ids if is_text(ids) else pa.array(ids)).cast(pa.large_string()))
