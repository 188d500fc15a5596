"""A tiny workload that launches each kernel, for the tests that must leave none out."""

import importlib
import pkgutil

import numpy as np

import gpugraph as gg
from gpugraph import kernels
from gpugraph.backend.kernel import Kernel
from gpugraph.features.table import NAMES
from gpugraph.kernels import repeated_product
from gpugraph.kernels.nearby import in_nearby_order
from gpugraph.kernels.validity import inspect_rows
from gpugraph.linalg.multilevel import multilevel_inverse
from tests.support import dense, edges, on

KERNELS = {
    value
    for module in pkgutil.iter_modules(kernels.__path__, "gpugraph.kernels.")
    for value in vars(importlib.import_module(module.name)).values()
    if isinstance(value, Kernel)
}


def results_of_every_kernel(device):
    return [gg.to_numpy(result) for result in _results(device)]


def _results(device):
    small = {"dim": 16, "walks_per_node": 1, "walk_length": 3, "window": 2, "negatives": 2}
    yield dense(gg.rmat(4, seed=0, device=device))
    yield dense(gg.stochastic_block_model([3], [[0.5]], seed=0, device=device))
    for far in (9, 2**40):
        ends = [0, 0, 1, far, 2], [1, 1, far, 0, 0]
        g = gg.Graph.from_edges(*ends, directed=True, duplicates="count", device=device)
        yield g.index_of([far])
    yield gg.eigenvector_centrality(g)
    yield gg.node2vec(g.to_undirected(), deterministic=True, seed=0, **small)
    yield gg.node2vec(g, solver="batched", seed=0, **small)
    block = on(device, np.ones((4, 2)))
    yield kernels.dense.column_dots(g._backend, block, g._adjacency().operator @ block)
    yield gg.connected_components(g, connection="strong")
    yield gg.spectral_clustering(gg.knn_graph([[0], [1], [3]], 1, device=device), 2, seed=0)
    summed = g.to_undirected(duplicates="sum")
    yield gg.node_features(summed, NAMES[4:], k=3, lengths=True, seed=0).to_array()
    looped = edges([(0, 0), (0, 1)], device)
    yield gg.triangles(looped)
    yield gg.harmonic_centrality(looped)
    yield gg.shortest_path_lengths(looped, 0)
    yield in_nearby_order(looped._matrix, looped._matrix, looped.index_of([0, 1]), 1)
    chain = gg.grid_graph(1, 4, device=device)
    features = ["adamic_adar", "jaccard", "pair_distance", "katz_index", "dot"]
    negatives = gg.split_edges(chain, seed=0).negatives
    yield gg.link_features(chain, negatives, features, embedding=block).to_array()
    yield gg.pagerank(chain, personalization={0: 1}, steps=1)
    yield gg.top_links(chain, 1).rows
    yield gg.train_embedding(chain, dim=2, steps=1, seed=0).vectors
    for network in (gg.gnn.GCN, gg.gnn.GraphSAGE):
        fitted = network(2, max_epochs=1, random_state=0).fit(chain, block, [0, 0, 1, 1])
        yield fitted.predict_proba(chain, block)
    yield gg.top_links(chain, 1, score=block).rows
    yield gg.manifold.Isomap(1, device=device).fit_transform(np.arange(33.0)[:, None])
    yield gg.manifold.TSNE(max_iter=1, random_state=0).fit_transform(on(device, np.eye(4)))
    for name in ("WeisfeilerLehmanKernel", "ShortestPathKernel"):
        yield getattr(gg.compare, name)().fit_transform([chain] + [looped] * 6)
    yield repeated_product._gathered(chain._matrix, block[:, 0], chain._matrix.indices)
    yield from inspect_rows(chain._matrix, chain._matrix.indices, np.uint64(0))
    path = gg.grid_graph(1, 500, device=device)
    inverse = multilevel_inverse(path._matrix, on(device, np.ones(500)))
    yield inverse(on(device, np.ones((500, 2))))
