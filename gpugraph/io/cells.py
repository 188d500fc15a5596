"""Whole files of rows and columns, as text or Parquet, and their columns as numbers."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from gpugraph.io import parquet
from gpugraph.io.files import LineError, open_input
from gpugraph.io.layout import find_separator, split

FRAME_INDEX = re.compile(r"__index_level_\d+__|unnamed: \d+")
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"

Fault = Callable[[int, str], ValueError]  # from a row and what is wrong in it


@contextmanager
def contents_of(path: Path) -> Iterator[bytes]:
    """The file's bytes. An error in reading them names the file."""
    try:
        with open_input(path) as stream:
            data = stream.read()
        yield data
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def is_parquet(data: bytes) -> bool:
    return data[:4] == parquet.MAGIC


def parquet_table(data: bytes) -> Any:
    return pq.read_table(pa.BufferReader(data))


def is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def line_of(data: bytes, row: int) -> int:
    """The line, from 1, of the row from 0 that `text_cells` gave, if no cell spans lines."""
    lines = enumerate(data.splitlines(), 1)
    return next(islice((n for n, line in lines if line.strip(b" \t,;")), row, None))


def text_cells(data: bytes) -> list[Any]:
    """Columns of trimmed text, so that an id such as 007 stays what it is. No row is blank."""
    head = next((line for line in data[: 1 << 24].splitlines() if line.strip()), b"")
    first = head.decode("utf-8-sig")
    separator = "\t" if "\t" in first.strip() else find_separator([first])
    names = [str(i) for i in range(len(split(first, separator)))]
    ragged = []

    def skip(row: Any) -> str:
        ragged.extend([row] * bool(row.text.strip()))
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, block_size=1 << 24),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=skip),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    if ragged:
        texts = {row.text.encode(): row.actual_columns for row in ragged}
        found = ((n, texts[line]) for n, line in enumerate(data.splitlines(), 1) if line in texts)
        line, count = next(found, (None, ragged[0].actual_columns))
        problem = f"a row has {count:,} cells, and the first row has {len(names):,}"
        raise LineError(line, problem) if line else ValueError(problem)
    cells = [pc.utf8_trim_whitespace(column) for column in table.columns]
    filled = np.any([pc.not_equal(column, "").to_numpy() for column in cells], axis=0)
    if not filled.any():
        raise ValueError("it has no rows")
    return [column.filter(filled) for column in cells]


def with_header(cells: list[Any]) -> Any:
    return pa.table([column[1:] for column in cells], names=[column[0].as_py() for column in cells])


def number_table(columns: Any, path: Path, fault: Fault) -> np.ndarray:
    out = np.empty((columns.num_columns, columns.num_rows))
    for values, name, column in zip(out, columns.column_names, columns.columns, strict=True):
        values[:] = _as_numbers(path, fault, name, column)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise fault(row, f"column {name!r} is missing or not finite; fill it in")
    return out.T


def _as_numbers(path: Path, fault: Fault, name: str, column: Any) -> np.ndarray:
    try:
        return column.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException as error:
        if not is_text(column):
            raise ValueError(f"{path}: column {name!r} holds {column.type}, not numbers") from error
    truths = pc.index_in(pc.utf8_lower(column), pa.array(["false", "true"]))
    if truths.null_count == 0:
        return truths.to_numpy()
    row = pc.match_substring_regex(column, NUMBER).index(False).as_py()
    raise fault(row, f"column {name!r} holds {column[row].as_py()!r}, not a number like 1.5")
