"""The library's messages name Python arguments. This module turns those names into flags."""

import re
from collections.abc import Collection, Mapping

# Phrases that are replaced as a whole, because they are not simply an argument and its value.
_PHRASES = {
    "gg.recommend, or b.project within a side": "--score graph_filter",
    "g.to_undirected()": "--undirected",
    "take gg.largest_component(g)": "pass --largest-component",
    "gg.config(memory=...)": "--memory",
    "gg.distributed.read_graph": "--scheduler",
    "gg.distributed needs": "--scheduler needs",
    "gather it with g.to('cpu') or g.to('cuda')": "leave out --scheduler",
    "count hops with weighted=False": "count hops by leaving out --lengths",
    "weighted=False": "--no-weight",
    "directed=False": "--undirected",
    'output="features"': "--features",
}
_QUOTED = r"""'(?:\\.|[^'\\])*'|"[^"]*\""""
_PARTS = re.compile(
    rf"""(?P<phrase>{"|".join(map(re.escape, _PHRASES))})
    |(?<!\w)(?:{_QUOTED})  # the user's own text, which stays as it is
    |(?<![^\s(])(?P<name>[a-z_]+)(?P<equals>=(?P<value>{_QUOTED}|-?\w+(?:[.,+-]\w+)*)?)?
     (?![\w/=]|[.-]\w)""",
    re.VERBOSE,
)
_BEFORE_AN_ARGUMENT = re.compile(r"\b(raise|lower|smaller|larger|change|drop) $")


def in_terms_of_flags(message: str, flags: Collection[str], renamed: Mapping[str, str]) -> str:
    """Replace each Python argument in `message` with its flag, if that flag is in `flags`.

    `header=True` becomes `--header`, `header=False` becomes `--no-header`, and `weight=3` becomes
    `--weight 3`. `renamed` maps an argument to its flag where the two names differ.

    A name such as "source" is also an ordinary word. So a name without `=` or an underscore is
    replaced only in a message that starts with "<name> must", or after a word such as "raise".
    """

    def rewrite(found: re.Match[str]) -> str:
        name, value = found["name"], found["value"]
        if name is None:
            return _PHRASES.get(found[0], found[0])
        flag = "--" + "no-" * (value == "False") + renamed.get(name, name).replace("_", "-")
        is_subject = found.start() == 0 and message.startswith(f"{name} must ")
        is_object = _BEFORE_AN_ARGUMENT.search(message, 0, found.start())
        if flag not in flags or not (found["equals"] or "_" in name or is_subject or is_object):
            return found[0]
        return flag if value in (None, "True", "False") else f"{flag} {value}"

    return _PARTS.sub(rewrite, message)
