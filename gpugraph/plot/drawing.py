"""Drawings of graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpugraph.backend import to_numpy
from gpugraph.backend.arguments import check_integer
from gpugraph.backend.arrays import real_array
from gpugraph.graph import Graph, require
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_arrays import check_row_count, node_vectors
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.placement import layout
from gpugraph.plot.canvas import axes
from gpugraph.plot.colours import Colours, shortened
from gpugraph.plot.edges import draw_edges
from gpugraph.plot.scatter import LARGEST, draw_points

_ALL_NAMED, _USUALLY_NAMED, _MOST_NAMED = 60, 25, 1000
_NODE_STEPS = 3 * 10**7  # large graphs take fewer steps, since their detail would not show
_FEWEST_STEPS, _MOST_STEPS = 60, 300


def graph(
    g: Graph,
    labels: Any = None,
    *,
    values: Any = None,
    sizes: Any = None,
    names: Any = None,
    n_names: int | None = None,
    positions: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a graph, with the nodes' colours and sizes showing your results.

    The width of an edge shows the size of its weight, and an arrow shows its direction. Self-loops
    are not drawn. The most important nodes are named, as far as their names do not overlap. A
    node's importance is its entry in `sizes`, or else in `values`, or else its degree.

    If there are more than 30,000 edges, a random sample of 30,000 is drawn, and at most 3,000 get
    an arrow. More than 20,000 nodes are drawn as an image, in which each pixel has the mean colour
    of its nodes.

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
    sizes : array-like of shape (n_nodes,), mapping, series or data frame, optional
        A number of at least 0 for each node, such as its PageRank, to show as the node's area.
    names : array-like of shape (n_nodes,), mapping, series or data frame, optional
        The text to show for each node. The default is its id.
    n_names : int, optional
        How many nodes to name at most, up to 1,000. The default is all in a graph of up to 60
        nodes, and otherwise 25. Integer ids are shown by default only in such a small graph.
    positions : array-like of shape (n_nodes, 2), mapping or data frame, optional
        Two coordinates for every node. The default is `gg.layout(g)`, with fewer steps for a graph
        of over 100,000 nodes, and without the weights if one is negative.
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
        matched with the nodes, if a size is negative, or if `positions` lacks two finite
        coordinates for some node.
    TypeError
        If `g` is not a `Graph` or is split over workers, or if `ax` is not an Axes.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Arya", "Jon"], ["Jon", "Sam"])
    >>> [name.get_text() for name in gg.plot.graph(g, gg.leiden(g), sizes=gg.pagerank(g)).texts]
    ['Jon', 'Arya', 'Sam']
    """
    require(g, "plot.graph", on_workers=False)
    if g.n_nodes == 0:
        raise ValueError("the graph has no nodes to draw")
    if labels is not None and values is not None:
        raise ValueError("labels and values both set the colour; pass the numbers as sizes=")
    if n_names is None:
        are_words = names is not None or g.storage.index.is_text
        n_names = g.n_nodes if g.n_nodes <= _ALL_NAMED else _USUALLY_NAMED * are_words
    n_names = check_integer("n_names", n_names, minimum=0, maximum=_MOST_NAMED)
    with g.storage.backend.active():
        colours = Colours.of(_texts(g, "labels", labels), _numbers(g, "values", values), g.n_nodes)
        shares, shown_names = _shares(g, sizes), _names(g, names)
        places = to_numpy(default_positions(g) if positions is None else _positions(g, positions))
        degrees = to_numpy(g.storage.matrix.row_lengths() + g.storage.adjacency().T.row_lengths())
    shown = draw_edges(ax := axes(ax), g, places)
    areas = draw_points(ax, places, colours, shares)
    importance = next(each for each in (shares, colours.heights, degrees) if each is not None)
    named = np.argsort(-importance, kind="stable")[:n_names]
    from gpugraph.plot.names import add_names

    texts = [shortened(name) for name in shown_names[named]]
    add_names(ax, texts, places[named], np.sqrt(areas[named]) / 2)
    ax.set_axis_off()
    ax.set_aspect("equal", "datalim")
    ax.margins(0.08)
    sample = f", of which {shown:,} are drawn" * (shown < g.n_edges)
    ax.set_title(f"{g.n_nodes:,} nodes, {g.n_edges:,} edges{sample}")
    return ax


def default_positions(g: Graph) -> Any:
    steps = min(_MOST_STEPS, max(_FEWEST_STEPS, _NODE_STEPS // g.n_nodes))
    with g.storage.backend.active():
        return layout(g, steps=steps, weighted=g.storage.adjacency().weight_range[0] >= 0)


def _positions(g: Graph, positions: Any) -> Any:
    listed = _in_node_order(g, "positions", positions, (np.nan, np.nan))
    table = node_vectors(g, "positions", listed, LARGEST).table
    if table.shape[1] != 2:
        raise ValueError(f"positions must have two columns, not {table.shape[1]:,}")
    return table


def _texts(g: Graph, name: str, given: Any) -> Any:
    """Return labels in the order of the nodes, with None for a node that has none."""
    if not is_tabular(given):
        return _in_node_order(g, name, given, None)
    texts, codes = NodeFrame(g.storage.index, name, given).labels()
    return np.append(texts.astype(object), [None])[to_numpy(codes)]  # -1 is no label


def _numbers(g: Graph, name: str, given: Any) -> Any:
    if is_tabular(given):
        return NodeFrame(g.storage.index, name, given).vector(np.nan)
    return _in_node_order(g, name, given, np.nan)


def _shares(g: Graph, sizes: Any) -> np.ndarray | None:
    """Return each size as a share of the largest. A node without a finite size gets 0."""
    if sizes is None:
        return None
    numbers = to_numpy(real_array("sizes", _numbers(g, "sizes", sizes), "a vector of numbers")[1])
    if numbers.ndim != 1 or (numbers < 0).any():
        raise ValueError("sizes must be a vector of numbers that are not negative")
    check_row_count(g, "sizes", len(numbers))
    numbers = np.where(np.isfinite(numbers), numbers, 0.0)
    return numbers / (numbers.max() or 1.0)


def _names(g: Graph, names: Any) -> np.ndarray:
    if names is None:
        return g.nodes
    texts = np.array(_texts(g, "names", names), object)
    if texts.ndim != 1:
        raise TypeError(f"names must hold a text for each node, not be a {type(names).__name__}")
    check_row_count(g, "names", len(texts))
    return np.where([text is None for text in texts], g.nodes.astype(object), texts)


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
