"""Plots.

These functions need Matplotlib, which the extra `plot` installs. Each accepts arrays on any device,
and returns the Axes that it drew on.
"""

from gpugraph.plot.curves import loss, roc, spectrum
from gpugraph.plot.drawing import graph
from gpugraph.plot.scatter import embedding

__all__ = ["embedding", "graph", "loss", "roc", "spectrum"]
