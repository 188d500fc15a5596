"""Embed a graph, and list the nodes that lie nearest to its most central ones.

Without --data the graph is generated with ten communities, which the vectors should recover.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import gpugraph as gg

COMMUNITIES, MEMBERS = 10, 500


def nearest(unit_vectors: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """For each of `rows`, the other rows of greatest cosine similarity."""
    similarity = unit_vectors[rows] @ unit_vectors.T
    similarity[np.arange(len(rows)), rows] = -np.inf
    return np.argsort(-similarity, axis=1)[:, : min(count, len(unit_vectors) - 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="PATH", help="a graph file")
    parser.add_argument("--device", help="cpu or cuda")
    options = parser.parse_args()

    if options.data:
        g = gg.read_graph(options.data, device=options.device)
    else:
        chances = 0.0005 + 0.02 * np.eye(COMMUNITIES)
        sizes = [MEMBERS] * COMMUNITIES
        g = gg.stochastic_block_model(sizes, chances, seed=0, device=options.device)
    print(g)

    start = time.perf_counter()
    vectors = gg.to_numpy(gg.node2vec(g, dim=64, walk_length=40, seed=0))
    print(f"embedded in {time.perf_counter() - start:.1f} s (a first run also compiles kernels)")

    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    central = np.argsort(-gg.to_numpy(gg.pagerank(g)))[:3]
    for row, others in zip(central, nearest(vectors, central, 5), strict=True):
        print(f"nearest to {g.nodes[row]}: {g.nodes[others].tolist()}")

    if not options.data:
        sample = np.arange(0, g.n_nodes, 10)
        agree = nearest(vectors, sample, 1)[:, 0] // MEMBERS == sample // MEMBERS
        print(f"{agree.mean():.0%} of sampled nodes lie nearest to one of their own community")


if __name__ == "__main__":
    main()
