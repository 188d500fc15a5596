"""Vectors for the nodes that an earlier embedding lacks, in the space of that embedding."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.graph import NON_NEGATIVE, Graph, algorithm
from gpugraph.graph.adjacency import degrees_of
from gpugraph.graph.frames import is_frame
from gpugraph.graph.ids import NodeIndex, as_ids, id_at
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sides import SidedIndex
from gpugraph.kernels.bfs import Layers, breadth_first
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.edge_keys import entry_rows, reduce_runs
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.scatter_add import put_rows
from gpugraph.kernels.sparse_algebra import from_entries, take_rows
from gpugraph.linalg.points import Points
from gpugraph.linalg.tall import map_rows, take_table_rows

_LARGEST = 1e15  # so that squared lengths fit float32
_MOST_STRETCH = 4.0
_AVERAGED_HOPS = 16  # a node that is farther from all known ones copies a nearer neighbour


@algorithm(weights=NON_NEGATIVE)
def extend_embedding(g: Graph, nodes: Any, vectors: Any, *, weighted: bool = True) -> Array:
    """Give vectors to the nodes of `g` that have none, and keep those of the others unchanged.

    A new node gets the mean of the vectors of its known neighbours, each weighted by its edge over
    the square root of its degree. A mean lies nearer to the centre of all vectors than its terms
    do, so it is moved out again to their mean distance, by a factor of at most 4. New nodes without
    a known neighbour get their vectors in the same way from the nodes that are one hop nearer.

    This suits any embedding in which neighbours have similar vectors, and a classifier that was
    trained on `vectors` applies to the result. Directions are ignored. In a `BipartiteGraph`, a
    node takes after the known nodes of its own side, if a path leads to one. A new node with no
    path to a known one gets a zero vector.

    Parameters
    ----------
    g : Graph
        The graph with the new nodes, without negative weights.
    nodes : sequence of ids
        The id of each row of `vectors`, such as the `nodes` of the earlier graph. Ids that `g`
        lacks are ignored.
    vectors : array-like of shape (len(nodes), dim)
        The earlier embedding. A row of zeros counts as no vector, since the embedding methods give
        it to isolated nodes. A data frame that holds ids is matched with `nodes` by them.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    array of shape (n_nodes, dim)
        The vector of each of `g.nodes`, on the graph's device. It is float32 if `vectors` is, and
        otherwise float64.

    Raises
    ------
    ValueError
        If `nodes` repeats an id or has no node of `g`, if it differs from `vectors` in length, if a
        vector is not finite, or if a weight is negative.

    See Also
    --------
    node2vec : Its option `start` goes on training all vectors.
    fastrp : Gives comparable vectors to every snapshot of a graph.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Arya", "Jon"], ["Jon", "Sam"], nodes=["Arya", "Jon", "Sam", "Ed"])
    >>> gg.extend_embedding(g, ["Arya", "Jon"], [[1.0, 0.0], [0.0, 1.0]])
    array([[1., 0.],
           [0., 1.],
           [0., 1.],
           [0., 0.]])
    """
    backend, xp, index = g.storage.backend, g.storage.xp, g.storage.index
    table = _in_node_order(g, nodes, vectors)
    known = xp.any(table != 0, axis=1)
    if bool(xp.all(known)):
        return table
    matrix = _neighbours(g, weighted)
    if isinstance(index, SidedIndex):
        is_left = backend.arange(g.n_nodes, xp.int32) < index.left.count
        for side in (is_left, ~is_left):
            own = table * xp.astype(side, table.dtype)[:, None]
            _spread(matrix, own, known & side)
            new = xp.nonzero(side & ~known)[0]
            put_rows(backend, table, new, xp.take(own, new, axis=0))
        known = xp.any(table != 0, axis=1)
    _spread(matrix, table, known)
    return table


def _in_node_order(g: Graph, nodes: Any, vectors: Any) -> Array:
    """Return a new table with the given vector of each node, or zeros."""
    backend, xp, index = g.storage.backend, g.storage.xp, g.storage.index
    given = NodeIndex.given(backend, as_ids("nodes", nodes, backend))
    if is_frame(vectors):
        frame = NodeFrame(given, "vectors", vectors, in_order=True)
        frame.require_all_nodes()
        vectors = frame.table(frame.feature_names(frame.id_names))
    table = Points.checked(backend, vectors, "vectors", _LARGEST).table
    if table.shape[0] != given.count:
        raise ValueError(f"there are {table.shape[0]:,} vectors for {given.count:,} nodes")
    backend.require_memory(32 * g.n_nodes * table.shape[1], "the embedding", "pass fewer columns")
    if isinstance(index, SidedIndex):
        index.require_sides(given.ids, "nodes")
    places = given.find(index.ids) if given.is_text == index.is_text else None
    if places is None or not bool(xp.any(places >= 0)):
        raise ValueError(f"none of nodes, such as {id_at(given.ids, 0)!r}, is a node of the graph")
    table = take_table_rows(backend, table, xp.maximum(places, 0))
    absent = xp.nonzero(places < 0)[0]
    put_rows(backend, table, absent, backend.zeros((absent.shape[0], table.shape[1]), table.dtype))
    return table


def _neighbours(g: Graph, weighted: bool) -> Csr:
    """Return the edges of positive weight in both directions, with weights of at most 1."""
    backend, xp, adjacency = g.storage.backend, g.storage.xp, g.storage.adjacency(weighted)
    matrix = adjacency.without_zeros()
    if matrix.weighted and matrix.n_entries:
        shares = xp.astype(matrix.weights, xp.float64) / adjacency.weight_range[1]
        matrix = replace(matrix, values=xp.maximum(shares, 1e-100))
    if not g.directed:
        return matrix
    backend.require_memory(128 * matrix.n_entries, "extending an embedding", "use fewer edges")
    ends = entry_rows(matrix), matrix.indices
    values = matrix.weights if matrix.weighted else xp.ones_like(ends[0], dtype=xp.float64)
    return from_entries(
        backend, xp.concat(ends), xp.concat(ends[::-1]), xp.concat([values, values]), g.n_nodes
    )


def _spread(matrix: Csr, table: Array, known: Array) -> None:
    """Fill the rows of `table` that are not `known`, hop by hop. They must be zero."""
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    sources = xp.astype(xp.nonzero(known)[0], xp.int32)
    if sources.shape[0] in (0, n):
        return
    breadth_first(
        matrix, matrix, xp.reshape(sources, (1, -1)), layers := Layers.empty(backend, 1, n)
    )
    hops = layers.level[0, :]
    reached = xp.nonzero(hops > 0)[0]
    if reached.shape[0] == 0:
        return
    reached = xp.take(reached, xp.argsort(xp.take(hops, reached), stable=True))
    nearer = _nearer_neighbours(matrix, hops, reached)
    centre = xp.sum(table, axis=0) / sources.shape[0]
    limits = backend.arange(_AVERAGED_HOPS + 1, xp.int32) + 1
    bounds = backend.to_numpy(xp.searchsorted(xp.take(hops, reached), limits)).tolist()
    distances = _distances(backend, table, centre)
    for first, end in pairwise(bounds):
        if first == end:
            return
        part = take_rows(nearer, backend.arange(end - first, xp.int32) + first)
        mean = SparseProduct(replace(part, values=xp.astype(part.weights, table.dtype)))
        means, wanted = mean(table), mean(distances)
        has = _distances(backend, means, centre)
        stretch = xp.clip(wanted / xp.where(has > 0, has, 1.0), 1.0, _MOST_STRETCH)
        put_rows(backend, table, reached[first:end], means + (stretch - 1) * (means - centre))
        put_rows(backend, distances, reached[first:end], has * stretch)
    if bounds[-1] < reached.shape[0]:
        far, ancestors = reached[bounds[-1] :], backend.arange(n, xp.int32)
        put(backend, ancestors, far, xp.take(nearer.indices, nearer.offsets[bounds[-1] : -1]))
        for _ in range(int(xp.max(hops)).bit_length()):
            ancestors = xp.take(ancestors, ancestors)
        put_rows(backend, table, far, xp.take(table, xp.take(ancestors, far), axis=0))


def _nearer_neighbours(matrix: Csr, hops: Array, rows: Array) -> Csr:
    """Return the weights, which sum to 1, of the neighbours of `rows` that are one hop nearer."""
    backend, xp, part = matrix.backend, matrix.backend.xp, take_rows(matrix, rows)
    own_hops = xp.take(xp.take(hops, rows), entry_rows(part))
    part = part.select(xp.take(hops, part.indices) < own_hops)
    values = xp.take(degrees_of(matrix), part.indices) ** -0.5
    values = values * part.weights if part.weighted else values
    sums = reduce_runs(backend, part.offsets, values, "sum")
    return replace(part, values=values / xp.take(sums, entry_rows(part)))


def _distances(backend: Backend, table: Array, centre: Array) -> Array:
    """Return the distance of each row from `centre`, as a column."""
    xp = backend.xp

    def step(rows: Array) -> Array:
        gaps = rows - centre
        return xp.sqrt(xp.vecdot(gaps, gaps))[:, None]

    return map_rows(backend, step, backend.empty((table.shape[0], 1), table.dtype), table)


def starting_vectors(g: Graph, start: Any, dim: int, weighted: bool) -> Array:
    """Check the argument `start` of a trainer, and return a float32 vector for each node."""
    if not isinstance(start, tuple) or len(start) != 2:
        raise TypeError("start must be a tuple (nodes, vectors), as extend_embedding takes them")
    table = extend_embedding(g, *start, weighted=weighted)
    if (given := table.shape[1]) != dim:
        raise ValueError(f"start has {given:,} dimensions, and dim is {dim:,}; pass dim={given}")
    return g.storage.xp.astype(table, g.storage.xp.float32, copy=False)
