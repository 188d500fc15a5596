"""A tiny workload that launches each kernel, for the tests that must leave none out."""

import re
from importlib import import_module
from unittest.mock import patch

import networkx as nx
import numpy as np

import gpugraph as gg
from gpugraph import kernels
from gpugraph.backend import backend_named
from gpugraph.backend.kernel import Kernel
from gpugraph.features.table import NAMES
from gpugraph.io.native.validation import inspect_rows
from gpugraph.kernels.locality_order import in_nearby_order
from gpugraph.linalg import repeated_product
from gpugraph.linalg.multilevel import multilevel_inverse
from gpugraph.linalg.points import Points
from gpugraph.neighbours.approximate import approximate_search
from gpugraph.neighbours.spaces import Space
from gpugraph.nx_backend.traversal import Search
from gpugraph.paths.spanning import bridge_parents
from tests.across.every_call import CALLS, UNLISTED, Given, as_numpy, parts_of
from tests.support import ROOT, dense, edges, on

# The kernels of every package but the backend, whose own are for the CPU alone.
KERNELS = {
    value
    for path in ROOT.glob("gpugraph/*/**/*.py")
    if path.parent.name != "backend" and re.search(r"@kernel\(|search_kernel\(", path.read_text())
    for value in vars(
        import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    ).values()
    if isinstance(value, Kernel) and value.per != "thread"
}

_WALKS = {"dim": 16, "walks_per_node": 1, "walk_length": 3, "window": 2, "negatives": 2, "seed": 0}


def _directed(device, far=2**40):
    ends = [0, 0, 1, far, 2], [1, 1, far, 0, 0]
    return gg.Graph.from_edges(*ends, directed=True, duplicates="count", device=device)


def _chain(device):
    return gg.grid_graph(1, 4, device=device)


def _looped(device):
    return edges([(0, 0), (0, 1)], device)


def _block(device):
    return on(device, np.ones((4, 2)))


def _building(device):
    yield dense(gg.rmat(4, seed=0, device=device))
    yield dense(gg.stochastic_block_model([3], [[0.5]], seed=0, device=device))
    for far in (9, 2**40):
        yield _directed(device, far).index_of([far])
    matrix = _chain(device).storage.matrix
    yield from inspect_rows(matrix, matrix.indices, np.uint64(0))
    for name, function in UNLISTED.items():  # a new function reaches its kernels without an entry
        yield from map(as_numpy, parts_of(CALLS[name](function, Given(device, None))))


def _products(device):
    g, block = _directed(device), _block(device)
    yield gg.eigenvector_centrality(g)
    yield kernels.dense.column_dots(
        g.storage.backend, block, g.storage.adjacency().operator @ block
    )
    yield gg.pagerank(_chain(device), personalization={0: 1}, steps=1)
    yield gg.pagerank(_chain(device))
    yield repeated_product.sampled_reads(gg.rmat(5, seed=0, device=device).storage.matrix, 32)


def _lean_building(device):
    with patch("gpugraph.graph.generators._MOST_BYTES_TO_SORT", 0):
        yield dense(gg.rmat(3, seed=0, device=device))


def _links_by_size(device):
    g = gg.Graph.from_networkx(nx.karate_club_graph(), weight=None, device=device)
    limits = {"_MOST_OF_A_SMALL": {1: 20, 32: 20}, "_FEWEST_OF_A_LARGE": {1: 50, 32: 50}}
    with patch.multiple("gpugraph.links.overlap_search", **limits):
        yield gg.top_links(g, 2).scores


def _walks(device):
    yield gg.node2vec(_directed(device).to_undirected(), **_WALKS)
    for uses_ring in (False, True):
        with patch("gpugraph.embedding.fused._USES_RING", uses_ring):
            gg.node2vec(_chain(device), deterministic=False, **_WALKS)


def _training(device):
    yield gg.node2vec(_directed(device), solver="batched", **_WALKS)
    yield gg.train_embedding(_chain(device), dim=2, steps=1, seed=0).vectors
    yield gg.train_embedding(_chain(device), dim=2, similarity="walks", steps=1, seed=0).vectors


