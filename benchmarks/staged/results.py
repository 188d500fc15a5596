"""The file of results: a JSON object on each line, appended as soon as it is known.

Each has a `kind` and a `name`, and the `time`, `commit` and `card` of its run.

| Kind | Name | Holds |
|---|---|---|
| `job` | A step, test file, benchmark job or race | Its `status`, `seconds` and a `detail` |
| `tests` | A test file | The counts `passed` and `skipped`, and the names of those `failed` |
| `row` | A benchmark job, and the row's place in it | The `row` of the table |
| `race` | A race of variants | The `milliseconds` of each |
| `profile` | As the row, which missed its target | The time spent on the `device` and the `host` |

Each also has the `files` that they depend on, and the fingerprint of that `code`.
"""

import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.staged import ROOT
from benchmarks.staged.versions import fingerprint

COMMITTED = ROOT / "benchmarks" / "gpu_results.jsonl"
_VARIABLE = "GPUGRAPH_STAGED_RUN"

Record = dict[str, Any]


def is_fresh(record: Record) -> bool:
    return record["code"] == fingerprint(record["files"])


class Results:
    def __init__(self, path: Path, stamp: Mapping[str, str] | None = None) -> None:
        """`stamp` holds the commit and the card of what will be appended."""
        self.path, self.stamp = path, dict(stamp or {})

    def append(self, kind: str, name: str, files: list[str], **content: Any) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        record = {"kind": kind, "name": name, "time": time, **self.stamp, **content}
        record |= {"code": fingerprint(files), "files": files}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # One unbuffered write, so that a kill or another process cannot split the line.
        with self.path.open("ab", buffering=0) as file:
            file.write(f"{json.dumps(record)}\n".encode())

    def _all(self) -> list[Record]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return sorted(map(json.loads, lines), key=lambda record: record["time"])

    def latest(self, kind: str) -> dict[str, Record]:
        """The newest record of each name."""
        return {record["name"]: record for record in self._all() if record["kind"] == kind}

    def rows_of(self, job: str) -> list[Record]:
        rows = self.latest("row")
        names = [name for name in rows if name.rpartition(" ")[0] == job]
        return [rows[name] for name in sorted(names, key=lambda name: int(name.split()[-1]))]

    def misses_of(self, job: str) -> dict[str, Record]:
        """The rows in which the present code misses its target."""
        missed = (each for each in self.rows_of(job) if each["row"]["met"] is False)
        return {record["name"]: record for record in missed if is_fresh(record)}

    def drop_superseded(self) -> None:
        """Earlier runs stay in git's history."""
        newest = {(record["kind"], record["name"]): record for record in self._all()}
        self.path.write_text("".join(f"{json.dumps(newest[key])}\n" for key in sorted(newest)))


def describe_run(results: Results, test_seconds: float) -> dict[str, str]:
    """The environment variable that lets a child process append to `results`."""
    return {_VARIABLE: json.dumps([str(results.path), results.stamp, test_seconds])}


def given_run() -> tuple[Results, float]:
    """What the parent process passed to `describe_run`."""
    path, stamp, test_seconds = json.loads(os.environ[_VARIABLE])
    return Results(Path(path), stamp), test_seconds
