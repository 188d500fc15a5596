"""The inputs of the PageRank iteration: the damping factor, restart vector and starting vector."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_number
from gpugraph.graph import Adjacency, Graph
from gpugraph.graph.build import as_weights
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sources import rows_of
from gpugraph.kernels.dense import put
from gpugraph.linalg import Operator, Solution, Stopping, block_cg


def check_damping(alpha: float, name: str = "alpha") -> float:
    """Return the damping factor as a float, or raise if it is not in the interval [0, 1)."""
    if not 0 <= check_number(name, alpha) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {float(alpha)}")
    return float(alpha)


def symmetric_start(
    adjacency: Adjacency, degrees: Array, alpha: float, restart: Array, stopping: Stopping
) -> Solution:
    """Estimate the PageRank of an undirected graph by conjugate gradients.

    PageRank is proportional to `D^1/2 y`, where `y` solves the symmetric system
    `(I - alpha D^-1/2 A D^-1/2) y = D^-1/2 v`, and `v` is the restart vector.
    """
    backend, xp = adjacency.backend, adjacency.backend.xp
    linked = degrees > 0
    roots = xp.sqrt(xp.where(linked, degrees, 1.0))
    b = xp.where(linked, restart / roots, 0.0)
    volume, squares, mass = backend.read(xp.sum(degrees), b @ b, b @ roots)
    if not 0 < volume * squares < math.inf:
        return Solution(restart, 0, math.inf)
    # By Cauchy-Schwarz, this relative residual keeps the L1 change of a step within the tolerance.
    tol = stopping.tol * (1 - mass + mass / (1 - alpha)) / math.sqrt(volume * squares)
    tol = max(tol, float(xp.finfo(b.dtype).eps))
    left, right = Operator.diagonal(backend, -alpha / roots), Operator.diagonal(backend, 1 / roots)
    system = (left @ adjacency.operator @ right).plus_identity()
    solution = block_cg(system, b[:, None], Stopping(tol, stopping.max_steps - 1))
    x = xp.where(linked, xp.maximum(solution.values[:, 0] * roots, restart), restart)
    return replace(solution, values=x / xp.sum(x))


def restart_vector(g: Graph, personalization: Any) -> Array | float:
    """Return the restart probability of each node, or one number if it is the same for all."""
    backend, xp = g.storage.backend, g.storage.xp
    if personalization is None:
        return 1 / max(g.n_nodes, 1)
    if isinstance(personalization, Mapping):
        given = as_weights("personalization", list(personalization.values()), backend, g.dtype)
        weights = backend.zeros(g.n_nodes, given.dtype)
        put(backend, weights, rows_of(g, "personalization", list(personalization)), given)
    elif is_tabular(personalization):
        given = NodeFrame(g.storage.index, "personalization", personalization).vector(0.0)
        weights = as_weights("personalization", given, backend, g.dtype)
    else:
        weights = as_weights("personalization", personalization, backend, g.dtype)
        if weights.shape[0] != g.n_nodes:
            raise ValueError(
                f"personalization has {weights.shape[0]:,} entries for {g.n_nodes:,} nodes; give "
                "one per node, or a mapping from id to weight"
            )
    if g.n_nodes == 0:
        return weights
    smallest, largest = backend.read(xp.min(weights), xp.max(weights))
    if smallest < 0 or largest == 0:
        raise ValueError(
            "personalization must be non-negative and not all zero, but its values range from "
            f"{smallest:g} to {largest:g}"
        )
    weights = weights / largest
    return weights / xp.sum(weights)
