"""The decoders and losses of `train_embedding`, with their derivatives, in Array API code.

A decoder takes source vectors of shape (groups, S, dim) and target vectors of shape (groups, T,
dim). It returns a score for each pair of a source and a target in the same group. It also returns a
backward function, which turns the derivatives of the loss with respect to the scores into the
gradients of the vectors. Those derivatives are called slopes here.

A loss takes the scores and the similarities, and returns the loss and the slope of each pair.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice
from gpugraph.embedding import pair_gradients

_SMALLEST_CHANCE = 1e-7


class Gradients(NamedTuple):
    """The gradients of a batch's vectors, with those of the targets in a factored form.

    The gradient of a target vector `y` is `factor * part + own * y`. If a group has only one part,
    all of its targets share it, which saves writing a full vector for each target.
    """

    sources: Array
    parts: Array
    factors: Any = 1.0
    owns: Any = 0.0


Decoded = tuple[Array, Callable[[Array], Gradients]]


def _inner_product(xp: Any, x: Array, y: Array) -> Decoded:
    def backward(slopes: Array) -> Gradients:
        if x.shape[1] == 1:
            return Gradients(slopes @ y, x, slopes[:, 0, :])
        return Gradients(slopes @ y, slopes.mT @ x)

    # CuPy copies a transposed stack, so transpose the side that has fewer vectors.
    return ((y @ x.mT).mT if x.shape[1] < y.shape[1] else x @ y.mT), backward


def _squared_distance(xp: Any, x: Array, y: Array) -> Decoded:
    gaps = x - y

    def backward(slopes: Array) -> Gradients:
        return Gradients((2 * slopes) @ gaps, x, -2 * slopes[:, 0, :], 2 * slopes[:, 0, :])

    return xp.sum(gaps * gaps, axis=2)[:, None, :], backward


def _callers_decoder(decoder: Callable[..., Any], xp: Any, x: Array, y: Array) -> Decoded:
    """Adapt a user's decoder, which takes two arrays of shape (m, dim), to groups of pairs."""
    flat = (y.shape[0] * y.shape[1], y.shape[2])
    given = xp.reshape(xp.broadcast_to(x, y.shape), flat), xp.reshape(y, flat)
    expected = {"values": flat[:1], "dx": flat, "dy": flat}
    values, dx, dy = _checked(xp, "decoder", decoder(*given), expected, y.dtype)

    def backward(slopes: Array) -> Gradients:
        used = slopes.mT != 0
        of_x, of_y = (xp.where(used, xp.reshape(each, y.shape), 0.0) for each in (dx, dy))
        return Gradients(slopes @ of_x, of_y, slopes[:, 0, :])

    return xp.reshape(values, (y.shape[0], 1, y.shape[1])), backward


def _sigmoid(xp: Any, scores: Array) -> Array:
    return 0.5 + 0.5 * xp.tanh(0.5 * scores)


def _squared_error(xp: Any, decoded: Array, similarity: Array) -> tuple[Array, Array]:
    gap = decoded - similarity
    return gap * gap, 2 * gap


def _cross_entropy(xp: Any, decoded: Array, similarity: Array) -> tuple[Array, Array]:
    yes, no = xp.maximum(decoded, _SMALLEST_CHANCE), xp.maximum(1 - decoded, _SMALLEST_CHANCE)
    losses = -similarity * xp.log(yes) - (1 - similarity) * xp.log(no)
    return losses, (1 - similarity) / no - similarity / yes


def _cross_entropy_of_scores(xp: Any, scores: Array, similarity: Array) -> tuple[Array, Array]:
    """Compute the cross-entropy directly from the scores before the sigmoid.

    This way a wrong prediction still has a gradient when the sigmoid is saturated.
    """
    softplus = xp.maximum(scores, 0.0) + xp.log1p(xp.exp(-xp.abs(scores)))
    return softplus - similarity * scores, _sigmoid(xp, scores) - similarity


def _contrastive(xp: Any, decoded: Array, similarity: Array) -> tuple[Array, Array]:
    pushed = xp.astype((similarity == 0) & (decoded < 1), decoded.dtype)
    return similarity * decoded + pushed * (1 - decoded), similarity - pushed


