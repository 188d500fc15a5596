"""Compiling, in other processes, the CPU kernels that are about to be needed.

Numba compiles on one core, and learns of a kernel only when it is launched. So `kernel_runs.json`
lists the kernels that typical runs launch. When a kernel is missing from the disk cache, worker
processes compile those that always follow it, into the same cache. The list only saves time: a
kernel that it lacks or names wrongly is compiled at its launch. `make kernel-runs` records it.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from gpugraph.backend.limits import memory_left
from gpugraph.backend.settings import settings
from gpugraph.backend.threads import leave_if_interrupted

RUNS_FILE = Path(__file__).with_name("kernel_runs.json")
command_line: ContextVar[Sequence[str]] = ContextVar("command_line", default=())

_MOST_WORKERS, _BYTES_PER_WORKER = 15, 1 << 29
_IDLE_SECONDS, _POLL_SECONDS = 5.0, 0.05
_WORKER = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from gpugraph.backend.cpu_compiler import serve; serve()"
)


@cache
def _runs() -> dict[str, list[str]]:
    stored = json.loads(RUNS_FILE.read_text())
    return {
        name: [stored["kernels"][int(place)] for place in places.split()]
        for name, places in stored["runs"].items()
    }


def save_runs(runs: dict[str, list[str]], path: Path) -> None:
    kernels = sorted({entry for run in runs.values() for entry in run})
    places = {entry: str(place) for place, entry in enumerate(kernels)}
    listed = {name: " ".join(places[entry] for entry in run) for name, run in runs.items()}
    path.write_text(json.dumps({"kernels": kernels, "runs": listed}, indent=0) + "\n")


def followers(entry: str) -> list[str]:
    """Return the kernels that come after `entry` in all the runs that this one may be."""
    runs = {name: run for name, run in _runs().items() if entry in run}
    best = max(map(_likeness, runs), default=0)
    rests = [run[run.index(entry) + 1 :] for name, run in runs.items() if _likeness(name) == best]
    return [each for rest in rests[:1] for each in rest if all(each in other for other in rests)]


def _likeness(name: str) -> int:
    """Rate how much a recorded command line resembles that of this process, if it has one."""
    words, typed = name.split(), command_line.get()
    if words[0] not in typed:
        return 0
    return 100 + sum(1 if word in typed else -1 for word in words if "." not in word)


class _Workers:
    """The worker processes, each fed by a thread. They end when they have been idle for a while."""

    def __init__(self) -> None:
        self._change = threading.Condition()
        self._known: dict[str, Future[None]] = {}
        self._waiting: list[str] = []
        self._processes: list[Any] = []

    def add(self, entries: list[str], folder: str) -> None:
        """Queue the kernels. Workers take the last first, and so meet this process halfway."""
        with self._change:
            fresh = [entry for entry in entries if entry not in self._known]
            self._known |= {entry: Future() for entry in fresh}
            self._waiting[:0] = fresh
            self._change.notify_all()
            wanted = min(settings.threads - 1, len(self._waiting) // 2, _MOST_WORKERS)
            wanted = min(wanted, memory_left()[0] // _BYTES_PER_WORKER)
            with suppress(OSError, RuntimeError):  # the system allows no more processes or threads
                while len(self._processes) < wanted:
                    self._start(folder)

    def _start(self, folder: str) -> None:
        process = subprocess.Popen(
            [sys.executable, "-c", _WORKER, *sys.path],
            env=os.environ | {"NUMBA_CACHE_DIR": folder, "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._processes.append(process)
        threading.Thread(target=self._feed, args=[process], daemon=True).start()

    def _feed(self, process: Any) -> None:
        with suppress(OSError), process:
            is_ready = process.stdout.readline()
            while is_ready and (entry := self._next()):
                try:
                    process.stdin.write(f"{entry}\n".encode())
                    is_ready = process.stdout.readline()
                finally:
                    self._known[entry].set_result(None)
        with self._change:
            self._processes.remove(process)

    def _next(self) -> str | None:
        with self._change:
            if not self._change.wait_for(lambda: self._waiting, _IDLE_SECONDS):
                return None
            entry = self._waiting.pop()
            self._known[entry].set_running_or_notify_cancel()
            return entry

    def claim(self, entry: str) -> None:
        """Keep the workers from starting on `entry`, and wait for one that has started."""
        with self._change:
            future = self._known.setdefault(entry, Future())
            if entry in self._waiting:
                self._waiting.remove(entry)
        while future.running():
            wait([future], _POLL_SECONDS)
            leave_if_interrupted()

    def stop(self) -> None:
        with self._change:
            self._waiting.clear()
            for process in self._processes:
                process.kill()


@cache
def workers() -> _Workers:
    atexit.register(lambda: workers().stop())
    return _Workers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=workers.cache_clear)  # they belong to the parent
