"""The softmax and the cross-entropy of a network's scores."""

from itertools import accumulate, pairwise

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    exp,
    float64,
    lane,
    like,
    log,
    team,
    team_sum,
    teams,
    uint64,
    width,
)
from gpugraph.backend.kernel import kernel
from gpugraph.linalg.tall import map_rows

_RUN = 128  # rows whose losses are added up together


def softmax(backend: Backend, scores: Array) -> Array:
    xp = backend.xp

    def shares(part: Array) -> Array:
        powers = xp.exp(part - xp.max(part, axis=1, keepdims=True))
        return powers / xp.sum(powers, axis=1, keepdims=True)

    return map_rows(backend, shares, xp.empty_like(scores), scores)


@kernel("team")
def _cross_entropy(
    start: int,
    stop: int,
    scores: Array,
    classes: Array,
    is_weighted: bool,
    class_weights: Array,
    scale: float,
    slopes: Array,
    losses: Array,
) -> None:
    for run in range(start + team(), stop, teams()):
        loss = float64(0)
        for row in range(run * _RUN + lane(), min((run + 1) * _RUN, len(scores)), LANES):
            i = uint64(row)
            truth = uint64(classes[i])
            weight = float64(1)
            if is_weighted:
                weight = float64(class_weights[truth])
            top = scores[i, truth]
            for column in range(width(scores)):
                top = max(top, scores[i, uint64(column)])
            total = like(scores, 0)
            for column in range(width(scores)):
                power = exp(scores[i, uint64(column)] - top)
                slopes[i, uint64(column)] = power
                total += power
            for column in range(width(scores)):
                slopes[i, uint64(column)] *= like(scores, scale * weight / total)
            slopes[i, truth] -= like(scores, scale * weight)
            loss += weight * (log(float64(total)) + float64(top - scores[i, truth]))
        loss = team_sum(loss)
        if lane() == 0:
            losses[run] = loss


def cross_entropy(
    backend: Backend,
    scores: Array,
    classes: Array,
    class_weights: Array | None = None,
    share: float = 1.0,
) -> tuple[Array, Array]:
    """Return partial sums of `-log softmax(scores)[class]`, and the gradient of its mean.

    With `class_weights`, each term is first multiplied by the weight of its class. The gradient is
    multiplied by `share`.
    """
    (count, columns), scores = scores.shape, backend.contiguous(scores)
    slopes = backend.empty(scores.shape, scores.dtype)
    losses = backend.empty(-(-count // _RUN), backend.xp.float64)
    weights = losses if class_weights is None else backend.contiguous(class_weights)
    args = scores, backend.contiguous(classes), class_weights is not None, weights, share / count
    backend.launch(_cross_entropy, losses.shape[0], *args, slopes, losses, cost=4 * _RUN * columns)
    return losses, slopes


def totals(backend: Backend, *groups: list[Array]) -> list[float]:
    """Add up each group of partial sums on the host, waiting for the device only once."""
    parts = [part for group in groups for part in group]
    values = backend.to_numpy(backend.xp.concat(parts) if parts[1:] else parts[0])
    ends = accumulate((sum(part.shape[0] for part in group) for group in groups), initial=0)
    return [float(values[first:end].sum()) for first, end in pairwise(ends)]
