"""The choice between the lock-free and the repeatable forms of the fused skip-gram kernel."""

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import LANES, atomic_swap, float32, int64, lane, team, teams, width
from gpugraph.backend.kernel import kernel
from gpugraph.embedding.skipgram import Batch, Model, draw_windows, groups_in_flight, train_walks
from gpugraph.embedding.skipgram_ring import fits_a_ring, train_with_ring
from gpugraph.embedding.skipgram_rounds import train_in_rounds

_FIXED_POINT = float(1 << 22)
_USES_RING = False  # the staged GPU command races both forms


@kernel("team")
def _apply_sums(start: int, stop: int, rows: Array, sums: Array, table: Array) -> None:
    for item in range(start + team(), stop, teams()):
        row = int64(rows[item])
        if row >= 0:
            for column in range(lane(), width(table), LANES):
                # Several teams may hold the same row. The swap gives its sum to only one of them.
                total = atomic_swap(sums, row * width(table) + column, 0)
                if total != 0:
                    table[row, column] += float32(total) * float32(1 / _FIXED_POINT)


class FusedTrainer:
    """Trains a skip-gram `Model` by lock-free SGD, or repeatably if `deterministic` is set.

    `skipgram_rounds` has the CPU's repeatable form. On the GPU, many walks take a step together
    while the tables stay unchanged. Their updates are summed in fixed-point integers, so the order
    of the additions does not matter.
    """

    def __init__(self, model: Model, deterministic: bool) -> None:
        backend = model.backend
        self._model, self._deterministic = model, deterministic
        self._tables = self._sums = [model.vectors, model.contexts]
        if deterministic and backend.lanes > 1:
            self._sums = [backend.zeros(table.shape, backend.xp.int32) for table in self._tables]

    @staticmethod
    def tables_needed(backend: Backend, deterministic: bool) -> int:
        """Return how many tables of node vectors training holds, including the integer sums."""
        return 4 if deterministic and backend.lanes > 1 else 2

    def __call__(self, batch: Batch) -> None:
        if not self._deterministic and _USES_RING and fits_a_ring(self._model):
            train_with_ring(self._model, batch)
        elif not self._deterministic:
            train_walks(self._model, batch, range(batch.walks.shape[1]), self._tables)
        elif self._model.backend.lanes == 1:
            train_in_rounds(self._model, batch)
        else:
            self._in_lockstep(batch)

    def _in_lockstep(self, batch: Batch) -> None:
        model, backend, xp = self._model, self._model.backend, self._model.backend.xp
        flat_sums = [xp.reshape(sums, (-1,)) for sums in self._sums]
        for group in groups_in_flight(model, batch):
            for centre in range(batch.walks.shape[1]):
                train_walks(model, group, range(centre, centre + 1), self._sums, _FIXED_POINT)
                touched = draw_windows(model, group, centre)
                for rows, sums, table in zip(touched, flat_sums, self._tables, strict=True):
                    backend.launch(_apply_sums, rows.size, xp.reshape(rows, (-1,)), sums, table)
