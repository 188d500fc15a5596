"""Reading part files into a split graph, without any one process holding all the edges."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from gpugraph.backend import HOST
from gpugraph.backend.devices import device_or_default
from gpugraph.distributed.agreement import agreed, check_layouts, folder_columns
from gpugraph.distributed.blocks import balanced_runs
from gpugraph.distributed.graph import SplitStorage, partition
from gpugraph.distributed.parts import WITHOUT_WORKERS, Options, Parts, Summary, union
from gpugraph.distributed.rebuilding import Origin, rebuild_block, stamp_of
from gpugraph.distributed.store import Given, Step
from gpugraph.distributed.workers import ByRank, Held, Workers
from gpugraph.graph import Graph, build
from gpugraph.graph.ids import NodeIndex, are_names, is_text
from gpugraph.io import read as local
from gpugraph.io.edges.table import Request
from gpugraph.io.native.file import is_native

# A worker builds its block in this many steps, so that sorting takes a fraction of the memory.
_SLICES_PER_WORKER = 8

PathLike = str | os.PathLike[str]


def read_graph(
    parts: PathLike | Iterable[PathLike],
    client: Any = None,
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weight: str | int | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    nodes: Any = None,
    duplicates: str | None = None,
    dtype: Any = None,
    device: str | None = None,
) -> Graph:
    """Read an edge list from part files directly onto the workers of a Dask cluster.

    Each part is a Parquet or text file that `gg.read_graph` can read, and formats may be mixed. The
    result is the graph that `gg.read_graph` would build from one file with the rows of all parts,
    split over the workers as by `partition`. Each part is parsed by one worker, and the workers
    then exchange their edges. So no process has to hold all the edges, as long as there are at
    least as many parts as workers.

    The layout is detected in each part separately. The parts must agree on their columns, on
    whether they have weights, on their decimal mark and on any direction that they declare.

    Parameters
    ----------
    parts : str, path-like or iterable of these
        Files, folders or patterns such as `"edges/*.parquet"`. A folder stands for all files below
        it. Folders and wildcards skip names that start with `.` or `_`. The workers must see the
        files under the same paths. A native file (.arrow) must be the only part, and is read by the
        calling process and then split.
    client : distributed.Client or str, optional
        A synchronous Dask client, the address of a scheduler, or "local". The default is "local",
        which starts two worker processes on this machine, or one for each GPU if the device is
        "cuda". Later calls reuse them. A script that starts workers must put its work under
        `if __name__ == "__main__":`.
    directed : bool, optional
        Whether the edges are directed. By default the graph is what the parts declare, and it is
        undirected if they declare nothing.
    bipartite : False, optional
        Confirms that equal ids are the same node, where the names of the columns leave doubt. For a
        graph with two sides, use `gg.read_graph` and then `partition`.
    weight : str, int or False, optional
        The column of the weights, by name or by position counted from 1. Pass False to ignore the
        weights. By default a column holds the weights only if it has a name such as `weight`, or if
        the format says so.
    source, target : str or int, optional
        The columns of the endpoints, by name or by position counted from 1. By default they are the
        columns with names such as `source` and `target`, or else the first two columns.
    header : bool, optional
        Whether the first row of each text part holds column names. By default this is detected. A
        part that has a header and no edges may need `header=True`.
    separator : str, optional
        The character between the columns of a text part. A space stands for any run of spaces and
        tabs. By default it is detected from the first rows.
    comments : bool, optional
        Whether lines that start with `#` or `%` are comments. By default they are, but a line that
        could also be an edge between names, such as `#a,#b`, is an error.
    encoding : str, optional
        Python's name for the encoding of the text parts, such as "utf-16". The default is UTF-8.
    decimal : {".", ","}, optional
        The decimal mark of the weights. By default it is detected, and weights that leave it in
        doubt are an error.
    nodes : array-like or int, optional
        All node ids in the order wanted, including isolated nodes. An integer `n` stands for the
        ids 0 to `n - 1`. By default, if all parts list the same nodes, these are used. Otherwise
        the nodes are all ids that occur, sorted. They are strings if any part has a string id.
    duplicates : {"sum", "mean", "min", "max", "count"}, optional
        How to combine the rows of a repeated edge into one weight, even across parts. By default
        unweighted repeats are merged, and so are the two directions of an undirected edge if their
        weights are equal. Any other repeat of a weighted edge is an error.
    dtype : {"float64", "float32"}, optional
        The type of the weights and of results. The default is float64, except that a native file
        keeps its own dtype.
    device : str, optional
        Where each worker stores its block: "cpu", or "cuda" for the worker's own GPU. The default
        is the environment variable `GPUGRAPH_DEVICE`, or the CPU if that is not set.

    Returns
    -------
    Graph
        A graph whose edges are held by the workers until it is deleted.

    Raises
    ------
    ValueError
        If a part is malformed or ambiguous, or if the parts disagree. The message names the part.
    TypeError
        If `parts` is not a path or a list of paths, or if `client` is neither a synchronous client
        nor a string.
    FileNotFoundError
        If a name or a pattern matches no file.
    ConnectionError
        If the scheduler does not answer or has no worker within 30 seconds.
    MemoryError
        If a worker would exceed its memory budget.
    ModuleNotFoundError
        If Dask is not installed.

    See Also
    --------
    gpugraph.distributed.partition : Split a graph that is already in memory.
    gpugraph.read_graph : Read a graph into this process.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "0.csv").write_text("source,target\\nArya,Jon\\n")
    ...     _ = pathlib.Path(folder, "1.csv").write_text("source,target\\nJon,Sam\\n")
    ...     gg.degree(gg.distributed.read_graph(folder))
    array([1, 2, 1])
    """
    request = Request(
        source, target, weight, header, separator, comments, encoding, decimal, bipartite
    )
    options = {"nodes": nodes, "duplicates": duplicates, "dtype": dtype, "device": device}
    return read_and_report(parts, client, request, directed=directed, **options).graph


def part_files(parts: PathLike | Iterable[PathLike]) -> list[Path]:
    """Expand folders and patterns into a list of files, with each file in it once.

    A symbolic link and its target count as the same file.
    """
    return list(_roots_of_parts(parts))


def _roots_of_parts(parts: PathLike | Iterable[PathLike]) -> dict[Path, Path]:
    """Map each file to what was named for it, without any wildcards."""
    names = list(parts) if isinstance(parts, Iterable) and not isinstance(parts, str) else [parts]
    if not names:
        raise ValueError("parts is empty; name a file, a folder or a pattern")
    paths: dict[str, tuple[Path, Path]] = {}
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(
                f"parts must be a path or a list of paths, not {type(name).__name__}; to split a "
                "graph that is already in memory, use gg.distributed.partition"
            )
        if not (found := sorted(_files_named(name))):
            raise FileNotFoundError(f"{name}: no part file was found; check the name")
        for path in found:
            named = Path(name).expanduser().absolute()
            root = next(each for each in (named, *named.parents) if path.is_relative_to(each))
            paths.setdefault(os.path.realpath(path), (path, root))
    return dict(paths.values())


def _files_named(name: PathLike) -> Iterator[Path]:
    if (path := Path(name).expanduser()).exists():
        yield from _files_under(path.absolute())
        return
    # A wildcard skips names that start with "_" unless the pattern does too, as with "." in shells.
    fixed = len(list(takewhile(lambda part: glob.escape(part) == part, path.parts)))
    spelled = any(part[0] == "_" for part in path.parts[fixed:])
    for match in map(Path, glob.glob(str(path), recursive=True)):
        if spelled or not any(part[0] == "_" for part in match.parts[fixed:]):
            yield from _files_under(match.absolute())


def _files_under(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for inner in path.iterdir():
        if inner.name[0] not in "._":
            yield from _files_under(inner)


def read_and_report(
    parts: PathLike | Iterable[PathLike],
    client: Any,
    request: Request,
    *,
    directed: bool | None,
    duplicates: str | None,
    dtype: Any,
    device: str | None,
    nodes: Any = None,
) -> local.Reading:
    """Read parts as `read_graph` does, and return the graph with a record of how it was read."""
    local.check_request(request, directed, duplicates)
    paths = list(roots := _roots_of_parts(parts))
    if len(paths) == 1 and is_native(paths[0]):
        given = {"nodes": nodes, "duplicates": duplicates, "dtype": dtype, "device": "cpu"}
        whole = local.read_and_report(paths[0], request, directed=directed, **given)
        return replace(
            whole, graph=partition(whole.graph, client, device=device_or_default(device or None))
        )
    if request.bipartite:
        raise ValueError(WITHOUT_WORKERS)
    in_folders = {path: folder_columns(path, root, request) for path, root in roots.items()}
    options = Options(
        request, directed, duplicates, build.real_dtype(dtype), are_names(nodes), in_folders
    )
    workers = Workers(client, device)
    try:
        return workers.job(lambda: _read_on(workers, paths, options, nodes))
    except BaseException:
        workers.seats.release()  # or the traceback would keep the parts in the workers' memory
        raise


def _read_on(workers: Workers, paths: list[Path], options: Options, nodes: Any) -> local.Reading:
    stamps = {path: stamp_of(path) for path in paths}
    parts = workers.create(Parts, [(share, options) for share in _shares(paths, workers.count)])
    parts.recipe = None  # each step changes it, so after a loss the reading starts again
    summaries = _in_order(parts.ask(Parts.summaries))
    filled = [part for part in summaries if part.rows] or summaries[:1]
    weighted = agreed(filled, "weighted", "has weights", "name the weight column, or weight=False")
    check_layouts(filled, options.request)
    why, directed = "as asked", options.directed
    declared = [part for part in summaries if part.directed is not None]
    if directed is None:
        why = "as the files declare" if declared else "by default"
        directed = bool(declared) and agreed(declared, "directed", "is directed", "pass directed=")

    index = _node_index(parts, summaries, nodes)
    parts.ask(Parts.encode, index.ids)
    is_open = options.directed is options.duplicates is None
    may_undirect = directed and is_open and all(part.mirrors_undirect for part in declared)
    if may_undirect and sum(parts.ask(Parts.balance)) % 2**64 == 0:
        directed, why = False, local.EVERY_ROW_MIRRORED
    row_lengths = sum(parts.ask(Parts.count_entries, directed))
    offsets = np.cumulative_sum(row_lengths, include_initial=True)
    slices = balanced_runs(offsets, _SLICES_PER_WORKER * workers.count)
    origin = Origin(stamps, options, index.ids, directed, weighted, slices)
    blocks, runs, (entries, loops, twice_mirrored) = _build(parts, origin)
    edges = entries if directed else (entries + loops) // 2
    tally = build.Tally(sum(part.rows for part in summaries), edges, loops, twice_mirrored // 2)
    if options.directed is None and not declared:
        where = paths[0] if len(paths) == 1 else Path(os.path.commonpath(paths))
        local.warn_about_mirrors(where, tally)
    g = Graph(SplitStorage(index, blocks, runs, edges, directed, options.dtype))
    kind, ends_from, weight_from = filled[0].origins
    kind = kind if len(paths) == 1 else f"{len(paths):,} parts, the first {kind}"
    return local.Reading(g, kind, ends_from, weight_from, why, tally)


def _shares(paths: list[Path], count: int) -> list[dict[int, Path]]:
    """Assign the parts to `count` workers: the largest first, each to the least loaded worker."""
    sizes, loads = [path.stat().st_size for path in paths], [0] * count
    shares: list[dict[int, Path]] = [{} for _ in range(count)]
    for place in sorted(range(len(paths)), key=lambda place: -sizes[place]):
        idlest = loads.index(min(loads))
        shares[idlest][place] = paths[place]
        loads[idlest] += sizes[place]
    return [dict(sorted(share.items())) for share in shares]


def _in_order(answers: list[dict[int, Any]]) -> list[Any]:
    """Merge the workers' answers, which are keyed by part, into one list sorted by part."""
    by_place = {place: value for answer in answers for place, value in answer.items()}
    return [by_place[place] for place in sorted(by_place)]


