"""The UMAP estimator (McInnes, Healy and Melville, 2018)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.arguments import (
    check_choice,
    check_integer,
    check_non_negative,
    check_positive,
)
from gpugraph.graph import NON_NEGATIVE, Graph, Storage, require
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.sample_tables import sample_ids
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows, reduce_runs
from gpugraph.kernels.locality_order import in_nearby_order
from gpugraph.kernels.sparse_algebra import take_rows
from gpugraph.linalg.points import Points
from gpugraph.manifold.estimator import Reducer
from gpugraph.manifold.reconstruction import at_equal_samples, gathered
from gpugraph.manifold.samples import Samples
from gpugraph.manifold.umap_forces import Forces, fitted_curve
from gpugraph.manifold.umap_start import in_box, noise, principal_scores, spectral_layout
from gpugraph.neighbours.descent import inverse
from gpugraph.neighbours.fuzzy import fuzzy_edges, memberships
from gpugraph.neighbours.search import DISTANCES, Search
from gpugraph.neighbours.spaces import Space
from gpugraph.neighbours.sparse_points import AnyPoints

_FEW_SAMPLES, _EPOCHS_FOR_FEW, _EPOCHS_FOR_MANY = 10_000, 500, 200
_FAINTEST = 1e-20  # a smaller weight could underflow in float32
_MOST_AXES, _NODES_PER_RUN = 256, 256


@dataclass(eq=False, repr=False)
class _Neighbours:
    """A base class that makes `n_neighbors` the first argument, as it is in umap-learn."""

    n_neighbors: int = 15


@dataclass(eq=False, repr=False, kw_only=True)
class UMAP(Reducer, _Neighbours):
    """Uniform manifold approximation and projection (UMAP), for plotting samples or a graph.

    UMAP builds the fuzzy neighbour graph that `gg.knn_graph` describes. It then lays the graph out
    by stochastic gradient descent on the cross-entropy between its weights and the similarities
    `1 / (1 + a d^2b)`, where `d` is a distance in the embedding. In each epoch, an edge attracts
    its ends in proportion to its weight, and some random samples repel them.

    `X` may also be sparse, or be a `Graph`. A graph's weights are taken as strengths, and row `i`
    of the embedding belongs to `g.nodes[i]`. `transform` starts a new sample at the mean position
    of its neighbours and lets it descend, without moving the fitted samples. `y` is ignored, so
    there is no supervised UMAP.

    A seed fixes the embedding bit for bit on one device, with any number of threads and at no cost
    in speed. Another device gives an embedding of the same quality, but not the same one.

    Parameters
    ----------
    n_neighbors : int, default=15
        The size of each sample's neighbourhood, which includes the sample itself. It must be at
        least 2. If there are fewer samples, all are used.
    n_components : int, optional
        The number of output dimensions, up to 256. The default is 2.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "cosine" or "correlation", as `gg.nearest_neighbors` defines them.
        With "precomputed", each row of `X` holds a sample's distances to all fitted samples. A
        sparse matrix needs to store only those to its neighbours.
    exact : bool, optional
        Whether to find the neighbours exactly. By default that is done for up to 20,000 samples.
    min_dist : float, default=0.1
        About the smallest distance between points of the embedding. It must not exceed `spread`.
    spread : float, default=1.0
        The distance over which similarity falls in the embedding.
    n_epochs : int, optional
        The number of epochs. The default is 500 for up to 10,000 samples, and 200 for more. New
        samples take a sixth as many.
    learning_rate : float, default=1.0
        A factor on the step size, which falls towards 0 during the descent.
    init : {"spectral", "pca", "random"} or array of shape (n_samples, n_components)
        The initial positions, which are scaled to the range from 0 to 10. The default, "spectral",
        approximates the Laplacian eigenmap of each component of the graph. "pca" needs dense
        samples.
    negative_sample_rate : int, default=5
        How many random samples' worth of repulsion a sample gets for each unit of its edges'
        weight.
    repulsion_strength : float, default=1.0
        The factor of the repulsion.
    set_op_mix_ratio : float, default=1.0
        How the weights `a` and `b` of opposite edges combine, from their product `ab` at 0 to their
        union `a + b - ab` at 1.
    local_connectivity : float, default=1.0
        The number of nearest neighbours that get the full weight of 1.
    a, b : float, optional
        The parameters of the similarity. By default they are fitted to `min_dist` and `spread`.
        Pass both or neither.
    random_state : int, RandomState or None, default=0
        The seed for all random choices. None draws a new seed for each fit.
    device : str, optional
        The device that does the work and holds the results, such as "cpu" or "cuda". By default it
        is the device of `X`.
    progress : bool, default=False
        Whether to show progress bars during the search for neighbours and the descent.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The embedding of the fitted samples. It is float32 if they are float32, and otherwise
        float64.
    graph_ : Graph
        The undirected graph that was laid out. Pass it to `gg.leiden` to find clusters.
    n_components_ : int
        The number of columns of the embedding.

    References
    ----------
    McInnes, Healy and Melville (2018). UMAP: uniform manifold approximation and projection for
    dimension reduction. arXiv:1802.03426.

    Examples
    --------
    >>> model = gg.manifold.UMAP(4).fit([[x] for x in (0, 1, 2, 3, 50, 51, 52, 53)])
    >>> model.embedding_.shape, gg.leiden(model.graph_).tolist()
    ((8, 2), [0, 0, 0, 0, 1, 1, 1, 1])
    """

    metric: str = "euclidean"
    exact: bool | None = None
    min_dist: float = 0.1
    spread: float = 1.0
    n_epochs: int | None = None
    learning_rate: float = 1.0
    init: Any = "spectral"
    negative_sample_rate: int = 5
    repulsion_strength: float = 1.0
    set_op_mix_ratio: float = 1.0
    local_connectivity: float = 1.0
    a: float | None = None
    b: float | None = None

    _needs_only_neighbours = True

    def _fit(self, given: Any, y: Any) -> None:
        self.graph_: Graph
        if not isinstance(given, Graph):
            super()._fit(given, y)
            with self._backend.active():
                if (index := sample_ids(self._backend, "X", given)) is not None:
                    held = self.graph_.storage
                    self.graph_ = Graph(
                        Storage(index, held.matrix, held.n_edges, False, held.dtype)
                    )
            return
        for name in ("_map", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        require(given, "UMAP", on_workers=False)
        given = given if self.device is None else given.to(self.device)
        self._backend = backend = given.storage.backend
        with backend.active():
            require(given, "UMAP", weights=NON_NEGATIVE)
            forces = self._forces(given.n_nodes, self._seed())
            self.graph_ = _as_memberships(given)
            places = self._laid_out(_relative(self.graph_.storage.matrix), forces, None)
            self.embedding_ = backend.xp.astype(places, given.storage.real)
        self._map, self.n_components_ = _nowhere, places.shape[1]
        self._n_features_out = self.n_components_

    def _placed(self, given: Any) -> Array:
        if self._map is _nowhere or isinstance(given, Graph):
            return _nowhere(given)
        return super()._placed(given)

    def _learn(self, samples: Samples, y: Any) -> tuple[Array, Callable[[Points], Array]]:
        x, backend, n = samples.kept(must_vary=False), samples.points.backend, samples.points.count
        search = Search.checked(self.metric, self.exact, self._seed(), DISTANCES)
        forces, k = self._forces(n, search.seed), min(self.n_neighbors, n)
        backend.require_memory(100 * n * k, "UMAP", "lower n_neighbors, or pass fewer samples")
        sure, mix = float(self.local_connectivity), float(self.set_op_mix_ratio)
        found = search.nearest(x, k - 1, progress=self.progress)
        edges = fuzzy_edges(backend, *found, False, sure, mix)
        del found
        index = NodeIndex.numbered(backend, n)
        self.graph_ = Graph(Storage.from_rows(index, edges, False, np.dtype("float64")))
        del edges
        is_dense = isinstance(x, Points) and not self._has_distances()
        places = self._laid_out(self.graph_.storage.matrix, forces, x if is_dense else None)
        later = replace(forces, n_epochs=math.ceil(forces.n_epochs / 6), momentum=0.0)
        return places, _Placement(x, backend.copy(places), search, k, max(sure - 1, 0), later)

    def _forces(self, n: int, seed: int) -> Forces:
        """Validate the options, and return those of the descent."""
        check_integer("n_neighbors", self.n_neighbors, minimum=2)
        check_integer("n_components", self._axes(), minimum=1, maximum=_MOST_AXES)
        check_non_negative("local_connectivity", self.local_connectivity)
        if check_non_negative("set_op_mix_ratio", self.set_op_mix_ratio) > 1:
            raise ValueError(f"set_op_mix_ratio must be from 0 to 1, not {self.set_op_mix_ratio}")
        spread = check_positive("spread", self.spread)
        if (least := check_non_negative("min_dist", self.min_dist)) > spread:
            raise ValueError(f"min_dist={least:g} is above spread={spread:g}; lower min_dist")
        if (self.a is None) != (self.b is None):
            raise ValueError("pass both a and b, or neither")
        if isinstance(self.init, str):
            check_choice("init", self.init, ("spectral", "pca", "random"))
        usual = _EPOCHS_FOR_FEW if n <= _FEW_SAMPLES else _EPOCHS_FOR_MANY
        a, b = fitted_curve(spread, least) if self.a is None else (self.a, self.b)
        return Forces(
            check_positive("a", a),
            check_positive("b", b),
            check_non_negative("repulsion_strength", self.repulsion_strength),
            check_integer(
                "negative_sample_rate", self.negative_sample_rate, minimum=0, maximum=1000
            ),
            check_positive("learning_rate", self.learning_rate),
            usual if self.n_epochs is None else check_integer("n_epochs", self.n_epochs, minimum=0),
            seed,
        )

    def _axes(self) -> int:
        return 2 if self.n_components is None else self.n_components

    def _laid_out(self, graph: Csr, forces: Forces, x: Points | None) -> Array:
        """Return the embedding of `graph`. `x` holds the samples if they are dense."""
        backend, xp = graph.backend, graph.backend.xp
        shape, seed, weights = (graph.n_rows, int(self._axes())), forces.seed, graph.weights
        weights = xp.astype(weights / xp.max(weights) if graph.n_entries else weights, xp.float32)
        graph = replace(graph, values=weights).select(weights > _FAINTEST)
        if not isinstance(self.init, str):
            start = xp.astype(Points.checked(backend, self.init, "init").table, xp.float64)
            if start.shape != shape:
                raise ValueError(f"init must have the shape {shape}, not {start.shape}")
        elif x is None and self.init == "pca":
            raise ValueError("init='pca' needs dense samples; use 'spectral' or 'random'")
        elif x is None or self.init == "random":
            start = noise(backend, shape, seed, "start")
        else:
            start = principal_scores(Space.of(self.metric, x).points, shape[1], seed)
        # Renumber the nodes so that neighbours lie close together in memory.
        order = in_nearby_order(graph, graph, backend.arange(shape[0], xp.int32), _NODES_PER_RUN)
        graph, rows = take_rows(graph, order).narrowed(), inverse(backend, order)
        graph, start = (
            replace(graph, indices=xp.take(rows, graph.indices)),
            xp.take(start, order, axis=0),
        )
        if isinstance(self.init, str) and self.init == "spectral":
            start = spectral_layout(graph, start, seed)
        places = forces.descend(graph, in_box(backend, start, seed), progress=self.progress)
        return xp.take(places, rows, axis=0)


def _nowhere(samples: Any) -> Array:
    raise ValueError(
        "UMAP can place new samples only among fitted samples, and not in a graph; call "
        "fit_transform on the whole graph"
    )


def _heaviest(matrix: Csr) -> Array:
    """Return the largest weight of each row, or 1 if it is empty."""
    backend, xp, is_filled = matrix.backend, matrix.backend.xp, matrix.row_lengths() > 0
    bounds = xp.concat([matrix.offsets[:-1][is_filled], matrix.offsets[-1:]])
    heaviest = backend.full(matrix.n_rows, 1.0, matrix.weights.dtype)
    heaviest[is_filled] = reduce_runs(backend, bounds, matrix.weights, "max")
    return heaviest


def _relative(matrix: Csr) -> Csr:
    """Divide each weight by the geometric mean of the largest weights at its ends.

    A few heavy edges would otherwise leave all other nodes without any force. A fuzzy graph does
    not change, since each of its nodes has an edge of weight 1.
    """
    xp = matrix.backend.xp
    roots = xp.sqrt(_heaviest(matrix))
    shares = matrix.weights / xp.take(roots, entry_rows(matrix)) / xp.take(roots, matrix.indices)
    return replace(matrix, values=shares)


def _as_memberships(g: Graph) -> Graph:
    """Return `g` undirected, without self-loops and with weights. Opposite edges are united."""
    if g.n_nodes < 2:
        raise ValueError(f"the graph has {g.n_nodes} nodes, and an embedding needs 2 or more")
    backend, xp, adjacency = g.storage.backend, g.storage.xp, g.storage.adjacency().loopless
    matrix = adjacency.without_zeros()
    if g.weighted and not g.directed and matrix is g.storage.matrix:
        return g
    if not matrix.weighted:
        matrix = replace(matrix, values=backend.full(matrix.n_entries, 1.0, g.storage.real))
    storage = Storage(g.storage.index, matrix, matrix.n_entries // 2, g.directed, g.dtype)
    if not g.directed:
        return Graph(storage)
    # 1 - (1 - a)(1 - b) becomes a sum in logarithms.
    source, target, _ = storage.edge_rows()
    shares = xp.astype(matrix.weights / xp.take(_heaviest(matrix), source), xp.float64)
    shares = xp.minimum(shares, 1 - 2.0**-53)
    edges = source, target, xp.log1p(-shares)
    united = Storage.from_rows(g.storage.index, edges, False, np.dtype("float64"), "sum")
    united.matrix = replace(united.matrix, values=-xp.expm1(united.matrix.weights))
    return Graph(united)


@dataclass(frozen=True, eq=False)
class _Placement:
    """Embeds new samples in a fitted UMAP embedding, which stays fixed."""

    known: AnyPoints
    embedding: Array
    search: Search
    k: int
    sure: float
    forces: Forces

    def __call__(self, samples: AnyPoints) -> Array:
        backend, xp, n = samples.backend, samples.backend.xp, samples.count
        rows, distances = self.search.nearest(self.known, self.k, samples)
        weights = xp.astype(
            memberships(backend, distances, math.log2(self.k), self.sure), xp.float32
        )
        around = gathered(backend, self.embedding, rows)
        shares = weights / xp.sum(weights, axis=1, keepdims=True)
        start = backend.contiguous(xp.sum(shares[:, :, None] * around, axis=1))
        offsets = backend.arange(n + 1, xp.int64) * self.k
        graph = Csr(backend, offsets, xp.reshape(rows, (-1,)), xp.reshape(weights, (-1,)))
        # Named after its nearest neighbour, a sample does not depend on its place in the batch.
        placed = self.forces.descend(graph, start, self.embedding, backend.contiguous(rows[:, 0]))
        return at_equal_samples(backend, placed, around, distances)
