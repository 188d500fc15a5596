"""Cuts a stream of text into blocks of whole rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpugraph.io.files import LineError
from gpugraph.io.rows import plain_line_ends

BLOCK_BYTES = 1 << 20
_LONGEST_ROW = 1 << 24


def whole_lines(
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
