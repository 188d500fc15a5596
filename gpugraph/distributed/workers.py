"""What the workers of a graph hold, and how it is brought back after one of them is lost.

Objects that derive from the graph, such as its blocks, never change, so each has a recipe that
makes it again. The arrays of a job do change. The steps that change them are queued, run when a
result is needed, and kept in a log. Now and then each worker saves its arrays and sends a copy to
the next worker, and the log is cut. After a loss, all go back to that snapshot and replay the log.
"""

import itertools
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from gpugraph.backend import HOST, move
from gpugraph.backend.arguments import warn
from gpugraph.distributed.blocks import arrived
from gpugraph.distributed.store import Given, Ref, Step, Store
from gpugraph.distributed.tasks import Seats, WorkerLostError

_LEAST_SECONDS_BETWEEN_SNAPSHOTS = 10.0
_WORK_PER_SNAPSHOT = 20  # the time between snapshots, as a multiple of the time that one takes
_MOST_LOSSES = 3  # beyond one for each worker; a job that keeps killing its workers must end

Arguments = Sequence[tuple[Any, ...]]  # one tuple of arguments for each worker
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class ByRank:
    """An argument of a step that differs between the workers."""

    of: Callable[[int], Any]


class StartAgainError(WorkerLostError):
    """The state of the job cannot be brought back, so the job must start from its beginning."""


@dataclass(frozen=True)
class _Snapshot:
    number: int
    stores: tuple[str, ...]  # the name of each rank's store when it was taken


