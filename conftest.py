"""Runs every test that takes `device` on each backend, or with `--device cuda` on a real GPU."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

import gpugraph as gg
from gpugraph.backend import backend_named
from gpugraph.cli import main
from tests.devices import mock_cupy, stand_in
from tests.support import PEOPLE

collect_ignore = ["tests/tensors.py"]


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        help="run the algorithm tests on this device alone, such as cuda, and fail if it is absent",
    )


def pytest_configure(config):
    os.environ.setdefault("MPLBACKEND", "agg")
    stand_in.register()
    mock_cupy.register()
    try:
        backend_named(config.getoption("--device") or "cpu")
    except (RuntimeError, ValueError) as error:
        raise pytest.UsageError(str(error)) from error


def pytest_generate_tests(metafunc):
    if "device" not in metafunc.fixturenames:
        return
    devices = ["cpu", "stand-in", "emulated", "mock-cupy"]
    if metafunc.definition.get_closest_marker("heavy"):
        devices.remove("emulated")
    chosen = metafunc.config.getoption("--device")
    metafunc.parametrize("device", [chosen] if chosen else devices, indirect=True)


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, doctest_namespace):
    monkeypatch.delenv("GPUGRAPH_DEVICE", raising=False)
    doctest_namespace["gg"] = gg


@pytest.fixture
def device(request):
    return backend_named(request.param).name


@pytest.fixture
def data():
    folder = os.environ.get("GPUGRAPH_DATA")
    if not folder:
        pytest.skip("needs the reference data: set GPUGRAPH_DATA to its folder")
    return Path(folder)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds `in.csv`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(PEOPLE)

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return SimpleNamespace(status=stop.value.code, text="".join(capsys.readouterr()))

    return command
