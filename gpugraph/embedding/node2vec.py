"""DeepWalk and node2vec, which train a skip-gram model on random walks as they are generated."""

from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import check_choice, check_flag, check_integer, check_positive
from gpugraph.backend.progress import progress_bar
from gpugraph.embedding.batched import BatchedTrainer
from gpugraph.embedding.corpus import BYTES_PER_NODE, Corpus, noise_table
from gpugraph.embedding.extension import starting_vectors
from gpugraph.embedding.fused import FusedTrainer
from gpugraph.embedding.skipgram import MOST_SCORES, ROW_ALIGNMENT, Batch, Model
from gpugraph.embedding.skipgram_rounds import MOST_WALKS
from gpugraph.embedding.training import MOST_DIMENSIONS, refuse_divergence
from gpugraph.embedding.walks import WALK_WEIGHTS, make_walker
from gpugraph.graph import Graph, algorithm
from gpugraph.kernels.random import fill_centred, resolve_seed, stream
from gpugraph.linalg.tall import change_rows, map_rows

_MOST_TARGET_FLOATS = 1 << 16
_FINAL_SHARE_OF_RATE = 1e-4
_WORDS_PER_LANE_AND_BATCH = 1 << 20
_MOST_IN_FLIGHT = 1 << 13
_WINDOWS_IN_FLIGHT_PER_NODE = 4


