import bz2
import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpugraph as gg
from tests.support import edge_dict

NUMBERS = {(1, 2): 1, (2, 10): 1}
NAMES = {("Arya", "Jon"): 1, ("Jon", "Sam"): 1}
WEIGHTS = {(1, 2): 0.5, (2, 10): 3}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="edges.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return gg.read_graph(path, **options)

    return write_and_read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 10\n", NUMBERS),
        ("1\t2\r\n2\t10", NUMBERS),
        ("1 2\r2 10\r", NUMBERS),
        ("  1   2 \n2 \t 10\n", NUMBERS),
        ("# made by hand\n\n1 2\n% a remark\n\n2 10\n# the end", NUMBERS),
        ("\ufeff1,2\n2,10\n", NUMBERS),
        ("1, 2\n2 ,10\n,\n", NUMBERS),
        ('"1";"2"\n"2";"10"\n', NUMBERS),
        ("1|2\n2|10\n", NUMBERS),
        ("a,b\n1,2\n2,10\n", NUMBERS),
        (",0,1\n0,1,2\n1,2,10\n", NUMBERS),
        ("time,Target,Source\n5,2,1\n6,10,2\n", NUMBERS),
        ("source,target,rating\n1,2,5\n2,10,4\n", NUMBERS),
        ("# FromNodeId\tToNodeId\n1\t2\n2\t10\n", NUMBERS),
        ("% sym unweighted\n% 2 3 3\n1 2 1 1082040961\n2 10 1 1082040962\n", NUMBERS),
        ("Source,Target\nArya,Jon\nJon,Sam\n", NAMES),
        ("Arya Jon\nJon Sam\n", NAMES),
        ('from,to\n"Snow, Jon","The ""Imp"""\n', {("Snow, Jon", 'The "Imp"'): 1}),
        ('from,to\n"two\nlines",Zoë\n', {("Zoë", "two\nlines"): 1}),
        ("from\tto\nJon Snow\tSam Tarly\n", {("Jon Snow", "Sam Tarly"): 1}),
        ("source,target,Weight\n1,2,0.5\n2,10,3\n", WEIGHTS),
        ("weight,u,v\n5e-1,1,2\n3,2,10\n", WEIGHTS),
        ("# source target weight\n1 2 .5\n2 10 3\n", WEIGHTS),
        ("% sym posweighted\n1 2  0.5\n2 10  3\n", WEIGHTS),
        ("# nothing\n", {}),
        ("source,target\n", {}),
    ],
)
def test_layouts(read, text, expected):
    g = read(text)
    assert (edge_dict(g), g.directed) == (expected, False)


def test_a_file_lands_on_the_device(read, device):
    for text, expected in [("Arya Jon\nJon Sam\n", NAMES), ("u v weight\n1 2 .5\n2 10 3", WEIGHTS)]:
        g = read(text, device=device)
        assert (edge_dict(g), g.device) == (expected, device)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 2 0.5\n2 10 3\n", {"weight": 3}, WEIGHTS),
        ("1 2 0.5\n2 10 3\n", {"weight": False}, NUMBERS),
        ("u,v,weight\n1,2,?\n2,10,?\n", {"weight": False}, NUMBERS),
        ("k,b,a\n0.5,2,1\n3,10,2\n", {"source": "a", "target": "B", "weight": "k"}, WEIGHTS),
        ("who,whom\nArya,Jon\nJon,Sam\n", {"header": True}, NAMES),
        ("1:2\n2:10\n", {"separator": ":"}, NUMBERS),
        ("#a,#b\n#b,#c\n", {"comments": False}, {("#a", "#b"): 1, ("#b", "#c"): 1}),
        ("1 2\n1 2\n2 10\n", {"duplicates": "count"}, {(1, 2): 2, (2, 10): 1}),
        ("1 2\n", {"nodes": ["1", "2", "x"]}, {("1", "2"): 1}),
    ],
)
def test_options(read, text, options, expected):
    assert edge_dict(read(text, **options)) == expected


@pytest.mark.parametrize("odd", ["007", "0x10", "1e3", "NA", "+7", "-0", "7.5", str(2**63)])
@pytest.mark.parametrize("separator", [" ", ",", "\t", ";"])
def test_one_id_that_does_not_print_back_makes_all_ids_text(read, odd, separator):
    for rows in ([(odd, "7"), ("7", "8")], [("7", "8"), ("7", odd)]):
        g = read("\n".join(map(separator.join, rows)))
        assert g.nodes.tolist() == sorted([odd, "7", "8"])


def test_integer_ids_may_be_negative_or_wide(read):
    assert read(f"0 -3\n{2**63 - 1} 0\n").nodes.tolist() == [-3, 0, 2**63 - 1]


@pytest.mark.parametrize(
    ("name", "compress"), [("e.txt.gz", gzip.compress), ("e.bz2", bz2.compress)]
)
def test_compressed_files(read, name, compress):
    assert edge_dict(read(compress(b"1 2\n2 10\n"), name)) == NUMBERS
    with pytest.raises(OSError, match="damaged, cut short"):
        read(compress(b"1 2\n2 10\n" * 99)[:-9], name)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("last_id", ["5", "x"])
