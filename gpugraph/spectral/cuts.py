"""The cut, ratio cut and normalised cut, which score how well a partition separates a graph."""

from typing import Any

from gpugraph.graph import Graph, Weights, algorithm
from gpugraph.graph.partitions import checked_partition
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.sparse_algebra import members


@algorithm("a cut", undirected=True, weights=Weights("by row", in_float64=True), on_workers=True)
def cut(g: Graph, labels: Any, *, weighted: bool = True) -> float:
    """Compute the total weight of the edges that join different parts of a partition.

    The cut is `1/2 sum W(S)` over the parts `S`, where `W(S)` is the total weight of the edges that
    leave `S`. The factor 1/2 makes each edge count once.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights. It may be split over workers.
    labels : array, mapping, series or data frame
        The part that each node belongs to, as an integer, a string or a boolean. Pass one label for
        each of `g.nodes`, or a mapping from id to label. A series or a data frame that holds the
        node ids is matched to the nodes by id.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    float
        The weight of the cut. Without weights, it is the number of edges between parts.

    Raises
    ------
    ValueError
        If the graph is directed, if a weight is negative, or if `labels` does not give exactly one
        label for each node.
    TypeError
        If `labels` is a set of nodes instead of a label for each node.

    Examples
    --------
    >>> gg.cut(gg.grid_graph(1, 4), ["left", "right", "right", "right"])
    1.0
    """
    return _score(g, labels, weighted, None)


@algorithm("a cut", undirected=True, weights=Weights("by row", in_float64=True), on_workers=True)
def ratio_cut(g: Graph, labels: Any, *, weighted: bool = True) -> float:
    """Compute the ratio cut of a partition.

    The ratio cut is `1/2 sum W(S) / |S|` over the parts `S`. Here `W(S)` is the total weight of the
    edges that leave `S`, and `|S|` is the number of nodes in `S`.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights. It may be split over workers.
    labels : array, mapping, series or data frame
        The part that each node belongs to, as an integer, a string or a boolean. Pass one label for
        each of `g.nodes`, or a mapping from id to label. A series or a data frame that holds the
        node ids is matched to the nodes by id.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    float
        The ratio cut. A lower value means that the parts are better separated.

    Raises
    ------
    ValueError
        If the graph is directed, if a weight is negative, or if `labels` does not give exactly one
        label for each node.
    TypeError
        If `labels` is a set of nodes instead of a label for each node.

    References
    ----------
    Hagen and Kahng (1992). New spectral methods for ratio cut partitioning and clustering. IEEE
    Transactions on Computer-Aided Design of Integrated Circuits and Systems.

    von Luxburg (2007). A tutorial on spectral clustering. Statistics and Computing.

    Examples
    --------
    >>> gg.ratio_cut(gg.grid_graph(1, 4), [0, 0, 1, 1])
    0.5
    """
    return _score(g, labels, weighted, "size")


@algorithm("a cut", undirected=True, weights=Weights("in all", in_float64=True), on_workers=True)
def normalized_cut(g: Graph, labels: Any, *, weighted: bool = True) -> float:
    """Compute the normalised cut of a partition.

    The normalised cut is `1/2 sum W(S) / vol(S)` over the parts `S`. Here `W(S)` is the total
    weight of the edges that leave `S`, and the volume `vol(S)` is the sum of the degrees in `S`. A
    part of volume 0 adds nothing. NetworkX's `normalized_cut_size` does not have the factor 1/2.

    Parameters
    ----------
    g : Graph
        An undirected graph without negative weights. It may be split over workers.
    labels : array, mapping, series or data frame
        The part that each node belongs to, as an integer, a string or a boolean. Pass one label for
        each of `g.nodes`, or a mapping from id to label. A series or a data frame that holds the
        node ids is matched to the nodes by id.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    float
        The normalised cut. A lower value means that the parts are better separated.

    Raises
    ------
    ValueError
        If the graph is directed, if a weight is negative, or if `labels` does not give exactly one
        label for each node.
    TypeError
        If `labels` is a set of nodes instead of a label for each node.

    References
    ----------
    Shi and Malik (2000). Normalized cuts and image segmentation. IEEE Transactions on Pattern
    Analysis and Machine Intelligence.

    von Luxburg (2007). A tutorial on spectral clustering. Statistics and Computing.

    Examples
    --------
    >>> gg.normalized_cut(gg.grid_graph(1, 4), {0: "a", 1: "b", 2: "b", 3: "b"})
    0.6
    """
    return _score(g, labels, weighted, "volume")


def _score(g: Graph, labels: Any, weighted: bool, divisor: str | None) -> float:
    """Return half the sum of the weight leaving each part, divided by its "size" or "volume".

    If `divisor` is None, the weights are not divided.
    """
    backend, xp = g.storage.backend, g.storage.xp
    adjacency = g.storage.adjacency(weighted)
    parts, names = checked_partition(g.storage.index, labels)
    if adjacency.n_entries == 0:
        return 0.0
    backend.require_memory(24 * adjacency.entries_here + 64 * g.n_nodes, "a cut", "take a subgraph")
    add_up = SparseProduct(members(backend, parts, names.count))
    terms = add_up(adjacency.crossing_degrees(parts))
    if divisor is not None:
        totals = add_up(
            adjacency.degrees() if divisor == "volume" else backend.full(g.n_nodes, 1.0, xp.float64)
        )
        terms /= xp.where(totals > 0, totals, 1.0)
    return float(xp.sum(terms / 2))
