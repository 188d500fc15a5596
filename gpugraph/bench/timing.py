"""Timing calls against each other."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import synchronize

# Idle OpenMP and BLAS threads spin for about this long, and would slow whoever runs next.
_SETTLING_SECONDS = 0.15


@dataclass(frozen=True, eq=False)
class Timed:
    seconds: float
    result: Any


def race(*calls: Callable[[], Any], repeats: int = 5, warm_up: bool = True) -> list[Timed]:
    """Each call's best time and last result. They take turns, so drift affects all alike."""
    best = [float("inf")] * len(calls)
    results = [call() if warm_up else None for call in calls]
    for _ in range(repeats):
        for i, call in enumerate(calls):
            results[i] = None
            synchronize()
            time.sleep(_SETTLING_SECONDS)
            start = time.perf_counter()
            results[i] = call()
            synchronize()
            best[i] = min(best[i], time.perf_counter() - start)
    return [Timed(seconds, result) for seconds, result in zip(best, results, strict=True)]
