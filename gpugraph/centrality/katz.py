"""Katz centrality, computed by solving a sparse linear system.

The Katz series converges only if `alpha < 1/rho`, where `rho` is the spectral radius. A positive
solution of the system proves that this holds. So `rho`, which is costly, is computed only to choose
the default `alpha`, or when the solver finds no positive solution.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_positive
from gpugraph.centrality.spectral_radius import Radius
from gpugraph.graph import Adjacency, Graph, Weights, algorithm
from gpugraph.linalg import Solution, Stopping, block_cg, fixed_point, gmres
from gpugraph.linalg.basis import norm


@algorithm("Katz centrality", weights=Weights("by column"), on_workers=True)
def katz_centrality(
    g: Graph,
    *,
    alpha: float | None = None,
    tol: float | None = None,
    max_iter: int = 10_000,
    weighted: bool = True,
    return_info: bool = False,
) -> Any:
    """Compute the Katz centrality of each node.

    Katz centrality counts the walks that end at a node, where a walk of `k` steps counts `alpha**k`
    times the product of its edge weights. The counts are the solution of `(I - alpha A^T) x = 1`,
    where `A` is the adjacency matrix. The result is `x` scaled to a Euclidean norm of 1.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. It may be split over workers.
    alpha : float, optional
        The attenuation factor. It must be positive and below `1/rho`, where `rho` is the spectral
        radius of `A`. The default is `0.5/rho`. In a directed graph with no cycle, `rho` is 0 and
        there is no upper bound. The default is then 0.5 divided by the largest weighted in-degree.
    tol : float, optional
        The largest allowed relative residual of the linear system. The default is 1e-8, or 1e-5 for
        a float32 graph.
    max_iter : int, default=10000
        The largest number of steps of the linear solver.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    return_info : bool, default=False
        Whether to return a `Solution`, which also holds the number of steps and the residual.

    Returns
    -------
    array of shape (n_nodes,), or Solution
        The centrality of each of `g.nodes`, in the graph's dtype and on its device.

    Raises
    ------
    ValueError
        If a weight is negative, if `alpha` is out of range, or if the walk counts overflow.
    ConvergenceError
        If `tol` is not met within `max_iter` steps, or if the spectral radius is needed and cannot
        be found.

    References
    ----------
    Katz (1953). A new status index derived from sociometric analysis. Psychometrika.

    Examples
    --------
    >>> chain = gg.Graph.from_edges([0, 1], [1, 2], directed=True)
    >>> gg.katz_centrality(chain, alpha=1.0).round(4)
    array([0.2673, 0.5345, 0.8018])
    """
    adjacency = g.storage.adjacency(weighted)
    backend, xp = adjacency.backend, adjacency.backend.xp
    stopping = Stopping.checked(tol, max_iter, adjacency.bits)
    if alpha is None:
        Weights(divisor="largest weight").check(adjacency, "Katz centrality")
    alpha = None if alpha is None else check_positive("alpha", alpha)
    if adjacency.weight_range[1] == 0:
        solution = Solution(adjacency.ones(), 0, 0.0)
    else:
        solution = _solve(
            adjacency, alpha or Radius.of(adjacency).default_factor("alpha"), stopping
        )
    if g.n_nodes:
        x = solution.values / xp.max(xp.abs(solution.values))
        x = xp.astype(x / norm(backend, x), g.storage.real, copy=False)
        solution = replace(solution, values=x)
    stopping.require("Katz centrality", solution)
    return solution if return_info else solution.values


def _solve(adjacency: Adjacency, alpha: float, stopping: Stopping) -> Solution:
    """Solve the Katz system by conjugate gradients, or by GMRES on a directed graph.

    If that gives no trustworthy positive solution, retry in float64, then check `alpha` against its
    bound, and finally sum the series term by term.
    """
    backend, xp, ones = adjacency.backend, adjacency.backend.xp, adjacency.ones()
    if alpha * adjacency.weight_range[1] > math.sqrt(float(xp.finfo(ones.dtype).max)):
        Radius.of(adjacency).refuse_past_bound("alpha", alpha)
        return _sum_series(adjacency, alpha, stopping)  # a Krylov method's norms would overflow
    system = (-alpha * adjacency.T.operator).plus_identity()
    if adjacency.T is adjacency:
        # Solving for x - 1 saves a product, since its right-hand side is alpha * degrees.
        b = alpha * adjacency.row_sums()
        scale = float(norm(backend, b)) / math.sqrt(b.shape[0]) or 1.0
        rest = block_cg(system, b[:, None], replace(stopping, tol=stopping.tol / scale))
        solution = Solution(1.0 + rest.values[:, 0], rest.steps, rest.residual * scale)
    else:
        solution = gmres(system, ones, stopping)

    smallest, largest = backend.read(xp.min(solution.values), xp.max(solution.values))
    # At alpha = 1/rho, rounding can produce a huge positive vector that is not a solution.
    rounding = float(xp.finfo(ones.dtype).eps)
    if solution.residual <= stopping.tol and smallest > 0 and largest * rounding < 1e-3:
        return solution
    if adjacency.bits == 32:  # near the bound, float32 rounding errors exceed any tolerance
        return _solve(adjacency.in_float64(), alpha, replace(stopping, tol=stopping.tol / 1000))
    Radius.of(adjacency).refuse_past_bound("alpha", alpha)
    if solution.steps >= stopping.max_steps:
        return solution
    series = _sum_series(
        adjacency, alpha, replace(stopping, max_steps=stopping.max_steps - solution.steps)
    )
    return replace(series, steps=series.steps + solution.steps)


def _sum_series(adjacency: Adjacency, alpha: float, stopping: Stopping) -> Solution:
    """Sum the Katz series term by term, which is slow but reliable.

    Krylov methods fail when the terms grow by many orders of magnitude before they decay. The
    residual reported here is the largest relative change of an entry in the last step.
    """
    xp, op = adjacency.backend.xp, alpha * adjacency.T.operator

    def change(new: Array, old: Array) -> Array:
        return xp.max(xp.abs(new - old) / new)

    with np.errstate(over="ignore", invalid="ignore"):
        solution = fixed_point(lambda x: op @ x + 1.0, adjacency.ones(), change, stopping)
    if not bool(xp.all(xp.isfinite(solution.values))):
        raise ValueError(f"with alpha={alpha:g} the walk counts overflow; pass a smaller alpha")
    return solution
