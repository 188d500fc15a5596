"""Reading an edge list from delimited text, in blocks so that the whole text is never in memory."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import HOST
from gpugraph.backend.files import LineError
from gpugraph.graph.columns import is_weight_name, named_ends
from gpugraph.graph.kinds import are_different_kinds
from gpugraph.io.decimals import (
    DECIMAL_COMMAS,
    SPREADSHEET_ERRORS,
    CellError,
    Piece,
    is_number,
    read_numbers,
)
from gpugraph.io.declaration import Declaration
from gpugraph.io.edges import directions
from gpugraph.io.edges.adjacency_table import edges_of_matrix, is_matrix
from gpugraph.io.edges.columns import Columns, choose_columns
from gpugraph.io.edges.id_columns import IdColumns, as_integers, narrowed
from gpugraph.io.edges.table import EdgeTable, Request
from gpugraph.io.table_files import text_table
from gpugraph.io.text.formulas import UNESCAPED, unescaped
from gpugraph.io.text.head import COMMENT, Head, Kind, Line, read_head
from gpugraph.io.text.header import REPEATED_HEADER, Header, find_header
from gpugraph.io.text.reader import TextFile, line_finder
from gpugraph.io.text.rows import Rows
from gpugraph.io.text.separators import as_pattern, split

NOTHING = "an empty file"  # the value of `EdgeTable.ends_from` for an empty file

_OTHER_FORMAT = re.compile(r'\s*(\[?\s*\{"|<\?xml|<graphml|(strict )?(di)?graph\b.*[{\[]\s*$)')
_ATTRIBUTES = re.compile(r"[\s,;|]\{('.*)?\}\s*$")  # NetworkX's dict at the end of a row


@dataclass(frozen=True, eq=False)
class _Block:
    ends: list[Any]  # the source and the target, as `IdColumns.piece` returns them
    weights: Piece | None
    types: Any
    times: Any
    lines: Any
    edge_like_comments: list[Line]


def read_edge_list(
    path: Path, text: TextFile, request: Request, directed: bool | None
) -> EdgeTable:
    """Detect the layout of a text file, and read it as an edge list or an adjacency matrix."""
    if _OTHER_FORMAT.match(next(text.lines(), (1, ""))[1]):
        raise ValueError("it is JSON, XML, GML or DOT, and not a table; save its edges as CSV")
    kind = _kind(request)
    head = read_head(text.lines(), kind, request.separator)
    has_attributes = bool(head.lines and _ATTRIBUTES.search(head.lines[-1][1]))
    if has_attributes:
        text, request = _with_weights_for_attributes(text, request)
        head = read_head(text.lines(), kind := _kind(request), request.separator)
    remarks = [remark for _, remark in head.comments]
    declared = Declaration.among(remarks)
    konect_direction, has_weight, is_konect_bip = directions.read_konect(remarks)
    if not head.lines:
        _refuse_edge_like(head.comments, r"^[#%][^\s#%]\S*?[\s,;|]+\S+$", request)
        none = np.empty(0, np.int32)
        return EdgeTable(
            none,
            none,
            None,
            "text",
            "no rows" if remarks else NOTHING,
            None,
            str,
            declared.directed,
            declares_sides=declared.bipartite or is_konect_bip,
        )
    first, *body = head.rows()
    if is_matrix(first, body, request):
        labelled = find_header(head, kind, True)
        return edges_of_matrix(text_table(path, text, labelled, None, request.decimal), request)
    header = _checked_header(head, kind, request)
    if has_attributes and len(header.names) > 3:
        raise ValueError("its ids hold the separator; write the file with a tab as the delimiter")
    columns = choose_columns(header.names, header.rows, request, has_attributes or has_weight)
    typed = directions.type_column(header.names, header.rows) if directed is None else None
    typed = None if typed in columns.wanted() else typed
    table, types = _read_rows(text, header, columns, typed, declared.text_ids, kind, request)

    table.declares_sides = declared.bipartite or is_konect_bip
    table.end_names, table.integer_side = columns.end_names, declared.integer_side
    table.directed = konect_direction if declared.directed is None else declared.directed
    if table.directed is None:
        remarks += [title for _, title in head.titles]
        said = directions.said_direction(remarks if directed is None else [])
        table.directed = said if typed is None else directions.typed_direction(types)
        table.mirrors_undirect = True
    if has_attributes and table.weight is not None and (table.weight == 1).all():
        table.weight = table.weight_from = None
    if not (declared.text_ids or _quotes_all_text(header)):
        table.column_names, table.header_unknown = header.names, bool(header.doubt)
    return table


def _quotes_all_text(header: Header) -> bool:
    """Return whether the file has the column names and the quoted ids that `write_graph` writes.

    The ids of such a file are taken as written, and skip the checks of `check_ids`.
    """
    starts = [line[0] for _, line in header.head.lines[:2]]
    is_quoted = starts == ["s", '"'] if header.is_first_row else starts[0] == '"'
    return is_quoted and header.names in (["source", "target"], ["source", "target", "weight"])


def _kind(request: Request) -> Kind:
    """Return the rules for recognising the comments and the header of an edge list."""
    asked = {column.lower() for column in request.column_names}

    def is_header(row: list[str]) -> bool:
        is_asked = asked and asked <= set(map(str.lower, row))
        has_weight = any(map(is_weight_name, row[2:])) and not any(map(is_number, row))
        has_kinds = request.bipartite and len(row) > 1 and are_different_kinds(*row[:2])
        is_known = named_ends(row) or is_asked or has_weight or has_kinds
        return request.header is not False and bool(is_known)

    def tabs_matter(texts: list[str]) -> bool:
        return named_ends(split(texts[0], "\t")) is not None

    return Kind(None if request.comments is False else COMMENT, is_header, tabs_matter, False)


def _with_weights_for_attributes(text: TextFile, request: Request) -> tuple[TextFile, Request]:
    """Rewrite NetworkX's rows, such as `0 1 {'weight': 2.5}`, as plain rows such as `0 1 2.5`.

    As in NetworkX, an edge without the attribute has the weight 1.
    """
    name = request.weight if isinstance(request.weight, str) else "weight"
    key = re.escape(repr(name).encode())
    if name != "weight" and not any(repr(name) in line for _, line in islice(text.lines(), 1000)):
        raise ValueError(f"its first edges have no attribute {name!r}; name another with weight=")
    given = re.compile(rb"(?m)\{(?:.*, )?" + key + rb": (?:np\.\w+\()?([^,})\n]*).*$")
    absent = re.compile(rb"(?m)\{(?:'.*)?\}[ \t]*$")
    weight = None if isinstance(request.weight, str) else request.weight
    text = text.rewritten(lambda data: absent.sub(b"1", given.sub(rb"\1", data)))
    return text, replace(request, weight=weight, header=False, decimal=".")


def _checked_header(head: Head, kind: Kind, request: Request) -> Header:
    header = find_header(head, kind, request.header)
    if request.column_names and request.header is None and not any(header.names):
        header = find_header(head, kind, True)
    (line, first), *later = head.lines
    if len(header.names) < 2:
        raise LineError(
            line,
            f"{first[:60]!r} has one field, and an edge needs two; start a title with #, or name "
            "the separator with separator=",
        )
    is_named = named_ends(header.names) or request.header is not None
    if later and not is_named and named_ends(head.rows()[1]):
        raise LineError(
            line,
            f"{first[:60]!r} may be an edge, or a title above the header {later[0][1][:60]!r}; "
            "start a title with #, or pass header=False",
        )
    return header


def _read_rows(
    text: TextFile,
    header: Header,
    columns: Columns,
    typed: int | None,
    text_ids: bool,
    kind: Kind,
    request: Request,
) -> tuple[EdgeTable, list[Any]]:
    """Parse all rows. Return the edges, and each block's distinct values in the column `typed`.

    `typed` is the position of Gephi's column `Type`, or None.
    """
    head, ids, weight_bytes = header.head, IdColumns(), 0
    wanted = [*columns.wanted(), *([] if typed is None else [typed])]
    layout = replace(header.layout(kind.comment, wanted, 0 if text_ids else 2), has_ids=True)
    mark = as_pattern(head.separator)
    edge_like = rf"^[#%][^\s#%][^{mark}]*([{mark}]+[^{mark}]+){{{layout.width - 1}}}$"

    def parse(rows: Rows) -> _Block:
        nonlocal weight_bytes
        ends = [ids.piece(each) for each in _ends(rows, header, columns, text_ids)]
        weights = None if columns.weight is None else Piece.of(rows.columns[2])
        weight_bytes += weights.nbytes if weights else 0
        held = ids.nbytes + weight_bytes
        HOST.require_memory(2 * held, "reading the file so far", "use fewer edges")
        types = None if typed is None else rows.columns[-1].unique()
        times = None if columns.time is None else rows.columns[len(columns.wanted()) - 1]
        return _Block(ends, weights, types, times, rows.lines, rows.first_comment_like(edge_like))

    blocks = text.map_rows(layout, parse)
    if ids.has_text:
        above = head.comments[: len(head.comments) - (any(header.names) > header.is_first_row)]
        below = [line for block in blocks for line in block.edge_like_comments]
        _refuse_edge_like(above + below, edge_like, request)
    weights, decimal = None, None
    if columns.weight is not None:
        pieces = [block.weights for block in blocks if block.weights]
        try:
            values, decimal = read_numbers(pieces, request.decimal, head.separator)
        except CellError as error:
            problem = f"the weight {error}; weight=False ignores the weights"
            is_name = error.text and error.text.lower() == header.names[columns.weight].lower()
            line = blocks[error.piece].lines[error.row]
            raise LineError(line, REPEATED_HEADER if is_name else problem) from None
        weights = np.concatenate(values)
    source, target = ids.joined(*([block.ends.pop(0) for block in blocks] for _ in range(2)))
    notes = head.describe(), DECIMAL_COMMAS * (decimal == ","), UNESCAPED * header.is_escaped
    form, place_of = ", ".join(filter(None, notes)), line_finder([b.lines for b in blocks])
    table = EdgeTable(source, target, weights, form, *columns.origins(), place_of)
    table.decimal_mark = decimal
    if columns.time is not None:
        parts = [block.times.cast(pa.large_string()) for block in blocks]
        table.times = pa.concat_tables(pa.table([part], ["time"]) for part in parts)[0]
    return table, [block.types for block in blocks]


def _ends(rows: Rows, header: Header, columns: Columns, text_ids: bool) -> list[Any]:
    """Return a block's source and target ids, both as NumPy integers or both as Arrow strings."""
    ends = rows.columns[:2]
    if pa.types.is_integer(ends[0].type):
        return [narrowed(ids.to_numpy()) for ids in ends]
    if len(ends[0]) == 0:
        return [np.empty(0, np.int32)] * 2
    for ids, position in zip(ends, columns.wanted(), strict=False):
        if (empty := pc.equal(ids, "").index(True).as_py()) >= 0:
            problem = f"{columns.describe(position)} has no id; fill it in or remove the row"
            raise LineError(rows.lines[empty], problem)
        if rows.comments is not None:  # the block has a # somewhere
            _refuse_spreadsheet_errors(ids, rows)
    if _quotes_all_text(header):
        repeated = pc.equal(ends[0], "source")
        if rows.texts is not None:
            repeated = pc.starts_with(rows.texts, f"source{header.head.separator}")
        if (row := repeated.index(True).as_py()) >= 0 and ends[1][row].as_py() == "target":
            raise LineError(rows.lines[row], REPEATED_HEADER)
    ends = [unescaped(ids) for ids in ends] if header.is_escaped else ends
    integers = [] if text_ids else [each for each in map(as_integers, ends) if each is not None]
    return integers if len(integers) == 2 else ends


def _refuse_spreadsheet_errors(ids: Any, rows: Rows) -> None:
    """Refuse ids such as `#N/A`, which would merge unrelated nodes into one.

    They are accepted in quotes, which is how `write_graph` writes them.
    """
    for error in ids.filter(pc.is_in(ids, pa.array(SPREADSHEET_ERRORS))).unique().to_pylist():
        bare = pc.and_not(pc.equal(ids, error), pc.match_substring(rows.texts, f'"{error}"'))
        if (row := bare.index(True).as_py()) >= 0:
            problem = f"{error} is a spreadsheet's error; correct it or, if it is an id, quote it"
            raise LineError(rows.lines[row], problem)


def _refuse_edge_like(comments: list[Line], pattern: str, request: Request) -> None:
    """Refuse a comment that could also be an edge, such as `#python,#java`."""
    for line, text in comments if request.comments is None else ():
        if re.match(pattern, text):
            raise LineError(
                line,
                f"{text[:60]!r} may be a comment or an edge; say which with comments=True "
                "or comments=False",
            )
