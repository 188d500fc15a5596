"""A sparse matrix less its diagonal."""

from gpugraph.backend import Array
from gpugraph.backend.intrinsics import worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.search import position_of


@kernel("lane")
def _find_diagonal(start: int, stop: int, offsets: Array, indices: Array, found: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        found[row] = position_of(indices, offsets[row], offsets[row + 1], row)


@kernel("lane")
def _drop(start: int, stop: int, found: Array, kept: Array) -> None:
    for row in range(start + worker(), stop, workers()):
        if found[row] >= 0:
            kept[found[row]] = False


def without_diagonal(matrix: Csr) -> Csr:
    """`matrix` itself if it has no diagonal entry."""
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    found = backend.empty(n, xp.int64)
    backend.launch(_find_diagonal, n, matrix.offsets, matrix.indices, found, cost=8)
    if not bool(xp.any(found >= 0)):
        return matrix
    kept = backend.full(matrix.n_entries, True, xp.bool)
    backend.launch(_drop, n, found, kept)
    return matrix.select(kept)
