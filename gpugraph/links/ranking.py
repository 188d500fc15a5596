"""Measures of how many held-out links a list of recommendations finds, and how early."""

from dataclasses import dataclass
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer
from gpugraph.graph import Graph
from gpugraph.graph.ids import NodeIndex, as_ids, id_at, is_text
from gpugraph.graph.pairs import pair_columns
from gpugraph.graph.sides import ends_of, own_ids
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.edge_keys import row_offsets
from gpugraph.links.top_result import TopLinks


def recall_at_k(links: TopLinks, held_out: Any, k: int | None = None) -> float:
    """Compute the share of each node's held-out links that are among its `k` recommendations.

    The result is the mean of `hits / n` over the nodes that have `n > 0` held-out links. If `links`
    was made for some `nodes` only, only those count. A held-out link to or from an id that the
    training graph lacks is a miss. In a plain undirected graph, a link counts for both its ends.

    Parameters
    ----------
    links : TopLinks
        The result of `recommend` or `top_links` on the training graph.
    held_out : array-like of shape (n_pairs, 2), data frame or Graph
        The pairs of ids that should be found, such as `EdgeSplit.positives`. Repeats count once.
    k : int, optional
        The number of recommendations that count. The default is the `k` that `links` was made with.

    Returns
    -------
    float
        The recall, from 0 to 1.

    Raises
    ------
    TypeError
        If `links` is not a `TopLinks`, or `held_out` has ids of another type than the graph.
    ValueError
        If `k` is above that of `links`, or if no node that counts has a held-out link.

    See Also
    --------
    ndcg_at_k : Also rewards finding the links early.

    Examples
    --------
    >>> b = gg.BipartiteGraph.from_edges(["Ann", "Bob", "Bob"], ["tea", "tea", "jam"])
    >>> gg.recall_at_k(gg.recommend(b, 5), [("Ann", "jam"), ("Ann", "axe")])
    0.5
    """
    with _checked(links)._index.backend.active():
        hits, xp = _Hits.of(links, held_out, k), links._index.backend.xp
        return float(xp.sum(1 / xp.astype(hits.wanted, xp.float64))) / hits.nodes


def ndcg_at_k(links: TopLinks, held_out: Any, k: int | None = None) -> float:
    """Compute the normalised discounted cumulative gain (NDCG) of `k` recommendations.

    A held-out link at the rank `i` gains `1 / log2(i + 1)`. Each node's gain is divided by the
    most that it could have, and the result is the mean over the same nodes as in `recall_at_k`.

    Parameters
    ----------
    links : TopLinks
        The result of `recommend` or `top_links` on the training graph.
    held_out : array-like of shape (n_pairs, 2), data frame or Graph
        The pairs of ids that should be found, such as `EdgeSplit.positives`. Repeats count once.
    k : int, optional
        The number of recommendations that count. The default is the `k` that `links` was made with.

    Returns
    -------
    float
        The NDCG, from 0 to 1.

    Raises
    ------
    TypeError
        If `links` is not a `TopLinks`, or `held_out` has ids of another type than the graph.
    ValueError
        If `k` is above that of `links`, or if no node that counts has a held-out link.

    References
    ----------
    Järvelin and Kekäläinen (2002). Cumulated gain-based evaluation of IR techniques. ACM TOIS 20.

    Examples
    --------
    >>> b = gg.BipartiteGraph.from_edges(["Ann", "Bob", "Bob"], ["tea", "tea", "jam"])
    >>> round(gg.ndcg_at_k(gg.recommend(b, 5), [("Ann", "jam"), ("Ann", "axe")]), 3)
    0.613
    """
    backend = _checked(links)._index.backend
    with backend.active():
        hits, xp = _Hits.of(links, held_out, k), backend.xp
        if not hits.ranks.shape[0]:
            return 0.0
        longest = min(hits.k, int(xp.max(hits.wanted)))
        ideals = xp.cumulative_sum(1 / xp.log2(backend.arange(longest, xp.float64) + 2))
        gains = 1 / xp.log2(xp.astype(hits.ranks, xp.float64) + 1)
        ideal = xp.take(ideals, xp.minimum(hits.wanted, longest) - 1)
        return float(xp.sum(gains / ideal)) / hits.nodes


