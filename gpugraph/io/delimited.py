"""Reads a delimited edge list in blocks, on all threads, without holding its text."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST
from gpugraph.backend.threads import parallel_map
from gpugraph.io.blocks import Block, decode, edge_like_comment, parse_block
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import EdgeTable, Request
from gpugraph.io.files import LineError
from gpugraph.io.layout import BLANKS, Layout, Line, is_comment, text_layout

BLOCK_BYTES = 1 << 20
_LONGEST_ROW = 1 << 24
_SAMPLE_ROWS = 100
_FORMAT_NAMES = {BLANKS: "blanks", "\t": "tabs", ",": "commas", ";": "semicolons"}


def read_delimited(
    head: bytes, stream: Any, request: Request, advance: Callable[[int], object]
) -> EdgeTable:
    """`head` is what was already read from `stream`."""
    texts = _whole_lines(head.removeprefix(codecs.BOM_UTF8), stream, advance)
    comments, rows, seen = _sample(texts, request)
    if not rows:
        _refuse_edge_like(_edge_like(comments, None), request)
        none, declared = np.empty(0, np.int32), Declaration.among(text for _, text in comments)
        return EdgeTable(none, none, None, "text", "no rows", None, str, declared.directed)
    layout = text_layout(comments, rows, request)
    held = 0

    def parse(text: tuple[int, bytes]) -> Block:
        nonlocal held
        line, data = text
        if line < layout.first_line:
            data = b"".join(data.split(b"\n", layout.first_line - line)[layout.first_line - line :])
        block = parse_block(
            data, max(line, layout.first_line), layout, request.comments is not False
        )
        held += sum(getattr(x, "nbytes", 0) for x in (block.source, block.target, block.weight))
        HOST.require_memory(2 * held, "reading the file so far", "use fewer edges")
        return block

    blocks = parallel_map(parse, chain(seen, texts))
    source, target = [block.source for block in blocks], [block.target for block in blocks]
    join: Callable[[list[Any]], Any] = np.concatenate
    if not all(isinstance(part, np.ndarray) for part in source):
        join = _join_as_text
        before = _edge_like(comments[: len(comments) - any(layout.columns.names)], layout)
        _refuse_edge_like(before + [c for b in blocks for c in b.edge_like_comments], request)
    weights = None if layout.columns.weight is None else np.concatenate([b.weight for b in blocks])
    return EdgeTable(
        join(source),
        join(target),
        weights,
        f"text separated by {_FORMAT_NAMES.get(layout.separator, repr(layout.separator))}",
        *layout.columns.origins(),
        _line_finder([block.lines for block in blocks]),
        layout.directed,
        layout.mentions_direction,
        header_unknown=layout.header_unknown,
    )


def _whole_lines(
    data: bytes, stream: Any, advance: Callable[[int], object]
) -> Iterator[tuple[int, bytes]]:
    """Blocks that end between rows, with plain line ends, and the number of their first line."""
    line, more = 1, data
    while more:
        more = stream.read(BLOCK_BYTES)
        advance(len(more))
        data += more
        end = len(data)
        if more:
            end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            inside_quotes = b'"' in data and data.count(b'"', 0, end) % 2
            if end == 0 and len(data) > _LONGEST_ROW:
                raise LineError(line, f"it is longer than the limit of {_LONGEST_ROW:,} bytes")
            if end == 0 or (inside_quotes and len(data) <= _LONGEST_ROW):
                continue
        block, data = data[:end], data[end:]
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield line, block
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _sample(
    texts: Iterator[tuple[int, bytes]], request: Request
) -> tuple[list[Line], list[Line], list[tuple[int, bytes]]]:
    """The comments before the first row, the first rows, and the blocks that they came from."""
    comments: list[Line] = []
    rows: list[Line] = []
    seen = []
    for first_line, data in texts:
        seen.append((first_line, data))
        for line, raw in enumerate(io.BytesIO(data), first_line):
            text = decode(raw, line).rstrip("\n")
            if "\0" in text:
                raise LineError(line, "this is not UTF-8 text; save the file as UTF-8")
            if is_comment(text, request):
                comments += [] if rows else [(line, text.strip())]
            elif text.strip(" \t,;|"):
                rows.append((line, text))
            if len(rows) == _SAMPLE_ROWS:
                return comments, rows, seen
    return comments, rows, seen


def _edge_like(comments: list[Line], layout: Layout | None) -> list[Line]:
    return [line for line in comments if re.match(edge_like_comment(layout), line[1])]


def _refuse_edge_like(comments: list[Line], request: Request) -> None:
    if comments and request.comments is None:
        line, text = comments[0]
        raise LineError(
            line,
            f"{text[:60]!r} may be a comment or an edge; say which with comments=True (--comments) "
            "or comments=False (--no-comments)",
        )


def _join_as_text(parts: list[Any]) -> Any:
    """Blocks read as integers print back as they were written, so nothing is lost."""
    columns = [pa.chunked_array([p]) if isinstance(p, np.ndarray) else p for p in parts]
    chunks = [chunk.cast(pa.large_string()) for column in columns for chunk in column.chunks]
    return pa.chunked_array(chunks, pa.large_string())


def _line_finder(lines: list[Any]) -> Callable[[int], str]:
    starts = np.cumulative_sum([len(part) for part in lines], include_initial=True)

    def line_of(row: int) -> str:
        block = int(np.searchsorted(starts, row, side="right")) - 1
        return f"line {lines[block][row - starts[block]]:,}"

    return line_of
