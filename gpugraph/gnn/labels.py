"""Conversion of the user's labels to class numbers, and the training and validation sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, to_numpy
from gpugraph.backend.arguments import check_non_negative, is_word
from gpugraph.gnn.splits import Split, held_out, named_rows, split_names, split_of
from gpugraph.graph import Graph
from gpugraph.graph.columns import is_same_name
from gpugraph.graph.frames import Frame, is_frame, is_tabular
from gpugraph.graph.ids import first_true
from gpugraph.graph.labels import (
    NO_LABEL,
    LabelColumn,
    coded_labels,
    coded_on_host,
    own_column,
    warn_if_alike,
)
from gpugraph.graph.node_arrays import check_row_count
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sources import rows_of
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.sparse_algebra import members

_PLACEHOLDERS = ("-1", "na", "n/a", "nan", "null", "none", "?")


@dataclass(frozen=True, eq=False)
class Examples:
    """A set of labelled nodes, given by their positions in `g.nodes` and their class numbers."""

    rows: Array
    classes: Array

    @property
    def count(self) -> int:
        return self.rows.shape[0]


@dataclass(frozen=True, eq=False)
class Labels:
    """The label of each node, and the split, as found in the arguments of `fit`."""

    names: np.ndarray  # the distinct labels, sorted
    codes: Array  # the index of each node's label in `names`, or NO_LABEL
    split: Split | None  # the split that a data frame defines, if any
    is_explicit: bool  # whether it is certain that each of `names` is a class
    column: LabelColumn | None  # the named column that the labels came from, if any
    has_row: Array | None  # for labels in a data frame, a mask of the nodes that have a row in it

    @classmethod
    def checked(cls, g: Graph, labels: Any, features: Any = None, no_label: Any = None) -> "Labels":
        backend, xp = g.storage.backend, g.storage.xp
        column, has_row = LabelColumn.carried_by(labels), None
        own = own_column(Frame("features", features), labels) if is_frame(features) else None
        if isinstance(labels, Mapping):
            names, given = coded_on_host(list(labels.values()))
            on_host = np.full(g.n_nodes, NO_LABEL)
            on_host[backend.to_numpy(rows_of(g, "labels", list(labels)))] = given
            codes = backend.from_numpy(on_host)
        elif own is not None:
            # Its rows are those of the features, so they have the same ids.
            frame = NodeFrame(g.storage.index, "features", features)
            column = LabelColumn(own, frame.column(own, nulls=True))
            (names, codes), has_row = frame.labels(column), frame.has_row
        elif is_tabular(labels):
            frame = NodeFrame(g.storage.index, "labels", labels)
            column = LabelColumn.of(frame, [*frame.id_names, *split_names(frame)])
            (names, codes), has_row = frame.labels(column), frame.has_row
        else:
            names, codes = coded_labels(backend, labels)
            check_row_count(g, "labels", codes.shape[0])
        if no_label is not None:
            if not isinstance(no_label, str | int | float | np.number):
                raise TypeError(f"no_label must be a number or a string, not {no_label!r}")
            for place in np.flatnonzero(_texts(names) == _texts(np.array([no_label]))).tolist():
                codes = xp.where(codes == place, NO_LABEL, codes)
        is_explicit = no_label is not None or isinstance(labels, Mapping)
        split = split_of(g, labels=labels, features=features)
        return cls(names, codes, split, is_explicit, column, has_row)

    def names_in(self, features: NodeFrame) -> list[Any]:
        """Return the names of the columns of `features` that hold these labels."""
        if self.column is None or not any(
            is_same_name(self.column.name, n) for n in features.names
        ):
            return []
        rows = slice(None) if self.has_row is None else to_numpy(self.has_row)
        return self.column.names_in(features, rows)


def _texts(names: np.ndarray) -> np.ndarray:
    """Convert labels to strings, so that -1, -1.0 and "-1" compare as equal."""
    return np.array([str(name).removesuffix(".0") for name in names.tolist()], object)


@dataclass(frozen=True, eq=False)
class Supervision:
    """The training and validation nodes, with class numbers that index `names`."""

    names: np.ndarray  # the label of each class
    train: Examples
    validation: Examples | None

    @classmethod
    def checked(
        cls, g: Graph, labels: Labels, train: Any, validation: Any, seed: int
    ) -> "Supervision":
        backend, xp = g.storage.backend, g.storage.xp
        rows, held = parts(g, labels, train, validation, seed)
        both = xp.concat([rows, held])
        found = xp.take(labels.codes, both)
        _refuse_any(g, both, found == NO_LABEL, "has no label; label it or leave it out")
        used = xp.sort(xp.unique_values(found))
        names, count = labels.names[backend.to_numpy(used)], rows.shape[0]
        if train is None and not labels.is_explicit:
            _refuse_placeholders(names)
        if xp.unique_values(found[:count]).shape[0] < 2:
            raise ValueError(f"the {count:,} training nodes need two classes or more")
        warn_if_alike(names)
        classes = xp.searchsorted(used, found)
        checks = Examples(held, classes[count:]) if held.shape[0] else None
        return cls(names, Examples(rows, classes[:count]), checks)


def parts(g: Graph, labels: Labels, train: Any, validation: Any, seed: int) -> tuple[Array, Array]:
    """Return the positions of the training nodes and of the validation nodes, each ascending."""
    backend, xp, labelled = g.storage.backend, g.storage.xp, labels.codes != NO_LABEL
    split = labels.split if train is None else None
    if train is None:
        rows = _rows_in(g, labelled if split is None else labelled & split.train)
    else:
        rows = named_rows(g, "train", train)
    if isinstance(validation, float | np.floating):
        if split is not None and bool(xp.any(split.validation)):
            raise ValueError("the split already marks nodes for validation; drop validation=")
        held = held_out(backend, rows, xp.take(labels.codes, rows), float(validation), seed)
    elif validation is not None:
        held = named_rows(g, "validation", validation)
        if train is not None:
            _refuse_any(g, rows, is_among(backend, rows, held), "is in both train and validation")
    else:
        held = rows[:0] if split is None else _rows_in(g, labelled & split.validation)
    return rows[~is_among(backend, rows, held)], held


def _rows_in(g: Graph, mask: Array) -> Array:
    xp = g.storage.xp
    return xp.astype(xp.nonzero(mask)[0], xp.int32)


def _refuse_placeholders(names: np.ndarray) -> None:
    """Raise an error if a label, such as -1 or "NA", may stand for a missing label."""
    texts = _texts(names).tolist()
    doubtful = [i for i, text in enumerate(texts) if text.lower() in _PLACEHOLDERS]
    if doubtful and sorted(texts) != ["-1", "1"]:
        label, text = names.tolist()[doubtful[0]], texts[doubtful[0]]
        raise ValueError(
            f"the label {text} may mean that a node has none. If so pass no_label={label!r}, "
            "and if it is a class, pass no_label=''"
        )


def _refuse_any(g: Graph, rows: Array, faulty: Array, problem: str) -> None:
    """Raise an error that names the first of `rows` for which `faulty` is true, if there is one."""
    bad = first_true(g.storage.backend, faulty)
    if bad is not None:
        raise ValueError(f"the node {g.ids_of(int(rows[bad]))!r} {problem}")


def class_weights(backend: Backend, asked: Any, known: Supervision) -> Array | None:
    """Return the float32 weight of each class, scaled to a mean of 1 over the training nodes."""
    if asked is None:
        return None
    names = _texts(known.names).tolist()
    counts = backend.to_numpy(members(backend, known.train.classes, len(names)).row_lengths())
    if is_word(asked, "balanced"):
        weights = 1 / np.maximum(counts, 1)
    elif isinstance(asked, Mapping):
        weights = np.ones(len(names))
        for label, weight in asked.items():
            if (text := str(label).removesuffix(".0")) not in names:
                raise ValueError(f"class_weight names {label!r}, which is not among the labels")
            weights[names.index(text)] = check_non_negative("class_weight", weight)
    else:
        raise ValueError(f"class_weight must be 'balanced' or a mapping by label, not {asked!r}")
    if not weights @ counts:
        raise ValueError("class_weight gives no training node a weight above 0")
    return backend.from_numpy((weights * counts.sum() / (weights @ counts)).astype(np.float32))
