"""The `gpugraph info` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import gpugraph as gg
from gpugraph.backend.devices import backend_named, gpus
from gpugraph.backend.settings import format_bytes, settings
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import GRAPH_HELP, GraphInput


@command(on_workers=True)
def info(
    given: GraphInput,
    graph: Annotated[Path | None, typer.Argument(help=GRAPH_HELP, show_default=False)] = None,
) -> None:
    """Show the available devices, and summarise the graph if a file is given."""
    if given.scheduler is None:  # with a scheduler, only the workers need the device
        backend_named(given.device)
    if graph is not None:
        _print_degrees(given.read(graph, sys.stdout).graph)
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
        print("  weight:    from {:g} to {:g}".format(*g.storage.adjacency().weight_range))
