"""The jobs of `gpugraph bench` that learn from a graph or from points, with their checks."""

from functools import partial
from typing import Any

import numpy as np

import gpugraph as gg
from gpugraph.backend import Array
from gpugraph.bench import checks
from gpugraph.bench.job import Job, linked_nodes
from gpugraph.bench.sizes import EIGENPAIRS, EPOCHS, HIDDEN, TOP
from gpugraph.bench.timing import unprepared
from gpugraph.graph import Graph, require

_LINK_SOURCES = 1 << 14
_FEATURES, _CLASSES = 128, 20
_CLOUDS, _AXES, _FEWEST_POINTS = 8, 50, 128
_SAMPLED_POINTS = 256
_ROUNDS = 5


def leiden(g: Graph) -> Job:
    return Job(
        (g,),
        lambda placed: gg.leiden(unprepared(placed)),
        partial(checks.communities, g),
        "each community is connected, and the modularity in NumPy is not negative",
        partial(checks.identical, g),
        "identical",
        lambda _: g.n_edges,
    )


def _top_links(g: Graph, nodes: np.ndarray) -> tuple[Array, Array]:
    found = gg.top_links(unprepared(g), TOP, nodes=nodes)
    return found.rows, found.scores


def links(g: Graph) -> Job:
    require(g, "finding links", undirected=True)
    nodes = linked_nodes(g, _LINK_SOURCES)
    rows = g.index_of(nodes)
    return Job(
        (g,),
        partial(_top_links, nodes=nodes),
        lambda found: checks.best_links(g, rows, TOP, *found),
        "the best scores of sampled nodes match those computed in NumPy",
        lambda expected, found: checks.close_products(g, expected[1], found[1]),
        "the scores are within the tolerance",
        lambda _: int(g.storage.matrix.row_lengths()[rows].sum()),
        given_to_peers=(nodes,),
    )


def _cut_share(g: Graph, labels: np.ndarray) -> float:
    source, target, _ = g.storage.edge_rows()
    return float(np.mean(labels[source] != labels[target]))


def clusters(whole: Graph) -> Job:
    require(whole, "spectral clustering", undirected=True)
    g = unprepared(gg.largest_component(unprepared(whole)))
    k = min(EIGENPAIRS, g.n_nodes)

    def check(labels: np.ndarray) -> None:
        checks.require(len(np.unique(labels)) == k, f"there are not {k} clusters")
        shuffled = np.random.default_rng(0).permutation(labels)
        checks.require(_cut_share(g, labels) <= _cut_share(g, shuffled), "chance cuts fewer edges")

    says = "no cluster is empty, and they cut no more edges than shuffled labels do"
    return Job(
        (g,),
        lambda placed: gg.spectral_clustering(unprepared(placed), k),
        check,
        says,
        lambda _, found: check(found),
        says,
        lambda _: g.n_edges,
    )


def _losses(g: Graph, features: Array, classes: Array) -> np.ndarray:
    model = gg.gnn.GCN(hidden=HIDDEN, dropout=0, max_epochs=EPOCHS, random_state=0)
    return model.fit(unprepared(g), features, classes).loss_curve_


def gcn(g: Graph) -> Job:
    features = np.random.default_rng(0).standard_normal((g.n_nodes, _FEATURES), np.float32)
    return Job(
        (g, features, features[:, :_CLASSES].argmax(axis=1)),
        _losses,
        lambda losses: checks.require(losses[-1] < losses[0], "the loss does not fall"),
        "the training loss falls",
        lambda expected, found: checks.require(
            np.allclose(found, expected, 0.01), "the losses differ"
        ),
        "the losses are within 1%",
        lambda _: EPOCHS * g.n_edges,
    )


def _self_similarity(g: Graph) -> Array:
    return gg.compare.WeisfeilerLehmanKernel(_ROUNDS, with_labels=False).fit_transform(
        [unprepared(g)]
    )


def subtrees(g: Graph) -> Job:
    return Job(
        (g,),
        _self_similarity,
        lambda gram: checks.subtree_kernel(g, _ROUNDS, float(gram[0, 0])),
        "the kernel of the graph with itself matches colours refined in NumPy",
        partial(checks.identical, g),
        "identical",
        lambda _: _ROUNDS * g.n_edges,
    )


def _check_map(clouds: np.ndarray, places: np.ndarray) -> None:
    checks.require(np.isfinite(places).all(), "a position is not finite")
    rows = np.arange(len(places))[:: 1 + len(places) // _SAMPLED_POINTS]
    nearest = [np.argpartition(((places - places[row]) ** 2).sum(axis=1), 1)[1] for row in rows]
    checks.require(np.mean(clouds[nearest] == clouds[rows]) > 0.9, "the clusters are mixed")


def mapping(method: str, most_points: int, g: Graph) -> Job:
    """Map generated points in two dimensions. There is one for each node, up to `most_points`."""
    random, count = np.random.default_rng(0), min(max(g.n_nodes, _FEWEST_POINTS), most_points)
    clouds = np.arange(count) % _CLOUDS
    points = 2 * random.normal(size=(_CLOUDS, _AXES))[clouds] + random.normal(size=(count, _AXES))

    def run(placed: Array) -> Any:
        return getattr(gg.manifold, method)().fit_transform(placed)

    says = "sampled points lie next to a point of their own cluster"
    return Job(
        (points.astype(np.float32),),
        run,
        partial(_check_map, clouds),
        says,
        lambda _, found: _check_map(clouds, found),
        says,
        lambda _: count,
    )
