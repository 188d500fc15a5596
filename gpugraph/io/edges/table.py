"""The options that every edge reader takes, and the table that it returns."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Column = str | int


@dataclass(frozen=True)
class Request:
    """The arguments of `read_graph` that describe the columns and the layout of a file."""

    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None  # False means that the weights are ignored
    header: bool | None = None
    separator: str | None = None
    comments: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    bipartite: bool | None = None
    time: Column | None = None  # a column to read beside the edges

    @property
    def column_names(self) -> list[str]:
        """The columns that were asked for by name."""
        return [c for c in (self.source, self.target, self.weight, self.time) if isinstance(c, str)]

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, str | numbers.Integral | np.bool_ | None):
                raise TypeError(f"{name} cannot be a {type(value).__name__}")


@dataclass(eq=False)
class EdgeTable:
    """The edges of a file, before they are built into a graph.

    Attributes
    ----------
    source, target, weight
        The columns of the edges. `weight` is None if they are unweighted.
    format, ends_from, weight_from
        Phrases for the report, which name the format and where the columns were found.
    place_of
        Maps a row of the table to its place in the file, such as "line 7".
    directed
        What the file declares, or None if it declares nothing.
    mirrors_undirect
        Whether the graph is undirected despite `directed` if every edge is listed both ways.
    nodes
        All node ids, if the format lists them. With two sides, a tuple of the ids of each.
    decimal_mark
        The decimal mark of the weights, if they were text and had one.
    column_names
        The column names of a text file whose ids still need `check_ids`, and otherwise None.
    header_unknown
        Whether the first row was read as an edge although it may be a header.
    ids_were_floats
        Whether `check_ids` has converted ids such as 2.0 to integers.
    end_names
        The names of the columns of the source and the target.
    declares_sides
        Whether the file says that the source and the target have their own ids.
    integer_side
        The side that the file declares to have integer ids, although the other has strings.
    times
        The column that `Request.time` names, as an Arrow array.
    node_data
        The attributes of the nodes as an Arrow table, if the format has them.
    """

    source: Any
    target: Any
    weight: Any
    format: str
    ends_from: str
    weight_from: str | None
    place_of: Callable[[int], str]
    directed: bool | None = None
    mirrors_undirect: bool = False
    nodes: Any = None
    decimal_mark: str | None = None
    column_names: list[str] | None = None
    header_unknown: bool = False
    ids_were_floats: bool = False
    end_names: tuple[str, str] | None = None
    declares_sides: bool = False
    integer_side: str | None = None
    times: Any = None
    node_data: Any = None
