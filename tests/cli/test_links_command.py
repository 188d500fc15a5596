"""`gpugraph links`, and the files of ids that it reads."""

import gzip
import math
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import gpugraph as gg
from gpugraph.cli.node_lists import parse_nodes
from gpugraph.links.catalogue import SCORES
from gpugraph.links.local import USUAL
from tests.support import assert_close


def rows_of(path):
    text = {"source": pa.string(), "target": pa.string()}
    table = csv.read_csv(path, convert_options=csv.ConvertOptions(column_types=text))
    return [tuple(row.values()) for row in table.to_pylist()]


def test_recommendations_carry_ids_ranks_and_scores(run, device):
    assert (
        "4 links for 3 nodes, by adamic_adar"
        in run(f"links in.csv -o out.csv --device {device}").text
    )
    share = pytest.approx(1 / math.log(3))
    expected = [("007", "Arya", 1), ("007", "Jon", 2), ("Arya", "007", 1), ("Jon", "007", 1)]
    assert rows_of("out.csv") == [(*row, share) for row in expected]


def test_without_an_output_the_table_is_printed(run):
    text = run("links in.csv --undirected --nodes 007,Sam -k 1 --score common-neighbors").text
    assert text.startswith('source,target,rank,score\n"007","Arya",1,1\nin.csv')


@pytest.mark.parametrize("score", ["adamic_adar", "pair_distance", "katz_index", "node2vec"])
def test_links_without_evidence_are_left_out(run, score):
    Path("far.txt").write_text("1 2\n3 4\n5 6\n7 8\n")
    result = run(f"links far.txt --score {score} -o out.csv")
    assert (result.status, rows_of("out.csv")) == (0, [])
    assert "no link for 8 of 8 nodes, because the score found no evidence" in result.text


@pytest.mark.parametrize(
    "text", ["Jon\n007\n", "\ufeffNode ID\r\n Jon \r\n\r\n# note\r\n007", '"Jon"\r"007"\r"Jon"']
)
def test_nodes_and_candidates_come_from_files(run, device, text):
    Path("ids.txt").write_bytes(text.encode())
    Path("ids.gz").write_bytes(gzip.compress(text.encode()))
    run(f"links in.csv --nodes ids.txt --candidates ids.gz -o out.csv --device {device}")
    assert [row[:2] for row in rows_of("out.csv")] == [("Jon", "007"), ("007", "Jon")]


@pytest.mark.parametrize(
    "text",
    ["007,Jon\nSam,Sam\n", "target;source;label\nJon;007;1\nSam;Sam;0", "007 Jon 1\nSam Sam 0"],
)
def test_pairs_are_scored_in_the_order_of_their_file(run, device, text):
    Path("pairs.txt").write_text(text)
    result = run(
        f"links in.csv --pairs pairs.txt --score all --beta 0.1 -o out.csv --device {device}"
    )
    assert (result.status, "header" in result.text) == (0, False)
    table, g = csv.read_csv("out.csv"), gg.read_graph("in.csv", directed=False)
    assert table.column_names == ["source", "target", *SCORES]
    for name in SCORES:
        options = {"beta": 0.1} if name.endswith("index") else {}
        assert_close(
            table[name].to_pylist(),
            getattr(gg, name)(g, [("007", "Jon"), ("Sam", "Sam")], **options),
        )


def test_ids_are_read_as_the_graph_has_them(run, device):
    Path("mixed.txt").write_text("1 x\nx 2\n")
    Path("whole.txt").write_text("1 7\n7 2\n")
    Path("pairs.txt").write_text("1 2\n")
    pq.write_table(pa.table({"a": ["1"], "b": ["2"]}), "pairs.parquet")
    for graph, pairs, kind in [
        ("mixed.txt", "pairs.txt", str),
        ("whole.txt", "pairs.parquet", int),
    ]:
        run(f"links {graph} --no-header --pairs {pairs} -o out.parquet --device {device}")
        (row,) = pq.read_table("out.parquet").to_pylist()
        assert (row["source"], row["target"], row["jaccard"]) == (kind(1), kind(2), 1)
        assert list(row)[2:] == list(USUAL)
    Path("pairs.txt").write_text("1 2\n1 007\n")
    assert "line 2: '007' is not among" in run("links whole.txt --pairs pairs.txt").status


