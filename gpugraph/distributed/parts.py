"""The worker's side of reading a graph from part files.

Each worker parses some of the parts. The workers then exchange edges, so that each has those of its
own rows, and each builds its block.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, Backend
from gpugraph.backend.files import naming
from gpugraph.distributed import blocks
from gpugraph.graph import Graph, build
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, id_at, is_text
from gpugraph.graph.kinds import refuse_merged_sides
from gpugraph.io.edges.id_checks import check_ids
from gpugraph.io.edges.id_columns import as_text
from gpugraph.io.edges.sides import DECLARES_SIDES
from gpugraph.io.edges.table import EdgeTable, Request
from gpugraph.io.native.file import is_native
from gpugraph.io.parquet.edges import read_parquet_edges
from gpugraph.io.parquet.file import is_parquet
from gpugraph.io.read import read_table
from gpugraph.kernels.csr import Csr

Edges = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # source rows, target rows, weights
Stretch = tuple[int, int]  # a chunk of edges: the part's position, and the chunk's first row

_SORTED_AT_ONCE = 1 << 20
WITHOUT_WORKERS = "workers cannot read two sides, so read the graph in one process"


@dataclass(frozen=True)
class Options:
    """The reading options that the caller sends to every worker."""

    request: Request
    directed: bool | None
    duplicates: str | None
    dtype: np.dtype
    has_names: bool  # the argument `nodes` lists string ids
    folder_columns: Mapping[Path, Mapping[str, str]]  # each part's, such as weight=2/


@dataclass(frozen=True, eq=False)
class Summary:
    """The facts about one part that the caller needs to check it against the others."""

    path: Path
    rows: int
    text_ids: bool
    weighted: bool
    directed: bool | None
    mirrors_undirect: bool
    ids_were_floats: bool
    nodes: Any
    origins: tuple[str, str, str | None]
    decimal_mark: str | None


def union(id_lists: list[Any], text: bool) -> Any:
    """Return the distinct ids of all the lists, sorted. With `text`, they are all made strings."""
    if not text:
        ids = np.concatenate([np.empty(0, np.int64), *id_lists])
        return NodeIndex.found_in(HOST, ids, ids[:1]).ids if len(ids) else ids
    columns = [pa.chunked_array(as_text(ids)) for ids in id_lists]
    chunks = [chunk for column in columns for chunk in column.chunks]
    return pa.chunked_array(chunks, pa.large_string()).unique().sort()


@contextmanager
def _naming(path: Path, table: EdgeTable) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise ValueError(f"{path}: {table.place_of(error.row)}: {error.problem}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_part(path: Path, options: Options) -> EdgeTable:
    if is_native(path):
        raise ValueError(f"{path} is a native file, which holds a whole graph; pass it alone")
    if (from_folders := options.folder_columns[path]) and is_parquet(path):
        with naming(path):
            table = read_parquet_edges(path, options.request, options.directed, from_folders)
        # A folder's name may look like a number although the ids are text.
        if is_text(table.source) != is_text(table.target):
            table.source, table.target = as_text(table.source), as_text(table.target)
    else:
        table = read_table(path, options.request, options.directed, False)
    with _naming(path, table):
        if table.declares_sides:
            raise ValueError(f"{DECLARES_SIDES}; {WITHOUT_WORKERS}")
        check_ids(table, as_written=options.has_names)
        if options.request.bipartite is None:
            refuse_merged_sides(HOST, table.end_names, table.source, table.target)
        if is_text(table.source) != is_text(table.target):
            raise TypeError("source and target mix integer and string ids; convert one of them")
        if table.weight is not None:
            table.weight = build.as_weights("weight", table.weight, HOST, options.dtype)
        if table.nodes is not None:
            table.nodes = as_ids("nodes", table.nodes, HOST)
    pa.default_memory_pool().release_unused()  # or Arrow would keep the parser's buffers
    return table


def _encoded(path: Path, table: EdgeTable, index: NodeIndex) -> Edges:
    """Replace the ids of a part's edges by their row numbers in `index`."""
    with _naming(path, table):
        ends = [as_text(ids) if index.is_text else ids for ids in (table.source, table.target)]
        source, target = (index.find(ids) for ids in ends)
        if (unknown := np.flatnonzero((source < 0) | (target < 0))).size:
            row = int(unknown[0])
            stranger = id_at(ends[int(source[row] >= 0)], row)
            raise RowError(row, f"{stranger!r} is not in nodes; add it, or omit nodes")
    return source, target, table.weight


