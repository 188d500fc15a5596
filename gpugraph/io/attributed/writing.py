"""Writing a graph with attributes for its nodes."""

import io
import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from gpugraph.backend import to_numpy
from gpugraph.backend.devices import is_array
from gpugraph.graph import Graph
from gpugraph.graph.frames import is_frame, is_series, is_tabular
from gpugraph.graph.ids import is_text
from gpugraph.graph.node_arrays import check_row_count, is_feature_table
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sides import SidedIndex, ends_of, text_of
from gpugraph.io.declaration import Declaration
from gpugraph.io.edges.id_columns import as_integers
from gpugraph.result_frames import to_frame

Columns = dict[str, list[Any]]  # a value or None for each node, by the attribute's name

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The names that a format keeps for itself. Such an attribute gets an underscore after its name.
_RESERVED = {
    ".graphml": (),
    ".gexf": ("id", "pid", "start", "end", "viz", "parents", "spells", "slices", "key"),
    ".gml": ("id", "label"),
}


def node_columns(g: Graph, node_data: Any) -> Columns:
    """Match a frame, a series, a `FeatureTable`, a mapping or a list of those with the nodes."""
    if node_data is None:
        return {}
    if is_tabular(node_data):
        return _of_frame(g, node_data)
    if is_feature_table(node_data):
        return _of_frame(g, to_frame(node_data._graph, node_data, library="pyarrow"))
    if isinstance(node_data, Mapping):
        parts = [_of_named(g, str(name), values) for name, values in node_data.items()]
    elif isinstance(node_data, list | tuple):
        parts = [node_columns(g, each) for each in node_data]
    else:
        raise TypeError(
            "node_data must be a data frame, a mapping from names to a value for each node, or a "
            f"list of those, not a {type(node_data).__name__}"
        )
    columns: Columns = {}
    for part in parts:
        if taken := columns.keys() & part.keys():
            raise ValueError(f"node_data has two attributes named {taken.pop()!r}; rename one")
        columns |= part
    return columns


def _of_frame(g: Graph, native: Any) -> Columns:
    frame = NodeFrame(g.storage.index, "node_data", native)
    rows = to_numpy(frame.has_row).nonzero()[0].tolist()
    if g.n_nodes and not rows:
        raise ValueError("no row of node_data has the id of a node")
    columns: Columns = {}
    for name in (name for name in frame.names if name not in frame.id_names):
        by_row = dict(zip(rows, _cells(frame.column(name, nulls=True)), strict=True))
        columns[str(name)] = [by_row.get(row) for row in range(g.n_nodes)]
    return columns


def _of_named(g: Graph, name: str, values: Any) -> Columns:
    if is_series(values):
        return _of_frame(g, values.rename(name))
    if is_frame(values) or not (
        isinstance(values, list | tuple | range) or is_array(values) or is_text(values)
    ):
        raise TypeError(
            f"node_data[{name!r}] must be an array or a series with a row for each node"
        )
    cells = _cells(values)
    check_row_count(g, f"node_data[{name!r}]", len(cells))
    if not (cells and isinstance(cells[0], list | tuple)):
        return {name: cells}
    return {f"{name}_{k}": list(column) for k, column in enumerate(zip(*cells, strict=True))}


def _cells(values: Any) -> list[Any]:
    if is_text(values):
        return values.to_pylist()
    if isinstance(values, list | tuple | range):
        return [each.tolist() if hasattr(each, "tolist") else each for each in values]
    return to_numpy(values).tolist()


def write_attributed(g: Graph, columns: Columns, suffix: str, stream: Any) -> None:
    import networkx as nx

    graph = g.to_networkx()
    for node in graph if suffix != ".gml" else ():
        _check_xml(node)
    names = _names_for(suffix, columns)
    for name, cells in columns.items():
        for (_, data), cell in zip(graph.nodes(data=True), _of_one_type(cells), strict=True):
            if cell is not None:
                data[names[name]] = cell if suffix == ".gml" else _check_xml(cell)
    written = io.BytesIO()
    if suffix == ".gexf":
        _add_positions(graph)
    writers = {".graphml": nx.write_graphml_xml, ".gexf": nx.write_gexf, ".gml": nx.write_gml}
    writers[suffix](graph, written)
    first, _, rest = written.getvalue().partition(b"\n")
    stream.write(first + b"\n" + _comment(g, suffix) + rest.replace(b"\r", b"&#13;"))


def _of_one_type(cells: list[Any]) -> list[Any]:
    """Make a column all numbers of one type, or all text. NaN counts as a missing value."""
    cells = [None if cell != cell else cell for cell in cells]
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds <= {int} or kinds == {bool}:
        return cells
    kind = float if kinds <= {int, float} else str
    return [None if cell is None else kind(cell) for cell in cells]


def _names_for(suffix: str, columns: Columns) -> dict[str, str]:
    names = {}
    for name in map(_check_xml, columns):
        own = re.sub(r"\W", "_", name, flags=re.A) if suffix == ".gml" else name
        own = "a" + own if suffix == ".gml" and not own[:1].isalpha() else own
        if suffix != ".gml" and own == "Label" and "label" not in columns:
            own = "label"  # which Gephi's CSV files capitalise, and its other formats do not
        names[name] = own + "_" * (own in _RESERVED[suffix])
    if len(set(names.values())) < len(names):
        raise ValueError(f"two attributes would have the same name in {suffix}; rename one")
    return names


def _check_xml(cell: Any) -> Any:
    if isinstance(cell, str) and _NOT_IN_XML.search(cell):
        raise ValueError(f"XML cannot hold the control character in {cell!r}; remove it")
    return cell


def _add_positions(graph: Any) -> None:
    for _, data in graph.nodes(data=True):
        if all(isinstance(data.get(axis), float | int) for axis in "xy"):
            data["viz"] = {"position": {"x": data.pop("x"), "y": data.pop("y"), "z": 0.0}}


def _comment(g: Graph, suffix: str) -> bytes:
    """Return gpugraph's own line as a comment, if reading the graph back needs it."""
    index = g.storage.index
    texts = [text_of(side.ids) for side, _ in ends_of(index) if side.is_text]
    if isinstance(index, SidedIndex):
        declared = Declaration(False, bool(texts), bipartite=True, integer_side=index.integer_side)
    elif texts and as_integers(pa.concat_arrays(texts)) is not None:
        declared = Declaration(g.directed, text_ids=True)
    else:
        return b""
    return (f"# {declared}\n" if suffix == ".gml" else f"<!-- {declared} -->\n").encode()
