"""`gpugraph features`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import gpugraph as gg
from gpugraph.backend.arguments import warn
from gpugraph.backend.progress import progress_bar
from gpugraph.cli.graph_input import GraphInput, GraphPath, with_graph_input
from gpugraph.features.eigenvector import NoCycleError
from gpugraph.io import tables


@with_graph_input
def features(
    given: GraphInput,
    graph: GraphPath,
    output: Annotated[Path, typer.Option("--output", "-o", help=".parquet, .csv or .tsv.")],
    katz_alpha: Annotated[
        float | None, typer.Option(help="Katz's factor. Default: half of its bound.")
    ] = None,
    damping: Annotated[float, typer.Option(help="PageRank's damping factor.")] = 0.85,
    max_iter: Annotated[int, typer.Option(help="The most steps for each solver.")] = 10_000,
) -> None:
    """Compute degree, eigenvector centrality, Katz centrality and PageRank for each node."""
    g = given.load(graph, output, tables.TABLE_SUFFIXES)
    degrees = {"in_degree": "in", "out_degree": "out"} if g.directed else {"degree": "out"}
    recipes = {
        **{name: partial(gg.degree, direction=side) for name, side in degrees.items()},
        "eigenvector": partial(gg.eigenvector_centrality, max_iter=max_iter),
        "katz": partial(gg.katz_centrality, alpha=katz_alpha, max_iter=max_iter),
        "pagerank": partial(gg.pagerank, alpha=damping, max_iter=max_iter),
    }
    columns = {}
    with progress_bar(sys.stderr.isatty(), len(recipes), "features", " columns") as advance:
        for name, recipe in recipes.items():
            try:
                columns[name] = recipe(g)
            except (NoCycleError, gg.ConvergenceError) as reason:
                warn(f"left out the column {name!r}: {reason}")
            advance(1)
    tables.write_features(g, columns, output)
    print(f"wrote {output}: {', '.join(columns)} for {g.n_nodes:,} nodes", file=sys.stderr)
