"""Distributed graphs.

A graph that is too large for one process can be split over the workers of a Dask cluster. This
needs the `distributed` extra.
"""

from gpugraph.distributed.graph import partition
from gpugraph.distributed.read import read_graph
from gpugraph.distributed.results import write_result

__all__ = ["partition", "read_graph", "write_result"]
