"""Checks that the part files, which are each read on their own, together make one edge list."""

from pathlib import Path
from urllib.parse import unquote

from gpugraph.distributed.parts import Summary
from gpugraph.graph.columns import END_NAMES, is_weight_name
from gpugraph.io.edges.table import Request


def agreed(parts: list[Summary], field: str, claim: str, way_out: str) -> bool:
    """Return the value of a boolean field of the summaries, or raise if the parts disagree.

    `claim` and `way_out` are phrases for the error, such as "has weights" and a remedy.
    """
    sides = {getattr(part, field): part.path for part in reversed(parts)}
    if len(sides) > 1:
        raise ValueError(f"{sides[True]} {claim}, unlike {sides[False]}; {way_out}")
    return next(iter(sides))


def check_layouts(parts: list[Summary], request: Request) -> None:
    """Refuse parts that differ in their decimal mark, their kind of ids or their columns."""
    marks = {part.decimal_mark: part.path for part in reversed(parts)}
    if "," in marks and "." in marks:
        raise ValueError(
            f"the weights in {marks['.']} have points, and those in {marks[',']} have decimal "
            "commas; use one decimal mark, and none between thousands"
        )
    floats = [part.path for part in parts if part.ids_were_floats]
    if floats and (names := [part.path for part in parts if part.text_ids]):
        raise ValueError(
            f"{floats[0]} has integer ids that are written as floats, such as 2.0, and {names[0]} "
            "has names; list the nodes with nodes=, or write all ids in the same way"
        )
    if request.source is None or request.target is None:
        _refuse_different_columns(parts)
    for part in parts:
        _refuse_columns_in_folder_names(part, request)


def _is_wanted(name: str, request: Request) -> bool:
    ends = {name for pair in END_NAMES for name in pair}
    is_end = name.lower() in ends and (request.source is None or request.target is None)
    is_weight = is_weight_name(name.lower()) and request.weight is None
    return is_end or is_weight or name in (request.source, request.target, request.weight)


def folder_columns(path: Path, root: Path, request: Request) -> dict[str, str]:
    """Return the endpoint and weight columns in the names of the folders from `root` to `path`."""
    pairs = (
        map(unquote, name.split("=", 1))
        for name in path.relative_to(root).parts[:-1]
        if "=" in name
    )
    return {name: value for name, value in pairs if _is_wanted(name, request)}


def _refuse_columns_in_folder_names(part: Summary, request: Request) -> None:
    """Refuse a part whose endpoint or weight column is in a folder's name, and was not read.

    Spark and pandas remove the column that they partition by from the files.
    """
    for folder in part.path.parent.parts:
        name, equals, _ = folder.lower().partition("=")
        if equals and _is_wanted(name, request) and repr(name) not in str(part.origins).lower():
            raise ValueError(
                f"{part.path} lacks the column {name!r} in its folder's name; for Parquet "
                "parts name the folder above that one, and otherwise keep the column in the files"
            )


def _refuse_different_columns(parts: list[Summary]) -> None:
    """Refuse parts whose endpoints were found in different columns.

    The layout of each part is detected separately, so one part may take its header for an edge, or
    may choose other columns.
    """
    first = parts[0]
    if other := next((p for p in parts if p.origins[1].lower() != first.origins[1].lower()), None):
        raise ValueError(
            f"the edges of {first.path} are in {first.origins[1]}, but those of {other.path} in "
            f"{other.origins[1]}; pass header=True if every part has a header, or name "
            "the columns with source= and target="
        )
