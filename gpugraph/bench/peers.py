"""Other libraries' versions of the jobs of `gpugraph bench`, for those that are installed.

A peer is prepared from the job's inputs on the host, and gives the call to time. As for gpugraph,
building its own form of the graph is not timed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from gpugraph.backend import HOST, Backend
from gpugraph.backend.settings import settings
from gpugraph.bench import rapids
from gpugraph.bench.checks import DAMPING, tolerance
from gpugraph.bench.sizes import EIGENPAIRS, EPOCHS, HIDDEN, PRODUCTS, TOP
from gpugraph.embedding import random_walks
from gpugraph.graph import Graph

Call = Callable[[], Any]


@dataclass(frozen=True)
class Peer:
    job: str
    name: str
    module: str
    prepare: Callable[..., Call]
    on_gpu: bool = False
    takes_any_graph: bool = False  # otherwise it must be undirected and unweighted


def _ends(g: Graph) -> tuple[Any, ...]:
    return g.storage.edge_rows()[:2]


def _scipy_product(g: Graph, x: np.ndarray) -> Call:
    matrix = g.to_sparse()
    return lambda: [matrix @ x for _ in range(PRODUCTS)][-1]


def _scipy_components(g: Graph) -> Call:
    from scipy.sparse.csgraph import connected_components

    return partial(connected_components, g.to_sparse())


def _scipy_search(g: Graph, source: np.ndarray) -> Call:
    from scipy.sparse.csgraph import breadth_first_order

    return partial(breadth_first_order, g.to_sparse(), int(g.index_of(source)[0]))


def _scipy_eigenpairs(g: Graph) -> Call:
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import eigsh

    scale = diags_array(g.to_sparse().sum(axis=1) ** -0.5)
    return partial(eigsh, scale @ g.to_sparse() @ scale, EIGENPAIRS, which="LA", tol=tolerance(g))


def graphblas_pagerank(g: Graph) -> Call:
    """Return power iteration on GraphBLAS's product, with gpugraph's stopping rule."""
    import graphblas as gb

    gb.ss.config["nthreads"] = settings.threads
    sparse = g.to_sparse()
    matrix = gb.Matrix.from_csr(sparse.indptr, sparse.indices, 1.0, g.dtype, ncols=g.n_nodes)

    def solve() -> np.ndarray:
        shares = (DAMPING / np.maximum(np.diff(sparse.indptr), 1)).astype(g.dtype)
        x, change = np.full(g.n_nodes, 1 / g.n_nodes, g.dtype), np.inf
        while change > tolerance(g):
            sent = gb.Vector.ss.import_full(x * shares, take_ownership=True)
            y = matrix.mxv(sent, gb.semiring.plus_second).new().to_dense(0)
            y += (1 - y.sum()) / g.n_nodes
            x, change = y, np.abs(y - x).sum()
        return x

    return solve


def _networkit(make: Callable[[Any, Any], Any], g: Graph) -> Call:
    import networkit as nk

    nk.setNumberOfThreads(settings.threads)
    graph = nk.GraphFromCoo(tuple(rows.astype(np.uint64) for rows in _ends(g)), n=g.n_nodes)
    return lambda: make(nk, graph).run()


def _networkit_pagerank(g: Graph) -> Call:
    def make(nk: Any, graph: Any) -> Any:
        sinks = nk.centrality.SinkHandling.DistributeSinks
        rank = nk.centrality.PageRank(graph, DAMPING, tolerance(g), distributeSinks=sinks)
        rank.norm = nk.centrality.Norm.L1_NORM
        return rank

    return _networkit(make, g)


_networkit_components = partial(_networkit, lambda nk, x: nk.components.ConnectedComponents(x))
_networkit_leiden = partial(_networkit, lambda nk, x: nk.community.ParallelLeiden(x))
_networkit_triangles = partial(
    _networkit, lambda nk, x: nk.centrality.LocalClusteringCoefficient(x, turbo=True)
)


def _igraph(g: Graph) -> Any:
    import igraph

    return igraph.Graph(g.n_nodes, np.column_stack(_ends(g)))


def _igraph_betweenness(g: Graph, sources: np.ndarray) -> Call:
    return partial(_igraph(g).betweenness, sources=g.index_of(sources).tolist())


def _igraph_leiden(g: Graph) -> Call:
    return partial(_igraph(g).community_leiden, "modularity", n_iterations=2)


def top_products(g: Graph, nodes: np.ndarray) -> Call:
    """Return sparse-dot-topn's best Adamic-Adar scores. It does not leave out existing edges."""
    from scipy.sparse import csr_matrix, diags_array
    from sparse_dot_topn import sp_matmul_topn

    matrix = g.to_sparse()
    degrees = np.diff(matrix.indptr)
    shared = csr_matrix(diags_array((degrees > 1) / np.log(np.maximum(degrees, 2))) @ matrix)
    rows = csr_matrix(matrix[g.index_of(nodes)], dtype=shared.dtype)
    return partial(sp_matmul_topn, rows, shared, TOP, n_threads=settings.threads)


