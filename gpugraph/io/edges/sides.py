"""Building a two-sided graph from the edges of a file, whose two columns have their own ids."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, Backend
from gpugraph.bipartite import BipartiteGraph, building
from gpugraph.graph import build
from gpugraph.graph.ids import are_names, is_text
from gpugraph.graph.sides import SIDES
from gpugraph.io.edges.id_checks import check_ids, check_spelling
from gpugraph.io.edges.id_columns import as_integers, as_text
from gpugraph.io.edges.table import EdgeTable
from gpugraph.kernels.lookup import distinct_ids

DECLARES_SIDES = "it declares two sides, whose equal ids are different nodes"


def has_sides(table: EdgeTable, bipartite: bool | None, directed: bool | None) -> bool:
    """Return whether to build a two-sided graph, and refuse options that contradict the file."""
    if table.declares_sides and bipartite is False:
        raise ValueError(f"{DECLARES_SIDES}; leave out bipartite=False")
    return build.has_two_sides(table.declares_sides or bipartite, directed)


def two_sided_graph(
    backend: Backend, table: EdgeTable, nodes: Any, duplicates: str | None, dtype: np.dtype
) -> tuple[BipartiteGraph, build.Tally]:
    """Give each end of `table` its own type of id, in place, and build the graph."""
    check_ids(table, as_written=True)
    given = build.side_nodes("nodes", nodes)
    table.source, table.target = (
        _own_ids(table, side, ids, are_names(listed))
        for side, ids, listed in zip(SIDES, (table.source, table.target), given, strict=True)
    )
    listed = table.nodes if isinstance(table.nodes, tuple) else (table.nodes, table.nodes)
    left, right = (each if ours is None else ours for ours, each in zip(given, listed, strict=True))
    ends = [table.source, table.target]
    storage, tally = building.from_ids(
        backend, ends, table.weight, (left, right), duplicates, dtype
    )
    return BipartiteGraph(storage), tally


def _own_ids(table: EdgeTable, side: str, ids: Any, as_names: bool) -> Any:
    """Return one column of ids, which a text file codes together with the other column."""
    if as_names:
        return as_text(ids)
    may_be_numbers = side == table.integer_side or table.column_names is not None
    if not (may_be_numbers and is_text(ids) and len(ids)):
        return ids
    codes = ids.indices.to_numpy()
    used = distinct_ids(HOST, codes, codes)
    names, codes = ids.dictionary.take(used), np.searchsorted(used, codes).astype(np.int32)
    if (integers := as_integers(names)) is not None:
        return integers[codes]
    own = pa.DictionaryArray.from_arrays(codes, names)
    check_spelling(alone := replace(table, source=own, target=own[:0]))
    return alone.source
