"""What every benchmark is given, and the checks that they share."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

import gpugraph as gg
from benchmarks.workloads import workload
from gpugraph.bench.checks import require
from gpugraph.bench.timing import unprepared

REAL_GRAPHS = {
    "com-DBLP": "communities/com-dblp.txt.gz",
    "wing": "spatial/wing.txt.gz",
    "BlogCatalog": "blogcatalog/edges.txt.gz",
}
_SMALLEST_SIZE = 300
_ALONE = """
import re, time, numpy as np, gpugraph as gg
gg.config(threads={threads})
{prepare}
start = time.perf_counter()
{timed}
seconds = time.perf_counter() - start
# Not ru_maxrss, which starts at the parent's.
peak = int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
print(seconds, peak * 1024e-9, int({verdict}))
"""


class Skipped(Exception):
    """A benchmark lacks its data or its peer."""


@dataclass(frozen=True)
class Setting:
    device: str
    threads: int
    data: Path | None
    scratch: Path
    shrink: int  # how many times to halve the stated sizes

    def rmat(self, scale: int, dtype: str = "float64") -> tuple[str, gg.Graph]:
        name = f"rmat{max(scale - self.shrink, 8)}"
        return name, workload(name, self.device, dtype)

    def workload(self, name: str) -> gg.Graph:
        return workload(name, self.device, shrink=self.shrink)

    def real_graph(self, name: str) -> gg.Graph:
        return gg.read_graph(self.folder(REAL_GRAPHS[name]), device=self.device)

    def size(self, stated: int) -> int:
        return max(stated >> self.shrink, min(stated, _SMALLEST_SIZE))

    def folder(self, name: str) -> Path:
        if self.data is None:
            raise Skipped("it needs the reference data: pass --data or set GPUGRAPH_DATA")
        return self.data / name

    def edge_file(self, g: gg.Graph) -> Path:
        """Each edge once, in random order, as `u v` lines."""
        path, order = self.scratch / "edges.txt", np.random.default_rng(0).permutation(g.n_edges)
        ends = [rows[order] for rows in edge_ends(g)]
        options = csv.WriteOptions(include_header=False, delimiter=" ")
        csv.write_csv(pa.table(ends, names=["u", "v"]), path, options)
        return path


def torch_on(device: str) -> Any:
    import torch

    if device != "cpu" and not torch.cuda.is_available():
        raise Skipped("PyTorch sees no GPU")
    return torch


def run_alone(setting: Setting, prepare: str, timed: str, verdict: str) -> tuple[float, float]:
    """Seconds for the code `timed`, and its whole process's peak in GB. `verdict` must hold."""
    code = _ALONE.format(threads=setting.threads, prepare=prepare, timed=timed, verdict=verdict)
    seconds, peak, right = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    check(right, f"this does not hold: {verdict}")
    return seconds, peak


def afresh(function: Any, g: gg.Graph, *args: Any, **options: Any) -> Any:
    return lambda: function(unprepared(g), *args, **options)


def edge_ends(g: gg.Graph) -> list[np.ndarray]:
    return [gg.to_numpy(rows) for rows in g.storage.edge_rows()[:2]]


check = require


def check_close(ours: Any, theirs: Any, bound: float, order: int = 2) -> None:
    """Both are scaled to a norm of 1 first."""
    a, b = (gg.to_numpy(x).astype(np.float64) for x in (ours, theirs))
    error = np.linalg.norm(a / np.linalg.norm(a, order) - b / np.linalg.norm(b, order), order)
    check(error <= bound, f"the results differ by {error:.2g}, past {bound:g}")


def steps_taken(g: gg.Graph, walks: Any) -> int:
    """The steps in `walks`, once a sample of them is seen to follow edges to their end."""
    sample = gg.to_numpy(walks[:: max(1, len(walks) // 2000)]).astype(np.int64)
    u, v = sample[:, :-1].ravel(), sample[:, 1:].ravel()
    matrix = g.to("cpu").to_sparse()
    check(matrix[u[v >= 0], v[v >= 0]].all(), "a walk left the edges")
    check(not np.diff(matrix.indptr)[u[(u >= 0) & (v < 0)]].any(), "a walk stopped early")
    return int((walks[:, 1:] >= 0).sum())


def networkit_graph(setting: Setting, g: gg.Graph) -> Any:
    import networkit as nk

    nk.setNumberOfThreads(setting.threads)
    source, target = (rows.astype(np.uint64) for rows in edge_ends(g))
    return nk.GraphFromCoo((source, target), n=g.n_nodes)


def ensmallen_graph(setting: Setting, g: gg.Graph) -> Any:
    from ensmallen import Graph

    graph = Graph.from_csv(
        directed=False,
        edge_path=str(setting.edge_file(g)),
        edge_list_separator=" ",
        edge_list_header=False,
        sources_column_number=0,
        destinations_column_number=1,
        edge_list_numeric_node_ids=True,
        number_of_nodes=g.n_nodes,
        verbose=False,
    )
    graph.enable()  # its fastest layout
    return graph
