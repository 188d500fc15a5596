"""Arrays whose rows stay on the workers, so that the solvers run unchanged on a split graph.

A `Sharded` array has one axis with an entry for each node, and each worker holds its own nodes'
part on its device. An operation that works node by node is queued for the workers. A reduction
over the nodes runs the queue, and gives a small NumPy array. Any other operation gathers the array.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, move
from gpugraph.distributed.store import Given, Ref, Step, Upload
from gpugraph.distributed.workers import ByRank, Workers


class Layout:
    """The workers of a graph, and the range of nodes that each one has."""

    def __init__(self, workers: Workers, runs: Sequence[slice]) -> None:
        self.workers, self.runs, self.n = workers, list(runs), runs[-1].stop

    def new(
        self, shape: Sequence[int], dtype: Any, axis: int, function: Callable[..., Any], *args: Any
    ) -> "Sharded":
        """Queue `function(*args)`, whose results on the workers are the parts of a new array."""
        array = Sharded(self, _Memory(self.workers), (), tuple(shape), np.dtype(dtype), axis)
        made = Given.BACKEND, array.dtype.name, function, *map(sent, args)
        self.workers.queue(Step(_new_part, made, array.ref.key, is_array=True))
        return array

    def scattered(self, array: Any, axis: int = 0) -> "Sharded":
        if isinstance(array, Sharded):
            return array
        return self.new(array.shape, array.dtype, axis, _same, self.cut(array, axis))

    def cut(self, array: np.ndarray, axis: int) -> ByRank:
        kept = np.array(array)  # the step may run after the caller has changed the array
        return ByRank(lambda rank: Upload(kept[(slice(None),) * axis + (self.runs[rank],)]))

    def ask(
        self, function: Callable[..., Any], *args: Any, changes_arrays: bool = False
    ) -> list[Any]:
        """Run `function(*args)` on each worker, and return the results as NumPy arrays."""
        step = Step(_on_host, (function, *map(sent, args)))
        return self.workers.ask(step, changes_arrays=changes_arrays)


class _Memory:
    """The owner of a key, which all views of an array share."""

    def __init__(self, workers: Workers) -> None:
        self.key = workers.new_key(self)


def sent(value: Any) -> Any:
    """Return the form in which an argument goes to every worker."""
    if isinstance(value, Sharded):
        return value.ref
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, np.uint64):
        return Upload(np.array(value)) if value.ndim else value.item()
    return value


def gathered(value: Any) -> Any:
    """Replace sharded arrays by NumPy arrays, also within lists and tuples."""
    if type(value) in (list, tuple):
        return type(value)(map(gathered, value))
    return np.asarray(value) if isinstance(value, Sharded) else value


class Sharded:
    """An array whose axis `axis` is split over the workers."""

    device = HOST.device

    def __init__(
        self,
        layout: Layout,
        memory: _Memory,
        views: tuple[Any, ...],
        shape: tuple[int, ...],
        dtype: np.dtype,
        axis: int,
    ) -> None:
        self.layout, self._memory, self.ref = layout, memory, Ref(memory.key, views)
        self.shape, self.dtype, self.axis = shape, dtype, axis
        self.ndim, self.size = len(shape), int(np.prod(shape))

    def example(self) -> np.ndarray:
        """Return an array like this one with a single node, to find the shapes of results."""
        return np.ones(
            [1 if i == self.axis else size for i, size in enumerate(self.shape)], self.dtype
        )

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.concatenate(self.layout.ask(_same, self), self.axis, dtype=dtype)

    @property
    def T(self) -> "Sharded":
        return self._view(None, self.shape[::-1], self.ndim - 1 - self.axis)

    mT = T

    def _view(self, view: Any, shape: tuple[int, ...], axis: int) -> "Sharded":
        return Sharded(self.layout, self._memory, (*self.ref.views, view), shape, self.dtype, axis)

    def _sliced(self, index: Any) -> "Sharded | None":
        """Return a view, or None if the index picks among the nodes."""
        parts = list(index) if isinstance(index, tuple) else [index]
        if not all(each is None or each is ... or isinstance(each, int | slice) for each in parts):
            return None
        parts += [...] * (... not in parts)
        place, named = parts.index(...), sum(isinstance(each, int | slice) for each in parts)
        parts[place : place + 1] = [slice(None)] * (self.ndim - named)
        own = [i for i, each in enumerate(parts) if each is not None][self.axis]
        if not isinstance(parts[own], slice) or parts[own].indices(self.layout.n) != (
            0,
            self.layout.n,
            1,
        ):
            return None
        shape = np.broadcast_to(0, self.shape)[tuple(parts)].shape
        parts[own] = slice(None)
        if shape == self.shape and all(isinstance(each, slice) and not each.step for each in parts):
            return self
        return self._view(
            tuple(parts), shape, sum(not isinstance(each, int) for each in parts[:own])
        )

    def __getitem__(self, index: Any) -> Any:
        if (view := self._sliced(index)) is not None:
            return view
        whole = np.asarray(self)
        whole.flags.writeable = False  # a change to it would not reach the workers
        return whole[gathered(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        if (view := self._sliced(index)) is not None:
            view.change(_assign, value)
        else:
            whole = np.asarray(self)
            whole[gathered(index)] = gathered(value)
            self.change(_assign, whole)

    def change(self, function: Callable[..., Any], value: Any) -> "Sharded":
        self.layout.workers.queue(Step(_change, (function, self.ref, sent(self._aligned(value)))))
        return self

    def _aligned(self, value: Any) -> Any:
        """Prepare an operand that is broadcast against this array."""
        axis = self.axis + np.ndim(value) - self.ndim
        if isinstance(value, Sharded) and value.axis == axis:
            return value
        value = gathered(value)
        return self.layout.cut(value, axis) if axis >= 0 and value.shape[axis] > 1 else value

    def __matmul__(self, other: Any) -> Any:
        return _matmul(self, other) if isinstance(other, Sharded | np.ndarray) else NotImplemented

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return getattr(ufunc, method)(*gathered(inputs), **options)
        name = _STANDARD_NAMES.get(ufunc.__name__, ufunc.__name__)
        return _matmul(*inputs) if ufunc is np.matmul else node_by_node(name, *inputs)

    def __neg__(self) -> Any:
        return node_by_node("negative", self)

    def __invert__(self) -> Any:
        return node_by_node("bitwise_invert", self)

    __hash__ = None  # type: ignore[assignment]


_STANDARD_NAMES = {"absolute": "abs", "power": "pow", "invert": "bitwise_invert"}
_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "pow": "pow",
}
_ARITHMETIC |= {"and": "bitwise_and", "or": "bitwise_or"}
_COMPARISONS = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
_COMPARISONS |= {"eq": "equal", "ne": "not_equal"}
for _short, _name in (_ARITHMETIC | _COMPARISONS).items():
    setattr(Sharded, f"__{_short}__", lambda x, y, name=_name: node_by_node(name, x, y))
for _short, _name in _ARITHMETIC.items():
    _in_place = getattr(operator, f"i{_short}")
    setattr(Sharded, f"__r{_short}__", lambda x, y, name=_name: node_by_node(name, y, x))
    setattr(Sharded, f"__i{_short}__", lambda x, y, change=_in_place: x.change(change, y))


def by_name(
    like: Sharded,
    axis: int,
    name: str,
    examples: Sequence[Any],
    args: Sequence[Any],
    /,
    **options: Any,
) -> Sharded:
    """Queue a function of the Array API. `examples` stand for `args`, with a single node."""
    function = _joined if name in ("concat", "stack") else _call
    with np.errstate(all="ignore"):
        example = function(HOST, name, options, *examples)
    shape = [like.layout.n if i == axis else size for i, size in enumerate(example.shape)]
    return like.layout.new(
        shape, example.dtype, axis, function, Given.BACKEND, name, options, *args
    )


def node_by_node(name: str, *args: Any) -> Sharded:
    """Queue an element-wise function, whose arguments are broadcast against each other."""
    like = next(each for each in args if isinstance(each, Sharded))
    axis = like.axis + max(map(np.ndim, args)) - like.ndim

    def example(value: Any) -> Any:
        if not np.ndim(value):
            return value
        own = like.axis + value.ndim - like.ndim
        return np.ones([1 if i == own else size for i, size in enumerate(value.shape)], value.dtype)

    return by_name(like, axis, name, list(map(example, args)), list(map(like._aligned, args)))


def _matmul(left: Any, right: Any) -> Any:
    is_over_nodes = [
        isinstance(side, Sharded) and side.axis == axis
        for side, axis in ((left, left.ndim - 1), (right, 0))
    ]
    if all(isinstance(side, Sharded) for side in (left, right)) and not all(is_over_nodes):
        return gathered(left) @ gathered(right)
    like = left if isinstance(left, Sharded) else right
    if any(is_over_nodes):
        both = like.layout.scattered(left, left.ndim - 1), like.layout.scattered(right)
        return reduce(np.add, like.layout.ask(operator.matmul, *both))[()]
    examples = [like.example() if side is like else side for side in (left, right)]
    return by_name(like, 0 if like is left else left.ndim - 1, "matmul", examples, (left, right))


def reduced(combine: Any, name: str, x: Sharded, axis: int | None = None, **options: Any) -> Any:
    """Reduce `x` with the Array API's function `name`. `combine` merges the workers' results."""
    if axis is not None and (axis := axis % x.ndim) != x.axis:
        own = x.axis - (axis < x.axis and not options.get("keepdims"))
        return by_name(x, own, name, [x.example()], [x], axis=axis, **options)
    if x.size == 0:
        return getattr(np, name)(np.empty(x.shape, x.dtype), axis=axis, **options)
    parts = x.layout.ask(partial(_reduce_part, name, options | {"axis": axis}), Given.BACKEND, x)
    return reduce(combine, [part for part in parts if part is not None])[()]


# The functions below run on the workers.


def _same(array: Array) -> Array:
    return array


def _call(backend: Backend, name: str, options: dict[str, Any], *args: Any) -> Array:
    return getattr(backend.xp, name)(*args, **options)


def _joined(backend: Backend, name: str, options: dict[str, Any], *args: Any) -> Array:
    return getattr(backend.xp, name)(args, **options)


def _reduce_part(name: str, options: dict[str, Any], backend: Backend, x: Array) -> Array | None:
    return _call(backend, name, options, x) if x.size else None


def _new_part(backend: Backend, dtype: str, function: Callable[..., Array], *args: Any) -> Array:
    xp = backend.xp
    return backend.contiguous(xp.astype(function(*args), getattr(xp, dtype), copy=False))


def _on_host(function: Callable[..., Any], *args: Any) -> Any:
    result = function(*args)
    return None if result is None else move(result, HOST).copy()


def _change(function: Callable[..., Any], array: Array, value: Any) -> None:
    function(array, value)


def _assign(array: Array, value: Any) -> None:
    array[...] = value
