"""Graphs that are split over the workers of a Dask cluster."""

from gpugraph.distributed.graph import partition
from gpugraph.distributed.read import read_graph

__all__ = ["partition", "read_graph"]
