"""The graph of the most similar nodes within one side."""

from gpugraph.backend.arguments import check_choice, check_integer
from gpugraph.backend.progress import progress_bar
from gpugraph.graph import Storage
from gpugraph.graph.sides import SIDES, SidedIndex
from gpugraph.kernels.heaps import BestNodes
from gpugraph.links.local import LOCAL, OVERLAPS
from gpugraph.links.overlap_search import best_by_overlap
from gpugraph.links.top_result import listed, room_for_links


def projected(
    storage: Storage,
    sides: SidedIndex,
    side: str,
    score: str,
    k: int,
    directed: bool,
    progress: bool,
) -> Storage:
    """Implement `BipartiteGraph.project`. A path of two edges always ends on its own side."""
    check_choice("side", side, SIDES)
    check_choice("score", score, OVERLAPS)
    backend, xp, (index, first) = storage.backend, storage.xp, sides.side(side)
    k = room_for_links(backend, index.count, check_integer("k", k, minimum=1), index.count - 1)
    recipe, matrix = LOCAL[score], storage.simple_matrix()
    everyone = backend.arange(sides.count, xp.int32)
    sources = backend.arange(index.count, xp.int32) + first
    best = BestNodes.empty(backend, index.count, k, 0.0)
    with progress_bar(progress, index.count, "projecting", " nodes") as advance:
        if index.count:
            shares = recipe.shares(matrix)
            best_by_overlap(matrix, recipe.form, shares, sources, everyone, best, advance)
    rows, costs, _ = listed(best, sources)
    del best
    edges = rows[:, 0] - first, rows[:, 1] - first, xp.astype(-costs, storage.real, copy=False)
    return Storage.from_rows(index, edges, bool(directed), storage.dtype)
