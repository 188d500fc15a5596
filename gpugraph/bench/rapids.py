"""The versions of the benchmark's jobs in cuGraph and cuML. The data is on the GPU beforehand."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from gpugraph.bench.checks import DAMPING, tolerance
from gpugraph.graph import Graph

Call = Callable[[], Any]


def _call(name: str, g: Graph, for_pagerank: bool = False, **options: Any) -> Call:
    """Bind a function of cuGraph to `g`, whose rows become its vertices."""
    import cudf
    import cugraph

    source, target, _ = g.storage.edge_rows()
    columns = {"source": source, "destination": target}
    if for_pagerank:  # the weights set the precision
        columns["weight"] = np.ones(len(source), g.dtype)
    graph = cugraph.Graph()
    graph.from_cudf_edgelist(
        cudf.DataFrame(columns),
        weight="weight" if for_pagerank else None,
        store_transposed=for_pagerank,
        vertices=cudf.Series(np.arange(g.n_nodes, dtype=np.int32)),
    )
    return partial(getattr(cugraph, name), graph, **options)


def _pagerank(g: Graph) -> Call:
    return _call("pagerank", g, True, alpha=DAMPING, tol=tolerance(g), max_iter=1000)


def _search(g: Graph, source: np.ndarray) -> Call:
    return _call("bfs", g, start=int(g.index_of(source)[0]), return_predecessors=False)


def _betweenness(g: Graph, sources: np.ndarray) -> Call:
    return _call("betweenness_centrality", g, k=g.index_of(sources).tolist())


def _map(name: str, points: np.ndarray) -> Call:
    there, model = import_module("cupy").asarray(points), getattr(import_module("cuml"), name)
    return lambda: model().fit_transform(there)


CUGRAPH: dict[str, Callable[..., Call]] = {
    "pagerank": _pagerank,
    "components": partial(_call, "weakly_connected_components"),
    "bfs": _search,
    "triangles": partial(_call, "triangle_count"),
    "betweenness": _betweenness,
    "leiden": partial(_call, "leiden"),
}
CUML = {"tsne": partial(_map, "TSNE"), "umap": partial(_map, "UMAP")}
