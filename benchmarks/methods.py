"""The embeddings and the networks side by side: quality, time and memory."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

import gpugraph as gg
from benchmarks.embedding import labelled_graph
from benchmarks.quality import label_f1
from benchmarks.report import Row
from benchmarks.setting import Setting, run_alone
from benchmarks.timing import race
from gpugraph.linalg.points import unit_rows


def _hope(g: gg.Graph, **options: Any) -> Any:
    """With rows of unit length: as they come, they are too short for the classifier's penalty."""
    factors = gg.hope(g, dim=64, **options)
    return unit_rows(
        g.storage.backend, g.storage.xp.concat([factors.source, factors.target], axis=1)
    )


_EMBEDDINGS: dict[str, Callable[..., Any]] = {
    "deepwalk": gg.deepwalk,
    "line": gg.line,
    "graph_factorization": gg.graph_factorization,
    "hope, Katz": _hope,
    "hope, rooted PageRank": partial(_hope, similarity="rooted_pagerank"),
    "grarep": gg.grarep,
    "netmf": gg.netmf,
    "prone": gg.prone,
}
_NETMF_TARGETS = 37.3, 21.9
_CORA_SEEDS = 20


def compare_embeddings(setting: Setting) -> Iterator[Row]:
    """128 dimensions and the default options. A tenth of the nodes is labelled."""
    for title, file in [("Cora", "nodes.csv"), ("BlogCatalog", "labels.csv")]:
        g, labels = labelled_graph(setting, title.lower(), file)
        for name, embed in _EMBEDDINGS.items():
            embed(gg.grid_graph(20, 20, device=setting.device))  # compiles the kernels
            (timed,) = race(partial(embed, g, seed=0), repeats=1, warm_up=False)
            scores = label_f1(gg.to_numpy(timed.result), labels, 0.1, splits=10, solver="liblinear")
            aims = _NETMF_TARGETS if (name, title) == ("netmf", "BlogCatalog") else (None, None)
            yield Row(f"{name}, {title}", timed.seconds, "s")
            for mean, score, aim in zip(("Micro", "Macro"), scores, aims, strict=True):
                yield Row(f"... {mean}-F1", score, "%", at_least=aim)


def cora_accuracy(folder: Path, device: str, kind: Any, seeds: int) -> float:
    """On the public split, in percent."""
    g = gg.read_graph(folder / "edges.txt.gz", device=device)
    features = scipy.io.mmread(folder / "features.mtx.gz", spmatrix=False)
    _, labels, parts = np.loadtxt(folder / "nodes.csv", str, delimiter=",", skiprows=1).T
    hits = []
    for seed in range(seeds):
        model = kind(random_state=seed)
        model.fit(g, features, labels, train=parts == "train", validation=parts == "val")
        hits.append(model.predict(g, features, nodes=parts == "test") == labels[parts == "test"])
    return 100 * float(np.mean(hits))


def compare_networks(setting: Setting) -> Iterator[Row]:
    for kind, aim in [(gg.gnn.GCN, 81.0), (gg.gnn.GraphSAGE, None), (gg.gnn.SGC, None)]:
        accuracy = partial(cora_accuracy, setting.folder("cora"), setting.device, kind)
        accuracy(1)
        (timed,) = race(partial(accuracy, _CORA_SEEDS), repeats=1, warm_up=False)
        yield Row(f"{kind.__name__}, Cora, a fit", timed.seconds / _CORA_SEEDS, "s")
        yield Row(f"... accuracy, mean of {_CORA_SEEDS} seeds", timed.result, "%", at_least=aim)


def embed_rmat20(setting: Setting) -> Iterator[Row]:
    """Each in a process of its own, whose peak includes the graph and Python."""
    scale = 20 - setting.shrink
    for method in ("prone", "hope"):
        seconds, peak = run_alone(
            setting,
            f"gg.{method}(gg.rmat(9, seed=0, device='cpu'), dim=16); "
            f"g = gg.rmat({scale}, seed=0, device='cpu')",
            f"result = gg.{method}(g); z = getattr(result, 'source', result)",
            "z.shape[1] == 128 and z[gg.degree(g) > 0].any(axis=1).mean() > 0.99",
        )
        yield Row(f"{method}, rmat{scale}, 128 dimensions", seconds, "s")
        yield Row("... peak memory", peak, "GB", at_most=8)
