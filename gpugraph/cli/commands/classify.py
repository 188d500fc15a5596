"""The `gpugraph classify` command."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import gpugraph as gg
from gpugraph.cli import result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import GraphInput, GraphPath, NodeOutput, check_output
from gpugraph.cli.models import with_flags
from gpugraph.cli.node_data import NodeFile
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.gnn.labels import Labels, parts
from gpugraph.graph.labels import NO_LABEL
from gpugraph.io.matrix_market import is_matrix_market, read_matrix
from gpugraph.io.table_files import TableFile, read_table_file

_MODELS = {"gcn": "GCN", "graphsage": "GraphSAGE", "sgc": "SGC"}
_FEATURES_HELP = (
    "The node features: a CSV or Parquet file with an id column and columns of numbers or "
    "categories, or a "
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
    output: NodeOutput,
    labels: Annotated[Path | None, typer.Option(help=_LABELS_HELP)] = None,
    model: Annotated[
        Literal["gcn", "graphsage", "sgc"] | None,
        typer.Option(help="The neural network to train. Default: gcn."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Write the trained network to this .npz file.")
    ] = None,
    load: Annotated[
        Path | None, typer.Option(help="Apply a saved network, instead of training one.")
    ] = None,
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
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give rare classes as much weight as common ones.")
    ] = False,
    plot: Annotated[Path | None, plot_option("the loss after each epoch")] = None,
) -> None:
    """Predict each node's label from the graph, node features and known labels.

    The labels file may have a column named split, which assigns each node to
    train, val, test or none. Without that column, all labels are used for
    training, unless --validation holds some out.

    gcn and sgc train on the whole graph at once. graphsage trains on batches of
    nodes with sampled neighbours.

    With --load, the graph may be a new one. --labels is then optional, and only
    measures the accuracy.
    """
    options: dict[str, Any] = {"hidden": hidden, "hops": hops, "fanout": fanout}
    options |= {"batch_size": batch_size, "dropout": dropout, "learning_rate": learning_rate}
    options |= {"weight_decay": weight_decay, "max_epochs": max_epochs, "patience": patience}
    if load is not None:
        scaling = None if scale == "auto" else scale
        others = {"model": model, "save": save, "validation": validation, "scale": scaling}
        _refuse_training(options | others | {"balanced": balanced or None})
        network = gg.gnn.load(load)
    elif labels is None:
        raise ValueError("pass --labels to train a network, or --load to apply a saved one")
    else:
        network = getattr(gg.gnn, _MODELS[model or "gcn"])(
            scale_features=None if scale == "none" else scale,
            class_weight="balanced" if balanced else None,
            random_state=seed,
            progress=sys.stderr.isatty(),
        )
        network = with_flags(network, "--model", model or "gcn", {}, **options)
    if validation is not None and not 0 <= validation < 1:
        raise ValueError(f"--validation must be at least 0 and below 1, not {validation:g}")
    if save is not None:
        check_output(save, [".npz"])
    g, x, y = _inputs(given, graph, features, labels, output, unknown, no_label)
    if load is None:
        network.fit(g, x, y, validation=validation, no_label=no_label)
        count = network.n_features_in_
        print(f"  features:  {count:,} columns, scaled by: {scale}", file=sys.stderr)
    chances = gg.to_numpy(network.predict_proba(g, x))
    predicted = network.classes_[chances.argmax(axis=1)]
    columns = {"label": predicted, "probability": chances.max(axis=1)}
    if y is not None:
        with g.storage.backend.active():
            truth = Labels.checked(g, y, x, no_label)
            columns["split"] = _parts_of_nodes(g, truth, validation, seed, is_trained=load is None)
        _report(predicted, truth, columns["split"], network.class_weight is not None)
    result_files.write_features(g, columns, output)
    print(
        f"wrote {output}: labels for {g.n_nodes:,} nodes, after {network.n_iter_} epochs",
        file=sys.stderr,
    )
    if save is not None:
        network.save(save)
        print(f"wrote {save}", file=sys.stderr)
    save_plot(plot, lambda ax: gg.plot.loss(network, ax=ax))


def _refuse_training(flags: dict[str, Any]) -> None:
    for name, value in flags.items():
        if value is not None:
            raise ValueError(f"--{name.replace('_', '-')} is for training; drop it, or drop --load")


def _inputs(
    given: GraphInput,
    graph: Path,
    features: Path,
    labels: Path | None,
    output: Path,
    unknown: str,
    no_label: str | None,
) -> tuple[gg.Graph, Any, Any]:
    """Read the graph, its features and any labels."""
    x, known = _read(given, features), None if labels is None else _read(given, labels)
    if not isinstance(known, TableFile | None):
        raise ValueError(f"{labels} is a matrix; --labels takes a table of ids and labels")
    g = given.load(graph, output, result_files.NODE_SUFFIXES, *filter(None, [features, labels]))
    drop, y, label_name = unknown == "drop" or given.largest_component, None, "label"
    with g.storage.backend.active():
        feature_file = NodeFile.of(g, x) if isinstance(x, TableFile) else None
        if feature_file is not None and unknown == "add" and not drop:
            attributes, g = result_files.input_attributes[g], feature_file.with_isolated(g)
            result_files.input_attributes[g] = attributes
        if known is not None:
            label_file = NodeFile.of(g, known)
            y, label_name = label_file.labels(g, no_label, drop), label_file.label_name()
        if feature_file is not None:
            x = feature_file.features(g, label_name, drop)
    return g, x, y


def _report(predicted: np.ndarray, truth: Labels, split: np.ndarray, by_class: bool) -> None:
    codes = gg.to_numpy(truth.codes)
    hits = predicted == truth.names[codes] if len(truth.names) else codes >= 0
    for part in ("train", "validation", "test"):
        if (mask := split == part).any():
            sizes, found = np.bincount(codes[mask]), np.bincount(codes[mask], hits[mask])
            mean = (
                f"; {np.mean(found[sizes > 0] / sizes[sizes > 0]):.1%} as the mean of the classes"
            )
            print(
                f"{part} accuracy: {hits[mask].mean():.1%} of {mask.sum():,} nodes{mean * by_class}"
            )
    if not np.isin(split, ["validation", "test"]).any():
        print("  to measure accuracy on held-out labels, pass --validation 0.2", file=sys.stderr)


def _read(given: GraphInput, path: Path) -> Any:
    if is_matrix_market(path, given.encoding):
        return read_matrix(path, given.encoding)
    return read_table_file(path, header=True, encoding=given.encoding, decimal=given.decimal)


def _parts_of_nodes(
    g: gg.Graph, truth: Labels, validation: float | None, seed: int, is_trained: bool
) -> np.ndarray:
    """Return the part of the split that each node is in: "train", "validation", "test" or ""."""
    split = np.full(g.n_nodes, "", "U10")
    if not is_trained:
        split[gg.to_numpy(truth.codes != NO_LABEL)] = "test"
        return split
    if truth.split is not None:
        split[gg.to_numpy(truth.split.test & (truth.codes != NO_LABEL))] = "test"
    train, held = map(gg.to_numpy, parts(g, truth, None, validation, seed))
    split[train], split[held] = "train", "validation"
    return split
