"""Scatter plots of embeddings, and the points that drawings of graphs share with them."""

from typing import Any

import numpy as np

from gpugraph.backend import backend_for, to_numpy
from gpugraph.graph.sample_tables import coordinates, in_sample_order
from gpugraph.linalg.points import Points
from gpugraph.plot.canvas import axes
from gpugraph.plot.colours import Colours
from gpugraph.plot.flattening import flattened

_MOST_DOTS, _MOST_INK = 20_000, 15_000  # the second in square points
_CELLS, _HIGHEST_DOTS = 400, 200
LARGEST = 1e18


def embedding(points: Any, labels: Any = None, *, values: Any = None, ax: Any = None) -> Any:
    """Draw a scatter plot of vectors, coloured by class or by value.

    Vectors with more than two dimensions are reduced by t-SNE, or by PCA if there are fewer than 30
    of them. t-SNE is fitted to at most 10,000 points, and then places all of them.

    More than 20,000 points are drawn as an image. Each pixel has the mean colour of its points, and
    is more opaque the more points it holds.

    Parameters
    ----------
    points : array-like of shape (n_points, dim), data frame or FeatureTable
        The vectors. A data frame's id, label and split columns are not used as coordinates.
    labels : array-like of shape (n_points,), series or data frame, optional
        The class of each point, as an integer or a string. The 18 largest classes get their own
        colours. The other classes, and points without a label, are grey. If `points` has ids, a
        series or a data frame is matched with it by those ids.
    values : array-like of shape (n_points,), series or data frame, optional
        A number for each point, to show on a colour scale. It is matched with `points` in the same
        way as `labels`. The scale is logarithmic if the values are non-negative and strongly
        skewed. Points whose value is not finite are grey.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `points` is empty or is not a table of finite numbers, if both `labels` and `values` are
        given, or if one of them does not have an entry for each point. Also if `labels` holds
        fractions, or `values` holds no finite number.
    TypeError
        If `ax` is not an Axes.

    References
    ----------
    van der Maaten and Hinton (2008). Visualizing data using t-SNE. Journal of Machine Learning
    Research 9.

    Examples
    --------
    >>> ax = gg.plot.embedding([[0, 0], [1, 0], [5, 5]], ["near", "near", "far"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['far', 'near']
    """
    backend = backend_for(None, points)
    with backend.active():
        table = coordinates(backend, "points", points, values if labels is None else labels)
        given = Points.checked(backend, table, "points", LARGEST)
        labels = in_sample_order(backend, "labels", labels, points)
        values = in_sample_order(backend, "values", values, points)
        colours, ax = Colours.of(labels, values, given.count), axes(ax)
        places, meaning = flattened(given)
    draw_points(ax, to_numpy(places), colours)
    ax.set(xlabel=f"{meaning} 1", ylabel=f"{meaning} 2")
    return ax


def draw_points(
    ax: Any, places: np.ndarray, colours: Colours, shares: np.ndarray | None = None
) -> np.ndarray:
    """Draw the points with their legend or colour bar, and return their areas in square points.

    `shares` gives each point's size, from 0 to 1. Large points or else high values are drawn last,
    so they lie on top. Classes are drawn in random order, so that no class hides the others.
    """
    n, heights = len(places), colours.heights if shares is None else shares
    order = np.random.default_rng(0).permutation(n) if heights is None else np.argsort(heights)
    if n > _MOST_DOTS:
        _draw_pixels(ax, places, colours.rgb)
        order = order[:0] if heights is None else order[-_HIGHEST_DOTS:]
    areas = np.full(n, np.clip(20_000 / n, 4, 60))
    if shares is not None:
        areas = 0.3 * areas + shares * np.minimum(60 + 6 * areas, _MOST_INK / max(shares.sum(), 1))
    elif heights is not None:
        areas *= 0.6 + 3 * heights**2
    rims = {"linewidths": 0.5 * (shares is not None and n < 2000), "edgecolors": "white"}
    ax.scatter(*places[order].T, s=areas[order], c=colours.rgb[order], zorder=2, **rims)
    colours.explain(ax)
    return areas


def _draw_pixels(ax: Any, places: np.ndarray, rgb: np.ndarray) -> None:
    """Draw many points as an image, with each pixel's opacity growing with its number of points."""
    cells = int(min(_CELLS, 1.2 * len(places) ** 0.5))
    low, span = places.min(axis=0), np.where(np.ptp(places, axis=0) > 0, np.ptp(places, axis=0), 1)
    x, y = np.minimum(((places - low) / span * cells).astype(np.int64), cells - 1).T
    counts, *sums = (np.bincount(y * cells + x, each, cells**2) for each in (None, *rgb.T))
    crowded = np.log1p(np.quantile(counts[counts > 0], 0.9))
    strength = (counts > 0) * np.minimum(0.3 + 0.7 * np.log1p(counts) / crowded, 1)
    image = np.stack([*(sums / np.maximum(counts, 1)), strength], axis=1).clip(0, 1)
    extent = low[0], low[0] + span[0], low[1], low[1] + span[1]
    style = {"origin": "lower", "aspect": "auto", "interpolation": "antialiased", "zorder": 1}
    ax.imshow(image.reshape(cells, cells, 4), extent=extent, **style)
    ax.use_sticky_edges = False
