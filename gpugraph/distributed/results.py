"""Writing a result as Parquet parts, straight from the workers."""

import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpugraph.backend import HOST, Array, move
from gpugraph.backend.files import as_path
from gpugraph.distributed.arrays import Sharded
from gpugraph.distributed.graph import SplitStorage
from gpugraph.distributed.store import Given, Step
from gpugraph.graph import Graph, require
from gpugraph.graph.ids import is_text
from gpugraph.graph.sides import SidedIndex
from gpugraph.io.parquet.file import write_tables

_CELLS_AT_ONCE = 1 << 22


def write_result(folder: Any, function: Callable[..., Any], g: Graph, **options: Any) -> None:
    """Run an algorithm on a split graph, and have the workers write its result as Parquet parts.

    Each worker writes the rows of its own nodes. The results of `pagerank`, `katz_centrality`,
    `prone` and `fastrp` never pass through the calling process, so they may be too large for it.

    A part has the column `node`, and then `value`, or `dim_0`, `dim_1`, ... for vectors. The folder
    appears only once all parts are complete.

    Parameters
    ----------
    folder : str or path-like
        The folder to create. It must not exist, and the workers must see it under the same path.
    function : callable
        A function such as `gg.prone`, whose result has a value or a vector for each node.
    g : Graph
        A graph that is split over workers.
    **options : object
        The function's other arguments.

    Raises
    ------
    FileExistsError
        If `folder` exists.
    TypeError
        If the graph is not split or has two sides, or if the result is not a row for each node.

    Examples
    --------
    >>> import tempfile, pyarrow.parquet as pq
    >>> split = gg.distributed.partition(gg.grid_graph(1, 3))
    >>> with tempfile.TemporaryDirectory() as place:
    ...     gg.distributed.write_result(f"{place}/vectors", gg.fastrp, split, dim=2)
    ...     pq.read_table(f"{place}/vectors").column_names
    ['node', 'dim_0', 'dim_1']
    """
    storage, folder = require(g, "write_result"), as_path(folder).expanduser().absolute()
    if not isinstance(storage, SplitStorage) or isinstance(storage.index, SidedIndex):
        raise TypeError(
            "write_result needs a graph of one kind of node that is split over workers; otherwise "
            "write the frame that gg.to_frame gives"
        )
    if folder.exists():
        raise FileExistsError(f"{folder} exists; remove it, or choose another folder")
    (unfinished := folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")).mkdir()

    def write(result: Any) -> None:
        if not isinstance(result, Sharded | np.ndarray) or result.shape[:1] != (g.n_nodes,):
            raise TypeError("the function's result is not an array with a row for each node")
        rows = storage.layout.scattered(result)
        args = storage.blocks, rows.ref, Given.RANK, storage.layout.runs, unfinished
        storage.layout.workers.ask(Step(_write_part, args))

    try:
        storage.deliver(lambda: function(g, **options), write)
        if len(list(unfinished.iterdir())) != len(storage.layout.runs):
            raise OSError(f"the workers do not share the folder {folder.parent} with this process")
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _write_part(block: Graph, result: Array, rank: int, runs: list[slice], folder: Path) -> None:
    ids, count = block.storage.index.ids[runs[rank]], result.shape[0]
    step = max(_CELLS_AT_ONCE // (result.shape[1] if result.ndim == 2 else 1), 1)

    def table(first: int) -> Any:
        some = slice(first, min(first + step, count))
        values, nodes = move(result[some, ...], HOST), ids[some]
        columns = (
            {"value": values}
            if values.ndim == 1
            else {f"dim_{i}": x for i, x in enumerate(values.T)}
        )
        return pa.table({"node": nodes if is_text(nodes) else move(nodes, HOST), **columns})

    with (folder / f"part-{rank:05}.parquet").open("wb") as stream:
        write_tables(map(table, range(0, count, step)), table(count).schema, stream)
