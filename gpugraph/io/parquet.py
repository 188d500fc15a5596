"""Edge lists in Parquet. Our own files also keep the direction and the list of nodes."""

import base64
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gpugraph.backend import HOST
from gpugraph.graph import Graph
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import EdgeTable, Request
from gpugraph.io.layout import choose_columns, says_directed

MAGIC = b"PAR1"

_DECLARATION, _NODES = b"gpugraph", b"gpugraph.nodes"
_LARGEST_METADATA = 2**31 - 1


def read_parquet(path: Path, request: Request) -> EdgeTable:
    with pq.ParquetFile(path, thrift_string_size_limit=_LARGEST_METADATA) as file:
        metadata, names = file.metadata.metadata or {}, file.schema_arrow.names
        declared = Declaration.among([metadata.get(_DECLARATION, b"").decode()])
        columns = choose_columns(names, [True] * len(names), request)
        rows = file.metadata.num_rows
        HOST.require_memory(48 * rows, f"reading {rows:,} edges", "use fewer edges")
        chosen = [names[i] for i in columns.wanted()]
        table = file.read(chosen)
        others = [name for name in names if name not in chosen]
        first = next(file.iter_batches(1, columns=others), None) if others else None
    weights = None
    if columns.weight is not None:
        weights = _as_numbers(table[chosen[2]])
    return EdgeTable(
        table[chosen[0]],
        table[chosen[1]],
        weights,
        "Parquet",
        *columns.origins(),
        lambda row: f"row {row + 1:,}",
        declared.directed,
        first is not None and says_directed([str(column[0]) for column in first.columns]),
        _decode_nodes(metadata[_NODES]) if _NODES in metadata else None,
    )


def _as_numbers(weights: Any) -> Any:
    if weights.null_count:
        row = weights.is_null().index(True).as_py()
        raise ValueError(f"row {row + 1:,}: the weight is missing; fill it in or remove the row")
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
