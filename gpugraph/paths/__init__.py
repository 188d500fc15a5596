"""Shortest paths, spanning trees and connected components."""

from gpugraph.paths.components import connected_components, largest_component
from gpugraph.paths.ego import ego_graph
from gpugraph.paths.shortest_paths import shortest_path, shortest_path_lengths
from gpugraph.paths.spanning import minimum_spanning_tree
