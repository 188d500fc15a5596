"""Telling the user which calls the backend ran, and why it left the others to NetworkX."""

import sys

import networkx as nx

_said: set[str] = set()


def report(name: str, reason: str | None = None) -> None:
    """If reports are on, print what became of a call, unless the same was printed before."""
    if not getattr(nx.config.backends.gpugraph, "report", False):
        return
    line = f"gpugraph: ran {name}" if reason is None else f"gpugraph: left {name}, as {reason}"
    if line not in _said:
        _said.add(line)
        print(line, file=sys.stderr)
