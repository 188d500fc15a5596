"""Node embeddings."""

from gpugraph.embedding.eigenmaps import laplacian_eigenmaps
from gpugraph.embedding.node2vec import deepwalk, node2vec
from gpugraph.embedding.walks import Walks, random_walks

__all__ = ["Walks", "deepwalk", "laplacian_eigenmaps", "node2vec", "random_walks"]
