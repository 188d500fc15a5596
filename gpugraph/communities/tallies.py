"""Scratch tables in which a team adds up the weight of some edges by the label at their far end.

Each team has a hash table. A GPU has many teams, so their tables are as small as possible: jobs are
handed out from the largest down, and a team's table only has to fit its first job. A CPU thread
uses a small hash table that stays in the cache for a short row, and otherwise a dense table with a
place for each label.
"""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    atomic_add,
    compare_and_swap,
    int64,
    lane,
    like,
    prefetch,
    team_barrier,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import Kernel, helper
from gpugraph.kernels.sparse_algebra import sorted_by_label
from gpugraph.kernels.work_queue import push

MOST_ITEMS_PER_JOB = 128
_JOBS_PER_TEAM = 16
_PLACES_PER_LABEL = 2  # a GPU's hash table is at most half full
_BYTES_PER_PLACE = 16
_SPARE = 16  # `push` needs one spare place, and threads must not share a cache line
_SMALL_TABLE, _SHORT_ROW = 2048, 64  # so sparse that a collision, and its branch, is rare
_FEW_LABELS = 1 << 16  # a dense table of this size stays in the cache anyway
_ENTRIES_AHEAD, _STREAM_AHEAD = 12, 256


@helper
def table_size(length: Any, n_labels: Any) -> Any:
    """Return the size of the hash table for `length` entries, or 0 to use the dense table."""
    size = min(int64(length), int64(n_labels)) * _PLACES_PER_LABEL
    if LANES == 1:
        size = _SMALL_TABLE * int64((length <= _SHORT_ROW) & (n_labels > _FEW_LABELS))
    return size


@helper
def _weight(weights: Array, entry: Any) -> Any:
    weight = like(weights, 1)
    if len(weights) > 0:
        weight = weights[uint64(entry)]
    return weight


@helper
def _label(labels: Array, indices: Array, entry: Any) -> Any:
    return int64(uint32(labels[uint32(indices[uint64(entry)])]))


@helper
def _hashed(label: Any, size: Any) -> Any:
    return int64((uint64(uint32(uint64(label) * uint64(0x9E3779B1))) * uint64(size)) >> uint64(32))


@helper
def add_row(
    keys: Array,
    sums: Array,
    met: Array,
    base: Any,
    size: Any,
    count: Any,
    indices: Array,
    weights: Array,
    first: Any,
    end: Any,
    labels: Array,
    records: Array,
    record_size: Any,
) -> Any:
    """Add the entries `first..end-1` to the table that starts at `base`, by their node's label.

    `met` lists the `count` places that are in use so far. Return their new number. `size` must come
    from `table_size`, and the whole team must call this. The CPU also prefetches
    `records[label * record_size]` for each label, for the caller to read next.
    """
    top = base + count
    if LANES > 1:
        for some in range(first, end, LANES):
            place = int64(0)
            is_new = False
            if some + lane() < end:
                label = _label(labels, indices, some + lane())
                place = _hashed(label, size)
                found = int64(compare_and_swap(keys, base + place, 0, label + 1))
                while (found != 0) & (found != label + 1):
                    place = (place + 1) * int64(place + 1 < size)
                    found = int64(compare_and_swap(keys, base + place, 0, label + 1))
                atomic_add(sums, base + place, _weight(weights, some + lane()))
                is_new = found == 0
            top = push(met, top, is_new, place)
    elif size > 0:
        for entry in range(first, end):
            label = _label(labels, indices, entry)
            prefetch(records, label * record_size)
            place = _hashed(label, _SMALL_TABLE)
            found = int64(keys[uint64(base + place)])
            while found * (found - label - 1) != 0:  # one branch, which is rarely taken
                place = (place + 1) % _SMALL_TABLE
                found = int64(keys[uint64(base + place)])
            keys[uint64(base + place)] = label + 1
            sums[uint64(base + place)] += _weight(weights, entry)
            top = push(met, top, found == 0, place)
    else:
        for entry in range(first, end):
            soon = _label(labels, indices, min(entry + _ENTRIES_AHEAD, end - 1))
            prefetch(sums, base + soon)
            prefetch(records, soon * record_size)
            prefetch(indices, entry + _STREAM_AHEAD)
            prefetch(weights, entry + _STREAM_AHEAD)
            label = _label(labels, indices, entry)
            held = sums[uint64(base + label)]
            sums[uint64(base + label)] = held + _weight(weights, entry)
            top = push(met, top, held == 0, label)
        allow_interrupt(end - first)
    team_barrier()
    return top - base


