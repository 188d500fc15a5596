"""A device that has less memory than it reports, as when another program shares it."""

import sys
from collections import Counter
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from unittest.mock import patch
from weakref import WeakValueDictionary

import numpy as np
import pytest
from array_api_strict._array_object import Array
from cupy.cuda.memory import OutOfMemoryError

import gpugraph as gg
from gpugraph.backend.batching import Batching, in_batches
from tests.devices.stand_in import StandIn
from tests.support import assert_close, on

DEVICE = "stand-in"
_ENDS = np.random.default_rng(0).integers(80, size=(2, 200))
_POINTS = np.random.default_rng(1).normal(size=(96, 3))


@contextmanager
def failing(refuses):
    """Raise CuPy's error for each new array of the stand-in whose bytes `refuses` refuses."""
    original, seen, failures = Array._new.__func__, WeakValueDictionary(), []

    def new(cls, x, /, device):
        if x.ndim and x.base is None and id(x) not in seen:
            if refuses(x.nbytes):
                failures.append(x.nbytes)
                raise OutOfMemoryError(x.nbytes, 0, 0)
            seen[id(x)] = x
        return original(cls, x, device)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Array, "_new", classmethod(new))
        yield failures


def _graph(device, directed=False):
    return gg.Graph.from_edges(
        *_ENDS, nodes=80, directed=directed, duplicates="count", device=device
    )


def _molecules(device):
    graphs = [gg.grid_graph(2, 2 + i % 3, device=device) for i in range(12)]
    labels = np.arange(sum(g.n_nodes for g in graphs)) % 3
    return gg.GraphBatch(graphs, node_labels=labels)


def _sage(g):
    features = on(g.device, np.random.default_rng(0).random((80, 40), np.float32))
    model = gg.gnn.GraphSAGE(4, fanout=2, dropout=0, max_epochs=2, random_state=0)
    return model.fit(g, features, g.nodes % 2).loss_curve_


def _pairs(g):
    return np.stack([g.nodes[:40], g.nodes[40:]], axis=1)


def _walks(g, **options):
    options |= {"dim": 4, "walks_per_node": 1, "window": 1, "negatives": 1, "seed": 0}
    with patch.object(
        import_module("gpugraph.embedding.node2vec"), "_MOST_IN_FLIGHT", 1
    ):  # so that devices train alike
        return gg.deepwalk(g, **options)


# Each job, and a size in bytes that its batches pass but none of its other arrays.
BATCHED = {
    "betweenness": (gg.betweenness_centrality, 9000),
    "weighted betweenness": (lambda g: gg.betweenness_centrality(g, weighted=True), 9000),
    "weighted closeness": (lambda g: gg.harmonic_centrality(g, weighted=True), 9000),
    "pair distance": (lambda g: gg.pair_distance(g, _pairs(g), weighted=True), 9000),
    "katz index": (lambda g: gg.katz_index(g, _pairs(g), beta=0.01), 16_000),
    "nearest links": (lambda g: gg.top_links(g, 2, score="pair_distance").rows, 9000),
    "links by vectors": (lambda g: gg.top_links(g, 2, score=_POINTS[:80]).rows, 9000),
    "neighbours": (lambda g: gg.degree(gg.knn_graph(on(g.device, _POINTS), 2)), 9000),
    "walks": (lambda g: _walks(g, walk_length=1000), 200_000),
    "path kernel": (
        lambda g: gg.compare.ShortestPathKernel(with_labels=False).fit_transform([g, g]),
        20_000,
    ),
    "walk kernel": (
        lambda g: gg.compare.RandomWalkKernel(
            decay=0.001, with_labels=True, normalize=True
        ).fit_transform(_molecules(g.device)),
        20_000,
    ),
    "encodings": (
        lambda g: gg.laplacian_encoding([gg.grid_graph(1, 20, device=g.device)] * 9, 2)[:, :1] ** 2,
        9000,
    ),
    "netmf": (
        lambda g: gg.netmf(gg.rmat(9, seed=0, device=g.device), dim=1, window=1, seed=0),
        100_000,
    ),
}


@pytest.mark.parametrize(("job", "most"), BATCHED.values(), ids=BATCHED)
def test_a_batch_that_does_not_fit_is_retried_smaller(job, most):
    expected = job(_graph("cpu"))
    with failing(lambda size: size > most) as failures:
        assert_close(job(_graph(DEVICE)), expected, 1e-4, 1e-4)
    assert 0 < len(failures) < 12


def test_the_last_failure_is_the_devices_own():
    g = _graph(DEVICE)
    with failing(lambda size: size >= 640), pytest.raises(OutOfMemoryError):
        in_batches(lambda some: g.storage.backend.zeros((some.stop, 80), g.storage.real), 9, 9)


