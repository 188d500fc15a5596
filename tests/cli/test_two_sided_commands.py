from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpugraph as gg
from tests.bipartite.oracle import ratings
from tests.support import assert_close

SIDES = "ratings.csv --bipartite"


@pytest.fixture
def frame(run):
    users, movies = np.nonzero(ratings(30, 40, 0.3, False, 0))
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta((users * 7 + movies * 13) % 300, "D")
    rows = pd.DataFrame({"userId": users, "movieId": movies, "rating": 3.5, "date": days})
    rows.to_csv("ratings.csv", index=False)
    rows.to_parquet("ratings.parquet")
    return rows


@pytest.fixture
def b(frame):
    return gg.BipartiteGraph.from_dataframe(frame)


def _read(name):
    return pd.read_csv(name).to_dict("list")


def test_the_flag_is_named_and_the_sides_are_reported(run, frame):
    assert (
        "pass --bipartite to keep them apart, or --no-bipartite" in run("info ratings.csv").status
    )
    assert "30 left nodes with integer ids, 40 right nodes" in run(f"info {SIDES}").text


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--rank 5 --nodes 3,1", {"rank": 5, "nodes": [3, 1]}),
        ("--basket 35,2 --candidates 1,39", {"basket": [35, 2], "candidates": [1, 39]}),
        ("--score three_step_walk --beta 0.5", {"method": "three_step_walk", "beta": 0.5}),
    ],
)
def test_recommending(flags, options, run, b):
    assert not run(f"links {SIDES} -k 3 {flags} -o out.parquet").status
    expected = gg.to_frame(b, gg.recommend(b, 3, **options))
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_pairs_and_an_unknown_item(run, b):
    Path("pairs.csv").write_text("user,item\n1,39\n2,2\n")
    assert not run(f"links {SIDES} --pairs pairs.csv --length 5 -o out.csv").status
    assert _read("out.csv")["walk_counts"] == gg.walk_counts(b, [(1, 39), (2, 2)], 5).tolist()
    assert "1 unknown item(s) in --basket, such as 'x'" in run(f"links {SIDES} --basket 2,x").text


@pytest.mark.parametrize("name", ["ratings.csv", "ratings.parquet"])
def test_evaluating_by_time(name, run, frame, b):
    assert not run(f"links {name} --bipartite --evaluate --time date -k 5 -o out.csv").status
    table, split = pd.read_csv("out.csv", index_col=0), gg.split_edges(b, time=frame)
    assert len(table) == 4
    for method, row in table.iterrows():
        best = gg.recommend(split.train, 5, method=method)
        expected = gg.recall_at_k(best, split.positives), gg.ndcg_at_k(best, split.positives)
        assert (row["recall_at_5"], row["ndcg_at_5"]) == pytest.approx(expected)


def test_evaluating_a_plain_graph_by_an_unnamed_time(run, frame):
    rows = frame[["userId", "movieId"]].assign(time=np.arange(len(frame))[::-1])
    rows.to_csv("plain.txt", sep=" ", header=False, index=False)
    line = "links plain.txt --undirected --evaluate --time 3 --score jaccard -o out.csv"
    assert not run(line).status
    time = tuple(rows[name] for name in rows)
    split = gg.split_edges(gg.Graph.from_edges(*time[:2]), time=time, seed=0)
    scores = (2 * gg.jaccard(split.train, each) for each in (split.positives, split.negatives))
    assert _read("out.csv")["auc"] == [pytest.approx(gg.roc_auc(*scores))]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"links {SIDES} --score jaccard", "use walk_counts or --score graph_filter"),
        ("links in.csv --score graph_filter", "pass --bipartite"),
        ("links in.csv --basket Jon", "--basket is only for"),
        (f"links {SIDES} --time date", "--time is only for --evaluate"),
        (f"links {SIDES} --evaluate --time when", "--time 'when' does not pick one column"),
        (f"links {SIDES} --evaluate --time rating", "the same time"),
        (f"links {SIDES} --directed", "leave out --directed"),
        ("embed in.csv --method extend -o out.csv", "pass --start"),
        ("embed in.csv --method prone --start in.csv -o out.csv", "prone has no --start"),
    ],
)
def test_refusals(line, message, run, frame):
    assert message in run(line).status


def test_tables_name_each_side_and_are_read_back(run, b):
    assert not run(f"features {SIDES} --features degree -o out.csv").status
    assert _read("out.csv") == gg.to_frame(b, {"degree": gg.degree(b)}).to_dict("list")
    assert not run(f"cluster {SIDES} -o first.csv").status
    assert not run(f"cluster {SIDES} --start first.csv -o second.csv").status
    assert gg.modularity(b, pd.read_csv("second.csv")) >= gg.modularity(b, gg.leiden(b))


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".txt", ".vec.gz"])
@pytest.mark.parametrize("flag", ["--bipartite", "--no-bipartite --undirected"])
def test_vectors_go_on_from_a_file(suffix, flag, run, frame):
    frame.query("userId > 2 and movieId < 38").to_csv("old.csv", index=False)
    assert not run(f"embed old.csv {flag} --method fastrp --dim 6 -o z{suffix}").status
    old, g = (
        gg.read_graph(name, directed=False, bipartite=flag == "--bipartite")
        for name in ("old.csv", "ratings.csv")
    )
    start = old.nodes, gg.fastrp(old, dim=6)
    for flags, expected in [
        ("--method extend", gg.extend_embedding(g, *start)),
        ("--deterministic", gg.node2vec(g, dim=6, start=start, deterministic=True, seed=0)),
    ]:
        assert not run(f"embed ratings.csv {flag} --start z{suffix} {flags} -o new.parquet").status
        assert_close(pd.read_parquet("new.parquet").filter(like="dim_").to_numpy(), expected, 1e-5)
    refusal = run(f"embed ratings.csv {flag} --start z{suffix} --dim 8 -o new.csv").status
    assert "6 dimensions" in refusal


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Jon 1 2\n", "starts with the numbers"),
        ("2 2\nJon 1 2\n", "announces 2 vectors"),
        ("2 2\nJon 1 2\nSam 1\n", "line 3: it must hold an id and 2 numbers"),
        ("2 2\nJon 1 2\nJon 1 3\n", "line 3: 'Jon' has a row already"),
        ("1 2\nEd 1 2\n", "no vector for any node"),
        ("1 2\nJon 1 x\n", "line 2"),
    ],
)
def test_a_faulty_file_of_vectors(text, message, run):
    Path("z.txt").write_text(text)
    assert message in run("embed in.csv --method extend --start z.txt -o out.csv").status
