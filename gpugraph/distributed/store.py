"""The workers' side: a store for each block of a graph, and the Dask task that runs steps on it."""

import math
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import psutil

from gpugraph.backend import HOST, backend_named, config
from gpugraph.backend.arguments import kept_warnings
from gpugraph.distributed.blocks import arrived

_INTERPRETER = uuid.uuid4().hex
_SECONDS_IN_USE = 10.0  # after a store's last task
_TURN = threading.Lock()  # a store's job uses all threads of its worker
_stores: "WeakValueDictionary[str, Store]" = WeakValueDictionary()


def this_process() -> tuple[str, int]:
    """Return a key that identifies this process, since a pid may repeat on another machine."""
    return _INTERPRETER, os.getpid()


def bytes_in(value: Any) -> int:
    """Return the size of the arrays in nested containers and dataclasses."""
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        return sum(map(bytes_in, value.values() if isinstance(value, dict) else value))
    return int(getattr(value, "nbytes", 0)) if hasattr(value, "__len__") else 0


class Given(Enum):
    """Arguments of a step that the worker fills in."""

    STORE, BACKEND, RANK, INBOX = range(4)


@dataclass(frozen=True)
class Ref:
    """An object in the store, and the indices that make a view of it. None transposes."""

    key: int
    views: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Upload:
    """A NumPy array that the worker puts on its device."""

    array: np.ndarray


@dataclass(frozen=True, eq=False)
class Step:
    """A call of `function(*args)` on a worker.

    The result is kept under `key` if there is one. Otherwise, with `sends`, it has a piece for each
    worker, and the next step gets the pieces for its own worker as `Given.INBOX`.
    """

    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    key: int | None = None
    is_array: bool = False  # the result lasts only until the job ends
    sends: bool = False


@dataclass(frozen=True, eq=False)
class Call:
    """The steps of one task. A store refuses a call from an earlier epoch than it has seen."""

    store: str
    epoch: int
    steps: Sequence[Step]
    memory: int | None  # the caller's memory budget
    threads: int  # the caller's thread count, used by workers in its process


@dataclass(frozen=True, eq=False)
class Reply:
    """The last step's result, or its pieces by the rank of their receiver, or else an error."""

    rank: int
    value: Any = None
    pieces: dict[int, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: BaseException | None = None

    def __sizeof__(self) -> int:  # for Dask's accounts of memory and transfers
        return 64 + bytes_in([self.value, self.pieces])


class MissingStoreError(Exception):
    """A worker has been restarted, and has lost what it held."""


@dataclass(frozen=True)
class Allowance:
    """What the scheduler says a worker may use."""

    threads: int
    memory_limit: int
    workers_on_host: int


class Store:
    """The objects of one block of a graph.

    It is a Dask actor, so that Dask frees it with its future. Its work is done by ordinary tasks,
    which the scheduler and the dashboard see.
    """

    def __init__(
        self, name: str, rank: int, device: str, caller: tuple[str, int], allowance: Allowance
    ) -> None:
        self.rank, self.backend, self._allowance = rank, backend_named(device), allowance
        self._is_in_caller, self._epoch, self._own_piece = caller == this_process(), 0, None
        self.held: dict[int, Any] = {}
        self.arrays: dict[int, Any] = {}
        self.snapshots: dict[tuple[int, int], dict[int, np.ndarray]] = {}  # by number and rank
        self.used_until = time.monotonic() + _SECONDS_IN_USE
        _stores[name] = self

    def run(self, call: Call, received: Sequence[Reply]) -> Reply:
        if call.epoch < self._epoch:
            raise RuntimeError("the caller has given up this call")
        self._epoch, value = call.epoch, None
        inbox = [each.pieces.get(self.rank, self._own_piece) for each in received]
        warnings = [text for each in received if each.rank == self.rank for text in each.warnings]
        self._own_piece = None
        kept_warnings.set(warnings)
        given = {
            Given.STORE: self,
            Given.BACKEND: self.backend,
            Given.RANK: self.rank,
            Given.INBOX: inbox,
        }
        with self._limits(call), self.backend.active(), np.errstate(all="ignore"):
            for step in call.steps:
                value = step.function(*(self._resolved(arg, given) for arg in step.args))
                if step.key is not None:
                    (self.arrays if step.is_array else self.held)[step.key], value = value, None
        if not (call.steps and call.steps[-1].sends):
            return Reply(self.rank, value, warnings=warnings)
        pieces = dict(enumerate(value or ()))
        self._own_piece = pieces.pop(self.rank)
        return Reply(self.rank, pieces=pieces, warnings=warnings)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.used_until = math.inf
        try:
            yield
        finally:
            self.used_until = time.monotonic() + _SECONDS_IN_USE

    def drop(self, keys: Sequence[int]) -> None:
        for key in keys:
            self.held.pop(key, None)
            self.arrays.pop(key, None)

    def _resolved(self, arg: Any, given: dict[Given, Any]) -> Any:
        if isinstance(arg, Given):
            return given[arg]
        if isinstance(arg, Upload):
            return arrived(arg.array.copy(), self.backend)
        if not isinstance(arg, Ref):
            return arg
        if arg.key not in self.arrays and arg.key not in self.held:
            raise MissingStoreError(self.rank)
        value = self.arrays[arg.key] if arg.key in self.arrays else self.held[arg.key]
        for view in arg.views:
            value = value.T if view is None else value[view]
        return value

    def _limits(self, call: Call) -> AbstractContextManager[object]:
        """Return a context that sets this worker's thread count and memory budget for the call."""
        memory, allowance = call.memory, self._allowance
        if self._is_in_caller:
            return config(threads=call.threads, memory=memory)
        if memory is None and self.backend is HOST:
            memory = HOST.free_memory() // allowance.workers_on_host
            if limit := allowance.memory_limit:
                memory = min(memory, max(1, limit - psutil.Process().memory_info().rss))
        return config(threads=allowance.threads, memory=memory)


def gpugraph_step(rank: int, call: Call, *received: Reply) -> Reply:
    """Run a call as a Dask task. An error is returned, so that it reaches the caller unlogged."""
    if failed := next((each for each in received if each.error is not None), None):
        return Reply(failed.rank, error=failed.error)
    try:
        if (store := _stores.get(call.store)) is None:
            raise MissingStoreError(rank)
        with _TURN, store.in_use():
            return store.run(call, received)
    except Exception as error:
        error.__context__ = error.__cause__ = None  # Dask sends these, and some cannot unpickle
        return Reply(rank, error=error.with_traceback(None))


def gpugraph_in_use(name: str) -> None:
    """Run for as long as a store is in use, without taking one of the worker's threads.

    Adaptive scaling retires a worker between two short tasks, but not one with a long-running task.
    """
    from distributed import secede

    secede()
    time.sleep(0.2)  # the job's first task is on its way
    while time.monotonic() < getattr(_stores.get(name), "used_until", 0):
        time.sleep(0.2)


def address_of_task(addresses: list[str], key: tuple[str, int, int]) -> list[str]:
    return [addresses[key[1]]]


def gpugraph_piece(reply: Reply, rank: int) -> Reply:
    """Cut a reply down to one worker's piece, so that Dask transfers no more than that."""
    pieces = {rank: reply.pieces[rank]} if reply.error is None else {}
    return Reply(reply.rank, pieces=pieces, error=reply.error)
