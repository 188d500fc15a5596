"""Whole files of rows and columns, as text or Parquet, and their columns as numbers."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from gpugraph.io import parquet, rows
from gpugraph.io.decimals import CellError, plain_numbers, written_numbers
from gpugraph.io.files import open_input
from gpugraph.io.head import Head, Line, starts_like_comment
from gpugraph.io.separators import BLANKS, find_separator, split

FRAME_INDEX = re.compile(r"__index_level_\d+__|unnamed: \d+")
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"

_LINE = re.compile(rb"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)")
_TRUTHS = ["false", "true"]
_REMARK = r"^\s*[#%]+(\s|$)"  # unlike #python, which may be an id

Fault = Callable[[int, str], ValueError]  # from a row and what is wrong in it


@contextmanager
def contents_of(path: Path) -> Iterator[bytes]:
    """The file's bytes. An error in reading them names the file."""
    try:
        with open_input(path) as stream:
            data = stream.read()
        yield data
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def is_parquet(data: bytes) -> bool:
    return data[:4] == parquet.MAGIC


def parquet_table(data: bytes) -> Any:
    return pq.read_table(pa.BufferReader(data))


def is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def line_of(data: bytes, row: int) -> int:
    """The line, from 1, of the row from 0 that `text_cells` gave, if no cell spans lines."""
    lines = enumerate(data.splitlines(), 1)
    return next(islice((n for n, line in lines if line.strip(b" \t,;")), row, None))


def text_cells(data: bytes) -> list[Any]:
    """Of a file that has nothing but rows, so that `line_of` finds them again."""
    first = next((line for line in numbered_lines(data) if line[1].strip()), (1, ""))
    return cells_from(data, Head(find_separator([first[1]], tabs_matter), [], [], [first]), False)


def numbered_lines(data: bytes) -> Iterator[Line]:
    return enumerate((match[1].decode() for match in _line_matches(data)), 1)


def _line_matches(data: bytes) -> Iterator[re.Match[bytes]]:
    return _LINE.finditer(data, len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8))


def is_remark(text: str) -> bool:
    return bool(re.match(_REMARK, text))


def tabs_matter(texts: list[str]) -> bool:
    return len({text.count("\t") for text in texts}) == 1


def cells_from(data: bytes, head: Head, comments: bool) -> list[Any]:
    """Columns of trimmed text, from the first row of `head` on. No row is blank."""
    line, first = head.lines[0]
    if not first:
        raise ValueError("it has no rows")
    start = next(islice(_line_matches(data), line - 1, None)).start()
    width = len(split(first, head.separator))
    cells = _tidy_cells(data, start, head.separator, width) or _any_cells(
        data[start:], line, head.separator, width, comments
    )
    filled = [pc.not_equal(column, "").to_numpy() for column in cells]
    if comments and width > 1:  # a spreadsheet pads a comment to the table's width
        filled[0] = filled[0] & ~pc.match_substring_regex(cells[0], _REMARK).to_numpy()
    kept = np.any(filled, axis=0)
    if not kept.any():
        raise ValueError("it has no rows")
    return cells if kept.all() else [column.filter(kept) for column in cells]


def _tidy_cells(data: bytes, start: int, separator: str, width: int) -> list[Any] | None:
    """Straight through Arrow's reader, if that is enough."""
    if separator == BLANKS and b"\t" in data:
        if b" " in data:
            return None
        separator = "\t"
    names = [str(i) for i in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            csv.ReadOptions(column_names=names, block_size=1 << 24),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    cells = [pc.utf8_trim_whitespace(column) for column in table.columns]
    # Blanks inside quotes belong to the value, and Arrow does not say where they stood.
    if b'"' in data and not pa.table(cells, names=names).equals(table):
        return None
    return cells


def _any_cells(data: bytes, line: int, separator: str, width: int, comments: bool) -> list[Any]:
    text = rows.plain_line_ends(data).decode()
    lines, numbers, kept = rows.row_lines(text, line, separator, comments=False)

    def describe(row: str, count: int) -> str | None:
        if comments and (is_remark(row) or (count == 1 and starts_like_comment(row))):
            return None
        advice = "; correct it, or start a title or a remark with '# '" * comments
        return f"a row has {count:,} cells, and the first row has {width:,}{advice}"

    if not pc.any(kept).as_py():
        raise ValueError("it has no rows")
    lines, numbers = rows.tidy(lines.filter(kept), text, separator), numbers[np.asarray(kept)]
    cells = rows.split_rows(lines, numbers, separator, width, list(range(width)), describe)
    return cells if '"' in text else [pc.utf8_trim_whitespace(column) for column in cells]


def number_table(columns: Any, path: Path, fault: Fault) -> np.ndarray:
    return numbers_and_convention(columns, path, fault)[0]


def numbers_and_convention(columns: Any, path: Path, fault: Fault) -> tuple[np.ndarray, str]:
    """The convention, such as "decimal commas", is empty if it is the plain one."""
    names, out = columns.column_names, np.empty((columns.num_columns, columns.num_rows))
    texts, all_plain, convention = [], True, ""
    for i, column in enumerate(columns.columns):
        if (values := plain_numbers(column)) is not None:
            out[i] = values
            texts += [i] * is_text(column)
        elif not is_text(column):
            raise ValueError(f"{path}: column {names[i]!r} holds {column.type}, not numbers")
        elif (truths := pc.index_in(pc.utf8_lower(column), pa.array(_TRUTHS))).null_count == 0:
            out[i] = truths.to_numpy()
        else:
            texts.append(i)
            all_plain = False
    if not all_plain:
        try:
            out[texts], convention = written_numbers([columns[i].fill_null("nan") for i in texts])
        except CellError as error:
            name = names[texts[error.column]]
            raise fault(
                error.row, f"column {name!r} holds {error.text!r}, {error.problem}"
            ) from None
    for name, values in zip(names, out, strict=True):
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise fault(row, f"column {name!r} is missing or not finite; fill it in")
    return out.T, convention
