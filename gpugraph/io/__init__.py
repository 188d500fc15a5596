"""Reading and writing files.

This package reads and writes graphs, and tables such as features and results. Arrow does the
parsing.
"""

from gpugraph.io.attributed.reading import read_node_data
from gpugraph.io.read import read_graph
from gpugraph.io.streaming import streamed
from gpugraph.io.tu import read_tu
from gpugraph.io.write import write_graph
