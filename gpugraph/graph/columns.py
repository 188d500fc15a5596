"""The rules that find the columns for ids, labels, the split and weights by their names.

Data frames and files follow the same rules. Case and surrounding spaces are ignored.
"""

import re
from collections.abc import Hashable, Sequence

# In order of preference. The first pattern that matches a column decides where the ids are.
_ID_NAMES = (
    re.compile(r"node", re.I),
    re.compile(r"nodes|vertex|(nodes?|vertex)[\s_.-]?(ids?|names?|index|idx)", re.I),
    re.compile(r"ids?", re.I),
    re.compile(r"(?i:names?|((?!has_).*[\s_.-]|sample|user|item|customer|uu?)id)|.*[a-z](Id|ID)"),
    re.compile(r"index|idx|level_0|row_(nr|number|index)", re.I),
)
_INDEX_NAME = re.compile(r"|__index_level_\d+__|unnamed: \d+", re.I)
_LABEL_NAMES = (re.compile(r"labels?|class(es)?", re.I), re.compile(r"targets?", re.I))
_SPLIT_NAME = re.compile(r"splits?", re.I)
_PART = "train|training|val|validation|test|testing"
_MASK_NAME = re.compile(rf"({_PART}|valid)[\s_.-]?(?:mask|set)|i[sn]_({_PART})|(train)", re.I)

_WEIGHT_NAME = re.compile(r"(edge|link|tie|total)?[\s_.-]?weights?( ?\(.*\)|:\w+)?|wg?t", re.I)
_TIME_NAME = re.compile(r"(.* )?(time|timestamp|ts|t|date|datetime|day|year|at)s?")
END_NAMES = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("from", "to"),
    ("node1", "node2"),
    ("id1", "id2"),
]


def _has_form(form: re.Pattern[str], name: Hashable) -> bool:
    return isinstance(name, str) and form.fullmatch(name.strip()) is not None


def is_id_name(name: Hashable) -> bool:
    """Return whether `name` suggests ids, like `node`, `id`, `name`, `user_id` or `index`."""
    return any(_has_form(form, name) for form in _ID_NAMES)


def is_node_name(name: Hashable) -> bool:
    """Return whether `name` clearly means node ids, like `node`, `node_id` or `vertex`."""
    return any(_has_form(form, name) for form in _ID_NAMES[:2])


def may_number_rows(name: Hashable) -> bool:
    """Return whether pandas uses `name` for row numbers, which may or may not be ids."""
    return is_index_name(name) or _has_form(_ID_NAMES[-1], name)


def is_index_name(name: Hashable) -> bool:
    """Return whether `name` is empty, or is what an unnamed index is called in a saved file."""
    return _has_form(_INDEX_NAME, name)


def is_label_name(name: Hashable) -> bool:
    return any(_has_form(form, name) for form in _LABEL_NAMES)


def masked_part(name: Hashable) -> str | None:
    """Return the part of the split that a column like `train_mask` or `is_test` marks, or None."""
    found = _MASK_NAME.fullmatch(name.strip()) if isinstance(name, str) else None
    return (found[1] or found[2] or found[3]).lower() if found else None


def is_split_name(name: Hashable) -> bool:
    return _has_form(_SPLIT_NAME, name) or masked_part(name) is not None


def is_feature_name(name: Hashable) -> bool:
    """Return whether the column may be a feature. Ids, labels and the split never are."""
    return not any(rule(name) for rule in (is_id_name, is_index_name, is_label_name, is_split_name))


def is_same_name(name: Hashable, other: Hashable) -> bool:
    if isinstance(name, str) and isinstance(other, str):
        return name.strip().lower() == other.strip().lower()
    return name == other


def id_column(names: Sequence[Hashable]) -> int | None:
    """Return the position of the id column, or None. An unnamed index is the last resort."""
    return _only((*_ID_NAMES, _INDEX_NAME), names, "ids", "node")


def label_column(names: Sequence[Hashable]) -> int | None:
    """Return the position of the label column, or None."""
    return _only(_LABEL_NAMES, names, "labels", "label")


def split_column(names: Sequence[Hashable]) -> int | None:
    """Return the position of the column named `split`, or None."""
    return _only([_SPLIT_NAME], names, "split", "split")


def is_weight_name(name: Hashable) -> bool:
    return _has_form(_WEIGHT_NAME, name)


def weight_column(names: Sequence[Hashable]) -> int | None:
    """Return the position of an edge list's weight column, or None.

    A column named `w` counts only if at least two columns come before it, as in `u,v,w`.
    """
    found = [i for i, name in enumerate(names) if is_weight_name(name)]
    found = found or [i for i, name in enumerate(names) if i > 1 and name in ("w", "W")]
    plain = [i for i in found if str(names[i]).strip().lower() == "weight"]
    if len(plain or found) > 1:
        first, second = (names[i] for i in (plain or found)[:2])
        raise ValueError(
            f"the columns {first!r} and {second!r} could both hold the weights; pick one with "
            "weight="
        )
    return next(iter(plain or found), None)


def time_column(names: Sequence[Hashable]) -> int | None:
    """Return the position of the only column with a name such as `time` or `date`, or None."""
    found = [i for i, name in enumerate(names) if _TIME_NAME.fullmatch(words_of(str(name)))]
    return found[0] if len(found) == 1 else None


def named_ends(names: list[str]) -> tuple[int, int] | None:
    """Return the positions of the source and target columns, or None if no names mark them.

    Case, spacing and a trailing "node" or "id" are ignored, so `FromNodeId` counts as "from".
    """
    plain = [re.sub(r"(?<=.)(node)?(id)?$", "", words_of(name).replace(" ", "")) for name in names]
    for source, target in END_NAMES:
        if source in plain and target in plain:
            return plain.index(source), plain.index(target)
    return None


def words_of(name: str) -> str:
    """Split a name into lower-case words, so that `FromNode_1` becomes "from node 1"."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _only(
    forms: Sequence[re.Pattern[str]], names: Sequence[Hashable], role: str, usual: str
) -> int | None:
    """Return the position of the name that matches the earliest pattern, and refuse a tie."""
    for form in forms:
        found = [place for place, name in enumerate(names) if _has_form(form, name)]
        if len(found) > 1:
            first, second = (names[place] for place in found[:2])
            raise ValueError(
                f"the columns {first!r} and {second!r} could both hold the {role}; name the right "
                f"one {usual!r}, and drop or rename the other"
            )
        if found:
            return found[0]
    return None
