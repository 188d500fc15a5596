"""`gpugraph bench`: what it runs, reports and refuses. No test depends on a timing."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpugraph as gg
from gpugraph.backend import HOST, backend_named, devices
from gpugraph.bench import bandwidth, checks, jobs, peers, timing
from gpugraph.bench.measure import measure
from gpugraph.bench.table import Table
from tests.devices import stand_in
from tests.support import KINDS, random_networkx


@pytest.fixture(autouse=True)
def _small_and_quick(monkeypatch):
    monkeypatch.setattr(bandwidth, "_COPIED_BYTES", 1 << 12)
    monkeypatch.setattr(timing, "_MOST_CALLS", 1)
    monkeypatch.setattr(timing, "_LISTENING_SECONDS", 0.001)
    monkeypatch.setattr(peers, "PEERS", [peer for peer in peers.PEERS if peer.module == "scipy"])
    monkeypatch.setattr(checks, "_ARCS_AT_ONCE", 97)  # so that rows span several parts


@pytest.fixture
def bench(run):
    def command(arguments):
        outcome = run(f"bench {arguments} --json out.json")
        if Path("out.json").exists():
            vars(outcome).update(json.loads(Path("out.json").read_text()))
        return outcome

    return command


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def plant(monkeypatch, name, spoil, device):
    """Plant a fault, by passing the job's results on `device` through the function `spoil`."""
    make = jobs.JOBS[name]

    def spoiled(g):
        job = make(g)

        def run(first, *others):
            backend = (
                first.storage.backend if isinstance(first, gg.Graph) else devices.backend_of(first)
            )
            result = job.run(first, *others)
            return spoil(result) if backend.name == device else result

        return replace(job, run=run)

    monkeypatch.setitem(jobs.JOBS, name, spoiled)


def changed(change):
    def spoil(array):
        copy = gg.to_numpy(array).copy()
        change(copy)
        return copy

    return spoil


def swap_extremes(array):
    places = [array.argmin(), array.argmax()]
    array[places] = array[places[::-1]]


def nudge(array):
    array.flat[array.argmax()] *= 1 + 1e-4


def stay_put(walks):
    walks[walks[:, 1].argmax(), 1] = walks[:, 1].argmax()


def stop_early(walks):
    walks[:, -1] = -1


def without_an_edge(g):
    source, target, _ = g.to("cpu").storage.edge_rows()
    return gg.Graph.from_edges(source[1:], target[1:], nodes=g.n_nodes)


FAULTS = [
    ("build", without_an_edge),
    ("product", changed(nudge)),
    ("pagerank", lambda result: (changed(nudge)(result[0]), result[1])),
    ("components", changed(swap_extremes)),
    ("components", changed(lambda labels: labels.fill(0))),
    ("bfs", changed(lambda lengths: np.putmask(lengths, lengths == 2, 3))),
    ("walks", changed(stay_put)),
    ("walks", changed(stop_early)),
    ("triangles", changed(lambda counts: np.multiply(counts, 2, out=counts))),
    ("deepwalk", changed(lambda z: z.fill(np.nan))),
    ("deepwalk", changed(lambda z: z.fill(0))),
    ("eigenpairs", lambda pairs: (changed(nudge)(pairs[0]), pairs[1])),
    ("eigenpairs", lambda pairs: (pairs[0], changed(lambda y: y.fill(0))(pairs[1]))),
    ("betweenness", changed(nudge)),
    (
        "leiden",
        changed(lambda labels: np.putmask(labels, labels >= 0, np.arange(32, dtype="i4") % 16)),
    ),
    ("links", lambda found: (found[0], changed(lambda x: np.multiply(x, 1.01, out=x))(found[1]))),
    ("clusters", changed(lambda labels: labels.fill(0))),
    ("gcn", lambda losses: losses[::-1]),
    ("subtrees", changed(nudge)),
    ("umap", changed(np.random.default_rng(0).shuffle)),
]


@pytest.mark.heavy
@pytest.mark.very_heavy
def test_every_job_runs_beside_the_cpu_and_agrees_with_it(bench, device):
    outcome = bench(f"--scales 5 --jobs all --device {device}")
    both = list(dict.fromkeys(["cpu", device]))
    assert (outcome.status, outcome.finished, outcome.skipped) == (0, True, [])
    assert fields(outcome.rows, "job", "device", "compared_with", "problem") == [
        (job, name, None if name == "cpu" else "cpu", None) for job in jobs.JOBS for name in both
    ]
    for row in outcome.rows:
        apart = row["to_device_seconds"], row["to_host_seconds"], row["speedup"]
        assert [figure is None for figure in apart] == [row["device"] == "cpu"] * 3
    assert list(outcome.machine["devices"]) == both
    assert outcome.machine["versions"]["gpugraph"] == gg.__version__
    assert "Checked on one device" in outcome.text
    assert ("to device" in outcome.text) == ("Compared with" in outcome.text) == (device != "cpu")


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_right_results_pass_on_loops_dead_ends_and_isolated_nodes(directed, weighted):
    g = gg.Graph.from_networkx(random_networkx(40, 60, directed, weighted, 0))
    outcomes = {job: next(measure("g", g, job, {HOST: 1.0})) for job in jobs.JOBS}
    for job in ("triangles", "eigenpairs", "links", "clusters") * directed:
        assert "to_undirected" in outcomes.pop(job).reason
    assert [row.problem for row in outcomes.values()] == [None] * len(outcomes)


