"""The inputs of the PageRank iteration: the damping factor and the restart vector."""

from collections.abc import Mapping
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_number
from gpugraph.graph import Graph
from gpugraph.graph.build import as_weights
from gpugraph.graph.frames import is_tabular
from gpugraph.graph.node_frames import NodeFrame
from gpugraph.graph.sources import rows_of
from gpugraph.kernels.dense import put


def check_damping(alpha: float, name: str = "alpha") -> float:
    """Return the damping factor as a float, or raise if it is not in the interval [0, 1)."""
    if not 0 <= check_number(name, alpha) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {float(alpha)}")
    return float(alpha)


def restart_vector(g: Graph, personalization: Any) -> Array:
    """Return the restart probability of each node, or one entry if it is the same for all."""
    backend, xp = g.storage.backend, g.storage.xp
    if personalization is None:
        return backend.full(1, 1 / max(g.n_nodes, 1), xp.float64)
    if isinstance(personalization, Mapping):
        given = as_weights("personalization", list(personalization.values()), backend, g.dtype)
        weights = backend.zeros(g.n_nodes, given.dtype)
        put(backend, weights, rows_of(g, "personalization", list(personalization)), given)
    elif is_tabular(personalization):
        given = NodeFrame(g.storage.index, "personalization", personalization).vector(0.0)
        weights = as_weights("personalization", given, backend, g.dtype)
    else:
        weights = as_weights("personalization", personalization, backend, g.dtype)
        if weights.shape[0] != g.n_nodes:
            raise ValueError(
                f"personalization has {weights.shape[0]:,} entries for {g.n_nodes:,} nodes; give "
                "one per node, or a mapping from id to weight"
            )
    if g.n_nodes == 0:
        return weights
    smallest, largest = backend.read(xp.min(weights), xp.max(weights))
    if smallest < 0 or largest == 0:
        raise ValueError(
            "personalization must be non-negative and not all zero, but its values range from "
            f"{smallest:g} to {largest:g}"
        )
    weights = weights / largest
    return weights / xp.sum(weights)
