"""NetworkX's own tests, with every call sent to the backend.

To run all of them, and count the passing tests that each function served:

    python -m tests.nx_backend.test_nx_suite counts.json networkx
"""

import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import wraps
from pathlib import Path

import networkx as nx
import pytest

from gpugraph.nx_backend.served import SERVED

TESTS = [
    *(
        f"centrality.tests.test_{name}_centrality"
        for name in ("betweenness", "closeness", "degree", "eigenvector", "harmonic", "katz")
    ),
    *(f"components.tests.test_{kind}connected" for kind in ("", "strongly_", "weakly_")),
    *(f"shortest_paths.tests.test_{name}" for name in ("generic", "unweighted", "weighted")),
    "bipartite.tests.test_centrality",
    *(f"community.tests.test_{name}" for name in ("leiden", "louvain", "quality")),
    "link_analysis.tests.test_pagerank",
    "link_analysis.tests.test_hits",
    "assortativity.tests.test_correlation",
    "operators.tests.test_unary",
    "traversal.tests.test_bfs",
    *(f"tree.tests.test_{name}" for name in ("mst", "recognition")),
    *(f"tests.test_{name}" for name in ("bridges", "isolate", "lowest_common_ancestors")),
    "tests.test_reciprocity",
    "tests.test_cluster",
    "tests.test_core",
    "tests.test_dag",
    "tests.test_distance_measures",
    "tests.test_efficiency",
    "tests.test_link_prediction",
    "tests.test_wiener",
]
OTHER_TESTS = [
    "networkx.classes.tests.test_function",
    "networkx.drawing.tests.test_layout",
    "networkx.generators.tests.test_ego",
]
# The tests of some functions build their graphs with one that is not served, and so stop early.
DOCSTRINGS = [
    "components.connected",
    "assortativity.correlation",
    "core",
    "isolate",
    "shortest_paths.generic",
    "traversal.breadth_first_search",
    "tree.recognition",
    "shortest_paths.unweighted",
    "shortest_paths.weighted",
]
MARKED_BY_THE_BACKEND = ["cycles", "minors.contraction"]
# NetworkX's tests never get a result from these, or only after a call that is not served.
UNTESTED = {"generic_bfs_edges", "overall_reciprocity"}
AFTER_A_FALLBACK = {"has_path", "is_negatively_weighted"}
# 500 cases of one comparison would take a minute.
MOST_OF_THEM = "not test_use_bounds_on_off_consistency or 0.4-16"


class Recorder:
    """A pytest plugin that counts, for each function, the passing tests in which it returned."""

    def __init__(self):
        self.returned, self.passes = set(), Counter()
        for name, served in SERVED.items():
            SERVED[name] = replace(served, run=self._watched(name, served.run))

    def _watched(self, name, run):
        @wraps(run)
        def watched(*args, **kwargs):
            result = run(*args, **kwargs)
            self.returned.add(name)
            return result

        return watched

    def pytest_runtest_setup(self):
        self.returned.clear()

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.passes.update(self.returned)


def functions_reached(folder, modules, **settings):
    report = folder / "counts.json"
    modules = [*(f"networkx.algorithms.{module}" for module in modules), *OTHER_TESTS]
    outcome = subprocess.run(
        [sys.executable, "-m", __name__, report, *modules, "-k", MOST_OF_THEM],
        cwd=Path(__file__).parents[2],
        env={key: value for key, value in os.environ.items() if "NETWORKX" not in key} | settings,
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome.stdout[-5000:] + outcome.stderr[-5000:]
    return set(json.loads(report.read_text()))


@pytest.mark.slow
def test_networkx_passes_with_no_fallback_and_reaches_every_function(tmp_path):
    modules = [*TESTS, *DOCSTRINGS, *MARKED_BY_THE_BACKEND]
    assert functions_reached(tmp_path, modules) == set(SERVED) - UNTESTED - AFTER_A_FALLBACK


@pytest.mark.slow
def test_networkx_passes_to_the_end_of_each_test_with_the_fallback(tmp_path):
    assert (
        functions_reached(tmp_path, TESTS, NETWORKX_FALLBACK_TO_NX="True") == set(SERVED) - UNTESTED
    )


if __name__ == "__main__":
    os.environ["NETWORKX_TEST_BACKEND"] = "gpugraph"
    recorder = Recorder()
    for name in ("leiden_communities", "leiden_partitions"):  # or their tests would be skipped
        getattr(nx.community, name).backends.add("gpugraph")
    # Formatting a traceback for each expected failure would take most of the time.
    options = ["-q", "--tb=no", "-rfE", "--doctest-modules", "-p", "no:cacheprovider"]
    without_our_settings = ["-c", os.devnull, "--confcutdir", str(Path(nx.__file__).parent)]
    status = pytest.main([*options, *without_our_settings, "--pyargs", *sys.argv[2:]], [recorder])
    Path(sys.argv[1]).write_text(json.dumps(recorder.passes))
    sys.exit(status)
