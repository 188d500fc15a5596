"""Writing results to files, in which each row is labelled with the user's node ids."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import Array, to_numpy
from gpugraph.backend.files import open_output, output_format
from gpugraph.graph import Graph
from gpugraph.graph.ids import NodeIndex
from gpugraph.io.attributed.parsing import FORMATS, format_of
from gpugraph.io.attributed.writing import node_columns
from gpugraph.io.parquet import file as parquet
from gpugraph.io.text.writer import (
    CELLS_PER_PART,
    CELLS_PER_WRITE,
    arrow_ids,
    node_column,
    node_keys,
    runs_of,
    write_text,
)
from gpugraph.io.write import write_graph

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
WORD2VEC = (".txt", ".vec", ".emb", ".w2v")
TABLE_SUFFIXES = (".parquet", *_SEPARATORS)
NODE_SUFFIXES = (*TABLE_SUFFIXES, *FORMATS)  # for a result with a row for each node
VECTOR_SUFFIXES = (*NODE_SUFFIXES, *WORD2VEC)

# The node attributes of each graph's input file, which an output with attributes keeps.
input_attributes: WeakKeyDictionary[Graph, Any] = WeakKeyDictionary()


def write_features(g: Graph, columns: Mapping[str, Array], path: Path) -> None:
    """Write a table with a row for each node: its id, followed by `columns`.

    If the format holds a graph, the columns become attributes of its nodes.
    """
    if format_of(path):
        attributes = node_columns(g, input_attributes.get(g)) | node_columns(g, columns)
        write_graph(g, path, node_data=attributes)
        return
    keys = node_keys(g)
    cells = dict(zip(keys.column_names, keys.columns, strict=True))
    write_parts(runs_of(pa.table(cells | {k: to_numpy(v) for k, v in columns.items()})), path, keys)


def write_pairs(
    ends: list[tuple[NodeIndex, int]], rows: Array, columns: Mapping[str, Array], path: Path | None
) -> None:
    """Write a table with a line for each pair in `rows`: its two ids, followed by `columns`.

    `ends` holds the ids that each column of `rows` refers to, as `ends_of` returns them.
    """
    lists = {index: arrow_ids(index.ids) for index in {index for index, _ in ends}}
    count, size = rows.shape[0], CELLS_PER_PART // (2 + len(columns))

    def part(first: int) -> Any:
        some = slice(first, min(first + size, count))
        pairs = to_numpy(rows[some, :])
        ids = (lists[index].take(pairs[:, end] - start) for end, (index, start) in enumerate(ends))
        cells = dict(zip(("source", "target"), ids, strict=True))
        return pa.table(cells | {name: to_numpy(values[some]) for name, values in columns.items()})

    firsts, keys = range(0, max(count, 1), size), None
    if len(firsts) > 1 and any(index.is_text for index in lists):
        texts = []
        for places, (index, start) in zip(to_numpy(rows).T, ends, strict=True):
            used = np.zeros(index.count, bool)
            used[places - start] = True
            texts += [lists[index].filter(used)] * index.is_text
        keys = pa.table({"node": pa.concat_arrays(texts)})
    write_parts(map(part, firsts), path, keys)


def check_ids_fit(g: Graph, path: Path) -> None:
    """Raise if `write_vectors` could not write the ids of `g` to `path`."""
    if g.storage.index.is_text and output_format(path, VECTOR_SUFFIXES) in WORD2VEC:
        nodes = node_column(g)
        bad = pc.match_substring_regex(nodes, r"^$|[\s\pZ]").index(True).as_py()
        if bad >= 0:
            raise ValueError(
                f"word2vec text cannot hold the id {nodes[bad].as_py()!r}, because it separates "
                "fields by white space; write a .parquet or .csv file instead"
            )


def write_vectors(g: Graph, vectors: Array, path: Path) -> None:
    """Write a vector for each node, as a table or as word2vec text, depending on the suffix.

    The CSV writer is not used for word2vec text, because it would put quotes around the ids.
    """
    check_ids_fit(g, path)
    if format_of(path):
        write_features(g, {"dim": vectors}, path)
        return
    if output_format(path, VECTOR_SUFFIXES) not in WORD2VEC:
        write_parts(vector_parts(keys := node_keys(g), vectors), path, keys)
        return
    parts = vector_parts(pa.table({"node": node_column(g)}), vectors)
    with open_output(path) as stream:
        stream.write(f"{vectors.shape[0]} {vectors.shape[1]}\n".encode())
        for part in (run for each in parts for run in runs_of(each, 8 * CELLS_PER_WRITE)):
            lines = pc.binary_join_element_wise(*(c.cast(pa.string()) for c in part.columns), " ")
            stream.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def vector_parts(keys: Any, vectors: Array) -> Iterator[Any]:
    """Yield the vectors as a series of small tables.

    Each has the columns of the table `keys`, followed by `dim_0`, `dim_1` and so on.
    """
    n, dim = vectors.shape
    size = max(CELLS_PER_PART // dim, 1)
    for first in range(0, max(n, 1), size):
        columns = np.ascontiguousarray(to_numpy(vectors[first : min(first + size, n), :]).T)
        names = [*keys.column_names, *(f"dim_{k}" for k in range(dim))]
        yield pa.table([*keys[first : first + size].columns, *columns], names=names)


def write_parts(parts: Iterable[Any], path: Path | None, keys: Any = None) -> None:
    """Write a series of tables as one file, or as CSV on standard output if `path` is None.

    Whether to escape formulas is decided before the first part is written. If later parts hold
    other text, pass a table with all of the text as `keys`.
    """
    suffix, parts = output_format(path, TABLE_SUFFIXES) if path else ".csv", iter(parts)
    first = next(parts)
    with open_output(path) if path else nullcontext(sys.stdout.buffer) as stream:
        if suffix == ".parquet":
            parquet.write_tables(chain([first], parts), first.schema, stream)
            return
        write_text(chain([first], parts), stream, _SEPARATORS[suffix], path or "the output", keys)
