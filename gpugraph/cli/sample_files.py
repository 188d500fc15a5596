"""The input of `gpugraph reduce`: tables and NumPy arrays with one sample in each row."""

import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST
from gpugraph.backend.files import naming, open_input, starts_with
from gpugraph.cli.typed_columns import index_columns, with_numbers
from gpugraph.graph.columns import is_feature_name, is_same_name, label_column
from gpugraph.graph.frames import Frame
from gpugraph.graph.sample_tables import frame_numbers
from gpugraph.io.table_files import TableFile, is_text

_ZIP_START = b"PK\x03\x04"


@dataclass(frozen=True, eq=False)
class SampleFile:
    """The samples of a file, and the other columns that are copied to the output."""

    features: np.ndarray
    kept: Any  # an Arrow table of the columns that are not used as features
    label: int | None  # the position in `kept` of the column of classes
    format: str = "NumPy"
    remark: str = ""


def holds_arrays(path: Path) -> bool:
    """Return whether the file is a NumPy .npy or .npz file, judging by its first bytes."""
    starts = np.lib.format.MAGIC_PREFIX, _ZIP_START
    return path.suffix.lower() != ".zip" and any(starts_with(path, each) for each in starts)


def samples_of_table(file: TableFile, label: str | None, keep: Sequence[str]) -> SampleFile:
    """Split a table into its features and the columns that are only copied to the output.

    The label column and the columns named in `keep` are copied. So are ids, text and dates.
    """
    names = file.columns.column_names
    with naming(file.path):
        chosen = _label_among(names, label)
        asked = [_position(names, name) for name in keep] + index_columns(file)
    asked += [] if chosen is None else [chosen]
    table, convention = with_numbers(file, asked)
    kept = [
        i
        for i, name in enumerate(names)
        if i in asked or not is_feature_name(name) or _holds_words_or_dates(table[i])
    ]
    frame = Frame(str(file.path), table.select([i for i in range(len(names)) if i not in kept]))
    if not frame.names or table.num_rows == 0:
        raise ValueError(f"{file.path} needs at least one row and one column of numbers")
    return SampleFile(
        frame_numbers(HOST, frame, frame.names),
        file.columns.select(kept),
        None if chosen is None else kept.index(chosen),
        ", ".join(filter(None, [file.format, convention])),
        "" if file.has_header else "no header, so columns are numbered from 1",
    )


def _holds_words_or_dates(column: Any) -> bool:
    return (
        is_text(column) or pa.types.is_dictionary(column.type) or pa.types.is_temporal(column.type)
    )


def _position(names: list[str], wanted: str) -> int:
    """Return the position of `wanted` in `names`, preferring an exact match to a loose one."""
    for matches in (str.__eq__, is_same_name):
        found = [i for i, name in enumerate(names) if matches(name, wanted)]
        if len(found) == 1:
            return found[0]
    listing = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    raise ValueError(f"{wanted!r} must name exactly one of {listing}")


def _label_among(names: list[str], label: str | None) -> int | None:
    if label is not None:
        return _position(names, label)
    with suppress(ValueError):  # if it is ambiguous, the methods that need classes ask for --label
        return label_column(names)
    return None


def _arrays_in(data: bytes) -> dict[str, Any]:
    """Return the arrays of an .npy or .npz file by name, and raise if the file is damaged.

    An archive's checksums are tested first. NumPy reads only as many bytes as an array's header
    declares, so it may never reach the checksum.
    """
    stream = io.BytesIO(data)
    try:
        if data.startswith(_ZIP_START) and (name := zipfile.ZipFile(io.BytesIO(data)).testzip()):
            raise ValueError(f"{name} has the wrong checksum")
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray) and stream.tell() < len(data):
            raise ValueError("more bytes follow the array")
        arrays = {"array": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # NumPy parses the header as Python, which can raise any error
        raise ValueError(f"it is damaged, cut short or pickled ({error})") from None
    if not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise ValueError("this archive does not hold arrays; if it is a workbook, save it as CSV")
    return arrays


def read_arrays(
    path: Path, array: str | None, label: str | None, keep: Sequence[str]
) -> SampleFile:
    """Read samples from an .npy or .npz file.

    In an .npz file, `array` names the array of samples, `label` the array of classes, and `keep`
    any other arrays that must be copied to the output.
    """
    with naming(path), open_input(path) as stream:
        return _of_arrays(_arrays_in(stream.read()), array, label, keep)


def _of_arrays(
    arrays: dict[str, Any], array: str | None, label: str | None, keep: Sequence[str]
) -> SampleFile:
    names = list(arrays)
    if {"format", "shape", "data"} <= arrays.keys() and array is None:
        raise ValueError("it holds a sparse matrix; call toarray() and save that with numpy.save")
    tables = [name for name in names if arrays[name].ndim > 1] or names[:1]
    if array is None and len(tables) != 1:
        raise ValueError(
            f"{len(tables)} of its arrays ({', '.join(names)}) could hold the samples"
            + "; choose one with --array" * (len(tables) > 1)
        )
    features = arrays[tables[0] if array is None else names[_position(names, array)]]
    if features.ndim < 2 or features.size == 0:
        raise ValueError(
            f"it needs rows of samples and columns of features, not the shape {features.shape}"
        )
    if features.dtype.kind not in "biuf":
        raise ValueError(f"the samples must be real numbers, not values of dtype {features.dtype}")
    for name in [*keep, *([label] if label else [])]:
        if (shape := arrays[names[_position(names, name)]].shape) != features.shape[:1]:
            raise ValueError(f"{name!r} has the shape {shape}, not one entry for each sample")
    kept = [name for name in names if arrays[name].shape == features.shape[:1]]
    kept = [name for name in kept if arrays[name].dtype.kind not in "cV"]  # not in Arrow
    chosen = _label_among(kept, label)
    if chosen is None and "y" in kept:
        chosen = kept.index("y")
    # Arrow accepts only the native byte order.
    columns = {name: arrays[name].astype(arrays[name].dtype.newbyteorder("=")) for name in kept}
    return SampleFile(features, pa.table(columns), chosen)
