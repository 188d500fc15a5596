"""Node features and embeddings for graphs, on the CPU or the GPU.

The names in `__all__` are the public interface. The subpackages are private.
"""

from gpugraph.backend import config, synchronize, to_numpy
from gpugraph.embedding import Walks, deepwalk, node2vec, random_walks
from gpugraph.features import degree, eigenvector_centrality, katz_centrality, pagerank
from gpugraph.graph import Graph, grid_graph, rmat, stochastic_block_model
from gpugraph.linalg import ConvergenceError, Solution

__version__ = "0.1.0"

__all__ = [
    "ConvergenceError",
    "Graph",
    "Solution",
    "Walks",
    "config",
    "deepwalk",
    "degree",
    "eigenvector_centrality",
    "grid_graph",
    "katz_centrality",
    "node2vec",
    "pagerank",
    "random_walks",
    "rmat",
    "stochastic_block_model",
    "synchronize",
    "to_numpy",
]
