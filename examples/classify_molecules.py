"""Classify molecules with each graph kernel and an SVM, by nested cross-validation.

--data takes the folder of MUTAG (Debnath et al., 1991), or of any TU data set. Without it, the
molecules are generated, and the class says whether a nitrogen carries two oxygens.
"""

import argparse
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.svm import SVC

import gpugraph as gg
from gpugraph import compare


def molecule(has_nitro_group: bool, random: np.random.Generator) -> nx.Graph:
    """A ring of carbon with the same three other atoms either way."""
    size = int(random.integers(5, 12))
    graph = nx.cycle_graph(size)
    nx.set_node_attributes(graph, "C", "label")
    for atom in ("N", "O1", "O2"):
        graph.add_node(atom, label=atom[0])
        on_nitrogen = has_nitro_group and atom != "N"
        graph.add_edge(atom, "N" if on_nitrogen else int(random.integers(size)))
    return graph


def load(folder: Path | None, device: str | None) -> tuple[gg.GraphBatch, np.ndarray | None]:
    if folder is not None:
        return gg.read_tu(folder, device=device)
    random, classes = np.random.default_rng(0), np.arange(100) % 2
    return gg.GraphBatch([molecule(bool(c), random) for c in classes], device=device), classes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="such as MUTAG")
    parser.add_argument("--device", help="cpu or cuda")
    options = parser.parse_args()
    batch, classes = load(options.data, options.device)
    if classes is None:
        parser.error(f"{options.data} has no graph labels")
    largest = np.unique(classes, return_counts=True)[1].max()
    print(f"{batch}\n{'the largest class':<24}{largest / len(batch):6.1%}")

    svm = GridSearchCV(SVC(kernel="precomputed"), {"C": [0.1, 10, 1000]}, cv=3)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for kind in (
        compare.BagOfNodes,
        compare.WeisfeilerLehmanKernel,
        compare.ShortestPathKernel,
        compare.GraphletKernel,
        compare.RandomWalkKernel,
    ):
        # A kernel sees no classes, so one Gram matrix serves every fold.
        gram = gg.to_numpy(kind(normalize=True).fit_transform(batch))
        print(f"{kind.__name__:<24}{cross_val_score(svm, gram, classes, cv=folds).mean():6.1%}")


if __name__ == "__main__":
    main()
