"""The tree of shortest paths that belongs to a table of distances.

A node's predecessor is the first of its in-neighbours that lies on a shortest path, so the tree is
the same on every device.
"""

from dataclasses import replace

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    float64,
    int64,
    lane,
    team,
    team_first,
    teams,
    uint32,
    uint64,
    width,
    worker,
    workers,
)
from gpugraph.backend.kernel import constant, kernel
from gpugraph.graph import Adjacency
from gpugraph.kernels.bfs import Layers, breadth_first
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.edge_keys import entry_rows

WEIGHTED = constant()

NO_PREDECESSOR = -1


@kernel("team")
def _find_nearer(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    lengths: Array,
    distance: Array,
    infinity: float,
    out: Array,
) -> None:
    for cell in range(start + team(), stop, teams()):
        i = cell // width(out)
        node = cell - i * width(out)
        far = float64(distance[i, node])
        found = int64(NO_PREDECESSOR)
        end = int64(offsets[node + 1])
        if (far > 0) & (far < infinity):
            for base in range(int64(offsets[node]), end, LANES):
                entry = uint64(min(base + lane(), end - 1))
                near = float64(distance[i, uint32(indices[entry])])
                length = float64(1)
                if WEIGHTED:
                    length = float64(lengths[entry])
                owner = team_first((near < far) & (near + length == far))
                if owner >= 0:
                    found = int64(indices[base + owner])
                    break
        if lane() == 0:
            out[i, node] = found


def nearer_neighbours(reverse: Csr, distance: Array) -> Array:
    """Return each node's first in-neighbour that is nearer by the length of their edge."""
    backend = reverse.backend
    out = backend.empty(distance.shape, backend.xp.int32)
    arrays = reverse.offsets, reverse.indices, reverse.values_or_dummy, distance, float("inf"), out
    cost = reverse.mean_row_length
    backend.launch(_find_nearer, out.size, *arrays, cost=cost, WEIGHTED=reverse.weighted)
    return out


def breadth_first_tree(matrix: Csr, reverse: Csr, sources: Array) -> Array:
    """Return each node's predecessor on a path of fewest hops from the nearest of `sources`."""
    backend, n = matrix.backend, matrix.n_rows
    breadth_first(matrix, reverse, sources[None, :], layers := Layers.empty(backend, 1, n))
    return nearer_neighbours(replace(reverse, values=None), layers.level)[0, :]


def predecessors(adjacency: Adjacency, sources: Array, distance: Array) -> Array:
    """Return the predecessors for the searches from `sources`, which found the rows of `distance`.

    `distance` holds the search's own float64 sums, or without weights its levels.
    """
    xp, reverse = adjacency.backend.xp, adjacency.T.matrix
    found = nearer_neighbours(reverse, distance)
    if not adjacency.weighted:
        return found
    # An edge of length 0 joins equally distant nodes. Counting hops keeps those out of cycles.
    roots = xp.count_nonzero((found == NO_PREDECESSOR) & xp.isfinite(distance), axis=1)
    for i in adjacency.backend.to_numpy(xp.nonzero(roots > 1)[0]).tolist():
        tight = (
            _tight(adjacency.matrix, distance[i, :], True),
            _tight(reverse, distance[i, :], False),
        )
        found[i, :] = breadth_first_tree(*tight, sources[i : i + 1])
    return found


def _tight(matrix: Csr, distance: Array, is_forward: bool) -> Csr:
    """Keep the edges that lie on shortest paths. The rows hold out-edges if `is_forward`."""
    xp = matrix.backend.xp
    ends = xp.take(distance, entry_rows(matrix)), xp.take(distance, matrix.indices)
    near, far = ends if is_forward else ends[::-1]
    return replace(matrix, values=None).select(near + xp.astype(matrix.weights, xp.float64) == far)


@kernel("lane")
def _trace_back(
    start: int, stop: int, before: Array, target: int, path: Array, size: Array
) -> None:
    for _ in range(start + worker(), stop, workers()):
        node = int64(target)
        count = int64(0)
        while node != NO_PREDECESSOR:
            count += 1
            path[len(path) - count] = node
            node = int64(before[node])
        size[0] = count


def path_to(backend: Backend, before: Array, target: int) -> Array:
    """Return the rows from the root of the tree `before` to `target`."""
    path, size = backend.empty(before.shape, before.dtype), backend.empty(1, backend.xp.int64)
    backend.launch(_trace_back, 1, before, target, path, size)
    return path[path.shape[0] - int(size[0]) :]
