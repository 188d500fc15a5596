"""Communities."""

from gpugraph.communities.methods import label_propagation, leiden, louvain
from gpugraph.communities.quality import modularity
