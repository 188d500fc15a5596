"""Node features, spectra, link scores and embeddings for graphs, on the CPU or the GPU.

The names in `__all__` are the public interface. The other subpackages are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpugraph.backend import config, synchronize, to_numpy
from gpugraph.bipartite import BipartiteGraph, recommend
from gpugraph.centrality import (
    betweenness_centrality,
    closeness_centrality,
    degree,
    edge_betweenness_centrality,
    eigenvector_centrality,
    harmonic_centrality,
    hits,
    katz_centrality,
    mean_distance,
    pagerank,
)
from gpugraph.communities import label_propagation, leiden, louvain, modularity
from gpugraph.embedding import (
    Factors,
    TrainedEmbedding,
    Walks,
    deepwalk,
    extend_embedding,
    fastrp,
    graph_factorization,
    grarep,
    hope,
    laplacian_eigenmaps,
    line,
    netmf,
    node2vec,
    prone,
    random_walks,
    train_embedding,
)
from gpugraph.features import FeatureTable, node_features
from gpugraph.graph import Graph, GraphBatch, grid_graph, rmat, stochastic_block_model
from gpugraph.linalg import Clustering, ConvergenceError, Solution
from gpugraph.links import (
    EdgeSplit,
    LinkTable,
    TopLinks,
    adamic_adar,
    average_precision,
    common_neighbors,
    hits_at_k,
    jaccard,
    katz_index,
    lhn_index,
    lhn_local,
    link_features,
    ndcg_at_k,
    overlap_coefficient,
    pair_distance,
    preferential_attachment,
    recall_at_k,
    resource_allocation,
    roc_auc,
    rooted_pagerank,
    salton,
    sorensen,
    split_edges,
    top_links,
    walk_counts,
)
from gpugraph.neighbours import Neighbors, knn_graph, nearest_neighbors
from gpugraph.paths import (
    connected_components,
    ego_graph,
    largest_component,
    minimum_spanning_tree,
    shortest_path,
    shortest_path_lengths,
)
from gpugraph.placement import layout
from gpugraph.spectral import (
    cut,
    kmeans,
    laplacian,
    laplacian_eigenpairs,
    laplacian_encoding,
    normalized_cut,
    ratio_cut,
    spectral_clustering,
)
from gpugraph.subgraphs import (
    clustering_coefficient,
    core_number,
    graphlet_degrees,
    k_core,
    k_truss,
    triangles,
)

if TYPE_CHECKING:
    from gpugraph import compare, distributed, gnn, manifold, plot
    from gpugraph.io import read_graph, read_node_data, read_tu, streamed, write_graph
    from gpugraph.result_frames import to_frame

__version__ = "0.1.0"

__all__ = [
    "BipartiteGraph",
    "Clustering",
    "ConvergenceError",
    "EdgeSplit",
    "Factors",
    "FeatureTable",
    "Graph",
    "GraphBatch",
    "LinkTable",
    "Neighbors",
    "Solution",
    "TopLinks",
    "TrainedEmbedding",
    "Walks",
    "adamic_adar",
    "average_precision",
    "betweenness_centrality",
    "closeness_centrality",
    "clustering_coefficient",
    "common_neighbors",
    "compare",
    "config",
    "connected_components",
    "core_number",
    "cut",
    "deepwalk",
    "degree",
    "distributed",
    "edge_betweenness_centrality",
    "ego_graph",
    "eigenvector_centrality",
    "extend_embedding",
    "fastrp",
    "gnn",
    "graph_factorization",
    "graphlet_degrees",
    "grarep",
    "grid_graph",
    "harmonic_centrality",
    "hits",
    "hits_at_k",
    "hope",
    "jaccard",
    "k_core",
    "k_truss",
    "katz_centrality",
    "katz_index",
    "kmeans",
    "knn_graph",
    "label_propagation",
    "laplacian",
    "laplacian_eigenmaps",
    "laplacian_eigenpairs",
    "laplacian_encoding",
    "largest_component",
    "layout",
    "leiden",
    "lhn_index",
    "lhn_local",
    "line",
    "link_features",
    "louvain",
    "manifold",
    "mean_distance",
    "minimum_spanning_tree",
    "modularity",
    "ndcg_at_k",
    "nearest_neighbors",
    "netmf",
    "node2vec",
    "node_features",
    "normalized_cut",
    "overlap_coefficient",
    "pagerank",
    "pair_distance",
    "plot",
    "preferential_attachment",
    "prone",
    "random_walks",
    "ratio_cut",
    "read_graph",
    "read_node_data",
    "read_tu",
    "recall_at_k",
    "recommend",
    "resource_allocation",
    "rmat",
    "roc_auc",
    "rooted_pagerank",
    "salton",
    "shortest_path",
    "shortest_path_lengths",
    "sorensen",
    "spectral_clustering",
    "split_edges",
    "stochastic_block_model",
    "streamed",
    "synchronize",
    "to_frame",
    "to_numpy",
    "top_links",
    "train_embedding",
    "triangles",
    "walk_counts",
    "write_graph",
]

# These load Arrow and SciPy, which would double the time of `import gpugraph`.
_LAZY = dict.fromkeys(("read_graph", "read_node_data", "read_tu", "write_graph"), "gpugraph.io")
_LAZY["streamed"] = "gpugraph.io"
_LAZY["to_frame"] = "gpugraph.result_frames"


def __getattr__(name: str) -> Any:
    if name in ("compare", "distributed", "gnn", "manifold", "plot"):
        return import_module(f"gpugraph.{name}")  # which loads scikit-learn
    if name not in _LAZY:
        raise AttributeError(f"module 'gpugraph' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
