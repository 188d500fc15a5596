"""Packing the wheels that a GPU machine lacks, and using them there without pip."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from benchmarks.staged import PACK, ROOT
from benchmarks.staged.versions import save_commit

SITE = PACK / "site"
_WHEELS = PACK / "wheels"
# Of the extra `test`. CuPy must be on the machine; PyTorch and JAX are used if they are.
_FOR_TESTS = (
    "array-api-strict",
    "dask",
    "matplotlib",
    "networkx",
    "pandas",
    "pytest",
    "pytest-xdist",
)
_NEWEST_GLIBC = 28


def _name_in(text: str) -> str:
    """The package that a requirement, or a line of `pip list`, starts with."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text.strip())[0]).lower()


def _package_of(wheel: Path) -> str:
    return _name_in(wheel.name.partition("-")[0])


def _project() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def requirements() -> list[str]:
    for_tests = _project()["optional-dependencies"]["test"]
    return _project()["dependencies"] + [each for each in for_tests if _name_in(each) in _FOR_TESTS]


def _register_checkout() -> None:
    """NetworkX finds its backends through the entry points of what is installed."""
    lines = [
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
        for group, points in _project()["entry-points"].items()
    ]
    folder = SITE / "gpugraph-0.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: gpugraph\nVersion: 0\n")
    (folder / "entry_points.txt").write_text("".join(lines))


def pack(python: str, processor: str, have: Path | None, extras: list[str]) -> None:
    present = set(map(_name_in, have.read_text().splitlines())) if have else set()
    shutil.rmtree(_WHEELS, ignore_errors=True)
    shutil.rmtree(SITE, ignore_errors=True)
    # pip matches a platform's tag exactly, so each older one is named too.
    tags = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(17, _NEWEST_GLIBC + 1))]
    target = [f"--python-version={python}", *(f"--platform={tag}_{processor}" for tag in tags)]
    download = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:"]
    subprocess.run([*download, *target, f"--dest={_WHEELS}", *requirements(), *extras], check=True)
    for wheel in _WHEELS.iterdir():
        if _package_of(wheel) in present:
            wheel.unlink()
    save_commit()
    sizes = [wheel.stat().st_size for wheel in _WHEELS.iterdir()]
    print(f"{PACK} holds {len(sizes)} wheels, {sum(sizes) / 1e6:.1f} MB; copy it with the checkout")


def unpack() -> None:
    """Make importable each packed package that is not installed."""
    sys.path.append(str(SITE))
    installed = {_name_in(each.name) for each in distributions()}
    for wheel in _WHEELS.glob("*.whl"):
        if _package_of(wheel) not in installed:
            with ZipFile(wheel) as archive:
                archive.extractall(SITE)
    if "gpugraph" not in installed:
        _register_checkout()
    sys.path_importer_cache.pop(str(SITE), None)  # which may say that there is no such folder
