"""Binary search inside kernels."""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import int64, uint64
from gpugraph.backend.kernel import helper


@helper
def last_not_above(values: Array, first: Any, end: Any, value: Any) -> Any:
    """The last position in the sorted, non-empty `first..end-1` that holds at most `value`.

    Gives `first` if there is none. The loop has no branch for a processor to mispredict.
    """
    position = int64(first)
    size = int64(end) - position
    while size > 1:
        half = size >> 1
        position += half * int64(values[uint64(position + half)] <= value)
        size -= half
    return position


@helper
def position_of(values: Array, first: Any, end: Any, value: Any) -> Any:
    """Where `value` stands in the sorted `first..end-1`, or -1."""
    found = int64(-1)
    if end > first:
        position = last_not_above(values, first, end, value)
        if values[uint64(position)] == value:
            found = position
    return found
