"""`layout`, which places the nodes of a graph by ForceAtlas2."""

from dataclasses import replace
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_integer, check_non_negative, check_positive
from gpugraph.backend.progress import progress_bar
from gpugraph.graph import NON_NEGATIVE, Graph, Storage, algorithm
from gpugraph.graph.node_arrays import node_vectors
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.random import fill_centred, resolve_seed, stream
from gpugraph.placement.forces import Forces, settle
from gpugraph.placement.start import coarse_layout

_LARGEST = 1e9  # of a coordinate or an option, so that the forces fit float32
_BYTES_PER_NODE, _BYTES_PER_ENTRY = 900, 40


@algorithm("a layout", weights=NON_NEGATIVE)
def layout(
    g: Graph,
    *,
    steps: int = 300,
    start: Any = None,
    dim: int = 2,
    scaling: float = 2.0,
    gravity: float = 0.05,
    strong_gravity: bool = True,
    linlog: bool = False,
    dissuade_hubs: bool = False,
    weighted: bool = True,
    seed: int | None = 0,
    progress: bool = False,
) -> Array:
    """Place the nodes for a drawing, by ForceAtlas2.

    A node has the mass `m`, which is its number of neighbours plus 1. Two nodes at the distance `d`
    repel each other with the force `scaling m_u m_v / d`, and an edge of weight `w` attracts its
    ends with `w d`. Gravity pulls each node to the origin. The weights are divided by their mean,
    and directions and self-loops are ignored. Distant nodes are grouped as in t-SNE, so a step
    takes nearly linear time.

    Parameters
    ----------
    g : Graph
        A directed or undirected graph without negative weights.
    steps : int, default=300
        The number of steps.
    start : array-like of shape (n_nodes, dim) or data frame, optional
        The positions to go on from, such as an earlier result. A frame is matched by its ids. The
        default is a coarse layout from the hop distances to a few nodes.
    dim : {2, 3}, default=2
        The number of coordinates.
    scaling : float, default=2.0
        The strength of the repulsion.
    gravity : float, default=0.05
        The strength of gravity, which keeps the components together.
    strong_gravity : bool, default=True
        Whether gravity is `gravity m` times the distance from the origin, or just `gravity m`.
    linlog : bool, default=False
        Whether an edge attracts with `w log(1 + d)`, which makes communities tighter.
    dissuade_hubs : bool, default=False
        Whether to divide the attraction on a node by its mass, which moves hubs outwards.
    weighted : bool, default=True
        Whether to use the weights of the edges.
    seed : int or None, default=0
        The seed of the start. On one device, it fixes the result. With None, a new one is drawn.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    array of shape (n_nodes, dim)
        The position of each of `g.nodes`, in float32 and on the graph's device.

    Raises
    ------
    ValueError
        If a weight is negative, if an option is out of range, or if `start` lacks `dim` finite
        coordinates for a node.
    MemoryError
        If the computation would exceed the memory budget.

    See Also
    --------
    plot.graph : Draws a graph, and takes these positions.

    References
    ----------
    Jacomy, Venturini, Heymann and Bastian (2014). ForceAtlas2, a continuous graph layout algorithm
    for handy network visualization designed for the Gephi software. PLoS ONE 9.

    Examples
    --------
    >>> import numpy as np
    >>> places = gg.layout(gg.grid_graph(1, 3))
    >>> near, far = (np.linalg.norm(places[0] - places[other]) for other in (1, 2))
    >>> places.shape, bool(near < far)
    ((3, 2), True)
    """
    steps, dim = (
        check_integer("steps", steps, minimum=0),
        check_integer("dim", dim, minimum=2, maximum=3),
    )
    strengths = check_positive("scaling", scaling), check_non_negative("gravity", gravity)
    if max(strengths) > _LARGEST:
        raise ValueError(f"scaling and gravity must be at most {_LARGEST:g}")
    forces = Forces(*strengths, strong_gravity, linlog, dissuade_hubs)
    given = (
        None if start is None or not g.n_nodes else node_vectors(g, "start", start, _LARGEST).table
    )
    if given is not None and given.shape[1] != dim:
        raise ValueError(f"start has {given.shape[1]:,} coordinates for a node, and dim is {dim}")
    springs, xp = springs_of(g, weighted), g.storage.xp
    if springs.values is not None and springs.n_entries:
        weights = xp.astype(springs.values, xp.float64)
        weights /= float(xp.max(weights)) or 1.0
        springs = replace(springs, values=weights / (float(xp.mean(weights)) or 1.0))
    masses = springs.row_lengths() + 1
    return placed(springs, masses, forces, given, dim, steps, resolve_seed(seed), progress)


def springs_of(g: Graph, weighted: bool) -> Csr:
    """Return the symmetric matrix without self-loops. The weights of opposite edges add up."""
    size = _BYTES_PER_NODE * g.n_nodes + _BYTES_PER_ENTRY * g.storage.matrix.n_entries
    g.storage.backend.require_memory(size, "a layout", "take a subgraph")
    storage = g.storage
    if g.directed and not (weighted and g.weighted):
        storage = storage.plain_undirected()
    elif g.directed:
        storage = Storage.from_rows(storage.index, storage.edge_rows(), False, g.dtype, "sum")
    return storage.adjacency(weighted).loopless.matrix


def placed(
    springs: Csr,
    masses: Array,
    forces: Forces,
    start: Array | None,
    dim: int,
    steps: int,
    seed: int,
    progress: bool = False,
) -> Array:
    """Run ForceAtlas2 from `start`, or from a coarse layout if that is None."""
    backend, xp, n = springs.backend, springs.backend.xp, springs.n_rows
    places = backend.zeros((n, dim), xp.float32)
    if n == 0:
        return places
    size = forces.natural_size(float(xp.sum(masses)))
    if start is None:
        places += size * coarse_layout(springs, dim, seed)
    else:
        if steps:  # nodes at the same place would exert no force on each other
            fill_centred(backend, stream(seed, "nudges"), places, dim, 1e-4 * size)
        places += xp.astype(start, xp.float32)
    with progress_bar(progress, steps, "layout", " steps") as advance:
        settle(springs, masses, forces, places, steps, advance)
    return places
