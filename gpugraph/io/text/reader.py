"""Reading text in blocks of whole lines, which are then parsed in parallel.

Edge lists, Matrix Market files, tables and lists of nodes are all read by `TextFile`.
"""

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gpugraph.backend.files import LineError, open_input
from gpugraph.backend.progress import progress_bar
from gpugraph.backend.threads import parallel_map
from gpugraph.io.text.head import Line
from gpugraph.io.text.rows import NOT_TEXT, Layout, Rows, decode, split_block

BLOCK_BYTES = 1 << 20
_LONGEST_ROW = 1 << 24

Block = tuple[int, bytes]  # the number of its first line, and its lines in UTF-8
Result = TypeVar("Result")


class TextFile:
    """A text stream that is read only once, but whose first lines can be inspected repeatedly."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._unread, self._seen = blocks, list[Block]()

    def lines(self) -> Iterator[Line]:
        """Yield the numbered lines from the start, and keep the blocks that this reads."""
        for first_line, data in chain(self._seen.copy(), self._more()):
            for line, raw in enumerate(io.BytesIO(data), first_line):
                yield line, decode(raw, line).rstrip("\n")

    def rewritten(self, change: Callable[[bytes], bytes]) -> "TextFile":
        """Return the text with `change` applied to each block. It must keep the number of lines."""
        return TextFile((line, change(data)) for line, data in chain(self._seen, self._unread))

    def map_rows(self, layout: Layout, task: Callable[[Rows], Result]) -> list[Result]:
        """Split each block into rows and apply `task` to them, in parallel.

        Return the results in the order of the file. There is at least one block, which may have no
        rows.
        """

        def parse(block: Block) -> Result:
            line, data = block
            if (above := layout.first_line - line) > 0:
                line, data = layout.first_line, b"".join(data.split(b"\n", above)[above:])
            return task(split_block(data, line, layout))

        return parallel_map(parse, chain(self._seen, self._unread))

    def _more(self) -> Iterator[Block]:
        for block in self._unread:
            self._seen.append(block)
            yield block


@contextmanager
def open_text(
    path: Path, encoding: str | None, progress: bool = False, wide: bool = False
) -> Iterator[TextFile]:
    """Open a text file, which may be compressed or archived.

    With `wide`, the blocks are larger. This suits a table with many columns, since each column has
    a fixed cost in each block.
    """
    with open_input(path) as stream, progress_bar(progress, None, "reading", "B") as advance:
        try:
            text: Any = (
                stream if encoding is None else io.TextIOWrapper(stream, encoding, newline="")
            )
        except LookupError:
            raise ValueError(f"encoding={encoding!r} is not a known text encoding") from None

        def read() -> bytes:
            try:
                data = text.read(BLOCK_BYTES * (16 if wide else 1))
            except UnicodeError as error:
                raise ValueError(f"it is not {encoding} text ({error}); change encoding=") from None
            advance(len(data))
            return data if encoding is None else data.encode()

        yield TextFile(_whole_lines(read))


def _whole_lines(read: Callable[[], bytes]) -> Iterator[Block]:
    """Yield blocks that end at the end of a row, with LF line ends and no byte-order marks."""
    line, data, ended = 1, b"", False
    while not ended:
        more = read()
        data, ended = data + more, not more
        end = len(data) if ended else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        if b"\0" in more:
            line += data.count(b"\n", 0, data.index(b"\0"))
            raise LineError(line, f"{NOT_TEXT}. Otherwise it is damaged, since it has a zero byte")
        if end == 0 and len(data) > _LONGEST_ROW:
            raise LineError(line, f"it is longer than the limit of {_LONGEST_ROW:,} bytes")
        inside_quotes = b'"' in data and data.count(b'"', 0, end) % 2
        if not ended and (end == 0 or (inside_quotes and len(data) <= _LONGEST_ROW)):
            continue
        block, data = data[:end].removeprefix(codecs.BOM_UTF8), data[end:]
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if codecs.BOM_UTF8[:1] in block:  # joining two files leaves a byte-order mark inside
            block = block.replace(b"\n" + codecs.BOM_UTF8, b"\n")
        yield line, block
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def line_finder(lines: Sequence[Any]) -> Callable[[int], str]:
    """Return a function that maps a row of the file to its place, such as "line 7".

    `lines` holds the line numbers of the rows of each block.
    """
    starts = np.cumulative_sum([len(part) for part in lines], include_initial=True)

    def place_of(row: int) -> str:
        block = int(np.searchsorted(starts, row, side="right")) - 1
        return f"line {lines[block][row - starts[block]]:,}"

    return place_of
