"""Reads a delimited edge list in blocks, on all threads, without holding its text."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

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
from gpugraph.io.id_columns import IdColumns
from gpugraph.io.layout import Layout, edge_list, text_layout
from gpugraph.io.line_blocks import whole_lines
from gpugraph.io.separators import BLANKS


def read_delimited(
    head: bytes, stream: Any, request: Request, advance: Callable[[int], object]
) -> EdgeTable:
    """`head` is what was already read from `stream`."""
    texts = whole_lines(head.removeprefix(codecs.BOM_UTF8), stream, advance)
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
    ids, weight_bytes = IdColumns(), 0

    def parse(text: tuple[int, bytes]) -> Block:
        nonlocal weight_bytes
        line, data = text
        if line < layout.first_line:
            data = b"".join(data.split(b"\n", layout.first_line - line)[layout.first_line - line :])
        block = parse_block(
            data, max(line, layout.first_line), layout, request.comments is not False
        )
        block.source, block.target = ids.piece(block.source), ids.piece(block.target)
        weight_bytes += getattr(block.weight, "nbytes", 0)
        held = ids.nbytes + weight_bytes
        HOST.require_memory(2 * held, "reading the file so far", "use fewer edges")
        return block

    blocks = parallel_map(parse, chain(seen, texts))
    if ids.has_text:
        before = _edge_like(comments[: len(comments) - any(layout.columns.names)], layout)
        _refuse_edge_like(before + [c for b in blocks for c in b.edge_like_comments], request)
    weights, convention = (None, "") if layout.columns.weight is None else _join_weights(blocks)
    has_points = bool(convention) or any(block.has_decimal_points for block in blocks)
    source, target = ids.joined([b.source for b in blocks], [b.target for b in blocks])
    return EdgeTable(
        source,
        target,
        weights,
        ", ".join(filter(None, [top.describe(), convention, UNESCAPED * layout.escaped])),
        *layout.columns.origins(),
        _line_finder([block.lines for block in blocks]),
        layout.directed,
        layout.mentions_direction,
        header_unknown=layout.header_unknown,
        decimal_mark="," if convention == DECIMAL_COMMAS else "." if has_points else None,
    )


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


def _line_finder(lines: list[Any]) -> Callable[[int], str]:
    starts = np.cumulative_sum([len(part) for part in lines], include_initial=True)

    def line_of(row: int) -> str:
        block = int(np.searchsorted(starts, row, side="right")) - 1
        return f"line {lines[block][row - starts[block]]:,}"

    return line_of
