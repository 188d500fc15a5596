"""FastRP (Chen et al., 2019), a random projection of the powers of the transition matrix."""

from functools import partial
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import check_integer, check_number
from gpugraph.backend.arrays import real_array
from gpugraph.backend.intrinsics import float32, int64, uint64, width, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.embedding.factoring import TOL, Factoring
from gpugraph.embedding.id_hashes import id_hashes
from gpugraph.embedding.training import MOST_DIMENSIONS
from gpugraph.graph import NON_NEGATIVE, Graph, algorithm
from gpugraph.kernels.random import draw, stream
from gpugraph.linalg.blocks import sum_over_rows
from gpugraph.linalg.tall import change_rows

_SPREAD = 0.1  # of a standardised column; a classifier's default penalty suits about this scale
_CONSTANT = 1e-5  # a column that varies by less than this share of a row's length is rounding
_PER_DRAW = 16  # entries, of four random bits each


@algorithm("FastRP", undirected=True, weights=NON_NEGATIVE, on_workers=True)
def fastrp(
    g: Graph,
    *,
    dim: int = 512,
    step_weights: Any = (0.0, 0.0, 1.0, 6.67),
    degree_power: float = -0.64,
    standardize: bool = True,
    weighted: bool = True,
    seed: int | None = 0,
) -> Array:
    """Embed the nodes with FastRP, which averages random vectors over the neighbourhoods.

    The result is the sum over `t = 1, 2, ...` of `step_weights[t - 1]` times `(D^-1 A)^t S`, with
    the rows of each term scaled to unit length. A node's row of `S` is random, with a quarter of
    its entries +1 or -1, and is multiplied by the node's degree to the power `degree_power`.

    The random row is a hash of the seed and the node's id. So two snapshots of a graph get vectors
    in the same space, and a classifier that was trained on one applies to the other. There is no
    training, and the time is linear in the number of edges. An isolated node gets a zero vector.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights.
    dim : int, default=512
        The number of dimensions, at most 4096. A random projection needs more of them than a
        trained embedding does.
    step_weights : sequence of float, default=(0.0, 0.0, 1.0, 6.67)
        The weight of the walks of one edge, of two edges, and so on.
    degree_power : float, default=-0.64
        The power of its degree by which a node's random row is scaled, from -1 to 1.
    standardize : bool, default=True
        Whether to give each column a mean of 0 and a standard deviation of 0.1, over the nodes that
        have edges. Without this, a node's vector depends only on the graph near it.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed of the random rows. With None, a new seed is drawn.

    Returns
    -------
    array of shape (n_nodes, dim)
        The vector of each of `g.nodes`, in float32 and on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed or has a negative weight, or if an option is out of range.
    MemoryError
        If the computation would exceed the memory budget.

    References
    ----------
    Chen, Sultan, Tian, Chen and Skiena (2019). Fast and accurate network embeddings via very sparse
    random projection. CIKM.

    Examples
    --------
    >>> g = gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    >>> z = gg.fastrp(g, dim=64)
    >>> z.shape, bool(z[0] @ z[1] > z[0] @ z[39])
    ((40, 64), True)
    """
    adjacency = g.storage.adjacency(weighted)
    backend, xp = adjacency.backend, adjacency.backend.xp
    dim = check_integer("dim", dim, minimum=1, maximum=MOST_DIMENSIONS)
    steps, power = _checked_steps(step_weights), check_number("degree_power", degree_power)
    if abs(power) > 1:
        raise ValueError(f"degree_power must lie between -1 and 1, not {power:g}")
    backend.require_memory(12 * dim * g.n_nodes, "FastRP", "lower dim")
    work = Factoring(g, "FastRP", 1, TOL, seed, False)
    adjacency = work.load_undirected(adjacency)
    if adjacency.n_entries == 0:
        return backend.zeros((g.n_nodes, dim), xp.float32)
    degrees = adjacency.row_sums()
    degrees = xp.where(degrees > 0, degrees, 1.0)
    scales = xp.astype(degrees, xp.float64) ** power
    scales = xp.astype(scales / xp.max(scales), xp.float32)
    keys = xp.take(id_hashes(g.storage.index, stream(work.seed, "fastrp")), work.order)
    current, total = (backend.zeros((adjacency.n_rows, dim), xp.float32) for _ in range(2))
    backend.each_part(_fill_part, backend.spread(keys), scales, current)
    for weight in steps:
        current = adjacency.operator @ current
        step = partial(_divide_and_add, xp, weight)
        change_rows(backend, step, total, current, degrees[:, None])
    del current
    if standardize:
        _standardize(backend, total, int(xp.count_nonzero(work.linked)), sum(map(abs, steps)))
    return work.in_node_order(total)


def _checked_steps(step_weights: Any) -> list[float]:
    origin, steps = real_array("step_weights", step_weights, "a sequence of numbers")
    steps = origin.to_numpy(steps).astype(np.float64)
    if steps.ndim != 1 or not 1e-12 < np.abs(steps).max(initial=0) < 1e12:
        raise ValueError("step_weights must be a sequence of moderate numbers that are not all 0")
    return np.trim_zeros(steps, "b").tolist()


@kernel("lane")
def _fill_signs(start: int, stop: int, keys: Array, scales: Array, out: Array) -> None:
    draws = (width(out) + _PER_DRAW - 1) // _PER_DRAW
    for item in range(start + worker(), stop, workers()):
        row = item // draws
        first = (item - row * draws) * _PER_DRAW
        bits = draw(uint64(keys[row]), first)
        for k in range(min(_PER_DRAW, width(out) - first)):
            code = int64((bits >> uint64(4 * k)) & uint64(7))
            out[uint64(row), uint64(first + k)] = scales[row] * float32(
                int64(code == 0) - int64(code == 1)
            )


def _fill_part(backend: Backend, first: int, keys: Array, scales: Array, out: Array) -> None:
    backend.launch(
        _fill_signs, out.shape[0] * -(-out.shape[1] // _PER_DRAW), keys, scales, out, cost=16
    )


def _divide_and_add(xp: Any, weight: float, total: Array, sums: Array, degrees: Array) -> None:
    """Turn sums over the neighbours into means, and add those to `total` as unit rows."""
    if weight:
        rows = sums / xp.maximum(xp.max(xp.abs(sums), axis=1, keepdims=True), 1e-37)
        rows *= weight / xp.maximum(xp.sqrt(xp.vecdot(rows, rows)), 1e-10)[:, None]
        total += rows
    sums /= degrees


def _standardize(backend: Backend, table: Array, count: int, length: float) -> None:
    """Standardise the columns in place. Only `count` rows count, and the others are zero."""
    xp = backend.xp

    def moments(rows: Array) -> Array:
        wide = xp.astype(rows, xp.float64)
        return xp.stack([xp.sum(wide, axis=0), xp.sum(wide * wide, axis=0)])

    means, squares = sum_over_rows(backend, moments, table) / count
    spreads = np.sqrt(np.maximum(squares - means**2, 0))
    scales = np.where(spreads > _CONSTANT * length, _SPREAD / np.maximum(spreads, 1e-300), 0)
    centre, scale = (backend.from_numpy(each.astype(np.float32)) for each in (means, scales))

    def step(rows: Array) -> None:
        rows -= centre
        rows *= scale

    change_rows(backend, step, table)
