"""Files with a sample in each row: tables, and NumPy's arrays."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend.arguments import warn
from gpugraph.io.cells import (
    FRAME_INDEX,
    contents_of,
    is_parquet,
    is_text,
    numbers_and_convention,
    parquet_table,
)
from gpugraph.io.decimals import SPREADSHEET_ERRORS, is_number
from gpugraph.io.text_tables import text_table, with_header

MISSING = ("", "na", "n/a", "nan", "null", "?", *map(str.lower, SPREADSHEET_ERRORS))

_ARRAY_STARTS = (np.lib.format.MAGIC_PREFIX, b"PK\x03\x04")
_LABEL_NAMES = ("label", "labels", "class", "target")
_ID_NAME = re.compile(r"(?i:|index|node|(.*[\s_.-]|node|sample)?id)|.*[a-z](Id|ID)")
# Numbers as spreadsheets dress them. Such a column is refused, not passed over as text.
_LIKE_A_NUMBER = r"^[-+(\x{2212}'=]?\p{Sc}?\s*-?[.,]?\d[\d.,'\pZ]*([eE][-+]?\d+)?\s*[%)\p{Sc}]?$"


@dataclass(frozen=True, eq=False)
class SampleFile:
    features: np.ndarray
    kept: Any  # the columns that are no features, as an Arrow table
    label: int | None  # which of those holds the classes
    format: str = "NumPy"
    remark: str = ""


def read_samples(
    path: Path, header: bool | None, array: str | None, label: str | None, keep: Sequence[str]
) -> SampleFile:
    """`label` and `keep` name columns, or arrays in an archive."""
    with contents_of(path) as data:
        if data.startswith(_ARRAY_STARTS):
            return _of_arrays(data, array, label, keep)
        if array is not None:
            raise ValueError("--array is for an .npz file, and this is a table")
        table, titled, form = (
            (parquet_table(data), True, "Parquet") if is_parquet(data) else _of_text(data, header)
        )
        names = table.column_names
        chosen = _label_among(names, label)
        asked = {chosen, *(_position(names, name) for name in keep)}
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        asked |= {i for i, name in enumerate(names) if name in index}
        kept = [i for i in range(len(names)) if i in asked or _is_no_feature(names[i], table[i])]
        features = [i for i in range(len(names)) if i not in kept]
        if not features or table.num_rows == 0:
            raise ValueError("it needs rows of samples, and a column of numbers")

    def fault(row: int, problem: str) -> ValueError:
        where = f"row {row + 1:,}" + " below the header" * titled
        return ValueError(f"{path}: {where}: {problem}; --keep passes a column on as it is")

    values, convention = numbers_and_convention(_unnested(table.select(features)), path, fault)
    if not is_parquet(data) and _ends_in_totals(values):
        warn(f"the last row of {path} is the sum of the others; if it is no sample, remove it")
    return SampleFile(
        values,
        table.select(kept),
        None if chosen is None else kept.index(chosen),
        ", ".join(filter(None, [form, convention])),
        "" if titled else "no header, so columns are numbered from 1",
    )


def _ends_in_totals(values: np.ndarray) -> bool:
    if len(values) < 4 or not values[-1].any():
        return False
    return all(np.isclose(column[:-1].sum(), column[-1], 1e-3, 0) for column in values.T)


def _of_text(data: bytes, header: bool | None) -> tuple[Any, bool, str]:
    text = text_table(data, header)
    cells = text.cells
    if (text.has_header or _has_header(cells)) if header is None else header:
        return with_header(cells), True, text.format
    return pa.table(cells, names=[str(i + 1) for i in range(len(cells))]), False, text.format


def _has_header(cells: list[Any]) -> bool:
    """Refuses where the first row may as well be a sample, which a header would lose unseen."""
    firsts = [column[0].as_py() for column in cells if _holds_numbers(column[1:])]
    filled = [cell for cell in firsts if cell.lower() not in MISSING]
    if not any(map(is_number, filled)) or any(map(_has_known_title, cells)):
        return True
    if words := [cell for cell in filled if not is_number(cell)]:
        # Measures beside something like "about 5" are more likely a sample with a slip.
        measured = any(is_number(cell) and not cell.isdecimal() for cell in filled)
        if measured and all(re.search(r"\d", word) for word in words):
            raise _in_doubt(f"has {words[0]!r} among numbers")
        return True
    numbered = filled in ([str(i + first) for i in range(len(filled))] for first in (0, 1))
    corner, index = cells[0][0].as_py(), cells[0][1:]
    if corner == "" and index[0].as_py() != "" and (numbered or not _holds_numbers(index)):
        return True  # a data frame with its index
    if numbered or _counts_up(filled):
        raise _in_doubt("counts up")
    if len(filled) < len(firsts):
        raise _in_doubt("has numbers and gaps")
    return False


def _counts_up(cells: list[str]) -> bool:
    """Evenly, as years and wavelengths do."""
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:  # marks between thousands, which names do not have
        return False
    return len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], atol=0)


def _in_doubt(why: str) -> ValueError:
    return ValueError(
        f"its first row {why}, and may be column names or a sample; pass --header or --no-header"
    )


def _has_known_title(column: Any) -> bool:
    """A word that comes again below, such as the class "target", is a value."""
    title = column[0].as_py()
    known = title.lower() in _LABEL_NAMES or (title != "" and _ID_NAME.fullmatch(title))
    return bool(known) and column[1:].index(title).as_py() < 0


def _holds_numbers(column: Any) -> bool:
    return pc.any(pc.match_substring_regex(column, _LIKE_A_NUMBER), min_count=0).as_py()


def _is_no_feature(name: str, column: Any) -> bool:
    plain = name.strip().lower()
    if plain in _LABEL_NAMES or FRAME_INDEX.fullmatch(plain) or _ID_NAME.fullmatch(name.strip()):
        return True
    if not is_text(column):
        return pa.types.is_dictionary(column.type) or pa.types.is_temporal(column.type)
    truths = pc.is_in(pc.utf8_lower(column), pa.array(["false", "true"]))
    return not _holds_numbers(column) and not pc.all(truths).as_py()


def _unnested(table: Any) -> Any:
    """A column of lists, as Parquet holds vectors, becomes a column for each place."""
    names, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        parts = [column]
        if hasattr(column.type, "value_field") and column.null_count == 0:
            lengths = pc.list_value_length(column).unique().to_pylist()
            if len(lengths) == 1 and lengths[0]:
                parts = [pc.list_element(column, place) for place in range(lengths[0])]
        names += [name] * len(parts)
        columns += parts
    return pa.table(columns, names=names)


def _position(names: list[str], wanted: str) -> int:
    for plain in (str, lambda name: name.strip().lower()):
        found = [i for i, name in enumerate(names) if plain(name) == plain(wanted)]
        if len(found) == 1:
            return found[0]
    listing = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    raise ValueError(f"{wanted!r} must name exactly one of {listing}")


def _label_among(names: list[str], label: str | None) -> int | None:
    if label is not None:
        return _position(names, label)
    found = [i for i, name in enumerate(names) if name.strip().lower() in _LABEL_NAMES]
    return found[0] if len(found) == 1 else None


def _of_arrays(
    data: bytes, array: str | None, label: str | None, keep: Sequence[str]
) -> SampleFile:
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = {"array": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (zipfile.BadZipFile, EOFError) as error:
        raise ValueError(f"it is damaged or cut short ({error})") from None
    if not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise ValueError("it is an archive of other files than arrays; save a workbook as CSV")
    names = list(arrays)
    if {"format", "shape", "data"} <= arrays.keys() and array is None:
        raise ValueError("it holds a sparse matrix; save its toarray() with numpy.save")
    tables = [name for name in names if arrays[name].ndim > 1] or names[:1]
    if array is None and len(tables) != 1:
        raise ValueError(
            f"it has {len(tables)} arrays with a row for each sample, among {', '.join(names)}"
            + "; choose one with --array" * (len(tables) > 1)
        )
    features = arrays[tables[0] if array is None else names[_position(names, array)]]
    if features.ndim < 2 or features.size == 0:
        raise ValueError(
            f"it needs rows of samples and columns of features, not the shape {features.shape}"
        )
    for name in [*keep, *([label] if label else [])]:
        if (shape := arrays[names[_position(names, name)]].shape) != features.shape[:1]:
            raise ValueError(f"{name!r} has the shape {shape}, not one entry for each sample")
    kept = [name for name in names if arrays[name].shape == features.shape[:1]]
    chosen = _label_among(kept, label)
    if chosen is None and "y" in kept:
        chosen = kept.index("y")
    # Arrow takes only this machine's byte order.
    columns = {name: arrays[name].astype(arrays[name].dtype.newbyteorder("=")) for name in kept}
    return SampleFile(features, pa.table(columns), chosen)
