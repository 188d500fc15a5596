"""Tables of several features of node pairs, as input for a classifier."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import check_choice, checked_names
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.graph import Graph, algorithm, require
from gpugraph.graph.pairs import pair_rows
from gpugraph.graph.sides import SidedIndex
from gpugraph.links.catalogue import SCORES, check_options, global_score, options_of
from gpugraph.links.local import LOCAL, USUAL, LocalScores, refuse_overlap_across_sides
from gpugraph.links.vectors import OPERATORS, checked_embedding, combine

Chosen = Mapping[str, Mapping[str, Any]]  # maps the name of each feature to its options


@dataclass(frozen=True, eq=False)
class LinkTable(KeepsDevice):
    """A table of features of node pairs, as `link_features` returns it.

    Index it by name to get one feature, as in `table["jaccard"]`. Iterating over it gives the names
    of the features.

    Attributes
    ----------
    features : dict of str to array
        Each feature, as an array on the graph's device. A score has the shape (n_pairs,), and an
        operator that gives a vector has the shape (n_pairs, n_columns).
    """

    features: dict[str, Array]
    _backend: Backend

    @property
    def names(self) -> list[str]:
        """The names of the columns of `to_array`, as a list.

        A feature with several columns gives numbered names, such as "hadamard_0" and "hadamard_1".
        """
        return [
            name if values.ndim == 1 else f"{name}_{column}"
            for name, values in self.features.items()
            for column in range(values.shape[1] if values.ndim == 2 else 1)
        ]

    def __iter__(self) -> Iterator[str]:
        return iter(self.features)

    def __getitem__(self, name: str) -> Array:
        if name not in self.features:
            raise KeyError(f"there is no feature {name!r}; there are {', '.join(self.features)}")
        return self.features[name]

    def to_array(self) -> Array:
        """Join all features into one array, with a row for each pair.

        Returns
        -------
        array of shape (n_pairs, n_columns)
            The columns are in the order of `names`, on the device of the features. The dtype is
            float32 if every feature is float32, and otherwise float64.
        """
        xp, parts = self._backend.xp, self.features.values()
        real = xp.float32 if all(x.dtype == xp.float32 for x in parts) else xp.float64
        with self._backend.active():
            blocks = (x[:, None] if x.ndim == 1 else x for x in parts)
            return xp.concat([xp.astype(x, real, copy=False) for x in blocks], axis=1)

    def __repr__(self) -> str:
        count = next(iter(self.features.values())).shape[0]
        return f"<LinkTable: {count:,} pairs; {', '.join(self.features)}>"


@algorithm()
def link_features(
    g: Graph,
    pairs: Any,
    features: str | Sequence[str] | Chosen | None = None,
    *,
    embedding: Any = None,
) -> LinkTable:
    """Compute several features of each pair of nodes, as input for a classifier.

    A feature is either a link score or an operator on the embedding vectors `x` and `y` of the
    pair's two nodes. The operators are:

    - "hadamard": the elementwise product `x * y`.
    - "average": `(x + y) / 2`.
    - "l1": the elementwise difference `|x - y|`.
    - "l2": the elementwise square `(x - y)**2`.
    - "concatenate": `x` followed by `y`.
    - "dot": the inner product, which is one number.
    - "cosine": the cosine similarity, which is one number. It is 0 if a vector is zero.

    Parameters
    ----------
    g : Graph
        The graph. The local scores and "lhn_index" need an undirected one.
    pairs : array-like of shape (n_pairs, 2), or data frame
        The pairs `(u, v)` of node ids. A data frame must have exactly two columns, or columns named
        "source" and "target".
    features : str, sequence of str or mapping, optional
        The names of score functions, such as "jaccard" or "katz_index", and of operators. To give a
        score options, pass a mapping from each name to a mapping of its options. The default is the
        eight local scores, and also "hadamard" if there is an embedding. The local scores are
        "common_neighbors", "jaccard", "sorensen", "salton", "resource_allocation", "adamic_adar",
        "preferential_attachment" and "lhn_local". For a `BipartiteGraph`, "walk_counts" and
        "preferential_attachment" take their place.
    embedding : array-like of shape (n_nodes, dim), or data frame, optional
        The vectors for the operators. An array has a row for each of `g.nodes`, in that order. A
        data frame is matched with the nodes by its ids.

    Returns
    -------
    LinkTable
        The features in the order given, on the graph's device.

    Raises
    ------
    ValueError
        If a feature is unknown or cannot be computed on this graph, or if `pairs` has the wrong
        shape or names an unknown node. Also if an operator is requested without an embedding, or an
        embedding is passed without an operator.
    TypeError
        If a feature is given an option that it does not take.

    References
    ----------
    Grover and Leskovec (2016). node2vec: scalable feature learning for networks. KDD. It describes
    the first four operators.

    Examples
    --------
    >>> g, vectors = gg.grid_graph(1, 3), [[1, 2], [0, 0], [3, 4]]
    >>> table = gg.link_features(g, [(0, 2)], ["jaccard", "hadamard"], embedding=vectors)
    >>> table.names, table.to_array()
    (['jaccard', 'hadamard_0', 'hadamard_1'], array([[1., 3., 8.]]))
    >>> gg.link_features(g, [(0, 2)], {"katz_index": {"beta": 0.5}})["katz_index"].round(3)
    array([0.5])
    """
    if features is None:
        features = [*default_scores(g), *["hadamard"] * (embedding is not None)]
    if not isinstance(features, Mapping):
        features = {name: {} for name in checked_names("features", features)}
    return LinkTable(
        features_of_rows(g, pair_rows(g, pairs), features, embedding), g.storage.backend
    )


def default_scores(g: Graph) -> list[str]:
    """Return the names of the quick scores that can tell the pairs of `g` apart."""
    is_two_sided = isinstance(g.storage.index, SidedIndex)
    return ["walk_counts", "preferential_attachment"] if is_two_sided else [*USUAL]


@algorithm()
def features_of_rows(g: Graph, pairs: Array, chosen: Chosen, embedding: Any) -> dict[str, Array]:
    """Compute the `chosen` features for pairs of rows, and return them by name."""
    _check(chosen, embedding)
    for name in chosen:
        refuse_overlap_across_sides(g, name)
    points = None if embedding is None else checked_embedding(g, "embedding", embedding)
    first_local = next((name for name in chosen if name in LOCAL), None)
    local = (
        LocalScores(require(g, first_local, undirected=True).simple_matrix(), pairs)
        if first_local
        else None
    )
    columns = {}
    for name, options in chosen.items():
        if local is not None and name in LOCAL:
            columns[name] = local[name]
        elif points is not None and name in OPERATORS:
            columns[name] = combine(points, pairs, name)
        else:
            columns[name] = global_score(g, name, options).of_pairs(pairs)
    return columns


def _check(chosen: Chosen, embedding: Any) -> None:
    if not chosen:
        raise ValueError(f"features is empty; choose from {', '.join((*SCORES, *OPERATORS))}")
    for name, options in chosen.items():
        check_choice("features", name, (*SCORES, *OPERATORS))
        if not isinstance(options, Mapping):
            raise TypeError(f"the options of {name} must be a mapping, not {options!r}")
        check_options(name, options, options_of(name))
        if name in OPERATORS and embedding is None:
            raise ValueError(f"{name} needs a vector for each node; pass them as embedding=")
    if embedding is not None and not set(chosen) & set(OPERATORS):
        raise ValueError(f"no feature uses the embedding; add one of {', '.join(OPERATORS)}")
