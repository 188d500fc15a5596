"""The `gpugraph compare` command."""

import io
import sys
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
from gpugraph.cli.cross_validation import nested_accuracies
from gpugraph.cli.graph_input import Device, Encoding, Memory, Threads, check_output
from gpugraph.cli.models import with_flags

_KERNELS = {
    "wl": "WeisfeilerLehmanKernel",
    "shortest-path": "ShortestPathKernel",
    "graphlet": "GraphletKernel",
    "random-walk": "RandomWalkKernel",
    "bag": "BagOfNodes",
}
_PARAMETERS = {"rounds": "n_iter", "labels": "with_labels", "bag_of": "features"}
_GRAM_SUFFIXES = (".npy", *result_files.TABLE_SUFFIXES)
_FEATURE_SUFFIXES = (".npz", *result_files.TABLE_SUFFIXES)
_FEWEST_IN_A_CLASS = 4  # enough for two outer folds, each with two inner folds


def _kernel(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="The kernel", show_default=False)


@command(n_iter="rounds")
def compare(
    folder: Annotated[Path, typer.Argument(help="A folder of graphs in the TU format.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write: .npy, .parquet, .csv or .tsv."),
    ] = None,
    kernel: Annotated[
        Literal["wl", "shortest-path", "graphlet", "random-walk", "bag"],
        typer.Option(help="The graph kernel. wl is the Weisfeiler-Lehman subtree kernel."),
    ] = "wl",
    features: Annotated[
        bool, typer.Option("--features", help="Write the features instead of the Gram matrix.")
    ] = False,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Print an SVM's accuracy by nested cross-validation.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed for the folds.")] = 0,
    normalize: Annotated[
        bool, _kernel("--normalize", help="Scale each graph's feature vector to unit length.")
    ] = False,
    labels: Annotated[
        bool | None, _kernel(help="Use node labels. Default: yes, except for random-walk.")
    ] = None,
    rounds: Annotated[
        int | None,
        _kernel(help="The number of wl rounds. Default: 5, but --evaluate tries 0 to 5."),
    ] = None,
    size: Annotated[int | None, _kernel(help="Nodes per graphlet: 3, 4 (default) or 5.")] = None,
    decay: Annotated[
        float | None, _kernel(help="The decay per step of random-walk. Default: 1/4 of its bound.")
    ] = None,
    bag_of: Annotated[
        Literal["labels", "attributes", "degree", "triangles", "clustering", "core_number"] | None,
        _kernel(help="The node property that bag counts. Default: labels if present, else degree."),
    ] = None,
    bin_width: Annotated[float | None, _kernel(help="The width of bag's histogram bins.")] = None,
    device: Device = None,
    threads: Threads = None,
    encoding: Encoding = None,
    memory: Memory = None,
) -> None:
    """Compare whole graphs with a graph kernel.

    By default, -o writes the Gram matrix, which holds the kernel value of every
    pair of graphs. With --features it writes the sparse feature matrix, as a
    table or as SciPy's .npz instead of .npy.

    --evaluate measures how well the kernel classifies the graphs. It always
    normalises the kernel.
    """
    if output is None and (features or not evaluate):
        raise ValueError("name a file to write with -o" + ", or pass --evaluate" * (not evaluate))
    flags = {"labels": labels, "rounds": rounds, "size": size, "decay": decay, "bag_of": bag_of}
    model = getattr(gg.compare, _KERNELS[kernel])(normalize=normalize, progress=sys.stderr.isatty())
    with_flags(model, "--kernel", kernel, _PARAMETERS, **flags, bin_width=bin_width)
    if output is not None:
        check_output(output, _FEATURE_SUFFIXES if features else _GRAM_SUFFIXES)
    with gg.config(threads=threads, memory=memory):
        batch, targets = gg.read_tu(folder, encoding=encoding, device=backend_named(device).name)
        _describe(folder, batch, labels)
        classes = _classes(folder, targets) if evaluate else None
        if output is not None:
            model.set_params(output="features" if features else "gram")
            result = model.fit_transform(batch)
            (_write_features if features else _write_gram)(result, output)
            what = "features" if features else "graphs"
            print(
                f"wrote {output}: {len(batch):,} graphs by {result.shape[1]:,} {what}",
                file=sys.stderr,
            )
        if classes is not None:
            tried = [{"n_iter": n} for n in range(6)] if kernel == "wl" and rounds is None else [{}]
            _evaluate(model.set_params(normalize=True, output="gram"), tried, batch, classes, seed)


