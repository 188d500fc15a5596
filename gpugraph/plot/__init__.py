"""Plots of results, on Matplotlib: the extra `plot`. Each returns the Axes that it drew on."""

from gpugraph.plot.curves import loss, roc, spectrum
from gpugraph.plot.scatter import embedding, graph

__all__ = ["embedding", "graph", "loss", "roc", "spectrum"]
