"""Nearest neighbours of points."""

from gpugraph.neighbours.knn import knn_graph
from gpugraph.neighbours.nearest import Neighbors, nearest_neighbors
