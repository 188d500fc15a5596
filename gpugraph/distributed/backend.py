"""The backend on which solvers run for a split graph. Its vectors over the nodes are `Sharded`."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.base import Result, Shape
from gpugraph.backend.host import HostBackend
from gpugraph.distributed.arrays import (
    Layout,
    Sharded,
    by_name,
    gathered,
    node_by_node,
    reduced,
    sent,
)
from gpugraph.distributed.store import Given, Step
from gpugraph.distributed.workers import ByRank

_NODE_BY_NODE = {"abs", "exp", "isfinite", "log", "maximum", "minimum", "negative", "sqrt", "where"}
_NODE_BY_NODE |= {"empty_like", "ones_like", "zeros_like"}
_REDUCTIONS: dict[str, Any] = {
    "sum": np.add,
    "count_nonzero": np.add,
    "max": np.maximum,
    "min": np.minimum,
}
_REDUCTIONS |= {"all": np.logical_and, "any": np.logical_or}


class _Namespace:
    """NumPy's namespace, with the functions that can leave a sharded array on the workers."""

    def __getattr__(self, name: str) -> Any:
        plain = getattr(np, name)
        if not callable(plain) or isinstance(plain, type):
            return plain
        sharded: Any
        if name in _REDUCTIONS:
            sharded = partial(reduced, _REDUCTIONS[name], name)
        else:
            sharded = partial(node_by_node, name) if name in _NODE_BY_NODE else _SPECIAL.get(name)

        def call(*args: Any, **options: Any) -> Any:
            arrays = args[0] if name in ("concat", "stack") else args
            if sharded and any(isinstance(each, Sharded) for each in arrays):
                if (result := sharded(*args, **options)) is not NotImplemented:
                    return result
            return plain(*gathered(args), **options)

        return call


def _astype(x: Sharded, dtype: Any, copy: bool = True) -> Sharded:
    if dtype == x.dtype and not copy:
        return x
    return x.layout.new(x.shape, dtype, x.axis, Backend.copy, Given.BACKEND, x)


def _join(name: str, arrays: Sequence[Any], axis: int = 0) -> Any:
    like = arrays[0]
    is_alike = all(isinstance(x, Sharded) and x.axis == like.axis for x in arrays)
    if not is_alike or axis < 0 or (name == "concat" and axis == like.axis):
        return NotImplemented
    own = like.axis + (name == "stack" and axis <= like.axis)
    return by_name(like, own, name, [x.example() for x in arrays], arrays, axis=axis)


def _take(x: Any, indices: Any, axis: int = 0) -> Any:
    if isinstance(indices, Sharded):
        return NotImplemented
    if axis != x.axis:
        return by_name(x, x.axis, "take", [x.example(), indices], [x, indices], axis=axis)
    if x.ndim > 1 or (np.diff(indices) < 0).any():
        return NotImplemented
    runs = x.layout.runs
    own = [
        indices[slice(*np.searchsorted(indices, [rows.start, rows.stop]))] - rows.start
        for rows in runs
    ]
    return np.concatenate(
        x.layout.ask(_take_own, Given.BACKEND, x, ByRank(lambda rank: sent(own[rank])))
    )


def _take_own(backend: Backend, x: Array, indices: Array) -> Array:
    return backend.xp.take(x, indices) if indices.size else x[:0]


def _vecdot(x: Any, y: Any) -> Any:
    return reduced(np.add, "sum", x * y, -1)


_SPECIAL: dict[str, Any] = {
    "astype": _astype,
    "asarray": lambda x, copy=None, device=None: _astype(x, x.dtype, bool(copy)),
    "concat": partial(_join, "concat"),
    "stack": partial(_join, "stack"),
    "take": _take,
    "vecdot": _vecdot,
}


class SplitBackend(HostBackend):
    """A backend that makes a `Sharded` array for any shape with an axis as long as the nodes."""

    xp: Any = _Namespace()
    best_tile = 1 << 62
    smallest_product = 0

    def __init__(self, layout: Layout) -> None:
        self.layout, self.name = layout, "the workers"

    def empty(self, shape: Shape, dtype: Any) -> Any:
        return self.full(shape, 0, dtype)

    zeros = empty

    def full(self, shape: Shape, value: float, dtype: Any) -> Any:
        layout, sizes = self.layout, shape if isinstance(shape, tuple) else (shape,)
        if layout.n not in sizes:
            return np.full(shape, value, dtype)
        axis, lengths = sizes.index(layout.n), [rows.stop - rows.start for rows in layout.runs]
        own = ByRank(lambda rank: (*sizes[:axis], lengths[rank], *sizes[axis + 1 :]))
        return layout.new(
            sizes, dtype, axis, _full, Given.BACKEND, own, value, np.dtype(dtype).name
        )

    def contiguous(self, array: Any) -> Any:
        if not isinstance(array, Sharded):
            return super().contiguous(array)
        return _astype(array, array.dtype, copy=bool(array.ref.views))

    def spread(self, array: Array) -> Any:
        return self.layout.scattered(array) if array.shape[0] == self.layout.n else array

    def each_part(self, function: Callable[..., None], *args: Any) -> None:
        first = ByRank(lambda rank: self.layout.runs[rank].start)
        self.layout.workers.queue(Step(function, (Given.BACKEND, first, *map(sent, args))))

    def sum_of_parts(self, function: Callable[..., Array], *args: Any) -> Array:
        return reduce(np.add, self.layout.ask(function, Given.BACKEND, *args, changes_arrays=True))

    def by_rows(self, step: Callable[[slice], Result], rows: int, row_bytes: int) -> list[Result]:
        return [step(slice(0, rows))]

    def fused_inner(self, left: Sequence[Array], right: Sequence[Array]) -> None:
        return None

    def fused_mix(self, blocks: Sequence[Array], weights: Array, out: Sequence[Array]) -> bool:
        return False

    def memory_budget(self) -> int:
        workers = self.layout.workers
        return workers.count * min(workers.ask(Step(Backend.memory_budget, (Given.BACKEND,))))


def _full(backend: Backend, shape: tuple[int, ...], value: float, dtype: str) -> Array:
    kind = getattr(backend.xp, dtype)
    return backend.full(shape, value, kind) if value else backend.zeros(shape, kind)
