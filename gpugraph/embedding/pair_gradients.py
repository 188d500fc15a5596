"""The built-in decoders and losses of `train_embedding`, with their gradients, in one kernel.

It computes what the array code in `objectives` does, for groups with one source.
"""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    LANES,
    exp,
    float64,
    int64,
    lane,
    like,
    log,
    team,
    team_sum,
    teams,
    uint64,
    width,
)
from gpugraph.backend.kernel import helper, kernel
from gpugraph.kernels.scatter_add import fetch_row

SQUARED_ERROR, CROSS_ENTROPY, CONTRASTIVE, SQUARED_ERROR_OF_SIGMOID = range(4)
_GROUPS_AHEAD = 2


@helper
def _sigmoid(score: Any) -> Any:
    return 1.0 / (1.0 + exp(min(-score, 80.0)))


@helper
def _loss(kind: Any, score: Any, similarity: Any) -> Any:
    gap = score - similarity
    if kind == CROSS_ENTROPY:
        return max(score, 0.0) + log(1.0 + exp(min(score, -score))) - similarity * score
    if kind == CONTRASTIVE:
        return similarity * score + float64((similarity == 0) & (score < 1)) * (1.0 - score)
    if kind == SQUARED_ERROR_OF_SIGMOID:
        gap = _sigmoid(score) - similarity
    return gap * gap


@helper
def _slope(kind: Any, score: Any, similarity: Any) -> Any:
    if kind == SQUARED_ERROR:
        return 2.0 * (score - similarity)
    if kind == CONTRASTIVE:
        return similarity - float64((similarity == 0) & (score < 1))
    chance = _sigmoid(score)
    if kind == CROSS_ENTROPY:
        return chance - similarity
    return 2.0 * (chance - similarity) * chance * (1.0 - chance)


@helper
def _score(by_distance: Any, x: Array, y: Array) -> Any:
    total = like(x, 0)
    if by_distance:
        for column in range(lane(), len(x), LANES):
            gap = x[uint64(column)] - y[uint64(column)]
            total += gap * gap
    else:
        for column in range(lane(), len(x), LANES):
            total += x[uint64(column)] * y[uint64(column)]
    return float64(team_sum(total))


@helper
def _key(row: Any, uses: Any, term: Any) -> Any:
    """Return the key of a term for `RowSums`. A term that no pair uses gets the row -1."""
    return (((int64(row) + 1) * int64(uses > 0) - 1) << 32) + term


@kernel("team")
def differentiate_pairs(
    start: int,
    stop: int,
    by_distance: bool,
    kind: int,
    decay: float,
    vectors: Array,
    contexts: Array,
    sources: Array,
    targets: Array,
    similarity: Array,
    weights: Array,
    losses: Array,
    parts: Array,
    keys: Array,
    which: Array,
    factors: Array,
    owns: Array,
) -> None:
    """Write each group's loss, and the terms of `RowSums`: all sources, and then all targets.

    A group has two rows of `parts`: the gradient of its source, and a copy of the source.
    """
    for group in range(start + team(), stop, teams()):
        x = vectors[uint64(sources[group])]
        gradient = parts[2 * group]
        copy = parts[2 * group + 1]
        ahead = min(group + _GROUPS_AHEAD, stop - 1)
        fetch_row(vectors, sources[ahead])
        for column in range(lane(), len(x), LANES):
            gradient[uint64(column)] = 0
            copy[uint64(column)] = x[uint64(column)]
        loss = float64(0)
        uses = float64(0)
        for k in range(width(targets)):
            fetch_row(contexts, targets[ahead, k])
            weight = float64(weights[group, k])
            factor = float64(0)
            if weight > 0:
                y = contexts[uint64(targets[group, k])]
                score = _score(by_distance, x, y)
                loss += weight * _loss(kind, score, float64(similarity[group, k]))
                factor = weight * _slope(kind, score, float64(similarity[group, k]))
                if by_distance:
                    factor *= -2.0
                    for column in range(lane(), len(x), LANES):
                        gap = y[uint64(column)] - x[uint64(column)]
                        gradient[uint64(column)] += like(x, factor) * gap
                else:
                    for column in range(lane(), len(x), LANES):
                        gradient[uint64(column)] += like(x, factor) * y[uint64(column)]
            uses += weight
            if lane() == 0:
                term = len(sources) + group * width(targets) + k
                keys[term] = _key(targets[group, k], weight, term)
                which[term] = 2 * group + 1
                factors[term] = factor
                owns[term] = decay * weight - factor * float64(by_distance)
        if lane() == 0:
            losses[group] = loss
            keys[group] = _key(sources[group], uses, group)
            which[group] = 2 * group
            factors[group] = 1
            owns[group] = decay * uses
