"""The immutable graph, its ids, its builders and the generators."""

from gpugraph.graph.batch import GraphBatch
from gpugraph.graph.core import Graph, runs_on_graph_device
from gpugraph.graph.generators import grid_graph, rmat, stochastic_block_model
from gpugraph.graph.knn import knn_graph

__all__ = [
    "Graph",
    "GraphBatch",
    "grid_graph",
    "knn_graph",
    "rmat",
    "runs_on_graph_device",
    "stochastic_block_model",
]