def _node_index(parts: Held, summaries: list[Summary], nodes: Any) -> NodeIndex:
    """Build the index of the nodes.

    They are `nodes` if that is given, or else the nodes that all parts list identically, or else
    all ids that occur, sorted.
    """
    if nodes is not None:
        return NodeIndex.given(HOST, nodes)
    listed = [part.nodes for part in summaries if part.nodes is not None]
    if len(listed) == len(summaries) and all(np.array_equal(ids, listed[0]) for ids in listed):
        return NodeIndex.given(HOST, listed[0])
    text = any(part.text_ids for part in summaries) or any(map(is_text, listed))
    return NodeIndex(HOST, union([*parts.ask(Parts.distinct_ids, text), *listed], text))


def _build(parts: Held, origin: Origin) -> tuple[Held, list[slice], list[int]]:
    """Have the workers exchange their edges and build their blocks.

    Return the blocks, their ranges of rows, and the totals of the counts from `Parts.build_slice`.
    """
    slices, counts = origin.slices, []
    firsts = range(0, len(slices), _SLICES_PER_WORKER)
    shares = [range(first, first + _SLICES_PER_WORKER) for first in firsts]
    runs = [slice(slices[share[0]].start, slices[share[-1]].stop) for share in shares]
    parts.ask(Parts.address, slices, origin.directed)
    try:
        for numbers in zip(*shares, strict=True):
            own = Given.INBOX, ByRank(numbers.__getitem__), origin.weighted
            sending = Step(Parts.hand_over, (parts, numbers), sends=True)
            counts += parts.workers.ask(sending, Step(Parts.build_slice, (parts, *own)))
    except build.RepeatError as error:
        last = _in_order(parts.ask(Parts.places_of, *error.ends))[-1]
        raise ValueError(f"{last}: {error}") from None
    blocks = parts.derive_each(Parts.block, [(rows,) for rows in runs])
    blocks.recipe = [
        Step(rebuild_block, (Given.BACKEND, origin, ByRank(shares.__getitem__)), blocks.key)
    ]
    return blocks, runs, [sum(column) for column in zip(*counts, strict=True)]
