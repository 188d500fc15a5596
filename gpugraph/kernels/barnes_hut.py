"""The forces between points in t-SNE, SNE and ForceAtlas2.

In t-SNE, two points at distance `d` have the similarity `q = 1 / (1 + d^2)`. In SNE it is
`q = exp(-d^2)`, and each force has one factor of `q` fewer. In ForceAtlas2 the points have masses,
and repel with a force of `1 / d` for each unit of mass.

Repulsion is summed over a tree of bounding boxes (Barnes and Hut, 1986). The tree is implicit and
needs no pointers: the points are ordered so that each run of `4^l` points lies close together, and
that run is a node of level `l`. A group of 32 points traverses the tree together, in the lanes of a
GPU warp or in CPU vectors. The boxes are recomputed at every step, so an outdated order costs time
but not accuracy.
"""

from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    exp,
    float32,
    int64,
    lane,
    lane_array,
    log,
    square_root,
    team,
    team_sum,
    teams,
    uint64,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, helper, kernel
from gpugraph.kernels.csr import Csr

AXES, PER_LANE, CELLS = constant(), constant(), constant()
GAUSSIAN, MASSES, LINEAR, LOGARITHMIC = constant(), constant(), constant(), constant()

_GROUP_LEVELS = 5
_GROUP = 1 << _GROUP_LEVELS  # the lanes of a warp
_CENTRE, _LOW, _HIGH, _MASS, _SQUARED_SIDE, _SIDE, _COLUMNS = 0, 3, 6, 9, 10, 11, 12  # of a node
_LOOSEST = 4  # the points are reordered once the small boxes have grown by this factor
_SOFTENING = 0.25  # q is flat near distance 0, so even a nearby box can count as far if it is small
_REACH = 9.0  # the squared distance beyond which the Gaussian similarity hardly counts
_CLOSEST = 0.01  # a squared distance that keeps the forces between close points finite
_STEPS_OF_A_KEY = 2**30


@kernel("lane")
def _fill_leaves(
    start: int, stop: int, places: Array, order: Array, masses: Array, nodes: Array
) -> None:
    for i in range(start + worker(), stop, workers()):
        for axis in range(AXES):
            value = places[uint64(order[i]), axis]
            nodes[i, _CENTRE + axis] = value
            nodes[i, _LOW + axis] = value
            nodes[i, _HIGH + axis] = value
        nodes[i, _MASS] = 1
        if MASSES:
            nodes[i, _MASS] = masses[uint64(order[i])]
        nodes[i, _SQUARED_SIDE] = 0


@kernel("lane")
def _fill_parents(start: int, stop: int, first: int, end: int, nodes: Array) -> None:
    """Compute the parents of the nodes `first..end-1`, and store them from row `end` on."""
    for i in range(start + worker(), stop, workers()):
        eldest = first + 4 * i
        side = float32(0)
        for axis in range(AXES):
            mass = float32(0)
            total = float32(0)
            low = nodes[eldest, _LOW + axis]
            high = nodes[eldest, _HIGH + axis]
            for child in range(eldest, min(eldest + 4, end)):
                mass += nodes[child, _MASS]
                total += nodes[child, _MASS] * (
                    nodes[child, _CENTRE + axis] - nodes[eldest, _CENTRE + axis]
                )
                low = min(low, nodes[child, _LOW + axis])
                high = max(high, nodes[child, _HIGH + axis])
            nodes[end + i, _CENTRE + axis] = nodes[eldest, _CENTRE + axis] + total / mass
            nodes[end + i, _LOW + axis] = low
            nodes[end + i, _HIGH + axis] = high
            nodes[end + i, _MASS] = mass
            side = max(side, high - low)
        nodes[end + i, _SIDE] = side
        nodes[end + i, _SQUARED_SIDE] = side * side


@helper
def _is_far(node: Array, box: Any, squared_angle: Any) -> Any:
    """Tell whether `node` is far enough from all points in `box` to count as a single mass."""
    square = float32(_SOFTENING)
    for axis in range(AXES):
        gap = max(box[axis] - node[_CENTRE + axis], node[_CENTRE + axis] - box[3 + axis])
        gap = max(gap, float32(0))
        square += gap * gap
    if GAUSSIAN:  # near the points it varies on a fixed scale, and far from them it vanishes
        square = min(square, float32(_SOFTENING)) + max(square - float32(_REACH), float32(0))
    return node[_SQUARED_SIDE] <= squared_angle * square


