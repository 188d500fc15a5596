"""Minibatches of sampled neighbourhoods, for models that are written with PyTorch Geometric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from gpugraph.backend import Array, move
from gpugraph.backend.arguments import check_flag, check_integer
from gpugraph.backend.arrays import real_array
from gpugraph.backend.pickling import KeepsDevice
from gpugraph.gnn.splits import chosen_rows
from gpugraph.gnn.subgraph_sampling import Sample, Sampler
from gpugraph.graph import Graph, require
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_arrays import check_row_count
from gpugraph.kernels.random import permutation, resolve_seed, stream

_MOST_FANOUT, _ALL = 1024, 2**31 - 1


@dataclass(frozen=True, eq=False)
class SampledBatch(KeepsDevice):
    """One minibatch of a `NeighborLoader`. Its attributes have PyTorch Geometric's names.

    Attributes
    ----------
    x, y : tensor or None
        The rows of the features and of the labels for the batch's nodes, if those were given.
    edge_index : int64 tensor of shape (2, n_edges)
        The sampled edges, from a neighbour to the node that drew it, as positions in `n_id`.
    edge_weight : float32 tensor of shape (n_edges,), or None
        The weights of those edges, if the graph has weights.
    n_id : int64 tensor of shape (num_nodes,)
        The row in `g.nodes` of each node of the batch. The seed nodes come first.
    input_id : int64 tensor of shape (batch_size,)
        The position of each seed node in the loader's `nodes`.
    batch_size, num_nodes : int
        The number of seed nodes, and of all nodes.
    num_sampled_nodes, num_sampled_edges : list of int
        The number of seeds and of the nodes that each hop added, and that of each hop's edges.
    """

    x: Any
    y: Any
    edge_index: Any
    edge_weight: Any
    n_id: Any
    input_id: Any
    batch_size: int
    num_nodes: int
    num_sampled_nodes: list[int]
    num_sampled_edges: list[int]

    def to(self, device: Any, **options: Any) -> "SampledBatch":
        """Move the tensors, as PyTorch's `to` does. Those that are there already are not copied.

        Parameters
        ----------
        device : str or torch.device
            Where to move them.
        **options : dict
            Further options of PyTorch's `to`, such as `non_blocking`.

        Returns
        -------
        SampledBatch
            The batch on that device.

        Raises
        ------
        RuntimeError
            If PyTorch does not know the device.
        """
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        moved = {name: x.to(device, **options) for name, x in parts.items() if hasattr(x, "to")}
        return replace(self, **moved)


class NeighborLoader:
    """An iterable of minibatches, each with some seed nodes and a sample of their neighbourhoods.

    It samples as the class of this name in PyTorch Geometric does. In each hop, every node that the
    hop before added draws some of its in-neighbours, uniformly and without replacement. A batch is
    made on the graph's device, and PyTorch takes its arrays without a copy.

    Each pass over the loader is the next epoch, with a new order and new samples. A seed fixes all
    epochs, and gives the same batches on every device.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph.
    fanouts : sequence of int
        The most neighbours to draw for a node in each hop, up to 1,024. The value -1 takes all.
    features, labels : array or tensor with a row for each of `g.nodes`, optional
        The tables from which `x` and `y` are gathered. They keep their types. They are copied to
        the graph's device once, if they are elsewhere.
    nodes : sequence of ids or boolean mask, optional
        The distinct seed nodes, such as the training nodes. The default is all nodes.
    batch_size : int, default=1024
        The number of seed nodes in a batch. The last batch may have fewer.
    shuffle : bool, default=True
        Whether each epoch visits the seed nodes in a random order.
    tensors : bool, default=True
        Whether a batch holds PyTorch tensors. If not, it holds NumPy or CuPy arrays.
    seed : int or None, default=0
        The random seed. With None, a new one is drawn.

    Attributes
    ----------
    epoch : int
        The number of passes so far. Set it to go on from a checkpoint.

    Raises
    ------
    TypeError
        If `features` or `labels` is not an array of numbers.
    ValueError
        If an option is out of range, if a table lacks a row for each node, or if `nodes` repeats a
        node or names an unknown one.
    ModuleNotFoundError
        If `tensors` is True and PyTorch is not installed.

    Examples
    --------
    >>> loader = gg.gnn.NeighborLoader(gg.grid_graph(1, 5), [2], nodes=[2], tensors=False)
    >>> [(batch.n_id.tolist(), batch.edge_index.tolist()) for batch in loader]
    [([2, 1, 3], [[1, 2], [0, 0]])]
    """

    def __init__(
        self,
        g: Graph,
        fanouts: Sequence[int],
        *,
        features: Any = None,
        labels: Any = None,
        nodes: Any = None,
        batch_size: int = 1024,
        shuffle: bool = True,
        tensors: bool = True,
        seed: int | None = 0,
    ) -> None:
        self._backend = backend = require(g, "NeighborLoader", on_workers=False).backend
        check_flag("shuffle", shuffle)
        check_flag("tensors", tensors)
        self._fanouts, self._shuffle, self._seed = _checked(fanouts), shuffle, resolve_seed(seed)
        self._size, self.epoch = check_integer("batch_size", batch_size, minimum=1), 0
        self._wrap = _to_torch() if tensors else lambda array: array
        with backend.active():
            self._tables = [
                _table(g, *each) for each in (("features", features), ("labels", labels))
            ]
            xp, self._matrix = backend.xp, g.storage.adjacency().T.matrix
            rows = (
                backend.arange(g.n_nodes, xp.int32)
                if nodes is None
                else chosen_rows(g, "nodes", nodes)
            )
            self._rows = backend.contiguous(xp.astype(rows, xp.int32))
            if nodes is not None and xp.unique_values(rows).shape != rows.shape:
                raise ValueError("nodes lists a node more than once; list each once")

    def __len__(self) -> int:
        return -(-self._rows.shape[0] // self._size)

    def __iter__(self) -> Iterator[SampledBatch]:
        self.epoch += 1
        return self._batches(self.epoch - 1)

    def _batches(self, epoch: int) -> Iterator[SampledBatch]:
        backend, xp, count = self._backend, self._backend.xp, self._rows.shape[0]
        with backend.active():
            sampler, order = Sampler(self._matrix, self._fanouts), backend.arange(count, xp.int64)
            if self._shuffle:
                order = permutation(backend, stream(self._seed, f"order {epoch}"), count)
        for first in range(0, count, self._size):
            with backend.active():
                places = backend.copy(order[first : min(first + self._size, count)])
                keys = [
                    stream(self._seed, f"hop {epoch} {first} {hop}")
                    for hop in range(len(self._fanouts))
                ]
                batch = self._batch(sampler(xp.take(self._rows, places), keys), places)
            yield batch

    def _batch(self, sample: Sample, places: Array) -> SampledBatch:
        xp, rows = self._backend.xp, self._backend.xp.astype(sample.rows, self._backend.xp.int64)
        x, y = (None if table is None else xp.take(table, rows, axis=0) for table in self._tables)
        weights = None if sample.weights is None else xp.astype(sample.weights, xp.float32)
        arrays = [
            each if each is None else self._wrap(each)
            for each in (x, y, sample.ends, weights, rows, places)
        ]
        counts = places.shape[0], rows.shape[0], sample.nodes_per_hop, sample.edges_per_hop
        return SampledBatch(*arrays, *counts)  # type: ignore[call-arg, arg-type]


def _checked(fanouts: Any) -> list[int]:
    if not isinstance(fanouts, list | tuple) or not fanouts:
        raise TypeError(
            f"fanouts must list a number for each hop, such as [15, 10], not {fanouts!r}"
        )
    listed = [check_integer("fanouts", each, minimum=-1, maximum=_MOST_FANOUT) for each in fanouts]
    return [_ALL if each == -1 else each for each in listed]


def _table(g: Graph, name: str, table: Any) -> Array | None:
    if table is None:
        return None
    if is_tabular(table):
        raise TypeError(f"{name} must be an array or a tensor in the order of g.nodes, not a frame")
    array = real_array(name, table, "an array with a row for each node")[1]
    check_row_count(g, name, array.shape[0] if array.ndim else 0)
    return g.storage.backend.contiguous(move(array, g.storage.backend))


def _to_torch() -> Any:
    try:
        import torch
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "NeighborLoader needs PyTorch; install it, or pass tensors=False"
        ) from error
    return torch.from_dlpack
