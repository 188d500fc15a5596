"""The epochs of UMAP, in which each point moves by its own forces alone.

A point sees the others where they were at the start of the epoch, so no update races. umap-learn
samples each edge with a frequency that follows its weight. Here every edge pulls in every epoch, in
proportion to its weight, which gives the same forces on average. The repulsion is estimated from a
run of consecutive points of a random sample, which stays in the cache.

Applying the whole sum of the forces at once would overshoot. So it is divided by the stiffness of
the point's edges, which does not change where the forces balance, and momentum restores the speed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import (
    float32,
    float_bits,
    int64,
    lane_array,
    uint32,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.backend.progress import progress_bar
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.random import below, draw, stream

AXES = constant()

_SAMPLE, _SAMPLES_PER_NEGATIVE = 1 << 14, 3
_FIRST_STEP = 1.5  # with the momentum of 0.9, a step of 1.9 or more would be unstable
_LONGEST_MOVE, _STIFFEST, _SOFTENING = 4.0, 100.0, 1e-3
# Forces are looked up by the upper bits of a squared distance, which gives steps of under 1%.
_DROPPED_BITS = 16
_STEPS = 1 << (31 - _DROPPED_BITS)


@helper
def _step_of(square: Any) -> Any:
    return uint64(uint32(float_bits(square)) >> uint32(_DROPPED_BITS))


@kernel("lane")
def _draw_sample(start: int, stop: int, key: Any, places: Array, sample: Array) -> None:
    for i in range(start + worker(), stop, workers()):
        row = below(draw(key, i), len(places) // AXES)
        for axis in range(AXES):
            sample[i * AXES + axis] = places[row * AXES + axis]


@kernel("lane")
def _move(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    weights: Array,
    names: Array,
    key: Any,
    pulls: Array,
    pushes: Array,
    run: int,
    step: Any,
    momentum: Any,
    fixed: Array,
    sample: Array,
    places: Array,
    moves: Array,
    moved: Array,
) -> None:
    own = lane_array(float32(0), AXES)
    gaps = lane_array(float32(0), AXES)
    pull = lane_array(float32(0), AXES)
    push = lane_array(float32(0), AXES)
    for row in range(start + worker(), stop, workers()):
        for axis in range(AXES):
            own[axis] = places[uint64(row * AXES + axis)]
            pull[axis] = 0
            push[axis] = 0
        degree = float32(0)
        stiffness = float32(1)
        for entry in range(offsets[uint64(row)], offsets[uint64(row + 1)]):
            other = int64(uint32(indices[uint64(entry)]))
            square = float32(0)
            for axis in range(AXES):
                gaps[axis] = fixed[uint64(other * AXES + axis)] - own[axis]
                square += gaps[axis] * gaps[axis]
            force = weights[uint64(entry)] * pulls[_step_of(square)]
            degree += weights[uint64(entry)]
            stiffness += force
            for axis in range(AXES):
                pull[axis] += force * gaps[axis]
        first = below(draw(key, names[uint64(row)]), len(sample) // AXES - run)
        for other in range(first, first + run):
            square = float32(0)
            for axis in range(AXES):
                gaps[axis] = own[axis] - sample[uint64(other * AXES + axis)]
                square += gaps[axis] * gaps[axis]
            force = pushes[_step_of(square)]
            for axis in range(AXES):
                push[axis] += force * gaps[axis]
        for axis in range(AXES):
            at = uint64(row * AXES + axis)
            move = momentum * moves[at] + step * (pull[axis] + degree * push[axis]) / stiffness
            moves[at] = min(max(move, float32(-_LONGEST_MOVE)), float32(_LONGEST_MOVE))
            moved[at] = own[axis] + moves[at]


@dataclass(frozen=True)
class Forces:
    """The options of the descent. Two points at distance `d` have similarity `1 / (1 + a d^2b)`."""

    a: float
    b: float
    repulsion: float
    negatives: int
    learning_rate: float
    n_epochs: int
    seed: int
    momentum: float = 0.9

    def _tables(self, moves_both_ends: bool) -> list[np.ndarray]:
        """Return the attraction and the repulsion per unit of distance, for each step."""
        steps = (np.arange(_STEPS, dtype=np.int32) << _DROPPED_BITS) + (1 << (_DROPPED_BITS - 1))
        squares = np.clip(np.minimum(steps, 0x7F000000).view(np.float32), 1e-12, 1e24, dtype=float)
        powers = np.exp(np.clip(np.log(self.a) + self.b * np.log(squares), -200, 200))
        pulls = 2 * self.b * powers / (squares * (1 + powers))
        pushes = 2 * self.b * self.repulsion / ((_SOFTENING + squares) * (1 + powers))
        pulls, pushes = (
            np.minimum(each, _LONGEST_MOVE / np.sqrt(squares)) for each in (pulls, pushes)
        )
        pulls = np.minimum(pulls, _STIFFEST) * (1 + moves_both_ends)
        return [np.where(each < 1e-25, 0, each) for each in (pulls, pushes / _SAMPLES_PER_NEGATIVE)]

    def descend(
        self,
        graph: Csr,
        places: Array,
        fixed: Array | None = None,
        names: Array | None = None,
        progress: bool = False,
    ) -> Array:
        """Return the float32 `places` after all epochs. `graph` has float32 weights of up to 1.

        Its edges lead to the points themselves, or else to `fixed` ones. A point's random numbers
        depend on its name, which is its row by default.
        """
        backend, xp, (n, axes) = graph.backend, graph.backend.xp, places.shape
        names = backend.arange(n, xp.int32) if names is None else names
        tables = [
            backend.from_numpy(each.astype(np.float32)) for each in self._tables(fixed is None)
        ]
        run = _SAMPLES_PER_NEGATIVE * self.negatives
        size = min(_SAMPLE, 4 * (places if fixed is None else fixed).shape[0]) + 2 * run
        sample, places = backend.empty(size * axes, xp.float32), xp.reshape(places, (-1,))
        moves, moved = xp.zeros_like(places), xp.empty_like(places)
        with progress_bar(progress, self.n_epochs, "UMAP", " epochs") as advance:
            for epoch in range(self.n_epochs):
                others = places if fixed is None else xp.reshape(fixed, (-1,))
                key = stream(self.seed, f"sample {epoch}")
                backend.launch(_draw_sample, size, key, others, sample, AXES=axes)
                step = _FIRST_STEP * self.learning_rate * (1 - epoch / self.n_epochs) ** 3
                backend.launch(
                    _move,
                    n,
                    *(graph.offsets, graph.indices, graph.weights, names),
                    *(stream(self.seed, f"runs {epoch}"), *tables, run),
                    *(
                        np.float32(step),
                        np.float32(self.momentum),
                        others,
                        sample,
                        places,
                        moves,
                        moved,
                    ),
                    cost=axes * (graph.mean_row_length + run) // 2,
                    AXES=axes,
                )
                places, moved = moved, places
                advance(1)
        return xp.reshape(places, (n, axes))


def fitted_curve(spread: float, min_dist: float) -> tuple[float, float]:
    """Fit `1 / (1 + a d^2b)` to 1 up to `min_dist`, and to `exp(-(d - min_dist) / spread)` beyond.

    This is least squares by Gauss-Newton steps, on the same 300 distances as in umap-learn.
    """
    distances = np.linspace(0, 3, 300)[1:]  # in units of `spread`
    wanted = np.exp(-np.maximum(distances - min_dist / spread, 0))
    terms, unknowns = np.stack([np.ones(299), 2 * np.log(distances)], axis=1), np.array([0.0, 1.0])
    for _ in range(50):
        curve = 1 / (1 + np.exp(terms @ unknowns))
        unknowns += np.linalg.lstsq(terms * (curve * (curve - 1))[:, None], wanted - curve)[0]
    return float(np.exp(unknowns[0]) / spread ** (2 * unknowns[1])), float(unknowns[1])
