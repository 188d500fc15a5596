"""Local link scores, which depend only on the common neighbours of a pair and on degrees.

They need an undirected graph, and they ignore weights and self-loops.
"""

from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array
from gpugraph.graph import Graph, algorithm
from gpugraph.graph.pairs import pair_rows
from gpugraph.graph.sides import SidedIndex
from gpugraph.kernels.csr import Csr
from gpugraph.links import overlap_kernels


@dataclass(frozen=True)
class Recipe:
    """The definition of a local score.

    Attributes
    ----------
    form : int
        The formula that combines the overlap with the two degrees, such as `JACCARD`.
    share : {"1/k", "1/ln k"} or None
        What a common neighbour of degree `k` adds to the overlap. With None, it adds 1.
    """

    form: int
    share: str | None = None

    def shares(self, matrix: Csr) -> Array | None:
        """Return each node's share in fixed point, or None if every neighbour adds 1."""
        return overlap_kernels.degree_shares(matrix, self.share == "1/ln k") if self.share else None

    @property
    def counts(self) -> bool:
        """Whether the score is an integer count."""
        return self.share is None and self.form in (
            overlap_kernels.OVERLAP,
            overlap_kernels.ATTACHMENT,
        )


LOCAL = {
    "common_neighbors": Recipe(overlap_kernels.OVERLAP),
    "jaccard": Recipe(overlap_kernels.JACCARD),
    "sorensen": Recipe(overlap_kernels.SORENSEN),
    "salton": Recipe(overlap_kernels.SALTON),
    "resource_allocation": Recipe(overlap_kernels.OVERLAP, "1/k"),
    "adamic_adar": Recipe(overlap_kernels.OVERLAP, "1/ln k"),
    "preferential_attachment": Recipe(overlap_kernels.ATTACHMENT),
    "lhn_local": Recipe(overlap_kernels.LEICHT),
    "overlap_coefficient": Recipe(overlap_kernels.SIMPSON),
}
USUAL = tuple(LOCAL)[:8]  # the scores that are computed by default
OVERLAPS = tuple(name for name in LOCAL if name != "preferential_attachment")


def refuse_overlap_across_sides(g: Graph, name: str) -> None:
    """Raise a ValueError for a score that would be 0 for every pair of a two-sided graph."""
    if name in OVERLAPS and isinstance(g.storage.index, SidedIndex):
        raise ValueError(
            f"{name} is 0 between the sides of a graph, since they share no neighbour; use "
            "walk_counts or gg.recommend, or b.project within a side"
        )


class LocalScores:
    """The local scores of one list of pairs of rows, looked up by name.

    Overlaps are cached, so all scores that need the number of common neighbours share one count.
    """

    def __init__(self, matrix: Csr, pairs: Array) -> None:
        self._pairs = overlap_kernels.Intersections(matrix, pairs)
        self._overlaps: dict[str | None, Array] = {}

    def __getitem__(self, name: str) -> Array:
        recipe, matrix, rows = LOCAL[name], self._pairs.matrix, self._pairs.pairs
        xp = matrix.backend.xp
        if recipe.form == overlap_kernels.ATTACHMENT:
            degrees = xp.astype(matrix.row_lengths(), xp.int64)
            return xp.take(degrees, rows[:, 0]) * xp.take(degrees, rows[:, 1])
        if recipe.share not in self._overlaps:
            self._overlaps[recipe.share] = self._pairs.overlaps(recipe.shares(matrix))
        overlaps = self._overlaps[recipe.share]
        if recipe.form != overlap_kernels.OVERLAP:
            return self._pairs.scores(recipe.form, overlaps)
        return xp.astype(overlaps, xp.int64) if recipe.counts else overlaps


def _score(g: Graph, pairs: Any, name: str) -> Array:
    refuse_overlap_across_sides(g, name)
    return LocalScores(g.storage.simple_matrix(), pair_rows(g, pairs))[name]


@algorithm(undirected=True)
def common_neighbors(g: Graph, pairs: Any) -> Array:
    """Count the common neighbours of each pair of nodes.

    The score of a pair `(u, v)` is `|N(u) & N(v)|`, where `N(u)` is the set of neighbours of `u`.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as int64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    References
    ----------
    Liben-Nowell and Kleinberg (2007). The link-prediction problem for social networks. Journal of
    the American Society for Information Science and Technology 58.

    Examples
    --------
    >>> gg.common_neighbors(gg.grid_graph(2, 3), [(0, 4), (0, 2), (0, 5)])
    array([2, 1, 0])
    """
    return _score(g, pairs, "common_neighbors")


@algorithm(undirected=True)
def jaccard(g: Graph, pairs: Any) -> Array:
    """Compute the Jaccard coefficient of each pair of nodes.

    The score of a pair `(u, v)` is `c / (k_u + k_v - c)`, where `c` is the number of common
    neighbours and `k_u` and `k_v` are the degrees. It is 0 if both nodes are isolated.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    References
    ----------
    Jaccard (1912). The distribution of the flora in the alpine zone. New Phytologist 11.

    Examples
    --------
    >>> gg.jaccard(gg.grid_graph(2, 3), [(0, 4), (0, 2)]).round(3)
    array([0.667, 0.333])
    """
    return _score(g, pairs, "jaccard")


