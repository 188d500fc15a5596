"""Whole-graph kernels against their definitions and GraKeL."""

import pickle
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import gpugraph as gg
from gpugraph.backend import Backend
from gpugraph.backend.tiles import FOR_THREADS
from gpugraph.compare import (
    BagOfNodes,
    GraphletKernel,
    RandomWalkKernel,
    ShortestPathKernel,
    WeisfeilerLehmanKernel,
)
from tests.compare import oracle
from tests.compare.oracle import awkward, gram_of, molecules
from tests.devices.stand_in import at_most
from tests.support import assert_close, assert_equal, to_scipy

DECAY = 0.01


def counted(count, *options):
    return lambda graphs: gram_of([count(graph, *options) for graph in graphs])


KERNELS = {
    "bag": (BagOfNodes(), counted(oracle.label_counts)),
    "subtrees": (WeisfeilerLehmanKernel(3), counted(oracle.subtree_counts, 3)),
    "paths": (ShortestPathKernel(), counted(oracle.path_counts)),
    "graphlets": (GraphletKernel(4), counted(oracle.graphlet_counts, 4)),
    "walks": (RandomWalkKernel(DECAY), lambda graphs: oracle.walk_gram(graphs, DECAY)),
    "labelled-walks": (
        RandomWalkKernel(DECAY, with_labels=True),
        lambda graphs: oracle.walk_gram(graphs, DECAY, True),
    ),
}
every_kernel = pytest.mark.parametrize("name", KERNELS)


def kernel(name, **options):
    return clone(KERNELS[name][0]).set_params(**options)


def batch(graphs, device, **options):
    return gg.GraphBatch(graphs, device=device, **options)


def assert_gram(actual, expected):
    assert_close(actual, expected, atol=1e-12, rtol=1e-11)


@every_kernel
def test_the_gram_matrix_follows_the_definition(device, name):
    graphs = awkward() + molecules(9, seed=0, most=7) + awkward()
    gram = gg.to_numpy(kernel(name).fit_transform(batch(graphs, device)))
    assert_gram(gram, KERNELS[name][1](graphs))
    assert np.linalg.eigvalsh(gram).min() > -1e-12 * gram.max()


@every_kernel
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.heavy
def test_new_graphs_give_a_block_of_the_joint_matrix(device, name, normalize):
    old = molecules(8, seed=1, labels="CN", most=5) + awkward()
    new = awkward() + molecules(7, seed=2, labels="SNC")
    joint = KERNELS[name][1](old + new)
    fitted = kernel(name, normalize=normalize).fit(batch(old, device))
    expected = (oracle.normalised(joint) if normalize else joint)[len(old) :, : len(old)]
    assert_gram(pickle.loads(pickle.dumps(fitted)).transform(batch(new, device)), expected)
    assert_gram(fitted.transform(new), expected)


@every_kernel
@pytest.mark.parametrize("graphs", [awkward()[:1], awkward()[:2]], ids=["no-nodes", "no-edges"])
def test_a_batch_without_edges_works_on_either_side(device, name, graphs):
    others = molecules(2, seed=3, most=3)
    joint, count = oracle.normalised(KERNELS[name][1](graphs + others)), len(graphs)
    bare, full = batch(graphs, device), batch(others, device)
    model = kernel(name, normalize=True)
    assert_gram(model.fit_transform(bare), joint[:count, :count])
    assert_gram(model.transform(full), joint[:count, count:].T)
    assert_gram(model.fit(full).transform(bare), joint[:count, count:])


@every_kernel
@pytest.mark.parametrize("seed", range(3))
def test_renumbering_nodes_changes_nothing(name, seed):
    graphs = molecules(30, seed, most=20)
    model = kernel(name, **({"decay": None} if "walks" in name else {}))
    expected = model.fit_transform(graphs)
    assert_gram(model.transform([oracle.renumbered(graph, seed) for graph in graphs]), expected)


