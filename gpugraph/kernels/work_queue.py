"""A dynamic work queue with scratch space for each team.

It suits jobs of very uneven size, such as one job per node in a graph with hubs. Each team takes
another job as soon as it has finished one, so no team waits for the others. A team reuses its
scratch space, which may be as long as the number of nodes, for all its jobs.
"""

from collections.abc import Callable
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.batching import Batching
from gpugraph.backend.intrinsics import (
    LANES,
    atomic_add,
    count_bits,
    int64,
    lane,
    team_broadcast,
    team_votes,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import WHOLE_TASK, Kernel, helper
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.csr import Csr

_JOBS_PER_TEAM_AND_LAUNCH = 512  # on a GPU, Ctrl-C takes effect only between launches


@helper
def next_job(jobs: Array) -> Any:
    """Take a job for the team and return its number, or -1 if this launch has no more.

    Jobs are handed out from the highest number down. If the nodes are in ascending order of degree,
    the largest jobs therefore start first. The whole team must call this.
    """
    job = int64(0)
    if lane() == 0:
        job = atomic_add(jobs, 0, -1) - 1
        if job < jobs[1]:
            job = int64(-1)
    return team_broadcast(job, 0)


@helper
def mark(marks: Array, indices: Array, first: Any, end: Any) -> None:
    """Record the entries `first..end-1` of one row in `marks`, so that `entry_of` can find them."""
    if LANES == 1:
        for entry in range(first, end):
            marks[uint32(indices[uint64(entry)])] = entry + 1


@helper
def entry_of(marks: Array, indices: Array, first: Any, end: Any, node: Any) -> Any:
    """Return the entry of `node` in the row that was passed to `mark`, or -1 if it is absent.

    The CPU looks the node up in `marks`. Old marks need not be cleared, because they point outside
    `first..end-1`. A GPU has too many teams to give each its own marks, so it uses binary search.
    """
    entry = int64(-1)
    if LANES == 1:
        if uint64(marks[uint32(node)] - 1 - first) < uint64(end - first):
            entry = marks[uint32(node)] - 1
    else:
        entry = position_of(indices, first, end, node)
    return entry


@helper
def push(queue: Array, count: Any, wanted: Any, node: Any) -> Any:
    """Append the `node` of each lane whose `wanted` is true, and return the queue's new length.

    `count` is the current length, and the whole team must call this. The queue needs one spare
    slot, because the CPU writes even an unwanted node to avoid a branch.
    """
    if LANES == 1:
        queue[uint64(count)] = node
        return count + int64(wanted)
    votes = team_votes(wanted)
    if wanted:
        earlier = votes & ((uint64(1) << uint64(lane())) - uint64(1))
        queue[uint64(count + count_bits(earlier))] = node
    return count + count_bits(votes)


def marks_size(matrix: Csr) -> int:
    """Return the length of the scratch vector that each team needs for `mark` and `entry_of`."""
    return matrix.n_rows if matrix.backend.lanes == 1 else 1


def _bytes_of(xp: Any, dtype: Any) -> int:
    return (xp.iinfo if xp.isdtype(dtype, "integral") else xp.finfo)(dtype).bits // 8


def share_jobs(
    backend: Backend,
    job_kernel: Kernel,
    jobs: int,
    scratch: list[tuple[int, Any]],
    *args: Any,
    per_launch: int = _JOBS_PER_TEAM_AND_LAUNCH,
    advance: Callable[[int], object] = lambda jobs: None,
    **constants: int,
) -> None:
    """Run the jobs `0..jobs-1` with a kernel whose teams take them by calling `next_job`.

    The kernel is called as `job_kernel(start, stop, queue, *tables, *args)`, and passes `queue` to
    `next_job`. There is one scratch table for each pair of a width and a dtype in `scratch`. The
    tables start as zeros, and the kernel's item `i` owns row `i` of each.

    One launch does `per_launch` jobs for each team on average. After each launch, `advance` is
    called with the number of jobs in it.
    """
    if jobs == 0:
        return

    def allocate(some: slice) -> tuple[int, list[Array]]:
        return some.stop, [backend.zeros((some.stop, length), dtype) for length, dtype in scratch]

    xp = backend.xp
    size = sum(length * _bytes_of(xp, dtype) for length, dtype in scratch) + 1
    slots = min(jobs, backend.teams_at_once())
    if slots * size > backend.best_tile // 64:
        slots = min(slots, max(1, backend.memory_budget() // (4 * size)))
    slots, tables = next(Batching().over(allocate, slots))
    step = slots * per_launch
    for end in range(jobs, 0, -step):
        left = backend.full(2, end, xp.int64)
        left[1] = max(0, end - step)
        backend.launch(job_kernel, slots, left, *tables, *args, cost=WHOLE_TASK, **constants)
        advance(min(step, end))
