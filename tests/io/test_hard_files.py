"""Files that could be misread: each gives the right graph, or an error with a way out."""

import gzip
import io
import lzma
import tarfile
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

import gpugraph as gg
from gpugraph.backend.files import zstd
from gpugraph.io.matrix_market import read_matrix
from tests.support import assert_close, edge_dict, edges

PATH = {(10, 20): 1, (20, 30): 1}
TRIANGLE = {(1, 2): 1, (2, 3): 1, (1, 3): 1}
STAR = {("a", "b"): 1, ("a", "c"): 1}
BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="edges.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gg.read_graph(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BANNER + "3 3 1\n2 3 2.5 ", {(2, 3): 2.5}),
        (BANNER + "3 3 1\n\t2  03\t+2.5E+0\t\n\n% the end", {(2, 3): 2.5}),
        (
            "%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n",
            {(1, 2): 1, (2, 3): 1},
        ),
        ("% from a survey\n%% MatrixMarket MATRIX coordinate pattern\n3 3 1\n2 1\n", {(2, 1): 1}),
        (",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", STAR),
        ("name;a;b;c\nc;1;;\na;;1;1\nb;1;;\n", STAR),
        ('""\t"a"\t"b"\n"a"\t0\t2,5\n"b"\t0\t0\n', {("a", "b"): 2.5}),
        (",0,1,2\n0,0,1,1\n1,1,0,0\n2,1,0,0\n", {(0, 1): 1, (0, 2): 1}),
        ("id,source,target\n1,10,20\n2,20,30\n", PATH),
        ("Unnamed: 0,user,friend\n0,10,20\n1,20,30\n", PATH),
        ("user,friend,n\n10,20,1\n20,30,2\n", PATH),
        ("user,friend,0\n10,20,1\n20,30,2\n", PATH),
        ("user,friend,note\n10,20,met\n20,30,kin\n", PATH),
        ("user1,user2,club\n10,20,1\n20,30,2\n", PATH),
        ("1,2.0\n2,3.0\n3,1.0\n", TRIANGLE),
        ("1.0e+00 2.0e+00\n2.0e+00 3.0e+00\n3.0e+00 1.0e+00\n", TRIANGLE),
        ("from;to\n1;2,0\n2;3,0\n3;1,0\n", TRIANGLE),
        ("from,to\n1e+05,7\n100000,8\n", {(7, 100_000): 1, (8, 100_000): 1}),
        ("from,to\n1.0,1.10\n1.1,1.0\n", {("1.0", "1.10"): 1, ("1.0", "1.1"): 1}),
        ("0,1\n2,3\n", {(0, 1): 1, (2, 3): 1}),
        ("0,1\n1,70\n", {(0, 1): 1, (1, 70): 1}),
        ("\ufeff10,20\n\ufeff20,30\n", PATH),
        ("PAR1,F2\nF2,PAR3\n", {("F2", "PAR1"): 1, ("F2", "PAR3"): 1}),
        ("source,target,weights\n1,2,2.5\n", {(1, 2): 2.5}),
        ("a,b,Edge Weight\n1,2,2.5\n", {(1, 2): 2.5}),
        ("u v w\n1 2 2.5\n", {(1, 2): 2.5}),
        ("user,friend,date\na,b,2020-01-31\na,c,2021-02-01 12:00\n", STAR),
        ("from,to,weight:float\n1,2,2.5\n", {(1, 2): 2.5}),
        ("0 1 {'weight': 2.5}\n", {(0, 1): 2.5}),
        ("0 1 {}\n1 2 {'a': 'x, y'}\n", {(0, 1): 1, (1, 2): 1}),
        (
            "a,b,{'k': 1, 'weight': np.float64(2.5), 'z': 3}\nb,c,{}",
            {("a", "b"): 2.5, ("b", "c"): 1},
        ),
        ("u;v;weight\n1;2;1.200\n2;3;0.5\n", {(1, 2): 1.2, (2, 3): 0.5}),
        ("u\tv\tweight\n1\t2\t1.125\n2\t3\t2\n", {(1, 2): 1.125, (2, 3): 2}),
        ("u v weight\n1 2 1.200\n2 3 2.500\n", {(1, 2): 1.2, (2, 3): 2.5}),
    ],
)
def test_the_file_is_read(read, text, expected):
    assert edge_dict(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "message", "way_out", "expected"),
    [
        (
            "id,user_id,friend_id\n1,10,20\n2,20,30\n",
            "source= and",
            {"source": 2, "target": 3},
            PATH,
        ),
        ("k,user,friend\n7,10,20\n9,20,30\n", "source= and", {"source": 2, "target": 3}, PATH),
        ("time,user,friend\n.5,10,20\n.7,20,30\n", "source=", {"source": 2, "target": 3}, PATH),
        ("who,likes,whom\na,x,b\na,y,c\n", "source=", {"source": "who", "target": "whom"}, STAR),
        ("0,1\n10,20\n20,30\n", "line 1: .*header=True", {"header": True}, PATH),
        ("who,whom\na,b\na,c\n", "line 1: .*header=True", {"header": True}, STAR),
        ("x,y\na,b\n", "header=False", {"header": False}, {("x", "y"): 1, ("a", "b"): 1}),
        (",0,1,2\n0,1,2,5\n1,2,3,6\n", "weight=4", {"weight": 4}, {(1, 2): 5, (2, 3): 6}),
        (
            "u,v,weight\na,b,1\nb,a,5\n",
            "directed=True",
            {"directed": True},
            {("a", "b"): 1, ("b", "a"): 5},
        ),
        (
            "u;v;weight\n1;2;1.200\n2;3;950\n",
            "line 2: .*decimal=",
            {"decimal": ","},
            {(1, 2): 1200, (2, 3): 950},
        ),
        ("u;v;weight\n1;2;1.234\n", "line 2: .*decimal=", {"decimal": "."}, {(1, 2): 1.234}),
        (
            "u v weight\n1 2 950\n2 3 1.200\n",
            "line 3: .*decimal=",
            {"decimal": "."},
            {(1, 2): 950, (2, 3): 1.2},
        ),
        ('u,v,weight\n1,2,"1,200"\n', "line 2: .*decimal=", {"decimal": "."}, {(1, 2): 1200}),
        ("from,to,Type\na,b,Directed\na,c,Undirected\n", "directed=", {"directed": True}, STAR),
        ("a\tb\na\tc\n".encode("utf-16"), "encoding=", {"encoding": "utf-16"}, STAR),
        (
            "from,to\nZoë,b\n".encode("cp1252"),
            "line 2: .*encoding=",
            {"encoding": "cp1252"},
            {("Zoë", "b"): 1},
        ),
        (
            BANNER.replace("real", "pattern") + "2 2 1\n1 2 7\n",
            "line 3: .*pattern",
            {"weight": False},
            {(1, 2): 1},
        ),
    ],
)
def test_the_reader_asks_and_the_answer_works(read, text, message, way_out, expected):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert edge_dict(read(text, **way_out)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BANNER + "3 3 1\n2 3 9.07E", "line 3: '9.07E' is not a number"),
        (BANNER + "3 3 2\n1 2 1\n2 3 0,5\n", "line 4: '0,5' is not a number"),
        (BANNER + "3 3 1\n2 3 1.5D+03\n", "line 3: .* is not a number"),
        (BANNER + "3 3 1\n2.5 3 1\n", "line 3: the index 2.5"),
        (BANNER + "3 3 1\n1 2 1\n2 3 1\n", "announces 1 entries, and the file has 2"),
        (BANNER + "3 3\n", "line 2: .*rows, columns and entries"),
        (",a,b,c\na,0,1,1\nb,1,0,0\n", "'c' has only a row or only a column"),
        (",a,b,c\na,0,1,1\nb,n/a,0,0\nc,1,0,0\n", "line 3: column 'a' holds 'n/a'"),
        ("from,to\n1,NA\n2,NA\n", "line 2: the id 'NA' may mean that it is missing"),
        ("1.0 2.0\n3.0 nan\n", "line 2: the id 'nan' may mean"),
        ("from,to\nZo\u00eb,a\nZoe\u0308,b\n", "line 3: .*look the same"),
        ("", "it is empty"),
        (",V1,V2,V3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", "which of the columns.*adjacency matrix"),
        ("a,b,c\n0,1,1\n1,0,0\n1,0,0\n", "which of the columns"),
        ("edge_id,parent,label\n1,10,20\n2,20,30\n", "which of the columns"),
        ("Ann Lee Bob Ray {}\nBob Ray Cy Tan {}\n", "its ids hold the separator"),
        ("# From a directed to an undirected graph\n1 2\n", "names both kinds"),
        ("from,to\n1,2.0\n2,3.0\n3,None\n", "'None' may mean that it is missing"),
        ("from,to\n1,\\N\n2,\\N\n", "may mean that it is missing"),
        ('{"source":1,"target":2}\n{"source":2,"target":3}\n', "it is JSON"),
        ('<?xml version="1.0"?>\n<graphml>\n', "not a table"),
        (",x,y\na,0,1\nb,1,0\n", "which of the columns"),
        ("0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        ("from,to\n1,2\nfrom,to\n2,3\n", "line 3: .*may be a header"),
        ("from,to\na,b\n\ufeffTo,From\nb,c\n", "line 3: .*may be a header"),
        ("who,whom\na,b\nwho,whom\nb,c\n", "line 1: .*may be a header"),
        ("1,2\n2,3\npayer,payee\n3,4\n", "line 3: .*may be a header"),
        ("u,v,weight\n1,2,3\nu,v,weight\n", "line 3: this row repeats the header"),
        ('source,target\n"a","b"\nsource,target\n"b","c"\n', "line 3: this row repeats"),
        ("from,to\n1,2\n1.23457E+11,2\n", r"line 3: the id '1.23457E\+11' may have lost digits"),
        ("a,b,weights,edge_weight\n1,2,3,4\n", "could both hold the weights"),
    ],
)
def test_the_file_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("rows", ["1,NA\n2,NA\n", "1,2\nfrom,to\n", "1.23457E+11,2\n2.0,2\n"])
def test_a_file_may_declare_that_its_ids_are_as_written(read, rows):
    with pytest.raises(ValueError, match="'# gpugraph ids=text'"):
        read(f"from,to\n{rows}")
    g = read(f"# gpugraph ids=text\nfrom,to\n{rows}")
    assert set(g.nodes) == set(rows.replace(",", " ").split())


