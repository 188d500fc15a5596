"""`read_graph`, which detects a file's format, builds the graph and records how it was read."""

import os
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from gpugraph.backend import HOST, Backend, backend_named
from gpugraph.backend.arguments import check_choice, warn
from gpugraph.backend.files import as_path, naming
from gpugraph.graph import Graph, Storage, build
from gpugraph.graph.ids import RowError, are_names
from gpugraph.graph.kinds import refuse_merged_sides, refuse_users_on_the_right
from gpugraph.graph.sides import SidedIndex, ends_of
from gpugraph.io import matrix_market
from gpugraph.io.attributed import reading as attributed
from gpugraph.io.attributed.parsing import format_of
from gpugraph.io.edges.id_checks import check_ids
from gpugraph.io.edges.id_columns import as_text
from gpugraph.io.edges.sides import has_sides, two_sided_graph
from gpugraph.io.edges.table import EdgeTable, Request
from gpugraph.io.native import file as native
from gpugraph.io.parquet.edges import read_parquet_edges
from gpugraph.io.parquet.file import is_parquet
from gpugraph.io.text.edge_list import NOTHING, read_edge_list
from gpugraph.io.text.reader import open_text
from gpugraph.io.text.writer import arrow_ids
from gpugraph.kernels.edge_keys import entry_rows

EVERY_ROW_MIRRORED = "since every edge is listed both ways"
_BY_DEFAULT = "by default"


@dataclass(frozen=True)
class Reading:
    """A graph, and the facts about its file that the commands print.

    The text fields are phrases for that report. They give the format, the origin of the endpoints
    and of the weights, and the reason why the graph is directed or undirected.
    """

    graph: Graph
    format: str
    ends_from: str
    weight_from: str | None
    direction_from: str
    tally: build.Tally
    times: Any = None  # the source, target and time of each row, if the request names that column
    node_data: Any = None  # the attributes of the nodes, if the format has them


