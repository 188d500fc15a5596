"""The `gpugraph features` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import gpugraph as gg
from gpugraph.centrality.pagerank_setup import check_damping
from gpugraph.cli import result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import GraphInput, GraphPath, NodeOutput, check_lengths
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.features.table import (
    DEFAULT,
    NAMES,
    UNDIRECTED,
    Request,
    chosen_features,
    feature_columns,
)

_FEATURES_HELP = (
    f"The features to compute, separated by commas. 'default' stands for {', '.join(DEFAULT)}. "
    f"The others are {', '.join(NAMES[len(DEFAULT) :])}."
)


@command(on_workers=True, k="sample", alpha="katz_alpha")
def features(
    given: GraphInput,
    graph: GraphPath,
    output: NodeOutput,
    features: Annotated[str, typer.Option(help=_FEATURES_HELP)] = "default",
    sample: Annotated[
        int | None, typer.Option(min=1, help="Estimate the path features from this many sources.")
    ] = None,
    lengths: Annotated[
        bool, typer.Option("--lengths", help="Use the weights as lengths in the path features.")
    ] = False,
    seed: Annotated[int, typer.Option(help="The seed for choosing the sources of --sample.")] = 0,
    katz_alpha: Annotated[
        float | None, typer.Option(help="Katz's decay per step. Default: half of its upper bound.")
    ] = None,
    damping: Annotated[float, typer.Option(help="PageRank's damping factor.")] = 0.85,
    max_iter: Annotated[int, typer.Option(help="The step limit of each solver.")] = 10_000,
    plot: Annotated[Path | None, plot_option("the graph, coloured by the first feature")] = None,
) -> None:
    """Compute centralities and other structural features for each node.

    The path features are betweenness, closeness, harmonic and mean_distance. They
    count hops unless you pass --lengths. They search from every node, which takes
    quadratic time, unless you pass --sample.
    """
    chosen = chosen_features(features.replace(",", " ").split())
    given.refuse_scheduler("--plot", plot)
    g = given.load(graph, output, result_files.NODE_SUFFIXES)
    check_lengths(g, lengths)
    if g.directed and (plain := [name for name in chosen if name in UNDIRECTED]):
        print(f"  directions are ignored for: {', '.join(plain)}", file=sys.stderr)
    request = Request(
        chosen,
        k=sample,
        weighted=True,
        lengths=lengths,
        seed=seed,
        progress=sys.stderr.isatty(),
        katz_alpha=katz_alpha,
        damping=check_damping(damping, "damping"),
        max_iter=max_iter,
        drop_directions=True,
    )
    columns = feature_columns(g, request)
    result_files.write_features(g, columns, output)
    shown = [name for name in columns if not name.startswith("orbit_")]
    if orbits := len(columns) - len(shown):
        shown.append(f"{orbits} orbits")
    print(f"wrote {output}: {', '.join(shown)} for {g.n_nodes:,} nodes", file=sys.stderr)
    name, values = next(iter(columns.items()))
    save_plot(plot, lambda ax: gg.plot.graph(g, values=values, ax=ax).figure.suptitle(name))
