"""Which calls the backend takes, what it caches, and whether docs/networkx.md agrees."""

import copy
import inspect
import logging
import math
import pickle
import random
import re
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
import gpugraph_networkx
from gpugraph.nx_backend import interface
from gpugraph.nx_backend.declines import Reason
from gpugraph.nx_backend.served import SERVED
from tests.nx_backend.nx_outcomes import assert_same, outcome

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

PAGE = (Path(__file__).parents[2] / "docs" / "networkx.md").read_text()


def table_under(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| (.*) \| (.*) \|$", section, re.M)[1:]


def names_in(cell):
    return re.findall(r"`(\w+)`", cell)


def parameters(name):
    return set(inspect.signature(SERVED[name].run).parameters)


def kite(length=1, kind=nx.Graph):
    graph = kind([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)])
    graph.add_edge(0, 1, weight=length)
    return graph


class Complement(nx.Graph):
    def __getitem__(self, node):
        return {other: {} for other in self if other != node and other not in self.adj[node]}


def slow_to_settle():
    graph = nx.cycle_graph(300, nx.DiGraph)
    graph.add_edge(0, 2)
    nx.set_edge_attributes(graph, 20, "weight")
    return graph


WEIGHED = {"weight": "weight", "distance": "weight"}
EXAMPLES = [
    (Reason.ARGUMENTS, kite(), None),
    (Reason.GRAPH_CLASS, kite(kind=Complement), {}),
    (Reason.WEIGHT_FUNCTION, kite(), {"weight": min, "distance": min}),
    *(
        (Reason.WEIGHT_TYPE, kite(weight), WEIGHED)
        for weight in (None, "2", math.inf, math.nan, Fraction(1, 3), np.float32(1), 10**400)
    ),
    (Reason.TWO_WAY_WEIGHTS, kite(2, nx.DiGraph).to_undirected(as_view=True), WEIGHED),
    (Reason.NEGATIVE_LENGTH, kite(-1), WEIGHED),
    (Reason.HUGE_LENGTH, kite(2**53 + 1), WEIGHED),
    (Reason.NEGATIVE_WEIGHT, kite(-1), WEIGHED),
    (Reason.NEGATIVE_RESOLUTION, kite(), {"resolution": -1}),
    (Reason.NOT_POSITIVE, kite(0), WEIGHED),
    (Reason.ROUNDED_TIES, kite(0.1), WEIGHED),
    (Reason.ROUNDED_TIES, kite(10**13), WEIGHED),
    (Reason.ENDPOINTS, kite(), {"endpoints": True}),
    (Reason.NO_SAMPLE, kite(), {"k": 0}),
    (Reason.PARTIAL_START, kite(), {"nstart": {0: 1}}),
    (Reason.UNDER_THREE_NODES, nx.path_graph(2), {}),
    (Reason.SCALED_KATZ, kite(), {"beta": dict.fromkeys(range(4), 1)}),
    (Reason.SCALED_KATZ, kite(), {"normalized": False}),
    (Reason.UNSOLVED, slow_to_settle(), WEIGHED),
    (
        Reason.UNDEFINED,
        nx.Graph([(u, v, {"weight": 0}) for u, v in nx.cycle_graph(4).edges]),
        WEIGHED,
    ),
    (Reason.NOT_A_DIGRAPH, kite(), {}),
    (Reason.SOME_NODES, kite(), {"nodes": [0, 1], "root": 0, "edge": (0, 1), "n": "absent"}),
    (Reason.OWN_NEIGHBOURS, kite(), {"sort_neighbors": sorted, "neighbors": kite().neighbors}),
    (Reason.NOT_KRUSKAL, kite(), {"algorithm": "prim"}),
    (Reason.SEVERAL_ANSWERS, nx.DiGraph([(2, 0), (2, 1), (3, 0), (3, 1)]), {}),
    (Reason.LAYOUT, kite(), {"dim": 4}),
    (Reason.LAYOUT, kite(), {"node_mass": {0: -1}}),
    (Reason.SHORTCUT, kite(), {"sp": {}, "e": {}}),
    (Reason.SHORTCUT, kite(), {"sp": {}, "usebounds": True}),
    (Reason.PAIRS_ITERATOR, kite(), {"ebunch": iter([(1, 3)])}),
    (Reason.LOOPS, kite(), {"ebunch": [(1, 1)]}),
    (Reason.LOOPS, nx.Graph([(0, 0), (0, 1)]), {}),
]
READ_WEIGHTS = {name for name in SERVED if parameters(name) & set(WEIGHED)} - {
    "descendants_at_distance"
} | {"hits"}
NO_LENGTHS = "pagerank|eigenv|katz|leiden|louvain|modul|hits|cluster|_coeff|spanning|force|is_neg"
REQUIRED = {
    "k_truss": {"k": 3},
    "bfs_layers": {"sources": 0},
    "bipartite_betweenness_centrality": {"nodes": [0]},
}
LENGTHS = "All that read weights as lengths"
GROUPS = {
    "All": set(SERVED),
    "All that read weights": READ_WEIGHTS,
    LENGTHS: {name for name in READ_WEIGHTS if not re.search(NO_LENGTHS, name)},
}
GROUPS[f"{LENGTHS}, and spanning trees"] = GROUPS[LENGTHS] | {n for n in SERVED if "spanning" in n}


