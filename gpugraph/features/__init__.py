"""Per-node features."""

from gpugraph.features.components import connected_components, largest_component
from gpugraph.features.degree import degree
from gpugraph.features.eigenvector import eigenvector_centrality
from gpugraph.features.katz import katz_centrality
from gpugraph.features.pagerank import pagerank

__all__ = [
    "connected_components",
    "degree",
    "eigenvector_centrality",
    "katz_centrality",
    "largest_component",
    "pagerank",
]
