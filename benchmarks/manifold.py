"""The graph-embedding framework and t-SNE: speed, memory, and accuracy on faces."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.base import clone

import gpugraph as gg
from benchmarks.report import Row
from benchmarks.setting import Setting, check, run_alone
from benchmarks.timing import race
from benchmarks.workloads import swiss_roll
from gpugraph.backend import backend_named, move

_NEIGHBOURS, _LANDMARKS, _KERNEL_LANDMARKS = 10, 256, 1000
_SPLITS, _TRAINING_IMAGES = 20, 4
_ROWS_AT_ONCE = 500


def _roll(n: int = 10_000) -> np.ndarray:
    return swiss_roll(n, np.random.default_rng(0))[0]


def _ours(model: Any, x: Any, y: Any = None) -> Any:
    """A call that fits `model`, whose kernels are compiled."""
    clone(model).fit(x[:2000], None if y is None else y[:2000])
    return partial(model.fit_transform, x, y)


def _check_span(ours: Any, theirs: Any, radians: float) -> None:
    angle = subspace_angles(gg.to_numpy(ours), theirs).max()
    check(angle <= radians, f"the embeddings are {angle:.2g} radians apart")


def isomap(setting: Setting) -> Iterator[Row]:
    x, peer = _roll(), manifold.Isomap(n_neighbors=_NEIGHBOURS, n_jobs=setting.threads)
    exact, rough, theirs = race(
        _ours(gg.manifold.Isomap(), x),
        _ours(gg.manifold.Isomap(n_landmarks=_LANDMARKS), x),
        partial(peer.fit_transform, x),
        repeats=2,
        warm_up=False,
    )
    for how, ours, radians, aim in [("exact", exact, 1e-6, 3), ("256 landmarks", rough, 0.02, 30)]:
        _check_span(ours.result, theirs.result, radians)
        job = f"ISOMAP, 10,000 x 64, {how}"
        yield Row(job, ours.seconds, "s", "scikit-learn", theirs.seconds, aim)


def isomap_at_scale(setting: Setting) -> Iterator[Row]:
    seconds, peak = run_alone(
        setting,
        "from benchmarks.workloads import swiss_roll; "
        "x, turn = swiss_roll(200_000, np.random.default_rng(0)); "
        f"model = gg.manifold.Isomap(n_landmarks={_LANDMARKS}); model.fit(x[:2000])",
        "z = model.fit_transform(x)",
        "abs(np.corrcoef(z[:, 0], turn**2)[0, 1]) > 0.999",
    )
    yield Row("ISOMAP, 200,000 x 64, 256 landmarks", seconds, "s")
    yield Row("... peak memory", peak, "GB", at_most=4)


def local_methods(setting: Setting) -> Iterator[Row]:
    """scikit-learn's eigenmaps count a sample among its neighbours, and halve one-way links."""
    x, options = _roll(), {"n_jobs": setting.threads, "random_state": 0}
    lle = manifold.LocallyLinearEmbedding(n_neighbors=_NEIGHBOURS, **options)
    eigenmaps = manifold.SpectralEmbedding(n_neighbors=_NEIGHBOURS + 1, **options)
    for name, model, peer, radians in [
        ("LLE", gg.manifold.LocallyLinearEmbedding(), lle, 1e-3),
        ("Laplacian eigenmaps", gg.manifold.LaplacianEigenmaps(), eigenmaps, 0.05),
    ]:
        ours, theirs = race(_ours(model, x), partial(peer.fit_transform, x))
        _check_span(ours.result, theirs.result, radians)
        yield Row(f"{name}, 10,000 x 64", ours.seconds, "s", "scikit-learn", theirs.seconds, 1)


