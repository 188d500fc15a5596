"""The link scores that `gpugraph links` computes, each with the options that its flags set."""

import sys
from collections.abc import Mapping
from typing import Any

import gpugraph as gg
from gpugraph.backend import Array
from gpugraph.backend.arguments import check_choice
from gpugraph.bipartite.recommendation import METHODS
from gpugraph.cli.graph_input import check_lengths
from gpugraph.graph import Graph
from gpugraph.links.catalogue import SCORES, UNDIRECTED, options_of
from gpugraph.links.local import OVERLAPS, USUAL
from gpugraph.links.table import default_scores, features_of_rows

EMBEDDING = "node2vec"  # the cosine similarity of vectors trained on the given graph
NAMES = (*SCORES, EMBEDDING, *METHODS)
_GROUPS = {"local": USUAL, "all": SCORES}
_OPTION_OF_FLAG = {"damping": "alpha"}


def _options_of(name: str) -> list[str]:
    return list(METHODS[name]) if name in METHODS else options_of(name)


def default_names(g: Graph, job: str) -> str:
    """Return the value of `--score` for the job "recommend", "pairs" or "evaluate"."""
    if job == "pairs" or not isinstance(g, gg.BipartiteGraph):
        return "adamic_adar" if job == "recommend" else ",".join(default_scores(g))
    return "graph_filter" if job == "recommend" else ",".join(METHODS)


class Scorer:
    """The scores named by `--score`. `chosen` maps each name to the options of its function."""

    def __init__(self, names: str, flags: Mapping[str, Any], lengths: bool, seed: int) -> None:
        self.seed, self.lengths = seed, lengths
        self.chosen: dict[str, dict[str, Any]] = {}
        self._named = names.replace(",", " ").replace("-", "_").split() or [""]
        for name in self._named:
            check_choice("--score", name, (*NAMES, *_GROUPS))
            self.chosen |= {each: {} for each in _GROUPS.get(name, [name])}
        for flag, value in flags.items():
            option = _OPTION_OF_FLAG.get(flag, flag)
            if value is not None:
                self._set(
                    flag, [name for name in NAMES if option in _options_of(name)], option, value
                )
        if lengths:
            self._set("lengths", ["pair_distance"], "weighted", True)

    def _set(self, flag: str, takers: list[str], option: str, value: object) -> None:
        """Set an option on the chosen scores in `takers`, and raise if none of them was chosen."""
        if not set(takers) & set(self.chosen):
            raise ValueError(
                f"--{flag.replace('_', '-')} is only for --score {' or '.join(takers)}"
            )
        for name in set(takers) & set(self.chosen):
            self.chosen[name][option] = value

    def check(self, g: Graph) -> None:
        """Check `--lengths` against the graph, and list the scores that ignore its directions."""
        check_lengths(g, self.lengths)
        if isinstance(g, gg.BipartiteGraph):  # a group of scores stands for those that apply
            barred = {*OVERLAPS} - {*self._named}
            self.chosen = {name: each for name, each in self.chosen.items() if name not in barred}
        elif methods := self.chosen.keys() & METHODS:
            raise ValueError(f"{min(methods)} needs a local graph with two sides; pass --bipartite")
        if plain := self._without_directions(g):
            print(f"  directions and weights are ignored for: {', '.join(plain)}", file=sys.stderr)

    def _without_directions(self, g: Graph) -> list[str]:
        """Return the chosen scores that need an undirected copy of `g`."""
        return [name for name in self.chosen if g.directed and name in UNDIRECTED]

    def _vectors(self, g: Graph) -> Array:
        return gg.node2vec(g, seed=self.seed, progress=sys.stderr.isatty())

    def of_pairs(self, g: Graph, rows: Array) -> dict[str, Array]:
        """Return a column for each chosen score, with a value for each pair of node rows."""
        if methods := self.chosen.keys() & METHODS:
            raise ValueError(f"{min(methods)} only recommends; for --pairs use --score walk_counts")
        columns: dict[str, Array] = {}
        if plain := {name: self.chosen[name] for name in self._without_directions(g)}:
            columns |= features_of_rows(Graph(g.storage.plain_undirected()), rows, plain, None)
        if rest := {
            name: self.chosen[name] for name in SCORES if name in self.chosen.keys() - plain
        }:
            columns |= features_of_rows(g, rows, rest, None)
        if EMBEDDING in self.chosen:
            vectors = self._vectors(g)
            columns[EMBEDDING] = features_of_rows(g, rows, {"cosine": {}}, vectors)["cosine"]
        return {name: columns[name] for name in self.chosen}

    def top_links(self, g: Graph, name: str, k: int, **scope: Any) -> gg.TopLinks:
        """Return the `k` best missing links of each node by one of the chosen scores."""
        score: Any = name
        options, progress = self.chosen[name], sys.stderr.isatty()
        if isinstance(g, gg.BipartiteGraph) and name in METHODS:
            return gg.recommend(
                g, k, method=name, seed=self.seed, progress=progress, **scope, **options
            )
        if name in self._without_directions(g):
            g = Graph(g.storage.plain_undirected())
        if name == EMBEDDING:
            score, options = self._vectors(g), {"metric": "cosine", "same_component": True}
        return gg.top_links(g, k, score=score, progress=progress, **scope, **options)