def _selected(edges: Edges, rows: np.ndarray | slice) -> Edges:
    source, target, weights = edges
    return source[rows], target[rows], None if weights is None else weights[rows]


def _mixed(words: np.ndarray) -> np.ndarray:
    """Hash 64-bit words with a few rounds of xor-shift and multiplication."""
    for _ in range(3):
        words = (words ^ (words >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return words


class Parts:
    """The state of one worker while a graph is read.

    The caller runs the methods on all workers at once, one step after another, from `summaries` to
    `block`. A slice is a range of rows that is built in one go. Each block consists of several
    slices, which keeps the memory for sorting small.
    """

    def __init__(self, backend: Backend, paths: dict[int, Path], options: Options) -> None:
        """Parse this worker's parts. The keys of `paths` are their positions among all parts."""
        self._backend, self._paths, self._options = backend, dict(paths), options
        self._tables = {place: _read_part(path, options) for place, path in paths.items()}
        self._edges: dict[int, Edges] = {}
        self._outbox: dict[int, dict[Stretch, Edges]] = {}  # keyed by the number of the slice
        self._runs: list[Csr] = []

    def summaries(self) -> dict[int, Summary]:
        return {
            place: Summary(
                self._paths[place],
                len(table.source),
                is_text(table.source),
                table.weight is not None,
                table.directed,
                table.mirrors_undirect,
                table.ids_were_floats,
                table.nodes,
                (table.format, table.ends_from, table.weight_from),
                table.decimal_mark,
            )
            for place, table in self._tables.items()
        }

    def distinct_ids(self, text: bool) -> Any:
        tables = self._tables.values()
        return union([NodeIndex.found_in(HOST, t.source, t.target).ids for t in tables], text)

    def encode(self, ids: Any) -> None:
        """Replace the ids in the edges by row numbers, given all the node ids of the graph."""
        self._index = blocks.index_on(HOST, ids)
        for place, path in self._paths.items():
            self._edges[place] = _encoded(path, self._tables.pop(place), self._index)

    def add(self, place: int, path: Path) -> None:
        """Read and encode another part, after `encode`."""
        self._paths[place] = path
        self._edges[place] = _encoded(path, _read_part(path, self._options), self._index)

    def balance(self) -> int:
        """Return a sum of edge hashes, to which `(u, v)` and `(v, u)` add with opposite signs.

        If every edge is listed both ways with the same weight, the sums of all workers add up to 0
        modulo 2^64.
        """
        total = 0
        for edges in self._edges.values():
            for first in range(0, len(edges[0]), _SORTED_AT_ONCE):
                source, target, weights = _selected(edges, slice(first, first + _SORTED_AT_ONCE))
                marks = np.minimum(source, target).astype(np.uint64) << 32
                marks = _mixed(marks + np.maximum(source, target).astype(np.uint64) + 1)
                if weights is not None:
                    marks = _mixed(marks + weights.view(f"u{weights.itemsize}"))
                total += int(marks[source < target].sum()) - int(marks[source > target].sum())
        return total

    def count_entries(self, directed: bool) -> np.ndarray:
        """Count the entries that this worker's edges add to each row, before repeats merge."""
        counts = np.zeros(self._index.count, np.int64)
        for edges in self._edges.values():
            for rows in edges[:1] if directed else edges[:2]:
                counts += np.bincount(rows, minlength=len(counts))
        return counts

    def address(self, slices: list[slice], directed: bool) -> None:
        """Group the edges by the slice that needs them, ready for `hand_over`.

        An undirected edge goes to the slices of both its endpoints.
        """
        self._slices, self._directed = slices, directed
        numbers = np.arange(len(slices), dtype=np.min_scalar_type(len(slices)))
        slice_of = np.repeat(numbers, [rows.stop - rows.start for rows in slices])
        for place in list(self._edges):
            edges = self._edges.pop(place)
            size = 2 * sum(column.nbytes for column in edges if column is not None)
            HOST.require_memory(size, f"sorting {self._paths[place]}", "use more workers")
            for first in range(0, len(edges[0]), _SORTED_AT_ONCE):
                stretch = _selected(edges, slice(first, first + _SORTED_AT_ONCE))
                for number, chosen in self._by_slice(stretch, slice_of):
                    self._outbox.setdefault(number, {})[place, first] = _selected(stretch, chosen)

    def _by_slice(self, edges: Edges, slice_of: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        # Each edge has a slot for both of its slices, so that a stable sort keeps the file's order.
        labels = np.full((len(edges[0]), 2), len(self._slices), slice_of.dtype)
        labels[:, 0] = slice_of[edges[0]]
        if not self._directed:
            other = slice_of[edges[1]]
            np.copyto(labels[:, 1], other, where=other != labels[:, 0])
        order = np.argsort(labels.ravel(), stable=True)
        starts = np.searchsorted(labels.ravel()[order], np.arange(len(self._slices) + 1))
        for number in np.flatnonzero(np.diff(starts)).tolist():
            yield number, order[starts[number] : starts[number + 1]] // 2

    def hand_over(self, numbers: Iterable[int]) -> list[dict[Stretch, Edges]]:
        """Remove and return this worker's edges for each of these slices."""
        return [self._outbox.pop(number, {}) for number in numbers]

    def build_slice(
        self, pieces: Sequence[dict[Stretch, Edges]], number: int, weighted: bool
    ) -> tuple[int, int, int]:
        """Build the rows of a slice from the edges that all workers handed over.

        Return the number of entries, the number of self-loops, and a count of the edges that were
        listed both ways. Summed over all slices, the last counts each such edge twice.
        """
        edges, rows = self._collect(pieces, weighted), self._slices[number]
        matrix, tally = self._merge(edges)
        run, mirrors = blocks.take_run(matrix, rows), tally.mirrored
        self._runs.append(blocks.join_runs([run], run.n_entries, self._weights(run)))  # a copy
        if mirrors:
            # An edge between two slices is counted twice, so count inner edges twice too.
            inner = [(rows.start <= ends) & (ends < rows.stop) for ends in edges[:2]]
            mirrors += self._merge(_selected(edges, inner[0] & inner[1]))[1].mirrored
        return run.n_entries, tally.loops, mirrors

    def block(self, rows: slice) -> Graph:
        """Join the slices that this worker has built into its block."""
        count, weights = sum(run.n_entries for run in self._runs), self._weights(self._runs[0])
        size = blocks.matrix_bytes(self._index.count, count, weights)
        blocks.require_room_for_block(self._backend, size)
        run = blocks.join_runs((self._runs.pop(0) for _ in range(len(self._runs))), count, weights)
        return blocks.make_block(self._backend, self._index.ids, rows, run, self._options.dtype)

    def places_of(self, u: int, v: int) -> dict[int, str]:
        """Return the file and line where each part last lists the edge `(u, v)`.

        Only an error message needs this, so the parts are read again instead of being kept.
        """
        found = {}
        for place, path in self._paths.items():
            table = _read_part(path, self._options)
            source, target, _ = _encoded(path, table, self._index)
            same = (source == u) & (target == v)
            if not self._directed:
                same |= (source == v) & (target == u)
            if same.any():
                found[place] = f"{path}: {table.place_of(int(np.flatnonzero(same)[-1]))}"
        return found

    def _collect(self, handed: Sequence[dict[Stretch, Edges]], weighted: bool) -> Edges:
        """Join edges in the order of the parts, so that repeats are summed as in a single file."""
        pieces = {stretch: edges for each in handed for stretch, edges in each.items()}

        def column(which: int, dtype: Any) -> np.ndarray:
            filled: list[Any] = [pieces[stretch][which] for stretch in sorted(pieces)]
            return np.concatenate([np.empty(0, dtype), *filled])

        weights = column(2, self._options.dtype) if weighted else None
        return column(0, np.int32), column(1, np.int32), weights

    def _merge(self, edges: Edges) -> tuple[Csr, build.Tally]:
        asked = self._options
        return build.from_rows(
            self._index,
            *edges,
            directed=self._directed,
            dtype=asked.dtype,
            duplicates=asked.duplicates,
        )

    def _weights(self, run: Csr) -> np.dtype | None:
        return self._options.dtype if run.weighted else None