def test_a_name_that_promises_a_format_is_held_to_it(read):
    with pytest.raises(ValueError, match="lacks Matrix Market's first line"):
        read("% a graph\n3 3 2\n2 1\n3 2\n", "a.mtx")
    for name in ("a.parquet", "a.arrow", "a.mtx", "a.csv.gz", "a.csv.zst", "a.zip"):
        with pytest.raises((ValueError, OSError), match=f"{name}.*(cut short|lacks)"):
            read(b"", name)


@pytest.mark.parametrize(
    ("top", "directed"),
    [
        ("# Directed graph", True),
        ("% this network is directed", True),
        ("# directed: false", False),
        ("# Undirected graph, from a directed one", False),
        ("# not directed", False),
        ("# films directed by Lang", False),
    ],
)
def test_a_comment_declares_the_direction(read, device, top, directed):
    assert read(f"{top}\n0 1\n1 2\n", device=device).directed == directed
    both_ways = read(f"{top}\n0 1\n1 0\n", device=device)
    assert (both_ways.directed, both_ways.n_edges) == (False, 1)


def test_a_declared_direction_keeps_opposite_weights(read):
    g = read("Source,Target,Type,Weight\na,b,Directed,1\nb,a,Directed,5\n")
    assert edge_dict(g) == {("a", "b"): 1, ("b", "a"): 5}
    assert not read("from,to,relation\nLang,M,directed\n").directed


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(tmp_path, symmetry, form):
    a = scipy.sparse.random_array((9, 9), density=0.3, rng=0).toarray()
    a = {"general": a, "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    scipy.io.mmwrite(path := tmp_path / "a.mtx", form(a), symmetry=symmetry)
    assert_close(gg.read_graph(path).to_sparse().toarray(), a)
    assert_close(scipy.sparse.coo_array(read_matrix(path)).toarray(), a)
    gg.write_graph(gg.read_graph(path), path)
    assert_close(scipy.io.mmread(path, spmatrix=False).toarray(), a)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkx_edge_lists(tmp_path, delimiter):
    graph = nx.les_miserables_graph()
    nx.set_edge_attributes(graph, 2, "cost")
    nx.write_edgelist(graph, path := tmp_path / "a.edgelist", delimiter=delimiter)
    for weight in ("weight", "cost"):
        expected = edge_dict(gg.Graph.from_networkx(graph, weight=weight))
        read = edge_dict(gg.read_graph(path, weight=None if weight == "weight" else weight))
        assert read == {tuple(sorted(edge)): value for edge, value in expected.items()}
    assert not gg.read_graph(path, weight=False).weighted


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_a_frame_reads_alike_from_csv_and_parquet(tmp_path, save):
    def saved(frame):
        getattr(frame, save)(path := tmp_path / "frame")
        return gg.read_graph(path)

    rows = pd.DataFrame({"user": [10, 10, 20], "friend": [20, 20, 30]})
    assert edge_dict(saved(rows.groupby(["user", "friend"]).size().to_frame("n"))) == PATH
    assert edge_dict(saved(rows.drop_duplicates())) == PATH
    assert edge_dict(saved(rows.set_index("user"))) == PATH
    spaced = pd.DataFrame({"friend": [20, 30], "n": [2, 1]}, pd.RangeIndex(10, 30, 10, name="user"))
    assert edge_dict(saved(spaced)) == PATH
    star = nx.Graph([("a", "b"), ("a", "c")])
    star.add_node("lone")
    g = saved(nx.to_pandas_adjacency(star))
    assert (edge_dict(g), g.n_nodes, g.directed, g.weighted) == (STAR, 4, False, False)
    with pytest.raises(ValueError, match="which of the columns"):
        saved(rows.rename_axis("id").reset_index().set_index("id"))


def test_a_frames_weights_are_found_as_a_files_are():
    frame = pd.DataFrame({"source": [1], "target": [2], "Weights": [2.5]})
    assert edge_dict(gg.Graph.from_dataframe(frame)) == {(1, 2): 2.5}


def _zipped(data, names=("edges.csv", "__MACOSX/._edges.csv")):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return out.getvalue()


def _tarred(data):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("edges.csv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [("a.csv.zip", _zipped), ("a.xz", lzma.compress), ("a.tar.gz", _tarred), ("a.tgz", _tarred)],
)
def test_archives(read, name, pack):
    assert edge_dict(read(pack(b"10,20\n20,30\n"), name)) == PATH
    assert edge_dict(read(pack("10,20\n20,30\n".encode("utf-16")), name, encoding="utf-16")) == PATH
    with pytest.raises(ValueError, match="If it is compressed, end its name in"):
        read(pack(b"10,20\n20,30\n"), "a.csv")


def test_an_archive_of_several_files_names_them(read):
    with pytest.raises(ValueError, match=r"2 files \(a.csv, b.csv\); unpack it"):
        read(_zipped(b"1,2\n", ["a.csv", "b.csv"]), "a.zip")


def test_damage_in_a_compressed_file_is_named_and_not_its_bad_row(read):
    packed = gzip.compress(b"1,2\n" * 400_000, 0).replace(b"1,2\n", b"1,2,", 2)
    with pytest.raises(OSError, match="damaged"):
        read(packed, "a.csv.gz")


def test_a_folder_of_parquet_parts(tmp_path):
    table = pa.table({"src": [10, 20], "dst": [20, 30], "day": [1, 2], "weight": [4, 5]})
    for column in table.column_names:
        pq.write_to_dataset(table, folder := tmp_path / column, partition_cols=[column])
        (folder / "_SUCCESS").touch()
        assert edge_dict(gg.read_graph(folder)) == {(10, 20): 4, (20, 30): 5}
    (folder := tmp_path / "mixed").mkdir()
    with pytest.raises(ValueError, match="no Parquet part"):
        gg.read_graph(folder)
    pq.write_table(table.select([0, 1]), folder / "a.parquet")
    pq.write_table(table, folder / "b.parquet")
    with pytest.raises(ValueError, match=r"b\.parquet has other columns"):
        gg.read_graph(folder)


def test_our_parquet_file_may_be_edited_by_another_program(tmp_path):
    gg.write_graph(edges([(1, 2), (2, 3)], "cpu", directed=True), path := tmp_path / "a.parquet")
    pq.write_table(pq.read_table(path)[:1], path)
    assert edge_dict(gg.read_graph(path)) == {(1, 2): 1}


def test_zstd_files_have_the_formats_own_checksum(tmp_path):
    gg.write_graph(gg.grid_graph(2, 2), path := tmp_path / "a.csv.zst")
    assert path.read_bytes()[4] & 0b100
    assert zstd.decompress(path.read_bytes()).startswith(b"source,target\n")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_matrix_that_is_symmetric_to_rounding_is_undirected(device, dtype):
    a = np.array([[0, 0.3], [np.nextafter(dtype(0.3), dtype(1)), 0]], dtype)
    g = gg.Graph.from_sparse(scipy.sparse.csr_array(a), device=device)
    assert (g.directed, edge_dict(g)) == (False, {(0, 1): a[0, 1]})
    ends, weights = [[0, 1], [1, 0]], a[[0, 1], [1, 0]]
    assert not gg.Graph.from_edge_index(ends, weight=weights, device=device).directed
    arcs = gg.Graph.from_edges(*ends, weights, directed=True, device=device)
    assert edge_dict(arcs.to_undirected()) == edge_dict(g)


@pytest.mark.parametrize(
    "weights", [(0.3, 0.3000001), (1e15, 1e15 + 1), (1e-30, 2e-30), (0.5, -0.5)]
)
def test_a_small_difference_that_is_no_rounding_is_kept(device, weights):
    matrix = scipy.sparse.csr_array([[0, weights[0]], [weights[1], 0]])
    assert gg.Graph.from_sparse(matrix, device=device).directed


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_parallel_edges_count_as_in_networkx(device, kind):
    graph = kind([(0, 1), (0, 1), (0, 1), (1, 2)])
    rank = gg.pagerank(gg.Graph.from_networkx(graph, device=device))
    assert_close(rank, list(nx.pagerank(graph, tol=1e-12, max_iter=999).values()), 1e-6)
    assert not gg.Graph.from_networkx(kind([(0, 1), (1, 2)]), device=device).weighted


def test_a_repeated_header_of_pandas_is_refused_also_after_a_known_one(read):
    with pytest.raises(ValueError, match=r"line 3: .*may be a header"):
        read("0,1\n100,200\n0,1\n200,300\n", header=True)


def test_a_remark_on_films_declares_no_direction(read):
    assert not read("# Films and who directed them\n1 2\n").directed
