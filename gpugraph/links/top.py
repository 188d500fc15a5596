"""Link recommendation: the best-scoring missing links of each node."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from gpugraph.backend import Array, move
from gpugraph.backend.arguments import check_choice, check_integer
from gpugraph.backend.progress import progress_bar
from gpugraph.graph import Graph, algorithm, over_sources, require
from gpugraph.graph.runs import joined_runs
from gpugraph.graph.sides import SidedIndex
from gpugraph.kernels.heaps import BestNodes
from gpugraph.links.catalogue import SCORES, GlobalScore, check_options, global_score, options_of
from gpugraph.links.counts import WalkCounts
from gpugraph.links.local import LOCAL, refuse_overlap_across_sides
from gpugraph.links.overlap_search import best_by_overlap
from gpugraph.links.top_k_of_tables import offer_table
from gpugraph.links.top_result import Question, TopLinks, distinct_rows, listed, room_for_links
from gpugraph.links.vectors import METRICS, best_by_vectors, checked_embedding
from gpugraph.paths.components import connected_components


@algorithm(on_workers=True)
def top_links(
    g: Graph,
    k: int,
    *,
    score: Any = "adamic_adar",
    nodes: Any = None,
    candidates: Any = None,
    progress: bool = False,
    **options: Any,
) -> TopLinks:
    """Recommend the `k` best missing links of each node.

    For each node `u`, this finds the `k` other nodes `v` with the best `score(u, v)`, among those
    that `u` has no edge to. The search is exact. If scores are equal, the node that comes earlier
    in `g.nodes` wins.

    A link is listed only if its score is above 0, or for "pair_distance" only if the distance is
    finite. So a node may get fewer than `k` links, or none.

    In a `BipartiteGraph`, the links go from left nodes to right nodes, and `nodes` and `candidates`
    hold the ids of those sides. Such nodes share no neighbour, so choose a score such as
    "walk_counts", or use `recommend`.

    Parameters
    ----------
    g : Graph
        The graph. The local scores and "lhn_index" need an undirected one. It may be split over
        workers, each of which then gets a copy of the whole graph.
    k : int
        The largest number of links for each node. It must be at least 1.
    score : str, array-like of shape (n_nodes, dim) or data frame, default="adamic_adar"
        The name of a score function, such as "jaccard" or "katz_index", or an embedding whose
        vectors are compared by `metric`. An array has a row for each of `g.nodes`, in that order. A
        data frame is matched with the nodes by its ids.
    nodes : id or sequence of ids, optional
        The nodes to recommend links for, in the order that the result should have. Repeats are
        ignored. The default is all nodes.
    candidates : id or sequence of ids, optional
        The nodes that may be recommended. The default is all nodes.
    progress : bool, default=False
        Whether to show a progress bar on standard error.
    **options : dict
        The keyword options of the score's function, such as `beta` for "katz_index". An embedding
        takes these two:

        - `metric` is "dot" (the default) for the inner product, or "cosine".
        - `same_component=True` lists only links within a connected component. Use it for vectors
          that were learned from the edges alone, since they say nothing about two nodes that no
          path joins.

    Returns
    -------
    TopLinks
        The links with their scores and ranks. They are grouped by node, best first.

    Raises
    ------
    ValueError
        If the score is unknown or cannot be computed on this graph, if `k` is below 1, or if
        `nodes` or `candidates` names an unknown node.
    TypeError
        If the score is given an option that it does not take, or if `score` is a function rather
        than its name.
    MemoryError
        If `k` links for each node do not fit in the memory budget.
    ConvergenceError
        If a score that needs a solve does not meet its `tol` within `max_iter` steps.

    Examples
    --------
    Arya shares a neighbour with Sam, but none with Gilly.

    >>> g = gg.Graph.from_edges(["Arya", "Sam", "Sam"], ["Jon", "Jon", "Gilly"])
    >>> best = gg.top_links(g, 2, score="common_neighbors", nodes=["Arya"])
    >>> best.ids().tolist(), best.scores
    ([['Arya', 'Sam']], array([1]))
    """
    backend, xp, k = g.storage.backend, g.storage.xp, check_integer("k", k, minimum=1)
    sources = distinct_rows(g, "nodes", nodes, 0)
    others = xp.sort(distinct_rows(g, "candidates", candidates, 1))
    if isinstance(score, str):
        refuse_overlap_across_sides(g, score)
    count, is_plain = sources.shape[0], not isinstance(g.storage.index, SidedIndex)
    question = Question(k, None if nodes is None else sources, is_plain and not g.directed)
    k = room_for_links(backend, count, k, others.shape[0])
    with progress_bar(progress, count, "links", " nodes") as advance:
        runs = over_sources(g, partial(_best_links, k, score, options, others), sources, advance)
        rows, scores, ranks = joined_runs(backend, runs)
    return TopLinks(rows, scores, ranks, g.storage.index, question)


def _best_links(
    k: int,
    score: Any,
    options: dict[str, Any],
    others: Array,
    g: Graph,
    sources: Array,
    advance: Callable[[int], object],
) -> tuple[Array, Array, Array]:
    """Return the rows, scores and ranks of the best links from `sources` to `others`."""
    backend = g.storage.backend
    search, from_costs, limit = _search_for(g, score, options)
    best = BestNodes.empty(backend, sources.shape[0], k, limit)
    if sources.shape[0] and others.shape[0]:
        search(sources, move(others, backend), best, advance)
    rows, costs, ranks = listed(best, sources)
    return rows, from_costs(costs), ranks


def _search_for(
    g: Graph, score: Any, options: dict[str, Any]
) -> tuple[Callable[..., None], Callable[[Array], Array], float]:
    """Choose the search for `score`, and return it with a conversion and a limit.

    The search fills each source's heap with costs, where a lower cost is better. The conversion
    turns those costs back into scores. A link is listed only if its cost is below the limit.
    """
    xp = g.storage.xp
    if score is None or callable(score):
        raise TypeError(
            f"score must be a name such as 'jaccard', or a table of vectors, not {score!r}"
        )
    if not isinstance(score, str):
        check_options("an embedding", options, ["metric", "same_component"])
        check_choice("metric", metric := options.get("metric", "dot"), METRICS)
        points = checked_embedding(g, "score", score)
        groups = connected_components(g) if options.get("same_component") else None
        return partial(best_by_vectors, g, points, metric, groups), xp.negative, 0.0
    check_choice("score", score, SCORES)
    check_options(score, options, options_of(score))
    if score in LOCAL:
        recipe, matrix = LOCAL[score], require(g, score, undirected=True).simple_matrix()
        search = partial(best_by_overlap, matrix, recipe.form, recipe.shares(matrix))
        dtype = xp.int64 if recipe.counts else xp.float64
        return search, lambda costs: xp.astype(-costs, dtype, copy=False), 0.0
    scores = global_score(g, score, options)
    if isinstance(scores, WalkCounts):
        return scores.fill, xp.negative, 0.0
    search = partial(_best_in_tables, g, scores)
    return (
        (search, xp.asarray, math.inf) if scores.smaller_is_better else (search, xp.negative, 0.0)
    )


def _best_in_tables(
    g: Graph,
    scores: GlobalScore,
    sources: Array,
    candidates: Array,
    best: BestNodes,
    advance: Callable[[int], object],
) -> None:
    """Fill the heaps `best` from the dense tables of a global score."""

    def offer(place: slice, table: Array) -> None:
        if candidates.shape[0] < g.n_nodes:
            table = g.storage.xp.take(table, candidates, axis=1)
        costs = table if scores.smaller_is_better else -table
        offer_table(g.storage.matrix, costs, sources[place], candidates, best[place])
        advance(place.stop - place.start)

    scores.use_tables(sources, offer)