class Workers:
    """The workers of one graph."""

    def __init__(self, client: Any, device: str | None) -> None:
        self.seats = Seats(client, device)
        self.count, self.lock = len(self.seats.all), threading.RLock()
        self._keys, self._epoch, self._losses = itertools.count(), 0, 0
        self._dropped: deque[int] = deque()
        self._queued: list[Step] = []
        self._log: list[Step] = []
        self._snapshot: _Snapshot | None = None
        self._next_snapshot = time.monotonic() + _LEAST_SECONDS_BETWEEN_SNAPSHOTS
        self._has_arrays = False

    def new_key(self, owner: object) -> int:
        """Return a key for an object on the workers, which is dropped when `owner` is deleted."""
        weakref.finalize(owner, self._dropped.append, key := next(self._keys))
        return key

    def create(self, function: Callable[..., Any], arguments: Arguments) -> "Held":
        """Run `function(backend, *args)` on each worker, and keep the results there."""
        return Held(self).made_by(*_for_each(function, Given.BACKEND, arguments)).now()

    def queue(self, *steps: Step) -> None:
        """Add steps that change the job's arrays. They run when something is next asked."""
        self._has_arrays = True
        self._queued += [*self._drops(), *steps]

    def ask(self, *steps: Step, changes_arrays: bool = False) -> list[Any]:
        """Run the queued steps and then these, and return each worker's last result."""
        with self.lock:
            waiting, self._queued, restore = [*self._queued, *self._drops()], [], list[Step]()
            while True:
                try:
                    results = self._run([*restore, *waiting, *steps])
                    break
                except StartAgainError:
                    raise
                except WorkerLostError as loss:
                    self._replace_lost(loss)
                    restore = [*self._restoring(loss), *self._log]
            self._log += [*waiting, *steps * changes_arrays] if self._has_arrays else []
            if self._has_arrays and (restore or time.monotonic() > self._next_snapshot):
                self._take_snapshot()
            return results

    def job(self, run: Callable[[], Result]) -> Result:
        """Run a job, from its beginning again if need be, and free its arrays afterwards."""
        with self.lock:
            self._losses = 0
            while True:
                self._next_snapshot = time.monotonic() + _LEAST_SECONDS_BETWEEN_SNAPSHOTS
                try:
                    result = run()
                    break
                except StartAgainError:
                    continue
                finally:
                    had_arrays = self._forget_arrays()
            if had_arrays:
                with suppress(ConnectionError):  # the result is whole all the same
                    self.ask()
            return result

    def _forget_arrays(self) -> bool:
        had_arrays, self._has_arrays, self._epoch = self._has_arrays, False, self._epoch + 1
        self._queued, self._log, self._snapshot = [Step(_clear, (Given.STORE,))], [], None
        return had_arrays

    def _drops(self) -> list[Step]:
        keys = [self._dropped.popleft() for _ in range(len(self._dropped))]
        return [Step(Store.drop, (Given.STORE, keys))] if keys else []

    def _run(self, steps: Sequence[Step]) -> list[Any]:
        names, made = [seat.name for seat in self.seats.all], list[Held]()
        stages: list[list[list[Step]]] = [[[] for _ in names]]
        for step, ranks in self._with_recipes(steps, range(self.count), names, made):
            for rank in ranks:
                args = tuple(_for_rank(arg, rank) for arg in step.args)
                stages[-1][rank].append(replace(step, args=args))
            if step.sends:
                stages.append([[] for _ in names])
        results = self.seats.run(stages, self._epoch)
        for held in made:
            held.stores.update(names)
        return results

    def _with_recipes(
        self, steps: Sequence[Step], ranks: Sequence[int], names: list[str], made: list["Held"]
    ) -> Iterator[tuple[Step, Sequence[int]]]:
        """Yield the steps with their ranks, after those that make any missing held objects."""
        for held in (arg for step in steps for arg in step.args if isinstance(arg, Held)):
            missing = [rank for rank, name in enumerate(names) if name not in held.stores]
            if missing and held not in made:
                if held.recipe is None:
                    raise StartAgainError("a worker was lost")
                made.append(held)
                takes_all = any(step.sends for step in held.recipe)
                yield from self._with_recipes(
                    held.recipe, range(self.count) if takes_all else missing, names, made
                )
        yield from ((step, ranks) for step in steps)

    def _replace_lost(self, loss: WorkerLostError) -> None:
        self._losses, self._epoch = self._losses + 1, self._epoch + 1
        if self._losses > _MOST_LOSSES + self.count:
            raise ConnectionError(
                f"{loss}, after {self._losses - 1:,} other losses in this job; check the workers' "
                "logs in case they ran out of memory"
            ) from None
        self.seats.replace_lost()
        warn(f"{loss}, so its share of the work is being done again")

    def _restoring(self, loss: WorkerLostError) -> list[Step]:
        """Return the steps that put all workers' arrays back to the last snapshot."""
        if (snapshot := self._snapshot) is None:
            return [Step(_clear, (Given.STORE,))]
        lost = [
            seat.name != name for seat, name in zip(self.seats.all, snapshot.stores, strict=True)
        ]
        if any(is_lost and lost[(rank + 1) % self.count] for rank, is_lost in enumerate(lost)):
            raise StartAgainError(str(loss))
        return [
            Step(_lend_snapshot, (Given.STORE, snapshot.number, lost), sends=True),
            Step(_restore, (Given.STORE, snapshot.number, Given.INBOX)),
        ]

    def _take_snapshot(self) -> None:
        started, number = time.monotonic(), next(self._keys)
        kept = [number, *([self._snapshot.number] if self._snapshot else [])]
        save = Step(_save, (Given.STORE, kept, self.count), sends=True)
        try:
            self._run([save, Step(_keep_copy, (Given.STORE, number, Given.INBOX))])
        except (MemoryError, WorkerLostError):
            pass  # the log still leads from the last snapshot to here
        else:
            self._snapshot = _Snapshot(number, tuple(seat.name for seat in self.seats.all))
            self._log = []
            self._queued.append(Step(_keep_only, (Given.STORE, [number])))
        pause = _WORK_PER_SNAPSHOT * (time.monotonic() - started)
        self._next_snapshot = time.monotonic() + max(pause, _LEAST_SECONDS_BETWEEN_SNAPSHOTS)


