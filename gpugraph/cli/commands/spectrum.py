"""`gpugraph spectrum`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import gpugraph as gg
from gpugraph.cli import result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import NODE_FILES, GraphInput, GraphPath
from gpugraph.cli.plots import plot_option, save_plot

_DEFAULT_EIGENVALUES = 16

Tolerance = Annotated[
    float | None,
    typer.Option(
        help="The largest residual to accept, relative to the norm of the Laplacian. "
        "Default: 1e-8, or 1e-5 in float32."
    ),
]
MostSteps = Annotated[int, typer.Option(help="The maximum number of steps of the eigensolver.")]
Seed = Annotated[int, typer.Option(help="The seed for the random starting points of the solvers.")]


@command(on_workers=True)
def spectrum(
    given: GraphInput,
    graph: GraphPath,
    k: Annotated[
        int | None,
        typer.Option("--k", "-k", help="The number of eigenvalues. Default: 16, or all if fewer."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=f"Write the eigenvectors: {NODE_FILES}."),
    ] = None,
    kind: Annotated[
        Literal["symmetric", "unnormalized", "random_walk"], typer.Option(help="Which Laplacian.")
    ] = "symmetric",
    method: Annotated[
        Literal["auto", "lanczos", "lobpcg"], typer.Option(help="The eigensolver.")
    ] = "auto",
    tol: Tolerance = None,
    max_iter: MostSteps = 10_000,
    seed: Seed = 0,
    plot: Annotated[Path | None, plot_option("the eigenvalues and their gap")] = None,
) -> None:
    """Print the lowest eigenvalues of the Laplacian, one per line."""
    g = given.load(graph, output, result_files.NODE_SUFFIXES)
    if k is None:
        k = max(1, min(_DEFAULT_EIGENVALUES, g.n_nodes))
    values, vectors = gg.laplacian_eigenpairs(
        g,
        k,
        kind=kind,
        method=method,
        tol=tol,
        max_iter=max_iter,
        seed=seed,
        progress=sys.stderr.isatty(),
    )
    for value in gg.to_numpy(values):
        print(f"{value:.8g}")
    if output is not None:
        result_files.write_vectors(g, vectors, output)
        print(f"wrote {output}: {k:,} eigenvectors for {g.n_nodes:,} nodes", file=sys.stderr)
    save_plot(plot, lambda ax: gg.plot.spectrum(values, ax=ax))
