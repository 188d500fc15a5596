"""The command for a GPU machine with no network, rehearsed on the host CuPy."""

import json
import os
import subprocess
import sys
from importlib.metadata import distributions
from zipfile import ZipFile

import pytest

import gpugraph.nx_backend
from benchmarks import timing
from benchmarks.report import Row
from benchmarks.staged import ROOT, stages, tables, versions, wheels
from benchmarks.staged.__main__ import main
from benchmarks.staged.results import COMMITTED, Results, describe_run, is_fresh
from benchmarks.staged.variants import RACES

STAMP = {"commit": "abc1234", "card": "NVIDIA H100"}


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results.jsonl", STAMP)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Writes the one source file of another checkout."""
    monkeypatch.setattr(versions, "ROOT", tmp_path)
    (tmp_path / "gpugraph").mkdir()

    def write(text):
        (tmp_path / "gpugraph" / "a.py").write_text(text)
        versions._code_of.cache_clear()

    yield write
    versions._code_of.cache_clear()


@pytest.mark.slow
def test_a_rehearsal_runs_every_stage_and_a_crash_costs_only_its_own_row(results, capsys):
    file = "tests/backend/test_gpu_memory.py"
    only = [
        file,
        "memcheck",
        "tests.project.staged_jobs:crashes",
        "gpu_pagerank",
        "column_sum_variants",
    ]
    assert main(["run", "--host-cupy", "--results", str(results.path), "--only", *only]) == 1
    assert {name: job["status"] for name, job in results.latest("job").items()} == {
        "suite": "ok",
        "memcheck": "skipped",
        "gpu_pagerank": "ok",
        "crashes": "crashed",
        "column_sum_variants": "ok",
        "profile of gpu_pagerank": "ok",
    }, capsys.readouterr().out
    tested = results.latest("tests")[file]
    assert (tested["passed"] > 5, tested["failed"], tested["card"]) == (True, [], "Host CuPy")
    assert [row["row"]["ours"] for row in results.rows_of("crashes")] == [4]

    step = results.rows_of("gpu_pagerank")[0]
    assert is_fresh(step)
    assert step["commit"] == versions.commit()
    assert {"gpugraph/centrality/pagerank.py", "gpugraph/kernels/product.py"} < set(step["files"])
    assert "gpugraph/embedding/walk_kernels.py" not in step["files"]
    assert "gpugraph/kernels/binary_search.py" in step["files"], (
        "a file of kernels' helpers is missed"
    )
    assert len(results.latest("race")["column_sum_variants"]["milliseconds"]) == 4
    assert any(
        "launchKernel" in line for line in results.latest("profile")["gpu_pagerank 0"]["host"]
    )


@pytest.mark.slow
def test_a_job_that_hangs_is_stopped_and_the_next_still_runs(results):
    jobs = ["hangs", "crashes"]
    run = stages.Stages(
        results.path,
        shrink=14,
        job_seconds=60,
        only=[f"tests.project.staged_jobs:{job}" for job in jobs],
    )
    limits = iter([0.5, 60])
    step = run._step
    run._step = lambda name, command, seconds: step(name, command, min(seconds, next(limits)))
    run.run("benchmark", 120)
    assert [results.latest("job")[job]["status"] for job in jobs] == ["timed out", "crashed"]
    assert run.has_failed
    assert len(results.rows_of(jobs[1])) == 1


@pytest.mark.slow
def test_a_test_that_hangs_or_crashes_costs_only_itself(results, tmp_path):
    (tmp_path / "test_some.py").write_text(
        "import os, time\n"
        "def test_hangs(): time.sleep(600)\n"
        "def test_crashes(): os.abort()\n"
        "def test_passes(): pass\n"
    )
    command = [sys.executable, "-m", "pytest", "-n1", "-p", "benchmarks.staged.recorder"]
    environment = os.environ | describe_run(results, 1) | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=120)
    assert b"line 2 in test_hangs" in done.stderr
    record = results.latest("tests")["test_some.py"]
    assert record["failed"] == ["test_some.py::test_hangs", "test_some.py::test_crashes"]
    assert record["passed"] == 1


def test_a_result_goes_stale_with_its_code_and_not_with_its_comments(results, checkout):
    checkout('def f():\n    """Old."""\n    return 1\n')
    results.append("row", "job 0", ["gpugraph/a.py"])
    checkout('def f():\n    """New,\n    and longer."""\n\n    # Why.\n    return 1\n')
    assert is_fresh(results.rows_of("job")[0])
    checkout("def f():\n    return 2\n")
    assert not is_fresh(results.rows_of("job")[0])


