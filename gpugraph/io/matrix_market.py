"""Reading Matrix Market files, as graphs or as matrices.

The node ids of a graph are the file's row numbers. They count from 1, unless the file declares
another `first-id`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST
from gpugraph.backend.files import LineError, naming
from gpugraph.graph.ids import MOST_NODES
from gpugraph.io.decimals import plain_numbers
from gpugraph.io.declaration import Declaration
from gpugraph.io.edges.id_columns import narrowed
from gpugraph.io.edges.table import EdgeTable, Request
from gpugraph.io.parquet.file import is_parquet
from gpugraph.io.text.head import COMMENT, MOST_TITLE_LINES
from gpugraph.io.text.reader import TextFile, line_finder, open_text
from gpugraph.io.text.rows import Layout, Rows
from gpugraph.io.text.separators import BLANKS

_BANNER = re.compile(r"\s*%+\s*Matrix\s?Market\s+(matrix|vector|graph)\b(.*)", re.I)
_FORMS = ("coordinate", "array")
_VALUES = {"real": 1, "double": 1, "integer": 1, "unsigned-integer": 1, "complex": 2, "pattern": 0}
# The factor from a listed entry to its transposed entry, or 0 if the file lists both.
_MIRRORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}


@dataclass(frozen=True, eq=False)
class _Matrix:
    shape: tuple[int, int]
    form: str
    field: str
    symmetry: str
    comments: list[str]
    rows: np.ndarray  # 0-based, in the order of the file
    columns: np.ndarray
    values: np.ndarray | None
    place_of: Callable[[int], str]

    def with_mirrors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the rows, columns and values, including the entries that symmetry implies."""
        rows, columns, values, sign = self.rows, self.columns, self.values, _MIRRORS[self.symmetry]
        if not sign:
            return rows, columns, values
        apart = rows != columns
        values = None if values is None else np.append(values, sign * values[apart])
        return np.append(rows, columns[apart]), np.append(columns, rows[apart]), values


def is_meant(path: Path, text: TextFile) -> bool:
    """Return whether the file has the suffix .mtx or a Matrix Market banner.

    The suffix alone counts so that a missing banner is an error. Otherwise the line that gives the
    size of the matrix would be read as an edge.
    """
    lines = islice(text.lines(), MOST_TITLE_LINES)
    return ".mtx" in map(str.lower, path.suffixes) or any(_BANNER.match(line) for _, line in lines)


def is_matrix_market(path: Path, encoding: str | None = None) -> bool:
    if is_parquet(path) or not path.is_file():
        return False
    with naming(path), open_text(path, encoding) as text:
        return is_meant(path, text)


def read_matrix(path: Path, encoding: str | None = None) -> Any:
    """Read a matrix as a SciPy sparse array, or as a NumPy array if it is in array form."""
    from scipy.sparse import coo_array

    with naming(path), open_text(path, encoding) as text:
        matrix = _read(text, wants_values=True)
    rows, columns, values = matrix.with_mirrors()
    values = np.ones(len(rows)) if values is None else values
    sparse = coo_array((values, (rows, columns)), shape=matrix.shape)
    return sparse.toarray() if matrix.form == "array" else sparse


def read_edges(text: TextFile, request: Request, directed: bool | None) -> EdgeTable:
    """Read a matrix as an edge table. One that is not square has two sides."""
    if request.source or request.target or request.weight not in (None, False, 3):
        raise ValueError("Matrix Market has fixed columns; drop source=, target= and weight=")
    matrix = _read(text, request.weight is not False)
    (n, width), listed = matrix.shape, len(matrix.rows)
    declared = Declaration.among(matrix.comments)
    declares_sides = declared.bipartite or n != width
    has_sides = declares_sides or request.bipartite
    source, target, values = matrix.rows, matrix.columns, matrix.values
    if directed or has_sides or matrix.symmetry != "symmetric":
        source, target, values = matrix.with_mirrors()
    first_column = declared.first_right_id if declared.bipartite else declared.first_id
    HOST.require_memory(32 * width, f"a matrix of {width:,} columns", "use a smaller one")
    rows, source = _numbered_from(declared.first_id, n, source)
    columns, target = _numbered_from(first_column, width, target)
    weighted = values is not None and listed > 0
    return EdgeTable(
        source,
        target,
        values if weighted else None,
        f"Matrix Market ({matrix.field} {matrix.symmetry})",
        "rows and columns",
        "the values" if weighted else None,
        lambda row: matrix.place_of(row) if row < listed else "the mirror of an entry",
        matrix.symmetry != "symmetric",
        nodes=(rows, columns) if has_sides else rows,
        declares_sides=declares_sides,
    )


