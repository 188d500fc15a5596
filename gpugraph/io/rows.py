"""Turns untidy lines into rows of cells with Arrow's string kernels, and keeps their numbers."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpugraph.io.decimals import SPREADSHEET_ERRORS
from gpugraph.io.files import LineError
from gpugraph.io.head import BLANK_ROW
from gpugraph.io.separators import BLANKS

_QUOTED = r'"(?:[^"]|"")*"'
_ERROR = "|".join(map(re.escape, SPREADSHEET_ERRORS))


def plain_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def row_lines(
    text: str, first_line: int, separator: str, comments: bool
) -> tuple[Any, np.ndarray, Any]:
    """A trimmed line for each row, its number, and whether it holds anything."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    numbers = np.arange(first_line, first_line + len(lines))
    if '"' in text:
        lines, numbers = _join_quoted_lines(lines, numbers, separator, comments)
    lines = pc.ascii_trim(lines, " " if separator == "\t" else " \t")
    rest = pc.ascii_ltrim(lines, " \t" + separator)
    filled = pc.not_equal(rest, "")
    if '"' in text and pc.any(pc.starts_with(rest, '""')).as_py():
        filled = pc.and_not(filled, pc.match_substring_regex(lines, BLANK_ROW))
    return lines, numbers, filled


def comment_lines(lines: Any) -> Any:
    marked = pc.match_substring_regex(lines, r"^\s*[#%]")
    if not pc.any(marked).as_py():
        return marked
    return pc.and_not(marked, pc.match_substring_regex(lines, rf"^\s*({_ERROR})"))


def as_pattern(separator: str) -> str:
    return rf"\x{ord(separator):02x}"


def _join_quoted_lines(
    lines: Any, numbers: np.ndarray, separator: str, comments: bool
) -> tuple[Any, np.ndarray]:
    """Put back together the rows whose quoted values hold line breaks."""
    mark = r" \t" if separator == BLANKS else as_pattern(separator)
    field = rf'(?: *{_QUOTED}[^"{mark}]*| *[^" {mark}][^{mark}]*| *)'
    left_open = rf'^(?:{field}[{mark}])* *"(?:[^"]|"")*$'
    opens = pc.match_substring_regex(lines, left_open)
    if comments:
        opens = pc.and_not(opens, comment_lines(lines))
    if not pc.any(opens).as_py():
        return lines, numbers
    texts, kept = lines.to_pylist(), np.ones(len(lines), bool)
    for first in np.flatnonzero(opens):
        if kept[first]:
            row, inside, last = io.StringIO(), True, first
            row.write(texts[first])
            while inside:
                last += 1
                if last == len(texts):
                    raise LineError(numbers[first], "a quote opens here and is never closed")
                row.write("\n" + texts[last])
                # The line goes on inside the quote, so test it with the opening quote put back.
                inside = pc.match_substring_regex('"' + texts[last], left_open).as_py()
            texts[first], kept[first + 1 : last + 1] = row.getvalue(), False
    return pa.array(texts, lines.type).filter(kept), numbers[kept]


def tidy(lines: Any, text: str, separator: str) -> Any:
    """Leave one separator between fields, and no blanks around them except inside quotes."""
    mark = as_pattern(separator)
    if separator != BLANKS:
        if f" {separator}" not in text and f"{separator} " not in text:
            return lines
        return pc.replace_substring_regex(lines, rf" *({_QUOTED}|[^{mark}]*?) *({mark}|$)", r"\1\2")
    if '"' in text:
        spaced = pc.replace_substring_regex(lines, rf"({_QUOTED}|[^ \t]+)[ \t]*", r"\1 ")
        return pc.ascii_rtrim(spaced, " ")
    return pc.binary_join(pc.ascii_split_whitespace(lines), pa.scalar(" ", lines.type))


def split_rows(
    lines: Any,
    numbers: np.ndarray,
    separator: str,
    width: int,
    wanted: list[int],
    describe_ragged: Callable[[str, int], str | None],
) -> list[Any]:
    """The `wanted` columns of tidy lines. A row of another width is skipped if it is no problem."""
    faults = []

    def judge(row: Any) -> str:
        problem = describe_ragged(row.text, row.actual_columns)
        if problem is None:
            return "skip"
        faults.append(LineError(numbers[row.number - 1], problem))
        return "error"

    together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    text = pc.binary_join(together, pa.scalar("\n", lines.type))[0].as_buffer()
    types = dict.fromkeys(wanted, pa.large_string())
    try:
        return read_columns(
            text,
            width,
            types,
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=judge,
        )
    except pa.ArrowInvalid:
        if not faults:
            raise
    raise faults[0]


def read_columns(data: Any, width: int, types: dict[int, Any], **parsing: Any) -> list[Any]:
    """The columns at the positions in `types`, on this thread."""
    names = [str(position) for position in range(width)]
    wanted = {names[position]: kind for position, kind in types.items()}
    size = min(len(data) + 1, 1 << 30)
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=size),
        csv.ParseOptions(**parsing),
        csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), null_values=[]),
    ).columns
