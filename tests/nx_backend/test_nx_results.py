"""The backend against NetworkX: the same values, types, order and errors."""

import math
import random
import re
from functools import partial
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import gpugraph as gg
from gpugraph.nx_backend import interface
from gpugraph.nx_backend.declines import Reason
from gpugraph.nx_backend.served import SERVED
from tests.nx_backend.nx_outcomes import assert_same, outcome
from tests.support import assert_equal, random_networkx

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

ODD_NODES = [(0, 1), "a", 2.5, frozenset([1]), 7, "7", b"x", int, (), -(2**70), (0, 2), object()]
SOME_OF_A_WHEEL = [(0, 1, 0), (1, 2, 0), (2, 3, 0), (0, 2, 0), (3, 4, 0), (4, 5, 0)]


def ring(kind, lengths=None, n=12, chords=14, loops=False):
    """Strongly connected, with its nodes out of order."""
    rng = random.Random(1)
    order = rng.sample(range(n), n)
    pairs = [*zip(order, [*order[1:], order[0]], strict=True), (order[1], order[0])]
    pairs += [rng.sample(order, 2) for _ in range(chords)]
    pairs += [(3, 3), (5, 5), (5, 5)] * loops
    graph = kind()
    for u, v in pairs:
        graph.add_edge(u, v, **({"weight": rng.choice(lengths)} if lengths else {}))
    return graph


def without_loops(graph):
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


# Each graph, with the only reasons for which a call on it may be declined.
GRAPHS = {
    "plain": (ring(nx.Graph), ()),
    "whole": (ring(nx.Graph, [1, 2, 3]), ()),
    "quarters": (ring(nx.Graph, [0.25, 0.5, 1.0]), ()),
    "odd-nodes": (nx.relabel_nodes(ring(nx.Graph, [1, 2]), dict(enumerate(ODD_NODES))), ()),
    "view": (ring(nx.Graph, [1, 2], n=16, chords=40).subgraph(range(2, 14)), ()),
    "tree": (nx.Graph([(5, 3), (1, 2), (4, 1), (0, 4), (3, 0)]), ()),
    "loops": (ring(nx.Graph, [1, 2], loops=True), [Reason.LOOPS]),
    "zeros": (ring(nx.Graph, [0, 1, 2]), [Reason.NOT_POSITIVE]),
    "multi": (ring(nx.MultiGraph, [1, 2, 3], chords=30, loops=True), ()),
    "multi-plain": (ring(nx.MultiGraph, chords=30), ()),
    "multi-view": (nx.MultiGraph(nx.wheel_graph(6)).edge_subgraph(SOME_OF_A_WHEEL), ()),
    "directed": (ring(nx.DiGraph, [1, 2, 3]), ()),
    "reversed": (ring(nx.DiGraph, [1, 2], loops=True).reverse(copy=False), ()),
    "multi-directed": (ring(nx.MultiDiGraph, [1, 2], chords=40, loops=True), ()),
    "pieces": (without_loops(random_networkx(30, 35, False, True, 0)), [Reason.ROUNDED_TIES]),
    "dead-ends": (random_networkx(30, 50, True, True, 1), [Reason.ROUNDED_TIES]),
    "dense-directed": (nx.gnm_random_graph(20, 150, seed=2, directed=True), ()),
    "acyclic": (nx.DiGraph([(0, 1), (0, 2), (1, 3), (2, 4), (1, 4), (5, 4)]), ()),
    "arborescence": (nx.DiGraph([(0, 1), (0, 2), (1, 3)]), ()),
    "no-edges": (nx.empty_graph(4), ()),
    "one-edge": (nx.path_graph(2), [Reason.UNDER_THREE_NODES, Reason.LOOPS]),
    "one-node": (nx.empty_graph(1), [Reason.UNDER_THREE_NODES, Reason.LOOPS]),
    "one-directed": (nx.empty_graph(1, nx.DiGraph), [Reason.UNDER_THREE_NODES]),
    "null": (nx.Graph(), ()),
    "null-directed": (nx.DiGraph(), ()),
}
DETERMINED = [name for name in SERVED if not name.startswith(("leiden", "louvain", "force"))]
# Equally distant nodes come in the graph's order, where NetworkX gives the order of its search.
NEAREST_FIRST = {name for name in SERVED if name.endswith("path_length")}


