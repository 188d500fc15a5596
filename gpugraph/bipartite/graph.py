"""The `BipartiteGraph` class, with its constructors and conversions."""

from typing import Any

import numpy as np

from gpugraph.backend import backend_for, backend_named
from gpugraph.backend.arrays import checked_array
from gpugraph.backend.devices import backend_of_sparse, is_gpu_frame
from gpugraph.bipartite import building
from gpugraph.bipartite.projection import projected
from gpugraph.graph import Graph, algorithm, build
from gpugraph.graph.edge_index import checked_edge_index
from gpugraph.graph.frames import Frame
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.kinds import refuse_users_on_the_right
from gpugraph.graph.sides import SIDES, SidedIndex, own_ids
from gpugraph.graph.sources import rows_of


class BipartiteGraph(Graph, two_sided=True):
    """An undirected graph whose edges all join a left node to a right node, as users to items.

    Each side has its own ids, so the left node 7 and the right node 7 are different nodes. Create
    one with a `from_` method, or with `gg.read_graph(path, bipartite=True)`.

    It is a `Graph`, so centralities, components, communities, walks and embeddings take it. A
    per-node result has the left nodes first. Where a node may be on either side, as in `sources=`
    and in `nodes`, it has a name such as "left:7" or "right:tea". A pair is always a left id and a
    right id, without such a prefix.

    Attributes
    ----------
    left_nodes, right_nodes : numpy.ndarray
        The ids of each side, in row order. One side may have integers and the other strings.
    n_left, n_right : int
        The number of nodes on each side.

    See Also
    --------
    recommend : Recommend right nodes to the left nodes.

    Examples
    --------
    >>> b = gg.BipartiteGraph.from_edges([1, 1, 2], [1, 2, 1])
    >>> b.left_nodes, b.nodes.tolist()
    (array([1, 2]), ['left:1', 'left:2', 'right:1', 'right:2'])
    >>> gg.degree(b)
    array([2, 1, 2, 1])
    """

    __slots__ = ()

    @classmethod
    def from_edges(  # type: ignore[override]
        cls,
        left: Any,
        right: Any,
        weight: Any = None,
        *,
        left_nodes: Any = None,
        right_nodes: Any = None,
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "BipartiteGraph":
        """Build a two-sided graph from arrays that hold the two ends of each edge.

        Parameters
        ----------
        left, right : sequence, array or data frame column of shape (m,)
            The ids of the ends of the edges. Those of a side must be all integers or all strings.
        weight : array-like of shape (m,), optional
            One finite number for each edge. By default the graph is unweighted.
        left_nodes, right_nodes : sequence of ids or int, optional
            The ids of all nodes of a side in the order that you want, or a number `n` for the ids
            `0..n-1`. By default they are the ids that occur in the edges, in sorted order.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of an edge that is listed more than once. By default, repeats
            of an unweighted edge are merged, and repeats of a weighted edge are an error.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the device of the input arrays.

        Returns
        -------
        BipartiteGraph
            The new graph.

        Raises
        ------
        TypeError
            If the ids of a side are not all integers or all strings, or the weights not numbers.
        ValueError
            If the arrays differ in length, an id is missing, or a weight is not finite. Also if a
            list of nodes repeats an id or lacks one, or if a repeated edge needs `duplicates`.

        Examples
        --------
        >>> gg.BipartiteGraph.from_edges([7, 7], ["tea", "jam"], [4.5, 2.0]).right_nodes.tolist()
        ['jam', 'tea']
        """
        nodes, dtype = (left_nodes, right_nodes), build.real_dtype(dtype)
        backend = backend_for(device, left, right, weight, *nodes)
        with backend.active():
            return cls(
                building.from_ids(backend, [left, right], weight, nodes, duplicates, dtype)[0]
            )

    @classmethod
    def from_dataframe(  # type: ignore[override]
        cls,
        frame: Any,
        left: Any = None,
        right: Any = None,
        weight: Any = None,
        *,
        left_nodes: Any = None,
        right_nodes: Any = None,
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "BipartiteGraph":
        """Build a two-sided graph from a data frame that has one row for each edge.

        Parameters
        ----------
        frame : data frame
            A pandas, polars, Arrow or cuDF frame.
        left, right : str, optional
            The names of the columns that hold the ids of each side. They may be left out if the
            frame has only two columns, or has columns named like `source` and `target`, or exactly
            two columns whose names say what they hold, such as `user_id` and `item_id`.
        weight : str or False, optional
            The name of the column of weights, or False for an unweighted graph. By default a column
            with a name such as `weight` is used, if there is one. A rating is not used by default.
        left_nodes, right_nodes : sequence of ids or int, optional
            The ids of all nodes of a side in the order that you want, or a number `n` for the ids
            `0..n-1`. By default they are the ids that occur in the edges, in sorted order.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of an edge that is listed more than once. By default, repeats
            of an unweighted edge are merged, and repeats of a weighted edge are an error.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the current GPU for a cuDF frame, and
            otherwise the CPU.

        Returns
        -------
        BipartiteGraph
            The new graph.

        Raises
        ------
        TypeError
            If `frame` is not a data frame, or the ids of a side are not all of one type.
        ValueError
            If a column is missing, is in doubt or has a null, or if `from_edges` refuses the edges.

        Examples
        --------
        >>> import pyarrow as pa
        >>> gg.BipartiteGraph.from_dataframe(pa.table({"user": [1, 2], "item": [1, 1]})).n_nodes
        3
        """
        table = Frame("frame", frame)
        if (left is None) != (right is None):
            raise ValueError("name the columns of both sides, with left= and right=")
        if left is None:
            left, right = table.end_names("name them with left= and right=")
            refuse_users_on_the_right((left, right), SIDES)
        return cls.from_edges(
            *table.edge_columns(left, right, weight),
            left_nodes=left_nodes,
            right_nodes=right_nodes,
            duplicates=duplicates,
            dtype=dtype,
            device=backend_for(device, frame).name if is_gpu_frame(frame) else device,
        )

    @classmethod
    def from_sparse(  # type: ignore[override]
        cls,
        matrix: Any,
        *,
        left_nodes: Any = None,
        right_nodes: Any = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "BipartiteGraph":
        """Build a two-sided graph from a matrix whose rows and columns are the two sides.

        A stored zero is not an edge. If all other entries are 1, the graph is unweighted.

        Parameters
        ----------
        matrix : sparse matrix of shape (n_left, n_right)
            A SciPy or cupyx sparse matrix or sparse array.
        left_nodes, right_nodes : sequence of ids, optional
            The id of each row, and of each column. By default both count from 0.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the device of the matrix.

        Returns
        -------
        BipartiteGraph
            A graph whose nodes are in the order of the matrix's rows and columns.

        Raises
        ------
        TypeError
            If `matrix` is not a sparse matrix of real numbers.
        ValueError
            If an entry is not finite, or a list of nodes lacks a distinct id for each line.

        Examples
        --------
        >>> from scipy.sparse import csr_array
        >>> gg.BipartiteGraph.from_sparse(csr_array([[0, 1, 1], [1, 0, 0]]))
        <BipartiteGraph: 2 left and 3 right nodes, 3 edges, unweighted, float64 on cpu>
        """
        origin, dtype = backend_of_sparse(matrix), build.real_dtype(dtype)
        backend = origin if device is None else backend_named(device)
        if matrix.ndim != 2:
            raise ValueError(f"the matrix must have two axes, not the shape {matrix.shape}")
        edges, sides = build.edges_of_sparse(origin, backend, matrix, dtype), []
        with backend.active():
            for side, ids, size in zip(SIDES, (left_nodes, right_nodes), matrix.shape, strict=True):
                name = f"{side}_nodes"
                sides.append(NodeIndex.given(backend, size if ids is None else ids, name))
                if (count := sides[-1].count) != size:
                    raise ValueError(f"{name} has {count:,} ids, and the matrix needs {size:,}")
            return cls(building.from_rows(SidedIndex(*sides), *edges, None, dtype)[0])

    @classmethod
    def from_edge_index(  # type: ignore[override]
        cls,
        edge_index: Any,
        n_nodes: tuple[int, int] | None = None,
        weight: Any = None,
        *,
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "BipartiteGraph":
        """Build a two-sided graph from one relation of a PyTorch Geometric `HeteroData`.

        Parameters
        ----------
        edge_index : integer array-like of shape (2, m)
            The first row holds the left ends, and the second the right ends. Both count from 0.
        n_nodes : tuple of two int, optional
            The number of nodes on each side. The default is each row's largest number plus 1.
        weight : array-like of shape (m,), optional
            One finite number for each column of `edge_index`. By default the graph is unweighted.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of an edge that is listed more than once.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the device of the input arrays.

        Returns
        -------
        BipartiteGraph
            A graph in which the ids of each side count from 0.

        Raises
        ------
        TypeError
            If `edge_index` does not hold integers, or `n_nodes` is not a pair.
        ValueError
            If `edge_index` has the wrong shape or a negative entry, or if `n_nodes` is too small.

        Examples
        --------
        >>> gg.BipartiteGraph.from_edge_index([[0, 1], [2, 0]]).n_right
        3
        """
        ends, counts = checked_edge_index(edge_index, None)[0], []
        origin = checked_array("edge_index", ends, "integers")[0]
        with origin.active():
            for end, count in enumerate(build.side_nodes("n_nodes", n_nodes)):
                found = int(origin.xp.max(ends[end, :])) + 1 if ends.shape[1] else 0
                counts.append(found if count is None else count)
        options = {"duplicates": duplicates, "dtype": dtype, "device": device}
        return cls.from_edges(
            ends[0, :], ends[1, :], weight, left_nodes=counts[0], right_nodes=counts[1], **options
        )

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: str | None = "weight",
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "BipartiteGraph":
        """Convert a NetworkX graph whose nodes have the attribute `bipartite`.

        Parameters
        ----------
        graph : networkx.Graph or MultiGraph
            The attribute `bipartite` must be 0 for each left node, and 1 for each right node.
        weight : str or None, default="weight"
            The edge attribute that holds the weights, or None to ignore attributes.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of parallel edges, as in `Graph.from_networkx`.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the CPU.

        Returns
        -------
        BipartiteGraph
            The converted graph, with each side in NetworkX's order.

        Raises
        ------
        TypeError
            If `graph` is not a NetworkX graph, or the ids of a side are not all of one type.
        ValueError
            If the graph is directed, a node lacks the attribute, or an edge lies within a side.

        Examples
        --------
        >>> import networkx as nx
        >>> gg.BipartiteGraph.from_networkx(nx.davis_southern_women_graph()).n_left
        18
        """
        return cls(building.from_networkx(graph, weight, duplicates, dtype, device))

    @property
    def _sides(self) -> SidedIndex:
        assert isinstance(self.storage.index, SidedIndex)
        return self.storage.index

    @property
    def left_nodes(self) -> np.ndarray:
        """The ids of the left side in row order, as a read-only NumPy array."""
        return self._sides.left.on_host

    @property
    def right_nodes(self) -> np.ndarray:
        """The ids of the right side as a read-only NumPy array. Their rows start at `n_left`."""
        return self._sides.right.on_host

    @property
    def n_left(self) -> int:
        """The number of nodes on the left side."""
        return self._sides.left.count

    @property
    def n_right(self) -> int:
        """The number of nodes on the right side."""
        return self._sides.right.count

    @algorithm()
    def to_biadjacency(self) -> Any:
        """Return a copy of the left-by-right matrix, which `from_sparse` takes.

        `to_sparse` gives the square adjacency matrix of all nodes instead.

        Returns
        -------
        sparse array of shape (n_left, n_right)
            A SciPy `csr_array` on the CPU, or a cupyx one on a GPU, in the graph's dtype.

        Examples
        --------
        >>> gg.BipartiteGraph.from_edges([1, 1], ["jam", "tea"]).to_biadjacency().toarray()
        array([[1., 1.]])
        """
        matrix, backend = self.storage.matrix, self.storage.backend
        values = backend.empty(self.n_edges, self.storage.real)
        values[...] = 1.0 if matrix.values is None else matrix.values[: self.n_edges]
        offsets = backend.copy(matrix.offsets[: self.n_left + 1])
        indices = matrix.indices[: self.n_edges] - self.n_left
        return backend.sparse_matrix(offsets, indices, values, self.n_right)

    @algorithm()
    def subgraph(self, nodes: Any) -> "BipartiteGraph":
        """Return the subgraph induced by the given nodes.

        Parameters
        ----------
        nodes : sequence of str
            The names of the nodes to keep, such as "left:7". Each side keeps the order given.

        Returns
        -------
        BipartiteGraph
            A graph of these nodes and all edges between them. Ids and weights are kept.

        Raises
        ------
        ValueError
            If a name is repeated or is not a node of the graph.

        Examples
        --------
        >>> b = gg.BipartiteGraph.from_edges([1, 1, 2], [1, 2, 1])
        >>> b.subgraph(["left:1", "right:2"]).n_edges
        1
        """
        backend, rows, first = self.storage.backend, rows_of(self, "nodes", nodes), self.n_left
        parts = rows[rows < first], rows[rows >= first]
        left = NodeIndex.given(backend, own_ids(self._sides.left, parts[0]))
        right = NodeIndex.given(backend, own_ids(self._sides.right, parts[1] - first))
        kept = NodeIndex(backend, backend.xp.astype(backend.xp.concat(parts), backend.xp.int64))
        new_rows = kept.find(backend.arange(self.n_nodes, backend.xp.int64))
        return type(self)(self.storage.induced(SidedIndex(left, right), new_rows))

    @algorithm()
    def project(
        self,
        side: str,
        *,
        score: str = "salton",
        k: int = 10,
        directed: bool = True,
        progress: bool = False,
    ) -> Graph:
        """Join each node of one side to its `k` most similar nodes of the same side.

        Two nodes are similar if they share neighbours on the other side. The search is exact, and
        its memory is linear in the size of the graph and of the result. Weights are ignored. If
        scores are equal, the earlier node wins. A node that shares neighbours with fewer than `k`
        others gets fewer edges.

        Parameters
        ----------
        side : {"left", "right"}
            The side whose nodes make up the result.
        score : str, default="salton"
            The similarity: "salton" (the cosine), "jaccard", "sorensen", "common_neighbors",
            "resource_allocation", "adamic_adar", "lhn_local" or "overlap_coefficient". The
            functions of these names define them.
        k : int, default=10
            The largest number of similar nodes for each node.
        directed : bool, default=True
            Whether each node points to its similar nodes. With False, two nodes are joined if
            either is among the other's `k`.
        progress : bool, default=False
            Whether to show a progress bar on standard error.

        Returns
        -------
        Graph
            A graph of all nodes of that side under their own ids, with the scores as weights.

        Raises
        ------
        ValueError
            If `side` or `score` is unknown, or `k` is below 1.
        MemoryError
            If `k` edges for each node do not fit in the memory budget.

        Examples
        --------
        >>> b = gg.BipartiteGraph.from_edges(["Ann", "Bob", "Bob"], ["tea", "tea", "jam"])
        >>> b.project("right", score="jaccard", k=5).to_sparse().toarray()
        array([[0. , 0.5],
               [0.5, 0. ]])
        """
        return Graph(projected(self.storage, self._sides, side, score, k, directed, progress))

    def __repr__(self) -> str:
        return (
            f"<BipartiteGraph: {self.n_left:,} left and {self.n_right:,} right nodes, "
            f"{self.n_edges:,} edges, {'un' * (not self.weighted)}weighted, {self.dtype} on "
            f"{self.storage.place}>"
        )
