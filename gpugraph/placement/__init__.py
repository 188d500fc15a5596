"""Positions for drawing a graph."""

from gpugraph.placement.force_atlas import layout
