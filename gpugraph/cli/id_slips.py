"""Detection of likely typing errors in node ids.

Ids are kept exactly as written. So a typo such as `7x` for `7`, or `ANN` for `Ann`, becomes a
separate node, which is easy to miss.
"""

from typing import Any

import pyarrow.compute as pc

from gpugraph.graph import Graph
from gpugraph.graph.sides import ends_of, text_of

_MOST_NODES = 100_000  # on larger graphs, the check would slow down reading
_INTEGER = r"^(0|-?[1-9]\d*)$"


def likely_slip(g: Graph) -> str | None:
    """Return a note about an id that may be a typo, or None if there is no such id."""
    for index in dict.fromkeys(index for index, _ in ends_of(g.storage.index)):
        if index.is_text and 0 < index.count <= _MOST_NODES:
            nodes = text_of(index.ids)
            if note := _among_integers(nodes) or _look_alikes(nodes):
                return note
    return None


def _among_integers(nodes: Any) -> str | None:
    """Describe the first id that is not an integer, if at least half of the ids are integers."""
    odd = nodes.filter(pc.invert(pc.match_substring_regex(nodes, _INTEGER)))
    if 0 < 2 * len(odd) <= len(nodes):
        return f"kept as written, since {odd[0].as_py()!r} is not a plain integer"
    return None


def _look_alikes(nodes: Any) -> str | None:
    """Describe two ids that differ only in case, Unicode form, or surrounding dots and spaces."""
    plain = pc.utf8_trim(pc.utf8_lower(pc.utf8_normalize(nodes, "NFKD")), ". ")
    firsts = nodes.take(pc.index_in(plain, plain))
    row = pc.equal(firsts, nodes).index(False).as_py()
    if row < 0:
        return None
    return f"{firsts[row].as_py()!r} and {nodes[row].as_py()!r} look alike, but are separate nodes"
