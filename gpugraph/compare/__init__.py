"""Features and kernels of whole graphs, as scikit-learn transformers over a `GraphBatch`."""

from gpugraph.compare.bag import BagOfNodes
from gpugraph.compare.structure import GraphletKernel, ShortestPathKernel, WeisfeilerLehmanKernel
from gpugraph.compare.walks import RandomWalkKernel

__all__ = [
    "BagOfNodes",
    "GraphletKernel",
    "RandomWalkKernel",
    "ShortestPathKernel",
    "WeisfeilerLehmanKernel",
]