@pytest.mark.parametrize("name", list(KERNELS)[:-1])
@pytest.mark.heavy
def test_features_multiply_to_the_gram_matrix(device, name):
    old, new = (batch(molecules(8, seed) + awkward(), device) for seed in (4, 5))
    model = kernel(name, output="features", normalize=True)
    fitted, other = to_scipy(model.fit_transform(old)), to_scipy(model.transform(new))
    fitted.check_format()
    assert fitted.has_canonical_format
    assert fitted.data.all()
    assert fitted.shape == other.shape == (12, model.n_features_out_)
    expected = kernel(name, normalize=True).fit(old).transform(new)
    assert_gram(expected, (other @ fitted.T).toarray())


@pytest.mark.parametrize(
    ("name", "peer", "options"),
    [
        ("bag", "VertexHistogram", {}),
        ("subtrees", "WeisfeilerLehman", {"n_iter": 3}),
        ("paths", "ShortestPath", {}),
        ("walks", "RandomWalk", {"lamda": DECAY, "method_type": "baseline"}),
    ],
)
@pytest.mark.parametrize("normalize", [False, True])
def test_grakel_agrees(name, peer, options, normalize):
    """Leave out the kernels that GraKeL defines differently.

    It samples graphlets, and its labelled walks count pairs of nodes whose labels differ.
    """
    import grakel

    old, new = molecules(15, seed=6, labels=[1, 2]), molecules(5, seed=7, labels=[1, 2, 3])
    theirs = getattr(grakel, peer)(normalize=normalize, **options)
    ours = kernel(name, normalize=normalize)
    assert_gram(ours.fit_transform(old), theirs.fit_transform(oracle.for_grakel(old)))
    assert_gram(ours.transform(new), theirs.transform(oracle.for_grakel(new)))


@pytest.mark.parametrize("name", ["subtrees", "paths"])
def test_directed_graphs_follow_out_edges(device, name):
    graphs = molecules(6, seed=8, directed=True) + awkward(directed=True)
    assert_gram(kernel(name).fit_transform(batch(graphs, device)), KERNELS[name][1](graphs))


@pytest.mark.parametrize("name", ["subtrees", "paths"])
def test_labels_can_be_ignored(name):
    graphs, plain = molecules(6, seed=9), molecules(6, seed=9)
    for graph in plain:
        nx.set_node_attributes(graph, 0, "label")
    assert_gram(kernel(name, with_labels=False).fit_transform(graphs), KERNELS[name][1](plain))


def test_hubs_and_neighbouring_labels_keep_their_own_colours(device):
    stars = [nx.star_graph(n) for n in (63, 64, 65, 65, 65, 130)]
    for i, star in enumerate(stars):
        nx.set_node_attributes(star, {v: (v * i) % 4 - 1 for v in star}, "label")
    expected = gram_of([oracle.subtree_counts(star, 2) for star in stars])
    assert_equal(WeisfeilerLehmanKernel(2).fit_transform(batch(stars, device)), expected)


def test_a_path_and_a_star(device):
    path, star = (batch([g], device) for g in (nx.path_graph(3), nx.star_graph(3)))
    assert_equal(WeisfeilerLehmanKernel(1).fit(path).transform(star), [[18]])
    model = WeisfeilerLehmanKernel(1, normalize=True)
    assert_close(model.fit(path).transform(star), [[0.943456]], atol=5e-7)


@pytest.mark.heavy
def test_paths_in_many_runs_add_up(device, monkeypatch):
    monkeypatch.setattr(Backend, "tiles", replace(FOR_THREADS, node_pairs=20))
    graphs = molecules(3, seed=10, most=25) + awkward()
    gram = ShortestPathKernel().fit_transform(batch(graphs, device))
    assert_equal(gram, KERNELS["paths"][1](graphs))


