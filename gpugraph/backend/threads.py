"""The thread pool behind CPU kernels and file parsing."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from gpugraph.backend.settings import settings

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="gpugraph")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(
    task: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """Apply `task` to each item, drawing items only as threads fall idle.

    The calling thread works too, so Ctrl-C is seen between two tasks. Of several failures, the
    one of the earliest item is raised.
    """
    threads = min(threads or settings.threads, settings.threads)
    if threads == 1:
        return [task(item) for item in items]
    queue, lock, stop = enumerate(items), threading.Lock(), threading.Event()
    results: dict[int, Result] = {}
    failures: dict[float, Exception] = {}

    def work() -> None:
        while not stop.is_set():
            position = float("inf")
            try:
                with lock:
                    entry = next(queue, None)
                if entry is None:
                    return
                position = entry[0]
                results[entry[0]] = task(entry[1])
            except Exception as failure:
                failures[position] = failure
                stop.set()

    job = [work]
    others = [_pool(settings.threads - 1).submit(lambda: job[0]()) for _ in range(threads - 1)]
    try:
        work()
    except BaseException:
        stop.set()
        raise
    finally:
        wait([other for other in others if not other.cancel()])
        # A cancelled job stays queued for a while, and must not keep the task's arrays alive.
        job.clear()
    if failures:
        raise failures[min(failures)]
    return [results[position] for position in range(len(results))]
