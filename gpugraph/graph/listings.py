"""A graph's edges under the user's ids, as columns and as a NetworkX graph."""

from typing import Any

from gpugraph.backend import HOST, to_numpy
from gpugraph.graph.sides import SidedIndex, ends_of, own_ids
from gpugraph.graph.storage import Storage

_NETWORKX_BYTES_PER_ITEM = 400


def edge_columns(storage: Storage) -> dict[str, Any]:
    storage.backend.require_memory(32 * storage.matrix.n_entries, "the edges", "take a subgraph")
    *rows, weights = storage.edge_rows()
    ends = zip(("source", "target"), ends_of(storage.index), rows, strict=True)
    columns = {name: own_ids(index, each - first) for name, (index, first), each in ends}
    return columns if weights is None else columns | {"weight": storage.backend.copy(weights)}


def as_networkx(storage: Storage) -> Any:
    import networkx as nx

    size = _NETWORKX_BYTES_PER_ITEM * (storage.index.count + storage.n_edges)
    HOST.require_memory(size, "a NetworkX graph", "take a subgraph")
    graph, ids = nx.DiGraph() if storage.directed else nx.Graph(), storage.index.on_host
    if isinstance(storage.index, SidedIndex):
        graph.add_nodes_from(ids[: storage.index.left.count].tolist(), bipartite=0)
        graph.add_nodes_from(ids[storage.index.left.count :].tolist(), bipartite=1)
    else:
        graph.add_nodes_from(ids.tolist())
    *rows, weights = storage.edge_rows()
    ends = [ids[to_numpy(each)].tolist() for each in rows]
    if weights is None:
        graph.add_edges_from(zip(*ends, strict=True))
    else:
        graph.add_weighted_edges_from(zip(*ends, to_numpy(weights).tolist(), strict=True))
    return graph
