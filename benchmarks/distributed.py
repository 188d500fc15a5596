"""What splitting a graph costs, in time and in the bytes that workers exchange."""

from collections.abc import Iterator
from typing import Any

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, afresh, check_close
from benchmarks.timing import race
from gpugraph.distributed.graph import SplitStorage


def split_pagerank(setting: Setting) -> Iterator[Row]:
    from distributed import Client

    from gpugraph.distributed.cluster import local_cluster

    name, g = setting.rmat(22)
    with gg.config(threads=2), local_cluster(2) as cluster, Client(cluster) as client:
        split = gg.distributed.partition(g, client)
        storage = split.storage
        assert isinstance(storage, SplitStorage)

        def on_workers() -> object:
            storage.adjacencies.clear()  # so that both pay for preparing their products
            return gg.pagerank(split)

        ours, local = race(on_workers, afresh(gg.pagerank, g), repeats=3)
    check_close(ours.result, local.result, 2e-7, order=1)
    job = f"PageRank on two one-thread workers, {name}"
    yield Row(job, ours.seconds, "s", "two local threads", local.seconds, 0.8)
    share = 100 * max(storage.entries) / sum(storage.entries)
    yield Row(f"Edges on the fuller of two workers, {name}", share, "%", at_most=55)


def _take_bytes_sent(dask_worker: Any) -> int:
    total = sum(entry["compressed"] for entry in dask_worker.transfer_outgoing_log)
    dask_worker.transfer_outgoing_log.clear()
    return int(total)


def worker_traffic(setting: Setting) -> Iterator[Row]:
    """The most that any worker sends in a power step, by Dask's own count of its messages."""
    from distributed import Client

    from gpugraph.distributed.cluster import local_cluster

    (name, g), most = setting.rmat(20), None
    with gg.config(threads=1), local_cluster(4) as cluster, Client(cluster) as client:
        for count in (4, 8, 16):
            cluster.scale(count)
            client.wait_for_workers(count)
            split, sent = gg.distributed.partition(g, client), []
            for steps in (1, 1, 3):  # the first call also exchanges the lists of ghosts
                check_close(gg.pagerank(split, steps=steps), gg.pagerank(g, steps=steps), 1e-12)
                sent.append(client.run(_take_bytes_sent))
            size = max(sent[2][worker] - sent[1][worker] for worker in sent[2]) / 2e6
            yield Row(f"Sent by one of {count} workers in a step, {name}", size, "MB", at_most=most)
            most = size
