"""Files of features and labels, with a row for each node."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.io
from pyarrow import csv

from gpugraph.io import matrix_market, parquet
from gpugraph.io.files import open_input
from gpugraph.io.layout import find_separator, split

_ID_NAMES = ("node", "node_id", "nodeid", "id")
_FRAME_INDEX = re.compile(r"__index_level_\d+__|unnamed: \d+")
_LABEL_NAMES = ("label", "class")
_PARTS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "none": "",
    "": "",
} | dict.fromkeys(("val", "valid", "validation"), "validation")


@dataclass(frozen=True, eq=False)
class NodeTable:
    path: Path
    ids: Any  # as text, or as Parquet has them
    id_name: str
    columns: Any  # the others, as an Arrow table

    def fault(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.path}: row {row + 1:,} below the header: {problem}")


def is_id_name(name: str) -> bool:
    return name.strip().lower() in _ID_NAMES


def read_node_file(path: Path) -> Any:
    """A NodeTable, or the array or sparse matrix of a Matrix Market file."""
    try:
        with open_input(path) as stream:
            data = stream.read()
        if data[:64].lower().startswith(matrix_market.BANNER):
            return scipy.io.mmread(io.BytesIO(data), spmatrix=False)
        table = pq.read_table(pa.BufferReader(data)) if data[:4] == parquet.MAGIC else _parse(data)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    names = [name.strip().lower() for name in table.column_names]
    # A data frame's index may hold the ids, or only number the rows.
    named = [i for i, name in enumerate(names) if name and not _FRAME_INDEX.fullmatch(name)]
    key = next((names.index(name) for name in _ID_NAMES if name in names), None)
    if key is None and len(named) == 1 < len(names):
        key = min(set(range(len(names))) - set(named))
    if key is None and 1 < len(named) < len(names) and (named[0] or names[-1]):
        raise ValueError(
            f"{path} has a column with no name, which may hold the ids; name theirs 'node'"
        )
    key = key or 0
    others = [i for i in named if i != key]
    if not others:
        raise ValueError(f"{path} needs a header row, a column of ids and at least one other")
    if pa.types.is_floating(table.column(key).type):
        raise ValueError(f"{path}: the first column holds no ids; name their column 'node'")
    found = NodeTable(path, table.column(key), table.column_names[key], table.select(others))
    if found.ids.null_count:
        raise found.fault(found.ids.is_null().index(True).as_py(), "the id is missing")
    return found


def _skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip() else "skip"


def _parse(data: bytes) -> Any:
    """Every cell as trimmed text, so that an id such as 007 stays what it is."""
    head = next((line for line in data[: 1 << 24].splitlines() if line.strip()), b"")
    header = head.decode("utf-8-sig")
    separator = find_separator([header])
    names = [str(i) for i in range(len(split(header, separator)))]
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, block_size=1 << 24),
        csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=_skip_if_blank
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    cells = [pc.utf8_trim_whitespace(column) for column in table.columns]
    filled = np.any([pc.not_equal(column, "").to_numpy() for column in cells], axis=0)
    filled[0] = False
    return pa.table([column.filter(filled) for column in cells], names=split(header, separator))


def numbers_of(table: NodeTable) -> np.ndarray:
    out = np.empty((table.columns.num_columns, len(table.ids)))
    for values, name, column in zip(
        out, table.columns.column_names, table.columns.columns, strict=True
    ):
        values[:] = _as_numbers(table, name, column)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise table.fault(row, f"column {name!r} is missing or not finite; fill it in")
    return out.T


def _as_numbers(table: NodeTable, name: str, column: Any) -> np.ndarray:
    try:
        return column.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException as error:
        if column.type not in (pa.string(), pa.large_string()):
            raise ValueError(
                f"{table.path}: column {name!r} holds {column.type}, not numbers"
            ) from error
    truths = pc.index_in(pc.utf8_lower(column), pa.array(["false", "true"]))
    if truths.null_count == 0:
        return truths.to_numpy()
    row = (
        pc.match_substring_regex(column, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        .index(False)
        .as_py()
    )
    raise table.fault(row, f"column {name!r} holds {column[row].as_py()!r}, not a number like 1.5")


def label_column(table: NodeTable) -> int:
    names = [name.strip().lower() for name in table.columns.column_names]
    named = [i for i, name in enumerate(names) if name in _LABEL_NAMES]
    candidates = named or [i for i, name in enumerate(names) if name != "split"]
    if len(candidates) != 1:
        listing = ", ".join(map(repr, table.columns.column_names))
        raise ValueError(
            f"{table.path}: name one column 'label'; beside the ids there are {listing}"
        )
    return candidates[0]


def labels_of(table: NodeTable, no_label: str | None) -> tuple[Any, np.ndarray | None]:
    """The labels, with nulls for none, and each row's "train", "validation", "test" or ""."""
    names = [name.strip().lower() for name in table.columns.column_names]
    labels = table.columns.column(label_column(table))
    if pa.types.is_nested(labels.type):
        raise ValueError(f"{table.path}: the labels are {labels.type}; give each node one class")
    if pa.types.is_dictionary(labels.type):
        labels = labels.cast(labels.type.value_type)
    if labels.type in (pa.string(), pa.large_string()):
        labels = pc.if_else(pc.equal(labels, ""), None, labels)
    elif pa.types.is_floating(labels.type):
        labels = pc.if_else(pc.is_nan(labels), None, labels)
    texts = labels.cast(pa.string())
    if no_label:
        labels = pc.if_else(pc.equal(texts, no_label), None, labels)
    row = pc.match_substring_regex(texts, r"^-?\d*\.\d*[1-9]").index(True).as_py()
    if row >= 0:
        raise table.fault(row, f"the label {texts[row].as_py()} is a measure, not a class")
    if "split" not in names:
        return labels, None
    words = pc.utf8_lower(
        table.columns.column(names.index("split")).cast(pa.string()).fill_null("")
    )
    places = pc.index_in(words, pa.array(list(_PARTS)))
    if places.null_count:
        row = places.is_null().index(True).as_py()
        raise table.fault(row, f"the split {words[row].as_py()!r} is not train, val, test or none")
    return labels, np.array(list(_PARTS.values()))[places.to_numpy()]
