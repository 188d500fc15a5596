"""Kernels that intersect the neighbour lists of pairs of nodes, for the local scores.

The overlap of a pair is the number of its common neighbours, or the sum of their shares. A share is
what one neighbour of degree `k` contributes, such as `1/k`. Each entry of the shorter neighbour
list is looked up in the longer one, so a pair costs about the smaller of its degrees. Pairs are
sorted by their end of higher degree. A CPU can then mark that node's neighbours once, and replace
the binary searches with direct lookups.

Shares are added as fixed-point integers, split into a high and a low word. The sum then does not
depend on the order of its terms, so equal scores are equal to the last bit in every kernel.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    float64,
    int64,
    lane,
    log,
    prefetch,
    square_root,
    team,
    team_sum,
    teams,
    uint32,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.level_search import row_length
from gpugraph.kernels.work_queue import entry_of, mark, marks_size, next_job, share_jobs

SHARES = constant()  # whether a common neighbour adds its share, rather than 1

# The forms of a score: the formulas that combine the overlap with the two degrees.
OVERLAP, JACCARD, SORENSEN, SALTON, LEICHT, ATTACHMENT, SIMPSON = range(7)

LOW_BITS = 30
LOW_MASK = (1 << LOW_BITS) - 1
HIGH_UNIT = 2.0**-31
LOW_UNIT = HIGH_UNIT / (1 << LOW_BITS)

_PAIRS_PER_JOB = {1: 256, 32: 4}  # keyed by the number of lanes in a team
_MARKS_PER_SEARCH = 20  # marking this many entries costs about one binary search
_PAIRS_AHEAD = 8


@helper
def sum_of_shares(high: Any, low: Any) -> Any:
    """Convert the high and low words of a fixed-point sum to a float."""
    carried = high + (low >> LOW_BITS)
    return float64(carried) * HIGH_UNIT + float64(low & LOW_MASK) * LOW_UNIT


@helper
def score_of(form: Any, overlap: Any, first_degree: Any, second_degree: Any) -> Any:
    """Compute the score of the given `form` from a pair's overlap and degrees.

    Each ratio is a single division of whole numbers, so equal ratios round to the same float.
    """
    a = float64(first_degree)
    b = float64(second_degree)
    score = float64(overlap)
    if form == ATTACHMENT:
        score = a * b
    elif form == JACCARD:
        score = score / max(a + b - score, 1.0)
    elif form == SORENSEN:
        score = (score + score) / max(a + b, 1.0)
    elif form == SALTON:
        score = square_root(score * score / max(a * b, 1.0))
    elif form == LEICHT:
        score = score / max(a * b, 1.0)
    elif form == SIMPSON:
        score = score / max(min(a, b), 1.0)
    return score


@kernel("lane")
def _fill_shares(start: int, stop: int, offsets: Array, logarithmic: bool, shares: Array) -> None:
    for node in range(start + worker(), stop, workers()):
        degree = row_length(offsets, node)
        share = int64(0)
        if logarithmic & (degree > 1):
            share = int64(1 / (LOW_UNIT * log(float64(degree))))
        if (not logarithmic) & (degree > 0):
            share = (int64(1 / LOW_UNIT) + (degree >> 1)) // degree
        shares[node] = share


def degree_shares(matrix: Csr, logarithmic: bool) -> Array:
    """Return `1/k` for each node of degree `k`, or `1/ln k` if `logarithmic`, in fixed point."""
    shares = matrix.backend.empty(matrix.n_rows, matrix.backend.xp.int64)
    matrix.backend.launch(_fill_shares, matrix.n_rows, matrix.offsets, logarithmic, shares, cost=8)
    return shares


@kernel("lane")
def _key_by_longer_row(start: int, stop: int, offsets: Array, pairs: Array, keys: Array) -> None:
    """Pack each pair's end of higher degree and the pair's index into one sort key."""
    for i in range(start + worker(), stop, workers()):
        u = int64(pairs[uint64(i), 0])
        v = int64(pairs[uint64(i), 1])
        longer = u + (v - u) * int64(row_length(offsets, v) > row_length(offsets, u))
        isolated = int64(min(row_length(offsets, u), row_length(offsets, v)) == 0)
        keys[uint64(i)] = (longer << 32) | i | -isolated


@helper
def _other_end(pairs: Array, keys: Array, place: Any) -> Any:
    """Return the end of lower degree of the pair at `place` in the sorted keys."""
    key = keys[uint64(min(place, len(keys) - 1))]
    i = uint64(key & 0xFFFFFFFF)
    return uint64(int64(pairs[i, 0]) + int64(pairs[i, 1]) - (key >> 32))


@helper
def _fetch_ahead(
    offsets: Array, indices: Array, pairs: Array, keys: Array, out: Array, place: Any
) -> None:
    """Prefetch the data of the pairs that follow the one at `place`.

    Reading a pair, the offsets of its row and the row itself causes three cache misses, and each
    address depends on the previous read. So each is fetched at a different distance ahead.
    """
    farthest = keys[uint64(min(place + 3 * _PAIRS_AHEAD, len(keys) - 1))] & 0xFFFFFFFF
    prefetch(pairs[uint64(farthest)], 0)
    prefetch(out, farthest)
    prefetch(indices, offsets[uint64(keys[uint64(min(place + _PAIRS_AHEAD, len(keys) - 1))] >> 32)])
    prefetch(offsets, _other_end(pairs, keys, place + 2 * _PAIRS_AHEAD))
    prefetch(indices, offsets[_other_end(pairs, keys, place + _PAIRS_AHEAD)])


@kernel("team")
def _intersect(
    start: int,
    stop: int,
    jobs: Array,
    all_marks: Array,
    per_job: int,
    offsets: Array,
    indices: Array,
    shares: Array,
    pairs: Array,
    keys: Array,
    out: Array,
) -> None:
    """Compute each pair's overlap by looking up the shorter row's entries in the longer row.

    Pairs with the same longer row are consecutive in `keys`. That row is searched by bisection
    until the searches would have cost as much as marking it, and then it is marked.
    """
    for slot in range(start + team(), stop, teams()):
        marks = all_marks[slot]
        current = int64(-1)
        unpaid = int64(0)  # the cost of marking the row, less that of the searches so far
        job = next_job(jobs)
        while job >= 0:
            for place in range(job * per_job, min((job + 1) * per_job, len(keys))):
                if LANES == 1:
                    _fetch_ahead(offsets, indices, pairs, keys, out, place)
                longer = keys[uint64(place)] >> 32
                first = int64(offsets[uint64(longer)])
                end = int64(offsets[uint64(longer + 1)])
                shorter = _other_end(pairs, keys, place)
                low_entry = int64(offsets[shorter])
                high_entry = int64(offsets[shorter + uint64(1)])
                if longer != current:
                    current = longer
                    unpaid = end - first
                if unpaid > 0:
                    unpaid -= _MARKS_PER_SEARCH * (high_entry - low_entry)
                    if unpaid <= 0:
                        mark(marks, indices, first, end)
                allow_interrupt(high_entry - low_entry)
                high = int64(0)
                low = int64(0)
                for entry in range(low_entry + lane(), high_entry, LANES):
                    node = uint32(indices[uint64(entry)])
                    if unpaid > 0:
                        found = position_of(indices, first, end, node)
                    else:
                        found = entry_of(marks, indices, first, end, node)
                    if SHARES:
                        share = shares[node] * int64(found >= 0)
                        high += share >> LOW_BITS
                        low += share & LOW_MASK
                    else:
                        high += int64(found >= 0)
                overlap = float64(0)
                if SHARES:
                    overlap = sum_of_shares(team_sum(high), team_sum(low))
                else:
                    overlap = float64(team_sum(high))
                if lane() == 0:
                    out[uint64(keys[uint64(place)] & 0xFFFFFFFF)] = overlap
            job = next_job(jobs)


@kernel("lane")
def _apply_form(
    start: int, stop: int, form: int, offsets: Array, pairs: Array, overlaps: Array, out: Array
) -> None:
    for i in range(start + worker(), stop, workers()):
        first_degree = row_length(offsets, pairs[uint64(i), 0])
        second_degree = row_length(offsets, pairs[uint64(i), 1])
        out[uint64(i)] = score_of(form, overlaps[uint64(i)], first_degree, second_degree)


@dataclass(frozen=True, eq=False)
class Intersections:
    """The neighbour intersections of a list of pairs of rows.

    The matrix must be symmetric and have no self-loops. There must be fewer than 2^32 pairs.
    """

    matrix: Csr
    pairs: Array

    @cached_property
    def _keys(self) -> Array:
        backend, count = self.matrix.backend, self.pairs.shape[0]
        keys = backend.empty(count, backend.xp.int64)
        backend.launch(_key_by_longer_row, count, self.matrix.offsets, self.pairs, keys, cost=4)
        # Pairs with an isolated node have the key -1. Their overlap is 0, so they are dropped.
        return backend.sort(backend.xp.take(keys, backend.xp.nonzero(keys >= 0)[0]))

    def overlaps(self, shares: Array | None) -> Array:
        """Return each pair's number of common neighbours, or their sum of `shares`, as float64."""
        matrix, backend, count = self.matrix, self.matrix.backend, self.pairs.shape[0]
        out, per_job = backend.zeros(count, backend.xp.float64), _PAIRS_PER_JOB[backend.lanes]
        share_jobs(
            backend,
            _intersect,
            -(-self._keys.shape[0] // per_job),
            [(marks_size(matrix), matrix.offsets.dtype)],
            *(per_job, matrix.offsets, matrix.indices, self._keys if shares is None else shares),
            *(self.pairs, self._keys, out),
            SHARES=shares is not None,
        )
        return out

    def scores(self, form: int, overlaps: Array) -> Array:
        """Return the score of the given `form` for each pair, from its overlap."""
        backend = self.matrix.backend
        out = backend.xp.empty_like(overlaps)
        args = form, self.matrix.offsets, self.pairs, overlaps, out
        backend.launch(_apply_form, overlaps.shape[0], *args, cost=4)
        return out
