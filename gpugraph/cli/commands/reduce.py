"""The `gpugraph reduce` command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import typer

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.backend.files import open_output, output_format
from gpugraph.cli import result_files
from gpugraph.cli.app import command
from gpugraph.cli.graph_input import (
    Decimal,
    Device,
    Encoding,
    Memory,
    NoEscape,
    Threads,
    check_output,
)
from gpugraph.cli.models import with_flags
from gpugraph.cli.plots import plot_option, save_plot
from gpugraph.cli.sample_files import SampleFile, holds_arrays, read_arrays, samples_of_table
from gpugraph.cli.typed_columns import as_classes
from gpugraph.io.decimals import MISSING
from gpugraph.io.table_files import is_text, read_table_file
from gpugraph.io.text.formulas import escaping

_SUFFIXES = (*result_files.TABLE_SUFFIXES, ".npy")
_METHODS = {
    "pca": "PCA",
    "lda": "LDA",
    "mfa": "MFA",
    "lpp": "LPP",
    "npe": "NPE",
    "eigenmaps": "LaplacianEigenmaps",
    "isomap": "Isomap",
    "lle": "LocallyLinearEmbedding",
    "mds": "MDS",
    "tsne": "TSNE",
    "sne": "TSNE",
    "umap": "UMAP",
}
_PARAMETERS = {
    "neighbors": "n_neighbors",
    "pairs": "n_pairs",
    "landmarks": "n_landmarks",
    "epochs": "n_epochs",
}
_NAMES_SHOWN, _MOST_CLASSES_SHOWN = 8, 50
_OUTPUT_HELP = "The file to write: .parquet, .csv, .tsv or .npy."
_LABEL_HELP = "The column or array of classes. Default: the one named label, class or target."
_NEIGHBORS_HELP = "The number of neighbours of each sample. Default: 10; 5 for mfa; 15 for umap."
_PCA_HELP = "First keep this many principal components, or this share of the variance if below 1."
_RIDGE_HELP = "The ridge that stabilises the eigenproblem, as a share of the mean eigenvalue."


def _reading(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Reading the samples", show_default=False)


def _method(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="The method", show_default=False)


@command(
    n_components="dim",
    n_neighbors="neighbors",
    n_pairs="pairs",
    n_landmarks="landmarks",
    n_epochs="epochs",
)
def reduce(
    samples: Annotated[
        Path, typer.Argument(help="A CSV, TSV, Parquet, .npy or .npz file with one sample per row.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help=_OUTPUT_HELP)],
    method: Annotated[
        Literal[
            "pca",
            "lda",
            "mfa",
            "lpp",
            "npe",
            "eigenmaps",
            "isomap",
            "mds",
            "lle",
            "tsne",
            "sne",
            "umap",
        ],
        typer.Option(help="The method. lda and mfa need the class of each sample."),
    ] = "pca",
    dim: Annotated[
        int | None,
        typer.Option(
            help="The number of output dimensions. The default is 2, but lda and mfa give one "
            "fewer than the number of classes (mfa at least 2). With --form tensor, this is the "
            "size of each mode, which is at most 8 by default, or for lda and mfa follows the data."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed for all random choices.")] = 0,
    label: Annotated[str | None, _reading(_LABEL_HELP)] = None,
    keep: Annotated[
        list[str] | None, _reading("A non-feature column to copy to the output. May be repeated.")
    ] = None,
    header: Annotated[bool | None, _reading("Whether the first row names the columns.")] = None,
    totals: Annotated[bool | None, _reading("Whether to skip the last row as totals.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    array: Annotated[str | None, _reading("Which array of an .npz holds the samples.")] = None,
    standardize: Annotated[bool, _reading("Scale each feature to a variance of 1.")] = False,
    form: Annotated[
        Literal["direct", "linear", "kernel", "tensor"] | None,
        _method("The kind of map that pca, lda, mfa, lpp or npe learns. Default: linear."),
    ] = None,
    neighbors: Annotated[int | None, _method(_NEIGHBORS_HELP)] = None,
    metric: Annotated[
        Literal["euclidean", "manhattan", "cosine", "correlation", "precomputed"] | None,
        _method("The distance between samples. Default: euclidean."),
    ] = None,
    exact: Annotated[
        bool | None,
        _method("Whether to find neighbours exactly. Default: yes, but umap chooses by size."),
    ] = None,
    pairs: Annotated[
        int | None, _method("How many closest pairs between each class and the others mfa uses.")
    ] = None,
    kernel: Annotated[
        Literal["gaussian", "linear", "polynomial", "precomputed"] | None,
        _method("The kernel function for --form kernel. Default: gaussian."),
    ] = None,
    gamma: Annotated[float | None, _method("The gamma of a gaussian or polynomial kernel.")] = None,
    degree: Annotated[int | None, _method("The polynomial kernel's degree. Default: 3.")] = None,
    landmarks: Annotated[
        int | None, _method("Approximate isomap, mds or a kernel with this many random samples.")
    ] = None,
    pca: Annotated[float | None, _method(_PCA_HELP)] = None,
    regularization: Annotated[float | None, _method(_RIDGE_HELP)] = None,
    perplexity: Annotated[float | None, _method("The perplexity of tsne. Default: 30.")] = None,
    min_dist: Annotated[float | None, _method("How close umap packs points. Default: 0.1.")] = None,
    epochs: Annotated[int | None, _method("The epochs of umap. Default: 200 or 500.")] = None,
    tol: Annotated[float | None, _method("The tolerance of the direct and tensor forms.")] = None,
    max_iter: Annotated[int | None, _method("The maximum number of iterations.")] = None,
    plot: Annotated[Path | None, plot_option("the first two outputs, coloured by label")] = None,
    device: Device = None,
    threads: Threads = None,
    memory: Memory = None,
    no_escape: NoEscape = False,
) -> None:
    """Reduce a table or an array of samples to a few dimensions."""
    if form != "kernel" and (
        kernel or gamma or degree or (landmarks and method not in ("isomap", "mds"))
    ):
        raise ValueError("--kernel, --gamma, --degree and --landmarks need --form kernel")
    model = with_flags(
        getattr(gg.manifold, _METHODS[method])(),
        "--method",
        method,
        _PARAMETERS,
        form=form,
        neighbors=neighbors,
        metric=metric,
        exact=exact,
        min_dist=min_dist,
        epochs=epochs,
        pairs=pairs,
        kernel=kernel,
        gamma=gamma,
        degree=degree,
        landmarks=landmarks,
        pca=int(pca) if pca is not None and pca >= 1 and pca.is_integer() else pca,
        regularization=regularization,
        perplexity=perplexity,
        tol=tol,
        max_iter=max_iter,
    )
    if method == "sne":
        model.set_params(kernel="gaussian")
    check_output(output, _SUFFIXES, samples)
    model.set_params(
        device=backend_named(device).name, random_state=seed, progress=sys.stderr.isatty()
    )
    with gg.config(threads=threads, memory=memory):
        if holds_arrays(samples):
            given = read_arrays(samples, array, label, keep or [])
        elif array is not None:
            raise ValueError(f"--array is for an .npz file, and {samples} is a table")
        else:
            file = read_table_file(samples, header=header, encoding=encoding, decimal=decimal)
            given = samples_of_table(file, label, keep or [])
            if totals is None and file.format != "Parquet" and _ends_in_totals(given.features):
                raise file.fault(
                    len(given.features) - 1,
                    "this last row is the sum of the others; pass --totals to skip it, or "
                    "--no-totals if it is a sample",
                )
        if totals:
            given = replace(given, features=given.features[:-1], kept=given.kept[:-1])
        _describe(samples, given)
        x = _standardized(given.features) if standardize else given.features
        if dim is None and method == "pca" and form != "tensor":
            dim = max(1, min(2, x[:1].size, len(x) - 1))
        classes = _classes(samples, given, method) if method in ("lda", "mfa") else None
        embedding = gg.to_numpy(model.set_params(n_components=dim).fit_transform(x, classes))
    with escaping(not no_escape):
        _write(given.kept, embedding, output)
    print(
        f"wrote {output}: {len(x):,} samples in {embedding.shape[1]:,} dimensions", file=sys.stderr
    )
    save_plot(plot, lambda ax: gg.plot.embedding(embedding[:, :2], **_colouring(given), ax=ax))


def _ends_in_totals(values: np.ndarray) -> bool:
    """Return whether the last row is the sum of the others, within 0.1% in every column."""
    if len(values) < 4 or not values[-1].any():
        return False
    return all(np.isclose(column[:-1].sum(), column[-1], 1e-3, 0) for column in values.T)


def _labels(given: SampleFile) -> Any:
    """Return the class of each sample, with nulls for cells such as "NA"."""
    column = given.kept.column(given.label)
    words = column.unique().drop_null().to_pylist() if is_text(column) else []
    return as_classes(column, [word for word in words if word.lower() in MISSING])


def _colouring(given: SampleFile) -> dict[str, Any]:
    """Return the keyword that colours the plot by the label column, if there is one.

    A numeric column with many distinct values is shown on a continuous scale, and not as classes.
    """
    if given.label is None:
        return {}
    labels = _labels(given)
    is_numeric = pa.types.is_integer(labels.type) or pa.types.is_floating(labels.type)
    if is_numeric and len(labels.unique()) > _MOST_CLASSES_SHOWN:
        return {"values": labels.to_numpy()}
    return {"labels": labels.cast(pa.string())}


def _describe(path: Path, given: SampleFile) -> None:
    count, *shape = given.features.shape
    lines = [f"{path}: {given.format}, {count:,} samples of {' x '.join(map(str, shape))} features"]
    if given.remark:
        lines.append(f"  columns:   {given.remark}")
    if names := given.kept.column_names:
        shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + ", ..." * (len(names) > _NAMES_SHOWN)
        lines.append(f"  not used as features: {shown}")
    print(*lines, sep="\n", file=sys.stderr)


def _standardized(x: np.ndarray) -> np.ndarray:
    from sklearn.preprocessing import StandardScaler

    return StandardScaler().fit_transform(x.reshape(len(x), -1)).reshape(x.shape)


def _classes(path: Path, given: SampleFile, method: str) -> Any:
    if given.label is None:
        raise ValueError(
            f"{method} needs each sample's class; name the column or array of {path} that holds "
            "the classes with --label"
        )
    labels = _labels(given)
    if (row := labels.is_null(nan_is_null=True).index(True).as_py()) >= 0:
        raise ValueError(f"{path}: sample {row + 1:,} has no class; label it or remove it")
    return labels


def _write(kept: Any, embedding: np.ndarray, output: Path) -> None:
    if output_format(output, _SUFFIXES) == ".npy":
        with open_output(output) as stream:
            np.save(stream, embedding)
    elif taken := [
        f"dim_{k}" for k in range(embedding.shape[1]) if f"dim_{k}" in kept.column_names
    ]:
        raise ValueError(f"the column {taken[0]!r} has the name of an output; rename it")
    else:
        result_files.write_parts(result_files.vector_parts(kept, embedding), output, kept)
