"""`TopLinks`, and the steps that turn heaps of candidates into its arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, to_numpy
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.graph import Graph
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.sides import SIDES, ends_of, id_pairs
from gpugraph.graph.sources import rows_of
from gpugraph.kernels.heaps import NOBODY, BestNodes
from gpugraph.kernels.sparse_algebra import sorted_by_label

_BYTES_PER_LINK = 72


@dataclass(frozen=True, eq=False)
class Question:
    """What the caller asked for, which the measures of a ranking must know."""

    k: int
    sources: Array | None = None  # the rows that links were wanted for, unless all were
    is_mutual: bool = False  # whether an edge is a link for both of its ends
    newcomers: NodeIndex | None = None  # the owners of baskets, who are not in the graph


@dataclass(frozen=True, eq=False)
class TopLinks(KeepsDevice):
    """The recommended links, as `top_links` and `recommend` return them.

    The links are grouped by the node that they are recommended for, and each node's best link comes
    first. The arrays are on the graph's device, and `len` gives the number of links.

    Attributes
    ----------
    rows : array of shape (n_links, 2)
        Each node and the node recommended to it, as int32 positions in `g.nodes`. For baskets, the
        first column holds the position of the basket.
    scores : array of shape (n_links,)
        The score of each link. Counts of neighbours are int64, and all other scores are float64.
    ranks : array of shape (n_links,)
        The rank of each link among those of its node, as int32. The best link has rank 1.
    no_history : array of shape (n_links,), or None
        From `recommend`, whether the link's user has no history, and so gets the popular items.
    """

    rows: Array
    scores: Array
    ranks: Array
    _index: NodeIndex = field(repr=False)
    _question: Question = field(default=Question(2**63), repr=False)
    no_history: Array | None = None

    def ids(self) -> np.ndarray:
        """Return the links as pairs of node ids.

        Returns
        -------
        numpy.ndarray of shape (n_links, 2)
            The id of each node and the id of the node recommended to it, on the host. For a
            two-sided graph, these are a left id and a right id.
        """
        with self._index.backend.active():
            return to_numpy(id_pairs(self._ends, self.rows))

    @property
    def _ends(self) -> list[tuple[NodeIndex, int]]:
        """The ids that each column of `rows` refers to, with the row of the first of them."""
        (sources, targets), newcomers = ends_of(self._index), self._question.newcomers
        return [sources if newcomers is None else (newcomers, 0), targets]

    def __len__(self) -> int:
        return self.rows.shape[0]


def room_for_links(backend: Backend, count: int, k: int, candidates: int) -> int:
    """Limit `k` to the number of candidates, and check that so many fit for `count` nodes."""
    k = max(1, min(k, candidates))
    job = f"holding {k:,} links for each of {count:,} nodes"
    backend.require_memory(_BYTES_PER_LINK * count * k, job, "lower k, or pass fewer nodes")
    return k


def listed(best: BestNodes, sources: Array) -> tuple[Array, Array, Array]:
    """Sort the heap of each source, and return the rows, costs and ranks of all their links."""
    xp, k = best.backend.xp, best.rows.shape[1]
    best.sort()
    places = xp.nonzero(xp.reshape(best.rows, (-1,)) != NOBODY)[0]
    targets, costs = (xp.take(xp.reshape(x, (-1,)), places) for x in (best.rows, best.costs))
    rows = xp.stack([xp.take(sources, places // k), targets], axis=1)
    return rows, costs, xp.astype(places % k + 1, xp.int32)


def distinct_rows(g: Graph, name: str, ids: Any, end: int) -> Array:
    """Return the rows of `ids` without repeats, in order of first appearance, or all for None.

    In a two-sided graph, they are ids of the left side if `end` is 0, and else of the right side.
    """
    backend, xp, index = g.storage.backend, g.storage.xp, g.storage.index
    if ids is None:
        side, first = ends_of(index)[end]
        return backend.arange(side.count, xp.int32) + first
    rows = rows_of(g, name, ids, SIDES[end])
    if rows.shape[0] < 2:
        return rows
    keys = sorted_by_label(backend, rows)
    firsts = xp.concat([keys[:1], keys[1:][keys[1:] >> 32 != keys[:-1] >> 32]])
    return xp.take(rows, backend.sort(firsts & 0xFFFFFFFF))
