"""Building the storage of a two-sided graph from the caller's edges."""

from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.graph import Graph, Storage, build
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, id_at
from gpugraph.graph.sides import SIDES, SidedIndex


def from_ids(
    backend: Backend,
    ends: list[Any],
    weight: Any,
    nodes: tuple[Any, Any],
    duplicates: str | None,
    dtype: np.dtype,
) -> tuple[Storage, build.Tally]:
    """Validate the left and the right ends in `ends`, and build the graph.

    `nodes` holds all ids of each side, or None for those that occur in the edges.
    """
    columns = {side: as_ids(side, ends.pop(0), backend, keep_codes=True) for side in SIDES}
    weights = None if weight is None else build.as_weights("weight", weight, backend, dtype)
    build.common_length(columns | {"weight": weights})
    (left, sources), (right, targets) = (
        _side(backend, side, columns.pop(side), given)
        for side, given in zip(SIDES, nodes, strict=True)
    )
    return from_rows(SidedIndex(left, right), sources, targets, weights, duplicates, dtype)


def _side(backend: Backend, side: str, ids: Any, nodes: Any) -> tuple[NodeIndex, Array]:
    """Return the index of one side, and the place of each of `ids` in it."""
    if nodes is None:
        index = NodeIndex.found_in(backend, ids, ids)
    else:
        index = NodeIndex.given(backend, nodes, f"{side}_nodes")
    rows = index.find(ids)
    if nodes is not None and (unknown := first_true(backend, rows < 0)) is not None:
        raise RowError(unknown, f"{id_at(ids, unknown)!r} is not among the {side} nodes; add it")
    return index, rows


def from_rows(
    index: SidedIndex,
    left: Array,
    right: Array,
    weights: Array | None,
    duplicates: str | None,
    dtype: np.dtype,
) -> tuple[Storage, build.Tally]:
    """Build the graph from the place of each edge's ends within their own sides."""
    right = right + index.left.count
    try:
        matrix, tally = build.from_rows(
            index, left, right, weights, directed=False, dtype=dtype, duplicates=duplicates
        )
    except build.RepeatError as error:
        same = (left == error.ends[0]) & (right == error.ends[1])
        raise RowError(int(index.backend.xp.nonzero(same)[0][-1]), str(error)) from None
    return Storage(index, matrix, tally.edges, False, dtype), tally


def from_networkx(
    graph: Any, weight: str | None, duplicates: str | None, dtype: Any, device: str | None
) -> Storage:
    """Convert a NetworkX graph, in which the attribute `bipartite` gives each node's side."""
    if not hasattr(graph, "is_multigraph"):
        raise TypeError(f"graph must be a NetworkX graph, not {type(graph).__name__}")
    if graph.is_directed():
        raise ValueError("a two-sided graph has no directions; pass graph.to_undirected()")
    import networkx as nx

    marks = graph.nodes(data="bipartite")
    for node, mark in marks:
        if mark not in (0, 1):
            raise ValueError(f"set the attribute 'bipartite' of the node {node!r} to 0 or 1")
    left, right = ([node for node, mark in marks if mark == side] for side in (0, 1))
    numbered = nx.relabel_nodes(graph, {node: row for row, node in enumerate(left + right)})
    options = {"duplicates": duplicates, "dtype": dtype, "device": device}
    g = Graph.from_networkx(numbered, weight=weight, **options).subgraph(range(len(graph)))
    backend, n_left = g.storage.backend, len(left)
    with backend.active():
        index = SidedIndex(*(NodeIndex.given(backend, ids) for ids in (left, right)))
        ends = g.storage.edge_rows()[:2]
        if (bad := first_true(backend, (ends[0] < n_left) == (ends[1] < n_left))) is not None:
            edge = tuple((left + right)[int(rows[bad])] for rows in ends)
            raise ValueError(f"the edge {edge} lies within one side; remove it")
    return Storage(index, g.storage.matrix, g.n_edges, False, g.dtype)
