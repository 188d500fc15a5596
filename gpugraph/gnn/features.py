"""The caller's node features as a table or a sparse matrix on the graph's device."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, move
from gpugraph.backend.arguments import warn
from gpugraph.backend.devices import backend_of_sparse
from gpugraph.graph import Graph
from gpugraph.graph.ids import first_true
from gpugraph.graph.node_arrays import check_row_count, node_vectors
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.sparse_algebra import from_entries
from gpugraph.linalg.matrices import SparseMatrix
from gpugraph.linalg.tall import take_table_rows

SCALINGS = (None, "rows", "columns")
_LARGEST = 1e18  # so that squares fit float32


def as_features(g: Graph, features: Any) -> Any:
    backend, xp = g._backend, g._backend.xp
    if not (hasattr(features, "toarray") or backend.owns_sparse(features)):
        return node_vectors(g, "features", features, _LARGEST).table
    origin = backend_of_sparse(features)
    if features.ndim != 2 or 0 in features.shape:
        raise ValueError(f"features must have a row per node and a column, not {features.shape}")
    check_row_count(g, "features", features.shape[0])
    with origin.active():
        entries = origin.sparse_entries(features)
    rows, columns, values = (move(each, backend) for each in entries)
    if not xp.isdtype(values.dtype, ("bool", "integral", "real floating")):
        raise TypeError(f"features must hold real numbers, not values of dtype {values.dtype}")
    values = xp.astype(values, xp.float64)
    bad = first_true(backend, ~(xp.abs(values) <= _LARGEST))
    if bad is not None:
        raise ValueError(
            f"features[{int(rows[bad])}, {int(columns[bad])}] is {float(values[bad]):g}; a feature "
            f"must be finite and at most {_LARGEST:g}"
        )
    columns = xp.astype(columns, xp.int32)
    matrix = from_entries(backend, rows, columns, xp.astype(values, xp.float32), g.n_nodes)
    return SparseMatrix(matrix, features.shape[1])


def in_fitted_order(backend: Backend, table: Any, names: Any, fitted: Any) -> Any:
    """Match the columns by name, if both they and those of the fit have names."""
    if names is None or fitted is None or names == fitted:
        return table
    places = {name: i for i, name in enumerate(names)}
    if absent := [name for name in fitted if name not in places]:
        warn(
            f"features has no column {absent[0]!r}, which the model was trained on, so its columns "
            "are taken by position; rename them, or pass an array"
        )
        return table
    order = backend.from_numpy(np.array([places[name] for name in fitted]))
    return backend.contiguous(backend.xp.take(table, order, axis=1))


def take_rows(backend: Backend, features: Any, rows: Array) -> Any:
    if isinstance(features, SparseMatrix):
        return features.take_rows(rows)
    return take_table_rows(backend, features, rows)


def dense_columns(backend: Backend, features: Any, columns: slice) -> Array:
    if not isinstance(features, SparseMatrix):
        return features[:, columns]
    xp, count = backend.xp, columns.stop - columns.start
    return features @ xp.eye(
        features.shape[1], count, k=-columns.start, dtype=xp.float32, device=backend.device
    )


@dataclass(frozen=True, eq=False)
class Scaling:
    """Column factors are learnt once. The shift to a mean of 0 would fill a sparse matrix."""

    kind: str | None
    means: np.ndarray | None = None
    factors: np.ndarray | None = None

    @classmethod
    def learnt(cls, backend: Backend, kind: str | None, features: Any) -> "Scaling":
        xp, n = backend.xp, features.shape[0]
        if kind != "columns":
            return cls(kind)
        if isinstance(features, SparseMatrix):
            squares = features.with_values(xp.square(features.csr.values) / n).T
            means, spreads = None, backend.to_numpy(squares @ backend.full(n, 1.0, xp.float32))
        else:
            wide = xp.astype(features, xp.float64)
            means, spreads = (backend.to_numpy(f(wide, axis=0)) for f in (xp.mean, xp.var))
        factors = 1 / np.sqrt(np.where(spreads > 1e-60, spreads, 1.0), dtype=np.float64)
        return cls(kind, means, factors.astype(np.float32))

    def __call__(self, backend: Backend, features: Any) -> Any:
        """In float32."""
        xp, sparse = backend.xp, isinstance(features, SparseMatrix)
        if self.means is not None:
            # Before the rounding, which could erase all that sets large numbers apart.
            table = dense_columns(backend, features, slice(0, features.shape[1]))
            features, sparse = table - backend.from_numpy(self.means), False
        if not sparse:
            features = xp.astype(features, xp.float32, copy=False)
        if self.kind == "rows":
            ones = backend.full(features.shape[1], 1.0, xp.float32)
            sizes = (
                features.with_values(xp.abs(features.csr.values)) if sparse else xp.abs(features)
            )
            sums = sizes @ ones
            sums = xp.where(sums > 0, sums, 1.0)
            if sparse:
                return features.with_values(
                    features.csr.values / xp.take(sums, entry_rows(features.csr))
                )
            return features / sums[:, None]
        if self.factors is None:
            return features
        factors = backend.from_numpy(self.factors)
        if sparse:
            return features.with_values(
                features.csr.values * xp.take(factors, features.csr.indices)
            )
        return features * factors
