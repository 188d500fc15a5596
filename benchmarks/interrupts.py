"""How soon each long job answers Ctrl-C: a real SIGINT, sent to a process of its own."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, check

_DELAYS = (0.3, 1.0, 2.5)  # seconds into a job, so as to meet several of its phases
_LONGEST_WAIT = 1.0
_IDLE_SECONDS = 0.2
_SMALL = 10  # halvings of the sizes, for the run that compiles the kernels

Job = Callable[[], Any]


class Inputs:
    def __init__(self, shrink: int) -> None:
        self.shrink, self.random = shrink, np.random.default_rng(0)
        self.folder = tempfile.TemporaryDirectory()

    def size(self, stated: int, least: int = 100) -> int:
        return max(stated >> self.shrink, least)

    def scale(self, stated: int) -> int:
        return max(stated - self.shrink, 8)

    def rmat(self, scale: int) -> gg.Graph:
        return gg.rmat(self.scale(scale), seed=0)

    def grid(self, side: int = 1000) -> gg.Graph:
        return gg.grid_graph(*[max(int(side / 2 ** (self.shrink / 2)), 10)] * 2)

    def roads(self) -> gg.Graph:
        ends = self.grid().storage.edge_rows()[:2]
        return gg.Graph.from_edges(*ends, 1 + self.random.random(len(ends[0])))

    def dense(self, n: int) -> gg.Graph:
        return gg.stochastic_block_model([self.size(n, 30)], [[0.9]], seed=0)

    def two_sided(self, scale: int) -> gg.BipartiteGraph:
        return gg.BipartiteGraph.from_edges(*self.rmat(scale).storage.edge_rows()[:2])

    def pairs(self, g: gg.Graph, count: int) -> tuple[gg.Graph, np.ndarray]:
        return g, self.random.integers(g.n_nodes, size=(self.size(count), 2))

    def points(self, n: int, columns: int) -> np.ndarray:
        return self.random.normal(size=(self.size(n), min(columns, self.size(columns, 20))))

    def sheet(self, n: int) -> np.ndarray:
        flat = self.random.random((self.size(n), 2))
        return np.column_stack([flat, np.sin(3 * flat[:, 0])])

    def batch(self, graphs: int, side: int) -> gg.GraphBatch:
        side = 4 if self.shrink >= _SMALL else side
        grids = [gg.grid_graph(side, side + i) for i in range(4)]
        return gg.GraphBatch(grids * self.size(graphs // 4, 2))


def _building(x: Inputs) -> Job:
    return partial(gg.Graph.from_edges, *x.random.integers(1 << 22, size=(2, x.size(1 << 25))))


def _by_vectors(x: Inputs) -> Job:
    g = x.rmat(17)
    return partial(gg.top_links, g, 10, score=x.random.normal(size=(g.n_nodes, 128)))


def _network(x: Inputs) -> Job:
    g = x.rmat(18)
    data = x.random.normal(size=(g.n_nodes, 64)), x.random.integers(5, size=g.n_nodes)
    return partial(gg.gnn.GCN().fit, g, *data)


def _writing(name: str, x: Inputs) -> Job:
    return partial(gg.write_graph, x.rmat(20), Path(x.folder.name, name), allow_loss=True)


def _reading(name: str, x: Inputs) -> Job:
    _writing(name, x)()
    return partial(gg.read_graph, Path(x.folder.name, name))


JOBS: dict[str, Callable[[Inputs], Job]] = {
    "writing .csv.gz": partial(_writing, "edges.csv.gz"),
    "writing .parquet": partial(_writing, "edges.parquet"),
    "reading .csv.zst": partial(_reading, "edges.csv.zst"),
    "reading .parquet": partial(_reading, "edges.parquet"),
    "generating rmat22": lambda x: partial(x.rmat, 22),
    "generating a block model": lambda x: partial(x.dense, 8000),
    "building a graph": _building,
    "PageRank": lambda x: partial(gg.pagerank, x.rmat(20), alpha=0.99),
    "eigenvector centrality": lambda x: partial(gg.eigenvector_centrality, x.grid()),
    "closeness, grid": lambda x: partial(gg.closeness_centrality, x.grid()),
    "closeness, rmat": lambda x: partial(gg.closeness_centrality, x.rmat(20)),
    "closeness by length": lambda x: partial(gg.closeness_centrality, x.roads(), weighted=True),
    "betweenness": lambda x: partial(gg.betweenness_centrality, x.rmat(20)),
    "betweenness by length": lambda x: partial(gg.betweenness_centrality, x.roads(), weighted=True),
    "distances": lambda x: partial(gg.shortest_path_lengths, x.grid(), range(100)),
    "edge betweenness": lambda x: partial(gg.edge_betweenness_centrality, x.rmat(19)),
    "truss": lambda x: partial(gg.k_truss, x.rmat(19), 30),
    "layout": lambda x: partial(gg.layout, x.rmat(18)),
    "Leiden": lambda x: partial(gg.leiden, x.rmat(20)),
    "triangles": lambda x: partial(gg.triangles, x.dense(4000)),
    "4-node graphlets": lambda x: partial(gg.graphlet_degrees, x.rmat(19)),
    "5-node graphlets, rmat": lambda x: partial(gg.graphlet_degrees, x.rmat(16), size=5),
    "5-node graphlets, dense": lambda x: partial(gg.graphlet_degrees, x.dense(800), size=5),
    "local link scores": lambda x: partial(gg.adamic_adar, *x.pairs(x.dense(3000), 1 << 22)),
    "pair distances": lambda x: partial(gg.pair_distance, *x.pairs(x.grid(), 10_000)),
    "Katz index": lambda x: partial(gg.katz_index, *x.pairs(x.rmat(18), 10_000)),
    "top links, local": lambda x: partial(gg.top_links, x.rmat(19), 10),
    "top links, vectors": _by_vectors,
    "walk counts": lambda x: partial(gg.walk_counts, *x.pairs(x.rmat(18), 100_000), 4),
    "recommending": lambda x: partial(gg.recommend, x.two_sided(17), 10),
    "projecting": lambda x: partial(x.two_sided(19).project, "left"),
    "FastRP": lambda x: partial(gg.fastrp, x.rmat(18)),
    "splitting edges": lambda x: partial(gg.split_edges, x.rmat(20)),
    "biased walks": lambda x: partial(gg.random_walks, x.rmat(16), p=1e3, q=1e3),
    "node2vec": lambda x: partial(gg.node2vec, x.rmat(17)),
    "LINE": lambda x: partial(gg.line, x.rmat(17)),
    "ProNE": lambda x: partial(gg.prone, x.rmat(18)),
    "NetMF": lambda x: partial(gg.netmf, x.rmat(13), dim=16),
    "Laplacian eigenpairs": lambda x: partial(gg.laplacian_eigenpairs, x.grid(), 8),
    "k-means": lambda x: partial(gg.kmeans, x.points(500_000, 64), 50),
    "nearest neighbours": lambda x: partial(gg.knn_graph, x.points(200_000, 64), 10),
    "approximate neighbours": lambda x: partial(
        gg.nearest_neighbors, x.points(300_000, 64), 10, exact=False
    ),
    "UMAP": lambda x: partial(gg.manifold.UMAP().fit, x.rmat(18)),
    "t-SNE": lambda x: partial(gg.manifold.TSNE().fit, x.points(20_000, 10)),
    "ISOMAP": lambda x: partial(gg.manifold.Isomap().fit, x.sheet(10_000)),
    "LLE": lambda x: partial(gg.manifold.LocallyLinearEmbedding().fit, x.sheet(200_000)),
    "PCA": lambda x: partial(gg.manifold.PCA().fit, x.points(20_000, 3000)),
    "subtree kernel": lambda x: partial(
        gg.compare.WeisfeilerLehmanKernel().fit_transform, x.batch(8000, 20)
    ),
    "path kernel": lambda x: partial(
        gg.compare.ShortestPathKernel().fit_transform, x.batch(400, 40)
    ),
    "walk kernel": lambda x: partial(
        gg.compare.RandomWalkKernel().fit_transform, x.batch(1000, 10)
    ),
    "GCN": _network,
}


def _serve(name: str, threads: int, shrink: int) -> None:
    """The child's side: for each delay, repeat the job until it is interrupted."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    gg.config(threads=threads)
    small, large = Inputs(_SMALL), Inputs(shrink)  # which keep their folders
    JOBS[name](small)()
    job = JOBS[name](large)
    for _ in _DELAYS:
        try:
            print(flush=True)
            while True:
                job()
        except KeyboardInterrupt:
            seen = time.time()
        time.sleep(_IDLE_SECONDS)  # BLAS's threads spin for a moment
        before = time.process_time()
        time.sleep(_IDLE_SECONDS)
        print(seen, time.process_time() - before, flush=True)


def longest_wait(name: str, threads: int, shrink: int) -> float:
    command = [sys.executable, "-m", __spec__.name, name, str(threads), str(shrink)]
    waits = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        for delay in _DELAYS:
            check(bool(child.stdout.readline()), f"{name} did not start")
            time.sleep(delay)
            sent = time.time()
            child.send_signal(signal.SIGINT)
            seen, busy = map(float, child.stdout.readline().split())
            check(busy < _IDLE_SECONDS / 10, f"{name} went on working after Ctrl-C")
            waits.append(seen - sent)
    return max(waits)


def ctrl_c(setting: Setting) -> Iterator[Row]:
    for name in JOBS:
        wait = longest_wait(name, setting.threads, setting.shrink)
        yield Row(f"Ctrl-C in {name}", 1e3 * wait, "ms", at_most=1e3 * _LONGEST_WAIT)


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
