import datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest

import gpugraph as gg
from tests.bipartite.oracle import graph_of, ratings
from tests.support import edge_dict, edges, on


def _pairs(table):
    return sorted(map(tuple, gg.to_numpy(table).tolist()))


def test_the_negatives_of_two_sides_are_all_the_missing_pairs(device):
    matrix = ratings(6, 8, 0.3, False, 0)
    b, missing = graph_of(matrix, device), _pairs(np.argwhere(matrix == 0))
    split = gg.split_edges(b, 5, n_negatives=len(missing), seed=0)
    assert _pairs(split.negatives) == missing
    assert matrix[*gg.to_numpy(split.positives).T].all()
    assert (split.train.n_left, split.train.n_edges) == (6, b.n_edges - 5)
    with pytest.raises(ValueError, match="known to join its two sides"):
        gg.split_edges(b, 5, n_negatives=len(missing) + 1)


@pytest.mark.parametrize(
    ("arcs", "directed", "expected"),
    [
        # Two paths and a loop: the sides are known only within each path.
        ([(0, 1), (1, 2), (2, 3), (3, 3), (9, 5), (5, 6), (6, 7)], False, [(0, 3), (7, 9)]),
        ([(5, 0), (6, 0), (7, 1)], True, [(5, 1), (6, 1), (7, 0)]),
        ([(0, 1), (1, 2), (2, 1)], True, [(1, 0)]),
    ],
)
def test_a_plain_graph_with_two_sides(arcs, directed, expected, device):
    g = edges(arcs, device, directed=directed, nodes=10)
    found = _pairs(gg.split_edges(g, 1, n_negatives=len(expected), seed=0).negatives)
    assert (found if directed else sorted(tuple(sorted(pair)) for pair in found)) == expected
    with pytest.raises(ValueError, match=f"only {len(expected)} that"):
        gg.split_edges(g, 1, n_negatives=len(expected) + 1)


def test_impossible_negatives_do_not_flatter_a_score():
    users, products = np.nonzero(np.random.default_rng(0).random((200, 20)) < 0.2)
    split = gg.split_edges(gg.Graph.from_edges(users, products + 200), 0.3, seed=0)
    true, false = (
        gg.preferential_attachment(split.train, each) for each in (split.positives, split.negatives)
    )
    assert gg.roc_auc(true, false) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("kind", ["plain", "directed", "two sides"])
def test_the_past_trains_and_the_future_tests(kind, device):
    rng = np.random.default_rng(0)
    (source, target), times = rng.integers(0, 12, (2, 90)), rng.permutation(90) + 2**60
    if kind == "two sides":
        g = gg.BipartiteGraph.from_edges(source, target, device=device)
    else:
        g = gg.Graph.from_edges(source, target, directed=kind == "directed", device=device)
    first = {}
    for _, *pair in sorted(zip(times.tolist(), source.tolist(), target.tolist(), strict=True)):
        first.setdefault(tuple(sorted(pair) if kind == "plain" else pair), len(first))
    links = [pair for pair in first if kind == "two sides" or pair[0] != pair[1]]
    time = tuple(on(device, each) for each in (source, target, times))
    split = gg.split_edges(g, 10, time=time, seed=0)
    assert _pairs(split.positives) == sorted(links[-10:])
    assert split.train.n_edges == first[links[-10]]
    assert not set(_pairs(split.negatives)) & first.keys()


DAYS = [datetime.date(2026, month, 1) for month in (11, 2, 12, 1)]


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        pd.to_datetime(DAYS),
        pd.to_datetime(DAYS).tz_localize("Europe/Paris"),
        [day.isoformat() for day in DAYS],
        [f"{day}T10:00:00+02:00" for day in DAYS],
        [10.5, 9, 11, -1],
        ["100", "99", "101", "7"],
    ],
)
def test_the_forms_of_a_time(times):
    frame = pd.DataFrame({"created_at": times, "user": [*"abab"], "item": [*"xxyz"], "stars": 1})
    b = gg.BipartiteGraph.from_dataframe(frame)
    for time in (frame, (frame["user"], frame["item"], times)):
        split = gg.split_edges(b, 0.5, time=time, n_negatives=0)
        assert sorted(split.positives.tolist()) == [["a", "x"], ["a", "y"]]


def test_equal_times_stay_together():
    g, ends = gg.grid_graph(1, 6), (range(5), range(1, 6))
    for (times, held), size in product([([1, 2, 2, 2, 2], 4), ([1, 1, 1, 1, 2], 1)], (1, 3, 5)):
        split = gg.split_edges(g, size, time=(*ends, times), n_negatives=0)
        assert (len(split.positives), len(edge_dict(split.train))) == (held, 5 - held)


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (np.array([1, 2]), "a graph does not keep the order of its rows"),
        (([0], [1], [5]), r"no row for the edge \(1, 2\)"),
        (([0, 1], [1, 2], [5, 5]), "the same time"),
        (([0, 1], [1, 2], [5, np.nan]), "missing in row 1"),
        (([0, 1], [1, 2], ["2026-01-02", None]), "missing in row 1"),
        (([0, 1], [1, 2], ["1/2/2026", "3/2/2026"]), "dates such as 2026-12-30"),
        (([0, 1, 0], [1, 2, 1], [1, 2, 3]), "its weight would reveal the future"),
        (pd.DataFrame({"a": [0], "b": [1], "c": [2]}), "a name such as 'time'"),
    ],
)
def test_refusals(time, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gg.split_edges(gg.Graph.from_edges([0, 1], [1, 2], [2, 1]), 1, time=time, n_negatives=0)


def test_blanks_around_a_time_are_ignored():
    rows = [0, 1], [1, 2], [" 10", "9 "]
    split = gg.split_edges(gg.grid_graph(1, 3), 1, time=rows, n_negatives=0)
    assert split.positives.tolist() == [[0, 1]]
