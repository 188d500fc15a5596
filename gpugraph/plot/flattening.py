"""Two coordinates for vectors of any dimension. They are computed on the device."""

from dataclasses import replace

import numpy as np

from gpugraph.backend import Array
from gpugraph.linalg.points import Points
from gpugraph.manifold import PCA, TSNE

_FITTED_SAMPLES, _KEPT_DIMENSIONS, _FEWEST_FOR_TSNE = 10_000, 32, 30


def flattened(points: Points) -> tuple[Array, str]:
    """Reduce the points to two dimensions, and return them with a name for the axes."""
    backend, xp, table, n = points.backend, points.backend.xp, points.table, points.count
    if table.shape[1] <= 2:
        return (
            table if table.shape[1] == 2 else xp.concat([table, 0 * table], axis=1)
        ), "dimension"
    if bool(xp.all(table == table[:1, :])):
        return backend.zeros((n, 2), xp.float32), "dimension"
    if n < _FEWEST_FOR_TSNE:
        scores = PCA(min(2, n - 1)).fit_transform(table)
        return flattened(replace(points, table=scores))[0], "principal component"
    if n <= _FITTED_SAMPLES:
        return TSNE(random_state=0).fit_transform(table), "t-SNE"
    chosen = backend.from_numpy(np.random.default_rng(0).choice(n, _FITTED_SAMPLES, replace=False))
    if table.shape[1] > _KEPT_DIMENSIONS:
        table = PCA(_KEPT_DIMENSIONS).fit(xp.take(table, chosen, axis=0)).transform(table)
    return TSNE(random_state=0).fit(xp.take(table, chosen, axis=0)).transform(table), "t-SNE"
