"""The flags that the commands share, which say how to read a graph and where to compute."""

import inspect
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

import typer

from gpugraph.backend import config
from gpugraph.backend.files import output_format
from gpugraph.cli.id_slips import likely_slip
from gpugraph.cli.result_files import input_attributes
from gpugraph.distributed import read as split
from gpugraph.graph import Graph
from gpugraph.graph.sides import SidedIndex, ends_of
from gpugraph.io.attributed.parsing import format_of
from gpugraph.io.edges.table import Column, Request
from gpugraph.io.read import Reading, read_and_report
from gpugraph.io.text.formulas import escaping
from gpugraph.paths import largest_component

GRAPH_HELP = (
    "The graph: an edge list or matrix (text or Parquet), Matrix Market, GraphML, GEXF, GML, or a "
    ".arrow file."
)
GraphPath = Annotated[Path, typer.Argument(help=GRAPH_HELP, show_default=False)]
_TABLE_HELP = "The file to write: .parquet, .csv or .tsv."
TableOutput = Annotated[Path, typer.Option("--output", "-o", help=_TABLE_HELP)]
NODE_FILES = "a .parquet, .csv or .tsv table, or the graph with them as .graphml, .gexf or .gml"
NodeOutput = Annotated[Path, typer.Option("--output", "-o", help=f"The results: {NODE_FILES}.")]


