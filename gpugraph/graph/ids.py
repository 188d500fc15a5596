"""Validation of node ids, and the mapping between ids and rows.

Integer ids stay on the device. String ids are handled on the host, with Arrow.
"""

import numbers
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, as_array, move
from gpugraph.backend.arguments import check_integer
from gpugraph.backend.devices import backend_of, without_gpu_frame
from gpugraph.kernels.lookup import Lookup, distinct_ids, find_rows, lookup_for, row_numbers

MOST_NODES = 2**31 - 1
_RULE = "ids must be all integers (within int64) or all strings"


class RowError(ValueError):
    """An error in one row of the input. A file reader turns `row` into a line number."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"position {self.row}: {self.problem}"


def first_true(backend: Backend, mask: Array) -> int | None:
    """Return the position of the first true entry of `mask`, or None."""
    xp = backend.xp
    return int(xp.nonzero(mask)[0][0]) if bool(xp.any(mask)) else None


def is_text(ids: Any) -> bool:
    """Return whether `ids` is an Arrow array, which is how `as_ids` returns strings."""
    return hasattr(ids, "to_pylist")


def _is_coded(text_ids: Any) -> bool:
    return hasattr(text_ids, "dictionary")


def as_ids(name: str, values: Any, backend: Backend, *, keep_codes: bool = False) -> Any:
    """Validate a vector of ids. Return int32 or int64 on `backend`, or Arrow strings.

    With `keep_codes`, a categorical column of strings may stay dictionary-encoded, which
    `NodeIndex.found_in` and `NodeIndex.encode` accept.
    """
    if backend_of(values := without_gpu_frame(values)) is HOST:
        values = _through_arrow(name, values, keep_codes)
        if is_text(values):
            return values
    origin, ids = as_array(values)
    if not origin.xp.isdtype(ids.dtype, ("integral", "real floating")):
        raise TypeError(f"{name} has dtype {ids.dtype}; {_RULE}")
    ids, xp = move(ids, backend), backend.xp
    if ids.ndim != 1:
        raise ValueError(f"{name} must be a vector of ids, not an array of shape {ids.shape}")
    if ids.dtype in (xp.int32, xp.int64):
        return backend.contiguous(ids)
    if xp.isdtype(ids.dtype, "real floating"):
        exact_below = 2 / float(xp.finfo(ids.dtype).eps)
        bad = first_true(backend, ~((ids == xp.round(ids)) & (xp.abs(ids) < exact_below)))
        if bad is not None:
            raise RowError(
                bad, f"{name} holds {float(ids[bad])}, which is not an exact integer; {_RULE}"
            )
    elif ids.dtype == xp.uint64:
        bad = first_true(backend, ids > 2**63 - 1)
        if bad is not None:
            raise RowError(bad, f"{name} holds {int(ids[bad])}, which is past int64; {_RULE}")
    return xp.astype(ids, xp.int64)


def _is_tensor(value: Any) -> bool:
    """Return whether `value` is a 0-dimensional tensor, as iterating over a tensor yields."""
    return hasattr(value, "__dlpack__") and getattr(value, "ndim", None) == 0


def plain_count(count: Any) -> Any:
    """Convert a 0-dimensional tensor, such as `edge_index.max() + 1`, to a Python number."""
    return count.tolist() if _is_tensor(count) else count


def are_names(nodes: Any) -> bool:
    """Return whether the argument `nodes` lists string ids."""
    if nodes is None or isinstance(plain_count(nodes), numbers.Integral):
        return False
    first = nodes[:1] if isinstance(nodes, Sequence) or hasattr(nodes, "shape") else nodes
    return is_text(as_ids("nodes", first, HOST))


def _through_arrow(name: str, values: Any, keep_codes: bool) -> Any:
    """Convert ids on the host to a numeric array or to Arrow strings.

    Arrow infers the type, because NumPy would silently turn `[1, "a"]` into strings.
    """
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    if hasattr(values, "__dlpack__") and not is_text(values):
        values = as_array(values)[1]
        if values.dtype.kind not in "OUST" or values.ndim != 1:
            return values
        values = values.tolist() if values.dtype.kind == "T" else values
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise TypeError(f"{name} must be a sequence of ids, not {values!r}")
    if len(getattr(values, "shape", ())) == 2:
        raise TypeError(f"{name} is a table; pass its column of ids")
    if isinstance(values, list | tuple | np.ndarray) and len(values) and _is_tensor(values[0]):
        values = [each.tolist() if _is_tensor(each) else each for each in values]
    import pyarrow as pa

    try:
        # Some releases of polars stream a categorical column under the wrong type.
        values = values.to_arrow() if hasattr(values, "to_arrow") else values
        is_column = hasattr(values, "__arrow_c_stream__") and not hasattr(values, "iloc")
        ids = pa.chunked_array(values if is_column else [pa.array(values)])
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(f"{name} cannot be node ids ({error}); {_RULE}") from None
    if len(ids) == 0:
        return np.empty(0, np.int64)
    texts = pa.string(), pa.large_string(), pa.string_view()
    if pa.types.is_dictionary(ids.type):
        keep_codes &= ids.type.value_type in texts and ids.num_chunks == 1 and not ids.null_count
        if keep_codes or ids.type.value_type == pa.string_view():  # Arrow cannot decode views
            ids = ids.cast(pa.dictionary(pa.int32(), pa.large_string()))
        if keep_codes and not ids.chunk(0).dictionary.null_count:
            return ids.chunk(0)
        ids = ids.cast(ids.type.value_type)
    if ids.null_count:
        raise RowError(
            ids.is_null().index(True).as_py(),
            f"{name} has a missing id; fill it in, or drop its row",
        )
    if pa.types.is_integer(ids.type) or pa.types.is_floating(ids.type):
        return ids.to_numpy()
    if ids.type not in texts:
        raise TypeError(f"{name} holds values of type {ids.type}; {_RULE}")
    return ids.cast(pa.large_string())


def id_at(ids: Any, position: int) -> int | str:
    """Return one id as a Python integer or string."""
    return ids[position].as_py() if is_text(ids) else int(ids[position])


def _names(text_ids: Any) -> list[Any]:
    """Return Arrow arrays that together hold the ids that occur, without unused categories."""
    if not _is_coded(text_ids):
        return text_ids.chunks
    codes = text_ids.indices.to_numpy()
    return [text_ids.dictionary.take(distinct_ids(HOST, codes, codes))]


class NodeIndex:
    """The distinct node ids in row order, with a lookup from ids to rows."""

    def __init__(self, backend: Backend, ids: Any) -> None:
        self.backend, self.ids, self.is_text = backend, ids, is_text(ids)
        self.count: int = len(ids) if self.is_text else ids.shape[0]
        check_integer("the number of nodes", self.count, minimum=0, maximum=MOST_NODES)

    @classmethod
    def numbered(cls, backend: Backend, count: int) -> "NodeIndex":
        """Return the index of the ids `0..count-1`."""
        count = check_integer("the number of nodes", count, minimum=0, maximum=MOST_NODES)
        backend.require_memory(24 * count, f"a graph of {count:,} nodes", "use fewer nodes")
        index = cls(backend, backend.arange(count, backend.xp.int64))
        index.lookup = row_numbers(backend, count)
        return index

    @classmethod
    def given(cls, backend: Backend, nodes: Any, name: str = "nodes") -> "NodeIndex":
        """Build the index from the caller's `nodes`, which is either distinct ids or a count."""
        if isinstance(nodes := plain_count(nodes), numbers.Integral):
            return cls.numbered(backend, int(nodes))
        xp = backend.xp
        try:
            ids = as_ids(name, nodes, backend)
        except RowError as error:
            raise ValueError(str(error)) from None  # a RowError would be blamed on an edge
        index = cls(backend, ids if is_text(ids) else xp.astype(ids, xp.int64))
        twice = first_true(backend, index.find(ids) != backend.arange(index.count, xp.int32))
        if twice is not None:
            raise ValueError(f"{name} lists {id_at(ids, twice)!r} more than once; list each once")
        return index

    @classmethod
    def found_in(cls, backend: Backend, source: Any, target: Any) -> "NodeIndex":
        """Build the index of the ids that occur in the edges, in sorted order."""
        if not is_text(source):
            return cls(backend, distinct_ids(backend, source, target))
        import pyarrow as pa

        return cls(backend, pa.chunked_array(_names(source) + _names(target)).unique().sort())

    @cached_property
    def lookup(self) -> Lookup:
        """The table that maps the integers from `encode` to rows."""
        if self.is_text:
            return row_numbers(self.backend, self.count)
        return lookup_for(self.backend, self.ids)

    def encode(self, ids: Any) -> Array:
        """Return integers that kernels can look up: integer ids unchanged, and strings as rows."""
        if not self.is_text and not is_text(ids):
            return ids
        count = len(ids) if is_text(ids) else ids.shape[0]
        if count == 0:
            return self.backend.empty(0, self.backend.xp.int32)
        if self.is_text != is_text(ids):
            kind = "strings" if self.is_text else "integers"
            raise RowError(0, f"{id_at(ids, 0)!r} is not a node: the node ids are {kind}")
        import pyarrow.compute as pc

        rows = pc.index_in(ids.dictionary if _is_coded(ids) else ids, self.ids).fill_null(-1)
        rows = rows.take(ids.indices) if _is_coded(ids) else rows
        return self.backend.from_numpy(rows.to_numpy())

    def find(self, ids: Any) -> Array:
        """Return the row of each id, or -1 if it is unknown. The ids must come from `as_ids`."""
        return find_rows(self.backend, self.lookup, self.encode(ids))

    def rows_of(self, ids: Any) -> Array:
        """Return the row of each id, and raise `RowError` if one is unknown."""
        rows = self.find(ids)
        unknown = first_true(self.backend, rows < 0)
        if unknown is not None:
            raise RowError(unknown, f"{id_at(ids, unknown)!r} is not among the graph's nodes")
        return rows

    @cached_property
    def on_host(self) -> np.ndarray:
        """The ids as a read-only NumPy array."""
        ids = self.ids.to_numpy(zero_copy_only=False) if self.is_text else move(self.ids, HOST)
        ids = ids.view()
        ids.flags.writeable = False
        return ids

    def to(self, backend: Backend) -> "NodeIndex":
        if backend is self.backend:
            return self
        return NodeIndex(backend, self.ids if self.is_text else move(self.ids, backend))
