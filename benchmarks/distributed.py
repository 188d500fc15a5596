"""What splitting a graph costs: two worker processes of one thread against two local threads."""

from collections.abc import Iterator

import gpugraph as gg
from benchmarks.setting import Setting, afresh, check_close
from benchmarks.timing import race
from gpugraph.bench.report import Row
from gpugraph.distributed.graph import SplitGraph


def split_pagerank(setting: Setting) -> Iterator[Row]:
    from distributed import Client

    from gpugraph.distributed.cluster import local_cluster

    name, g = setting.rmat(22)
    with gg.config(threads=2), local_cluster(2) as cluster, Client(cluster) as client:
        split = gg.distributed.partition(g, client)
        assert isinstance(split, SplitGraph)

        def on_workers() -> object:
            split._views.clear()  # so that both pay for preparing their products
            return gg.pagerank(split)

        ours, local = race(on_workers, afresh(gg.pagerank, g), repeats=3)
    check_close(ours.result, local.result, 2e-7, order=1)
    job = f"PageRank on two one-thread workers, {name}"
    yield Row(job, ours.seconds, "s", "two local threads", local.seconds, 0.5)
    share = 100 * max(split._entries) / sum(split._entries)
    yield Row(f"Edges on the fuller of two workers, {name}", share, "%", at_most=55)