def _after_sigmoid(
    loss: Callable[..., Any], xp: Any, scores: Array, similarity: Array
) -> tuple[Array, Array]:
    chances = _sigmoid(xp, scores)
    losses, slopes = loss(xp, chances, similarity)
    return losses, slopes * chances * (1 - chances)


def _callers_loss(
    loss: Callable[..., Any], xp: Any, decoded: Array, similarity: Array
) -> tuple[Array, ...]:
    """Adapt a user's loss, which takes two flat arrays, to groups of pairs."""
    given = (xp.reshape(xp.broadcast_to(x, decoded.shape), (-1,)) for x in (decoded, similarity))
    expected = dict.fromkeys(("losses", "slopes"), (decoded.size,))
    results = _checked(xp, "loss", loss(*given), expected, decoded.dtype)
    return tuple(xp.reshape(x, decoded.shape) for x in results)


def _checked(
    xp: Any, name: str, results: Any, expected: Mapping[str, tuple[int, ...]], dtype: Any
) -> list[Array]:
    """Check the shapes of the arrays that a user's function returned, and cast them to `dtype`."""
    parts = results if isinstance(results, tuple | list) else [results]
    shapes = [getattr(part, "shape", None) for part in parts]
    if shapes != list(expected.values()):
        wanted = ", ".join(f"{part} of shape {shape}" for part, shape in expected.items())
        raise ValueError(f"{name} must return {wanted}; it returned the shapes {shapes}")
    return [xp.astype(part, dtype, copy=False) for part in parts]


_DECODERS = {
    "inner_product": _inner_product,
    "sigmoid": _inner_product,
    "squared_distance": _squared_distance,
}
_LOSSES = {
    "squared_error": _squared_error,
    "cross_entropy": _cross_entropy,
    "contrastive": _contrastive,
}
_KINDS = {  # keyed by whether a sigmoid comes first, and by the loss
    (False, "squared_error"): pair_gradients.SQUARED_ERROR,
    (False, "contrastive"): pair_gradients.CONTRASTIVE,
    (True, "cross_entropy"): pair_gradients.CROSS_ENTROPY,
    (True, "squared_error"): pair_gradients.SQUARED_ERROR_OF_SIGMOID,
}
_USUAL_LOSS = {
    "inner_product": "squared_error",
    "sigmoid": "cross_entropy",
    "squared_distance": "contrastive",
}


@dataclass(frozen=True)
class Objective:
    """A decoder together with the loss that is applied to its scores."""

    decode: Callable[[Any, Array, Array], Decoded]
    loss: Callable[[Any, Array, Array], Any]
    shares_parts: bool  # whether all targets of a source share one part in `Gradients`
    highest_similarity: float | None  # similarities must lie from 0 to this; None allows any
    fused: tuple[bool, int] | tuple[()]  # the options of `differentiate_pairs`, if it applies

    @classmethod
    def chosen(cls, decoder: Any, loss: Any) -> "Objective":
        """Check the arguments `decoder` and `loss` of `train_embedding`, and combine them."""
        if not callable(decoder):
            check_choice("decoder", decoder, _DECODERS)
        usual = None if callable(decoder) else _USUAL_LOSS[decoder]
        loss = (usual or "squared_error") if loss is None else loss
        if not callable(loss):
            check_choice("loss", loss, _LOSSES)
            if usual and loss not in (usual, "squared_error"):
                raise ValueError(
                    f"loss={loss!r} does not fit the values of decoder={decoder!r}; use "
                    f"loss={usual!r}, or another decoder"
                )
        measure: Any = partial(_callers_loss, loss) if callable(loss) else _LOSSES[loss]
        if decoder == "sigmoid":
            fused = loss == "cross_entropy"
            measure = _cross_entropy_of_scores if fused else partial(_after_sigmoid, measure)
        decode = partial(_callers_decoder, decoder) if callable(decoder) else _DECODERS[decoder]
        highest = {"cross_entropy": 1, "contrastive": float("inf")}.get(str(loss))
        is_built_in = not callable(decoder) and not callable(loss)
        options = (
            (decoder == "squared_distance", _KINDS[decoder == "sigmoid", loss])
            if is_built_in
            else ()
        )
        return cls(decode, measure, not callable(decoder), highest, options)
