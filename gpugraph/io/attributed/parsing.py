"""Parsing a file into a NetworkX graph whose ids are the file's own."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

from gpugraph.backend import HOST
from gpugraph.backend.files import open_input
from gpugraph.io.declaration import Declaration

FORMATS = {".graphml": "GraphML", ".gexf": "GEXF", ".gml": "GML"}

_BYTES_PER_BYTE = 40  # of memory, for NetworkX's trees and dictionaries
_HEAD_BYTES = 256
_FAULTS = (LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def format_of(path: Path) -> str | None:
    """Return the suffix that names one of these formats, even before that of a compression."""
    return next(
        (suffix for each in path.suffixes[-2:] if (suffix := each.lower()) in FORMATS), None
    )


def parsed(path: Path, encoding: str | None) -> tuple[Any, Declaration]:
    """Return the file's graph, and what gpugraph's own comment in it declares."""
    import networkx as nx

    suffix = format_of(path) or ""
    with open_input(path) as stream:
        data = stream.read(HOST.memory_budget() // _BYTES_PER_BYTE + 1)
    job = f"reading {FORMATS[suffix]}"
    HOST.require_memory(_BYTES_PER_BYTE * len(data), job, "export the edges as CSV")
    comments = re.findall(r"(?:<!--|#) (gpugraph .*)", data[:_HEAD_BYTES].decode("latin-1"))
    expected = None if suffix == ".gml" else _checked_counts(data)
    text = _decoded(data, encoding) if suffix == ".gml" else ""
    try:
        if suffix == ".gml":
            graph = _from_gml(text)
        elif suffix == ".gexf":
            graph = nx.read_gexf(io.BytesIO(data))
        else:
            graph = nx.read_graphml(io.BytesIO(data), force_multigraph=True)
    except (nx.NetworkXException, *_FAULTS) as error:
        raise ValueError(f"it is not valid {FORMATS[suffix]}: {error}") from None
    if expected and (len(graph) < expected["node"] or graph.size() < expected["edge"]):
        raise ValueError(
            f"only {len(graph):,} of its {expected['node']:,} nodes and {graph.size():,} of its "
            f"{expected['edge']:,} edges could be read; it repeats an id, or holds several or "
            "nested graphs, so export one flat graph"
        )
    return graph, Declaration.among(comments)


def _checked_counts(data: bytes) -> Counter[str]:
    """Check that the XML is well formed and declares no entity, and count its nodes and edges."""
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root = ElementTree.fromstring(data)
    except DefusedXmlException:
        raise ValueError(
            "it declares XML entities, which could expand without limit or read other files; "
            "remove its <!ENTITY> lines"
        ) from None
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML: {error}") from None
    space = root.tag[: root.tag.find("}") + 1]
    return Counter({name: sum(1 for _ in root.iter(space + name)) for name in ("node", "edge")})


def _decoded(data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding or "utf-8-sig")
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it cannot be decoded ({error}); pass encoding=") from None


def _from_gml(text: str) -> Any:
    """GML numbers its nodes. Their labels or names are the ids, if each node has its own."""
    import networkx as nx

    if not re.search(r"^\s*multigraph\s", text, re.M):  # our own rules decide about repeats
        text = re.sub(r"^\s*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1, flags=re.M)
    graph = nx.parse_gml(text, label=None)
    for _, data in graph.nodes(data=True):  # NetworkX reads the texts "[]" and "()" as empty lists
        data.update({name: str(cell) for name, cell in data.items() if cell in ([], ())})
    for key in ("label", "name"):
        names = {node: data.get(key) for node, data in graph.nodes(data=True)}
        are_ids = all(isinstance(name, str | int) and name != "" for name in names.values())
        if are_ids and len(set(map(str, names.values()))) == len(graph):
            for _, data in graph.nodes(data=True):
                del data[key]
            return nx.relabel_nodes(graph, {node: str(name) for node, name in names.items()})
    return nx.relabel_nodes(graph, str)
