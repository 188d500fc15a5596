"""Helpers that capture the outcome of a NetworkX call, and compare two outcomes."""

from collections.abc import Iterator

import networkx as nx
import pytest

from gpugraph.nx_backend import interface
from gpugraph.nx_backend.declines import Declined, Reason
from gpugraph.nx_backend.served import networkx_function


def outcome(name, graph, backend, **keywords):
    """Return the call's result, the class of its error, or the reason why it was declined.

    A generator is run to its end.
    """
    try:
        result = networkx_function(name)(graph, **keywords, backend=backend)
        return ("generator", list(result)) if isinstance(result, Iterator) else result
    except NotImplementedError as error:
        if isinstance(error.__cause__, Declined):
            return error.__cause__.args[0]
        reason = interface.can_run(name, (graph,), keywords)
        if not isinstance(reason, Reason):
            raise
        return reason
    except (nx.NetworkXException, ArithmeticError, LookupError, ValueError) as error:
        return type(error)


def assert_same(ours, theirs, nearest_first=False):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        if nearest_first:
            assert ours.keys() == theirs.keys()
            assert list(ours.values()) == sorted(ours.values())
            assert next(iter(ours)) == next(iter(theirs))
        else:
            assert list(ours) == list(theirs)
        for node, value in theirs.items():
            assert_same(ours[node], value)
    elif isinstance(theirs, list | tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other, nearest_first)
    elif isinstance(theirs, nx.Graph):
        assert nx.utils.graphs_equal(ours, theirs)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-10, abs=1e-11, nan_ok=True)
    else:
        assert ours == theirs
