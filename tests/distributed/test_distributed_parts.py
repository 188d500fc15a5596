"""A graph read from parts onto workers, against the same rows read from one file."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpugraph as gg
from gpugraph.distributed.read import part_files
from tests.distributed.split_graphs import assert_same_graph, graph, write_parts
from tests.support import edge_dict

pytestmark = pytest.mark.slow

read_parts = gg.distributed.read_graph


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("weighted", "options"),
    [
        (False, {}),
        (False, {"duplicates": "count", "nodes": np.arange(500)[::-1] * 7}),
        (True, {"duplicates": "sum"}),
        (True, {"duplicates": "max", "dtype": "float32"}),
    ],
)
def test_parts_read_as_one_file(directed, weighted, options, tmp_path):
    random = np.random.default_rng(0)
    ends = 7 * (400 * random.random((2, 3000)) ** 2).astype(int)
    parts, whole = write_parts(tmp_path, *ends, random.random(3000) if weighted else None)
    split = read_parts(parts, directed=directed, **options)
    assert_same_graph(split, gg.read_graph(whole, directed=directed, **options))
    assert max(split.storage.entries) < 0.6 * sum(split.storage.entries)


def test_parts_whose_ids_differ_in_width(tmp_path):
    parts, whole = write_parts(tmp_path, [1, 2, -(2**40)], [2, 2**31, 1])
    assert_same_graph(read_parts(parts), gg.read_graph(whole))


def test_ids_are_text_if_any_part_has_text(tmp_path):
    (tmp_path / "a.txt").write_text("7 10\n10 9\n")
    (tmp_path / "b.txt").write_text("007 7\n9 007\n")
    (tmp_path / "all.csv").write_text("7,10\n10,9\n007,7\n9,007\n")
    g = gg.read_graph(tmp_path / "all.csv")
    assert_same_graph(read_parts(tmp_path / "*.txt"), g)
    split = read_parts([tmp_path / "b.txt", str(tmp_path / "a.txt")])
    assert gg.top_links(split, 1).ids().tolist() == gg.top_links(g, 1).ids().tolist()


@pytest.mark.parametrize("name", ["g.parquet", "g.mtx", "g.arrow"])
def test_a_file_keeps_its_direction_and_nodes(name, tmp_path):
    gg.write_graph(g := graph(directed=True, weighted=True), tmp_path / name)
    assert_same_graph(read_parts(tmp_path / name), g)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ("source,target,weight\n5,6,1\n7,8,x\n", {}, r"b\.csv: line 3"),
        ("source,target,weight\n5,6,inf\n", {}, r"b\.csv: line 2.*finite"),
        ("source,target,weight\n5,6,1\n2,1,4\n", {}, r"b\.csv: line 3.*\(1, 2\).*duplicates="),
        ("source,target,weight\n1,9,1\n", {"nodes": 5}, r"b\.csv: line 2: 9 is not in nodes"),
        ("source,target\n5,6\n", {}, r"a\.csv has weights, unlike .*b\.csv"),
        ("PAR1\0\0", {}, r"b\.csv: "),
    ],
)
def test_a_bad_part_is_named(second, options, message, tmp_path):
    (tmp_path / "a.csv").write_text("source,target,weight\n1,2,3\n2,3,1\n")
    (tmp_path / "b.csv").write_text(second)
    with pytest.raises(ValueError, match=message):
        read_parts(tmp_path, **options)


def test_missing_and_disagreeing_parts_are_named(tmp_path):
    for directed in (False, True):
        gg.write_graph(graph(directed), tmp_path / f"{directed}.parquet")
    with pytest.raises(ValueError, match=r"True\.parquet is directed, unlike .*False\.parquet"):
        read_parts(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"gone\.csv"):
        read_parts([tmp_path, tmp_path / "gone.csv"])


def test_patterns_and_folders_find_each_part_once(tmp_path):
    folder, parts = tmp_path / "_out", ["a.csv", "day=1/0.csv", "day=2/0.csv"]
    for name in (*parts, "_SUCCESS", "_temporary/0.csv", "day=1/.0.csv.crc", "../far/0.csv"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    expected = [folder / name for name in parts]
    for named in (folder, folder / "*", folder / "**", [folder, folder / "a.csv"]):
        assert part_files(named) == expected
    assert part_files(folder / "day=*") == expected[1:]
    assert part_files(folder / "_temp*") == [folder / "_temporary/0.csv"]
    (folder / "day=3").symlink_to(tmp_path / "far")
    assert part_files(folder) == [*expected, folder / "day=3/0.csv"]
    with pytest.raises(TypeError, match=r"not Graph.*partition"):
        part_files(graph())


@pytest.mark.parametrize("second", ["payer,payee\n", "payee,payer\n3,4\n", "3,4\n"])
def test_parts_that_are_read_from_other_columns_are_refused(second, tmp_path):
    (tmp_path / "a.csv").write_text("payer,payee\n1,2\n")
    (tmp_path / "b.csv").write_text(second)
    with pytest.raises(ValueError, match=r"(a\.csv are in column 'payer'.*)?b\.csv.*header=True"):
        read_parts(tmp_path)
    ends = ("payer", "payee") if "payer" in second else (1, 2)
    split = read_parts(tmp_path, source=ends[0], target=ends[1])
    assert split.nodes.tolist() == [1, 2, 3, 4][: 2 + 2 * ("3" in second)]


def test_a_first_row_that_may_be_a_header_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("who,whom\nJon,Sam\nSam,Arya\n")
    with pytest.raises(ValueError, match=r"a\.csv: line 1: .*may be a header"):
        read_parts(tmp_path)


def test_parts_must_agree_on_the_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("source;target;weight\n1;2;0,5\n")
    (tmp_path / "b.csv").write_text("source;target;weight\n2;3;1.25\n")
    with pytest.raises(ValueError, match=r"b\.csv have points.*a\.csv have decimal commas"):
        read_parts(tmp_path)
    (tmp_path / "b.csv").write_text("source;target;weight\n2;3;1250\n")
    assert edge_dict(read_parts(tmp_path).to("cpu")) == {(1, 2): 0.5, (2, 3): 1250}


@pytest.mark.parametrize("column", ["src", "weight"])
def test_a_column_in_the_folder_names_is_read(column, tmp_path):
    table = pa.table({"src": [1, 2], "dst": [2, 3], "time": [7, 8], "weight": [4, 5]})
    pq.write_to_dataset(table, tmp_path / "hive", partition_cols=[column])
    assert edge_dict(read_parts(tmp_path / "hive").to("cpu")) == {(1, 2): 4, (2, 3): 5}
    pq.write_to_dataset(table, tmp_path / f"{column}=crawl", partition_cols=["time"])
    assert edge_dict(read_parts(tmp_path / f"{column}=crawl").to("cpu")) == {(1, 2): 4, (2, 3): 5}


@pytest.mark.parametrize(("last", "directed"), [("3 2 5", False), ("3 2 6", True), ("3 1 5", True)])
def test_parts_that_say_directed_are_so_unless_every_row_has_its_mirror(last, directed, tmp_path):
    (tmp_path / "a.txt").write_text("# Directed graph\n1 2 4\n2 3 5\n")
    (tmp_path / "b.txt").write_text(f"2 1 4\n{last}\n")
    (tmp_path / "all.edges").write_text(f"# Directed graph\n1 2 4\n2 3 5\n2 1 4\n{last}\n")
    whole = gg.read_graph(tmp_path / "all.edges", weight=3)
    assert whole.directed == directed
    assert_same_graph(read_parts(tmp_path / "*.txt", weight=3), whole)


def test_floats_for_integers_do_not_become_other_names(tmp_path):
    (tmp_path / "a.csv").write_text("source,target\n1.0,2.0\n")
    (tmp_path / "b.csv").write_text("source,target\n2.0,2.5\n")
    with pytest.raises(ValueError, match=r"written as floats.*nodes="):
        read_parts(tmp_path)
    assert read_parts(tmp_path, nodes=["1.0", "2.0", "2.5"]).n_edges == 2
