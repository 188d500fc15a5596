"""The number of output components: its default, its upper limit, and padding with zeros."""

import math
from dataclasses import dataclass
from typing import Any

from gpugraph.backend.arguments import check_integer, warn
from gpugraph.manifold.projection import Directions
from gpugraph.manifold.task import Task

_FOR_PLOTS = 2
_OF_A_MODE = 8


@dataclass(frozen=True)
class Sizes:
    """The properties of a fit that limit its number of components."""

    recipe: Any
    form: str
    n: int
    shape: tuple[int, ...]  # the shape of one sample
    n_classes: int
    n_landmarks: int | None
    pca: int | float | None

    def counts(self, wanted: Any) -> tuple[int | None, ...]:
        """Validate `n_components`, given as `wanted`, and return the count for each mode.

        Only the tensor form can have more than one mode. A count of None leaves a mode unreduced.
        """
        if self.form == "tensor" and len(self.shape) > 1:
            return self._of_modes(wanted)
        if self.form == "tensor" and isinstance(wanted, tuple | list):
            (wanted,) = self._one_for_each_mode(wanted)
        most, reason = min(self._limits())
        if wanted is None:
            defaults = {"pca": most, "lda": most, "mfa": max(self.n_classes - 1, _FOR_PLOTS)}
            return (min(most, defaults.get(self._name, _FOR_PLOTS)),)
        return (_within(wanted, most, reason),)

    @property
    def _name(self) -> str:
        return self.recipe if isinstance(self.recipe, str) else ""

    def _limits(self) -> list[tuple[int, str]]:
        """Return each upper limit on the number of components, with its cause in words."""
        limits = [(self.n - 1, f"{self.n:,} samples")]
        if self.form in ("linear", "tensor"):
            limits.append((math.prod(self.shape), f"{math.prod(self.shape):,} features"))
        if self._name == "lda":
            limits.append((self.n_classes - 1, f"{self.n_classes:,} classes"))
        if self.n_landmarks and (self.form == "kernel" or self._name in ("isomap", "mds")):
            limits.append((self.n_landmarks - 1, f"n_landmarks={self.n_landmarks:,}"))
        if isinstance(self.pca, int) and self.form != "direct":
            limits.append((self.pca, f"pca={self.pca:,}"))
        return limits

    def _one_for_each_mode(self, wanted: Any) -> Any:
        if len(wanted) != len(self.shape) or all(count is None for count in wanted):
            raise ValueError(
                f"n_components={wanted!r} must have an entry for each mode of a sample of shape "
                f"{self.shape}; pass a number for at least one, and None for a mode to keep whole"
            )
        return wanted

    def _of_modes(self, wanted: Any) -> tuple[int | None, ...]:
        step = self.pca if isinstance(self.pca, int) else max(self.shape)
        sizes = [min(size, step) for size in self.shape]
        reason = f"samples of shape {self.shape}" + f" and pca={step:,}" * (step < max(self.shape))
        if wanted is None:
            most = max(sizes) if self._name in ("lda", "mfa") else _OF_A_MODE  # they choose later
            return tuple(min(size, most) for size in sizes)
        if not isinstance(wanted, tuple | list):
            return tuple(min(size, _within(wanted, max(sizes), reason)) for size in sizes)
        return tuple(
            None if count is None else _within(count, size, reason)
            for count, size in zip(self._one_for_each_mode(wanted), sizes, strict=True)
        )


def _within(wanted: Any, most: int, reason: str) -> int:
    count = check_integer("n_components", wanted, minimum=1)
    if count > most:
        raise ValueError(
            f"n_components={count:,} is above the {most:,} that are possible with {reason}; "
            "lower n_components"
        )
    return count


def padded(task: Task, found: Directions, mode: int = 0) -> Directions:
    """Append zero directions, with a warning, if fewer were found than the caller asked for."""
    backend, xp, (size, count) = task.backend, task.backend.xp, found.weights.shape
    if count == 0:
        raise ValueError("the samples or the recipe's graphs leave no direction to embed along")
    lacking = (task.counts[mode] or 0) - count
    if task.capped or lacking == 0:
        return found
    warn(
        f"only {count:,} of the {count + lacking:,} components exist for these samples, and the "
        "others are 0; lower n_components"
    )
    return Directions(
        xp.concat([found.weights, backend.zeros((size, lacking), xp.float64)], axis=1),
        xp.concat([found.values, backend.zeros(lacking, xp.float64)]),
    )
