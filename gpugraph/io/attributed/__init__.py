"""GraphML, GEXF and GML, which hold attributes of nodes. NetworkX parses and writes them."""
