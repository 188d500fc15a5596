"""From a data frame of edges to node features and a PyTorch model, all on one device.

The generated people are in four teams, and write mostly within their own. The model learns the
team from a tenth of them. It needs pandas and PyTorch.
"""

import argparse

import numpy as np
import pandas as pd
import torch

import gpugraph as gg

PEOPLE, TEAMS, MESSAGES = 2000, 4, 20_000


def company() -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.default_rng(0)
    people = pd.DataFrame({"name": [f"person {i}" for i in range(PEOPLE)]})
    people["team"] = people.index % TEAMS
    sender, anyone = random.integers(PEOPLE, size=(2, MESSAGES))
    colleague = anyone - anyone % TEAMS + sender % TEAMS
    reader = np.where(random.random(MESSAGES) < 0.6, colleague, anyone)
    names = people["name"].to_numpy()
    return people, pd.DataFrame({"from": names[sender], "to": names[reader]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="cpu or cuda")
    device, (people, messages) = parser.parse_args().device, company()
    g = gg.Graph.from_dataframe(
        messages, "from", "to", nodes=people["name"], duplicates="count", device=device
    )
    table = gg.node_features(g, ["degree", "pagerank"])
    print(gg.to_frame(g, table).nlargest(3, "pagerank"))

    structure, vectors = torch.from_dlpack(table.to_array()), torch.from_dlpack(gg.prone(g, dim=8))
    x = torch.cat([(structure / structure.mean(0)).float(), vectors], dim=1)
    team = torch.tensor(people["team"].to_numpy(), device=x.device)  # in the order of g.nodes
    known, unknown = slice(PEOPLE // 10), slice(PEOPLE // 10, None)

    torch.manual_seed(0)
    model = torch.nn.Linear(x.shape[1], TEAMS).to(x.device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(100):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(x[known]), team[known]).backward()
        optimiser.step()
    right = model(x[unknown]).argmax(dim=1) == team[unknown]
    print(f"{right.float().mean():.0%} of the other people are put in their team")


if __name__ == "__main__":
    main()
