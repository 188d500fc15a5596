"""The names of the link scores, and the options that each score takes."""

from collections.abc import Mapping
from inspect import signature
from typing import Any, Protocol

from gpugraph.backend import Array
from gpugraph.graph import Graph
from gpugraph.links import counts, distance, walk_sums
from gpugraph.links.by_source import TableUse
from gpugraph.links.local import LOCAL


class GlobalScore(Protocol):
    """A score that needs a search or a solve over the whole graph for each source.

    `use_tables` passes the scores from each batch of sources to a callback, and `of_pairs` returns
    the scores of the given pairs of rows.
    """

    smaller_is_better: bool

    def use_tables(self, sources: Array, use: TableUse) -> None: ...

    def of_pairs(self, pairs: Array) -> Array: ...


_GLOBAL: dict[str, tuple[Any, Any]] = {
    "pair_distance": (distance.pair_distance, distance.PathLengths),
    "walk_counts": (counts.walk_counts, counts.WalkCounts),
    "katz_index": (walk_sums.katz_index, walk_sums.KatzIndex),
    "lhn_index": (walk_sums.lhn_index, walk_sums.LeichtIndex),
    "rooted_pagerank": (walk_sums.rooted_pagerank, walk_sums.RootedPageRank),
}
SCORES = (*LOCAL, *_GLOBAL)
UNDIRECTED = (*LOCAL, "lhn_index")


def options_of(name: str) -> list[str]:
    """Return the names of the keyword options that the score `name` takes."""
    if name not in _GLOBAL:
        return []
    return list(signature(_GLOBAL[name][0]).parameters)[2:]  # after the graph and the pairs


def check_options(name: str, options: Mapping[str, Any], known: list[str]) -> None:
    """Raise a TypeError if one of `options` is not among the `known` names."""
    for option in options:
        if option not in known:
            raise TypeError(
                f"{name} has no option {option!r}; it takes {', '.join(known) or 'none'}"
            )


def global_score(
    g: Graph, name: str, options: Mapping[str, Any]
) -> GlobalScore | counts.WalkCounts:
    """Set up the global score `name` on `g`, with the given options."""
    return _GLOBAL[name][1](g, **options)
