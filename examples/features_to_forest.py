"""Predict each node's label from the structure around it, with a random forest.

Without --data the graph is Zachary's karate club, which NetworkX ships, and the label is the side
that each member took when it split. It needs scikit-learn.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score

import gpugraph as gg


def load(options: argparse.Namespace) -> tuple[gg.Graph, dict[str, str]]:
    """The graph, and labels by node id."""
    if not options.data:
        import networkx as nx

        club = nx.karate_club_graph()
        labels = {str(member): side for member, side in club.nodes(data="club")}
        return gg.Graph.from_networkx(club, device=options.device), labels
    with (options.data / "nodes.csv").open(encoding="utf-8-sig", newline="") as file:
        labels = {row["node"]: row["label"] for row in csv.DictReader(file)}
    return gg.read_graph(options.data / "edges.txt.gz", device=options.device), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    layout = "a folder with edges.txt.gz, and nodes.csv with the columns node and label"
    parser.add_argument("--data", type=Path, metavar="PATH", help=layout)
    parser.add_argument("--device", help="cpu or cuda")
    g, labels = load(parser.parse_args())

    wanted = ["default", "betweenness", "closeness", "graphlets"]
    table = gg.node_features(g, wanted, k=512, seed=0)
    print(g, f"has {len(table.names)} features", sep="\n")

    ids = table.nodes.astype(str)
    known = np.isin(ids, list(labels))
    x, y = gg.to_numpy(table.to_array())[known], [labels[node] for node in ids[known]]
    forest = RandomForestClassifier(random_state=0)
    accuracy = cross_val_score(forest, x, y, cv=KFold(5, shuffle=True, random_state=0)).mean()
    commonest = max(Counter(y).values()) / len(y)
    print(f"accuracy {accuracy:.0%}; always guessing the commonest label gives {commonest:.0%}")
    best = np.argsort(-forest.fit(x, y).feature_importances_)[:5]
    print("most telling:", ", ".join(table.names[column] for column in best))


if __name__ == "__main__":
    main()
