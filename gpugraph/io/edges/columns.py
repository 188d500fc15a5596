"""Choosing the endpoint and weight columns of an edge list. docs/files.md states the rules."""

import numbers
import re
from dataclasses import dataclass
from itertools import zip_longest

from gpugraph.graph.columns import (
    END_NAMES,
    is_index_name,
    is_weight_name,
    named_ends,
    weight_column,
    words_of,
)
from gpugraph.io.decimals import is_number_or_date
from gpugraph.io.edges.table import Column, Request

# Words that distinguish the two endpoint columns, as in `user1,user2` or `from_page,to_page`.
_SIDES = (*END_NAMES, ("1", "2"), ("0", "1"), ("u", "v"), ("i", "j"), ("a", "b"))
# A column whose name ends in one of these words is an edge attribute, and not an endpoint.
_ATTRIBUTE = re.compile(
    r"(.* )?(\d+|n|count|size|sum|total|mean|freq|frequency|amount|value|score|rating|strength"
    r"|w|cost|length|distance|dist|capacity|flow|sign|probability|similarity|time|timestamp|ts|t"
    r"|date|datetime|day|month|year|since|at|duration|type|kind|relation|relationship|label|split"
    r"|color|key|index|row|edge|(edge|row|tx|transaction) id)s?|(n|num|number) .*|id"
)
_NEXT_IN_A_SERIES = {"1": "2", "2": "3", "b": "c"}
_ROW_COUNTER = r"(edge|row|tx|transaction)( id)?"
_MATRIX_ADVICE = "; if it is an adjacency matrix, give its rows and columns the same labels"


@dataclass(frozen=True)
class Columns:
    """The 0-based positions of the chosen columns. An unnamed column has "" in `names`."""

    names: list[str]
    source: int
    target: int
    weight: int | None
    time: int | None = None

    def wanted(self) -> list[int]:
        """Return the positions of the source, the target, and any weight and time."""
        return [i for i in (self.source, self.target, self.weight, self.time) if i is not None]

    @property
    def end_names(self) -> tuple[str, str]:
        return self.names[self.source], self.names[self.target]

    def describe(self, position: int) -> str:
        name = self.names[position]
        return f"column {name!r}" if name else f"column {position + 1}"

    def origins(self) -> tuple[str, str | None]:
        """Describe the endpoint columns and the weight column for the report."""
        ends = f"{self.describe(self.source)} and {self.describe(self.target)}"
        return ends, None if self.weight is None else self.describe(self.weight)


def choose_columns(
    names: list[str], rows: list[list[str]], request: Request, has_weight: bool | None = None
) -> Columns:
    """Choose the source, target and weight columns, or raise a ValueError if they are ambiguous.

    `rows` holds the first rows as text. `has_weight` says whether the format declares a weight
    column, and is None if the format does not say.
    """
    kinds = [_kind([row[i] for row in rows if row[i:] and row[i]]) for i in range(len(names))]
    source, target = (
        _position(n, c, names) for n, c in (("source", request.source), ("target", request.target))
    )
    weight = None if request.weight is False else _position("weight", request.weight, names)
    time = _position("time", request.time, names)
    others = ["" if i in (source, target) else name for i, name in enumerate(names)]
    weight = weight_column(others) if request.weight is None else weight
    taken = {
        source,
        target,
        weight,
        time,
        *(i for i, name in enumerate(names) if is_weight_name(name)),
    }
    free = [i for i in range(len(names)) if i not in taken]
    if any(names) and is_index_name(names[0]) and kinds[0] != "text":
        free = [i for i in free if i > 0]  # skip a data frame's row numbers
    named = [i for i in named_ends(names) or () if i in free]
    free = list(dict.fromkeys(named + free))
    is_guess = (source is None) + (target is None) > len(named)
    source = free.pop(0) if source is None and free else source
    target = free.pop(0) if target is None and free else target
    way_out = "name the ends with source= and target="
    if source is None or target is None or len({source, target, weight}) < 3:
        problem = f"an edge needs its own source and target column, and it has {_listing(names)}"
        raise ValueError(f"{problem}; {way_out}")
    if time in (source, target, weight) and time is not None:
        raise ValueError(f"time={request.time!r} must be a column of its own")
    free = [i for i in sorted(free) if kinds[i]]
    if_matrix = _MATRIX_ADVICE * (2 < len(rows) <= len(names))
    if is_guess and any(names) and free and _has_rival(names, kinds, (source, target), free):
        problem = f"the names do not say which of {_listing(names)} hold the ends of the edges"
        raise ValueError(f"{problem}; {way_out}{if_matrix}")

    if request.weight is None and weight is None:
        is_numbered = all(name.isdecimal() or is_index_name(name) for name in names)
        unnamed = [i for i in free if is_numbered or not names[i]]
        if unnamed and has_weight:
            weight = unnamed[0]
        elif unnamed and has_weight is None:
            number = unnamed[0] + 1
            raise ValueError(
                f"column {number} has no name, so it may be a weight, a time or a rating; use it "
                f"with weight={number}, or ignore it with weight=False. "
                f"The ends are columns {source + 1} and {target + 1}, unless you "
                f"{way_out}{if_matrix}"
            )
    return Columns(names, source, target, weight, time)


def _kind(cells: list[str]) -> str:
    """Classify a column as "integers", "measures" (other numbers, dates), "text" or "" (empty)."""
    if all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in cells):
        return "integers" if cells else ""
    return "measures" if all(map(is_number_or_date, cells)) else "text"


def _has_rival(names: list[str], kinds: list[str], ends: tuple[int, int], rest: list[int]) -> bool:
    """Return whether a column in `rest` is as likely to hold endpoints as the columns `ends`."""

    def could_be_end(i: int) -> bool:
        return kinds[i] != "measures" and not _ATTRIBUTE.fullmatch(words_of(names[i]))

    first, second = (words_of(names[i]).split() for i in ends)
    differences = [(a, b) for a, b in zip_longest(first, second) if a != b]
    if len(differences) == 1 and differences[0] in _SIDES:
        # A series that goes on, as V1, V2, V3 does, names the columns of a matrix.
        last = differences[0][1]
        third = [_NEXT_IN_A_SERIES.get(word) if word == last else word for word in second]
        return any(words_of(names[i]).split() == third and not names[i].isdecimal() for i in rest)
    if re.fullmatch(_ROW_COUNTER, " ".join(first)) and kinds[ends[1]] in {kinds[i] for i in rest}:
        return True
    if not all(map(could_be_end, ends)) or kinds[ends[0]] != kinds[ends[1]]:
        return any(map(could_be_end, rest))
    return any(could_be_end(i) and kinds[i] == kinds[ends[0]] for i in rest)


def _position(role: str, column: Column | None, names: list[str]) -> int | None:
    """Convert a column's name or 1-based position to its 0-based position."""
    if column is None:
        return None
    if isinstance(column, str):
        for fold in (str, str.lower):
            matches = [i for i, name in enumerate(names) if fold(name) == fold(column)]
            if len(matches) == 1:
                return matches[0]
    elif isinstance(column, bool) or not isinstance(column, numbers.Integral):
        raise TypeError(f"{role} must be a column's name or its position from 1, not {column!r}")
    elif 1 <= column <= len(names):
        return column - 1
    raise ValueError(
        f"{role}={column!r} does not pick one column: the file has {_listing(names)}, and "
        "positions count from 1"
    )


def _listing(names: list[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:12]) + ", ..." * (len(names) > 12)
    return f"the columns {shown}" if any(names) else f"{len(names)} columns"
