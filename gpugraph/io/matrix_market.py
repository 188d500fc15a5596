"""Matrix Market files, through SciPy. Node ids are the file's row numbers, from 1."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from gpugraph.backend import HOST
from gpugraph.backend.arguments import warn
from gpugraph.graph import Graph
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import EdgeTable, Request
from gpugraph.io.files import open_input
from gpugraph.io.id_columns import narrowed

BANNER = b"%%matrixmarket"

_NUMBERS = rb"(?m)^[ \t]*[^%\s]"  # a line that is neither blank nor a comment


def read_matrix_market(
    path: Path, texts: Iterator[bytes], request: Request, directed: bool | None
) -> EdgeTable:
    """`texts` are the file's blocks of whole lines."""
    if request.source or request.target or request.weight not in (None, False, 3):
        raise ValueError("Matrix Market fixes its columns; drop source=, target= and weight=")
    head = _through_the_sizes(texts)
    n, columns, entries, form, field, symmetry = scipy.io.mminfo(io.BytesIO(head))
    if n != columns:
        raise ValueError(f"an adjacency matrix is square, and this one is {n:,} x {columns:,}")
    weighted = field != "pattern" and entries > 0 and request.weight is not False
    if weighted and field == "complex":
        raise ValueError("its values are complex; ignore them with weight=False (--no-weight)")
    HOST.require_memory(32 * (n + entries), f"a matrix of {n:,} rows", "use a smaller one")
    first = Declaration.among(head[:256].decode(errors="replace").splitlines()).first_id
    one_triangle = symmetry == "symmetric" and not directed
    if one_triangle and form == "coordinate":  # or SciPy would add the mirrors
        head = re.sub(rb"(?i)symmetric", b"general", head, count=1)
    body = scipy.io.mmread(_Source(chain([head], texts)), spmatrix=False)
    matrix = scipy.sparse.coo_array(body)
    source, target, values = matrix.row, matrix.col, matrix.data
    if one_triangle and form != "coordinate":
        listed = source >= target
        source, target, values = source[listed], target[listed], values[listed]
    nodes = narrowed(np.arange(n) + first)
    source, target = (rows.astype(nodes.dtype, copy=False) for rows in (source, target))
    source += first
    target += first

    def place_of(row: int) -> str:
        known = form == "coordinate" and row < entries and path.is_file()
        return f"line {_line_of_entry(path, row):,}" if known else f"entry {row + 1:,}"

    return EdgeTable(
        source,
        target,
        values if weighted else None,
        f"Matrix Market ({field} {symmetry})",
        "rows and columns",
        "the values" if weighted else None,
        place_of,
        symmetry != "symmetric",
        nodes=nodes,
    )


def _through_the_sizes(texts: Iterator[bytes]) -> bytes:
    """The first blocks, up to the one with the line of sizes."""
    blocks = []
    for text in texts:
        blocks.append(text)
        if re.search(_NUMBERS, text):
            break
    return b"".join(blocks)


def _line_of_entry(path: Path, row: int) -> int:
    """Only an error needs this, so the file is read again."""
    with io.TextIOWrapper(open_input(path), "utf-8-sig", "replace") as lines:
        numbered = (n for n, text in enumerate(lines, 1) if re.match(_NUMBERS.decode(), text))
        return next(islice(numbered, row + 1, None))


class _Source:
    """Blocks as the stream that SciPy reads."""

    def __init__(self, texts: Iterator[bytes]) -> None:
        self._texts, self._text = filter(None, texts), io.BytesIO()

    def read(self, size: int) -> bytes:
        if not (data := self._text.read(size)):
            self._text = io.BytesIO(next(self._texts, b""))
        return data or self._text.read(size)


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
