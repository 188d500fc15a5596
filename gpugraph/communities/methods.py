"""Leiden, Louvain and label propagation."""

from functools import partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice, check_integer, check_non_negative, warn
from gpugraph.backend.progress import progress_bar
from gpugraph.communities.contraction import connected_parts
from gpugraph.communities.levels import Level, finest_level
from gpugraph.communities.moves import MOST_NODES, Moves
from gpugraph.communities.search import Search
from gpugraph.graph import NON_NEGATIVE, Graph, algorithm
from gpugraph.graph.labels import NO_LABEL
from gpugraph.graph.partitions import checked_partition
from gpugraph.kernels.components import first_members, number_roots
from gpugraph.kernels.random import resolve_seed, stream
from gpugraph.linalg import ConvergenceError


@algorithm("Leiden", weights=NON_NEGATIVE)
def leiden(
    g: Graph,
    *,
    resolution: float = 1.0,
    objective: str = "modularity",
    n_iterations: int | None = 2,
    start: Any = None,
    weighted: bool = True,
    seed: int | None = 0,
    return_levels: bool = False,
    progress: bool = False,
) -> Any:
    """Find communities, and their number, with the Leiden algorithm.

    An iteration moves each node to the community that raises the objective the most. It then
    refines each community into connected parts, contracts each part into one node, and repeats
    this on the smaller graph. Every community is connected, ignoring the directions of the edges.

    For a given seed, the labels are the same on every device and with any number of threads.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. Edges of weight 0 connect nothing.
    resolution : float, default=1.0
        Larger values give more and smaller communities. With 0, they are the connected components.
    objective : {"modularity", "cpm"}, default="modularity"
        What to maximise. `gg.modularity` defines the first. "cpm" is the constant Potts model, the
        sum of `L_c - resolution n_c (n_c - 1) / 2` over the communities. Here `n_c` is the number
        of nodes in `c`, and `L_c` is the weight of the edges inside it, halved if they are
        directed. Its resolution is the least density of a community, so it must be below the
        largest weight, such as 0.05 for an unweighted graph. Unlike modularity, it does not merge
        small communities just because the graph is large.
    n_iterations : int or None, default=2
        The number of iterations. Each starts from the best communities so far. None goes on until
        the objective no longer rises, which can take a hundred iterations on a large graph.
    start : array, mapping, series, data frame or list of sets, optional
        Communities to go on from, in any form that `gg.modularity` takes. The result is at least as
        good as these. If they come with ids, they may be those of an earlier version of the graph:
        a new node starts alone, and an id that is no longer a node is ignored. By default every
        node starts alone.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed for the order of the moves and for breaking ties. None draws a new seed.
    return_levels : bool, default=False
        Whether to return the hierarchy of parts that the communities were built from too.
    progress : bool, default=False
        Whether to show the number of levels done on standard error.

    Returns
    -------
    labels : array of shape (n_nodes,)
        The community of each of `g.nodes`, as int32 on the graph's device. Communities are numbered
        from 0, in the order in which they first appear. An isolated node is a community of its own.
    levels : array of shape (n_levels, n_nodes)
        Ever coarser partitions, numbered like `labels`. Each part is connected and lies within one
        part of the next level. The last level is `labels`. It is returned only if `return_levels`
        is True.

    Raises
    ------
    ValueError
        If a weight or `resolution` is negative, if `objective` is unknown, if `n_iterations` is
        below 1, or if `start` cannot be matched with the nodes.

    See Also
    --------
    modularity : Score the communities.
    Graph.contract : Build the graph of the communities.
    spectral_clustering : Find a given number of clusters.

    References
    ----------
    Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected
    communities. Scientific Reports.

    Traag, Van Dooren and Nesterov (2011). Narrow scope for resolution-limit-free community
    detection. Physical Review E.

    Examples
    --------
    >>> two_triangles = gg.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
    >>> gg.leiden(two_triangles).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    options = resolution, objective, n_iterations, start, weighted, seed, return_levels, progress
    return _search(g, "Leiden", *options)


@algorithm("Louvain", weights=NON_NEGATIVE)
def louvain(
    g: Graph,
    *,
    resolution: float = 1.0,
    objective: str = "modularity",
    n_iterations: int | None = 2,
    start: Any = None,
    weighted: bool = True,
    seed: int | None = 0,
    return_levels: bool = False,
    progress: bool = False,
) -> Any:
    """Find communities, and their number, with the Louvain algorithm.

    An iteration moves each node to the community that raises the objective the most. It then
    contracts each community into one node, and repeats this on the smaller graph. A community that
    has fallen apart is split first, so every community is connected. Louvain is faster than
    `leiden`, and usually reaches a slightly lower objective.

    For a given seed, the labels are the same on every device and with any number of threads.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. Edges of weight 0 connect nothing.
    resolution : float, default=1.0
        Larger values give more and smaller communities. With 0, they are the connected components.
    objective : {"modularity", "cpm"}, default="modularity"
        What to maximise: modularity, or the constant Potts model that `leiden` describes.
    n_iterations : int or None, default=2
        The number of iterations. Each starts from the best communities so far. The original
        algorithm is one iteration. None goes on until the objective no longer rises.
    start : array, mapping, series, data frame or list of sets, optional
        Communities to go on from, as in `leiden`. By default every node starts alone.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed for the order of the moves and for breaking ties. None draws a new seed.
    return_levels : bool, default=False
        Whether to return the hierarchy of communities too.
    progress : bool, default=False
        Whether to show the number of levels done on standard error.

    Returns
    -------
    labels : array of shape (n_nodes,)
        The community of each of `g.nodes`, as int32 on the graph's device. Communities are numbered
        from 0, in the order in which they first appear. An isolated node is a community of its own.
    levels : array of shape (n_levels, n_nodes)
        Ever coarser partitions, numbered like `labels`. They are the levels of the first iteration,
        cut along the borders of `labels`, which is the last level. It is returned only if
        `return_levels` is True.

    Raises
    ------
    ValueError
        If a weight or `resolution` is negative, if `objective` is unknown, if `n_iterations` is
        below 1, or if `start` cannot be matched with the nodes.

    References
    ----------
    Blondel, Guillaume, Lambiotte and Lefebvre (2008). Fast unfolding of communities in large
    networks. Journal of Statistical Mechanics.

    Examples
    --------
    >>> two_triangles = gg.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
    >>> gg.louvain(two_triangles).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    options = resolution, objective, n_iterations, start, weighted, seed, return_levels, progress
    return _search(g, "Louvain", *options)