@pytest.mark.parametrize("where", ["cpu", "stand-in"])
@pytest.mark.parametrize(("job", "spoil"), FAULTS, ids=[job for job, _ in FAULTS])
def test_a_wrong_result_is_shown_and_fails_the_command(bench, monkeypatch, job, spoil, where):
    plant(monkeypatch, job, spoil, where)
    outcome = bench(f"--scales 5 --jobs {job} --device {where}")
    assert outcome.status == f"error: these results failed their check: {job} on {where} (rmat5)"
    word = "WRONG" if where == "cpu" else "MISMATCH"
    assert f"{word}: {outcome.rows[-1]['problem']}" in outcome.text


def test_vectors_of_the_wrong_nodes_do_not_agree():
    g = gg.stochastic_block_model([25] * 8, 0.01 + 0.4 * np.eye(8), seed=0)
    job = jobs.JOBS["deepwalk"](g)
    z = job.run(g)
    job.compare(z, gg.deepwalk(g, walks_per_node=1, seed=1))
    with pytest.raises(checks.WrongResult, match="AUC"):
        job.compare(z, np.random.default_rng(0).permutation(z))


def test_a_file_is_read_with_the_shared_options_and_rates_follow_the_model(bench):
    outcome = bench("in.csv --directed --dtype float32 --device cpu")
    assert outcome.status == 0
    assert fields(outcome.rows, "graph", "n_edges", "directed", "job") == [
        ("in.csv", 5, True, job) for job in jobs.DEFAULT
    ]
    build, product = outcome.rows[:2]
    assert build["traffic_bytes"] is build["bandwidth_share"] is None
    assert product["traffic_bytes"] == 10 * (5 * (4 + 4) + 5 * 4 + 2 * 4 * 4)
    assert product["edges_per_second"] * product["warm_seconds"] == pytest.approx(10 * 5)
    copied = outcome.machine["devices"]["cpu"]["copy_bytes_per_second"] * product["warm_seconds"]
    assert product["bandwidth_share"] == pytest.approx(product["traffic_bytes"] / copied)


def test_only_the_edges_that_a_job_visits_count():
    g = gg.Graph.from_edges([0, 0, 3], [1, 2, 4], directed=True)
    for job, visited in {"bfs": 2, "walks": 2, "components": 3}.items():
        row = next(measure("g", g, job, {HOST: 1.0}))
        assert row.edges_per_second * row.warm_seconds == pytest.approx(visited)


def test_every_call_prepares_the_graph_anew():
    g = gg.rmat(5, seed=0)
    for make in jobs.JOBS.values():
        job = make(g)
        job.run(*job.inputs)
    assert g.storage.adjacencies == {}


def test_the_clock_is_read_only_while_the_device_is_idle(monkeypatch):
    events = []
    backend = backend_named(stand_in.StandIn.name)
    monkeypatch.setattr(backend, "synchronize", lambda: events.append("wait"))
    monkeypatch.setattr(timing.time, "perf_counter", lambda: events.append("clock") or 0)
    timing.timed(backend, lambda: events.append("call"))
    assert events == ["wait", "clock", "call", "wait", "clock"]


def test_a_gpu_is_used_if_one_is_found(bench, monkeypatch, gpu):
    def none():
        raise RuntimeError("no driver")

    outcome = bench("--scales 4 --jobs bfs")
    assert fields(outcome.rows[1:], "device") == [(gpu,)]
    assert outcome.rows[1]["peak_bytes"] > 0
    assert outcome.machine["devices"][gpu]["model"] == backend_named(gpu).model()
    with monkeypatch.context() as patch:
        patch.setenv("GPUGRAPH_DEVICE", "cpu")
        assert fields(bench("--scales 4 --jobs bfs").rows, "device") == [("cpu",)]
    monkeypatch.setattr(devices, "gpus", none)
    outcome = bench("--scales 4 --jobs bfs")
    assert (outcome.status, len(outcome.rows)) == (0, 1)
    assert "no GPU: no driver" in outcome.text
    assert bench("--scales 4 --device cuda").status == "error: no driver"


