"""NetworkX's ForceAtlas2 layout."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from gpugraph.backend import backend_named, to_numpy
from gpugraph.nx_backend.centrality import edge_counts
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Call, Declined, Reason, Rule
from gpugraph.nx_backend.served import serves
from gpugraph.placement.force_atlas import placed, springs_of
from gpugraph.placement.forces import Forces

_FEWEST_NODES = 300  # a step of NetworkX takes quadratic time


def _dimensions(call: Call) -> int:
    return len(next(iter(call.pos.values()))) if call.pos else call.dim


@serves(
    Rule(Reason.LAYOUT, lambda call: call.node_size is not None or _dimensions(call) not in (2, 3)),
    pays=lambda call: len(call.G) >= _FEWEST_NODES,
)
def forceatlas2_layout(
    G: Converted,
    pos: Any,
    max_iter: int,
    jitter_tolerance: float,
    scaling_ratio: float,
    gravity: float,
    distributed_action: bool,
    strong_gravity: bool,
    node_mass: Any,
    node_size: None,
    weight: Hashable,
    linlog: bool,
    seed: Any,
    dim: int,
    store_pos_as: Hashable,
) -> dict[Any, np.ndarray]:
    backend, weights = backend_named(), G.weights(weight)
    masses = (edge_counts(G) + 1.0).tolist()
    masses = np.array([(node_mass or {}).get(*each) for each in zip(G.nodes, masses, strict=True)])
    if (weights.values < 0).any():
        raise Declined(Reason.NEGATIVE_WEIGHT)
    if (masses <= 0).any() or scaling_ratio <= 0 or gravity < 0:
        raise Declined(Reason.LAYOUT)
    start = _start(G, pos, seed) if pos else None
    forces = Forces(
        float(scaling_ratio), float(gravity), strong_gravity, bool(linlog), distributed_action
    )
    springs = springs_of(G.weighted(weights, "sum"), True)
    given = backend.from_numpy(masses), forces, None if start is None else backend.from_numpy(start)
    dim = dim if start is None else start.shape[1]
    places = placed(springs, *given, dim, max_iter, int(seed.rand() * 2**32))
    found = dict(zip(G.nodes, to_numpy(places).astype(np.float64), strict=True))
    for node, place in found.items() if store_pos_as is not None else ():
        G.original.nodes[node][store_pos_as] = place
    return found


def _start(G: Converted, pos: Any, seed: Any) -> np.ndarray:
    """A node without a position starts at a random place among the others."""
    known = np.array(list(pos.values()), np.float64)
    places = known.min(axis=0) + seed.rand(G.n, known.shape[1]) * np.ptp(known, axis=0)
    return np.array([pos.get(*each) for each in zip(G.nodes, places, strict=True)], np.float64)
