"""Compiling ahead in other processes, the notice of compiling, and `gpugraph warmup`."""

import logging
import time

import pytest

from gpugraph.backend import compile_ahead, compile_notice
from tests.project.kernel_runs import recorded_runs
from tests.support import python


@pytest.mark.slow
def test_the_recorded_runs_are_those_of_the_warmup():
    assert recorded_runs() == compile_ahead._runs(), "run make kernel-runs"


def test_followers_are_those_of_all_runs_that_fit_the_command_line(monkeypatch):
    runs = {"a x.csv": list("pqr"), "a x.csv --b": list("psr"), "c x.csv": list("tpu")}
    monkeypatch.setattr(compile_ahead, "_runs", lambda: runs)
    assert compile_ahead.followers("p") == compile_ahead.followers("z") == []
    assert compile_ahead.followers("t") == ["p", "u"]
    for line, expected in (("a y.csv", "qr"), ("a y.csv --b", "sr")):
        token = compile_ahead.command_line.set(line.split())
        assert compile_ahead.followers("p") == list(expected)
        compile_ahead.command_line.reset(token)


@pytest.mark.slow
def test_a_worker_compiles_what_this_process_then_loads(tmp_path):
    code = """
import os, time, gpugraph as gg
from pathlib import Path
from numba.core.event import install_recorder
from gpugraph.backend import compile_ahead, cpu_compiler

gg.config(threads=2)
entries, folder = compile_ahead._runs()["info plain.csv"][:2], os.environ["NUMBA_CACHE_DIR"]
compile_ahead.workers().add(["no.such module", *entries], folder)
while len(list(Path(folder).rglob("*.nbc"))) < 2:
    time.sleep(0.05)
with install_recorder("numba:compile") as compiled:
    for entry in entries:
        cpu_compiler.compile_entry(entry)
print(len(compiled.buffer))
"""
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "0\n"


def test_the_notice_comes_once_and_only_after_a_while(caplog, monkeypatch):
    monkeypatch.setattr(compile_notice, "_PATIENCE_SECONDS", 0.5)
    notice = compile_notice._Notice()
    with notice.timing():
        pass
    assert caplog.records == []
    for _ in range(4):
        with notice.timing():
            time.sleep(0.3)
    assert [(each.name, each.levelno) for each in caplog.records] == [("gpugraph", logging.WARNING)]


@pytest.mark.slow
def test_warmup_leaves_no_file_behind(run, tmp_path, monkeypatch):
    monkeypatch.setattr("gpugraph.cli.commands.warmup._ON_GRAPHS", ["features {} -o out.csv"])
    monkeypatch.setattr("gpugraph.cli.commands.warmup._ON_SAMPLES", [])
    before = list(tmp_path.iterdir())
    assert "2 jobs are ready" in run("warmup").text
    assert list(tmp_path.iterdir()) == before
