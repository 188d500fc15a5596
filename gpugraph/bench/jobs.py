"""The jobs of `gpugraph bench`, each with its inputs, the call to time and its checks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Array
from gpugraph.bench import checks, learning_jobs
from gpugraph.bench.job import Job, linked_nodes
from gpugraph.bench.sizes import EIGENPAIRS, PRODUCTS
from gpugraph.bench.timing import unprepared
from gpugraph.centrality import betweenness_centrality, pagerank
from gpugraph.embedding import deepwalk, random_walks
from gpugraph.graph import Graph, require
from gpugraph.graph.build import require_build_memory
from gpugraph.paths import connected_components, largest_component, shortest_path_lengths
from gpugraph.spectral import laplacian_eigenpairs
from gpugraph.subgraphs import triangles

_SOURCES = 64


def _build(g: Graph) -> Job:
    require_build_memory(HOST, g.n_edges, g.weighted, held=8 + g.weighted * g.dtype.itemsize)
    order = np.random.default_rng(0).permutation(g.n_edges)
    return Job(
        tuple(column[order] for column in g.storage.edge_rows() if column is not None),
        partial(Graph.from_edges, directed=g.directed, nodes=g.n_nodes, dtype=g.dtype),
        partial(checks.same_graph, g, g),
        "the shuffled edges rebuild the original graph",
        partial(checks.same_graph, g),
        "identical",
        lambda _: g.n_edges,
    )


def _multiply_repeatedly(g: Graph, x: Array) -> Array:
    operator = unprepared(g).storage.adjacency().operator
    for _ in range(PRODUCTS - 1):
        operator @ x
    return operator @ x


def _product(g: Graph) -> Job:
    x = np.random.default_rng(0).random(g.n_nodes).astype(g.dtype)
    return Job(
        (g, x),
        _multiply_repeatedly,
        partial(checks.product, g, x),
        "the product matches one computed in NumPy",
        partial(checks.close_products, g),
        "within the tolerance",
        lambda _: PRODUCTS * g.n_edges,
        lambda _: PRODUCTS,
    )


def _ranks_and_steps(g: Graph) -> tuple[Array, int]:
    solution = pagerank(unprepared(g), alpha=checks.DAMPING, return_info=True)
    return solution.values, solution.steps


def _pagerank(g: Graph) -> Job:
    return Job(
        (g,),
        _ranks_and_steps,
        lambda result: checks.pagerank(g, result[0]),
        "one more step in NumPy changes the ranks by no more than the tolerance allows",
        lambda expected, found: checks.close_ranks(g, expected[0], found[0]),
        "within the tolerance",
        lambda result: result[1] * g.n_edges,
        lambda result: result[1],
    )


def _components(g: Graph) -> Job:
    return Job(
        (g,),
        lambda placed: connected_components(unprepared(placed)),
        partial(checks.components, g),
        "the labels match components found in NumPy",
        partial(checks.identical, g),
        "identical",
        lambda _: g.n_edges,
    )


def _bfs(g: Graph) -> Job:
    degrees = g.storage.matrix.row_lengths()
    hub = int(degrees.argmax())
    source = g.ids_of(hub)

    def edges_reached(lengths: np.ndarray) -> int:
        return g.n_edges * int(degrees[np.isfinite(lengths)].sum()) // g.storage.matrix.n_entries

    return Job(
        (g,),
        lambda placed: shortest_path_lengths(unprepared(placed), source),
        partial(checks.hops, g, hub),
        "each node is one hop farther from the source than its nearest neighbour",
        partial(checks.identical, g),
        "identical",
        edges_reached,
        given_to_peers=(g.ids_of([hub]),),
    )


def _betweenness(g: Graph) -> Job:
    sources = linked_nodes(g, _SOURCES)
    return Job(
        (g,),
        lambda placed: betweenness_centrality(
            unprepared(placed), sources=sources, normalized=False
        ),
        lambda scores: checks.betweenness(g, shortest_path_lengths(unprepared(g), sources), scores),
        "the scores add up to the number of inner nodes on the shortest paths",
        partial(checks.close_products, g),
        "within the tolerance",
        lambda _: len(sources) * g.n_edges,
        given_to_peers=(sources,),
    )


def _walks(g: Graph) -> Job:
    return Job(
        (g,),
        lambda placed: random_walks(unprepared(placed), walks_per_node=1, seed=0).rows,
        partial(checks.walks, g),
        "sampled walks follow edges and do not stop early",
        partial(checks.identical, g),
        "identical",
        lambda rows: int(np.count_nonzero(rows[:, 1:] >= 0)),
    )


def _triangles(g: Graph) -> Job:
    return Job(
        (g,),
        lambda placed: triangles(unprepared(placed)),
        partial(checks.triangles, g),
        "the counts at sampled nodes match those computed in NumPy",
        partial(checks.identical, g),
        "identical",
        lambda _: g.n_edges,
    )


def _deepwalk(g: Graph) -> Job:
    return Job(
        (g,),
        lambda placed: deepwalk(unprepared(placed), walks_per_node=1, seed=0),
        partial(checks.vectors, g),
        "each node with edges has a finite vector (quality is not checked)",
        partial(checks.equally_good_vectors, g),
        "the vectors separate edges from random pairs about equally well",
        lambda _: g.n_edges,
    )


def _eigenpairs(whole: Graph) -> Job:
    """Use only the largest component, since each component adds a trivial eigenvalue of 0."""
    require(whole, "a Laplacian spectrum", undirected=True)
    g = unprepared(largest_component(unprepared(whole)))
    return Job(
        (g,),
        lambda placed: laplacian_eigenpairs(unprepared(placed), min(EIGENPAIRS, g.n_nodes)),
        lambda pairs: checks.eigenpairs(g, *pairs),
        "the vectors are orthonormal, and their residuals in NumPy are within the tolerance",
        lambda expected, found: _compare_eigenpairs(g, expected, found),
        "eigenvalues and residuals within the tolerance",
        lambda _: g.n_edges,
    )


def _compare_eigenpairs(g: Graph, expected: tuple[Any, Any], found: tuple[Any, Any]) -> None:
    """Compare the eigenvalues, but check the eigenvectors on their own.

    Two correct results can have different eigenvectors where an eigenvalue is repeated.
    """
    checks.close_eigenvalues(g, expected[0], found[0])
    checks.eigenpairs(g, *found)


# Each function builds its job from a graph on the host.
JOBS: dict[str, Callable[[Graph], Job]] = {
    "build": _build,
    "product": _product,
    "pagerank": _pagerank,
    "components": _components,
    "bfs": _bfs,
    "walks": _walks,
    "triangles": _triangles,
    "deepwalk": _deepwalk,
    "eigenpairs": _eigenpairs,
    "betweenness": _betweenness,
    "leiden": learning_jobs.leiden,
    "links": learning_jobs.links,
    "clusters": learning_jobs.clusters,
    "gcn": learning_jobs.gcn,
    "subtrees": learning_jobs.subtrees,
    "tsne": partial(learning_jobs.mapping, "TSNE", 10_000),
    "umap": partial(learning_jobs.mapping, "UMAP", 100_000),
}
DEFAULT = ("build", "product", "pagerank", "components", "bfs")


def chosen_jobs(names: Sequence[str]) -> list[str]:
    """Expand "default" and "all" into job names, drop repeats, and raise on an unknown name."""
    groups = {"default": DEFAULT, "all": tuple(JOBS)}
    chosen = [job for name in names for job in groups.get(name, (name,))]
    unknown = [job for job in chosen if job not in JOBS]
    if unknown or not chosen:
        problem = f"there is no job {unknown[0]!r}" if unknown else "no job is named"
        raise ValueError(f"{problem}; choose from {', '.join([*groups, *JOBS])}")
    return list(dict.fromkeys(chosen))
