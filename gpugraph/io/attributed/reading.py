"""The edges and the node attributes of a parsed file."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend.files import as_path, naming
from gpugraph.graph.columns import is_same_name, weight_column
from gpugraph.graph.new_frames import frame_library, new_frame
from gpugraph.graph.sides import SIDES
from gpugraph.io.attributed.parsing import FORMATS, format_of, parsed
from gpugraph.io.declaration import Declaration
from gpugraph.io.edges.id_columns import as_integers
from gpugraph.io.edges.table import EdgeTable, Request

_NO_SIDES = (
    "each node needs the attribute 'bipartite', with 0 for the left side and 1 for the right"
)


def read_node_data(
    path: str | os.PathLike[str], *, encoding: str | None = None, library: str = "pandas"
) -> Any:
    """Read the attributes of the nodes from a GraphML, GEXF or GML file.

    Parameters
    ----------
    path : str or path-like
        A file whose name ends in .graphml, .gexf or .gml. It may be compressed.
    encoding : str, optional
        The encoding of a GML file. The default is UTF-8. An XML file names its own.
    library : {"pandas", "polars", "pyarrow", "cudf"}, default="pandas"
        The library of the returned frame.

    Returns
    -------
    data frame
        The column `node` with the ids that `read_graph` gives, in their order, and a column for
        each attribute that holds numbers, booleans or text. A missing value is a null. GEXF's
        positions become `x` and `y`.

    Raises
    ------
    ValueError
        If the file is of another format, is malformed, or declares XML entities.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> import tempfile
    >>> g = gg.grid_graph(1, 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gg.write_graph(g, f"{folder}/g.graphml", node_data={"degree": gg.degree(g)})
    ...     gg.read_node_data(f"{folder}/g.graphml", library="pyarrow").to_pydict()
    {'node': [0, 1], 'degree': [1, 1]}
    """
    module, path = frame_library(library, "read_node_data"), as_path(path)
    if format_of(path) is None:
        raise ValueError(f"{path}: only {', '.join(FORMATS)} files hold attributes of nodes")
    with naming(path):
        table = _node_table(*parsed(path, encoding))
    return new_frame(module, library, dict(zip(table.column_names, table.columns, strict=True)))


def read_edges(path: Path, request: Request, directed: bool | None) -> EdgeTable:
    """With `directed`, each edge of an undirected file is listed in both directions."""
    if request.source or request.target or request.separator or request.time:
        raise ValueError("this format has no columns, so only weight= can choose an attribute")
    graph, declared = parsed(path, request.encoding)
    has_sides = bool(declared.bipartite or request.bipartite)
    rows = list(graph.edges(data=True))
    if directed and not graph.is_directed():
        rows += [(v, u, data) for u, v, data in rows if u != v]
    if has_sides:
        rows = _left_first(graph, rows)
    lists = _sides(graph) if has_sides else [list(graph)]
    ids = [_ids(nodes, declared, side) for nodes, side in zip(lists, SIDES, strict=False)]
    places = {node: place for nodes in lists for place, node in enumerate(nodes)}
    ends = (ids[-end].take(np.array([places[row[end]] for row in rows], int)) for end in (0, 1))
    source, target = (each if each.type == pa.large_string() else each.to_numpy() for each in ends)
    name = _weight_name(rows, request.weight, format_of(path) == ".gml")
    return EdgeTable(
        source,
        target,
        weight=None if name is None else _weights(graph, rows, name),
        format=FORMATS[format_of(path) or ""],
        ends_from="its edge elements",
        weight_from=name and f"the attribute {name!r}",
        place_of=lambda row: "the edge {!r} to {!r}".format(*rows[row]),
        directed=graph.is_directed() and not has_sides,
        nodes=tuple(ids) if has_sides else ids[0],
        declares_sides=declared.bipartite,
        node_data=None if has_sides and not declared.bipartite else _node_table(graph, declared),
    )


def _ids(nodes: list[str], declared: Declaration, side: str) -> Any:
    prefix = f"{side}:" * declared.bipartite
    names = pa.array([node.removeprefix(prefix) for node in nodes], pa.large_string())
    may_be_numbers = not declared.text_ids or declared.integer_side == side
    integers = as_integers(names) if may_be_numbers else None
    return names if integers is None else pa.array(integers, pa.int64())


def _sides(graph: Any) -> list[list[str]]:
    sides = [[node for node, at in graph.nodes(data="bipartite") if at == side] for side in (0, 1)]
    if sum(map(len, sides)) != len(graph):
        raise ValueError(f"for two sides, {_NO_SIDES}")
    return sides


def _left_first(graph: Any, rows: list[Any]) -> list[Any]:
    right = set(_sides(graph)[1])
    for u, v, _ in rows:
        if (u in right) == (v in right):
            raise ValueError(f"the edge {u!r} to {v!r} lies within one side")
    return [(v, u, data) if u in right else (u, v, data) for u, v, data in rows]


def _weight_name(rows: list[Any], asked: Any, is_gml: bool) -> str | None:
    names = list(dict.fromkeys(name for _, _, data in rows for name in data))
    if asked is False:
        return None
    if asked is None:
        found = None if (place := weight_column(names)) is None else names[place]
        return found or ("value" if is_gml and "value" in names else None)
    for name in names:
        if is_same_name(name, asked):
            return name
    raise ValueError(f"no edge has the attribute {asked!r}; they have {', '.join(names) or 'none'}")


def _weights(graph: Any, rows: list[Any], name: str) -> np.ndarray:
    """An edge without the attribute has the file's default for it, or else the weight 1."""
    default, weights = graph.graph.get("edge_default", {}).get(name, 1), []
    for u, v, data in rows:
        try:
            weights.append(float(data.get(name, default)))
        except (TypeError, ValueError):
            raise ValueError(
                f"the edge {u!r} to {v!r} has the {name} {data[name]!r}, which is not a number; "
                "correct it, or pass weight=False"
            ) from None
    return np.array(weights)


def _node_table(graph: Any, declared: Declaration) -> Any:
    if declared.bipartite:
        lists = _sides(graph)
        nodes, ids = [*lists[0], *lists[1]], pa.array([*lists[0], *lists[1]], pa.large_string())
    else:
        nodes, ids = list(graph), _ids(list(graph), declared, "")
    records = [_record(node, graph) for node in nodes]
    columns = {"node": ids}
    for name in dict.fromkeys(name for record in records for name in record):
        cells = [record.get(name) for record in records]
        try:
            columns["node_" if name == "node" else name] = pa.array(cells)
        except (pa.ArrowException, OverflowError):  # numbers and text are mixed
            columns[name] = pa.array([None if cell is None else str(cell) for cell in cells])
    return pa.table(columns)


def _record(node: str, graph: Any) -> dict[str, Any]:
    data = {**graph.graph.get("node_default", {}), **graph.nodes[node]}
    if isinstance(looks := data.get("viz"), dict):
        data = {axis: looks["position"][axis] for axis in "xy" if "position" in looks} | data
    if data.get("label") == node and "mode" in graph.graph:  # GEXF labels every node
        del data["label"]
    return {name: cell for name, cell in data.items() if isinstance(cell, str | int | float)}
