import numpy as np
import pytest

import gpugraph as gg
from tests.support import assert_close, assert_equal, dense, edges, on, random_networkx


def _unit(rows):
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def _cosine(a, b):
    return float(np.mean(np.sum(_unit(a) * _unit(b), axis=1)))


def _random_rows(ids, dim, seed=0):
    """The signs of each id's random row, which its only neighbour takes on after one step."""
    probes = [f"probe {i}" if isinstance(ids[0], str) else -1 - i for i in range(len(ids))]
    g = gg.Graph.from_edges(probes, ids)
    found = gg.fastrp(g, dim=dim, step_weights=[1], standardize=False, seed=seed)
    return np.sign(found[g.index_of(probes)])


@pytest.mark.parametrize("weighted", [False, True])
def test_fastrp_follows_its_formula(weighted, device):
    g = gg.Graph.from_networkx(random_networkx(20, 30, False, weighted, 0), device=device)
    degrees, expected = dense(g).sum(axis=1, keepdims=True), 0
    linked, degrees = degrees[:, 0] > 0, np.where(degrees > 0, degrees, 1)
    current = _random_rows(list(range(20)), 40) * degrees**-0.64
    for weight in (0, 0, 1, 6.67):
        current = dense(g) @ current / degrees
        expected += weight * _unit(current)
    assert_close(gg.fastrp(g, dim=40, standardize=False), expected, 1e-5)
    scaled = 0.1 * (expected - expected[linked].mean(axis=0)) / expected[linked].std(axis=0)
    assert_close(gg.fastrp(g, dim=40), scaled * linked[:, None], 1e-4)


@pytest.mark.parametrize("ids", [list(range(300)), [f"n{i}" for i in range(300)]])
def test_the_random_rows_are_sparse_and_unrelated(ids):
    rows = _random_rows(ids, 256)
    assert np.mean(rows != 0) == pytest.approx(0.25, abs=0.01)
    assert np.abs(np.corrcoef(rows) - np.eye(300)).max() < 0.35
    assert np.abs(np.corrcoef(rows.T) - np.eye(256)).max() < 0.35
    assert abs(_cosine(rows, _random_rows(ids, 256, seed=1))) < 0.02
    assert_equal(_random_rows(ids[::-2], 256), rows[::-2])


def test_equal_ids_on_two_sides_get_different_rows():
    b = gg.BipartiteGraph.from_edges([7], [7])
    left, right = gg.fastrp(b, step_weights=[1], standardize=False)
    assert abs(left @ right) < 0.3


def _blocks():
    chances = np.full((3, 3), 0.01) + 0.15 * np.eye(3)
    g = gg.stochastic_block_model([80] * 3, chances, seed=0)
    new = np.arange(240) % 8 == 0
    return g, g.subgraph(g.nodes[~new][::-1]), new, np.arange(240) // 80


def _accuracy(vectors, blocks, asked, known_vectors, known_blocks):
    centres = np.stack([known_vectors[known_blocks == each].mean(axis=0) for each in range(3)])
    return np.mean((_unit(vectors[asked]) @ _unit(centres).T).argmax(axis=1) == blocks[asked])


def test_two_snapshots_have_comparable_vectors():
    g, old, new, blocks = _blocks()
    before, after = gg.fastrp(old), gg.fastrp(g)
    assert _cosine(before, after[old.nodes]) > 0.8
    assert _accuracy(after, blocks, new, before, blocks[old.nodes]) > 0.95


@pytest.mark.parametrize("directed", [False, True])
def test_a_new_node_takes_after_its_known_neighbours(directed, device):
    arcs, weights = [(0, 9), (9, 1), (1, 2), (9, 8), (6, 7)], [1, 3, 6, 5, 1]
    g = edges(arcs, device, weights, directed=directed)
    vectors = np.array([[3.0, 0], [5, 5], [0, 3], [-3, -3]])
    found = gg.to_numpy(gg.extend_embedding(g, [0, 55, 1, 2], on(device, vectors)))
    assert_equal(found[:3], vectors[[0, 2, 3]])
    # The shares are 1 / sqrt(1) and 3 / sqrt(9), and both neighbours are 3 from the centre, 0.
    assert_close(found[3:], [[0, 0], [0, 0], [3 / 2**0.5] * 2, [3 / 2**0.5] * 2])


def test_a_long_chain_of_new_nodes_and_a_vector_of_zeros(device):
    g, vectors = gg.grid_graph(1, 101, device=device), np.float32([[1, 2], [0, 0], [5, 4]])
    found = gg.to_numpy(gg.extend_embedding(g, [0, 7, 100], vectors))
    assert found.dtype == np.float32
    assert_close(found[:50], np.tile([1, 2], (50, 1)), 1e-5)
    assert_close(found[51:], np.tile([5, 4], (50, 1)), 1e-5)


def test_a_new_user_takes_after_users(device):
    b = gg.BipartiteGraph.from_edges([1, 2, 3, 4], [1, 1, 2, 2], device=device)
    found = gg.extend_embedding(b, ["left:1", "right:1", "right:2"], np.eye(3))
    assert_close(found, np.eye(3)[[0, 0, 2, 2, 1, 2]])
    with pytest.raises(ValueError, match="names no side"):
        gg.extend_embedding(b, [1], [[1.0]])


@pytest.mark.parametrize(
    ("nodes", "vectors", "message"),
    [
        ([0, 0], np.eye(2), "more than once"),
        ([0], np.eye(2), "2 vectors for 1 nodes"),
        (["0"], [[1.0]], "none of nodes, such as '0'"),
        ([0], [[np.nan]], "NaN"),
    ],
)
def test_refusals(nodes, vectors, message):
    with pytest.raises(ValueError, match=message):
        gg.extend_embedding(gg.grid_graph(1, 3), nodes, vectors)


@pytest.mark.parametrize("method", [gg.deepwalk, gg.node2vec])
def test_training_goes_on_in_the_same_space(method):
    g, old, new, blocks = _blocks()
    before = method(old, dim=16, seed=0, deterministic=True)
    after = method(g, dim=16, seed=1, deterministic=True, start=(old.nodes, before))
    afresh = method(g, dim=16, seed=1, deterministic=True)
    assert _cosine(before, afresh[old.nodes]) < 0.5 < 0.85 < _cosine(before, after[old.nodes]) < 1
    assert _accuracy(after, blocks, new, before, blocks[old.nodes]) > 0.95
    with pytest.raises(ValueError, match="start has 16 dimensions, and dim is 128; pass dim=16"):
        method(g, start=(old.nodes, before))


@pytest.mark.parametrize("solver", ["fused", "batched"])
def test_a_node_without_edges_keeps_its_start(solver, device):
    g, start = edges([(0, 1), (3, 4)], device, nodes=6), ([0, 2], np.float32([[1, 0], [7, 8]]))
    options = {"walks_per_node": 1, "walk_length": 3, "window": 1, "solver": solver}
    found = gg.to_numpy(gg.deepwalk(g, dim=2, start=start, seed=0, **options))
    assert (found[2].tolist(), found[5].tolist()) == ([7, 8], [0, 0])
    assert_close(found[:2], [[1, 0], [1, 0]], 0.1)
    assert found[3].all()
