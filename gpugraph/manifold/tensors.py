"""The tensor form, which solves the linear problem for each mode in turn with the others fixed."""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import warn
from gpugraph.linalg import ConvergenceError
from gpugraph.manifold.components import padded
from gpugraph.manifold.principal import principal_axes
from gpugraph.manifold.projection import Directions, best_directions, ridge_share
from gpugraph.manifold.quadratics import Graphs
from gpugraph.manifold.task import Task
from gpugraph.manifold.units import feature_units, unit_free_axes

_TOL, _MOST_ROUNDS = 1e-4, 200
# For LDA and MFA. docs/manifold.md explains these choices.
_FEW_ROUNDS, _RIDGE, _MOST_FREEDOM, _FADING, _EVENING = 3, 18, 160, 0.25, 0.25


def project(backend: Backend, samples: Array, factors: list[Array | None]) -> Array:
    """Multiply each mode by its factor, if it has one."""
    xp = backend.xp
    for axis, factor in enumerate(factors, 1):
        if factor is not None:
            moved = xp.moveaxis(samples, axis, -1)
            product = xp.reshape(moved, (-1, factor.shape[0])) @ factor
            samples = xp.moveaxis(xp.reshape(product, (*moved.shape[:-1], -1)), -1, axis)
    return samples


def _fibres(backend: Backend, samples: Array, mode: int) -> Array:
    """Unfold the samples along `mode`, to an array indexed by sample, fibre and position."""
    moved = backend.contiguous(backend.xp.moveaxis(samples, mode + 1, -1))
    return backend.xp.reshape(moved, (moved.shape[0], -1, moved.shape[-1]))


def alternate(
    samples: Array, graphs: Graphs, task: Task
) -> tuple[list[Array | None], list[Array | None], int]:
    """Fit the modes in turn until their eigenvalues settle.

    Return the factor of each mode, the eigenvalues of each mode, and the number of rounds.
    """
    backend, xp, stopping = task.backend, task.backend.xp, task.stopping(_TOL, _MOST_ROUNDS)
    backend.require_memory(40 * samples.size, "the tensor form", "pass fewer samples")
    modes = {mode: count for mode, count in enumerate(task.counts) if count is not None}
    axes: list[Array | None] = [None] * len(task.counts)
    units = None if graphs.constraint is None else feature_units(backend, samples)
    for mode in modes:
        fibres = xp.reshape(_fibres(backend, samples, mode), (-1, samples.shape[mode + 1]))
        if units is None:
            axes[mode] = principal_axes(backend, fibres, task.pca)
        else:
            axes[mode] = unit_free_axes(backend, fibres, units[mode], task.pca)
    samples = project(backend, samples, axes)
    separates = graphs.scaling == "intrinsic" and len(task.counts) > 1
    has_fixed_rounds = separates and task.tol is None and task.max_iter is None
    share = ridge_share(task.regularization, task.n, samples.size // task.n)
    if robust := separates and task.regularization is None:
        share *= _RIDGE / min(max(task.n - task.n_classes, 1), _MOST_FREEDOM) ** 0.5
    found: dict[int, Directions] = {}
    gains: dict[int, Array] = {}
    factors: list[Any] = [None] * len(axes)
    for rounds in range(1, stopping.max_steps + 1):
        change = 0.0
        for mode, count in modes.items():
            before, factors[mode] = found.get(mode), None
            z = _fibres(backend, project(backend, samples, factors), mode)
            wanted = z.shape[2] if separates else count
            best = best_directions(backend, graphs, z, wanted, share, robust)
            weights = best.weights
            if separates:
                gains[mode] = _gains(
                    backend, best.values, None if task.capped and not before else count
                )
                modes[mode] = kept = gains[mode].shape[0]
                best = Directions(best.weights[:, :kept], best.values[:kept])
                weights = _evened(backend, best.weights) if has_fixed_rounds else best.weights
            # Only the last factor keeps its scale, which would otherwise drift between the modes.
            factors[mode] = weights if mode == max(modes) else _of_unit_size(backend, weights)
            found[mode] = best
            change = max(change, _change(backend, before, found[mode]))
        if (
            len(modes) == 1
            or change <= stopping.tol
            or (has_fixed_rounds and rounds == _FEW_ROUNDS)
        ):
            break
    else:
        problem = (
            f"the tensor form has not settled after {rounds:,} rounds: its eigenvalues still "
            f"change by {change:.1g}; raise max_iter, tol or regularization"
        )
        if task.max_iter is None:  # a caller who sets it may want just a few rounds, as in papers
            raise ConvergenceError(problem, factors, rounds, change)
        warn(problem)
    values: list[Array | None] = [None] * len(axes)
    for mode in modes:
        if separates:
            factors[mode] = _evened(backend, found[mode].weights) * gains[mode]
        whole = padded(task, Directions(factors[mode], found[mode].values), mode)
        factors[mode], values[mode] = axes[mode] @ whole.weights, whole.values
    return factors, values, rounds


def _gains(backend: Backend, values: Array, count: int | None) -> Array:
    """Return the length of each direction to keep, given the eigenvalues of all of them.

    By default, those are kept that separate the classes better than the mean direction does. The
    lengths fall towards the first direction that is dropped, so that little depends on the count.
    """
    xp = backend.xp
    ratios = 1 / xp.maximum(values, 1e-8 * xp.max(values) + 1e-300)
    if count is None:
        count = max(2, int(xp.count_nonzero(ratios > xp.mean(ratios))))
    if count < ratios.shape[0]:
        ratios = ratios[:count] - 0.99 * ratios[count]
    return (ratios / ratios[0]) ** _FADING


def _evened(backend: Backend, weights: Array) -> Array:
    """Bring the lengths of directions that have equal spreads a little closer to each other."""
    lengths = backend.xp.linalg.vector_norm(weights, axis=0)
    return weights / (lengths**_EVENING * lengths[0] ** (1 - _EVENING))


def _of_unit_size(backend: Backend, weights: Array) -> Array:
    return weights * (weights.shape[1] ** 0.5 / backend.xp.linalg.vector_norm(weights))


def _change(backend: Backend, before: Directions | None, after: Directions) -> float:
    """Return the largest change of an eigenvalue, relative to the largest eigenvalue."""
    xp = backend.xp
    if before is None or before.values.shape != after.values.shape:
        return 1.0
    gap, size = backend.read(
        xp.max(xp.abs(after.values - before.values)), xp.max(xp.abs(after.values))
    )
    return gap / max(size, 1e-9)
