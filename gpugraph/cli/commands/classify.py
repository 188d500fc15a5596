"""The `gpugraph classify` command."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import typer

import gpugraph as gg
from gpugraph.cli import result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import GraphInput, GraphPath, TableOutput
from gpugraph.cli.models import with_flags
from gpugraph.cli.node_data import NodeFile
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.gnn.labels import Labels, parts
from gpugraph.graph.labels import NO_LABEL
from gpugraph.io.matrix_market import is_matrix_market, read_matrix
from gpugraph.io.table_files import TableFile, read_table_file
from gpugraph.io.text.writer import node_keys

_MODELS = {"gcn": "GCN", "graphsage": "GraphSAGE", "sgc": "SGC"}
_FEATURES_HELP = (
    "The node features: a CSV or Parquet file with an id column and columns of numbers, or a "
    "Matrix Market file with one row per node, in the order of the sorted ids."
)
_LABELS_HELP = "The known labels: a CSV or Parquet file with an id column and a label column."


def _model(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="The model")


@command()
def classify(
    given: GraphInput,
    graph: GraphPath,
    features: Annotated[Path, typer.Option(help=_FEATURES_HELP)],
    labels: Annotated[Path, typer.Option(help=_LABELS_HELP)],
    output: TableOutput,
    model: Annotated[
        Literal["gcn", "graphsage", "sgc"], typer.Option(help="The neural network to train.")
    ] = "gcn",
    validation: Annotated[
        float | None,
        typer.Option(help="The share of the labels to hold out for early stopping, such as 0.2."),
    ] = None,
    scale: Annotated[
        Literal["auto", "rows", "columns", "none"],
        typer.Option(help="How to scale the features. 'auto' removes the effect of their units."),
    ] = "auto",
    unknown: Annotated[
        Literal["refuse", "add", "drop"],
        typer.Option(help="What to do with ids that the graph lacks. 'add' adds isolated nodes."),
    ] = "refuse",
    no_label: Annotated[
        str | None, typer.Option(help="The value that marks a missing label, such as -1 or NA.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed for splitting and training.")] = 0,
    hidden: Annotated[list[int] | None, _model("A hidden layer's width. May be repeated.")] = None,
    hops: Annotated[int | None, _model("How many hops sgc smooths the features over.")] = None,
    fanout: Annotated[int | None, _model("How many neighbours graphsage samples per node.")] = None,
    batch_size: Annotated[int | None, _model("The number of nodes per graphsage batch.")] = None,
    dropout: Annotated[float | None, _model("The share of inputs dropped in training.")] = None,
    learning_rate: Annotated[float | None, _model("The learning rate of Adam.")] = None,
    weight_decay: Annotated[float | None, _model("The strength of the L2 penalty.")] = None,
    max_epochs: Annotated[int | None, _model("The maximum number of training epochs.")] = None,
    patience: Annotated[int | None, _model("Stop after this many epochs with no progress.")] = None,
    plot: Annotated[Path | None, plot_option("the loss after each epoch")] = None,
) -> None:
    """Predict each node's label from the graph, node features and known labels.

    The labels file may have a column named split, which assigns each node to
    train, val, test or none. Without that column, all labels are used for
    training, unless --validation holds some out.

    gcn and sgc train on the whole graph at once. graphsage trains on batches of
    nodes with sampled neighbours.
    """
    network = with_flags(
        getattr(gg.gnn, _MODELS[model])(progress=sys.stderr.isatty()),
        "--model",
        model,
        {},
        hidden=hidden,
        hops=hops,
        fanout=fanout,
        batch_size=batch_size,
        dropout=dropout,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        max_epochs=max_epochs,
        patience=patience,
    )
    if validation is not None and not 0 <= validation < 1:
        raise ValueError(f"--validation must be at least 0 and below 1, not {validation:g}")
    x, known = (_read(given, path) for path in (features, labels))
    if not isinstance(known, TableFile):
        raise ValueError(f"{labels} is a matrix; --labels takes a table of ids and labels")
    g = given.load(graph, output, result_files.TABLE_SUFFIXES, features, labels)
    drop = unknown == "drop" or given.largest_component
    with g.storage.backend.active():
        feature_file = NodeFile.of(g, x) if isinstance(x, TableFile) else None
        if feature_file is not None and unknown == "add" and not drop:
            g = feature_file.with_isolated(g)
        label_file = NodeFile.of(g, known)
        y = label_file.labels(g, no_label, drop)
        if feature_file is not None:
            x = feature_file.features(g, label_file.label_name(), drop)
    network.set_params(scale_features=None if scale == "none" else scale, random_state=seed)
    network.fit(g, x, y, validation=validation, no_label=no_label)
    print(f"  features:  {network.n_features_in_:,} columns, scaled by: {scale}", file=sys.stderr)
    with g.storage.backend.active():
        truth = Labels.checked(g, y, x, no_label)
        split = _parts_of_nodes(g, truth, validation, seed)
    chances = gg.to_numpy(network.predict_proba(g, x))
    predicted = network.classes_[chances.argmax(axis=1)]
    _write(g, predicted, chances.max(axis=1), split, output)
    hits = predicted == truth.names[gg.to_numpy(truth.codes)]
    for part in ("train", "validation", "test"):
        if (mask := split == part).any():
            print(f"{part} accuracy: {hits[mask].mean():.1%} of {mask.sum():,} nodes")
    if not np.isin(split, ["validation", "test"]).any():
        print("  to measure accuracy on held-out labels, pass --validation 0.2", file=sys.stderr)
    print(
        f"wrote {output}: labels for {g.n_nodes:,} nodes, after {network.n_iter_} epochs",
        file=sys.stderr,
    )
    save_plot(plot, lambda ax: gg.plot.loss(network, ax=ax))


def _read(given: GraphInput, path: Path) -> Any:
    if is_matrix_market(path, given.encoding):
        return read_matrix(path, given.encoding)
    return read_table_file(path, header=True, encoding=given.encoding, decimal=given.decimal)


def _parts_of_nodes(g: gg.Graph, truth: Labels, validation: float | None, seed: int) -> np.ndarray:
    """Return the part of the split that each node is in: "train", "validation", "test" or ""."""
    split = np.full(g.n_nodes, "", "U10")
    if truth.split is not None:
        split[gg.to_numpy(truth.split.test & (truth.codes != NO_LABEL))] = "test"
    train, held = map(gg.to_numpy, parts(g, truth, None, validation, seed))
    split[train], split[held] = "train", "validation"
    return split


def _write(
    g: gg.Graph, labels: np.ndarray, chances: np.ndarray, split: np.ndarray, output: Path
) -> None:
    table = node_keys(g)
    for name, values in {"label": labels, "probability": chances, "split": split}.items():
        table = table.append_column(name, pa.array(values))
    result_files.write_parts([table], output)
