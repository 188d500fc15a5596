"""The forms in which a caller may divide the nodes into parts."""

from collections.abc import Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.arrays import checked_array
from gpugraph.graph.frame_ids import possible_keys
from gpugraph.graph.frames import Frame, is_series, is_tabular
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, id_at, is_text
from gpugraph.graph.labels import NO_LABEL
from gpugraph.graph.node_frames import NodeFrame

_FORM = "a label for each node, in the order of g.nodes or as a mapping from id to label"


def checked_partition(
    nodes: NodeIndex, labels: Any, name: str = "labels", partial: bool = False
) -> tuple[Array, NodeIndex]:
    """Return each node's part, numbered from 0, and the sorted labels that the numbers stand for.

    If `partial` is true, labels that come with ids may leave out nodes, which get `NO_LABEL`, and
    may have ids that are not nodes.
    """
    backend = nodes.backend
    if isinstance(labels, Set):
        raise TypeError(f"{name} is a set; pass {_FORM}, such as np.isin(g.nodes, list(part))")
    if partial and is_series(labels) and _has_unnamed_ids(backend, name, labels):
        labels = labels.rename_axis("node")
    if is_tabular(labels):
        classes, parts = NodeFrame(nodes, name, labels, in_order=is_series(labels)).labels()
        names = NodeIndex(backend, _as_names(backend, name, classes))
    elif isinstance(labels, Mapping):
        parts, names = _by_id(nodes, name, list(labels), list(labels.values()), partial)
    elif isinstance(labels, list | tuple) and labels and isinstance(labels[0], Set | list):
        numbers = np.repeat(np.arange(len(labels)), list(map(len, labels)))
        parts, names = _by_id(nodes, name, list(chain.from_iterable(labels)), numbers, partial)
    else:
        parts, names = _numbered(backend, name, labels)
    if parts.shape[0] != nodes.count:
        raise ValueError(
            f"there are {parts.shape[0]:,} labels for {nodes.count:,} nodes; pass {_FORM}"
        )
    missing = first_true(backend, parts == NO_LABEL)
    if missing is not None and not partial:
        raise ValueError(f"{name} lacks the node {id_at(nodes.ids, missing)!r}; pass {_FORM}")
    if missing is not None and names.count and bool(backend.xp.all(parts == NO_LABEL)):
        raise ValueError(f"{name} has no id that is a node, such as {id_at(nodes.ids, 0)!r}")
    return backend.xp.astype(parts, backend.xp.int32, copy=False), names


def _has_unnamed_ids(backend: Backend, name: str, series: Any) -> bool:
    keys = possible_keys(Frame(name, series))
    return len(keys) == 1 and not keys[0].name and not keys[0].counts_rows(backend)


def _by_id(
    nodes: NodeIndex, name: str, ids: list[Any], labels: Any, partial: bool
) -> tuple[Array, NodeIndex]:
    backend, xp = nodes.backend, nodes.backend.xp
    given = NodeIndex.given(backend, ids, name)
    try:
        (nodes.find if partial else nodes.rows_of)(given.ids)
    except RowError as error:
        raise ValueError(f"{name}: {error}") from None
    parts, names = _numbered(backend, name, labels)
    if not ids:
        return backend.full(nodes.count, NO_LABEL, xp.int32), names
    places = given.find(nodes.ids)
    return xp.where(places < 0, NO_LABEL, xp.take(parts, xp.maximum(places, 0))), names


def _numbered(backend: Backend, name: str, labels: Any) -> tuple[Array, NodeIndex]:
    labels = _as_names(backend, name, labels)
    names = NodeIndex.found_in(backend, labels, labels)
    return names.find(labels), names


def _as_names(backend: Backend, name: str, labels: Any) -> Any:
    """Convert labels to an array by the rules for node ids. Booleans become integers."""
    if not is_text(labels):
        origin, array = checked_array(name, labels, _FORM)
        if array.dtype == origin.xp.bool:
            with origin.active():
                labels = origin.xp.astype(array, origin.xp.int32)
    try:
        return as_ids(name, labels, backend)
    except RowError as error:
        raise ValueError(str(error)) from None
