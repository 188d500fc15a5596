"""GraRep and NetMF, which factor the entrywise logarithm of sums of walks.

No operator gives such a matrix, so it is made a block of columns at a time.
"""

from collections.abc import Callable
from functools import partial

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer, check_positive, warn
from gpugraph.backend.progress import progress_bar
from gpugraph.embedding.factoring import TOL, Factoring, check_rank
from gpugraph.features.cohesion import refuse_directed
from gpugraph.graph import Graph, runs_on_graph_device
from gpugraph.linalg import Operator
from gpugraph.linalg.blockwise import BlockwiseMatrix
from gpugraph.linalg.tall import map_rows

_MOST_STEPS = 1000
_SLOW = 1e12  # multiplications, which take a CPU minutes


@runs_on_graph_device
def grarep(
    g: Graph,
    *,
    dim: int = 128,
    order: int = 4,
    tol: float = TOL,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> Array:
    """GraRep (Cao et al., 2015): a float32 row per node, with a part for each walk length `k`.

    A part is `U sqrt(S)` from the SVD of `log max(1, n P^k[u, v] / sum_w P^k[w, v])`, where
    `P = D^-1 A`. Time is quadratic in the nodes. `tol` is as in `hope`.

    Parameters
    ----------
    order
        The longest walk. The parts share `dim` evenly; the first take any spare columns.

    Examples
    --------
    >>> gg.grarep(gg.grid_graph(4, 4), dim=6, order=3).shape
    (16, 6)
    """
    order = check_integer("order", order, minimum=1, maximum=_MOST_STEPS)
    dim, xp = check_rank(g, dim, order), g._backend.xp
    work = Factoring(g, "GraRep", -(-dim // order), tol, seed, progress)
    step = work.operator(work.walk_matrix(work.load(g._adjacency(weighted))), False)
    _warn_if_slow(work, order * (order + 1) // 2)

    def columns(length: int, block: Array) -> Array:
        for _ in range(length):
            block = step @ block
        totals = xp.sum(block, axis=0)
        block *= g.n_nodes / xp.maximum(totals, 1e-25)
        return block

    parts = [
        _factor_logarithm(work, partial(columns, k), dim // order + (k <= dim % order), False)
        for k in range(1, order + 1)
    ]
    return work.in_node_order(xp.concat(parts, axis=1))


@runs_on_graph_device
def netmf(
    g: Graph,
    *,
    dim: int = 128,
    window: int = 10,
    negatives: float = 1,
    tol: float = TOL,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> Array:
    """NetMF (Qiu et al., 2018): a float32 row per node, from the matrix that DeepWalk fits.

    The rows are `U sqrt(S)` from the SVD of `log max(1, M)`, where
    `M = sum(d) / (negatives * window) * (P + ... + P^window) D^-1` and `P = D^-1 A`. The matrix is
    exact, so time is quadratic in the nodes. The graph must be undirected. `tol` is as in `hope`.

    Examples
    --------
    >>> g = gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    >>> z = gg.netmf(g, dim=4)
    >>> z.shape, bool(z[0] @ z[1] > z[0] @ z[39])
    ((40, 4), True)
    """
    refuse_directed(g, "NetMF")
    window = check_integer("window", window, minimum=1, maximum=_MOST_STEPS)
    share, xp = 1 / (check_positive("negatives", negatives) * window), g._backend.xp
    work = Factoring(g, "NetMF", check_rank(g, dim), tol, seed, progress)
    matrix = work.load(g._adjacency(weighted))
    degrees, step = work.row_sums(matrix), work.operator(work.walk_matrix(matrix), False)
    scales = (share * float(xp.sum(degrees)) / xp.where(degrees > 0, degrees, 1.0))[:, None]
    _warn_if_slow(work, window)

    def columns(block: Array) -> Array:
        total = block = step @ (block * scales)
        for _ in range(window - 1):
            block = step @ block
            total += block
        return total

    return work.in_node_order(_factor_logarithm(work, columns, dim, True))


def _warn_if_slow(work: Factoring, products: int) -> None:
    if products * work.n * work.g._matrix.n_entries > _SLOW:
        warn(
            f"{work.title} makes a matrix of {work.n:,} x {work.n:,} entries, in quadratic time; "
            "prone, hope and node2vec suit large graphs"
        )


def _factor_logarithm(
    work: Factoring, columns: Callable[[Array], Array], rank: int, symmetric: bool
) -> Array:
    """`columns` turns columns of the identity into those of the matrix, before its logarithm."""
    backend, xp = work.backend, work.xp

    def block(some: slice) -> Array:
        count = some.stop - some.start
        identity = backend.zeros((work.n, count), xp.float32)
        identity[some, :] = xp.eye(count, dtype=xp.float32, device=backend.device)
        found = columns(identity)
        return map_rows(backend, lambda part: xp.log(xp.maximum(part, 1.0)), found, found)

    with progress_bar(work.progress, work.n, work.title, " columns") as advance:
        matrix = BlockwiseMatrix(
            backend, work.n, block, backend.memory_budget() - work.held, advance
        )
    transposed = None if symmetric else lambda: Operator(backend, matrix.transposed_times)
    multiply = matrix.transposed_times if symmetric else matrix.times
    return work.svd(Operator(backend, multiply, transposed), rank).left
