"""Reading in pieces, with names stored as codes, must give the same graph as reading at once."""

import gzip
import os
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpugraph as gg
from gpugraph.distributed.parts import _SORTED_AT_ONCE
from gpugraph.io.edges.name_table import HashedNames, NameTable
from tests.support import assert_close, dense, edge_dict, polars

_ROWS = np.random.default_rng(0).integers(60, size=(400, 2)).tolist()
_BANNER = "%%MatrixMarket matrix coordinate real symmetric"


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr("gpugraph.io.text.reader.BLOCK_BYTES", 50)
    monkeypatch.setattr("gpugraph.io.parquet.file._BATCH_ROWS", 7)
    monkeypatch.setattr("gpugraph.io.edges.id_columns._LEAST_WAITING", 10)


def _write(path, pairs, **columns):
    source, target = zip(*pairs, strict=True)
    table = pa.table({"source": source, "target": target, **columns})
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=90)
    else:
        table.to_pandas().to_csv(path, index=False)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda row, node: f"né {node}",
        lambda row, node: f"x{node}" if 200 < row < 210 else str(node),
        lambda row, node: node + 2**40 * (row == 333),
    ],
    ids=["names", "names among numbers", "one wide number"],
)
def test_pieces_give_the_graph_of_the_whole(tmp_path, device, name, spell):
    pairs = [tuple(spell(row, node) for node in ends) for row, ends in enumerate(_ROWS)]
    path = _write(tmp_path / name, pairs, weight=np.arange(1.0, 401))
    g = gg.read_graph(path, directed=True, duplicates="max", device=device)
    assert edge_dict(g) == {pair: row for row, pair in enumerate(pairs, 1)}
    assert g.nodes.tolist() == sorted({node for pair in pairs for node in pair})


@pytest.mark.parametrize(("name", "place"), [("a.csv", "line 302"), ("a.parquet", "row 301")])
def test_an_error_names_its_place_in_the_whole_file(tmp_path, name, place):
    pairs, path = [(f"u{row}", f"v{row}") for row in range(400)], tmp_path / name
    others = [node for pair in pairs for node in pair if node != "v300"]
    with pytest.raises(ValueError, match=f"{place}: 'v300' is not in nodes"):
        gg.read_graph(_write(path, pairs), nodes=others)
    with pytest.raises(ValueError, match=f"{place}: .*weight"):
        gg.read_graph(_write(path, pairs, weight=[1.0] * 300 + [None] * 100))
    pairs[300] = "u300", None
    with pytest.raises(ValueError, match=f"{place}: .*(missing|no) id"):
        gg.read_graph(_write(path, pairs))


def test_parquet_ids_of_the_wrong_type(tmp_path):
    with pytest.raises(TypeError, match=r"a\.parquet: source holds values of type bool"):
        gg.read_graph(_write(tmp_path / "a.parquet", [(True, False)]))
    with pytest.raises(TypeError, match="mix integer and string"):
        gg.read_graph(_write(tmp_path / "a.parquet", [(1, "a")]))


@pytest.mark.parametrize(
    "column",
    [
        lambda names: pd.Series(pd.Categorical(names, ["unused", "c", "b", "a"])),
        lambda names: polars().Series(["unused", *names], dtype=polars().Categorical)[1:],
        lambda names: pa.chunked_array([[name] for name in names], pa.dictionary("int8", "string")),
    ],
    ids=["pandas", "polars", "chunks"],
)
def test_categories_that_no_edge_uses_are_no_nodes(column, device):
    g = gg.Graph.from_edges(column(["c", "a"]), column(["b", "b"]), directed=True, device=device)
    assert (g.nodes.tolist(), edge_dict(g)) == (["a", "b", "c"], {("c", "b"): 1, ("a", "b"): 1})
    with pytest.raises(ValueError, match="position 1: source has a missing id"):
        gg.Graph.from_edges(column(["c", None]), ["a", "b"])


