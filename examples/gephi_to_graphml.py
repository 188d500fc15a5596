"""From Gephi's nodes.csv and edges.csv to communities, ranks, a path, a picture and GraphML."""

import pandas as pd

import gpugraph as gg

nodes = pd.read_csv("nodes.csv", index_col="Id", keep_default_na=False)
g = gg.read_graph("edges.csv", nodes=nodes.index)
community, rank, (x, y) = gg.leiden(g), gg.pagerank(g), (places := gg.layout(g)).T
print(gg.shortest_path(g, g.nodes[int(rank.argmax())], g.nodes[int(rank.argmin())]))
ax = gg.plot.graph(g, community, sizes=rank, names=nodes["Label"], positions=places)
ax.figure.savefig("graph.png")
results = {"community": community, "pagerank": rank, "x": x, "y": y}
gg.write_graph(g, "graph.graphml", node_data=[nodes, results])
