"""Parses one block of whole lines into edge columns.

A block of plain integers goes straight through Arrow's CSV reader. Any other block is first
tidied line by line, which also keeps each row's line number.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.io import rows
from gpugraph.io.decimals import SPREADSHEET_ERRORS, plain_numbers
from gpugraph.io.files import LineError
from gpugraph.io.formulas import unescaped
from gpugraph.io.id_columns import narrowed
from gpugraph.io.layout import Layout
from gpugraph.io.separators import BLANKS


@dataclass(eq=False)
class Block:
    source: Any  # NumPy integers, or Arrow strings
    target: Any
    weight: Any  # None, NumPy floats, or Arrow strings if only the whole file tells their meaning
    lines: Sequence[int] | np.ndarray  # of each row
    edge_like_comments: list[tuple[int, str]]  # the first, if there is any
    has_decimal_points: bool = False  # among the floats


def decode(data: bytes, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise LineError(line, "this is not UTF-8 text; save the file as UTF-8") from None


def parse_block(data: bytes, first_line: int, layout: Layout, comments: bool) -> Block:
    return _parse_plain(data, first_line, layout) or _parse_any(data, first_line, layout, comments)


def as_integers(ids: Any) -> np.ndarray | None:
    """Arrow strings as integers, if every one prints back as it was written."""
    try:
        ids[:64].cast(pa.int64())  # Arrow is slow to refuse: it words an error for each name
        numbers = ids.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return narrowed(numbers.to_numpy()) if numbers.cast(ids.type).equals(ids) else None


def _parse_plain(data: bytes, first_line: int, layout: Layout) -> Block | None:
    separator = layout.separator
    if separator == BLANKS and b"\t" in data:
        separator = "\t"
        if b" " in data:
            return None
    if layout.text_ids or any(mark in data for mark in (b'"', b"#", b"%")):
        return None
    try:
        kinds = pa.int64(), pa.int64(), pa.float64()
        types = dict(zip(layout.columns.wanted(), kinds, strict=False))
        table = rows.read_columns(
            data, len(layout.columns.names), types, delimiter=separator, ignore_empty_lines=False
        )
    except pa.ArrowInvalid:
        return None
    if _may_hide_text_ids(data, separator):
        return None
    source, target, *weight = (column.to_numpy() for column in table)
    lines = range(first_line, first_line + len(source))
    weights = weight[0] if weight else None
    points = _has_decimal_points(weights, data)
    return Block(narrowed(source), narrowed(target), weights, lines, [], points)


def _has_decimal_points(weights: np.ndarray | None, data: bytes) -> bool:
    """1.000 counts too, since it is a thousand if other blocks have decimal commas."""
    if weights is None or b"." not in data:
        return False
    has_fractions = any((part != np.trunc(part)).any() for part in (weights[:64], weights))
    return has_fractions or b".000" in data


def _may_hide_text_ids(data: bytes, separator: str) -> bool:
    """Whether a field starts as 007, 0x10, +7 or -0 do, which Arrow reads as integers."""
    if b"+" in data or (b"-" in data and re.search(rb"-0(?!\.)", data)):
        return True
    text, mark = np.frombuffer(data, np.uint8), ord(separator)
    after_break = text[:-2] <= min(max(mark, ord(" ")), ord(","))
    if mark > ord(","):
        after_break |= text[:-2] == mark
    after_break &= text[1:-1] == ord("0")
    following = np.append(text[2:][after_break], text[1:2] if data[:1] == b"0" else text[:0])
    return bool(((following >= ord("0")) & (following != mark)).any())


def _parse_any(data: bytes, first_line: int, layout: Layout, comments: bool) -> Block:
    text, separator = decode(data, first_line), layout.separator
    lines, numbers, kept = rows.row_lines(text, first_line, separator, comments)
    suspects = []
    if comments and ("#" in text or "%" in text):
        skipped = rows.comment_lines(lines)
        kept, remarks = pc.and_not(kept, skipped), lines.filter(skipped)
        first = pc.match_substring_regex(remarks, edge_like_comment(layout)).index(True).as_py()
        if first >= 0:
            suspects = [(int(numbers[np.asarray(skipped)][first]), remarks[first].as_py())]
    lines, numbers = rows.tidy(lines.filter(kept), text, separator), numbers[np.asarray(kept)]
    if len(lines) == 0:
        none = np.empty(0, np.int32)
        return Block(
            none, none, None if layout.columns.weight is None else np.empty(0), [], suspects
        )

    source, target, *weight = _split_rows(lines, numbers, layout)
    for ids, position in ((source, layout.columns.source), (target, layout.columns.target)):
        if (empty := pc.equal(ids, "").index(True).as_py()) >= 0:
            problem = f"{layout.columns.describe(position)} has no id; fill it in or remove the row"
            raise LineError(numbers[empty], problem)
        if comments and "#" in text:
            _refuse_spreadsheet_errors(ids, lines, numbers)
    if layout.escaped:
        source, target = unescaped(source), unescaped(target)
    if not layout.text_ids:
        u, v = as_integers(source), as_integers(target)
        if u is not None and v is not None:
            source, target = u, v
    floats = plain_numbers(weight[0]) if weight else None
    weights = weight[0] if weight and floats is None else floats
    consecutive = numbers[-1] - numbers[0] + 1 == len(numbers)
    where = range(numbers[0], numbers[-1] + 1) if consecutive else numbers
    return Block(source, target, weights, where, suspects, _has_decimal_points(floats, data))


def _refuse_spreadsheet_errors(ids: Any, lines: Any, numbers: np.ndarray) -> None:
    """They would merge unrelated nodes into one. In quotes, as we write them, they are ids."""
    suspects = pc.is_in(ids, pa.array(SPREADSHEET_ERRORS, ids.type))
    if not pc.any(suspects).as_py():
        return
    for error in ids.filter(suspects).unique().to_pylist():
        bare = pc.and_not(pc.equal(ids, error), pc.match_substring(lines, f'"{error}"'))
        if (row := bare.index(True).as_py()) >= 0:
            problem = f"{error} is a spreadsheet's error; correct it or, if it is an id, quote it"
            raise LineError(numbers[row], problem)


def edge_like_comment(layout: Layout | None) -> str:
    """The pattern of a comment that could as well be an edge, such as `#python,#java`."""
    if layout is None:
        return r"^[#%][^\s#%]\S*?[\s,;|]+\S+$"
    mark = r" \t" if layout.separator == BLANKS else rows.as_pattern(layout.separator)
    return rf"^[#%][^\s#%][^{mark}]*([{mark}]+[^{mark}]+){{{len(layout.columns.names) - 1}}}$"


def _split_rows(lines: Any, numbers: np.ndarray, layout: Layout) -> list[Any]:
    width = len(layout.columns.names)

    def describe(text: str, count: int) -> str:
        return (
            f"{text[:60]!r} has {count} field(s), but line {layout.width_line:,} has {width}; "
            "correct the one that is wrong, or start it with # to skip it"
        )

    wanted = layout.columns.wanted()
    return rows.split_rows(lines, numbers, layout.separator, width, wanted, describe)
