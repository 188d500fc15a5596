"""A small call of every public function, method and estimator, for tests that leave none out."""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import cached_property
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np

import gpugraph as gg
from gpugraph.backend import backend_named
from tests.manifold.oracle import overlapping_classes
from tests.support import on, to_scipy

N = 24
_RANDOM = np.random.default_rng(0)
_EDGES = np.array([(u, (u + step) % N) for u in range(N) for step in (1, 2 + u % 5)])
_WEIGHTS = _RANDOM.uniform(0.5, 2, len(_EDGES))
_SAMPLES, _CLASSES = overlapping_classes(N, (4,))


class Given:
    """What a caller passes. `dress` turns each array of `device` into the form under test."""

    def __init__(self, device, folder, dress=lambda array: array):
        self.device, self.folder, self._dress = device, folder, dress

    def array(self, values):
        return self._dress(on(self.device, values))

    @cached_property
    def g(self):
        return gg.Graph.from_edges(*_EDGES.T, _WEIGHTS, device=self.device)

    @cached_property
    def b(self):
        return gg.BipartiteGraph.from_edges(*_EDGES.T, _WEIGHTS, device=self.device)

    @cached_property
    def batch(self):
        graphs = [gg.grid_graph(1 + i % 2, 3 + i, device=self.device) for i in range(4)]
        return gg.GraphBatch(graphs, node_labels=self.array(np.arange(28) % 3))

    def __getattr__(self, name):
        tables = {
            "source": _EDGES[:, 0],
            "target": _EDGES[:, 1],
            "weights": _WEIGHTS,
            "pairs": [(0, 3), (4, 11), (5, 12)],
            "ids": [4, 0, 7],
            "samples": _SAMPLES,
            "classes": _CLASSES,
            "labels": _CLASSES,
            "scores": _SAMPLES[:, 0] ** 2,
        }
        return self.array(tables[name])


def public_names():
    """Functions, estimators and the methods of other classes, by the names that the docs use."""
    found = {}
    for module in (gg, gg.compare, gg.distributed, gg.gnn, gg.manifold, gg.plot):
        prefix = module.__name__.removeprefix("gpugraph").lstrip(".")
        for name in module.__all__:
            value, name = getattr(module, name), f"{prefix}.{name}".lstrip(".")
            if inspect.isfunction(value) or hasattr(value, "fit"):
                found[name] = value
            elif inspect.isclass(value):
                for method, _ in inspect.getmembers(value, callable):
                    is_inherited = value is gg.BipartiteGraph and method not in vars(value)
                    if not (method.startswith("_") or method in dir(Exception) or is_inherited):
                        found[f"{name}.{method}"] = getattr(value, method)
    return found


def parts_of(result):
    """The graphs, arrays, sparse matrices and plain values that `result` consists of."""
    if dataclasses.is_dataclass(result):
        result = {name: value for name, value in vars(result).items() if not name.startswith("_")}
    if isinstance(result, gg.GraphBatch):
        result = [result.graph, result.graph_index, result.node_labels, result.node_attributes]
    if isinstance(result, Mapping):
        result = list(result.values())
    if not isinstance(result, tuple | list):
        return [] if result is None else [result]
    return [part for each in result for part in parts_of(each)]


def as_numpy(part):
    part = part.to_sparse() if isinstance(part, gg.Graph) else part
    return to_scipy(part).toarray() if hasattr(part, "toarray") else gg.to_numpy(part)


def _alone(**options):
    return lambda f, given: f(given.g, **options)


def _of_pairs(f, given):
    return f(given.g, given.pairs)


def _of_scores(*more):
    return lambda f, given: f(given.scores, given.weights, *more)


def _from_sources(f, given):
    return f(given.g), f(given.g, sources=given.ids, weighted=True)


def _reducer(*forms, **options):
    def call(kind, given):
        models = [kind(**options, **({"form": form} if form else {})) for form in forms or [None]]
        return [
            (model.fit_transform(given.samples, given.classes), model.transform(given.samples))
            for model in models
        ]

    return call


def _graph_kernel(kind, given):
    return kind().fit_transform(given.batch), kind().fit(given.batch).transform(given.batch)


def _network(kind, given):
    model = kind(max_epochs=2, random_state=0)
    model.fit(given.g, given.samples, given.classes, validation=given.ids)
    uses = model.predict_proba, model.predict, model.transform
    return [use(given.g, given.samples, nodes=given.ids) for use in uses]