def _numbered_from(first: int, count: int, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of `count` rows or columns, and those at `places`, which are overwritten."""
    if not -(2**63) <= first <= 2**63 - max(count, 1):
        raise ValueError(f"its first-id={first} gives ids that do not fit int64; correct it")
    nodes = narrowed(np.arange(count) + first)
    ids = places.astype(nodes.dtype, copy=False)
    if count:
        ids += first
    return nodes, ids


def _read(text: TextFile, wants_values: bool) -> _Matrix:
    (form, field, symmetry), comments, (line, sizes), first_entry = _read_head(text)
    n_indices, has_values = 2 * (form == "coordinate"), _VALUES[field] > 0
    if wants_values and field == "complex":
        raise ValueError("its values are complex; ignore them with weight=False")
    n, width, *listed = sizes
    if max(n, width) > MOST_NODES or (_MIRRORS[symmetry] and n != width):
        raise LineError(line, f"a {symmetry} matrix of {n:,} x {width:,} cannot be read")
    below = n * (n - 1) // 2 + n * (symmetry != "skew-symmetric")
    count = listed[0] if listed else below if _MIRRORS[symmetry] else n * width
    HOST.require_memory(32 * (n + count), f"a matrix of {n:,} rows", "use a smaller one")

    fields = n_indices + _VALUES[field]
    reads_values = has_values and (wants_values or not n_indices)
    if n_indices and not wants_values:
        fields = max(2, len(first_entry.split()))
    expected = f"the type {form} {field} needs {fields}; correct this row or the first line"
    wanted = range(n_indices + reads_values)
    layout = Layout(BLANKS, line + 1, fields, expected, COMMENT, wanted, n_indices)

    def parse(rows: Rows) -> tuple[list[np.ndarray], Any]:
        columns = [_numbers(cells, rows) for cells in rows.columns]
        for axis, size in enumerate(sizes[:n_indices]):
            columns[axis] = _indices(columns[axis], size, rows)
        return columns, rows.lines

    blocks = text.map_rows(layout, parse)
    place_of = line_finder([lines for _, lines in blocks])
    columns = [np.concatenate([each.pop(0) for each, _ in blocks]) for _ in wanted]
    if (found := len(columns[0])) != count:
        cause = "it is truncated" if found < count else "correct that line"
        raise LineError(
            line, f"it announces {count:,} entries, and the file has {found:,}; {cause}"
        )
    matrix = partial(_Matrix, (n, width), form, field, symmetry, comments)
    if n_indices:
        values = columns[2] if reads_values else None
        return matrix(columns[0], columns[1], values, place_of)
    # The array form is column-major, and lists only the lower triangle of a symmetric matrix.
    filled = np.flatnonzero(columns[0])
    if _MIRRORS[symmetry]:
        across, down = (each[filled] for each in np.triu_indices(n, symmetry == "skew-symmetric"))
    else:
        across, down = np.divmod(filled, max(n, 1))
    values = columns[0][filled] if wants_values else None
    return matrix(down, across, values, lambda row: place_of(int(filled[row])))


def _read_head(text: TextFile) -> tuple[list[str], list[str], tuple[int, list[int]], str]:
    """Parse the lines above the entries.

    Return the banner's form, field and symmetry, the comments, the line number and the numbers of
    the size line, and the text of the first entry.
    """
    lines = ((number, line) for number, line in text.lines() if line.strip())
    banners = ((number, found) for number, line in lines if (found := _BANNER.match(line)))
    number, banner = next(banners, (1, None))
    if banner is None:
        raise ValueError(
            "it lacks Matrix Market's first line, such as '%%MatrixMarket matrix coordinate "
            "pattern symmetric'; add that, or end the name in .txt if it is a plain edge list"
        )
    words = [*banner[2].lower().split(), "general"][:3]
    known = len(words) == 3 and words[0] in _FORMS and words[1] in _VALUES and words[2] in _MIRRORS
    if not known or words[:2] == ["array", "pattern"]:
        raise LineError(
            number,
            f"{banner[0][:80]!r} must name a form ({', '.join(_FORMS)}), a field "
            f"({', '.join(_VALUES)}) and a symmetry ({', '.join(_MIRRORS)})",
        )
    comments = []
    for number, line in lines:
        if re.match(COMMENT, line):
            comments.append(line)
            continue
        sizes, count = line.split(), 2 + (words[0] == "coordinate")
        if len(sizes) != count or not all(re.fullmatch(r"[0-9]{1,18}", size) for size in sizes):
            meaning = "rows, columns and entries" if count == 3 else "rows and columns"
            raise LineError(number, f"{line[:60]!r} must hold the numbers of {meaning}")
        entries = (line for _, line in lines if not re.match(COMMENT, line))
        return words, comments, (number, list(map(int, sizes))), next(entries, "")
    raise ValueError("it is truncated before the line that gives the size of the matrix")


def _numbers(cells: Any, rows: Rows) -> np.ndarray:
    if cells.type == pa.int64():
        return cells.to_numpy()
    if (values := plain_numbers(cells)) is not None:
        return values
    low, high = 0, len(cells)  # bisect, since Arrow does not say which cell it refused
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if plain_numbers(cells[low:middle]) is None else (middle, high)
    problem = f"{cells[low].as_py()[:60]!r} is not a number like 1.5 or 2e-3; correct it"
    raise LineError(rows.lines[low], problem)


def _indices(values: np.ndarray, size: int, rows: Rows) -> np.ndarray:
    """Check 1-based indices against `size`, and return them 0-based."""
    faulty = (values < 1) | (values > size)
    if values.dtype.kind == "f":
        faulty |= values != np.floor(values)
    if faulty.any():
        row = int(faulty.argmax())
        problem = f"the index {values[row]:g} is out of bounds; indices run from 1 to {size:,}"
        raise LineError(rows.lines[row], problem)
    return (values - 1).astype(np.int32)
