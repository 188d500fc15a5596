"""Paths and small subgraphs on a GPU, against gpugraph on the same machine's CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.setting import Setting, afresh, check
from benchmarks.structure import SOURCES, linked_sample
from gpugraph.bench.report import Row
from gpugraph.bench.timing import race

_HARMONIC_SOURCES = 16_384


def _against_cpu(job: str, function: Any, g: gg.Graph, **options: Any) -> Row:
    graphs, small = (g, g.to("cpu")), gg.rmat(8, seed=0, device="cpu")
    for graph in graphs:
        function(small.to(graph.device), **dict.fromkeys(options, 0))  # compiles the kernels
    calls = (afresh(function, graph, **options) for graph in graphs)
    ours, theirs = race(*calls, repeats=2, warm_up=False)
    check(np.allclose(gg.to_numpy(ours.result), theirs.result, 1e-9, 1e-15), "the results differ")
    return Row(job, 1e3 * ours.seconds, "ms", "gpugraph on the CPU", 1e3 * theirs.seconds, 10)


def gpu_paths(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(24)
    source = int(linked_sample(g, 1)[0])
    yield _against_cpu(f"One BFS, {name}", gg.shortest_path_lengths, g, sources=source)
    name, g = setting.rmat(20)
    for label, function, count in [
        ("Betweenness", gg.betweenness_centrality, SOURCES),
        ("Harmonic centrality", gg.harmonic_centrality, _HARMONIC_SOURCES),
    ]:
        job = f"{label}, {count:,} sources, {name}"
        yield _against_cpu(job, function, g, sources=linked_sample(g, count))


def gpu_subgraphs(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(20)
    yield _against_cpu(f"Clustering coefficient, {name}", gg.clustering_coefficient, g)
    yield _against_cpu(f"Orbits of 4 nodes, {name}", gg.graphlet_degrees, g)
