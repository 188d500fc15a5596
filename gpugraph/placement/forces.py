"""The steps of ForceAtlas2.

The forces are those of Jacomy et al. (2014). A node moves by its force divided by the stiffness of
its springs, so hubs and leaves settle equally fast. It speeds up while it keeps its direction, and
slows down when it swings.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import float32, lane_array, square_root, uint64, worker, workers
from gpugraph.backend.kernel import constant, kernel
from gpugraph.graph.adjacency import degrees_of
from gpugraph.kernels.barnes_hut import BoxTree, attraction
from gpugraph.kernels.csr import Csr

AXES = constant()

_ANGLE = 1.2  # as in Gephi
_STEPS_PER_ARRANGEMENT = 25
_MOMENTUM = 0.6
_FIRST_REACH, _LAST_REACH = 0.3, 0.01  # the longest move, as a share of the layout's natural size


@dataclass(frozen=True)
class Forces:
    """The options of the force model, as `layout` describes them."""

    scaling: float
    gravity: float
    strong_gravity: bool
    linlog: bool
    dissuade_hubs: bool

    def natural_size(self, masses_total: float) -> float:
        """The distance at which the repulsion of the whole graph matches an edge's attraction."""
        return (self.scaling * masses_total) ** 0.5


@kernel("lane")
def _move(
    start: int,
    stop: int,
    pull: Array,
    push: Array,
    traits: Array,
    scaling: float,
    gravity: float,
    is_strong: bool,
    reach: float,
    speeds: Array,
    moves: Array,
    places: Array,
) -> None:
    """`traits` holds each node's mass, the factor of its attraction, and its stiffness."""
    step = lane_array(float32(0), AXES)
    for item in range(start + worker(), stop, workers()):
        node = uint64(item)
        inward = float32(gravity) * traits[node, 0]
        if not is_strong:
            square = float32(1e-2)
            for axis in range(AXES):
                square += places[node, axis] * places[node, axis]
            inward /= float32(square_root(square))
        along = float32(0)
        for axis in range(AXES):
            force = float32(scaling) * traits[node, 0] * push[node, axis]
            force -= traits[node, 1] * pull[node, axis] + inward * places[node, axis]
            step[axis] = force / (traits[node, 2] + inward + float32(1e-6))
            along += step[axis] * moves[node, axis]
        speed = min(speeds[node] * float32(1.2), float32(1))
        kept = float32(_MOMENTUM)
        if along < 0:
            speed = max(speeds[node] * float32(0.6), float32(1e-3))
            kept = float32(0)
        speeds[node] = speed
        length = float32(1e-20)
        for axis in range(AXES):
            step[axis] = kept * moves[node, axis] + speed * step[axis]
            length += step[axis] * step[axis]
        share = min(float32(1), float32(reach / square_root(length)))
        for axis in range(AXES):
            moves[node, axis] = share * step[axis]
            places[node, axis] += share * step[axis]


def settle(
    springs: Csr,
    masses: Array,
    forces: Forces,
    places: Array,
    steps: int,
    advance: Callable[[int], object],
) -> None:
    """Move the float32 `places` in place. Row `i` of `springs` holds the edges that pull on `i`."""
    backend, xp, (n, axes) = springs.backend, springs.backend.xp, places.shape
    masses = xp.astype(masses, xp.float32)
    factors = 1 / masses if forces.dissuade_hubs else xp.ones_like(masses)
    stiffness = xp.astype(degrees_of(springs), xp.float32) * factors
    size = forces.natural_size(float(xp.sum(masses)))
    if forces.linlog:  # a logarithmic spring is weak at its usual length, which is far above 1
        stiffness *= 1 / max(1.0, size)
    traits = xp.stack([masses, factors, stiffness], axis=1)
    values = xp.ones_like(springs.indices) if springs.values is None else springs.values
    springs = replace(springs, values=xp.astype(values, xp.float32))
    tree, moves, speeds = (
        BoxTree(backend, n, masses=masses),
        xp.zeros_like(places),
        0 * masses + 0.5,
    )
    for step in range(steps):
        if step % _STEPS_PER_ARRANGEMENT == 0:
            tree.arrange(places)
            size = max(size, float(xp.std(places)))
        push = tree.sums(places, _ANGLE)
        pull = attraction(
            springs, places, is_linear=not forces.linlog, is_logarithmic=forces.linlog
        )
        reach = size * _FIRST_REACH * (_LAST_REACH / _FIRST_REACH) ** (step / steps)
        numbers = forces.scaling, forces.gravity, bool(forces.strong_gravity), reach
        backend.launch(
            _move, n, pull, push, traits, *numbers, speeds, moves, places, cost=16, AXES=axes
        )
        advance(1)
