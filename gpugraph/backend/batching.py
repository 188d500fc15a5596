"""Work in batches that shrink when the device runs out of memory.

A batch is sized from the memory budget, but another program may take that memory, or it may be in
pieces. CuPy then raises a `MemoryError`, and the same items are tried again, half as many at once.
So an *attempt* must make its last allocation before it changes anything that a repeat would read.
"""

import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

Result = TypeVar("Result")


class Batching:
    """Keeps the size that last fitted, since a failed allocation is slow."""

    def __init__(self, size: int = sys.maxsize) -> None:
        self.size, self.has_shrunk = size, False

    def over(self, attempt: Callable[[slice], Result], count: int) -> Iterator[Result]:
        """The results of `attempt` on slices that cover `0..count-1`, each made when asked for."""
        first = 0
        while first < count:
            end = min(first + self.size, count)
            try:
                yield attempt(slice(first, end))
                first = end
            except MemoryError:
                if end - first == 1:
                    raise
                self.size, self.has_shrunk = (end - first + 1) // 2, True


def in_batches(attempt: Callable[[slice], Result], count: int, size: int) -> list[Result]:
    return list(Batching(size).over(attempt, count))
