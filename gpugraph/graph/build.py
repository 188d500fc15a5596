"""Building a compressed sparse row (CSR) matrix from an edge list, on the device.

Each edge is packed into one 64-bit key, and the keys are sorted. Undirected edges are merged in the
upper triangle and mirrored afterwards. So the working memory is one key for each input edge, rather
than one for each direction.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, Backend, as_array, move
from gpugraph.backend.arguments import check_choice
from gpugraph.graph.ids import NodeIndex, RowError, as_ids, first_true, id_at, is_text
from gpugraph.kernels import edge_keys
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import MIRROR, NEW_EDGE, NEW_LOOP, REPEAT
from gpugraph.kernels.lookup import row_numbers

DUPLICATES = (None, *edge_keys.REDUCTIONS, "count")

# The relative error after a few hundred operations in float64, or a few dozen in float32.
_ROUNDING, _ROUNDING_IN_FLOAT32 = 1e-13, 2e-6


@dataclass(frozen=True)
class Tally:
    """Counts of the input rows, and of the distinct edges and self-loops that they gave."""

    rows: int
    edges: int
    loops: int
    mirrored: int  # undirected edges that were given both ways


class RepeatError(ValueError):
    """A weighted edge is listed more than once. `ends` holds the rows of its two nodes."""

    ends: tuple[int, ...]


def real_dtype(dtype: Any) -> np.dtype:
    """Convert any array library's float32 or float64 type to the NumPy dtype."""
    name = "float64" if dtype is None or dtype is float else getattr(dtype, "__name__", str(dtype))
    name = name.rpartition(".")[2]
    check_choice("dtype", name, ("float32", "float64"))
    return np.dtype(name)