def _divergence(p: Any, places: np.ndarray) -> float:
    """With `Q` summed over all pairs."""
    parts = np.array_split(places, len(places) // _ROWS_AT_ONCE)
    total = sum((1 / (1 + cdist(part, places, "sqeuclidean"))).sum() for part in parts) - len(
        places
    )
    q = 1 / (1 + ((places[p.row] - places[p.col]) ** 2).sum(axis=1)) / total
    return float((p.data * np.log(p.data / q)).sum())


def tsne(setting: Setting) -> Iterator[Row]:
    """Both take 750 steps. Both results are scored against the peer's exact affinities."""
    import openTSNE

    x = _roll()
    peer = openTSNE.TSNE(negative_gradient_method="bh", n_jobs=setting.threads, random_state=0)
    ours, theirs = race(
        _ours(gg.manifold.TSNE(), x), partial(peer.fit, x), repeats=2, warm_up=False
    )
    yield Row("t-SNE, 10,000 x 64", ours.seconds, "s", "openTSNE", theirs.seconds, 2)
    p = openTSNE.affinity.PerplexityBasedNN(x, 30, method="exact", n_jobs=setting.threads).P.tocoo()
    results = [np.asarray(timed.result, float) for timed in (ours, theirs)]
    kl = [_divergence(p, places) for places in results]
    yield Row("... KL divergence", kl[0], "nats", "openTSNE", kl[1], at_most=1.02 * kl[1])
    trust = [100 * manifold.trustworthiness(x, places, n_neighbors=10) for places in results]
    yield Row("... trustworthiness", trust[0], "%", "openTSNE", trust[1], at_least=0.98 * trust[1])


def _in_varied_light(images: np.ndarray) -> np.ndarray:
    """Each image is lit from a random side, with a random contrast and brightness."""
    random, (n, height, width) = np.random.default_rng(0), images.shape
    down, across = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    side, contrast, brightness = random.uniform((0, 0, 0.7), (2 * np.pi, 3, 1.3), (n, 3)).T[
        ..., None, None
    ]
    slope = contrast * (np.cos(side) * across + np.sin(side) * down)
    return 2 * brightness * images / (1 + np.exp(-slope))


def face_accuracy(
    folder: Path, model: Any, training: int = _TRAINING_IMAGES, lit: bool = False
) -> float:
    """Of the nearest neighbour, in percent. Without a model, among the pixels."""
    with np.load(folder / "orl_32x32.npz") as file:
        images, people = file["images"], file["labels"]
    images, hits = _in_varied_light(images) if lit else images, []
    for split in range(_SPLITS):
        ranks = np.random.default_rng(split).random((40, 10)).argsort(axis=1).ravel()
        known = ranks < training
        z = images.reshape(len(images), -1)
        if model is not None:
            z = gg.to_numpy(model.fit(images[known], people[known]).transform(images))
        hits.append(people[known][cdist(z[~known], z[known]).argmin(axis=1)] == people[~known])
    return 100 * float(np.mean(hits))


def faces(setting: Setting) -> Iterator[Row]:
    accuracy = partial(face_accuracy, setting.folder("faces"))
    raw = accuracy(None)
    yield Row("ORL, raw pixels", raw, "%")
    for kind in (gg.manifold.PCA, gg.manifold.LDA, gg.manifold.MFA):
        for form, aim in [("linear", 92), ("kernel", raw), ("tensor", raw)]:
            score = accuracy(kind(form=form, device=setting.device))
            least = aim if kind is gg.manifold.MFA else None
            yield Row(f"ORL, {form} {kind.__name__}", score, "%", at_least=least)


def tensor_faces(setting: Setting) -> Iterator[Row]:
    for kind, lit, training in product(
        (gg.manifold.LDA, gg.manifold.MFA), (False, True), range(2, 6)
    ):
        linear, tensor = (
            face_accuracy(
                setting.folder("faces"), kind(form=form, device=setting.device), training, lit
            )
            for form in ("linear", "tensor")
        )
        job = f"ORL{' in varied light' * lit}, {training} images, tensor {kind.__name__}"
        yield Row(job, tensor, "%", "the linear form", linear, at_least=linear - 1)


def gpu_manifold(setting: Setting) -> Iterator[Row]:
    n = setting.size(50_000)
    x, turn = swiss_roll(n, np.random.default_rng(0))
    classes, there = turn.astype(int), backend_named(setting.device)
    kernel_mfa = gg.manifold.MFA(2, form="kernel", n_landmarks=min(_KERNEL_LANDMARKS, n // 2))
    for name, model in [
        ("Kernel MFA, 1,000 landmarks", kernel_mfa),
        ("t-SNE", gg.manifold.TSNE()),
        ("ISOMAP, exact", gg.manifold.Isomap()),  # last, since it takes the CPU longest
    ]:
        on_gpu, on_cpu = clone(model), clone(model)
        # At its full size, since CuPy compiles other kernels for other shapes.
        (ours,) = race(
            partial(on_gpu.fit_transform, move(x, there), move(classes, there)), repeats=1
        )
        (theirs,) = race(_ours(on_cpu, x, classes), repeats=1, warm_up=False)
        if name == "t-SNE":
            gap = abs(on_gpu.kl_divergence_ / on_cpu.kl_divergence_ - 1)
            check(gap < 0.02 * (50_000 / n) ** 0.5, "the losses differ")  # chance shrinks with n
        else:
            _check_span(ours.result, theirs.result, 1e-3)
        yield Row(
            f"{name}, {n:,} x 64", ours.seconds, "s", "gpugraph on the CPU", theirs.seconds, 10
        )
