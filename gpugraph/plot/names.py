"""Names beside the nodes of a drawing, placed so that none covers another.

This module needs Matplotlib, so it is imported only when a graph is drawn.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patheffects import withStroke

# Where to try a name, in units of its node's radius, with the matching alignment.
_SIDES = [
    ((1, 0), "left", "center"),
    ((-1, 0), "right", "center"),
    ((0, 1), "center", "bottom"),
    ((0, -1), "center", "top"),
]
_GAP = 1.5  # in points


def add_names(ax: Any, names: Sequence[str], places: np.ndarray, radii: np.ndarray) -> None:
    """Annotate the places. Earlier names go first, and one that finds no room is hidden.

    They are arranged whenever the figure is drawn, because zooming or resizing moves them.
    """
    halo = [withStroke(linewidth=2.5, foreground="white")]
    style = {"textcoords": "offset points", "fontsize": "small", "path_effects": halo, "zorder": 5}
    texts = [
        ax.annotate(name, place, (0, 0), in_layout=False, **style)
        for name, place in zip(names, places, strict=True)
    ]
    ax.add_artist(_Arranger(texts, radii))


class _Arranger(Artist):
    """An invisible artist that is drawn before the names, and arranges them."""

    def __init__(self, texts: Sequence[Any], radii: np.ndarray) -> None:
        super().__init__()
        self._texts, self._radii = texts, radii
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        _arrange(self._texts, self._radii, renderer)


def _arrange(texts: Sequence[Any], radii: np.ndarray, renderer: Any) -> None:
    taken: list[Any] = []
    for text, radius in zip(texts, radii + _GAP, strict=True):
        for (x, y), across, up in _SIDES:
            text.set(position=(x * radius, y * radius), ha=across, va=up, visible=True)
            box = text.get_window_extent(renderer).padded(1)
            is_inside = all(text.axes.bbox.contains(*corner) for corner in box.get_points())
            if is_inside and not box.count_overlaps(taken):
                taken.append(box)
                break
        else:
            text.set_visible(False)
