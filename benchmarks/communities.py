"""Leiden: its speed, its modularity, and how well it finds planted communities."""

import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import (
    REAL_GRAPHS,
    Setting,
    afresh,
    check,
    edge_ends,
    networkit_graph,
    run_alone,
)
from benchmarks.timing import race

_SEEDS = range(5)


def _graph(setting: Setting, name: str) -> tuple[str, gg.Graph]:
    return (name, setting.real_graph(name)) if name in REAL_GRAPHS else setting.rmat(18)


def _igraph(g: gg.Graph) -> Any:
    import igraph

    return igraph.Graph(g.n_nodes, np.column_stack(edge_ends(g)))


def _igraph_leiden(graph: Any, seed: int) -> list[int]:
    random.seed(seed)
    return graph.community_leiden("modularity", n_iterations=2).membership


def _checked(g: gg.Graph, labels: Any) -> list[int]:
    """The labels, once SciPy has found each community to be connected."""
    labels, (u, v) = gg.to_numpy(labels), edge_ends(g)
    inside = labels[u] == labels[v]
    kept = coo_array((inside[inside], (u[inside], v[inside])), (g.n_nodes,) * 2)
    check(connected_components(kept, False)[0] == labels.max() + 1, "a community is in pieces")
    return labels.tolist()


def leiden(setting: Setting) -> Iterator[Row]:
    from networkit.community import ParallelLeiden

    for name, g in map(partial(_graph, setting), ("rmat", "com-DBLP")):
        graph, theirs = _igraph(g), networkit_graph(setting, g)
        gg.leiden(g)
        ours, first, second = race(
            afresh(gg.leiden, g),
            partial(_igraph_leiden, graph, 0),
            lambda: ParallelLeiden(theirs).run(),  # noqa: B023
            repeats=3,
            warm_up=False,
        )
        least = graph.modularity(first.result) - 0.002 * (1 + 4 * bool(setting.shrink))
        check(graph.modularity(_checked(g, ours.result)) >= least, "the modularity is too low")
        yield Row(f"Leiden, {name}", ours.seconds, "s", "igraph", first.seconds, 5)
        yield Row(f"Leiden, {name}", ours.seconds, "s", "NetworKit", second.seconds, 2)


def community_quality(setting: Setting) -> Iterator[Row]:
    for name, g in map(partial(_graph, setting), ("rmat", *REAL_GRAPHS)):
        graph = _igraph(g)
        theirs = np.mean([graph.modularity(_igraph_leiden(graph, seed)) for seed in _SEEDS])
        for method, least in ((gg.leiden, 100 * (theirs - 0.002)), (gg.louvain, None)):
            ours = np.mean([graph.modularity(_checked(g, method(g, seed=s))) for s in _SEEDS])
            job = f"Modularity, {method.__name__}, {name}"
            yield Row(job, 100 * float(ours), "%", "igraph", 100 * float(theirs), at_least=least)


def planted_communities(setting: Setting) -> Iterator[Row]:
    import networkit
    from sklearn.metrics import normalized_mutual_info_score as nmi

    for mixing in (0.1, 0.3, 0.5):
        scores = []
        for seed in _SEEDS:
            networkit.setSeed(seed, False)
            maker = networkit.generators.LFRGenerator(setting.size(10_000))
            maker.generatePowerlawDegreeSequence(20, 50, -2)
            maker.generatePowerlawCommunitySizeSequence(20, 100, -1)
            maker.setMu(mixing)
            made, truth = maker.generate(), maker.getPartition().getVector()
            ends = np.array(list(made.iterEdges())).T
            g = gg.Graph.from_edges(*ends, nodes=len(truth), device=setting.device)
            found = _checked(g, gg.leiden(g, seed=seed)), _igraph_leiden(_igraph(g), seed)
            scores.append([100 * nmi(truth, labels) for labels in found])
        ours, theirs = np.mean(scores, axis=0).tolist()
        yield Row(
            f"NMI, LFR with mixing {mixing}", ours, "%", "igraph", theirs, at_least=theirs - 1
        )


def leiden_at_scale(setting: Setting) -> Iterator[Row]:
    (small_name, small), (name, g) = setting.rmat(18), setting.rmat(22)
    (base,) = race(afresh(gg.leiden, small), repeats=3)
    path, matrix = setting.scratch / "leiden.arrow", g.storage.matrix
    gg.write_graph(g, path)
    size = (matrix.offsets.nbytes + matrix.indices.nbytes + g.nodes.nbytes) * 1e-9
    prepare = "gg.leiden(gg.rmat(8, seed=0))"
    idle = run_alone(setting, prepare, "", "True")[1]
    prepare += f"; g = gg.read_graph({str(path)!r})"
    seconds, peak = run_alone(setting, prepare, "labels = gg.leiden(g)", "labels.max() > 0")
    growth = seconds / g.n_edges / (base.seconds / small.n_edges)
    yield Row(f"Leiden, {name}", seconds, "s")
    yield Row(f"... its time per edge over that of {small_name}", growth, "x", at_most=3)
    yield Row(
        "... its peak memory, with the graph, over the graph's",
        (peak - idle) / size,
        "x",
        at_most=4,
    )


def gpu_leiden(setting: Setting) -> Iterator[Row]:
    name, g = setting.rmat(20)
    on_cpu = g.to("cpu")
    gg.leiden(gg.rmat(8, seed=0, device="cpu"))  # compiles the kernels
    (ours,) = race(afresh(gg.leiden, g), repeats=2)
    (theirs,) = race(afresh(gg.leiden, on_cpu), repeats=1, warm_up=False)
    check(np.array_equal(gg.to_numpy(ours.result), theirs.result), "the labels differ")
    yield Row(f"Leiden, {name}", ours.seconds, "s", "gpugraph on the CPU", theirs.seconds)
    name, g = setting.rmat(24)
    (ours,) = race(afresh(gg.leiden, g), repeats=1, warm_up=False)
    yield Row(f"Leiden, {name}", g.n_edges / ours.seconds / 1e6, "M edges/s", at_least=400)
