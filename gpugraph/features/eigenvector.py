"""Eigenvector centrality, and the spectral radius that comes with it."""

from dataclasses import replace
from typing import Any

from gpugraph.backend.arguments import check_choice
from gpugraph.graph import Graph, runs_on_graph_device
from gpugraph.graph.adjacency import Adjacency
from gpugraph.linalg import Eigenpair, Solution, Stopping, lanczos, power_iteration

_METHODS = {"power": power_iteration, "lanczos": lanczos}


class NoCycleError(ValueError):
    """The spectral radius is 0."""


@runs_on_graph_device
def eigenvector_centrality(
    g: Graph,
    *,
    method: str = "auto",
    tol: float | None = None,
    max_iter: int = 10_000,
    weighted: bool = True,
    return_info: bool = False,
) -> Any:
    """The non-negative unit vector `c` with `rho c = A^T c`, for the spectral radius `rho`.

    A node is central if central nodes point to it. If `rho` is a repeated eigenvalue, the result
    is the limit of iterating from all ones. A graph of several nodes with no cycle has none.

    Parameters
    ----------
    method
        "lanczos" (undirected graphs only) or "power". "auto" takes Lanczos, the faster, if it can.
    tol
        Bound on `|A^T c - rho c| / rho`. By default 1e-8, or 1e-5 in float32.
    return_info
        Return a `Solution` with `values`, `steps` and `residual`.

    Examples
    --------
    >>> star = gg.Graph.from_edges([0, 0, 0, 0], [1, 2, 3, 4])
    >>> gg.eigenvector_centrality(star).round(4)
    array([0.7071, 0.3536, 0.3536, 0.3536, 0.3536])
    """
    check_choice("method", method, ("auto", *_METHODS))
    if method == "lanczos" and g.directed:
        raise ValueError("Lanczos needs an undirected graph; use method='power' or to_undirected()")
    adjacency, xp = g._adjacency(weighted), g._backend.xp
    stopping = Stopping.checked(tol, max_iter, adjacency.bits)
    adjacency.refuse_negative("eigenvector centrality")
    adjacency.T.refuse_overflow("eigenvector centrality", adjacency.real)
    adjacency.refuse_underflow("eigenvector centrality", adjacency.real, at_any_node=False)
    if g.n_nodes <= 1:
        solution = Solution(adjacency.ones(), 0, 0.0)
    elif not adjacency.has_cycle:
        raise NoCycleError(
            "eigenvector centrality is undefined on a graph with no cycle, where every eigenvalue "
            "is 0; use Katz centrality or PageRank"
        )
    else:
        pair = top_eigenpair(adjacency, stopping, method)
        # Lanczos leaves the sign open, and rounding scatters true zeros around 0.
        solution = Solution(xp.abs(pair.values), pair.steps, pair.residual)
        stopping.require("eigenvector centrality", solution)
    return solution if return_info else solution.values


def top_eigenpair(adjacency: Adjacency, stopping: Stopping, method: str = "auto") -> Eigenpair:
    """The best estimate for `A^T`, which must be non-negative and have a cycle."""
    if method == "auto":
        method = "lanczos" if adjacency.T is adjacency else "power"
    op, largest = adjacency.T.operator, adjacency.weight_range[1]
    if largest != 1:
        op = (1 / largest) * op  # squared norms of very large or small weights leave the floats
    # The degrees are the first product with all ones, and without weights they are free.
    start = adjacency.row_sums() / largest if adjacency.T is adjacency else adjacency.ones()
    pair = _METHODS[method](op, start, stopping)
    return replace(pair, eigenvalue=pair.eigenvalue * largest)
