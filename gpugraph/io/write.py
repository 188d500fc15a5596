"""From a graph to a file."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import to_numpy
from gpugraph.backend.arguments import check_choice, warn
from gpugraph.graph import Graph, runs_on_graph_device
from gpugraph.io import native
from gpugraph.io.blocks import as_integers
from gpugraph.io.declaration import Declaration
from gpugraph.io.files import open_output, output_format
from gpugraph.io.formulas import escaping
from gpugraph.io.matrix_market import write_matrix_market
from gpugraph.io.parquet import write_parquet
from gpugraph.io.tables import node_column, write_rows, write_text

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t", ".edges": "\t"}
_WITH_COMMENTED_HEADER = (".txt", ".edges")


@runs_on_graph_device
def write_graph(g: Graph, path: str | os.PathLike[str], *, escape: bool = True) -> None:
    """Write `g` in the format that the name ends in.

    .arrow is the native file, which is the fastest to read. It and .parquet keep the whole graph.
    An edge list (.csv, .tsv, .txt, .edges) cannot hold isolated nodes, and Matrix Market (.mtx)
    only consecutive ids; a warning says when that loses any. Text may add .gz, .bz2 or .zst. An
    existing file is replaced only once the new one is complete.

    In .csv and .tsv, an id that a spreadsheet would run as a formula gets an apostrophe in front,
    with a warning, and `read_graph` removes it. `escape=False` writes such ids bare.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gg.write_graph(gg.grid_graph(2, 2), f"{folder}/grid.parquet")
    ...     gg.read_graph(f"{folder}/grid.parquet").n_edges
    4
    """
    check_choice("escape", escape, (False, True))
    path = Path(path).expanduser()
    suffix = output_format(path, (native.SUFFIX, ".parquet", *_SEPARATORS, ".mtx"))
    with open_output(path) as stream, escaping(escape):
        if suffix == native.SUFFIX:
            native.write_native(g, stream)
            return
        if suffix == ".mtx":
            write_matrix_market(g, stream)
            return
        source, target, weights = (x if x is None else to_numpy(x) for x in g._edge_rows())
        nodes = node_column(g)
        edges = pa.table({"source": nodes.take(source), "target": nodes.take(target)})
        if weights is not None:
            edges = edges.append_column("weight", pa.array(weights))
        linked = np.zeros(g.n_nodes, bool)
        linked[source] = linked[target] = True
        if suffix == ".parquet":
            implied = linked.all() and nodes.equals(nodes.sort())
            write_parquet(g, edges, None if implied else nodes, stream)
            return
        if not linked.all():
            warn(f"{path} leaves out {np.sum(~linked):,} isolated nodes; Parquet keeps them")
        _write_text(g, edges, nodes.filter(linked), path, suffix, stream)


def _write_text(g: Graph, edges: Any, nodes: Any, path: Path, suffix: str, stream: Any) -> None:
    text_ids = g._index.is_text
    if (
        text_ids
        and (bad := pc.match_substring_regex(nodes, r"^$|[\r\n\x00]").index(True).as_py()) >= 0
    ):
        raise ValueError(f"a text file cannot keep the id {nodes[bad].as_py()!r}; write Parquet")
    declaration = Declaration(g.directed, text_ids and as_integers(nodes) is not None)
    commented = suffix in _WITH_COMMENTED_HEADER
    # A plain CSV file stays plain for other programs, unless it would read back differently.
    if commented or declaration != Declaration(False):
        stream.write(f"# {declaration}\n".encode())
    separator = _SEPARATORS[suffix]
    if commented:
        stream.write(f"# {separator.join(edges.column_names)}\n".encode())
        write_rows(edges, stream, separator)
    else:
        write_text([edges], stream, separator, path, pa.table({"node": nodes}))
