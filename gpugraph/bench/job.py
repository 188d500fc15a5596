"""What a job of `gpugraph bench` consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpugraph.graph import Graph


@dataclass(frozen=True)
class Job:
    """One benchmark on one graph.

    The graphs and arrays in `inputs` are moved to the device and passed to `run`, and the result is
    moved back to the host. `check` verifies a result on its own, and `compare` verifies it against
    the CPU's result. `check_says` and `compare_says` describe those two checks to the user.
    """

    inputs: tuple[Any, ...]
    run: Callable[..., Any]
    check: Callable[[Any], None]
    check_says: str
    compare: Callable[[Any, Any], None]  # takes the CPU's result, then another device's
    compare_says: str
    edges: Callable[[Any], int]  # the number of edges processed to get a result
    products: Callable[[Any], int] | None = None  # the number of sparse products, if any
    given_to_peers: tuple[Any, ...] = ()  # after the inputs


def linked_nodes(g: Graph, count: int) -> np.ndarray:
    """Return the ids of up to `count` random nodes that have an out-edge."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(g.storage.matrix.row_lengths()))
    return g.ids_of(np.sort(rows[:count]))
