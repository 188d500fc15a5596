"""Reading Parquet files or folders with their checksums verified, and writing Parquet files."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpugraph.backend.files import starts_with
from gpugraph.io import checksums
from gpugraph.io.declaration import Declaration

_MAGIC = b"PAR1\x15"  # includes the next byte, since a text file may start with the id PAR1
_DECLARATION, _NODES = b"gpugraph", b"gpugraph.nodes"
_SIDES = b"gpugraph.left_nodes", b"gpugraph.right_nodes"
_READING = {
    "pre_buffer": False,
    "page_checksum_verification": True,
    "thrift_string_size_limit": 2**31 - 1,
}
_BATCH_ROWS = 1 << 18


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".parquet" or starts_with(path, _MAGIC)


def place_of(row: int) -> str:
    """Describe a 0-based row for an error message."""
    return f"row {row + 1:,}"


class ParquetFile:
    """A Parquet file, or a folder of parts that make one table.

    The index of a pandas frame comes first in `names`, as it does in the frame's CSV file.
    """

    def __init__(self, path: Path) -> None:
        dataset = pq.ParquetDataset(path, **_READING)
        self._constants: dict[str, Any] = {}
        self._parts, self.schema = dataset.fragments, dataset.schema
        if not self._parts:
            raise ValueError("the folder holds no Parquet part")
        first, *others = self._parts
        self.declared, self._nodes = notes = _verified_notes(first)
        for part in others:
            has_our_columns = {*part.physical_schema.names} == {*first.physical_schema.names}
            if _verified_notes(part) != notes or not has_our_columns:
                raise ValueError(
                    f"{part.path} has other columns, nodes or direction than {first.path}; keep "
                    "only the parts of one table in the folder"
                )
        self.n_rows = sum(part.metadata.num_rows for part in self._parts)
        index = (self.schema.pandas_metadata or {}).get("index_columns", [])
        self.names = sorted(self.schema.names, key=lambda name: name not in index)
        if (ranged := _range_index(first)) and ranged[0] not in self.names:
            self.names.insert(0, ranged[0])
            self.schema = self.schema.append(pa.field(ranged[0], pa.int64()))

    def add_constant_columns(self, texts: Mapping[str, str]) -> None:
        """Add columns that the names of a part's folders give, unless the part has them too."""
        for name, text in texts.items():
            if name not in self.names:
                if re.fullmatch(r"0|-?[1-9]\d{0,17}", text):
                    self._constants[name] = pa.scalar(int(text), pa.int64())
                else:
                    is_missing = text == "__HIVE_DEFAULT_PARTITION__"
                    self._constants[name] = pa.scalar(None if is_missing else text, pa.string())
                self.names.append(name)

    def batches(self, names: list[str], size: int | None = None) -> Iterator[Any]:
        """Yield the named columns in batches, including any that are stored in folder names."""
        for part in self._parts:
            index, ids = _range_index(part) or (None, range(0))
            from pyarrow.dataset import get_partition_keys  # it loads pandas

            keys = get_partition_keys(part.partition_expression) | self._constants
            stored = [name for name in names if name in part.physical_schema.names]
            with pq.ParquetFile(part.path, **_READING) as file:
                for batch in file.iter_batches(size or _BATCH_ROWS, columns=stored):
                    batch.validate(full=True)
                    run, ids = ids[: len(batch)], ids[len(batch) :]
                    columns = {name: pa.repeat(key, len(batch)) for name, key in keys.items()}
                    columns[index] = np.arange(run.start, run.stop, run.step)
                    columns |= {name: batch[name] for name in stored}
                    yield pa.table({name: columns[name] for name in names})

    def whole(self) -> Any:
        schema = pa.schema([self.schema.field(name) for name in self.names], self.schema.metadata)
        batches = [batch.cast(schema) for batch in self.batches(self.names)]
        return pa.concat_tables([schema.empty_table(), *batches])

    def nodes(self) -> Any:
        """Return the ids that the metadata lists or None, in a tuple if there are two sides."""
        listed = tuple(
            each and pq.ParquetFile(pa.BufferReader(base64.b64decode(each))).read()["node"]
            for each in self._nodes
        )
        return listed if self.declared.bipartite else listed[0]


@contextmanager
def open_parquet(path: Path) -> Iterator[ParquetFile]:
    """Open a Parquet file or folder, and turn Arrow's errors in the block into a ValueError."""
    path.stat()
    try:
        yield ParquetFile(path)
    except (PermissionError, MemoryError):
        raise
    except (pa.ArrowException, OSError, KeyError, UnicodeError, JSONDecodeError) as error:
        folder = "; for a folder of text files, use gg.distributed.read_graph" * path.is_dir()
        raise ValueError(f"it is damaged, cut short or not Parquet ({error}){folder}") from None


def _range_index(part: Any) -> tuple[str, range] | None:
    """Return the name and the values of a pandas RangeIndex, which is stored as metadata only.

    Return None if there is no such index, or if it is unnamed and merely numbers the rows.
    """
    for index in (part.physical_schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict):
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == part.metadata.num_rows and (index["name"] or ids != range(len(ids))):
                return str(index["name"] or "__index_level_0__"), ids
    return None


def _verified_notes(part: Any) -> tuple[Declaration, list[bytes | None]]:
    """Verify a part's checksum, and return the declaration and the encoded nodes in its footer."""
    metadata = part.metadata.metadata or {}
    said = metadata.get(_DECLARATION, b"").decode(errors="replace")
    # If Arrow saved the table again, it added this key and copied our checksum, which is now stale.
    if b"ARROW:schema" not in metadata:
        checksums.verify(np.memmap(part.path, np.uint8, "r"), "checksum" in said)
    declared = Declaration.among([said])
    return declared, [metadata.get(key) for key in _node_keys(declared)]


def _node_keys(declared: Declaration) -> tuple[bytes, ...]:
    return _SIDES if declared.bipartite else (_NODES,)


def write_edges(
    parts: Iterable[Any], schema: Any, declared: Declaration, listed: list[Any], stream: Any
) -> None:
    """Write an edge list with a checksum.

    `listed` holds all nodes, or those of each side. An entry is None if the edges imply the nodes.
    """
    metadata = {_DECLARATION: str(replace(declared, has_checksum=True)).encode()}
    for key, nodes in zip(_node_keys(declared), listed, strict=True):
        if nodes is None:
            continue
        sink, packing = pa.BufferOutputStream(), {"compression": "zstd", "use_dictionary": False}
        encoding = "DELTA_BINARY_PACKED" if pa.types.is_integer(nodes.type) else "DELTA_BYTE_ARRAY"
        pq.write_table(pa.table({"node": nodes}), sink, column_encoding=encoding, **packing)
        metadata[key] = base64.b64encode(sink.getvalue())
    with pq.ParquetWriter(stream, schema, write_page_checksum=True, store_schema=False) as writer:
        for part in parts:
            writer.write_table(part)
        writer.add_key_value_metadata(metadata | {checksums.KEY: checksums.BLANK})
    checksums.fill_in(stream)


def write_tables(parts: Iterable[Any], schema: Any, stream: Any) -> None:
    """Write a table of results as plain Parquet, without gpugraph's own metadata."""
    with pq.ParquetWriter(stream, schema, write_page_checksum=True, use_dictionary=False) as writer:
        for part in parts:
            writer.write_table(part)