def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weight: str | int | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    nodes: Any = None,
    duplicates: str | None = None,
    dtype: Any = None,
    device: str | None = None,
) -> Graph:
    """Read a graph from a file.

    The file may be an edge list, an adjacency matrix with labelled rows and columns, a Matrix
    Market file, GraphML, GEXF, GML, or a native file (.arrow) from `write_graph`.

    An edge list or a labelled matrix may
    be delimited text, a Parquet file or a folder of Parquet parts. Text may be compressed (.gz,
    .bz2, .xz, .zst), or be the only file in an archive (.zip, .tar).

    The format and the layout are detected. If a file could be read in two ways, an error names the
    argument that decides between them. The ids in a text file become integers if all are whole
    numbers, and strings otherwise. An id such as `007` counts as a string.

    Parameters
    ----------
    path : str or path-like
        The file, or the folder of Parquet parts.
    directed : bool, optional
        Whether the edges are directed. By default the graph is what the file declares, and it is
        undirected if the file declares nothing. In that case, a warning is given if some edges are
        listed in both directions and others are not.
    bipartite : bool, optional
        Whether the sources and the targets are different nodes even where their ids are equal, as
        users and items are. True gives a `BipartiteGraph`. So does a file that declares two sides,
        such as a Matrix Market file that is not square, or KONECT's `bip`. Otherwise, columns such
        as `user_id` and `item_id` that share an id are an error unless you pass True or False.
    weight : str, int or False, optional
        The column of the weights, by name or by position counted from 1. Pass False to ignore the
        weights. By default a column holds the weights only if it has a name such as `weight` or
        `edge_weights`, or if the format says so. An unnamed third column is an error, since it may
        be a time or a rating.
    source, target : str or int, optional
        The columns of the endpoints, by name or by position counted from 1. By default they are the
        columns with names such as `source` and `target` or `from` and `to`, or else the first two
        columns.
    header : bool, optional
        Whether the first row of a text file holds column names. By default this is detected from
        the first rows.
    separator : str, optional
        The character between the columns of a text file. A space stands for any run of spaces and
        tabs. By default it is detected from the first rows.
    comments : bool, optional
        Whether lines that start with `#` or `%` are comments. By default they are, but a line that
        could also be an edge between names, such as `#a,#b`, is an error.
    encoding : str, optional
        Python's name for the encoding of a text file, such as "utf-16". The default is UTF-8.
    decimal : {".", ","}, optional
        The decimal mark of the weights. The other mark may then separate thousands. By default it
        is detected, and weights that leave it in doubt are an error.
    nodes : array-like or int, optional
        All node ids in the order wanted, including isolated nodes. An integer `n` stands for the
        ids 0 to `n - 1`. By default the graph has the nodes that the format lists, or else the ids
        that occur in the edges, sorted. With two sides, pass a tuple `(left, right)`.
    duplicates : {"sum", "mean", "min", "max", "count"}, optional
        How to combine the rows of a repeated edge into one weight. By default unweighted repeats
        are merged, and so are the two directions of an undirected edge if their weights are equal.
        Any other repeat of a weighted edge is an error.
    dtype : {"float64", "float32"}, optional
        The type of the weights and of results. By default a native file keeps its own dtype, and
        any other file gives float64.
    device : str, optional
        Where to store the graph: "cpu", "cuda" or "cuda:N". The default is the environment variable
        `GPUGRAPH_DEVICE`, or the CPU if that is not set.

    Returns
    -------
    Graph
        The graph. It does not depend on the file, which may be changed or deleted afterwards.

    Raises
    ------
    ValueError
        If the contents are malformed or ambiguous, or if a Parquet or native file fails its
        checksum. The message names the file, and the line or row where there is one.
    TypeError
        If an argument has the wrong type, or if the id columns of a Parquet file are not both
        integers or both strings.
    OSError
        If the file cannot be opened, or if a compressed file or an archive is damaged.
    MemoryError
        If the graph would not fit the memory budget.

    See Also
    --------
    write_graph : Write a graph to a file.
    gpugraph.distributed.read_graph : Read a graph that is too large for one process.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "edges.csv")
    ...     _ = path.write_text("source,target,weight\\nArya,Jon,2.5\\n")
    ...     gg.read_graph(path)
    <Graph: 2 nodes, 1 edges, undirected, weighted, float64 on cpu>
    """
    request = Request(
        source, target, weight, header, separator, comments, encoding, decimal, bipartite
    )
    options = {"nodes": nodes, "duplicates": duplicates, "dtype": dtype, "device": device}
    return read_and_report(as_path(path), request, directed=directed, **options).graph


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
    """Read a graph as `read_graph` does, and return it with a record of how it was read."""
    check_request(request, directed, duplicates)
    backend, path = backend_named(device), path.expanduser()
    if native.is_native(path):
        g, loops = _read_native(path, request)
        dtype = g.dtype if dtype is None else build.real_dtype(dtype)
        as_stored = directed in (None, g.directed) and dtype == g.dtype
        as_stored &= request.bipartite is not False or not isinstance(g.storage.index, SidedIndex)
        if as_stored and request.weight is not False and nodes is None and duplicates is None:
            tally = build.Tally(g.n_edges, g.n_edges, loops, 0)
            origins = _native_origins(g.weighted)
            return Reading(g.to(backend.name), *origins, "as the file declares", tally)
        table = _edges_of(g, request.weight is not False, bool(directed))
    else:
        dtype, table = build.real_dtype(dtype), read_table(path, request, directed, progress)
        if table.ends_from == NOTHING and nodes is None:
            raise ValueError(
                f"{path}: it is empty; if the graph has no edges, give the file the header "
                "source,target"
            )
    if request.time is not None and table.times is None:
        raise ValueError(f"{path} has no column of times; leave out time=")
    with naming(path):
        is_two_sided = has_sides(table, request.bipartite, directed)
        if is_two_sided and request.source is None and request.target is None:
            refuse_users_on_the_right(table.end_names, ("source", "target"))
    build_graph = _two_sided if is_two_sided else partial(_plain, path, request.bipartite, directed)
    try:
        with backend.active():
            reading = build_graph(backend, table, nodes, duplicates, dtype)
    except RowError as error:
        raise ValueError(f"{path}: {table.place_of(error.row)}: {error.problem}") from None
    if reading.direction_from == _BY_DEFAULT:
        warn_about_mirrors(path, reading.tally)
    return replace(reading, node_data=table.node_data)


