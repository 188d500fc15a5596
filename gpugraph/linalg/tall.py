"""Products with tall float32 tables that stay on the device, a run of rows at a time."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.linalg.blocks import gram


def change_rows(backend: Backend, step: Callable[..., object], *tables: Array) -> Array:
    """The first table, once `step` has changed it in place, from matching rows of all tables."""

    def change(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            step(*(table[rows, :] for table in tables))

    backend.by_rows(change, tables[0].shape[0], 4 * sum(x.shape[1] for x in tables))
    return tables[0]


def map_rows(backend: Backend, step: Callable[..., Array], out: Array, *tables: Array) -> Array:
    """`out[rows] = step(*(table[rows] for table in tables))`. `out` may be one of the tables."""

    def fill(result: Array, *parts: Array) -> None:
        result[...] = step(*parts)

    return change_rows(backend, fill, out, *tables)


def take_table_rows(backend: Backend, table: Array, rows: Array) -> Array:
    out = backend.empty((rows.shape[0], table.shape[1]), table.dtype)
    return map_rows(
        backend, lambda some: backend.xp.take(table, some[:, 0], axis=0), out, rows[:, None]
    )


def joined_columns(backend: Backend, tables: list[Array], dtype: Any) -> Array:
    """In the backend's own memory, which is aligned so that JAX takes it without a copy."""
    xp, shape = backend.xp, (tables[0].shape[0], sum(table.shape[1] for table in tables))

    def join(*parts: Array) -> Array:
        return xp.astype(xp.concat(parts, axis=1), dtype, copy=False)

    return map_rows(backend, join, backend.empty(shape, dtype), *tables)


def times(backend: Backend, table: Array, weights: Array) -> Array:
    """`table @ weights`."""
    out = backend.empty((table.shape[0], weights.shape[1]), table.dtype)
    return map_rows(backend, lambda part: part @ weights, out, table)


def transposed_times(backend: Backend, left: Array, right: Array) -> Array:
    """`left.T @ right`."""
    columns = left.shape[1], right.shape[1]
    # A run must be long enough for its work to outweigh its own copy of the result.
    row_bytes = min(4 * sum(columns), backend.best_tile // (4 * min(columns)) + 1)

    def step(rows: slice) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return gram(backend, left[rows, :], right[rows, :])

    return reduce(add, backend.by_rows(step, left.shape[0], row_bytes))
