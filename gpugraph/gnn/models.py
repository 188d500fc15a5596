"""The three networks: GCN, GraphSAGE and SGC."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer
from gpugraph.gnn.classifier import Minibatch, NodeClassifier, Plan, Problem
from gpugraph.gnn.features import dense_columns, take_rows
from gpugraph.gnn.labels import Examples
from gpugraph.gnn.network import Gathers, Layer, Pass
from gpugraph.gnn.propagation import averaging, incoming, sampled_layer, selecting, smoothing
from gpugraph.graph import Graph
from gpugraph.kernels.random import permutation, stream

_MOST_LAYERS = 64
_MOST_FANOUT = 1024
_COLUMNS_AT_ONCE = 128


def _widths(hidden: Any) -> list[int]:
    listed = list(hidden) if isinstance(hidden, Iterable) else [hidden]
    check_integer("the number of hidden layers", len(listed), minimum=1, maximum=_MOST_LAYERS)
    return [check_integer("hidden", width, minimum=1) for width in listed]


@dataclass(eq=False, repr=False)
class GCN(NodeClassifier):
    """A graph convolutional network for node classification.

    Each layer computes `H' = relu(A_hat H W + b)`, and the last layer has a softmax in place of the
    ReLU. The matrix `A_hat` is `D^-1/2 A D^-1/2`, after a self-loop of weight 1 is added to each
    node that has none. In a directed graph, a node aggregates over its in-edges, and `D` holds the
    in-degrees. Each epoch is one training step on the whole graph.

    Parameters
    ----------
    hidden : int or sequence of int, default=16
        The width of the hidden layer, or a width for each of up to 64 hidden layers.
    dropout : float, default=0.5
        The probability with which a training step sets each input of a layer to zero. It must be at
        least 0 and below 1.
    learning_rate : float, default=0.01
        The learning rate of Adam.
    weight_decay : float, default=5e-4
        The strength of the L2 penalty. It adds `weight_decay |W|^2 / 2` to the loss for each weight
        matrix `W`. The biases are not penalised.
    max_epochs : int, default=200
        The largest number of passes over the training nodes.
    patience : int or None, default=20
        Training stops when the validation loss has not improved for this many epochs. With None, or
        without validation nodes, it runs for `max_epochs` epochs.
    scale_features : {"auto", "rows", "columns"} or None, default="auto"
        How the features are scaled. The scaling is learnt in `fit`, and reused for predictions.

        - "auto" makes the result independent of the unit of each column. It standardises the
          columns, except for sparse ones such as word counts. Those are not centred, and are
          divided by the typical size of their non-zero entries. If nodes have more than one such
          entry on average, all columns are then divided by that average.
        - "rows" scales the features of each node so that their absolute values sum to 1.
        - "columns" standardises every column. The columns of a sparse matrix are not centred, and
          are divided by their root mean square.
        - None leaves the features as they are.

    class_weight : "balanced" or mapping, optional
        How much a node of each class counts in the training and the validation loss. "balanced"
        gives all classes the same total weight, which helps to find a rare class. A mapping gives
        the weights by label, and 1 to the labels that it lacks.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    random_state : int or None, default=0
        The seed for the initial weights, the dropout, and the choice of any validation nodes that
        are held out. With None, each fit draws a new seed.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Attributes
    ----------
    classes_ : numpy.ndarray of shape (n_classes,)
        The sorted labels of the training and validation nodes. The columns of `predict_proba` are
        in this order.
    n_features_in_ : int
        The number of feature columns that the model was trained on.
    loss_curve_ : numpy.ndarray of shape (n_epochs,)
        The mean cross-entropy of the training nodes in each epoch, without the L2 penalty.
    validation_loss_curve_ : numpy.ndarray of shape (n_epochs,) or None
        The mean cross-entropy of the validation nodes after each epoch, or None without them.
    n_iter_ : int
        The number of epochs that were run.

    See Also
    --------
    GraphSAGE : Trains on minibatches with sampled neighbours.
    SGC : A faster linear model without hidden layers.

    References
    ----------
    Kipf and Welling (2017). Semi-supervised classification with graph convolutional networks. ICLR.

    Examples
    --------
    >>> import numpy as np
    >>> g = gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    >>> model = gg.gnn.GCN(random_state=0).fit(g, np.eye(40), {0: "left", 39: "right"})
    >>> model.predict(g, np.eye(40), nodes=[1, 38]).tolist()
    ['left', 'right']
    """

    hidden: int | Sequence[int] = 16

    def _hidden_widths(self) -> list[int]:
        return _widths(self.hidden)

    def _plan(self, g: Graph, x: Any, train: Examples, held: Examples | None, seed: int) -> Plan:
        smooth, depth = smoothing(g, self.weighted), len(self._hidden_widths())

        def problem(nodes: Examples) -> Problem:
            return Problem(x, [*[[smooth]] * depth, [smooth.take_rows(nodes.rows)]], nodes.classes)

        whole = problem(train)
        return Plan(lambda epoch: iter([Minibatch.whole(whole)]), problem(held) if held else None)

    def _through(self, g: Graph, x: Any, layers: list[Layer]) -> Array:
        return Pass(g.storage.backend, layers, [[smoothing(g, self.weighted)]] * len(layers), x).out


@dataclass(eq=False, repr=False)
class GraphSAGE(NodeClassifier):
    """A GraphSAGE network with the mean aggregator, for node classification.

    Each layer computes `h_u' = relu(h_u W_1 + mean(h_v) W_2 + b)`, and the last layer has a softmax
    in place of the ReLU. The mean is over the in-neighbours `v` of `u`, weighted by their edges. A
    training step takes a minibatch of nodes and samples their neighbours, so its cost does not grow
    with the size of the graph. Validation and prediction use all neighbours.

    Parameters
    ----------
    hidden : int or sequence of int, default=64
        The width of the hidden layer, or a width for each of up to 64 hidden layers.
    fanout : int or sequence of int, default=10
        The largest number of neighbours to sample for a node, at most 1024. They are drawn
        uniformly and without replacement. A sequence gives a number for each hop, starting from the
        nodes of the minibatch. It needs one more entry than there are hidden layers.
    batch_size : int, default=512
        The largest number of training nodes in a step.
    dropout : float, default=0.5
        The probability with which a training step sets each input of a layer to zero. It must be at
        least 0 and below 1.
    learning_rate : float, default=0.01
        The learning rate of Adam.
    weight_decay : float, default=5e-4
        The strength of the L2 penalty. It adds `weight_decay |W|^2 / 2` to the loss for each weight
        matrix `W`. The biases are not penalised.
    max_epochs : int, default=100
        The largest number of passes over the training nodes.
    patience : int or None, default=10
        Training stops when the validation loss has not improved for this many epochs. With None, or
        without validation nodes, it runs for `max_epochs` epochs.
    scale_features : {"auto", "rows", "columns"} or None, default="auto"
        How the features are scaled. The scaling is learnt in `fit`, and reused for predictions.

        - "auto" makes the result independent of the unit of each column. It standardises the
          columns, except for sparse ones such as word counts. Those are not centred, and are
          divided by the typical size of their non-zero entries. If nodes have more than one such
          entry on average, all columns are then divided by that average.
        - "rows" scales the features of each node so that their absolute values sum to 1.
        - "columns" standardises every column. The columns of a sparse matrix are not centred, and
          are divided by their root mean square.
        - None leaves the features as they are.

    class_weight : "balanced" or mapping, optional
        How much a node of each class counts in the training and the validation loss. "balanced"
        gives all classes the same total weight, which helps to find a rare class. A mapping gives
        the weights by label, and 1 to the labels that it lacks.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    random_state : int or None, default=0
        The seed for the initial weights, the dropout, the minibatches, the sampled neighbours, and
        the choice of any validation nodes that are held out. With None, each fit draws a new seed.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Attributes
    ----------
    classes_ : numpy.ndarray of shape (n_classes,)
        The sorted labels of the training and validation nodes. The columns of `predict_proba` are
        in this order.
    n_features_in_ : int
        The number of feature columns that the model was trained on.
    loss_curve_ : numpy.ndarray of shape (n_epochs,)
        The mean cross-entropy of the training nodes in each epoch, without the L2 penalty.
    validation_loss_curve_ : numpy.ndarray of shape (n_epochs,) or None
        The mean cross-entropy of the validation nodes after each epoch, or None without them.
    n_iter_ : int
        The number of epochs that were run.

    References
    ----------
    Hamilton, Ying and Leskovec (2017). Inductive representation learning on large graphs. NeurIPS.

    Examples
    --------
    >>> import numpy as np
    >>> p, side = [[0.3, 0.01], [0.01, 0.3]], np.repeat([0, 1], 40)
    >>> seen, unseen = (gg.stochastic_block_model([40, 40], p, seed=seed) for seed in (0, 1))
    >>> x = side[:, None] + np.random.default_rng(0).normal(size=(80, 4))
    >>> model = gg.gnn.GraphSAGE(random_state=0).fit(seen, x, side)
    >>> bool((model.predict(unseen, x) == side).mean() > 0.9)
    True
    """

    _BRANCHES = 2

    hidden: int | Sequence[int] = 64
    _: KW_ONLY
    fanout: int | Sequence[int] = 10
    batch_size: int = 512
    max_epochs: int = 100
    patience: int | None = 10

    def _hidden_widths(self) -> list[int]:
        check_integer("batch_size", self.batch_size, minimum=1)
        self._fanouts()
        return _widths(self.hidden)

    def _fanouts(self) -> list[int]:
        hops = len(_widths(self.hidden)) + 1
        listed = self.fanout if isinstance(self.fanout, Sequence) else [self.fanout] * hops
        if len(listed) != hops:
            raise ValueError(f"fanout lists {len(listed)} hops, and the network has {hops} layers")
        return [check_integer("fanout", most, minimum=1, maximum=_MOST_FANOUT) for most in listed]

    def _plan(self, g: Graph, x: Any, train: Examples, held: Examples | None, seed: int) -> Plan:
        backend, xp, fanouts = g.storage.backend, g.storage.xp, self._fanouts()
        matrix = incoming(g, self.weighted)

        def sampled(examples: Array, name: str, some: slice) -> Problem:
            rows, gathers = xp.take(train.rows, examples[some]), []
            for hop, fanout in enumerate(fanouts):
                key = stream(seed, f"neighbours {name} {hop}")
                rows, layer = sampled_layer(matrix, key, rows, fanout)
                gathers.append(layer)
            classes = xp.take(train.classes, examples[some])
            return Problem(take_rows(backend, x, rows), gathers[::-1], classes)

        def batches(epoch: int) -> Iterator[Minibatch]:
            order = permutation(backend, stream(seed, f"order {epoch}"), train.count)
            steps = -(-train.count // self.batch_size)
            for step in range(steps):
                some = order[train.count * step // steps : train.count * (step + 1) // steps]
                yield Minibatch(some.shape[0], partial(sampled, some, f"{epoch} {step}"))

        if held is None:
            return Plan(batches, None)
        mean = averaging(matrix, g.n_nodes)
        inner: list[Gathers] = [[None, mean]] * (len(fanouts) - 1)
        last = [selecting(backend, held.rows, g.n_nodes), mean.take_rows(held.rows)]
        return Plan(batches, Problem(x, [*inner, last], held.classes))

    def _through(self, g: Graph, x: Any, layers: list[Layer]) -> Array:
        mean = averaging(incoming(g, self.weighted), g.n_nodes)
        return Pass(g.storage.backend, layers, [[None, mean]] * len(layers), x).out


@dataclass(eq=False, repr=False)
class SGC(NodeClassifier):
    """A simplified graph convolution, which is a logistic regression on smoothed features.

    The model is `softmax(A_hat^hops X W + b)`, where `X` holds the features. The matrix `A_hat` is
    `D^-1/2 A D^-1/2`, after a self-loop of weight 1 is added to each node that has none. In a
    directed graph, a node aggregates over its in-edges, and `D` holds the in-degrees. The features
    are smoothed once before training, so the epochs do not use the graph.

    Parameters
    ----------
    hops : int, default=2
        How many times the features are multiplied by `A_hat`, from 0 to 64.
    dropout : float, default=0.0
        The probability with which a training step sets each smoothed feature to zero. It must be at
        least 0 and below 1.
    learning_rate : float, default=0.2
        The learning rate of Adam.
    weight_decay : float, default=5e-5
        The strength of the L2 penalty. It adds `weight_decay |W|^2 / 2` to the loss. The bias is
        not penalised.
    max_epochs : int, default=100
        The largest number of passes over the training nodes.
    patience : int or None, default=20
        Training stops when the validation loss has not improved for this many epochs. With None, or
        without validation nodes, it runs for `max_epochs` epochs.
    scale_features : {"auto", "rows", "columns"} or None, default="auto"
        How the features are scaled. The scaling is learnt in `fit`, and reused for predictions.

        - "auto" makes the result independent of the unit of each column. It standardises the
          columns, except for sparse ones such as word counts. Those are not centred, and are
          divided by the typical size of their non-zero entries. If nodes have more than one such
          entry on average, all columns are then divided by that average.
        - "rows" scales the features of each node so that their absolute values sum to 1.
        - "columns" standardises every column. The columns of a sparse matrix are not centred, and
          are divided by their root mean square.
        - None leaves the features as they are.

    class_weight : "balanced" or mapping, optional
        How much a node of each class counts in the training and the validation loss. "balanced"
        gives all classes the same total weight, which helps to find a rare class. A mapping gives
        the weights by label, and 1 to the labels that it lacks.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    random_state : int or None, default=0
        The seed for the initial weights, the dropout, and the choice of any validation nodes that
        are held out. With None, each fit draws a new seed.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Attributes
    ----------
    classes_ : numpy.ndarray of shape (n_classes,)
        The sorted labels of the training and validation nodes. The columns of `predict_proba` are
        in this order.
    n_features_in_ : int
        The number of feature columns that the model was trained on.
    loss_curve_ : numpy.ndarray of shape (n_epochs,)
        The mean cross-entropy of the training nodes in each epoch, without the L2 penalty.
    validation_loss_curve_ : numpy.ndarray of shape (n_epochs,) or None
        The mean cross-entropy of the validation nodes after each epoch, or None without them.
    n_iter_ : int
        The number of epochs that were run.

    References
    ----------
    Wu, Souza, Zhang, Fifty, Yu and Weinberger (2019). Simplifying graph convolutional networks.
    ICML.

    Examples
    --------
    >>> import numpy as np
    >>> g = gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    >>> gg.gnn.SGC().fit(g, np.eye(40), {0: 5, 39: 7}).predict(g, np.eye(40), nodes=[1, 38])
    array([5, 7])
    """

    hops: int = 2
    _: KW_ONLY
    dropout: float = 0.0
    learning_rate: float = 0.2
    weight_decay: float = 5e-5
    max_epochs: int = 100

    def _hidden_widths(self) -> list[int]:
        check_integer("hops", self.hops, minimum=0, maximum=_MOST_LAYERS)
        return []

    def _smoothed(self, g: Graph, x: Any, rows: Array) -> Array:
        """Return the given rows of `A_hat^hops x`, computed one block of columns at a time."""
        backend, smooth, width = g.storage.backend, smoothing(g, self.weighted), x.shape[1]
        size = 4 * (rows.shape[0] * width + 3 * g.n_nodes * min(width, _COLUMNS_AT_ONCE))
        backend.require_memory(size, "smoothing the features", "use fewer features, or a GCN")
        out = backend.empty((rows.shape[0], width), backend.xp.float32)
        for first in range(0, width, _COLUMNS_AT_ONCE):
            columns = slice(first, min(first + _COLUMNS_AT_ONCE, width))
            block = dense_columns(backend, x, columns)
            for _ in range(self.hops):
                block = smooth @ block
            out[:, columns] = backend.xp.take(block, rows, axis=0)
        return out

    def _plan(self, g: Graph, x: Any, train: Examples, held: Examples | None, seed: int) -> Plan:
        rows = g.storage.xp.concat([train.rows, held.rows]) if held else train.rows
        table = self._smoothed(g, x, rows)
        whole = Problem(table[: train.count, :], [[None]], train.classes)
        checks = Problem(table[train.count :, :], [[None]], held.classes) if held else None
        return Plan(lambda epoch: iter([Minibatch.whole(whole)]), checks)

    def _through(self, g: Graph, x: Any, layers: list[Layer]) -> Array:
        backend = g.storage.backend
        if not layers:
            return self._smoothed(g, x, backend.arange(g.n_nodes, backend.xp.int32))
        # The model is linear, so smooth the scores, which have fewer columns than the features.
        ((weights, bias),) = layers
        scores = Pass(backend, [[weights, 0 * bias]], [[None]], x).out
        return self._smoothed(g, scores, backend.arange(g.n_nodes, backend.xp.int32)) + bias