def _reading(*names: str, help: str, metavar: str | None = None) -> Any:
    panel = "Reading the graph"
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def _machine(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Machine", show_default=False)


_DEVICE_HELP = "Where to compute: cpu, cuda or cuda:N. Default: GPUGRAPH_DEVICE if set, else cpu."
Device = Annotated[str | None, _machine(_DEVICE_HELP)]
Threads = Annotated[int | None, _machine("The number of CPU threads. Default: one per core.")]
Memory = Annotated[str | None, _machine("Memory to use, such as 8GB. Default: all free memory.")]
Encoding = Annotated[
    str | None, _reading(help="The encoding of text files, such as utf-16. Default: UTF-8.")
]
Decimal = Annotated[
    Literal[".", ","] | None, _reading(help="The decimal mark. Default: inferred from the numbers.")
]
_NO_ESCAPE_HELP = "In CSV and TSV output, do not put a ' before text that looks like a formula."
NoEscape = Annotated[bool, typer.Option("--no-escape", help=_NO_ESCAPE_HELP)]


@dataclass(frozen=True)
class GraphInput:
    """The values of the flags that all commands which read a graph share, one field for each."""

    directed: Annotated[
        bool | None,
        _reading(
            "--directed/--undirected",
            help="Whether edges have a direction. Default: as the file declares, else undirected.",
        ),
    ] = None
    bipartite: Annotated[
        bool | None,
        _reading(help="Whether sources and targets are different nodes, such as users and items."),
    ] = None
    weight: Annotated[
        str | None,
        _reading(help="The column of weights, by name or by position from 1.", metavar="COLUMN"),
    ] = None
    no_weight: Annotated[bool, _reading("--no-weight", help="Ignore any weights.")] = False
    source: Annotated[str | None, _reading(help="The source column.", metavar="COLUMN")] = None
    target: Annotated[str | None, _reading(help="The target column.", metavar="COLUMN")] = None
    header: Annotated[bool | None, _reading(help="Whether the first row names the columns.")] = None
    separator: Annotated[
        str | None, _reading(help=r"The column separator. Write '\t' for a tab.", metavar="CHAR")
    ] = None
    comments: Annotated[bool | None, _reading(help="Whether # and % start comment lines.")] = None
    encoding: Encoding = None
    decimal: Decimal = None
    duplicates: Annotated[
        str | None, _reading(help="How to merge repeated edges: sum, mean, min, max or count.")
    ] = None
    largest_component: Annotated[
        bool, _reading("--largest-component", help="Keep only the largest (weak) component.")
    ] = False
    device: Device = None
    dtype: Annotated[
        str | None, _machine("The type of weights and features: float64 (default) or float32.")
    ] = None
    threads: Threads = None
    memory: Memory = None
    scheduler: Annotated[
        str | None,
        _machine(
            "Split the graph over the workers of the Dask scheduler at this address. Pass 'local' "
            "to start workers on this machine. The graph may then be a folder of files. Only "
            "info, features, spectrum, cluster, embed and links support this."
        ),
    ] = None
    no_escape: NoEscape = False

    def refuse_scheduler(self, job: str, wanted: object = True) -> None:
        """Raise if `wanted` is true and `--scheduler` was given, as `job` needs a local graph."""
        if wanted and self.scheduler is not None:
            raise ValueError(f"{job} needs a local graph; leave out --scheduler")

    def load(
        self, path: Path, output: Path | None, suffixes: Collection[str], *other_inputs: Path
    ) -> Graph:
        """Check that `output` can be written, and then read the graph."""
        self.check_output(path, output, suffixes, *other_inputs)
        self.refuse_scheduler("writing a graph", output and format_of(output))
        reading = self.read(path, sys.stderr)
        input_attributes[reading.graph] = reading.node_data
        return reading.graph

    def check_output(
        self, path: Path, output: Path | None, suffixes: Collection[str], *other_inputs: Path
    ) -> None:
        if output is not None:
            parts = [path] if self.scheduler is None else split.part_files(path)
            check_output(output, suffixes, *parts, *other_inputs)

    def read(self, path: Path, report: TextIO, time: str | None = None) -> Reading:
        """Read the graph and any column `time`, and describe how it was read to `report`."""
        if self.no_weight and self.weight is not None:
            raise ValueError("--weight and --no-weight contradict each other; pass one")
        request = Request(
            _column(self.source),
            _column(self.target),
            False if self.no_weight else _column(self.weight),
            self.header,
            "\t" if self.separator == r"\t" else self.separator,
            self.comments,
            self.encoding,
            self.decimal,
            self.bipartite,
            _column(time),
        )
        options: dict[str, Any] = {
            name: getattr(self, name) for name in ("directed", "duplicates", "dtype", "device")
        }
        if self.scheduler is None:
            reading = read_and_report(path, request, progress=sys.stderr.isatty(), **options)
        else:
            self.refuse_scheduler("--largest-component", self.largest_component)
            reading = split.read_and_report(path, self.scheduler, request, **options)
        print(_describe(path, reading, self.duplicates), file=report)
        if not self.largest_component:
            return reading
        g = largest_component(reading.graph)
        kept = f"the largest component, with {g.n_nodes:,} nodes and {g.n_edges:,} edges"
        print(f"  kept:      {kept}", file=report)
        return replace(reading, graph=g)


def check_output(output: Path, suffixes: Collection[str], *inputs: Path) -> None:
    """Raise if `output` lacks one of the suffixes, cannot be created, or is one of the inputs."""
    output_format(output, suffixes)
    if output.exists() and any(map(output.samefile, inputs)):
        raise ValueError(f"{output} is the input file; choose another output")


def check_lengths(g: Graph, lengths: bool) -> None:
    """Raise if `--lengths` was given for a graph without weights."""
    if lengths and not g.weighted:
        raise ValueError("--lengths needs weights, but none were read; name a column with --weight")


def _column(text: str | None) -> Column | None:
    return int(text) if text is not None and text.isdecimal() else text


def with_graph_input(command: Callable[..., None], on_workers: bool) -> Callable[..., None]:
    """Wrap `command` so that Typer sees the fields of `GraphInput` as its parameters.

    The wrapper collects those flags into a `GraphInput`, and passes that as the first argument.
    """
    shared = dict(inspect.signature(GraphInput).parameters)
    own = list(inspect.signature(command).parameters.values())[1:]
    for parameter in own:  # a command's own flag overrides the shared flag of the same name
        shared.pop(parameter.name, None)

    def run(**arguments: Any) -> None:
        given = GraphInput(**{name: arguments.pop(name) for name in shared})
        given.refuse_scheduler(f"gpugraph {command.__name__}", not on_workers)
        with config(threads=given.threads, memory=given.memory), escaping(not given.no_escape):
            command(given, **arguments)

    parameters = [*own, *shared.values()]
    vars(run).update(__signature__=inspect.Signature(parameters))
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run


def _describe(path: Path, reading: Reading, duplicates: str | None) -> str:
    """Return the lines that tell the user how the file was read."""
    g, tally = reading.graph, reading.tally
    weights = f"from {reading.weight_from}" if reading.weight_from else "none"
    if g.weighted and (duplicates == "count" or not reading.weight_from):
        weights = "the number of rows of each edge"
    merged = f"{tally.rows - tally.edges:,} merged"
    if tally.mirrored:
        merged += f" ({tally.mirrored:,} of them listed in the opposite direction)"
    shape = f"direction: {'directed' if g.directed else 'undirected'}"
    kinds = ["string" if index.is_text else "integer" for index, _ in ends_of(g.storage.index)]
    nodes, loops = f"{g.n_nodes:,} nodes with {kinds[0]} ids", f" ({tally.loops:,} self-loops)"
    if isinstance(sides := g.storage.index, SidedIndex):
        shape, loops = "sides:     two", ""
        nodes = (
            f"{sides.left.count:,} left nodes with {kinds[0]} ids, "
            f"{sides.right.count:,} right nodes with {kinds[1]} ids"
        )
    return (
        f"{path}: {reading.format}, edges from {reading.ends_from}\n"
        f"  {shape}, {reading.direction_from}\n"
        f"  weights:   {weights}\n"
        f"  rows:      {tally.rows:,} read, {merged}\n"
        f"  graph:     {nodes}, {g.n_edges:,} edges{loops}, on {g.storage.place}"
    ) + (f"\n  ids:       {slip}" if (slip := likely_slip(g)) else "")