def test_the_resident_peak_starts_anew_and_outlasts_an_array():
    if not HOST.reset_peak_memory():
        pytest.skip("this system keeps no resident peak that can be reset")
    np.ones(10**8, np.uint8)
    with_array = HOST.peak_memory()
    HOST.reset_peak_memory()
    assert with_array - HOST.peak_memory() == pytest.approx(10**8, rel=0.3)


def test_a_scale_that_cannot_fit_is_skipped_with_its_need(bench):
    outcome = bench("--scales 4-5,16 --jobs bfs --memory 1MB --device cpu")
    assert (outcome.status, fields(outcome.rows, "graph")) == (0, [("rmat4",), ("rmat5",)])
    assert fields(outcome.skipped, "graph", "job") == [("rmat16", None)]
    assert re.search(r"rmat16\n  skipped: .* needs [\d.]+ MB", outcome.text)
    assert "nothing was measured" in bench("--scales 16 --memory 1MB --device cpu").status


def test_a_job_that_does_not_fit_the_gpu_keeps_its_cpu_row(bench, monkeypatch, gpu):
    def run_out(result):
        raise MemoryError("out of memory")

    plant(monkeypatch, "bfs", run_out, gpu)
    outcome = bench(f"--scales 4 --jobs bfs,components --device {gpu}")
    assert fields(outcome.skipped, "job", "device") == [("bfs", gpu)]
    assert (outcome.status, len(outcome.rows)) == (0, 3)


def test_ctrl_c_keeps_what_was_measured(bench, monkeypatch):
    def interrupt(result):
        raise KeyboardInterrupt

    plant(monkeypatch, "bfs", interrupt, "cpu")
    outcome = bench("--scales 4-5 --jobs components,bfs --device cpu --plot out.svg")
    assert (outcome.status, outcome.finished) == (130, False)
    assert fields(outcome.rows, "graph", "job") == [("rmat4", "components")]
    assert "components" in Path("out.svg").read_text()


@pytest.mark.parametrize(
    ("graphs", "label"),
    [("in.csv", "stand-in, with transfers"), ("--scales 4,5", "bfs, stand-in")],
)
def test_the_plot_shows_both_devices(bench, graphs, label):
    assert bench(f"{graphs} --jobs bfs --device stand-in --plot out.svg").status == 0
    assert label in Path("out.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--scales 6-4", "as in 20, 16-20"),
        ("--scales 31", "from 2 to 30"),
        ("--scales big", "not 'big'"),
        ("in.csv --scales 4", "not both"),
        ("--scales 4 --jobs bfs,rank", "no job 'rank'; choose from default, all, build"),
        ("--scales 4 --jobs ,", "no job is named"),
        ("--scales 4 --largest-component", "needs a file"),
        ("--scales 4 --json out.txt", "end it in .json"),
        ("--scales 4 --json absent/out.json", "no folder"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(run, arguments, message):
    outcome = run(f"bench {arguments} --device cpu")
    assert message in outcome.status
    assert outcome.text == ""


def test_installed_peers_are_timed_and_one_that_fails_costs_nothing(bench, monkeypatch):
    def broken(*inputs):
        raise OSError("no such library")

    more = [
        peers.Peer("bfs", "Broken", "json", broken),
        peers.Peer("bfs", "Absent", "absent", broken),
    ]
    monkeypatch.setattr(peers, "PEERS", peers.PEERS + more)
    outcome = bench("--scales 5 --jobs product,components,bfs,eigenpairs --device cpu")
    assert outcome.status == 0
    assert [list(row["peer_seconds"]) for row in outcome.rows] == [["SciPy"]] * 4
    assert re.search(
        r"\n    SciPy .* ms  [\d.]+ times as long\n    Broken failed: OSError", outcome.text
    )
    assert "Absent" not in outcome.text
    assert "SciPy" not in bench("--scales 5 --jobs bfs --no-peers --device cpu").text


def test_the_spread_compares_the_slowest_warm_call_with_the_best(bench, monkeypatch):
    times = iter([0, 9, 0.2, 0.1, 0.15, 0])
    monkeypatch.setattr(timing, "_MOST_CALLS", 3)

    def timed(backend, call):
        return timing.Timed(next(times, 1), call())

    monkeypatch.setattr(timing, "timed", timed)
    monkeypatch.setattr("gpugraph.bench.measure.timed", timed)
    row = next(measure("g", gg.rmat(4, seed=0), "bfs", {HOST: 1.0}))
    assert re.search(r"9.00 s +100 ms +100%", Table(["cpu"]).line(row))


@pytest.mark.parametrize("percent", [0, 100])
def test_a_busy_machine_gets_a_warning(run, monkeypatch, percent):
    monkeypatch.setattr("psutil.cpu_percent", lambda seconds: percent)
    outcome = run("bench --scales 4 --jobs bfs --device cpu")
    assert ("other programs are keeping" in outcome.text) == bool(percent)
