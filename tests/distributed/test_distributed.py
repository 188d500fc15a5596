"""Split graphs against local ones, on worker processes over loopback. All share one cluster."""

import gc
import inspect
import os
import re
import signal
import socket
import sys
import time
from pathlib import Path

import cloudpickle
import numpy as np
import pyarrow.parquet as pq
import pytest
from distributed import Client

import gpugraph as gg
from gpugraph.distributed import cluster, copies
from gpugraph.distributed.tasks import Seats
from tests.distributed.split_graphs import (
    assert_same_graph,
    cluster_in_this_process,
    communities,
    graph,
    held_by_workers,
    seats_of,
    write_parts,
)
from tests.support import KINDS, LAPLACIANS, ROOT, assert_close, assert_equal

pytestmark = pytest.mark.slow

partition, read_parts = gg.distributed.partition, gg.distributed.read_graph


@pytest.fixture
def client():
    return cluster.connect(None, "cpu")[0]


def test_a_two_sided_graph_is_gathered_with_its_sides():
    b = gg.BipartiteGraph.from_edges([1, 2], [1, 1])
    assert partition(b).to("cpu").left_nodes.tolist() == [1, 2]


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_blocks_give_the_local_results(directed, weighted):
    g = graph(directed, weighted)
    split = partition(g)
    assert_same_graph(split, g)
    slower = (gg.eigenvector_centrality, gg.katz_centrality) * (directed == weighted)
    for function in (gg.pagerank, gg.degree, *slower):
        assert_close(function(split), function(g))
    assert_equal(*(gg.degree(each, direction="in", weighted=False) for each in (split, g)))
    assert_close(*(gg.pagerank(each, personalization={5: 1}, steps=4) for each in (split, g)))
    for connection in ("weak", "strong"):
        assert_equal(*(gg.connected_components(x, connection=connection) for x in (split, g)))


def test_cycles_and_components_that_cross_the_blocks():
    order = np.random.default_rng(0).permutation(24)
    chain = partition(gg.Graph.from_edges(order[:-1], order[1:], directed=True))
    assert gg.connected_components(chain).max() == 0
    with pytest.raises(ValueError, match="no cycle"):
        gg.eigenvector_centrality(chain)
    ring = partition(gg.Graph.from_edges(order, np.roll(order, 1), directed=True))
    assert gg.connected_components(ring, connection="strong").max() == 0


@pytest.mark.parametrize("kind", LAPLACIANS)
def test_eigenpairs_with_loops_zero_weights_and_components(kind):
    source, target, weights = graph(weighted=True).storage.edge_rows()
    g = gg.Graph.from_edges(source, target, np.where(weights < 0.4, 0, weights), nodes=60)
    ours, local = (gg.laplacian_eigenpairs(each, 9, kind=kind) for each in (partition(g), g))
    assert local[0][1] == 0 < local[0][-1]
    assert_close(ours[0], local[0])
    assert_close(ours[1], local[1], 1e-5)


def test_clusters_and_cuts_in_float32():
    g = communities(dtype="float32")
    split = partition(g)
    assert_equal(labels := gg.spectral_clustering(split, 3), gg.spectral_clustering(g, 3))
    assert gg.normalized_cut(split, labels) == pytest.approx(gg.normalized_cut(g, labels))
    values = gg.laplacian_eigenpairs(split, 3, method="lobpcg")[0]
    assert values.dtype == np.float32
    assert_close(values, gg.laplacian_eigenpairs(g, 3)[0], 1e-5)


