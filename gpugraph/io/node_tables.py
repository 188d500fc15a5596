"""Files of features and labels, with a row for each node."""

import codecs
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io

from gpugraph.io import matrix_market
from gpugraph.io.cells import (
    FRAME_INDEX,
    contents_of,
    is_parquet,
    numbers_and_convention,
    parquet_table,
)
from gpugraph.io.rows import plain_line_ends
from gpugraph.io.text_tables import ID_NAME, text_table, with_header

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
    format: str

    def fault(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.path}: row {row + 1:,} below the header: {problem}")


def is_id_name(name: str) -> bool:
    return bool(ID_NAME.fullmatch(name.strip()))


def read_node_file(path: Path) -> Any:
    """A NodeTable, or the array or sparse matrix of a Matrix Market file."""
    with contents_of(path) as data:
        if data[:64].removeprefix(codecs.BOM_UTF8).lower().startswith(matrix_market.BANNER):
            plain = plain_line_ends(data.removeprefix(codecs.BOM_UTF8))
            return scipy.io.mmread(io.BytesIO(plain), spmatrix=False)
        if is_parquet(data):
            table, form = parquet_table(data), "Parquet"
        else:
            text = text_table(data)
            table, form = with_header(text.cells), text.format
    names = [name.strip().lower() for name in table.column_names]
    # A data frame's index may hold the ids, or only number the rows.
    named = [i for i, name in enumerate(names) if name and not FRAME_INDEX.fullmatch(name)]
    keys = [i for i, name in enumerate(names) if is_id_name(name)]
    key = min(keys, key=lambda i: (names[i] != "node", names[i] == "id"), default=None)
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
    found = NodeTable(path, table.column(key), table.column_names[key], table.select(others), form)
    if found.ids.null_count:
        raise found.fault(found.ids.is_null().index(True).as_py(), "the id is missing")
    return found


def numbers_of(table: NodeTable) -> tuple[np.ndarray, str]:
    return numbers_and_convention(table.columns, table.path, table.fault)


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
        labels = _blanked(labels, pc.equal(labels, ""))
    elif pa.types.is_floating(labels.type):
        labels = _blanked(labels, pc.is_nan(labels))
    texts = labels.cast(pa.string())
    if no_label:
        labels = _blanked(labels, pc.equal(texts, no_label))
    row = pc.match_substring_regex(texts, r"^-?\d*(\.\d*[1-9]|,\d*[1-9]\d*$)").index(True).as_py()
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


def _blanked(cells: Any, where: Any) -> Any:
    """By rows, since Arrow 18's `if_else` garbles a slice of text beside a scalar."""
    return cells.take(pc.if_else(where, None, pa.array(np.arange(len(cells)))))
