"""The NetworkX backend.

NetworkX loads this package through its entry point on first use. Importing each module below
registers the functions that it implements.
"""

from gpugraph.nx_backend import (
    centrality,
    cohesion,
    communities,
    components,
    distance_measures,
    drawing,
    iterations,
    links,
    mixing,
    parts,
    paths,
    routes,
    traversal,
    trees,
)
from gpugraph.nx_backend.dispatch import Interface

interface = Interface()