@pytest.mark.parametrize(("directed", "weighted"), [KINDS[0], KINDS[3]])
def test_spread_sources_give_the_local_results(directed, weighted, monkeypatch):
    monkeypatch.setattr(copies, "_FEWEST_SOURCES_OF_A_RUN", 12)  # several rounds
    g = graph(directed, weighted)
    both = partition(g), g
    for function in (gg.betweenness_centrality, gg.closeness_centrality, gg.harmonic_centrality):
        for scope in ({}, {"k": 7, "seed": 3}, {"sources": [4]}):
            assert_close(*(function(each, weighted=weighted, **scope) for each in both), 1e-12)
    assert_equal(*(gg.random_walks(x, walks_per_node=2, q=0.5, seed=1).rows for x in both))
    score = "rooted_pagerank" if directed else "adamic_adar"
    for scope in ({}, {"nodes": [9], "candidates": [1, 5, 7, 30]}):
        ours, local = (gg.top_links(each, 3, score=score, **scope) for each in both)
        assert_equal(ours.ranks, local.ranks)
        assert_close(ours.scores, local.scores)
        assert directed or ours.ids().tolist() == local.ids().tolist()


@pytest.mark.parametrize("nodes", [0, 1, 3])
def test_graphs_with_no_edges(nodes):
    g = gg.Graph.from_edges([], [], nodes=nodes)
    split = partition(g)
    for function in (gg.pagerank, gg.connected_components, gg.betweenness_centrality):
        assert_equal(function(split), function(g))


@pytest.fixture(scope="module")
def in_process():
    with cluster_in_this_process() as client:
        yield client


@pytest.mark.heavy
def test_blocks_and_copies_on_a_device(device, in_process, tmp_path):
    g = graph(directed=True, weighted=True)
    gg.write_graph(g, tmp_path / "edges.parquet")
    split = read_parts(tmp_path, in_process, device=device)
    assert f"on 3 workers ({device})" in repr(split)
    assert_close(*(gg.pagerank(each, steps=3) for each in (split, g)))
    assert_equal(gg.connected_components(split), gg.connected_components(g))
    assert_equal(*(gg.random_walks(each, seed=0).rows for each in (split, g)))
    g = communities()
    split = partition(g.to(device), in_process)
    assert_close(gg.laplacian_eigenpairs(split, 3)[0], gg.laplacian_eigenpairs(g, 3)[0])
    assert_equal(gg.top_links(split, 2).rows, gg.top_links(g, 2).rows)
    assert_close(gg.pagerank(split), gg.pagerank(g))
    assert_close(*(gg.fastrp(each, dim=4, seed=0) for each in (split, g)), 1e-4)
    assert_close(*(gg.prone(each, dim=3, seed=0) for each in (split, g)), 1e-3)
    assert_equal(*(gg.label_propagation(each, seed=0) for each in (split, g)))
    assert_same_graph(split, g)


def test_an_address_and_a_client_that_cannot_reach_the_workers(client):
    g = graph()
    assert_close(gg.pagerank(partition(g, client.scheduler.address)), gg.pagerank(g))
    with Client(client.scheduler.address, direct_to_workers=False, set_as_default=False) as far:
        split = partition(g, far)
        assert_close(gg.pagerank(split), gg.pagerank(g))
    with pytest.raises(ConnectionError, match=r"scheduler at .* is closed"):
        gg.pagerank(split)


def test_workers_free_what_is_no_longer_needed(client):
    split = partition(graph(directed=True, weighted=True))
    key, counts = seats_of(split)[0].name, []
    for _ in range(2):
        gg.pagerank(split, steps=2)
        gg.connected_components(split, connection="strong")
        gg.degree(split)
        counts.append(held_by_workers(client)[key])
    assert counts[0] == counts[1]
    del split
    gc.collect()
    deadline = time.monotonic() + 20
    while key in held_by_workers(client):
        assert time.monotonic() < deadline


def test_other_functions_ask_for_a_local_graph(tmp_path):
    split, refused = partition(graph()), []
    for name in gg.__all__:
        function = getattr(gg, name)
        if getattr(function, "on_workers", False):
            assert f"`{name}`" in (ROOT / "docs" / "distributed.md").read_text()
            continue
        if inspect.isfunction(function) and "g" in (
            names := inspect.signature(function).parameters
        ):
            needed = [p for p in names.values() if p.default is p.empty and p.kind < p.KEYWORD_ONLY]
            with pytest.raises(TypeError, match=r"needs a local graph.*g\.to\('cpu'\)"):
                function(split, *[tmp_path / "out.csv"] * (len(needed) - 1))
            refused.append(name)
    assert {"node2vec", "triangles", "write_graph", "jaccard"} < set(refused)
    with pytest.raises(TypeError, match="a network needs a local graph"):
        gg.gnn.GCN().fit(split, np.ones((60, 2)), np.arange(60) % 2)
    with pytest.warns(UserWarning, match="left out the column .* needs a local graph"):
        table = gg.node_features(split)
    assert table.names == ["degree", "eigenvector", "katz", "pagerank"]
    assert len(gg.to_frame(split, table)) == 60


