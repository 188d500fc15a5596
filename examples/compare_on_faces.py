"""Compare methods and forms by training set size, PCA dimension and neighbour count.

Each figure is the accuracy of the nearest neighbour after the reduction, in percent. --data takes
the ORL faces (Olivetti Research Laboratory; Samaria and Harter, 1994), or any .npz file with the
arrays `images` and `labels`. Without it, the images are the digits that scikit-learn ships.
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

import gpugraph as gg
from gpugraph.manifold import LDA, LPP, MFA, NPE, PCA

FORMS = ("linear", "kernel", "tensor")
USUAL_SIZE = 4


def load(path: Path | None) -> tuple[np.ndarray, np.ndarray]:
    if path is None:
        digits = load_digits()
        return digits.images, digits.target
    with np.load(path) as file:
        return file["images"], file["labels"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FILE", help="such as orl_32x32.npz")
    parser.add_argument("--splits", type=int, default=5, help="random splits for each figure")
    parser.add_argument("--device", help="cpu or cuda")
    options = parser.parse_args()
    images, labels = load(options.data)
    classes = len(np.unique(labels))

    def accuracy(model: Any, size: int = USUAL_SIZE, **changes: Any) -> float:
        scores, z = [], images.reshape(len(images), -1)
        splits = StratifiedShuffleSplit(options.splits, train_size=size * classes, random_state=0)
        for train, test in splits.split(z, labels):
            if model is not None:
                fitted = clone(model).set_params(device=options.device, **changes)
                z = gg.to_numpy(fitted.fit(images[train], labels[train]).transform(images))
            nearest = KNeighborsClassifier(1).fit(z[train], labels[train])
            scores.append(nearest.score(z[test], labels[test]))
        return 100 * float(np.mean(scores))

    def table(title: str, option: str, values: Sequence[Any], models: Mapping[str, Any]) -> None:
        print(f"\n{title:<26}" + "".join(f"{value!s:>7}" for value in values))
        for name, model in models.items():
            row = [accuracy(model, **{option: value}) for value in values]
            print(f"{name:<26}" + "".join(f"{score:7.1f}" for score in row), flush=True)

    def models(kinds: Sequence[Any], forms: Sequence[str]) -> dict[str, Any]:
        return {
            f"{kind.__name__}, {form}": kind(None if form == "tensor" else classes - 1, form=form)
            for kind in kinds
            for form in forms
        }

    everything = {"raw pixels": None, **models([PCA, LPP, NPE, LDA, MFA], FORMS)}
    table("Training images a class", "size", [2, 3, 4, 5], everything)
    steps = [classes, 2 * classes, 3 * classes, None]
    table("PCA dimension", "pca", steps, models([LPP, LDA, MFA], FORMS[:2]))
    table("Neighbours", "n_neighbors", [1, 2, 3, 10], models([LPP, NPE, MFA], FORMS))


if __name__ == "__main__":
    main()
