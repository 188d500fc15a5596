"""Per-node features."""

from gpugraph.features.betweenness import betweenness_centrality
from gpugraph.features.closeness import closeness_centrality, harmonic_centrality, mean_distance
from gpugraph.features.cohesion import clustering_coefficient, core_number, triangles
from gpugraph.features.components import connected_components, largest_component
from gpugraph.features.degree import degree
from gpugraph.features.eigenvector import eigenvector_centrality
from gpugraph.features.graphlets import graphlet_degrees
from gpugraph.features.katz import katz_centrality
from gpugraph.features.pagerank import pagerank
from gpugraph.features.paths import shortest_path_lengths
from gpugraph.features.table import FeatureTable, node_features

__all__ = [
    "FeatureTable",
    "betweenness_centrality",
    "closeness_centrality",
    "clustering_coefficient",
    "connected_components",
    "core_number",
    "degree",
    "eigenvector_centrality",
    "graphlet_degrees",
    "harmonic_centrality",
    "katz_centrality",
    "largest_component",
    "mean_distance",
    "node_features",
    "pagerank",
    "shortest_path_lengths",
    "triangles",
]
