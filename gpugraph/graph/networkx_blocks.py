"""A list of NetworkX graphs as blocks. They hold Python objects, so this is the one way in."""

from itertools import accumulate
from typing import Any

import numpy as np

from gpugraph.backend import Backend
from gpugraph.graph.blocks import Blocks
from gpugraph.graph.core import Graph

_USUAL_LABEL = "label"


def networkx_blocks(
    backend: Backend,
    graphs: list[Any],
    label: str | bool,
    attribute: str | None,
    weight: str | None,
) -> Blocks:
    """The graphs agree on being directed. `label=True` reads the usual one, if it is there."""
    starts = list(accumulate(map(len, graphs), initial=0))
    source: list[int] = []
    target: list[int] = []
    weights: list[Any] = []
    for first, graph in zip(starts, graphs, strict=False):
        rows = {node: row for row, node in enumerate(graph, first)}
        edges = graph.edges(data=weight or "", default=None)
        if graph.is_multigraph() and all(value is None for _, _, value in edges):
            edges = set(edges)  # or they would add up as soon as another graph has weights
        for u, v, value in edges:
            source.append(rows[u])
            target.append(rows[v])
            weights.append(value)
    weighted = weights.count(None) < len(weights)
    if weights and not weighted and weight not in (None, "weight"):
        raise ValueError(f"no edge has the attribute {weight!r}; pass another, or weight=None")
    g = Graph.from_edges(
        np.array(source, np.int64),
        np.array(target, np.int64),
        [1.0 if value is None else value for value in weights] if weighted else None,
        directed=graphs[0].is_directed(),
        nodes=starts[-1],
        duplicates="sum" if weighted else None,
        device=backend.name,
    )
    name = label if isinstance(label, str) else None
    if label is True and any(_USUAL_LABEL in data for x in graphs for data in x.nodes.values()):
        name = _USUAL_LABEL
    blocks = Blocks(g._matrix, backend.from_numpy(np.array(starts)), g.directed, g.dtype)
    return blocks.with_nodes(_node_values(graphs, name), _node_values(graphs, attribute))


def _node_values(graphs: list[Any], name: str | None) -> list[Any] | None:
    if name is None:
        return None
    values = []
    for graph in graphs:
        for node, data in graph.nodes.items():
            if name not in data:
                raise ValueError(
                    f"the node {node!r} of one graph has no attribute {name!r}; set it"
                )
            values.append(data[name])
    return values
