"""Reading and writing the native file: CSR arrays in Arrow IPC. docs/files.md defines it."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, to_numpy
from gpugraph.backend.files import starts_with
from gpugraph.backend.threads import parallel_map
from gpugraph.bipartite import BipartiteGraph
from gpugraph.graph import Graph, Storage, build
from gpugraph.graph.ids import NodeIndex
from gpugraph.graph.sides import SIDES, SidedIndex
from gpugraph.io import checksums
from gpugraph.io.edges.id_columns import as_integers
from gpugraph.io.native.validation import UNUSABLE, inspect_rows
from gpugraph.io.text.writer import node_keys
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.random import resolve_seed, stream

MAGIC, SUFFIX = b"ARROW1\0\0", ".arrow"
VERSION = 2  # it adds two sides; a plain graph is still written in version 1

_VERSION, _DIRECTED, _DTYPE = b"gpugraph.version", b"gpugraph.directed", b"gpugraph.dtype"
_LEFT, _INTEGERS = b"gpugraph.left_nodes", b"gpugraph.integers"
_TRUTHS = {b"true": True, b"false": False}
_HEAD_BYTES, _BYTES_AT_ONCE = 1 << 10, 1 << 24


def is_native(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX or starts_with(path, MAGIC)


def write_native(g: Graph, sink: Any) -> None:
    matrix, offsets = g.storage.matrix, to_numpy(g.storage.matrix.offsets)
    lists = pa.ListArray if offsets.dtype == np.int32 else pa.LargeListArray
    rows = {"neighbors": matrix.indices, "weights": matrix.values}
    columns = {k: lists.from_arrays(offsets, to_numpy(v)) for k, v in rows.items() if v is not None}
    metadata = {_VERSION: "1", _DIRECTED: str(g.directed).lower(), _DTYPE: g.dtype.name}
    if isinstance(index := g.storage.index, SidedIndex):
        metadata |= {_VERSION: "2", _LEFT: str(index.left.count)}
        if side := index.integer_side:
            metadata[_INTEGERS] = side
    metadata[checksums.KEY] = checksums.BLANK.decode()
    batch = pa.record_batch(
        {"node": node_keys(g)["node"].combine_chunks(), **columns}, metadata=metadata
    )
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    checksums.fill_in(sink)


def read_native(path: Path, is_mapped: bool = False) -> tuple[Graph, int]:
    """Read and validate a native file. Return the graph on the CPU and its number of self-loops."""
    data = (
        np.asarray(np.memmap(path, np.uint8, "c"))
        if is_mapped and path.stat().st_size
        else _contents(path)
    )
    checksums.verify(data, checksums.MARK in data[:_HEAD_BYTES].tobytes())
    try:
        reader = pa.ipc.open_file(pa.py_buffer(data))
        metadata = reader.schema.metadata or {}
    except (ValueError, pa.ArrowException, OSError) as error:
        raise ValueError(f"it is cut short, damaged or not an Arrow file ({error})") from None
    version = metadata.get(_VERSION, b"")
    if not version.isdigit():
        raise ValueError(
            "it is an Arrow file that gg.write_graph did not write; save its edges as Parquet, or "
            "pass its table to gg.Graph.from_dataframe"
        )
    if int(version) > VERSION:
        raise ValueError(
            f"it is a graph file of version {int(version)}, and this gpugraph reads up to version "
            f"{VERSION}; upgrade gpugraph"
        )
    try:
        return _checked(reader, metadata, data)
    except (ValueError, pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged: {error}") from None


def _contents(path: Path) -> np.ndarray:
    """Read the whole file into memory, on several threads.

    A memory map would not do, since the graph would then change or vanish with the file.
    """
    size = path.stat().st_size
    HOST.require_memory(size, f"reading {path}", "use a smaller graph")
    data = np.empty(size, np.uint8)

    def read(first: int) -> int:
        with path.open("rb") as file:
            file.seek(first)
            return file.readinto(data[first : first + _BYTES_AT_ONCE].data)

    count = sum(parallel_map(read, range(0, size, _BYTES_AT_ONCE)))
    _require(count == size, "it was cut short while it was being read")
    return data


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _checked(reader: Any, metadata: dict[bytes, bytes], data: np.ndarray) -> tuple[Graph, int]:
    """Validate the file's arrays, and return the graph and its number of self-loops."""
    directed = _TRUTHS.get(metadata.get(_DIRECTED, b""))
    _require(directed is not None, "it does not say whether it is directed")
    dtype = build.real_dtype(metadata.get(_DTYPE, b"").decode())
    _require(reader.num_record_batches == 1, "it does not have exactly one record batch")
    _require(_has_our_columns(reader.schema, dtype), "its columns are not those of a graph")
    batch = reader.get_batch(0)
    batch.validate(full=True)  # checks that offsets are in range and strings are UTF-8
    nodes, *lists = batch.columns
    parts = [nodes, *lists, *(column.values for column in lists)]
    _require(not any(part.null_count for part in parts), "it has missing values")

    rows = lists[0].offsets if len(nodes) else pa.array([0], pa.int32())
    offsets, indices = _view(rows, data), _view(lists[0].values, data)
    _require(offsets[0] == 0 and offsets[-1] == len(indices), "its rows do not cover its edges")
    weights = bits = None
    if len(lists) > 1:
        weights = _view(lists[1].values, data)
        same = len(weights) == len(indices) and (not len(nodes) or lists[1].offsets.equals(rows))
        _require(same, "its weights do not match its edges")
        _require(np.isfinite(weights).all(), "a weight is not finite")
        bits = weights.view(f"i{dtype.itemsize}")
    matrix = Csr(HOST, offsets, indices, weights)
    # The hash key is random, so that nobody can craft an asymmetric file that passes.
    loops, balances = inspect_rows(matrix, bits, stream(resolve_seed(None), "balance"))
    _require(UNUSABLE not in loops, "a node's neighbours are out of range or out of order")
    _require(directed or balances.sum() == 0, "an undirected edge differs from its mirror")

    if metadata[_VERSION] == b"2":
        _require(not directed, "it has both sides and directions")
        sides = _sides(nodes, metadata, matrix, data)
        return BipartiteGraph(Storage(sides, matrix, len(indices) // 2, False, dtype)), 0
    _require(_LEFT not in metadata, "it has sides, and version 1 has none")
    index = _index(nodes, data)
    looped = int(np.count_nonzero(loops))
    edges = len(indices) if directed else (len(indices) + looped) // 2
    return Graph(Storage(index, matrix, edges, bool(directed), dtype)), looped


def _index(nodes: Any, data: np.ndarray) -> NodeIndex:
    if nodes.type != pa.large_string():
        return NodeIndex.given(HOST, _view(nodes, data))
    return NodeIndex.given(HOST, nodes) if len(nodes) else NodeIndex(HOST, nodes)


def _sides(nodes: Any, metadata: dict[bytes, bytes], matrix: Csr, data: np.ndarray) -> SidedIndex:
    """Split the ids into two sides, and check that every edge joins them."""
    said = metadata.get(_LEFT, b"")
    _require(said.isdigit() and int(said) <= len(nodes), "it does not say where its left side ends")
    count, sides = int(said), []
    before, after = np.split(matrix.indices, [matrix.offsets[count]])
    _require((before >= count).all() and (after < count).all(), "an edge lies within one side")
    for side, ids in zip(SIDES, (nodes[:count], nodes[count:]), strict=True):
        if metadata.get(_INTEGERS) == side.encode():
            _require((ids := as_integers(ids)) is not None, f"a {side} id is not an integer")
            ids = pa.array(ids, pa.int64())
        sides.append(_index(ids, data))
    return SidedIndex(*sides)


def _has_our_columns(schema: Any, dtype: np.dtype) -> bool:
    items = pa.int32(), pa.from_numpy_dtype(dtype)
    allowed = [(pa.int64(), pa.large_string()), *((pa.list_(t), pa.large_list(t)) for t in items)]
    named = schema.names in (["node", "neighbors"], ["node", "neighbors", "weights"])
    return named and all(kind in kinds for kind, kinds in zip(schema.types, allowed, strict=False))


def _view(column: Any, data: np.ndarray) -> np.ndarray:
    """Return the column as a writable view of `data`, or a copy if compressed or misaligned."""
    array = column.to_numpy()
    first = array.ctypes.data - data.ctypes.data
    if 0 <= first <= len(data) - array.nbytes and array.flags.aligned:
        return data[first : first + array.nbytes].view(array.dtype)
    return array.copy()
