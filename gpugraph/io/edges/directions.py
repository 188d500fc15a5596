"""Detecting whether an edge list is directed, from the conventions of KONECT, SNAP and Gephi."""

import re
from typing import Any

import pyarrow.compute as pc

_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
_DIRECTED = re.compile(
    r"\b(?<!who )(?P<un>un-?|non-?|not (an? )?)?directed\b(?! by\b)(?P<no>\W*(false|no)\b)?", re.I
)


def read_konect(comments: list[str]) -> tuple[bool | None, bool | None, bool]:
    """Return whether KONECT's first line declares directions, a weight column, and two sides.

    Either of the first two is None if the comments do not say.
    """
    if not (line := next(filter(None, map(_KONECT.match, comments)), None)):
        return None, None, False
    shape, weights = line.groups()
    has_weight = weights != "unweighted" and (weights.endswith(("weighted", "signed")) or None)
    return shape == "asym", has_weight, shape == "bip"


def said_direction(remarks: list[str]) -> bool | None:
    """Return whether the graph is directed, according to a comment such as `# Directed graph`.

    The first comment that mentions it decides. If none does, return None.
    """
    remark = next(filter(_DIRECTED.search, remarks), "")
    said = [not (found["un"] or found["no"]) for found in _DIRECTED.finditer(remark)]
    if len(set(said)) > 1 and not _DIRECTED.match(remark.lstrip("#% ")):
        raise ValueError(f"{remark[:80]!r} names both kinds; pass directed=True or directed=False")
    return next(iter(said), None)


def type_column(names: list[str], rows: list[list[str]]) -> int | None:
    """Return the position of Gephi's column `Type`, which gives each edge's direction, or None."""
    for i, name in enumerate(names):
        kinds = {row[i].lower() for row in rows if row[i:]}
        if name.lower() == "type" and kinds and kinds <= {"directed", "undirected"}:
            return i
    return None


def typed_direction(types: list[Any]) -> bool:
    """Return whether the chunks of Gephi's column `Type` say that the edges are directed."""
    kinds = {kind for piece in types for kind in pc.utf8_lower(piece).unique().to_pylist()}
    if len(kinds) > 1:
        raise ValueError(
            "its column 'Type' mixes several kinds of edge, but a graph is either directed or "
            "undirected; pass directed=True or directed=False"
        )
    return kinds == {"directed"}
