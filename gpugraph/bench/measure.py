"""Running one job on each device in turn, and checking the results."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from gpugraph.backend import HOST, Backend, move
from gpugraph.bench.bandwidth import product_traffic
from gpugraph.bench.checks import WrongResult
from gpugraph.bench.job import Job
from gpugraph.bench.jobs import JOBS
from gpugraph.bench.peers import installed_peers
from gpugraph.bench.timing import best_time, timed, unprepared
from gpugraph.graph import Graph
from gpugraph.graph.requirements import DirectedError, NegativeWeightError

_REFUSALS = (MemoryError, DirectedError, NegativeWeightError)


@dataclass(frozen=True)
class Measurement:
    """One row of the table and of the JSON file. A field that does not apply is None."""

    graph: str
    n_nodes: int
    n_edges: int
    directed: bool
    weighted: bool
    dtype: str
    job: str
    device: str
    first_seconds: float
    warm_seconds: float
    slowest_seconds: float | None
    to_device_seconds: float | None
    to_host_seconds: float | None
    speedup: float | None
    edges_per_second: float
    peak_bytes: int | None
    traffic_bytes: int | None
    bandwidth_share: float | None
    compared_with: str | None
    check: str
    problem: str | None
    peer_seconds: dict[str, float]
    peer_failures: dict[str, str]


@dataclass(frozen=True)
class Skip:
    """A job that could not run, with the reason."""

    graph: str
    job: str | None  # None if all jobs on this graph were skipped
    device: str | None
    reason: str


@dataclass(frozen=True, eq=False)
class _Run:
    result: Any  # on the host
    first: float
    warm: float
    slowest: float | None
    to_device: float
    to_host: float
    peak: int | None


def measure(
    name: str,
    g: Graph,
    job_name: str,
    bandwidths: Mapping[Backend, float],
    with_peers: bool = False,
) -> Iterator[Measurement | Skip]:
    """Run one job on each device, and yield a `Measurement` or a `Skip` for each.

    `bandwidths` maps each backend to its copy bandwidth. The host must come first, because the
    other results are compared with its result. `g` must be on the host, and `name` labels it.
    """
    try:
        job = JOBS[job_name](g)
    except _REFUSALS as refusal:
        yield Skip(name, job_name, None, str(refusal))
        return
    on_host: _Run | None = None
    for backend, bandwidth in bandwidths.items():
        try:
            run = _run(job, backend)
        except _REFUSALS as refusal:
            yield Skip(name, job_name, backend.name, str(refusal))
            continue
        traffic = None if job.products is None else job.products(run.result) * product_traffic(g)
        peers = _time_peers(job_name, job, backend) if with_peers else ({}, {})
        yield Measurement(
            graph=name,
            n_nodes=g.n_nodes,
            n_edges=g.n_edges,
            directed=g.directed,
            weighted=g.weighted,
            dtype=g.dtype.name,
            job=job_name,
            device=backend.name,
            first_seconds=run.first,
            warm_seconds=run.warm,
            slowest_seconds=run.slowest,
            to_device_seconds=None if backend is HOST else run.to_device,
            to_host_seconds=None if backend is HOST else run.to_host,
            speedup=on_host.warm / run.warm if on_host else None,
            edges_per_second=job.edges(run.result) / run.warm,
            peak_bytes=run.peak,
            traffic_bytes=traffic,
            bandwidth_share=None if traffic is None else traffic / run.warm / bandwidth,
            compared_with=HOST.name if on_host else None,
            check=job.compare_says if on_host else job.check_says,
            problem=_problem(job, run, on_host),
            peer_seconds=peers[0],
            peer_failures=peers[1],
        )
        if backend is HOST:
            on_host = run


def _run(job: Job, backend: Backend) -> _Run:
    watched = backend.reset_peak_memory()
    placed = timed(backend, lambda: _moved(job.inputs, backend))
    first = timed(backend, lambda: job.run(*placed.result)).seconds
    warm = best_time(backend, lambda: job.run(*placed.result))
    peak = backend.peak_memory() if watched else None
    fetched = timed(backend, lambda: _moved(warm.result, HOST))
    return _Run(
        fetched.result, first, warm.seconds, warm.slowest, placed.seconds, fetched.seconds, peak
    )


def _time_peers(name: str, job: Job, backend: Backend) -> tuple[dict[str, float], dict[str, str]]:
    """Return the best time of each installed peer, and the error of each one that failed."""
    seconds, failures = {}, {}
    for peer in installed_peers(name, job.inputs[0], backend):
        try:
            with warnings.catch_warnings(action="ignore"):
                inputs = [unprepared(x) if isinstance(x, Graph) else x for x in job.inputs]
                call = peer.prepare(*inputs, *job.given_to_peers)
                seconds[peer.name] = best_time(backend, partial(_unhindered, backend, call)).seconds
        except Exception as error:  # another library's fault must not cost our own measurements
            failures[peer.name] = f"{type(error).__name__}: {error}".splitlines()[0]
    return seconds, failures


def _unhindered(backend: Backend, call: Callable[[], Any]) -> None:
    with backend.large_algebra():  # lifts our own limit on the threads of BLAS
        call()


def _moved(value: Any, backend: Backend) -> Any:
    if isinstance(value, tuple):
        return tuple(_moved(part, backend) for part in value)
    if isinstance(value, Graph):
        return value.to(backend.name)
    return value if isinstance(value, int) else move(value, backend)


def _problem(job: Job, run: _Run, on_host: _Run | None) -> str | None:
    """Return what is wrong with the result, or None if it passes its check."""
    try:
        if on_host is None:
            job.check(run.result)
        else:
            job.compare(on_host.result, run.result)
    except WrongResult as problem:
        return str(problem)
    return None
