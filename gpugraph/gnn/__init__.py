"""Graph neural networks that classify nodes from their features and their neighbours'."""

from gpugraph.gnn.models import GCN, SGC, GraphSAGE

__all__ = ["GCN", "SGC", "GraphSAGE"]
