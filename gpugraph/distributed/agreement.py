"""Each part is read on its own. These checks see that together they make one edge list."""

from gpugraph.backend.arguments import warn
from gpugraph.distributed.parts import Summary
from gpugraph.io.edge_table import Request
from gpugraph.io.layout import END_NAMES


def agreed(parts: list[Summary], field: str, claim: str, way_out: str) -> bool:
    sides = {getattr(part, field): part.path for part in reversed(parts)}
    if len(sides) > 1:
        raise ValueError(f"{sides[True]} {claim}, unlike {sides[False]}; {way_out}")
    return next(iter(sides))


def check_layouts(parts: list[Summary], request: Request) -> None:
    marks = {part.decimal_mark: part.path for part in reversed(parts)}
    if "," in marks and "." in marks:
        raise ValueError(
            f"the weights in {marks['.']} have points, and those in {marks[',']} have decimal "
            "commas; use one decimal mark, and none between thousands"
        )
    guessed = {"weight"} if request.weight is None else set()
    if request.source is None or request.target is None:
        guessed |= {name for pair in END_NAMES for name in pair}
        _warn_if_columns_differ(parts)
    _warn_of_columns_in_folder_names(parts, guessed)


def _warn_of_columns_in_folder_names(parts: list[Summary], names: set[str]) -> None:
    """Spark and pandas take the column that they partition by out of the files."""
    for part in parts:
        for folder in part.path.parent.parts:
            name, equals, _ = folder.lower().partition("=")
            if equals and name in names and repr(name) not in str(part.origins).lower():
                warn(
                    f"{part.path} was read without the column {name!r} of its folder's name; write "
                    "the parts with it, or confirm the columns with source=, target= and weight="
                )
                return


def _warn_if_columns_differ(parts: list[Summary]) -> None:
    """Each part is laid out on its own, so one may take its header for an edge, or other ends."""
    first = parts[0]
    if other := next((p for p in parts if p.origins[1].lower() != first.origins[1].lower()), None):
        warn(
            f"the edges of {first.path} were read from {first.origins[1]}, but those of "
            f"{other.path} from {other.origins[1]}; pass header=True (--header) if every part has "
            "a header, or name the columns with source= and target= (--source, --target)"
        )
