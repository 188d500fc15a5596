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
from gpugraph.backend.arguments import warn
from gpugraph.backend.threads import parallel_map
from gpugraph.io.blocks import Block, decode, edge_like_comment, parse_block
from gpugraph.io.decimals import DECIMAL_COMMAS, CellError, written_numbers
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import EdgeTable, Request
from gpugraph.io.files import LineError
from gpugraph.io.formulas import UNESCAPED
from gpugraph.io.head import Line, read_head
from gpugraph.io.layout import Layout, edge_list, text_layout
from gpugraph.io.rows import plain_line_ends
from gpugraph.io.separators import BLANKS

BLOCK_BYTES = 1 << 20
_LONGEST_ROW = 1 << 24


def read_delimited(
    head: bytes, stream: Any, request: Request, advance: Callable[[int], object]
) -> EdgeTable:
    """`head` is what was already read from `stream`."""
    texts = _whole_lines(head.removeprefix(codecs.BOM_UTF8), stream, advance)
    seen: list[tuple[int, bytes]] = []
    top = read_head(_lines(texts, seen), edge_list(request), request.separator)
    comments = top.comments
    if not top.lines:
        _refuse_edge_like(_edge_like(comments, None), request)
        none, declared = np.empty(0, np.int32), Declaration.among(text for _, text in comments)
        return EdgeTable(none, none, None, "text", "no rows", None, str, declared.directed)
    layout = text_layout(top, request)
    if top.titles and top.separator == BLANKS and not any(layout.columns.names):
        line, title = top.titles[-1]  # its words may as well be a faulty row
        warn(f"line {line:,}, {title[:60]!r}, was skipped as a title; start it with # to confirm")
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
    weights, convention = (None, "") if layout.columns.weight is None else _join_weights(blocks)
    return EdgeTable(
        join(source),
        join(target),
        weights,
        ", ".join(filter(None, [top.describe(), convention, UNESCAPED * layout.escaped])),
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
        block, data = plain_line_ends(data[:end]), data[end:]
        yield line, block
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _lines(texts: Iterator[tuple[int, bytes]], seen: list[tuple[int, bytes]]) -> Iterator[Line]:
    """Adds to `seen` the blocks that it takes."""
    for first_line, data in texts:
        seen.append((first_line, data))
        for line, raw in enumerate(io.BytesIO(data), first_line):
            text = decode(raw, line).rstrip("\n")
            if "\0" in text:
                raise LineError(line, "this is not UTF-8 text; save the file as UTF-8")
            yield line, text


def _join_weights(blocks: list[Block]) -> tuple[np.ndarray, str]:
    """The weights, and their convention if it is not the plain one."""
    written = [block for block in blocks if not isinstance(block.weight, np.ndarray)]
    convention = ""
    if written:
        try:
            values, convention = written_numbers([block.weight for block in written])
        except CellError as error:
            problem = f"the weight {error}; weight=False (--no-weight) ignores the weights"
            raise LineError(written[error.column].lines[error.row], problem) from None
        for block, floats in zip(written, values, strict=True):
            block.weight = floats
    pointed = next((block for block in blocks if block.has_decimal_points), None)
    if pointed and convention == DECIMAL_COMMAS:
        raise ValueError(
            f"the weights in lines {pointed.lines[0]:,} to {pointed.lines[-1]:,} have points, and "
            "others have decimal commas; use one decimal mark, and none between thousands"
        )
    return np.concatenate([block.weight for block in blocks]), convention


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