@pytest.mark.parametrize(
    ("size", "connected", "shapes"),
    [(3, True, 2), (4, True, 6), (5, True, 21), (3, False, 4), (4, False, 11), (5, False, 34)],
)
@pytest.mark.slow
def test_graphlets_of_every_size(size, connected, shapes):
    graphs = [nx.gnp_random_graph(9, p / 10, seed=size) for p in range(1, 10)]
    model = GraphletKernel(size, connected=connected, output="features")
    features = model.fit_transform(graphs).toarray()
    assert features.shape == (9, shapes)
    assert_equal(features @ features.T, counted(oracle.graphlet_counts, size, connected)(graphs))


@pytest.mark.parametrize("with_labels", [False, True])
@pytest.mark.heavy
def test_walks_with_weights_near_the_bound(device, with_labels):
    graphs, rng = molecules(5, seed=11), np.random.default_rng(0)
    for graph in graphs:
        nx.set_edge_attributes(graph, {e: rng.uniform(0.1, 3) for e in graph.edges}, "weight")
    bound = max(np.linalg.eigvalsh(nx.to_numpy_array(graph))[-1] for graph in graphs) ** -2
    model = RandomWalkKernel(with_labels=with_labels).fit(batch(graphs, device))
    assert model.decay_ == pytest.approx(bound / 4)
    gram = model.set_params(decay=0.8 * bound).fit_transform(batch(graphs, device))
    assert_gram(gram, oracle.walk_gram(graphs, 0.8 * bound, with_labels))


def test_labelled_walks_over_several_tiles():
    graphs = molecules(400, seed=12) + awkward()
    gram = kernel("labelled-walks", normalize=True).fit_transform(graphs)
    some = list(range(0, 404, 31))
    expected = oracle.walk_gram([graphs[i] for i in some], DECAY, True)
    assert_gram(gram[np.ix_(some, some)], oracle.normalised(expected))


@pytest.mark.heavy
def test_a_divergent_decay_names_its_bound(device):
    clique, edge = (batch([nx.complete_graph(n)], device) for n in (7, 2))
    assert_gram(RandomWalkKernel(0.01).fit_transform(clique), [[76.5625]])
    for decay in (0.1, 1 / 36):
        with pytest.raises(ValueError, match=r"not below the bound 1/rho\^2 = 1/36"):
            RandomWalkKernel(decay).fit(clique)
    with pytest.raises(ValueError, match="1/36"):
        RandomWalkKernel(0.1).fit(edge).transform(clique)


@pytest.mark.parametrize(
    ("features", "values"),
    [
        ("degree", lambda graph: dict(graph.degree)),
        ("triangles", nx.triangles),
        ("core_number", nx.core_number),
        (gg.core_number, nx.core_number),
    ],
)
@pytest.mark.heavy
def test_a_bag_counts_nodes_by_a_feature(device, features, values):
    graphs = molecules(8, seed=13)
    expected = gram_of([Counter(values(graph).values()) for graph in graphs])
    assert_equal(BagOfNodes(features).fit_transform(batch(graphs, device)), expected)


