"""Vectors for a graph that grows: FastRP, and extending an embedding to new nodes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.embedding import labelled_graph
from benchmarks.quality import held_out_f1, label_f1
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh
from benchmarks.timing import race


def fastrp(setting: Setting) -> Iterator[Row]:
    g, labels = labelled_graph(setting, "blogcatalog", "labels.csv")
    gg.deepwalk(g, dim=512, walks_per_node=1, walk_length=2)  # compiles the kernels
    (ours,) = race(afresh(gg.fastrp, g, dim=512))
    (theirs,) = race(afresh(gg.deepwalk, g, dim=512, seed=0), repeats=1, warm_up=False)
    job = "FastRP, BlogCatalog, 512 dimensions"
    yield Row(job, ours.seconds, "s", "gpugraph's DeepWalk", theirs.seconds, 10)
    micro, macro = label_f1(gg.to_numpy(ours.result), labels)
    yield Row("... Micro-F1", micro, "%", at_least=39)
    yield Row("... Macro-F1", macro, "%")


def extension(setting: Setting) -> Iterator[Row]:
    """A tenth of the nodes arrive later. The classifier learns from all the others."""
    g, labels = labelled_graph(setting, "blogcatalog", "labels.csv")
    is_new = np.random.default_rng(0).random(g.n_nodes) < 0.1
    earlier = g.subgraph(g.nodes[~is_new])
    known = gg.deepwalk(earlier, seed=0)

    def f1(training: Any, vectors: Any) -> float:
        new = gg.to_numpy(vectors)[is_new]
        return held_out_f1(gg.to_numpy(training), labels[~is_new], new, labels[is_new])[0]

    (ours,) = race(afresh(gg.extend_embedding, g, earlier.nodes, known))
    (again,) = race(partial(gg.deepwalk, g, seed=1), repeats=1, warm_up=False)
    best = f1(gg.to_numpy(again.result)[~is_new], again.result)
    peer = "DeepWalk, trained again"
    yield Row("Extending to new nodes, BlogCatalog", ours.seconds, "s", peer, again.seconds, 20)
    yield Row("... their Micro-F1", f1(known, ours.result), "%", peer, best, at_least=0.9 * best)
    continued = gg.deepwalk(g, seed=1, start=(earlier.nodes, known))
    yield Row("... with start= and the old classifier", f1(known, continued), "%")
    yield Row("... trained again, with the old classifier", f1(known, again.result), "%")
