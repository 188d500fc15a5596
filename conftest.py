"""Runs every test that takes `device` on each backend, or with `--device cuda` on a real GPU."""

import os
from pathlib import Path
from types import SimpleNamespace

import joblib
import pytest

import gpugraph as gg
from gpugraph.backend import backend_named, compile_ahead
from gpugraph.backend.devices import gpus
from gpugraph.cli import main
from tests.devices import host_cupy, stand_in
from tests.support import PEOPLE

collect_ignore = ["tests/devices", "tests/across/tensors.py", "tests/across/gpu_tensors.py"]


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        help="run the algorithm tests on this device alone, such as cuda, and fail if it is absent",
    )
    parser.addoption(
        "--host-cupy",
        action="store_true",
        help="let the host CuPy stand for the GPUs, as it does without --device",
    )


def pytest_configure(config):
    os.environ.setdefault("MPLBACKEND", "agg")
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # for xdist's workers, which fill the cores already
    gg.config(threads=max(2, joblib.cpu_count()))  # our own threads are under test all the same
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle threads sleep, and do not spin
    compile_ahead._MOST_WORKERS = 0  # the tests fill the cores already
    stand_in.register()
    if config.getoption("--host-cupy") or not config.getoption("--device"):
        host_cupy.install()
    try:
        backend_named(config.getoption("--device") or "cpu")
    except (RuntimeError, ValueError) as error:
        raise pytest.UsageError(str(error)) from error


def pytest_generate_tests(metafunc):
    if "device" not in metafunc.fixturenames:
        return
    devices = ["cpu", "stand-in", "emulated", host_cupy.DEVICES[0]]
    if metafunc.definition.get_closest_marker("heavy"):
        devices.remove("emulated")
    chosen = metafunc.config.getoption("--device")
    metafunc.parametrize("device", [chosen] if chosen else devices, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        if "device" in fixtures or "gpu" in fixtures:
            item.add_marker("on_device")
        if "gpu" in fixtures:
            item.add_marker("needs_cupy")


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, doctest_namespace):
    monkeypatch.delenv("GPUGRAPH_DEVICE", raising=False)
    doctest_namespace["gg"] = gg


@pytest.fixture(autouse=True)
def _one_thread_if_slow(request):
    """xdist's workers fill the cores, and threads that wait for each other would only lose time."""
    is_shared = hasattr(request.config, "workerinput") and request.node.get_closest_marker("slow")
    with gg.config(threads=1 if is_shared else None):
        yield


@pytest.fixture
def device(request):
    is_host_cupy = request.param.startswith("cuda") and host_cupy.is_installed()
    if is_host_cupy and request.node.get_closest_marker("very_heavy"):
        pytest.skip("too much work for the host CuPy")
    return backend_named(request.param).name


@pytest.fixture
def gpu(request):
    """The GPU that `--device` names, or else the first of the host CuPy."""
    name = request.config.getoption("--device") or host_cupy.DEVICES[0]
    if not name.startswith("cuda"):
        pytest.skip("needs CuPy, and --device names no GPU")
    return backend_named(name).name


@pytest.fixture
def last_gpu(gpu):
    """One that is not the current GPU, if there are several."""
    return gpus()[-1].name


@pytest.fixture
def second_gpu(gpu):
    if len(gpus()) < 2:
        pytest.skip("needs two GPUs")
    return "cuda:1"


@pytest.fixture
def host_gpu(gpu):
    if not host_cupy.is_installed():
        pytest.skip("needs the host CuPy, which counts launches and waits")
    return gpu


@pytest.fixture
def card(gpu):
    if host_cupy.is_installed():
        pytest.skip("needs a real GPU: pass --device cuda")
    return gpu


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
