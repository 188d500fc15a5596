"""The `gpugraph embed` command."""

import sys
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import gpugraph as gg
from gpugraph.cli import result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import NODE_FILES, GraphInput, GraphPath
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.cli.vector_files import read_vectors
from gpugraph.embedding.hope import SIMILARITIES


def _extend(g: gg.Graph, *, start: Any = None) -> Any:
    return gg.extend_embedding(g, *start)


_METHODS: dict[str, Callable[..., Any]] = {
    "node2vec": gg.node2vec,
    "deepwalk": gg.deepwalk,
    "line": gg.line,
    "graph_factorization": gg.graph_factorization,
    "eigenmaps": gg.laplacian_eigenmaps,
    "hope": gg.hope,
    "grarep": gg.grarep,
    "netmf": gg.netmf,
    "prone": gg.prone,
    "fastrp": gg.fastrp,
    "extend": _extend,
}
_SIMILARITY_HELP = f"The similarity matrix to factorise: {', '.join(SIMILARITIES)}."
_BETA_HELP = "The decay per step for --similarity katz. Default: half of its upper bound."
_EIGENPAIRS_HELP = "How many eigenpairs approximate the matrix: a number, 'auto' or 'exact'."


def _parameters(method: str) -> Mapping[str, Parameter]:
    return signature(_METHODS[method]).parameters


def _option(name: str, help: str, *flags: str) -> Any:
    """Return an option whose help also lists the methods that take `name`, with their defaults."""
    users: dict[Any, list[str]] = {}
    for method in _METHODS:
        if name in _parameters(method):
            users.setdefault(_parameters(method)[name].default, []).append(method)
    uses = (
        ", ".join(who) + ("" if value is None else f": {value}") for value, who in users.items()
    )
    return typer.Option(
        *flags, help=f"{help} ({'; '.join(uses)})", rich_help_panel="Methods' options"
    )


