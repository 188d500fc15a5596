"""The interface through which NetworkX dispatches calls to this backend."""

from collections.abc import Callable
from typing import Any

import networkx as nx

from gpugraph.backend import backend_named
from gpugraph.nx_backend.conversion import Converted
from gpugraph.nx_backend.declines import Declined
from gpugraph.nx_backend.report import report
from gpugraph.nx_backend.served import SERVED

# Neither function is implemented here, so NetworkX raises pytest's xfail exception. These doctests
# expect a different exception, so doctest catches that one and reports a failure.
_EXAMPLES_THAT_CATCH = (
    "networkx.algorithms.cycles.find_cycle",
    "networkx.algorithms.minors.contraction.contracted_edge",
)
# This test compares sums of thirds with ==, and gpugraph adds them in a different order.
_TEST_OF_THE_LAST_BIT = "TestBipartiteCentrality::test_betweenness_centrality"
# These expect the very communities, in the very order, that NetworkX's own seeded search finds.
_TESTS_OF_ONE_SEARCH = tuple(
    f"test_louvain.py::test_{name}"
    for name in (
        "karate_club_partition",
        "undirected_selfloops",
        "directed_partition",
        "none_weight_param",
        "multigraph",
    )
)


class Handle:
    """The object that NetworkX caches with a graph, until one of the graph's methods changes it."""

    __networkx_backend__ = "gpugraph"

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self._last: Converted | None = None

    def converted(self) -> Converted:
        """Read the graph again, and reuse the last call's arrays if the edges are unchanged."""
        self._last = converted = Converted(self.graph, self._last)
        return converted

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as None, so that a pickled graph also loads where gpugraph is not installed."""
        return type(None), ()


def _reported(name: str, objection: str | None) -> bool | str:
    if objection is not None:
        report(name, objection)
    return objection or True


class Interface:
    """The backend object. NetworkX looks up each implemented function as an attribute of it."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in SERVED:
            if not name.startswith("_") and not name.endswith("__new__"):
                report(name, "it is not implemented")
            raise AttributeError(f"gpugraph does not serve {name}")

        def call(G: Handle, *args: Any, **kwargs: Any) -> Any:
            try:
                with backend_named().active():
                    result = SERVED[name](G.converted(), *args, **kwargs)
            except Declined as refusal:
                report(name, refusal.args[0])
                raise
            report(name)
            return result

        return call

    def can_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        """Return True if the backend can run the call, and otherwise False or the reason."""
        return name in SERVED and _reported(name, SERVED[name].objection(args, kwargs))

    def should_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        """Return True if the call is likely to be faster here, and otherwise the reason."""
        served = SERVED[name]
        if served.pays is None:
            return _reported(name, "converting the graph would take most of the time saved")
        call = served.bind(args, kwargs)
        pays = call is not None and served.pays(call)
        return _reported(name, None if pays else "there is too little work to gain time")

    def convert_from_nx(self, graph: Any, *wanted: Any, **also_wanted: Any) -> Handle:
        """Wrap the graph. The attributes wanted are ignored, as each call reads what it needs."""
        return Handle(graph)

    def convert_to_nx(self, result: Any, *, name: str | None = None) -> Any:
        return result.graph if isinstance(result, Handle) else result

    def on_start_tests(self, items: list[Any]) -> None:
        """Mark the tests in NetworkX's own suite that are expected to fail with this backend."""
        import pytest

        for item in items:
            if item.name in _EXAMPLES_THAT_CATCH and not nx.config.fallback_to_nx:
                item.add_marker(pytest.mark.xfail(reason="not served by gpugraph", strict=True))
            if item.nodeid.endswith(_TEST_OF_THE_LAST_BIT):
                item.add_marker(pytest.mark.xfail(reason="gpugraph rounds differently"))
            if item.nodeid.endswith(_TESTS_OF_ONE_SEARCH):
                item.add_marker(pytest.mark.xfail(reason="gpugraph searches in another order"))
