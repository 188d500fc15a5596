"""`gpugraph links --evaluate`, which compares scores on held-out edges."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import gpugraph as gg
from gpugraph.backend import Array
from gpugraph.backend.arguments import warn
from gpugraph.backend.progress import progress_bar
from gpugraph.cli import result_files
from gpugraph.cli.link_scores import Scorer
from gpugraph.graph import Graph
from gpugraph.links.split import split_rows

Figures = dict[str, dict[str, float]]  # by score, and then by measure


@dataclass
class Evaluation:
    """The splits of one graph. `true` and `false` keep the scores of the last one, for a plot."""

    g: Graph
    scorer: Scorer
    test_size: float
    k: int
    times: Any
    held: int = 0
    true: dict[str, Array] = field(default_factory=dict)
    false: dict[str, Array] = field(default_factory=dict)

    def run(self, runs: int, output: Path | None) -> None:
        """Print each score's mean quality over `runs` splits, and write it to `output`."""
        if not 0 < self.test_size < 1:
            raise ValueError(f"--test-size must lie between 0 and 1, not {self.test_size:g}")
        ranks, found = isinstance(self.g, gg.BipartiteGraph), []
        with progress_bar(sys.stderr.isatty(), runs, "splits", "") as advance:
            for run in range(runs):
                found.append((self._rank if ranks else self._separate)(self.scorer.seed + run))
                advance(1)
        held = (
            f"{self.held:,} of the edges" if self.times is None else f"the last {self.held:,} edges"
        )
        against = "; all other items are ranked with them" if ranks else ", and as many non-edges"
        print(f"  held out:  {held}{against}; splits: {runs}", file=sys.stderr)
        if self.held < self.k and not ranks:
            warn(f"with fewer than {self.k} non-edges, hits_at_{self.k} is always 1; lower -k")
        _report(found, output)

    def _separate(self, seed: int) -> Figures:
        """Measure how well each score tells the held-out edges from non-edges."""
        measures: dict[str, Callable[[Array, Array], float]] = {
            "auc": gg.roc_auc,
            "average_precision": gg.average_precision,
            f"hits_at_{self.k}": partial(gg.hits_at_k, k=self.k),
        }
        train, positives, negatives = split_rows(self.g, self.test_size, None, seed, self.times)
        self.held, rows = positives.shape[0], self.g.storage.xp.concat([positives, negatives])
        for name, scores in self.scorer.of_pairs(train, rows).items():
            # Doubling keeps scores of 0 and 1 from being mistaken for labels.
            signs = scores * (-2 if name == "pair_distance" else 2)
            self.true[name], self.false[name] = signs[: self.held], signs[self.held :]
        return {
            name: {what: each(self.true[name], self.false[name]) for what, each in measures.items()}
            for name in self.scorer.chosen
        }

    def _rank(self, seed: int) -> Figures:
        """Measure how many of each user's held-out items each score recommends."""
        split = gg.split_edges(self.g, self.test_size, time=self.times, n_negatives=0, seed=seed)
        self.held, figures = split.positives.shape[0], {}
        for name in self.scorer.chosen:
            best = self.scorer.top_links(split.train, name, self.k)
            figures[name] = {
                f"recall_at_{self.k}": gg.recall_at_k(best, split.positives),
                f"ndcg_at_{self.k}": gg.ndcg_at_k(best, split.positives),
            }
        return figures


def _report(runs: list[Figures], output: Path | None) -> None:
    figures = np.array([[list(each.values()) for each in run.values()] for run in runs])
    means, measures = figures.mean(axis=0), list(next(iter(runs[0].values())))
    order = np.argsort(-means[:, 0], stable=True)
    table = {"score": np.array(list(runs[0]))[order]}
    for j, measure in enumerate(measures):
        table[measure] = means[order, j]
        if len(runs) > 1:
            table[f"{measure}_sd"] = figures[:, order, j].std(axis=0, ddof=1)
    _print_measures(table, measures)
    if output is not None:
        result_files.write_parts([pa.table(table)], output)
        print(f"wrote {output}: {len(order)} scores", file=sys.stderr)


def _print_measures(table: Mapping[str, Array], measures: list[str]) -> None:
    print(f"{'score':<24}" + "".join(f"{measure:>20}" for measure in measures))
    for i, name in enumerate(table["score"]):
        cells = [f"{table[measure][i]:.3f}" for measure in measures]
        if f"{measures[0]}_sd" in table:
            spreads = (table[f"{measure}_sd"][i] for measure in measures)
            cells = [f"{cell} +- {sd:.3f}" for cell, sd in zip(cells, spreads, strict=True)]
        print(f"{name:<24}" + "".join(f"{cell:>20}" for cell in cells))
