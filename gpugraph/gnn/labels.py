"""The caller's labels as class numbers, and the nodes to train and validate on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array, as_array, move
from gpugraph.features.paths import rows_of
from gpugraph.graph import Graph
from gpugraph.graph.frames import Frame, is_frame
from gpugraph.graph.ids import first_true
from gpugraph.graph.labels import NO_LABEL, coded_labels, coded_on_host
from gpugraph.graph.node_arrays import check_row_count, joined_labels, refuse_series
from gpugraph.kernels.search import is_among


@dataclass(frozen=True, eq=False)
class Examples:
    rows: Array
    classes: Array

    @property
    def count(self) -> int:
        return self.rows.shape[0]


@dataclass(frozen=True, eq=False)
class Supervision:
    names: np.ndarray  # of the classes
    train: Examples
    validation: Examples | None

    @classmethod
    def checked(cls, g: Graph, labels: Any, train: Any, validation: Any) -> "Supervision":
        backend, xp = g._backend, g._backend.xp
        names, codes = _coded(g, labels)
        if train is None and not isinstance(labels, Mapping) and names.dtype.kind in "if":
            for placeholder in np.flatnonzero(names == -1).tolist():
                codes = xp.where(codes == placeholder, NO_LABEL, codes)
        held = (
            backend.empty(0, xp.int32) if validation is None else _rows(g, "validation", validation)
        )
        if train is None:
            rows = xp.astype(xp.nonzero(codes != NO_LABEL)[0], xp.int32)
            rows = rows[~is_among(backend, rows, held)]
        else:
            rows = _rows(g, "train", train)
            _refuse_any(g, rows, is_among(backend, rows, held), "is in both train and validation")
        both = xp.concat([rows, held])
        found = xp.take(codes, both)
        _refuse_any(g, both, found == NO_LABEL, "has no label; label it or leave it out")
        used = xp.sort(xp.unique_values(found))
        if xp.unique_values(found[: rows.shape[0]]).shape[0] < 2:
            raise ValueError(
                f"the {rows.shape[0]:,} training nodes need two classes or more; without train=, "
                "the label -1 in an array marks a node that has none"
            )
        classes, count = xp.searchsorted(used, found), rows.shape[0]
        checks = None if validation is None else Examples(held, classes[count:])
        return cls(names[backend.to_numpy(used)], Examples(rows, classes[:count]), checks)


def _refuse_any(g: Graph, rows: Array, faulty: Array, problem: str) -> None:
    bad = first_true(g._backend, faulty)
    if bad is not None:
        raise ValueError(f"the node {g.ids_of(int(rows[bad]))!r} {problem}")


def chosen_rows(g: Graph, name: str, chosen: Any) -> Array:
    """From ids, in their order, or from a mask."""
    origin, mask = as_array(chosen)
    if mask.dtype != origin.xp.bool or mask.ndim != 1:
        return rows_of(g, name, chosen)
    refuse_series(name, chosen)
    check_row_count(g, name, mask.shape[0])
    xp = g._backend.xp
    return xp.astype(xp.nonzero(move(mask, g._backend))[0], xp.int32)


def _rows(g: Graph, name: str, chosen: Any) -> Array:
    """Distinct and ascending."""
    xp, listed = g._backend.xp, chosen_rows(g, name, chosen)
    rows = xp.sort(xp.unique_values(listed))
    if rows.shape[0] <= 2 < listed.shape[0] == g.n_nodes:
        raise ValueError(f"{name} looks like a mask of numbers; pass a mask of booleans, or ids")
    if rows.shape[0] == 0:
        raise ValueError(f"{name} names no node")
    return rows


def _coded(g: Graph, labels: Any) -> tuple[np.ndarray, Array]:
    """The distinct labels, sorted, and each node's place among them."""
    backend = g._backend
    if isinstance(labels, Mapping):
        names, given = coded_on_host(list(labels.values()))
        codes = np.full(g.n_nodes, NO_LABEL)
        codes[backend.to_numpy(rows_of(g, "labels", list(labels)))] = given
        return names, backend.from_numpy(codes)
    if is_frame(labels):
        return joined_labels(g, Frame("labels", labels))
    refuse_series("labels", labels)
    names, codes = coded_labels(backend, labels)
    check_row_count(g, "labels", codes.shape[0])
    return names, codes
