"""`NeighborLoader`."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import gpugraph as gg
from tests.support import KINDS, assert_close, assert_equal, dense, on, python, random_networkx


def loader(g, fanouts, **options):
    return gg.gnn.NeighborLoader(g, fanouts, tensors=False, **options)


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("fanouts", [[3, 2], [-1, 0, 1]])
def test_each_new_node_draws_its_in_neighbours_once(device, directed, weighted, fanouts):
    g = gg.Graph.from_networkx(random_networkx(30, 90, directed, weighted, 0), device=device)
    a, x, seeds = dense(g), np.arange(60.0).reshape(30, 2), []
    options = {"features": on(device, x), "labels": np.arange(30), "batch_size": 12}
    for batch, same in zip(
        loader(g, fanouts, **options), loader(g.to("cpu"), fanouts, batch_size=12), strict=True
    ):
        rows, (sources, targets) = gg.to_numpy(batch.n_id), gg.to_numpy(batch.edge_index)
        assert_equal(batch.edge_index, same.edge_index)
        assert_equal(rows, same.n_id)
        assert len(set(rows)) == batch.num_nodes == sum(batch.num_sampled_nodes)
        assert len(set(zip(sources, targets, strict=True))) == sum(batch.num_sampled_edges)
        assert set(range(batch.batch_size, len(rows))) <= set(sources)
        assert_close(batch.edge_weight if weighted else 1.0, a[rows[sources], rows[targets]], 1e-6)
        most = np.repeat([30 if f < 0 else f for f in fanouts] + [0], batch.num_sampled_nodes)
        drawn = np.bincount(targets, minlength=len(rows))
        assert_equal(drawn, np.minimum(most, (a[:, rows] != 0).sum(axis=0)))
        assert_equal(batch.x, x[rows])
        assert_equal(batch.y, rows)
        seeds += rows[: batch.batch_size].tolist()
    assert sorted(seeds) == list(range(30)) != seeds


def test_epochs_differ_and_are_uniform_and_a_seed_repeats_them():
    star = gg.Graph.from_edges([0] * 5, range(1, 6))
    one, other = (loader(star, [2], nodes=[0]) for _ in range(2))
    drawn = [frozenset(next(iter(one)).n_id[1:].tolist()) for _ in range(1000)]
    assert len(counts := Counter(drawn)) == 10
    assert chisquare(list(counts.values())).pvalue > 1e-3
    other.epoch = 500
    assert [set(next(iter(other)).n_id[1:].tolist()) for _ in range(9)] == drawn[500:509]


def test_threads_number_the_nodes_alike():
    g = gg.rmat(14, seed=0)
    with gg.config(threads=1):
        alone = next(iter(loader(g, [30, 30], batch_size=4096)))
    assert_equal(next(iter(loader(g, [30, 30], batch_size=4096))).edge_index, alone.edge_index)


def test_seed_nodes_are_ids_or_a_mask():
    g = gg.Graph.from_edges(["a", "b"], ["b", "c"])
    batches = list(loader(g, [0], nodes=["c", "a"], batch_size=1, shuffle=False))
    assert [(b.n_id.tolist(), b.input_id.tolist()) for b in batches] == [([2], [0]), ([0], [1])]
    assert len(loader(g, [1], nodes=np.array([True, False, True]), batch_size=1)) == 2


@pytest.mark.parametrize(
    ("fanouts", "options", "message"),
    [
        (5, {}, "a number for each hop"),
        ([-2], {}, "at least -1"),
        ([1], {"nodes": [0, 0]}, "more than once"),
        ([1], {"features": np.ones((2, 1))}, "2 rows for 3 nodes"),
    ],
)
def test_bad_options_are_named(fanouts, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        loader(gg.grid_graph(1, 3), fanouts, **options)


@pytest.mark.slow
def test_torch_gets_tensors_that_stay_where_they_are():
    code = """
import torch, gpugraph as gg
x = torch.ones(9, 2, dtype=torch.float16)
(b,) = gg.gnn.NeighborLoader(gg.grid_graph(3, 3), [2], features=x, labels=torch.arange(9))
print(b.x.dtype, b.edge_index.dtype, b.y.equal(b.n_id), b.to("cpu").x is b.x)
"""
    assert python(code).split() == ["torch.float16", "torch.int64", "True", "True"]
