"""A graph whose rows lie on several workers."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, backend_named, move
from gpugraph.backend.arguments import check_choice
from gpugraph.distributed import blocks, copies
from gpugraph.distributed.adjacency import SplitAdjacency, not_local
from gpugraph.distributed.workers import Held, Workers
from gpugraph.graph.adjacency import Adjacency
from gpugraph.graph.core import Graph, check_graph
from gpugraph.graph.ids import NodeIndex
from gpugraph.kernels.csr import Csr

ON_BLOCKS = (
    "pagerank",
    "eigenvector_centrality",
    "katz_centrality",
    "degree",
    "connected_components",
    "laplacian_eigenpairs",
    "spectral_clustering",
    "cut",
    "ratio_cut",
    "normalized_cut",
)
ON_COPIES = (
    "betweenness_centrality",
    "closeness_centrality",
    "harmonic_centrality",
    "mean_distance",
    "random_walks",
    "top_links",
)
_NEED_NO_EDGES = ("index_of", "ids_of", "to_frame", "read_nodes", "parse_nodes")
_ADMITTED = {*ON_BLOCKS, *ON_COPIES, *_NEED_NO_EDGES, "node_features", "feature_columns"}


class SplitGraph(Graph):
    """The ids and all per-node arrays stay with the caller, on the CPU."""

    __slots__ = ("_blocks", "_copies", "_entries", "_runs", "_weighted")

    def __init__(
        self,
        index: NodeIndex,
        held: Held,
        runs: list[slice],
        n_edges: int,
        directed: bool,
        dtype: np.dtype,
    ) -> None:
        self._index, self._blocks, self._runs, self._n_edges = index, held, runs, n_edges
        self._directed, self._dtype, self._views = directed, dtype, {}
        self._copies: Held | None = None
        facts = held.ask(attrgetter("n_edges", "weighted"))
        self._entries, self._weighted = [count for count, _ in facts], facts[0][1]

    @property
    def weighted(self) -> bool:
        return self._weighted

    def to(self, device: str) -> Graph:
        """The whole graph, in this process."""
        backend, weights = backend_named(device), self.dtype if self.weighted else None
        size = 2 * blocks.matrix_bytes(self.n_nodes, sum(self._entries), weights)
        HOST.require_memory(size, "gathering the graph", "leave it on the workers")
        runs = self._blocks.ask_each(blocks.run_of_block, [(rows,) for rows in self._runs])
        matrix = blocks.join_runs(runs, sum(self._entries), weights)
        g = Graph._of(self._index, matrix, self.n_edges, self.directed, self.dtype)
        return g.to(backend.name)

    @property
    def _place(self) -> str:
        return str(self._blocks.workers)

    @property
    def _matrix(self) -> Csr:  # type: ignore[override]
        raise not_local("this job")

    def _admit(self, taker: str) -> None:
        if taker not in _ADMITTED:
            raise not_local(taker)

    def _adjacency(self, weighted: bool = True) -> Adjacency:
        check_choice("weighted", weighted, (False, True))
        weighted = weighted and self.weighted
        if weighted not in self._views:
            terms = self._blocks.derive(Graph._adjacency, weighted)
            self._views[weighted] = SplitAdjacency(terms, self._runs, self._real, not self.directed)
        return self._views[weighted]

    def _over_sources(
        self, task: Callable[..., Any], sources: Array, advance: Callable[[int], object]
    ) -> Iterable[tuple[Array, ...]]:
        if self._copies is None:
            entries = sum(self._entries)
            self._copies = copies.copy_to_workers(self, self._blocks, self._runs, entries)
        return copies.over_sources(self._copies, task, sources, advance)


def partition(g: Graph, client: Any = None, *, device: str | None = None) -> Graph:
    """Split `g` into a block of rows for each worker, with about as many edges in each.

    The result is a graph for the functions that docs/distributed.md lists. They return NumPy
    arrays, and `to("cpu")` gathers it again. The workers hold it until it is deleted.

    Parameters
    ----------
    client
        A `distributed.Client` or a scheduler's address. By default, or with "local", worker
        processes on this machine: two, or one for each GPU.
    device
        Where each worker keeps its block: "cpu", or "cuda" for its own GPU. By default as `g`.

    Examples
    --------
    >>> split = gg.distributed.partition(gg.grid_graph(1, 3))
    >>> split
    <Graph: 3 nodes, 2 edges, undirected, unweighted, float64 on 2 workers (cpu)>
    >>> gg.pagerank(split).round(3)
    array([0.257, 0.486, 0.257])
    """
    check_graph("partition", g)
    workers = Workers(client, device or g.device.partition(":")[0])
    with g._backend.active():
        index, offsets = g._index.to(HOST), move(g._matrix.offsets, HOST)
        runs = blocks.balanced_runs(offsets, workers.count)
        weights = g.dtype if g.weighted else None
        counts = [int(offsets[rows.stop] - offsets[rows.start]) for rows in runs]
        sizes = [(blocks.matrix_bytes(g.n_nodes, count, weights),) for count in counts]
        workers.call(None, blocks.require_room_for_block, sizes)
        given = [(index.ids, rows, blocks.take_run(g._matrix, rows), g.dtype) for rows in runs]
        held = workers.create(blocks.make_block, given)
    return SplitGraph(index, held, runs, g.n_edges, g.directed, g.dtype)
