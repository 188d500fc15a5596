"""Five kernels of the GAP benchmark suite, built from the checkout that GAP_CHECKOUT names."""

import ctypes
import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, Skipped, afresh, check, check_close
from benchmarks.timing import race

_SEARCHES, _SOURCES = 8, 16
_WORST, _MEAN = 0.9, 2


class _Kernel:
    """One of the suite's kernels, as a shared library that holds its own copy of a graph."""

    def __init__(self, setting: Setting, name: str) -> None:
        if not (checkout := os.environ.get("GAP_CHECKOUT")):
            raise Skipped("set GAP_CHECKOUT to a checkout of the GAP benchmark suite")
        library, driver = setting.scratch / f"{name}.so", Path(__file__).with_name("gap_driver.cc")
        options = ["-std=c++11", "-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        macros = [f'-DSOURCE="{Path(checkout).resolve()}/src/{name}.cc"', f"-DKERNEL_{name}"]
        subprocess.run(["g++", *options, *macros, driver, "-o", library], check=True)
        self._library, self._threads = ctypes.CDLL(str(library)), setting.threads

    def load(self, g: gg.Graph) -> None:
        matrix, self._n = g.to("cpu").to_sparse(), g.n_nodes
        arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        self._library.load(self._threads, ctypes.c_int64(self._n), *(a.ctypes for a in arrays))

    def sources(self, count: int) -> np.ndarray:
        self._library.pick(count, (sources := np.empty(count, np.int32)).ctypes)
        return sources

    def call(self, argument: int = 0) -> Callable[[], Any]:
        return partial(self._library.run, ctypes.c_int64(argument), None)

    def result(self, argument: int = 0) -> np.ndarray:
        self._library.run(ctypes.c_int64(argument), (out := np.zeros(self._n)).ctypes)
        return out


def _pagerank(g: gg.Graph, gap: _Kernel) -> list[float]:
    ours, theirs = race(afresh(gg.pagerank, g), gap.call(), repeats=3)
    check_close(ours.result, gap.result(), 1e-5, order=1)  # the suite adds up in float32
    return [ours.seconds, theirs.seconds]


def _search(g: gg.Graph, gap: _Kernel) -> list[float]:
    times = []
    for source in gap.sources(_SEARCHES).tolist():
        timed = race(afresh(gg.shortest_path_lengths, g, g.nodes[source]), gap.call(source))
        hops, parents = gg.to_numpy(timed[0].result), gap.result(source).astype(int)
        check((np.isfinite(hops) == (parents >= 0)).all(), "the reached nodes differ")
        inner = np.isfinite(hops) & (hops > 0)
        check((hops[inner] == hops[parents[inner]] + 1).all(), "the hops differ")
        times.append([each.seconds for each in timed])
    return np.mean(times, axis=0).tolist()


def _components(g: gg.Graph, gap: _Kernel) -> list[float]:
    ours, theirs = race(afresh(gg.connected_components, g), gap.call())
    labels = np.unique(gap.result(), return_inverse=True)[1]
    check(np.array_equal(gg.to_numpy(ours.result), labels), "the components differ")
    return [ours.seconds, theirs.seconds]


def _triangles(g: gg.Graph, gap: _Kernel) -> list[float]:
    total = gap.result()[0]
    repeats = 1 if total > 1e8 else 5
    ours, theirs = race(afresh(gg.triangles, g), gap.call(), repeats=repeats, warm_up=False)
    check(int(ours.result.sum()) == 3 * total, "the counts differ")
    return [ours.seconds, theirs.seconds]


def _betweenness(g: gg.Graph, gap: _Kernel) -> list[float]:
    rows = gap.sources(_SOURCES)
    call = afresh(gg.betweenness_centrality, g, sources=g.ids_of(rows))
    ours, theirs = race(call, gap.call(_SOURCES), repeats=2)
    # The suite credits a source with its own paths, and its counts overflow on a large grid.
    if np.isfinite(scores := np.delete(gap.result(_SOURCES), rows)).all():
        check_close(np.delete(gg.to_numpy(ours.result), rows), scores, 1e-3)
    else:
        hops = gg.to_numpy(gg.shortest_path_lengths(g, g.ids_of(rows)))
        inner = np.sum(hops[np.isfinite(hops) & (hops > 0)] - 1)
        total = float(ours.result.sum()) * (g.n_nodes - 1) * (g.n_nodes - 2)
        check(abs(total / inner - 1) < 1e-9, "the scores do not add up to the paths' inner nodes")
    return [ours.seconds, theirs.seconds]


_JOBS = {
    "pr": ("PageRank", _pagerank),
    "bfs": ("One BFS", _search),
    "cc": ("Components", _components),
    "tc": ("Triangles", _triangles),
    "bc": (f"Betweenness, {_SOURCES} sources", _betweenness),
}


def gap_suite(setting: Setting) -> Iterator[Row]:
    kernels = {name: _Kernel(setting, name) for name in _JOBS}
    side, ratios = setting.size(1000), []
    graphs = [
        setting.rmat(20),
        ("com-DBLP", setting.real_graph("com-DBLP")),
        (f"{side} x {side} grid", gg.grid_graph(side, side, device=setting.device)),
    ]
    for kernel, (job, measure) in _JOBS.items():
        for name, g in graphs:
            kernels[kernel].load(g)
            ours, theirs = measure(g, kernels[kernel])
            ratios.append(theirs / ours)
            yield Row(f"{job}, {name}", 1e3 * ours, "ms", "GAP", 1e3 * theirs, _WORST)
    yield Row("Geometric mean of the ratios to GAP", geometric_mean(ratios), "x", at_least=_MEAN)
