"""The steps of PageRank's two solvers, with the vector passes of each step fused into kernels.

A kernel works on runs of `_RUN` nodes, and writes its sums for each run. The runs are fixed, so the
totals do not depend on the number of threads.
"""

import math
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import LANES, float64, lane, like, team, team_sum, teams, uint64
from gpugraph.backend.kernel import helper, kernel
from gpugraph.graph import Adjacency
from gpugraph.linalg import Solution, Stopping

_RUN = 2048
_EXACT_IN_FLOAT32 = 1 << 24


@helper
def _write_sums(sums: Array, run: Any, first: Any, second: Any) -> None:
    first_total = team_sum(first)
    second_total = team_sum(second)
    if lane() == 0:
        sums[0, run] = first_total
        sums[1, run] = second_total


@helper
def _entry(vector: Array, i: Any) -> Any:
    """Return `vector[i]`, where a vector of one entry stands for a constant one."""
    value = vector[0]
    if len(vector) > 1:
        value = vector[i]
    return value


@kernel("team")
def _power_step(
    start: int,
    stop: int,
    arrived: Array,
    mass: float,
    restart: Array,
    degrees: Array,
    alpha: float,
    x: Array,
    sent: Array,
    sums: Array,
) -> None:
    """Set `x = arrived + mass restart`, and sum its change and the mass that will follow edges."""
    for run in range(start + team(), stop, teams()):
        change = float64(0)
        following = float64(0)
        for node in range(run * _RUN + lane(), min((run + 1) * _RUN, len(x)), LANES):
            i = uint64(node)
            rank = like(x, arrived[i] + mass * _entry(restart, i))
            change += max(rank - x[i], x[i] - rank)
            x[i] = rank
            leaving = float64(0)
            degree = float64(1)
            if degrees[i] > 0:
                leaving = alpha * rank
                degree = float64(degrees[i])
            sent[i] = leaving / degree
            following += leaving
        _write_sums(sums, run, change, following)


@kernel("team")
def _curvature(
    start: int, stop: int, degrees: Array, alpha: float, p: Array, product: Array, sums: Array
) -> None:
    """Sum `p (D - alpha A) p`, where `product` is `A p`."""
    for run in range(start + team(), stop, teams()):
        total = float64(0)
        for node in range(run * _RUN + lane(), min((run + 1) * _RUN, len(p)), LANES):
            i = uint64(node)
            total += p[i] * (float64(degrees[i]) * p[i] - alpha * product[i])
        total = team_sum(total)
        if lane() == 0:
            sums[run] = total


@helper
def _preconditioned(degrees: Array, r: Array, i: Any) -> Any:
    degree = degrees[i]
    if degree == 0:
        degree = like(degrees, 1)
    return like(degrees, r[i]) / degree


@kernel("team")
def _lower_residual(
    start: int,
    stop: int,
    degrees: Array,
    alpha: float,
    p: Array,
    product: Array,
    squares: float,
    curvature: Array,
    r: Array,
    sums: Array,
) -> None:
    """Take a step along `p` in `r`. Sum `r D^-1 r` and `|r|`, and note the length of the step."""
    length = float64(0)
    if curvature[0] > 0:
        length = squares / curvature[0]
    for run in range(start + team(), stop, teams()):
        total = float64(0)
        norm = float64(0)
        for node in range(run * _RUN + lane(), min((run + 1) * _RUN, len(p)), LANES):
            i = uint64(node)
            r[i] -= length * (float64(degrees[i]) * p[i] - alpha * product[i])
            total += float64(r[i]) * _preconditioned(degrees, r, i)
            norm += max(r[i], -r[i])
        _write_sums(sums, run, total, norm)
        if lane() == 0:
            sums[2, run] = length


@kernel("team")
def _turn(
    start: int, stop: int, degrees: Array, r: Array, length: float, kept: float, p: Array, x: Array
) -> None:
    """Take the step along `p` in `x`, and choose the next direction."""
    for run in range(start + team(), stop, teams()):
        for node in range(run * _RUN + lane(), min((run + 1) * _RUN, len(p)), LANES):
            i = uint64(node)
            x[i] += length * float64(degrees[i]) * p[i]
            p[i] = _preconditioned(degrees, r, i) + like(p, kept) * p[i]


