"""The `algorithm` decorator, with which a function declares what it requires of its graph.

CONTRIBUTING.md shows it in use.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from gpugraph.backend.arguments import check_flag
from gpugraph.graph.adjacency import Adjacency
from gpugraph.graph.storage import Storage

Function = TypeVar("Function", bound=Callable[..., Any])


class DirectedError(ValueError):
    """An algorithm that needs an undirected graph was given a directed one."""


class NegativeWeightError(ValueError):
    """An algorithm that needs non-negative weights was given a negative one."""


@dataclass(frozen=True)
class Weights:
    """A requirement that weights are not negative, and that arithmetic on them does not overflow.

    Pass one to `algorithm` or `require`. `NON_NEGATIVE` only refuses negative weights.
    `TRANSITIONS` also checks that each row can be divided by its sum, to give the transition
    probabilities of a random walk.

    Attributes
    ----------
    summed : {"by row", "by column", "in all"}, optional
        Which sums of weights the algorithm computes. These sums must not overflow.
    divisor : {"row sums", "largest weight"}, optional
        What the algorithm divides by. It may be 0, but must not be a subnormal number.
    in_float64 : bool, default=False
        Whether the algorithm does this arithmetic in float64 rather than in the graph's dtype.
    """

    summed: Literal["by row", "by column", "in all"] | None = None
    divisor: Literal["row sums", "largest weight"] | None = None
    in_float64: bool = False

    def check(self, adjacency: Adjacency, job: str) -> None:
        """Raise ValueError if the weights fail the requirement. `job` names the algorithm."""
        xp, (smallest, largest) = adjacency.backend.xp, adjacency.weight_range
        limits = xp.finfo(xp.float64 if self.in_float64 else adjacency.real)
        least, most = float(limits.smallest_normal), float(limits.max)
        if smallest < 0:
            raise NegativeWeightError(
                f"{job} cannot take negative weights, and the graph has one of {smallest:g}; "
                "ignore the weights with weighted=False"
            )
        if self.summed and largest * adjacency.n_entries >= most:
            shares = (adjacency.T if self.summed == "by column" else adjacency).degrees() / most
            if float(xp.sum(shares) if self.summed == "in all" else xp.max(shares)) >= 1:
                raise ValueError(
                    f"the weights overflow float{limits.bits} when {job} adds them; scale them down"
                )
        divisor = largest if self.divisor else 0
        if self.divisor == "row sums" and largest and smallest < least:
            degrees = adjacency.degrees()
            divisor = float(xp.min(xp.where(degrees > 0, degrees, math.inf)))
        if 0 < divisor < least:
            raise ValueError(
                f"{job} cannot divide by a node's weights of {divisor:.3g} in float{limits.bits}; "
                "scale them up, or set them to 0"
            )


NON_NEGATIVE = Weights()
TRANSITIONS = Weights("by row", "row sums")  # for turning weights into transition probabilities


def require(
    g: Any,
    job: str,
    *,
    undirected: bool = False,
    weights: Weights | None = None,
    weighted: bool = True,
    on_workers: bool = True,
) -> Storage:
    """Check a graph as `algorithm` does, and return its storage.

    Call this inside a function when a requirement depends on one of its options.

    Parameters
    ----------
    g : Graph
        The graph to check.
    job : str
        The name of the algorithm in error messages.
    undirected : bool, default=False
        Whether to refuse a directed graph.
    weights : Weights, optional
        What the weights must satisfy. By default any weights are accepted.
    weighted : bool, default=True
        Whether the algorithm uses the weights. If not, every edge is checked as having weight 1.
    on_workers : bool, default=True
        Whether to accept a graph that is split over Dask workers.

    Returns
    -------
    Storage
        The storage of `g`.

    Raises
    ------
    TypeError
        If `g` is not a `Graph`, or is split over workers when it must be local.
    ValueError
        If `g` is directed when it must be undirected, or if its weights do not satisfy `weights`.
    """
    if not isinstance(storage := getattr(g, "storage", None), Storage):
        raise TypeError(
            f"{job} takes a gpugraph.Graph, not {type(g).__module__}.{type(g).__name__}; make "
            "one with gg.read_graph or gg.Graph.from_edges, from_dataframe, from_networkx..."
        )
    if storage.is_split and not on_workers:
        raise storage.refusal(job)
    if undirected and storage.directed:
        raise DirectedError(f"{job} needs an undirected graph; pass g.to_undirected()")
    if weights is not None:
        weights.check(storage.adjacency(weighted), job)
    return storage


def algorithm(
    title: str | None = None,
    *,
    undirected: bool = False,
    weights: Weights | None = None,
    on_workers: bool = False,
) -> Callable[[Function], Function]:
    """Declare a function whose first argument is a graph, and state what it needs of that graph.

    Each call of the function first checks the graph, and every keyword argument whose default is
    True or False. The function then runs with the graph's device as the current device.

    Parameters
    ----------
    title : str, optional
        The name of the algorithm in errors about directions and weights. The default is the
        function's name.
    undirected : bool, default=False
        Whether to refuse a directed graph.
    weights : Weights, optional
        What the weights must satisfy, such as `NON_NEGATIVE`. They are not checked if the
        function's `weighted` option is False. By default any weights are accepted.
    on_workers : bool, default=False
        Whether the function can run on a graph that is split over Dask workers. It can if it
        reaches the edges only through `Adjacency`'s operator and methods, or through
        `over_sources`.

    Returns
    -------
    callable
        The decorator.
    """

    def decorate(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.items()
        flags = {name: each.default for name, each in parameters if isinstance(each.default, bool)}
        name, is_weighted = function.__name__, flags.get("weighted", True)

        @wraps(function)
        def wrapper(g: Any, *args: Any, **kwargs: Any) -> Any:
            storage = require(g, name, on_workers=on_workers)
            for flag in flags.keys() & kwargs.keys():
                check_flag(flag, kwargs[flag])

            def run() -> Any:
                weighted = kwargs.get("weighted", is_weighted)
                require(g, title or name, undirected=undirected, weights=weights, weighted=weighted)
                return function(g, *args, **kwargs)

            with storage.backend.active():
                return storage.run(run)

        vars(wrapper)["on_workers"] = on_workers
        return cast(Function, wrapper)

    return decorate
