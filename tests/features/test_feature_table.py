"""Tests of `node_features` and the table that it returns."""

import numpy as np
import pytest

import gpugraph as gg
from gpugraph.centrality import closeness
from gpugraph.features import table
from tests.support import assert_close, assert_equal, edges, random_networkx

FUNCTIONS = {
    "degree": gg.degree,
    "edge_count": lambda g: gg.degree(g, weighted=False),
    "eigenvector": gg.eigenvector_centrality,
    "katz": gg.katz_centrality,
    "pagerank": gg.pagerank,
    "triangles": gg.triangles,
    "clustering": gg.clustering_coefficient,
    "core_number": gg.core_number,
}
SAMPLED = {
    "betweenness": gg.betweenness_centrality,
    "closeness": gg.closeness_centrality,
    "harmonic": gg.harmonic_centrality,
    "mean_distance": gg.mean_distance,
}


@pytest.mark.heavy
@pytest.mark.parametrize("lengths", [False, True])
def test_columns_equal_their_functions(device, lengths):
    g = gg.Graph.from_networkx(random_networkx(30, 60, False, True, seed=0), device=device)
    found = gg.node_features(g, ["default", *SAMPLED, "graphlets"], k=9, seed=1, lengths=lengths)
    assert found.names == [*FUNCTIONS, *SAMPLED, *(f"orbit_{i}" for i in range(15))]
    assert_equal(found.nodes, g.nodes)
    expected = [function(g) for function in FUNCTIONS.values()]
    expected += [function(g, k=9, seed=1, weighted=lengths) for function in SAMPLED.values()]
    expected = np.column_stack([*map(gg.to_numpy, [*expected, gg.graphlet_degrees(g)])])
    assert_close(found.to_array(), expected)
    assert list(found) == found.names
    assert "fame" not in found
    assert gg.to_numpy(found["triangles"]).dtype == np.int64


def test_columns_share_their_work(monkeypatch):
    calls = []
    for module, name in [
        (table, "triangles_at_nodes"),
        (table, "ranked_graph"),
        (closeness, "in_nearby_order"),
    ]:
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=real: calls.append(f) or f(*a))
    gg.node_features(gg.rmat(5, seed=0), table.NAMES, k=4)
    assert len(calls) == len(set(calls)) == 3


@pytest.mark.parametrize(
    ("options", "kept", "refused", "reason"),
    [
        ({"directed": True}, ["in_degree", "out_degree", "katz", "pagerank"], "triangles", "undir"),
        (
            {"weight": [1, -1]},
            ["degree", "edge_count", *list(FUNCTIONS)[5:]],
            "pagerank",
            "negative",
        ),
    ],
)
def test_an_undefined_column_is_left_out_unless_it_is_named(options, kept, refused, reason):
    g = edges([(0, 1), (1, 2)], "cpu", **options)
    with pytest.warns(UserWarning, match="left out the column"):
        assert gg.node_features(g).names == kept
    with pytest.raises(ValueError, match=reason):
        gg.node_features(g, refused)


def test_a_column_that_does_not_converge_is_an_error():
    with pytest.raises(gg.ConvergenceError, match=r"raise max_iter.*without 'eigenvector'"):
        gg.node_features(gg.grid_graph(9, 7), max_iter=2)


def test_a_quadratic_column_warns_before_any_work(monkeypatch):
    monkeypatch.setattr(table, "degree", None)
    with pytest.raises(UserWarning, match=r"harmonic: .*quadratic.*k=256"):
        gg.node_features(gg.grid_graph(2, 2), ["degree", "harmonic"])


@pytest.mark.parametrize(("features", "message"), [([], "empty"), ("fame", "'fame' is not one of")])
def test_bad_names_are_refused(features, message):
    with pytest.raises(ValueError, match=message):
        gg.node_features(gg.grid_graph(2, 2), features)
