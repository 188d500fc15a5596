"""Operations on tall tables, usually float32, that stay on the device and go chunk by chunk."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.linalg.blocks import gram


def change_rows(backend: Backend, step: Callable[..., object], *tables: Array) -> Array:
    """Call `step` on each chunk of rows of `tables`. Return the first table, which it modifies."""

    def change(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            step(*(table[rows, :] for table in tables))

    backend.by_rows(change, tables[0].shape[0], 4 * sum(x.shape[1] for x in tables))
    return tables[0]


def map_rows(backend: Backend, step: Callable[..., Array], out: Array, *tables: Array) -> Array:
    """Fill each chunk of rows of `out` with `step` applied to the same rows of `tables`.

    `out` may be one of the tables. It is returned.
    """

    def fill(result: Array, *parts: Array) -> None:
        result[...] = step(*parts)

    return change_rows(backend, fill, out, *tables)


def take_table_rows(backend: Backend, table: Array, rows: Array) -> Array:
    out = backend.empty((rows.shape[0], table.shape[1]), table.dtype)
    return map_rows(
        backend, lambda some: backend.xp.take(table, some[:, 0], axis=0), out, rows[:, None]
    )


def joined_columns(backend: Backend, tables: list[Array], dtype: Any) -> Array:
    """Join `tables` side by side, in aligned memory that JAX can use without a copy."""
    xp, shape = backend.xp, (tables[0].shape[0], sum(table.shape[1] for table in tables))

    def join(*parts: Array) -> Array:
        return xp.astype(xp.concat(parts, axis=1), dtype, copy=False)

    return map_rows(backend, join, backend.empty(shape, dtype), *tables)


def times(backend: Backend, table: Array, weights: Array) -> Array:
    """Compute `table @ weights`."""
    if 4 * table.shape[0] * sum(weights.shape) <= backend.best_tile:  # one chunk needs no copy
        with np.errstate(over="ignore", invalid="ignore"):
            return backend.xp.astype(table @ weights, table.dtype, copy=False)
    out = backend.empty((table.shape[0], weights.shape[1]), table.dtype)
    return map_rows(backend, lambda part: part @ weights, out, table)


def column_sums(backend: Backend, table: Array) -> Array:
    def step(rows: slice) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return backend.xp.sum(table[rows, :], axis=0)

    return reduce(add, backend.by_rows(step, table.shape[0], 4 * table.shape[1]))


def transposed_times(backend: Backend, left: Array, right: Array) -> Array:
    """Compute `left.T @ right`."""
    columns = left.shape[1], right.shape[1]
    # Each chunk makes its own copy of the result, so it needs enough rows to be worth that cost.
    row_bytes = min(4 * sum(columns), backend.best_tile // (4 * min(columns)) + 1)

    def step(rows: slice) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return gram(backend, left[rows, :], right[rows, :])

    return reduce(add, backend.by_rows(step, left.shape[0], row_bytes))
