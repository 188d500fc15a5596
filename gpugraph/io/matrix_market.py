"""Matrix Market files, through SciPy. Node ids are the file's row numbers, from 1."""

import io
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from gpugraph.backend import HOST
from gpugraph.backend.arguments import warn
from gpugraph.graph import Graph
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import EdgeTable, Request

BANNER = b"%%matrixmarket"


def read_matrix_market(data: bytes, request: Request, directed: bool | None) -> EdgeTable:
    if request.source or request.target or request.weight not in (None, False, 3):
        raise ValueError("Matrix Market fixes its columns; drop source=, target= and weight=")
    n, columns, entries, form, field, symmetry = scipy.io.mminfo(io.BytesIO(data))
    if n != columns:
        raise ValueError(f"an adjacency matrix is square, and this one is {n:,} x {columns:,}")
    weighted = field != "pattern" and entries > 0 and request.weight is not False
    if weighted and field == "complex":
        raise ValueError("its values are complex; ignore them with weight=False (--no-weight)")
    HOST.require_memory(32 * (n + entries), f"a matrix of {n:,} rows", "use a smaller one")
    matrix = scipy.sparse.coo_array(scipy.io.mmread(io.BytesIO(data), spmatrix=False))
    source, target, values = matrix.row, matrix.col, matrix.data
    declared_directed = symmetry != "symmetric"
    if not declared_directed and not directed:
        # SciPy adds the mirrors, after the entries that the file lists.
        listed = slice(entries) if form == "coordinate" else source >= target
        source, target, values = source[listed], target[listed], values[listed]

    def place_of(row: int) -> str:
        numbered = enumerate(io.BytesIO(data), 1)
        lines = [line for line, text in numbered if text.strip() and not text.startswith(b"%")]
        known = form == "coordinate" and row < entries
        return f"line {lines[row + 1]:,}" if known else f"entry {row + 1:,}"

    first = Declaration.among(data[:256].decode(errors="replace").splitlines()).first_id
    return EdgeTable(
        source.astype(np.int64) + first,
        target.astype(np.int64) + first,
        values if weighted else None,
        f"Matrix Market ({field} {symmetry})",
        "rows and columns",
        "the values" if weighted else None,
        place_of,
        declared_directed,
        nodes=np.arange(n) + first,
    )


def write_matrix_market(g: Graph, stream: Any) -> None:
    first = 1
    if g.n_nodes and not g._index.is_text and (np.diff(g.nodes) == 1).all():
        first = int(g.nodes[0])
    elif g.n_nodes:
        warn("Matrix Market replaces the ids by positions in g.nodes, from 1; Parquet keeps them")
    scipy.io.mmwrite(
        _Sink(stream),
        g.to("cpu").to_sparse().astype(np.float64),
        comment=f" {Declaration(g.directed, first_id=first)}",
        field="real" if g.weighted else "pattern",
        symmetry="general" if g.directed else "symmetric",
    )


class _Sink(io.RawIOBase):
    """SciPy takes only Python's own stream types."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        return self._stream.write(data)
