"""Timing a call on a device."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Backend
from gpugraph.backend.settings import settings
from gpugraph.graph import Graph

_MOST_CALLS, _ENOUGH_SECONDS = 5, 1.0
_LISTENING_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class Timed:
    """The time that a call took, and its result."""

    seconds: float
    result: Any
    slowest: float | None = None  # of several calls


def timed(backend: Backend, call: Callable[[], Any]) -> Timed:
    """Time one call. The device is synchronised before and after it, so queued work counts."""
    with backend.active():
        backend.synchronize()
        start = time.perf_counter()
        result = call()
        backend.synchronize()
        return Timed(time.perf_counter() - start, result)


def best_time(backend: Backend, call: Callable[[], Any]) -> Timed:
    """Repeat a call, and return its best and slowest times with its last result.

    It makes five calls, but stops earlier once two or more have taken a second in all.
    """
    times: list[float] = []
    while True:
        last = timed(backend, call)
        times.append(last.seconds)
        if len(times) == _MOST_CALLS or (times[1:] and sum(times) >= _ENOUGH_SECONDS):
            return Timed(min(times), last.result, max(times) if times[1:] else None)
        del last  # otherwise this result would add to the next call's peak memory


def busy_cores() -> float:
    """Return how many of the cores that our threads need are kept busy by other programs."""
    import psutil

    cores = psutil.cpu_count() or 1
    used = psutil.cpu_percent(_LISTENING_SECONDS) / 100 * cores
    return max(used - max(cores - settings.threads, 0), 0.0)


def unprepared(g: Graph) -> Graph:
    """Return `g` without its caches, so that a timed call also pays for filling them."""
    return type(g)(g.storage.to(g.storage.backend))
