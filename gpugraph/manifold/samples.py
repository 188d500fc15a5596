"""The caller's samples and labels, checked and on the device that works on them."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from gpugraph.backend import HOST, Array, Backend, as_array
from gpugraph.backend.arguments import warn
from gpugraph.backend.devices import backend_of, without_gpu_frame
from gpugraph.graph.ids import first_true
from gpugraph.graph.labels import NO_LABEL, coded_labels
from gpugraph.linalg.points import Points, warn_of_ids

_LARGEST = 1e60  # so that products of four coordinates stay finite


@dataclass(frozen=True, eq=False)
class Samples:
    points: Points  # flattened, in float64
    shape: tuple[int, ...]  # of one sample
    dtype: str  # of results

    @classmethod
    def checked(cls, model: Any, backend: Backend, given: Any, fitting: bool) -> "Samples":
        """Records the features on `model` if `fitting`, and otherwise compares them."""
        if hasattr(given, "toarray"):
            raise TypeError("X is sparse, and the samples must be dense; pass X.toarray()")
        warn_of_ids("X", given)
        is_plain = isinstance(given, list | tuple) or hasattr(given, "columns")
        if hasattr(given, "iloc") and is_plain:
            _check_columns(given)
        table = without_gpu_frame(given) if is_plain else as_array(given)[1]
        if backend_of(table) is HOST:
            table = check_array(
                table, dtype=[np.float64, np.float32], allow_nd=True, ensure_all_finite=False
            )
        named = given if is_plain else table
        origin, shape = backend_of(table), tuple(table.shape[1:])
        if not fitting and shape != model._shape and len(shape + model._shape) > 2:
            raise ValueError(f"X has samples of shape {shape}, but the fit had {model._shape}")
        if table.ndim > 2:
            with origin.active():
                _check_finite(origin, table)
                table = origin.xp.reshape(table, (table.shape[0], math.prod(shape)))
        points, xp = Points.checked(backend, table, "X", _LARGEST), backend.xp
        validate_data(model, named, reset=fitting, skip_check_array=True)
        if fitting and points.count < 2:
            raise ValueError("X has 1 sample, and an embedding needs 2 or more")
        dtype = "float32" if points.table.dtype == xp.float32 else "float64"
        return cls(
            replace(points, table=xp.astype(points.table, xp.float64, copy=False)), shape, dtype
        )

    def kept(self) -> Points:
        """A copy for a model to keep, which later changes to the caller's array do not reach."""
        xp, table = self.points.backend.xp, self.points.table
        if not bool(xp.any(table != table[:1, :])):
            raise ValueError("the samples do not vary, so there is nothing to embed")
        return replace(self.points, table=xp.asarray(table, copy=True))


def _check_columns(frame: Any) -> None:
    for place, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind in "biufc":
            continue
        column = frame.iloc[:, place]
        if dtype.kind == "O":
            with suppress(TypeError, ValueError):
                column.astype("float64")
                continue
        raise ValueError(f"the column {name!r} of X does not hold numbers; drop or encode it")


def _check_finite(backend: Backend, samples: Array) -> None:
    """Names the place as the caller knows it, which flattening would lose."""
    xp = backend.xp
    if not bool(xp.all(xp.isfinite(samples))):
        place = tuple(int(axis[0]) for axis in xp.nonzero(~xp.isfinite(samples)))
        raise ValueError(
            f"X{list(place)} is {float(samples[place])}; fill in or remove the samples that hold "
            "NaN or inf"
        )


def checked_classes(backend: Backend, y: Any, n: int, title: str) -> tuple[Array, int]:
    """Each sample's class from 0 on, and the number of classes."""
    xp = backend.xp
    if y is None:
        raise ValueError(
            f"{title} requires y to be passed, but the target y is None; give each sample's class, "
            "or use a method without labels, such as PCA"
        )
    names, codes = coded_labels(backend, y, "sample")
    if codes.shape[0] != n:
        raise ValueError(f"y has {codes.shape[0]:,} labels for {n:,} samples")
    if (row := first_true(backend, codes == NO_LABEL)) is not None:
        raise ValueError(f"y[{row}] is missing; label that sample, or leave it out of the fit")
    if len(names) < 2:
        raise ValueError(f"y has 1 class, and {title} needs 2 or more")
    if alone := int(xp.count_nonzero(xp.unique_counts(codes)[1] == 1)):
        warn(
            f"{alone:,} of the {len(names):,} classes have one sample, and so show nothing of the "
            "spread within a class"
        )
    return xp.astype(codes, xp.int32), len(names)
