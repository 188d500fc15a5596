"""Decides how an edge list is laid out: header, columns, weights and direction.

The rules see only the file's first lines. docs/files.md states them for users.
"""

import numbers
import re
from dataclasses import dataclass

from gpugraph.io.decimals import is_number
from gpugraph.io.declaration import Declaration
from gpugraph.io.edge_table import Column, Request
from gpugraph.io.files import LineError
from gpugraph.io.formulas import announces_escapes
from gpugraph.io.head import Head, Kind, starts_like_comment
from gpugraph.io.separators import split

END_NAMES = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("from", "to"),
    ("node1", "node2"),
    ("id1", "id2"),
]
_HEXADECIMAL = re.compile(r"0x[\da-f]+", re.I)
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
_SAYS_DIRECTED = re.compile(r"\bdirected\b", re.I)


@dataclass(frozen=True)
class Columns:
    """Positions from 0, among `names`; a column with no name has an empty one."""

    names: list[str]
    source: int
    target: int
    weight: int | None

    def wanted(self) -> list[int]:
        return [i for i in (self.source, self.target, self.weight) if i is not None]

    def describe(self, position: int) -> str:
        name = self.names[position]
        return f"column {name!r}" if name else f"column {position + 1}"

    def origins(self) -> tuple[str, str | None]:
        ends = f"{self.describe(self.source)} and {self.describe(self.target)}"
        return ends, None if self.weight is None else self.describe(self.weight)


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: Columns
    first_line: int  # where the edges start
    width_line: int  # the line that set the number of columns
    directed: bool | None
    mentions_direction: bool
    text_ids: bool
    escaped: bool
    header_unknown: bool  # nothing told whether the first row is an edge; it is read as one


def edge_list(request: Request) -> Kind:
    def is_header(row: list[str]) -> bool:
        asked = {name.lower() for name in _asked_names(request)}
        is_asked = asked and asked <= set(map(str.lower, row))
        return request.header is not False and bool(_named_ends(row) or is_asked)

    return Kind(
        lambda text: request.comments is not False and starts_like_comment(text),
        is_header,
        lambda texts: _named_ends(split(texts[0], "\t")) is not None,
        fewest_columns=2,
    )


def text_layout(head: Head, request: Request) -> Layout:
    """`head` has at least one row."""
    separator, comments, lines = head.separator, head.comments, head.lines
    rows = [split(text, separator) for _, text in lines]
    first_line = width_line = lines[0][0]
    if len(rows[0]) < 2:
        raise LineError(
            first_line,
            f"{lines[0][1][:60]!r} has one field, and an edge needs two; start a title with #, or "
            "name the separator with separator= (--separator)",
        )
    names, header = [""] * len(rows[0]), request.header
    commented = split(comments[-1][1].lstrip("#% \t"), separator) if comments else []
    if header is None and not _named_ends(rows[0]) and _names_columns(commented, rows[0], request):
        names, header = commented, False
    elif header is None:
        header = _has_header(rows, request)
    if request.header is None and not any(names) and not _named_ends(rows[0]):
        _refuse_second_header(head, rows)
    if header:
        names, rows, first_line = rows[0], rows[1:], first_line + 1 + lines[0][1].count("\n")

    remarks = [text for _, text in comments]
    declared = Declaration.among(remarks)
    directed, has_weight = declared.directed, None
    if konect := next(filter(None, map(_KONECT.match, remarks)), None):
        directed, has_weight = _read_konect(konect[1], konect[2])
    filled = [any(row[i : i + 1] not in ([], [""]) for row in rows) for i in range(len(names))]
    columns = choose_columns(names, filled, request, has_weight)
    others = [
        cell
        for row in rows
        for i, cell in enumerate(row)
        if i not in (columns.source, columns.target)
    ]
    return Layout(
        separator,
        columns,
        first_line,
        width_line,
        directed,
        says_directed([*remarks, *others, *(text for _, text in head.titles)]),
        declared.text_ids,
        bool(header) and announces_escapes(lines[0][1], separator),
        header_unknown=header is None,
    )


def _refuse_second_header(head: Head, rows: list[list[str]]) -> None:
    if len(rows) > 1 and _named_ends(rows[1]):
        (line, first), (_, second) = head.lines[:2]
        raise LineError(
            line,
            f"{first[:60]!r} may be an edge, or a title above the header {second[:60]!r}; start a "
            "title with #, or pass header=False (--no-header)",
        )


