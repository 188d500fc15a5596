"""The caller's connection to Dask: placing stores on workers, and running tasks on them.

Only Dask's public interface is used. A task is pinned to the worker that has its store, so Dask
would wait for a lost worker for ever. The caller therefore checks on the workers while it waits.
"""

import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from gpugraph.backend.arguments import warn
from gpugraph.backend.settings import settings
from gpugraph.distributed import cluster
from gpugraph.distributed.store import (
    Allowance,
    Call,
    MissingStoreError,
    Reply,
    Step,
    Store,
    address_of_task,
    bytes_in,
    gpugraph_in_use,
    gpugraph_piece,
    gpugraph_step,
    this_process,
)

_SECONDS_BETWEEN_CHECKS = 0.5
_LARGEST_THROUGH_THE_SCHEDULER = 1 << 20  # bytes in a call

Stage = Sequence[Sequence[Step]]  # the steps of each rank, up to an exchange


class WorkerLostError(ConnectionError):
    """A worker has died, frozen or been restarted, and its stores are gone."""


@dataclass(frozen=True, eq=False)
class Seat:
    """A store on a worker."""

    name: str
    address: str
    device: str
    actor: Any


def _in_background(function: Callable[[], Any]) -> Future[Any]:
    """Call Dask on a thread that can be abandoned."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="gpugraph-dask", daemon=True).start()
    return outcome


class Seats:
    """The stores of one graph, by rank. Dask frees them when this object is deleted."""

    def __init__(self, client: Any, device: str | None) -> None:
        self._client, self._devices = cluster.connect(client, device)
        self._scheduler, self._kind = self._client.scheduler.address, cluster.kind_of(device)
        self._restarted: set[str] = set()
        self._keepers: dict[str, Any] = {}
        workers = self._workers()
        self.all = [
            self._seat(rank, address, workers) for rank, address in enumerate(self._devices)
        ]

    def __str__(self) -> str:
        count = len({seat.address for seat in self.all})
        devices = ", ".join(dict.fromkeys(seat.device for seat in self.all))
        return f"{count:,} worker{'s' * (count > 1)} ({devices})"

    def release(self) -> None:
        for seat in self.all:
            seat.actor.release()

    def replace_lost(self) -> None:
        """Give each lost store's rank a new, empty store on the worker that has the fewest."""
        if not self._workers():
            try:
                self._client.wait_for_workers(1, timeout=cluster.PATIENCE)
            except TimeoutError:
                raise ConnectionError(
                    f"all workers of the scheduler at {self._scheduler} are gone, and none has "
                    f"joined in {cluster.PATIENCE:g} s; start some, and call the function again"
                ) from None
        workers = self._workers()
        lost = [rank for rank, seat in enumerate(self.all) if self._is_lost(seat, workers)]
        for rank in lost:
            old = self.all[rank]
            used = [seat.address for seat in self.all if not self._is_lost(seat, workers)]
            address = min(sorted(workers), key=used.count)
            # A local worker uses the GPU that it is told to, so a new one takes over the old one's.
            self._devices.setdefault(address, old.device if address not in used else self._kind)
            old.actor.release()
            self._keepers.pop(old.name, None)
            self.all[rank] = self._seat(rank, address, workers)

    def run(self, stages: Sequence[Stage], epoch: int) -> list[Any]:
        """Run the stages in order, and return each rank's last result.

        The workers' errors and warnings are raised again in this process.
        """
        limits, futures = (settings.memory, settings.threads), list[Any]()
        calls = [
            [
                Call(seat.name, epoch, steps, *limits)
                for seat, steps in zip(self.all, stage, strict=True)
            ]
            for stage in stages
        ]
        self._require_connection()
        seats = list(self.all)
        running = _in_background(lambda: self._submitted(seats, calls, futures))
        try:
            while not wait([running], _SECONDS_BETWEEN_CHECKS).done:
                self._require_workers()
            if running.exception() is not None:
                self._require_workers()
        finally:
            if not running.done():
                _in_background(lambda: self._client.cancel(list(futures)))
        replies: list[Reply] = running.result()
        for reply in replies:
            self._raise_error_of(reply)
        for message in dict.fromkeys(text for reply in replies for text in reply.warnings):
            warn(message)
        return [reply.value for reply in replies]

    def _submitted(
        self, seats: list[Seat], stages: list[list[Call]], futures: list[Any]
    ) -> list[Reply]:
        """Send all stages as one graph, since the scheduler takes milliseconds for each graph."""
        from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
        from dask.task_spec import Task, TaskRef

        client, token, before = self._client, uuid.uuid4().hex, list[Any]()
        tasks: dict[Any, Any] = {}

        def add(rank: int, function: Any, *args: Any) -> Any:
            key = f"{function.__name__}-{token}", rank, len(tasks)
            tasks[key] = Task(key, function, *args)
            return TaskRef(key)

        for seat in seats:
            if seat.actor.status != "finished" and (error := seat.actor.exception()):
                raise error
            if seat.name not in self._keepers or self._keepers[seat.name].done():
                pinned = {"workers": [seat.address], "pure": False}
                self._keepers[seat.name] = client.submit(gpugraph_in_use, seat.name, **pinned)
        for calls in stages:
            now = []
            for rank, (seat, call) in enumerate(zip(seats, calls, strict=True)):
                if bytes_in(call) > _LARGEST_THROUGH_THE_SCHEDULER:
                    futures += client.scatter([call], workers=[seat.address], hash=False)
                    call = futures[-1]
                received = [
                    reply
                    if other == rank or len(seats) == 2
                    else add(other, gpugraph_piece, reply, rank)
                    for other, reply in enumerate(before)
                ]
                now.append(add(rank, gpugraph_step, rank, call, *received))
            before = now
        places = {"workers": partial(address_of_task, [seat.address for seat in seats])}
        graph = HighLevelGraph({token: MaterializedLayer(tasks, places)}, {token: set()})
        futures += (results := client.get(graph, [each.key for each in before], sync=False))
        return list(client.gather(results))

    def _raise_error_of(self, reply: Reply) -> None:
        seat = self.all[reply.rank]
        if isinstance(reply.error, MissingStoreError):
            self._restarted.add(seat.name)
            raise WorkerLostError(f"the worker at {seat.address} has been restarted")
        if isinstance(reply.error, MemoryError):
            raise MemoryError(f"on the worker at {seat.address}, {reply.error}")
        if reply.error is not None:
            raise reply.error

    def _seat(self, rank: int, address: str, workers: dict[str, Any]) -> Seat:
        about, name, device = workers[address], uuid.uuid4().hex, self._devices[address]
        neighbours = sum(each["host"] == about["host"] for each in workers.values())
        allowance = Allowance(about["nthreads"], about["memory_limit"], neighbours)
        args = name, rank, device, this_process(), allowance
        actor = self._client.submit(Store, *args, actor=True, pure=False, workers=[address])
        return Seat(name, address, device, actor)

    def _is_lost(self, seat: Seat, workers: dict[str, Any]) -> bool:
        return seat.address not in workers or seat.name in self._restarted

    def _workers(self) -> dict[str, Any]:
        """Return what the scheduler knows of each worker. Only it notices one that has frozen."""
        self._require_connection()
        asking = _in_background(lambda: self._client.scheduler_info(n_workers=-1))
        try:
            return dict(asking.result(cluster.PATIENCE)["workers"])
        except (OSError, KeyError):
            raise self._no_scheduler() from None

    def _require_workers(self) -> None:
        workers = self._workers()
        for seat in self.all:
            if self._is_lost(seat, workers):
                raise WorkerLostError(f"the worker at {seat.address} was lost")

    def _require_connection(self) -> None:
        if self._client.status != "running":
            raise self._no_scheduler()

    def _no_scheduler(self) -> ConnectionError:
        return ConnectionError(
            f"the connection to the scheduler at {self._scheduler} is closed or does not answer; "
            "reconnect, and read or partition the graph again"
        )
