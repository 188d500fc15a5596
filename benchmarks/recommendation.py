"""Recommendations and projections of two-sided graphs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_limits

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check, edge_ends, run_alone
from benchmarks.timing import race
from gpugraph.backend.threads import parallel_map

TOP, RANK, ALPHA = 20, 256, 0.3
LIGHTGCN_RECALL = 18.24
_METHODS = "graph_filter", "three_step_walk", "linear_filter", "popularity"
_USERS_PER_BLOCK = 256


def _gowalla(setting: Setting, part: str) -> Any:
    path = setting.folder("gowalla") / f"{part}.csv.gz"
    return gg.read_graph(path, bipartite=True, device=setting.device)


def _compile(setting: Setting) -> None:
    ends = np.random.default_rng(0).integers(600, size=(2, 5000))
    gg.recommend(gg.BipartiteGraph.from_edges(*ends, device=setting.device), TOP)


def _scipy_filter(ratings: Any) -> np.ndarray:
    """The best items of each user, with the dense work in float32 as in gpugraph."""
    r = sparse.csr_array(ratings, dtype=np.float32)
    left, right = (np.maximum(r.sum(axis=axis), 1) ** -0.5 for axis in (1, 0))
    n = (sparse.diags_array(left) @ r @ sparse.diags_array(right)).tocsr()
    v = svds(n, RANK, tol=1e-3, rng=0, return_singular_vectors="vh")[2]
    own, ends = r @ (right[:, None] * v.T), ALPHA * v / right
    similar = (n.T @ n).tocsr()

    def block(first: int) -> np.ndarray:
        rows = r[first : first + _USERS_PER_BLOCK]
        scores = (rows @ similar).toarray()
        scores += own[first : first + _USERS_PER_BLOCK] @ ends
        scores[rows.nonzero()] = -np.inf
        return np.argpartition(scores, -TOP, axis=1)[:, -TOP:].copy()

    with threadpool_limits(1):  # the blocks use the threads
        return np.concatenate(parallel_map(block, range(0, r.shape[0], _USERS_PER_BLOCK)))


def _als(ratings: Any, threads: int) -> np.ndarray:
    from implicit.cpu.als import AlternatingLeastSquares

    r = sparse.csr_matrix(ratings, dtype=np.float32)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(128, alpha=20, num_threads=threads, random_state=0)
        model.fit(r, show_progress=False)
    return model.recommend(np.arange(r.shape[0]), r, TOP)[0]


def _recall(b: Any, items: np.ndarray, test: Any) -> float:
    """In percent, from the columns of each user's items. It does not use `gg.recall_at_k`."""
    users, wanted = edge_ends(test)
    users = np.searchsorted(b.left_nodes, test.left_nodes[users])
    wanted = test.right_nodes[wanted - test.n_left]
    hits = (b.right_nodes[items][users] == wanted[:, None]).any(axis=1)
    counts = np.bincount(users)
    return 100 * float(np.mean(np.bincount(users, hits)[counts > 0] / counts[counts > 0]))


def recommendation_quality(setting: Setting) -> Iterator[Row]:
    b, test = (_gowalla(setting, part) for part in ("train", "test"))
    _compile(setting)
    for method in _METHODS:
        (ours,) = race(afresh(gg.recommend, b, TOP, method=method), repeats=1, warm_up=False)
        aim = LIGHTGCN_RECALL if method == "graph_filter" else None
        yield Row(f"{method}, Gowalla", ours.seconds, "s")
        yield Row(f"... recall@{TOP}", 100 * gg.recall_at_k(ours.result, test), "%", at_least=aim)
        yield Row(f"... NDCG@{TOP}", 100 * gg.ndcg_at_k(ours.result, test), "%")


