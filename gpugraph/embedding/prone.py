"""ProNE (Zhang et al., 2019), a sparse matrix factorisation followed by spectral propagation."""

from functools import partial
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_number
from gpugraph.embedding.factoring import TOL, Factoring, check_rank
from gpugraph.graph import NON_NEGATIVE, Adjacency, Graph, algorithm
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.linalg.points import unit_rows
from gpugraph.linalg.svd import principal_axes
from gpugraph.linalg.tall import map_rows

_NOISE_POWER = 0.75
_LARGEST_THETA = 10
_SMALLEST_TERM = 1e-5  # the series ends where its coefficients fall to this share of the largest


@algorithm("ProNE", undirected=True, weights=NON_NEGATIVE, on_workers=True)
def prone(
    g: Graph,
    *,
    dim: int = 128,
    mu: float = 0.2,
    theta: float = 0.5,
    tol: float = TOL,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> Array:
    """Embed the nodes with ProNE, a sparse factorisation followed by a spectral filter.

    The running time is linear in the number of edges. The weights in `A` are first divided by the
    largest weight, and then the method has two stages:

    - It factorises the sparse matrix that holds `log P[u, v] - log q_v` for each edge. Here
      `P = D^-1 A`, and the distribution `q` is proportional to the column sums of `P` raised to the
      power 3/4. The truncated SVD `U S V^T` gives a first embedding `R = U sqrt(S)`.
    - It propagates `R` over the graph as `(I + A) (I - f(L)) R`. Here `L` is the random-walk
      Laplacian of `I + A`, and the filter is `f(x) = exp(-theta ((x - mu)^2 / 2 - 1))`. The result
      is `U sqrt(S)` from the SVD of the propagated vectors.

    After each stage the vectors are scaled to unit length. An isolated node gets a zero vector. So
    can the nodes of a small component, if all of the leading singular vectors are zero there.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights.
    dim : int, default=128
        The number of dimensions. It can be at most 4096, and at most the number of nodes.
    mu : float, default=0.2
        The eigenvalue of `L` on which the filter is centred, from 0 to 2.
    theta : float, default=0.5
        The sharpness of the filter. It must be above 0 and at most 10.
    tol : float, default=0.01
        The tolerance of the randomised SVD. It stops when one more multiplication by the matrix
        increases no singular value by more than this fraction.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed for the random start of the SVD. With None, a new seed is drawn.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    array of shape (n_nodes, dim)
        The vector of each of `g.nodes`, in float32 and on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed or has a negative weight, or if an option is out of range.
    ConvergenceError
        If the SVD does not meet `tol` within 500 multiplications.
    MemoryError
        If the computation would exceed the memory budget.

    References
    ----------
    Zhang, Dong, Wang, Tang and Ding (2019). ProNE: fast and scalable network representation
    learning. IJCAI.

    Examples
    --------
    >>> g = gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    >>> z = gg.prone(g, dim=4)
    >>> z.shape, bool(z[0] @ z[1] > z[0] @ z[39])
    ((40, 4), True)
    """
    mu, theta = check_number("mu", mu), check_number("theta", theta)
    if not 0 <= mu <= 2:
        raise ValueError(f"mu must lie between 0 and 2, like Laplacian eigenvalues, not {mu:g}")
    if not 0 < theta <= _LARGEST_THETA:
        raise ValueError(f"theta must be above 0 and at most {_LARGEST_THETA}, not {theta:g}")
    work = Factoring(g, "ProNE", check_rank(g, dim), tol, seed, progress)
    a = work.load_undirected(g.storage.adjacency(weighted))
    backend, xp = a.backend, a.backend.xp
    if a.n_entries == 0:
        return backend.zeros((g.n_nodes, dim), xp.float32)
    degrees = xp.astype(a.degrees(), xp.float32)
    noise = (a.operator @ (1 / xp.where(degrees > 0, degrees, 1.0))) ** _NOISE_POWER
    ratios = a.reweighted(_log_ratios, degrees, noise / xp.sum(noise))
    start = unit_rows(backend, work.svd(ratios.operator, dim).left)
    del ratios
    spread = _propagate(a, backend.spread(degrees), start, mu, theta)
    return work.in_node_order(unit_rows(backend, principal_axes(backend, spread)))


def _log_ratios(matrix: Csr, degrees: Array, noise: Array) -> Array:
    """Return `log P[u, v] - log q_v` for each entry."""
    xp = matrix.backend.xp
    steps = (1.0 if matrix.values is None else matrix.values) / xp.take(degrees, entry_rows(matrix))
    return xp.log(steps) - xp.log(xp.take(noise, matrix.indices))


def _propagate(
    adjacency: Adjacency, degrees: Array, start: Array, mu: float, theta: float
) -> Array:
    """Return `(I + A) (I - f(L)) start`, using a Chebyshev series for `1 - f`.

    The series is a polynomial in `I - L`, whose eigenvalues lie between -1 and 1.
    """
    backend, a, shares = adjacency.backend, adjacency.operator, (1 / (1 + degrees))[:, None]
    series: Any = np.polynomial.Chebyshev.interpolate(
        lambda x: 1 - np.exp(-theta * ((1 - x - mu) ** 2 / 2 - 1)), 64
    )
    terms = series.trim(_SMALLEST_TERM * abs(series.coef).max()).coef.tolist()

    def advance(factor: float, older: Array, current: Array, product: Array, share: Array) -> Array:
        return factor * share * (product + current) - older

    def accumulate(term: float, total: Array, current: Array) -> Array:
        return total + term * current

    total, current, older = terms[0] * start, start, backend.zeros(start.shape, start.dtype)
    for degree, term in enumerate(terms[1:], 1):
        step = partial(advance, min(degree, 2))
        current, older = (
            map_rows(backend, step, older, older, current, a @ current, shares),
            current,
        )
        map_rows(backend, partial(accumulate, term), total, total, current)
    return a.plus_identity() @ total