def _describe(folder: Path, batch: gg.GraphBatch, wants_labels: bool | None) -> None:
    labelled = batch.blocks.labels is not None
    if wants_labels and not labelled:
        raise ValueError(f"--labels needs a file NAME_node_labels.txt, and {folder} has none")
    print(
        f"{folder}: {len(batch):,} graphs, {batch.n_nodes:,} nodes "
        f"{'with' if labelled else 'without'} labels, {batch.n_edges:,} edges, on {batch.device}",
        file=sys.stderr,
    )


def _classes(folder: Path, targets: np.ndarray | None) -> np.ndarray:
    """Return the class of each graph as a number from 0, and raise if they cannot be evaluated."""
    if targets is None or targets.ndim > 1 or (targets.dtype.kind == "f" and (targets % 1).any()):
        raise ValueError(
            f"--evaluate needs a class for each graph, in {folder}'s NAME_graph_labels.txt"
        )
    names, classes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
    if len(names) < 2 or sizes.min() < _FEWEST_IN_A_CLASS:
        raise ValueError(
            f"--evaluate needs at least two classes with {_FEWEST_IN_A_CLASS} or more graphs each; "
            f"the class {names[sizes.argmin()]} has {sizes.min():,} of the {len(targets):,}"
        )
    return classes


def _evaluate(
    model: Any, tried: list[dict[str, int]], batch: gg.GraphBatch, classes: np.ndarray, seed: int
) -> None:
    """Print an SVM's accuracy. The inner folds choose among the kernel settings in `tried`."""
    sizes = np.bincount(classes)
    folds = min(10, int(sizes.min()) // 2)
    backend_named("cpu").require_memory(
        8 * len(batch) ** 2 * (len(tried) + 2),
        f"an SVM on {len(batch):,} graphs",
        "write the features with --features, and train a linear model on them",
    )
    grams = [gg.to_numpy(model.set_params(**each).fit_transform(batch)) for each in tried]
    scores = nested_accuracies(grams, classes, folds, seed)
    print(
        f"accuracy: {scores.mean():.1f}% +- {scores.std():.1f} over {folds} folds; "
        f"always guessing the largest class gives {100 * sizes.max() / len(classes):.1f}%"
    )


def _write_gram(gram: Any, output: Path) -> None:
    if output_format(output, _GRAM_SUFFIXES) == ".npy":
        with open_output(output) as stream:
            np.save(stream, gg.to_numpy(gram))
        return
    numbers = pa.table({"graph": np.arange(1, gram.shape[0] + 1)})
    names = ["graph", *map(str, numbers["graph"].to_pylist())]
    parts = (part.rename_columns(names) for part in result_files.vector_parts(numbers, gram))
    result_files.write_parts(parts, output)


def _write_features(matrix: Any, output: Path) -> None:
    from scipy import sparse

    arrays = tuple(map(gg.to_numpy, (matrix.data, matrix.indices, matrix.indptr)))
    rows = sparse.csr_array(arrays, shape=matrix.shape)
    if output_format(output, _FEATURE_SUFFIXES) == ".npz":
        archive = io.BytesIO()  # the zip writer needs a stream that can seek
        sparse.save_npz(archive, rows, compressed=False)
        with open_output(output) as stream:
            stream.write(archive.getbuffer())
        return
    cells = rows.tocoo()
    table = pa.table({"graph": cells.row + 1, "feature": cells.col, "value": cells.data})
    result_files.write_parts([table], output)
