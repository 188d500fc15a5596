"""Conversion of the user's node features to a dense or sparse matrix on the graph's device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, move
from gpugraph.backend.devices import backend_of_sparse
from gpugraph.gnn.categories import Categories, categories_in, encoded
from gpugraph.gnn.labels import Labels
from gpugraph.gnn.scaling import Scaling  # noqa: F401  (saved models name the class by this module)
from gpugraph.gnn.splits import split_names
from gpugraph.graph import Graph
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.ids import first_true
from gpugraph.graph.node_arrays import check_row_count, is_feature_table, node_vectors
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.linalg.matrices import SparseMatrix
from gpugraph.linalg.tall import take_table_rows

_LARGEST = 1e18  # so that squares fit float32


def features_to_fit(
    g: Graph, features: Any, labels: Labels | None
) -> tuple[Any, list[Any] | None, Categories]:
    """Return the feature matrix for training, its columns' names or None, and any categories.

    A data frame's columns of ids, labels and the split are left out.
    """
    if not is_tabular(features):
        return as_features(g, features), features.names if is_feature_table(features) else None, {}
    frame = NodeFrame(g.storage.index, "features", features)
    frame.require_all_nodes()
    barred = [] if labels is None else labels.names_in(frame)
    names = frame.feature_names([*frame.id_names, *barred, *split_names(frame)])
    categories = categories_in(frame, names)
    return as_features(g, encoded(frame, names, categories)), names, categories


def features_as_fitted(
    g: Graph, features: Any, fitted: Sequence[Any] | None, categories: Categories
) -> Any:
    """Return the feature matrix for prediction, with the columns that were used in training.

    If both the training columns `fitted` and `features` have names, the columns are selected by
    name and any others are ignored.
    """
    if categories and not is_tabular(features):
        raise TypeError(
            f"the model was trained on the categories in {next(iter(categories))!r}, so features "
            "must be a data frame"
        )
    if fitted is None or not (is_tabular(features) or is_feature_table(features)):
        x, _, found = features_to_fit(g, features, None)
        if found:
            raise ValueError(
                f"the column {next(iter(found))!r} of features does not hold numbers, as all did "
                "in training; drop or encode it"
            )
        return x
    frame = NodeFrame(g.storage.index, "features", features) if is_tabular(features) else None
    places = {name: i for i, name in enumerate(features.names if frame is None else frame.names)}
    if absent := [name for name in fitted if name not in places]:
        raise ValueError(
            f"features has no column {absent[0]!r}, which the model was trained on; rename the "
            "column that holds it, or pass an array with the columns in the order of the fit"
        )
    if frame is not None:
        frame.require_all_nodes()
        return as_features(g, encoded(frame, fitted, categories))
    order = g.storage.backend.from_numpy(np.array([places[name] for name in fitted]))
    return g.storage.backend.contiguous(g.storage.xp.take(as_features(g, features), order, axis=1))


def as_features(g: Graph, features: Any) -> Any:
    """Check an array or a sparse matrix of features, and move it to the graph's device.

    The result is in float32 if the input is, and otherwise in float64.
    """
    backend, xp = g.storage.backend, g.storage.xp
    if not (hasattr(features, "toarray") or backend.owns_sparse(features)):
        return node_vectors(g, "features", features, _LARGEST).table
    origin = backend_of_sparse(features)
    if features.ndim != 2 or 0 in features.shape:
        raise ValueError(f"features must be a non-empty matrix, not of shape {features.shape}")
    check_row_count(g, "features", features.shape[0])
    with origin.active():
        entries = origin.sparse_entries(features)
    rows, columns, values = (move(each, backend) for each in entries)
    if not xp.isdtype(values.dtype, ("bool", "integral", "real floating")):
        raise TypeError(f"features must hold real numbers, not values of dtype {values.dtype}")
    values = values if values.dtype == xp.float32 else xp.astype(values, xp.float64)
    bad = first_true(backend, ~(xp.abs(values) <= _LARGEST))
    if bad is not None:
        raise ValueError(
            f"features[{int(rows[bad])}, {int(columns[bad])}] is {float(values[bad]):g}; a feature "
            f"must be finite and at most {_LARGEST:g}"
        )
    columns = xp.astype(columns, xp.int32)
    matrix = from_entries(backend, rows, columns, values, g.n_nodes)
    return SparseMatrix(matrix, features.shape[1])


def take_rows(backend: Backend, features: Any, rows: Array) -> Any:
    """Select rows of a dense or sparse feature matrix."""
    if isinstance(features, SparseMatrix):
        return features.take_rows(rows)
    return take_table_rows(backend, features, rows)


def dense_columns(backend: Backend, features: Any, columns: slice) -> Array:
    """Return a range of columns of a dense or sparse feature matrix as a dense array."""
    if not isinstance(features, SparseMatrix):
        return features[:, columns]
    xp, count = backend.xp, columns.stop - columns.start
    return features @ xp.eye(
        features.shape[1], count, k=-columns.start, dtype=xp.float32, device=backend.device
    )