def graph_filter(setting: Setting) -> Iterator[Row]:
    b, test = (_gowalla(setting, part) for part in ("train", "test"))
    ratings, job = b.to("cpu").to_biadjacency(), f"Fitting and the top {TOP}, Gowalla"
    _compile(setting)
    (ours,) = race(afresh(gg.recommend, b, TOP), repeats=2, warm_up=False)
    (theirs,) = race(partial(_scipy_filter, ratings), repeats=1, warm_up=False)
    recall = 100 * gg.recall_at_k(ours.result, test)
    check(abs(recall - _recall(b, theirs.result, test)) < 0.05, "the recalls differ")
    yield Row(job, ours.seconds, "s", "SciPy, the same formula", theirs.seconds, 5)
    (als,) = race(partial(_als, ratings, setting.threads), repeats=1, warm_up=False)
    yield Row(job, ours.seconds, "s", "implicit ALS", als.seconds)
    yield Row(f"... recall@{TOP}", recall, "%", "implicit ALS", _recall(b, als.result, test))
    path = str(setting.folder("gowalla") / "train.csv.gz")
    _, peak = run_alone(
        setting,
        f"b = gg.read_graph({path!r}, bipartite=True, device='cpu')",
        f"links = gg.recommend(b, {TOP})",
        f"len(links.scores) == {TOP} * b.n_left",
    )
    yield Row("... peak memory", peak, "GB", at_most=1)


def _top_cosines(ratings: Any, threads: int) -> Any:
    from sparse_dot_topn import sp_matmul_topn

    rows = sparse.csr_matrix(sparse.diags_array(np.diff(ratings.indptr) ** -0.5) @ ratings)
    return sp_matmul_topn(rows, rows.T.tocsr(), TOP + 1, n_threads=threads)  # with the row itself


def _project(b: Any, side: str) -> gg.Graph:
    return b.project(side, k=TOP)


def _against_topn(setting: Setting, name: str, b: Any, side: str, repeats: int) -> Row:
    ratings = b.to("cpu").to_biadjacency()
    ratings = ratings if side == "left" else ratings.T.tocsr()
    (ours,) = race(afresh(_project, b, side), repeats=3)
    peer = partial(_top_cosines, ratings, setting.threads)
    (theirs,) = race(peer, repeats=repeats, warm_up=False)
    sums = np.asarray(theirs.result.sum(axis=1)).ravel() - 1
    check(np.allclose(ours.result.to("cpu").to_sparse().sum(axis=1), sums), "the cosines differ")
    job = f"Projection with k = {TOP}, {name}"
    return Row(job, ours.seconds, "s", "sparse-dot-topn", theirs.seconds, 2)


def with_a_hub(users: int, device: str) -> Any:
    """Every user has the item 0, and up to three more. Each of those has about 30 users."""
    others = np.random.default_rng(0).integers(1, users // 10, size=(users, 3))
    items = np.column_stack([np.zeros(users, int), others]).ravel()
    return gg.BipartiteGraph.from_edges(np.repeat(np.arange(users), 4), items, device=device)


def projection(setting: Setting) -> Iterator[Row]:
    users = setting.size(50_000)  # the peer's time is quadratic in this
    b = with_a_hub(users, setting.device)
    yield _against_topn(setting, f"{users:,} users who share an item", b, "left", 1)
    users = setting.size(1_000_000)
    seconds, peak = run_alone(
        setting,
        "from benchmarks.recommendation import with_a_hub; "
        f"with_a_hub(300, 'cpu').project('left'); b = with_a_hub({users}, 'cpu')",
        f"g = b.project('left', k={TOP})",
        f"g.n_edges == {TOP * users}",
    )
    yield Row(f"Projection with k = {TOP}, {users:,} users who share an item", seconds, "s")
    yield Row("... peak memory", peak, "GB")
    b = _gowalla(setting, "train")
    for side, name in (("left", "users"), ("right", "places")):
        yield _against_topn(setting, f"Gowalla's {name}", b, side, 3)


def gpu_recommendations(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(17)
    b = gg.BipartiteGraph.from_edges(*edge_ends(g), device=setting.device)
    _compile(setting)
    (ours,) = race(afresh(gg.recommend, b, TOP), repeats=2, warm_up=False)
    (theirs,) = race(afresh(gg.recommend, b.to("cpu"), TOP), repeats=1, warm_up=False)
    mine, other = (float(gg.to_numpy(each.result.scores).sum()) for each in (ours, theirs))
    check(abs(mine - other) <= 1e-2 * other, "the scores differ")
    job = f"Fitting and the top {TOP}, {name} as two sides"
    yield Row(job, ours.seconds, "s", "gpugraph on the CPU", theirs.seconds)
