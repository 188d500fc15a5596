"""The edges of a drawing, with their weights and directions."""

from typing import Any

import numpy as np

from gpugraph.backend import to_numpy
from gpugraph.graph import Graph
from gpugraph.plot.canvas import matplotlib

_MOST_EDGES, _MOST_ARROWS = 30_000, 3000
_THINNEST, _PLAIN, _THICKEST = 0.35, 0.6, 4.0  # line widths, in points
_ARROW_AT = 0.66  # the share of an edge at which its arrow stands, so that opposite ones differ
_COLOUR = "0.3"


def draw_edges(ax: Any, g: Graph, places: np.ndarray) -> int:
    """Draw the edges or a sample of them, and return their number."""
    shown, backend = min(g.n_edges, _MOST_EDGES), g.storage.backend
    with backend.active():
        chosen = backend.from_numpy(np.random.default_rng(0).choice(g.n_edges, shown, False))
        *ends, weights = (
            None if each is None else to_numpy(backend.xp.take(each, chosen))
            for each in g.storage.edge_rows()
        )
    starts, stops = places[ends[0]], places[ends[1]]
    lengths, widths = np.hypot(*(stops - starts).T), np.full(shown, _PLAIN)
    if weights is not None and shown and np.ptp(sizes := np.abs(weights)) > 0:
        widths = _THINNEST + (_THICKEST - _THINNEST) * (sizes - sizes.min()) / np.ptp(sizes)
    # Edges get fainter as their total area grows, so the amount of ink stays about the same.
    ink = float(lengths @ widths) / _PLAIN
    strength = float(np.clip(60 * np.ptp(places) / max(ink, 1e-30), 0.015, 0.6))
    style = {"color": _COLOUR, "linewidth": widths, "alpha": strength, "rasterized": shown > 2000}
    lines = matplotlib("collections").LineCollection(
        np.stack([starts, stops], 1), zorder=0, **style
    )
    ax.add_collection(lines)
    if g.directed and (marked := np.flatnonzero(lengths > 0)[:_MOST_ARROWS]).size:
        spans = (stops - starts)[marked]
        _draw_arrows(
            ax, starts[marked] + _ARROW_AT * spans, spans / lengths[marked, None], strength
        )
    return shown


def _draw_arrows(ax: Any, places: np.ndarray, directions: np.ndarray, strength: float) -> None:
    inches = float(np.clip(0.5 / len(places) ** 0.33, 0.045, 0.13))
    head = {"width": inches / 6, "headwidth": 4.5, "headlength": 6, "headaxislength": 5}
    size = {"units": "inches", "scale_units": "inches", "scale": 1 / inches, "pivot": "middle"}
    style = {"color": _COLOUR, "alpha": min(0.9, 0.15 + 1.5 * strength), "zorder": 1}
    ax.quiver(*places.T, *directions.T, angles="xy", **head, **size, **style)
