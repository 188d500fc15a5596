"""The `Graph` class, with its constructors and conversions."""

import numbers
from collections.abc import Hashable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gpugraph.backend import HOST, backend_for, backend_named, move
from gpugraph.backend.arguments import check_choice
from gpugraph.backend.arrays import checked_array
from gpugraph.backend.devices import backend_of_sparse, is_gpu_frame
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.graph import build
from gpugraph.graph.edge_index import checked_edge_index
from gpugraph.graph.frames import Frame
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true
from gpugraph.graph.kinds import refuse_merged_sides
from gpugraph.graph.listings import as_networkx, edge_columns
from gpugraph.graph.new_frames import frame_library, new_frame
from gpugraph.graph.partitions import checked_partition
from gpugraph.graph.requirements import algorithm
from gpugraph.graph.sides import SidedIndex
from gpugraph.graph.storage import Storage
from gpugraph.kernels.edge_keys import entry_rows


class Graph(KeepsDevice):
    """An immutable graph on one device, whose nodes keep the ids that you gave them.

    Create a graph with `from_edges` or another `from_` method, with `gg.read_graph`, or with a
    generator such as `gg.rmat`. The class cannot be called directly.

    The adjacency matrix is stored in compressed sparse row (CSR) format. It may have self-loops,
    but no parallel edges. The position of a node in `nodes` is called its row, and row `i` of every
    per-node result belongs to `nodes[i]`.

    Attributes
    ----------
    nodes : numpy.ndarray of shape (n_nodes,)
        The node ids in row order. They are all integers or all strings.
    n_nodes, n_edges : int
        The numbers of nodes and edges.
    directed, weighted : bool
        Whether the edges have directions, and whether they have weights.
    dtype : numpy.dtype
        The floating-point type of the weights and of real-valued results.
    device : str
        The device that holds the graph and runs its algorithms.
    storage : Storage
        The underlying arrays, for authors of algorithms. It may change between releases.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Jon", "Arya"], ["Sam", "Jon"])
    >>> g.nodes.tolist(), g.n_edges
    (['Arya', 'Jon', 'Sam'], 2)
    """

    __slots__ = ("__weakref__", "storage")
    storage: Storage  # for the authors of algorithms
    _two_sided: ClassVar[Any]

    def __init_subclass__(cls, two_sided: bool = False) -> None:
        """Learn of `BipartiteGraph`, whose package depends on this one and cannot be imported."""
        if two_sided:
            Graph._two_sided = cls

    def __init__(self, storage: Any = None, *args: object, **kwargs: object) -> None:
        if not isinstance(storage, Storage):
            raise TypeError("make a Graph with Graph.from_edges, from_sparse or from_networkx")
        self.storage = storage

    @classmethod
    def _of(cls, *parts: Any) -> "Graph":
        """Rebuild a pickled graph. Saved pickles name this method, so it must stay."""
        return cls(Storage(*parts))

    @classmethod
    def from_edges(
        cls,
        source: Any,
        target: Any,
        weight: Any = None,
        *,
        directed: bool = False,
        nodes: Any = None,
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "Graph":
        """Build a graph from arrays that hold the two ends of each edge.

        Edge `i` goes from `source[i]` to `target[i]`. Self-loops are kept.

        Parameters
        ----------
        source, target : sequence, array or data frame column of shape (m,)
            The ids of the ends of the edges. They must be all integers or all strings.
        weight : array-like of shape (m,), optional
            One finite number for each edge. By default the graph is unweighted.
        directed : bool, default=False
            Whether the edges have directions.
        nodes : sequence of ids or int, optional
            The ids of all nodes, including isolated ones, in the order that you want. A number `n`
            stands for the ids `0..n-1`. By default the nodes are the ids that occur in the edges,
            in sorted order.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of an edge that is listed more than once. With "count", or
            with "sum" and no weights, the weight is the number of times that the edge is listed.
            By default, repeats of an unweighted edge are merged, and so is an undirected edge that
            is listed once in each direction with the same weight. Any other repeat is an error.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the device of the input arrays.

        Returns
        -------
        Graph
            The new graph.

        Raises
        ------
        TypeError
            If the ids are not all integers or all strings, or if the weights are not numbers.
        ValueError
            If the arrays differ in length, an id is missing, or a weight is not finite. Also if
            `nodes` repeats an id or lacks one, or if a repeated edge needs `duplicates`.

        Examples
        --------
        >>> g = gg.Graph.from_edges([7, 7], [9, 9], [1.5, 2.0], duplicates="sum")
        >>> gg.degree(g)
        array([3.5, 3.5])
        """
        backend, dtype = backend_for(device, source, target, weight, nodes), build.real_dtype(dtype)
        with backend.active():
            index, matrix, tally = build.from_ids(
                backend,
                [source, target],
                weight,
                directed=directed,
                nodes=nodes,
                duplicates=duplicates,
                dtype=dtype,
            )
        return cls(Storage(index, matrix, tally.edges, directed, dtype))

    @classmethod
    def from_dataframe(
        cls,
        frame: Any,
        source: Any = "source",
        target: Any = "target",
        weight: Any = None,
        *,
        directed: bool = False,
        bipartite: bool | None = None,
        nodes: Any = None,
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "Graph":
        """Build a graph from a data frame that has one row for each edge.

        Column names are matched without regard to case. Numeric columns are read in place, on the
        device that holds them.

        Parameters
        ----------
        frame : data frame
            A pandas, polars, Arrow or cuDF frame.
        source : str, default="source"
            The name of the column that holds the id of each edge's source.
        target : str, default="target"
            The name of the column that holds the id of each edge's target.
        weight : str or False, optional
            The name of the column of weights, or False for an unweighted graph. By default a column
            with a name such as `weight` or `edge_weights` is used, if there is one.
        directed : bool, default=False
            Whether the edges have directions.
        bipartite : bool, optional
            Whether the two columns hold different nodes even where their ids are equal. True gives
            a `BipartiteGraph`, for which `nodes` is a tuple `(left, right)`. By default the graph
            is plain, and columns such as `user_id` and `item_id` are refused if they share an id.
        nodes : sequence of ids or int, optional
            The ids of all nodes in the order that you want, or a number `n` for the ids `0..n-1`.
            By default the nodes are the ids that occur in the edges, in sorted order.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of an edge that is listed more than once. By default, repeats
            of an unweighted edge are merged, and so is an undirected edge that is listed once in
            each direction with the same weight. Any other repeat is an error.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the current GPU for a cuDF frame, and
            otherwise the CPU.

        Returns
        -------
        Graph
            The new graph.

        Raises
        ------
        TypeError
            If `frame` is not a data frame or is a lazy one, or if the ids are not all integers or
            all strings.
        ValueError
            If a column is missing or contains a null, or if two columns could hold the weights.
            Also if `bipartite` is needed, or if `from_edges` refuses the edges.

        Examples
        --------
        >>> import pyarrow as pa
        >>> gg.Graph.from_dataframe(pa.table({"a": [1, 2], "b": [2, 3]}), "a", "b").n_edges
        2
        """
        table = Frame("frame", frame)
        if is_gpu_frame(frame):  # text ids pass through the host, and would select the CPU
            device = backend_for(device, frame).name
        options = {"duplicates": duplicates, "dtype": dtype, "device": device}
        columns = table.edge_columns(source, target, weight)
        if build.has_two_sides(bipartite, directed):
            left, right = build.side_nodes("nodes", nodes)
            return cls._two_sided.from_edges(
                *columns, left_nodes=left, right_nodes=right, **options
            )
        if bipartite is None:
            with (backend := backend_for(device, *columns)).active():
                refuse_merged_sides(backend, (source, target), *columns[:2])
        return cls.from_edges(*columns, directed=directed, nodes=nodes, **options)

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Any,
        n_nodes: int | None = None,
        weight: Any = None,
        *,
        directed: bool | None = None,
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "Graph":
        """Build a graph from an `edge_index` array, as used by PyTorch Geometric.

        Parameters
        ----------
        edge_index : integer array-like of shape (2, m)
            The first row holds the sources, and the second holds the targets. Nodes are numbered
            from 0.
        n_nodes : int, optional
            The number of nodes. The default is the largest number in `edge_index` plus 1.
        weight : array-like of shape (m,), optional
            One finite number for each column of `edge_index`. By default the graph is unweighted.
        directed : bool, optional
            Whether the edges have directions. By default the graph is undirected if every edge is
            also listed in the opposite direction with the same weight.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of an edge that is listed more than once. By default, repeats
            of an unweighted edge are merged, and so is an undirected edge that is listed once in
            each direction with the same weight. Any other repeat is an error.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the device of the input arrays.

        Returns
        -------
        Graph
            A graph whose nodes have the ids `0..n_nodes-1`.

        Raises
        ------
        TypeError
            If `edge_index` does not hold integers, or is a whole PyTorch Geometric data object.
        ValueError
            If `edge_index` has the wrong shape or a negative entry, or if `n_nodes` is too small.
            Also if a weight is not finite, or if a repeated edge needs `duplicates`.

        Examples
        --------
        >>> gg.Graph.from_edge_index([[0, 1], [1, 0]], 3)
        <Graph: 3 nodes, 1 edges, undirected, unweighted, float64 on cpu>
        """
        check_choice("directed", directed, (None, False, True))
        ends, count = checked_edge_index(edge_index, n_nodes)
        options = {"nodes": count, "duplicates": duplicates, "dtype": dtype, "device": device}
        g = cls.from_edges(
            ends[0, :], ends[1, :], weight, directed=directed is not False, **options
        )
        with g.storage.backend.active():
            return g.to_undirected() if directed is None and g.storage.is_symmetric() else g

    @classmethod
    def from_sparse(
        cls,
        matrix: Any,
        *,
        directed: bool | None = None,
        nodes: Any = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "Graph":
        """Build a graph from its sparse adjacency matrix.

        The entry `matrix[i, j]` is the weight of the edge from `i` to `j`. A stored zero is not an
        edge. If all other entries are 1, the graph is unweighted.

        Parameters
        ----------
        matrix : sparse matrix of shape (n, n)
            A SciPy or cupyx sparse matrix or sparse array.
        directed : bool, optional
            Whether the edges have directions. By default the graph is undirected if the matrix is
            symmetric up to rounding. With False, an edge may be given in one direction only.
        nodes : sequence of ids, optional
            The id of each row of the matrix. The default is `0..n-1`.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the device of the matrix.

        Returns
        -------
        Graph
            A graph whose nodes are in the order of the matrix's rows.

        Raises
        ------
        TypeError
            If `matrix` is not a sparse matrix of real numbers.
        ValueError
            If the matrix is not square, an entry is not finite, or `nodes` does not hold `n`
            distinct ids. Also if `directed` is False and two opposite edges differ in weight.

        Examples
        --------
        >>> from scipy.sparse import csr_array
        >>> gg.Graph.from_sparse(csr_array([[0, 1], [0, 0]])).directed
        True
        """
        check_choice("directed", directed, (None, False, True))
        origin, dtype = backend_of_sparse(matrix), build.real_dtype(dtype)
        backend = origin if device is None else backend_named(device)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"the adjacency matrix must be square, not of shape {matrix.shape}")
        edges = build.edges_of_sparse(origin, backend, matrix, dtype)
        with backend.active():
            index = NodeIndex.given(backend, matrix.shape[0] if nodes is None else nodes)
            if index.count != matrix.shape[0]:
                raise ValueError(f"nodes has {index.count:,} ids for {matrix.shape[0]:,} rows")
            try:
                g = cls(Storage.from_rows(index, edges, directed is not False, dtype))
            except build.RepeatError as error:
                raise ValueError(
                    f"the matrix is not symmetric at {error.ends}; pass directed=True, and then "
                    "merge opposite arcs with to_undirected(duplicates=...) if you wish"
                ) from None
            return g.to_undirected() if directed is None and g.storage.is_symmetric() else g

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: str | None = "weight",
        duplicates: str | None = None,
        dtype: Any = "float64",
        device: str | None = None,
    ) -> "Graph":
        """Convert a NetworkX graph, keeping its edge directions and the order of its nodes.

        Unweighted parallel edges become one edge whose weight is their number, as in NetworkX's
        adjacency matrix. For weighted parallel edges you must pass `duplicates`, because the right
        choice depends on what the weights mean: strengths add up, but lengths do not.

        Parameters
        ----------
        graph : networkx.Graph, DiGraph, MultiGraph or MultiDiGraph
            Its nodes must be all integers or all strings.
        weight : str or None, default="weight"
            The edge attribute that holds the weights, or None to ignore attributes. If any edge has
            the attribute, the graph is weighted, and edges without it get the weight 1.
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of parallel edges.
        dtype : {"float64", "float32"}, default="float64"
            The type of the weights and of real-valued results.
        device : str, optional
            "cpu", "cuda" or "cuda:N". The default is the CPU.

        Returns
        -------
        Graph
            The converted graph. It keeps no attributes other than the weights.

        Raises
        ------
        TypeError
            If `graph` is not a NetworkX graph, or its nodes are not all integers or all strings.
        ValueError
            If `weight` is not the default and no edge has that attribute, if a weight is not
            finite, or if weighted parallel edges need `duplicates`.

        Examples
        --------
        >>> import networkx as nx
        >>> gg.Graph.from_networkx(nx.karate_club_graph()).n_edges
        78
        """
        if not hasattr(graph, "is_multigraph"):
            raise TypeError(f"graph must be a NetworkX graph, not {type(graph).__name__}")
        if not isinstance(weight, Hashable):
            raise TypeError(f"weight must name an edge attribute, not a {type(weight).__name__}")
        if isinstance(node := next(iter(graph), None), tuple | frozenset):
            raise TypeError(
                f"the node {node!r} is neither an integer nor a string; relabel the nodes first, "
                "as nx.convert_node_labels_to_integers does"
            )
        # NetworkX holds a Python object per edge, so this is the one way to get at them.
        rows = list(graph.edges(data=weight or "", default=None))
        source, target, values = zip(*rows, strict=True) if rows else ((), (), ())
        weights = None
        if weight is not None and values.count(None) < len(values):
            weights = [1.0 if value is None else value for value in values]
        elif weight not in (None, "weight") and rows:
            raise ValueError(f"no edge has the attribute {weight!r}; pass another, or weight=None")
        options = {"directed": graph.is_directed(), "dtype": dtype, "device": device}
        make = partial(cls.from_edges, source, target, weights, nodes=list(graph), **options)
        g = make(duplicates=duplicates)
        has_parallel_edges = g.n_edges < len(rows) and duplicates is None
        return make(duplicates="count") if has_parallel_edges else g

    @property
    def n_nodes(self) -> int:
        """The number of nodes, isolated ones included."""
        return self.storage.index.count

    @property
    def n_edges(self) -> int:
        """The number of edges. An undirected edge counts once, and so does a self-loop."""
        return self.storage.n_edges

    @property
    def nodes(self) -> np.ndarray:
        """The node ids in row order, as a read-only NumPy array of int64 or of Python strings."""
        return self.storage.index.on_host

    @property
    def directed(self) -> bool:
        """Whether the edges have directions."""
        return self.storage.directed

    @property
    def weighted(self) -> bool:
        """Whether the edges have weights."""
        return self.storage.weighted

    @property
    def dtype(self) -> np.dtype:
        """The type of the weights and of real-valued results, which is float64 or float32."""
        return self.storage.dtype

    @property
    def device(self) -> str:
        """The device that holds the graph, as `"cpu"` or `"cuda:N"`."""
        return self.storage.backend.name

    @algorithm(on_workers=True)
    def index_of(self, ids: Any) -> Any:
        """Look up the rows of nodes, which are their positions in `nodes`.

        Parameters
        ----------
        ids : int, str or array-like
            One node id, or an array of ids of any shape.

        Returns
        -------
        int or array of int32
            A Python integer for one id. Otherwise, an array of the same shape as `ids`, on the
            graph's device.

        Raises
        ------
        ValueError
            If an id is not a node of the graph.

        See Also
        --------
        ids_of : The inverse lookup.

        Examples
        --------
        >>> gg.Graph.from_edges([10, 30], [30, 20]).index_of([30, 10])
        array([2, 0], dtype=int32)
        """
        if isinstance(ids, str | numbers.Integral):
            return int(self.index_of([ids])[0])
        return self.storage.rows_of("ids", ids)

    @algorithm(on_workers=True)
    def ids_of(self, rows: Any) -> Any:
        """Look up the ids of the nodes at the given rows.

        Parameters
        ----------
        rows : int or array-like of int
            One position in `nodes`, or an array of positions of any shape.

        Returns
        -------
        int, str or array
            One id for one row, and otherwise an array of the same shape as `rows`. Integer ids are
            returned on the graph's device, and string ids in a NumPy array.

        Raises
        ------
        TypeError
            If `rows` does not hold integers.
        ValueError
            If a row is outside `0..n_nodes-1`.

        See Also
        --------
        index_of : The inverse lookup.

        Examples
        --------
        >>> gg.Graph.from_edges([10, 30], [30, 20]).ids_of([2, 0])
        array([30, 10])
        """
        backend, xp = self.storage.backend, self.storage.xp
        rows = move(checked_array("rows", rows, "integers")[1], backend)
        if rows.size and not xp.isdtype(rows.dtype, "integral"):
            raise TypeError(f"rows must be integers, not values of dtype {rows.dtype}")
        flat = xp.astype(xp.reshape(rows, (-1,)), xp.int64)
        bad = first_true(backend, (flat < 0) | (flat >= self.n_nodes))
        if bad is not None:
            raise RowError(bad, f"row {int(flat[bad])} is outside 0..{self.n_nodes - 1}")
        if self.storage.index.is_text:
            return self.nodes[move(flat, HOST).reshape(rows.shape)]
        ids = xp.reshape(xp.take(self.storage.index.ids, flat), rows.shape)
        return ids if ids.ndim else int(ids)

    @algorithm()
    def neighbors(self, id: Any, *, direction: str = "out") -> Any:
        """List the neighbours of one node.

        Parameters
        ----------
        id : int or str
            The node.
        direction : {"out", "in", "both"}, default="out"
            In a directed graph, whether to list the nodes that it points to, those that point to
            it, or both kinds.

        Returns
        -------
        array of shape (n_neighbours,)
            Their ids in the order of `nodes`, with the node's own if it has a self-loop. Integers
            are on the graph's device, and strings are in a NumPy array.

        Raises
        ------
        TypeError
            If `id` is not one id.
        ValueError
            If `id` is not a node, or `direction` is unknown.

        Examples
        --------
        >>> gg.Graph.from_edges(["Arya", "Jon"], ["Jon", "Sam"]).neighbors("Jon").tolist()
        ['Arya', 'Sam']
        """
        check_choice("direction", direction, ("out", "in", "both"))
        xp, row, parts = self.storage.xp, self.storage.row_of("id", id), []
        for way in ("out", "in") if direction == "both" else [direction]:
            adjacency = self.storage.adjacency(False)
            matrix = (adjacency.T if way == "in" else adjacency).matrix
            parts.append(matrix.indices[int(matrix.offsets[row]) : int(matrix.offsets[row + 1])])
        return self.ids_of(xp.sort(xp.unique_values(xp.concat(parts))))

    @algorithm()
    def edges(self, *, library: str = "pandas") -> Any:
        """List the edges as a data frame.

        They are sorted by the rows of their ends. An undirected edge is listed once, with the end
        that comes first in `nodes` as its source. A result for each edge has the same order.

        Parameters
        ----------
        library : {"pandas", "polars", "pyarrow", "cudf"}, default="pandas"
            The library of the returned frame. With "cudf", the columns stay on the GPU.

        Returns
        -------
        data frame
            The columns `source` and `target` with the ids, and `weight` if there are weights. With
            two sides, the source is a left id and the target a right id.

        Raises
        ------
        ModuleNotFoundError
            If `library` is not installed.

        Examples
        --------
        >>> gg.grid_graph(1, 3).edges(library="pyarrow").to_pydict()
        {'source': [0, 1], 'target': [1, 2]}
        """
        return new_frame(frame_library(library, "edges"), library, edge_columns(self.storage))

    @algorithm()
    def to_networkx(self) -> Any:
        """Convert the graph to NetworkX, with its ids, directions and order of nodes.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            Any weights are in the edge attribute `weight`. With two sides, the nodes have names
            such as "left:7", and the attribute `bipartite`.

        Raises
        ------
        MemoryError
            If NetworkX's dictionaries would exceed the memory budget.

        Examples
        --------
        >>> list(gg.Graph.from_edges(["Arya"], ["Jon"], [2.0]).to_networkx().edges(data=True))
        [('Arya', 'Jon', {'weight': 2.0})]
        """
        return as_networkx(self.storage)

    def to(self, device: str) -> "Graph":
        """Return the graph on the given device.

        A graph that is split over workers is gathered into this process.

        Parameters
        ----------
        device : str
            "cpu", "cuda" or "cuda:N".

        Returns
        -------
        Graph
            This graph if it is already on `device`, and otherwise a copy.

        Raises
        ------
        ValueError
            If there is no such device.
        RuntimeError
            If you ask for a GPU, and CuPy is not installed or finds none.

        Examples
        --------
        >>> gg.grid_graph(2, 2).to("cpu").device
        'cpu'
        """
        backend = backend_named(device)
        is_there = backend is self.storage.backend and not self.storage.is_split
        kind = self._two_sided if isinstance(self.storage.index, SidedIndex) else type(self)
        return self if is_there else kind(self.storage.to(backend))

    @algorithm()
    def to_undirected(self, *, duplicates: str | None = None) -> "Graph":
        """Return the graph without its edge directions.

        Two opposite edges become one undirected edge.

        Parameters
        ----------
        duplicates : {"sum", "mean", "min", "max", "count"}, optional
            How to combine the weights of two opposite edges. By default their weights must be
            equal, up to rounding.

        Returns
        -------
        Graph
            An undirected graph with the same nodes. If this graph is already undirected, it is
            returned unchanged.

        Raises
        ------
        ValueError
            If two opposite edges differ in weight and `duplicates` is not given.

        Examples
        --------
        >>> g = gg.Graph.from_edges([0, 1], [1, 0], [2.0, 3.0], directed=True)
        >>> gg.degree(g.to_undirected(duplicates="max"))
        array([3., 3.])
        """
        check_choice("duplicates", duplicates, build.DUPLICATES)
        if not self.directed:
            return self
        return type(self)(
            Storage.from_rows(
                self.storage.index, self.storage.edge_rows(), False, self.dtype, duplicates
            )
        )

    @algorithm()
    def to_sparse(self) -> Any:
        """Return a copy of the adjacency matrix.

        The entry `[i, j]` is the weight of the edge from `nodes[i]` to `nodes[j]`, or 1 if the
        graph is unweighted. The matrix of an undirected graph is symmetric.

        Returns
        -------
        sparse array of shape (n_nodes, n_nodes)
            A SciPy `csr_array` on the CPU, or a cupyx one on a GPU, in the graph's dtype.

        Examples
        --------
        >>> gg.grid_graph(1, 2).to_sparse().toarray()
        array([[0., 1.],
               [1., 0.]])
        """
        matrix, backend = self.storage.matrix, self.storage.backend
        copy = partial(backend.xp.asarray, copy=True)
        if matrix.values is None:
            values = backend.full(matrix.n_entries, 1.0, self.storage.real)
        else:
            values = copy(matrix.values)
        return backend.sparse_matrix(copy(matrix.offsets), copy(matrix.indices), values)

    @algorithm()
    def to_edge_index(self, *, return_weights: bool = False) -> Any:
        """Return the edges as an `edge_index` array, as used by PyTorch Geometric.

        An undirected edge between two different nodes is listed in both directions. The arrays are
        on the graph's device, and `torch.from_dlpack` takes them without a copy.

        Parameters
        ----------
        return_weights : bool, default=False
            Whether to return the weights too.

        Returns
        -------
        edge_index : int64 array of shape (2, m)
            The sources and the targets of the edges. They are positions in `nodes`, not ids.
        weights : array of shape (m,)
            The weight of each edge, or 1 if the graph is unweighted. It is returned only if
            `return_weights` is True.

        Examples
        --------
        >>> gg.Graph.from_edges(["a"], ["b"]).to_edge_index()
        array([[0, 1],
               [1, 0]])
        """
        check_choice("return_weights", return_weights, (False, True))
        matrix, backend, xp = self.storage.matrix, self.storage.backend, self.storage.xp
        backend.require_memory(28 * matrix.n_entries, "an edge index", "take a subgraph")
        ends = backend.empty((2, matrix.n_entries), xp.int64)
        ends[0, :], ends[1, :] = entry_rows(matrix), matrix.indices
        if not return_weights:
            return ends
        weights = backend.empty(matrix.n_entries, self.storage.real)
        weights[:] = 1.0 if matrix.values is None else matrix.values
        return ends, weights

    @algorithm()
    def subgraph(self, nodes: Any) -> "Graph":
        """Return the subgraph induced by the given nodes.

        Parameters
        ----------
        nodes : sequence of ids
            The nodes to keep, in the order that they should have in the subgraph.

        Returns
        -------
        Graph
            A graph of these nodes and all edges between them. Ids and weights are kept.

        Raises
        ------
        ValueError
            If an id is repeated or is not a node of the graph.

        Examples
        --------
        >>> gg.grid_graph(3, 3).subgraph([0, 1, 3, 4]).n_edges
        4
        """
        backend = self.storage.backend
        index = NodeIndex.given(backend, as_ids("nodes", nodes, backend))
        self.storage.index.rows_of(index.ids)
        if index.count == 0:
            index = NodeIndex(backend, self.storage.index.ids[:0])
        return type(self)(self.storage.induced(index, index.find(self.storage.index.ids)))

    @algorithm()
    def contract(self, labels: Any) -> "Graph":
        """Return the graph of the communities, in which the nodes with the same label are merged.

        The weight of an edge between two communities is the total weight of the edges that join
        them, or their number if this graph is unweighted. The edges inside a community become its
        self-loop. So the result, with each node as a community, has the modularity of `labels`.

        Parameters
        ----------
        labels : array, mapping, series, data frame or list of sets
            The community of each node, as an integer or a string. Pass one label for each of
            `nodes`, a mapping from id to label, or a set of ids for each community. A series or a
            data frame that holds the node ids is matched to the nodes by id.

        Returns
        -------
        Graph
            A weighted graph whose node ids are the distinct labels, in sorted order. It is directed
            if this graph is.

        Raises
        ------
        ValueError
            If `labels` does not give exactly one label for each node, or if a sum overflows.

        See Also
        --------
        gpugraph.leiden : Find the communities.

        Examples
        --------
        >>> communities = gg.grid_graph(2, 2).contract(["top", "top", "bottom", "bottom"])
        >>> communities.nodes.tolist(), communities.to_sparse().toarray().tolist()
        (['bottom', 'top'], [[1.0, 2.0], [2.0, 1.0]])
        """
        xp, (parts, names) = self.storage.xp, checked_partition(self.storage.index, labels)
        source, target, weights = self.storage.edge_rows()
        edges = xp.take(parts, source), xp.take(parts, target), weights
        return Graph(Storage.from_rows(names, edges, self.directed, self.dtype, "sum"))

    def __repr__(self) -> str:
        direction = "directed" if self.directed else "undirected"
        return (
            f"<Graph: {self.n_nodes:,} nodes, {self.n_edges:,} edges, {direction}, "
            f"{'un' * (not self.weighted)}weighted, {self.dtype} on {self.storage.place}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        index = self.storage.index.to(self.storage.backend)  # without its cached lookups
        return self._of, (index, self.storage.matrix, self.n_edges, self.directed, self.dtype)
