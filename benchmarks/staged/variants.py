"""Prepared variants of kernels, between which only a real GPU can choose.

A variant sets constants of the product. To prepare two forms of a kernel, let it branch on one.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np

import gpugraph as gg
from benchmarks.setting import Setting, afresh, check
from benchmarks.structure import linked_sample
from benchmarks.timing import race
from gpugraph.backend import backend_named

Changes = Mapping[str, Any]  # a value for each `module.name` below `gpugraph`


@dataclass(frozen=True)
class Race:
    prepare: Callable[[Setting], Callable[[], Any]]  # gives a call, whose result is an array
    variants: Mapping[str, Changes]
    rtol: float = 1e-9


def _pagerank(setting: Setting) -> Callable[[], Any]:
    return afresh(gg.pagerank, setting.rmat(24)[1], steps=20)


def _walks(setting: Setting) -> Callable[[], Any]:
    walk = afresh(gg.random_walks, setting.rmat(20)[1], seed=0)
    return lambda: walk().rows[::997]


def _top_links(setting: Setting) -> Callable[[], Any]:
    g = setting.rmat(20)[1]
    search = afresh(gg.top_links, g, 10, nodes=g.nodes[::16])
    return lambda: search().scores


def _search(setting: Setting) -> Callable[[], Any]:
    g = setting.rmat(24)[1]
    return afresh(gg.shortest_path_lengths, g, int(linked_sample(g, 1)[0]))


def _blocks(setting: Setting) -> Callable[[], Any]:
    g, random = setting.rmat(20, "float32")[1], np.random.default_rng(0)
    product, backend = g.storage.adjacency().operator, g.storage.backend
    blocks = [backend.from_numpy(random.random((g.n_nodes, k), np.float32)) for k in (32, 64, 128)]
    return lambda: backend.xp.concat([(product @ x)[::997, :] for x in blocks], axis=1)


def _skipgram(setting: Setting) -> Callable[[], Any]:
    """Lock-free runs differ, so only the mean length of the vectors is compared."""
    g = setting.rmat(20)[1]
    train = afresh(gg.deepwalk, g, walks_per_node=2, deterministic=False, seed=0)
    return lambda: g.storage.xp.mean(g.storage.xp.linalg.vector_norm(train(), axis=1))


def _column_sums(setting: Setting) -> Callable[[], Any]:
    backend = backend_named(setting.device)
    block = backend.from_numpy(np.random.default_rng(0).random((setting.size(1 << 20), 8)))
    return lambda: [backend.xp.sum(block, axis=0) for _ in range(10)][-1]


def _tried(label: str, constant: str, *values: Any) -> dict[str, Changes]:
    return {f"{label}: {value}": {constant: value} for value in values}


def _on_gpu(label: str, by_lanes: str, *values: Any) -> dict[str, Changes]:
    return {f"{label}: {value}": {by_lanes: {32: value}} for value in values}


_WARPS_PER_BLOCK = _tried("warps in a block", "backend.cuda_compiler.TEAMS_PER_BLOCK", 2, 8)

RACES = {
    "pagerank_variants": Race(
        _pagerank,
        {
            **_tried("entries for a lane", "kernels.product._PER_LANE", 4, 16),
            "not renumbered": {"linalg.repeated_product._PLAIN_PRODUCTS": 1 << 62},
            "rows sorted after renumbering": {"linalg.repeated_product._SORTS_ROWS": True},
            **_WARPS_PER_BLOCK,
        },
    ),
    "walk_variants": Race(
        _walks,
        {
            f"steps written at once: {steps}": {
                "embedding.walk_kernels._STAGED": steps,
                "embedding.walk_kernels._PITCH": 32 + 32 // steps,
                "embedding.walk_kernels._STAGE": steps * (32 + 32 // steps),
            }
            for steps in (16, 32)
        }
        | _WARPS_PER_BLOCK,
    ),
    "top_link_variants": Race(
        _top_links,
        _tried("sums in flight", "links.top_k_of_overlaps._BURST", 4, 16)
        | _on_gpu("most paths of a small source", "links.overlap_search._MOST_OF_A_SMALL", 0)
        | _on_gpu(
            "fewest of a large one",
            "links.overlap_search._FEWEST_OF_A_LARGE",
            1 << 18,
            1 << 22,
            1 << 62,
        ),
    ),
    "search_variants": Race(
        _search, _on_gpu("nodes that a lane collects", "kernels.level_search._BUFFER", 1, 4)
    ),
    "block_variants": Race(
        _blocks,
        _tried(
            "narrowest block in strips", "kernels.product._NARROWEST_IN_STRIPS", 32, 128, 1 << 62
        ),
        1e-4,
    ),
    "skipgram_variants": Race(
        _skipgram, {"a ring in shared memory": {"embedding.fused._USES_RING": True}}, 0.05
    ),
    "column_sum_variants": Race(
        _column_sums,
        {"not folded": {"backend.cuda_namespace._FEWEST_ENTRIES": 1 << 62}}
        | _tried("rows folded", "backend.cuda_namespace._FOLD", 16, 256),
    ),
}


def race_variants(name: str, setting: Setting) -> Iterator[tuple[str, float]]:
    """The milliseconds of each variant. Each must give the result of the present code."""
    from gpugraph.backend.cuda_compiler import forget_kernels

    call, expected = RACES[name].prepare(setting), None
    for label, changes in {"the present code": {}, **RACES[name].variants}.items():
        with ExitStack() as undo:
            for constant, value in changes.items():
                undo.enter_context(patch(f"gpugraph.{constant}", value))
            forget_kernels()  # constants are compiled in
            undo.callback(forget_kernels)
            (timed,) = race(call, repeats=3)
        result = gg.to_numpy(timed.result)
        expected = result if expected is None else expected
        check(np.allclose(result, expected, RACES[name].rtol, 0), f"{label} gives another result")
        yield label, round(1e3 * timed.seconds, 3)
