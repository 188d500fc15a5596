"""Grouping of node pairs by their source, so that one search or solve scores a whole group."""

from collections.abc import Callable

from gpugraph.backend import Array, Backend
from gpugraph.kernels.dense import put
from gpugraph.kernels.scatter_add import put_rows
from gpugraph.kernels.sparse_algebra import grouped

# A callback that takes a slice of the sources and a table with a row of scores for each.
TableUse = Callable[[slice, Array], None]


class BySource:
    """Pairs of rows, grouped by their source.

    Attributes
    ----------
    sources : array
        The distinct sources, in ascending order.
    sharing : array
        For each pair, the number of pairs that have the same source.
    """

    def __init__(self, backend: Backend, pairs: Array, n: int, symmetric: bool) -> None:
        """Group the `pairs` of a graph with `n` nodes.

        If the score is `symmetric`, the end that occurs in more pairs becomes the source, which
        tends to leave fewer distinct sources.
        """
        xp, self.backend = backend.xp, backend
        sources, targets = pairs[:, 0], pairs[:, 1]
        if symmetric:
            uses = grouped(backend, xp.reshape(pairs, (-1,)), n)[1]
            uses = uses[1:] - uses[:-1]
            swap = xp.take(uses, targets) > xp.take(uses, sources)
            sources, targets = xp.where(swap, targets, sources), xp.where(swap, sources, targets)
        self._order, starts = grouped(backend, sources, n)
        counts = starts[1:] - starts[:-1]
        self.sources = xp.astype(xp.nonzero(counts)[0], xp.int32)
        self.sharing = xp.take(counts, sources)
        self._starts = xp.concat([xp.take(starts, self.sources), starts[-1:]])
        self._places = xp.searchsorted(self.sources, xp.take(sources, self._order))
        self._targets = xp.astype(xp.take(targets, self._order), xp.int64)

    def _part(self, place: slice) -> slice:
        """Return the range of the sorted pairs whose source is in `sources[place]`."""
        return slice(*self.backend.read(self._starts[place.start], self._starts[place.stop]))

    def cells(self, place: slice) -> tuple[Array, Array]:
        """Return the table cells that the pairs of the sources in `sources[place]` need.

        The first array holds each pair's target, and the second the position of its source within
        the slice.
        """
        part = self._part(place)
        return self._targets[part], self._places[part] - place.start

    def runs(self) -> tuple[Array, Array, Array]:
        """Return the sources, the bounds of their pairs, and the targets of the sorted pairs."""
        return self.sources, self._starts, self._targets

    def in_given_order(self, scores: Array) -> Array:
        """Put the scores of the sorted pairs back in the original order of the pairs."""
        out = self.backend.empty(scores.shape[0], scores.dtype)
        put(self.backend, out, self._order, scores)
        return out

    def pick(self, use_tables: Callable[[Array, TableUse], None]) -> Array:
        """Return the score of each pair, in the original order of the pairs.

        `use_tables` computes tables with a row for each source and a column for each node, and
        passes them to a callback, which picks out the scores of the pairs.
        """
        backend, xp = self.backend, self.backend.xp
        out = backend.empty((self._order.shape[0], 1), xp.float64)

        def use(place: slice, table: Array) -> None:
            part = self._part(place)
            found = table[self._places[part] - place.start, self._targets[part]]
            put_rows(backend, out, self._order[part], found[:, None])

        use_tables(self.sources, use)
        return xp.reshape(out, (-1,))
