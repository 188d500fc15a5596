"""From a file to a graph, with an account of how it was read."""

import codecs
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, backend_named
from gpugraph.backend.arguments import check_choice, warn
from gpugraph.backend.progress import progress_bar
from gpugraph.graph import Graph, build
from gpugraph.graph.ids import RowError, as_ids, id_at, is_text
from gpugraph.io import matrix_market, native, parquet
from gpugraph.io.delimited import read_delimited
from gpugraph.io.edge_table import EdgeTable, Request
from gpugraph.io.files import open_input
from gpugraph.io.id_columns import as_text
from gpugraph.io.line_blocks import whole_lines
from gpugraph.io.tables import node_column
from gpugraph.kernels.edge_keys import entry_rows

_HEAD_BYTES = 64


@dataclass(frozen=True)
class Reading:
    graph: Graph
    format: str
    ends_from: str
    weight_from: str | None
    direction_from: str
    tally: build.Tally


def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool | None = None,
    weight: str | int | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    nodes: Any = None,
    duplicates: str | None = None,
    dtype: Any = None,
    device: str | None = None,
) -> Graph:
    """Read a delimited or Parquet edge list, a Matrix Market file or a native .arrow file.

    Text is UTF-8, and may be compressed (.gz, .bz2, .zst). Ids are integers if every one prints
    back as it was written, and strings otherwise. A title above the table is skipped, and weights
    may have decimal commas.

    Parameters
    ----------
    directed
        By default what the format declares, and otherwise undirected.
    weight
        The weight column's name or position from 1, or False for none. By default a column is the
        weight only if it is named `weight` or the format declares it.
    source, target
        The columns of the ends, by name or position from 1.
    header, separator
        Whether the first row names the columns, and the character between them (" " for any run
        of blanks). By default both are found from the first rows.
    comments
        Whether lines that start with # or % are comments. By default they are, unless one could
        as well be an edge between names, which is an error.
    nodes, duplicates, dtype
        As in `Graph.from_edges`. By default a native file keeps its dtype, and others are float64.
    device
        "cpu", "cuda" or "cuda:N". By default `GPUGRAPH_DEVICE`, or the CPU.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "edges.csv")
    ...     _ = path.write_text("source,target,weight\\nArya,Jon,2.5\\n")
    ...     gg.read_graph(path)
    <Graph: 2 nodes, 1 edges, undirected, weighted, float64 on cpu>
    """
    request = Request(source, target, weight, header, separator, comments)
    options = {"nodes": nodes, "duplicates": duplicates, "dtype": dtype, "device": device}
    return read_and_report(Path(path), request, directed=directed, **options).graph


def read_and_report(
    path: Path,
    request: Request,
    *,
    directed: bool | None,
    duplicates: str | None,
    dtype: Any,
    device: str | None,
    nodes: Any = None,
    progress: bool = False,
) -> Reading:
    check_request(request, directed, duplicates)
    backend, asked, path = backend_named(device), directed, path.expanduser()
    if native.is_native(path):
        g, loops = _read_native(path, request)
        dtype = g.dtype if dtype is None else build.real_dtype(dtype)
        as_stored = directed in (None, g.directed) and dtype == g.dtype
        if as_stored and request.weight is not False and nodes is None and duplicates is None:
            tally, origins = (
                build.Tally(g.n_edges, g.n_edges, loops, 0),
                _native_origins(g.weighted),
            )
            return Reading(g.to(backend.name), *origins, "as the file declares", tally)
        table = _edges_of(g, request.weight is not False, bool(directed))
    else:
        dtype, table = build.real_dtype(dtype), read_table(path, request, directed, progress)
    if table.header_unknown:
        warn_if_first_row_stands_alone(table)
    directed = bool(table.directed) if asked is None else asked
    try:
        with backend.active():
            nodes = table.nodes if nodes is None else nodes
            _agree_on_text(table, nodes)
            ends = [table.source, table.target]
            table.source = table.target = None
            index, matrix, tally = build.from_ids(
                backend,
                ends,
                table.weight,
                directed=directed,
                nodes=nodes,
                duplicates=duplicates,
                dtype=dtype,
            )
    except RowError as error:
        raise ValueError(f"{path}: {table.place_of(error.row)}: {error.problem}") from None

    why = "as asked" if asked is not None else "as the file declares"
    if asked is None and table.directed is None:
        why = "by default"
        warn_about_direction(path, tally, table.mentions_direction)
    g = Graph._of(index, matrix, tally.edges, directed, dtype)
    return Reading(g, table.format, table.ends_from, table.weight_from, why, tally)


