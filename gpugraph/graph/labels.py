"""The caller's class labels as numbers."""

from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, as_array, move

NO_LABEL = -1


def coded_labels(backend: Backend, labels: Any, each: str = "node") -> tuple[np.ndarray, Array]:
    """The distinct labels, sorted, and each one's place among them."""
    xp, (origin, values) = backend.xp, as_array(labels)
    if getattr(values.dtype, "kind", None) == "T":
        values = values.astype(object)
    if values.ndim != 1:
        raise ValueError(
            f"labels must hold one class for each {each}, not the shape {values.shape}"
        )
    if not origin.xp.isdtype(values.dtype, "integral"):
        names, codes = coded_on_host(
            labels if isinstance(labels, list | tuple) else origin.to_numpy(values)
        )
        return names, backend.from_numpy(codes)
    values = move(values, backend)
    distinct = xp.sort(xp.unique_values(values))
    return backend.to_numpy(distinct), xp.astype(xp.searchsorted(distinct, values), xp.int64)


def coded_on_host(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """None, NaN and empty text are no label."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        column = pa.array(values, from_pandas=True)
        names = pc.unique(column).drop_null().sort()
    except pa.ArrowException as error:
        raise TypeError(f"labels must be all numbers or all strings ({error})") from None
    if pa.types.is_string(names.type):
        names = names.filter(pc.not_equal(names, ""))
    found = names.to_numpy(zero_copy_only=False)
    if (
        found.dtype.kind == "f"
        and (odd := found[(found != np.round(found)) | np.isinf(found)]).size
    ):
        raise ValueError(f"labels holds {odd[0]:g}, which is no class")
    return found, pc.index_in(column, names).fill_null(NO_LABEL).to_numpy().astype(np.int64)
