"""Workers that are killed, frozen or retired, on clusters that these tests start on loopback."""

import itertools
import os
import signal
import time
from contextlib import suppress

import numpy as np
import pytest
from distributed import Client

import gpugraph as gg
from gpugraph.distributed import cluster, store, workers
from gpugraph.distributed.tasks import Seats
from tests.distributed.split_graphs import (
    assert_same_graph,
    cluster_in_this_process,
    communities,
    graph,
    seats_of,
    write_parts,
)
from tests.support import assert_close, assert_equal

pytestmark = pytest.mark.slow

partition, read_parts = gg.distributed.partition, gg.distributed.read_graph
_ENDS = np.sort(np.random.default_rng(0).integers(0, 40, (2, 400)), axis=0)


@pytest.fixture(scope="module")
def processes():
    with cluster.local_cluster(3) as three, Client(three, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def in_process():
    with cluster_in_this_process() as client:
        yield client


def at_call(patch, number, harm):
    """Call `harm(seats)` before that call to the workers. Return a counter of the calls."""
    calls, run = itertools.count(), Seats.run

    def harmed(self, *args):
        if next(calls) == number:
            harm(self.all)
        return run(self, *args)

    patch.setattr(Seats, "run", harmed)
    return calls


def forget(*ranks):
    """Make workers in this process lose what they hold, as a restart does."""
    return lambda seats: [store._stores.pop(seats[rank].name) for rank in ranks]


@pytest.mark.parametrize("job", ["reading", "pagerank", "eigenpairs"])
def test_one_of_three_workers_is_killed(job, processes, tmp_path, monkeypatch):
    parts, whole = write_parts(tmp_path, *communities().storage.edge_rows()[:2])
    processes.wait_for_workers(3)
    g, pids = gg.read_graph(whole), processes.run(os.getpid)
    split = None if job == "reading" else read_parts(parts, processes)
    monkeypatch.setattr(workers, "_LEAST_SECONDS_BETWEEN_SNAPSHOTS", 0)
    at_call(
        monkeypatch,
        25 if job == "eigenpairs" else 8,
        lambda seats: os.kill(pids[seats[1].address], signal.SIGKILL),
    )
    check = {
        "reading": lambda: assert_same_graph(read_parts(parts, processes), g),
        "pagerank": lambda: assert_close(gg.pagerank(split), gg.pagerank(g)),
        "eigenpairs": lambda: assert_close(*(gg.laplacian_eigenpairs(x, 3)[0] for x in (split, g))),
    }[job]
    with pytest.warns(UserWarning, match="was lost, so its share"):
        check()


def test_a_frozen_worker_is_replaced_once_the_scheduler_drops_it(processes):
    split = partition(g := graph(), processes)
    address = seats_of(split)[0].address
    os.kill(pid := processes.run(os.getpid)[address], signal.SIGSTOP)
    try:
        scheduler = processes.cluster.scheduler
        processes.sync(scheduler.remove_worker, address, stimulus_id="silent", close=False)
        with pytest.warns(UserWarning, match=f"{address} was lost"):
            assert_close(gg.pagerank(split), gg.pagerank(g))
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("has_snapshots", [False, True])
@pytest.mark.parametrize("lost", [(0,), (1, 2)])
def test_the_solver_goes_on_from_where_it_was(lost, has_snapshots, in_process, monkeypatch):
    split = partition(g := graph(directed=True, weighted=True), in_process)
    if has_snapshots:
        monkeypatch.setattr(workers, "_LEAST_SECONDS_BETWEEN_SNAPSHOTS", 0)
        monkeypatch.setattr(workers, "_WORK_PER_SNAPSHOT", 0)
    per_step = 1 + has_snapshots
    calls = at_call(monkeypatch, 15 * per_step, forget(*lost))
    with pytest.warns(UserWarning, match="restarted"):
        assert_close(gg.pagerank(split, steps=15), gg.pagerank(g, steps=15), 1e-14)
    assert len(lost) > 1 or next(calls) < 28 * per_step


@pytest.mark.parametrize(
    ("call", "job"),
    [
        (4, lambda g: gg.label_propagation(g, seed=0)),
        (4, lambda g: gg.connected_components(g, connection="strong")),
        (1, lambda g: gg.random_walks(g, seed=0).rows),
    ],
)
def test_other_jobs_survive_a_loss(call, job, in_process, monkeypatch):
    split = partition(g := graph(directed=True), in_process)
    at_call(monkeypatch, call, forget(1))
    with pytest.warns(UserWarning, match="restarted"):
        assert_equal(job(split), job(g))


@pytest.mark.parametrize("directed", [False, True])
def test_a_block_is_built_again_with_the_same_options(directed, in_process, tmp_path):
    source, target = (np.char.add("n", ends.astype(str)) for ends in _ENDS)
    parts, whole = write_parts(tmp_path, source, target, np.arange(400) / 4)
    options = {"directed": directed, "duplicates": "sum", "dtype": "float32"}
    split = read_parts(parts, in_process, **options)
    forget(0, 2)(seats_of(split))
    with pytest.warns(UserWarning, match="restarted"):
        assert_same_graph(split, gg.read_graph(whole, **options))


@pytest.mark.parametrize("fate", ["been deleted", "changed"])
def test_a_part_that_is_not_as_it_was_is_named(fate, in_process, tmp_path):
    parts, _ = write_parts(tmp_path, *_ENDS)
    split, part = read_parts(parts, in_process), parts / "2.parquet"
    part.unlink() if fate == "been deleted" else part.write_bytes(b"")
    forget(0)(seats_of(split))
    with pytest.warns(UserWarning, match="restarted"), pytest.raises(OSError, match=fate):
        gg.pagerank(split)
    with pytest.raises(OSError, match=rf"2\.parquet has {fate}"):
        split.to("cpu")


def test_all_workers_are_gone_and_one_comes_back(monkeypatch):
    with cluster_in_this_process(2) as client:
        split = partition(g := graph(), client)
        client.cluster.scale(0)
        client.sync(client.cluster._correct_state)
        monkeypatch.setattr(cluster, "PATIENCE", 1)
        with pytest.raises(ConnectionError, match=r"all workers .* are gone"):
            gg.pagerank(split)
        monkeypatch.undo()
        client.cluster.scale(1)
        with pytest.warns(UserWarning, match="was lost"):
            assert_close(gg.pagerank(split), gg.pagerank(g))


@pytest.mark.filterwarnings("error:.*its share of the work")
def test_a_busy_cluster_is_neither_idle_nor_scaled_away():
    with cluster_in_this_process(2, idle_timeout="3s") as client:
        split = partition(g := communities(), client)
        gg.degree(split)
        client.cluster.adapt(minimum=0, maximum=2, interval="100ms", wait_count=1)
        end, expected = time.monotonic() + 5, gg.pagerank(g)
        while time.monotonic() < end:
            assert_close(gg.pagerank(split), expected)