def test_the_page_lists_the_functions_served_and_those_taken_unasked():
    rows = table_under("Functions served")
    assert sorted(name for cell, _ in rows for name in names_in(cell)) == sorted(SERVED)
    for cell, when in rows:
        for name in names_in(cell):
            assert (SERVED[name].pays is None) == when.startswith("Never"), name
    assert len(SERVED) >= 90
    assert set(gpugraph_networkx.info()["functions"]) == set(SERVED)


def test_the_page_lists_every_reason():
    assert [reason for reason, _ in table_under("Calls declined")] == list(Reason)
    assert {reason for reason, _, _ in EXAMPLES} == set(Reason) - {Reason.VERSION}


@pytest.mark.parametrize(
    ("reason", "graph", "keywords"), EXAMPLES, ids=lambda x: getattr(x, "name", "")
)
def test_the_functions_that_the_page_names_decline(reason, graph, keywords, monkeypatch):
    def unsolved(*args, **options):
        raise gg.ConvergenceError("no small graph defeats this solver", None, 0, 1.0)

    if reason is Reason.UNSOLVED:
        monkeypatch.setattr("gpugraph.centrality.eigenvector.top_eigenpair", unsolved)

    nx.set_node_attributes(graph, 1, "size")

    def declines(name):
        given = {"source": 0, "target": 1, "n": 0, "communities": [graph], "attribute": "size"}
        given |= {"node1": 0, "node2": 1} | REQUIRED.get(name, {}) | (keywords or {})
        given = {key: value for key, value in given.items() if key in parameters(name)}
        if name == "descendants_at_distance":
            given["distance"] = 1
        if keywords is None:
            given["unheard_of"] = 1
        # NetworkX refuses the wrong kind of graph for some functions before it asks a backend.
        asked = interface.can_run(name, (graph,), given)
        return reason is (outcome(name, graph, "gpugraph", **given) if asked is True else asked)

    cell = dict(table_under("Calls declined"))[reason]
    declining = set(filter(declines, SERVED))
    expected = GROUPS.get(cell, set(names_in(cell)))
    assert declining == expected - ({"hits"} if reason is Reason.WEIGHT_FUNCTION else set())


def test_an_old_networkx_or_new_parameters_are_declined(monkeypatch):
    def pagerank(G, damping): ...

    def triangles(G):
        return "served"

    monkeypatch.setitem(SERVED, "triangles", replace(SERVED["triangles"], run=triangles))
    assert nx.triangles(kite(), None, backend="gpugraph") == "served"
    assert interface.can_run("triangles", (kite(), [0]), {}) is Reason.ARGUMENTS
    monkeypatch.setitem(SERVED, "pagerank", replace(SERVED["pagerank"], run=pagerank))
    assert interface.can_run("pagerank", (kite(),), {}) is Reason.ARGUMENTS
    monkeypatch.setattr("gpugraph.nx_backend.declines.NETWORKX_VERSION", (3, 5))
    assert interface.can_run("triangles", (kite(),), {}) is Reason.VERSION


@pytest.fixture
def taken(caplog):
    """Turn on automatic dispatch, and yield a function that lists the calls the backend ran."""
    caplog.set_level(logging.DEBUG, "networkx")
    with nx.config(backend_priority=["gpugraph"]):
        yield lambda: re.findall(r"Using backend 'gpugraph' for call to '(\w+)'", caplog.text)


