"""Accumulators for the overlaps of one source with all other nodes, for use inside kernels.

A sum is one word for a count. For the fixed-point shares of `overlap_kernels` it is two words, or
one if it cannot overflow once `SHIFT` bits of zeros are dropped from each share.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    float64,
    int64,
    lane,
    team_barrier,
    team_first,
    uint32,
    uint64,
)
from gpugraph.backend.kernel import constant, helper
from gpugraph.kernels.heaps import offer_each
from gpugraph.kernels.level_search import row_length
from gpugraph.links.overlap_kernels import (
    HIGH_UNIT,
    JACCARD,
    LOW_BITS,
    LOW_MASK,
    LOW_UNIT,
    OVERLAP,
    SALTON,
    SHARES,
    SORENSEN,
    score_of,
    sum_of_shares,
)

WORDS, SHIFT, SWEEP = constant(), constant(), constant()

BARRED = -1  # as the first word of a sum, it marks a node that must not be recommended


@helper
def add_to(sums: Array, node: Any, share: Any) -> None:
    at = uint64(node) * uint64(WORDS)
    if WORDS == 2:
        sums[at] += share >> LOW_BITS
        sums[at + uint64(1)] += share & LOW_MASK
    else:
        sums[at] += share


@helper
def reset(sums: Array, node: Any, first_word: Any) -> None:
    sums[uint64(node) * uint64(WORDS)] = first_word
    if WORDS == 2:
        sums[uint64(node) * uint64(WORDS) + uint64(1)] = 0


@helper
def first_word_of(sums: Array, node: Any) -> Any:
    return int64(sums[uint64(node) * uint64(WORDS)])


@helper
def overlap_in(word: Any) -> Any:
    """Return the overlap that a sum of one word stands for."""
    overlap = float64(word)
    if SHARES:
        overlap *= LOW_UNIT * (1 << SHIFT)
    return overlap


@helper
def cost_of(sums: Array, offsets: Array, form: Any, degree: Any, node: Any) -> Any:
    """Return the negated score of `node`, for a source of the given `degree`."""
    overlap = overlap_in(first_word_of(sums, node))
    if WORDS == 2:
        overlap = sum_of_shares(first_word_of(sums, node), sums[uint64(int64(node) * WORDS + 1)])
    return -score_of(form, overlap, degree, row_length(offsets, node))


@helper
def _least_first_word(form: Any, degree: Any, worst_cost: Any) -> Any:
    """Return a lower bound on the first word of any sum that can still enter the heap.

    The bound holds whatever the candidate's degree is, so most nodes are rejected without reading
    their degree.
    """
    score = max(-worst_cost, 0.0) * 0.999999
    least = float64(0)
    if WORDS == 2:
        least = score / HIGH_UNIT - float64(degree) - 1  # each term's low word may carry 1
    elif SHARES:
        least = score / (LOW_UNIT * (1 << SHIFT))
    elif form == OVERLAP:
        least = score
    elif form == JACCARD:
        least = score * float64(degree)
    elif form == SORENSEN:
        least = score * float64(degree) / 2
    elif form == SALTON:
        least = score * score * float64(degree)
    return max(int64(least), int64(0)) + 1


@helper
def share_of(shares: Array, node: Any) -> Any:
    share = int64(1)
    if SHARES:
        share = shares[uint64(node)] >> SHIFT
    return share


@helper
def set_own(sums: Array, source: Any, indices: Array, first: Any, end: Any, word: Any) -> None:
    """Reset the sums of the source and its neighbours, with `word` as their first word."""
    team_barrier()
    reset(sums, source, word)
    for entry in range(first + lane(), end, LANES):
        reset(sums, uint32(indices[uint64(entry)]), word)
    team_barrier()


@helper
def offer_all(
    sums: Array, offsets: Array, form: Any, degree: Any, costs: Array, rows: Array
) -> None:
    """Scan the whole accumulator, offer the large enough sums to the heap, and clear it."""
    least = _least_first_word(form, degree, costs[0])
    for base in range(0, len(sums) // WORDS, SWEEP * LANES):
        hit = False
        for k in range(SWEEP):
            hit |= first_word_of(sums, base + k * LANES + lane()) >= least
        if team_first(hit) >= 0:
            for k in range(SWEEP):
                node = base + k * LANES + lane()
                wanted = first_word_of(sums, node) >= least
                cost = float64(0)
                if wanted:
                    cost = cost_of(sums, offsets, form, degree, node)
                offer_each(costs, rows, wanted, cost, node)
            least = _least_first_word(form, degree, costs[0])
        for k in range(SWEEP):
            reset(sums, base + k * LANES + lane(), 0)
