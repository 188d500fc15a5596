"""`gpugraph embed`."""

import sys
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import gpugraph as gg
from gpugraph.cli.graph_input import GraphInput, GraphPath, with_graph_input
from gpugraph.io import tables

_METHODS: dict[str, Callable[..., Any]] = {
    "node2vec": gg.node2vec,
    "deepwalk": gg.deepwalk,
    "eigenmaps": gg.laplacian_eigenmaps,
}


def _parameters(method: str) -> Mapping[str, Parameter]:
    return signature(_METHODS[method]).parameters


def _walks(name: str, help: str, *flags: str) -> Any:
    default = str(_parameters("node2vec")[name].default)
    return typer.Option(*flags, help=help, show_default=default, rich_help_panel="Walk methods")


def _eigenmaps(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Eigenmaps")


@with_graph_input
def embed(
    given: GraphInput,
    graph: GraphPath,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help=".parquet, .csv, .tsv, or .txt for word2vec text."),
    ],
    method: Annotated[
        Literal["node2vec", "deepwalk", "eigenmaps"],
        typer.Option(help="DeepWalk is node2vec with p = q = 1. Eigenmaps are eigenvectors."),
    ] = "node2vec",
    dim: Annotated[
        int | None, typer.Option(help="Length of a vector. Default: 128, or 16 for eigenmaps.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(help="Default: a fresh one; 0 for eigenmaps and with --deterministic."),
    ] = None,
    p: Annotated[float | None, _walks("p", "Below 1, walks turn back more.", "--p", "-p")] = None,
    q: Annotated[float | None, _walks("q", "Below 1, walks move away more.", "--q", "-q")] = None,
    walks_per_node: Annotated[
        int | None, _walks("walks_per_node", "Walks that start at each node.")
    ] = None,
    walk_length: Annotated[int | None, _walks("walk_length", "Nodes in a walk.")] = None,
    window: Annotated[
        int | None, _walks("window", "Farthest that a position looks along a walk.")
    ] = None,
    negatives: Annotated[int | None, _walks("negatives", "Negative samples per window.")] = None,
    epochs: Annotated[int | None, _walks("epochs", "Passes over the walks.")] = None,
    learning_rate: Annotated[
        float | None, _walks("learning_rate", "The first rate; it falls to 0.")
    ] = None,
    solver: Annotated[
        Literal["fused", "batched"] | None,
        _walks("solver", "The fast kernel, or plain array code."),
    ] = None,
    deterministic: Annotated[
        bool | None,
        _walks("deterministic", "The same vectors on every run; slower.", "--deterministic"),
    ] = None,
    tol: Annotated[float | None, _eigenmaps("As for `spectrum`.")] = None,
    max_iter: Annotated[int | None, _eigenmaps("As for `spectrum`.")] = None,
) -> None:
    """Compute a vector for each node."""
    options = _options_for(
        method,
        dim=dim,
        seed=0 if seed is None and deterministic else seed,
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
        tol=tol,
        max_iter=max_iter,
    )
    g = given.load(graph, output, tables.VECTOR_SUFFIXES)
    tables.check_ids_fit(g, output)
    vectors = _METHODS[method](g, **options)
    tables.write_vectors(g, vectors, output)
    size = f"{g.n_nodes:,} vectors of {vectors.shape[1]} dimensions"
    print(f"wrote {output}: {size}", file=sys.stderr)


def _options_for(method: str, **flags: Any) -> dict[str, Any]:
    """The flags that were given. One that the method would ignore is an error."""
    options = {name: value for name, value in flags.items() if value is not None}
    for name in options:
        if name not in _parameters(method):
            others = " or ".join(other for other in _METHODS if name in _parameters(other))
            raise ValueError(
                f"{method} has no --{name.replace('_', '-')}; drop it, or use --method {others}"
            )
    if "progress" in _parameters(method):
        options["progress"] = sys.stderr.isatty()
    return options
