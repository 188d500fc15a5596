"""Copying the whole graph to each worker, for algorithms that divide source nodes among them."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array, move
from gpugraph.distributed.blocks import arrived, join_runs, matrix_bytes, run_of_block
from gpugraph.distributed.store import Given
from gpugraph.distributed.workers import Held
from gpugraph.graph import Graph, Storage

# More rounds give finer progress and a quicker Ctrl-C, but each waits for its slowest worker.
_MOST_ROUNDS = 32
_FEWEST_SOURCES_OF_A_RUN = 2048


def copy_to_workers(g: Storage, blocks: Held, runs: list[slice], n_entries: int) -> Held:
    """Have each worker assemble the whole graph from all the blocks, after checking its memory."""
    blocks.ask(_require_room, n_entries)
    return blocks.derive_jointly(
        _to_everyone, _whole_graph, Given.RANK, runs, (n_entries, g.n_edges, g.directed)
    )


def over_sources(
    copies: Held, task: Callable[..., Any], sources: Array, advance: Callable[[int], object]
) -> Iterator[tuple[Array, ...]]:
    """Divide the sources among the workers, and yield the results of `task` in source order."""
    workers = copies.workers.count
    rounds = min(max(1, len(sources) // (workers * _FEWEST_SOURCES_OF_A_RUN)), _MOST_ROUNDS)
    runs = np.array_split(sources, rounds * workers)
    for first, end in pairwise(range(0, len(runs) + 1, workers)):
        for results in copies.ask_each(_run_task, [(task, run) for run in runs[first:end]]):
            yield tuple(arrived(result, HOST) for result in results)
        advance(sum(map(len, runs[first:end])))


def _require_room(block: Graph, n_entries: int) -> None:
    size = matrix_bytes(block.n_nodes, n_entries, block.dtype if block.weighted else None)
    job = "a copy of the whole graph, which each worker must hold for this job,"
    block.storage.backend.require_memory(size, job, "use workers with more memory")


def _to_everyone(block: Graph, rank: int, runs: list[slice], whole: Any) -> list[Any]:
    return [run_of_block(block, runs[rank])] * len(runs)


def _whole_graph(
    block: Graph, pieces: list[Any], rank: int, runs: list[slice], whole: Any
) -> Graph:
    n_entries, n_edges, directed = whole
    matrix = join_runs(pieces, n_entries, block.dtype if block.weighted else None)
    return Graph(
        Storage(
            block.storage.index, matrix.to(block.storage.backend), n_edges, directed, block.dtype
        )
    )


def _run_task(g: Graph, task: Callable[..., Any], sources: np.ndarray) -> list[np.ndarray]:
    results = task(g, arrived(sources, g.storage.backend), lambda count: None)
    return [move(result, HOST) for result in results]
