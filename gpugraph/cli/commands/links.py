"""The `gpugraph links` command."""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import gpugraph as gg
from gpugraph.backend.files import naming
from gpugraph.bipartite.recommendation import METHODS
from gpugraph.cli import node_lists, result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import GraphInput, GraphPath
from gpugraph.cli.link_evaluation import Evaluation
from gpugraph.cli.link_scores import EMBEDDING, NAMES, Scorer, default_names
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.graph import Graph
from gpugraph.graph.ids import RowError
from gpugraph.graph.sides import ends_of
from gpugraph.io.edges.table import Request
from gpugraph.io.read import Reading
from gpugraph.links.edge_times import time_values
from gpugraph.links.local import LOCAL

_RECOMMEND, _PAIRS, _EVALUATE = "Recommending", "Scoring pairs", "Evaluating"
_SCORE_HELP = (
    f"The scores, separated by commas: {', '.join(NAMES)}. 'local' stands for the first eight, and "
    f"'all' for all before {EMBEDDING}. The last four need two sides. Default: adamic_adar when "
    "recommending, else local. With two sides: graph_filter, or the last four for --evaluate."
)
_TIME_HELP = "Hold out the latest edges, by the times or dates in this column (name or position)."
_BASKET_HELP = "Recommend for one new user who has these items, separated by commas."
_K_HELP = "The maximum number of links per node, or the k of --evaluate's measures. Default: 10."
_TOL_HELP = "The tolerance of katz_index, lhn_index and rooted_pagerank. Default: 1e-8."
_STEPS_HELP = "The step limit of katz_index, lhn_index and rooted_pagerank. Default: 10,000."
_DAMPING_HELP = "The damping factor of rooted_pagerank. Default: 0.85."
_BETA_HELP = (
    "The decay per step of katz_index or lhn_index (default: half of its upper bound), or the "
    "discount of popular items in three_step_walk (default: 0.3)."
)


def _option(panel: str | None, help: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=panel, **settings)


@command(on_workers=True)
def links(
    given: GraphInput,
    graph: GraphPath,
    output: Annotated[
        Path | None, _option(None, "The file to write: .parquet, .csv or .tsv.", "--output", "-o")
    ] = None,
    score: Annotated[str | None, _option(None, _SCORE_HELP, "--score", "--scores")] = None,
    beta: Annotated[float | None, _option(None, _BETA_HELP)] = None,
    damping: Annotated[float | None, _option(None, _DAMPING_HELP)] = None,
    length: Annotated[int | None, _option(None, "The length for walk_counts. Default: 3.")] = None,
    rank: Annotated[
        int | None, _option(None, "The rank of graph_filter. Default: from the graph's size.")
    ] = None,
    lengths: Annotated[
        bool, _option(None, "Make pair_distance add up weights instead of hops.", "--lengths")
    ] = False,
    tol: Annotated[float | None, _option(None, _TOL_HELP)] = None,
    max_iter: Annotated[int | None, _option(None, _STEPS_HELP)] = None,
    seed: Annotated[int, _option(None, f"The seed for the splits and {EMBEDDING}.", min=0)] = 0,
    k: Annotated[int | None, _option(None, _K_HELP, "-k", "--k", min=1)] = None,
    nodes: Annotated[str | None, _option(_RECOMMEND, "The nodes to recommend links for.")] = None,
    candidates: Annotated[
        str | None, _option(_RECOMMEND, "The nodes that may be recommended. Default: all nodes.")
    ] = None,
    basket: Annotated[str | None, _option(_RECOMMEND, _BASKET_HELP)] = None,
    pairs: Annotated[Path | None, _option(_PAIRS, "Score the pairs in this edge list.")] = None,
    pairs_header: Annotated[
        bool | None, _option(_PAIRS, "Whether the first row of the --pairs file names the columns.")
    ] = None,
    evaluate: Annotated[
        bool, _option(_EVALUATE, "Compare scores on held-out edges.", "--evaluate")
    ] = False,
    test_size: Annotated[
        float | None, _option(_EVALUATE, "The share of the edges to hold out. Default: 0.1.")
    ] = None,
    time: Annotated[str | None, _option(_EVALUATE, _TIME_HELP, metavar="COLUMN")] = None,
    runs: Annotated[
        int | None, _option(_EVALUATE, "The number of random splits to average. Default: 5.", min=1)
    ] = None,
    plot: Annotated[Path | None, plot_option("the ROC curves of --evaluate's last split")] = None,
) -> None:
    """Recommend missing links, score given pairs, or evaluate link scores.

    By default, the command recommends the best missing links for each node.
    --nodes and --candidates restrict that. Each takes ids separated by commas, or
    a file with one id on each line.

    --pairs scores the pairs in a file instead. --evaluate hides some edges, and
    measures how well each score finds them. Without -o, the result is printed.

    With --bipartite, the sources are users and the targets are items. The command
    then recommends items to users, and --evaluate measures recall and NDCG.
    """
    if evaluate and pairs is not None:
        raise ValueError("--evaluate and --pairs are different jobs; pass only one of them")
    recommending = not evaluate and pairs is None
    _refuse_unused(recommending, "recommending", nodes=nodes, candidates=candidates, basket=basket)
    _refuse_unused(pairs is not None, "--pairs", pairs_header=pairs_header)
    _refuse_unused(pairs is None, "recommending and --evaluate", k=k)
    _refuse_unused(evaluate, "--evaluate", test_size=test_size, runs=runs, plot=plot, time=time)
    _refuse_unused(time is None, "random splits, and not for --time", runs=runs)
    given.refuse_scheduler("--evaluate" if evaluate else "--pairs", not recommending)
    flags = {"beta": beta, "damping": damping, "tol": tol, "max_iter": max_iter}
    scorer_of = partial(
        Scorer, flags=flags | {"length": length, "rank": rank}, lengths=lengths, seed=seed
    )
    if score is not None and len(scorer_of(score).chosen) > 1 and recommending:
        raise ValueError("recommending takes one --score; compare several with --evaluate")

    files = [Path(text) for text in (nodes, candidates) if text and os.path.exists(text)]
    if pairs is not None:
        pairs.stat()
        files.append(pairs)
    given.check_output(graph, output, result_files.TABLE_SUFFIXES, *files)
    reading = given.read(graph, sys.stderr, time)
    g, job = reading.graph, "recommend" if recommending else "evaluate" if evaluate else "pairs"
    scorer = scorer_of(default_names(g, job) if score is None else score)
    scorer.check(g)
    _refuse_unused(not isinstance(g, gg.BipartiteGraph), "a graph without two sides", plot=plot)
    _refuse_unused(scorer.chosen.keys() <= METHODS.keys(), "the scores of two sides", basket=basket)
    with g.storage.backend.active():
        if evaluate:
            share = 0.1 if test_size is None else test_size
            splits = Evaluation(g, scorer, share, k or 10, _times(reading, graph))
            splits.run(1 if time else runs or 5, output)
            save_plot(plot, lambda ax: gg.plot.roc(splits.true, splits.false, ax=ax))
        elif pairs is not None:
            request = Request(None, None, False, pairs_header, None, given.comments, given.encoding)
            request = replace(request, bipartite=isinstance(g, gg.BipartiteGraph))
            rows, how = node_lists.read_pairs(g, pairs, request)
            print(f"{pairs}: {how}", file=sys.stderr)
            ends = ends_of(g.storage.index)
            result_files.write_pairs(ends, rows, scorer.of_pairs(g, rows), output)
            _report(output, f"{', '.join(scorer.chosen)} for {rows.shape[0]:,} pairs")
        else:
            sources, targets = (node_lists.nodes_at_end(g, end) for end in (0, 1))
            scope = {
                "nodes": _ids(sources, "--nodes", nodes, given.encoding),
                "candidates": _ids(targets, "--candidates", candidates, given.encoding),
            }
            if basket is not None:
                scope["basket"] = node_lists.parse_basket(targets, basket)
            _recommend(g, scorer, k or 10, scope, output)


