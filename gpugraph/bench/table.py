"""The text table that `gpugraph bench` prints."""

from collections.abc import Sequence

from gpugraph.backend.settings import format_bytes
from gpugraph.bench.measure import Measurement, Skip

_WIDTHS = {
    "first": 8,
    "warm": 8,
    "spread": 6,
    "vs cpu": 7,
    "to device": 9,
    "to host": 8,
    "edges/s": 8,
    "peak": 9,
    "bandwidth": 9,
}
_GPU_ONLY = ("vs cpu", "to device", "to host")


class Table:
    """A formatter with fixed column widths, so that each row can be printed once it is measured."""

    def __init__(self, devices: Sequence[str]) -> None:
        self._device_width = max(map(len, ["device", *devices]))
        self._columns = [name for name in _WIDTHS if len(devices) > 1 or name not in _GPU_ONLY]

    def heading(self) -> str:
        return self._line("job", "device", {name: name for name in _WIDTHS}, "check")

    def line(self, row: Measurement | Skip) -> str:
        if isinstance(row, Skip):
            start = self._start(row.job, row.device or "") if row.job else " "
            return f"{start} skipped: {row.reason}"
        cells = {
            "first": _duration(row.first_seconds),
            "warm": _duration(row.warm_seconds),
            "spread": ""
            if row.slowest_seconds is None
            else f"{row.slowest_seconds / row.warm_seconds - 1:.0%}",
            "vs cpu": "" if row.speedup is None else f"{_digits(row.speedup)}x",
            "to device": _duration(row.to_device_seconds),
            "to host": _duration(row.to_host_seconds),
            "edges/s": _count(row.edges_per_second),
            "peak": "" if row.peak_bytes is None else format_bytes(row.peak_bytes),
            "bandwidth": "" if row.bandwidth_share is None else f"{row.bandwidth_share:.0%}",
        }
        verdict = f"= {row.compared_with}" if row.compared_with else "ok"
        if row.problem:
            verdict = f"{'MISMATCH' if row.compared_with else 'WRONG'}: {row.problem}"
        lines = [self._line(row.job, row.device, cells, verdict)]
        for peer, seconds in row.peer_seconds.items():
            before_warm = len(self._start("", "")) + 1 + _WIDTHS["first"]
            time, ratio = (
                _duration(seconds).rjust(_WIDTHS["warm"]),
                _digits(seconds / row.warm_seconds),
            )
            lines.append(f"{f'    {peer}':<{before_warm}} {time}  {ratio} times as long")
        lines += [f"    {peer} failed: {error}" for peer, error in row.peer_failures.items()]
        return "\n".join(lines)

    def _start(self, job: str, device: str) -> str:
        return f"  {job:<11} {device:<{self._device_width}}"

    def _line(self, job: str, device: str, cells: dict[str, str], verdict: str) -> str:
        figures = " ".join(cells[name].rjust(_WIDTHS[name]) for name in self._columns)
        return f"{self._start(job, device)} {figures}  {verdict}"


def notes(rows: Sequence[Measurement]) -> str:
    """Return the text below the table, which explains the columns and the checks."""
    lines = [
        "first: the first call, which also compiles or loads kernels. warm: the best later call.",
        "spread: how much longer the slowest warm call took. Indented rows are other libraries.",
        "peak: the peak resident memory of the process, or the size of the GPU's memory pool.",
        "bandwidth: the job's minimum memory traffic per second, relative to a plain copy.",
    ]
    for title, compared in (("Checked on one device:", False), ("Compared with the cpu:", True)):
        ways = {row.job: row.check for row in rows if bool(row.compared_with) == compared}
        lines += [title] * bool(ways) + [f"  {job:<11} {way}" for job, way in ways.items()]
    return "\n".join(lines)


def _digits(figure: float) -> str:
    """Format a figure with two decimals below 10, one below 100, and none from 100 up."""
    return f"{figure:,.{(figure < 9.995) + (figure < 99.95)}f}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{_digits(seconds)} s" if seconds >= 1 else f"{_digits(1000 * seconds)} ms"


def _count(count: float) -> str:
    power = sum(count >= 1000**power for power in (1, 2, 3))
    return f"{_digits(count / 1000**power)} {' kMG'[power]}"
