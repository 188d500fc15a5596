"""Minibatch gradient descent on tables of node vectors."""

from collections.abc import Iterator
from functools import reduce
from operator import add, itemgetter
from typing import NamedTuple

import numpy as np

from gpugraph.backend import Array, Backend
from gpugraph.backend.arguments import warn
from gpugraph.backend.batching import Batching
from gpugraph.embedding.objectives import Gradients, Objective
from gpugraph.embedding.pair_gradients import differentiate_pairs
from gpugraph.kernels.scatter_add import RowSums
from gpugraph.linalg.optimisers import ROW_OPTIMISERS


class PairBatch(NamedTuple):
    """A minibatch of groups, in each of which every source is paired with every target.

    A group has S sources and T targets. Only the inner-product decoders allow S to be above 1.
    """

    sources: Array  # node positions, of shape (groups, S)
    targets: Array  # node positions, of shape (groups, T)
    similarity: Array  # of shape (groups, S, T) or (groups, 1, T)
    weights: Array  # the weight of each pair's loss, of shape (groups, S, T); 0 skips the pair


class Trainer:
    """Updates tables of node vectors in place, one minibatch at a time.

    Sources are looked up in `vectors` and targets in `contexts`, which may be the same table.
    """

    def __init__(
        self,
        backend: Backend,
        vectors: Array,
        contexts: Array,
        objective: Objective,
        optimiser: str,
        weight_decay: float = 0.0,
    ) -> None:
        self.backend, self.objective, self.weight_decay = backend, objective, weight_decay
        self.tables = [vectors] if contexts is vectors else [vectors, contexts]
        self.touched = [backend.zeros(x.shape[0], backend.xp.bool) for x in self.tables]
        self._optimisers = [ROW_OPTIMISERS[optimiser](backend, table) for table in self.tables]
        self._batching = Batching()

    def step(self, batch: PairBatch, rate: float) -> Array:
        """Take a step on the weighted sum of the batch's losses, and return the sum before it.

        If the device runs out of memory, the batch is split, and each part takes its own step.
        """

        def descend(found: tuple[Array, list[RowSums]]) -> Array:
            for gradient, optimise in zip(found[1], self._optimisers, strict=True):
                optimise(gradient, rate)
            return found[0]

        was_whole = not self._batching.has_shrunk
        loss = reduce(add, map(descend, self._gradients_of_parts(batch)))
        if was_whole and self._batching.has_shrunk:
            warn(
                f"{self.backend.name} ran out of memory, so training goes on with batches of "
                f"{self._batching.size:,}, and a seed no longer fixes the result"
            )
        return loss

    def loss(self, batch: PairBatch) -> Array:
        return reduce(add, map(itemgetter(0), self._gradients_of_parts(batch)))

    def _gradients_of_parts(self, batch: PairBatch) -> Iterator[tuple[Array, list[RowSums]]]:
        return self._batching.over(
            lambda some: self.gradients(PairBatch(*(x[some, ...] for x in batch))),
            batch.sources.shape[0],
        )

    def gradients(self, batch: PairBatch) -> tuple[Array, list[RowSums]]:
        """Return the batch's loss, and its gradient with respect to each table."""
        is_fused = self.objective.fused and batch.sources.shape[1] == 1
        loss, parts, keys, *terms = self._fused_terms(batch) if is_fused else self._terms(batch)
        size = batch.sources.size
        sides = [keys] if len(self.tables) == 1 else [keys[:size], keys[size:]]
        each = zip(self.tables, self.touched, sides, strict=True)
        return loss, [
            RowSums(self.backend, x, touched, parts, some, *terms) for x, touched, some in each
        ]

    def _fused_terms(self, batch: PairBatch) -> tuple[Array, ...]:
        backend, xp, table = self.backend, self.backend.xp, self.tables[0]
        (groups, targets), dim, real = batch.targets.shape, table.shape[1], table.dtype
        losses, parts = backend.empty(groups, real), backend.empty((2 * groups, dim), real)
        terms = [backend.empty(groups * (1 + targets), k) for k in (xp.int64, xp.int32, real, real)]
        given = (
            batch.sources[:, 0],
            batch.targets,
            batch.similarity[:, 0, :],
            batch.weights[:, 0, :],
        )
        backend.launch(
            differentiate_pairs,
            groups,
            *self.objective.fused,
            float(self.weight_decay),
            table,
            self.tables[-1],
            *map(backend.contiguous, given),
            losses,
            parts,
            *terms,
            cost=(1 + targets) * (1 + dim // 4),
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return xp.sum(losses), parts, *terms

    def _terms(self, batch: PairBatch) -> tuple[Array, ...]:
        """Return the loss, and the arrays for `RowSums`, with the terms of the sources first."""
        backend, xp, table = self.backend, self.backend.xp, self.tables[0]
        (groups, sources), targets, dim = (
            batch.sources.shape,
            batch.targets.shape[1],
            table.shape[1],
        )
        # For each group, `parts` holds the sources' gradients and then `Gradients.parts`.
        shared = 1 if sources == 1 and self.objective.shares_parts else targets
        parts = backend.empty((groups, sources + shared, dim), table.dtype)
        factors = backend.full((groups, sources + targets), 1.0, table.dtype)
        owns = xp.zeros_like(factors)

        def fill(some: slice) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                loss, found = self._differentiate(batch, some)
            parts[some, :sources, :], parts[some, sources:, :] = found.sources, found.parts
            factors[some, sources:], owns[some, sources:] = found.factors, found.owns
            return loss

        losses = backend.by_rows(fill, groups, 8 * dim * (sources + targets))
        uses = xp.concat([xp.sum(batch.weights, axis=2), xp.sum(batch.weights, axis=1)], axis=1)
        if self.weight_decay:
            owns += self.weight_decay * uses
        rows = xp.where(uses > 0, xp.concat([batch.sources, batch.targets], axis=1), -1)
        slots = xp.minimum(backend.arange(sources + targets, xp.int32), sources + shared - 1)
        which = (sources + shared) * backend.arange(groups, xp.int32)[:, None] + slots
        rows, *terms = (
            xp.concat([xp.reshape(side, (-1,)) for side in (x[:, :sources], x[:, sources:])])
            for x in (rows, which, factors, owns)
        )
        keys = xp.astype(rows, xp.int64) * (1 << 32) + backend.arange(rows.shape[0], xp.int64)
        with np.errstate(over="ignore", invalid="ignore"):
            return xp.sum(xp.stack(losses)), xp.reshape(parts, (-1, dim)), keys, *terms

    def _differentiate(self, batch: PairBatch, some: slice) -> tuple[Array, Gradients]:
        xp, weights = self.backend.xp, batch.weights[some, ...]
        x, y = (
            xp.reshape(xp.take(table, xp.reshape(rows, (-1,)), axis=0), (*rows.shape, -1))
            for table, rows in [
                (self.tables[0], batch.sources[some, :]),
                (self.tables[-1], batch.targets[some, :]),
            ]
        )
        scores, backward = self.objective.decode(xp, x, y)
        losses, slopes = self.objective.loss(xp, scores, batch.similarity[some, ...])
        # A skipped pair may be a node with itself, for which a decoder can give NaN or infinity.
        losses, slopes = (xp.where(weights > 0, each * weights, 0.0) for each in (losses, slopes))
        return xp.sum(losses), backward(slopes)
