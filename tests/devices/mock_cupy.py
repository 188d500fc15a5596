"""Runs `backend/cuda.py` itself over NumPy and SciPy, dressed as CuPy.

Each call must exist in the installed CuPy and fit its signature. Results have CuPy's quirks:
sparse products are column-major, sparse values cannot be integers, and host arrays are refused.
"""

import importlib.util
import inspect
from contextlib import nullcontext
from functools import partial
from types import ModuleType, SimpleNamespace

import cupy as real_cupy
import numpy as np
import scipy.sparse
from array_api_compat import cupy as real_namespace
from cupyx.scipy import sparse as real_sparse

from gpugraph.backend import HOST
from gpugraph.backend.cuda_compiler import kernel_arguments
from gpugraph.backend.devices import backends

NAME = "mock-cupy"
FREE_BYTES = 8 * 10**9
POOL_BYTES = 3 * 10**6


class Device(nullcontext):
    def __init__(self, number):
        super().__init__()
        self.id = number


class DeviceArray(np.ndarray):
    device = Device(0)

    def __getitem__(self, key):
        return _to_device(super().__getitem__(key))

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _run_on_device(getattr(ufunc, method), *inputs, **options)

    def __array_function__(self, function, types, args, options):
        raise TypeError(f"a device array was passed to numpy.{function.__name__}")


def _to_device(value):
    if isinstance(value, tuple | list):
        return tuple(map(_to_device, value))
    is_array = isinstance(value, np.ndarray | np.generic)
    return np.asarray(value).view(DeviceArray) if is_array else value


def _to_host(value):
    if isinstance(value, tuple | list):
        return type(value)(map(_to_host, value))
    if type(value) is np.ndarray:
        raise TypeError("CuPy takes no NumPy array")
    return np.asarray(value) if isinstance(value, DeviceArray) else value


def _run_on_device(function, *args, device=None, **options):
    options = {name: _to_host(value) for name, value in options.items()}
    return _to_device(function(*_to_host(args), **options))


def _bound(real, imitation):
    try:
        signature = inspect.signature(real)
    except ValueError:  # ufuncs and some compiled functions publish none
        return imitation

    def call(*args, **options):
        signature.bind(*args, **options)
        return imitation(*args, **options)

    return call


class Mock:
    """A module with the names of `real`: those given, and otherwise NumPy's."""

    def __init__(self, real, plain=np, **given):
        self._real, self._plain, self._given = real, plain, given

    def __getattr__(self, name):
        real = getattr(self._real, name)
        if name in self._given:
            given = self._given[name]
            return _bound(real, given) if inspect.isfunction(given) else given
        plain = getattr(self._plain, name)
        if isinstance(plain, ModuleType):
            return Mock(real, plain)
        if isinstance(plain, type) or not callable(plain):
            return real
        return _bound(real, partial(_run_on_device, plain))


class Sparse:
    def __init__(self, on_host):
        self.on_host, self.shape, self.ndim = on_host, on_host.shape, on_host.ndim

    @classmethod
    def csr_array(cls, arrays, shape):
        values, indices, offsets = _to_host(arrays)
        if values.dtype.kind not in "bfc":
            raise ValueError("cupyx sparse matrices hold no integers")
        # The real constructor checks none of this, and cuSPARSE then reads bare pointers.
        assert indices.dtype == offsets.dtype
        assert all(array.flags.c_contiguous for array in (values, indices, offsets))
        assert (offsets[0], offsets[-1], len(values)) == (0, len(indices), len(indices))
        return cls(scipy.sparse.csr_array((values, indices, offsets), shape=shape))

    def __matmul__(self, x):
        assert x.dtype == self.on_host.dtype, "CuPy would convert one operand on every call"
        with np.errstate(all="ignore"):
            return _to_device(np.asfortranarray(self.on_host @ _to_host(x)))

    def __getattr__(self, name):
        if name == "get":
            return self.on_host.copy
        value = getattr(self.on_host, name)
        if not callable(value):
            return _to_device(value)

        def method(**options):
            inspect.signature(getattr(real_sparse.csr_array, name)).bind(self, **options)
            result = value(**options)
            return result if result is None else Sparse(result)

        return method


def _launch(kernel, items, args, max_teams, constants):
    kernel_arguments(items, args)
    HOST.launch(kernel, items, *_to_host(args), max_teams=max_teams, **constants)


def _as_device_array(array, **options):
    options.pop("device", None)
    copy = options.pop("copy", None) or not isinstance(array, DeviceArray) or None
    return _to_device(np.array(array, copy=copy, **options))


def load_cuda_module(stream=None, gpus=1):
    """A private copy of `gpugraph.backend.cuda` that sees the mock in place of CuPy."""
    spec = importlib.util.find_spec("gpugraph.backend.cuda")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    stream = stream or SimpleNamespace(synchronize=lambda: None)
    runtime = Mock(
        real_cupy.cuda.runtime,
        driverGetVersion=lambda: 13000,
        getDevice=lambda: 0,
        getDeviceCount=lambda: gpus,
        getDeviceProperties=lambda number: {"name": b"Mock GPU"},
        memGetInfo=lambda: (FREE_BYTES, 2 * FREE_BYTES),
    )
    module.cupy = Mock(
        real_cupy,
        ndarray=DeviceArray,
        asarray=_as_device_array,
        asnumpy=lambda array: _to_host(array).copy(),
        from_dlpack=lambda array: _to_device(np.from_dlpack(array)),
        get_default_memory_pool=lambda: Mock(
            real_cupy.cuda.MemoryPool,
            free_bytes=int,
            free_all_blocks=int,
            total_bytes=partial(int, POOL_BYTES),
        ),
        cuda=Mock(
            real_cupy.cuda, runtime=runtime, Device=Device, get_current_stream=lambda: stream
        ),
    )
    module.sparse = Mock(
        real_sparse,
        csr_array=lambda *args, **options: Sparse.csr_array(*args, **options),
        issparse=lambda matrix: isinstance(matrix, Sparse),
    )
    module.launch_on_gpu = _launch
    backend = module.CudaBackend
    backend.xp = Mock(real_namespace, asarray=_as_device_array)
    backend.lanes, backend.strip = HOST.lanes, HOST.strip
    return module


def register():
    backend = load_cuda_module().CudaBackend(0)
    backend.name = NAME
    backends.setdefault(NAME, backend)
