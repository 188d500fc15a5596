"""The Laplacian eigenproblem that the spectral functions and embeddings share.

The null vectors follow directly from the connected components. They are projected out (deflated),
so the iterative solver only has to find the eigenpairs above 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice
from gpugraph.backend.progress import progress_bar
from gpugraph.graph import Graph, Weights
from gpugraph.kernels.components import number_roots
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.random import resolve_seed
from gpugraph.kernels.sparse_algebra import members
from gpugraph.linalg import ConvergenceError, Operator, Stopping
from gpugraph.linalg.blocks import complement, leading_signs
from gpugraph.linalg.eigenproblem import ROUNDING, Eigenpairs, Eigenproblem, goals
from gpugraph.linalg.lowest import METHODS, lowest_eigenpairs
from gpugraph.spectral.laplacian import POWERS

LARGEST_COMPONENT = "take gg.largest_component(g)"


@dataclass(frozen=True)
class Solver:
    """The options of the eigensolver: its stopping rule, its method and its seed."""

    stopping: Stopping
    method: str
    seed: int
    progress: bool = False

    @classmethod
    def checked(
        cls, g: Graph, tol: float | None, max_iter: int, seed: int | None, method: str = "auto"
    ) -> "Solver":
        """Validate the caller's options. The default tolerance depends on the graph's dtype."""
        check_choice("method", method, METHODS)
        stopping = Stopping.checked(tol, max_iter, 8 * g.dtype.itemsize)
        if stopping.tol < ROUNDING:
            raise ValueError(f"tol={tol:g} would be lost in rounding; pass {ROUNDING:g} or more")
        return cls(stopping, method, resolve_seed(seed))


class Spectrum:
    """The generalised eigenproblem `L y = lambda M y` of a graph, where `L = D - A`.

    `M` is the diagonal matrix of `mass`. By default it is `I` for the "unnormalized" kind and `D`
    for the others. The problem is solved in float64, in the symmetric form `M^-1/2 L M^-1/2`. For
    the "random_walk" kind the methods return `y`. For the others they return the orthonormal
    vectors `M^1/2 y`.
    """

    def __init__(
        self, g: Graph, kind: str, weighted: bool, job: str, mass: Array | None = None
    ) -> None:
        check_choice("kind", kind, POWERS)
        backend, xp = g.storage.backend, g.storage.xp
        self.backend, self.kind, self.n = backend, kind, g.n_nodes
        adjacency = g.storage.adjacency(weighted)
        self._held = 160 * self.n + 24 * adjacency.entries_here
        backend.require_memory(self._held, job, "take a subgraph")
        self._weights = adjacency.positive()
        self.labels = number_roots(backend, self._weights.weak_roots())
        self.components = int(xp.max(self.labels)) + 1 if self.n else 0
        self.members = members(backend, self.labels, self.components)
        degrees = self._weights.degrees()
        if mass is None:
            needed = Weights("by row" if kind == "unnormalized" else "in all", in_float64=True)
            needed.check(self._weights, job)
            mass = xp.ones_like(degrees) if kind == "unnormalized" else degrees
        self._roots = xp.sqrt(xp.where(mass > 0, mass, 1.0))
        # Each node's entry in its component's unit null vector.
        totals = SparseProduct(self.members)(self._roots**2) if self.n else degrees
        self._null = self._roots / xp.sqrt(xp.take(totals, self.labels))

    def null_vectors(self, count: int) -> Array:
        """Return the null vectors of the first `count` components, as columns."""
        backend, xp = self.backend, self.backend.xp
        inside = self.labels[:, None] == backend.arange(count, xp.int32)
        return xp.where(inside, self._unscaled(self._null[:, None]), 0.0)

    def beyond_constant(self, count: int, solver: Solver) -> tuple[np.ndarray, Array]:
        """Return the `count` lowest eigenvalues and eigenvectors, leaving out the trivial pair.

        In a disconnected graph, the first vectors are the null vectors that are orthogonal to the
        trivial one. They distinguish the components.
        """
        backend, xp, ties = self.backend, self.backend.xp, min(count, self.components - 1)
        roots = xp.sqrt(SparseProduct(self.members)(self._roots**2))
        contrasts = xp.take(complement(backend, roots, ties), self.labels, axis=0)
        pairs = self.beyond_null(count - ties, solver)
        vectors = [self._unscaled(contrasts * self._null[:, None]), pairs.vectors]
        return np.pad(pairs.values, (ties, 0)), xp.concat(vectors, axis=1)

    def beyond_null(self, count: int, solver: Solver) -> Eigenpairs:
        """Return the `count` lowest eigenpairs after the null vectors.

        The residuals are relative to the norm of the Laplacian. If one of them misses its target,
        this raises `ConvergenceError`.
        """
        backend, xp, stopping = self.backend, self.backend.xp, solver.stopping
        if count == 0:
            return Eigenpairs(np.empty(0), backend.empty((self.n, 0), xp.float64), np.empty(0), 0)
        operator, top = self._weights.unit_laplacian(1 / self._roots)
        # The largest diagonal entry stands in for the norm, which is at most twice as large.
        norm, low, high = backend.read(top, xp.min(self._roots), xp.max(self._roots))
        if self.kind == "random_walk":
            # Undoing the scaling can magnify a residual by high / low, so tighten tol to match.
            stopping = replace(stopping, tol=max(stopping.tol * low / high, ROUNDING))
        deflate = self._weights.deflation(self._null, self.labels, self.members)
        problem = Eigenproblem(operator, self.n, None, self.components, deflate, self._held)
        scale = 1 / (self._roots * norm**0.5)
        inverse, size = self._weights.laplacian_preconditioner(scale, self._held)
        with progress_bar(solver.progress, None, "eigenvectors", " products") as advance:

            def counted(x: Array) -> Array:
                advance(1)
                return operator @ x

            problem = replace(problem, a=Operator(operator.backend, counted))
            pairs = lowest_eigenpairs(
                problem, count, stopping, solver.seed, solver.method, inverse, size
            )
        converged, goal = pairs.meet(stopping.tol), goals(pairs.values, stopping.tol)
        pairs = replace(
            pairs,
            values=np.maximum(pairs.values, 0) * norm,
            vectors=self._finished(xp.asarray(pairs.vectors)),
        )
        if not converged:
            worst = int(np.argmax(pairs.residuals / goal))
            advice = "raise max_iter" + " or tol" * bool(goal[worst] == stopping.tol)
            if solver.method != "auto":
                advice += ", or use method='auto'"
            elif self._weights.weighted and goal[worst] < stopping.tol:
                advice += (
                    ", or narrow the range of the weights, since a wide range makes eigenvalues "
                    "tiny, or ignore the weights with weighted=False"
                )
            raise ConvergenceError(
                f"the eigensolver did not converge: a residual is {pairs.residuals[worst]:.3g} "
                f"after {pairs.steps:,} steps, and must reach {goal[worst]:.3g}; {advice}",
                pairs,
                pairs.steps,
                float(pairs.residuals.max()),
            )
        return pairs

    def _unscaled(self, vectors: Array) -> Array:
        return vectors / self._roots[:, None] if self.kind == "random_walk" else vectors

    def _finished(self, vectors: Array) -> Array:
        vectors = self._unscaled(vectors)
        vectors *= leading_signs(self.backend, vectors)
        return vectors
