"""The `gpugraph bench` command."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import gpugraph as gg
from gpugraph.backend import HOST, Backend, backend_named
from gpugraph.backend.settings import format_bytes, settings
from gpugraph.bench.bandwidth import copy_bandwidth
from gpugraph.bench.jobs import DEFAULT, JOBS, chosen_jobs
from gpugraph.bench.measure import Measurement, Skip, measure
from gpugraph.bench.record import describe_machine, write_record
from gpugraph.bench.table import Table, notes
from gpugraph.bench.timing import busy_cores
from gpugraph.cli.app import command, worded_for
from gpugraph.cli.graph_input import GRAPH_HELP, GraphInput, check_output
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.graph.build import real_dtype

_DEFAULT_SCALES = "16,18,20"
_FEWEST_BUSY_CORES = 0.5
_SCALES = range(2, 31)
_SCALES_HELP = (
    "The scales of the R-MAT graphs to generate when no file is given, such as 22 or 16-20. Scale "
    f"N has 2^N nodes, and draws 16 edges per node. Default: {_DEFAULT_SCALES}."
)
_JOBS_HELP = (
    f"The jobs to run, separated by commas, or 'all'. 'default' stands for {', '.join(DEFAULT)}. "
    f"The others are {', '.join(job for job in JOBS if job not in DEFAULT)}."
)
_DEVICE_HELP = (
    "The GPU to compare with the CPU: cuda or cuda:N. Pass cpu to measure only the CPU. "
    "Default: GPUGRAPH_DEVICE if set, else a GPU if there is one."
)

_show = partial(print, flush=True)


@command()
def bench(
    given: GraphInput,
    graph: Annotated[Path | None, typer.Argument(help=GRAPH_HELP, show_default=False)] = None,
    scales: Annotated[str | None, typer.Option(help=_SCALES_HELP, show_default=False)] = None,
    jobs: Annotated[str, typer.Option(help=_JOBS_HELP)] = "default",
    json_file: Annotated[
        Path | None,
        typer.Option("--json", help="Save results and machine details as JSON.", metavar="FILE"),
    ] = None,
    plot: Annotated[Path | None, plot_option("the times, or the speed at each scale")] = None,
    peers: Annotated[
        bool, typer.Option(help="Also time the other libraries that are installed.")
    ] = True,
    device: Annotated[
        str | None, typer.Option(help=_DEVICE_HELP, rich_help_panel="Machine", show_default=False)
    ] = None,
) -> None:
    """Measure speed and memory use on this machine, and check the results.

    Each job runs on the CPU, and also on a GPU if there is one. Pass a graph file
    to measure your own graph. Otherwise, random R-MAT graphs are generated.
    """
    chosen = chosen_jobs(jobs.replace(",", " ").split())
    if json_file is not None:
        check_output(json_file, (".json",), *([graph] if graph else []))
    if graph is not None and scales is not None:
        raise ValueError("pass a graph file or --scales, but not both")
    backends = _backends(device)
    if graph is None:
        graphs = _generated(given, _DEFAULT_SCALES if scales is None else scales)
    else:
        graphs = iter([(graph.name, _read(given, graph))])

    if (busy := busy_cores()) > max(_FEWEST_BUSY_CORES, settings.threads / 10):
        print(
            f"warning: other programs are keeping {busy:.1f} of the {settings.threads} cores "
            "busy, so the times will be too long and will vary",
            file=sys.stderr,
        )
    bandwidths = {backend: copy_bandwidth(backend) for backend in backends}
    machine = describe_machine(bandwidths)
    machine["busy_cores"] = busy
    for name, about in machine["devices"].items():
        threads = f", {settings.threads} threads" * (name == HOST.name)
        speed = format_bytes(about["copy_bytes_per_second"])
        _show(f"{name}: {about['model']}{threads}, copies {speed}/s")
    outcomes: list[Measurement | Skip] = []
    finished = False
    try:
        _run_jobs(graphs, chosen, bandwidths, peers, outcomes)
        finished = True
    finally:  # save the measurements so far, even after Ctrl-C or an error
        rows = [row for row in outcomes if isinstance(row, Measurement)]
        if outcomes and json_file is not None:
            write_record(json_file, machine, outcomes, finished)
            print(f"wrote {json_file}", file=sys.stderr)
        if rows:
            save_plot(plot, partial(_draw, rows))
            _show(f"\n{notes(rows)}")
    if not rows:
        raise RuntimeError("nothing was measured; each job was skipped for the reason above")
    if wrong := [f"{row.job} on {row.device} ({row.graph})" for row in rows if row.problem]:
        raise RuntimeError(f"these results failed their check: {', '.join(wrong)}")


def _draw(rows: list[Measurement], ax: Any) -> None:
    from gpugraph.bench import chart  # imported late, because it loads scikit-learn

    chart.draw(rows, ax)


def _backends(device: str | None) -> list[Backend]:
    if device is not None or os.environ.get("GPUGRAPH_DEVICE"):
        return list(dict.fromkeys([HOST, backend_named(device)]))
    try:
        return [HOST, backend_named("cuda")]
    except RuntimeError as reason:
        _show(f"no GPU: {reason}")
        return [HOST]


def _read(given: GraphInput, path: Path) -> gg.Graph:
    g = replace(given, device=HOST.name).read(path, sys.stderr).graph
    if g.n_edges == 0:
        raise ValueError(f"{path} has no edges, so there is nothing to measure")
    return g


def _generated(given: GraphInput, scales: str) -> Iterator[tuple[str, gg.Graph | MemoryError]]:
    """Check the arguments now, and return an iterator that generates one graph at a time.

    A graph that does not fit in memory is replaced by its `MemoryError`.
    """
    for_files = replace(given, directed=None, dtype=None, threads=None, memory=None)
    if for_files != GraphInput():
        raise ValueError("a flag for reading a graph needs a file; name a file, or remove the flag")
    rmat = partial(gg.rmat, directed=bool(given.directed), dtype=real_dtype(given.dtype), seed=0)

    def generate(scale: int) -> tuple[str, gg.Graph | MemoryError]:
        try:
            return f"rmat{scale}", rmat(scale, device=HOST.name)
        except MemoryError as refusal:
            return f"rmat{scale}", refusal

    return map(generate, _parse_scales(scales))


def _parse_scales(text: str) -> list[int]:
    scales: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part.strip())
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not _SCALES[0] <= low <= high <= _SCALES[-1]:
            raise ValueError(
                f"--scales takes numbers from {_SCALES[0]} to {_SCALES[-1]}, as in 20, 16-20 or "
                f"16,20, but not {text!r}"
            )
        scales.update(range(low, high + 1))
    return sorted(scales)


def _run_jobs(
    graphs: Iterator[tuple[str, gg.Graph | MemoryError]],
    jobs: list[str],
    bandwidths: dict[Backend, float],
    peers: bool,
    outcomes: list[Measurement | Skip],
) -> None:
    """Run each job on each graph. Print each outcome and append it to `outcomes` at once."""
    table = Table([backend.name for backend in bandwidths])
    for name, g in graphs:
        if isinstance(g, MemoryError):
            outcomes.append(Skip(name, None, None, worded_for(["bench"], g)))
            _show(f"\n{name}\n{table.line(outcomes[-1])}")
            continue
        _show(f"\n{name}: {g.n_nodes:,} nodes, {g.n_edges:,} edges\n{table.heading()}")
        for job in jobs:
            for outcome in measure(name, g, job, bandwidths, peers):
                if isinstance(outcome, Skip):
                    outcome = replace(outcome, reason=worded_for(["bench"], outcome.reason))
                outcomes.append(outcome)
                _show(table.line(outcome))
        del g  # free this graph before the next one is generated
