"""The bag-of-nodes kernel, which compares histograms of node labels or node features."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice, check_positive, is_word
from gpugraph.backend.arrays import checked_array
from gpugraph.centrality import degree
from gpugraph.compare.tallies import Tally
from gpugraph.compare.transformer import GraphKernel, label_keys, label_kind
from gpugraph.graph.batch import GraphBatch
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_arrays import is_feature_table, node_vectors
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.subgraphs import clustering_coefficient, core_number, triangles

_OF_THE_GRAPH = {
    "degree": lambda g: degree(g, weighted=False),
    "triangles": triangles,
    "clustering": clustering_coefficient,
    "core_number": core_number,
}
FEATURES = ("labels", "attributes", *_OF_THE_GRAPH)
_BINS_PER_DEVIATION = 2
_FARTHEST_BIN = 2.0**62


@dataclass(eq=False, repr=False)
class BagOfNodes(GraphKernel):
    """The bag-of-nodes kernel, which compares graphs by histograms of their nodes.

    The kernel is the inner product `k(G, H) = <c(G), c(H)>`, where `c(G)` counts the nodes of `G`
    that have each label. For numeric features, it counts the nodes in each bin instead. Each column
    of features has its own histogram, and the histograms are concatenated.

    Parameters
    ----------
    features : str or callable, optional
        What to count: "labels", "attributes", "degree", "triangles", "clustering" or "core_number".
        The last three need undirected graphs. "degree" is the unweighted degree, or the out-degree
        in directed graphs. The default is "labels" if the graphs have labels, and otherwise
        "degree".

        A function receives the batch's block-diagonal `graph`, and returns a value or a row of
        values for each node. It may return a data frame, whose id columns are not used as features.
        A node's values must not depend on the other graphs in the batch, so PageRank, for example,
        is not suitable.
    bin_width : float, optional
        The width of the bins for numeric features. A value `x` falls in the bin
        `floor(x / bin_width)`, and a value within rounding error of a boundary counts as lying on
        it. By default, a column of whole numbers or of one constant value has width 1. Any other
        column has half of its standard deviation over the fitted nodes.
    normalize : bool, default=False
        Whether to divide the kernel by `sqrt(k(G, G) k(H, H))`, which scales each graph's features
        to unit length. A graph without features then gets zeros.
    output : {"gram", "features"}, default="gram"
        What `transform` returns. "gram" gives the kernel of each graph with each fitted graph, and
        "features" gives a sparse matrix of each graph's features.
    progress : bool, default=False
        Accepted for consistency with the other kernels. This kernel shows no progress bar.

    Attributes
    ----------
    n_features_out_ : int
        The number of features found in the fitted graphs.
    labels_ : array of shape (n_features,)
        The label that each column of the features counts. It is set only if labels are counted.

    Examples
    --------
    >>> bag = gg.compare.BagOfNodes("degree", output="features")
    >>> bag.fit_transform([gg.grid_graph(1, 4), gg.grid_graph(2, 3)]).toarray()
    array([[2., 2., 0.],
           [0., 4., 2.]])
    """

    features: Any = None
    _: KW_ONLY
    bin_width: float | None = None

    def _reads_labels(self) -> bool:
        return self.features is None or is_word(self.features, "labels")

    def _learn(self, batch: GraphBatch) -> None:
        labels, xp = batch.blocks.labels, batch.blocks.backend.xp
        usual = "degree" if labels is None else "labels"
        self._source = usual if self.features is None else self.features
        if not callable(self._source):
            check_choice("features", self._source, FEATURES)
        self._labels = label_kind(batch, self._source == "labels")
        if self._source == "labels":
            if labels is None:
                raise ValueError("the graphs have no node labels; choose other features")
            if self.bin_width is not None:
                raise ValueError("labels have no bin_width; drop it, or choose numeric features")
            self.labels_ = labels.named(xp.sort(xp.unique_values(labels.keys)))
            return
        table, self._columns = self._table(batch, 1)
        table = xp.astype(table, xp.float64)
        widths = batch.blocks.backend.full(table.shape[1], 1.0, xp.float64)
        if self.bin_width is not None:
            widths *= check_positive("bin_width", self.bin_width)
        elif batch.n_nodes:
            spread = xp.std(table - table[:1, :], axis=0) / _BINS_PER_DEVIATION
            is_whole = xp.all(table == xp.floor(table), axis=0)
            widths = xp.where(is_whole | (spread == 0), widths, spread)
        self._widths = batch.blocks.backend.to_numpy(widths).tolist()

    def _table(self, batch: GraphBatch, columns: int) -> tuple[Array, Any]:
        """Return the table of node features, and the names of its columns or None.

        `columns` is the width of the empty table that a batch without nodes gets.
        """
        backend = batch.blocks.backend
        values: Any = batch.blocks.attributes
        if batch.n_nodes == 0:
            return backend.empty((0, columns), backend.xp.float64), None
        if self._source != "attributes":
            function = self._source if callable(self._source) else _OF_THE_GRAPH[self._source]
            values = function(batch.graph)
        elif values is None:
            raise ValueError("the graphs have no node attributes; choose other features")
        names: Any = batch.blocks.attribute_names if self._source == "attributes" else None
        if is_tabular(values):
            frame = NodeFrame(batch.graph.storage.index, "features", values, in_order=True)
            frame.require_all_nodes()
            values = frame.table(names := frame.feature_names(frame.id_names))
        elif is_feature_table(values):
            names, values = values.names, values.to_array()
        values = checked_array("features", values, "a value or a row for each node")[1]
        table = values[:, None] if values.ndim == 1 else values
        return node_vectors(batch.graph, "features", table, 1e150).table, names

    def _tallies(self, batch: GraphBatch) -> Iterator[Tally]:
        backend, xp, owners = batch.blocks.backend, batch.blocks.backend.xp, batch.blocks.owners()
        if self._source == "labels":
            keys = label_keys(batch, self._labels, True)
            yield Tally.of(backend, xp.asarray(keys, copy=True), owners)
            return
        table, names = self._table(batch, len(self._widths))
        if None not in (names, self._columns) and list(names) != list(self._columns):
            raise ValueError(
                f"the nodes have the features {list(names)}, and those of the fit had "
                f"{list(self._columns)}; pass the same features in the same order"
            )
        if table.shape[1] != len(self._widths):
            raise ValueError(
                f"the nodes have {table.shape[1]:,} features, but those of the fitted graphs had "
                f"{len(self._widths):,}; pass the same features"
            )
        rounding = 2 * float(xp.finfo(table.dtype).eps)
        for column, width in enumerate(self._widths):
            places = xp.astype(table[:, column], xp.float64) / width
            places = xp.minimum(xp.maximum(places, -_FARTHEST_BIN), _FARTHEST_BIN)
            # 0.3 / 0.1 rounds to just below 3, so a plain floor would put 0.3 in the bin of 0.2.
            nearest = xp.round(places)
            is_border = xp.abs(places - nearest) <= rounding * xp.abs(places)
            bins = xp.where(is_border, nearest, xp.floor(places))
            yield Tally.of(backend, xp.astype(bins, xp.int64), owners)