@helper
def _push_away(node: Array, own: Any, sums: Any) -> None:
    """Add the repulsion of `node` on this lane's points to `sums`.

    `own` holds the points' coordinates, as `PER_LANE` values for each axis. `sums` has the same
    layout, followed by `PER_LANE` sums of `q`.
    """
    mass = node[_MASS]
    centre = lane_array(float32(0), AXES)
    for axis in range(AXES):
        centre[axis] = node[_CENTRE + axis]
    for k in range(PER_LANE):
        square = float32(1)
        if MASSES:
            square = float32(_CLOSEST)
        for axis in range(AXES):
            gap = own[axis * PER_LANE + k] - centre[axis]
            square += gap * gap
        q = float32(1) / square
        if GAUSSIAN:
            q = exp(max(float32(1) - square, float32(-60)))
        weight = mass * q
        if not MASSES:
            sums[AXES * PER_LANE + k] += weight
            if not GAUSSIAN:
                weight *= q
        for axis in range(AXES):
            sums[axis * PER_LANE + k] += weight * (own[axis * PER_LANE + k] - centre[axis])


@kernel("team")
def _repel(
    start: int, stop: int, nodes: Array, firsts: Array, order: Array, angle: float, out: Array
) -> None:
    own = lane_array(float32(0), CELLS)
    sums = lane_array(float32(0), CELLS)
    box = lane_array(float32(0), 6)
    for group in range(start + team(), stop, teams()):
        n = int64(len(order))
        for k in range(PER_LANE):
            sums[AXES * PER_LANE + k] = -1  # cancels the q = 1 of the point with itself
            for axis in range(AXES):
                own[axis * PER_LANE + k] = nodes[
                    min(group * _GROUP + k * LANES + lane(), n - 1), axis
                ]
                sums[axis * PER_LANE + k] = 0
        one = firsts[2] + 2 * group
        two = min(one + 1, firsts[3] - 1)
        for axis in range(AXES):
            box[axis] = min(nodes[one, _LOW + axis], nodes[two, _LOW + axis])
            box[3 + axis] = max(nodes[one, _HIGH + axis], nodes[two, _HIGH + axis])
        level = int64(len(firsts)) - 2
        point = int64(0)  # the first point of the current node
        while point < n:
            node = nodes[uint64(firsts[uint64(level)] + (point >> (2 * level)))]
            if _is_far(node, box, float32(angle * angle)):
                _push_away(node, own, sums)
                point += int64(1) << (2 * level)
                while point & ((int64(4) << (2 * level)) - 1) == 0:
                    level += 1
            else:
                level -= 1
        for k in range(PER_LANE):
            place = group * _GROUP + k * LANES + lane()
            if place < n:
                for column in range(AXES + 1):
                    out[uint64(order[place]), column] = sums[column * PER_LANE + k]


@kernel("team")
def _attract(
    start: int, stop: int, offsets: Array, indices: Array, values: Array, places: Array, out: Array
) -> None:
    sums = lane_array(float32(0), AXES)
    gaps = lane_array(float32(0), AXES)
    for row in range(start + team(), stop, teams()):
        for axis in range(AXES):
            sums[axis] = 0
        for entry in range(offsets[row] + lane(), offsets[row + 1], LANES):
            other = uint64(indices[uint64(entry)])
            square = float32(1)
            for axis in range(AXES):
                gaps[axis] = places[uint64(row), axis] - places[other, axis]
                square += gaps[axis] * gaps[axis]
            weight = values[uint64(entry)]
            if LOGARITHMIC:
                length = square_root(max(square - float32(1), float32(_CLOSEST)))
                weight *= float32(log(1 + length) / length)
            elif not LINEAR:
                weight /= square
            for axis in range(AXES):
                sums[axis] += weight * gaps[axis]
        for axis in range(AXES):
            total = team_sum(sums[axis])
            if lane() == 0:
                out[row, axis] = total


def attraction(
    affinities: Csr, places: Array, is_linear: bool = False, is_logarithmic: bool = False
) -> Array:
    """Return the attraction `sum_j p_ij q_ij (y_i - y_j)` on each point `i`, all in float32.

    A linear attraction has 1 in the place of `q`, and a logarithmic one has `log(1 + d) / d`.
    """
    backend, out = affinities.backend, affinities.backend.empty(places.shape, places.dtype)
    args = affinities.offsets, affinities.indices, affinities.values, places, out
    backend.launch(
        _attract,
        out.shape[0],
        *args,
        cost=2 * affinities.mean_row_length,
        AXES=places.shape[1],
        LINEAR=is_linear,
        LOGARITHMIC=is_logarithmic,
    )
    return out


