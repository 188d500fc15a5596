"""`write_graph`, which writes a graph in the format that the file's name asks for."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import to_numpy
from gpugraph.backend.arguments import check_choice
from gpugraph.backend.files import as_path, open_output, output_format
from gpugraph.graph import Graph, algorithm
from gpugraph.graph.ids import id_at
from gpugraph.graph.sides import SidedIndex, ends_of
from gpugraph.io.attributed.parsing import FORMATS
from gpugraph.io.attributed.writing import node_columns, write_attributed
from gpugraph.io.declaration import Declaration
from gpugraph.io.edges.id_columns import as_integers
from gpugraph.io.native import file as native
from gpugraph.io.parquet import file as parquet
from gpugraph.io.table_files import is_text
from gpugraph.io.text.formulas import escaping
from gpugraph.io.text.writer import arrow_ids, runs_of, write_rows, write_text

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t", ".edges": "\t"}
_WITH_COMMENTED_HEADER = (".txt", ".edges")
_WAYS_OUT = "write .parquet or .arrow, which keep the whole graph, or pass allow_loss=True"


@algorithm()
def write_graph(
    g: Graph,
    path: str | os.PathLike[str],
    *,
    node_data: Any = None,
    escape: bool = True,
    allow_loss: bool = False,
) -> None:
    """Write a graph to a file, in the format that the file's suffix names.

    The native format (.arrow) is the fastest to read. It and Parquet (.parquet) keep all nodes in
    their order, and have a checksum. The text formats are edge lists (.csv, .tsv, .txt, .edges) and
    Matrix Market (.mtx). They are read back with their nodes sorted. To compress text, add .gz,
    .bz2, .xz or .zst to the name.

    GraphML (.graphml), GEXF (.gexf) and GML (.gml) are for programs such as Gephi and Cytoscape.
    They keep all nodes in their order, and can hold attributes for them.

    Every format keeps the weights, and whether the graph is directed or has two sides. An existing
    file is replaced only after the new one is complete.

    Parameters
    ----------
    g : Graph
        The graph, on any device. It must not be split over workers.
    path : str or path-like
        The file to write. Its folder must exist.
    node_data : data frame, mapping or list of those, optional
        The attributes of the nodes, for GraphML, GEXF and GML. A data frame or a `FeatureTable` is
        matched by its ids, and a node may lack a row. A mapping holds an array in the order of
        `g.nodes` for each name. Gephi shows `x` and `y` as the position.
    escape : bool, default=True
        Whether to put an apostrophe before each id that a spreadsheet would run as a formula, such
        as `=x`. This applies to .csv and .tsv only, and gives a warning if any id is escaped.
        `read_graph` removes the apostrophes again.
    allow_loss : bool, default=False
        Whether to write a graph that the format cannot hold in full. A text edge list then leaves
        out the isolated nodes. If the ids are not consecutive integers, Matrix Market replaces them
        by their positions in `g.nodes`, counted from 1.

    Raises
    ------
    ValueError
        If the suffix names no known format, or if the format would lose nodes or ids and
        `allow_loss` is False. Also if an id in a text edge list would be empty, or would contain a
        line break or a zero byte, or if the format cannot hold `node_data`.
    TypeError
        If `g` is split over workers, or if `path` is not a string or a path.
    OSError
        If the file cannot be written.

    See Also
    --------
    read_graph : Read a graph from a file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gg.write_graph(gg.grid_graph(2, 2), f"{folder}/grid.parquet")
    ...     gg.read_graph(f"{folder}/grid.parquet").n_edges
    4
    """
    check_choice("escape", escape, (False, True))
    check_choice("allow_loss", allow_loss, (False, True))
    path = as_path(path)
    suffix = output_format(path, (native.SUFFIX, ".parquet", *_SEPARATORS, ".mtx", *FORMATS))
    if node_data is not None and suffix not in FORMATS:
        raise ValueError(f"{path}: only {', '.join(FORMATS)} files can hold node_data")
    with open_output(path) as stream, escaping(escape):
        if suffix in FORMATS:
            write_attributed(g, node_columns(g, node_data), suffix, stream)
            return
        if suffix == native.SUFFIX:
            native.write_native(g, stream)
            return
        ends, rows = ends_of(g.storage.index), g.storage.edge_rows()
        columns = {
            name: to_numpy(rows[i]) - ends[i][1] for i, name in enumerate(("source", "target"))
        }
        edges = pa.table(columns | ({} if rows[2] is None else {"weight": to_numpy(rows[2])}))
        sides = g.storage.index if isinstance(g.storage.index, SidedIndex) else None
        declared = Declaration(g.directed, bipartite=sides is not None)
        # The lists of ids: one for all nodes, or one for each side.
        lists = [arrow_ids(index.ids) for index, _ in ends[: 1 + declared.bipartite]]
        if suffix == ".mtx":
            _write_matrix_market(declared, edges, lists, stream, allow_loss)
            return
        linked = [np.zeros(len(ids), bool) for ids in lists]
        linked[0][edges[0].to_numpy()] = linked[-1][edges[1].to_numpy()] = True
        parts = _with_ids(edges, lists)
        if suffix == ".parquet":
            listed = [
                None if has_edge.all() and ids.equals(ids.sort()) else ids
                for ids, has_edge in zip(lists, linked, strict=True)
            ]
            schema = next(_with_ids(edges[:0], lists)).schema
            parquet.write_edges(parts, schema, declared, listed, stream)
            return
        if not ((has_edge := np.concatenate(linked)).all() or allow_loss):
            raise ValueError(
                f"an edge list cannot hold the graph's {np.sum(~has_edge):,} isolated node(s), "
                f"such as {id_at(g.storage.index.ids, int(has_edge.argmin()))!r}; {_WAYS_OUT}"
            )
        texts = [ids.filter(used) for ids, used in zip(lists, linked, strict=True) if is_text(ids)]
        names = pa.concat_arrays([pa.array([], pa.large_string()), *texts])
        if sides is not None:
            declared = replace(declared, text_ids=bool(texts), integer_side=sides.integer_side)
        elif texts and as_integers(names) is not None:
            declared = replace(declared, text_ids=True)
        _write_edge_list(declared, g.weighted, parts, names, path, suffix, stream)


def _with_ids(edges: Any, lists: list[Any]) -> Iterator[Any]:
    """Yield the edges in chunks, with each endpoint's place in its list replaced by its id."""
    for run in runs_of(edges):
        ends = lists[0].take(run[0]), lists[-1].take(run[1])
        yield pa.table([*ends, *run.columns[2:]], run.column_names)


