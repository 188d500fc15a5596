"""What only the CuPy backend does: on the mock, and with `--device cuda` on a real GPU."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gpugraph as gg
import gpugraph.backend
from gpugraph.backend import backend_named, devices
from gpugraph.kernels.product import SparseProduct
from gpugraph.kernels.repeated_product import choose_product
from tests.devices import mock_cupy
from tests.support import assert_close, dense, on, random_networkx


@pytest.fixture
def use_cuda_module(monkeypatch):
    def use(module):
        monkeypatch.setattr(devices, "backends", {"cpu": devices.HOST})
        monkeypatch.setitem(sys.modules, "gpugraph.backend.cuda", module)
        monkeypatch.delattr(gpugraph.backend, "cuda", raising=False)
        return module

    return use


@pytest.fixture
def gpu(request):
    name = request.config.getoption("--device") or ""
    if not name.startswith("cuda"):
        pytest.skip("needs a real GPU: pass --device cuda")
    return backend_named(name).name


class ForeignArray:
    """Another library's GPU array, known only through DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_cuda_without_cupy_is_an_error_not_a_fallback(use_cuda_module):
    use_cuda_module(None)
    with pytest.raises(RuntimeError, match=r"needs CuPy.*cuda13 or cuda12 extra"):
        gg.grid_graph(2, 2, device="cuda")


def test_cuda_without_a_driver_is_an_error_not_a_fallback(use_cuda_module, monkeypatch):
    def fail():
        raise RuntimeError("cudaErrorInsufficientDriver")

    use_cuda_module(mock_cupy.load_cuda_module()).gpu_count = fail
    monkeypatch.setenv("GPUGRAPH_DEVICE", "cuda")
    with pytest.raises(RuntimeError, match=r"driver.*cudaErrorInsufficientDriver.*nvidia-smi"):
        gg.grid_graph(2, 2)


def test_gpus_are_chosen_by_number(use_cuda_module):
    use_cuda_module(mock_cupy.load_cuda_module(gpus=2))
    assert [backend_named(name).name for name in ("cuda", "cuda:1")] == ["cuda:0", "cuda:1"]
    assert backend_named("cuda").model() == "Mock GPU"
    assert backend_named("cuda").free_memory() == mock_cupy.FREE_BYTES
    with pytest.raises(ValueError, match="this machine has cuda:0, cuda:1"):
        backend_named("cuda:2")


def test_dlpack_input_picks_its_gpu_and_is_not_copied(use_cuda_module):
    use_cuda_module(mock_cupy.load_cuda_module())
    source, target = np.array([0, 1]), np.array([1, 2])
    assert np.shares_memory(np.asarray(devices.as_array(ForeignArray(source))[1]), source)
    g = gg.Graph.from_edges(ForeignArray(source), ForeignArray(target))
    assert (g.device, gg.degree(g).tolist()) == ("cuda:0", [1, 2, 1])


def test_synchronize_waits_for_the_current_stream(use_cuda_module):
    waits = []
    stream = SimpleNamespace(synchronize=lambda: waits.append(1))
    use_cuda_module(mock_cupy.load_cuda_module(stream))
    gg.synchronize("cuda")
    assert waits == [1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("columns", [(), (1,), (3,)])
def test_cusparse_gets_row_blocks_of_bounded_size(device, weighted, columns, monkeypatch):
    g = gg.Graph.from_networkx(random_networkx(40, 150, True, weighted, 0), device=device)
    product = g._backend.library_product
    monkeypatch.setitem(product.__globals__, "_MOST_BLOCK_ENTRIES", 40)
    x = np.random.default_rng(0).random((40, *columns))
    assert_close(g._adjacency().operator @ on(device, x), dense(g) @ x, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_cusparse_serves_only_matrices_with_stored_values(weighted):
    graph = random_networkx(40, 150, True, weighted, 0)
    g = gg.Graph.from_networkx(graph, device=mock_cupy.NAME)
    assert isinstance(choose_product(g._matrix), SparseProduct) is not weighted


def test_work_is_ordered_on_the_callers_stream(gpu):
    import cupy

    expected = gg.pagerank(gg.grid_graph(1, 1001))
    with backend_named(gpu).active(), cupy.cuda.Stream(non_blocking=True):
        source = cupy.zeros(1000, np.int64)
        slow = cupy.ones((4096, 4096))
        # Work on any other stream would find the zeros.
        source += cupy.arange(1000) * ((slow @ slow @ slow)[0, 0] > 0)
        g = gg.Graph.from_edges(ForeignArray(source), source + 1)
        assert_close(gg.pagerank(g), expected)


def test_dlpack_shares_memory_on_a_real_gpu(gpu):
    array = on(gpu, np.arange(5))
    assert devices.as_array(ForeignArray(array))[1].data.ptr == array.data.ptr
