"""Two-sided graphs and recommendations."""

from gpugraph.bipartite.graph import BipartiteGraph
from gpugraph.bipartite.recommendation import recommend
