"""The items that each user of `recommend` has, and the popular items for a user who has none."""

import numbers
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from gpugraph.backend import Array
from gpugraph.backend.arguments import warn
from gpugraph.backend.intrinsics import int64, width, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.bipartite.graph import BipartiteGraph
from gpugraph.graph import NON_NEGATIVE, require
from gpugraph.graph.ids import NodeIndex, as_ids, first_true, id_at, is_text
from gpugraph.graph.sides import ends_of
from gpugraph.kernels.binary_search import position_of
from gpugraph.kernels.csr import Csr
from gpugraph.kernels.heaps import BestNodes, offer
from gpugraph.kernels.sparse_algebra import from_entries


def of_baskets(b: BipartiteGraph, basket: Any, weighted: bool) -> tuple[Csr, NodeIndex]:
    """Return a row of the graph's items for each basket, and the ids of the baskets."""
    backend, xp, (items, first) = b.storage.backend, b.storage.xp, ends_of(b.storage.index)[1]
    baskets = _as_graph(b, basket).to(b.device)
    storage = require(baskets, "a basket", weights=NON_NEGATIVE, weighted=weighted)
    (owners, _), (theirs, their_first) = ends_of(storage.index)
    if is_text(theirs.ids) != items.is_text and theirs.count and items.count:
        kind = "strings" if items.is_text else "integers"
        raise TypeError(f"basket holds {id_at(theirs.ids, 0)!r}, but the items' ids are {kind}")
    places = items.find(theirs.ids) if items.count else backend.full(theirs.count, -1, xp.int32)
    if (unknown := first_true(backend, places < 0)) is not None:
        count, name = int(xp.count_nonzero(places < 0)), id_at(theirs.ids, unknown)
        warn(f"{count:,} unknown item(s) in basket, such as {name!r}, were left out")
    rows, columns, weights = storage.edge_rows()
    columns = xp.take(places, columns - their_first)
    is_weighted = weighted and weights is not None
    values = xp.astype(weights, xp.float64) if is_weighted else xp.ones_like(rows, dtype=xp.float64)
    known = columns >= 0
    found = from_entries(backend, rows[known], columns[known] + first, values[known], owners.count)
    return found if is_weighted else replace(found, values=None), owners


def _as_graph(b: BipartiteGraph, basket: Any) -> BipartiteGraph:
    if isinstance(basket, BipartiteGraph):
        return basket
    backend, weights = b.storage.backend, None
    if isinstance(basket, Mapping):
        weights = list(basket.values())
        if not all(isinstance(each, numbers.Real) for each in weights):
            raise TypeError(
                "basket must map each item to a weight; pass several baskets as a BipartiteGraph"
            )
    if isinstance(basket, str | numbers.Integral):
        basket = [basket]
    ids = as_ids("basket", list(basket) if isinstance(basket, Mapping | Set) else basket, backend)
    owner = backend.zeros(len(ids) if is_text(ids) else ids.shape[0], backend.xp.int32)
    return BipartiteGraph.from_edges(owner, ids, weights, left_nodes=1, device=b.device)


@kernel("lane")
def _offer_popular(
    start: int,
    stop: int,
    offsets: Array,
    indices: Array,
    order: Array,
    degrees: Array,
    costs: Array,
    rows: Array,
) -> None:
    for i in range(start + worker(), stop, workers()):
        taken = int64(0)
        for place in range(len(order)):
            if position_of(indices, offsets[i], offsets[i + 1], order[place]) < 0:
                offer(costs[i], rows[i], -degrees[order[place]], order[place])
                taken += 1
                if taken == width(rows):
                    break


def fill_with_popular(histories: Csr, items: Array, degrees: Array, best: BestNodes) -> None:
    """Fill each user's heap with those of `items` that have the highest degrees, and are new."""
    backend, xp = histories.backend, histories.backend.xp
    order = xp.take(items, xp.argsort(-xp.take(degrees, items), stable=True))
    arrays = histories.offsets, histories.indices, order, degrees, best.costs, best.rows
    backend.launch(_offer_popular, histories.n_rows, *arrays, cost=8 * best.rows.shape[1])