def test_blocks_and_copies_that_do_not_fit_are_refused():
    g = gg.grid_graph(30, 30)
    split = partition(g)
    with gg.config(memory=32_000):
        partition(g)
        with pytest.raises(MemoryError, match=r"worker at tcp.*copy of the whole graph.*35\.5 KB"):
            gg.harmonic_centrality(split)
    with gg.config(memory=25_000), pytest.raises(MemoryError, match=r"a block .* add workers"):
        partition(g)


def test_a_failed_read_frees_the_workers_while_its_error_is_kept(client, tmp_path):
    (tmp_path / "a.csv").write_text("source,target,weight\n1,2,3\n1,2,4\n")
    before, deadline = set(held_by_workers(client)), time.monotonic() + 20
    with pytest.raises(ValueError, match="duplicates=") as kept:
        read_parts(tmp_path)
    while set(held_by_workers(client)) - before:
        assert time.monotonic() < deadline, kept


def test_commands_report_and_write_what_they_do_locally(run, tmp_path):
    ends = np.random.default_rng(0).integers(0, 50, (2, 600))
    write_parts(tmp_path, *ends)
    Path("nodes.txt").write_text("3\n8\n")
    for line in (
        "features --features pagerank,harmonic --sample 9",
        "cluster -k 2",
        "links -k 2",
        "links -k 2 --nodes nodes.txt --candidates 1,2,4,5,6,7",
    ):
        local = run(f"{line} whole.parquet -o local.parquet")
        ours = run(f"{line} parts -o ours.parquet --scheduler local")
        assert not ours.status
        counts = r"[\d,]+ of its edges|rows: .*|graph: .*loops\)|cut: .*"
        assert re.findall(counts, ours.text) == re.findall(counts, local.text) != []
        tables = (pq.read_table(f"{name}.parquet").to_pandas() for name in ("ours", "local"))
        assert_close(*(table.to_numpy() for table in tables))
    assert "on 2 workers (cpu)" in run("info parts/*.parquet --scheduler local").text


@pytest.mark.parametrize(
    "line",
    [
        "embed in.csv -o out.csv",
        "links in.csv --evaluate",
        "spectrum in.csv --largest-component",
        "cluster in.csv -k 2 -o out.csv --plot out.png",
        "features in.csv -o out.csv --features triangles",
    ],
)
def test_other_jobs_refuse_a_scheduler(run, line):
    status = run(f"{line} --scheduler local").status
    assert re.search("needs a local graph.*leave out --scheduler", status)
    assert not Path("out.csv").exists()


def test_an_unreachable_scheduler_is_named(run, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unserved.getsockname()[1]}"
        status = run(f"info in.csv --scheduler {address}").status
    assert f"cannot reach a Dask scheduler at {address}" in status


@pytest.mark.parametrize("address", ["http://127.0.0.1:8787", "127.0.0.1:port"])
def test_a_malformed_address_leaves_no_client_to_hold_up_the_exit(address, monkeypatch):
    closed, close = [], Client.close
    monkeypatch.setattr(Client, "close", lambda self: closed.append(id(self)) or close(self))
    with pytest.raises(ConnectionError, match=f"scheduler at {address}") as kept:
        partition(graph(), address)
    assert closed, kept


def test_workers_that_do_not_start_point_to_the_guard(monkeypatch):
    def fail(**options):
        raise RuntimeError("Nanny failed to start.")

    monkeypatch.setattr("distributed.LocalCluster", fail)
    with pytest.raises(RuntimeError, match="__main__"):
        cluster.local_cluster(2)


