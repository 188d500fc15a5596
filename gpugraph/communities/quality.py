"""Modularity, which scores a division of a graph into communities."""

from typing import Any

from gpugraph.backend.arguments import check_non_negative
from gpugraph.graph import Graph, Weights, algorithm
from gpugraph.graph.partitions import checked_partition
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.sparse_algebra import members


@algorithm(weights=Weights("by row", in_float64=True), on_workers=True)
def modularity(g: Graph, labels: Any, *, resolution: float = 1.0, weighted: bool = True) -> float:
    """Compute the modularity of a division of the nodes into communities.

    Modularity is the share of the edges that lie inside communities, less the share that would be
    expected if the edges were rewired at random. With `m` the total weight of the edges, it is

        sum over the communities c of  L_c / m - resolution (vol_c / 2m)^2,

    where `L_c` is the weight of the edges inside `c` and `vol_c` is the sum of its degrees. A
    self-loop adds its weight to its node's degree twice, as in NetworkX and igraph. For a directed
    graph the second term is `resolution out_c in_c / m^2`, with the sums of out- and in-degrees.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. It may be split over workers.
    labels : array, mapping, series, data frame or list of sets
        The community of each node, as an integer or a string. Pass one label for each of `g.nodes`,
        a mapping from id to label, or a set of ids for each community. A series or a data frame
        that holds the node ids is matched to the nodes by id.
    resolution : float, default=1.0
        The factor of the expected share. Larger values favour smaller communities.
    weighted : bool, default=True
        Whether to use the weights of the edges.

    Returns
    -------
    float
        The modularity. At the default resolution it is below 1, and it is 0 for a single community.
        It is also 0 for a graph without edges.

    Raises
    ------
    ValueError
        If a weight or `resolution` is negative, or if `labels` does not give exactly one label for
        each node.
    TypeError
        If `labels` is a single set of nodes.

    See Also
    --------
    leiden : Find communities of high modularity.

    References
    ----------
    Newman and Girvan (2004). Finding and evaluating community structure in networks. Physical
    Review E.

    Leicht and Newman (2008). Community structure in directed networks. Physical Review Letters.

    Examples
    --------
    >>> round(gg.modularity(gg.grid_graph(1, 6), [0, 0, 0, 1, 1, 1]), 6)
    0.3
    """
    backend, xp = g.storage.backend, g.storage.xp
    resolution = check_non_negative("resolution", resolution)
    adjacency = g.storage.adjacency(weighted)
    parts, names = checked_partition(g.storage.index, labels)
    if adjacency.weight_range[1] == 0:
        return 0.0
    size = 24 * adjacency.entries_here + 64 * g.n_nodes
    backend.require_memory(size, "modularity", "take a subgraph")
    leaving = adjacency.degrees()
    unit = xp.max(leaving)  # so that no sum overflows
    if g.directed:
        leaving, arriving = leaving / unit, adjacency.T.degrees() / unit
    else:
        leaving = arriving = 2 * (leaving / unit) - adjacency.loopless.degrees() / unit
    add_up, total = SparseProduct(members(backend, parts, names.count)), xp.sum(leaving)
    between = xp.sum(adjacency.crossing_degrees(parts) / unit) / total
    expected = xp.sum(add_up(leaving) * add_up(arriving)) / total**2
    return float(1 - between - resolution * expected)
