"""Skip-gram with negative sampling as minibatch SGD in plain Array API code.

This is the reference for the fused kernel: the same windows, negatives and gradients. For a node
`u` in the window of `v`, and the window's negatives `w`, the loss is

    -log sigmoid(z_u . c_v) - sum_w log sigmoid(-z_u . c_w)
"""

from gpugraph.backend import Array
from gpugraph.kernels.dense import scatter_add
from gpugraph.kernels.skipgram import Batch, Model, draw_windows, groups_in_flight


def train_batched(model: Model, batch: Batch) -> None:
    """One step for each position in the walks, on the windows there of a group of walks."""
    backend, xp = model.backend, model.backend.xp
    for group in groups_in_flight(model, batch):
        rates = group.rate + group.slope * backend.arange(group.walks.shape[0], xp.float32)
        for centre in range(group.walks.shape[1]):
            sgd_step(model, *draw_windows(model, group, centre), rates)


def sgd_step(model: Model, nodes: Array, targets: Array, rates: Array) -> None:
    """Window `i` holds `nodes[i]` (-1 for none); `targets[i]` is its centre, then its negatives."""
    backend, xp = model.backend, model.backend.xp
    z, c = _rows(model, model.vectors, nodes), _rows(model, model.contexts, targets)
    is_centre = backend.arange(targets.shape[1], xp.int32) == 0
    counted = (nodes >= 0)[:, :, None] & (is_centre | (targets != targets[:, :1]))[:, None, :]
    predicted = 0.5 + 0.5 * xp.tanh(0.5 * (z @ c.mT))
    steps = xp.where(counted, xp.astype(is_centre, xp.float32) - predicted, 0.0)
    steps *= rates[:, None, None]
    for table, rows, change in (
        (model.vectors, nodes, steps @ c),
        (model.contexts, targets, steps.mT @ z),
    ):
        scatter_add(backend, table, xp.reshape(rows, (-1,)), xp.reshape(change, (rows.size, -1)))


def _rows(model: Model, table: Array, rows: Array) -> Array:
    xp = model.backend.xp
    taken = xp.take(table, xp.maximum(xp.reshape(rows, (-1,)), 0), axis=0)
    return xp.reshape(taken, (*rows.shape, table.shape[1]))
