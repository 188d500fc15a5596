"""The arrays behind a graph, which algorithms reach through `g.storage`."""

import numbers
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from gpugraph.backend import Array, Backend, as_array
from gpugraph.backend.arguments import check_choice
from gpugraph.backend.devices import is_array, without_gpu_frame
from gpugraph.graph import build
from gpugraph.graph.adjacency import Adjacency
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, is_text
from gpugraph.graph.sides import SidedIndex
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows, transposed

Edges = tuple[Array, Array, Array | None]  # source rows, target rows and weights


class NotLocalError(TypeError):
    """An algorithm that needs the whole matrix in this process was given a split graph."""

    @classmethod
    def of(cls, job: str) -> "NotLocalError":
        """Return the error for the algorithm that messages call `job`."""
        return cls(
            f"{job} needs a local graph, and this one is split over workers; if it fits this "
            "machine, gather it with g.to('cpu') or g.to('cuda')"
        )


class Storage:
    """The node ids and the adjacency matrix of a graph, with a cache of what is derived from them.

    This is the interface for authors of algorithms, and it may change between releases. It
    identifies a node by its row, which is its position in `g.nodes`.

    Attributes
    ----------
    backend : Backend
        The device. It allocates arrays, launches kernels and enforces the memory budget.
    xp : module
        The device's Array API namespace.
    dtype : numpy.dtype
        The type of the weights and of real-valued results.
    real : dtype
        The same type in the namespace `xp`.
    index : NodeIndex
        The mapping between ids and rows.
    matrix : Csr
        The adjacency matrix in compressed sparse row format. An undirected edge is stored in the
        rows of both its ends. A graph that is split over workers has no matrix, so prefer
        `adjacency`.
    n_edges : int
        The number of edges. An undirected edge counts once.
    directed, weighted : bool
        Whether the edges have directions, and whether they have weights.
    is_split : bool
        Whether the graph is split over Dask workers, or streamed in blocks. It then has no matrix.
    """

    is_split = False
    refusal: Callable[[str], NotLocalError] = NotLocalError.of

    def __init__(
        self, index: NodeIndex, matrix: Csr | None, n_edges: int, directed: bool, dtype: np.dtype
    ) -> None:
        self.index, self.n_edges, self.directed, self.dtype = index, n_edges, bool(directed), dtype
        self.backend: Backend = index.backend
        self.xp, self.real = self.backend.xp, getattr(self.backend.xp, dtype.name)
        self.place = self.backend.name  # where the graph is, as its repr shows it
        self.adjacencies: dict[bool, Adjacency] = {}  # keyed by whether they have weights
        if matrix is not None:
            self.matrix, self.weighted = matrix, matrix.weighted

    @staticmethod
    def from_rows(
        index: NodeIndex,
        edges: Edges,
        directed: bool,
        dtype: np.dtype,
        duplicates: str | None = None,
    ) -> "Storage":
        """Build a storage from edges whose ends are rows of `index`.

        `edges` holds the source rows, the target rows, and the weights or None. The rows are not
        checked. Repeated edges are merged as in `Graph.from_edges`.
        """
        matrix, tally = build.from_rows(
            index, *edges, directed=directed, dtype=dtype, duplicates=duplicates
        )
        return Storage(index, matrix, tally.edges, directed, dtype)

    def adjacency(self, weighted: bool = True) -> Adjacency:
        """Return the cached `Adjacency` of the graph. With `weighted=False`, every entry is 1."""
        check_choice("weighted", weighted, (False, True))
        weighted = weighted and self.weighted
        if weighted not in self.adjacencies:
            self.adjacencies[weighted] = self._new_adjacency(weighted)
        return self.adjacencies[weighted]

    def _new_adjacency(self, weighted: bool) -> Adjacency:
        matrix = self.matrix if weighted else replace(self.matrix, values=None)
        reverse = cache(partial(transposed, matrix)) if self.directed else None
        return Adjacency(matrix, self.real, reverse)

    def simple_matrix(self) -> Csr:
        """Return the matrix without weights and without self-loops."""
        return self.adjacency(False).loopless.matrix

    def edge_rows(self) -> Edges:
        """Return the source rows, target rows and weights, with each undirected edge once."""
        source, target, weights = entry_rows(self.matrix), self.matrix.indices, self.matrix.values
        if self.directed:
            return source, target, weights
        upper = source <= target
        return source[upper], target[upper], None if weights is None else weights[upper]

    def rows_of(self, name: str, ids: Any, side: str | None = None) -> Array:
        """Return the rows of `ids`, in an array of the same shape.

        An unknown id raises `RowError`. `name` is the argument's name, for error messages. In a
        two-sided graph, the ids are those of `side` if it is given.
        """
        shape: tuple[int, ...] = (-1,)
        if isinstance(ids, list | tuple) and ids and isinstance(ids[0], list | tuple):
            ids = np.array(ids, dtype=object)
        if is_array(ids := without_gpu_frame(ids)) and not is_text(ids):
            origin, ids = as_array(ids)
            shape, ids = ids.shape, origin.xp.reshape(ids, (-1,))
        ids, index = as_ids(name, ids, self.backend), self.index
        if side is not None and isinstance(index, SidedIndex):
            return self.xp.reshape(index.rows_on(side, ids), shape)
        return self.xp.reshape(index.rows_of(ids), shape)

    def row_of(self, name: str, id: Any) -> int:
        """Return the row of one id. `name` is the argument's name, for error messages."""
        if not (isinstance(id, str | numbers.Integral) or getattr(id, "ndim", 1) == 0):
            raise TypeError(f"{name} must be the id of one node, not a {type(id).__name__}")
        try:
            return int(self.xp.reshape(self.rows_of(name, id if is_array(id) else [id]), (-1,))[0])
        except RowError as error:
            raise ValueError(f"{name}: {error.problem}") from None

    def induced(self, index: NodeIndex, new_rows: Array) -> "Storage":
        """Return the subgraph on `index`. `new_rows` holds each node's row in it, or -1."""
        source, target, weights = self.edge_rows()
        source, target = self.xp.take(new_rows, source), self.xp.take(new_rows, target)
        kept = (source >= 0) & (target >= 0)
        edges = source[kept], target[kept], None if weights is None else weights[kept]
        return self.from_rows(index, edges, self.directed, self.dtype)

    def plain_undirected(self) -> "Storage":
        """Return an undirected, unweighted copy. Without weights, opposite edges always merge."""
        with self.backend.active():
            return self.from_rows(self.index, (*self.edge_rows()[:2], None), False, self.dtype)

    def is_symmetric(self) -> bool:
        """Return whether every edge has an opposite edge of the same weight, up to rounding."""
        xp, ours, turned = self.xp, self.matrix, self.adjacency().T.matrix
        if not bool(
            xp.all(ours.offsets == turned.offsets) & xp.all(ours.indices == turned.indices)
        ):
            return False
        return not (
            self.weighted
            and bool(xp.any(build.differ_beyond_rounding(xp, ours.weights, turned.weights)))
        )

    def to(self, backend: Backend) -> "Storage":
        """Return the whole graph on `backend`, as a new storage with an empty cache."""
        if backend is not self.backend:
            per_entry = 4 + self.weighted * self.dtype.itemsize
            size = 16 * self.index.count + per_entry * self.matrix.n_entries
            backend.require_memory(size, "the graph", build.way_out(backend, "take a subgraph"))
        parts = self.index.to(backend), self.matrix.to(backend)
        return Storage(*parts, self.n_edges, self.directed, self.dtype)

    def on_workers(
        self, task: Callable[..., Any], sources: Array, advance: Callable[[int], object]
    ) -> Iterable[tuple[Array, ...]]:
        """Implement `over_sources` for a split graph. Only workers can."""
        raise self.refusal("this job")

    def propagation(self, weighted: bool, labels: Array) -> Any:
        """Start label propagation on a split graph. Only workers can."""
        raise self.refusal("label propagation")

    def run(self, algorithm: Callable[[], Any]) -> Any:
        """Call an algorithm. A split graph gathers the result, and frees the workers' vectors."""
        return algorithm()
