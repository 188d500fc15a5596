import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.datasets import load_digits

import gpugraph as gg
from gpugraph.backend import HOST, backend_named
from gpugraph.kernels.barnes_hut import BoxTree, attraction
from gpugraph.linalg.points import Points
from gpugraph.manifold import TSNE
from gpugraph.manifold.affinities import conditional, divergence, joint
from gpugraph.neighbours.search import EUCLIDEAN
from tests.devices.stand_in import at_most
from tests.manifold.oracle import overlapping_classes
from tests.support import assert_close, assert_equal, numeric_gradient, on


def student(places):
    return 1 / (1 + cdist(places, places, "sqeuclidean")) - np.eye(len(places))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_each_row_has_the_perplexity(scale, device):
    distances = scale * (
        5 + np.random.default_rng(0).random((30, 24)) ** np.arange(1, 31)[:, None] ** 0.3
    )
    p = gg.to_numpy(conditional(backend_named(device), on(device, distances), 8))
    assert_close(np.exp(-(p * np.log(p)).sum(axis=1)), 8, 1e-3)
    assert_close(np.corrcoef(np.log(p[0, p[0] > 1e-20]), distances[0, p[0] > 1e-20] ** 2)[0, 1], -1)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_forces_are_the_gradient_of_the_divergence(axes, device):
    backend, n = backend_named(device), 37
    x, places = np.hsplit(np.random.default_rng(axes).normal(size=(n, 4 + axes)), [4])
    p = joint(backend, *EUCLIDEAN.nearest(Points.checked(backend, x), 9), 3)
    dense = HOST.sparse_matrix(*map(gg.to_numpy, (p.offsets, p.indices, p.values))).toarray() / n
    dense = dense.astype(float) / dense.sum(dtype=float)

    def loss(at):
        q = student(at) / student(at).sum()
        return (dense[dense > 0] * np.log(dense[dense > 0] / q[dense > 0])).sum()

    there, tree = on(device, places.astype(np.float32)), BoxTree(backend, n)
    tree.arrange(there)
    push, total = tree.repulsion(there, 0)
    assert_close(
        4 * (attraction(p, there) / n - push / total), numeric_gradient(loss, places), 1e-6
    )
    assert divergence(p, there, total) == pytest.approx(loss(places), 1e-5)


@pytest.mark.parametrize("spread", [0.01, 1, 30])
def test_the_tree_is_near_the_sum_over_all_pairs(spread, device):
    places = spread * overlapping_classes(300 if device == "emulated" else 1500, (2,), 7)[0]
    places[:40] = places[0]
    tree, there = BoxTree(backend_named(device), len(places)), on(device, places.astype(np.float32))
    tree.arrange(there)
    (push, total), q = tree.repulsion(there, 0.5), student(places)
    exact = (q**2).sum(axis=1, keepdims=True) * places - q**2 @ places
    assert np.linalg.norm(gg.to_numpy(push) - exact) < 0.03 * np.linalg.norm(exact)
    assert float(total) == pytest.approx(q.sum(), 0.02)


@pytest.mark.slow
def test_digits_embed_as_well_as_with_scikit_learn_and_new_ones_join_their_class():
    x, y = load_digits(return_X_y=True)
    known, new = x[:400], x[400:600]
    ours, theirs = TSNE().fit(known), manifold.TSNE(random_state=0, max_iter=750).fit(known)
    assert ours.kl_divergence_ < 1.05 * theirs.kl_divergence_
    trust = [manifold.trustworthiness(known, model.embedding_) for model in (ours, theirs)]
    assert trust[0] > trust[1] - 0.005
    nearest = cdist(ours.transform(new), ours.embedding_).argmin(axis=1)
    assert (y[nearest] == y[400:600]).mean() > (
        y[cdist(new, known).argmin(axis=1)] == y[400:600]
    ).mean() - 0.05


def test_a_seed_repeats_on_any_thread_count():
    x = overlapping_classes(600, (5,))[0]
    with gg.config(threads=1):
        alone = TSNE(init="random", max_iter=40, random_state=3).fit_transform(x)
    assert_equal(TSNE(init="random", max_iter=40, random_state=3).fit_transform(x), alone)
    assert (TSNE(init="random", max_iter=40, random_state=4).fit_transform(x) != alone).all()


def test_a_step_reads_only_the_size_of_its_boxes():
    x = on("stand-in", overlapping_classes(100, (5,))[0])
    with at_most(waits=10 + 2 * 40, transferred=8 + 2 * 40, launches=12 * 40):
        TSNE(max_iter=40).fit(x)


def test_boxes_are_made_anew_once_the_points_have_mixed():
    before, after = np.random.default_rng(0).random((2, 20_000, 2), np.float32)
    tree = BoxTree(HOST, len(before))
    tree.arrange(before)
    tree.repulsion(before, 0.5)
    tree.repulsion(after / 1000, 0.5)
    assert np.abs(np.diff(after[tree._order], axis=0)).mean() < 0.02  # 0.33 in random order