@algorithm("a random walk", weights=WALK_WEIGHTS)
def node2vec(
    g: Graph,
    *,
    dim: int = 128,
    p: float = 1.0,
    q: float = 1.0,
    walks_per_node: int = 10,
    walk_length: int = 80,
    window: int = 10,
    negatives: int = 5,
    epochs: int = 1,
    learning_rate: float = 0.025,
    start: Any = None,
    solver: str = "fused",
    deterministic: bool | None = None,
    weighted: bool = True,
    seed: int | None = None,
    progress: bool = False,
) -> Array:
    """Embed the nodes by training a skip-gram model on biased random walks.

    Nodes that occur near each other on the walks get similar vectors. The walks are those of
    `random_walks`. For each node `u` in the window around a node `v` on a walk, stochastic gradient
    descent increases `log sigmoid(z_u . c_v) + sum_w log sigmoid(-z_u . c_w)`. Here `z` is the
    embedding, and `c` is a table of context vectors that is discarded afterwards. The negative
    samples `w` are drawn in proportion to their visit counts raised to the power 3/4.

    The walks are generated in batches, and are never all held in memory. A node that is in no
    training pair, such as an isolated node, gets a zero vector.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. The walks follow out-edges.
    dim : int, default=128
        The number of dimensions, at most 4096.
    p : float, default=1.0
        The return parameter, from 1e-100 to 1e100. Below 1, a walk is more likely to go back to the
        node that it came from.
    q : float, default=1.0
        The in-out parameter, from 1e-100 to 1e100. Below 1, a walk is more likely to move away from
        the node that it came from. Above 1, it is more likely to stay near it.
    walks_per_node : int, default=10
        The number of walks that start at each node.
    walk_length : int, default=80
        The number of nodes in a walk, at least 2. A walk ends early at a node with no out-edge.
    window : int, default=10
        The largest distance along a walk between the two nodes of a training pair. As in word2vec,
        each position draws its own window size uniformly from 1 to `window`.
        `window * (negatives + 1)` must be at most 768.
    negatives : int, default=5
        The number of negative samples for each window. All pairs of the window share them.
        `dim * (negatives + 1)` must be at most 65,536.
    epochs : int, default=1
        The number of passes over the walks. Every pass uses the same walks, in a new order.
    learning_rate : float, default=0.025
        The initial learning rate. It falls linearly to almost 0 during training.
    start : tuple (nodes, vectors), optional
        An earlier embedding to go on from, as `extend_embedding` takes it, with `dim` columns. New
        nodes start where that function puts them. The result stays in about the same space, and a
        node that is in no training pair keeps its vector.
    solver : {"fused", "batched"}, default="fused"
        "fused" trains with one fast kernel. "batched" trains the same model with the slower array
        code that `train_embedding` uses.
    deterministic : bool, optional
        Whether to fix the order of the updates, which is the default if `seed` is given. Runs with
        the same `seed` on the same kind of device then give identical vectors, on any number of
        threads. With False, threads update the vectors without locks, which is faster.
    weighted : bool, default=True
        Whether a walk chooses among the edges in proportion to their weights.
    seed : int, optional
        The seed for the walks, the samples and the initial vectors. By default a new one is drawn.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    array of shape (n_nodes, dim)
        The vector of each of `g.nodes`, in float32 and on the graph's device.

    Raises
    ------
    ValueError
        If a weight is negative, if an option is out of range, or if training diverges. Also if
        `start` has another dimension than `dim`.
    MemoryError
        If the computation would exceed the memory budget.

    See Also
    --------
    random_walks : Returns the walks themselves, and defines their transition probabilities.
    deepwalk : The same method with unbiased walks.

    References
    ----------
    Grover and Leskovec (2016). node2vec: scalable feature learning for networks. KDD.

    Examples
    --------
    >>> g = gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    >>> z = gg.node2vec(g, dim=16, q=0.5, seed=0)
    >>> z.shape, bool(z[0] @ z[1] > z[0] @ z[39])
    ((40, 16), True)
    """
    dim = check_integer("dim", dim, minimum=1, maximum=MOST_DIMENSIONS)
    rounds = check_integer("walks_per_node", walks_per_node, minimum=1)
    length = check_integer("walk_length", walk_length, minimum=2)
    window = check_integer("window", window, minimum=1)
    negatives = check_integer("negatives", negatives, minimum=1)
    _check_window_size(window, negatives, dim)
    epochs = check_integer("epochs", epochs, minimum=1)
    rate = check_positive("learning_rate", learning_rate)
    check_choice("solver", solver, ("fused", "batched"))
    if deterministic is None:
        deterministic = seed is not None
    check_flag("deterministic", deterministic)
    backend, xp, n, seed = g.storage.backend, g.storage.xp, g.n_nodes, resolve_seed(seed)

    width = -(-dim // ROW_ALIGNMENT) * ROW_ALIGNMENT
    earlier = None if start is None else starting_vectors(g, start, dim, weighted)
    tables = FusedTrainer.tables_needed(backend, deterministic and solver == "fused")
    batch_size = _walks_per_batch(backend, n * (4 * width * tables + BYTES_PER_NODE), length)
    walker = make_walker(g, backend.arange(n, xp.int32), p, q, weighted, seed)
    corpus = Corpus(backend, walker, g.storage.adjacency(weighted).row_sums() > 0, rounds, length)
    if corpus.n_walks == 0:
        return backend.zeros((n, dim), xp.float32) if earlier is None else earlier
    corpus.survey(batch_size, seed)

    vectors, contexts = (backend.zeros((n, width), xp.float32) for _ in range(2))
    # The initial length of a vector does not depend on `dim`. Word2vec's narrower range of 1/dim
    # wastes the first walks on moving away from zero, and loses about a point of accuracy on Cora.
    fill_centred(backend, stream(seed, "vectors"), vectors, dim, dim**-0.5)
    in_flight = _windows_in_flight(backend, corpus.visits)
    noise = noise_table(backend, corpus.visits)
    model = Model(backend, vectors, contexts, noise, window, negatives, in_flight, rate)
    train = BatchedTrainer(model) if solver == "batched" else FusedTrainer(model, deterministic)

    if earlier is not None:
        # The earlier context vectors are gone. One round learns them anew, and its changes to the
        # vectors themselves are undone, since they followed contexts that meant nothing yet.
        _restore(backend, vectors, earlier)
        for walks, numbers in corpus.batches(batch_size, seed, epochs, rounds=1):
            train(Batch(walks, numbers, stream(seed, "contexts"), rate, 0.0))
        _restore(backend, vectors, earlier)

    total, done = epochs * corpus.n_walks, 0
    slope = -rate * (1 - _FINAL_SHARE_OF_RATE) / total
    with progress_bar(progress, total, "training", " walks") as advance:
        for epoch in range(epochs):
            key = stream(seed, f"windows {epoch}")
            for walks, numbers in corpus.batches(batch_size, seed, epoch):
                train(Batch(walks, numbers, key, rate + done * slope, slope))
                backend.synchronize()  # keeps the progress bar accurate and Ctrl-C responsive
                done += walks.shape[0]
                advance(walks.shape[0])

    del model, train, contexts
    refuse_divergence(backend, [vectors], rate)
    masked = backend.empty((n, dim), xp.float32), (corpus.visits > 0)[:, None], vectors[:, :dim]
    if earlier is not None:
        return map_rows(backend, xp.where, *masked, earlier)
    return map_rows(backend, lambda visited, rows: xp.where(visited, rows, 0.0), *masked)


def _restore(backend: Backend, vectors: Array, earlier: Array) -> None:
    """Copy the rows of `earlier` that are not zero into the first columns of `vectors`."""
    xp, dim = backend.xp, earlier.shape[1]

    def copy(rows: Array, old: Array) -> None:
        rows[:, :dim] = xp.where(xp.any(old != 0, axis=1, keepdims=True), old, rows[:, :dim])

    change_rows(backend, copy, vectors, earlier)


@algorithm("a random walk", weights=WALK_WEIGHTS)
def deepwalk(
    g: Graph,
    *,
    dim: int = 128,
    walks_per_node: int = 10,
    walk_length: int = 80,
    window: int = 10,
    negatives: int = 5,
    epochs: int = 1,
    learning_rate: float = 0.025,
    start: Any = None,
    solver: str = "fused",
    deterministic: bool | None = None,
    weighted: bool = True,
    seed: int | None = None,
    progress: bool = False,
) -> Array:
    """Embed the nodes by training a skip-gram model on unbiased random walks.

    Nodes that occur near each other on the walks get similar vectors. This is `node2vec` with
    `p = q = 1`, so it trains with negative sampling, where the original paper uses a hierarchical
    softmax. A node that is in no training pair, such as an isolated node, gets a zero vector.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights. The walks follow out-edges.
    dim : int, default=128
        The number of dimensions, at most 4096.
    walks_per_node : int, default=10
        The number of walks that start at each node.
    walk_length : int, default=80
        The number of nodes in a walk, at least 2. A walk ends early at a node with no out-edge.
    window : int, default=10
        The largest distance along a walk between the two nodes of a training pair. As in word2vec,
        each position draws its own window size uniformly from 1 to `window`.
        `window * (negatives + 1)` must be at most 768.
    negatives : int, default=5
        The number of negative samples for each window. All pairs of the window share them.
        `dim * (negatives + 1)` must be at most 65,536.
    epochs : int, default=1
        The number of passes over the walks. Every pass uses the same walks, in a new order.
    learning_rate : float, default=0.025
        The initial learning rate. It falls linearly to almost 0 during training.
    start : tuple (nodes, vectors), optional
        An earlier embedding to go on from, as `extend_embedding` takes it, with `dim` columns. New
        nodes start where that function puts them. The result stays in about the same space, and a
        node that is in no training pair keeps its vector.
    solver : {"fused", "batched"}, default="fused"
        "fused" trains with one fast kernel. "batched" trains the same model with the slower array
        code that `train_embedding` uses.
    deterministic : bool, optional
        Whether to fix the order of the updates, which is the default if `seed` is given. Runs with
        the same `seed` on the same kind of device then give identical vectors, on any number of
        threads. With False, threads update the vectors without locks, which is faster.
    weighted : bool, default=True
        Whether a walk chooses among the edges in proportion to their weights.
    seed : int, optional
        The seed for the walks, the samples and the initial vectors. By default a new one is drawn.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    array of shape (n_nodes, dim)
        The vector of each of `g.nodes`, in float32 and on the graph's device.

    Raises
    ------
    ValueError
        If a weight is negative, if an option is out of range, or if training diverges. Also if
        `start` has another dimension than `dim`.
    MemoryError
        If the computation would exceed the memory budget.

    See Also
    --------
    node2vec : The same method with biased walks. Its description gives the objective.
    netmf : Factorises the matrix that DeepWalk fits implicitly.

    References
    ----------
    Perozzi, Al-Rfou and Skiena (2014). DeepWalk: online learning of social representations. KDD.

    Examples
    --------
    >>> gg.deepwalk(gg.grid_graph(4, 4), dim=8, seed=0).shape
    (16, 8)
    """
    return node2vec(
        g,
        dim=dim,
        walks_per_node=walks_per_node,
        walk_length=walk_length,
        window=window,
        negatives=negatives,
        epochs=epochs,
        learning_rate=learning_rate,
        start=start,
        solver=solver,
        deterministic=deterministic,
        weighted=weighted,
        seed=seed,
        progress=progress,
    )


def _check_window_size(window: int, negatives: int, dim: int) -> None:
    """Check that the scores and target vectors of one window fit in a team's scratch space."""
    for name, size, limit in (
        ("window", window, MOST_SCORES // 2),
        ("dim", dim, _MOST_TARGET_FLOATS),
    ):
        if size * (negatives + 1) > limit:
            raise ValueError(
                f"{name} * (negatives + 1) must be at most {limit:,}, not "
                f"{size * (negatives + 1):,}; lower one of them"
            )


def _walks_per_batch(backend: Backend, table_bytes: int, length: int) -> int:
    """Choose how many walks to generate at once, given the memory that the tables take."""
    walk_bytes = 4 * length + 16
    backend.require_memory(table_bytes + walk_bytes, "the embedding", "lower dim")
    room = (backend.memory_budget() - table_bytes) // (2 * walk_bytes)
    size = max(1, min(_WORDS_PER_LANE_AND_BATCH * backend.lanes // length, room))
    return size - size % MOST_WALKS or size  # whole rounds of the repeatable form


def _windows_in_flight(backend: Backend, visits: Array) -> int:
    """Return how many windows may be trained at the same time.

    Updates that are all computed from the same stale vector add up to too long a step. The limit is
    chosen so that only a few concurrent windows are centred on the most visited node.
    """
    xp = backend.xp
    total, most = backend.read(xp.sum(visits, dtype=xp.int64), xp.astype(xp.max(visits), xp.int64))
    return min(_WINDOWS_IN_FLIGHT_PER_NODE * total // most, _MOST_IN_FLIGHT)
