"""Conversion of NetworkX graphs to arrays, and of result arrays to dictionaries by node."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import is_
from typing import Any

import numpy as np

from gpugraph.backend import Array, backend_named, to_numpy
from gpugraph.graph import Graph
from gpugraph.nx_backend.declines import Declined, Reason

# NetworkX computes in the type of the weights. Only these types give the same results as float64.
_WHOLE_TYPES = {int, bool, np.int64, np.int32}
_WEIGHT_TYPES = {*_WHOLE_TYPES, float, np.float64}
_REUSED = ("row", "ends", "looped", "_unweighted")


def is_view(graph: Any) -> bool:
    return hasattr(graph, "_graph")


def _views_a_directed_graph(graph: Any) -> bool:
    return is_view(graph) and (graph._graph.is_directed() or _views_a_directed_graph(graph._graph))


@dataclass(frozen=True, eq=False)
class Weights:
    """The weight of each entry of the adjacency dictionaries, including parallel edges."""

    values: np.ndarray
    whole: bool  # whether all weights are integers


class Converted:
    """A snapshot of a NetworkX graph for one call, with the nodes numbered in the graph's order.

    NetworkX does not clear its cache after every change. It misses `G[u][v]["weight"] = 2`, a
    change to the graph behind a view, and an `add_edges_from` that raised partway. So each call
    reads the graph again, and reuses the arrays of an `earlier` call only if the nodes and edges
    are the same.
    """

    def __init__(self, graph: Any, earlier: "Converted | None" = None) -> None:
        self.original, self.n = graph, len(graph)
        self.directed: bool = graph.is_directed()
        self._unweighted: dict[tuple[str, bool], Graph] = {}
        neighbours = map(dict(graph.adjacency()).__getitem__, self.nodes)
        # In a view of a multigraph, len() also counts the neighbours whose edges are all hidden.
        self._neighbours = list(map(dict, neighbours) if is_view(graph) else neighbours)
        self._targets = list(chain.from_iterable(self._neighbours))
        self._counts = list(map(len, self._neighbours))
        self._parallel = list(map(len, self._edge_data())) if graph.is_multigraph() else None
        if earlier is not None and self._has_the_edges_of(earlier):
            vars(self).update({name: x for name, x in vars(earlier).items() if name in _REUSED})

    def _has_the_edges_of(self, other: "Converted") -> bool:
        """Return whether `other` has the same nodes and edges, in the same order.

        Nodes are compared by identity, because `==` may raise for nodes of different types.
        """
        return (
            (self._counts, self._parallel) == (other._counts, other._parallel)
            and all(map(is_, self.nodes, other.nodes))
            and all(map(is_, self._targets, other._targets))
        )

    @cached_property
    def nodes(self) -> np.ndarray:
        return np.fromiter(self.original, object, self.n)

    @cached_property
    def row(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(self.n), strict=True))

    def rows(self, nodes: Iterable[Hashable]) -> np.ndarray:
        return np.fromiter(map(self.row.__getitem__, nodes), np.int32)

    def by_node(self, values: Array, nodes: Collection[Hashable] | None = None) -> dict[Any, Any]:
        """Turn a vector into a dictionary of Python numbers, for `nodes` or by default for all."""
        values = to_numpy(values)
        if nodes is None:
            return dict(zip(self.nodes, values.tolist(), strict=True))
        return dict(zip(nodes, values[self.rows(nodes)].tolist(), strict=True))

    def node_set(self, rows: np.ndarray) -> set[Any]:
        return set(self.nodes[rows].tolist())

    def node_sets(self, labels: np.ndarray) -> list[set[Any]]:
        """Return the set of the nodes with each of the labels 0, 1, 2, ..."""
        groups = np.split(np.argsort(labels, stable=True), np.cumsum(np.bincount(labels)))
        return [self.node_set(rows) for rows in groups[:-1]]

    def _edge_data(self) -> Iterable[Any]:
        """Iterate over the attribute dictionary of each neighbour of each node.

        In a multigraph, each item instead maps the keys of the parallel edges to their attributes.
        """
        return chain.from_iterable(neighbours.values() for neighbours in self._neighbours)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The source and target row of each entry.

        An undirected edge appears in both directions, but a self-loop appears once.
        """
        source = np.repeat(np.arange(self.n, dtype=np.int32), self._counts)
        target = self.rows(self._targets)
        if self._parallel is None:
            return source, target
        return np.repeat(source, self._parallel), np.repeat(target, self._parallel)

    @cached_property
    def once(self) -> np.ndarray:
        """A mask of the entries that `G.edges` lists. They have the same order there."""
        return (self.ends[0] <= self.ends[1]) | self.directed

    @cached_property
    def edge_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The source and target row of each of `G.edges`."""
        return self.ends[0][self.once], self.ends[1][self.once]

    @cached_property
    def looped(self) -> np.ndarray:
        """The row of each self-loop."""
        source, target = self.ends
        return source[source == target]

    def weights(self, attribute: Hashable) -> Weights:
        """Read an edge attribute. An edge that lacks it weighs 1, as do all if it is None.

        Raise `Declined` for weights that are not finite numbers of a supported type. Also decline a
        weighted undirected view of a directed graph, where an edge can show a different weight from
        each of its ends.
        """
        if attribute is None:
            return Weights(np.broadcast_to(1.0, len(self.ends[0])), True)
        edges = self._edge_data()
        if self.original.is_multigraph():
            edges = chain.from_iterable(by_key.values() for by_key in edges)
        given = [data.get(attribute, 1) for data in edges]
        types = set(map(type, given))
        if not types <= _WEIGHT_TYPES:
            raise Declined(Reason.WEIGHT_TYPE)
        try:
            values = np.array(given, np.float64)
        except OverflowError:
            raise Declined(Reason.WEIGHT_TYPE) from None
        if not np.isfinite(values).all():
            raise Declined(Reason.WEIGHT_TYPE)
        if not self.directed and _views_a_directed_graph(self.original) and (values != 1).any():
            raise Declined(Reason.TWO_WAY_WEIGHTS)
        return Weights(values, types <= _WHOLE_TYPES)

    def unweighted(self, *, reverse: bool = False) -> Graph:
        """Return the graph without weights, in which parallel edges are merged into one."""
        key = backend_named().name, reverse and self.directed
        if key not in self._unweighted:
            self._unweighted[key] = self._build(None, None, reverse)
        return self._unweighted[key]

    def weighted(self, weights: Weights, parallel: str, *, reverse: bool = False) -> Graph:
        """Return the graph with these weights.

        `parallel` says how to merge parallel edges: "sum" for strengths, or "min" for lengths.
        """
        adds_up = parallel == "sum" and self.original.is_multigraph()
        if not adds_up and (weights.values == 1).all():
            return self.unweighted(reverse=reverse)
        return self._build(weights.values, parallel, reverse)

    def strengths(self, attribute: Hashable) -> Graph:
        """Return the graph weighted by `attribute`, with the weights of parallel edges summed."""
        return self.weighted(self.weights(attribute), "sum")

    def _build(self, values: np.ndarray | None, parallel: str | None, reverse: bool) -> Graph:
        source, target = self.ends[::-1] if reverse else self.ends
        once = (source <= target) | self.directed
        return Graph.from_edges(
            source[once],
            target[once],
            None if values is None else values[once],
            directed=self.directed,
            nodes=self.n,
            duplicates=parallel,
            device=backend_named().name,
        )


def with_int_zeros(values: np.ndarray) -> np.ndarray:
    """Return an object array whose zeros are the int 0, which NetworkX gives for an empty sum."""
    return np.where(values == 0, 0, values.astype(object))
