"""Trains PyTorch Geometric's GraphSAGE on batches from gpugraph, with no compiled extras of PyG.

Set GPUGRAPH_DEVICE=cuda to sample and to train on a GPU.
"""

import numpy as np
import torch
from torch_geometric.nn.models import GraphSAGE

import gpugraph as gg

CLASSES, SIZE = 5, 1000

g = gg.stochastic_block_model([SIZE] * CLASSES, 0.01 * np.eye(CLASSES) + 0.0005, seed=0)
y = np.repeat(np.arange(CLASSES), SIZE)
x = (np.eye(CLASSES)[y] + np.random.default_rng(0).normal(size=(g.n_nodes, CLASSES))).astype("f4")
is_training = np.arange(g.n_nodes) % 2 == 0
train, test = (
    gg.gnn.NeighborLoader(g, [10, 10], features=x, labels=y, nodes=mask, batch_size=256)
    for mask in (is_training, ~is_training)
)

torch.manual_seed(0)
model = GraphSAGE(CLASSES, 32, num_layers=2, out_channels=CLASSES).to(g.device)
optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(5):
    for batch in train:
        scores = model(batch.x, batch.edge_index)[: batch.batch_size]  # the seed nodes come first
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores, batch.y[: batch.batch_size]).backward()
        optimiser.step()

with torch.no_grad():
    hits = [(model(b.x, b.edge_index).argmax(1) == b.y)[: b.batch_size] for b in test]
print(f"{torch.cat(hits).float().mean():.0%} of the test nodes are classified correctly")
