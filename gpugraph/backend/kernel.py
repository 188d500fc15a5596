"""The decorators that define kernels and their helpers.

A kernel is one Python function that Numba compiles for the CPU and cupyx.jit compiles for a GPU. It
works on the items `start..stop-1`. The intrinsics, helpers and constants in its module are only
placeholders, which `bind` replaces with the definitions for one device. docs/kernels.md explains
how to write a kernel.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any, Literal, TypeAlias

WHOLE_TASK = 1 << 24  # launch with this cost to make each item a separate CPU task

Per: TypeAlias = Literal["lane", "team", "thread"]  # what handles an item

_CPP_WORDS = """
    asm auto bool case catch char const default delete do double enum explicit export extern
    false float friend goto inline int long mutable namespace new operator private protected
    public register short signed sizeof static struct switch template this throw true typedef
    typename union unsigned using virtual void volatile xor
"""


@dataclass(frozen=True, eq=False)
class Kernel:
    """A function that `Backend.launch` can run on any device."""

    function: Any
    per: Per
    source: str | None = None  # the source code, if the function was generated


@dataclass(frozen=True, eq=False)
class Helper:
    """A function that kernels can call. It is compiled into each kernel that does."""

    function: Any


@dataclass(frozen=True)
class Intrinsic:
    """A placeholder for a built-in function, which each compiler looks up by its name."""

    name: str


class Constant:
    """A placeholder for a global whose value is fixed when a kernel is compiled."""


def constant() -> Any:
    """Declare a compile-time constant, as in `WEIGHTED = constant()`.

    Each launch supplies the value as a keyword argument with the same name as the global.
    """
    return Constant()


def kernel(per: Per) -> Callable[[Callable[..., None]], Kernel]:
    """Return a decorator that makes a function a kernel, with one lane or one team per item.

    A kernel with a thread for each item is for the CPU alone.
    """
    return lambda function: Kernel(_with_portable_names(function), per)


def helper(function: Callable[..., Any]) -> Any:
    """Mark a function as one that kernels and other helpers can call."""
    return Helper(_with_portable_names(function))


def _with_portable_names(function: Any) -> Any:
    """Return `function` after checking that cupyx.jit can compile its name and its variables."""
    for name in (function.__name__, *function.__code__.co_varnames):
        # CuPy builds expressions by replacing the texts "in0" and "in1".
        if re.search("in[01]", name) or name in _CPP_WORDS.split():
            raise ValueError(f"{function.__name__}: cupyx.jit miscompiles the name {name!r}")
    return function


def bind(
    function: Any,
    constants: Mapping[str, int],
    intrinsics: Mapping[str, Any],
    compile_helper: Callable[[FunctionType], Any],
) -> FunctionType:
    """Return a copy of `function` with its placeholders replaced by one device's definitions."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        value = names.get(name)
        if isinstance(value, Constant):
            names[name] = constants[name]
        elif isinstance(value, Intrinsic):
            names[name] = intrinsics[value.name]
        elif isinstance(value, Helper):
            names[name] = compile_helper(
                bind(value.function, constants, intrinsics, compile_helper)
            )
    return FunctionType(function.__code__, names, function.__name__)
