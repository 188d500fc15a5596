"""Graphs and generators.

This package is also all that the author of an algorithm needs: `algorithm` declares what a function
requires of its graph, and `Graph.storage` gives it the device and the adjacency matrix.
"""

from gpugraph.graph.adjacency import Adjacency
from gpugraph.graph.batch import GraphBatch
from gpugraph.graph.core import Graph
from gpugraph.graph.generators import grid_graph, rmat, stochastic_block_model
from gpugraph.graph.requirements import NON_NEGATIVE, TRANSITIONS, Weights, algorithm, require
from gpugraph.graph.sources import over_sources
from gpugraph.graph.storage import Storage