def _drawn(ax):
    """The coordinates of its dots and lines."""
    import matplotlib.pyplot as plt

    plt.close(ax.figure)
    dots = [np.asarray(collection.get_offsets()).tolist() for collection in ax.collections]
    return dots, [line.get_xydata().tolist() for line in ax.lines]


def _written_by_workers(write, given):
    import pyarrow.parquet as pq

    from tests.distributed.split_graphs import cluster_in_this_process

    with cluster_in_this_process() as client, TemporaryDirectory() as place:
        write(
            f"{place}/ranks",
            gg.pagerank,
            gg.distributed.partition(given.g, client, device=given.device),
        )
        return pq.read_table(f"{place}/ranks")["value"].to_pylist()


def _through_a_file(given):
    gg.write_graph(given.g, given.folder / "edges.parquet")
    return given.folder / "edges.parquet"


def _with_attributes(given):
    gg.write_graph(given.g, given.folder / "g.gexf", node_data={"score": given.scores})
    return given.folder / "g.gexf"


def _saved_network(load, given):
    model = gg.gnn.SGC(max_epochs=2, class_weight="balanced")
    model.fit(given.g, given.samples, given.classes).save(given.folder / "model.npz")
    return load(given.folder / "model.npz").predict_proba(given.g, given.samples)


def _loader(given):
    tables = {"features": given.array(_SAMPLES), "labels": given.classes}
    return gg.gnn.NeighborLoader(given.g, [2, 2], nodes=given.ids, tensors=False, **tables)


def _read_tu(read, given):
    for name, text in [("A", "1, 2\n2, 1\n3, 4\n4, 3\n"), ("graph_indicator", "1\n1\n2\n2\n")]:
        (given.folder / f"SET_{name}.txt").write_text(text)
    return read(given.folder, device=given.device)


def _laplacian(f, given):
    return f(given.g), f(given.g, operator=True) @ given.samples


def _within_a_budget(config, given):
    with config(memory="1MB"):
        return gg.betweenness_centrality(given.g)


def _rank_on_workers(make):
    def call(f, given):
        from tests.distributed.split_graphs import cluster_in_this_process

        with cluster_in_this_process() as client:
            return gg.pagerank(f(make(given), client, device=given.device)).tolist()

    return call


def _each(names, call):
    return dict.fromkeys(names.split(), call)


_WALKS = {"dim": 4, "walks_per_node": 1, "walk_length": 4, "window": 2, "seed": 0}
_ALL_FORMS = "linear", "kernel", "tensor", "direct"

