"""The built-in recipes. Each one turns the samples into an intrinsic graph and a constraint."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gpugraph.backend.arguments import warn
from gpugraph.graph.adjacency import degrees_of
from gpugraph.kernels.csr import Csr
from gpugraph.linalg.points import Points
from gpugraph.manifold.geodesics import Geodesics, require_room
from gpugraph.manifold.neighbourhoods import (
    Pairs,
    bridged,
    closest_between,
    components_of,
    median_distance,
    nearest_within,
    neighbour_pairs,
)
from gpugraph.manifold.quadratics import (
    Graphs,
    Quadratic,
    centring,
    diagonal_of,
    identity,
    laplacian_of,
    within_classes,
)
from gpugraph.manifold.reconstruction import reconstruction_error, reconstruction_weights
from gpugraph.manifold.task import Task

_FAINTEST = 1e-8  # the smallest heat-kernel weight, which keeps an outlier connected
_CLASS_NEIGHBOURS = 5
_FEWEST_PAIRS = 100
_TENSOR_PAIRS_PER_SAMPLE, _ENOUGH_TENSOR_PAIRS = 60, 300


def pca(x: Points, task: Task) -> Graphs:
    return Graphs(centring(x.backend, x.count), None, maximise=True)


def lda(x: Points, task: Task) -> Graphs:
    intrinsic = within_classes(x.backend, task.classes, task.n_classes)
    return Graphs(intrinsic, centring(x.backend, x.count), scaling="intrinsic")


def isomap(x: Points, task: Task) -> Graphs:
    """Maximise `y^T (-1/2 H G^2 H) y`. That matrix is minus the Laplacian of ISOMAP's graph."""
    k, landmarks = task.neighbours(), task.landmarks()
    require_room(x, landmarks)
    links, parts = bridged(task.search, x, neighbour_pairs(task.search, x, k, task.progress))
    if parts > 1:
        warn(
            f"the neighbour graph has {parts:,} components, which were bridged at their closest "
            "samples; raise n_neighbors to connect it"
        )
    return _scaling(x, Geodesics.measured(x, k, links, landmarks, task))


def mds(x: Points, task: Task) -> Graphs:
    """Do as ISOMAP does, with the distances themselves."""
    require_room(x, landmarks := task.landmarks())
    return _scaling(x, Geodesics.measured(x, 0, None, landmarks, task))


def _scaling(x: Points, geodesics: Geodesics) -> Graphs:
    intrinsic, constraint = Quadratic(geodesics.operator), identity(x.backend, x.count)
    return Graphs(intrinsic, constraint, maximise=True, scaling="eigenvalue", placement=geodesics)


def lle(x: Points, task: Task) -> Graphs:
    rows = task.search.nearest(x, task.neighbours(), progress=task.progress)[0]
    weights = Pairs.of_table(x.backend, rows, reconstruction_weights(x, x, rows, task.reg))
    if task.form == "direct":
        _warn_if_apart(weights.links(x.count))
    return Graphs(reconstruction_error(weights, x.count), identity(x.backend, x.count))


def eigenmaps(x: Points, task: Task) -> Graphs:
    backend, xp, heat = x.backend, x.backend.xp, task.affinity == "heat"
    links = neighbour_pairs(task.search, x, task.neighbours(), task.progress).links(x.count, heat)
    if links.values is not None:
        width = task.heat_width or median_distance(backend, links.values)
        weights = xp.exp(-0.5 * (links.values / width) ** 2)
        links = replace(links, values=xp.maximum(weights, _FAINTEST))
    if task.form == "direct":
        _warn_if_apart(links)
    return Graphs(laplacian_of(links), diagonal_of(backend, degrees_of(links)))


def mfa(x: Points, task: Task) -> Graphs:
    k1 = task.neighbours(_CLASS_NEIGHBOURS)
    fewest = _FEWEST_PAIRS
    if len(task.counts) > 1:  # a tensor's factors cannot fit single pairs, and do better with more
        more = _TENSOR_PAIRS_PER_SAMPLE * x.count // task.n_classes
        fewest = max(fewest, min(more, _ENOUGH_TENSOR_PAIRS))
    k2 = task.n_pairs or max(fewest, k1 * x.count // task.n_classes)
    near = nearest_within(task.search, x, task.classes, k1)
    marginal = closest_between(task.search, x, task.classes, task.n_classes, min(k2, x.count**2))
    intrinsic, penalty = laplacian_of(near.links(x.count)), laplacian_of(marginal.links(x.count))
    return Graphs(intrinsic, penalty, scaling="intrinsic")


def _warn_if_apart(links: Csr) -> None:
    if (parts := components_of(links)[1]) > 1:
        warn(
            f"the neighbour graph has {parts:,} components, so the first {parts - 1:,} outputs "
            "only tell them apart; raise n_neighbors to connect it"
        )


@dataclass(frozen=True)
class Recipe:
    graphs: Callable[[Points, Task], Graphs]
    supervised: bool = False


RECIPES = {
    "pca": Recipe(pca),
    "lda": Recipe(lda, supervised=True),
    "isomap": Recipe(isomap),
    "mds": Recipe(mds),
    "lle": Recipe(lle),
    "eigenmaps": Recipe(eigenmaps),
    "mfa": Recipe(mfa, supervised=True),
}
