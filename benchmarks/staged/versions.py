"""Which code a result is of: the commit, and a fingerprint of the files that ran."""

import ast
import hashlib
import inspect
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from benchmarks.staged import PACK, ROOT

PRODUCT = "gpugraph/**/*.py"
_SAVED_COMMIT = PACK / "commit"
_CHANGED = "+changes"


@cache
def _code_of(file: str) -> str:
    """Without docstrings, blank lines and lines of comment, which change no result."""
    text = (ROOT / file).read_text()
    lines = text.splitlines()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            for number in range(node.lineno - 1, node.end_lineno or node.lineno):
                lines[number] = ""
    return "\n".join(line for line in lines if line.strip()[:1] not in ("", "#"))


def fingerprint(patterns: Iterable[str]) -> str:
    """Of the files that these glob patterns match, from the root of the checkout."""
    files = sorted({str(file.relative_to(ROOT)) for each in patterns for file in ROOT.glob(each)})
    code = repr([(file, _code_of(file)) for file in files])
    return hashlib.sha256(code.encode()).hexdigest()[:12]


def _all_code() -> str:
    return fingerprint(f"{folder}/**/*.py" for folder in ("gpugraph", "benchmarks", "tests"))


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def commit() -> str:
    """A copy of the checkout may lack git, so packing saves the commit."""
    if (ROOT / ".git").exists():
        changed = bool(_git("status", "--porcelain", "--", "*.py"))
        return _git("rev-parse", "--short", "HEAD") + _CHANGED * changed
    if not _SAVED_COMMIT.exists():
        raise RuntimeError("this is no git checkout, so run `make gpu-pack` before you copy it")
    name, code = _SAVED_COMMIT.read_text().split()
    return name if code == _all_code() else name.removesuffix(_CHANGED) + _CHANGED


def save_commit() -> None:
    _SAVED_COMMIT.write_text(f"{commit()} {_all_code()}\n")


class FileTracer:
    """Notes the files of gpugraph and of the benchmarks whose functions run in this thread."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        sys.settrace(self._note)

    def _note(self, frame: FrameType, event: str, argument: Any) -> None:
        code = frame.f_code
        if code.co_name == "bind" and code.co_filename.endswith("kernel.py"):
            code = frame.f_locals["function"].__code__  # a kernel is compiled, and never called
        if code.co_flags & inspect.CO_OPTIMIZED:  # which a module or a class body is not
            self._seen.add(code.co_filename)

    def files(self) -> list[str]:
        paths = (Path(name) for name in self._seen)
        ours = (str(path.relative_to(ROOT)) for path in paths if path.is_relative_to(ROOT))
        return sorted(
            name
            for name in ours
            if name.startswith(("gpugraph/", "benchmarks/")) and "/staged/" not in name
        )
