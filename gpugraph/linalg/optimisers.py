"""Adam and SGD steps for the rows of a table that a batch touches."""

from gpugraph.backend import Array, Backend
from gpugraph.kernels.adam import corrected
from gpugraph.kernels.scatter_add import RowSums

EXPLOSION = 1e4  # training has diverged if the loss has grown by this factor


def diverged(rate: float, advice: str = "") -> ValueError:
    """Return the error to raise when training diverges at the learning rate `rate`."""
    return ValueError(f"training diverged with learning_rate={rate:g}; pass a smaller one{advice}")


class RowSgd:
    """Stochastic gradient descent on the rows of a table."""

    TABLES = 1

    def __init__(self, backend: Backend, table: Array) -> None:
        """SGD keeps no state."""

    def __call__(self, gradient: RowSums, rate: float) -> None:
        gradient.descend(rate)


class RowAdam:
    """Sparse Adam on the rows of a table. A row's moments change only when a batch touches it."""

    TABLES = 3

    def __init__(self, backend: Backend, table: Array) -> None:
        self._moments = [backend.zeros(table.shape, table.dtype) for _ in range(2)]
        self._step = 0

    def __call__(self, gradient: RowSums, rate: float) -> None:
        self._step += 1
        gradient.descend(*corrected(rate, self._step), self._moments)


ROW_OPTIMISERS: dict[str, type[RowSgd | RowAdam]] = {"adam": RowAdam, "sgd": RowSgd}
