"""Numbers as people write them: with a decimal point or comma, and marks between thousands.

One file has one convention. It is used only where the numbers themselves prove it.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SPREADSHEET_ERRORS = (
    *("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!"),
    *("#REF!", "#VALUE!", "#SPILL!", "#CALC!"),
)
DECIMAL_COMMAS = "decimal commas"

_MINUS = "\u2212"
_GAP = "[ \u00a0\u2009\u202f'\u2019]"  # between thousands in either convention


def _convention(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d?\d?(([{thousands}]|{_GAP})\d\d\d)+)"
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"(?i)^[-+{_MINUS}]?({digits}(e[-+]?\d+)?|nan|inf|infinity)$"


_WITH_POINT, _WITH_COMMA = _convention(".", ","), _convention(",", ".")
_EITHER = re.compile(_WITH_POINT, re.ASCII), re.compile(_WITH_COMMA, re.ASCII)


class CellError(ValueError):
    """`problem` continues a sentence that ends with the cell's text."""

    def __init__(self, column: int, row: int, text: str, problem: str) -> None:
        super().__init__(f"{text!r} is {problem}")
        self.column, self.row, self.text, self.problem = column, row, text, problem


def is_number(cell: str) -> bool:
    return any(pattern.match(cell) for pattern in _EITHER)


def plain_numbers(cells: Any) -> np.ndarray | None:
    try:
        cells[:64].cast(pa.float64(), safe=False)  # Arrow words an error for each cell it refuses
        return cells.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        return None


def written_numbers(columns: Sequence[Any]) -> tuple[list[np.ndarray], str]:
    """All of a file's columns of numbers, from text that is not plain, and how they were read."""
    sizes = np.cumulative_sum([len(column) for column in columns], include_initial=True)
    chunks = [chunk for column in columns for chunk in column.cast(pa.large_string()).chunks]
    cells = pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.large_string()))

    def first(faulty: np.ndarray, problem: str) -> CellError:
        place = int(faulty.argmax())
        column = int(np.searchsorted(sizes, place, side="right")) - 1
        return CellError(column, place - int(sizes[column]), cells[place].as_py(), problem)

    def matching(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(cells, pattern).to_numpy()

    point, comma = matching(_WITH_POINT), matching(_WITH_COMMA)
    if not (point | comma).all():
        raise first(~(point | comma), "not a number like 1.5")
    if not point.all() and not comma.all():
        other = cells[int(comma.argmin())].as_py()
        raise first(~point, f"written with another decimal mark than {other!r}; use one of them")
    decimal, thousands = ".," if point.all() else ",."
    grouped = matching(f"[{thousands}]")
    # Only a number such as 1,234.5 or 1,234,567 shows that a mark stands between thousands.
    if grouped.any() and not (grouped & (point != comma)).any():
        text = cells[int(grouped.argmax())].as_py()
        whole, fraction = text.replace(thousands, ""), text.replace(thousands, decimal)
        raise first(
            grouped,
            f"either {whole} or {text.replace(',', '.')}; save the numbers without marks between "
            "thousands, and with "
            + (f"one decimal mark, as in {fraction}" if decimal == "," else "decimal points"),
        )
    bare = pc.replace_substring_regex(cells, f"[{thousands}]|{_GAP}", "")
    bare = pc.replace_substring(pc.replace_substring(bare, ",", "."), _MINUS, "-")
    how = DECIMAL_COMMAS if decimal == "," else "commas between thousands" * bool(grouped.any())
    return np.split(bare.cast(pa.float64()).to_numpy(), sizes[1:-1]), how
