"""The problem `Z^T L Z w = lambda Z^T B Z w`, which the linear, kernel and tensor forms share."""

from dataclasses import dataclass

from gpugraph.backend import Array, Backend
from gpugraph.linalg.blocks import leading_signs
from gpugraph.linalg.dense_eigen import NOISE, count_above, falling_eigenpairs, whitener
from gpugraph.manifold.quadratics import Graphs, Quadratic

FULL_REGULARIZATION = 0.3
_LEAST_VALUE = 1e-8  # relative to a typical eigenvalue; keeps the scaling of outputs finite
_LEAST_RIDGE = 1e-3  # of the usual ridge, for a matrix whose median eigenvalue is 0
_AMPLE = 4  # with this many samples per dimension or more, the default ridge is 0


@dataclass(frozen=True, eq=False)
class Directions:
    """Eigenvectors as columns, best first, and their eigenvalues.

    There may be fewer than were asked for.
    """

    weights: Array
    values: Array


def ridge_share(given: float | None, rows: int, dimensions: int) -> float:
    """Return the caller's regularisation, or a default that grows as samples become scarce."""
    crowding = (_AMPLE * dimensions / rows - 1) / (_AMPLE - 1)
    return FULL_REGULARIZATION * min(max(crowding, 0), 1) if given is None else given


def best_directions(
    backend: Backend, graphs: Graphs, z: Array, count: int, share: float, robust: bool = False
) -> Directions:
    """Solve the projected problem, and return up to `count` directions.

    The axes of `z` are sample, fibre and dimension. Only the tensor form has more than one fibre.
    The ridge goes on the matrix whose quadratic form should be small: `share` times the mean
    eigenvalue of that matrix is added to its diagonal, unless the ridge is to be `robust`.
    """
    xp, (n, _, size) = backend.xp, z.shape
    rows, eye = xp.reshape(z, (-1, size)), xp.eye(size, dtype=xp.float64, device=backend.device)

    def scatter(matrix: Quadratic) -> Array:
        product = xp.reshape(matrix.operator @ xp.reshape(z, (n, -1)), (-1, size))
        half = backend.large_product(rows.T, product)
        return (half + half.T) / 2

    intrinsic = scatter(graphs.intrinsic)
    if graphs.constraint is None:
        sign = 1.0 if graphs.maximise else -1.0
        values, weights = falling_eigenpairs(backend, sign * intrinsic)
        found = Directions(weights[:, : min(count, size)], sign * values[: min(count, size)])
    else:
        constraint = scatter(graphs.constraint)
        small, large = (constraint, intrinsic) if graphs.maximise else (intrinsic, constraint)
        traces = backend.read(*(xp.abs(xp.linalg.trace(each)) for each in (small, large)))
        least = traces[0] if traces[0] > NOISE * traces[1] else traces[1]
        ridge, balance = eye * (share * least / size), least / (traces[1] or 1.0)
        if robust and share:
            small, large = _with_robust_ridge(backend, small, large, ridge, share)
        else:
            small = small + ridge
        if graphs.maximise:
            found = _highest(backend, large, small, count)
        else:
            found = _lowest(backend, small, large, balance, count)
    if found.values.shape[0] == 0:
        raise ValueError("the recipe's graphs leave no direction in which the samples differ")
    scales = leading_signs(backend, backend.large_product(rows, found.weights))
    if graphs.scaling == "eigenvalue":
        scales = scales * xp.sqrt(found.values)
    elif graphs.scaling == "intrinsic":
        scales = scales * xp.sqrt(n / xp.maximum(found.values, _LEAST_VALUE * balance))
    return Directions(found.weights * scales, found.values)


def _with_robust_ridge(
    backend: Backend, small: Array, large: Array, usual: Array, share: float
) -> tuple[Array, Array]:
    """Add a ridge that a few directions with a very wide spread, such as lighting, cannot inflate.

    It is a share of the median eigenvalue. `large` gets a ridge too, which draws the ratio of a
    weak direction towards that of the worst one. Drawing it towards 0 would favour wide spreads.
    """
    xp, size = backend.xp, small.shape[0]
    median = xp.maximum(falling_eigenpairs(backend, small)[0][size // 2], 0.0)
    ridge = xp.where(usual > 0, xp.maximum(share * median, _LEAST_RIDGE * usual), 0.0)
    basis = _definite_part(backend, small + _LEAST_RIDGE * ridge)
    if basis.shape[1] == 0:
        return small, large
    worst = falling_eigenpairs(backend, _in_basis(backend, large, basis))[0][-1]
    return small + ridge, large + xp.maximum(worst, 0.0) * ridge


def _highest(backend: Backend, matrix: Array, constraint: Array, count: int) -> Directions:
    """Return up to `count` generalised eigenpairs with the largest positive eigenvalues."""
    basis = _definite_part(backend, constraint)
    values, vectors = falling_eigenpairs(backend, _in_basis(backend, matrix, basis))
    count = min(count, count_above(backend, values, NOISE * backend.xp.abs(values[0])))
    return Directions(backend.large_product(basis, vectors[:, :count]), values[:count])


def _lowest(
    backend: Backend, matrix: Array, constraint: Array, balance: float, count: int
) -> Directions:
    """Return up to `count` generalised eigenpairs with the smallest eigenvalues.

    Either matrix may be singular. So the problem is solved against their weighted sum, which gives
    the same eigenvectors.
    """
    xp = backend.xp
    basis = whitener(backend, matrix + balance * constraint)
    if basis is None:
        basis = _definite_part(backend, constraint)
    if basis.shape[1] == 0:
        return Directions(basis, backend.empty(0, xp.float64))
    values, vectors = falling_eigenpairs(backend, -_in_basis(backend, matrix, basis))
    weights = backend.large_product(basis, vectors[:, : min(count, basis.shape[1])])
    norms = xp.sum(weights * backend.large_product(constraint, weights), axis=0)
    count = count_above(backend, norms, NOISE**0.75 * norms[0]) if float(norms[0]) > 0 else 0
    return Directions(weights[:, :count] / xp.sqrt(norms[:count]), -values[:count] / norms[:count])


def _in_basis(backend: Backend, matrix: Array, basis: Array) -> Array:
    return backend.large_product(basis.T, backend.large_product(matrix, basis))


def _definite_part(backend: Backend, constraint: Array) -> Array:
    basis = whitener(backend, constraint)
    if basis is None:
        raise ValueError(
            "the penalty graph's Laplacian has negative eigenvalues and cannot be a constraint; "
            "give that graph weights of 0 or more"
        )
    return basis
