"""Edge betweenness, layouts, neighbour sampling, and the first run of each command."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, Skipped, afresh, check, check_close, edge_ends
from benchmarks.structure import SOURCES, linked_sample
from benchmarks.timing import race

_STEPS = 100
_FANOUTS, _BATCH, _BATCHES = [15, 10, 5], 1024, 100
_PYG = f"""
import itertools, sys, time, numpy as np, pyg_lib, torch
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

torch.set_num_threads(threads := int(sys.argv[2]))
given = np.load(sys.argv[1])
data = Data(edge_index=torch.from_numpy(given["edges"]), num_nodes=int(given["n"]))
best = np.inf
for workers in (0, threads):
    loader = NeighborLoader(
        data, {_FANOUTS}, torch.from_numpy(given["seeds"]), batch_size={_BATCH}, shuffle=True,
        is_sorted=True, num_workers=workers, persistent_workers=workers > 0,
    )
    for _ in range(3):
        start = time.perf_counter()
        sizes = [batch.edge_index.shape[1] for batch in loader]
        best = min(best, time.perf_counter() - start)
print(best, np.mean(sizes))
"""


def edge_betweenness(setting: Setting) -> Iterator[Row]:
    import igraph

    name, g = setting.rmat(18)
    graph, sources = (
        igraph.Graph(g.n_nodes, np.column_stack(edge_ends(g))),
        linked_sample(g, SOURCES),
    )
    gg.edge_betweenness_centrality(g, sources=sources[:1])
    (ours,) = race(
        afresh(gg.edge_betweenness_centrality, g, sources=sources), repeats=2, warm_up=False
    )
    (theirs,) = race(
        partial(graph.edge_betweenness, sources=sources.tolist()), repeats=1, warm_up=False
    )
    check_close(ours.result, np.array(theirs.result), 1e-9)
    job = f"Edge betweenness, {len(sources)} sources, {name}"
    yield Row(job, ours.seconds, "s", "igraph", theirs.seconds, 10)


def _fa2(matrix: Any) -> Any:
    from fa2 import ForceAtlas2

    model = ForceAtlas2(strongGravityMode=True, gravity=0.05, seed=0, verbose=False)
    return model.forceatlas2(matrix, iterations=_STEPS)


def _share_of_length(g: gg.Graph, places: Any) -> float:
    """The mean length of an edge, in percent of the mean distance between random nodes."""
    places, (u, v) = np.asarray(places), edge_ends(g)
    others = np.random.default_rng(0).permutation(v)
    near, far = (np.linalg.norm(places[u] - places[w], axis=1).mean() for w in (v, others))
    return float(100 * near / far)


def force_layout(setting: Setting) -> Iterator[Row]:
    from scipy.sparse import csr_matrix

    g = setting.workload("sbm")
    (ours,) = race(afresh(gg.layout, g, steps=_STEPS), repeats=2)
    (theirs,) = race(partial(_fa2, csr_matrix(g.to("cpu").to_sparse())), repeats=1, warm_up=False)
    yield Row(f"ForceAtlas2, sbm, {_STEPS} steps", ours.seconds, "s", "fa2", theirs.seconds, 10)
    lengths = [_share_of_length(g, each) for each in (gg.to_numpy(ours.result), theirs.result)]
    yield Row("... edge length over that of random pairs", lengths[0], "%", "fa2", lengths[1])


def _sampled_edges(g: gg.Graph, seeds: np.ndarray) -> float:
    loader = gg.gnn.NeighborLoader(g, _FANOUTS, nodes=seeds, batch_size=_BATCH, tensors=False)
    return float(np.mean([batch.edge_index.shape[1] for batch in islice(loader, _BATCHES)]))


def neighbour_sampling(setting: Setting) -> Iterator[Row]:
    """pyg-lib needs its own build of PyTorch, so the peer runs in the Python that is named."""
    name, g = setting.rmat(20)
    seeds = linked_sample(g, _BATCH * _BATCHES)
    count, job = (
        -(-len(seeds) // _BATCH),
        f"Sampling 15, 10 and 5 neighbours of 1,024 nodes, {name}",
    )
    (ours,) = race(afresh(_sampled_edges, g, seeds), repeats=3)
    if not (python := os.environ.get("PYG_PYTHON")):
        yield Row(job, 1e3 * ours.seconds / count, "ms")
        raise Skipped("for the peer, set PYG_PYTHON to a Python that has PyG and pyg-lib")
    edges = gg.to_numpy(g.to_edge_index())[::-1]
    np.savez(path := setting.scratch / "sampling.npz", edges=edges, n=g.n_nodes, seeds=seeds)
    printed = subprocess.check_output([python, "-c", _PYG, path, str(setting.threads)])
    seconds, size = map(float, printed.split())
    check(abs(ours.result / size - 1) < 0.02, "the batches differ in size")
    yield Row(job, 1e3 * ours.seconds / count, "ms", "PyG with pyg-lib", 1e3 * seconds / count, 2)


def first_runs(setting: Setting) -> Iterator[Row]:
    """Each command of the README on 107 nodes, in a new process with an empty kernel cache."""
    from sklearn.datasets import load_wine

    edges = setting.folder("formats") / "got-edges.csv"
    (setting.scratch / "edges.csv").write_bytes(edges.read_bytes())
    np.savetxt(setting.scratch / "samples.csv", load_wine().data, "%g", ",")
    readme = (Path(__file__).parents[1] / "README.md").read_text()
    lines = re.findall(r"^gpugraph (\w+ (?:edges|samples).*?) *(?:#.*)?$", readme, re.M)
    for line in [*lines, "cluster edges.csv -k 4"]:
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "gpugraph", *shlex.split(line)],
                cwd=setting.scratch,
                env=os.environ
                | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": str(setting.threads)},
                capture_output=True,
                check=True,
            )
            yield Row(f"First run of {line}", time.perf_counter() - start, "s", at_most=6)