def _hope(g: gg.Graph, *, dim: int = 128, **options: Any) -> Any:
    """Return HOPE's source and target vectors side by side, with `dim` columns in all."""
    if dim < 2 or dim % 2:
        raise ValueError(f"hope's vectors have two equal halves, so --dim must be even, not {dim}")
    if dim > 2 * g.n_nodes:
        raise ValueError(f"hope gives at most {2 * g.n_nodes} dimensions, not {dim}; lower --dim")
    factors = gg.hope(g, dim=dim // 2, **options)
    with g.storage.backend.active():
        return g.storage.xp.concat([factors.source, factors.target], axis=1)


@command(on_workers=True)
def embed(
    given: GraphInput,
    graph: GraphPath,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help=f"The vectors: word2vec .txt, {NODE_FILES}."),
    ],
    method: Annotated[
        Literal[
            "node2vec",
            "deepwalk",
            "line",
            "graph_factorization",
            "eigenmaps",
            "hope",
            "grarep",
            "netmf",
            "prone",
            "fastrp",
            "extend",
        ],
        typer.Option(help="The embedding method. fastrp is the fastest, and extend needs --start."),
    ] = "node2vec",
    dim: Annotated[
        int | None,
        typer.Option(
            help="The number of dimensions. Default: that of --start, or 512 for fastrp, "
            "16 for eigenmaps and 128 for the others."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="The random seed. Default: 0 for eigenmaps, hope, grarep, netmf, prone and "
            "fastrp, and with --deterministic. Otherwise each run draws a new seed."
        ),
    ] = None,
    start: Annotated[
        Path | None, _option("start", "An earlier output of this command, to go on from.")
    ] = None,
    p: Annotated[float | None, _option("p", "The return parameter.", "--p", "-p")] = None,
    q: Annotated[float | None, _option("q", "The in-out parameter.", "--q", "-q")] = None,
    walks_per_node: Annotated[
        int | None, _option("walks_per_node", "The number of walks that start at each node.")
    ] = None,
    walk_length: Annotated[int | None, _option("walk_length", "Nodes per walk.")] = None,
    window: Annotated[
        int | None, _option("window", "The maximum number of steps from a node to its context.")
    ] = None,
    negatives: Annotated[
        int | None, _option("negatives", "The number of negative samples per window or edge.")
    ] = None,
    epochs: Annotated[int | None, _option("epochs", "Passes over the walks or edges.")] = None,
    learning_rate: Annotated[
        float | None, _option("learning_rate", "The initial learning rate, which decays towards 0.")
    ] = None,
    solver: Annotated[
        Literal["fused", "batched"] | None,
        _option("solver", "'fused' is the fast kernel, and 'batched' is plain array code."),
    ] = None,
    deterministic: Annotated[
        bool | None,
        _option(
            "deterministic",
            "Give the same vectors every run, as --seed does.",
            "--deterministic/--lock-free",
        ),
    ] = None,
    tol: Annotated[float | None, _option("tol", "The tolerance at which the solver stops.")] = None,
    max_iter: Annotated[int | None, _option("max_iter", "The eigensolver's step limit.")] = None,
    order: Annotated[
        str | None,
        _option("order", "line's proximity order (1, 2 or both), or grarep's longest walk."),
    ] = None,
    weight_decay: Annotated[float | None, _option("weight_decay", "The L2 penalty.")] = None,
    similarity: Annotated[str | None, _option("similarity", _SIMILARITY_HELP)] = None,
    beta: Annotated[float | None, _option("beta", _BETA_HELP)] = None,
    damping: Annotated[
        float | None, _option("alpha", "The damping factor of rooted_pagerank. Default: 0.85.")
    ] = None,
    eigenpairs: Annotated[str | None, _option("eigenpairs", _EIGENPAIRS_HELP)] = None,
    mu: Annotated[float | None, _option("mu", "The spectral filter's centre.")] = None,
    theta: Annotated[float | None, _option("theta", "The spectral filter's sharpness.")] = None,
    parts: Annotated[
        bool,
        typer.Option(
            "--parts",
            help="With --scheduler, let the workers write a folder of Parquet parts.",
        ),
    ] = False,
    plot: Annotated[Path | None, plot_option("the vectors, coloured by degree")] = None,
) -> None:
    """Compute an embedding vector for each node.

    A .txt output is written in word2vec's text format. The help of each method's
    option ends with the methods that take it, and their defaults.

    With node2vec, -p below 1 makes walks turn back more often, and -q below 1
    makes them move away more often. With hope, the first half of a vector
    describes the node as a source, and the second half as a target.

    When the graph has grown, --start keeps the vectors in their space. With
    --method extend, only the new nodes get vectors, and the others stay the same.
    """
    options = _options_for(
        method,
        dim=dim,
        seed=0 if seed is None and deterministic else seed,
        start=start,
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
        order=_number_or_word(order),
        weight_decay=weight_decay,
        similarity=similarity,
        beta=beta,
        alpha=damping,
        eigenpairs=_number_or_word(eigenpairs),
        mu=mu,
        theta=theta,
    )
    given.refuse_scheduler(f"--method {method}", method not in ("prone", "fastrp"))
    given.refuse_scheduler("--plot", plot)
    if parts:
        if given.scheduler is None:
            raise ValueError("--parts is written by workers; pass --scheduler")
        if output.exists():
            raise FileExistsError(f"{output} exists; remove it, or choose another folder")
        gg.distributed.write_result(
            output, _METHODS[method], given.read(graph, sys.stderr).graph, **options
        )
        print(f"wrote {output}", file=sys.stderr)
        return
    if eigenpairs == "exact":
        options["eigenpairs"] = None
    if start is not None:
        start.stat()
    elif method == "extend":
        raise ValueError("--method extend needs the earlier vectors; pass --start")
    g = given.load(graph, output, result_files.VECTOR_SUFFIXES, *filter(None, [start]))
    result_files.check_ids_fit(g, output)
    if start is not None:
        with g.storage.backend.active():
            options["start"] = _, earlier = read_vectors(g, start, given.encoding, given.decimal)
        print(f"  start:     vectors for {len(earlier):,} of the nodes", file=sys.stderr)
        if "dim" in _parameters(method):
            options.setdefault("dim", earlier.shape[1])
    vectors = (_hope if method == "hope" else _METHODS[method])(g, **options)
    result_files.write_vectors(g, vectors, output)
    size = f"{g.n_nodes:,} vectors of {vectors.shape[1]} dimensions"
    print(f"wrote {output}: {size}", file=sys.stderr)
    save_plot(
        plot, lambda ax: gg.plot.embedding(vectors, values=gg.degree(g), ax=ax).set_title("degree")
    )


def _number_or_word(text: str | None) -> int | str | None:
    return int(text) if text and text.isdecimal() else text


def _options_for(method: str, **flags: Any) -> dict[str, Any]:
    """Return the flags that were given as keyword arguments, and raise if the method lacks one."""
    options = {name: value for name, value in flags.items() if value is not None}
    for name in options:
        if name not in _parameters(method):
            others = " or ".join(other for other in _METHODS if name in _parameters(other))
            flag = "damping" if name == "alpha" else name.replace("_", "-")
            raise ValueError(f"{method} has no --{flag}; drop it, or use --method {others}")
    if "progress" in _parameters(method):
        options["progress"] = sys.stderr.isatty()
    return options
