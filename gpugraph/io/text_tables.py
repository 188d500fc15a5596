"""Tables of features, labels and samples in text files, as people save them."""

import re
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpugraph.io.cells import cells_from, is_remark, numbered_lines, tabs_matter
from gpugraph.io.decimals import is_number
from gpugraph.io.formulas import UNESCAPED, announces_escapes, unescaped
from gpugraph.io.head import Head, Kind, read_head
from gpugraph.io.separators import BLANKS, split

ID_NAME = re.compile(r"(node[\s_-]?)?id|node", re.I)


@dataclass(frozen=True, eq=False)
class TextTable:
    cells: list[Any]  # columns of text, with any header as their first row
    has_header: bool  # for certain
    format: str


def text_table(data: bytes, header: bool | None = None) -> TextTable:
    """The cells stay text, so that an id such as 007 is kept."""
    kind = Kind(is_remark, _names_the_ids, tabs_matter, fewest_columns=1)
    head = read_head(numbered_lines(data), kind)
    if not head.lines:
        raise ValueError("it has no rows")
    cells = cells_from(data, head, True)
    if announces_escapes(head.lines[0][1], head.separator):
        return TextTable(list(map(unescaped, cells)), True, f"{head.describe()}, {UNESCAPED}")
    if header is False or not (names := _commented_header(head)):
        return TextTable(cells, False, head.describe())
    cells = [
        pa.chunked_array([pa.array([name], column.type), *column.chunks])
        for name, column in zip(names, cells, strict=True)
    ]
    return TextTable(cells, True, f"{head.describe()}, column names from a comment")


def _names_the_ids(row: list[str]) -> bool:
    return any(map(ID_NAME.fullmatch, row)) and (len(row) == 1 or any(row[1:]))


def _commented_header(head: Head) -> list[str] | None:
    """The last comment's cells if they name the columns, as `numpy.savetxt` writes them."""
    first, last = (split(head.lines[i][1], head.separator) for i in (0, -1))
    above_numbers = any(
        is_number(b) and not is_number(a) for a, b in zip(first, last, strict=False)
    )
    if not head.comments or above_numbers or _names_the_ids(first):
        return None
    line, text = head.comments[-1]
    if head.separator == BLANKS:
        text = text.lstrip("#%")
    names = split(text.lstrip("# "), head.separator)
    fits = len(names) == len(first) > 1 and any(names[1:])
    return names if fits and line > max((n for n, _ in head.titles), default=0) else None


def with_header(cells: list[Any]) -> Any:
    return pa.table(
        [column[1:] for column in cells], names=[column[0].as_py().strip() for column in cells]
    )
