"""`gpugraph warmup`."""

import io
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import numpy as np
import typer

import gpugraph as gg
from gpugraph.backend.progress import progress_bar
from gpugraph.cli import main
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import Device, Threads

_NODES = 200
# The kernels depend on whether a graph has weights, and on how its ids are looked up.
_GRAPHS = "plain.csv", "weighted.csv"
_ON_GRAPHS = (
    "info {}",
    "features {} -o out.csv",
    "features {} --directed -o out.csv",
    "features {} --features default,betweenness,graphlets --sample 64 -o out.csv",
    "features {} --features closeness --sample 64 -o out.csv",
    "embed {} --walks-per-node 1 -o out.csv",
    "embed {} --method prone -o out.csv",
    "embed {} --method fastrp -o out.csv",
    "spectrum {} -k 8",
    "cluster {} -o out.csv",
    "cluster {} -k 2 -o out.csv",
    "links {} -o out.csv",
    "links {} --evaluate",
    "links {} --bipartite -o out.csv",
)
_ON_SAMPLES = (
    "classify plain.csv --features samples.csv --labels samples.csv --max-epochs 2 -o out.csv",
    "reduce samples.csv --method tsne -o out.csv",
    "reduce samples.csv --method umap -o out.csv",
)


@command()
def warmup(
    device: Device = None,
    dtype: Annotated[
        Literal["float64", "float32"], typer.Option(help="The type of the graphs to prepare for.")
    ] = "float64",
    threads: Threads = None,
) -> None:
    """Compile the kernels of the usual jobs, so that their first runs are fast.

    Run it when you build a container image. The kernels are kept beside the
    package, or in NUMBA_CACHE_DIR and CUPY_CACHE_DIR. They suit only the kind of
    processor or GPU that compiled them.
    """
    start, jobs = time.perf_counter(), dict(typical_runs(device, dtype))
    with (
        gg.config(threads=threads),
        progress_bar(sys.stderr.isatty(), len(jobs), "compiling", " jobs") as advance,
        TemporaryDirectory() as folder,
        chdir(folder),
    ):
        write_inputs()
        for job in jobs.values():
            job()
            advance(1)
    print(f"{len(jobs)} jobs are ready, after {time.perf_counter() - start:.0f} s", file=sys.stderr)


def typical_runs(device: str | None, dtype: str) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the name of each job, and a function that runs it on the files of `write_inputs`."""
    where = [] if device is None else ["--device", device]
    for line in (each.format(graph) for each in _ON_GRAPHS for graph in _GRAPHS):
        yield line, partial(_run_quietly, [*shlex.split(line), "--dtype", dtype, *where])
    for line in _ON_SAMPLES:
        yield line, partial(_run_quietly, [*shlex.split(line), *where])


def _run_quietly(words: list[str]) -> None:
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            main(words)
    except SystemExit as end:
        if end.code:
            raise


def write_inputs() -> None:
    """Write two small graphs and a table of samples into the current folder."""
    random, rows = np.random.default_rng(0), np.arange(_NODES)
    steps = np.column_stack([np.ones_like(rows), 2 + rows % 3, random.integers(5, 50, _NODES)])
    ends = np.column_stack([np.repeat(rows, 3), ((rows[:, None] + steps) % _NODES).ravel()])
    weighted = np.column_stack([ends, random.integers(1, 9, len(ends))])
    samples = np.column_stack([rows, rows % 2, random.integers(99, size=(_NODES, 8))])
    save = partial(np.savetxt, delimiter=",", comments="")
    save("plain.csv", ends, "%d", header="source,target")
    save("weighted.csv", weighted, "n%d,n%d,%d", header="source,target,weight")
    save("samples.csv", samples, "%d", header="node,label,a,b,c,d,e,f,g,h")
