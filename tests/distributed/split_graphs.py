"""Helpers for the tests of graphs that are split over workers."""

from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from distributed.comm import inproc

import gpugraph as gg
from gpugraph.distributed import store
from tests.support import assert_equal, edge_dict, random_networkx


def graph(directed=False, weighted=False, **options):
    return gg.Graph.from_networkx(random_networkx(60, 110, directed, weighted, 1), **options)


def assert_same_graph(split, g):
    whole = split.to("cpu")
    assert (split.n_edges, split.directed, split.weighted) == (g.n_edges, g.directed, g.weighted)
    assert split.nodes.tolist() == g.nodes.tolist()
    assert whole.dtype == g.dtype
    assert edge_dict(whole) == edge_dict(g)
    assert_equal(whole.storage.matrix.indices, g.storage.matrix.indices)


def held_by_workers(client):
    def count():
        return {name: len(each.held) + len(each.arrays) for name, each in store._stores.items()}

    return {key: count for held in client.run(count).values() for key, count in held.items()}


def seats_of(split):
    return split.storage.layout.workers.seats.all


def communities(**options):
    p = np.full((3, 3), 0.01) + 0.3 * np.eye(3)
    return gg.stochastic_block_model([60, 60, 60], p, seed=0, **options)


def write_parts(folder, source, target, weight=None):
    """Write the edges as Parquet, CSV and empty parts, and also as one file. Return both paths."""
    columns = {"source": source, "target": target} | ({} if weight is None else {"weight": weight})
    table, parts = pa.table(columns), folder / "parts"
    parts.mkdir()
    pq.write_table(table, folder / "whole.parquet")
    third = len(table) // 3
    pq.write_table(table[:third], parts / "0.parquet")
    table[third : 2 * third].to_pandas().to_csv(parts / "1.csv.gz", index=False)
    pq.write_table(table[2 * third :], parts / "2.parquet")
    (parts / "3.csv").write_text("")
    (parts / "_SUCCESS").write_text("not a part")
    return parts, folder / "whole.parquet"


@contextmanager
def cluster_in_this_process(count=3, **scheduler):
    """Start workers in this process, so that they see its stand-ins for a GPU."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    inproc.global_manager._ip = "127.0.0.1"  # or Dask looks for this machine's outward address
    options = {"dashboard_address": None, "scheduler_kwargs": quiet | scheduler}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, processes=False, **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client
