"""Scatter plots of embeddings, and drawings of graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpugraph.backend import backend_for, to_numpy
from gpugraph.graph import Graph, require
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_arrays import node_vectors
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sample_tables import coordinates, in_sample_order
from gpugraph.linalg.points import Points
from gpugraph.plot.canvas import axes, matplotlib
from gpugraph.plot.colours import Colours, shortened
from gpugraph.plot.layout import flattened, positions_of

_MOST_DOTS, _MOST_EDGES, _MOST_NAMES = 20_000, 30_000, 60
_CELLS, _HIGHEST_DOTS = 400, 200
_LARGEST = 1e18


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
        given = Points.checked(backend, table, "points", _LARGEST)
        labels = in_sample_order(backend, "labels", labels, points)
        values = in_sample_order(backend, "values", values, points)
        colours, ax = Colours.of(labels, values, given.count), axes(ax)
        places, meaning = flattened(given)
    _draw_points(ax, to_numpy(places), colours)
    ax.set(xlabel=f"{meaning} 1", ylabel=f"{meaning} 2")
    return ax


def graph(
    g: Graph, labels: Any = None, *, values: Any = None, positions: Any = None, ax: Any = None
) -> Any:
    """Draw a graph, with its nodes coloured by class or by value.

    By default, a graph of up to 500 nodes is laid out by stress majorisation, so that distances in
    the picture match the numbers of hops. A larger graph is laid out by t-SNE on its edges.
    Directions and weights are not shown, and node ids are shown for up to 60 nodes.

    If there are more than 30,000 edges, a random sample of 30,000 is drawn. More than 20,000 nodes
    are drawn as an image, in which each pixel has the mean colour of its nodes.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph with at least one node.
    labels : array-like of shape (n_nodes,), mapping, series or data frame, optional
        The class or cluster of each node, as an integer or a string. An array follows the order of
        `g.nodes`, and the other types are matched by node id. The 18 largest classes get their own
        colours. The other classes, and nodes without a label, are grey.
    values : array-like of shape (n_nodes,), mapping, series or data frame, optional
        A number for each node, to show on a colour scale. It is matched with the nodes in the same
        way as `labels`. The scale is logarithmic if the values are non-negative and strongly
        skewed. Nodes without a finite value are grey.
    positions : array-like of shape (n_nodes, 2), mapping or data frame, optional
        Two coordinates for every node, to use instead of the default layout. They are matched with
        the nodes in the same way as `labels`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the graph has no nodes, if both `labels` and `values` are given, if an argument cannot be
        matched with the nodes, or if `positions` lacks two finite coordinates for some node.
    TypeError
        If `g` is not a `Graph` or is split over workers, or if `ax` is not an Axes.

    References
    ----------
    Gansner, Koren and North (2004). Graph drawing by stress majorization. Graph Drawing.

    Brandes and Pich (2006). Eigensolver methods for progressive multidimensional scaling of large
    data. Graph Drawing. Its method, Pivot MDS, gives the starting layout.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Arya", "Jon"], ["Jon", "Sam"])
    >>> [name.get_text() for name in gg.plot.graph(g, values=gg.pagerank(g)).texts]
    ['Arya', 'Jon', 'Sam']
    """
    require(g, "plot.graph", on_workers=False)
    if g.n_nodes == 0:
        raise ValueError("the graph has no nodes to draw")
    with g.storage.backend.active():
        if is_tabular(labels):
            names, codes = NodeFrame(g.storage.index, "labels", labels).labels()
            labels = np.append(names.astype(object), [None])[to_numpy(codes)]  # -1 is no label
        if is_tabular(values):
            values = NodeFrame(g.storage.index, "values", values).vector(np.nan)
    labels = _in_node_order(g, "labels", labels, None)
    values = _in_node_order(g, "values", values, np.nan)
    positions = _in_node_order(g, "positions", positions, (np.nan, np.nan))
    colours, ax, xp = Colours.of(labels, values, g.n_nodes), axes(ax), g.storage.xp
    with g.storage.backend.active():
        given = None if positions is None else node_vectors(g, "positions", positions, _LARGEST)
        places = to_numpy(positions_of(g) if given is None else given.table)
        if places.shape[1] != 2:
            raise ValueError(f"positions must have two columns, not {places.shape[1]:,}")
        shown = min(g.n_edges, _MOST_EDGES)
        chosen = g.storage.backend.from_numpy(
            np.random.default_rng(0).choice(g.n_edges, shown, False)
        )
        ends = np.stack(
            [to_numpy(xp.take(rows, chosen)) for rows in g.storage.edge_rows()[:2]], axis=1
        )
    # Edges get fainter as their total length grows, so the amount of ink stays about the same.
    length = np.hypot(*(places[ends[:, 0]] - places[ends[:, 1]]).T).sum()
    strength = np.clip(60 * np.ptp(places) / max(length, 1e-30), 0.015, 0.6)
    style = {"color": "0.3", "linewidth": 0.6, "alpha": strength, "rasterized": shown > 2000}
    ax.add_collection(matplotlib("collections").LineCollection(places[ends], zorder=0, **style))
    _draw_points(ax, places, colours)
    for name, place in zip(g.nodes, places, strict=True) if g.n_nodes <= _MOST_NAMES else ():
        ax.annotate(shortened(name), place, (5, 5), textcoords="offset points", fontsize="small")
    ax.set_axis_off()
    ax.set_aspect("equal", "datalim")
    sample = f", of which {shown:,} are drawn" * (shown < g.n_edges)
    ax.set_title(f"{g.n_nodes:,} nodes, {g.n_edges:,} edges{sample}")
    return ax


def _in_node_order(g: Graph, name: str, given: Any, absent: Any) -> Any:
    """Convert a mapping to a list in the order of `g.nodes`, and return anything else unchanged.

    Nodes that the mapping lacks get the value `absent`.
    """
    if not isinstance(given, Mapping):
        return given
    nodes = g.nodes.tolist()
    if given and not any(node in given for node in nodes):
        raise ValueError(
            f"no key of {name}, such as {next(iter(given))!r}, is a node id, such as {nodes[0]!r}"
        )
    return [given.get(node, absent) for node in nodes]


def _draw_points(ax: Any, places: np.ndarray, colours: Colours) -> None:
    """Draw the points with their legend or colour bar.

    Points with high values are drawn last, so they lie on top. Classes are drawn in random order,
    so that no class hides the others.
    """
    n, heights = len(places), colours.heights
    order = np.random.default_rng(0).permutation(n) if heights is None else np.argsort(heights)
    if n > _MOST_DOTS:
        _draw_pixels(ax, places, colours.rgb)
        order = order[:0] if heights is None else order[-_HIGHEST_DOTS:]
    size = np.clip(20_000 / n, 4, 60) * (1 if heights is None else 0.6 + 3 * heights[order] ** 2)
    ax.scatter(*places[order].T, s=size, c=colours.rgb[order], linewidths=0, zorder=2)
    colours.explain(ax)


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
