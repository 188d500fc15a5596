"""Timing calls against each other."""

import sys
import time
from collections.abc import Callable
from typing import Any

from numba.core.event import install_recorder

from gpugraph.backend import synchronize
from gpugraph.bench.timing import Timed

# Idle OpenMP and BLAS threads spin for about this long, and would slow whoever runs next.
SETTLING_SECONDS = 0.15

# Each is given the first call of every race, which is gpugraph's.
observers: list[Callable[[Callable[[], Any]], object]] = []


def _once(call: Callable[[], Any]) -> Timed:
    synchronize()
    time.sleep(SETTLING_SECONDS)
    tracer = sys.gettrace()
    sys.settrace(None)  # or it would be timed too
    try:
        start = time.perf_counter()
        result = call()
        synchronize()
        return Timed(time.perf_counter() - start, result)
    finally:
        sys.settrace(tracer)


def _without_compiling(call: Callable[[], Any]) -> Timed:
    """A warm-up on a smaller input may have missed a CPU kernel."""
    with install_recorder("numba:compile") as compiled:
        timed = _once(call)
    if not compiled.buffer:
        return timed
    del timed
    return _once(call)


def race(*calls: Callable[[], Any], repeats: int = 5, warm_up: bool = True) -> list[Timed]:
    """Each call's best time and last result. They take turns, so drift affects all alike."""
    for observe in observers:
        observe(calls[0])
    best = [float("inf")] * len(calls)
    results = [call() if warm_up else None for call in calls]
    for _ in range(repeats):
        for i, call in enumerate(calls):
            results[i] = None
            timed = _without_compiling(call)
            best[i], results[i] = min(best[i], timed.seconds), timed.result
            del timed
    return [Timed(seconds, result) for seconds, result in zip(best, results, strict=True)]
