import tracemalloc

import numpy as np
import pytest

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.embedding.batched import BatchedTrainer
from gpugraph.embedding.corpus import Corpus, noise_table
from gpugraph.embedding.fused import FusedTrainer
from gpugraph.embedding.skipgram import Batch, Model, draw_windows
from gpugraph.embedding.skipgram_ring import train_with_ring
from gpugraph.embedding.walks import make_walker
from tests.devices.stand_in import at_most
from tests.support import assert_close, assert_equal, edges, on

SMALL = {"dim": 16, "walks_per_node": 2, "walk_length": 6, "window": 2, "negatives": 2}


def model_and_batch(device, width, window, negatives, walks, in_flight=1):
    tables = np.random.default_rng(0).normal(size=(2, 60, width)).astype("f4") * 2 / width**0.5
    noise = on(device, np.arange(60, dtype="i4"))
    vectors, contexts = (on(device, table.copy()) for table in tables)
    model = Model(backend_named(device), vectors, contexts, noise, window, negatives, in_flight)
    numbers = on(device, np.arange(len(walks)))
    return model, Batch(on(device, np.int32(walks)), numbers, np.uint64(7), 0.1, -0.01), tables


def test_the_batched_step_descends_the_loss(device):
    model, _, tables = model_and_batch(device, 16, 2, 2, [[0]])
    nodes, targets = np.int32([[3, -1, 4, 3], [5, 3, -1, -1]]), np.int32([[7, 8, 7], [8, 9, 9]])

    def loss(z, c):
        pairs = [(3, 7, 1), (3, 8, -1)] * 2 + [(4, 7, 1), (4, 8, -1)]
        pairs += [(u, v, sign) for u in (5, 3) for v, sign in [(8, 1), (9, -1), (9, -1)]]
        return sum(np.logaddexp(0, -sign * z[u] @ c[v]) for u, v, sign in pairs)

    gradient = np.zeros(tables.shape)
    for cell in np.ndindex(2, 10, 16):
        nudge = np.zeros(tables.shape)
        nudge[cell] = 1e-6
        gradient[cell] = (loss(*(tables + nudge)) - loss(*(tables - nudge))) / 2e-6
    BatchedTrainer(model).step(
        on(device, nodes), on(device, targets), on(device, np.float32([0.1, 0.1]))
    )
    assert_close(model.vectors, tables[0] - 0.1 * gradient[0], atol=1e-6)
    assert_close(model.contexts, tables[1] - 0.1 * gradient[1], atol=1e-6)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize(("width", "window", "negatives"), [(16, 2, 2), (128, 10, 5), (144, 3, 9)])
def test_the_fused_kernel_equals_the_batched_solver(
    device, width, window, negatives, deterministic
):
    walks = np.argsort(np.random.default_rng(1).random((4, 60)))[:, :14]
    walks[1, 5:] = walks[2, 1:] = -1
    fused, batch, tables = model_and_batch(device, width, window, negatives, walks)
    reference = model_and_batch(device, width, window, negatives, walks)[0]
    FusedTrainer(fused, deterministic)(batch)
    BatchedTrainer(reference)(batch)
    assert abs(gg.to_numpy(reference.vectors) - tables[0]).max() > 0.05
    assert_close(fused.vectors, gg.to_numpy(reference.vectors), atol=2e-5)
    assert_close(fused.contexts, gg.to_numpy(reference.contexts), atol=2e-5)


@pytest.mark.parametrize("window", [2, 10])
def test_the_ring_holds_back_no_update(device, window):
    width, walks = backend_named(device).strip, np.argsort(np.random.default_rng(1).random((3, 60)))
    walks[1, 5:] = walks[2, 1:] = -1
    ringed, batch, _ = model_and_batch(device, width, window, 3, walks)
    reference = model_and_batch(device, width, window, 3, walks)[0]
    train_with_ring(ringed, batch)
    BatchedTrainer(reference)(batch)
    assert_close(ringed.vectors, gg.to_numpy(reference.vectors), atol=5e-5)
    assert_close(ringed.contexts, gg.to_numpy(reference.contexts), atol=5e-5)


def test_a_seed_repeats_on_any_threads_and_budget_and_no_seed_does_not():
    g, options = gg.grid_graph(40, 40), {"dim": 48, "walks_per_node": 1, "walk_length": 21}
    first = gg.deepwalk(g, seed=3, **options)
    for setting in ({"threads": 1}, {"threads": 3}, {"threads": 8}, {"memory": "950kB"}):
        with gg.config(**setting):
            assert_equal(gg.deepwalk(g, seed=3, **options), first)
    assert (gg.deepwalk(g, **options) != first).any()


@pytest.mark.parametrize("rate", [0.025, 0.05])
@pytest.mark.parametrize(("stars", "leaves"), [(300, 1), (40, 9), (1, 200), (1, 1)])
def test_rounds_do_not_overshoot_where_walks_keep_returning(stars, leaves, rate):
    g = edges(
        [(star, stars + star * leaves + i) for star in range(stars) for i in range(leaves)], "cpu"
    )
    with gg.config(threads=1):
        rounds, in_turn = (
            gg.deepwalk(g, dim=32, learning_rate=rate, deterministic=d, seed=0)
            for d in (True, False)
        )
    assert np.linalg.norm(rounds) == pytest.approx(np.linalg.norm(in_turn), rel=0.1)


