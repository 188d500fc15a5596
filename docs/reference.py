"""Prints docs/reference.md from the docstrings: `make reference`."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import gpugraph as gg

_SECTION = re.compile(r"^(\w+)\n-+\n", re.M)


def _signature(name: str, target: Any) -> str:
    """Without annotations, which say little of arrays."""
    if isinstance(target, property | cached_property) or _is_result(target):
        return name
    parameters = inspect.signature(target).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _is_result(target: Any) -> bool:
    """Whether it is a class that users get and never call."""
    return inspect.isclass(target) and not hasattr(target, "fit") and target is not gg.GraphBatch


def _section(title: str, text: str) -> str:
    if title == "Examples":
        return f"```pycon\n{text}\n```"
    items = re.split(r"\n(?=\S)", text)
    named = (item.partition("\n") for item in items)
    lines = (f"- `{name}`" + f": {' '.join(said.split())}" * bool(said) for name, _, said in named)
    return f"{title}:\n\n" + "\n".join(lines)


def _entry(name: str, target: Any, depth: int) -> Iterator[str]:
    yield f"{'#' * depth} {name}"
    if (call := _signature(name, target)) != name:
        yield f"`{call}`"
    summary, *sections = _SECTION.split(inspect.cleandoc(target.__doc__ or ""))
    yield summary.strip()
    yield from map(_section, sections[::2], map(str.strip, sections[1::2]))


def _members(owner: type) -> Iterator[tuple[str, Any]]:
    """Ours, and not those that scikit-learn's base classes add."""
    ours = (vars(base) for base in owner.__mro__ if base.__module__.startswith("gpugraph"))
    for name in dict.fromkeys(name for names in ours for name in names):
        member = getattr(owner, name, None)
        is_ours = inspect.isroutine(member) and member.__module__.startswith("gpugraph")
        if not name.startswith("_") and (is_ours or isinstance(member, property | cached_property)):
            yield name, member


def _module(prefix: str, module: Any) -> Iterator[str]:
    public = {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    told: dict[Any, str] = {}  # the first class that has each member
    yield f"## {prefix}"
    for name, target in public.items():
        if not inspect.ismodule(target):
            yield from _entry(name, target, 3)
        if not inspect.isclass(target):
            continue
        members = dict(_members(target))
        firsts = {
            part: told.setdefault(inspect.unwrap(member), name) for part, member in members.items()
        }
        if shared := [f"`{first}.{part}`" for part, first in firsts.items() if first != name]:
            yield f"It shares {', '.join(shared)}."
        for part, member in members.items():
            if firsts[part] == name:
                yield from _entry(f"{name}.{part}", member, 4)
    for name, target in public.items():
        if inspect.ismodule(target):
            yield from _module(name, target)


def page() -> str:
    head = (
        "# Reference",
        "Made from the docstrings by `make reference`, for `import gpugraph as gg`.",
    )
    return "\n\n".join(filter(None, [*head, *_module("gg", gg)]))


if __name__ == "__main__":
    print(page())
