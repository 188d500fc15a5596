"""`gpugraph cluster`."""

import math
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import gpugraph as gg
from gpugraph.backend import Array
from gpugraph.backend.arguments import check_non_negative
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import NODE_FILES, GraphInput, GraphPath
from gpugraph.cli.node_data import NodeFile
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.cli.result_files import NODE_SUFFIXES, write_features
from gpugraph.io.table_files import read_table_file

_SIZES_SHOWN = 20
_SEARCH = "resolution", "objective", "n_iterations", "until_stable", "start"
_OPTIONS = {
    "leiden": _SEARCH,
    "louvain": _SEARCH,
    "label_propagation": ("start", "max_iter"),
    "spectral": ("n_clusters", "objective", "n_init", "tol", "max_iter"),
}


def _option(panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


_community = partial(_option, "Communities")
_spectral = partial(_option, "Spectral clustering")


@command(on_workers=True)
def cluster(
    given: GraphInput,
    graph: GraphPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=f"Write the clusters: {NODE_FILES}."),
    ] = None,
    method: Annotated[
        Literal["leiden", "louvain", "label_propagation", "spectral"] | None,
        typer.Option(help="Default: leiden, or spectral if -k is given.", show_default=False),
    ] = None,
    objective: Annotated[
        Literal["modularity", "cpm", "normalized_cut", "ratio_cut"] | None,
        typer.Option(
            help="Leiden and Louvain maximise modularity (default) or the constant Potts model. "
            "Spectral clustering minimises normalized_cut (default), which balances total degrees, "
            "or ratio_cut, which balances sizes.",
            show_default=False,
        ),
    ] = None,
    resolution: Annotated[
        list[str] | None,
        _community(
            "Larger values give more communities. Several, as in 0.5,1,2, give a column each. "
            "Default: 1.",
            metavar="NUMBERS",
        ),
    ] = None,
    n_iterations: Annotated[int | None, _community("The number of iterations. Default: 2.")] = None,
    until_stable: Annotated[
        bool, _community("Iterate until the objective no longer rises.", "--until-stable")
    ] = False,
    start: Annotated[
        Path | None,
        _community("Go on from the clusters in an earlier output.", metavar="FILE"),
    ] = None,
    n_clusters: Annotated[int | None, _spectral("How many clusters.", "--n-clusters", "-k")] = None,
    n_init: Annotated[int | None, _spectral("The number of k-means runs. Default: 10.")] = None,
    tol: Annotated[
        float | None,
        _spectral("The eigensolver's largest residual. Default: 1e-8, or 1e-5 in float32."),
    ] = None,
    max_iter: Annotated[
        int | None,
        typer.Option(
            help="The most steps of the eigensolver or of label propagation. Default: 10,000.",
            show_default=False,
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed for all random choices.")] = 0,
    plot: Annotated[Path | None, plot_option("the graph, coloured by cluster")] = None,
) -> None:
    """Find communities with Leiden, or a given number of clusters by spectral clustering."""
    method = method or ("leiden" if n_clusters is None else "spectral")
    options = _checked_options(
        method,
        objective=objective,
        resolution=resolution or None,
        n_iterations=n_iterations,
        until_stable=until_stable or None,
        start=start,
        n_clusters=n_clusters,
        n_init=n_init,
        tol=tol,
        max_iter=max_iter,
    )
    resolutions = _resolutions(options.pop("resolution", ["1"]))
    given.refuse_scheduler("--plot", plot)
    given.refuse_scheduler(f"clustering by {method}", method in ("leiden", "louvain"))
    g = given.load(graph, output, NODE_SUFFIXES, *filter(None, [start]))
    if method == "spectral":
        found = {
            "cluster": gg.spectral_clustering(g, seed=seed, progress=sys.stderr.isatty(), **options)
        }
    else:
        if start is not None:
            file = read_table_file(start, header=True, encoding=given.encoding)
            options["start"] = NodeFile.of(g, file).labels(g, None, drop_unknown=True)
        found = _communities(g, method, resolutions, options | {"seed": seed})
    if output is not None:
        write_features(g, found, output)
    if method == "spectral":
        _report_cuts(g, found["cluster"], output)
    elif output is not None:
        print(f"wrote {output}: {', '.join(found)} for {g.n_nodes:,} nodes", file=sys.stderr)
    save_plot(plot, partial(_draw, g, found))


def _checked_options(method: str, **flags: Any) -> dict[str, Any]:
    """Return the arguments for the flags that were given, and refuse those of other methods."""
    options = {name: value for name, value in flags.items() if value is not None}
    is_spectral = method == "spectral"
    title = "spectral clustering, which -k selects" if is_spectral else f"--method {method}"
    for name in options:
        if name not in _OPTIONS[method]:
            raise ValueError(f"--{name.replace('_', '-')} is not an option of {title}")
    if "objective" in options and options["objective"].endswith("_cut") != is_spectral:
        raise ValueError(f"--objective {options['objective']} is not an objective of {title}")
    if is_spectral and "n_clusters" not in options:
        raise ValueError("spectral clustering needs the number of clusters; pass it as -k")
    if options.pop("until_stable", False):
        if "n_iterations" in options:
            raise ValueError("--n-iterations and --until-stable contradict each other; pass one")
        options["n_iterations"] = None
    return options


def _resolutions(texts: list[str]) -> dict[str, float]:
    """Return the distinct resolutions by their spelling, which goes into the columns' names."""
    words = ",".join(texts).replace(",", " ").split()
    try:
        values = {float(word): word for word in words or [""]}
    except ValueError:
        raise ValueError(f"--resolution takes numbers, as in 0.5,1,2, not {texts[-1]!r}") from None
    return {word: check_non_negative("resolution", value) for value, word in values.items()}


def _communities(
    g: gg.Graph, method: str, resolutions: dict[str, float], options: dict[str, Any]
) -> dict[str, Array]:
    """Find and report the communities at each resolution. Return them by their column's name."""
    found = {}
    for word, resolution in resolutions.items():
        more = {"resolution": resolution} if "resolution" in _OPTIONS[method] else {}
        labels = getattr(gg, method)(g, progress=sys.stderr.isatty(), **options, **more)
        found["cluster" + f"_{word}" * (len(resolutions) > 1)] = labels
        sizes = np.sort(np.bincount(gg.to_numpy(labels)))[::-1]
        score = f"{gg.modularity(g, labels):.4f}"
        if resolution != 1 and options.get("objective") != "cpm":
            score += (
                f", or {gg.modularity(g, labels, resolution=resolution):.4f} at this resolution"
            )
        print(
            f"{method}{f' at resolution {word}' * bool(more)}: {len(sizes):,} communities of "
            f"{g.n_nodes:,} nodes\n  sizes:      {_listed(sizes)}\n  modularity: {score}"
        )
    return found


def _report_cuts(g: gg.Graph, labels: Array, output: Path | None) -> None:
    sizes = np.bincount(gg.to_numpy(labels))
    print(
        f"{f'wrote {output}: ' * bool(output)}{len(sizes):,} clusters of {g.n_nodes:,} nodes\n"
        f"  sizes:     {_listed(sizes)}\n"
        f"  cut:       {gg.cut(g, labels):g}; RatioCut {gg.ratio_cut(g, labels):g}, "
        f"NCut {gg.normalized_cut(g, labels):g}",
        file=sys.stderr if output else sys.stdout,
    )


def _listed(sizes: np.ndarray) -> str:
    return " ".join(map(str, sizes[:_SIZES_SHOWN])) + " ..." * (len(sizes) > _SIZES_SHOWN)


def _draw(g: gg.Graph, found: dict[str, Array], ax: Any) -> None:
    """Draw the graph once for each column, side by side and in the same layout."""
    from gpugraph.plot.drawing import default_positions

    if len(found) == 1 or g.n_nodes == 0:
        gg.plot.graph(g, next(iter(found.values())), ax=ax)
        return
    figure, columns = ax.figure, min(len(found), 3)
    rows = math.ceil(len(found) / columns)
    figure.clear()
    figure.set_size_inches(figure.get_size_inches() * (columns, rows))
    positions = default_positions(g)
    for place, (name, labels) in enumerate(found.items(), 1):
        panel = gg.plot.graph(
            g, labels, positions=positions, ax=figure.add_subplot(rows, columns, place)
        )
        panel.set_title(name.replace("cluster_", "Resolution "))
