"""Recognising two columns that name different kinds of thing, such as `user_id` and `item_id`.

Only well-known words count. So `user,friend` and `follower,followee` are of one kind.
"""

from collections.abc import Hashable
from typing import Any

from gpugraph.backend import Backend
from gpugraph.graph.columns import words_of
from gpugraph.graph.ids import NodeIndex, as_ids, first_true, id_at, is_text

_KINDS = (
    "user uid usr customer cust client buyer shopper consumer member visitor reader listener "
    "viewer student patient author actor person people reviewer subscriber player employee donor "
    "voter investor developer researcher inventor profile",
    "item iid product prod sku asin isbn stockcode good offer listing movie film show video anime "
    "book song track album game app article paper publication news story post page document doc "
    "recipe ad job course question repo repository project patent photo joke beer wine content",
    "order basket cart invoice session playlist",
    "tag hashtag genre category topic keyword word term skill ingredient",
    "business company firm store shop merchant vendor brand restaurant hotel venue place poi "
    "location group club forum subreddit channel event",
    "artist band",
    "gene protein",
    "drug compound",
    "disease diagnosis symptom",
    "plant",
    "pollinator",
)
_USERS = 0
_KIND_OF = {word: kind for kind, words in enumerate(_KINDS) for word in words.split()}
_ENDINGS = ("id", "ids", "idx", "index", "name", "no", "number", "key", "code", "title", "s", "")


def _kind(name: Hashable) -> int | None:
    """Return the kind that the last word of a name stands for, apart from an ending such as id."""
    words = [word for word in words_of(str(name)).split() if not word.isdigit()]
    last = next((word for word in reversed(words) if word not in _ENDINGS), "")
    stems = (last.removesuffix(ending) for ending in _ENDINGS)
    return next((_KIND_OF[stem] for stem in (last, *stems) if stem in _KIND_OF), None)


def names_a_kind(name: Hashable) -> bool:
    return _kind(name) is not None


def are_different_kinds(first: Hashable, second: Hashable) -> bool:
    kinds = _kind(first), _kind(second)
    return None not in kinds and kinds[0] != kinds[1]


def refuse_users_on_the_right(names: Any, options: tuple[str, str]) -> None:
    """Raise a ValueError if the order of the columns would make the users the right side."""
    if names and are_different_kinds(*names) and _kind(names[1]) == _USERS:
        raise ValueError(
            f"the column {names[0]!r} comes before {names[1]!r}, but the left side is the one that "
            f"gets recommendations; pass {options[0]}={names[1]!r} and {options[1]}={names[0]!r}, "
            "or the reverse to keep this order"
        )


def refuse_merged_sides(backend: Backend, names: Any, source: Any, target: Any) -> None:
    """Raise a ValueError if columns of different kinds share an id, which would merge two nodes."""
    if not names or not are_different_kinds(*names):
        return
    ends = [as_ids("the ends", ids, backend, keep_codes=True) for ids in (source, target)]
    if is_text(ends[0]) != is_text(ends[1]):
        raise TypeError(
            f"the columns {names[0]!r} and {names[1]!r} mix integer and string ids; pass "
            "bipartite=True to give each its own nodes, or convert one to the other"
        )
    first, second = (NodeIndex.found_in(backend, ids, ids) for ids in ends)
    if (shared := first_true(backend, first.find(second.ids) >= 0)) is not None:
        raise ValueError(
            f"the columns {names[0]!r} and {names[1]!r} seem to name different kinds of thing, but "
            f"both have the id {id_at(second.ids, shared)!r}; pass bipartite=True to keep them "
            "apart, or bipartite=False if equal ids are the same node"
        )
