"""Reading whole tables from text or Parquet: features, labels, samples and lists of nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend.files import naming
from gpugraph.graph.columns import is_feature_name, is_id_name, is_index_name
from gpugraph.io.decimals import DECIMAL_COMMAS, CellError, Piece, plain_numbers, read_numbers
from gpugraph.io.parquet import file as parquet
from gpugraph.io.text.formulas import UNESCAPED, unescaped
from gpugraph.io.text.head import COMMENT, Kind, read_head
from gpugraph.io.text.header import REPEATED_HEADER, Header, find_header
from gpugraph.io.text.reader import TextFile, line_finder, open_text
from gpugraph.io.text.separators import as_pattern

_REMARK = r"^\s*[#%]+(\s|$)"  # a comment needs a blank, since #python may be an id
_TRUTHS = ["false", "true"]


@dataclass(frozen=True, eq=False)
class TableFile:
    """A table that was read from a file, with what is needed to name a row in an error."""

    path: Path
    columns: Any  # an Arrow table; a text file's cells stay text, so that the id 007 is kept
    has_header: bool  # otherwise the columns are named "1", "2", ...
    format: str
    place_of: Callable[[int], str]
    separator: str = ","
    decimal: str | None = None

    def fault(self, row: int, problem: str) -> ValueError:
        """Return an error that names the file and the line of this row."""
        return ValueError(f"{self.path}: {self.place_of(row)}: {problem}")

    def numbers(self, positions: Sequence[int], empty: str = "") -> tuple[np.ndarray, str]:
        """Parse the columns at these positions into a matrix of finite floats.

        Also return a note for the report, which is "decimal commas" or empty. An empty text cell is
        read as if it held `empty`.
        """
        chosen = self.columns.select(positions)
        names, out = chosen.column_names, np.empty((len(positions), chosen.num_rows))
        pieces: dict[int, Piece] = {}
        for i, column in enumerate(chosen.columns):
            if is_text(column):
                cells = pc.replace_substring_regex(column, "^$", empty) if empty else column
                pieces[i] = Piece.of(_truths_as_digits(cells.fill_null("nan")))
            elif (values := plain_numbers(column)) is not None:
                out[i] = values
            else:
                problem = f"column {names[i]!r} holds {column.type}, not numbers"
                raise ValueError(f"{self.path}: {problem}")
        try:
            written, mark = read_numbers(list(pieces.values()), self.decimal, self.separator)
        except CellError as error:
            name = names[list(pieces)[error.piece]]
            problem = f"column {name!r} holds {error.text!r}, {error.problem}"
            problem = REPEATED_HEADER if name and error.text == name else problem
            raise self.fault(error.row, problem) from None
        for i, values in zip(pieces, written, strict=True):
            out[i] = values
        if not np.isfinite(out).all():
            row, i = np.argwhere(~np.isfinite(out.T))[0].tolist()
            raise self.fault(row, f"column {names[i]!r} is missing or not finite; fill it in")
        return out.T, DECIMAL_COMMAS * (mark == ",")


def is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _truths_as_digits(column: Any) -> Any:
    """Replace "false" and "true" by "0" and "1" if the column holds nothing else."""
    if len(column) == 0 or column[0].as_py().lower() not in _TRUTHS:
        return column
    truths = pc.index_in(pc.utf8_lower(column), pa.array(_TRUTHS))
    return column if truths.null_count else truths.cast(column.type)


def read_table_file(
    path: Path,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> TableFile:
    """Read a table from text or Parquet. A data frame's index becomes the first column."""
    with naming(path):
        if parquet.is_parquet(path):
            with parquet.open_parquet(path) as file:
                return parquet_table(path, file)
        with open_text(path, encoding, wide=True) as text:
            kind = Kind(_REMARK, _has_known_name, tabs_matter, is_table=True)
            if not (head := read_head(text.lines(), kind)).lines:
                raise ValueError("it has no rows")
            found = find_header(head, kind, header)
            if found.doubt:
                raise ValueError(
                    f"its first row {found.doubt}, so it may hold column names or values; pass "
                    "header=True or header=False"
                )
            # A line such as #note is a comment too if it has no separator, and so is not a row.
            lone = rf"|{COMMENT}[^{as_pattern(head.separator)}]*$" * (len(found.names) > 1)
            return text_table(path, text, found, _REMARK + lone, decimal)


def parquet_table(path: Path, file: parquet.ParquetFile) -> TableFile:
    return TableFile(path, file.whole(), True, "Parquet", parquet.place_of)


def text_table(
    path: Path, text: TextFile, header: Header, comment: str | None, decimal: str | None = None
) -> TableFile:
    """Read all the rows that follow `header`, and keep every cell as text."""
    names, named = header.names, any(header.names)
    layout = header.layout(comment, range(len(names)))
    blocks = text.map_rows(layout, lambda rows: (rows.columns, rows.lines))
    numbers = [str(i + 1) for i in range(len(names))]
    table = pa.concat_tables(pa.table(columns, numbers) for columns, _ in blocks)
    notes = [header.head.describe(), "column names from a comment" * (named > header.is_first_row)]
    if header.is_escaped:
        table = pa.table([unescaped(column) for column in table.columns], numbers)
        names, notes = unescaped(pa.array(names)).to_pylist(), [*notes, UNESCAPED]
    table = table.rename_columns(names) if named else table
    place_of, form = line_finder([lines for _, lines in blocks]), ", ".join(filter(None, notes))
    return TableFile(path, table, named, form, place_of, layout.separator, decimal)


def _has_known_name(row: list[str]) -> bool:
    """Return whether the row has a usual column name for the ids, the labels or the split."""
    known = [not is_feature_name(name) and not is_index_name(name) for name in row]
    return any(map(is_id_name, row[:1])) if len(row) == 1 else any(known) and any(row[1:])


def tabs_matter(texts: list[str]) -> bool:
    """Return whether all lines have equally many tabs, so that tabs separate and do not align."""
    return len({text.count("\t") for text in texts}) == 1