@helper
def take_label(keys: Array, base: Any, size: Any, place: Any) -> Any:
    """Return the label at a place of the table, and free the place."""
    label = int64(uint32(place))
    if size > 0:
        label = int64(keys[uint64(base + uint32(place))]) - 1
        keys[uint64(base + uint32(place))] = 0
    return label


@helper
def take_sum(sums: Array, base: Any, place: Any) -> Any:
    """Return the sum at a place of the table, and clear it."""
    total = int64(sums[uint64(base + uint32(place))])
    sums[uint64(base + uint32(place))] = 0
    return total


class Tallies:
    """The tables of all teams, and a division of some items into jobs.

    A job is a run of `per_job` consecutive items. The kernel is called as `kernel(start, stop,
    queue, jobs, per_job, bases, keys, sums, met, *args)`. The team in slot `i` has the table that
    starts at `bases[i]`. It begins with the job `jobs[len(jobs) - 1 - i]`, and gets further
    positions in `jobs` from `next_job(queue)`.
    """

    def __init__(
        self, backend: Backend, lengths: Array, per_item: int, n_labels: int, dtype: Any
    ) -> None:
        """Plan for rows of these `lengths`. An item is one of `per_item` consecutive rows."""
        self.backend, xp, teams = backend, backend.xp, backend.teams_at_once()
        self.items = -(-lengths.shape[0] // per_item)
        per_job = min(max(1, self.items // (teams * _JOBS_PER_TEAM)), MOST_ITEMS_PER_JOB)
        n_jobs = -(-self.items // per_job)
        padded = backend.zeros(n_jobs * per_job * per_item, xp.int64)
        padded[: lengths.shape[0]] = lengths
        longest = xp.minimum(xp.max(xp.reshape(padded, (n_jobs, -1)), axis=1), n_labels)
        ranked = sorted_by_label(backend, longest)
        self.slots = min(n_jobs, teams)
        sizes = backend.full(self.slots, n_labels + _SPARE, xp.int64)
        if backend.lanes > 1:
            sizes = (xp.flip(ranked[n_jobs - self.slots :]) >> 32) * _PLACES_PER_LABEL + _SPARE
        bases = xp.cumulative_sum(sizes, include_initial=True)
        places = int(bases[-1])
        if places * _BYTES_PER_PLACE > backend.best_tile // 64:
            room = backend.memory_budget() // (4 * _BYTES_PER_PLACE)
            self.slots = max(1, int(xp.count_nonzero(bases[1:] <= room)))
            places = int(bases[self.slots])
        tables = (backend.zeros(places, each) for each in (xp.int32, dtype, xp.int32))
        self._arguments = ranked & 0xFFFFFFFF, per_job, bases, *tables
        self._full_queue = backend.zeros(2, xp.int64)
        self._full_queue[0] = n_jobs - self.slots

    def launch(self, kernel: Kernel, work: int, *args: Any, **constants: int) -> None:
        """Run `kernel` on all jobs. `work` is about the number of memory accesses in all."""
        queue, cost = self.backend.copy(self._full_queue), 1 + work // self.slots
        self.backend.launch(
            kernel, self.slots, queue, *self._arguments, *args, cost=cost, **constants
        )
