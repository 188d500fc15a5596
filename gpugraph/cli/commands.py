"""The commands."""

import sys
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import gpugraph as gg
from gpugraph.backend.arguments import warn
from gpugraph.backend.devices import backend_named, gpus
from gpugraph.backend.progress import progress_bar
from gpugraph.backend.settings import format_bytes, settings
from gpugraph.cli.graph_input import GraphInput, describe, with_graph_input
from gpugraph.features.eigenvector import NoCycleError
from gpugraph.io import tables
from gpugraph.io.files import output_format

app = typer.Typer(
    help="Node features and embeddings for graphs, on the CPU or the GPU.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_GRAPH_HELP = "An edge list (text or Parquet) or a Matrix Market file."
GraphPath = Annotated[Path, typer.Argument(help=_GRAPH_HELP, show_default=False)]


def _load(given: GraphInput, graph: Path, output: Path, suffixes: Collection[str]) -> gg.Graph:
    """Read the graph, once it is clear that the result can be written."""
    output_format(output, suffixes)
    if output.exists() and output.samefile(graph):
        raise ValueError(f"{output} is the input file; choose another output")
    reading = given.read(graph)
    print(describe(graph, reading, given.duplicates), file=sys.stderr)
    return reading.graph


@app.command()
@with_graph_input
def embed(
    given: GraphInput,
    graph: GraphPath,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help=".parquet, .csv, .tsv, or .txt for word2vec text."),
    ],
    method: Annotated[
        Literal["node2vec", "deepwalk"], typer.Option(help="DeepWalk is node2vec with p = q = 1.")
    ] = "node2vec",
    dim: Annotated[int, typer.Option(help="Length of a vector.")] = 128,
    p: Annotated[float, typer.Option("--p", "-p", help="Below 1, walks turn back more.")] = 1.0,
    q: Annotated[float, typer.Option("--q", "-q", help="Below 1, walks move away more.")] = 1.0,
    walks_per_node: Annotated[int, typer.Option(help="Walks that start at each node.")] = 10,
    walk_length: Annotated[int, typer.Option(help="Nodes in a walk.")] = 80,
    window: Annotated[int, typer.Option(help="Farthest that a position looks along a walk.")] = 10,
    negatives: Annotated[int, typer.Option(help="Negative samples per window.")] = 5,
    epochs: Annotated[int, typer.Option(help="Passes over the walks.")] = 1,
    learning_rate: Annotated[float, typer.Option(help="The first rate; it falls to 0.")] = 0.025,
    solver: Annotated[
        Literal["fused", "batched"], typer.Option(help="The fast kernel, or plain array code.")
    ] = "fused",
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="The same vectors on every run; slower.")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(help="Default: a fresh one, or 0 with --deterministic.")
    ] = None,
) -> None:
    """Learn a vector for each node."""
    if method == "deepwalk" and (p, q) != (1, 1):
        raise ValueError("DeepWalk has no --p or --q; use --method node2vec")
    g = _load(given, graph, output, tables.VECTOR_SUFFIXES)
    tables.check_ids_fit(g, output)
    vectors = gg.node2vec(
        g,
        dim=dim,
        p=p,
        q=q,
        walks_per_node=walks_per_node,
        walk_length=walk_length,
        window=window,
        negatives=negatives,
        epochs=epochs,
        learning_rate=learning_rate,
        solver=solver,
        deterministic=deterministic,
        seed=0 if seed is None and deterministic else seed,
        progress=sys.stderr.isatty(),
    )
    tables.write_vectors(g, vectors, output)
    print(f"wrote {output}: {g.n_nodes:,} vectors of {dim} dimensions", file=sys.stderr)


@app.command()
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
    g = _load(given, graph, output, tables.TABLE_SUFFIXES)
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


@app.command()
@with_graph_input
def info(
    given: GraphInput,
    graph: Annotated[Path | None, typer.Argument(help=_GRAPH_HELP, show_default=False)] = None,
) -> None:
    """Show the devices found and, given a file, a summary of its graph."""
    backend_named(given.device)
    if graph is not None:
        reading = given.read(graph)
        print(describe(graph, reading, given.duplicates))
        _print_degrees(reading.graph)
    print(f"gpugraph {gg.__version__}")
    free = format_bytes(backend_named("cpu").free_memory())
    print(f"  cpu: {settings.threads} threads, {free} free")
    try:
        for gpu in gpus():
            print(f"  {gpu.name}: {gpu.model()}, {format_bytes(gpu.free_memory())} free")
    except RuntimeError as reason:
        print(f"  no GPU: {reason}")


def _print_degrees(g: gg.Graph) -> None:
    if g.n_nodes == 0:
        return
    out, into = (gg.to_numpy(gg.degree(g, direction=d, weighted=False)) for d in ("out", "in"))
    largest = f"{out.max():,} out, {into.max():,} in" if g.directed else f"{out.max():,}"
    isolated = int((out + into == 0).sum())
    print(f"  degree:    mean {out.mean():,.2f}, largest {largest}; {isolated:,} isolated nodes")
    if g.weighted:
        print("  weight:    from {:g} to {:g}".format(*g._adjacency().weight_range))