def test_a_directed_graph_drops_its_directions_only_where_it_must(run):
    Path("pairs.txt").write_text("Jon 007\n007 Jon\n")
    result = run(
        "links in.csv --directed --pairs pairs.txt --score pair_distance,jaccard --lengths -o o.csv"
    )
    assert "directions and weights are ignored for: jaccard\n" in result.text
    assert rows_of("o.csv") == [("Jon", "007", 1.5, 0.5), ("007", "Jon", math.inf, 0.5)]


@pytest.mark.heavy
@pytest.mark.very_heavy
def test_an_evaluation_ranks_the_scores_as_the_library_does(run, device):
    g = gg.stochastic_block_model([30, 30], [[0.5, 0.02], [0.02, 0.5]], seed=0)
    gg.write_graph(g, "g.csv")
    names = "preferential_attachment,jaccard,pair_distance,node2vec"
    line = f"links g.csv --evaluate --score {names} --runs 2 --seed 3 --test-size 0.2 -k 5"
    text = run(f"{line} -o out.csv --device {device}").text
    table = {row["score"]: row for row in csv.read_csv("out.csv").to_pylist()}
    assert list(table)[-1] == "preferential_attachment"
    assert min(table["pair_distance"]["auc"], table["node2vec"]["auc"]) > 0.6
    splits = [gg.split_edges(g, 0.2, seed=seed) for seed in (3, 4)]
    scores = [[gg.jaccard(s.train, pairs) for pairs in (s.positives, s.negatives)] for s in splits]
    auc = sum(gg.roc_auc(*each) for each in scores) / 2
    assert table["jaccard"]["auc"] == pytest.approx(auc)
    assert table["jaccard"]["hits_at_5"] == sum(gg.hits_at_k(*each, 5) for each in scores) / 2
    assert f"{auc:.3f} +- {table['jaccard']['auc_sd']:.3f}" in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--nodes Jon,Ned", "--nodes: 'Ned' is not among the graph's nodes, and there is no file"),
        ("--nodes ,", "names no node"),
        ("--candidates bad.txt", "bad.txt: line 1: 'a,b' is not among"),
        ("--nodes wide.txt", "wide.txt: line 1: this is not UTF-8"),
        ("--pairs bad.txt", "line 1: 'a' is not among the graph's nodes; if this row names"),
        ("--pairs bad.txt --pairs-header", "bad.txt: line 3: 'Ned' is not among"),
        ("--pairs none.txt", "none.txt: No such file"),
        ("--pairs bad.csv -o bad.csv", "bad.csv is the input file"),
        ("--pairs bad.txt --evaluate", "different jobs"),
        ("--evaluate --nodes Jon", "--nodes is only for recommending"),
        ("--evaluate --test-size 10", "--test-size must lie between 0 and 1"),
        ("--evaluate --test-size 0.9", "has only 2"),
        ("--score jaccard,salton", "takes one --score"),
        ("--score katz", "'katz_index'"),
        ("--beta 0.1", "--beta is only for --score katz_index or lhn_index"),
        ("--score katz_index --beta 0.9", "bound 1/rho"),
        ("--score pair_distance --lengths --no-weight", "--lengths needs weights"),
    ],
)
def test_bad_input_is_named(run, flags, message):
    for name in ("bad.txt", "bad.csv"):
        Path(name).write_text("a,b\nJon,Sam\nJon,Ned\n")
    Path("wide.txt").write_text("Jon\n", "utf-16")
    assert message in run(f"links in.csv {flags}").status


def test_ids_may_be_quoted_or_on_several_lines():
    g = gg.Graph.from_edges(["a, b", "c"], ["c", "d"])
    assert parse_nodes(g, 'd, "a, b"\nc\n').tolist() == [2, 0, 1]
