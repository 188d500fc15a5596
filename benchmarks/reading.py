"""Start-up, and reading an edge list into a graph."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.sparse
from pyarrow import csv

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, check, edge_ends
from benchmarks.timing import race

# With bytecode kept between runs, as pip leaves it, even where the environment forbids writing it.
_IMPORT = """
import sys, time
sys.pycache_prefix, sys.dont_write_bytecode = sys.argv[1], False
start = time.perf_counter()
import gpugraph
print(time.perf_counter() - start)
"""
# The peak in /proc starts anew with each program; the one from getrusage is inherited.
_PEAK = """
import pathlib, re, sys, gpugraph as gg
def kilobytes(name):
    return int(re.search(name + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
gg.config(threads=int(sys.argv[3]))
gg.read_graph(sys.argv[1], device="cpu")
warm = kilobytes("VmRSS")
g = gg.read_graph(sys.argv[2], device="cpu")
matrix = g.storage.matrix
held = sum(array.nbytes for array in (matrix.offsets, matrix.indices, g.storage.index.ids))
print(1024 * (kilobytes("VmHWM") - warm) / held)
print(g.n_edges)
"""


def _python(code: str, *arguments: object) -> list[float]:
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)])
    return [float(word) for word in output.split()]


def start_up(setting: Setting) -> Iterator[Row]:
    seconds = min(_python(_IMPORT, setting.scratch)[0] for _ in range(6))
    yield Row("import gpugraph", seconds, "s", at_most=0.3)


def read_speed(setting: Setting) -> Iterator[Row]:
    import polars as pl

    name, g = setting.rmat(18)
    path = setting.edge_file(g)

    def peer() -> Any:
        schema = {"u": pl.Int32, "v": pl.Int32}
        frame = pl.read_csv(path, separator=" ", has_header=False, schema=schema)
        u, v = frame["u"].to_numpy(), frame["v"].to_numpy()
        ends = np.concatenate([u, v]), np.concatenate([v, u])
        return scipy.sparse.coo_array((np.ones(2 * len(u), bool), ends)).tocsr()

    ours, theirs = race(lambda: gg.read_graph(path, device=setting.device), peer)
    read = ours.result.to("cpu")
    expected = theirs.result[read.nodes][:, read.nodes]
    check(expected.nnz == theirs.result.nnz, "nodes are missing")
    check((read.to_sparse() != expected).nnz == 0, "the matrices differ")
    job = f"Read and build, {name}"
    yield Row(job, 1e3 * ours.seconds, "ms", "polars and SciPy", 1e3 * theirs.seconds, 1.5)


def names(setting: Setting) -> Iterator[Row]:
    ends = edge_ends(setting.rmat(20)[1])
    order = np.random.default_rng(0).permutation(len(ends[0]))[:10_000_000]
    numbers = [pa.array(rows[order]) for rows in ends]
    named = [pc.binary_join_element_wise("user_", ids.cast("string"), "") for ids in numbers]
    paths = setting.scratch / "names.csv", setting.scratch / "numbers.csv"
    for path, columns in zip(paths, (named, numbers), strict=True):
        csv.write_csv(
            pa.table(columns, ["source", "target"]), path, csv.WriteOptions(quoting_style="none")
        )
    ours, plain = race(*(partial(gg.read_graph, path) for path in paths), repeats=3)
    degrees = gg.degree(ours.result)[
        ours.result.index_of([f"user_{i}" for i in plain.result.nodes])
    ]
    check(np.array_equal(degrees, gg.degree(plain.result)), "the graphs differ")
    yield Row(
        f"Read {len(order):,} edges with names",
        ours.seconds,
        "s",
        "the same with integers",
        plain.seconds,
        1 / 3,
    )


def native_file(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(20)
    text, native = setting.edge_file(g), setting.scratch / "graph.arrow"
    gg.write_graph(gg.read_graph(text), native)
    ours, theirs = race(*(partial(gg.read_graph, p, device=setting.device) for p in (native, text)))
    mapped, parsed = (timed.result.to("cpu") for timed in (ours, theirs))
    check(np.array_equal(mapped.nodes, parsed.nodes), "the nodes differ")
    check((mapped.to_sparse() != parsed.to_sparse()).nnz == 0, "the matrices differ")
    job = f"Load the native file, {name}"
    yield Row(job, 1e3 * ours.seconds, "ms", "gpugraph from text", 1e3 * theirs.seconds, 10)


def _forms(setting: Setting, g: gg.Graph, stem: str) -> Iterator[tuple[str, Path]]:
    """The graph as files of each kind, one after the other."""
    text = setting.edge_file(g).rename(setting.scratch / f"{stem}.txt")
    yield "text", text
    columns, blanks = ["source", "target"], csv.ParseOptions(delimiter=" ")
    numbers = csv.read_csv(text, csv.ReadOptions(column_names=columns), blanks)
    pq.write_table(numbers, path := text.with_suffix(".parquet"))
    yield "Parquet", path
    names = [pc.binary_join_element_wise("user_", ids.cast("string"), "") for ids in numbers]
    pq.write_table(pa.table(names, columns), path)
    yield "Parquet with names", path
    csv.write_csv(pa.table(names, columns), text, csv.WriteOptions(quoting_style="none"))
    yield "text with names", text
    gg.write_graph(g, path := text.with_suffix(".mtx"))
    yield "Matrix Market", path


def read_memory(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(22)
    files = _forms(setting, setting.rmat(14)[1], "small"), _forms(setting, g, "large")
    for (form, small), (_, large) in zip(*files, strict=True):
        multiple, edges = _python(_PEAK, small, large, setting.threads)
        check(edges == g.n_edges, "edges are missing")
        job, target = f"Peak memory of reading {name} from {form}", 4 if form == "text" else None
        yield Row(job, multiple, "x the graph", at_most=target)