def _write_edge_list(
    declared: Declaration,
    weighted: bool,
    parts: Iterator[Any],
    names: Any,
    path: Path,
    suffix: str,
    stream: Any,
) -> None:
    """Write the edges as text. `names` holds all of their ids that are strings."""
    if len(bad := names.filter(pc.match_substring_regex(names, r"^$|[\r\n\x00]"))):
        raise ValueError(f"a text file cannot keep the id {bad[0].as_py()!r}; use .parquet")
    separator, commented = _SEPARATORS[suffix], suffix in _WITH_COMMENTED_HEADER
    # A comment may break other CSV readers, so write it only if reading back needs it.
    if commented or declared != Declaration(False):
        stream.write(f"# {declared}\n".encode())
    if not commented:
        write_text(parts, stream, separator, path, pa.table({"node": names}))
        return
    stream.write(f"# {separator.join(['source', 'target', 'weight'][: 2 + weighted])}\n".encode())
    for part in parts:
        write_rows(part, stream, separator)


def _write_matrix_market(
    declared: Declaration, edges: Any, lists: list[Any], stream: Any, allow_loss: bool
) -> None:
    firsts, numbers = zip(*(_numbered(ids, allow_loss) for ids in lists), strict=True)
    declared = replace(declared, first_id=firsts[0], first_right_id=(*firsts, 1)[1])
    is_symmetric = not (declared.directed or declared.bipartite)
    kind = "real" if edges.num_columns > 2 else "pattern"
    kind += " symmetric" if is_symmetric else " general"
    size = f"{len(lists[0])} {len(lists[-1])} {len(edges)}"
    stream.write(f"%%MatrixMarket matrix coordinate {kind}\n% {declared}\n{size}\n".encode())
    for part in _with_ids(edges, list(numbers)):
        ends = part.columns[:2]
        if is_symmetric:  # the format asks for the lower triangle
            ends = [pc.max_element_wise(*ends), pc.min_element_wise(*ends)]
        weights = [column.cast(pa.float64()) for column in part.columns[2:]]
        write_rows(pa.table([*ends, *weights], part.column_names), stream, " ")


def _numbered(nodes: Any, allow_loss: bool) -> tuple[int, Any]:
    """Return the id of a matrix's first row, and each node's row counted from 1."""
    n, ids = len(nodes), None if is_text(nodes) else nodes.to_numpy()
    if n and ids is not None and int(ids.max()) - int(ids.min()) == n - 1:
        return int(ids.min()), pa.array(ids - ids.min() + 1)
    if n and not allow_loss:
        raise ValueError(
            f"Matrix Market holds only ids that are consecutive integers, and the graph's are not; "
            f"{_WAYS_OUT} to number the nodes in the order of g.nodes, from 1"
        )
    return 1, pa.array(np.arange(1, n + 1))
