"""Looking up the caller's source nodes, and running a task over them."""

import numbers
from collections.abc import Callable, Iterable
from typing import Any

from gpugraph.backend import Array
from gpugraph.graph.core import Graph
from gpugraph.graph.ids import RowError


def over_sources(
    g: Graph, task: Callable[..., Any], sources: Array, advance: Callable[[int], object]
) -> Iterable[tuple[Array, ...]]:
    """Call `task(graph, run, advance)` on consecutive runs of `sources`, and return the results.

    A run is a slice of the source rows, and `advance` reports progress. A local graph handles all
    sources in one run. For a split graph, each worker gets a whole copy of the graph and a share of
    the runs.
    """
    if g.storage.is_split:
        return g.storage.on_workers(task, sources, advance)
    return [task(g, sources, advance)]


def is_one_id(sources: Any) -> bool:
    return isinstance(sources, str | numbers.Integral) or getattr(sources, "ndim", 1) == 0


def rows_of(g: Graph, name: str, ids: Any, side: str | None = None) -> Array:
    """Return a vector of rows for one id or several. `name` is the argument's name, for errors."""
    if isinstance(ids, set | frozenset):
        ids = list(ids)
    try:
        listed = [ids] if isinstance(ids, str | numbers.Integral) else ids
        rows = g.storage.rows_of(name, listed, side)
    except RowError as error:
        raise ValueError(f"{name}: {error.problem if is_one_id(ids) else error}") from None
    if rows.ndim > 1:
        raise ValueError(f"{name} must be an id or a sequence of ids, not of shape {rows.shape}")
    return g.storage.xp.reshape(rows, (-1,))
