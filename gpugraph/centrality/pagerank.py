"""PageRank by power iteration. A step costs one sparse product and one device synchronisation.

On an undirected graph, PageRank is also the solution of a symmetric linear system. Conjugate
gradients solve that system in a third to a half as many steps. Power iteration then continues from
their result, so that `tol` has the same meaning on every graph.
"""

import math
from dataclasses import replace
from typing import Any

from gpugraph.backend.arguments import check_integer
from gpugraph.centrality.pagerank_setup import check_damping, restart_vector
from gpugraph.centrality.pagerank_steps import conjugate_start, power_steps
from gpugraph.graph import TRANSITIONS, Graph, algorithm
from gpugraph.linalg import Solution, Stopping

_LARGEST_ERROR = 1e-3  # the largest L1 error that the default tolerance may leave


@algorithm("PageRank", weights=TRANSITIONS, on_workers=True)
def pagerank(
    g: Graph,
    *,
    alpha: float = 0.85,
    personalization: Any = None,
    tol: float | None = None,
    max_iter: int = 10_000,
    steps: int | None = None,
    weighted: bool = True,
    return_info: bool = False,
) -> Any:
    """Compute the PageRank of each node.

    PageRank is the share of time that a random surfer spends at a node. It is the solution of
    `x = alpha P^T x + (1 - alpha) v`. The matrix `P = D^-1 A` follows an out-edge in proportion to
    its weight, and `v` is the distribution of the nodes at which the surfer restarts. From a node
    with no out-edge, the surfer always restarts.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. It may be split over workers.
    alpha : float, default=0.85
        The damping factor, which is the probability of following an edge. It must be at least 0
        and below 1.
    personalization : mapping, series, data frame or array, optional
        The restart weights, which are scaled to give `v`. Pass ids with their weights, or one
        weight for each of `g.nodes`. By default all nodes have the same weight.
    tol : float, optional
        The iteration stops when a step changes `x` by at most this much in the L1 norm. Unlike in
        NetworkX, it is not multiplied by the number of nodes. The default is 1e-8, or 1e-5 for a
        float32 graph. The error is at most `tol / (1 - alpha)`. So for `alpha` near 1, the default
        falls to `0.001 (1 - alpha)`, and the work is done in float64.
    max_iter : int, default=10000
        The largest number of steps.
    steps : int, optional
        Take exactly this many steps from `v`, and ignore `tol` and `max_iter`.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    return_info : bool, default=False
        Whether to return a `Solution`, which also holds the number of steps and the residual.

    Returns
    -------
    array of shape (n_nodes,), or Solution
        The PageRank of each of `g.nodes`, in the graph's dtype and on its device. It sums to 1.

    Raises
    ------
    ValueError
        If a weight is negative, if `alpha` is out of range, or if `personalization` is negative,
        all zero, or names an unknown node.
    ConvergenceError
        If `tol` is not met within `max_iter` steps.

    References
    ----------
    Page, Brin, Motwani and Winograd (1999). The PageRank citation ranking: bringing order to the
    web. Stanford InfoLab technical report.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["c", "a"], ["a", "b"], directed=True)
    >>> gg.pagerank(g, personalization={"a": 1}).round(4)
    array([0.5405, 0.4595, 0.    ])
    """
    adjacency, alpha = g.storage.adjacency(weighted), check_damping(alpha)
    stopping = Stopping.checked(tol, max_iter, adjacency.bits)
    if steps is not None:
        stopping = Stopping(-1.0, check_integer("steps", steps, minimum=1))
    elif tol is None and (needed := _LARGEST_ERROR * (1 - alpha)) < stopping.tol:
        # The error can reach tol / (1 - alpha), so lower tol. float32 cannot meet the new value.
        stopping, adjacency = replace(stopping, tol=needed), adjacency.in_float64()
    backend, xp = adjacency.backend, adjacency.backend.xp
    backend.require_memory(9 * g.n_nodes * g.dtype.itemsize, "PageRank", "use dtype='float32'")

    v = backend.spread(xp.astype(restart_vector(g, personalization), adjacency.real))
    out = adjacency.row_sums()
    if steps is None and not g.directed and alpha * adjacency.weight_range[1] > 0:
        start = conjugate_start(adjacency, out, alpha, v, stopping)
    else:
        start = Solution(adjacency.ones() * v, 0, math.inf)
    rest = replace(stopping, max_steps=stopping.max_steps - start.steps)
    found = power_steps(adjacency, out, alpha, v, start.values, rest)

    values = xp.astype(found.values, g.storage.real, copy=False)
    solution = Solution(values, found.steps + start.steps, found.residual)
    if steps is None:
        stopping.require("PageRank", solution)
    return solution if return_info else values
