"""The forward and backward passes of the networks, with hand-written gradients.

A layer computes `H' = sum_i P_i H W_i + b`, where each `P_i` is a sparse matrix that aggregates
rows of `H`. Each term of the sum is called a branch. A ReLU and dropout are applied between layers.
Everything is computed in float32.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import like, uint64, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.gnn.dropout import dropout, kept_scale
from gpugraph.kernels.random import fill_centred, stream
from gpugraph.linalg.matrices import SparseMatrix
from gpugraph.linalg.tall import change_rows, column_sums, times, transposed_times

Gathers = Sequence[SparseMatrix | None]  # a layer's matrices `P_i`; None is the identity
Layer = list[Array]  # a layer's weight matrices `W_i`, followed by its bias `b`


def new_layers(backend: Backend, widths: Sequence[int], branches: int, seed: int) -> list[Layer]:
    """Create layers with zero biases and the uniform weights of Glorot and Bengio (2010)."""
    layers, real = [], backend.xp.float32
    for depth, shape in enumerate(pairwise(widths)):
        weights = [backend.empty(shape, real) for _ in range(branches)]
        for branch, table in enumerate(weights):
            key = stream(seed, f"weights {depth} {branch}")
            fill_centred(backend, key, table, shape[1], (24 / sum(shape) / branches) ** 0.5)
        layers.append([*weights, backend.zeros(shape[1], real)])
    return layers


def _times(backend: Backend, h: Any, weights: Array) -> Array:
    return h @ weights if isinstance(h, SparseMatrix) else times(backend, h, weights)


def _transposed_times(backend: Backend, h: Any, slopes: Array) -> Array:
    return h.T @ slopes if isinstance(h, SparseMatrix) else transposed_times(backend, h, slopes)


class _Branch:
    """One term `P H W` of a layer, multiplied in the order with the smaller intermediate result."""

    def __init__(self, backend: Backend, gather: SparseMatrix | None, h: Any, w: Array) -> None:
        self.backend, self.w, self.early, self.late = backend, w, None, gather
        dense = not isinstance(h, SparseMatrix)
        if gather and dense and gather.shape[0] * w.shape[0] < gather.shape[1] * w.shape[1]:
            self.early, self.late, h = gather, None, gather @ h
        self.h = h

    def forward(self) -> Array:
        out = _times(self.backend, self.h, self.w)
        return self.late @ out if self.late else out

    def backward(self, slopes: Array, to_input: bool) -> tuple[Array, Array | None]:
        """Return the gradient of `W`, and the gradient of `H` if `to_input` is set."""
        slopes = self.late.T @ slopes if self.late else slopes
        of_weights = _transposed_times(self.backend, self.h, slopes)
        if not to_input:
            return of_weights, None
        of_input = times(self.backend, slopes, self.w.T)
        return of_weights, self.early.T @ of_input if self.early else of_input


@dataclass(frozen=True)
class Dropout:
    """The dropout of one training step. The seed, step and layer decide which entries it drops."""

    rate: float = 0.0
    seed: int = 0
    step: int = 0

    def __call__(self, backend: Backend, h: Any, depth: int) -> Any:
        """Apply dropout to the input of layer `depth`, and also a ReLU unless it is the first."""
        if depth == 0 and self.rate == 0:
            return h
        key = stream(self.seed, f"dropout {self.step} {depth}")
        if isinstance(h, SparseMatrix):
            return h.with_values(dropout(backend, key, h.csr.weights, self.rate, False))
        return dropout(backend, key, h, self.rate, depth > 0)


NO_DROPOUT = Dropout()


class Pass:
    """A forward pass through the layers, which records what the backward pass needs.

    `out` holds the output of the last layer, before any ReLU or softmax.
    """

    def __init__(
        self,
        backend: Backend,
        layers: Sequence[Layer],
        gathers: Sequence[Gathers],
        features: Any,
        drop: Dropout = NO_DROPOUT,
    ) -> None:
        self._backend, self._scale, self.out = backend, kept_scale(drop.rate), features
        self._tape: list[tuple[Any, list[_Branch]]] = []
        for depth, ((*weights, bias), gather) in enumerate(zip(layers, gathers, strict=True)):
            h = drop(backend, self.out, depth)
            branches = [_Branch(backend, p, h, w) for p, w in zip(gather, weights, strict=True)]
            self._tape.append((h, branches))
            self.out = _sum(backend, [branch.forward() for branch in branches], bias)

    def backward(self, slopes: Array) -> list[Layer]:
        """Return the gradient of each weight matrix and bias, given the gradient of `out`."""
        backend, xp, gradients = self._backend, self._backend.xp, []
        for depth, (h, branches) in reversed(list(enumerate(self._tape))):
            of_weights, of_input = zip(
                *(b.backward(slopes, depth > 0) for b in branches), strict=True
            )
            gradients.append([*of_weights, column_sums(backend, slopes)])
            if depth > 0:
                slopes = backend.contiguous(_sum(backend, list(of_input)))
                flat = xp.reshape(h, (-1,)), self._scale, xp.reshape(slopes, (-1,))
                backend.launch(_through_relu, h.size, *flat)
        return gradients[::-1]


@kernel("lane")
def _through_relu(start: int, stop: int, h: Array, scale: float, slopes: Array) -> None:
    """Pass `slopes` back through dropout and ReLU, whose output was `h`.

    `h` is positive exactly where both let an entry through, so no mask has to be stored.
    """
    for i in range(start + worker(), stop, workers()):
        slopes[uint64(i)] *= like(slopes, scale) * like(slopes, h[uint64(i)] > 0)


def _sum(backend: Backend, tables: list[Array], *bias: Array) -> Array:
    return change_rows(backend, lambda *parts: reduce(iadd, [*parts, *bias]), *tables)
