"""GraphML, GEXF and GML."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpugraph as gg
from tests.support import KINDS, edge_dict, random_networkx

every_format = pytest.mark.parametrize("suffix", [".graphml", ".gexf", ".gml"])
NAMES = [
    "a<b",
    "R&D",
    'say "hi"',
    "it's",
    "&amp;",
    "Zoë 中",
    " x ",
    "]]>",
    "a\nb\r",
    "007",
    "[]",
    "#",
]
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
GRAPH = '<graph edgedefault="undirected"><node id="a"/><node id="b"/>{}</graph>'
EDGE = '<edge source="a" target="b"/>'


def facts(g):
    return type(g), g.nodes.tolist(), g.directed, g.weighted, edge_dict(g)


@every_format
@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_a_graph_is_read_back_whole(suffix, directed, weighted, tmp_path):
    graph = random_networkx(12, 20, directed, weighted, 0)
    g = gg.Graph.from_networkx(graph).subgraph([*range(11, -1, -1)])
    gg.write_graph(g, path := tmp_path / f"g{suffix}.gz")
    assert facts(gg.read_graph(path)) == facts(g)


@every_format
@pytest.mark.parametrize(
    "g",
    [
        gg.Graph.from_edges(["1", "2"], ["2", "3"]),
        gg.Graph.from_edges([-(2**63)], [2**63 - 1], [1e-300]),
        gg.Graph.from_edges([], []),
        gg.BipartiteGraph.from_edges([1, 2], [1, 1], [0.5, 2]),
        gg.BipartiteGraph.from_edges(["1", "2"], [1, 1], right_nodes=3),
    ],
)
def test_ids_keep_their_type_and_side(suffix, g, tmp_path):
    gg.write_graph(g, path := tmp_path / f"g{suffix}", node_data={"degree": gg.degree(g)})
    assert facts(back := gg.read_graph(path)) == facts(g)
    assert gg.read_node_data(path)["node"].tolist() == g.nodes.tolist()
    if isinstance(g, gg.BipartiteGraph):
        assert back.left_nodes.tolist() == g.left_nodes.tolist()
        assert back.right_nodes.tolist() == g.right_nodes.tolist()


@every_format
def test_awkward_names_survive_as_ids_and_as_attributes(suffix, tmp_path):
    g = gg.Graph.from_edges(NAMES[1:], NAMES[:-1], nodes=NAMES)
    gg.write_graph(g, path := tmp_path / f"g{suffix}", node_data={"text": NAMES[::-1]})
    assert facts(gg.read_graph(path)) == facts(g)
    assert gg.read_node_data(path).values.tolist() == [
        *map(list, zip(NAMES, NAMES[::-1], strict=True))
    ]


@every_format
def test_attributes_are_matched_by_id_and_networkx_reads_them(suffix, tmp_path):
    g, path = gg.Graph.from_edges(["a", "b"], ["b", "c"]), tmp_path / f"g{suffix}"
    frame = pd.DataFrame({"Id": ["c", "a"], "age": [3, 4], "size": [np.nan, 0.5]})
    gg.write_graph(g, path, node_data=[frame, {"at": np.eye(3)[:, :2], "id": [7, 8, 9]}])
    graph = {".graphml": nx.read_graphml, ".gexf": nx.read_gexf, ".gml": nx.read_gml}[suffix](path)
    assert list(graph) == ["a", "b", "c"]
    assert dict(graph.nodes(data="age")) == {"a": 4, "b": None, "c": 3}
    assert dict(graph.nodes(data="size")) == {"a": 0.5, "b": None, "c": None}
    assert dict(graph.nodes(data="at_1")) == {"a": 0, "b": 1, "c": 0}
    assert graph.nodes["c"]["id" if suffix == ".graphml" else "id_"] == 9


def test_gexf_holds_positions_and_labels_as_gephi_does(tmp_path):
    data = {"x": [1.0, 2.0], "y": [3.0, 4.0], "Label": ["Ann", "Bob"]}
    gg.write_graph(gg.grid_graph(1, 2), path := tmp_path / "g.gexf", node_data=data)
    assert nx.read_gexf(path).nodes["1"]["viz"]["position"] == {"x": 2.0, "y": 4.0, "z": 0.0}
    assert gg.read_node_data(path).values.tolist() == [[0, 1, 3, "Ann"], [1, 2, 4, "Bob"]]


def test_gml_as_others_write_it(tmp_path):
    nodes = 'node [ id 1 label "Zoë" ] node [ id 2 label "{}" ]'
    edges = "edge [ source 1 target 2 value 2 ] edge [ source 1 target 2 value 3 ]"
    (path := tmp_path / "g.gml").write_text(f'Creator "x"\ngraph\n[ {nodes.format("B")} {edges} ]')
    assert edge_dict(gg.read_graph(path, duplicates="sum")) == {("Zoë", "B"): 5}
    with pytest.raises(ValueError, match="duplicates="):
        gg.read_graph(path)
    path.write_text(f"graph [ {nodes.format('Zoë')} {edges} ]")
    assert edge_dict(gg.read_graph(path, weight=False)) == {(1, 2): 1}


def test_weights_have_defaults_and_can_be_chosen(tmp_path):
    key = '<key id="{0}" for="edge" attr.name="{0}" attr.type="double"><default>4</default></key>'
    edge = '<edge source="b" target="b"><data key="Weight">2</data><data key="km">9</data></edge>'
    text = GRAPHML.format(key.format("Weight") + key.format("km") + GRAPH.format(EDGE + edge))
    (path := tmp_path / "g.graphml").write_text(text)
    assert edge_dict(gg.read_graph(path)) == {("a", "b"): 4, ("b", "b"): 2}
    assert edge_dict(gg.read_graph(path, weight="km"))["b", "b"] == 9
    assert gg.read_graph(path, directed=True).n_edges == 3
    with pytest.raises(ValueError, match="no edge has the attribute 'cost'; they have Weight, km"):
        gg.read_graph(path, weight="cost")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", GRAPHML.format(GRAPH.format(EDGE))[:-20], "not well-formed XML.*line 1"),
        ("g.gexf", "", "not well-formed XML"),
        ("g.gexf", "<html/>", "not valid GEXF"),
        ("g.graphml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "declares XML entities"),
        ("g.gexf", '<!DOCTYPE a [<!ENTITY b SYSTEM "own.txt">]><a/>', "declares XML entities"),
        ("g.graphml", GRAPHML.format(2 * GRAPH.format(EDGE)), "several or nested graphs"),
        ("g.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "undefined target"),
        ("g.gml", "graph [ node [", "not valid GML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, text, message, tmp_path):
    (path := tmp_path / name).write_text(text)
    for read in (gg.read_graph, gg.read_node_data):
        with pytest.raises(ValueError, match=f"{name}: .*{message}"):
            read(path)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("g.csv", {"a": [1, 2]}, "only .graphml"),
        ("g.graphml", {"a": [1]}, "1 rows for 2 nodes"),
        ("g.graphml", {"a": ["\x01", ""]}, "control character"),
        ("g.gml", {"a b": [1, 2], "a.b": [1, 2]}, "the same name"),
        ("g.gexf", [{"a": [1, 2]}] * 2, "two attributes named 'a'"),
    ],
)
def test_attributes_that_would_be_lost_are_refused(name, data, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        gg.write_graph(gg.grid_graph(1, 2), tmp_path / name, node_data=data)
    assert list(tmp_path.iterdir()) == []


def test_commands_add_their_results_to_the_attributes_of_the_input(run, tmp_path):
    gg.write_graph(gg.grid_graph(2, 3), tmp_path / "a.gexf", node_data={"Label": list("uvwxyz")})
    assert not run("features a.gexf --features degree -o b.graphml").status
    assert not run("cluster b.graphml -o c.graphml").status
    assert not run("embed c.graphml --method fastrp --dim 2 -o d.graphml").status
    table = gg.read_node_data(tmp_path / "d.graphml")
    assert list(table) == ["node", "label", "degree", "cluster", "dim_0", "dim_1"]
    assert table["degree"].tolist() == [2, 3, 2, 2, 3, 2]
