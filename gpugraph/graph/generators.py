"""Graph generators that run on the device. A seed gives the same graph on every device."""

from functools import partial
from typing import Any

import numpy as np

from gpugraph.backend import Array, backend_named, to_numpy
from gpugraph.backend.arguments import check_flag, check_integer, check_number
from gpugraph.backend.arrays import real_array
from gpugraph.graph.build import from_chunks, real_dtype, require_build_memory
from gpugraph.graph.core import Graph
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.lean_build import from_two_passes, lean_bytes
from gpugraph.graph.random_edges import block_model_edges, rmat_edges
from gpugraph.graph.storage import Storage
from gpugraph.kernels.random import permutation, resolve_seed, stream

_EDGES_AT_ONCE = 1 << 24
_MOST_BYTES_TO_SORT = 12e9  # a larger graph is drawn twice, which takes less than half the memory


def rmat(
    scale: int,
    *,
    edge_factor: int = 16,
    a: float = 0.57,
    b: float = 0.19,
    c: float = 0.19,
    directed: bool = False,
    seed: int | None = None,
    dtype: Any = "float64",
    device: str | None = None,
) -> Graph:
    """Generate a random R-MAT graph, which has a heavy-tailed degree distribution.

    Each edge is placed by choosing a quadrant of the adjacency matrix, then a quadrant of that
    quadrant, and so on, `scale` times. The four quadrants have the probabilities `a`, `b`, `c` and
    `1 - a - b - c`. The node ids are then shuffled, and self-loops and repeated edges are dropped.
    The defaults are the parameters of the Graph500 benchmark.

    Parameters
    ----------
    scale : int
        The graph has `2**scale` nodes. It must be between 0 and 30.
    edge_factor : int, default=16
        The number of edges drawn per node, before self-loops and repeats are dropped.
    a : float, default=0.57
        The probability of the upper left quadrant.
    b : float, default=0.19
        The probability of the upper right quadrant.
    c : float, default=0.19
        The probability of the lower left quadrant.
    directed : bool, default=False
        Whether the edges have directions.
    seed : int, optional
        The random seed. A seed gives the same graph on every device. By default each call gives a
        different graph.
    dtype : {"float64", "float32"}, default="float64"
        The type of real-valued results on the graph.
    device : str, optional
        "cpu", "cuda" or "cuda:N". The default is the environment variable `GPUGRAPH_DEVICE`, or the
        CPU if it is not set.

    Returns
    -------
    Graph
        An unweighted graph whose node ids count from 0. Some nodes may be isolated.

    Raises
    ------
    ValueError
        If `scale` or `edge_factor` is out of range, or if `a`, `b` and `c` include a negative
        number or sum to more than 1.
    MemoryError
        If building the graph would exceed the memory budget.

    References
    ----------
    Chakrabarti, Zhan and Faloutsos (2004). R-MAT: a recursive model for graph mining. SIAM
    International Conference on Data Mining.

    Examples
    --------
    >>> gg.rmat(10, seed=0).n_nodes
    1024
    """
    check_flag("directed", directed)
    n = 1 << check_integer("scale", scale, minimum=0, maximum=30)
    count = n * check_integer("edge_factor", edge_factor, minimum=0)
    shares = [check_number("a", a), check_number("b", b), check_number("c", c)]
    if min(shares) < 0 or sum(shares) > 1 + 1e-12:
        raise ValueError(f"a, b and c must be non-negative with a sum of at most 1, not {shares}")
    backend, seed, dtype = backend_named(device), resolve_seed(seed), real_dtype(dtype)
    is_lean = 22 * count > _MOST_BYTES_TO_SORT or (
        22 * count > 1 << 26 and 22 * count > backend.memory_budget()
    )
    if is_lean:
        job = f"building a graph from {count:,} edges"
        backend.require_memory(lean_bytes(n, count, directed), job, "use fewer edges")
    else:
        require_build_memory(backend, count, weighted=False)
    with backend.active():
        index = NodeIndex.numbered(backend, n)
        labels = permutation(backend, stream(seed, "rmat ids"), n)

        def drawn(first: int) -> tuple[Array, Array]:
            edges = range(first, min(first + _EDGES_AT_ONCE, count))
            source, target = rmat_edges(backend, stream(seed, "rmat edges"), edges, shares, labels)
            proper = source != target
            return source[proper], target[proper]

        chunks = partial(map, drawn, range(0, count, _EDGES_AT_ONCE))
        if is_lean:
            matrix = from_two_passes(backend, n, chunks, directed)
        else:
            matrix = from_chunks(index, chunks(), count, directed=directed, dtype=dtype)[0]
        return Graph(Storage(index, matrix, matrix.n_entries // (2 - directed), directed, dtype))


def stochastic_block_model(
    sizes: Any,
    p: Any,
    *,
    directed: bool = False,
    seed: int | None = None,
    dtype: Any = "float64",
    device: str | None = None,
) -> Graph:
    """Generate a random graph from the stochastic block model.

    A node of block `r` has an edge to a node of block `s` with probability `p[r][s]`, independently
    of all other pairs. There are no self-loops. The time is proportional to the number of edges
    plus the number of nodes times the number of blocks.

    Parameters
    ----------
    sizes : sequence of int
        The number of nodes in each block.
    p : array-like of shape (n_blocks, n_blocks)
        The edge probabilities. The matrix must be symmetric unless `directed` is True.
    directed : bool, default=False
        Whether the edges have directions. If so, each direction is drawn separately.
    seed : int, optional
        The random seed. A seed gives the same graph on every device. By default each call gives a
        different graph.
    dtype : {"float64", "float32"}, default="float64"
        The type of real-valued results on the graph.
    device : str, optional
        "cpu", "cuda" or "cuda:N". The default is the environment variable `GPUGRAPH_DEVICE`, or the
        CPU if it is not set.

    Returns
    -------
    Graph
        An unweighted graph. Its nodes are numbered from 0, one block after another, so
        `numpy.repeat(range(len(sizes)), sizes)` gives the block of each node.

    Raises
    ------
    ValueError
        If a size is negative, or if `p` has the wrong shape, has an entry outside [0, 1], or is not
        symmetric for an undirected graph.
    MemoryError
        If building the graph would exceed the memory budget.

    References
    ----------
    Holland, Laskey and Leinhardt (1983). Stochastic blockmodels: first steps. Social Networks 5.

    Examples
    --------
    >>> gg.stochastic_block_model([3, 4], [[1, 0], [0, 1]]).n_edges
    9
    """
    check_flag("directed", directed)
    sizes = to_numpy(real_array("sizes", sizes, "a list of integers")[1])
    if sizes.ndim != 1:
        raise ValueError(f"sizes must be a list of integers, not of the shape {sizes.shape}")
    sizes = np.array([check_integer("a block size", size, minimum=0) for size in sizes], int)
    chances = to_numpy(real_array("p", p, "a table of probabilities")[1]).astype(np.float64)
    if chances.shape != (len(sizes), len(sizes)):
        raise ValueError(
            f"p must be {len(sizes)} x {len(sizes)} for these sizes, not {chances.shape}"
        )
    if not ((chances >= 0) & (chances <= 1)).all():
        raise ValueError(f"p must lie in [0, 1], but it spans {chances.min()} to {chances.max()}")
    if not directed and not np.allclose(chances, chances.T, atol=0):
        raise ValueError("p is not symmetric; make it so, or pass directed=True")
    backend, seed, dtype = backend_named(device), resolve_seed(seed), real_dtype(dtype)
    expected = int(sizes @ chances @ sizes) // (1 if directed else 2)
    require_build_memory(backend, expected, weighted=False, held=8)
    with backend.active():
        index = NodeIndex.numbered(backend, int(sizes.sum()))
        ends = block_model_edges(backend, stream(seed, "blocks"), sizes, chances, bool(directed))
        return Graph(Storage.from_rows(index, (*ends, None), directed, dtype))


def grid_graph(
    rows: int, columns: int, *, dtype: Any = "float64", device: str | None = None
) -> Graph:
    """Generate a two-dimensional grid graph.

    Each node is joined to the nodes above, below, left and right of it. The grid does not wrap
    around at its borders.

    Parameters
    ----------
    rows, columns : int
        The height and the width of the grid, in nodes.
    dtype : {"float64", "float32"}, default="float64"
        The type of real-valued results on the graph.
    device : str, optional
        "cpu", "cuda" or "cuda:N". The default is the environment variable `GPUGRAPH_DEVICE`, or the
        CPU if it is not set.

    Returns
    -------
    Graph
        An undirected, unweighted graph. The node in row `r` and column `c` of the grid has the id
        `r * columns + c`.

    Raises
    ------
    TypeError
        If `rows` or `columns` is not an integer.
    ValueError
        If `rows` or `columns` is negative.

    Examples
    --------
    >>> gg.grid_graph(2, 3).n_edges
    7
    """
    n = check_integer("rows", rows, minimum=0) * check_integer("columns", columns, minimum=0)
    backend, dtype = backend_named(device), real_dtype(dtype)
    require_build_memory(backend, 2 * n, weighted=False, held=16)
    with backend.active():
        xp, index, width = backend.xp, NodeIndex.numbered(backend, n), max(int(columns), 1)
        left = index.ids[index.ids % width != width - 1]
        upper = index.ids[: max(n - width, 0)]
        ends = xp.concat([left, upper]), xp.concat([left + 1, upper + width])
        return Graph(Storage.from_rows(index, (*ends, None), False, dtype))
