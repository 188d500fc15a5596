"""What a step of each loop asks of a GPU, counted on the real CuPy with its own calls included."""

import numpy as np
import pytest

import gpugraph as gg
from tests.devices import host_cupy
from tests.support import on

POINTS = np.random.default_rng(0).normal(size=(64, 4))


def _unconverged(function, **options):
    def run(g, steps):
        with pytest.raises(gg.ConvergenceError):
            function(g, tol=1e-300, max_iter=steps, **options)

    return run


def _gcn(g, steps):
    gg.gnn.GCN(max_epochs=steps, random_state=0).fit(g, POINTS, np.arange(64) % 2)


def _trainer(optimizer):
    return lambda g, steps: gg.train_embedding(
        g, dim=4, batch_size=32, steps=steps, optimizer=optimizer, seed=0
    )


def _propagation(g, steps):
    xp, ends = g.storage.xp, g.storage.xp.arange(64)
    slope = gg.Graph.from_edges(ends, ends + 1, xp.astype(ends + 1, xp.float64))  # slow to settle
    with pytest.raises(gg.ConvergenceError):
        gg.label_propagation(slope, max_iter=steps)


def _tsne(g, steps):
    gg.manifold.TSNE(perplexity=5, max_iter=steps).fit(on(g.device, POINTS))


# The most launches and waits of one step.
LOOPS = {
    "PageRank": (lambda g, steps: gg.pagerank(g, steps=steps), 4, 1),
    "PageRank by conjugate gradients": (_unconverged(gg.pagerank), 8, 1),
    "conjugate gradients": (_unconverged(gg.katz_centrality), 34, 1),
    "GCN": (_gcn, 20, 1),
    "SGD": (_trainer("sgd"), 17, 1),
    "Adam": (_trainer("adam"), 17, 1),
    "a round of moves": (_propagation, 34, 1),
    "t-SNE": (_tsne, 12, 1),
}


@pytest.mark.parametrize(("run", "launches", "waits"), LOOPS.values(), ids=LOOPS)
def test_a_step_keeps_to_its_launches_and_waits(run, launches, waits, host_gpu):
    g, traffic = gg.rmat(6, seed=0, device=host_gpu), []
    for steps in (4, 4, 8):  # the first also prepares the graph
        with host_cupy.counted() as counts:
            run(g, steps)
        traffic.append(counts)
    _, short, long = traffic
    assert 0 < long.launches - short.launches <= 4 * launches, long.kernels - short.kernels
    assert long.waits - short.waits <= 4 * waits
    assert long.copied_bytes - short.copied_bytes <= 4 * 256
    assert long.memory_queries == short.memory_queries
