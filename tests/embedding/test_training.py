"""Check the trainer's gradients by finite differences, and the distributions of its samplers."""

import dataclasses
import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chisquare

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.embedding.objectives import Objective
from gpugraph.embedding.similarities import sampler_for
from gpugraph.embedding.trainer import PairBatch, Trainer
from gpugraph.embedding.training import Batches
from tests.devices.stand_in import at_most
from tests.support import assert_close, assert_equal, dense, edges, numeric_gradient, on


def student(x, y):
    gap = x - y
    value = 1 / (1 + (gap[:, None, :] @ gap[:, :, None])[:, 0, 0])
    slope = -2 * value[:, None] ** 2 * gap
    return value, slope, -slope


def quartic(decoded, similarity):
    return (decoded - similarity) ** 4, 4 * (decoded - similarity) ** 3


DECODED = {
    "inner_product": lambda x, y: x @ y,
    "sigmoid": lambda x, y: expit(x @ y),
    "squared_distance": lambda x, y: (x - y) @ (x - y),
    student: lambda x, y: 1 / (1 + (x - y) @ (x - y)),
}
LOSS = {
    "squared_error": lambda d, s: (d - s) ** 2,
    "cross_entropy": lambda d, s: -s * np.log(d) - (1 - s) * np.log(1 - d),
    "contrastive": lambda d, s: s * d if s else max(0, 1 - d),
    quartic: lambda d, s: (d - s) ** 4,
}
OBJECTIVES = [
    *itertools.product(DECODED, ["squared_error", quartic]),
    *itertools.product(["sigmoid", student], ["cross_entropy"]),
    *itertools.product(["squared_distance", student], ["contrastive"]),
]
SOURCES, TARGETS = np.int32([[0], [0], [1], [2]]), np.int32([[1, 2], [1, 1], [0, 3], [3, 2]])
SIMILARITY = np.float32([[[1, 0]], [[0.5, 0]], [[1, 0]], [[0.25, 0]]])
WEIGHTS = np.float32([[[1, 1]], [[1, 2]], [[1, 1]], [[1, 0]]])


def trainer_and_batch(device, start, objective, optimizer, decay=0.0):
    tables = [on(device, table.copy()) for table in start]
    trainer = Trainer(backend_named(device), tables[0], tables[-1], objective, optimizer, decay)
    return trainer, PairBatch(*(on(device, x) for x in (SOURCES, TARGETS, SIMILARITY, WEIGHTS)))


def batch_loss(tables, decoder, loss, decay=0):
    total = 0
    for i, k in zip(*np.nonzero(WEIGHTS[:, 0]), strict=True):
        x, y = tables[0][SOURCES[i, 0]], tables[-1][TARGETS[i, k]]
        error = LOSS[loss](DECODED[decoder](x, y), float(SIMILARITY[i, 0, k]))
        total += float(WEIGHTS[i, 0, k]) * (error + decay * (x @ x + y @ y) / 2)
    return total


def random_tables(count):
    return np.random.default_rng(0).normal(0, 0.3, (count, 5, 3)).astype(np.float32)


def two_blocks(device):
    return gg.stochastic_block_model([20, 20], [[0.5, 0.02], [0.02, 0.5]], seed=0, device=device)


def block_auc(z):
    z, same = gg.to_numpy(z), np.kron(np.eye(2), np.ones((20, 20))) > 0
    closeness = -((z[:, None] - z) ** 2).sum(axis=2)
    return gg.roc_auc(closeness[same], closeness[~same])


@pytest.mark.parametrize(("decoder", "loss"), OBJECTIVES)
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("fused", [True, False])
def test_a_step_follows_the_gradient_and_repeated_rows_add_up(device, decoder, loss, count, fused):
    start, objective = random_tables(count), Objective.chosen(decoder, loss)
    objective = objective if fused else dataclasses.replace(objective, fused=())
    trainer, batch = trainer_and_batch(device, start, objective, "sgd", 0.3)
    gradient = numeric_gradient(lambda tables: batch_loss(tables, decoder, loss, 0.3), start)
    assert float(trainer.step(batch, 0.1)) == pytest.approx(batch_loss(start, decoder, loss), 1e-5)
    assert_close(np.stack([*map(gg.to_numpy, trainer.tables)]), start - 0.1 * gradient, 2e-6, 1e-5)
    assert_equal(trainer.touched[-1], [True, True, True, True, False])


