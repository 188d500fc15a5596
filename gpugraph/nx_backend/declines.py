"""The reasons to decline a call whose result might differ from NetworkX's.

NetworkX calls `can_run` before every function, even one that takes a microsecond. So a `Rule` looks
only at the arguments, and never at the edges.

A problem in the edges raises `Declined` when they are read, and NetworkX handles that in the same
way. It must be raised before the function uses a seed, consumes an iterator or yields a result, so
that NetworkX can still run the call from the start.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from types import SimpleNamespace

import networkx as nx

Call = SimpleNamespace  # the arguments of a call by name, including defaults


def release_of(version: str) -> tuple[int, ...]:
    """Return the major and minor version. A pre-release such as "3.6rc0" counts as its release."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


_OLDEST = (3, 6)
NETWORKX_VERSION = release_of(nx.__version__)


class Reason(StrEnum):
    """The reasons for declining a call. A table in docs/networkx.md lists them in this order."""

    VERSION = "NetworkX is older than 3.6"
    ARGUMENTS = "the arguments are not those of NetworkX 3.6"
    GRAPH_CLASS = "the graph's class overrides how neighbours are looked up"
    WEIGHT_FUNCTION = "the weight is a function"
    WEIGHT_TYPE = "a weight is not a finite int or 64-bit float"
    TWO_WAY_WEIGHTS = "an undirected view of a directed graph has weights"
    NEGATIVE_LENGTH = "a length is negative"
    HUGE_LENGTH = "sums of the lengths could exceed 2^50"
    NEGATIVE_WEIGHT = "a weight is negative"
    NEGATIVE_RESOLUTION = "the resolution is negative"
    NOT_POSITIVE = "a weight is not positive"
    ROUNDED_TIES = "rounding could change which paths are equally short"
    ENDPOINTS = "endpoints are counted"
    NO_SAMPLE = "k is 0"
    PARTIAL_START = "nstart does not hold exactly the graph's nodes"
    UNDER_THREE_NODES = "the graph has fewer than three nodes"
    SCALED_KATZ = "alpha or beta is not a single positive number, or normalized is False"
    UNSOLVED = "the solver does not converge"
    UNDEFINED = "the result is undefined for these values"
    NOT_A_DIGRAPH = "the graph is undirected or a multigraph"
    SOME_NODES = "the call is about some of the nodes or edges"
    OWN_NEIGHBOURS = "a function lists or sorts the neighbours"
    NOT_KRUSKAL = "the algorithm is not Kruskal's"
    SEVERAL_ANSWERS = "there are several lowest common ancestors"
    LAYOUT = "node_size is given, dim is not 2 or 3, or a mass or a force is negative"
    SHORTCUT = "sp, e or usebounds is given"
    PAIRS_ITERATOR = "ebunch is an iterator"
    LOOPS = "the graph has a self-loop, or a node is paired with itself"


class Declined(NotImplementedError):
    """The backend refuses a call after reading its edges. The argument is a `Reason`."""


@dataclass(frozen=True)
class Rule:
    """A test of a call's arguments. If `applies` is true, the call is declined for `reason`."""

    reason: Reason
    applies: Callable[[Call], object]


def _redefines_neighbours(call: Call) -> bool:
    kind = type(call.G)
    return any(
        getattr(kind, method, None) is not getattr(nx.Graph, method)
        for method in ("adjacency", "__getitem__")
    )


def _has_weight_function(call: Call) -> bool:
    return callable(getattr(call, "weight", getattr(call, "distance", None)))


FOR_ALL = (
    Rule(Reason.VERSION, lambda call: NETWORKX_VERSION < _OLDEST),
    Rule(Reason.GRAPH_CLASS, _redefines_neighbours),
    Rule(Reason.WEIGHT_FUNCTION, _has_weight_function),
)
# NetworkX exhausts an iterator when it checks the nodes, and then has no pairs left to score.
PAIRS_ITERATOR = Rule(Reason.PAIRS_ITERATOR, lambda call: isinstance(call.ebunch, Iterator))
