"""`recommend`, which ranks the right nodes of a two-sided graph for its left nodes."""

from dataclasses import replace
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice, check_integer, check_non_negative
from gpugraph.backend.batching import in_batches
from gpugraph.backend.progress import progress_bar
from gpugraph.bipartite.filters import Filter, Ratings
from gpugraph.bipartite.graph import BipartiteGraph
from gpugraph.bipartite.histories import fill_with_popular, of_baskets
from gpugraph.graph import TRANSITIONS, algorithm
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.random import resolve_seed
from gpugraph.kernels.scatter_add import put_rows
from gpugraph.kernels.sparse_algebra import take_rows
from gpugraph.links.top_result import Question, TopLinks, distinct_rows, listed, room_for_links

# The options of each method, with their defaults.
METHODS: dict[str, dict[str, Any]] = {
    "graph_filter": {"rank": None, "alpha": 0.3},
    "three_step_walk": {"beta": 0.3},
    "linear_filter": {},
    "popularity": {},
}
_HIGHEST_RANK, _HIGHEST_BETA = 4096, 2
_BYTES_PER_ENTRY, _BATCH_BYTES = 64, 1 << 26


@algorithm(weights=TRANSITIONS)
def recommend(
    b: BipartiteGraph,
    k: int,
    *,
    method: str = "graph_filter",
    nodes: Any = None,
    basket: Any = None,
    candidates: Any = None,
    rank: int | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> TopLinks:
    """Recommend `k` items to each user. The users are the left nodes, and the items the right.

    Let `R` be the matrix of users by items, `D_l` and `D_r` the diagonal matrices of its row and
    column sums, and `N = D_l^-1/2 R D_r^-1/2`. A user with the row `r` gives the items the scores:

    - "graph_filter": `r N^T N + alpha r D_r^-1/2 V V^T D_r^1/2`, where `V` holds the `rank` leading
      right singular vectors of `N`. This is GF-CF, and is usually the most accurate.
    - "three_step_walk": `r D_r^-1 R^T D_l^-1 R D_r^-beta`, which is known as RP3beta.
    - "linear_filter": `r N^T N`.
    - "popularity": the column sums of `R`.

    A user never gets an item that they have, or one whose score is not above 0. Except by
    "popularity", they get no item to which no path leads. So a user may get fewer than `k` items.
    If scores are equal, the earlier item wins. A user with no history gets the popular items, and
    `no_history` marks those links.

    Parameters
    ----------
    b : BipartiteGraph
        The users and their items, without negative weights.
    k : int
        The largest number of items for each user. It must be at least 1.
    method : {"graph_filter", "three_step_walk", "linear_filter", "popularity"}
        The score. The default is "graph_filter".
    nodes : id or sequence of ids, optional
        The left ids of the users to recommend for, in the order that the result should have. The
        default is all users.
    basket : sequence of ids, mapping or BipartiteGraph, optional
        The items of a user who is not in the graph, or a mapping from them to their weights. In the
        result, that user has the id 0. For many such users, pass a graph of them and their items.
        Items that `b` lacks are left out, with a warning that counts them.
    candidates : id or sequence of ids, optional
        The right ids of the items that may be recommended. The default is all items.
    rank : int, optional
        The number of singular vectors of "graph_filter". The default is `n^(3/4) / 8` and at most
        256, where `n` counts the nodes with edges on the smaller side. Each component has one
        vector with the singular value 1. These are all kept, and count as one.
    alpha : float, optional
        The weight of the low-rank term of "graph_filter". The default is 0.3.
    beta : float, optional
        How strongly "three_step_walk" discounts popular items, from 0 to 2. The default is 0.3.
    weighted : bool, default=True
        Whether to use the weights of the edges, and of `basket`.
    seed : int or None, default=0
        The seed for the start of the search for singular vectors. With None, a new one is drawn.
    progress : bool, default=False
        Whether to show progress bars on standard error.

    Returns
    -------
    TopLinks
        The links with their float64 scores and their ranks. They are grouped by user, best first.

    Raises
    ------
    TypeError
        If `b` is not a `BipartiteGraph`, or `basket` holds ids of another type than the items'.
    ValueError
        If an option is out of range or belongs to another method, if `nodes` or `candidates` names
        an unknown node, if both `nodes` and `basket` are given, or if a weight is negative.
    MemoryError
        If the computation would exceed the memory budget.

    See Also
    --------
    recall_at_k, ndcg_at_k : Measure the recommendations against held-out edges.

    References
    ----------
    Shen et al. (2021). How powerful is graph convolution for recommendation? CIKM.

    Paudel, Christoffel, Newell and Bernstein (2016). Updatable, accurate, diverse, and scalable
    recommendations for interactive applications. ACM TiiS 7.

    Examples
    --------
    >>> b = gg.BipartiteGraph.from_edges(["Ann", "Bob", "Bob", "Cy"], ["tea", "tea", "jam", "axe"])
    >>> gg.recommend(b, 5).ids().tolist()
    [['Ann', 'jam']]
    >>> gg.recommend(b, 5, basket=["jam"]).ids().tolist()
    [[0, 'tea']]
    """
    if not isinstance(b, BipartiteGraph):
        raise TypeError(
            "recommend takes a BipartiteGraph; read the graph with bipartite=True, or use "
            "top_links for a graph with one kind of node"
        )
    if nodes is not None and basket is not None:
        raise ValueError("nodes= and basket= are different users; pass only one of them")
    backend, xp, k = b.storage.backend, b.storage.xp, check_integer("k", k, minimum=1)
    options, seed = _checked_options(method, rank=rank, alpha=alpha, beta=beta), resolve_seed(seed)
    items, adjacency = (
        xp.sort(distinct_rows(b, "candidates", candidates, 1)),
        b.storage.adjacency(weighted),
    )
    backend.require_memory(
        _BYTES_PER_ENTRY * adjacency.n_entries, "recommending", "use fewer edges"
    )
    if basket is None:
        users = distinct_rows(b, "nodes", nodes, 0)
        histories = take_rows(adjacency.in_float64().matrix, users)
        question = Question(k, None if nodes is None else users)
    else:
        histories, newcomers = of_baskets(b, basket, bool(weighted))
        users, question = (
            backend.arange(newcomers.count, xp.int32),
            Question(k, None, False, newcomers),
        )
    size = room_for_links(backend, histories.n_rows, k, items.shape[0])
    best, ratings = (
        BestNodes.empty(backend, histories.n_rows, size, 0.0),
        Ratings(adjacency, b.n_left),
    )
    is_cold = SparseProduct(histories)(xp.astype(ratings.degrees > 0, xp.float64)) == 0
    is_simple = is_cold | (method == "popularity")

    simple = xp.nonzero(is_simple)[0]
    found = BestNodes.empty(backend, simple.shape[0], size, 0.0)
    fill_with_popular(take_rows(histories, simple), items, ratings.degrees, found)
    _store(best, simple, found)
    if (others := xp.nonzero(~is_simple)[0]).shape[0] and items.shape[0]:
        fitted = _fitted(ratings, method, options, items, seed, progress)
        _search(fitted, histories, others, best, progress)
    places, costs, ranks = listed(best, backend.arange(histories.n_rows, xp.int32))
    if not bool(xp.all(xp.isfinite(costs))):
        raise ValueError("the scores overflow float64; scale the weights down")
    rows = xp.stack([xp.take(users, places[:, 0]), places[:, 1]], axis=1)
    return TopLinks(rows, -costs, ranks, b.storage.index, question, xp.take(is_cold, places[:, 0]))


def _checked_options(method: str, **given: Any) -> dict[str, Any]:
    check_choice("method", method, METHODS)
    options = dict(METHODS[method])
    for name, value in given.items():
        if value is None:
            continue
        if name not in options:
            owner = next(each for each in METHODS if name in METHODS[each])
            raise ValueError(f"{name}= is an option of {owner}, and not of {method}; drop it")
        if name == "rank":
            options[name] = check_integer(name, value, minimum=1, maximum=_HIGHEST_RANK)
        else:
            options[name] = check_non_negative(name, value)
    if options.get("beta", 0) > _HIGHEST_BETA:
        raise ValueError(f"beta must be at most {_HIGHEST_BETA}, not {options['beta']:g}")
    return options


def _fitted(
    ratings: Ratings, method: str, options: dict[str, Any], items: Array, seed: int, progress: bool
) -> Filter:
    backend, first = ratings.backend, ratings.n_users
    wanted = is_among(backend, backend.arange(ratings.n_items, ratings.xp.int32) + first, items)
    if method == "three_step_walk":
        return Filter.of_walks(ratings, -1.0, -options["beta"], wanted, ratings.degrees[first:])
    if not options.get("alpha"):
        return Filter.of_walks(ratings, -0.5, -0.5, wanted, ratings.degrees[first:])
    rank = options["rank"] or ratings.default_rank()
    with progress_bar(progress, None, "factoring", " products") as advance:
        vectors = ratings.singular_vectors(rank - 1, seed, advance)
    return Filter.of_low_rank(ratings, vectors, options["alpha"], wanted)


def _search(fitted: Filter, histories: Csr, users: Array, best: BestNodes, progress: bool) -> None:
    """Fill the heaps of these rows of `histories`, a batch at a time."""
    backend, xp, count = histories.backend, histories.backend.xp, users.shape[0]
    if histories.weighted != fitted.walks.matrix.weighted:  # a basket need not be like the graph
        histories, matrix = (
            each
            if each.weighted
            else replace(each, values=xp.ones_like(each.indices, dtype=xp.float64))
            for each in (histories, fitted.walks.matrix)
        )
        fitted = replace(fitted, walks=replace(fitted.walks, matrix=matrix))
    row_bytes = _BYTES_PER_ENTRY * histories.mean_row_length + 12 * best.rows.shape[1]
    row_bytes += 8 * fitted.factors.vectors.shape[1] if fitted.factors else 0
    room = min(max(backend.best_tile, _BATCH_BYTES), backend.memory_budget() // 4)
    with progress_bar(progress, count, "recommending", " users") as advance:

        def attempt(part: slice) -> None:
            found = BestNodes.empty(backend, part.stop - part.start, best.rows.shape[1], 0.0)
            fitted.fill(take_rows(histories, users[part]), found, advance)
            _store(best, users[part], found)

        in_batches(attempt, count, max(1, room // row_bytes))


def _store(best: BestNodes, places: Array, found: BestNodes) -> None:
    put_rows(best.backend, best.costs, places, found.costs)
    put_rows(best.backend, best.rows, places, found.rows)
