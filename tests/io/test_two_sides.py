from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import gpugraph as gg
from gpugraph.io import checksums
from tests.support import edge_dict

WHOLE = [".arrow", ".parquet"]
GRAPHS = {
    "integers": ([0, 1, 1], [5, 5, 6], None),
    "square": ([1, 2], [2, 1], [0.5, 2]),
    "left text": (["1", "007", "=x"], [1, 1, 2], [1, 2, 3]),
    "right text": ([1, 2], ["1", "2"], None),
    "both text": (["a", "source"], ["a", "NA"], None),
}


def _facts(b):
    sides = b.left_nodes.tolist(), b.right_nodes.tolist()
    return type(b), sides, b.weighted, edge_dict(b)


@pytest.mark.filterwarnings("ignore:.*apostrophe")
@pytest.mark.parametrize("suffix", [*WHOLE, ".csv", ".tsv.gz", ".txt", ".mtx"])
@pytest.mark.parametrize("name", GRAPHS)
def test_it_is_read_back_whole(name, suffix, tmp_path, device):
    b, path = gg.BipartiteGraph.from_edges(*GRAPHS[name], device=device), tmp_path / f"b{suffix}"
    if suffix == ".mtx" and "text" in name:
        with pytest.raises(ValueError, match="consecutive integers"):
            gg.write_graph(b, path)
        return
    gg.write_graph(b, path)
    for options in ({}, {"bipartite": True}, {"dtype": "float32"}):
        assert _facts(gg.read_graph(path, device=device, **options)) == _facts(b)
    with pytest.raises(ValueError, match="declares two sides"):
        gg.read_graph(path, bipartite=False)
    with pytest.raises(ValueError, match="has no directions"):
        gg.read_graph(path, directed=True)


@pytest.mark.parametrize("suffix", WHOLE)
def test_isolated_nodes_their_order_and_an_empty_side(suffix, tmp_path):
    for b in (
        gg.BipartiteGraph.from_edges([2], ["x"], left_nodes=[3, 2], right_nodes=["y", "x", "2"]),
        gg.BipartiteGraph.from_edges([], [], left_nodes=["a"]),
    ):
        gg.write_graph(b, tmp_path / f"b{suffix}")
        assert _facts(gg.read_graph(tmp_path / f"b{suffix}")) == _facts(b)
        with pytest.raises(ValueError, match="isolated node"):
            gg.write_graph(b, tmp_path / "b.csv")


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("format2/*")), ids=lambda path: path.name
)
def test_files_of_format_2_keep_opening(path):
    right = [1, 2, 3] if path.suffix == ".mtx" else ["0", "1", "tea"]
    expected = gg.BipartiteGraph.from_edges([0, 0, 1], right, [1.5, 2, 3])
    assert _facts(gg.read_graph(path)) == _facts(expected)


@pytest.mark.parametrize(
    ("text", "options", "left", "right"),
    [
        ("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n", {}, [1, 2], [1, 2]),
        ("% bip posweighted\n1 1 4 1e9\n2 1 5 1e9\n", {}, [1, 2], [1]),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 1\n", {}, [1, 2], [1, 2, 3]),
        ("%%MatrixMarket matrix array real general\n1 2\n0\n4\n", {}, [1], [1, 2]),
        ("user,item\nAnn,tea\nBob,jam\n", {"bipartite": True}, ["Ann", "Bob"], ["jam", "tea"]),
        ("user,item\n10,tea\n9,007\n", {"bipartite": True}, [9, 10], ["007", "tea"]),
        ("user,item\ntea,1.0\n1.0,2.0\n", {"bipartite": True}, ["1.0", "tea"], [1, 2]),
        ("1 1\n", {"bipartite": True, "nodes": (["1", "2"], 2)}, ["1", "2"], [0, 1]),
    ],
)
def test_other_programs_files(text, options, left, right, tmp_path):
    (tmp_path / "edges").write_text(text)
    assert _facts(gg.read_graph(tmp_path / "edges", **options))[:2] == (
        gg.BipartiteGraph,
        (left, right),
    )


def test_a_missing_id_on_one_side_is_noticed(tmp_path):
    (tmp_path / "e.csv").write_text("user,item\nAnn,1\nBob,NA\nCy,NA\n")
    with pytest.raises(ValueError, match="line 3: the id 'NA' may mean that it is missing"):
        gg.read_graph(tmp_path / "e.csv", bipartite=True)


@pytest.mark.parametrize(
    ("left", "message"), [(b"1", "lies within one side"), (b"9", "where its left side ends")]
)
def test_a_native_file_with_wrong_sides(left, message, tmp_path):
    gg.write_graph(gg.BipartiteGraph.from_edges([1, 2], [3, 4]), path := tmp_path / "b.arrow")
    table = pa.ipc.open_file(np.fromfile(path, np.uint8).tobytes()).read_all()
    metadata = table.schema.metadata | {b"gpugraph.left_nodes": left}
    del metadata[checksums.KEY]
    table = table.replace_schema_metadata(metadata)
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(ValueError, match=message):
        gg.read_graph(path)


def test_users_in_the_second_column_need_a_choice_of_sides(tmp_path):
    (path := tmp_path / "seen.csv").write_text("movie_id,user_id\n1,5\n")
    with pytest.raises(ValueError, match="pass source='user_id' and target='movie_id'"):
        gg.read_graph(path, bipartite=True)
    with pytest.raises(ValueError, match="pass left='user' and right='movie'"):
        gg.BipartiteGraph.from_dataframe(pa.table({"movie": [1], "user": [5]}))
    b = gg.read_graph(path, bipartite=True, source="user_id", target="movie_id")
    assert b.left_nodes.tolist() == [5]