def test_adam_moves_only_the_rows_in_the_batch(device):
    start, objective = random_tables(1), Objective.chosen("sigmoid", None)
    trainer, batch = trainer_and_batch(device, start, objective, "adam")
    z, mean, square = start.astype(float), 0, 0
    for step in (1, 2, 3):
        gradient = numeric_gradient(
            lambda tables: batch_loss(tables, "sigmoid", "cross_entropy"), z
        )
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        z -= 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        trainer.step(batch, 0.1)
    assert_close(trainer.tables[0], z[0], 1e-5)
    trainer.step(PairBatch(*(x[:1, ...] for x in batch)), 0.1)
    moved = abs(gg.to_numpy(trainer.tables[0]) - z[0]).max(axis=1) > 1e-4
    assert moved.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize("similarity", ["edges", "adjacency", "walks"])
def test_samplers_follow_their_laws(device, similarity):
    arcs = [(0, 1), (1, 0), (1, 2), (2, 0), (2, 3), (0, 3)]
    g = edges(arcs, device, [1, 2, 3, 1, 2, 0], directed=True)
    a, size = dense(g), 1500 if device == "emulated" else 20_000
    step = a / np.maximum(a.sum(axis=1, keepdims=True), 1) + np.diag([0, 0, 0, 1])
    walked = sum(a @ np.linalg.matrix_power(step, k) for k in range(10))
    law = {"edges": a, "adjacency": dense(edges(arcs, "cpu", directed=True)), "walks": walked}[
        similarity
    ]
    pairs, values = map(gg.to_numpy, sampler_for(g, similarity, True, 0)(size, 1))
    counts = np.bincount(pairs @ [4, 1], minlength=16).reshape(4, 4)
    assert not counts[law == 0].any()
    assert chisquare(counts[law > 0], size * law[law > 0] / law.sum()).pvalue > 1e-3
    assert_equal(values, a[tuple(pairs.T)] if similarity == "adjacency" else np.ones(size))


def test_negatives_follow_the_degrees_and_spare_what_is_similar(device):
    g = gg.Graph.from_networkx(nx.lollipop_graph(4, 3), device=device)
    a = dense(g)
    batch = Batches(g, sampler_for(g, "adjacency", True, 0), 600, 5, True, True, 0)[0]
    sources, targets, _, weights = map(gg.to_numpy, batch)
    assert_equal(weights[:, 0, 1:], (a + np.eye(7))[sources, targets[:, 1:]] == 0)
    law = a.sum(axis=1) ** 0.75
    assert chisquare(np.bincount(targets[:, 1:].ravel()), 3000 * law / law.sum()).pvalue > 1e-3


@pytest.mark.heavy
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimizer": "sgd", "contexts": True, "similarity": "walks"},
        {"decoder": "squared_distance"},
        {"decoder": "inner_product", "similarity": "adjacency"},
        {"decoder": student, "loss": "cross_entropy"},
    ],
)
@pytest.mark.very_heavy
def test_training_lowers_the_loss_and_finds_the_blocks(device, options):
    trained = gg.train_embedding(
        two_blocks(device), dim=4, steps=200, batch_size=200, seed=0, **options
    )
    assert trained.losses.shape == (200,)
    assert trained.losses[-10:].mean() < 0.9 * trained.losses[0]
    assert block_auc(trained.vectors) > 0.85


def test_a_callers_sampler_names_ids_and_the_rest_stay_zero(device):
    g = edges(["ab", "bc", "cd"], device)

    def distances(size, seed):
        return [("a", "b"), ("b", "c"), ("a", "c")], [9, 16, 25]

    options = {"decoder": "squared_distance", "loss": "squared_error", "negatives": 0, "seed": 0}
    trained = gg.train_embedding(
        g, dim=2, similarity=distances, learning_rate=0.3, steps=150, **options
    )
    a, b, c, d = gg.to_numpy(trained.vectors)
    assert_close(np.linalg.norm([a - b, b - c, a - c, d], axis=1), [3, 4, 5, 0], 0.02)


@pytest.mark.heavy
@pytest.mark.parametrize("contexts", [False, True])
def test_training_carries_on_from_earlier_vectors(device, contexts):
    g, options = two_blocks(device), {"learning_rate": 0.05, "batch_size": 100}
    first = gg.train_embedding(g, dim=4, steps=100, contexts=contexts, seed=0, **options)
    kept = gg.to_numpy(first.vectors).copy()
    second = gg.train_embedding(g, steps=3, init=first, seed=1, **options)
    assert second.losses[0] < 0.85 * first.losses[0]
    assert (second.contexts is not second.vectors) == contexts
    assert_equal(first.vectors, kept)
    lonely = gg.train_embedding(edges([(0, 1)], device, nodes=3), steps=2, init=np.ones((3, 2)))
    assert_equal(gg.to_numpy(lonely.vectors)[2], [1, 1])


