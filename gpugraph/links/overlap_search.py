"""Finding each source's top `k` by a local score, with the kernel that suits its size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.batching import in_batches
from gpugraph.kernels.binary_search import is_among
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.dense import put
from gpugraph.kernels.heaps import BestNodes
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.sparse_algebra import sorted_by_label, take_runs
from gpugraph.kernels.work_queue import share_jobs
from gpugraph.links.overlap_kernels import (
    ATTACHMENT,
    OVERLAP,
)
from gpugraph.links.small_and_large_sources import (
    SLOTS,
    add_paths_of_large,
    best_of_large,
    best_of_small,
)
from gpugraph.links.top_k_of_overlaps import find_best

_SHORTEST_SORTED_HUB = 1 << 12
_NODES_PER_PATH_TO_LIST = 8  # with fewer nodes per path, a full scan is faster than a list
_STEPS_PER_LAUNCH = 1 << 25  # per team; short launches let a GPU show progress and see Ctrl-C
_ZERO_BITS = 4  # the lowest bits of a share of 1/32 or more, if it was rounded from a float64
_MOST_IN_A_WORD = 0.99 * 2**63
# These are keyed by the number of lanes in a team.
_SWEEP = {1: 32, 32: 4}  # how many sums each lane tests before the team checks for a hit
_MOST_OF_A_SMALL = {1: 0, 32: SLOTS // 2}  # paths and neighbours
_FEWEST_OF_A_LARGE = {1: 1 << 62, 32: 1 << 20}  # paths


def _hubs_by_degree(matrix: Csr, degrees: Array) -> Array:
    """Return the columns of `matrix`, with those of each hub's row in ascending order of degree.

    At an equal overlap, a lower degree gives a higher ratio.
    """
    backend, xp = matrix.backend, matrix.backend.xp
    hubs = xp.nonzero(matrix.row_lengths() > _SHORTEST_SORTED_HUB)[0]
    if hubs.shape[0] == 0:
        return matrix.indices
    _, runs, entries = take_runs(backend, matrix.offsets, hubs)
    nodes, order = xp.take(matrix.indices, entries), backend.copy(matrix.indices)
    keys = xp.astype(runs, xp.int64) * (1 << 32) + xp.take(degrees, nodes)
    put(backend, order, entries, backend.sort_pairs(keys, nodes)[1])
    return order


@dataclass(frozen=True, eq=False)
class _Search:
    """A search whose methods each serve the sources at the places `chosen` in `sources`."""

    matrix: Csr
    second_hops: Csr  # the edges that end at a candidate
    form: int
    shares: Array | None
    sources: Array
    best: BestNodes
    advance: Callable[[int], object]
    words: int = 1
    shift: int = 0

    @property
    def _constants(self) -> dict[str, Any]:
        sweep = _SWEEP[self.matrix.backend.lanes]
        return {
            "SHARES": self.shares is not None,
            "WORDS": self.words,
            "SHIFT": self.shift,
            "SWEEP": sweep,
        }

    @property
    def _accumulator(self) -> tuple[int, Any]:
        backend, n = self.matrix.backend, self.matrix.n_rows
        padded = n + -n % (_SWEEP[backend.lanes] * backend.lanes)
        return padded * self.words, backend.xp.int32 if self.shares is None else backend.xp.int64

    @property
    def _hops(self) -> tuple[Array, ...]:
        shares = self.matrix.indices if self.shares is None else self.shares
        return self.second_hops.offsets, self.second_hops.indices, shares

    def small(self, chosen: Array, sizes: Array) -> None:
        args = self.matrix.offsets, self.matrix.indices, *self._hops, self.form, sizes, chosen
        heaps = self.sources, self.best.costs, self.best.rows
        self.matrix.backend.launch(
            best_of_small, chosen.shape[0], *args, *heaps, cost=SLOTS, **self._constants
        )
        self.advance(chosen.shape[0])

    def medium(self, chosen: Array, order: Array, paths: Array) -> None:
        matrix, backend, xp = self.matrix, self.matrix.backend, self.matrix.backend.xp
        if chosen.shape[0] == 0:
            return
        own, is_sum = xp.take(paths, chosen), self.form == OVERLAP
        jobs = xp.take(
            chosen,
            backend.sort_pairs(xp.astype(own, xp.int64), backend.arange(own.shape[0], xp.int64))[1],
        )
        shortest_hub = 0 if is_sum else _SHORTEST_SORTED_HUB
        most_listed = matrix.n_rows // (
            _NODES_PER_PATH_TO_LIST if is_sum else 1
        )  # a ratio rejects few
        share_jobs(
            backend,
            find_best,
            jobs.shape[0],
            [self._accumulator, (matrix.n_rows + 1, xp.int32)],
            *(
                matrix.offsets,
                matrix.indices,
                *self._hops,
                self.form,
                order,
                shortest_hub,
                most_listed,
            ),
            *(jobs, self.sources, self.best.costs, self.best.rows),
            per_launch=1 + _STEPS_PER_LAUNCH // (self.best.rows.shape[1] + int(xp.mean(own)) + 1),
            advance=self.advance,
            **self._constants,
        )

    def large(self, chosen: Array) -> None:
        matrix, backend, xp = self.matrix, self.matrix.backend, self.matrix.backend.xp
        length, dtype = self._accumulator

        def serve(some: slice) -> None:
            count, heaps = some.stop - some.start, (self.sources, self.best.costs, self.best.rows)
            _, owners, entries = take_runs(
                backend, matrix.offsets, xp.take(self.sources, chosen[some])
            )
            middles, sums = xp.take(matrix.indices, entries), backend.zeros((count, length), dtype)
            launch: Any = partial(backend.launch, **self._constants)
            launch(add_paths_of_large, middles.shape[0], middles, owners, *self._hops, sums)
            launch(
                best_of_large,
                count,
                matrix.offsets,
                matrix.indices,
                self.form,
                sums,
                chosen[some],
                *heaps,
            )
            self.advance(count)

        if chosen.shape[0]:
            in_batches(serve, chosen.shape[0], max(1, backend.tile_bytes() // (8 * length)))


def best_by_overlap(
    matrix: Csr,
    form: int,
    shares: Array | None,
    sources: Array,
    candidates: Array,
    best: BestNodes,
    advance: Callable[[int], object],
) -> None:
    """Fill each source's heap in `best` with its best `candidates` by a local score.

    `candidates` holds rows in ascending order. A cost is a negated score, and the heaps must have
    been made to accept only costs below 0.
    """
    backend, xp, n = matrix.backend, matrix.backend.xp, matrix.n_rows
    degrees, second_hops = matrix.row_lengths(), matrix
    if sources.shape[0] == 0:
        return
    if form == ATTACHMENT:
        falling = sorted_by_label(backend, n - xp.take(degrees, candidates)) & 0xFFFFFFFF
        search = _Search(matrix, matrix, form, None, sources, best, advance)
        everyone, own = backend.arange(sources.shape[0], xp.int64), xp.take(degrees, sources)
        search.medium(everyone, xp.take(candidates, falling), xp.astype(own, xp.float64))
        return
    if candidates.shape[0] < n:
        second_hops = matrix.select(is_among(backend, matrix.indices, candidates))
    order = second_hops.indices if form == OVERLAP else _hubs_by_degree(second_hops, degrees)
    product = SparseProduct(replace(matrix, values=None))

    def over_neighbours(values: Array) -> Array:
        return xp.take(product(xp.astype(values, xp.float64)), sources)

    paths = over_neighbours(second_hops.row_lengths())
    sizes = xp.astype(paths, xp.int64) + xp.take(degrees, sources) + 1
    # A source whose paths nearly all lead through one hub reads only the start of that row.
    is_large = paths > float(max(_FEWEST_OF_A_LARGE[backend.lanes], 2 * int(xp.max(degrees))))
    search = _Search(matrix, second_hops, form, shares, sources, best, advance)
    is_narrow = sizes > 0
    if shares is not None:
        shift = 0 if bool(xp.any(shares % (1 << _ZERO_BITS) != 0)) else _ZERO_BITS
        is_narrow = over_neighbours(shares >> shift) < _MOST_IN_A_WORD
        wide, search = replace(search, words=2), replace(search, shift=shift)
        wide.large(xp.nonzero(~is_narrow & is_large)[0])
        wide.medium(xp.nonzero(~is_narrow & ~is_large)[0], order, paths)
    is_small = is_narrow & ~is_large & (sizes <= _MOST_OF_A_SMALL[backend.lanes])
    search.large(xp.nonzero(is_narrow & is_large)[0])
    search.medium(xp.nonzero(is_narrow & ~is_large & ~is_small)[0], order, paths)
    search.small(xp.nonzero(is_small)[0], sizes)
