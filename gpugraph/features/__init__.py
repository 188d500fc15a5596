"""Per-node features."""

from gpugraph.features.degree import degree
from gpugraph.features.eigenvector import eigenvector_centrality
from gpugraph.features.katz import katz_centrality
from gpugraph.features.pagerank import pagerank

__all__ = ["degree", "eigenvector_centrality", "katz_centrality", "pagerank"]
