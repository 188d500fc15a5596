"""The spectral radius, and the Katz factors that it allows."""

from dataclasses import dataclass

from gpugraph.backend.arguments import warn
from gpugraph.features.eigenvector import top_eigenpair
from gpugraph.graph.adjacency import Adjacency
from gpugraph.linalg import Stopping

_DEFAULT_SHARE_OF_BOUND = 0.5
_STEPS = 1000
_DIRECTED_TOL = {32: 1e-6, 64: 1e-11}  # there the error is not the residual's square
_ROUGH = 1e-5


@dataclass(frozen=True)
class Radius:
    adjacency: Adjacency
    value: float
    rough: bool  # the iteration did not settle, as on a long directed ring

    @classmethod
    def of(cls, adjacency: Adjacency, steps: int = _STEPS) -> "Radius":
        """For non-negative weights."""
        if not adjacency.has_cycle:
            return cls(adjacency, 0.0, False)
        if adjacency.T is adjacency:
            pair = top_eigenpair(adjacency, Stopping.checked(None, steps, adjacency.bits))
            return cls(adjacency, pair.eigenvalue, False)
        # Arcs on no cycle change no eigenvalue, but their growth would mislead the iteration.
        pair = top_eigenpair(adjacency.on_cycles(), Stopping(_DIRECTED_TOL[adjacency.bits], steps))
        return cls(adjacency, pair.eigenvalue, not pair.residual <= _ROUGH)

    def default_factor(self, name: str) -> float:
        if self.rough:
            warn(
                f"the default {name} rests on a rough spectral radius of {self.value:.3g}; pass one"
            )
        if self.adjacency.weight_range[1] == 0:
            return 1.0
        xp = self.adjacency.backend.xp
        size = self.value or float(xp.max(self.adjacency.T.row_sums()))
        return _DEFAULT_SHARE_OF_BOUND / size

    def checked_factor(self, name: str, factor: float | None) -> float:
        """`factor` or the default. A rough radius refuses nothing."""
        if factor is None:
            return self.default_factor(name)
        if not self.rough:
            self.refuse_past_bound(name, factor)
        return factor

    def refuse_past_bound(self, name: str, factor: float) -> None:
        rounding = float(self.adjacency.backend.xp.finfo(self.adjacency.real).eps)
        if factor * self.value >= 1 - 16 * rounding:
            raise ValueError(
                f"{name}={factor:g} is not below {self.bound}; pass a smaller {name}, or omit it"
            )

    @property
    def bound(self) -> str:
        kind = "roughly the" if self.rough else "the"
        size = f"1/{self.value:.6g} = {1 / self.value:.6g}"
        return f"the bound 1/rho = {size}, where rho is {kind} spectral radius"
