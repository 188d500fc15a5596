"""Triangles, cores and graphlets.

These functions describe the small or dense subgraphs that each node belongs to.
"""

from gpugraph.subgraphs.cohesion import clustering_coefficient, core_number, triangles
from gpugraph.subgraphs.dense_parts import k_core, k_truss
from gpugraph.subgraphs.graphlets import graphlet_degrees
