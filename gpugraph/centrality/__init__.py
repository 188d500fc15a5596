"""Centrality.

These measures score each node by its degree, by the walks that end at it, or by shortest paths.
"""

from gpugraph.centrality.betweenness import betweenness_centrality, edge_betweenness_centrality
from gpugraph.centrality.closeness import closeness_centrality, harmonic_centrality, mean_distance
from gpugraph.centrality.degree import degree
from gpugraph.centrality.eigenvector import eigenvector_centrality
from gpugraph.centrality.hits import hits
from gpugraph.centrality.katz import katz_centrality
from gpugraph.centrality.pagerank import pagerank