SPANNING = [name for name in SERVED if "spanning" in name]
ASSORTATIVE = sorted(
    (n for n in SERVED if "_coefficient" in n and "jaccard" not in n),
    key=lambda n: "degree" not in n,
)
BETWEEN_TWO = [
    "has_path",
    "bidirectional_shortest_path",
    "dijkstra_path",
    "bellman_ford_path",
    "bellman_ford_path_length",
]
FROM_ONE = [
    name for name in SERVED if name.startswith(("single_source_bell", "single_source_dijkstra_p"))
]
SEARCHES = ["generic_bfs_edges", "bfs_predecessors", "bfs_successors", "bfs_tree"]
ANY_PATH = {n for n in SERVED if re.search("dijkstra|bellman|^shortest|bidir", n)} - NEAREST_FIRST
# These depend on the function more than on the graph.
EXCUSED = Reason.NOT_A_DIGRAPH, Reason.UNDEFINED, Reason.SEVERAL_ANSWERS
for _graph, _ in GRAPHS.values():
    nx.set_node_attributes(_graph, {node: i % 3 for i, node in enumerate(_graph)}, "size")


def measured(graph, result, weight):
    """Replace each path by its ends and its length, since several may be equally short."""
    if isinstance(result, dict):
        return {node: measured(graph, result[node], weight) for node in graph if node in result}
    if isinstance(result, tuple) and result[:1] == ("generator",):
        return [(node, measured(graph, each, weight)) for node, each in result[1]]
    if isinstance(result, tuple):
        return tuple(measured(graph, each, weight) for each in result)
    if not isinstance(result, list):
        return result
    assert nx.is_path(graph, result)
    steps = [
        graph[u][v].values() if graph.is_multigraph() else [graph[u][v]]
        for u, v in pairwise(result)
    ]
    return result[0], result[-1], float(sum(min(d.get(weight, 1) for d in step) for step in steps))


