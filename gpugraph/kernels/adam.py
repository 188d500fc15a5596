"""Adam's update of one parameter (Kingma and Ba, 2015), for use inside kernels."""

from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import like, square_root
from gpugraph.backend.kernel import helper

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


def corrected(rate: float, step: int) -> tuple[float, float]:
    """Return the rate and the epsilon with the bias correction of `step`, which counts from 1."""
    correction = (1 - _SQUARE_DECAY**step) ** 0.5
    return rate * correction / (1 - _MEAN_DECAY**step), _EPSILON * correction


@helper
def adam_change(means: Array, squares: Array, at: Any, slope: Any, rate: Any, epsilon: Any) -> Any:
    """Update the two moments at the index `at`, and return what to subtract from the parameter."""
    mean = like(means, _MEAN_DECAY) * means[at] + like(means, 1 - _MEAN_DECAY) * slope
    square = (
        like(means, _SQUARE_DECAY) * squares[at] + like(means, 1 - _SQUARE_DECAY) * slope * slope
    )
    means[at] = mean
    squares[at] = square
    return like(means, rate) * mean / (square_root(square) + like(means, epsilon))