def test_local_workers_keep_their_blocks_through_ctrl_c(client):
    split = partition(g := graph())
    for pid in client.run(os.getpid).values():
        os.kill(pid, signal.SIGINT)
    assert set(client.run(lambda: signal.getsignal(signal.SIGINT)).values()) == {signal.SIG_IGN}
    assert_close(gg.pagerank(split), gg.pagerank(g))


def test_a_bad_client_or_device_is_named(client):
    with pytest.raises(TypeError, match=r"client must be .* not 2"):
        partition(graph(), 2)
    with pytest.raises(ValueError, match="'abacus' is not a device"):
        partition(graph(), client, device="abacus")


def test_a_missing_dask_names_the_extra(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ImportError, match="distributed extra"):
            partition(graph(), client)


@pytest.mark.parametrize(("directed", "weighted"), KINDS)
def test_label_propagation_gives_the_local_labels(directed, weighted):
    g = graph(directed, weighted)
    assert_equal(*(gg.label_propagation(each, seed=2) for each in (partition(g), g)))


@pytest.mark.parametrize("weighted", [False, True])
def test_embeddings_equal_the_local_ones(weighted):
    split = partition(g := graph(weighted=weighted))
    assert_close(*(gg.fastrp(each, dim=70, seed=1) for each in (split, g)), 1e-4)
    assert_close(*(gg.prone(each, dim=6, seed=1) for each in (split, g)), 1e-3)


@pytest.mark.parametrize("dim", [1, 60])
def test_a_width_may_equal_the_number_of_nodes(dim):
    split = partition(g := graph())
    assert_close(*(gg.fastrp(each, dim=dim, seed=1) for each in (split, g)), 1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_the_bytes_through_the_caller_in_a_step_do_not_grow_with_the_graph(directed, monkeypatch):
    passed, run = [], Seats.run

    def counted(self, stages, epoch):
        results = run(self, stages, epoch)
        passed.append(len(cloudpickle.dumps([stages, results])))
        return results

    monkeypatch.setattr(Seats, "run", counted)
    typical = []
    for scale in (7, 14):
        split = partition(gg.rmat(scale, directed=directed, seed=0))
        passed.clear()
        gg.pagerank(split)
        typical.append(np.median(passed))
        assert sum(size > 10_000 for size in passed) <= 1  # the result
    assert typical[1] < 1.1 * typical[0]


def test_workers_write_a_result_in_parts(tmp_path):
    g = gg.Graph.from_edges(list("abcde"), list("bcdea"))
    gg.distributed.write_result(tmp_path / "out", gg.fastrp, split := partition(g), dim=3, seed=0)
    assert len(list((tmp_path / "out").iterdir())) == 2
    table = pq.read_table(tmp_path / "out").to_pandas()
    assert table.pop("node").tolist() == g.nodes.tolist()
    assert_close(table.to_numpy(), gg.fastrp(g, dim=3, seed=0), 1e-5)
    with pytest.raises(FileExistsError):
        gg.distributed.write_result(tmp_path / "out", gg.pagerank, split)
    with pytest.raises(TypeError, match="a row for each node"):
        gg.distributed.write_result(tmp_path / "no", gg.laplacian_eigenpairs, split, k=2)
    assert [each.name for each in tmp_path.iterdir()] == ["out"]


def test_the_embed_command_on_workers(run, tmp_path):
    write_parts(tmp_path, *np.random.default_rng(0).integers(0, 50, (2, 600)))
    line = "embed --method fastrp --dim 4 --seed 0"
    assert not run(f"{line} whole.parquet -o local.parquet").status
    assert not run(f"{line} parts -o one.parquet --scheduler local").status
    assert not run(f"{line} parts -o many --parts --scheduler local").status
    local, *ours = (pq.read_table(x).to_pandas() for x in ("local.parquet", "one.parquet", "many"))
    for table in ours:
        assert list(table) == list(local)
        assert_close(table.to_numpy(), local.to_numpy(), 1e-5)
