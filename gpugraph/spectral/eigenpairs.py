"""The lowest eigenpairs of a Laplacian."""

from dataclasses import replace
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer, warn
from gpugraph.graph import NON_NEGATIVE, Graph, algorithm
from gpugraph.linalg import ConvergenceError, Solution
from gpugraph.linalg.eigenproblem import Eigenpairs
from gpugraph.spectral.spectrum import LARGEST_COMPONENT, Solver, Spectrum

_FLOAT32_ROUNDING = 2e-7  # the most that rounding the vectors to float32 adds to a residual


@algorithm("a Laplacian spectrum", undirected=True, weights=NON_NEGATIVE, on_workers=True)
def laplacian_eigenpairs(
    g: Graph,
    k: int,
    *,
    kind: str = "symmetric",
    method: str = "auto",
    tol: float | None = None,
    max_iter: int = 10_000,
    weighted: bool = True,
    seed: int | None = 0,
    return_info: bool = False,
    progress: bool = False,
) -> Any:
    """Compute the `k` smallest eigenvalues of a graph's Laplacian, and their eigenvectors.

    The pairs solve `L y = lambda y`, where `L` is the Laplacian that `kind` selects. The
    eigenvalues are in ascending order, and a repeated one appears as often as it occurs. Each
    connected component contributes one eigenvalue 0, so those pairs come first. If the graph is
    disconnected and all `k` eigenvalues are 0, a warning says so.

    The eigenvectors are orthonormal, except for "random_walk". There the matrix `Y` of eigenvectors
    satisfies `Y^T D Y = I`, where an isolated node is given the degree 1. The sign of each vector
    is fixed: its first entry that reaches 90% of the largest magnitude is positive.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights. It may be split over workers.
    k : int
        The number of eigenpairs, from 1 to the number of nodes.
    kind : {"symmetric", "unnormalized", "random_walk"}, default="symmetric"
        The Laplacian. With the adjacency matrix `A` and the diagonal matrix of degrees `D`,
        "unnormalized" is `D - A`, "symmetric" is `D^-1/2 (D - A) D^-1/2`, and "random_walk" is
        `D^-1 (D - A)`.
    method : {"auto", "lanczos", "lobpcg"}, default="auto"
        The eigensolver. "lanczos" is thick-restart block Lanczos. "lobpcg" is LOBPCG with a
        multilevel preconditioner, which is far faster when the lowest eigenvalues are tiny, as on
        meshes and road networks. "auto" chooses between them after a few Lanczos steps.
    tol : float, optional
        The largest allowed residual `|L y - lambda y| / (|L| |y|)` of each pair. The default is
        1e-8, or 1e-5 for a float32 graph. It must be at least 1e-13, or 4e-7 for a float32 graph. A
        pair with a small eigenvalue is refined further, until its residual is also within 1% of
        that eigenvalue or is at the level of rounding error.
    max_iter : int, default=10000
        The largest number of steps. A step multiplies `L` by a block of vectors.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed for the starting vectors. Within the tolerance, it affects only which basis is
        returned for a repeated eigenvalue. None draws a new seed.
    return_info : bool, default=False
        Whether to return a `Solution` instead. Its `values` is the tuple `(values, vectors)`, and
        it also holds the number of steps and the largest residual.
    progress : bool, default=False
        Whether to show a progress bar on standard error. It counts the products with the Laplacian.

    Returns
    -------
    values : array of shape (k,)
        The eigenvalues, in the graph's dtype and on its device.
    vectors : array of shape (n_nodes, k)
        The eigenvectors as columns, with a row for each of `g.nodes`. They have the same dtype and
        device as `values`.

    Raises
    ------
    ValueError
        If the graph is directed, if a weight is negative, if `kind` or `method` is unknown, or if
        `k` or `tol` is out of range.
    ConvergenceError
        If a pair does not reach its accuracy within `max_iter` steps.

    References
    ----------
    Wu and Simon (2000). Thick-restart Lanczos method for large symmetric eigenvalue problems. SIAM
    Journal on Matrix Analysis and Applications.

    Knyazev (2001). Toward the optimal preconditioned eigensolver: locally optimal block
    preconditioned conjugate gradient method. SIAM Journal on Scientific Computing.

    Examples
    --------
    >>> values, vectors = gg.laplacian_eigenpairs(gg.grid_graph(1, 3), 3, kind="unnormalized")
    >>> values.round(6), vectors[:, 2].round(4)
    (array([0., 1., 3.]), array([-0.4082,  0.8165, -0.4082]))
    """
    backend, xp = g.storage.backend, g.storage.xp
    k = check_integer("k", k, minimum=1)
    if k > g.n_nodes:
        raise ValueError(f"k={k:,} is above the graph's {g.n_nodes:,} nodes; pass a smaller k")
    solver = replace(Solver.checked(g, tol, max_iter, seed, method), progress=progress)
    if g.dtype.itemsize == 4:
        stopping = solver.stopping
        if stopping.tol < 2 * _FLOAT32_ROUNDING:
            raise ValueError(
                f"float32 vectors cannot meet tol={stopping.tol:g}; pass {2 * _FLOAT32_ROUNDING:g} "
                "or more, or build the graph with dtype='float64'"
            )
        solver = replace(solver, stopping=replace(stopping, tol=stopping.tol - _FLOAT32_ROUNDING))
    spectrum = Spectrum(g, kind, weighted, "a Laplacian spectrum")
    backend.require_memory(24 * g.n_nodes * k, f"holding {k:,} eigenvectors", "pass a smaller k")
    nulls = min(k, spectrum.components)
    if nulls == k > 0 and spectrum.components > 1:
        warn(
            f"the graph has {spectrum.components:,} components, so all {k:,} eigenvalues are 0; "
            f"raise k, or {LARGEST_COMPONENT}"
        )

    def with_nulls(pairs: Eigenpairs) -> tuple[Array, Array]:
        values = xp.concat([backend.zeros(nulls, xp.float64), backend.from_numpy(pairs.values)])
        vectors = xp.concat([spectrum.null_vectors(nulls), pairs.vectors], axis=1)
        return xp.astype(values, g.storage.real), xp.astype(vectors, g.storage.real, copy=False)

    try:
        pairs = spectrum.beyond_null(k - nulls, solver)
    except ConvergenceError as error:
        error.estimate = with_nulls(error.estimate)
        raise
    solution = Solution(with_nulls(pairs), pairs.steps, float(pairs.residuals.max(initial=0)))
    return solution if return_info else solution.values