def test_only_large_calls_are_taken_unasked(taken):
    large = nx.gnm_random_graph(1000, 5000, seed=0)
    nx.betweenness_centrality(kite())
    nx.betweenness_centrality(large, k=3)
    nx.closeness_centrality(large, 0)
    dict(nx.all_pairs_shortest_path_length(large, cutoff=1))
    nx.is_connected(large)
    nx.center(nx.path_graph(3000))
    nx.harmonic_centrality(nx.caveman_graph(500, 4))
    assert taken() == []
    nx.betweenness_centrality(large)
    nx.harmonic_centrality(large)
    assert taken() == ["betweenness_centrality", "harmonic_centrality"]


@pytest.mark.parametrize("name", [n for n in SERVED if SERVED[n].pays and "leiden" not in n])
def test_each_function_is_worth_a_large_graph_but_not_a_small_one(name, large):
    given = REQUIRED.get(name, {}) | ({"attribute": "a"} if "attribute" in parameters(name) else {})
    assert interface.should_run(name, (large,), given) is True
    assert "too little" in interface.should_run(name, (nx.karate_club_graph(),), given)


def test_a_report_says_once_what_became_of_each_call(taken, capsys, monkeypatch):
    monkeypatch.setattr("gpugraph.nx_backend.report._said", set())
    graph = kite()
    nx.triangles(graph, backend="gpugraph")
    assert capsys.readouterr().err == ""
    with nx.config.backends.gpugraph(report=True):
        for _ in range(2):
            nx.triangles(graph, backend="gpugraph")
            nx.pagerank(graph)
            nx.is_eulerian(graph)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "gpugraph: ran triangles"
    assert "gpugraph: left pagerank, as there is too little work to gain time" in lines
    assert lines.count("gpugraph: left is_eulerian, as it is not implemented") == 1


def test_leiden_is_taken_at_any_size(taken):
    assert len(nx.community.leiden_communities(nx.barbell_graph(4, 0))) == 2
    assert taken() == ["leiden_communities"]


@pytest.fixture(scope="module")
def large():
    return nx.circulant_graph(3000, range(1, 100))


def test_a_call_declined_for_its_weights_falls_back_with_its_seed_unused(taken, monkeypatch):
    monkeypatch.setattr("gpugraph.nx_backend.centrality.searches_pay", lambda *_: True)
    graph = nx.gnm_random_graph(20, 50, seed=0)
    nx.set_edge_attributes(graph, Fraction(1, 3), "weight")
    ours = nx.betweenness_centrality(graph, 5, weight="weight", seed=random.Random(0))
    assert taken() == ["betweenness_centrality"]
    assert ours == nx.betweenness_centrality(graph, 5, weight="weight", seed=0, backend="networkx")


@pytest.mark.parametrize(
    "change",
    [
        lambda graph: graph.add_edge(1, "new"),
        lambda graph: graph.remove_edge(0, 2),
        lambda graph: graph[0][1].update(weight=9),
    ],
)
@pytest.mark.parametrize("through_a_view", [False, True])
def test_a_change_to_the_graph_is_seen(change, through_a_view):
    graph = kite(2)
    seen = nx.subgraph_view(graph) if through_a_view else graph
    before = nx.pagerank(seen, backend="gpugraph")
    change(graph)
    after = nx.pagerank(seen, backend="gpugraph")
    assert after != before
    assert_same(after, nx.pagerank(seen))


def test_a_change_of_device_is_seen(monkeypatch):
    graph = kite()
    nx.triangles(graph, backend="gpugraph")
    monkeypatch.setenv("GPUGRAPH_DEVICE", "tpu")
    with pytest.raises(ValueError, match="GPUGRAPH_DEVICE='tpu' is not a device"):
        nx.triangles(graph, backend="gpugraph")


def test_copies_of_a_graph_carry_nothing_of_the_backend():
    graph = kite()
    expected = nx.triangles(graph, backend="gpugraph")
    assert b"nx_backend" not in pickle.dumps(graph)
    for other in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
        assert nx.triangles(other, backend="gpugraph") == expected


def test_networkx_finds_the_backend_without_loading_it():
    code = (
        "import sys, networkx as nx; nx.pagerank(nx.path_graph(3));"
        "assert 'gpugraph' in nx.pagerank.backends and 'gpugraph' not in sys.modules"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)
