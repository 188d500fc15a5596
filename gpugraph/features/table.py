"""A table of several node features, computed so that they share their common work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice, check_integer, checked_names, warn
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.backend.progress import progress_bar
from gpugraph.centrality.betweenness import betweenness_centrality
from gpugraph.centrality.closeness import DistancesTo
from gpugraph.centrality.degree import degree
from gpugraph.centrality.eigenvector import NoCycleError, eigenvector_centrality
from gpugraph.centrality.katz import katz_centrality
from gpugraph.centrality.pagerank import pagerank
from gpugraph.graph import Graph, algorithm
from gpugraph.graph.requirements import DirectedError, NegativeWeightError
from gpugraph.graph.storage import NotLocalError
from gpugraph.kernels.degree_order import Ranked
from gpugraph.kernels.random import resolve_seed
from gpugraph.linalg import ConvergenceError
from gpugraph.subgraphs.cohesion import closed_share, core_number, ranked_graph, triangles_at_nodes
from gpugraph.subgraphs.graphlets import count_orbits

DEFAULT = ("degree", "eigenvector", "katz", "pagerank", "triangles", "clustering", "core_number")
QUADRATIC = ("betweenness", "closeness", "harmonic", "mean_distance")
UNDIRECTED = ("triangles", "clustering", "core_number", "graphlets", "graphlets5")
NAMES = (*DEFAULT, *QUADRATIC, "graphlets", "graphlets5")

_UNDEFINED = NoCycleError, DirectedError, NegativeWeightError, NotLocalError


@dataclass(frozen=True, eq=False)
class FeatureTable(KeepsDevice):
    """A table of named node features, as returned by `node_features`.

    The table has a row for each node of the graph. Index it by name to get one column, as in
    `table["pagerank"]`. An unknown name raises `KeyError`. Iterating over the table yields the
    names of its columns.

    Attributes
    ----------
    columns : dict of str to array of shape (n_nodes,)
        The columns by name, on the graph's device. Counts are int64, and the other columns have the
        graph's dtype.

    See Also
    --------
    to_frame : Convert the table to a data frame.
    """

    columns: dict[str, Array]
    _graph: Graph

    @property
    def nodes(self) -> np.ndarray:
        """The node id of each row, as a NumPy array equal to `g.nodes`."""
        return self._graph.nodes

    @property
    def names(self) -> list[str]:
        """The names of the columns, as a list in the table's order."""
        return list(self.columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(f"there is no column {name!r}; the table has {', '.join(self.columns)}")
        return self.columns[name]

    def to_array(self) -> Array:
        """Stack the columns into one matrix.

        Returns
        -------
        array of shape (n_nodes, n_columns)
            The columns in the order of `names`, on the graph's device. All are converted to the
            graph's dtype, so very large counts are rounded.
        """
        g, xp = self._graph, self._graph.storage.xp
        with g.storage.backend.active():
            return xp.stack([xp.astype(x, g.storage.real) for x in self.columns.values()], axis=1)

    def __repr__(self) -> str:
        return f"<FeatureTable: {len(self.nodes):,} nodes; {', '.join(self.columns)}>"


@algorithm(on_workers=True)
def node_features(
    g: Graph,
    features: str | Sequence[str] | None = None,
    *,
    k: int | None = None,
    weighted: bool = True,
    lengths: bool = False,
    max_iter: int = 10_000,
    seed: int | None = None,
    progress: bool = False,
) -> FeatureTable:
    """Compute several features of each node, and return them as a table.

    Each column holds the result of the feature's own function, such as `pagerank`, with that
    function's defaults for the options that are not listed here. Related features share their work.
    For example, closeness, harmonic centrality and mean distance use the same searches.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph. It may be split over workers. Triangles, clustering, core
        numbers and graphlets need an undirected graph that is not split.
    features : str or sequence of str, optional
        The features to compute.

        - "degree", "eigenvector", "katz", "pagerank", "triangles", "clustering" and "core_number"
          are the defaults, and take nearly linear time. The name "default" stands for all seven. A
          default feature that is undefined for the graph is left out with a warning, unless you
          list it by its own name. On a directed graph, "degree" gives the two columns `in_degree`
          and `out_degree`. If the degrees are sums of weights, `edge_count` follows them, or
          `in_edge_count` and `out_edge_count`.
        - "betweenness", "closeness", "harmonic" and "mean_distance" are the path features. Unless
          you pass `k`, they search from every node, and a warning says that this is slow.
        - "graphlets" gives the columns `orbit_0` to `orbit_14`, and "graphlets5" gives `orbit_0` to
          `orbit_72`.
    k : int, optional
        Estimate the path features from this many random sources. All path features use the same
        sources. By default they are exact.
    weighted : bool, default=True
        Whether degree, eigenvector centrality, Katz centrality and PageRank use the weights of the
        edges.
    lengths : bool, default=False
        Whether the path features read the weights as edge lengths. By default every edge has length
        1.
    max_iter : int, default=10000
        The largest number of steps for each of eigenvector centrality, Katz centrality and
        PageRank.
    seed : int, optional
        The seed for drawing the `k` sources. By default each call draws a new sample.
    progress : bool, default=False
        Whether to show progress bars on standard error.

    Returns
    -------
    FeatureTable
        The columns in the order of `features`, with a row for each of `g.nodes`.

    Raises
    ------
    ValueError
        If `features` is empty or holds an unknown name, or if a feature that you list by name is
        undefined for the graph.
    TypeError
        If the graph is split over workers, and a feature that you list by name cannot run there.
    ConvergenceError
        If the solver of a column does not converge.
    OverflowError
        If a graphlet count does not fit in int64.

    Examples
    --------
    >>> table = gg.node_features(gg.grid_graph(1, 3), ["degree", "harmonic"], k=3)
    >>> table.names, table["harmonic"], table.to_array().shape
    (['degree', 'harmonic'], array([1.5, 2. , 1.5]), (3, 2))
    """
    request = Request(chosen_features(features), k, weighted, lengths, seed, progress, max_iter)
    return FeatureTable(feature_columns(g, request), g)


def chosen_features(features: str | Sequence[str] | None) -> dict[str, bool]:
    """Expand "default" and remove repeats.

    The result maps each feature to True if it was listed by name, which makes it required.
    """
    if features is None:
        features = "default"
    chosen: dict[str, bool] = {}
    for name in checked_names("features", features):
        check_choice("features", name, ("default", *NAMES))
        if name == "default":
            for each in DEFAULT:
                chosen.setdefault(each, False)
        else:
            chosen[name] = True
    if not chosen:
        raise ValueError(f"features is empty; choose one or more of {', '.join(NAMES)}")
    return chosen


@dataclass(frozen=True)
class Request:
    """The features to compute and their options, from `node_features` or the command line."""

    features: dict[str, bool]
    k: int | None
    weighted: bool
    lengths: bool
    seed: int | None
    progress: bool
    max_iter: int
    katz_alpha: float | None = None
    damping: float = 0.85
    drop_directions: bool = False  # ignore directions in features that need an undirected graph


@algorithm(on_workers=True)
def feature_columns(g: Graph, request: Request) -> dict[str, Array]:
    """Compute the requested columns. Skip an undefined feature with a warning, unless required."""
    check_choice("weighted", request.weighted, (False, True))
    check_choice("lengths", request.lengths, (False, True))
    work = _Work(g, replace(request, seed=resolve_seed(request.seed)))
    if request.k is not None:
        check_integer("k", request.k, minimum=1)
    elif slow := [name for name in request.features if name in QUADRATIC]:
        warn(
            f"{', '.join(slow)}: a search from each of the {g.n_nodes:,} nodes takes quadratic "
            "time; for a faster estimate from a sample of nodes, pass k=256, for example"
        )
    columns: dict[str, Array] = {}
    with progress_bar(request.progress, len(request.features), "features", "") as advance:
        for name, required in request.features.items():
            try:
                columns |= work.columns(name)
            except ConvergenceError as error:
                error.args = (f"{error}; or list the features you need, without {name!r}",)
                raise
            except _UNDEFINED as reason:
                if required:
                    raise
                warn(f"left out the column {name!r}: {reason}")
            advance(1)
    return columns


class _Work:
    """The computation of each feature, with a cache of the results that features share."""

    def __init__(self, g: Graph, request: Request) -> None:
        self.g, self.request = g, request

    def columns(self, name: str) -> dict[str, Array]:
        g, asked = self.g, self.request
        if name == "degree":
            sides = {"in_": "in", "out_": "out"} if g.directed else {"": "out"}
            kinds = {"degree": asked.weighted}
            if asked.weighted and g.weighted:
                kinds["edge_count"] = False
            return {
                prefix + kind: degree(g, direction=side, weighted=weighted)
                for kind, weighted in kinds.items()
                for prefix, side in sides.items()
            }
        if name.startswith("graphlets"):
            return {f"orbit_{i}": self.orbits[:, i] for i in range(self.orbits.shape[1])}
        solver: dict[str, Any] = {"weighted": asked.weighted, "max_iter": asked.max_iter}
        recipes: dict[str, Callable[[], Array]] = {
            "eigenvector": lambda: eigenvector_centrality(g, **solver),
            "katz": lambda: katz_centrality(g, alpha=asked.katz_alpha, **solver),
            "pagerank": lambda: pagerank(g, alpha=asked.damping, **solver),
            "triangles": lambda: self.triangles,
            "clustering": lambda: closed_share(self.undirected, self.triangles),
            "core_number": lambda: core_number(self.undirected),
            "betweenness": lambda: betweenness_centrality(
                g, k=asked.k, weighted=asked.lengths, seed=asked.seed, progress=asked.progress
            ),
            "closeness": lambda: self.distances.closeness(),
            "harmonic": lambda: self.distances.harmonic(),
            "mean_distance": lambda: self.distances.mean(),
        }
        return {name: recipes[name]()}

    @cached_property
    def undirected(self) -> Graph:
        g = self.g
        if not (g.directed and self.request.drop_directions):
            return g
        return Graph(g.storage.plain_undirected())

    @cached_property
    def ranked(self) -> Ranked:
        return ranked_graph(self.undirected, "counting subgraphs")

    @cached_property
    def triangles(self) -> Array:
        return triangles_at_nodes(self.undirected, lambda: self.ranked)

    @cached_property
    def orbits(self) -> Array:
        size = 5 if "graphlets5" in self.request.features else 4
        return count_orbits(self.ranked, size, self.request.progress)

    @cached_property
    def distances(self) -> DistancesTo:
        asked = self.request
        return DistancesTo(self.g, None, asked.k, asked.lengths, asked.seed, asked.progress)