def _for_rank(arg: Any, rank: int) -> Any:
    if isinstance(arg, Held):
        return Ref(arg.key)
    return arg.of(rank) if isinstance(arg, ByRank) else arg


def _for_each(function: Callable[..., Any], subject: Any, arguments: Arguments) -> tuple[Any, ...]:
    return (
        function,
        subject,
        *(ByRank(column.__getitem__) for column in zip(*arguments, strict=True)),
    )


class Held:
    """A handle to one object on each worker. The objects are kept as long as the handle exists.

    `ask` runs `function(object, *args)` on each worker and returns the results. `derive` keeps the
    results on the workers, and returns a handle to them. `ask_each` and `derive_each` take
    different arguments for each worker.

    Attributes
    ----------
    recipe : list of Step, or None
        The steps that make the objects again. Set it to None for objects that change.
    stores : set of str
        The names of the stores that have the object.
    """

    def __init__(self, workers: Workers) -> None:
        self.workers, self.key, self.stores = workers, workers.new_key(self), set[str]()
        self.recipe: list[Step] | None = None

    def made_by(
        self, function: Callable[..., Any], *args: Any, before: Sequence[Step] = ()
    ) -> "Held":
        self.recipe = [*before, Step(function, args, self.key)]
        return self

    def now(self) -> "Held":
        """Make the objects at once. Otherwise they are made when a step first needs them."""
        self.ask(_nothing)
        return self

    def ask(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return self.workers.ask(Step(function, (self, *args)))

    def ask_each(self, function: Callable[..., Any], arguments: Arguments) -> list[Any]:
        return self.ask(function, *_for_each(function, self, arguments)[2:])

    def derive(self, function: Callable[..., Any], *args: Any) -> "Held":
        return Held(self.workers).made_by(function, self, *args)

    def derive_each(self, function: Callable[..., Any], arguments: Arguments) -> "Held":
        return Held(self.workers).made_by(*_for_each(function, self, arguments)).now()

    def derive_jointly(
        self, send: Callable[..., Any], receive: Callable[..., Any], *args: Any
    ) -> "Held":
        """Derive `receive(object, pieces, *args)` from the pieces of each `send(object, *args)`."""
        sending = Step(send, (self, *args), sends=True)
        return Held(self.workers).made_by(receive, self, Given.INBOX, *args, before=[sending])


# The functions below run on the workers.


def _nothing(subject: Any) -> None:
    pass


def _clear(store: Store) -> None:
    store.arrays.clear()
    store.snapshots.clear()


def _keep_only(store: Store, numbers: list[int]) -> None:
    store.snapshots = {key: each for key, each in store.snapshots.items() if key[0] in numbers}


def _save(store: Store, kept: list[int], count: int) -> list[Any]:
    _keep_only(store, kept)
    size = sum(8 * array.size for array in store.arrays.values())
    HOST.require_memory(4 * size, "a snapshot", "add workers")
    own = store.snapshots[kept[0], store.rank] = {
        key: move(array, HOST).copy() for key, array in store.arrays.items()
    }
    return [own if rank == (store.rank + 1) % count else None for rank in range(count)]


def _keep_copy(store: Store, number: int, pieces: list[Any]) -> None:
    before = (store.rank - 1) % len(pieces)
    store.snapshots[number, before] = pieces[before]


def _lend_snapshot(store: Store, number: int, lost: list[bool]) -> list[Any]:
    return [
        store.snapshots.get((number, rank)) if lost[rank] else None for rank in range(len(lost))
    ]


def _restore(store: Store, number: int, pieces: list[Any]) -> None:
    saved = store.snapshots.get((number, store.rank), pieces[(store.rank + 1) % len(pieces)])
    store.arrays = {key: arrived(array.copy(), store.backend) for key, array in saved.items()}