def _over_runs(backend: Backend, step: Any, n: int, *args: Any) -> None:
    backend.launch(step, -(-n // _RUN), *args, cost=2 * _RUN)


def _host_sums(backend: Backend, step: Any, count: int, vector: Array, *args: Any) -> np.ndarray:
    """Launch a kernel with `count` sums. Return them, followed by the number of runs."""
    sums = backend.empty((count, -(-vector.shape[0] // _RUN)), backend.xp.float64)
    _over_runs(backend, step, vector.shape[0], vector, *args, sums)
    return np.append(backend.to_numpy(sums).sum(axis=1), sums.shape[1])


def _power_sums(backend: Backend, *args: Any) -> np.ndarray:
    return _host_sums(backend, _power_step, 2, *args)


def _residual_sums(backend: Backend, *args: Any) -> np.ndarray:
    return _host_sums(backend, _lower_residual, 3, *args)


def _curvature_of(backend: Backend, degrees: Array, *args: Any) -> Array:
    """Return the curvature on the device, so that the host need not wait for it."""
    sums = backend.empty(-(-degrees.shape[0] // _RUN), backend.xp.float64)
    _over_runs(backend, _curvature, degrees.shape[0], degrees, *args, sums)
    return backend.xp.sum(sums, keepdims=True)


def _turn_part(backend: Backend, first: int, degrees: Array, *args: Any) -> None:
    _over_runs(backend, _turn, degrees.shape[0], degrees, *args)


def power_steps(
    adjacency: Adjacency,
    degrees: Array,
    alpha: float,
    restart: Array,
    start: Array,
    stopping: Stopping,
) -> Solution:
    """Repeat PageRank's update from `start`, until it changes by at most the tolerance.

    All mass that follows no edge restarts, even that at dead ends, so every iterate sums to 1.
    """
    backend, n, follow = adjacency.backend, adjacency.n_rows, adjacency.T.operator
    x, sent = backend.zeros(n, adjacency.real), backend.empty(n, adjacency.real)

    def update(arrived: Array, mass: float) -> list[float]:
        args = arrived, mass, restart, degrees, alpha, x, sent
        return backend.sum_of_parts(_power_sums, *args)[:2].tolist()

    steps, change, (_, following) = 0, math.inf, update(start, 0.0)
    while change > stopping.tol and steps < stopping.max_steps:
        change, following = update(follow @ sent, max(1 - following, 0.0))
        steps += 1
    return Solution(x, steps, change)


def conjugate_start(
    adjacency: Adjacency, degrees: Array, alpha: float, restart: Array, stopping: Stopping
) -> Solution:
    """Estimate the PageRank of an undirected graph by preconditioned conjugate gradients.

    PageRank is `D z`, where `(D - alpha A) z` is a multiple of the restart vector. The residual of
    that system is the change that a power step would make.

    Without weights, the directions are rounded to float32, which halves the memory that a product
    reads at random. The solution and the residual are updated with the rounded direction and in
    full precision, so the rounding costs no accuracy.
    """
    backend, xp, n = adjacency.backend, adjacency.backend.xp, adjacency.n_rows
    linked = xp.astype(degrees > 0, adjacency.real)
    r = linked * restart
    volume, largest, mass = backend.read(xp.sum(degrees), xp.max(degrees), xp.sum(r))
    scale = (1 - alpha) / (1 - alpha + alpha * mass)  # with it, the solution sums to 1
    r *= scale
    # A start in proportion to the degrees removes the slowest mode. It would leave rounding errors
    # at the nodes that a personalised surfer never reaches, whose rank must be 0.
    share = scale * mass / volume if restart.shape[0] == 1 else 0.0
    x = degrees * (share / (1 - alpha))
    r -= degrees * share
    narrow = not adjacency.weighted and largest <= _EXACT_IN_FLOAT32
    degrees = xp.astype(degrees, xp.float32 if narrow else adjacency.real, copy=False)
    p = backend.zeros(n, degrees.dtype)

    def step(product: Array, squares: float, curvature: Array) -> tuple[float, float, float]:
        args = degrees, alpha, p, product, squares, curvature, r
        new, norm, lengths, runs = backend.sum_of_parts(_residual_sums, *args).tolist()
        backend.each_part(_turn_part, degrees, r, lengths / runs, squares and new / squares, p, x)
        return new, norm, lengths / runs

    steps, (squares, norm, _) = 0, step(linked, 0.0, backend.from_numpy(np.zeros(1)))
    goal = max(stopping.tol / alpha, float(xp.finfo(adjacency.real).eps))
    while goal < norm < math.inf and steps < stopping.max_steps - 1:
        product = adjacency.times(p)
        curvature = backend.sum_of_parts(_curvature_of, degrees, alpha, p, product)
        squares, norm, length = step(product, squares, curvature)
        steps += 1
        if not length > 0:
            break
    if not (norm < 1 or (steps == 0 and norm < math.inf)):  # extreme weights overflowed
        return Solution(adjacency.ones() * restart, steps, math.inf)
    x += r
    return Solution(xp.maximum(x, scale * restart), steps, norm)
