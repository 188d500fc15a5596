"""Reading collections of graphs in the TU format (Morris et al., 2020), a folder of text files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpugraph.backend import backend_named
from gpugraph.backend.files import as_path, naming
from gpugraph.graph import GraphBatch
from gpugraph.io.decimals import NUMBER
from gpugraph.io.table_files import TableFile, tabs_matter, text_table
from gpugraph.io.text.head import Head
from gpugraph.io.text.header import Header
from gpugraph.io.text.reader import open_text
from gpugraph.io.text.separators import find_separator

_EDGES = "_A.txt"


class _File:
    """One file of a TU data set.

    A row's position says which node or graph it describes, so no line is skipped as a header, a
    title or a comment.
    """

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.table = path, TableFile(path, pa.table({}), False, "", lambda row: "line 1")
        with naming(path), open_text(path, encoding) as text:
            if first := next((line for line in text.lines() if line[1].strip()), None):
                head = Head(find_separator([first[1]], tabs_matter), [], [], [first])
                header = Header(head, [""] * len(head.rows()[0]), [])
                self.table = text_table(path, text, header, None)
        self.cells = self.table.columns.columns
        while self.cells and pc.all(pc.equal(self.cells[-1], ""), min_count=0).as_py():
            self.cells.pop()  # a separator at the end of each line leaves an empty column

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def fault(self, row: int, problem: str) -> ValueError:
        if len(self) == 0:
            return ValueError(f"{self.path}: {problem}")
        return self.table.fault(min(row, len(self) - 1), problem)

    def refuse_any(self, faulty: np.ndarray, problem: Any) -> None:
        """Raise an error at the first row that `faulty` marks, with the message `problem(row)`."""
        if faulty.any():
            row = int(faulty.argmax())
            raise self.fault(row, problem(row))

    def numbers(self) -> np.ndarray:
        return self.table.numbers(range(len(self.cells)))[0]

    def ids(self, columns: int, meaning: str) -> np.ndarray:
        """Parse 1-based ids and return them 0-based. `meaning` describes a line in errors."""
        if not self.cells:
            return np.empty((0, columns), np.int64)
        if len(self.cells) != columns:
            raise self.fault(0, f"it has {len(self.cells)} cells; a line must hold {meaning}")
        values = self.numbers()
        faulty = ((values < 1) | (values >= 2**31) | (values != np.floor(values))).any(axis=1)
        self.refuse_any(faulty, lambda row: f"it must hold {meaning}, counted from 1")
        return values.astype(np.int64) - 1

    def labels(self) -> np.ndarray:
        """Return the labels as a 2-D array of integers or floats, or as one column of strings."""
        column = self.cells[0]
        is_number = pc.match_substring_regex(column, NUMBER)
        if not pc.any(is_number).as_py():
            return _joined(self.cells, " ")[:, None]
        if (row := is_number.index(False).as_py()) >= 0:
            raise self.fault(row, f"{column[row].as_py()!r} is not a number, unlike other labels")
        values = self.numbers()
        return values if _is_measure(values).any() else values.astype(np.int64)

    def check_length(self, count: int, things: str, other: Path) -> None:
        if len(self) != count:
            problem = f"it has {len(self):,} lines, but {other.name} has {count:,} {things}"
            raise self.fault(count, problem)


def read_tu(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    dtype: Any = "float64",
    device: str | None = None,
) -> tuple[GraphBatch, np.ndarray | None]:
    """Read a collection of graphs, and their labels, from the folder of a TU data set.

    The folder must hold `NAME_A.txt`, which lists the edges, and `NAME_graph_indicator.txt`, which
    gives the graph of each node. Nodes and graphs are numbered from 1 in these files. Node labels,
    node attributes, and graph labels or attributes are read if their files exist. Edge labels and
    edge attributes are not read. The graphs are undirected and unweighted.

    Parameters
    ----------
    path : str or path-like
        The folder of the data set. The files may also be in its subfolder `raw`, or one level
        further down if the folder holds only one data set.
    encoding : str, optional
        Python's name for the encoding of the files. The default is UTF-8.
    dtype : {"float64", "float32"}, default="float64"
        The floating-point type of the graphs and of results.
    device : str, optional
        Where to store the graphs: "cpu", "cuda" or "cuda:N". The default is the environment
        variable `GPUGRAPH_DEVICE`, or the CPU if that is not set.

    Returns
    -------
    batch : GraphBatch
        The graphs in the order of their numbers, with any node labels and node attributes. If a
        node's label has several columns, they are joined into one string.
    labels : numpy.ndarray or None
        The contents of `NAME_graph_labels.txt`, or of `NAME_graph_attributes.txt` if there are no
        graph labels. The shape is `(n_graphs,)`, or `(n_graphs, k)` if each line holds `k > 1`
        numbers. It is None if neither file exists.

    Raises
    ------
    ValueError
        If a file is malformed or disagrees with another, or if the folder holds several data sets.
        The message names the file, and the line where there is one.
    FileNotFoundError
        If the folder or one of the two required files does not exist.
    NotADirectoryError
        If `path` is a file, such as an archive that has not been unpacked.

    References
    ----------
    Morris, Kriege, Bause, Kersting, Mutzel and Neumann (2020). TUDataset: a collection of benchmark
    datasets for learning with graphs. ICML Workshop on Graph Representation Learning and Beyond.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> files = {"A": "1, 2\\n2, 1", "graph_indicator": "1\\n1\\n2", "graph_labels": "1\\n-1"}
    >>> sizes = [(folder / f"TOY_{name}.txt").write_text(text) for name, text in files.items()]
    >>> gg.read_tu(folder)
    (<GraphBatch: 2 graphs, 3 nodes, 1 edges, on cpu>, array([ 1, -1]))
    """
    backend, prefix = backend_named(device), _prefix(as_path(path))

    def optional(part: str) -> _File | None:
        file = Path(f"{prefix}_{part}.txt")
        return _File(file, encoding) if file.exists() else None

    indicator = _File(Path(f"{prefix}_graph_indicator.txt"), encoding)
    owners = indicator.ids(1, "its node's graph")[:, 0]
    if len(owners) == 0:
        raise ValueError(f"{indicator.path} lists no node")
    count, labels = int(owners.max()) + 1, None
    targets = optional("graph_labels")
    if (table := optional("graph_attributes") if targets is None else targets) is not None:
        indicator.refuse_any(
            owners >= len(table),
            lambda row: (
                f"it names graph {owners[row] + 1:,}, but {table.path.name} has {len(table):,} rows"
            ),
        )
        table.check_length(count, "graphs", indicator.path)
        labels = table.numbers() if targets is None else table.labels()
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels

    order, nodes = np.argsort(owners, kind="stable"), {}
    for part, parse in [("node_labels", _classes), ("node_attributes", _File.numbers)]:
        if (file := optional(part)) is not None:
            file.check_length(len(owners), "nodes", indicator.path)
            nodes[part] = parse(file)[order]
    ends = np.argsort(order)[_edges(_File(Path(prefix + _EDGES), encoding), indicator, owners)]
    source, target = np.ascontiguousarray(ends.T)
    options = {"dtype": dtype, "device": backend.name, **nodes}
    return GraphBatch.from_edges(source, target, owners[order], **options), labels


def _joined(columns: list[Any], separator: str) -> np.ndarray:
    texts = [pc.cast(column, pa.string()) for column in columns]
    return pc.binary_join_element_wise(*texts, separator).to_numpy(zero_copy_only=False)


def _is_measure(values: np.ndarray) -> np.ndarray:
    """Mark the rows that hold a fraction, or a number too large to be an exact integer."""
    return ((values != np.floor(values)) | (np.abs(values) >= 2**53)).any(axis=1)


def _classes(file: _File) -> np.ndarray:
    """Return one label for each node. Several columns are joined into one string."""
    labels = file.labels()
    if labels.dtype.kind == "f":
        problem = "a node label must be a whole number or text; store others as node attributes"
        file.refuse_any(_is_measure(labels), lambda row: problem)
    return labels[:, 0] if labels.shape[1] == 1 else _joined(list(labels.T), ",")


def _edges(file: _File, indicator: _File, owners: np.ndarray) -> np.ndarray:
    ends, name = file.ids(2, "two nodes"), indicator.path.name
    if len(ends) == 0:
        raise ValueError(f"{file.path} is empty, but it must list the edges of the graphs")
    file.refuse_any(
        ends.max(axis=1) >= len(owners),
        lambda row: f"it names node {ends[row].max() + 1:,}, but {name} has {len(owners):,} nodes",
    )
    graphs = owners[ends] + 1
    file.refuse_any(
        graphs[:, 0] != graphs[:, 1],
        lambda row: f"{name} puts its nodes in the graphs {graphs[row, 0]} and {graphs[row, 1]}",
    )
    return ends


def _prefix(folder: Path) -> str:
    """Find the data set in `folder`, and return the path of its files up to and including NAME."""
    if not folder.is_dir():
        problem = (
            "is a file; pass the data set's folder, unpacked"
            if folder.exists()
            else "does not exist"
        )
        raise (NotADirectoryError if folder.exists() else FileNotFoundError)(f"{folder} {problem}")
    for pattern in ("", "raw/", "*/", "*/raw/"):
        found = sorted(folder.glob(f"{pattern}[!.]*{_EDGES}"))
        if len(found) > 1:
            names = ", ".join(str(file.relative_to(folder)) for file in found[:4])
            raise ValueError(f"{folder} holds several data sets ({names}); pass the folder of one")
        if found:
            return str(found[0]).removesuffix(_EDGES)
    raise FileNotFoundError(f"{folder} has no file NAME{_EDGES}, so it holds no TU data set")
