"""Edge lists in Parquet. Our own files also keep the direction and the list of nodes."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpugraph.backend import HOST
from gpugraph.graph import Graph
from gpugraph.graph.ids import RowError, as_ids, is_text
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import EdgeTable, Request
from gpugraph.io.id_columns import IdColumns, narrowed
from gpugraph.io.layout import choose_columns, says_directed

MAGIC = b"PAR1"

_DECLARATION, _NODES = b"gpugraph", b"gpugraph.nodes"
_LARGEST_METADATA = 2**31 - 1
_BATCH_ROWS = 1 << 18


def read_parquet(path: Path, request: Request) -> EdgeTable:
    with pq.ParquetFile(path, pre_buffer=False, thrift_string_size_limit=_LARGEST_METADATA) as file:
        metadata, names = file.metadata.metadata or {}, file.schema_arrow.names
        declared = Declaration.among([metadata.get(_DECLARATION, b"").decode()])
        columns = choose_columns(names, [True] * len(names), request)
        rows = file.metadata.num_rows
        chosen = [names[i] for i in columns.wanted()]
        HOST.require_memory(16 * len(chosen) * rows, f"reading {rows:,} edges", "use fewer edges")
        source, target, weights = _read_in_batches(file, chosen)
        others = [name for name in names if name not in chosen]
        first = next(file.iter_batches(1, columns=others), None) if others else None
    return EdgeTable(
        source,
        target,
        weights,
        "Parquet",
        *columns.origins(),
        _place_of,
        declared.directed,
        first is not None and says_directed([str(column[0]) for column in first.columns]),
        _decode_nodes(metadata[_NODES]) if _NODES in metadata else None,
    )


def _read_in_batches(file: Any, chosen: list[str]) -> tuple[Any, Any, np.ndarray | None]:
    """The source, the target and, if there is a third column, the weight."""
    ids, first = IdColumns(), 0
    ends: dict[str, list[Any]] = {"source": [], "target": []}
    weights = np.empty(file.metadata.num_rows) if chosen[2:] else None
    for batch in file.iter_batches(_BATCH_ROWS, columns=chosen):
        try:
            for (end, pieces), name in zip(ends.items(), chosen, strict=False):
                column = as_ids(end, batch[name], HOST)
                pieces.append(ids.piece(column if is_text(column) else narrowed(column)))
            if weights is not None:
                weights[first : first + len(batch)] = _as_numbers(batch[chosen[2]])
        except RowError as error:
            raise ValueError(f"{_place_of(first + error.row)}: {error.problem}") from None
        first += len(batch)
    source, target = ids.joined(*ends.values())
    return source, target, weights


def _place_of(row: int) -> str:
    return f"row {row + 1:,}"


def _as_numbers(weights: Any) -> Any:
    if weights.null_count:
        row = weights.is_null().index(True).as_py()
        raise RowError(row, "the weight is missing; fill it in or remove the row")
    try:
        return weights.cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise ValueError(
            f"the weights are not numbers ({error}); ignore them with weight=False (--no-weight)"
        ) from None


def write_parquet(g: Graph, edges: Any, nodes: Any, stream: Any) -> None:
    """`nodes` is None where the edges imply them."""
    metadata = {_DECLARATION: str(Declaration(g.directed)).encode()}
    if nodes is not None:
        metadata[_NODES] = _encode_nodes(nodes)
    with pq.ParquetWriter(stream, edges.schema, store_schema=False) as writer:
        writer.write_table(edges)
        writer.add_key_value_metadata(metadata)


def _encode_nodes(nodes: Any) -> bytes:
    sink, packing = pa.BufferOutputStream(), {"compression": "zstd", "use_dictionary": False}
    encoding = "DELTA_BINARY_PACKED" if pa.types.is_integer(nodes.type) else "DELTA_BYTE_ARRAY"
    pq.write_table(pa.table({"node": nodes}), sink, column_encoding=encoding, **packing)
    return base64.b64encode(sink.getvalue())


def _decode_nodes(text: bytes) -> Any:
    return pq.ParquetFile(pa.BufferReader(base64.b64decode(text))).read()["node"]