def test_windows_reach_as_in_word2vec(device):
    model, batch, _ = model_and_batch(device, 16, 4, 2, [range(9)] * 4000)
    nodes, targets = map(gg.to_numpy, draw_windows(model, batch, 3))
    shares = np.bincount(nodes[nodes >= 0], minlength=9) / 4000
    assert_close(shares, [0.5, 0.75, 1, 0, 1, 0.75, 0.5, 0.25, 0], atol=0.03)
    assert (targets[:, 0] == 3).all()
    assert_close(np.bincount(targets[:, 1:].ravel()) / 8000, np.full(60, 1 / 60), atol=0.006)


def test_the_corpus_is_the_random_walks_and_noise_follows_their_visits(device):
    g = edges([(0, leaf) for leaf in range(1, 9)] + [(1, 2)], device, nodes=10)
    backend = g.storage.backend
    walker = make_walker(g, on(device, np.arange(10, dtype="i4")), 2, 1, True, seed=3)
    corpus = Corpus(backend, walker, gg.degree(g) > 0, rounds=5, length=6)
    walks = np.vstack([gg.to_numpy(walks) for walks, _ in corpus.batches(7, seed=3, epoch=0)])
    expected = gg.random_walks(g, walks_per_node=5, walk_length=6, p=2, seed=3).ids()
    assert sorted(walks.tolist()) == sorted(walk for walk in expected if len(walk) > 1)
    noise, mass = (
        gg.to_numpy(noise_table(g.storage.backend, corpus.visits)),
        np.bincount(walks.ravel(), minlength=10) ** 0.75,
    )
    assert_close(np.bincount(noise, minlength=10) / len(noise), mass / mass.sum(), atol=1e-4)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "options",
    [{}, {"deterministic": False}, {"solver": "batched"}, {"p": 2, "q": 0.5, "epochs": 2}],
)
@pytest.mark.very_heavy
def test_vectors_recover_planted_blocks(device, options):
    g = gg.stochastic_block_model([50] * 4, 0.01 + 0.2 * np.eye(4), seed=0, device=device)
    z = gg.to_numpy(gg.node2vec(g, dim=20, walk_length=20, window=5, seed=0, **options))
    assert (z.shape, z.dtype) == ((200, 20), np.float32)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    nearest = (z @ z.T - 2 * np.eye(200)).argmax(axis=1)
    assert (nearest // 50 == np.arange(200) // 50).mean() > 0.97


@pytest.mark.parametrize("solver", ["fused", "batched"])
def test_deterministic_runs_repeat(device, solver):
    g = gg.grid_graph(4, 4, device=device)
    options = {**SMALL, "solver": solver}
    first = gg.to_numpy(gg.node2vec(g, seed=1, **options))
    assert_equal(gg.deepwalk(g, seed=1, **options), first)
    assert (gg.to_numpy(gg.node2vec(g, seed=2, **options)) != first).all()


@pytest.mark.heavy
@pytest.mark.very_heavy
def test_deterministic_runs_repeat_under_contention(device):
    g = gg.rmat(11, seed=0, device=device)
    options = {"walks_per_node": 2, "walk_length": 30, "seed": 1}
    with gg.config(threads=1):
        first = gg.node2vec(g, **options)
    with gg.config(threads=4):
        assert_equal(gg.node2vec(g, **options), first)


@pytest.mark.parametrize("solver", ["fused", "batched"])
def test_only_untouched_nodes_get_zero_vectors(device, solver):
    g = edges([(1, 2), (2, 3)], device, directed=True, nodes=4)
    z = gg.to_numpy(gg.node2vec(g, solver=solver, seed=0, **SMALL))
    assert z.any(axis=1).tolist() == [False, True, True, True]


def test_the_corpus_is_never_held_whole():
    g = gg.grid_graph(30, 30)
    options = {**SMALL, "walks_per_node": 20, "walk_length": 80}
    gg.node2vec(g, **options)
    peaks = []
    for _ in range(5):  # the threads of another test's Dask client may allocate meanwhile
        with gg.config(memory="1MB"):
            tracemalloc.start()
            gg.node2vec(g, **options)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert min(peaks) < 1e6 < 900 * 20 * 80 * 4


@pytest.mark.parametrize("solver", ["fused", "batched"])
def test_training_stays_on_the_device(solver):
    g = gg.grid_graph(40, 40, device="stand-in")
    with at_most(waits=8):
        gg.node2vec(g, solver=solver, **SMALL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 0}, "dim must be at least 1"),
        ({"q": 0}, "q must be above 0"),
        ({"p": float("nan")}, "p must be finite"),
        ({"walk_length": 1}, "walk_length must be at least 2"),
        ({"solver": "adam"}, "'fused', 'batched'"),
        ({"window": 500}, r"window \* \(negatives \+ 1\) must be at most 768"),
        ({**SMALL, "learning_rate": 1e30}, "diverged"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gg.node2vec(gg.grid_graph(4, 4), **options)
