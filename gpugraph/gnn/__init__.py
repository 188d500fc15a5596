"""Graph neural networks.

These estimators classify nodes from their own features and the features of their neighbours.
The loader samples minibatches for models of your own.
"""

from gpugraph.gnn.loader import NeighborLoader, SampledBatch
from gpugraph.gnn.model_loading import load
from gpugraph.gnn.models import GCN, SGC, GraphSAGE

__all__ = ["GCN", "SGC", "GraphSAGE", "NeighborLoader", "SampledBatch", "load"]