def _plain(
    path: Path,
    bipartite: bool | None,
    asked: bool | None,
    backend: Backend,
    table: EdgeTable,
    nodes: Any,
    duplicates: str | None,
    dtype: Any,
) -> Reading:
    """Build a graph with one kind of node. `asked` is the caller's argument `directed`."""
    directed, has_names = bool(table.directed) if asked is None else asked, are_names(nodes)
    check_ids(table, as_written=has_names)
    if bipartite is None:
        with naming(path):
            refuse_merged_sides(HOST, table.end_names, table.source, table.target)
    ends = [table.source, table.target]
    table.source = table.target = None
    if has_names:  # although the file's ids may all look like integers
        ends = list(map(as_text, ends))
    times = None if table.times is None else (*ends, table.times)
    nodes = table.nodes if nodes is None else nodes
    options = {"directed": directed, "nodes": nodes, "duplicates": duplicates}
    index, matrix, tally = build.from_ids(backend, ends, table.weight, dtype=dtype, **options)
    g = Graph(Storage(index, matrix, tally.edges, directed, dtype))
    why = "as asked" if asked is not None else "as the file declares"
    may_undirect = directed and table.mirrors_undirect and asked is duplicates is None
    if may_undirect and g.storage.is_symmetric():
        g, why = g.to_undirected(), EVERY_ROW_MIRRORED
        tally = replace(tally, edges=g.n_edges, mirrored=g.n_edges - tally.loops)
    why = _BY_DEFAULT if asked is None and table.directed is None else why
    return Reading(g, table.format, table.ends_from, table.weight_from, why, tally, times)


def _two_sided(backend: Backend, table: EdgeTable, *options: Any) -> Reading:
    g, tally = two_sided_graph(backend, table, *options)
    why = "as the file declares" if table.declares_sides else "as asked"
    times = None if table.times is None else (table.source, table.target, table.times)
    return Reading(g, table.format, table.ends_from, table.weight_from, why, tally, times)


def _read_native(path: Path, request: Request) -> tuple[Graph, int]:
    if request.source or request.target or request.weight or request.separator or request.time:
        raise ValueError(f"{path} is a native graph file, so it has no columns or layout to choose")
    with naming(path):
        g, loops = native.read_native(path)
    if request.bipartite and not isinstance(g.storage.index, SidedIndex):
        raise ValueError(f"{path} holds a graph with one kind of node; leave out bipartite=True")
    return g, loops


def _edges_of(g: Graph, weighted: bool, both_ways: bool) -> EdgeTable:
    """Turn the graph of a native file into an edge table, to rebuild it with other options.

    With `both_ways`, each undirected edge is listed in both directions.
    """
    matrix, has_two_sides = g.storage.matrix, isinstance(g.storage.index, SidedIndex)
    (left, _), (right, first) = ends_of(g.storage.index)
    nodes = arrow_ids(left.ids), arrow_ids(right.ids)
    arcs = (
        (entry_rows(matrix), matrix.indices, matrix.values)
        if both_ways and not has_two_sides
        else g.storage.edge_rows()
    )
    weights = arcs[2] if weighted else None
    return EdgeTable(
        nodes[0].take(arcs[0]),
        nodes[1].take(arcs[1] - first),
        weights,
        *_native_origins(weights is not None),
        lambda row: f"edge {row + 1:,}",
        g.directed,
        nodes=nodes if has_two_sides else nodes[0],
        declares_sides=has_two_sides,
    )


def _native_origins(weighted: bool) -> tuple[str, str, str | None]:
    return "native graph file", "its rows", "the file" if weighted else None


def check_request(request: Request, directed: bool | None, duplicates: str | None) -> None:
    """Validate the reading options before any file is opened."""
    for name, flag in (
        ("directed", directed),
        ("header", request.header),
        ("comments", request.comments),
    ):
        check_choice(name, flag, (None, False, True))
    build.has_two_sides(request.bipartite, directed)
    check_choice("duplicates", duplicates, build.DUPLICATES)
    check_choice("decimal", request.decimal, (None, ".", ","))
    mark = request.separator
    if mark is not None and not re.fullmatch(r'[^\0"\r\n0-9A-Za-z\x80-\U0010ffff]', str(mark)):
        raise ValueError(f"separator must be one character such as ',' or ' ', not {mark!r}")


def read_table(path: Path, request: Request, directed: bool | None, progress: bool) -> EdgeTable:
    """Read the edges of a file in any format except the native one."""
    with naming(path):
        if format_of(path):
            return attributed.read_edges(path, request, directed)
        if is_parquet(path):
            return read_parquet_edges(path, request, directed)
        with open_text(path, request.encoding, progress) as text:
            if matrix_market.is_meant(path, text):
                return matrix_market.read_edges(text, request, directed)
            return read_edge_list(path, text, request, directed)


def warn_about_mirrors(path: Path, tally: build.Tally) -> None:
    """Warn if only some edges are listed both ways, which suggests that the graph is directed.

    This is for a file that declares no direction, and was therefore read as undirected.
    """
    if tally.mirrored and (one_way := tally.edges - tally.loops - tally.mirrored):
        warn(
            f"{path} was read as undirected, but {tally.mirrored:,} of its edges are listed both "
            f"ways and {one_way:,} are not; pass directed=True to keep directions, or "
            "directed=False to confirm"
        )
