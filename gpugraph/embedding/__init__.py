"""Node embeddings.

An embedding gives each node a vector, so that similar nodes have similar vectors. The methods here
train on random walks, train on sampled edges, or factorise a matrix of node similarities.
"""

from gpugraph.embedding.edge_models import graph_factorization, line
from gpugraph.embedding.eigenmaps import laplacian_eigenmaps
from gpugraph.embedding.extension import extend_embedding
from gpugraph.embedding.fastrp import fastrp
from gpugraph.embedding.hope import Factors, hope
from gpugraph.embedding.log_matrices import grarep, netmf
from gpugraph.embedding.node2vec import deepwalk, node2vec
from gpugraph.embedding.prone import prone
from gpugraph.embedding.training import TrainedEmbedding, train_embedding
from gpugraph.embedding.walks import Walks, random_walks
