"""Child processes that end at a time limit, together with all that they started."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

from benchmarks.staged import ROOT

SKIPPED = 77  # the exit status of a child that cannot do its work on this machine


@dataclass(frozen=True)
class Outcome:
    status: str  # "ok", "skipped", "failed", "crashed" or "timed out"
    seconds: float
    output: str

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2][:300]


def run_limited(command: Sequence[str], environment: Mapping[str, str], seconds: float) -> Outcome:
    start = time.monotonic()
    # A file and not a pipe, which a grandchild that hangs would keep open.
    with TemporaryFile("w+", errors="replace") as output:
        child = subprocess.Popen(
            command,
            cwd=ROOT,
            env=environment,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            code = child.wait(seconds)
            status = "crashed" if code < 0 else {0: "ok", SKIPPED: "skipped"}.get(code, "failed")
        except subprocess.TimeoutExpired:
            status = "timed out"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        output.seek(0)
        return Outcome(status, time.monotonic() - start, output.read())
