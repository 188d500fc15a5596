"""Times gpugraph and its peers in one run, checks every result, and prints a table."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import gpugraph as gg
from benchmarks import (
    centrality,
    compare,
    distributed,
    embedding,
    gpu,
    gpu_links,
    gpu_spectral,
    gpu_structure,
    learning,
    link_quality,
    links,
    manifold,
    methods,
    networkx_backend,
    reading,
    scale,
    spectral,
    structure,
    walks,
)
from benchmarks.setting import Setting, Skipped
from gpugraph.backend import HOST, backend_named
from gpugraph.backend.settings import settings
from gpugraph.bench.checks import WrongResult
from gpugraph.bench.report import HEADING, machine

_QUALITY = [
    embedding.blogcatalog_quality,
    embedding.cora_batched,
    link_quality.link_aucs,
    methods.compare_embeddings,
    methods.compare_networks,
    manifold.faces,
    compare.kernel_accuracies,
]
_AGAINST_PYTORCH = [learning.batched_step, learning.gcn_epoch]
_ON_CPU = [
    reading.start_up,
    reading.read_speed,
    reading.native_file,
    reading.read_memory,
    centrality.pagerank,
    centrality.eigenvector,
    centrality.katz,
    structure.one_search,
    structure.weighted_search,
    structure.betweenness,
    structure.harmonic,
    structure.clustering_coefficient,
    structure.orbits,
    spectral.eigenpairs,
    spectral.clustering,
    spectral.components,
    spectral.neighbours,
    links.pair_scores,
    links.katz_index,
    links.top_links,
    walks.uniform_walks,
    walks.biased_walks,
    embedding.blogcatalog_speed,
    embedding.cora_gensim,
    *_AGAINST_PYTORCH,
    methods.embed_rmat20,
    manifold.isomap,
    manifold.isomap_at_scale,
    manifold.local_methods,
    manifold.tsne,
    compare.graph_kernels,
    compare.encodings,
    compare.subtrees_at_scale,
    scale.half_a_billion,
    scale.growth,
    scale.working_memory,
    scale.product_past_the_cache,
    scale.past_32_bits,
    networkx_backend.networkx_betweenness,
    distributed.split_pagerank,
]
_ON_GPU = [
    gpu.gpu_products,
    gpu.gpu_pagerank,
    gpu.gpu_solvers,
    gpu_spectral.gpu_eigenpairs,
    gpu_spectral.gpu_neighbours,
    gpu_structure.gpu_paths,
    gpu_structure.gpu_subgraphs,
    gpu_links.gpu_pair_scores,
    gpu_links.gpu_katz_index,
    gpu_links.gpu_top_links,
    gpu.gpu_walks,
    gpu.gpu_deepwalk,
    manifold.gpu_manifold,
    compare.gpu_subtrees,
    *_AGAINST_PYTORCH,
]
_BY_NAME = {job.__name__: job for job in (*_ON_CPU, *_ON_GPU, *_QUALITY)}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--device", default="cpu", help="cpu, cuda or cuda:N")
    add("--only", nargs="+", choices=_BY_NAME, metavar="JOB", help=", ".join(_BY_NAME))
    add("--data", type=Path, default=os.environ.get("GPUGRAPH_DATA"), help="the reference data")
    add("--threads", type=int, default=settings.threads, help="for gpugraph and the peers alike")
    add("--shrink", type=int, default=0, help="lower every R-MAT scale by this much")
    add("--json", type=Path, help="also write the results here")
    return parser


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    try:
        backend = backend_named(options.device)
    except (RuntimeError, ValueError) as error:
        parser.error(str(error))
    gg.config(threads=options.threads)
    for variable in ("RAYON_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ[variable] = str(options.threads)
    jobs = [*(_ON_CPU if backend is HOST else _ON_GPU), *_QUALITY]
    if options.only:
        jobs = [_BY_NAME[name] for name in options.only]

    rows, skipped, wrong = [], {}, {}
    print(machine(backend.name), HEADING, sep="\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(
            backend.name, options.threads, options.data, Path(scratch), options.shrink
        )
        for job in jobs:
            try:
                for row in job(setting):
                    rows.append(row.as_json())
                    print(row.as_markdown(), flush=True)
            except (ModuleNotFoundError, Skipped) as reason:
                skipped[job.__name__] = str(reason)
            except WrongResult as reason:
                wrong[job.__name__] = str(reason)
    for label, reasons in (("skipped", skipped), ("WRONG", wrong)):
        for name, why in reasons.items():
            print(f"{label}: {name}: {why}")
    if options.json:
        report = {
            "machine": machine(backend.name),
            "rows": rows,
            "skipped": skipped,
            "wrong": wrong,
        }
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