def test_a_failed_attempt_is_let_go_before_the_next():
    held = WeakValueDictionary()

    def attempt(some):
        assert not held
        held[some.stop] = table = np.zeros(some.stop - some.start)
        if len(table) > 3:
            raise MemoryError
        return some.start, some.stop

    assert in_batches(attempt, 10, 100) == [(0, 3), (3, 6), (6, 9), (9, 10)]


def test_tiles_ask_for_the_free_memory_only_after_a_shortage(monkeypatch):
    backend, asked, step = StandIn(), [], lambda rows: rows.stop - rows.start
    monkeypatch.setattr(backend, "free_memory", lambda: asked.append(True) or 2**30)
    assert backend.by_rows(step, 8, 2**27) == [8]
    with failing(lambda size: size > 4):
        backend.by_rows(lambda rows: backend.zeros(step(rows), backend.xp.int8), 8, 2**27)
    assert not asked
    assert backend.by_rows(step, 8, 2**27) == [1] * 8


def test_training_goes_on_with_smaller_steps_and_says_so():
    g, options = _graph(DEVICE), {"dim": 32, "steps": 40, "batch_size": 512, "seed": 0}
    whole = gg.train_embedding(g, **options).losses
    with failing(lambda size: size > 80_000) as failures, pytest.warns(match="batches of") as told:
        parted = gg.train_embedding(g, **options).losses
    assert len(told) == 1
    assert len(failures) < 4
    assert parted[-1] < 1.1 * whole[-1] < whole[0]


def test_graphsage_takes_the_same_steps_in_parts(monkeypatch):
    whole = _sage(_graph(DEVICE))
    monkeypatch.setattr(Batching.__init__, "__defaults__", (30,))
    assert_close(_sage(_graph(DEVICE)), whole, 1e-5)


def _reduced(g, estimator):
    points = on(g.device, _POINTS)
    return estimator.fit(points).transform(points[:9, :] + 0.1)


ATTEMPTED = {name: job for name, (job, _) in BATCHED.items()} | {
    "walks": lambda g: _walks(g, walk_length=4),
    "lengths": lambda g: [
        gg.to_numpy(gg.shortest_path_lengths(g, [0, 1], weighted=w)) for w in (False, True)
    ],
    "closeness": gg.harmonic_centrality,
    "triangles": gg.triangles,
    "lobpcg": lambda g: gg.laplacian_eigenpairs(g, 3, method="lobpcg")[1],
    "lanczos": lambda g: gg.laplacian_eigenpairs(g, 3, method="lanczos")[1],
    "k-means": lambda g: gg.kmeans(on(g.device, _POINTS), 3, seed=0).labels,
    "adam": lambda g: gg.train_embedding(g, dim=4, steps=3, optimizer="adam", seed=0).vectors,
    "hope": lambda g: gg.hope(_graph(g.device, True), dim=2, seed=0).source,
    "prone": lambda g: gg.prone(g, dim=2, seed=0),
    "graphsage": _sage,
    "isomap": lambda g: _reduced(g, gg.manifold.Isomap()),
    "lle": lambda g: _reduced(g, gg.manifold.LocallyLinearEmbedding()),
    "kernel": lambda g: _reduced(g, gg.manifold.PCA(2, form="kernel")),
}


@pytest.mark.parametrize("job", ATTEMPTED.values(), ids=ATTEMPTED)
def test_an_attempt_may_fail_at_any_allocation_and_leave_no_trace(job, monkeypatch):
    expected, over = gg.to_numpy(job(_graph(DEVICE))), Batching.over
    tried, left = Counter(), []

    def refuses(size):
        if left:
            left[0] -= 1
        return left == [-1]

    def after_failures(attempt, some):
        """An attempt of each kind first fails at its first allocation, its second, and so on."""
        frame, kind = sys._getframe(), []
        while (frame := frame.f_back) and len(kind) < 8:
            kind.append((frame.f_code, frame.f_lineno))
        tried[tuple(kind)] += 1
        for allowed in count() if not left and tried[tuple(kind)] <= 2 else []:
            left.append(allowed + max(0, allowed - 30) ** 2)
            try:
                return attempt(some)
            except OutOfMemoryError:
                continue
            finally:
                left.clear()
        return attempt(some)

    monkeypatch.setattr(
        Batching, "over", lambda self, f, n: over(self, lambda some: after_failures(f, some), n)
    )
    with failing(refuses) as failures:
        assert_close(job(_graph(DEVICE)), expected, 1e-9)
    assert failures
