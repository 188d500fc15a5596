"""What the README, the docs and the examples tell a new user to run."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.datasets import load_wine

import gpugraph as gg
from benchmarks.__main__ import main as run_benchmarks
from gpugraph.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def _in_a_folder_with_edges(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gg.write_graph(
        gg.stochastic_block_model([20, 20], [[0.5, 0.1], [0.1, 0.5]], seed=0), "edges.csv"
    )
    load_wine(as_frame=True).frame.to_csv("samples.csv", index=False)


def snippets(page):
    return "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))


def printed_by(*arguments):
    """PyTorch's threads would not survive the tests that fork."""
    return subprocess.check_output([sys.executable, *arguments], text=True)


@pytest.mark.parametrize("page", [p for p in PAGES if snippets(p) and "torch" not in snippets(p)])
@pytest.mark.slow
def test_python_snippets_run(page):
    exec(snippets(page), names := {})
    assert len(names) > 1


@pytest.mark.slow
def test_the_torch_page_and_example_run():
    pages = [page for page in PAGES if "torch" in snippets(page)]
    assert "pagerank" in printed_by("-c", "".join(map(snippets, pages)))
    assert re.search(
        r"(9\d|100)% of the other", printed_by(ROOT / "examples" / "frame_to_torch.py")
    )


@pytest.mark.parametrize(
    "line", re.findall(r"^gpugraph \w+ (?:edges|samples).*", PAGES[0].read_text(), re.M)
)
def test_readme_commands_run(line):
    words = shlex.split(line, comments=True)[1:]
    with pytest.raises(SystemExit) as outcome:
        main(words)
    assert not outcome.value.code
    assert "-o" not in words or Path(words[words.index("-o") + 1]).stat().st_size


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(capsys):
    exec(snippets(page := ROOT / "docs" / "tutorial.md"), {})
    printed = capsys.readouterr().out + Path("characters.csv").read_text()
    shown = re.findall(r"```text\n(.*?)```", page.read_text(), re.S)
    assert len(shown) == 4
    assert [text for text in shown if text not in printed] == []


@pytest.mark.slow
def test_the_torch_geometric_example_learns():
    assert re.match(r"(9\d|100)% of", printed_by(ROOT / "examples" / "graphsage_with_pyg.py"))


def test_the_gephi_example_is_short_and_others_read_its_result(capsys):
    import igraph
    import networkx as nx

    Path("nodes.csv").write_text('Id,Label,Team\n1,R&D,a\n2,"<b>""x""",b\n3,NA,a\n')
    Path("edges.csv").write_text("Source,Target,Type,Weight\n1,2,Undirected,2\n2,3,Undirected,1\n")
    runpy.run_path(example := ROOT / "examples" / "gephi_to_graphml.py")
    assert len(example.read_text().splitlines()) < 15
    assert capsys.readouterr().out == "[2 3]\n"
    assert Path("graph.png").stat().st_size
    theirs = igraph.Graph.Read_GraphML("graph.graphml")
    assert theirs.vs["label"] == ["R&D", '<b>"x"', "NA"]
    assert theirs.es["weight"] == [2, 1]
    graph = nx.read_graphml("graph.graphml")
    assert dict(graph.nodes(data="pagerank")) == pytest.approx(nx.pagerank(graph), abs=1e-5)
    assert set(graph.nodes["1"]) == {"label", "Team", "community", "pagerank", "x", "y"}


def test_links_lead_to_files():
    for page in {*PAGES, *ROOT.glob("*.md")}:
        for link in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [([], r"(9\d|100)% of sampled nodes"), (["--data", "edges.csv"], r"40 nodes(.|\n)*nearest to")],
)
def test_the_example_runs(arguments, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", *arguments])
    runpy.run_path(str(ROOT / "examples" / "embed_communities.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


@pytest.mark.slow
def test_the_forest_example_beats_guessing(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(ROOT / "examples" / "features_to_forest.py"), run_name="__main__")
    ours, guess = map(int, re.findall(r"(\d+)%", capsys.readouterr().out))
    assert ours > guess + 10


@pytest.mark.slow
def test_the_faces_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", "--splits", "1"])
    runpy.run_path(str(ROOT / "examples" / "compare_on_faces.py"), run_name="__main__")
    rows = re.findall(r"^MFA, .*?((?: +\d+\.\d)+)$", capsys.readouterr().out, re.M)
    assert len(rows) == 3 + 2 + 3
    assert min(float(row.split()[-1]) for row in rows) > 60


@pytest.mark.slow
def test_the_molecules_example_beats_guessing(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(ROOT / "examples" / "classify_molecules.py"), run_name="__main__")
    guess, *scores = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert len(scores) == 5
    assert max(scores) > guess + 25


def test_the_benchmark_reports_rows_and_skips(monkeypatch):
    monkeypatch.delenv("GPUGRAPH_DATA", raising=False)
    arguments = "--only eigenvector cora_batched --shrink 9 --json report.json"
    monkeypatch.setattr(sys, "argv", ["benchmarks", *arguments.split()])
    assert run_benchmarks() == 0
    report = json.loads(Path("report.json").read_text())
    assert [row["job"] for row in report["rows"]] == ["Eigenvector centrality, rmat9"]
    assert "reference data" in report["skipped"]["cora_batched"]


def test_the_anndata_example_finds_the_types_of_its_cells(monkeypatch):
    """anndata would hold pandas back, so a namespace stands in for it."""
    annotated = SimpleNamespace(AnnData=lambda **parts: SimpleNamespace(obsp={}, **parts))
    monkeypatch.setitem(sys.modules, "anndata", annotated)
    example = runpy.run_path(str(ROOT / "examples" / "cells_with_anndata.py"))
    example["analyse"](cells := example["made_up_cells"](1200), "cpu")
    assert len(cells.obs.drop_duplicates()) == cells.obs["leiden"].nunique() == 12
    assert cells.obsm["X_umap"].shape == (1200, 2)
