import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather

import gpugraph as gg
from tests.io.round_trips import assert_same, round_trip
from tests.support import KINDS, assert_close, edge_dict, edges, random_networkx

PATH = {
    "node": [5, 6, 7],
    "neighbors": [[1], [0, 2], [1]],
    "weights": [[1.0], [1.0, 2.0], [2.0]],
}
TYPES = {"node": pa.int64(), "neighbors": pa.list_(pa.int32()), "weights": pa.list_(pa.float64())}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "g.arrow"


def by_hand(path, columns=None, compression="uncompressed", **metadata):
    said = {"version": "1", "directed": "false", "dtype": "float64"} | metadata
    table = pa.table(
        {
            name: values if isinstance(values, pa.Array) else pa.array(values, TYPES[name])
            for name, values in (PATH | (columns or {})).items()
        },
        metadata={f"gpugraph.{key}": value for key, value in said.items()},
    )
    feather.write_feather(table, path, compression=compression)
    return path


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_graph_comes_back_whole(device, path, directed, weighted, dtype):
    graph = random_networkx(30, 90, directed, weighted, seed=0)
    g = gg.Graph.from_networkx(graph, dtype=dtype, device=device)
    gg.write_graph(g, path)
    read = gg.read_graph(path, device=device)
    assert_same(read, g)
    assert (read.n_edges, read.dtype, read.device) == (g.n_edges, g.dtype, device)


@pytest.mark.parametrize("nodes", [[], [3], ["b", "", "=1", "a\nb", "007"], [2**63 - 1, -5, 0]])
def test_any_nodes_survive_in_their_order(path, nodes):
    g = gg.Graph.from_edges(nodes[:1], nodes[-1:], nodes=nodes)
    assert_same(round_trip(g, path), g)


def test_wide_offsets_survive(path, monkeypatch):
    monkeypatch.setattr("gpugraph.kernels.csr.LARGEST_INT32_OFFSET", 0)
    read = round_trip(g := gg.grid_graph(3, 3).subgraph(range(8)), path)
    assert read.storage.matrix.offsets.dtype == np.int64
    assert_close(gg.pagerank(read), gg.pagerank(g))


def test_a_graph_does_not_change_with_its_file(path):
    g, other = (edges([(0, 1), (1, 2)], "cpu", weights) for weights in ([1.0, 2.0], [3.0, 4.0]))
    read = round_trip(g, path)
    gg.write_graph(other, second := path.with_name("other.arrow"))
    for contents in (second.read_bytes(), b""):
        path.write_bytes(contents)
        assert_same(read, g)


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
def test_the_documented_layout_is_read(path, compression):
    expected = edges([(5, 6), (6, 7)], "cpu", [1.0, 2.0])
    assert_same(gg.read_graph(by_hand(path, compression=compression)), expected)


def test_options_apply_as_to_any_file(path):
    by_hand(path)
    assert not gg.read_graph(path, weight=False).weighted
    assert gg.read_graph(path, dtype="float32").dtype == np.float32
    assert gg.read_graph(path, nodes=[7, 6, 5, 4]).nodes.tolist() == [7, 6, 5, 4]
    both = {(5, 6): 1, (6, 5): 1, (6, 7): 2, (7, 6): 2}
    assert edge_dict(gg.read_graph(path, directed=True)) == both
    assert gg.read_graph(by_hand(path, directed="true"), directed=False).n_edges == 2
    with pytest.raises(ValueError, match="no columns or layout to choose"):
        gg.read_graph(path, source=1)


@pytest.mark.parametrize(
    ("columns", "metadata", "message"),
    [
        ({}, {"version": "3"}, "version 3, .* upgrade gpugraph"),
        ({}, {"version": ""}, "did not write"),
        ({}, {"directed": "1"}, "whether it is directed"),
        ({}, {"dtype": "float32"}, "columns are not those"),
        ({"neighbors": pa.array(PATH["neighbors"])}, {}, "columns are not those"),
        ({"node": [5, 6, 5]}, {}, "lists 5 more than once"),
        ({"node": [5, None, 7]}, {}, "missing values"),
        ({"neighbors": [[1], [0, 3], [1]]}, {"directed": "true"}, "out of range"),
        ({"neighbors": [[-1], [0, 2], [1]]}, {"directed": "true"}, "out of range"),
        ({"neighbors": [[1], [2, 0], [1]]}, {}, "out of order"),
        ({"neighbors": [[1], [2, 2], [1]]}, {}, "out of order"),
        ({"neighbors": [[2], [0, 2], [1]]}, {}, "differs from its mirror"),
        ({"weights": [[1.0], [1.0, 2.0], [3.0]]}, {}, "differs from its mirror"),
        ({"weights": [[1.0, 1.0], [2.0], [2.0]]}, {}, "do not match"),
        ({"weights": [[np.nan], [np.nan, 2.0], [2.0]]}, {}, "not finite"),
    ],
)
def test_a_file_that_is_no_valid_graph_is_refused(path, columns, metadata, message):
    with pytest.raises(ValueError, match=f"g.arrow: .*{message}"):
        gg.read_graph(by_hand(path, columns, **metadata))


def test_a_file_cut_short_anywhere_is_refused(path):
    whole = by_hand(path).read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short"):
            gg.read_graph(path)


def test_a_changed_byte_gives_an_error_or_a_sound_graph(path):
    whole, refused = by_hand(path).read_bytes(), 0
    for place in range(len(whole)):
        path.unlink()
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
        try:
            matrix = gg.read_graph(path).to_sparse()
        except ValueError as error:
            refused += "g.arrow" in str(error) or pytest.fail(str(error))
        else:
            assert matrix.toarray().tolist() == [[0, 1, 0], [1, 0, 2], [0, 2, 0]]
    assert refused > 100


def test_commands_read_it(run):
    gg.write_graph(gg.grid_graph(2, 3), "g.arrow")
    assert "6 nodes with integer ids, 7 edges" in run("info g.arrow").text


def test_the_file_of_version_1_keeps_opening():
    expected = edges([("7", "8"), ("8", "9")], "cpu", [0.1, 2], nodes=["9", "lone", "7", "8"])
    assert_same(gg.read_graph(Path(__file__).parent / "format1" / "graph.arrow"), expected)


def test_a_packed_file_is_named(path):
    packed = path.with_suffix(".arrow.gz")
    packed.write_bytes(gzip.compress(by_hand(path).read_bytes()))
    with pytest.raises(ValueError, match="unpack it"):
        gg.read_graph(packed)
