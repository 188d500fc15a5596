"""Arrays and data frames with one row for each sample, for functions that take no graph."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gpugraph.backend import Backend
from gpugraph.graph.frame_ids import (
    Key,
    are_same_ids,
    is_in_order,
    named_key,
    possible_keys,
    rows_by_ids,
    sided_ids,
)
from gpugraph.graph.frames import Frame, NullError, is_frame, is_tabular
from gpugraph.graph.ids import NodeIndex, first_true, id_at, is_text
from gpugraph.graph.labels import LabelColumn, own_column
from gpugraph.graph.node_arrays import is_feature_table


def coordinates(backend: Backend, name: str, given: Any, labels: Any = None) -> Any:
    """Return the features of a frame or a `FeatureTable` as a matrix, and other input unchanged.

    If `labels` is one of the frame's columns, that column is left out.
    """
    if is_feature_table(given):
        return given.to_array()
    if not is_frame(given):
        return given
    frame = Frame(name, given)
    return frame_numbers(backend, frame, frame.feature_names(label_names(frame, labels)))


def frame_numbers(backend: Backend, frame: Frame, names: Sequence[Any]) -> Any:
    """Return these columns as a matrix. A null raises an error that names its row."""
    try:
        return frame.numbers(names, backend)
    except NullError as error:
        raise ValueError(
            f"{frame.name}: the column {error.column!r} has a null or NaN in row {error.row:,}; "
            "fill it in, or drop the row"
        ) from None


def label_names(features: Frame, labels: Any) -> list[Any]:
    """Return the names of the columns of `features` that were also passed as `labels`."""
    if is_tabular(labels):
        with suppress(ValueError):  # a method that needs the labels reports the error itself
            return LabelColumn.of(Frame("labels", labels)).names_in(features)
    column = LabelColumn.carried_by(labels)
    if column is None:
        return [name] if (name := own_column(features, labels)) is not None else []
    return column.names_in(features)


def _keys(backend: Backend, frame: Frame) -> list[tuple[Key, Any]]:
    """List the id column and the index levels of a frame, each with its values."""
    keys = [key for key in possible_keys(frame) if key.level is not None or not key.is_named]
    with suppress(ValueError):  # several id columns may all refer to other things than the rows
        keys = [key for key in [named_key(frame)] if key is not None] + keys
        if (names := sided_ids(frame)) is not None:
            return [(keys[0], names)]
    return [(key, ids) for key in keys if (ids := key.ids_if_any(backend)) is not None]


def sample_ids(backend: Backend, name: str, given: Any) -> NodeIndex | None:
    """Return the ids of the rows as an index, or None if they have no distinct ids."""
    if is_feature_table(given):
        return NodeIndex(backend, given._graph.storage.index.to(backend).ids)  # without sides
    for _, ids in _keys(backend, Frame(name, given)) if is_frame(given) else ():
        with suppress(ValueError):
            return NodeIndex.given(backend, ids)
    return None


def in_sample_order(backend: Backend, name: str, labels: Any, samples: Any) -> Any:
    """Return one label for each sample. A frame or a series is matched to the samples by id."""
    if not is_tabular(labels):
        return labels
    frame = Frame(name, labels)
    if is_feature_table(samples):
        _match(backend, frame, [(None, samples._graph.storage.index.to(backend).ids)])
    elif is_frame(samples):
        other = Frame("the samples", samples)
        shares_index = all(each.index is not None for each in (frame, other))
        if not (frame.is_series and shares_index and frame.index.equals(other.index)):
            _match(backend, frame, _keys(backend, other))
    values = LabelColumn.of(frame).values
    return values.to_numpy(zero_copy_only=False) if is_text(values) else values


def _match(backend: Backend, frame: Frame, of_samples: Sequence[tuple[Key | None, Any]]) -> None:
    """Sort the rows of `frame` into the order of the samples, whose ids are in `of_samples`."""
    if not (keys := _keys(backend, frame)):
        return
    (key, ids), lacking = keys[0], None
    for other, wanted in of_samples:
        if are_same_ids(backend, ids, wanted):
            return
        is_sure = all(each is None or each.row_numbers(backend) is None for each in (key, other))
        rows = rows_by_ids(NodeIndex(backend, wanted), ids)
        absent = 0 if rows is None else first_true(backend, rows < 0)
        if rows is None or absent is not None:
            lacking = id_at(wanted, absent or 0) if is_sure and lacking is None else lacking
        elif is_sure:
            frame.keep(backend.to_numpy(rows))
            return
        elif not is_in_order(backend, rows):
            raise ValueError(
                f"{key} of {frame.name} has the samples in another order, and may hold their ids "
                f"or old row numbers; pass {frame.name}.to_numpy() to keep its order, or name the "
                "ids 'node' in both to match on them"
            )
    if lacking is not None:
        raise ValueError(
            f"{key} of {frame.name} does not have each sample's id once, such as {lacking!r}; "
            "correct it, or pass an array in the order of the samples"
        )
