"""Benchmark results as a table and as JSON."""

from dataclasses import asdict, dataclass, fields
from typing import Any

HEADING = "| Job | gpugraph | Peer | Peer's figure | Ratio | Target | Met |\n|" + "---|" * 7


@dataclass(frozen=True)
class Row:
    """One figure, with a target for it or for its ratio to a peer's.

    The ratio is above 1 where gpugraph is faster.
    """

    job: str
    ours: float
    unit: str
    peer: str | None = None
    theirs: float | None = None
    least_ratio: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float | None:
        if self.theirs is None or self.unit not in ("s", "ms", "M steps/s"):
            return None
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours

    def _target(self) -> tuple[str, bool | None]:
        if self.least_ratio is not None and self.ratio is not None:
            return f"{self.least_ratio:.2g}x", self.ratio >= self.least_ratio
        if self.at_least is not None:
            return f">= {self.at_least:,.5g}", self.ours >= self.at_least
        if self.at_most is not None:
            return f"<= {self.at_most:,.5g}", self.ours <= self.at_most
        return "", None

    def as_markdown(self) -> str:
        ours, theirs = (
            "" if x is None else f"{_round(x)} {self.unit}" for x in (self.ours, self.theirs)
        )
        ratio = "" if self.ratio is None else f"{self.ratio:.{1 + (self.ratio < 2)}f}x"
        target, met = self._target()
        verdict = "" if met is None else "yes" if met else "NO"
        return (
            f"| {' | '.join([self.job, ours, self.peer or '', theirs, ratio, target, verdict])} |"
        )

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Row":
        return cls(**{field.name: saved[field.name] for field in fields(cls)})

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "ratio": self.ratio, "met": self._target()[1]}


def _round(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:#.3g}"
