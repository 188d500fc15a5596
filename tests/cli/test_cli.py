import os
import pty
import subprocess
import sys
import termios

import networkx as nx
import numpy as np
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import gpugraph as gg
from tests.support import PEOPLE, assert_close, assert_equal

SMALL = "--dim 16 --walks-per-node 2 --walk-length 6 --window 2 --negatives 2"
COHESION = ["triangles", "clustering", "core_number"]


def test_features_carry_ids_and_the_reading_is_reported(run, device):
    result = run(f"features in.csv -o out.csv --device {device}")
    assert result.status == 0
    for said in ("undirected, by default", "from column 'Weight'", "5 read, 1 merged", device):
        assert said in result.text
    table = csv.read_csv("out.csv").to_pydict()
    assert list(table) == [
        "node",
        "degree",
        "edge_count",
        "eigenvector",
        "katz",
        "pagerank",
        *COHESION,
    ]
    assert (table["node"], table["degree"]) == (["007", "Arya", "Jon", "Sam"], [0.5, 3, 3, 2.5])
    graph = nx.parse_edgelist(PEOPLE.split()[1:], delimiter=",", data=[("weight", float)])
    rank = nx.pagerank(graph, tol=1e-12, max_iter=999)
    assert_close(table["pagerank"], [rank[node] for node in table["node"]])


def test_an_undefined_column_is_left_out_with_a_note(run, tmp_path):
    (tmp_path / "chain.txt").write_text("1 2\n2 3\n")
    result = run("features chain.txt --directed -o out.parquet")
    assert "warning: left out the column 'eigenvector'" in result.text
    names = pq.read_table("out.parquet").column_names
    assert names == ["node", "in_degree", "out_degree", "katz", "pagerank", *COHESION]
    assert "directions are ignored for: triangles, clustering, core_number" in result.text


def test_chosen_features_and_the_note_before_quadratic_ones(run, device):
    line = f"features in.csv -o out.csv --features betweenness,graphlets --device {device}"
    assert "--sample" in run(line).text
    table = csv.read_csv("out.csv").to_pydict()
    assert list(table) == ["node", "betweenness", *(f"orbit_{i}" for i in range(15))]
    assert_close(table["betweenness"], [0, 0, 0, 2 / 3])
    assert "quadratic" not in run(f"{line} --sample 4 --lengths").text
    assert_close(csv.read_csv("out.csv")["betweenness"].to_pylist(), [0, 0, 0, 5 / 6])


def test_every_vector_format_holds_the_same_vectors(run, tmp_path, device):
    options = {"dim": 16, "walks_per_node": 2, "walk_length": 6, "window": 2, "negatives": 2}
    g = gg.read_graph("in.csv", directed=False, device=device)
    expected = gg.node2vec(g, q=0.5, deterministic=True, seed=0, **options)
    for suffix in ("parquet", "csv", "txt"):
        line = f"embed in.csv -o out.{suffix} {SMALL} -q 0.5 --deterministic --device {device}"
        assert run(line).status == 0
    header, *rows = (line.split(" ") for line in (tmp_path / "out.txt").read_text().splitlines())
    assert header == ["4", "16"]
    tables = pq.read_table("out.parquet"), csv.read_csv("out.csv")
    for nodes, *columns in [zip(*rows, strict=True), *(t.to_pydict().values() for t in tables)]:
        assert list(nodes) == g.nodes.tolist()
        assert_equal(np.float32(columns).T, expected)


@pytest.mark.parametrize(("text", "rows"), [("source,target\n", 0), ("5 5\n", 1)])
@pytest.mark.parametrize("command", ["features", f"embed {SMALL}"])
def test_empty_and_one_node_graphs(run, tmp_path, command, text, rows):
    (tmp_path / "tiny.txt").write_text(text)
    assert run(f"{command} tiny.txt -o out.parquet").status == 0
    assert pq.read_table("out.parquet").num_rows == rows


def test_spectrum_prints_values_and_writes_vectors(run, tmp_path, device):
    (tmp_path / "path.csv").write_text("from,to\na,b\nb,c\nx,y\n")
    line = f"spectrum path.csv --kind unnormalized --device {device}"
    assert run(line).text.split()[:5] == ["0", "0", "1", "2", "3"]
    result = run(f"{line} --largest-component -k 2 -o out.csv")
    assert result.text.split()[:2] == ["0", "1"]
    table = csv.read_csv("out.csv").to_pydict()
    assert table["node"] == ["a", "b", "c"]
    assert_close(table["dim_1"], [0.5**0.5, 0, -(0.5**0.5)])


