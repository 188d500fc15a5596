"""Approximate neighbours, UMAP, and the whole way from points to clusters and a map."""

import gzip
import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

import gpugraph as gg
from benchmarks import workloads
from benchmarks.report import Row
from benchmarks.setting import Setting, Skipped, check, run_alone
from benchmarks.timing import race
from gpugraph.backend import backend_named, move

_K, _CHECKED, _LEAST_RECALL, _WARM_UP = 15, 1000, 0.97, 5000
_FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def _fashion(setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    if not _FASHION.is_dir():
        raise Skipped("it needs Fashion-MNIST: set FASHION_MNIST to the folder of its four files")

    def read(kind: str, header: int) -> np.ndarray:
        files = (_FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return np.frombuffer(
            b"".join(gzip.decompress(f.read_bytes())[header:] for f in files), "u1"
        )

    n = setting.size(70_000)
    return read("images-idx3", 16).reshape(-1, 784)[:n].astype(np.float32), read("labels-idx1", 8)[
        :n
    ]


def _recall_meter(x: np.ndarray, metric: str) -> Callable[[np.ndarray], float]:
    """Scores the rows of a random sample, whose true distances come from scikit-learn."""
    from sklearn.neighbors import NearestNeighbors

    sample = np.random.default_rng(1).choice(len(x), min(_CHECKED, len(x)), replace=False)
    unit = x / np.linalg.norm(x, axis=1, keepdims=True) if metric == "cosine" else x
    truth = NearestNeighbors(n_neighbors=_K + 1, algorithm="brute").fit(unit)
    last = truth.kneighbors(unit[sample])[0][:, -1] * (1 + 1e-5)

    def recall(rows: np.ndarray) -> float:
        hits = 0
        for point, limit in zip(sample, last, strict=True):
            others = rows[point][rows[point] != point][:_K]
            hits += int(np.sum(cdist(unit[[point]], unit[others]) <= limit))
        return hits / (_K * len(sample))

    return recall


def _pynndescent(setting: Setting, x: np.ndarray, metric: str, kept: int) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(
        x, metric, n_neighbors=kept, random_state=0, n_jobs=setting.threads
    ).neighbor_graph[0]


def _rinnd(setting: Setting, x: np.ndarray, metric: str, kept: int) -> np.ndarray:
    from rinnd import RINND

    options = {"random_state": 0, "graph_only": True, "n_jobs": setting.threads}
    return RINND(x, metric, n_neighbors=kept, **options).neighbor_graph[0]


def _hnsw(setting: Setting, x: np.ndarray, metric: str, kept: int) -> np.ndarray:
    import faiss

    faiss.omp_set_num_threads(setting.threads)
    x = x / np.linalg.norm(x, axis=1, keepdims=True) if metric == "cosine" else x
    index = faiss.IndexHNSWFlat(x.shape[1], 16)
    index.hnsw.efSearch = kept
    index.add(x)
    return index.search(x, _K + 1)[1]


def _against_peers(
    setting: Setting, job: str, x: np.ndarray, metric: str, efforts: dict[Any, int], repeats: int
) -> Iterator[Row]:
    """Each peer's effort is about the least at which it reaches our recall."""
    recall = _recall_meter(x, metric)
    calls = [lambda x: gg.nearest_neighbors(x, _K, metric=metric, exact=False).rows]
    calls += [partial(peer, setting, metric=metric, kept=kept) for peer, kept in efforts.items()]
    for call in calls:
        call(x[:_WARM_UP])
    ours, *others = race(*(partial(call, x) for call in calls), repeats=repeats, warm_up=False)
    yield Row(f"{job}: recall", 100 * recall(ours.result), "%", at_least=100 * _LEAST_RECALL)
    for peer, theirs in zip(efforts, others, strict=True):
        name = f"{peer.__name__[1:]}, recall {100 * recall(theirs.result):.1f}%"
        yield Row(job, ours.seconds, "s", name, theirs.seconds, 1.5)


def fashion_neighbours(setting: Setting) -> Iterator[Row]:
    efforts = {_pynndescent: 16, _rinnd: 24, _hnsw: 20}
    x = _fashion(setting)[0]
    yield from _against_peers(setting, "15 neighbours, Fashion-MNIST", x, "euclidean", efforts, 2)


def million_neighbours(setting: Setting) -> Iterator[Row]:
    x, efforts = workloads.cells(setting.size(1_000_000)), {_pynndescent: 24, _rinnd: 28, _hnsw: 40}
    job = f"15 neighbours by cosine, {len(x):,} x 50"
    yield from _against_peers(setting, job, x, "cosine", efforts, 1)


def umap(setting: Setting) -> Iterator[Row]:
    """umap-learn's default layout uses one thread when seeded. Its newer one uses all."""
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from umap import UMAP

    x, y = _fashion(setting)
    names = ["umap-learn, compatibility_layout=False", "umap-learn, default"]
    models: list[Any] = [
        gg.manifold.UMAP(exact=False),
        *(UMAP(random_state=0, compatibility_layout=old) for old in (False, True)),
    ]
    with warnings.catch_warnings(action="ignore"):
        for model in models:
            model.set_params(n_epochs=11).fit(x[:_WARM_UP]).set_params(n_epochs=None)
        ours, *others = race(
            *(partial(m.fit_transform, x) for m in models), repeats=1, warm_up=False
        )
    for name, theirs in zip(names, others, strict=True):
        yield Row("UMAP, Fashion-MNIST", ours.seconds, "s", name, theirs.seconds, 4)
    measures = {
        "accuracy of 100 neighbours": lambda z: cross_val_score(
            KNeighborsClassifier(100), z, y, cv=10
        ).mean(),
        "trustworthiness": lambda z: gg.manifold.trustworthiness(x, z, n_neighbors=_K, sample=2000),
    }
    for measure, score in measures.items():
        mine = 100 * score(ours.result)
        for name, theirs in zip(names, others, strict=True):
            peer = 100 * score(theirs.result)
            yield Row(f"... {measure}", mine, "%", name, peer, at_least=peer - 1)


def analyse(x: Any) -> tuple[Any, Any]:
    g = gg.knn_graph(x, _K - 1, mode="fuzzy", exact=False)
    return gg.leiden(g), gg.manifold.UMAP().fit_transform(g)


def _scanpy(x: np.ndarray) -> Any:
    import scanpy
    from pynndescent import PyNNDescentTransformer
    from scipy.sparse import csr_matrix

    class Search(PyNNDescentTransformer):
        """scanpy's default search. scanpy 1.11 cannot read the array that pynndescent 0.8 gives."""

        def fit_transform(self, x: np.ndarray) -> Any:
            return csr_matrix(super().fit_transform(x))

    effort = {"n_trees": min(64, 5 + round(len(x) ** 0.5 / 20)), "n_iters": round(np.log2(len(x)))}
    search = Search(n_neighbors=_K, random_state=0, n_jobs=-1, **effort)
    with warnings.catch_warnings(action="ignore"):
        data = scanpy.AnnData(obsm={"X_pca": x}, shape=(len(x), 0))
        scanpy.pp.neighbors(data, use_rep="X_pca", transformer=search)
        scanpy.tl.leiden(data, flavor="igraph", n_iterations=2, directed=False)
        scanpy.tl.umap(data)
    return data.obs["leiden"].cat.codes


def cells(setting: Setting) -> Iterator[Row]:
    from sklearn.metrics import adjusted_rand_score

    x = workloads.cells(setting.size(100_000))
    analyse(x[:_WARM_UP]), _scanpy(x[: 2 * _WARM_UP])
    ours, theirs = race(partial(analyse, x), partial(_scanpy, x), repeats=1, warm_up=False)
    check(adjusted_rand_score(ours.result[0], theirs.result) > 0.95, "the clusters differ")
    job = f"Neighbours, Leiden and UMAP, {len(x):,} x 50"
    yield Row(job, ours.seconds, "s", "scanpy", theirs.seconds, 5)


def cells_at_scale(setting: Setting) -> Iterator[Row]:
    def alone(n: int) -> tuple[float, float]:
        prepare = (
            "from benchmarks.neighbours import analyse; from benchmarks.workloads import cells; "
            f"x = cells({setting.size(n)}); analyse(x[:{_WARM_UP}])"
        )
        return run_alone(setting, prepare, "labels, z = analyse(x)", "np.isfinite(z).all()")

    before, (seconds, peak), after = map(alone, (100_000, 1_000_000, 100_000))
    yield Row("Neighbours, Leiden and UMAP, 1,000,000 x 50", seconds, "s")
    yield Row(
        "... over the time for 100,000", 2 * seconds / (before[0] + after[0]), "x", at_most=13
    )
    yield Row("... peak memory", peak, "GB", at_most=4)


def gpu_cells(setting: Setting) -> Iterator[Row]:
    x = workloads.cells(setting.size(1_000_000))
    there, few = move(x, backend_named(setting.device)), len(x) // 20 + 300
    found, expected = (gg.nearest_neighbors(each[:few], _K, exact=False) for each in (there, x))
    check(np.array_equal(gg.to_numpy(found.rows), expected.rows), "the neighbours differ")
    (ours,) = race(partial(analyse, there), repeats=1)
    check(np.isfinite(gg.to_numpy(ours.result[1])).all(), "the map is not finite")
    yield Row(f"Neighbours, Leiden and UMAP, {len(x):,} x 50", ours.seconds, "s", at_most=10)
