"""gpugraph against cuGraph and cuML on the same GPU, if they are installed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks import workloads
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check, check_close
from benchmarks.structure import SOURCES, linked_sample
from benchmarks.timing import race
from gpugraph.backend import backend_named, move
from gpugraph.bench.rapids import CUGRAPH, CUML

_TARGET = 1.5


def _column(frame: Any, name: str) -> np.ndarray:
    return frame.sort_values("vertex")[name].to_numpy()


def _same_hops(ours: np.ndarray, frame: Any) -> None:
    hops = _column(frame, "distance")
    check(np.array_equal(ours, np.where(hops < len(hops), hops, np.inf)), "the hops differ")


def _same_parts(ours: np.ndarray, frame: Any) -> None:
    labels = _column(frame, "labels")
    pairs = np.unique(ours.astype(np.int64) << 32 | labels)
    check(len(pairs) == len(np.unique(labels)) == ours.max() + 1, "the components differ")


def _close(name: str, bound: float, ours: np.ndarray, frame: Any) -> None:
    check_close(ours, _column(frame, name), bound, order=1)


def _as_modular(g: gg.Graph, ours: np.ndarray, result: Any) -> None:
    check(float(gg.modularity(g, ours)) > result[1] - 0.01, "our modularity is lower")


def gpu_cugraph(setting: Setting) -> Iterator[Row]:
    import cugraph  # noqa: F401 (skips the job before a graph is drawn)

    name, g = setting.rmat(22)
    sources, on_host = linked_sample(g, SOURCES), g.to("cpu")
    jobs: list[tuple[str, str, Callable[..., Any], Any, Callable[[np.ndarray, Any], None]]] = [
        ("PageRank", "pagerank", gg.pagerank, None, partial(_close, "pagerank", 1e-6)),
        ("One BFS", "bfs", gg.shortest_path_lengths, sources[:1], lambda x, y: _same_hops(x[0], y)),
        ("Components", "components", gg.connected_components, None, _same_parts),
        ("Triangles", "triangles", gg.triangles, None, partial(_close, "counts", 0)),
        (
            f"Betweenness, {len(sources)} sources",
            "betweenness",
            gg.betweenness_centrality,
            sources,
            partial(_close, "betweenness_centrality", 1e-3),
        ),
        ("Leiden", "leiden", gg.leiden, None, partial(_as_modular, on_host)),
    ]
    for job, key, function, ids, compare in jobs:
        given = {} if ids is None else {"sources": ids}
        ours, theirs = race(
            afresh(function, g, **given), CUGRAPH[key](on_host, *given.values()), repeats=3
        )
        compare(gg.to_numpy(ours.result), theirs.result)
        yield Row(
            f"{job}, {name}", 1e3 * ours.seconds, "ms", "cuGraph", 1e3 * theirs.seconds, _TARGET
        )


def gpu_cuml(setting: Setting) -> Iterator[Row]:
    import cuml  # noqa: F401 (skips the job before the points are drawn)

    for key, model, count in [
        ("tsne", gg.manifold.TSNE, 100_000),
        ("umap", gg.manifold.UMAP, 1_000_000),
    ]:
        x = workloads.cells(setting.size(count))
        there, some = move(x, backend_named(setting.device)), slice(0, 2000)
        ours, theirs = race(partial(model().fit_transform, there), CUML[key](x), repeats=2)
        job = f"{model.__name__}, {len(x):,} x 50"
        yield Row(job, ours.seconds, "s", "cuML", theirs.seconds, _TARGET)
        trust = [
            100 * float(gg.manifold.trustworthiness(x[some], gg.to_numpy(each.result)[some]))
            for each in (ours, theirs)
        ]
        yield Row("... trustworthiness", trust[0], "%", "cuML", trust[1], at_least=trust[1] - 1)
