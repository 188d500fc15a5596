"""Lists of nodes and of node pairs, whose ids are looked up in a graph that is already read."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import HOST, Array, to_numpy
from gpugraph.backend.arguments import warn
from gpugraph.backend.files import naming
from gpugraph.graph import Graph, Storage, algorithm
from gpugraph.graph.columns import id_column, is_id_name
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, id_at, is_text
from gpugraph.graph.sides import ends_of
from gpugraph.io.edges.table import Request
from gpugraph.io.parquet.file import is_parquet
from gpugraph.io.read import read_table
from gpugraph.io.table_files import read_table_file
from gpugraph.io.text.formulas import unescaped
from gpugraph.io.text.head import (
    BLANK_ROW,
    MOST_TITLE_LINES,
    declared_separator,
    describe_title,
    starts_like_comment,
)
from gpugraph.io.text.reader import open_text
from gpugraph.io.text.rows import Layout
from gpugraph.io.text.separators import SEPARATORS, split
from gpugraph.io.text.writer import node_column


def nodes_at_end(g: Graph, end: int) -> Graph:
    """Return a graph, for lookups only, of the nodes that the first or second end of a pair has."""
    index = ends_of(g.storage.index)[end][0]
    return g if index is g.storage.index else Graph(Storage(index, None, 0, False, g.dtype))


@algorithm()
def read_pairs(g: Graph, path: Path, request: Request) -> tuple[Array, str]:
    """Read an edge list as pairs of node rows, in the order of the file.

    Return an array of shape (n_pairs, 2), and a description of how the file was read.
    """
    try:
        table = read_table(path, request, True, progress=False)
    except ValueError as error:  # --source and --target are for the graph's file
        advice = "name the ends with source= and target=", "rename the ends source and target"
        raise ValueError(str(error).replace(*advice)) from None
    try:
        rows = [
            _known_rows(nodes_at_end(g, end), ids) + ends_of(g.storage.index)[end][1]
            for end, ids in enumerate((table.source, table.target))
        ]
    except RowError as error:
        is_header = error.row == 0 and table.header_unknown
        way_out = "; if this row names the columns, pass --pairs-header" * is_header
        raise ValueError(f"{path}: {table.place_of(error.row)}: {error.problem}{way_out}") from None
    return g.storage.xp.stack(rows, axis=1), f"{table.format}, pairs from {table.ends_from}"


@algorithm(on_workers=True)
def read_nodes(g: Graph, path: Path, encoding: str | None = None) -> tuple[Array, str]:
    """Read a file of ids, and return their node rows and a description of how it was read.

    The file has one id on each line, or is a table with an id column. Blank lines, comments, titles
    and a header are skipped, but a line that matches an id of the graph is always taken as that id.
    """
    if is_parquet(path):
        return _column_of_nodes(g, path, encoding)
    with naming(path), open_text(path, encoding) as text:
        blocks = text.map_rows(Layout(",", 1, 1, "", None, []), lambda rows: rows)
    lines = pa.concat_arrays([block.texts for block in blocks])
    numbers = np.concatenate([block.lines for block in blocks]).astype(int)
    rows = rows_or_unknown(g, _unquoted(lines))
    if bool(g.storage.xp.any(rows < 0)):  # a spreadsheet may add empty columns
        bare = _unquoted(pc.utf8_rtrim(lines, "".join(SEPARATORS) + " "))
        rows = g.storage.xp.where(rows < 0, rows_or_unknown(g, bare), rows)
    unknown, start = np.flatnonzero(to_numpy(rows < 0)), 0
    others = [
        (int(place), line)
        for place, line in zip(unknown, lines.take(unknown).to_pylist(), strict=True)
        if not _is_skipped(line)
    ]
    for count, (place, line) in enumerate(others[:MOST_TITLE_LINES], 1):
        names = max((split(line, mark) for mark in SEPARATORS), key=len)
        is_above_ids = unknown[place:][:1].tolist() == [place]
        if is_above_ids and is_id_name(line.strip("".join(SEPARATORS) + ' "')) and names[0]:
            start = count
            break
        if is_above_ids and any(map(is_id_name, names)):
            return _column_of_nodes(g, path, encoding)
    for place, line in others[start:][:1]:
        advice = "give one id on each line, and start a title with #"
        raise ValueError(f"{path}: line {numbers[place]:,}: {_unknown(line)}; {advice}")
    return rows[rows >= 0], "an id on each line" + describe_title(others[: max(start - 1, 0)])


def _unquoted(lines: Any) -> Any:
    inner = pc.replace_substring(pc.utf8_slice_codeunits(lines, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(lines, '^".*"$'), inner, lines)


def _is_skipped(line: str) -> bool:
    return bool(re.match(BLANK_ROW, line) or starts_like_comment(line) or declared_separator(line))


def _column_of_nodes(g: Graph, path: Path, encoding: str | None) -> tuple[Array, str]:
    """Read the ids from the id column of a table, with the same result as `read_nodes`."""
    table = read_table_file(path, header=True, encoding=encoding)
    names = table.columns.column_names
    with naming(path):
        if (key := id_column(names) if len(names) > 1 else 0) is None:
            raise ValueError("it has several columns; rename the id column 'node'")
    try:
        rows = _known_rows(g, table.columns[key])
    except RowError as error:
        raise table.fault(error.row, error.problem) from None
    return rows, f"{table.format}, ids from column {names[key]!r}"


@algorithm(on_workers=True)
def parse_nodes(g: Graph, text: str) -> Array:
    """Return the node rows of the ids in `text`, which is parsed as CSV."""
    return _known_rows(g, _listed(text))


@algorithm()
def parse_basket(items: Graph, text: str) -> Any:
    """Return those of the ids in `text` that are `items`, with a warning that counts the others."""
    rows = rows_or_unknown(items, ids := _listed(text))
    if unknown := ids.filter(to_numpy(rows < 0)).unique().to_pylist():
        warn(f"{len(unknown):,} unknown item(s) in --basket, such as {unknown[0]!r}, were left out")
    return items.ids_of(rows[rows >= 0])


def _listed(text: str) -> Any:
    lines = csv.reader(text.splitlines(), skipinitialspace=True)
    ids = [cell.strip() for line in lines for cell in line]
    return pa.array(filter(None, ids), pa.large_string())


def _unknown(name: object) -> str:
    return f"{name!r} is not among the graph's nodes"


def _known_rows(g: Graph, column: Any) -> Array:
    """Return the node row of each id, and raise `RowError` at the first unknown id."""
    rows = rows_or_unknown(g, column)
    unknown = first_true(g.storage.backend, rows < 0)
    if unknown is not None:
        raise RowError(unknown, _unknown(id_at(as_ids("the file", column, HOST), unknown)))
    return rows


def rows_or_unknown(g: Graph, column: Any) -> Array:
    """Return the node row of each id in `column`, or -1 for an id that the graph lacks.

    If one side has integer ids and the other has strings, they are compared as strings.
    """
    ids, index = as_ids("the file", column, HOST), g.storage.index
    if is_text(ids) and index.is_text:
        rows = index.find(ids)
        unknown = to_numpy(rows < 0)
        return index.find(_respelled(g, ids, unknown)) if unknown.any() else rows
    if is_text(ids) == index.is_text:
        return index.find(as_ids("the file", ids, g.storage.backend))
    as_text = NodeIndex(g.storage.backend, node_column(g).cast(pa.large_string()))
    return as_text.find((ids if is_text(ids) else pa.array(ids)).cast(pa.large_string()))


def _respelled(g: Graph, ids: Any, unknown: np.ndarray) -> Any:
    """Return `ids` in the graph's spelling, undoing the changes that saving a file can make.

    A spreadsheet keeps the apostrophe before an escaped cell, but drops the quoting in the header
    that marks the file as escaped. An id may also have gained surrounding white space, or have its
    accents stored in another Unicode normal form.
    """
    if not pc.any(pc.match_substring_regex(ids.filter(unknown), r"^['\s]|\s$|[^ -~]")).as_py():
        return ids
    nodes = node_column(g)
    ids = ids.cast(nodes.type)
    if pc.any(pc.is_in(unescaped(ids.filter(unknown)), nodes)).as_py():
        ids = unescaped(ids)
    loose = pc.utf8_normalize(pc.utf8_trim_whitespace(ids), "NFD")
    alike = pc.index_in(loose, pc.utf8_normalize(nodes, "NFD"))
    return pc.coalesce(nodes.take(pc.coalesce(pc.index_in(ids, nodes), alike)), ids)
