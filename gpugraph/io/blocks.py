"""Parses one block of whole lines into edge columns.

A block of plain integers goes straight through Arrow's CSV reader. Any other block is first
tidied line by line, with Arrow's string kernels, which also keeps each row's line number.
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

from gpugraph.io.files import LineError
from gpugraph.io.layout import BLANKS, Layout

_QUOTED = r'"(?:[^"]|"")*"'


@dataclass(eq=False)
class Block:
    source: Any  # NumPy integers, or Arrow strings
    target: Any
    weight: np.ndarray | None
    lines: Sequence[int] | np.ndarray  # of each row
    edge_like_comments: list[tuple[int, str]]  # the first, if there is any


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
        numbers = ids.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return _narrowed(numbers.to_numpy()) if numbers.cast(ids.type).equals(ids) else None


def _narrowed(ids: np.ndarray) -> np.ndarray:
    fits = ids.min(initial=0) >= -(2**31) and ids.max(initial=0) < 2**31
    return ids.astype(np.int32 if fits else np.int64)


def _read_csv(data: Any, layout: Layout, types: tuple[Any, Any], **parsing: Any) -> list[Any]:
    columns = layout.columns
    wanted = {str(columns.source): types[0], str(columns.target): types[0]}
    if columns.weight is not None:
        wanted[str(columns.weight)] = types[1]
    names = [str(position) for position in range(len(columns.names))]
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(**parsing),
        csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), null_values=[]),
    ).columns


def _parse_plain(data: bytes, first_line: int, layout: Layout) -> Block | None:
    separator = layout.separator
    if separator == BLANKS and b"\t" in data:
        separator = "\t"
        if b" " in data:
            return None
    if layout.text_ids or any(mark in data for mark in (b'"', b"#", b"%")):
        return None
    try:
        types = pa.int64(), pa.float64()
        table = _read_csv(data, layout, types, delimiter=separator, ignore_empty_lines=False)
    except pa.ArrowInvalid:
        return None
    if _may_hide_text_ids(data, separator):
        return None
    source, target, *weight = (column.to_numpy() for column in table)
    lines = range(first_line, first_line + len(source))
    return Block(_narrowed(source), _narrowed(target), weight[0] if weight else None, lines, [])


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
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    numbers = np.arange(first_line, first_line + len(lines))
    if '"' in text:
        lines, numbers = _join_quoted_lines(lines, numbers, separator, comments)
    lines = pc.ascii_trim(lines, " " if separator == "\t" else " \t")
    skipped = pc.equal(pc.ascii_ltrim(lines, " \t" + separator), "")
    suspects = []
    if comments and ("#" in text or "%" in text):
        skipped = pc.or_(skipped, pc.match_substring_regex(lines, r"^\s*[#%]"))
        like_edge = pc.match_substring_regex(lines, edge_like_comment(layout)).index(True).as_py()
        suspects = [(int(numbers[like_edge]), lines[like_edge].as_py())] if like_edge >= 0 else []
    kept = pc.invert(skipped)
    lines, numbers = _tidy(lines.filter(kept), text, separator), numbers[np.asarray(kept)]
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
    if not layout.text_ids:
        u, v = as_integers(source), as_integers(target)
        if u is not None and v is not None:
            source, target = u, v
    weights = as_numbers(weight[0], numbers) if weight else None
    consecutive = numbers[-1] - numbers[0] + 1 == len(numbers)
    where = range(numbers[0], numbers[-1] + 1) if consecutive else numbers
    return Block(source, target, weights, where, suspects)


def edge_like_comment(layout: Layout | None) -> str:
    """The pattern of a comment that could as well be an edge, such as `#python,#java`."""
    if layout is None:
        return r"^[#%][^\s#%]\S*?[\s,;|]+\S+$"
    mark = r" \t" if layout.separator == BLANKS else _escaped(layout.separator)
    return rf"^[#%][^\s#%][^{mark}]*([{mark}]+[^{mark}]+){{{len(layout.columns.names) - 1}}}$"


def _escaped(separator: str) -> str:
    return rf"\x{ord(separator):02x}"


def _join_quoted_lines(
    lines: Any, numbers: np.ndarray, separator: str, comments: bool
) -> tuple[Any, np.ndarray]:
    """Put back together the rows whose quoted values hold line breaks."""
    mark = r" \t" if separator == BLANKS else _escaped(separator)
    field = rf'(?: *{_QUOTED}[^"{mark}]*| *[^" {mark}][^{mark}]*| *)'
    left_open = rf'^(?:{field}[{mark}])* *"(?:[^"]|"")*$'
    opens = pc.match_substring_regex(lines, left_open)
    if comments:
        opens = pc.and_not(opens, pc.match_substring_regex(lines, r"^\s*[#%]"))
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


def _tidy(lines: Any, text: str, separator: str) -> Any:
    """Leave one separator between fields, and no blanks around them except inside quotes."""
    mark = _escaped(separator)
    if separator != BLANKS:
        if f" {separator}" not in text and f"{separator} " not in text:
            return lines
        return pc.replace_substring_regex(lines, rf" *({_QUOTED}|[^{mark}]*?) *({mark}|$)", r"\1\2")
    if '"' in text:
        spaced = pc.replace_substring_regex(lines, rf"({_QUOTED}|[^ \t]+)[ \t]*", r"\1 ")
        return pc.ascii_rtrim(spaced, " ")
    return pc.binary_join(pc.ascii_split_whitespace(lines), pa.scalar(" ", lines.type))


def _split_rows(lines: Any, numbers: np.ndarray, layout: Layout) -> list[Any]:
    ragged = []

    def refuse(row: Any) -> str:
        ragged.append(row)
        return "error"

    together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    text = pc.binary_join(together, pa.scalar("\n", lines.type))[0].as_buffer()
    parsing = {
        "delimiter": layout.separator,
        "newlines_in_values": True,
        "invalid_row_handler": refuse,
    }
    try:
        return _read_csv(text, layout, (pa.large_string(),) * 2, **parsing)
    except pa.ArrowInvalid:
        if not ragged:
            raise
    row = ragged[0]
    raise LineError(
        numbers[row.number - 1],
        f"{row.text[:60]!r} has {row.actual_columns} field(s), but line {layout.width_line:,} has "
        f"{row.expected_columns}; correct the one that is wrong, or start it with # to skip it",
    )


def as_numbers(cells: Any, lines: np.ndarray) -> np.ndarray:
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        if len(cells) == 1:
            raise LineError(
                lines[0],
                f"the weight {cells[0].as_py()!r} is not a number; write it like 1234.5, or ignore "
                "the weights with weight=False (--no-weight)",
            ) from None
    # Arrow does not say which cell failed, so halve until one is left.
    half = len(cells) // 2
    return np.concatenate([as_numbers(cells[:half], lines), as_numbers(cells[half:], lines[half:])])