def test_block_boundaries_change_nothing(read, monkeypatch, ending, last_id):
    rng = np.random.default_rng(0)
    lines = [f"{u},{u + 1 + v},{w}" for u, (v, w) in enumerate(rng.integers(0, 9, (300, 2)))]
    lines[200:200] = ["# a remark", "", '"1000",1001,2']
    text = ending.join(["from,to,weight", *lines, f"2000,{last_id},1"])
    whole = edge_dict(read(text))
    monkeypatch.setattr("gpugraph.io.text.reader.BLOCK_BYTES", 37)
    assert edge_dict(read(text)) == whole
    assert len(whole) == 302
    with pytest.raises(ValueError, match="line 306: weight nan"):
        read(text + ending + "3000,1,nan")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 2 1082040961\n", {}, r"weight=3.*weight=False"),
        ("1 2\n# remark\n3\n", {}, "line 3: '3' has 1 field"),
        ("1,2\n3,4\n\n5,6,7\n", {}, "line 4: '5,6,7' has 3 field"),
        ("u,v,weight\n1,2,3\n\n2,3,heavy\n", {}, "line 4: the weight 'heavy' is not a number"),
        ("u,v,weight\n1,2,3\n2,3,\n", {}, "line 3: the weight '' is not a number"),
        ("u,v,weight\n1,2,3\n2,3,NaN\n", {}, "line 3: weight nan is not a finite"),
        ("u,v,weight\n1,2,3\n1,2,3\n", {}, r"line 3: .*\(1, 2\) is given more.*duplicates="),
        ("from,to\n1,2\n,3\n", {}, "line 3: column 'from' has no id"),
        ('from,to\na,"b\nc,d\n', {}, "line 2: a quote opens here"),
        ("1 2\n2 3\n", {"nodes": [1, 2]}, "line 2: 3 is not in nodes"),
        ("u,v\n1,2\n", {"weight": "w"}, "the columns 'u', 'v'"),
        ("1,2\n", {"weight": 0}, "positions count from 1"),
        ("a,b\n#c,#d\na,d\n", {}, "line 2: '#c,#d' may be a comment or an edge"),
        ("% bip unweighted\n1 1\n", {"bipartite": False}, "declares two sides"),
        ("# gpugraph format=3\n1 2\n", {}, "upgrade gpugraph"),
        ("1 2\nZoë 3\n".encode("latin-1"), {}, "line 2: this is not UTF-8"),
        ("1 2\n".encode("utf-16"), {}, "line 1: this is not UTF-8"),
    ],
)
def test_bad_files_name_the_file_line_and_cause(read, text, options, message):
    with pytest.raises(ValueError, match=r"edges\.txt: .*" + message):
        read(text, **options)


def test_an_endless_line_is_refused(read):
    with pytest.raises(ValueError, match="line 1: it is longer than the limit"):
        read(b"7" * (20 << 20))


def test_a_file_past_the_memory_budget_is_refused(read):
    with gg.config(memory="10KB"), pytest.raises(MemoryError, match="memory="):
        read("1 2\n" * 10_000)


def test_some_mirrors_in_a_file_that_declares_nothing_give_a_hint(read):
    text = "1 2\n2 1\n2 3\n"
    with pytest.warns(UserWarning, match="directed=True"):
        assert not read(text).directed
    assert not read(text, directed=False).directed
    assert read(text, directed=True).directed


def test_a_declared_direction_is_obeyed_unless_overruled(read):
    assert read("% asym unweighted\n1 2\n").directed
    assert not read("% asym unweighted\n1 2\n", directed=False).directed
    assert not read("# Directed graph, with every mirror\n1 2\n2 1\n").directed


def matrix_market(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", "% a remark", *lines, ""])


@pytest.mark.parametrize(
    ("text", "directed", "expected"),
    [
        (matrix_market("coordinate pattern symmetric", "3 3 1", "2 1"), False, {(1, 2): 1}),
        (matrix_market("coordinate real general", "3 3 1", "2 1 -.5"), True, {(2, 1): -0.5}),
        (
            matrix_market("coordinate integer skew-symmetric", "3 3 1", "2 1 4"),
            True,
            {(2, 1): 4, (1, 2): -4},
        ),
        (matrix_market("array real symmetric", "3 3", *"020000"), False, {(1, 2): 2}),
    ],
)
def test_matrix_market(read, text, directed, expected):
    g = read(text, "a.mtx")
    assert (edge_dict(g), g.directed, g.nodes.tolist()) == (expected, directed, [1, 2, 3])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["2 2 2", "1 1 1", "1 2 nan"], "line 5: weight nan"),
        (["2 2 1", "1 3 1"], "(?i)line 4.*out of bounds"),
        (["2 2 2", "1 1 1"], "(?i)truncated"),
    ],
)
def test_bad_matrix_market(read, lines, message):
    with pytest.raises(ValueError, match=message):
        read(matrix_market("coordinate real general", *lines), "a.mtx")


def parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


def test_parquet(read):
    weighted = parquet(time=[7, 8], dst=np.int16([2, 10]), src=[1, 2], weight=[0.5, 3])
    assert edge_dict(read(weighted, "a.parquet")) == WEIGHTS
    names = parquet(a=pa.array(["Arya", "Jon"]).dictionary_encode(), b=["Jon", "Sam"])
    assert edge_dict(read(names, "a.parquet")) == NAMES
    assert read(parquet(a=["7"], b=["8"]), "a.parquet").nodes.tolist() == ["7", "8"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, None], "b": [2, 3]}, "row 2: source has a missing id"),
        ({"a": [1.5], "b": [2]}, "row 1: source holds 1.5"),
        ({"a": [1], "b": [2], "weight": pa.array([None], "f8")}, "row 1: the weight is missing"),
        ({"a": [1], "b": [2], "weight": ["x"]}, "not numbers"),
        ({"a": [1]}, "its own source and target column"),
    ],
)
def test_bad_parquet(read, columns, message):
    with pytest.raises(ValueError, match=message):
        read(parquet(**columns), "a.parquet")