def options(name, graph):
    """The keyword arguments of each call to try."""
    nodes = list(graph)
    u, v = (nodes[0], nodes[-1]) if nodes else (0, 1)
    some, weighted = [*nodes[:0:-2], "absent"], {"weight": "weight"}
    vector = {node: 1 + i % 3 for i, node in enumerate(reversed(nodes))}
    weights, subsets = [{}, weighted], [{}, {"nodes": u}, {"nodes": some}]
    ends = [{"source": a, "target": b} for a, b in ((u, v), (v, u), (u, u), (u, "?"), ("?", u))]
    cutoffs = [{}, *({"cutoff": cutoff} for cutoff in (-1, 0, 1.5, 2, math.inf))]
    sources = [{"source": u}, {"source": v}, {"source": "absent"}]
    pairs = [{}, {"ebunch": [(u, v), (v, u)]}, {"ebunch": []}, {"ebunch": [(u, "absent")]}]
    distances = [{}, {"distance": "weight"}]
    return {
        "pagerank": [
            {},
            {"weight": None, "alpha": 0.5, "tol": 1e-12},
            {"personalization": {v: 2, "absent": 1}, "nstart": vector},
            {"dangling": {u: 1}, "tol": 0.01},
            {"max_iter": 2},
        ],
        "eigenvector_centrality": [
            *weights,
            {"nstart": vector, "tol": 1e-3},
            {"nstart": dict.fromkeys(nodes, 0)},
            {"max_iter": 2},
        ],
        "katz_centrality": [
            {},
            {"alpha": 0.02, "beta": vector, "normalized": False, **weighted},
            {"nstart": vector, "beta": -2},
            {"beta": 0},
            {"beta": {"absent": 1}},
            {"alpha": 30, "max_iter": 300},
        ],
        "eigenvector_centrality_numpy": weights,
        "katz_centrality_numpy": [{"alpha": 0.05}, {"alpha": 0.02, "beta": 3, **weighted}],
        "betweenness_centrality": [
            *weights,
            {"normalized": False},
            {"k": 1, "seed": 0},
            {"k": 4, "seed": 1, "normalized": False, **weighted},
            {"k": 3, "seed": 2},
            {"k": 99},
        ],
        "closeness_centrality": [
            {**distance, **node, "wf_improved": improved}
            for distance in distances
            for node in ({}, {"u": v}, {"u": "absent"})
            for improved in (False, True)
        ],
        "harmonic_centrality": [
            {**distance, "nbunch": nbunch, "sources": starts}
            for distance in distances
            for nbunch in (None, some, [])
            for starts in (None, nodes[:3], [])
        ],
        "modularity": [
            {"communities": [nodes[::2], set(nodes[1::2])]},
            {"communities": [nodes[:3], [], nodes[3:]], "weight": None, "resolution": 2.5},
            {"communities": [nodes, nodes]},
            {"communities": [nodes[1:]]},
        ],
        "triangles": subsets,
        "clustering": [*subsets, weighted],
        "reciprocity": subsets,
        "edge_betweenness_centrality": [
            *weights,
            {"normalized": False},
            {"k": 3, "seed": 1, "normalized": False, **weighted},
            {"k": 99},
        ],
        "bipartite_betweenness_centrality": [{"nodes": nodes[::3]}],
        "k_core": [{}, {"k": 2}, {"k": 1, "core_number": vector}],
        "k_truss": [{"k": k} for k in (3, 4, 0, 2.5)],
        "ego_graph": [
            *({"n": u, "radius": radius, **d} for radius in (1, 0, 2.5) for d in distances),
            {"n": v, "center": False, "undirected": True},
            {"n": "absent"},
        ],
        **dict.fromkeys(SPANNING, ({}, {"weight": "other"})),
        **dict.fromkeys(ASSORTATIVE[:2], (*weights, {"x": "in", "y": "out"})),
        **dict.fromkeys(ASSORTATIVE[2:], ({"attribute": "size"}, {"attribute": "absent"})),
        "is_isolate": [{"n": node} for node in nodes[-1:]],
        "lowest_common_ancestor": [{"node1": a, "node2": b} for a in nodes[:5] for b in (v, "?")],
        **dict.fromkeys(BETWEEN_TWO, ends),
        **dict.fromkeys(FROM_ONE, sources),
        **dict.fromkeys(SEARCHES, (*sources, {"source": u, "depth_limit": 1})),
        "bfs_edges": [*sources, {"source": v, "reverse": True, "depth_limit": 2}],
        "bfs_layers": [{"sources": each} for each in (*nodes[:1], nodes[:3], ["absent"], [])],
        "descendants_at_distance": [{**s, "distance": d} for s in sources for d in (0, 2, 99)],
        "single_source_shortest_path": sources + [{"source": u, **c} for c in cutoffs],
        "single_target_shortest_path": [{"target": v, **c} for c in cutoffs],
        "single_source_dijkstra": sources + ends + [{"source": u, **c} for c in cutoffs],
        "shortest_path": [
            {**weight, **nodes}
            for weight in (*weights, {"method": "other"}, {"method": "bellman-ford", **weighted})
            for nodes in ({}, {"target": v}, *sources, *ends)
        ],
        "average_clustering": [{}, weighted, {"nodes": some}, {"count_zeros": False}],
        "node_connected_component": [{"n": u}, {"n": v}, {"n": "absent"}],
        "single_source_shortest_path_length": sources + [{"source": u, **c} for c in cutoffs],
        "single_source_dijkstra_path_length": sources + [{"source": u, **c} for c in cutoffs],
        "single_target_shortest_path_length": [{"target": v, **c} for c in cutoffs],
        "all_pairs_shortest_path_length": cutoffs[::3],
        "all_pairs_dijkstra_path_length": cutoffs[::3],
        "dijkstra_path_length": ends,
        "shortest_path_length": [
            {**weight, **nodes}
            for weight in (*weights, {"method": "other"})
            for nodes in ({}, {"target": v}, *sources, *ends)
        ],
        "descendants": sources,
        "ancestors": sources,
        "eccentricity": [*weights, {"v": v}, {"v": some}],
        **dict.fromkeys(("diameter", "radius", "center", "periphery", "wiener_index"), weights),
        "average_shortest_path_length": [
            *weights,
            *({"method": method, **weighted} for method in ("unweighted", "floyd-warshall", "?")),
        ],
        "jaccard_coefficient": pairs,
        "adamic_adar_index": pairs,
        "resource_allocation_index": pairs,
        "preferential_attachment": [*pairs, {"ebunch": [(u, u)]}],
    }.get(name, [{}])


def has_one_top_vector(graph):
    """Otherwise NetworkX's HITS returns a random mix of them."""
    values = np.linalg.svd(nx.to_numpy_array(graph))[1] if graph else [1, 0]
    return values[1] < 0.99 * values[0]


def compare(name, label, calls=None):
    graph, excuses = GRAPHS[label]
    for keywords in options(name, graph)[:calls]:
        ours = outcome(name, graph, "gpugraph", **keywords)
        try:
            if isinstance(ours, Reason):
                assert ours in (*excuses, *EXCUSED)
            else:
                theirs = outcome(name, graph, "networkx", **keywords)
                if name in ANY_PATH:
                    weight = keywords.get("weight", None if "shortest" in name else "weight")
                    ours, theirs = (measured(graph, each, weight) for each in (ours, theirs))
                if name == "hits" and not has_one_top_vector(graph):
                    continue
                assert_same(ours, theirs, name in NEAREST_FIRST)
        except AssertionError as error:
            error.add_note(f"in {name} of the graph {label!r} with {keywords}")
            raise