@algorithm(undirected=True)
def sorensen(g: Graph, pairs: Any) -> Array:
    """Compute the Sørensen index of each pair of nodes.

    The score of a pair `(u, v)` is `2 c / (k_u + k_v)`, where `c` is the number of common
    neighbours and `k_u` and `k_v` are the degrees. It is 0 if both nodes are isolated. It is also
    known as the Dice coefficient.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    References
    ----------
    Sørensen (1948). A method of establishing groups of equal amplitude in plant sociology based on
    similarity of species content. Biologiske Skrifter 5.

    Examples
    --------
    >>> gg.sorensen(gg.grid_graph(2, 3), [(0, 4), (0, 2)])
    array([0.8, 0.5])
    """
    return _score(g, pairs, "sorensen")


@algorithm(undirected=True)
def salton(g: Graph, pairs: Any) -> Array:
    """Compute the Salton index, or cosine similarity, of each pair of nodes.

    The score of a pair `(u, v)` is `c / sqrt(k_u k_v)`, where `c` is the number of common
    neighbours and `k_u` and `k_v` are the degrees. It is 0 if either node is isolated.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    References
    ----------
    Salton and McGill (1983). Introduction to Modern Information Retrieval. McGraw-Hill.

    Examples
    --------
    >>> gg.salton(gg.grid_graph(2, 3), [(0, 4), (0, 2)]).round(3)
    array([0.816, 0.5  ])
    """
    return _score(g, pairs, "salton")


@algorithm(undirected=True)
def resource_allocation(g: Graph, pairs: Any) -> Array:
    """Compute the resource allocation index of each pair of nodes.

    The score of a pair is the sum of `1 / k_w` over its common neighbours `w`, where `k_w` is the
    degree of `w`.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    See Also
    --------
    adamic_adar : A similar sum that discounts neighbours of high degree less.

    References
    ----------
    Zhou, Lü and Zhang (2009). Predicting missing links via local information. The European Physical
    Journal B 71.

    Examples
    --------
    >>> gg.resource_allocation(gg.grid_graph(2, 3), [(0, 4), (0, 2)]).round(3)
    array([0.833, 0.333])
    """
    return _score(g, pairs, "resource_allocation")


@algorithm(undirected=True)
def adamic_adar(g: Graph, pairs: Any) -> Array:
    """Compute the Adamic-Adar index of each pair of nodes.

    The score of a pair is the sum of `1 / ln k_w` over its common neighbours `w`, where `k_w` is
    the degree of `w`. A common neighbour of degree 1, which occurs only when a node is paired with
    itself, adds 0.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    See Also
    --------
    resource_allocation : A similar sum that discounts neighbours of high degree more.

    References
    ----------
    Adamic and Adar (2003). Friends and neighbors on the Web. Social Networks 25.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Arya", "Sam"], ["Jon", "Jon"])
    >>> gg.adamic_adar(g, [("Arya", "Sam")]).round(3)
    array([1.443])
    """
    return _score(g, pairs, "adamic_adar")


@algorithm(undirected=True)
def preferential_attachment(g: Graph, pairs: Any) -> Array:
    """Compute the preferential attachment score of each pair of nodes.

    The score of a pair `(u, v)` is `k_u k_v`, the product of the two degrees.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as int64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    References
    ----------
    Liben-Nowell and Kleinberg (2007). The link-prediction problem for social networks. Journal of
    the American Society for Information Science and Technology 58.

    Examples
    --------
    >>> gg.preferential_attachment(gg.grid_graph(2, 3), [(0, 4), (0, 2)])
    array([6, 4])
    """
    return _score(g, pairs, "preferential_attachment")


@algorithm(undirected=True)
def lhn_local(g: Graph, pairs: Any) -> Array:
    """Compute the local Leicht-Holme-Newman index of each pair of nodes.

    The score of a pair `(u, v)` is `c / (k_u k_v)`, where `c` is the number of common neighbours
    and `k_u` and `k_v` are the degrees. It is 0 if either node is isolated.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    See Also
    --------
    lhn_index : The global index, which counts walks of every length.

    References
    ----------
    Leicht, Holme and Newman (2006). Vertex similarity in networks. Physical Review E 73.

    Examples
    --------
    >>> gg.lhn_local(gg.grid_graph(2, 3), [(0, 4), (0, 2)]).round(3)
    array([0.333, 0.25 ])
    """
    return _score(g, pairs, "lhn_local")


@algorithm(undirected=True)
def overlap_coefficient(g: Graph, pairs: Any) -> Array:
    """Compute the overlap coefficient of each pair of nodes, also called the hub promoted index.

    The score of a pair `(u, v)` is `c / min(k_u, k_v)`, where `c` is the number of common
    neighbours and `k_u` and `k_v` are the degrees. It is 0 if either node is isolated.

    Parameters
    ----------
    g : Graph
        An undirected graph. Its weights and self-loops are ignored.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".

    Returns
    -------
    array of shape (n_pairs,)
        The score of each pair, as float64 on the graph's device.

    Raises
    ------
    ValueError
        If the graph is directed, or if `pairs` has the wrong shape or names an unknown node.

    Examples
    --------
    >>> gg.overlap_coefficient(gg.grid_graph(2, 3), [(0, 4), (0, 2)])
    array([1. , 0.5])
    """
    return _score(g, pairs, "overlap_coefficient")