def _checked(links: Any) -> TopLinks:
    if not isinstance(links, TopLinks):
        raise TypeError(
            f"links must be the result of recommend or top_links, not a {type(links).__name__}"
        )
    return links


@dataclass(frozen=True, eq=False)
class _Hits:
    """The recommendations that are held-out links."""

    ranks: Array
    wanted: Array  # for each hit, the number of held-out links that its node has
    nodes: int  # the number of nodes that count
    k: int

    @classmethod
    def of(cls, links: TopLinks, held_out: Any, k: int | None) -> "_Hits":
        backend, xp, asked = links._index.backend, links._index.backend.xp, links._question
        k = asked.k if k is None else check_integer("k", k, minimum=1)
        if k > asked.k:
            raise ValueError(f"links has only {asked.k:,} for each node; make it with k={k}")
        columns = [as_ids("held_out", each, backend) for each in _columns(links, held_out)]
        if asked.is_mutual:
            columns = [_joined(xp, *columns), _joined(xp, *reversed(columns))]
        # Both sets of pairs are numbered by the held-out ids, which the graph may lack.
        theirs = [NodeIndex.found_in(backend, ids, ids) for ids in columns]
        places = [_places(index, *end) for index, end in zip(theirs, links._ends, strict=True)]
        true = _keys(xp, *(index.find(ids) for index, ids in zip(theirs, columns, strict=True)))
        true = backend.sort(xp.unique_values(true))
        offsets = row_offsets(backend, true, theirs[0].count)
        nodes = theirs[0].count
        if asked.sources is not None:
            nodes = int(xp.count_nonzero(xp.take(places[0], asked.sources) >= 0))
        if nodes == 0:
            raise ValueError("held_out has no link for any node that links was made for")
        source, target = (xp.take(places[end], links.rows[:, end]) for end in (0, 1))
        is_hit = is_among(backend, _keys(xp, source, target), true) & (source >= 0) & (target >= 0)
        is_hit &= links.ranks <= min(k, 2**31 - 1)
        wanted = xp.take(offsets[1:] - offsets[:-1], source[is_hit])
        return cls(links.ranks[is_hit], wanted, nodes, k)


def _columns(links: TopLinks, held_out: Any) -> list[Any]:
    if not isinstance(held_out, Graph):
        return pair_columns("held_out", held_out, links._index.backend)
    storage = held_out.to(links._index.backend.name).storage
    ends = zip(ends_of(storage.index), storage.edge_rows()[:2], strict=True)
    return [own_ids(index, rows - first) for (index, first), rows in ends]


def _places(theirs: NodeIndex, ours: NodeIndex, first: int) -> Array:
    """Return the place in `theirs` of each row of the graph up to the last of `ours`, or -1."""
    backend, xp = ours.backend, ours.backend.xp
    if not (theirs.count and ours.count):
        return backend.full(first + ours.count, -1, xp.int32)
    if theirs.is_text != ours.is_text:
        kind = "strings" if ours.is_text else "integers"
        raise TypeError(f"held_out has the id {id_at(theirs.ids, 0)!r}, but the graph has {kind}")
    return xp.concat([backend.full(first, -1, xp.int32), theirs.find(ours.ids)])


def _keys(xp: Any, source: Array, target: Array) -> Array:
    return xp.astype(source, xp.int64) * (1 << 32) + target


def _joined(xp: Any, first: Any, second: Any) -> Any:
    if is_text(first) != is_text(second):
        raise TypeError("held_out mixes integer and string ids; convert one to the other")
    if not is_text(first):
        return xp.concat([first, second])
    import pyarrow as pa

    return pa.chunked_array([*first.chunks, *second.chunks])