def says_directed(texts: list[str]) -> bool:
    return any(map(_SAYS_DIRECTED.search, texts))


def _is_number(cell: str) -> bool:
    return is_number(cell) or bool(_HEXADECIMAL.fullmatch(cell))


def _plain(name: str) -> str:
    """A column's name without case, spacing or a closing "node id": FromNodeId is "from"."""
    return re.sub(r"(?<=.)(node)?(id)?$", "", re.sub(r"[\s_.-]", "", name.lower()))


def _named_ends(names: list[str]) -> tuple[int, int] | None:
    plain = [_plain(name) for name in names]
    for source, target in END_NAMES:
        if source in plain and target in plain:
            return plain.index(source), plain.index(target)
    return None


def _asked_names(request: Request) -> list[str]:
    return [c for c in (request.source, request.target, request.weight) if isinstance(c, str)]


def _names_columns(words: list[str], first_row: list[str], request: Request) -> bool:
    """Whether a comment is a header, as in `# source target weight`."""
    known = _named_ends(words) or "weight" in map(str.lower, words[2:])
    return len(words) == len(first_row) and bool(known or set(_asked_names(request)) & set(words))


def _has_header(rows: list[list[str]], request: Request) -> bool | None:
    first, body = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    if _named_ends(first) or _asked_names(request):
        return True
    has_numbers = any(map(_is_number, first))
    if not has_numbers and "weight" in map(str.lower, first[2:]):
        return True
    if has_numbers or not body:
        # A data frame's default column names, after an index column with no name.
        return first[0] == "" and first[1:] == [str(i) for i in range(len(first) - 1)]
    above_numbers = [all(_is_number(row[i]) for row in body) for i in range(len(first))]
    return True if any(above_numbers) else None


def _read_konect(shape: str, weights: str) -> tuple[bool, bool | None]:
    """The direction, and whether the third column is a weight, if the format tells."""
    if shape == "bip":
        raise ValueError(
            "it is a bipartite KONECT graph, whose two sides use the same numbers for different "
            "nodes; give the sides distinct ids and declare it '% sym'"
        )
    if weights == "unweighted":
        return shape == "asym", False
    return shape == "asym", True if weights.endswith(("weighted", "signed")) else None


def choose_columns(
    names: list[str], filled: list[bool], request: Request, has_weight: bool | None = None
) -> Columns:
    """`filled` marks the columns that hold anything; `has_weight` is what the format declares."""
    source, target = (
        _position(n, c, names) for n, c in (("source", request.source), ("target", request.target))
    )
    weight = None if request.weight is False else _position("weight", request.weight, names)
    called_weight = [i for i, name in enumerate(names) if name.strip().lower() == "weight"]
    if request.weight is None and len(called_weight) > 1:
        raise ValueError("several columns are named 'weight'; pick one with weight= (--weight)")

    taken = {source, target, weight, *called_weight}
    unnamed_index = any(names) and not names[0]
    free = [i for i in range(unnamed_index, len(names)) if i not in taken]
    free = [i for i in _named_ends(names) or () if i in free] + free
    free = list(dict.fromkeys(free))
    if source is None and free:
        source = free.pop(0)
    if target is None and free:
        target = free.pop(0)
    if source is None or target is None or len({source, target, weight}) < 3:
        raise ValueError(
            f"an edge needs its own source and target column, and the file has {_listing(names)}; "
            "name them with source= and target= (--source, --target)"
        )

    if request.weight is None:
        unnamed = [i for i in sorted(free) if not names[i] and filled[i]]
        if called_weight and called_weight[0] not in (source, target):
            weight = called_weight[0]
        elif unnamed and has_weight:
            weight = unnamed[0]
        elif unnamed and has_weight is None:
            number = unnamed[0] + 1
            raise ValueError(
                f"column {number} has no name, so it may be a weight, a time or a rating; use it "
                f"with weight={number} (--weight {number}), or ignore it with weight=False "
                "(--no-weight)"
            )
    return Columns(names, source, target, weight)


def _position(role: str, column: Column | None, names: list[str]) -> int | None:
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
    return f"the columns {', '.join(map(repr, names))}" if any(names) else f"{len(names)} columns"
