"""Hubs and authorities."""

from gpugraph.backend import Array
from gpugraph.graph import Graph, Weights, algorithm
from gpugraph.linalg import Stopping, lanczos
from gpugraph.linalg.eigen import FINEST_RESIDUAL


@algorithm("HITS", weights=Weights("in all", "largest weight", in_float64=True))
def hits(
    g: Graph, *, tol: float | None = None, max_iter: int = 10_000, weighted: bool = True
) -> tuple[Array, Array]:
    """Compute the hub score and the authority score of each node.

    A good hub points to good authorities, and a good authority is pointed to by good hubs. The hub
    scores `h` form the top eigenvector of `A A^T`, and the authority scores are `A^T h`. If the top
    eigenvalue is repeated, the result is the limit of Kleinberg's iteration from equal hub scores.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights.
    tol : float, optional
        The largest residual of the eigenvector, relative to its eigenvalue. The default is 1e-14,
        since the two top eigenvalues can be close.
    max_iter : int, default=10000
        The largest number of steps of the Lanczos method.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    hubs, authorities : array of shape (n_nodes,)
        The scores of each of `g.nodes`, in the graph's dtype and on its device. Each sums to 1.

    Raises
    ------
    ValueError
        If a weight is negative, or if the graph has nodes but no edge of positive weight.
    ConvergenceError
        If `max_iter` steps do not reach `tol`.

    References
    ----------
    Kleinberg (1999). Authoritative sources in a hyperlinked environment. Journal of the ACM 46.

    Examples
    --------
    >>> hubs, authorities = gg.hits(gg.Graph.from_edges([0, 1], [2, 2], directed=True))
    >>> hubs, authorities
    (array([0.5, 0.5, 0. ]), array([0., 0., 1.]))
    """
    xp, adjacency = g.storage.xp, g.storage.adjacency(weighted).in_float64()
    stopping = Stopping.checked(FINEST_RESIDUAL if tol is None else tol, max_iter, 64)
    if g.n_nodes == 0:
        return (g.storage.backend.zeros(0, g.storage.real),) * 2
    if (largest := adjacency.weight_range[1]) == 0:
        raise ValueError("HITS is undefined on a graph with no edge of positive weight")
    matrix = (1 / largest) * adjacency.operator
    pair = lanczos(matrix @ matrix.T, adjacency.ones(), stopping)
    stopping.require("HITS", pair)
    authorities = matrix.T @ xp.abs(pair.values)
    hubs = matrix @ authorities  # a node without out-edges gets exactly 0
    hubs, authorities = (xp.astype(x / xp.sum(x), g.storage.real) for x in (hubs, authorities))
    return hubs, authorities
