"""The JSON file of `gpugraph bench --json`, which holds the measurements and the machine."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gpugraph
from gpugraph.backend import Backend
from gpugraph.backend.files import open_output
from gpugraph.backend.settings import settings
from gpugraph.bench.measure import Measurement, Skip


def describe_machine(bandwidths: Mapping[Backend, float | None]) -> dict[str, Any]:
    """Return the system, settings, devices and package versions as a dictionary for JSON."""
    return {
        "system": platform.platform(),
        "threads": settings.threads,
        "memory_budget": settings.memory,
        "devices": {
            backend.name: {
                **backend.description(),
                "free_bytes": backend.free_memory(),
                "copy_bytes_per_second": bandwidth,
            }
            for backend, bandwidth in bandwidths.items()
        },
        "versions": {
            "gpugraph": gpugraph.__version__,
            "python": platform.python_version(),
            **{package: version(package) for package in ("numpy", "scipy", "numba", "pyarrow")},
        },
    }


def write_record(
    path: Path, machine: dict[str, Any], outcomes: Sequence[Measurement | Skip], finished: bool
) -> None:
    """Write the outcomes as JSON. `finished` is False if the run was cut short."""
    record = {
        "machine": machine,
        "finished": finished,
        "rows": [asdict(row) for row in outcomes if isinstance(row, Measurement)],
        "skipped": [asdict(row) for row in outcomes if isinstance(row, Skip)],
    }
    with open_output(path) as stream:
        stream.write(f"{json.dumps(record, indent=2)}\n".encode())
