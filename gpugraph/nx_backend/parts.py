"""NetworkX's functions that return a part of a graph, with its attributes, or its complement."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from gpugraph.backend import HOST, backend_named, to_numpy
from gpugraph.graph import Graph
from gpugraph.links.non_edges import NonEdges
from gpugraph.nx_backend import cohesion
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Declined, Reason
from gpugraph.nx_backend.lengths import Lengths
from gpugraph.nx_backend.paths import source_row
from gpugraph.nx_backend.payoff import is_large
from gpugraph.nx_backend.served import serves
from gpugraph.paths import shortest_path_lengths
from gpugraph.subgraphs.dense_parts import in_truss

_BYTES_PER_EDGE = 400


@serves(pays=lambda call: call.core_number is None and is_large(call))
def k_core(G: Converted, k: float | None, core_number: Any) -> Any:
    cores = cohesion.core_number(G) if core_number is None else core_number
    least = max(cores.values()) if k is None else k
    return G.original.subgraph(node for node, core in cores.items() if core >= least).copy()


@serves(pays=is_large)
def k_truss(G: Converted, k: float) -> Any:
    cohesion.refuse_loops(G)
    matrix, (source, target) = G.unweighted().storage.matrix, G.edge_ends
    ends = map(backend_named().from_numpy, (source, target))
    kept = to_numpy(in_truss(matrix, math.ceil(min(k, G.n + 2)), *ends))
    inside = np.bincount(np.append(source[kept], target[kept]), minlength=G.n) > 0
    truss = G.original.subgraph(G.nodes[inside].tolist()).copy()
    gone = ~kept & inside[source] & inside[target]
    truss.remove_edges_from(zip(G.nodes[source[gone]], G.nodes[target[gone]], strict=True))
    return truss


@serves()
def ego_graph(
    G: Converted, n: Hashable, radius: float, center: bool, undirected: bool, distance: Hashable
) -> Any:
    row, g = source_row(G, n, distance is not None), Lengths(G, distance).g
    if undirected and g.directed:
        if g.weighted:
            raise Declined(Reason.TWO_WAY_WEIGHTS)
        g = Graph(g.storage.plain_undirected())
    reach = math.inf if radius is None else np.ceil(radius) if distance is None else radius
    distances = to_numpy(shortest_path_lengths(g, row, weighted=True))
    inside = np.isfinite(distances) & (distances <= reach)
    inside[row] = center
    return G.original.subgraph(G.nodes[inside].tolist()).copy()


@serves()
def complement(G: Converted) -> Any:
    result, backend = type(G.original)(), backend_named()
    result.add_nodes_from(G.original)
    missing = NonEdges(G.unweighted().storage.simple_matrix(), directed=True)
    HOST.require_memory(_BYTES_PER_EDGE * missing.count, "the complement", "take a subgraph")
    pairs = to_numpy(missing[backend.arange(missing.count, backend.xp.int64)])
    result.add_edges_from(map(tuple, G.nodes[pairs]))
    return result