def _read_native(path: Path, request: Request) -> tuple[Graph, int]:
    if replace(request, weight=None if request.weight is False else request.weight) != Request():
        raise ValueError(f"{path} is a native graph file, with no columns or layout to choose")
    return native.read_native(path)


def _edges_of(g: Graph, weighted: bool, both_ways: bool) -> EdgeTable:
    """Of a native file, for options that make another graph of it."""
    matrix, nodes = g._matrix, node_column(g)
    arcs = (entry_rows(matrix), matrix.indices, matrix.values) if both_ways else g._edge_rows()
    weights = arcs[2] if weighted else None
    return EdgeTable(
        nodes.take(arcs[0]),
        nodes.take(arcs[1]),
        weights,
        *_native_origins(weights is not None),
        lambda row: f"edge {row + 1:,}",
        g.directed,
        nodes=nodes,
    )


def _native_origins(weighted: bool) -> tuple[str, str, str | None]:
    return "native graph file", "its rows", "the file" if weighted else None


def check_request(request: Request, directed: bool | None, duplicates: str | None) -> None:
    for name, flag in (
        ("directed", directed),
        ("header", request.header),
        ("comments", request.comments),
    ):
        check_choice(name, flag, (None, False, True))
    check_choice("duplicates", duplicates, build.DUPLICATES)
    mark = request.separator
    if mark is not None and (
        len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n'
    ):
        raise ValueError(f"separator must be one character such as ',' or ' ', not {mark!r}")


def read_table(path: Path, request: Request, directed: bool | None, progress: bool) -> EdgeTable:
    with open_input(path) as stream, progress_bar(progress, None, "reading", "B") as advance:
        try:
            head = stream.read(_HEAD_BYTES)
            if head.startswith(parquet.MAGIC) and not head[len(parquet.MAGIC) :][:1].isalnum():
                return parquet.read_parquet(path, request)
            if head.startswith(native.MAGIC + b"\0\0"):
                raise ValueError("an Arrow file is mapped, so unpack it into a plain file first")
            text = head.removeprefix(codecs.BOM_UTF8).lstrip()
            if text.lower().startswith(matrix_market.BANNER):
                texts = (block for _, block in whole_lines(text, stream, advance))
                return matrix_market.read_matrix_market(path, texts, request, directed)
            return read_delimited(head, stream, request, advance)
        except (ValueError, OverflowError, pa.ArrowNotImplementedError) as error:
            raise ValueError(f"{path}: {error}") from None
        except TypeError as error:
            raise TypeError(f"{path}: {error}") from None
        except OSError as error:
            raise OSError(f"{path} is damaged, cut short or misnamed: {error}") from None


def _agree_on_text(table: EdgeTable, nodes: Any) -> None:
    """A file's ids may all look like integers although the caller's nodes are strings."""
    if nodes is None or np.isscalar(nodes) or not isinstance(table.source, np.ndarray):
        return
    if is_text(as_ids("nodes", nodes[:1], HOST)):
        table.source, table.target = as_text(table.source), as_text(table.target)


def warn_about_direction(path: Path, tally: build.Tally, mentioned: bool) -> None:
    one_way = tally.edges - tally.loops - tally.mirrored
    if one_way and (tally.mirrored or mentioned):
        sign = 'it says "directed"' if mentioned else f"{tally.mirrored:,} others do"
        warn(
            f"{path} was read as undirected, but {one_way:,} of its edges have no mirror and "
            f"{sign}; pass directed=True (--directed) to keep directions, or directed=False "
            "(--undirected) to confirm"
        )


def warn_if_first_row_stands_alone(table: EdgeTable) -> None:
    ends = table.source, table.target
    codes = [ids.indices.to_numpy() if is_text(ids) else ids for ids in ends]
    if not any((column[1:] == each[0]).any() for column in codes for each in codes):
        edge = tuple(id_at(ids, 0) for ids in ends)
        warn(
            f"{table.place_of(0)} was read as the edge {edge}, whose names "
            "occur nowhere else in the file; if it is a header, pass header=True (--header), and "
            "otherwise header=False (--no-header)"
        )