def _matrix_market(last="61 1 1", ending="\n"):
    remarks = ['% symmetric, in a "remark'] * 9
    lines = [f"{row + 1} {row} {row}" for row in range(1, 60)]
    return ending.join([_BANNER, *remarks, "", "61 61 60", *lines, "", last]).encode()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_matrix_market_in_blocks(tmp_path, ending):
    path, expected = tmp_path / "a.mtx.gz", {(row, row + 1): row for row in range(1, 60)}
    path.write_bytes(gzip.compress(_matrix_market(ending=ending)))
    assert edge_dict(gg.read_graph(path)) == expected | {(1, 61): 1}
    assert gg.read_graph(path, directed=True).n_edges == 120
    path.write_bytes(gzip.compress(_matrix_market("61 1 inf", ending)))
    with pytest.raises(ValueError, match="line 73: weight inf"):
        gg.read_graph(path)


@pytest.mark.slow
def test_matrix_market_that_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr("gpugraph.io.text.reader.BLOCK_BYTES", 50_000)
    lines = [f"{row + 1} {row} {row}" for row in range(1, 200_000)]
    whole = gzip.compress("\n".join([_BANNER, "200000 200000 199999", *lines]).encode(), 1)
    (path := tmp_path / "a.mtx.gz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(OSError, match="damaged, cut short"):
        gg.read_graph(path)


def test_matrix_market_from_a_pipe_is_read_once(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_bytes, args=[_matrix_market("61 1 inf")]).start()
    with pytest.raises(ValueError, match="line 73: weight inf"):
        gg.read_graph(path)


def test_matrix_market_ids_past_32_bits(tmp_path):
    g = gg.Graph.from_edges([2**31 - 1], [2**31])
    gg.write_graph(g, tmp_path / "a.mtx")
    assert edge_dict(gg.read_graph(tmp_path / "a.mtx")) == {(2**31 - 1, 2**31): 1}


@pytest.mark.slow
def test_a_worker_sorts_a_long_part_in_stretches(tmp_path):
    rng, rows = np.random.default_rng(0), _SORTED_AT_ONCE + 1000
    source, target = rng.integers(30, size=(2, rows))
    table = pa.table({"source": source, "target": target, "weight": rng.random(rows)})
    pq.write_table(table, path := tmp_path / "a.parquet")
    sums = np.bincount(30 * source + target, table["weight"]).reshape(30, 30)
    g = gg.distributed.read_graph(path, directed=True, duplicates="sum")
    assert_close(dense(g.to("cpu")), sums, 1e-9)


def test_names_with_equal_hashes_stay_apart():
    names = ["", "a", "ab", "b", "ab", "", "é", "a"]
    piece, table = HashedNames(pa.array(["skipped", *names], pa.large_string())[1:]), NameTable()
    piece.hashes[:] = 2**32 - 1
    codes = np.concatenate([table.codes_of(piece) for _ in range(3)])
    assert table.names().to_pylist() == ["", "a", "ab", "b", "é"]
    assert table.names().take(codes).to_pylist() == 3 * names


@pytest.mark.parametrize("separator", [",", "\t", " ", ";"])
@pytest.mark.parametrize(
    "row", ["{0}{1}{2}", " {0}{1}{2}", "{0} {1}{2}", "{0}{1}{2}\u00a0", "{1}\n{0}{1}{2}"]
)
def test_one_untidy_row_among_plain_names(tmp_path, separator, row):
    pairs = [(f"n{u}", f"n{v}") for u, v in _ROWS]
    lines = [
        (row if i == 200 else "{0}{1}{2}").format(u, separator, v) for i, (u, v) in enumerate(pairs)
    ]
    (tmp_path / "a.txt").write_text("\n".join([f"source{separator}target", *lines]))
    assert set(edge_dict(gg.read_graph(tmp_path / "a.txt", directed=True))) == set(pairs)
