"""The registry of the NetworkX functions that this backend implements."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import networkx as nx

from gpugraph.nx_backend.declines import FOR_ALL, Call, Reason, Rule

Function = TypeVar("Function", bound=Callable[..., Any])


def networkx_function(name: str) -> Any:
    """Return NetworkX's function of this name. Some are in namespaces of their own."""
    if name.startswith("bipartite_"):
        return getattr(nx.bipartite, name.removeprefix("bipartite_"))
    return getattr(nx, name, None) or getattr(nx.community, name)


@dataclass(frozen=True)
class Served:
    """One implemented function, with the rules for declining a call and for taking it over.

    `run` has the name and the parameters of NetworkX's function. It needs no default values,
    because NetworkX fills those in.
    """

    run: Callable[..., Any]
    rules: tuple[Rule, ...]
    pays: Callable[[Call], bool] | None

    @cached_property
    def _signature(self) -> inspect.Signature | None:
        """NetworkX's signature, or None if it does not start with the parameters of `run`."""
        theirs = inspect.signature(inspect.unwrap(networkx_function(self.run.__name__)))
        return theirs if list(theirs.parameters)[: len(self._ours)] == self._ours else None

    @cached_property
    def _ours(self) -> list[str]:
        return list(inspect.signature(self.run).parameters)

    def __call__(self, graph: Any, *args: Any, **kwargs: Any) -> Any:
        """Call `run` without the parameters that a later NetworkX release has added.

        `bind` has already checked that those have their default values.
        """
        known = {name: value for name, value in kwargs.items() if name in self._ours}
        return self.run(graph, *args[: len(self._ours) - 1], **known)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
        """Return the arguments by name, or None if this implementation cannot accept them."""
        if self._signature is None:
            return None
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError:
            return None
        bound.apply_defaults()
        added = list(self._signature.parameters.values())[len(self._ours) :]
        if any(bound.arguments[each.name] is not each.default for each in added):
            return None
        return Call(**bound.arguments)

    def objection(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Reason | None:
        """Return the first reason to decline the call, or None if there is none."""
        call = self.bind(args, kwargs)
        if call is None:
            return Reason.ARGUMENTS
        return next((rule.reason for rule in self.rules if rule.applies(call)), None)


SERVED: dict[str, Served] = {}


def serves(
    *rules: Rule, pays: Callable[[Call], bool] | None = None
) -> Callable[[Function], Function]:
    """Return a decorator that registers a function as NetworkX's function of the same name.

    A call is declined if one of the `rules` applies. `pays` says whether to take a call that does
    not name this backend. Without `pays`, such calls are always left to NetworkX.
    """

    def register(run: Function) -> Function:
        SERVED[run.__name__] = Served(run, (*FOR_ALL, *rules), pays)
        return run

    return register
