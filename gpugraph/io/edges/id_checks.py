"""Checks that need all the ids of an edge list, such as finding a header among the edges."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.graph.columns import END_NAMES
from gpugraph.graph.ids import RowError, id_at, is_text
from gpugraph.io.decimals import MISSING
from gpugraph.io.edges.id_columns import narrowed
from gpugraph.io.edges.table import EdgeTable

_WHOLE_NUMBER = r"^-?((0|[1-9]\d*)([.,]0+)?|\d([.,]\d+)?[eE]\+\d+)$"
_MISSING_IDS = (*MISSING, "none", "<na>", r"\n")  # databases write \N
_MOST_STRAY_WORDS = 4
_AS_WRITTEN = "start the file with the line '# gpugraph ids=text'"


def check_ids(table: EdgeTable, as_written: bool = False) -> None:
    """Refuse ids that suggest a mistake in a text file, and convert ids such as 2.0 to integers.

    The conversion changes `table` in place, and happens only if all ids are whole numbers. With
    `as_written`, the ids are kept as they are, and only the check for a header is made.
    """
    if table.column_names is None or len(table.source) == 0:
        return
    if not is_text(table.source):
        _refuse_numbered_header(table)
        return
    words = _words(table.source.dictionary)
    _refuse_header_among_edges(table, table.source.dictionary, words)
    if not as_written:
        check_spelling(table, words)


def _words(names: Any) -> np.ndarray:
    return ~np.asarray(pc.match_substring_regex(names, _WHOLE_NUMBER))


def check_spelling(table: EdgeTable, words: np.ndarray | None = None) -> None:
    """Do the part of `check_ids` that looks at single ids. `words` marks the non-numbers."""
    names = table.source.dictionary
    words = _words(names) if words is None else words
    if not words.any():
        table.ids_were_floats = _floats_to_integers(table, names)
    elif words.sum() == 1 and names[int(words.argmax())].as_py().lower() in _MISSING_IDS:
        # As an id, NA would merge unrelated nodes, or stop ids such as 2.0 from becoming integers.
        uses = sum(np.count_nonzero(words[codes]) for codes in _codes(table))
        if uses > 1 or pc.any(pc.match_substring(names, ".")).as_py():
            _refuse_any(table, words, "may mean that it is missing; remove such rows")
    elif not pc.all(pc.string_is_ascii(names)).as_py():
        looks = pc.replace_substring(pc.utf8_normalize(names, "NFD"), "\u00a0", " ")
        twins = pc.index_in(looks, looks).to_numpy() != np.arange(len(names))
        _refuse_any(table, twins, "and another id look the same but differ in Unicode; retype one")


def _codes(table: EdgeTable) -> list[np.ndarray]:
    return [ids.indices.to_numpy() for ids in (table.source, table.target)]


def _refuse_any(table: EdgeTable, faulty: np.ndarray, problem: str) -> None:
    """Raise an error at the first edge with a faulty id. `faulty` is a mask of the distinct ids."""
    if faulty.any():
        source, target = (faulty[codes] for codes in _codes(table))
        row = min(int(each.argmax()) for each in (source, target) if each.any())
        name = id_at(table.source if source[row] else table.target, row)
        raise RowError(row, f"the id {name!r} {problem}. To keep it, {_AS_WRITTEN}")


def _refuse_numbered_header(table: EdgeTable) -> None:
    """Refuse a row `0,1` that is probably the default column names of a data frame.

    It is taken for a real edge if any other edge has an id of 2 or less.
    """
    source, target = table.source, table.target
    is_first = table.header_unknown and source[0] == 0 and target[0] == 1
    if not (is_first or table.column_names == ["0", "1"]):
        return
    if not (np.minimum(source[1:4096], target[1:4096]) == 2).any():  # a quick test for most files
        others = (source != 0) | (target != 1)
        is_apart = not any((others & (ids <= 2)).any() for ids in (source, target))
        if is_apart and 0 < others.sum() < len(others):
            raise _may_be_header(table, int(others.argmin()))


def _refuse_header_among_edges(table: EdgeTable, names: Any, words: np.ndarray) -> None:
    """Refuse a row whose two ids could be column names and occur in no other edge."""
    known = [*(name for pair in END_NAMES for name in pair), *(table.column_names or ())]
    lowered = pa.array([name.lower() for name in known], names.type)
    suspect = np.array(pc.is_in(pc.utf8_lower(names), lowered))
    if words.sum() <= min(_MOST_STRAY_WORDS, len(names) - 2):
        suspect |= words
    source, target = _codes(table)
    if not any(table.column_names or ()):
        suspect[[source[0], target[0]]] = table.header_unknown
    if suspect.sum() < 2:
        return
    touching = np.flatnonzero(suspect[source] | suspect[target])
    first, second = source[touching].astype(np.int64), target[touching].astype(np.int64)
    edges = np.unique(first * len(names) + second)
    degrees = np.bincount(np.concatenate(np.divmod(edges, len(names))), minlength=len(names))
    alone = suspect & (degrees == 1)
    if (rows := touching[alone[first] & alone[second]]).size:
        raise _may_be_header(table, int(rows[0]))


def _may_be_header(table: EdgeTable, row: int) -> RowError:
    edge = id_at(table.source, row), id_at(table.target, row)
    advice = f"remove it; if it is an edge, {_AS_WRITTEN}"
    if row == 0 and table.header_unknown:
        advice = "pass header=True; if it is an edge, pass header=False"
    return RowError(
        row, f"{edge} may be a header, since no other edge has these ids. If it is one, {advice}"
    )


def _floats_to_integers(table: EdgeTable, names: Any) -> bool:
    """Convert ids such as 2.0 and 1e+05 to integers in place, and return whether it did so."""
    if pc.all(pc.match_substring_regex(names, r"^-?\d+$")).as_py():
        return False  # one of these integers is -0 or too large for int64, so they stay text
    values = pc.replace_substring(names, ",", ".").cast(pa.float64()).to_numpy()
    if (values != np.floor(values)).any():
        return False
    # A spreadsheet shows a long number as 1.23457E+11, and saves only those digits.
    rounded = np.abs(values) >= np.where(pc.match_substring(names, "E"), 1e11, 2**53)
    _refuse_any(table, rounded, "may have lost digits as a float; save the ids as text")
    table.source, table.target = (narrowed(values)[each] for each in _codes(table))
    return True