def _times(reading: Reading, path: Path) -> Any:
    """Return the argument `time` of the split, with its times parsed once."""
    if reading.times is None:
        return None
    with naming(path):
        return *reading.times[:2], time_values(reading.times[2])


def _refuse_unused(used: bool, job: str, **flags: object) -> None:
    """Raise if one of `flags` was given although its `job` is not being run."""
    for name, value in flags.items():
        if value is not None and not used:
            raise ValueError(f"--{name.replace('_', '-')} is only for {job}; drop it")


def _report(output: Path | None, what: str) -> None:
    if output is not None:
        print(f"wrote {output}: {what}", file=sys.stderr)


def _ids(g: Graph, flag: str, text: str | None, encoding: str | None) -> Any:
    """Return the ids given by `--nodes` or `--candidates`, whose value is a file or a list."""
    if text is None:
        return None
    if os.path.exists(text) and not os.path.isdir(text):
        rows, how = node_lists.read_nodes(g, Path(text), encoding)
        print(f"{text}: {how}", file=sys.stderr)
    else:
        try:
            rows = node_lists.parse_nodes(g, text)
        except RowError as error:
            raise ValueError(f"{flag}: {error.problem}, and there is no file {text!r}") from None
    if rows.shape[0] == 0:
        raise ValueError(f"{flag} {text!r} names no node")
    return g.ids_of(rows)


def _recommend(
    g: Graph, scorer: Scorer, k: int, scope: dict[str, Any], output: Path | None
) -> None:
    (name,), xp = scorer.chosen, g.storage.xp
    best = scorer.top_links(g, name, k, **scope)
    sources, nodes = best._ends[0][0], scope["nodes"]
    asked = sources.count if nodes is None else len(set(gg.to_numpy(nodes).tolist()))
    columns = {"rank": best.ranks, "score": best.scores}
    if best.no_history is not None:
        columns["no_history"] = best.no_history
    result_files.write_pairs(best._ends, best.rows, columns, output)
    served = int(xp.count_nonzero(best.ranks == 1))
    _report(output, f"{len(best):,} links for {served:,} nodes, by {name}")
    if served < asked:
        advice = "; --score katz_index looks beyond common neighbours" if name in LOCAL else ""
        print(
            f"  no link for {asked - served:,} of {asked:,} nodes, because the score found no "
            f"evidence for any candidate{advice}",
            file=sys.stderr,
        )
