"""A pytest plugin that records each test file as it ends. A hang or a crash costs one test."""

import faulthandler
import os
from collections import Counter, defaultdict
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from benchmarks.staged.results import Results, given_run
from benchmarks.staged.versions import PRODUCT

_terminal = pytest.StashKey[int]()
_has_failed = pytest.StashKey[bool]()


class _Recorder:
    def __init__(self, results: Results) -> None:
        self._results, self._unfinished = results, defaultdict[str, set[str]](set)
        self._outcomes: dict[str, dict[str, str]] = defaultdict(dict)

    def _expect(self, tests: Sequence[str]) -> None:
        if not self._unfinished:  # a worker that replaces another collects the same tests again
            for test in tests:
                self._unfinished[_file_of(test)].add(test)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._expect(ids)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._expect([item.nodeid for item in session.items])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        file, test = _file_of(report.nodeid), report.nodeid
        outcomes = self._outcomes[file]
        if outcomes.get(test) != "failed" and (report.when == "call" or not report.passed):
            outcomes[test] = report.outcome
        if report.failed:
            print(f"\nFAILED {test}\n{report.longreprtext[-1500:]}")  # the run may be cut off
        if report.when in ("setup", "call") or test not in self._unfinished[file]:
            return
        self._unfinished[file].remove(test)
        if not self._unfinished[file]:
            counts = Counter(outcomes.values())
            failed = [name for name, outcome in outcomes.items() if outcome == "failed"]
            figures = {"passed": counts["passed"], "skipped": counts["skipped"], "failed": failed}
            self._results.append("tests", file, [PRODUCT, file], **figures)


def _file_of(test: str) -> str:
    return test.partition("::")[0]


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_terminal] = os.dup(2)  # during a test, pytest captures the standard error
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(given_run()[0]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    faulthandler.dump_traceback_later(given_run()[1], exit=True, file=item.config.stash[_terminal])
    try:
        return (yield)
    except Exception:
        item.stash[_has_failed] = True
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()


def pytest_runtest_teardown(item: pytest.Item) -> None:
    """After a kernel's fault every call fails, so the worker ends and xdist starts another."""
    if item.stash.get(_has_failed, False):
        from cupy.cuda import runtime

        try:
            runtime.deviceSynchronize()
        except runtime.CUDARuntimeError:
            os._exit(1)
