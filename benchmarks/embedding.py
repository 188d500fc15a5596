"""DeepWalk on real graphs: 128 dimensions, window 10, 5 negatives, half of the nodes labelled."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

import gpugraph as gg
from benchmarks.quality import label_f1, read_labels
from benchmarks.report import Row
from benchmarks.setting import Setting, ensmallen_graph
from benchmarks.timing import race
from gpugraph.bench.timing import unprepared


def labelled_graph(setting: Setting, name: str, labels: str) -> tuple[gg.Graph, np.ndarray]:
    g = gg.read_graph(setting.folder(name) / "edges.txt.gz", device=setting.device)
    return g, read_labels(g, setting.folder(name) / labels)


def _gensim(setting: Setting, g: gg.Graph, walks: list[list[int]], seed: int = 0) -> np.ndarray:
    from gensim.models import Word2Vec

    options = {"vector_size": 128, "window": 10, "negative": 5, "sample": 0, "min_count": 0}
    model = Word2Vec(walks, sg=1, epochs=1, workers=setting.threads, seed=seed, **options)
    return model.wv.vectors[[model.wv.key_to_index[node] for node in g.nodes.tolist()]]


def _shuffled_walks(g: gg.Graph, seed: int = 0) -> list[list[int]]:
    walks = gg.random_walks(g, seed=seed).ids()
    return [walks[i] for i in np.random.default_rng(0).permutation(len(walks))]


def blogcatalog_quality(setting: Setting) -> Iterator[Row]:
    g, labels = labelled_graph(setting, "blogcatalog", "labels.csv")
    for walks, length, deterministic, targets in [
        (10, 80, True, (37.5, 21)),
        (10, 80, False, (37.5, 21)),
        (80, 40, True, (40.3, 26.6)),
    ]:
        train = partial(gg.deepwalk, g, walk_length=length, deterministic=deterministic, seed=0)
        train(walks_per_node=1)
        (timed,) = race(partial(train, walks_per_node=walks), repeats=1, warm_up=False)
        job = f"DeepWalk, BlogCatalog, {walks} x {length}" + ", lock-free" * (not deterministic)
        yield Row(job, timed.seconds, "s")
        scores = label_f1(gg.to_numpy(timed.result), labels)
        for mean, score, target in zip(("Micro", "Macro"), scores, targets, strict=True):
            yield Row(f"... {mean}-F1", score, "%", at_least=target)


def blogcatalog_speed(setting: Setting) -> Iterator[Row]:
    from ensmallen import models

    g, labels = labelled_graph(setting, "blogcatalog", "labels.csv")
    graph, walks = ensmallen_graph(setting, g), _shuffled_walks(g)

    def ensmallen() -> Any:
        model = models.SkipGram(
            embedding_size=128,
            window_size=10,
            number_of_negative_samples=5,
            walk_length=80,
            iterations=10,
            epochs=1,
            random_state=0,
            verbose=False,
        )
        return model.fit_transform(graph)[0]

    for seed in (0, None):
        gg.deepwalk(g, walks_per_node=1, seed=seed)
    ours, lock_free, *peers = race(
        lambda: gg.deepwalk(unprepared(g), seed=0),
        lambda: gg.deepwalk(unprepared(g)),
        lambda: _gensim(setting, g, walks),
        ensmallen,
        repeats=2,
        warm_up=False,
    )
    yield Row(
        "Lock-free training, BlogCatalog", lock_free.seconds, "s", "gensim", peers[0].seconds, 8
    )
    our_scores = label_f1(gg.to_numpy(ours.result), labels)
    for peer, theirs, ratio in zip(("gensim", "ensmallen"), peers, (10, 3), strict=True):
        yield Row("Walks and training, BlogCatalog", ours.seconds, "s", peer, theirs.seconds, ratio)
        scores = zip(("Micro", "Macro"), our_scores, label_f1(theirs.result, labels), strict=True)
        for mean, our_score, score in scores:
            yield Row(f"... {mean}-F1", our_score, "%", peer, score, at_least=score)


def _cora_accuracy(train: Callable[..., Any], labels: np.ndarray) -> float:
    """The mean of three seeds: one alone moves by about a third of a point."""
    return fmean(label_f1(gg.to_numpy(train(seed=seed)), labels, splits=10)[0] for seed in range(3))


def cora_gensim(setting: Setting) -> Iterator[Row]:
    g, labels = labelled_graph(setting, "cora", "nodes.csv")
    theirs = _cora_accuracy(
        lambda seed: _gensim(setting, g, _shuffled_walks(g, seed), seed), labels
    )
    ours = _cora_accuracy(partial(gg.deepwalk, g), labels)
    yield Row("Accuracy, Cora", ours, "%", "gensim", theirs, at_least=theirs - 1)


def cora_batched(setting: Setting) -> Iterator[Row]:
    g, labels = labelled_graph(setting, "cora", "nodes.csv")
    fused, batched = (
        _cora_accuracy(partial(gg.deepwalk, g, solver=solver), labels)
        for solver in ("fused", "batched")
    )
    yield Row("Accuracy, Cora, batched solver", batched, "%", "fused", fused, at_least=fused - 2)
