"""A step of t-SNE's gradient descent, given the forces."""

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import float32, square_root, width, worker, workers
from gpugraph.backend.kernel import kernel

_MOMENTUM, _LONGEST_MOVE = 0.8, 5.0


@kernel("lane")
def move_points(
    start: int,
    stop: int,
    pull: Array,
    exaggeration: float,
    push: Array,
    total_q: Array,
    rate: float,
    gains: Array,
    moves: Array,
    places: Array,
) -> None:
    """Move with momentum. Each coordinate has a gain, which grows while it keeps its direction."""
    repulsion = float32(len(places)) / max(total_q[0], float32(1e-6))
    for i in range(start + worker(), stop, workers()):
        square = float32(0)
        for axis in range(width(places)):
            slope = float32(exaggeration) * pull[i, axis] - repulsion * push[i, axis]
            gain = float32(0.8) * gains[i, axis] + float32(0.01)
            if moves[i, axis] * slope < 0:
                gain = gains[i, axis] + float32(0.2)
            gains[i, axis] = gain
            moves[i, axis] = float32(_MOMENTUM) * moves[i, axis] - float32(rate) * gain * slope
            square += moves[i, axis] * moves[i, axis]
        shrink = float32(_LONGEST_MOVE) / max(square_root(square), float32(_LONGEST_MOVE))
        for axis in range(width(places)):
            moves[i, axis] *= shrink
            places[i, axis] += moves[i, axis]