def test_a_seed_repeats_on_any_thread_count_and_device(device):
    options = {
        "dim": 40,
        "steps": 2,
        "batch_size": 200 if device == "emulated" else 9000,
        "seed": 3,
    }
    options |= {"optimizer": "sgd", "learning_rate": 1e-3}
    with gg.config(threads=1):
        expected = gg.train_embedding(two_blocks("cpu"), **options).vectors
    atol = 0 if device == "cpu" else 1e-5
    assert_close(gg.train_embedding(two_blocks(device), **options).vectors, expected, atol)


@pytest.mark.heavy
@pytest.mark.parametrize("directed", [False, True])
def test_graph_factorization_fits_signed_weights_of_any_size(device, directed):
    g = edges([(0, 1), (2, 3)], device, [4e6, -9e6], nodes=5, directed=directed)
    z = gg.to_numpy(gg.graph_factorization(g, dim=16, weight_decay=0, seed=0))
    assert_close((z @ z.T) * (1 - np.eye(5)), dense(g.to_undirected()), 1e5)
    assert not z[4].any()


@pytest.mark.heavy
@pytest.mark.very_heavy
def test_the_orders_of_line_differ_on_a_bipartite_graph(device):
    halves = nx.disjoint_union(*[nx.complete_bipartite_graph(4, 4)] * 2)
    g, options = (
        gg.Graph.from_networkx(halves, device=device),
        {"dim": 7, "epochs": 150, "learning_rate": 0.05, "seed": 0},
    )
    first, second, both = (gg.to_numpy(gg.line(g, order=k, **options)) for k in (1, 2, "both"))
    assert first[0] @ first[4] > max(first[0] @ first[12], 0)
    assert np.linalg.norm(second[0] - second[1]) < np.linalg.norm(second[0] - second[4]) / 2
    assert_close([np.linalg.norm(half, axis=1) for half in (both[:, :3], both[:, 3:])], 1, 1e-6)


def test_graphs_without_edges_give_zeros(device):
    for n in (0, 3):
        for embed in (gg.line, gg.graph_factorization):
            assert_equal(embed(edges([], device, nodes=n), dim=4), np.zeros((n, 4)))


@pytest.mark.heavy
@pytest.mark.parametrize("decoder", ["inner_product", "sigmoid", "squared_distance"])
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("rate", [1e4, 1e30])
def test_divergence_names_the_learning_rate(device, decoder, optimizer, rate):
    with pytest.raises(ValueError, match=r"diverged with learning_rate=1"):
        gg.train_embedding(
            two_blocks(device), dim=4, decoder=decoder, optimizer=optimizer, learning_rate=rate
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decoder": "dot"}, "not one of 'inner_product'"),
        ({"decoder": "inner_product", "loss": "cross_entropy"}, "does not fit"),
        ({"similarity": "adjacency"}, "from 0 to 1, and one is 3"),
        ({"decoder": lambda x, y: x}, r"decoder must return values of shape .* dx of shape"),
        ({"loss": lambda d, s: (d.sum(), d)}, "loss must return losses of shape"),
        ({"similarity": lambda size, seed: [(0, 1)]}, "must return a tuple"),
        ({"similarity": lambda size, seed: ([(0, 9)], 1)}, "9 is not among"),
        ({"similarity": lambda size, seed: ([(0, 1)], [1, 1])}, "2 values for 1 pairs"),
        ({"init": np.ones((2, 4))}, "2 rows for 3 nodes"),
        ({"init": np.ones((3, 4)), "dim": 5}, "4 columns, and dim is 5"),
        ({"init": np.full((3, 4), np.nan)}, r"init\[0, 0\] is nan"),
        ({"init": np.zeros((3, 4))}, "init is all zeros"),
        ({"learning_rate": 1e30, "steps": 1}, "diverged"),
        ({"epochs": 1, "steps": 1}, "not both"),
        ({"dim": 10**6}, "dim must be at most"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.train_embedding(edges([(0, 1), (1, 2)], "cpu", [3, 3]), **options)


@pytest.mark.parametrize(("optimizer", "waits"), [("sgd", 11), ("adam", 43)])
def test_the_host_waits_at_most_once_a_step(optimizer, waits):
    g = two_blocks("stand-in")
    with at_most(waits=waits, transferred=128, launches=250):
        gg.train_embedding(g, dim=4, steps=32, optimizer=optimizer)
