"""Results as data frames."""

from collections.abc import Mapping
from typing import Any

from gpugraph.backend import move
from gpugraph.backend.arrays import checked_array
from gpugraph.backend.devices import is_array
from gpugraph.embedding import Factors, TrainedEmbedding
from gpugraph.features import FeatureTable
from gpugraph.graph import Graph, algorithm
from gpugraph.graph.frames import is_frame, is_series, is_tabular
from gpugraph.graph.new_frames import frame_library, new_frame
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.pairs import pair_rows
from gpugraph.graph.sides import SidedIndex, ends_of, own_ids
from gpugraph.linalg import Clustering, Solution
from gpugraph.links import LinkTable, TopLinks


@algorithm(on_workers=True)
def to_frame(g: Graph, result: Any, *, pairs: Any = None, library: str = "pandas") -> Any:
    """Convert a result to a data frame that also holds the node ids.

    The ids are in the column `node`. A result for pairs of nodes has the columns `source` and
    `target` instead. A vector becomes the column `value`, and a matrix becomes the columns `dim_0`,
    `dim_1`, ... In a mapping, each key takes the place of `value` or `dim`. Vectors are not copied,
    unless they must leave their device.

    For a `BipartiteGraph`, the column `side` holds "left" or "right", and `node` holds the id
    within that side. In a pair, `source` is the left id and `target` the right id.

    Parameters
    ----------
    g : Graph
        The graph that the result was computed on. It may be split over workers.
    result : array, series, mapping or result object
        An array with one row for each node or pair, or a mapping from names to such arrays. It may
        also be a `FeatureTable`, `LinkTable`, `TopLinks`, `Factors`, `TrainedEmbedding`,
        `Clustering` or `Solution`. A pandas series is matched to the nodes by its index.
    pairs : array-like of shape (m, 2) or data frame, optional
        The pairs of node ids, if `result` has one row for each pair. A `LinkTable` requires them.
    library : {"pandas", "polars", "pyarrow", "cudf"}, default="pandas"
        The library of the returned frame. With "cudf", the columns stay on the GPU.

    Returns
    -------
    data frame
        A frame with one row for each of `g.nodes`, or for each pair. For "pyarrow" it is a
        `pyarrow.Table`.

    Raises
    ------
    TypeError
        If `result` is of an unsupported type.
    ValueError
        If `result` has the wrong number of rows or belongs to a graph with other nodes, or if two
        columns would have the same name. Also if `pairs` is missing for a `LinkTable`, or is given
        for a `FeatureTable` or `TopLinks`.
    ModuleNotFoundError
        If `library` is not installed.

    Examples
    --------
    >>> g = gg.Graph.from_edges(["Arya", "Jon"], ["Jon", "Sam"])
    >>> gg.to_frame(g, {"degree": gg.degree(g)}, library="pyarrow").to_pydict()
    {'node': ['Arya', 'Jon', 'Sam'], 'degree': [1, 2, 1]}
    """
    module = frame_library(library, "to_frame")
    rows = _pair_rows(g, result, pairs)
    columns = _id_columns(g, result, rows)
    count = g.n_nodes if rows is None else rows.shape[0]
    unit = "node" if rows is None else "pair"
    for name, given in _named(result).items():
        values = _values(g, name or "result", given, unit == "node")
        if values.ndim not in (1, 2) or values.shape[0] != count:
            raise ValueError(
                f"result has the shape {values.shape}, not a row for each of the {count:,} {unit}s"
                + "; if it scores pairs, pass them as pairs=" * (unit == "node")
            )
        parts = {name or "value": values}
        if values.ndim == 2:
            parts = {f"{name or 'dim'}_{k}": values[:, k] for k in range(values.shape[1])}
        if taken := parts.keys() & columns.keys():
            raise ValueError(f"two columns would be named {taken.pop()!r}; rename one")
        columns |= parts
    return new_frame(module, library, columns)


def _values(g: Graph, name: str, given: Any, is_by_node: bool) -> Any:
    if is_by_node and is_tabular(given):
        frame = NodeFrame(g.storage.index, name, given, in_order=True)
        frame.require_all_nodes()
        names = [each for each in frame.names if each not in frame.id_names]
        given = frame.native.iloc[:, 0] if frame.is_series else frame.with_columns(names)
    return checked_array(name, given, "an array with a row for each node or pair")[1]


def _pair_rows(g: Graph, result: Any, pairs: Any) -> Any:
    """Return the pairs of rows that `result` describes, or None if it has a row for each node."""
    if isinstance(result, FeatureTable | TopLinks):
        index = result._graph.storage.index if isinstance(result, FeatureTable) else result._index
        if index is not g.storage.index and index.on_host.tolist() != g.nodes.tolist():
            raise ValueError("result belongs to a graph with other nodes; pass that graph")
        if pairs is not None:
            raise ValueError(f"a {type(result).__name__} has its own ids; drop pairs=")
    if isinstance(result, TopLinks):
        return move(result.rows, g.storage.backend)
    if pairs is None and isinstance(result, LinkTable):
        raise ValueError("a LinkTable does not keep its pairs; pass them as pairs=")
    return None if pairs is None else pair_rows(g, pairs)


def _id_columns(g: Graph, result: Any, rows: Any) -> dict[str, Any]:
    backend, index = g.storage.backend, g.storage.index
    if rows is None and isinstance(index, SidedIndex):
        return index.own_columns()
    if rows is None:
        return {"node": own_ids(index, backend.arange(g.n_nodes, backend.xp.int32))}
    ends = result._ends if isinstance(result, TopLinks) else ends_of(index)
    return {
        name: own_ids(ids.to(backend), rows[:, end] - first)
        for end, (name, (ids, first)) in enumerate(zip(("source", "target"), ends, strict=True))
    }


def _named(result: Any) -> Mapping[str, Any]:
    """Return the result's arrays by name. An empty name becomes `value` or `dim` later."""
    match result:
        case Mapping():
            return {str(name): values for name, values in result.items()}
        case FeatureTable():
            return result.columns
        case LinkTable():
            return result.features
        case TopLinks():
            marks = {} if result.no_history is None else {"no_history": result.no_history}
            return {"rank": result.ranks, "score": result.scores, **marks}
        case Factors():
            return {"source": result.source, "target": result.target}
        case Clustering():
            return {"cluster": result.labels}
        case TrainedEmbedding():
            return {"": result.vectors}
        case Solution():
            return {"": result.values}
    if is_frame(result) or not (isinstance(result, list) or is_array(result) or is_series(result)):
        raise TypeError(
            f"to_frame takes no {type(result).__name__}; pass one of its arrays, or a mapping"
        )
    return {"": result}
