"""The matrix `-1/2 H G^2 H` of ISOMAP and MDS, where `G` holds distances and `H` centres.

It is either exact or approximated through landmarks (de Silva and Tenenbaum, 2004).
"""

from dataclasses import dataclass

from gpugraph.backend import Array, Backend
from gpugraph.backend.progress import progress_bar
from gpugraph.kernels.csr import Csr
from gpugraph.linalg import Operator
from gpugraph.linalg.dense_eigen import NOISE, count_above, leading_eigenpairs, symmetric_times
from gpugraph.linalg.points import Points
from gpugraph.manifold.all_pairs_distances import all_distances
from gpugraph.manifold.neighbourhoods import as_graph
from gpugraph.manifold.reconstruction import gathered
from gpugraph.manifold.task import Task
from gpugraph.neighbours.search import EUCLIDEAN, Search
from gpugraph.paths.shortest_paths import shortest_path_lengths

_LANDMARKS_AT_ONCE = 64


def require_room(points: Points, landmarks: Array | None) -> None:
    """Raise a `MemoryError` unless the geodesic distances fit in the memory budget."""
    n = points.count
    sources, way_out = n, "pass n_landmarks=256"
    if landmarks is not None:
        sources, way_out = landmarks.shape[0], "pass fewer landmarks"
    points.backend.require_memory(
        10 * n * sources, f"scaling the distances of {n:,} samples", way_out
    )


@dataclass(frozen=True, eq=False)
class Geodesics:
    """The geodesic distances of the fitted samples. Call it to embed new samples."""

    known: Points
    k: int  # the number of neighbours that paths start through, or 0 for direct distances
    squares: Array  # squared geodesic distances from each sample to each landmark, or to all
    mean: Array  # the mean row of `squares`
    to_coordinates: Array | None  # maps a centred row of `squares`; None without landmarks
    coordinates: Array | None
    search: Search = EUCLIDEAN
    landmarks: Array | None = None

    @classmethod
    def measured(
        cls, points: Points, k: int, links: Csr | None, landmarks: Array | None, task: Task
    ) -> "Geodesics":
        """Compute the shortest paths along `links` from the landmarks, or from all samples.

        Without `links`, take the distances themselves. With landmarks, only the directions that are
        asked for are kept, since later ones would only magnify noise.
        """
        backend, xp = points.backend, points.backend.xp
        sources = points.count if landmarks is None else landmarks.shape[0]
        with progress_bar(task.progress, sources, "distances", " samples") as advance:
            if links is None:
                squares = task.search.all_distances(points, None, landmarks)
            elif landmarks is None:
                squares = all_distances(links, advance)
            else:
                squares, g = backend.empty((points.count, sources), xp.float64), as_graph(links)
                for first in range(0, sources, _LANDMARKS_AT_ONCE):
                    part = slice(first, min(first + _LANDMARKS_AT_ONCE, sources))
                    squares[:, part] = shortest_path_lengths(g, landmarks[part], weighted=True).T
                    advance(part.stop - first)
        squares *= squares
        mean = xp.mean(squares, axis=0)
        if landmarks is None:
            return cls(points, k, squares, mean, None, None, task.search)
        inner = -0.5 * double_centred(backend, xp.take(squares, landmarks, axis=0))
        values, vectors = leading_eigenpairs(backend, inner, task.outputs)
        kept = count_above(backend, values, NOISE * values[0])
        weights = -0.5 * vectors[:, :kept] / xp.sqrt(values[:kept])
        coordinates = squares @ weights - mean @ weights
        return cls(points, k, squares, mean, weights, coordinates, task.search, landmarks)

    @property
    def operator(self) -> Operator:
        backend, xp, low_rank = self.known.backend, self.known.backend.xp, self.coordinates

        def multiply(x: Array) -> Array:
            if low_rank is not None:
                return low_rank @ (low_rank.T @ x)
            y = symmetric_times(backend, self.squares, x - xp.mean(x, axis=0))
            return -0.5 * (y - xp.mean(y, axis=0))

        return Operator(backend, multiply)

    def __call__(self, samples: Points, embedding: Array, values: Array) -> Array:
        """Embed new samples by the Nystrom formula (Bengio et al., 2004).

        Each sample's row of the matrix is computed through its neighbours, and is multiplied by the
        eigenvectors.
        """
        backend, xp = samples.backend, samples.backend.xp
        weights = embedding / xp.where(values > 0, values, 1.0)
        if self.coordinates is None:
            weights = -0.5 * weights
        else:
            weights = self.to_coordinates @ (self.coordinates.T @ weights)
        if self.k == 0:
            direct = self.search.all_distances(self.known, samples, self.landmarks)
            return (direct * direct - self.mean) @ weights
        rows, distances = self.search.nearest(self.known, self.k, samples)
        placed = backend.empty((samples.count, embedding.shape[1]), xp.float64)

        def place(part: slice) -> None:
            onward = xp.sqrt(gathered(backend, self.squares, rows[part, :]))
            onward += distances[part, :, None]
            placed[part, :] = (xp.min(onward, axis=1) ** 2 - self.mean) @ weights

        backend.by_rows(place, samples.count, 16 * self.k * self.squares.shape[1])
        return placed


def double_centred(backend: Backend, matrix: Array) -> Array:
    """Subtract the column means and then the row means, in place, which gives `H matrix H`."""
    matrix -= backend.xp.mean(matrix, axis=0)
    matrix -= backend.xp.mean(matrix, axis=1, keepdims=True)
    return matrix
