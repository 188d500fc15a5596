"""Tests of `split_edges` and of the measures of a ranking."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.metrics import average_precision_score, roc_auc_score

import gpugraph as gg
from tests.devices.stand_in import at_most
from tests.support import KINDS, assert_equal, edge_dict, edges, on, random_networkx


def as_list(pairs):
    return [tuple(pair) for pair in gg.to_numpy(pairs).tolist()]


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_a_split_parts_the_edges_without_a_leak(device, directed, weighted):
    graph = nx.relabel_nodes(random_networkx(20, 90, directed, weighted, 1), lambda u: 50 - 3 * u)
    g = gg.Graph.from_networkx(graph, dtype="float32", device=device)
    split = gg.split_edges(g, 0.6, seed=0)
    whole, kept = edge_dict(g), edge_dict(split.train)
    held, drawn = as_list(split.positives), as_list(split.negatives)
    assert_equal(split.train.nodes, g.nodes)
    assert (split.train.directed, split.train.dtype) == (directed, g.dtype)
    assert kept == {pair: weight for pair, weight in whole.items() if pair not in held}
    assert len(kept) + len(held) == len(whole)
    assert not any(u == v or (v, u) in kept for u, v in held)
    links = {frozenset(pair) for pair in whole if pair[0] != pair[1]}
    assert len(set(map(frozenset, held))) == round(0.6 * len(links))
    assert len(set(drawn)) == len(drawn) == len(held)
    assert not any(u == v or graph.has_edge(u, v) for u, v in drawn)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_every_non_edge_can_be_drawn_and_no_more(device, directed, seed):
    graph = random_networkx(13, 10 + 15 * seed, directed, False, seed)
    g = gg.Graph.from_networkx(graph, device=device)
    expected = sorted(pair if directed else tuple(sorted(pair)) for pair in nx.non_edges(graph))
    assert sorted(as_list(gg.split_edges(g, 0, n_negatives=len(expected)).negatives)) == expected
    with pytest.raises(ValueError, match=f"has only {len(expected)};"):
        gg.split_edges(g, n_negatives=len(expected) + 1)


def test_a_cycle_of_five_has_five_chords(device):
    g = edges(["ab", "bc", "cd", "de", "ea"], device)
    split = gg.split_edges(g, 5, seed=0)
    assert sorted(map("".join, split.negatives)) == ["ac", "ad", "bd", "be", "ce"]
    assert (split.train.n_edges, split.train.nodes.tolist()) == (0, list("abcde"))
    with pytest.raises(ValueError, match=r"6 non-edges .* only 5"):
        gg.split_edges(g, n_negatives=6)


@pytest.mark.slow
def test_draws_are_uniform_also_in_pairs():
    g = gg.Graph.from_edges([0, 1, 2, 2, 3, 4, 5], [1, 2, 0, 3, 4, 5, 3])
    counts = Counter(), Counter()
    for seed in range(3000):
        split = gg.split_edges(g, 2, seed=seed)
        for count, pairs in zip(counts, (split.positives, split.negatives), strict=True):
            count[tuple(as_list(pairs))] += 1
    assert list(map(len, counts)) == [7 * 6, 8 * 7]
    assert all(chisquare(list(count.values())).pvalue > 1e-3 for count in counts)


@pytest.mark.heavy
def test_non_edges_are_spread_over_more_pairs_than_int32_counts(device):
    g = edges([(0, 1), (1, 2), (2, 0)], device, nodes=200_000)
    pairs = gg.to_numpy(gg.split_edges(g, 1, n_negatives=20_000, seed=0).negatives)
    assert chisquare(np.bincount(pairs.ravel() // 10_000, minlength=20)).pvalue > 1e-3


def test_a_seed_gives_one_split_on_every_device(device):
    g = gg.grid_graph(6, 6)
    here, there, other = (
        gg.split_edges(g.to(d), seed=s) for d, s in [("cpu", 1), (device, 1), (device, 2)]
    )
    assert_equal(here.positives, there.positives)
    assert_equal(here.negatives, there.negatives)
    assert as_list(other.positives) != as_list(there.positives)


@pytest.mark.parametrize(
    ("size", "message"),
    [(1.0, "between 0 and 1"), (-1, "at least 0"), (5, "only 4 can be"), ("1", "a number")],
)
def test_bad_sizes_are_named(size, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.split_edges(gg.grid_graph(2, 2), size)


@pytest.mark.parametrize("levels", [1, 4, 10**9])
def test_measures_match_scikit_learn_with_ties(device, levels):
    rng = np.random.default_rng(levels)
    positive, negative = rng.integers(0, levels, 70), rng.integers(0, levels, 200) // 2
    labels, scores = np.repeat([1, 0], [70, 200]), np.concatenate([positive, negative])
    given = on(device, positive), on(device, negative)
    assert gg.roc_auc(*given) == pytest.approx(roc_auc_score(labels, scores))
    assert gg.average_precision(*given) == pytest.approx(average_precision_score(labels, scores))
    for k in (1, 20, 200, 201):
        assert gg.hits_at_k(*given, k) == np.mean([(negative >= p).sum() < k for p in positive])


def test_infinite_scores_rank_like_others(device):
    assert gg.roc_auc(on(device, [-2, -np.inf]), [-np.inf, -3]) == 0.625


@pytest.mark.parametrize(
    ("positive", "negative", "message"),
    [
        ([], [1], "positive must be a non-empty vector"),
        ([1], [[1]], "negative must be a non-empty vector"),
        ([1], [0, np.nan], r"negative\[1\] is NaN"),
        (["a"], [1], "must hold scores"),
        ([1, 0, 1], [0.3, 0.2, 0.9], "looks like labels"),
        ([1.0, 0.0, 1.0], [0.9, 0.1, 0.8], "looks like labels"),
        ([1, 0, 1], [7, 2, 5], "looks like labels"),
    ],
)
def test_bad_scores_are_named(positive, negative, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.roc_auc(positive, negative)


def test_scores_that_look_like_labels_pass_once_doubled():
    assert gg.roc_auc(2 * np.array([1.0, 0.0, 1.0]), 2 * np.array([0.9, 0.1, 0.8])) == 2 / 3


def test_an_evaluation_stays_on_the_device():
    g = gg.rmat(9, seed=0, device="stand-in")
    with at_most(waits=45):
        split = gg.split_edges(g, seed=0)
        scores = [gg.jaccard(split.train, pairs) for pairs in (split.positives, split.negatives)]
        measures = gg.roc_auc(*scores), gg.average_precision(*scores), gg.hits_at_k(*scores, 99)
    assert min(measures) > 0.6