class BoxTree:
    """The implicit Barnes-Hut tree over `n` points, in which each node has up to four children."""

    def __init__(
        self, backend: Backend, n: int, is_gaussian: bool = False, masses: Array | None = None
    ) -> None:
        self.is_gaussian, self._masses, sizes = is_gaussian, masses, [n]
        while sizes[-1] > 1 or len(sizes) < 3:
            sizes.append(-(-sizes[-1] // 4))
        self._backend, self._firsts = backend, np.cumsum([0, *sizes]).tolist()
        self._firsts_there = backend.from_numpy(np.array(self._firsts))
        self._nodes = backend.empty((sum(sizes), _COLUMNS), backend.xp.float32)
        self._order = backend.arange(n, backend.xp.int64)
        self._tight_side: float | None = None

    def arrange(self, places: Array) -> None:
        """Order the points as in a k-d tree, so that each run of points lies close together.

        Each run is halved along the longest side of its box, until the runs have four points.
        """
        backend, xp, (n, axes) = self._backend, self._backend.xp, places.shape
        position = backend.arange(n, xp.int64)
        for level in range((n - 1).bit_length(), 2, -1):
            size = 1 << level
            padding = xp.broadcast_to(self._order[-1:], (-n % size,))
            runs = xp.take(places.T, xp.concat([self._order, padding]), axis=1)
            runs = xp.reshape(runs, (axes, -1, size))
            low = xp.min(runs, axis=2, keepdims=True)
            sides = xp.max(runs, axis=2, keepdims=True) - low
            longest = xp.argmax(sides, axis=0, keepdims=True)
            shares = (runs - low) / xp.maximum(sides, 1e-30)
            shares = xp.reshape(xp.take_along_axis(shares, longest, axis=0), (-1,))[:n]
            keys = (position >> level << 32) + xp.astype(shares * _STEPS_OF_A_KEY, xp.int64)
            self._order = backend.sort_pairs(keys, self._order)[1]
        self._tight_side = None

    def _fill(self, places: Array) -> float:
        """Fit the boxes to `places`, and return a measure of how loose they are.

        The measure is the mean side of the small boxes divided by that of the large ones.
        """
        backend, xp, (n, axes) = self._backend, self._backend.xp, places.shape
        has_masses = self._masses is not None
        arrays = places, self._order, self._masses if has_masses else self._order, self._nodes
        backend.launch(_fill_leaves, n, *arrays, cost=2, AXES=axes, MASSES=has_masses)
        for first, end, last in zip(self._firsts, self._firsts[1:], self._firsts[2:], strict=False):
            backend.launch(_fill_parents, last - end, first, end, self._nodes, cost=8, AXES=axes)
        small, large = (
            xp.mean(self._nodes[self._firsts[level] : self._firsts[level + 1], _SIDE])
            for level in (2, max(2, len(self._firsts) - 4))
        )
        small, large = backend.read(small, large)
        return small / max(large, 1e-30)

    def repulsion(self, places: Array, angle: float) -> tuple[Array, Array]:
        """Return `sum_j q_ij^2 (y_i - y_j)` for each `i`, and the sum of `q` over all pairs."""
        out = self.sums(places, angle)
        return out[:, :-1], self._backend.xp.sum(out[:, -1])

    def sums(self, places: Array, angle: float) -> Array:
        """Return the repulsion on each point, and in one more column its sum of `q`.

        With masses, the repulsion is `sum_j m_j (y_i - y_j) / d_ij^2`, and there is no such sum.

        A box counts as a single mass if its side is below `angle` times its distance.
        """
        backend, xp, (n, axes) = self._backend, self._backend.xp, places.shape
        side = self._fill(places)
        # Once the points have mixed, the boxes overlap and a step would take quadratic time.
        if self._tight_side is not None and side > _LOOSEST * self._tight_side:
            self.arrange(places)
            side = self._fill(places)
        if self._tight_side is None:
            self._tight_side = side
        out, per_lane = backend.empty((n, axes + 1), xp.float32), _GROUP // backend.lanes
        backend.launch(
            _repel,
            -(-n // _GROUP),
            *(self._nodes, self._firsts_there, self._order, float(angle), out),
            cost=_GROUP * max(512, int(min(n, 512 * (0.5 / max(angle, 1e-3)) ** axes))),
            AXES=axes,
            PER_LANE=per_lane,
            GAUSSIAN=self.is_gaussian,
            MASSES=self._masses is not None,
            CELLS=per_lane * (axes + 1),
        )
        return out
