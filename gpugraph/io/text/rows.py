"""Splitting a block of whole lines into rows of cells, with the line number of each row.

A block of an edge list with plain ids goes straight to Arrow's CSV reader, which is the fast path.
Any other block is first cleaned of comments, blank rows and padding with Arrow's string functions.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpugraph.backend.files import LineError
from gpugraph.io.decimals import SPREADSHEET_ERRORS
from gpugraph.io.text.head import BLANK_ROW, Line
from gpugraph.io.text.separators import BLANKS, as_pattern

NOT_TEXT = (
    "this is not UTF-8 text. If it is text, name its encoding with encoding=, such as "
    "utf-16 for Excel's Unicode Text or cp1252 for its CSV. If it is compressed, end its name in "
    ".gz, .bz2, .xz, .zst or .zip, or unpack it if it holds a Parquet or Arrow file. Save a "
    "workbook as CSV"
)

_QUOTED = r'"(?:[^"]|"")*"'
_ERROR = "|".join(map(re.escape, SPREADSHEET_ERRORS))


@dataclass(frozen=True)
class Layout:
    """How to split the lines of a file into cells.

    Attributes
    ----------
    separator
        The character between cells.
    first_line
        The number of the line at which the rows start.
    width
        The number of cells in a row.
    width_from
        The end of the error for a row of another width. It says what set the width, and what to do.
    comment
        The regular expression of a comment line, or None if there are no comments.
    wanted
        The positions of the columns to read. If it is empty, the lines are not split.
    n_integers
        How many of the wanted columns, counted from the first, probably hold integers.
    has_ids
        Whether the first two wanted columns hold ids. Only then may a block take the fast path.
    """

    separator: str
    first_line: int
    width: int
    width_from: str
    comment: str | None
    wanted: Sequence[int]
    n_integers: int = 0
    has_ids: bool = False


@dataclass(frozen=True, eq=False)
class Rows:
    """The parsed rows of one block.

    Attributes
    ----------
    columns
        The wanted columns as Arrow arrays. All are text, except for the integers of the fast path.
    lines
        The line number of each row.
    texts
        The text of each row, or None if the block took the fast path.
    comments
        The skipped comment lines and their line numbers, or None if the block has no # or %.
    """

    columns: list[Any]
    lines: Any
    texts: Any = None
    comments: Any = None

    def first_comment_like(self, pattern: str) -> list[Line]:
        if self.comments is None:
            return []
        texts, numbers = self.comments
        first = pc.match_substring_regex(texts, pattern).index(True).as_py()
        return [] if first < 0 else [(int(numbers[first]), texts[first].as_py())]


def decode(data: bytes, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise LineError(first_line + data.count(b"\n", 0, error.start), NOT_TEXT) from None


def split_block(data: bytes, first_line: int, layout: Layout) -> Rows:
    """Parse a block by the fast path if possible, and by the general one otherwise."""
    return _split_plain(data, first_line, layout) or _split_any(data, first_line, layout)


def _split_plain(data: bytes, first_line: int, layout: Layout) -> Rows | None:
    """Parse a block of plain ids directly, or return None if it holds anything else."""
    separator = layout.separator
    if separator == BLANKS and b"\t" in data:
        separator = "\t"
        if b" " in data:
            return None
    if not layout.has_ids or any(mark in data for mark in (b'"', b"#", b"%")):
        return None
    parsing = {"delimiter": separator, "ignore_empty_lines": False}
    cells = data[: data.find(b"\n")].split(separator.encode())
    is_named = any(cell[:1].isalpha() for i, cell in enumerate(cells) if i in layout.wanted[:2])
    for n_integers in dict.fromkeys(
        [0 if is_named else layout.n_integers, 0]
    ):  # Arrow is slow to fail
        if not n_integers and not _is_tidy(decode(data, first_line), separator, layout):
            break
        try:
            columns = _read_columns(data, layout, n_integers, **parsing)
        except pa.ArrowInvalid:
            continue
        if n_integers and _may_hide_text_ids(data, separator):
            continue
        if not n_integers and any(
            pc.min(pc.binary_length(ids)).as_py() == 0 for ids in columns[:2]
        ):
            break
        return Rows(columns, range(first_line, first_line + len(columns[0])))
    return None


def _is_tidy(text: str, separator: str, layout: Layout) -> bool:
    """Return whether no cell of a block is padded, so that it needs no cleaning."""
    if layout.separator == BLANKS and ("\v" in text or "\f" in text):
        return False
    pads = [pad for pad in _padding(layout.separator) if pad in text]
    gaps = [gap for pad in pads for end in (separator, "\n") for gap in (pad + end, end + pad)]
    return not (text[:1] in pads or text[-1:] in pads or any(gap in text for gap in gaps))


def _may_hide_text_ids(data: bytes, separator: str) -> bool:
    """Return whether a field starts like 007, 0x10, +7 or -0.

    Such ids must stay text, but Arrow would read them as integers.
    """
    if b"+" in data and re.search(rb"(?<![eE])\+", data):
        return True
    if b"-" in data and re.search(rb"-0(?<![eE]-0)(?!\.)", data):
        return True
    text, mark = np.frombuffer(data, np.uint8), ord(separator)
    after_break = text[:-2] <= min(max(mark, ord(" ")), ord(","))
    if mark > ord(","):
        after_break |= text[:-2] == mark
    after_break &= (text[1:-1] == ord("0")) & (text[:-2] != ord("+"))
    following = np.append(text[2:][after_break], text[1:2] if data[:1] == b"0" else text[:0])
    return bool(((following >= ord("0")) & (following != mark)).any())


def _split_any(data: bytes, first_line: int, layout: Layout) -> Rows:
    text, separator, comments = decode(data, first_line), layout.separator, None
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    numbers = np.arange(first_line, first_line + len(lines))
    if '"' in text:
        lines, numbers = _join_quoted_lines(lines, numbers, layout)
    lines = pc.utf8_trim(lines, _padding(separator))
    rest = pc.ascii_ltrim(lines, " \t" + separator)
    kept = pc.not_equal(rest, "")
    if '"' in text and pc.any(pc.starts_with(rest, '""')).as_py():
        kept = pc.and_not(kept, pc.match_substring_regex(lines, BLANK_ROW))
    if "#" in text or "%" in text:
        skipped = _comment_lines(lines, layout)
        kept = pc.and_not(kept, skipped)
        comments = lines.filter(skipped), numbers[np.asarray(skipped)]
    lines, numbers = lines.filter(kept), numbers[np.asarray(kept)]
    if len(lines) == 0 or not layout.wanted:
        return Rows([pa.chunked_array([lines])] * len(layout.wanted), numbers, lines, comments)
    lines = _tidy(lines, text, separator)
    consecutive = numbers[-1] - numbers[0] + 1 == len(numbers)
    where = range(numbers[0], numbers[-1] + 1) if consecutive else numbers
    return Rows(_split_tidy(lines, numbers, layout), where, lines, comments)


def _padding(separator: str) -> str:
    """Return the characters that are stripped from both ends of a cell."""
    return " \u00a0" + "\t" * (separator != "\t")


def _comment_lines(lines: Any, layout: Layout) -> Any:
    marked = pc.match_substring_regex(lines, layout.comment or r"\A\z.")
    if not pc.any(marked).as_py():
        return marked
    return pc.and_not(marked, pc.match_substring_regex(lines, rf"^\s*({_ERROR})"))


def _join_quoted_lines(lines: Any, numbers: np.ndarray, layout: Layout) -> tuple[Any, np.ndarray]:
    """Join the lines of each row that has a line break inside a quoted value."""
    mark = as_pattern(layout.separator)
    field = rf'(?: *{_QUOTED}[^"{mark}]*| *[^" {mark}][^{mark}]*| *)'
    left_open = rf'^(?:{field}[{mark}])* *"(?:[^"]|"")*$'
    opens = pc.and_not(pc.match_substring_regex(lines, left_open), _comment_lines(lines, layout))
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
                # This line starts inside the quotes, so test it with an opening quote in front.
                inside = pc.match_substring_regex('"' + texts[last], left_open).as_py()
            texts[first], kept[first + 1 : last + 1] = row.getvalue(), False
    return pa.array(texts, lines.type).filter(kept), numbers[kept]


def _tidy(lines: Any, text: str, separator: str) -> Any:
    """Leave one separator between fields, and no blanks around them except inside quotes."""
    if separator != BLANKS:
        mark, pads = as_pattern(separator), _padding(separator)
        if not any(p in text and (p + separator in text or separator + p in text) for p in pads):
            return lines
        padded = rf"[{pads}]*({_QUOTED}|[^{mark}]*?)[{pads}]*({mark}|$)"
        return pc.replace_substring_regex(lines, padded, r"\1\2")
    if '"' in text:
        spaced = pc.replace_substring_regex(lines, rf"({_QUOTED}|[^ \t]+)[ \t]*", r"\1 ")
        return pc.ascii_rtrim(spaced, " ")
    return pc.binary_join(pc.ascii_split_whitespace(lines), pa.scalar(" ", lines.type))


def _split_tidy(lines: Any, numbers: np.ndarray, layout: Layout) -> list[Any]:
    faults = []

    def refuse(row: Any) -> str:
        problem = f"{row.text[:60]!r} has {row.actual_columns:,} field(s), but {layout.width_from}"
        faults.append((row.number, problem))
        return "error"

    together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    text = pc.binary_join(together, pa.scalar("\n", lines.type))[0].as_buffer()
    parsing = {"newlines_in_values": True, "invalid_row_handler": refuse}
    try:
        columns = _read_columns(text, layout, 0, delimiter=layout.separator, **parsing)
        if len(columns[0]) == len(lines):
            return columns
    except pa.ArrowInvalid:
        pass
    row, problem = faults[0] if faults else (1, "a quote here or below is misplaced; correct it")
    raise LineError(numbers[min(row, len(numbers)) - 1], problem)


def _read_columns(data: Any, layout: Layout, n_integers: int, **parsing: Any) -> list[Any]:
    """Parse the wanted columns with Arrow's CSV reader, on the calling thread only."""
    names = [str(position) for position in range(layout.width)]
    types = {
        names[position]: pa.int64() if i < n_integers else pa.large_string()
        for i, position in enumerate(layout.wanted)
    }
    size = min(len(data) + 1, 1 << 30)
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=size),
        csv.ParseOptions(**parsing),
        csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
    ).columns