# Each takes the public object of its name, and a `Given`.
CALLS = {
    "Graph.from_edges": lambda f, x: f(x.source, x.target, x.weights, nodes=x.array(range(N))),
    "Graph.from_edge_index": lambda f, x: f(x.array(_EDGES.T), weight=x.weights),
    "Graph.from_sparse": lambda f, x: f(x.g.to_sparse()),
    "Graph.from_networkx": lambda f, x: f(nx.path_graph(4), device=x.device),
    "Graph.from_dataframe": lambda f, x: f(
        gg.to_frame(x.g, x.weights, pairs=x.array(_EDGES)), weight="value", device=x.device
    ),
    "Graph.contract": lambda f, x: f(x.g, x.labels),
    **_each("Graph.ids_of Graph.index_of Graph.subgraph", lambda f, x: f(x.g, x.ids)),
    "Graph.to": lambda f, x: f(f(x.g, "cpu"), x.device),
    "Graph.to_edge_index": _alone(return_weights=True),
    "Graph.to_sparse": _alone(),
    "Graph.neighbors": lambda f, x: f(x.g, 3, direction="both"),
    "Graph.edges": lambda f, x: f(x.g).to_numpy().tolist(),
    "Graph.to_networkx": lambda f, x: list(f(x.g).edges(data="weight")),
    "ego_graph": lambda f, x: (f(x.g, x.ids), f(x.g, 0, 2, weighted=True)),
    "shortest_path": lambda f, x: (f(x.g, 0, 9), f(x.g, 0, 9, weighted=True)),
    "k_truss": _alone(k=3),
    "layout": lambda f, x: (f(x.g, steps=0), f(x.g, steps=1, start=x.array(_SAMPLES[:, :2]))),
    "read_node_data": lambda f, x: f(_with_attributes(x)).to_numpy().tolist(),
    "gnn.load": _saved_network,
    "gnn.SampledBatch.to": lambda f, x: f(next(iter(_loader(x))), "cpu"),
    "Graph.to_undirected": lambda f, x: f(gg.rmat(4, directed=True, seed=0, device=x.device)),
    "BipartiteGraph.from_edges": lambda f, x: f(
        x.source, x.target, x.weights, right_nodes=x.array(range(N))
    ),
    "BipartiteGraph.from_edge_index": lambda f, x: f(x.array(_EDGES.T), weight=x.weights),
    "BipartiteGraph.from_sparse": lambda f, x: f(x.b.to_biadjacency()),
    "BipartiteGraph.from_networkx": lambda f, x: f(
        nx.complete_bipartite_graph(2, 3), device=x.device
    ),
    "BipartiteGraph.from_dataframe": lambda f, x: f(
        gg.to_frame(x.b, x.weights, pairs=x.array(_EDGES)), weight="value", device=x.device
    ),
    "BipartiteGraph.to_biadjacency": lambda f, x: f(x.b),
    "BipartiteGraph.subgraph": lambda f, x: f(x.b, ["right:1", "left:0", "right:2"]),
    "BipartiteGraph.project": lambda f, x: f(x.b, "left", k=2),
    "recommend": lambda f, x: (f(x.b, 2, nodes=x.ids, rank=3), f(x.b, 2, basket=x.ids)),
    **_each(
        "recall_at_k ndcg_at_k",
        lambda f, x: (gg.degree(x.b), f(gg.recommend(x.b, N, method="popularity"), x.pairs)),
    ),
    "extend_embedding": lambda f, x: f(x.g, x.ids, x.array(_SAMPLES[:3])),
    "GraphBatch.from_edges": lambda f, x: f(
        x.source, x.target, x.array([0] * N), node_labels=x.classes, node_attributes=x.samples
    )[x.array([0, 0])],
    "GraphBatch.to": lambda f, x: f(f(x.batch, "cpu"), x.device),
    "FeatureTable.to_array": lambda f, x: f(gg.node_features(x.g)),
    "LinkTable.to_array": lambda f, x: f(gg.link_features(x.g, x.pairs)),
    "TopLinks.ids": lambda f, x: f(gg.top_links(x.g, 2, score="common_neighbors")).tolist(),
    "Walks.ids": lambda f, x: f(gg.random_walks(x.g, walks_per_node=1, walk_length=3, seed=0)),
    "rmat": lambda f, x: f(4, seed=0, device=x.device),
    "grid_graph": lambda f, x: f(2, 3, device=x.device),
    "stochastic_block_model": lambda f, x: f(
        x.array([4, 5]), x.array([[0.9, 0.2], [0.2, 0.9]]), seed=0, device=x.device
    ),
    "knn_graph": lambda f, x: f(x.samples, 3, mode="distance"),
    "nearest_neighbors": lambda f, x: (
        f(x.samples, 3),
        f(x.samples, 2, queries=x.samples, metric="cosine"),
    ),
    "Neighbors.ids": lambda f, x: f(gg.nearest_neighbors(x.samples, 2)).tolist(),
    "read_graph": lambda f, x: f(_through_a_file(x), device=x.device),
    "write_graph": lambda f, x: (
        f(x.g, x.folder / "edges.csv") or gg.read_graph(x.folder / "edges.csv", device=x.device)
    ),
    "read_tu": _read_tu,
    "config": _within_a_budget,
    "synchronize": lambda f, x: (gg.degree(x.g), f(x.device), f()),
    "to_numpy": lambda f, x: (gg.degree(x.g), f(x.samples).tolist()),
    "to_frame": lambda f, x: f(x.g, x.samples).to_numpy().tolist(),
    **_each(
        """degree eigenvector_centrality katz_centrality triangles clustering_coefficient
        hits k_core minimum_spanning_tree core_number graphlet_degrees
        connected_components largest_component node_features""",
        _alone(),
    ),
    "pagerank": lambda f, x: f(x.g, personalization=x.scores, return_info=True).values,
    **_each(
        """betweenness_centrality closeness_centrality harmonic_centrality mean_distance
        edge_betweenness_centrality""",
        _from_sources,
    ),
    "shortest_path_lengths": lambda f, x: (f(x.g, x.ids), f(x.g, 0, weighted=True)),
    "laplacian": _laplacian,
    "laplacian_eigenpairs": _alone(k=3),
    "laplacian_encoding": lambda f, x: f(x.batch, 1, return_values=True)[0],
    "spectral_clustering": _alone(n_clusters=2, seed=0),
    "kmeans": lambda f, x: f(x.samples, 3, seed=0),
    **_each(
        "cut ratio_cut normalized_cut",
        lambda f, x: (f(x.g, x.classes), f(x.g, x.array(_CLASSES > 0))),
    ),
    **_each(
        """common_neighbors jaccard sorensen salton resource_allocation adamic_adar lhn_local
        preferential_attachment pair_distance katz_index lhn_index rooted_pagerank walk_counts
        overlap_coefficient""",
        _of_pairs,
    ),
    "top_links": lambda f, x: f(x.g, 2, score=x.samples, nodes=x.ids),
    "split_edges": _alone(seed=0),
    "link_features": lambda f, x: f(x.g, x.pairs, ["jaccard", "dot"], embedding=x.samples),
    **_each("roc_auc average_precision", _of_scores()),
    "hits_at_k": _of_scores(20),
    "random_walks": lambda f, x: f(x.g, walk_length=5, q=2, sources=x.ids, seed=0),
    **_each("deepwalk node2vec", _alone(**_WALKS)),
    **_each("line graph_factorization", _alone(dim=4, epochs=1, seed=0)),
    "train_embedding": lambda f, x: f(x.g, dim=4, steps=2, init=x.samples, seed=0),
    **_each("laplacian_eigenmaps hope grarep netmf prone fastrp", _alone(dim=4, seed=0)),
    **_each("gnn.GCN gnn.GraphSAGE gnn.SGC", _network),
    "manifold.GraphEmbedding": _reducer("linear", recipe="isomap", n_components=2),
    "manifold.PCA": _reducer(*_ALL_FORMS[:3], n_components=2),
    **_each("manifold.LDA manifold.LPP manifold.NPE", _reducer(n_components=2)),
    "manifold.MFA": _reducer(*_ALL_FORMS, n_components=2),
    **_each(
        "manifold.Isomap manifold.LaplacianEigenmaps manifold.LocallyLinearEmbedding", _reducer()
    ),
    "manifold.MDS": _reducer(),
    "manifold.UMAP": lambda f, x: (
        f(n_epochs=0, init="random").fit_transform(x.g),
        f(4, n_epochs=0, init="random").fit(x.samples).transform(x.samples),
    ),
    "manifold.KNeighborsTransformer": _reducer(),
    "manifold.trustworthiness": lambda f, x: f(x.samples, x.array(_SAMPLES[:, :2]), n_neighbors=2),
    "manifold.TSNE": _reducer(perplexity=5, max_iter=2),
    **_each(
        """compare.BagOfNodes compare.GraphletKernel compare.RandomWalkKernel
        compare.ShortestPathKernel compare.WeisfeilerLehmanKernel""",
        _graph_kernel,
    ),
    "plot.embedding": lambda f, x: _drawn(f(x.array(_SAMPLES[:, :2]), x.classes)),
    "plot.graph": lambda f, x: _drawn(f(x.g, values=x.scores, positions=x.array(_SAMPLES[:, :2]))),
    "plot.roc": lambda f, x: _drawn(f(x.scores, x.weights)),
    **_each("plot.loss plot.spectrum", lambda f, x: _drawn(f(x.scores))),
    "distributed.partition": _rank_on_workers(lambda x: x.g),
    "distributed.write_result": _written_by_workers,
    "streamed": lambda f, x: gg.pagerank(f(x.g.to("cpu"), x.device)),
    "distributed.read_graph": _rank_on_workers(_through_a_file),
}


def _by_parameter_names(f, given):
    """The call of a function that has no entry above, with the graph and what else it requires."""
    required = [p.name for p in inspect.signature(f).parameters.values() if p.default is p.empty]
    return f(*(getattr(given, name) for name in required))


UNLISTED = {name: f for name, f in public_names().items() if name not in CALLS}
CALLS |= dict.fromkeys(UNLISTED, _by_parameter_names)
UNREPEATABLE = ("deepwalk", "node2vec")  # their updates race


def is_on(device, part):
    """Plain Python values are on no device."""
    backend = backend_named(device)
    if isinstance(part, gg.Graph):
        return part.device == backend.name
    return isinstance(part, int | float | str) or backend.owns(part) or backend.owns_sparse(part)