def _clusters(device):
    yield gg.connected_components(_directed(device), connection="strong")
    yield gg.spectral_clustering(gg.knn_graph([[0], [1], [3]], 1, device=device), 2, seed=0)


def _features(device):
    summed = _directed(device).to_undirected(duplicates="sum")
    yield gg.node_features(summed, NAMES[4:], k=3, lengths=True, seed=0).to_array()


def _hops(device):
    looped = _looped(device)
    yield gg.clustering_coefficient(looped)
    yield gg.triangles(edges([(0, leaf) for leaf in range(1, 200)], device))
    yield gg.harmonic_centrality(looped)
    yield gg.shortest_path_lengths(looped, 0)
    yield in_nearby_order(looped.storage.matrix, looped.storage.matrix, looped.index_of([0, 1]), 1)


def _link_scores(device):
    chain, features = (
        _chain(device),
        ["adamic_adar", "jaccard", "pair_distance", "katz_index", "dot"],
    )
    negatives = gg.split_edges(edges([(0, 1), (1, 2), (2, 0), (2, 3)], device), seed=0).negatives
    yield gg.link_features(chain, negatives, features, embedding=_block(device)).to_array()


def _top_links(device):
    yield gg.top_links(_chain(device), 1).rows
    yield gg.top_links(_chain(device), 1, score=_block(device)).rows


def _two_sides(device):
    b = gg.BipartiteGraph.from_edges([0, 1, 1], [0, 0, 1], left_nodes=3, device=device)
    yield gg.recommend(b, 1).rows
    yield gg.walk_counts(b, [(0, 1)])
    yield gg.fastrp(b, dim=2, standardize=False)


def _routes(device):
    g = edges([(0, 1), (1, 2), (2, 0), (2, 3)], device)
    yield gg.shortest_path(g, 0, 3)
    yield gg.edge_betweenness_centrality(g)
    yield dense(gg.minimum_spanning_tree(g))
    yield bridge_parents(g.storage.matrix)
    yield Search.of(g.storage.matrix, np.array([0])).rows


def _everyday(device):
    prism = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)]
    yield dense(gg.k_truss(edges(prism, device), 3))
    yield gg.layout(_chain(device), steps=1)
    yield next(iter(gg.gnn.NeighborLoader(_chain(device), [1], tensors=False))).n_id


def _networks(device):
    chain, block = _chain(device), _block(device)
    for network in (gg.gnn.GCN, gg.gnn.GraphSAGE):
        fitted = network(2, max_epochs=1, random_state=0).fit(chain, block, [0, 0, 1, 1])
        yield fitted.predict_proba(chain, block)


def _isomap(device):
    yield gg.manifold.Isomap(1, device=device).fit_transform(np.arange(33.0)[:, None])


def _tsne(device):
    yield gg.manifold.TSNE(max_iter=1, random_state=0).fit_transform(on(device, np.eye(4)))


def _umap(device):
    points = on(device, np.arange(7.0)[:, None] ** 2)
    yield gg.manifold.UMAP(3, n_epochs=1, init="random").fit_transform(points)
    yield on(device, gg.manifold.trustworthiness(points, points % 5, n_neighbors=2))


def _approximate(device):
    points = Points.checked(backend_named(device), np.arange(20.0)[:, None] ** 2)
    yield approximate_search(Space.of("euclidean", points), 2, 0, lambda count: None).rows


def _whole_graphs(device):
    for name in ("WeisfeilerLehmanKernel", "ShortestPathKernel"):
        yield getattr(gg.compare, name)().fit_transform([_chain(device)] + [_looped(device)] * 6)


def _multilevel(device):
    path = gg.grid_graph(1, 500, device=device)
    inverse = multilevel_inverse(path.storage.matrix, on(device, np.ones(500)))
    yield inverse(on(device, np.ones((500, 2))))


# In parts, so that several processes can compile the kernels side by side.
PARTS = [
    *(_features, _link_scores, _clusters, _training, _networks, _isomap, _tsne, _whole_graphs),
    *(_multilevel, _hops, _top_links, _products, _walks, _umap, _approximate, _building),
    *(_two_sides, _routes, _everyday, _links_by_size, _lean_building),
]


def results_of_every_kernel(device):
    return [gg.to_numpy(result) for part in PARTS for result in part(device)]
