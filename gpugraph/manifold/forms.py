"""The four forms. Each one solves the problem of a recipe over one family of maps.

Form     Map                        Problem
direct   y is free                  L y = lambda B y
linear   y = X w                    X^T L X w = lambda X^T B X w
kernel   y = K a                    the linear form, on coordinates in the kernel's space
tensor   y_i = X_i x_1 w1 x_2 w2    the linear form, for one mode at a time
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.linalg.dense_eigen import NOISE
from gpugraph.linalg.points import Points
from gpugraph.linalg.tall import map_rows, times
from gpugraph.manifold.components import padded
from gpugraph.manifold.direct import free_vectors
from gpugraph.manifold.kernel_space import KernelSpace
from gpugraph.manifold.principal import centred, principal_axes
from gpugraph.manifold.projection import best_directions, ridge_share
from gpugraph.manifold.quadratics import Graphs, Placement
from gpugraph.manifold.reconstruction import BetweenNeighbours
from gpugraph.manifold.samples import Samples
from gpugraph.manifold.task import Task
from gpugraph.manifold.tensors import alternate, project
from gpugraph.manifold.units import feature_units, unit_free_axes

MakeGraphs = Callable[[Points, Task], Graphs]


@dataclass(frozen=True, eq=False)
class Fitted:
    """The result of a form: the embedding, its eigenvalues, and the map for new samples."""

    embedding: Array
    values: Any
    transform: Callable[[Points], Array]
    components: Any = None
    mean: Array | None = None
    variance: float | None = None  # the sum of squares of the centred samples
    steps: int = 1


def direct(samples: Samples, recipe: MakeGraphs, task: Task) -> Fitted:
    x = samples.kept()
    graphs = recipe(x, task)
    found = padded(task, free_vectors(graphs, task))
    place = graphs.placement or BetweenNeighbours(x, task.neighbours(), task.reg, task.search)
    embedding = task.backend.xp.asarray(found.weights, copy=True)
    return Fitted(embedding, found.values, partial(_place, place, found.weights, found.values))


def linear(samples: Samples, recipe: MakeGraphs, task: Task) -> Fitted:
    backend, xp, x = task.backend, task.backend.xp, samples.points
    table, mean = centred(backend, x.table)
    graphs = recipe(x, task)
    if graphs.constraint is None:  # as in PCA, w^T w = 1 must hold in the features' own units
        axes = principal_axes(backend, table, task.pca)
    else:
        axes = unit_free_axes(backend, table, feature_units(backend, table)[0], task.pca)
    variance, z = float(xp.linalg.vector_norm(table)) ** 2, times(backend, table, axes)
    del table
    share = ridge_share(task.regularization, *z.shape)
    found = padded(task, best_directions(backend, graphs, z[:, None, :], task.outputs, share))
    weights = axes @ found.weights
    transform = partial(_linear_map, mean, weights)
    return Fitted(
        times(backend, z, found.weights), found.values, transform, weights.T, mean, variance
    )


def kernel(samples: Samples, recipe: MakeGraphs, task: Task) -> Fitted:
    backend, xp, x = task.backend, task.backend.xp, samples.points
    space = KernelSpace.of(x, task)
    z = space.coordinates
    if task.kernel == "precomputed":
        x = Points.checked(backend, z)
    # If the spectrum decays to rounding error, the rank understates the true dimension.
    variances = xp.sum(z * z, axis=0)
    fades = bool(xp.min(variances) < NOISE**0.75 * xp.max(variances))
    share = ridge_share(task.regularization, task.n, task.n if fades else z.shape[1])
    found = best_directions(backend, recipe(x, task), z[:, None, :], task.outputs, share)
    found = padded(task, found)
    transform = partial(_kernel_map, space.rows, space.mean, space.axes @ found.weights)
    return Fitted(
        times(backend, z, found.weights), found.values, transform, variance=space.variance
    )


def tensor(samples: Samples, recipe: MakeGraphs, task: Task) -> Fitted:
    backend, xp, x = task.backend, task.backend.xp, samples.points
    table, mean = centred(backend, x.table)
    factors, values, steps = alternate(
        xp.reshape(table, (-1, *samples.shape)), recipe(x, task), task
    )
    transform = partial(_tensor_map, mean, samples.shape, factors)
    components = [None if factor is None else factor.T for factor in factors]
    variance = float(xp.linalg.vector_norm(table)) ** 2
    mean = xp.reshape(mean, samples.shape)
    return Fitted(transform(x), values, transform, components, mean, variance, steps)


FORMS = {"direct": direct, "linear": linear, "kernel": kernel, "tensor": tensor}


def _place(placement: Placement, embedding: Array, values: Array, x: Points) -> Array:
    return placement(x, embedding, values)


def _linear_map(mean: Array, weights: Array, x: Points) -> Array:
    out = x.backend.empty((x.count, weights.shape[1]), weights.dtype)
    return map_rows(x.backend, lambda rows: (rows - mean) @ weights, out, x.table)


def _kernel_map(rows: Any, mean: Array, weights: Array, x: Points) -> Array:
    return rows(x.table, weights, mean)


def _tensor_map(mean: Array, shape: tuple[int, ...], factors: list[Any], x: Points) -> Array:
    xp = x.backend.xp
    reduced = project(x.backend, xp.reshape(x.table - mean, (-1, *shape)), factors)
    return xp.reshape(reduced, (x.count, -1))
