"""The process-wide thread count and memory budget."""

import os
import re
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from gpugraph.backend.arguments import check_integer

_PREFIXES = ("", "K", "M", "G", "T")


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass
class Settings:
    threads: int
    memory: int | None  # None: whatever the device has free


settings = Settings(threads=_usable_cores(), memory=None)


def config(
    *, threads: int | None = None, memory: int | str | None = None
) -> AbstractContextManager[object]:
    """Set the number of CPU threads and the memory budget, for good or for a `with` block.

    Parameters
    ----------
    threads
        Threads for CPU kernels and file parsing. Initially every core that the process may use.
    memory
        The most that one call may allocate on its device, in bytes or as text such as `"8GB"`.
        Initially whatever the device has free. Batches shrink to fit; a job that cannot fit
        raises `MemoryError` before it starts.

    Examples
    --------
    >>> with gg.config(threads=1, memory="200MB"):
    ...     gg.grid_graph(3, 3).n_edges
    12
    """
    changes = {}
    if threads is not None:
        changes["threads"] = check_integer("threads", threads, minimum=1)
    if memory is not None:
        changes["memory"] = _parse_bytes(memory)
    undo = ExitStack()
    for name, value in changes.items():
        undo.callback(setattr, settings, name, getattr(settings, name))
        setattr(settings, name, value)
    return undo


def _parse_bytes(memory: int | str) -> int:
    if not isinstance(memory, str):
        return check_integer("memory", memory, minimum=1)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", memory.strip().upper())
    if match is None:
        raise ValueError(f"memory={memory!r} is not a size; give bytes or text such as '8GB'")
    unit = (1024 if match[3] else 1000) ** _PREFIXES.index(match[2] or "")
    return check_integer("memory", int(float(match[1]) * unit), minimum=1)


def format_bytes(count: float) -> str:
    power = sum(count >= 1000**power for power in range(1, len(_PREFIXES)))
    return f"{count / 1000**power:,.1f} {_PREFIXES[power]}B"
