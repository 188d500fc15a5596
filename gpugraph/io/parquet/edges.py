"""Reading an edge list from Parquet, one batch of rows at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST
from gpugraph.graph.ids import RowError, as_ids, is_text
from gpugraph.io.edges import directions
from gpugraph.io.edges.adjacency_table import edges_of_matrix, is_matrix
from gpugraph.io.edges.columns import choose_columns
from gpugraph.io.edges.id_columns import IdColumns, narrowed
from gpugraph.io.edges.table import EdgeTable, Request
from gpugraph.io.parquet.file import ParquetFile, open_parquet, place_of
from gpugraph.io.table_files import parquet_table

_SAMPLE_ROWS = 100


def read_parquet_edges(
    path: Path,
    request: Request,
    directed: bool | None,
    from_folders: Mapping[str, str] | None = None,
) -> EdgeTable:
    with open_parquet(path) as file:
        file.add_constant_columns(from_folders or {})
        names, rows = file.names, _first_rows(file)
        if is_matrix(names, rows, request):
            return edges_of_matrix(parquet_table(path, file), request)
        columns, count = choose_columns(names, rows, request), file.n_rows
        chosen = [names[i] for i in columns.wanted() if i != columns.time]
        HOST.require_memory(16 * len(chosen) * count, f"reading {count:,} edges", "use fewer edges")
        edges = _read_in_batches(file, chosen)
        table = EdgeTable(*edges, "Parquet", *columns.origins(), place_of, file.declared.directed)
        if directed is None and (typed := directions.type_column(names, rows)) is not None:
            types = [batch[0].cast(pa.string()).unique() for batch in file.batches([names[typed]])]
            table.directed, table.mirrors_undirect = directions.typed_direction(types), True
        table.nodes, table.declares_sides = file.nodes(), file.declared.bipartite
        table.end_names = columns.end_names
        if columns.time is not None and count:
            table.times = pa.concat_tables(file.batches([names[columns.time]]))[0]
    return table


def _first_rows(file: ParquetFile) -> list[list[str]]:
    """Return the first rows as text, so that columns are chosen by the same rules as in text."""
    for batch in file.batches(file.names, _SAMPLE_ROWS):
        if len(batch):
            return [list(row) for row in zip(*map(_as_text, batch.columns), strict=True)]
    return []


def _as_text(column: Any) -> list[str]:
    if pa.types.is_temporal(column.type):
        return ["1970-01-01"] * len(column)  # any date will do, and Python cannot hold all times
    return ["" if cell is None else str(cell) for cell in column.to_pylist()]


def _read_in_batches(file: ParquetFile, chosen: list[str]) -> tuple[Any, Any, np.ndarray | None]:
    """Return the source, the target and the weights, which are None if two columns are chosen."""
    ids, first = IdColumns(), 0
    ends: dict[str, list[Any]] = {"source": [], "target": []}
    weights = np.empty(max(file.n_rows, 0)) if chosen[2:] else None
    for batch in file.batches(chosen):
        try:
            for (end, pieces), name in zip(ends.items(), chosen, strict=False):
                column = as_ids(end, batch[name], HOST)
                pieces.append(ids.piece(column if is_text(column) else narrowed(column)))
            if weights is not None and first + len(batch) <= len(weights):
                weights[first : first + len(batch)] = _as_numbers(batch[chosen[2]])
        except RowError as error:
            raise ValueError(f"{place_of(first + error.row)}: {error.problem}") from None
        first += len(batch)
    if first != file.n_rows:
        raise ValueError(f"it is damaged: it announces {file.n_rows:,} rows, and has {first:,}")
    source, target = ids.joined(*ends.values())
    return source, target, weights


def _as_numbers(weights: Any) -> Any:
    if weights.null_count:
        row = weights.is_null().index(True).as_py()
        raise RowError(row, "the weight is missing; fill it in or remove the row")
    try:
        return weights.cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise ValueError(
            f"the weights are not numbers ({error}); ignore them with weight=False"
        ) from None