def as_weights(name: str, values: Any, backend: Backend, dtype: np.dtype) -> Array:
    """Return `values` as a vector of `dtype` on `backend`, after checking that they are finite."""
    xp = backend.xp
    try:
        origin, weights = as_array(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a vector of numbers: {error}") from None
    if not origin.xp.isdtype(weights.dtype, ("bool", "integral", "real floating")):
        raise TypeError(f"{name} must hold real numbers, not values of dtype {weights.dtype}")
    if weights.ndim != 1:
        raise ValueError(f"{name} must be a vector, not an array of shape {weights.shape}")
    with np.errstate(over="ignore"):
        cast = xp.astype(move(weights, backend), getattr(xp, dtype.name), copy=False)
    bad = first_true(backend, ~xp.isfinite(cast))
    if bad is not None:
        problem = f"{name} {float(weights[bad])} is not a finite {dtype}; correct or remove it"
        raise RowError(bad, problem)
    return backend.contiguous(cast)


def differ_beyond_rounding(xp: Any, a: Array, b: Array, among: Any = True) -> Array:
    """Mark where the weights `a` and `b` of opposite edges differ by more than rounding error.

    Only positions in the mask `among` are compared. Two whole numbers must be exactly equal. Two
    numbers that float32 can represent may have been computed in it, so they get a wider tolerance.
    """
    differs = (a != b) & among
    if not bool(xp.any(differs)):
        return differs
    a, b = (xp.astype(each[differs], xp.float64) for each in (a, b))
    with np.errstate(over="ignore"):
        single_a, single_b = (xp.astype(xp.astype(each, xp.float32), xp.float64) for each in (a, b))
        gap = xp.abs(a - b) / xp.maximum(xp.abs(a), xp.abs(b))
    is_close = (gap <= _ROUNDING) | (
        (gap <= _ROUNDING_IN_FLOAT32) & (a == single_a) & (b == single_b)
    )
    beyond = xp.zeros_like(differs)
    beyond[differs] = ~is_close | ((a == xp.round(a)) & (b == xp.round(b)))
    return beyond


def has_two_sides(bipartite: bool | None, directed: bool | None) -> bool:
    """Check the argument `bipartite` against `directed`, and return it."""
    check_choice("bipartite", bipartite, (None, False, True))
    check_choice("directed", directed, (None, False, True))
    if bipartite and directed:
        raise ValueError("a two-sided graph has no directions; leave out directed=True")
    return bool(bipartite)


def side_nodes(name: str, nodes: Any) -> tuple[Any, Any]:
    """Check an argument that holds something for each of the two sides."""
    if nodes is None:
        return None, None
    if not isinstance(nodes, tuple) or len(nodes) != 2:
        raise TypeError(f"{name} must be a tuple (left, right), since the graph has two sides")
    return nodes


def common_length(columns: dict[str, Any]) -> int:
    """Return the length of the named columns of an edge list, and raise if they differ in it."""
    lengths = {k: len(v) if is_text(v) else v.shape[0] for k, v in columns.items() if v is not None}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the edge arrays must be of one length, not {lengths}")
    return max(lengths.values())


def edges_of_sparse(
    origin: Backend, backend: Backend, matrix: Any, dtype: np.dtype
) -> tuple[Array, Array, Array | None]:
    """Return the rows, columns and weights of the entries that are not 0. Ones give no weights."""
    with origin.active():
        rows, columns, values = origin.sparse_entries(matrix)
    with backend.active():
        weights = as_weights("weight", values, backend, dtype)
        present = weights != 0
        weights = weights[present]
        ends = move(rows, backend)[present], move(columns, backend)[present]
        return *ends, weights if bool(backend.xp.any(weights != 1)) else None


def from_ids(
    backend: Backend,
    ends: list[Any],
    weight: Any,
    *,
    directed: bool,
    nodes: Any,
    duplicates: str | None,
    dtype: np.dtype,
) -> tuple[NodeIndex, Csr, Tally]:
    """Validate the caller's edge list, and build the node index and the matrix.

    The source and target ids are removed from the list `ends`, so that their memory can be freed
    before the sort.
    """
    check_choice("directed", directed, (False, True))
    source, target = (
        as_ids(name, ends.pop(0), backend, keep_codes=True) for name in ("source", "target")
    )
    weights = None if weight is None else as_weights("weight", weight, backend, dtype)
    columns = {"source": source, "target": target, "weight": weights}
    count = common_length(columns)
    if is_text(source) != is_text(target):
        raise TypeError("source and target mix integer and string ids; convert one to the other")
    require_build_memory(backend, count, weights is not None or duplicates is not None)
    if nodes is None:
        index = NodeIndex.found_in(backend, source, target)
    else:
        index = NodeIndex.given(backend, nodes)

    # Passed in a list, so that `_assemble` holds the only reference and can free the keys.
    keys = [
        edge_keys.pack(backend, index.lookup, index.encode(source), index.encode(target), directed)
    ]
    unknown = None if nodes is None else first_true(backend, keys[0] < 0)
    if unknown is not None:
        end = source if int(index.find(source[unknown : unknown + 1])[0]) < 0 else target
        raise RowError(unknown, f"{id_at(end, unknown)!r} is not in nodes; add it, or omit nodes")
    if weights is None or duplicates is not None:  # otherwise they are needed to locate a repeat
        del source, target, columns
    try:
        return index, *_assemble(index, keys, weights, directed, duplicates, dtype)
    except RepeatError as error:
        (u, v), first, second = error.ends, index.find(source), index.find(target)
        same = (first == u) & (second == v)
        if not directed:
            same |= (first == v) & (second == u)
        raise RowError(int(backend.xp.nonzero(same)[0][-1]), str(error)) from None


def from_rows(
    index: NodeIndex,
    source: Array,
    target: Array,
    weights: Array | None,
    *,
    directed: bool,
    dtype: np.dtype,
    duplicates: str | None = None,
) -> tuple[Csr, Tally]:
    """Build the matrix from edges whose ends are already valid rows of `index`."""
    backend = index.backend
    require_build_memory(backend, source.shape[0], weights is not None or duplicates is not None)
    keys = [edge_keys.pack(backend, row_numbers(backend, index.count), source, target, directed)]
    return _assemble(index, keys, weights, directed, duplicates, dtype)


def from_chunks(
    index: NodeIndex,
    chunks: Iterable[tuple[Array, Array]],
    most: int,
    *,
    directed: bool,
    dtype: np.dtype,
) -> tuple[Csr, Tally]:
    """Build the matrix from chunks of unweighted edges, which have at most `most` edges in all.

    Each chunk is packed into keys as it arrives, so only one chunk's ends are needed at a time.
    """
    backend, filled = index.backend, 0
    keys, rows = [backend.empty(most, backend.xp.int64)], row_numbers(backend, index.count)
    for source, target in chunks:
        if count := source.shape[0]:
            keys[0][filled : filled + count] = edge_keys.pack(
                backend, rows, source, target, directed
            )
        filled += count
    return _assemble(index, [keys.pop()[:filled]], None, directed, None, dtype)


def require_build_memory(backend: Backend, rows: int, weighted: bool, held: int = 0) -> None:
    """Raise MemoryError if building a graph from `rows` edges would exceed the memory budget.

    `held` is the number of bytes per edge that the caller has yet to allocate.
    """
    count = rows * (held + (64 if weighted else 22))
    backend.require_memory(
        count, f"building a graph from {rows:,} edges", way_out(backend, "use fewer edges")
    )


def way_out(backend: Backend, advice: str) -> str:
    """Add streaming to the advice for a graph that does not fit, if it is for a GPU."""
    return advice if backend is HOST else f"keep it on the CPU and pass it to gg.streamed, {advice}"


def _assemble(
    index: NodeIndex,
    unsorted: list[Array],
    weights: Array | None,
    directed: bool,
    duplicates: str | None,
    dtype: np.dtype,
) -> tuple[Csr, Tally]:
    """Pop the keys off `unsorted`, sort them, merge repeated edges and build the matrix."""
    check_choice("duplicates", duplicates, DUPLICATES)
    backend, xp = index.backend, index.backend.xp
    if duplicates == "count" or (duplicates == "sum" and weights is None):
        weights, duplicates = xp.ones_like(unsorted[0], dtype=getattr(xp, dtype.name)), "sum"
    keys, weights = _sort(backend, unsorted.pop(), weights)

    kinds = edge_keys.classify(backend, keys)
    counts = (xp.count_nonzero(kinds == kind) for kind in (REPEAT, MIRROR, NEW_LOOP))
    repeats, mirrored, loops = backend.read(*(xp.asarray(count) for count in counts))
    tally = Tally(keys.shape[0], keys.shape[0] - repeats - mirrored, loops, mirrored)
    if tally.edges < tally.rows:
        if weights is not None:
            weights = _merge_weights(index, keys, kinds, weights, duplicates)
        keys = keys[kinds >= NEW_EDGE]
    del kinds

    offsets = edge_keys.row_offsets(backend, keys, index.count)
    matrix = Csr(backend, offsets, edge_keys.unpack_columns(backend, keys, directed), weights)
    if not directed:
        keys, weights = _sort(backend, keys, weights)
        matrix = edge_keys.join_triangles(matrix, keys[: tally.edges - loops], weights)
    return matrix.narrowed(), tally


def _sort(backend: Backend, keys: Array, weights: Array | None) -> tuple[Array, Array | None]:
    return (backend.sort(keys), None) if weights is None else backend.sort_pairs(keys, weights)


def _merge_weights(
    index: NodeIndex, keys: Array, kinds: Array, weights: Array, duplicates: str | None
) -> Array:
    """Return one weight for each distinct edge among the sorted keys."""
    backend, xp = index.backend, index.backend.xp

    def edge_at(key: Array) -> tuple[int | str, ...]:
        return tuple(id_at(index.ids, row) for row in edge_keys.split_key(int(key)))

    if duplicates is None:
        later = kinds[1:]
        differs = differ_beyond_rounding(xp, weights[1:], weights[:-1], later == MIRROR)
        bad = first_true(backend, (later == REPEAT) | differs)
        if bad is not None:
            problem, advice = "more than once", "say how to merge its rows"
            if int(later[bad]) == MIRROR:
                problem = "in both directions"
                advice = "keep both with directed=True, or merge them"
            error = RepeatError(
                f"the weighted edge {edge_at(keys[bad])} is given {problem} (weights "
                f"{float(weights[bad]):.15g} and {float(weights[bad + 1]):.15g}); {advice} with "
                "duplicates=: sum, mean, min, max or count"
            )
            error.ends = edge_keys.split_key(int(keys[bad]))
            raise error
        return weights[kinds >= NEW_EDGE]
    starts = xp.astype(xp.nonzero(kinds >= NEW_EDGE)[0], xp.int64)
    bounds = xp.concat([starts, backend.full(1, keys.shape[0], xp.int64)])
    merged = edge_keys.reduce_runs(backend, bounds, weights, duplicates)
    bad = first_true(backend, ~xp.isfinite(merged))
    if bad is not None:
        edge = edge_at(keys[int(starts[bad])])
        raise ValueError(f"the weights of the edge {edge} overflow when added; scale them down")
    return merged
