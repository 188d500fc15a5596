"""The register of the functions served."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import networkx as nx

from gpugraph.nx_backend.declines import FOR_ALL, Call, Reason, Rule

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Served:
    """`run` has the name and parameters of NetworkX's function, which fills in the defaults."""

    run: Callable[..., Any]
    rules: tuple[Rule, ...]
    pays: Callable[[Call], bool] | None

    @cached_property
    def _signature(self) -> inspect.Signature | None:
        """NetworkX's own, or None if a later release has done more than add parameters."""
        theirs = inspect.signature(inspect.unwrap(getattr(nx, self.run.__name__)))
        return theirs if list(theirs.parameters)[: len(self._ours)] == self._ours else None

    @cached_property
    def _ours(self) -> list[str]:
        return list(inspect.signature(self.run).parameters)

    def __call__(self, graph: Any, *args: Any, **kwargs: Any) -> Any:
        """Without the parameters that were added later, which `bind` has seen to be unused."""
        known = {name: value for name, value in kwargs.items() if name in self._ours}
        return self.run(graph, *args[: len(self._ours) - 1], **known)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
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
        call = self.bind(args, kwargs)
        if call is None:
            return Reason.ARGUMENTS
        return next((rule.reason for rule in self.rules if rule.applies(call)), None)


SERVED: dict[str, Served] = {}


def serves(
    *rules: Rule, pays: Callable[[Call], bool] | None = None
) -> Callable[[Function], Function]:
    """`rules` decline a call. `pays` says when to take one unasked; by default never."""

    def register(run: Function) -> Function:
        SERVED[run.__name__] = Served(run, (*FOR_ALL, *rules), pays)
        return run

    return register
