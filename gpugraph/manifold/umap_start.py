"""The positions that UMAP starts from.

They are found by a fixed number of steps, and by sums whose order does not depend on the number of
threads. An eigensolver would not repeat bit for bit, and the descent would magnify the difference.
"""

from dataclasses import replace

from gpugraph.backend import Array, Backend
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.sparse_algebra import members
from gpugraph.linalg.blocks import random_block
from gpugraph.linalg.points import Points
from gpugraph.manifold.neighbourhoods import components_of

_SIDE = 10.0
_SAMPLE, _PCA_STEPS = 2000, 12
# Each filter damps the random walk's eigenvalues up to its first number, with that many products.
_FILTERS = (0.9, 15), (0.99, 30), (0.999, 55), (0.9997, 80)


def noise(backend: Backend, shape: tuple[int, ...], seed: int, purpose: str) -> Array:
    """Return uniform numbers with a mean of 0 and a variance of 1."""
    return random_block(backend, shape[0], shape[1], seed, purpose) * shape[0] ** 0.5


def in_box(backend: Backend, places: Array, seed: int) -> Array:
    """Scale each axis to the range from 0 to 10, and add a little noise to part equal points."""
    xp = backend.xp
    low, high = xp.min(places, axis=0), xp.max(places, axis=0)
    places = (places - low) * (_SIDE / xp.where(high > low, high - low, 1.0))
    return xp.astype(places + 1e-4 * noise(backend, places.shape, seed, "jitter"), xp.float32)


def principal_scores(x: Points, axes: int, seed: int) -> Array:
    """Return rough principal components, of samples that are clipped so that no outlier rules."""
    backend, xp = x.backend, x.backend.xp
    sample = xp.astype(x.table[:: max(1, x.count // _SAMPLE), :], xp.float64)
    ranked, tail = xp.sort(sample, axis=0, stable=False), sample.shape[0] // 200
    low, high = ranked[tail, :], ranked[-1 - tail, :]
    sample = xp.clip(sample, low, high)
    mean, unit = xp.mean(sample, axis=0), max(float(xp.max(high - low)), 1e-300)
    sample = (sample - mean) / unit
    directions = noise(backend, (sample.shape[1], min(axes + 4, *sample.shape)), seed, "axes")
    for _ in range(_PCA_STEPS):
        directions = xp.linalg.qr(sample.T @ (sample @ directions))[0]
    kept = min(axes, directions.shape[1])
    directions, scores = directions[:, :kept] / unit, backend.zeros((x.count, axes), xp.float64)
    step = max(1, min(backend.best_tile, 1 << 26) // (8 * x.table.shape[1]))

    def project(some: slice) -> None:
        for tile in range(some.start, some.stop):  # fixed tiles, so that rounding is always alike
            rows = slice(tile * step, min((tile + 1) * step, x.count))
            part = xp.minimum(xp.maximum(xp.astype(x.table[rows, :], xp.float64), low), high)
            scores[rows, :kept] = (part - mean) @ directions

    backend.by_rows(project, -(-x.count // step), 8 * step * x.table.shape[1])
    return scores


def spectral_layout(graph: Csr, hint: Array, seed: int) -> Array:
    """Approximate each component's lowest Laplacian eigenvectors, and set the components apart.

    This is subspace iteration from `hint`, with a Chebyshev filter. Each component is centred where
    `hint` has it, and its area is in proportion to its size.
    """
    backend, xp, (n, axes) = graph.backend, graph.backend.xp, hint.shape
    parts, count = components_of(graph)
    add_up, ones = (
        SparseProduct(members(backend, parts, count)),
        backend.full((n, 1), 1.0, xp.float64),
    )
    degrees = xp.maximum(SparseProduct(graph)(ones), 1e-100)
    volumes = add_up(degrees)

    def mean(x: Array) -> Array:
        return xp.take(add_up(degrees * x) / volumes, parts, axis=0)

    def orthonormal(x: Array) -> Array:
        x = x - mean(x)
        for axis in range(axes):
            column = x[:, axis : axis + 1] / xp.sqrt(mean(x[:, axis : axis + 1] ** 2) + 1e-12)
            if axis + 1 < axes:
                x[:, axis + 1 :] -= column * mean(column * x[:, axis + 1 :])
            x[:, axis : axis + 1] = column
        return x

    hint = hint / xp.maximum(xp.max(xp.std(hint, axis=0)), 1e-100)
    hint = hint + 1e-2 * noise(backend, (n, axes), seed, "hint")
    shares = graph.weights * xp.take(1 / degrees[:, 0], entry_rows(graph))
    walk, places = (
        SparseProduct(replace(graph, values=xp.astype(shares, xp.float32))),
        orthonormal(hint),
    )
    for highest, degree in _FILTERS:
        factor, shift = 4 / (1 + highest), 2 * (1 - highest) / (1 + highest)
        before = xp.astype(places, xp.float32)
        now = (factor * walk(before) + shift * before) / 2
        for _ in range(degree - 1):
            before, now = now, factor * walk(now) + shift * now - before
        places = orthonormal(xp.astype(now, xp.float64))
    sizes = xp.take(add_up(ones), parts, axis=0)
    centres = mean(hint)
    centres /= xp.maximum(xp.max(xp.abs(centres - centres[:1, :])), 1e-100) / 4
    return xp.clip(places, -6.0, 6.0) * (0.3 * (sizes / n) ** (1 / axes)) + centres * float(
        count > 1
    )