@pytest.mark.parametrize("name", DETERMINED)
def test_a_function_matches_networkx(name):
    for label in GRAPHS:
        compare(name, label)


@pytest.mark.parametrize("label", ["quarters", "directed"])
def test_every_function_runs_on_the_device_named(device, label, monkeypatch):
    monkeypatch.setenv("GPUGRAPH_DEVICE", device)
    for name in DETERMINED:
        compare(name, label, calls=2)
    assert interface.convert_from_nx(GRAPHS[label][0]).converted().unweighted().device == device


@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_communities_are_as_good_as_those_of_networkx(method):
    for label, (graph, _) in GRAPHS.items():
        found = outcome(f"{method}_communities", graph, "gpugraph", seed=1)
        if method == "leiden" and graph.is_directed():
            assert found is nx.NetworkXNotImplemented
            continue
        assert nx.community.is_partition(graph, found), label
        assert outcome(f"{method}_partitions", graph, "gpugraph", seed=1)[1][-1] == found
        if graph.number_of_edges():
            theirs = [nx.community.louvain_communities(graph, seed=seed) for seed in range(5)]
            least = min(nx.community.modularity(graph, each) for each in theirs)
            assert nx.community.modularity(graph, found) >= least - 0.02, label


def test_forceatlas2_takes_the_options_of_networkx():
    graph, layout = nx.barbell_graph(6, 0), partial(nx.forceatlas2_layout, backend="gpugraph")
    places = layout(graph, seed=0, store_pos_as="pos")
    assert all(graph.nodes[node]["pos"] is places[node] for node in graph)
    gaps = [np.linalg.norm(places[0] - places[other]) for other in (1, 11)]
    assert 2 * gaps[0] < gaps[1]
    assert_equal(layout(graph, seed=0)[3], places[3])
    wider = layout(graph, seed=0, node_mass=dict.fromkeys(graph, 60))
    assert np.linalg.norm(wider[0] - wider[11]) > 3 * gaps[1]
    assert layout(graph, {0: (1, 2, 3)}, max_iter=0)[0].tolist() == [1, 2, 3]


def test_results_do_not_depend_on_the_batches(monkeypatch):
    monkeypatch.setattr("gpugraph.nx_backend.lengths._TABLE_BYTES", 5 * 8 * 12)
    monkeypatch.setattr("gpugraph.nx_backend.links._PAIRS_AT_ONCE", 7)
    for name in ("all_pairs_dijkstra_path_length", "eccentricity", "harmonic_centrality"):
        compare(name, "odd-nodes")
    compare("jaccard_coefficient", "odd-nodes")


@pytest.mark.parametrize("seeded", [random.Random, np.random.RandomState, np.random.default_rng])
def test_a_generator_draws_the_same_sources_and_is_left_in_the_same_state(seeded):
    graph, mine, other = GRAPHS["plain"][0], seeded(5), seeded(5)
    ours = nx.betweenness_centrality(graph, k=4, seed=mine, backend="gpugraph")
    assert_same(ours, nx.betweenness_centrality(graph, k=4, seed=other))
    assert mine.random() == other.random()


def test_weights_may_be_numpy_scalars_or_missing():
    graph = nx.Graph([(0, 1, {"w": np.int64(2)}), (1, 2), (2, 3, {"w": np.float64(0.5)})])
    found = nx.single_source_dijkstra_path_length(graph, 0, weight="w", backend="gpugraph")
    assert_same(found, {0: 0, 1: 2.0, 2: 3.0, 3: 3.5})


def test_a_whole_sum_of_distances_is_exact_or_declined():
    graph = nx.path_graph(8).to_directed()
    nx.set_edge_attributes(graph, 2**45 + 1, "w")
    assert nx.wiener_index(graph, "w", backend="gpugraph") == 168 * (2**45 + 1)
    nx.set_edge_attributes(graph, 2**47 - 1, "w")
    assert outcome("wiener_index", graph, "gpugraph", weight="w") is Reason.HUGE_LENGTH


def test_all_pairs_fit_a_small_memory_budget():
    with gg.config(memory="1MB"):
        assert nx.diameter(nx.cycle_graph(1000), backend="gpugraph") == 500