@algorithm("label propagation", weights=NON_NEGATIVE, on_workers=True)
def label_propagation(
    g: Graph,
    *,
    start: Any = None,
    max_iter: int = 10_000,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> Array:
    """Find communities by letting each node adopt the commonest label among its neighbours.

    A node changes its label only if another label has strictly more weight among its edges, so the
    labels cannot oscillate. Directions and self-loops are ignored. When no node wants to change,
    the nodes with the same label are split into connected communities.

    This is faster than `leiden`, but has no objective that limits the size of a community. On a
    graph with hubs or with little structure, one label may take over nearly all nodes.

    For a given seed, the labels are the same on every device and with any number of threads.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. Edges of weight 0 connect nothing.
    start : array, mapping, series, data frame or list of sets, optional
        Labels to go on from, as in `leiden`. By default every node starts with a label of its own.
    max_iter : int, default=10000
        The largest number of rounds. A round visits the nodes whose neighbours have changed.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed for the order of the nodes and for breaking ties. None draws a new seed.
    progress : bool, default=False
        Whether to show the number of rounds done on standard error.

    Returns
    -------
    array of shape (n_nodes,)
        The community of each of `g.nodes`, as int32 on the graph's device. Communities are numbered
        from 0, in the order in which they first appear.

    Raises
    ------
    ValueError
        If a weight is negative, if `max_iter` is below 1, or if `start` cannot be matched with the
        nodes.
    ConvergenceError
        If labels still change after `max_iter` rounds. Its `estimate` holds the communities so far.

    References
    ----------
    Raghavan, Albert and Kumara (2007). Near linear time algorithm to detect community structures in
    large-scale networks. Physical Review E.

    Traag and Subelj (2023). Large network community detection by fast label propagation. Scientific
    Reports.

    Examples
    --------
    >>> gg.label_propagation(gg.Graph.from_edges([0, 1, 2], [1, 2, 3], [5, 1, 5])).tolist()
    [0, 0, 1, 1]
    """
    backend, seed = g.storage.backend, resolve_seed(seed)
    check_integer("max_iter", max_iter, minimum=1)
    labels = backend.arange(g.n_nodes, backend.xp.int32) if start is None else _start(g, start)
    if g.n_nodes == 0:
        return labels
    if g.n_nodes > MOST_NODES:
        raise ValueError(f"label propagation takes up to {MOST_NODES:,} nodes, not {g.n_nodes:,}")
    state = (g.storage.propagation if g.storage.is_split else partial(_Propagation, g))(
        weighted, labels
    )
    with progress_bar(progress, None, "label propagation", "round") as advance:
        for number in range(max_iter):
            if not (changes := state.take_round(stream(seed, f"labels {number}"))):
                break
            advance(1)
    labels = number_roots(backend, state.roots())
    if changes:
        message = f"label propagation still changed {changes:,} labels in round {max_iter:,}"
        raise ConvergenceError(f"{message}; raise max_iter", labels, max_iter, changes)
    return labels


class _Propagation:
    """The labels of a local graph's nodes. A split graph has a class with the same methods."""

    def __init__(self, g: Graph, weighted: bool, labels: Array) -> None:
        # With a resolution of 0, the best community is the one with the most weight.
        self._level = _finest_level(g, "label propagation", "cpm", 0.0, weighted)
        self._moves = Moves(self._level, labels)

    def take_round(self, key: Any) -> int:
        """Return the number of labels that changed."""
        return self._moves.take_round(key).proposed

    def roots(self) -> Array:
        """Return the first node of each node's connected community."""
        return connected_parts(self._level, self._moves.labels)


def _search(
    g: Graph,
    method: str,
    resolution: float,
    objective: str,
    n_iterations: int | None,
    start: Any,
    weighted: bool,
    seed: int | None,
    return_levels: bool,
    progress: bool,
) -> Any:
    backend, xp, seed = g.storage.backend, g.storage.xp, resolve_seed(seed)
    resolution = check_non_negative("resolution", resolution)
    check_choice("objective", objective, ("modularity", "cpm"))
    if n_iterations is not None:
        check_integer("n_iterations", n_iterations, minimum=1)
    largest = g.storage.adjacency(weighted).weight_range[1]
    if objective == "cpm" and resolution == 1 >= largest > 0:
        warn(
            "with objective='cpm', the default resolution of 1 leaves every node alone, as no edge "
            "weighs more; lower resolution to the least density that a community should have, such "
            f"as {largest / 20:g}"
        )
    labels, levels = None if start is None else _start(g, start), [backend.empty(0, xp.int32)]
    if g.n_nodes:
        finest = _finest_level(g, method, objective, resolution, weighted)
        with progress_bar(progress, None, method, "level") as advance:
            search = Search(finest, method == "Leiden", seed, advance)
            levels = search.run(labels, n_iterations, return_levels)
    return (levels[-1], xp.stack(levels)) if return_levels else levels[-1]


def _start(g: Graph, start: Any) -> Array:
    """Return the first row of each node's starting community. A node without one is alone."""
    backend, xp = g.storage.backend, g.storage.xp
    parts, names = checked_partition(g.storage.index, start, "start", partial=True)
    rows = backend.arange(g.n_nodes, xp.int32)
    first = first_members(backend, parts - NO_LABEL, names.count - NO_LABEL)
    return xp.where(parts == NO_LABEL, rows, first)


def _finest_level(g: Graph, job: str, objective: str, resolution: float, weighted: bool) -> Level:
    """Check the graph's size, and convert it."""
    if g.n_nodes > MOST_NODES:
        raise ValueError(f"{job} takes up to {MOST_NODES:,} nodes, not {g.n_nodes:,}")
    adjacency = g.storage.adjacency(weighted)
    per_entry = 128 if g.directed else 28 if adjacency.weighted else 10
    size = per_entry * adjacency.n_entries + 100 * g.n_nodes
    g.storage.backend.require_memory(size, job, "take a subgraph")
    return finest_level(g.storage, objective, resolution, weighted)
