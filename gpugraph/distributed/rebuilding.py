"""Building a lost block again from the part files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpugraph.backend import Backend
from gpugraph.distributed.parts import Options, Parts
from gpugraph.graph import Graph


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Origin:
    """What a worker must know to build any block by itself. `stamps` has the parts in order."""

    stamps: Mapping[Path, tuple[int, int]]
    options: Options
    ids: Any
    directed: bool
    weighted: bool
    slices: list[slice]


def rebuild_block(backend: Backend, origin: Origin, numbers: range) -> Graph:
    """Read all parts, one at a time, and keep the edges of the slices `numbers`."""
    kept: dict[int, dict[Any, Any]] = {number: {} for number in numbers}
    parts = Parts(backend, {}, origin.options)
    parts.encode(origin.ids)
    for place, (path, stamp) in enumerate(origin.stamps.items()):
        if not path.exists() or stamp_of(path) != stamp:
            fate, kind = (
                ("changed", OSError) if path.exists() else ("been deleted", FileNotFoundError)
            )
            raise kind(
                f"a worker was lost, and its block cannot be built again, since {path} has {fate} "
                "since the graph was read; restore it, or read the graph again"
            )
        parts.add(place, path)
        parts.address(origin.slices, origin.directed)
        for number, edges in kept.items():
            edges |= parts.hand_over([number])[0]
        parts.hand_over(range(len(origin.slices)))
    for number in numbers:
        parts.build_slice([kept.pop(number)], number, origin.weighted)
    return parts.block(slice(origin.slices[numbers[0]].start, origin.slices[numbers[-1]].stop))
