"""The steps that HOPE, GraRep, NetMF and ProNE share: preparing the matrix, and its SVD."""

from dataclasses import replace

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer
from gpugraph.backend.progress import progress_bar
from gpugraph.embedding.training import MOST_DIMENSIONS
from gpugraph.graph import Adjacency, Graph
from gpugraph.graph.adjacency import in_shares
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.degree_order import busiest_first
from gpugraph.kernels.edge_keys import entry_rows
from gpugraph.kernels.random import resolve_seed
from gpugraph.linalg import Operator, Stopping
from gpugraph.linalg.matrices import SparseMatrix
from gpugraph.linalg.points import rescaled
from gpugraph.linalg.svd import Triplets, block_width, randomized_svd
from gpugraph.linalg.tall import take_table_rows

TOL = 0.01
_MOST_PRODUCTS = 500
_BLOCKS_HELD = 7
_BYTES_PER_ENTRY = 48


class Factoring:
    """The state of one matrix factorisation of a graph.

    The nodes are renumbered in order of decreasing degree, which makes sparse products faster. All
    isolated nodes share a single empty row at the end. Call `load` first, and `in_node_order` to
    turn the result back into the order of `g.nodes`.
    """

    def __init__(
        self, g: Graph, title: str, rank: int, tol: float, seed: int | None, progress: bool
    ) -> None:
        self.g, self.title, self.backend, self.xp = g, title, g.storage.backend, g.storage.xp
        self.stopping = Stopping.checked(tol, _MOST_PRODUCTS, 32)
        self.seed, self.progress = resolve_seed(seed), progress
        self._width = block_width(g.n_nodes, rank)
        self._numbers: Array | None = None

    def load(self, adjacency: Adjacency) -> Csr:
        """Return the renumbered matrix in float32, divided by its largest weight `self.scale`."""
        backend, xp = self.backend, self.xp
        linked = 1 + int(
            xp.count_nonzero(adjacency.matrix.row_lengths() + adjacency.T.matrix.row_lengths())
        )
        self.held = 4 * self._width * (_BLOCKS_HELD * linked + self.g.n_nodes - linked)
        self.held += _BYTES_PER_ENTRY * adjacency.matrix.n_entries
        backend.require_memory(self.held, self.title, "lower dim")
        reverse = adjacency.T.without_zeros() if self.g.directed else None
        matrix, self.order, self._ranks = busiest_first(adjacency.without_zeros(), reverse)
        self.n, self.scale = matrix.n_rows, adjacency.weight_range[1] or 1.0
        self.linked = xp.take(adjacency.row_sums() + adjacency.T.row_sums(), self.order) > 0
        return in_shares(matrix, self.scale)

    def load_undirected(self, adjacency: Adjacency) -> Adjacency:
        """Do what `load` does for a method that needs only products, and so takes a split graph.

        A split graph keeps its order. Its nodes get the random numbers of their places in the
        renumbered graph, so that the result is the same.
        """
        xp, n = self.xp, self.g.n_nodes
        if not self.g.storage.is_split:
            return Adjacency(self.load(adjacency), xp.float32, None)
        positive = adjacency.positive()
        lengths, self.order = positive.row_lengths(), self.backend.arange(n, xp.int32)
        self.linked, self.scale = lengths > 0, adjacency.weight_range[1] or 1.0
        self.n = min(n, int(xp.count_nonzero(lengths)) + 1)
        ranks = xp.argsort(xp.argsort(n - lengths, stable=True))
        self._numbers = xp.astype(xp.minimum(ranks, self.n - 1), xp.int32)
        self.backend, self.xp = adjacency.backend, adjacency.backend.xp
        self.backend.require_memory(4 * self._width * _BLOCKS_HELD * n, self.title, "lower dim")
        return positive.in_shares(self.scale)

    def operator(self, matrix: Csr, symmetric: bool) -> Operator:
        return SparseMatrix(matrix, self.n, symmetric).operator

    def row_sums(self, matrix: Csr) -> Array:
        return SparseMatrix(matrix, self.n) @ self.backend.full(self.n, 1.0, self.xp.float32)

    def walk_matrix(self, matrix: Csr) -> Csr:
        """Return the transition matrix `D^-1 A` of a random walk."""
        degrees = self.xp.take(self.row_sums(matrix), entry_rows(matrix))
        return replace(matrix, values=(1.0 if matrix.values is None else matrix.values) / degrees)

    def svd(self, op: Operator, rank: int) -> Triplets:
        with progress_bar(self.progress, None, "factoring", " products") as advance:
            return randomized_svd(
                op, self.n, rank, self.stopping, self.seed, advance, self._numbers
            )

    def in_node_order(self, vectors: Array, factor: float = 1.0) -> Array:
        """Return `factor * vectors` in the order of `g.nodes`, with zeros for isolated nodes.

        The argument `vectors` is overwritten.
        """
        vectors *= self.xp.astype(self.linked, self.xp.float32)[:, None]
        vectors = rescaled(self.backend, vectors, factor)
        return (
            vectors
            if self.g.storage.is_split
            else take_table_rows(self.backend, vectors, self._ranks)
        )


def check_rank(g: Graph, dim: int, parts: int = 1) -> int:
    """Check and return `dim`, for an embedding that concatenates `parts` factorisations."""
    dim = check_integer("dim", dim, minimum=1, maximum=MOST_DIMENSIONS)
    if dim < parts:
        raise ValueError(f"dim must be at least {parts}, the order; raise dim or lower order")
    if dim > parts * g.n_nodes:
        raise ValueError(
            f"dim={dim:,} is above the {parts * g.n_nodes:,} singular vectors that a graph of "
            f"{g.n_nodes:,} nodes gives; pass a smaller dim"
        )
    return dim
