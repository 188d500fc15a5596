"""Where a call spends its time, on the device and on the host."""

import cProfile
import pstats
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpugraph as gg
from benchmarks.setting import Skipped, torch_on

_SHOWN = 12


def _on_the_device(call: Callable[[], Any]) -> list[str]:
    """PyTorch's profiler sees every kernel of the process, CuPy's and ours included."""
    try:
        profiler = torch_on("cuda").profiler
    except (ModuleNotFoundError, Skipped) as reason:
        return [f"kernels were not timed: {reason}"]
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as trace:
        call()
        gg.synchronize()
    kernels = [
        (event.self_device_time_total / 1e3, event.count, event.key[:60])
        for event in trace.key_averages()
        if event.self_device_time_total
    ]
    total = sum(each[0] for each in kernels), sum(each[1] for each in kernels), "all kernels"
    return _lines([total, *kernels])


def _on_the_host(call: Callable[[], Any]) -> list[str]:
    """Waiting for the device counts as the time of the function that waits."""
    with cProfile.Profile() as trace:
        call()
        gg.synchronize()
    functions: dict[Any, Any] = vars(pstats.Stats(trace))["stats"]
    return _lines(
        [
            (1e3 * own_seconds, calls, f"{Path(file).name}: {name}".removeprefix("~: ")[:60])
            for (file, _, name), (calls, _, own_seconds, *_) in functions.items()
        ]
    )


def _lines(entries: list[tuple[float, int, str]]) -> list[str]:
    longest = sorted(entries, reverse=True)[:_SHOWN]
    return [f"{milliseconds:.3f} ms, {count} x {name}" for milliseconds, count, name in longest]


def profile(call: Callable[[], Any]) -> dict[str, list[str]]:
    return {"host": _on_the_host(call), "device": _on_the_device(call)}