def test_the_stalest_comes_first_and_one_that_was_just_tried_waits(checkout):
    checkout("x = 1\n")
    files = ["gpugraph/a.py"]
    fresh, stale = ({"files": files, "code": code} for code in (versions.fingerprint(files), "old"))
    records = {
        "fresh": [fresh | {"time": "1"}],
        "hangs": [],
        "stale and newer": [fresh | {"time": "3"}, stale | {"time": "3"}],
        "stale and older": [stale | {"time": "2"}],
        "never run": [],
    }
    order = stages.stalest_first(records, records.get, {"hangs": {"time": "4"}})
    assert order == ["never run", "stale and older", "stale and newer", "hangs", "fresh"]


def test_a_copy_without_git_knows_its_commit_from_the_pack(checkout, tmp_path, monkeypatch):
    checkout("x = 1\n")
    monkeypatch.setattr(versions, "_SAVED_COMMIT", tmp_path / "commit")
    with pytest.raises(RuntimeError, match="make gpu-pack"):
        versions.commit()
    (tmp_path / "commit").write_text(f"abc1234 {versions._all_code()}")
    assert versions.commit() == "abc1234"
    checkout("x = 2\n")
    assert versions.commit() == "abc1234+changes"


def test_the_tables_show_the_newest_rows_and_mark_the_stale_ones(results, checkout):
    checkout("x = 1\n")
    for place, ours in [(0, 9.0), (1, 3.0)]:
        row = Row(f"Walks {place}", ours, "ms", "Peer", 6.0, 1).as_json()
        results.append("row", f"gpu_walks {place}", ["gpugraph/a.py"], row=row)
    checkout("x = 2\n")
    results.append("row", "gpu_walks 0", ["gpugraph/a.py"], row=row | {"job": "Walks 0"})
    results.drop_superseded()
    assert len(results.path.read_text().splitlines()) == 2
    page = tables.page_with_tables(results)
    figures = "| 3.00 ms | Peer | 6.00 ms | 2.0x | 1x | yes | H100, `abc1234`"
    assert f"| Walks 0 {figures} |\n| Walks 1 {figures}, **stale** |\n" in page
    assert "| The job `gpu_pagerank` | not run |" in page


def test_the_docs_hold_the_tables_of_the_committed_results():
    assert tables.page_with_tables(Results(COMMITTED)) == tables.PAGE.read_text(), "make gpu-tables"
    cards = {json.loads(line)["card"] for line in COMMITTED.read_text().splitlines()}
    assert "Host CuPy" not in cards, "a rehearsal is no measurement"


def test_only_missing_wheels_are_packed_and_unpacked(tmp_path, monkeypatch):
    def download(command, check):
        assert {"--python-version=3.12", "array-api-compat>=1.12"} < set(command)
        (tmp_path / "wheels").mkdir()
        for name in ("scikit_learn", "numpy", "not_installed"):
            with ZipFile(tmp_path / "wheels" / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
                wheel.writestr(f"{name}.py", "")

    monkeypatch.setattr(wheels, "_WHEELS", tmp_path / "wheels")
    monkeypatch.setattr(wheels, "SITE", tmp_path / "site")
    monkeypatch.setattr(wheels, "save_commit", lambda: None)
    monkeypatch.setattr(subprocess, "run", download)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "have.txt").write_text("Package  Version\n-------\nScikit-Learn 1.9\ntorch==2.1\n")
    wheels.pack("3.12", "x86_64", tmp_path / "have.txt", [])
    assert len(list((tmp_path / "wheels").iterdir())) == 2
    wheels.unpack()
    assert [file.name for file in (tmp_path / "site").iterdir()] == ["not_installed.py"]
    assert str(tmp_path / "site") in sys.path


def test_a_checkout_that_is_not_installed_is_still_a_networkx_backend(tmp_path, monkeypatch):
    monkeypatch.setattr(wheels, "SITE", tmp_path)
    wheels._register_checkout()
    (found,) = distributions(path=[str(tmp_path)])
    points = {point.group: point.load() for point in found.entry_points}
    assert points["networkx.backends"] is gpugraph.nx_backend.interface
    assert "pagerank" in points["networkx.backend_info"]()["functions"]


@pytest.mark.usefixtures("gpu")
def test_each_variant_names_a_constant_that_exists():
    from pkgutil import resolve_name

    constants = {
        name for race in RACES.values() for each in race.variants.values() for name in each
    }
    assert all(resolve_name(f"gpugraph.{name}") is not None for name in constants)


def test_a_call_that_compiles_is_timed_again(monkeypatch):
    import numba

    monkeypatch.setattr(timing, "SETTLING_SECONDS", 0)
    calls, function = [], numba.njit(lambda: 1)
    timing.race(lambda: calls.append(function()), repeats=2, warm_up=False)
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("run everything", "no stage 'everything'"), ("run --only typo", "or test file 'typo'")],
)
def test_a_wrong_name_is_refused_before_any_work(arguments, message, capsys):
    with pytest.raises(SystemExit):
        main(arguments.split())
    assert message in capsys.readouterr().err
