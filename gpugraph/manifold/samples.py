"""Validation of the caller's samples and labels, and their transfer to the working device."""

import math
import reprlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from gpugraph.backend import HOST, Array, Backend
from gpugraph.backend.arguments import warn
from gpugraph.backend.arrays import checked_array
from gpugraph.backend.devices import backend_of
from gpugraph.graph.frames import Frame, is_frame
from gpugraph.graph.ids import first_true
from gpugraph.graph.labels import NO_LABEL, coded_labels, warn_if_alike
from gpugraph.graph.node_arrays import is_feature_table
from gpugraph.graph.sample_tables import frame_numbers, label_names
from gpugraph.linalg.points import Points
from gpugraph.neighbours.sparse_points import AnyPoints, SparsePoints, is_sparse, values_of

_LARGEST = 1e60  # so that products of four coordinates stay finite


@dataclass(frozen=True, eq=False)
class Samples:
    """Validated samples, with the shape and the dtype that the caller gave them."""

    points: Any  # flattened `Points` in float64, unless the model only looks for neighbours
    shape: tuple[int, ...]  # the shape of one sample before flattening
    dtype: str  # the dtype that results should have

    @classmethod
    def checked(
        cls, model: Any, backend: Backend, given: Any, fitting: bool, y: Any = None
    ) -> "Samples":
        """Validate the samples `given`.

        If `fitting`, record their features on `model`. Otherwise check that the features match the
        recorded ones.
        """
        if is_sparse(given) and model._takes_sparse():
            sparse = SparsePoints.checked(backend, given, "X")
            model._columns, model._label_names = (
                (None, []) if fitting else (model._columns, model._label_names)
            )
            validate_data(model, given, reset=fitting, skip_check_array=True)
            return cls._counted(sparse, (sparse.n_columns,), fitting)
        table, named = _features(model, backend, given, fitting, y)
        origin, shape = backend_of(table), tuple(table.shape[1:])
        if not fitting and shape != model._shape and len(shape + model._shape) > 2:
            raise ValueError(f"X has samples of shape {shape}, but the fit had {model._shape}")
        if table.ndim > 2:
            with origin.active():
                _check_finite(origin, table)
                table = origin.xp.reshape(table, (table.shape[0], math.prod(shape)))
        points, xp = Points.checked(backend, table, "X", _LARGEST), backend.xp
        validate_data(model, named, reset=fitting, skip_check_array=True)
        samples = cls._counted(points, shape, fitting)
        if model._needs_only_neighbours:
            return samples
        table = xp.astype(points.table, xp.float64, copy=False)
        return replace(samples, points=replace(points, table=table))

    @classmethod
    def _counted(cls, points: AnyPoints, shape: tuple[int, ...], fitting: bool) -> "Samples":
        if fitting and points.count < 2:
            raise ValueError("X has 1 sample, and an embedding needs 2 or more")
        is_single = values_of(points).dtype == points.backend.xp.float32
        return cls(points, shape, "float32" if is_single else "float64")

    def kept(self, must_vary: bool = True) -> Any:
        """Return a copy for a model to keep, so that the caller may change the original."""
        if isinstance(self.points, SparsePoints):  # they are a copy already
            return self.points
        xp, table = self.points.backend.xp, self.points.table
        if must_vary and not bool(xp.any(table != table[:1, :])):
            raise ValueError("the samples do not vary, so there is nothing to embed")
        return replace(self.points, table=xp.asarray(table, copy=True))


def _features(model: Any, backend: Backend, given: Any, fitting: bool, y: Any) -> tuple[Array, Any]:
    """Return the features as an array, and the object that scikit-learn reads their names from."""
    names, named = None, None
    if is_feature_table(given):
        names, given = given.names, given.to_array()
    elif is_frame(given):
        frame = Frame("X", given)
        if fitting:
            model._label_names = label_names(frame, y)
        names = frame.feature_names(model._label_names)
        given, named = frame_numbers(backend, frame, names), frame.with_columns(names)
    if fitting:
        model._columns = names
        model._label_names = [] if named is None else model._label_names
    table = checked_array("X", given, "an array or a frame with a sample in each row")[1]
    if backend_of(table) is HOST:
        table = _host_numbers(table)
    # scikit-learn compares only names that are strings, and refuses a mixture.
    has_strings = named is not None and all(isinstance(name, str) for name in names or ())
    is_compared = has_strings and hasattr(model, "feature_names_in_")
    if not is_compared and None not in (names, model._columns) and names != model._columns:
        raise ValueError(
            f"X has the columns {reprlib.repr(names)}, and the fit had "
            f"{reprlib.repr(model._columns)}; pass those, in that order"
        )
    return table, named if has_strings else table


def _host_numbers(table: np.ndarray) -> np.ndarray:
    """Convert `table` to floats with scikit-learn, whose estimator checks expect its messages."""
    try:
        return check_array(
            table, dtype=[np.float64, np.float32], allow_nd=True, ensure_all_finite=False
        )
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"X must hold numbers, with a sample in each row: {error}") from None


def _check_finite(backend: Backend, samples: Array) -> None:
    """Refuse NaN and infinity before flattening, so that the error gives the caller's indices."""
    xp = backend.xp
    if not bool(xp.all(xp.isfinite(samples))):
        place = tuple(int(axis[0]) for axis in xp.nonzero(~xp.isfinite(samples)))
        raise ValueError(
            f"X{list(place)} is {float(samples[place])}; fill in or remove the samples that hold "
            "NaN or inf"
        )


def checked_classes(backend: Backend, y: Any, n: int, title: str) -> tuple[Array, int]:
    """Validate the labels. Return each sample's 0-based class, and the number of classes."""
    xp = backend.xp
    if y is None:
        raise ValueError(
            f"{title} requires y to be passed, but the target y is None; give each sample's class, "
            "or use a method without labels, such as PCA"
        )
    names, codes = coded_labels(backend, y, "sample", "y")
    if codes.shape[0] != n:
        raise ValueError(f"y has {codes.shape[0]:,} labels for {n:,} samples")
    if (row := first_true(backend, codes == NO_LABEL)) is not None:
        raise ValueError(f"y[{row}] is missing; label that sample, or leave it out of the fit")
    if len(names) < 2:
        raise ValueError(f"y has 1 class, and {title} needs 2 or more")
    warn_if_alike(names)
    if alone := int(xp.count_nonzero(xp.unique_counts(codes)[1] == 1)):
        warn(
            f"{alone:,} of the {len(names):,} classes have one sample, so they give no "
            "information about the spread within a class"
        )
    return xp.astype(codes, xp.int32), len(names)