def test_cluster_and_eigenmaps_split_a_barbell(run, device):
    nx.write_edgelist(nx.barbell_graph(4, 0), "bell.txt", data=False)
    result = run(f"cluster bell.txt -k 2 -o out.csv --device {device}")
    assert "cut:       1; RatioCut 0.25" in result.text
    assert csv.read_csv("out.csv")["cluster"].to_pylist() == [0] * 4 + [1] * 4
    run(f"embed bell.txt --method eigenmaps --dim 1 -o out.csv --device {device}")
    assert_equal(np.sign(csv.read_csv("out.csv")["dim_0"]), [1] * 4 + [-1] * 4)


def test_more_components_than_clusters_names_the_flag(run, tmp_path):
    (tmp_path / "parts.txt").write_text("1 2\n3 4\n5 6\n6 7\n")
    assert "--largest-component" in run("cluster parts.txt -k 2 -o out.csv").text
    assert "warning" not in run("cluster parts.txt -k 2 -o out.csv --largest-component").text
    assert csv.read_csv("out.csv")["node"].to_pylist() == [5, 6, 7]


def test_info(run):
    assert "cpu: 3 threads" in run("info --threads 3").text
    text = run("info in.csv --directed").text
    assert "4 nodes with string ids, 5 edges" in text
    assert "from 0.5 to 2" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("features absent.csv -o old.csv", "absent.csv: No such file"),
        ("features . -o old.csv", "not Parquet"),
        ("features in.csv -o in.csv", "is the input file"),
        ("features in.csv -o out.xlsx", ".parquet, .csv, .tsv"),
        ("features in.csv -o nowhere/out.csv", "there is no folder nowhere"),
        ("features in.csv -o old.csv --katz-alpha 5", "not below the bound"),
        ("features in.csv -o old.csv --weight cost", "'Source', 'Target', 'Weight'"),
        ("features in.csv -o old.csv --weight 3 --no-weight", "contradict"),
        ("features in.csv -o old.csv --device gpu", "'cpu', 'cuda'"),
        ("features in.csv -o old.csv --features degree,fame", "'fame' is not one of 'default'"),
        ("features in.csv -o old.csv --no-weight --lengths", "--lengths needs weights"),
        ("embed in.csv -o old.csv --memory 1KB", "memory budget"),
        ("embed in.csv -o old.csv --method deepwalk -q 2", "--method node2vec"),
        ("embed in.csv -o old.csv --method eigenmaps --window 2", "node2vec or deepwalk"),
        ("spectrum in.csv -o old.csv -k 5", "above the graph's 4 nodes"),
        ("cluster in.csv -o old.csv -k 2 --directed", "--undirected"),
        ("embed spaced.csv -o out.txt", "cannot hold the id 'Jon Snow'"),
    ],
)
def test_a_failure_is_one_message_and_touches_no_file(run, tmp_path, line, message):
    (tmp_path / "old.csv").write_text("precious")
    (tmp_path / "spaced.csv").write_text("from,to\nJon Snow,Sam\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    status = run(line).status
    assert status.startswith("error: ")
    assert message in status
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_cuda_without_a_gpu_exits_without_a_traceback(run):
    command = [sys.executable, "-m", "gpugraph", "info", "in.csv", "--device", "cuda"]
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(command, env=hidden, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("error: device 'cuda' needs")
    assert result.stderr.count("\n") == 1


@pytest.mark.slow
def test_progress_shows_only_on_a_terminal(run):
    line = f"embed in.csv -o out.csv {SMALL}"
    assert "training" not in run(line).text
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "gpugraph", *line.split()]
    subprocess.run(command, stderr=terminal, check=True)
    assert b"training" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("line --order 2 --epochs 2 --seed 1", {"order": 2, "epochs": 2, "seed": 1}),
        ("graph_factorization --weight-decay 1 --seed 1", {"weight_decay": 1, "seed": 1}),
        ("grarep --order 2", {"order": 2}),
        ("netmf --window 3 --eigenpairs exact", {"window": 3, "eigenpairs": None}),
        ("prone --mu 0.5 --theta 1", {"mu": 0.5, "theta": 1}),
        (
            "hope --similarity rooted_pagerank --damping 0.5",
            {"similarity": "rooted_pagerank", "alpha": 0.5},
        ),
    ],
)
def test_each_method_writes_what_its_function_returns(run, flags, options):
    assert run(f"embed in.csv -o out.parquet --dim 2 --method {flags}").status == 0
    g, method = gg.read_graph("in.csv", directed=False), flags.split()[0]
    expected = getattr(gg, method)(g, dim=1 if method == "hope" else 2, **options)
    if method == "hope":
        expected = np.hstack([expected.source, expected.target])
    assert_equal(np.column_stack(pq.read_table("out.parquet").columns[1:]), expected)