def _gensim(g: Graph) -> Call:
    from gensim.models import Word2Vec

    walks = random_walks(g, walks_per_node=1, seed=0).ids()
    options = {"vector_size": 128, "window": 10, "sample": 0, "min_count": 0, "epochs": 1}
    return partial(Word2Vec, walks, sg=1, workers=settings.threads, **options)


def _scikit_learn_clusters(g: Graph) -> Call:
    from sklearn.cluster import spectral_clustering

    return partial(spectral_clustering, g.to_sparse(), n_clusters=EIGENPAIRS, eigen_solver="lobpcg")


def _pyg(g: Graph, features: np.ndarray, classes: np.ndarray) -> Call:
    import torch
    from torch_geometric.nn import GCN

    torch.set_num_threads(settings.threads)
    x, y, matrix = torch.from_numpy(features), torch.from_numpy(classes), g.to_sparse()
    starts, ends = (
        torch.from_numpy(each.astype(np.int64)) for each in (matrix.indptr, matrix.indices)
    )
    edges = torch.sparse_csr_tensor(starts, ends, torch.ones(matrix.nnz), matrix.shape)

    def fit() -> None:
        model = GCN(x.shape[1], HIDDEN, 2, int(y.max()) + 1, cached=True)
        optimiser = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(EPOCHS):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x, edges), y).backward()
            optimiser.step()

    return fit


def _opentsne(points: np.ndarray) -> Call:
    from openTSNE import TSNE

    return partial(TSNE(negative_gradient_method="bh", n_jobs=settings.threads).fit, points)


def _umap_learn(points: np.ndarray) -> Call:
    from umap import UMAP

    return lambda: UMAP(n_jobs=settings.threads).fit_transform(points)


PEERS = [
    Peer("product", "SciPy", "scipy", _scipy_product, takes_any_graph=True),
    Peer("pagerank", "python-graphblas", "graphblas", graphblas_pagerank),
    Peer("pagerank", "NetworKit", "networkit", _networkit_pagerank),
    Peer("components", "SciPy", "scipy", _scipy_components, takes_any_graph=True),
    Peer("components", "NetworKit", "networkit", _networkit_components),
    Peer("bfs", "SciPy", "scipy", _scipy_search, takes_any_graph=True),
    Peer("triangles", "NetworKit", "networkit", _networkit_triangles),
    Peer("betweenness", "igraph", "igraph", _igraph_betweenness),
    Peer("leiden", "NetworKit", "networkit", _networkit_leiden),
    Peer("leiden", "igraph", "igraph", _igraph_leiden),
    Peer("links", "sparse-dot-topn", "sparse_dot_topn", top_products),
    Peer("deepwalk", "gensim", "gensim", _gensim),
    Peer("eigenpairs", "SciPy", "scipy", _scipy_eigenpairs),
    Peer("clusters", "scikit-learn", "sklearn", _scikit_learn_clusters),
    Peer("gcn", "PyTorch Geometric", "torch_geometric", _pyg),
    Peer("tsne", "openTSNE", "openTSNE", _opentsne),
    Peer("umap", "umap-learn", "umap", _umap_learn),
    *(Peer(job, "cuGraph", "cugraph", make, True) for job, make in rapids.CUGRAPH.items()),
    *(Peer(job, "cuML", "cuml", make, True) for job, make in rapids.CUML.items()),
]


def installed_peers(job: str, subject: Any, backend: Backend) -> Iterator[Peer]:
    """Yield the installed peers that can do `job` on this kind of device, for its first input."""
    is_plain = not isinstance(subject, Graph) or not (subject.directed or subject.weighted)
    for peer in PEERS:
        fits = peer.job == job and peer.on_gpu == (backend is not HOST)
        if fits and (is_plain or peer.takes_any_graph) and find_spec(peer.module):
            yield peer
