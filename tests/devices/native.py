"""Builds C++ into shared libraries with g++, and keeps them on disk under a hash of their text."""

import hashlib
import os
import subprocess
from functools import cache, partial
from pathlib import Path

CACHE = Path(__file__).parents[2] / ".kernel_cache"
_FLAGS = (
    *("-std=c++17", "-O1", "-fPIC", "-pipe", "-w", "-fpermissive", "-fno-strict-aliasing"),
    *("-fno-exceptions", "-fno-threadsafe-statics"),
    "-U_FORTIFY_SOURCE",  # on by default in Ubuntu, where it aborts a jump between fibres
)
# The process has the C library already, and linking it again is slow.
_LINKING = ("-shared", "-nodefaultlibs", "-lgcc", "-Wl,-Bsymbolic")


class KernelFault(AssertionError):
    """A kernel did something that is an error, or undefined, on a GPU."""


def cached_path(text, suffix):
    CACHE.mkdir(exist_ok=True)
    return CACHE / (hashlib.sha256(text.encode()).hexdigest()[:24] + suffix)


def _make(path, write):
    """Test processes share the cache, so a file gets its name only once it is whole."""
    if not path.exists():
        unfinished = path.with_name(f"{path.name}.{os.getpid()}")
        write(unfinished)
        unfinished.rename(path)
    return path


def _saved(text, suffix):
    return _make(cached_path(text, suffix), lambda file: file.write_text(text))


def _compile(source, flags, output, libraries=()):
    command = ["g++", *_FLAGS, *flags, source, *libraries, "-o", output]
    done = subprocess.run(command, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"g++ refused {source}:\n{done.stderr[:3000]}")


@cache
def _precompiled(header, flags):
    """Parsing the header again would take most of a small kernel's build."""
    path = _saved(f"// {_FLAGS + flags}\n{header}", ".h")
    _make(path.with_suffix(".h.gch"), partial(_compile, path, (*flags, "-xc++-header")))
    return path


def shared_library(source, header=None, flags=()):
    """The path of the library built from `source`, after the text `header` that many share."""

    def build(output):
        before = ("-include", _precompiled(header, flags)) if header else ()
        _compile(_saved(source, ".cpp"), (*flags, *before), output, _LINKING)

    return str(_make(cached_path(repr((header, source, _FLAGS, flags)), ".so"), build))