def test_a_bag_bins_each_attribute(device):
    graphs, rng = molecules(5, seed=14), np.random.default_rng(0)
    tables = [rng.normal(size=(len(graph), 2)) * [1, 50] for graph in graphs]
    given = batch(graphs, device, node_attributes=tables)
    for bin_width, widths in [(0.7, 0.7), (None, np.concatenate(tables).std(axis=0) / 2)]:
        bins = [Counter(x for row in table // widths for x in enumerate(row)) for table in tables]
        model = BagOfNodes("attributes", bin_width=bin_width)
        assert_equal(model.fit(given).transform(given[:2]), gram_of(bins)[:2])


def test_a_bag_names_its_columns(device):
    graphs = molecules(4, seed=15)
    model = BagOfNodes(output="features")
    table = to_scipy(model.fit_transform(batch(graphs, device))).toarray()
    assert_equal(table, [[oracle.label_counts(g)[x] for x in model.labels_] for g in graphs])


def test_scikit_learn_splits_tunes_and_scores_a_batch():
    graphs = [kind(n) for n in range(5, 20) for kind in (nx.cycle_graph, nx.star_graph)]
    given, classes = gg.GraphBatch(graphs), np.arange(30) % 2
    train, test, known, unknown = train_test_split(given, classes, random_state=0)
    assert (type(train), len(train), len(test)) == (gg.GraphBatch, 22, 8)
    svm = make_pipeline(WeisfeilerLehmanKernel(normalize=True), SVC(kernel="precomputed"))
    search = GridSearchCV(svm, {"weisfeilerlehmankernel__n_iter": [0, 1]}, cv=3).fit(train, known)
    assert search.best_params_ == {"weisfeilerlehmankernel__n_iter": 1}
    assert search.score(test, unknown) == 1
    linear = make_pipeline(ShortestPathKernel(output="features", normalize=True), LinearSVC(C=100))
    assert cross_val_score(linear, given, classes, cv=3).mean() > 0.9


@pytest.mark.parametrize("name", KERNELS)
def test_the_device_is_not_read_for_each_graph(name):
    given = batch(molecules(300, seed=16, most=4), "stand-in")
    with at_most(waits=250):
        kernel(name).fit_transform(given)


def test_a_gram_matrix_past_the_budget_points_to_features():
    many = gg.GraphBatch.from_edges([], [], np.arange(5000))
    with gg.config(memory="50MB"):
        with pytest.raises(MemoryError, match=r'5,000 by 5,000 graphs.*output="features"'):
            WeisfeilerLehmanKernel().fit_transform(many)
        assert WeisfeilerLehmanKernel(output="features").fit_transform(many).shape == (5000, 6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WeisfeilerLehmanKernel(-1), "n_iter"),
        (WeisfeilerLehmanKernel(output="sparse"), "output.*gram"),
        (GraphletKernel(6), "size.*5"),
        (RandomWalkKernel(0), "decay"),
        (RandomWalkKernel(with_labels=True, output="features"), "no explicit features"),
        (BagOfNodes("colour"), "features.*labels"),
        (BagOfNodes("attributes"), "no node attributes"),
        (BagOfNodes("degree", bin_width=0), "bin_width"),
        (BagOfNodes(lambda g: np.ones(2)), "features"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(molecules(2, seed=0))


def test_graphs_that_do_not_match_the_fit_are_refused():
    model = WeisfeilerLehmanKernel()
    with pytest.raises(NotFittedError):
        model.transform(molecules(2, seed=0))
    model.fit(molecules(2, seed=0))
    with pytest.raises(ValueError, match="had string node labels, and these have integer"):
        model.transform(molecules(2, seed=0, labels=[1, 2]))
    with pytest.raises(ValueError, match="these have no labels"):
        model.transform([nx.path_graph(2)])
    for other in (GraphletKernel(), RandomWalkKernel()):
        with pytest.raises(ValueError, match="undirected"):
            other.fit(molecules(2, seed=0, directed=True))


@pytest.mark.parametrize("output", ["gram", "features"])
def test_a_kernel_gives_a_frame_with_named_columns(gpu, output):
    graphs = [gg.grid_graph(2, side, device=gpu) for side in (2, 3, 4)]
    kernel = gg.compare.WeisfeilerLehmanKernel(output=output)
    expected = kernel.fit_transform([g.to("cpu") for g in graphs])
    frame = kernel.set_output(transform="pandas").fit_transform(graphs)
    assert list(frame) == kernel.get_feature_names_out().tolist()
    assert list(frame)[:2] == ["weisfeilerlehmankernel0", "weisfeilerlehmankernel1"]
    np.testing.assert_allclose(frame, expected if output == "gram" else expected.toarray())
    np.testing.assert_allclose(kernel.transform(graphs[1:]), frame[1:])
