"""`partition`, and the storage of a graph whose rows are split over Dask workers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, move
from gpugraph.distributed import blocks, copies
from gpugraph.distributed.adjacency import SplitAdjacency
from gpugraph.distributed.arrays import Layout, gathered
from gpugraph.distributed.backend import SplitBackend
from gpugraph.distributed.labels import SplitPropagation
from gpugraph.distributed.store import Given, Step
from gpugraph.distributed.workers import ByRank, Held, Workers
from gpugraph.graph import Adjacency, Graph, Storage, require
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.storage import NotLocalError
from gpugraph.kernels.csr import Csr
from gpugraph.linalg import ConvergenceError, Solution


class SplitStorage(Storage):
    """The storage of a split graph, with one block of rows on each worker.

    The ids stay with the caller, and results come to it, on the CPU.
    """

    is_split = True

    def __init__(
        self,
        index: NodeIndex,
        held: Held,
        runs: list[slice],
        n_edges: int,
        directed: bool,
        dtype: np.dtype,
    ) -> None:
        super().__init__(index, None, n_edges, directed, dtype)
        self.blocks, self._runs, self.place = held, runs, str(held.workers.seats)
        self.layout, self._depth = Layout(held.workers, runs), 0
        self._receiver: Callable[[Any], Any] | None = None
        self._copies: Held | None = None
        facts = held.ask(attrgetter("n_edges", "weighted"))
        self.entries, self.weighted = [count for count, _ in facts], facts[0][1]

    @property
    def matrix(self) -> Csr:  # type: ignore[override]
        raise NotLocalError.of("this job")

    def to(self, backend: Backend) -> Storage:
        """Gather the whole graph in this process."""
        weights = self.dtype if self.weighted else None
        size = 2 * blocks.matrix_bytes(self.index.count, sum(self.entries), weights)
        HOST.require_memory(size, "gathering the graph", "leave it on the workers")
        runs = self.blocks.ask_each(blocks.run_of_block, [(rows,) for rows in self._runs])
        matrix = blocks.join_runs(runs, sum(self.entries), weights)
        return Storage(self.index, matrix, self.n_edges, self.directed, self.dtype).to(backend)

    def _new_adjacency(self, weighted: bool) -> Adjacency:
        terms = self.blocks.derive(_adjacency_of, weighted)
        return SplitAdjacency(terms, SplitBackend(self.layout), self.real, not self.directed)

    def run(self, algorithm: Callable[[], Any]) -> Any:
        workers = self.layout.workers
        with workers.lock:
            self._depth += 1
            try:
                if self._depth > 1:
                    return _with_result(algorithm, _gathered_result)
                return workers.job(
                    partial(_with_result, algorithm, self._receiver or _gathered_result)
                )
            finally:
                self._depth -= 1

    def deliver(self, call: Callable[[], Any], receiver: Callable[[Any], None]) -> None:
        """Pass the result of the algorithm that `call` runs to `receiver`, without gathering it."""
        with self.layout.workers.lock:
            self._receiver = receiver
            try:
                call()
            finally:
                self._receiver = None

    def propagation(self, weighted: bool, labels: Array) -> Any:
        adjacency = self.adjacency(weighted)
        assert isinstance(adjacency, SplitAdjacency)
        return SplitPropagation(adjacency, self.directed, labels)

    def on_workers(
        self, task: Callable[..., Any], sources: Array, advance: Callable[[int], object]
    ) -> Iterable[tuple[Array, ...]]:
        if self._copies is None:
            self._copies = copies.copy_to_workers(self, self.blocks, self._runs, sum(self.entries))
        return copies.over_sources(self._copies, task, sources, advance)


def _with_result(algorithm: Callable[[], Any], receiver: Callable[[Any], Any]) -> Any:
    try:
        return receiver(algorithm())
    except ConvergenceError as error:
        error.estimate = gathered(error.estimate)
        raise


def _gathered_result(result: Any) -> Any:
    return (
        replace(result, values=gathered(result.values))
        if isinstance(result, Solution)
        else gathered(result)
    )


def _adjacency_of(block: Graph, weighted: bool) -> Adjacency:
    return block.storage.adjacency(weighted)


def partition(g: Graph, client: Any = None, *, device: str | None = None) -> Graph:
    """Split a graph over the workers of a Dask cluster.

    Each worker gets a block of consecutive rows of the adjacency matrix, and the blocks have about
    equally many edges. The node ids stay in the calling process. The workers hold their blocks
    until the returned graph is deleted.

    Only some functions accept a split graph. They include `pagerank`, `connected_components`,
    `spectral_clustering` and `betweenness_centrality`, and the page "Many workers" of the manual
    lists them all. Their results are on the CPU. For any other function, gather the graph again
    with `to("cpu")`.

    Parameters
    ----------
    g : Graph
        The graph to split, on any device. It is not changed. Its edges stay in this process too, so
        that the block of a lost worker can be sent again.
    client : distributed.Client or str, optional
        A synchronous Dask client, the address of a scheduler, or "local". The default is "local",
        which starts two worker processes on this machine, or one for each GPU if the device is
        "cuda". Later calls reuse them. A script that starts workers must put its work under
        `if __name__ == "__main__":`.
    device : str, optional
        Where each worker stores its block: "cpu", or "cuda" for the worker's own GPU. The default
        is "cuda" if `g` is on a GPU, and "cpu" otherwise.

    Returns
    -------
    Graph
        A graph with the same nodes, edges and dtype as `g`, whose edges are held by the workers.

    Raises
    ------
    TypeError
        If `g` is already split, or if `client` is neither a synchronous client nor a string.
    ConnectionError
        If the scheduler does not answer or has no worker within 30 seconds.
    MemoryError
        If a block would not fit its worker's memory budget.
    ModuleNotFoundError
        If Dask is not installed.

    See Also
    --------
    gpugraph.distributed.read_graph : Read part files directly onto the workers.

    Examples
    --------
    >>> split = gg.distributed.partition(gg.grid_graph(1, 3))
    >>> split
    <Graph: 3 nodes, 2 edges, undirected, unweighted, float64 on 2 workers (cpu)>
    >>> gg.pagerank(split).round(3)
    array([0.257, 0.486, 0.257])
    """
    require(g, "partition", on_workers=False)
    workers = Workers(client, device or g.device.partition(":")[0])
    with g.storage.backend.active():
        index, offsets = g.storage.index.to(HOST), move(g.storage.matrix.offsets, HOST)
        runs = blocks.balanced_runs(offsets, workers.count)
        weights = g.dtype if g.weighted else None
        counts = [int(offsets[rows.stop] - offsets[rows.start]) for rows in runs]
        sizes = [blocks.matrix_bytes(g.n_nodes, count, weights) for count in counts]
        workers.ask(Step(blocks.require_room_for_block, (Given.BACKEND, ByRank(sizes.__getitem__))))
        matrix = g.storage.matrix
        own = ByRank(runs.__getitem__), ByRank(lambda rank: blocks.take_run(matrix, runs[rank]))
        held = Held(workers).made_by(blocks.make_block, Given.BACKEND, index.ids, *own, g.dtype)
        held.now()
    return Graph(SplitStorage(index, held, runs, g.n_edges, g.directed, g.dtype))
