"""CUDA's runtime over host memory. The methods have the names of the calls that they replace."""

import bisect
import ctypes
import threading
from types import SimpleNamespace

import numpy as np
from cupy_backends.cuda.api import runtime as cuda

from tests.devices.host_cupy.traffic import count

MODEL = "Host CuPy"
MEMORY_BYTES = 8 << 30  # of each device

_ALIGNMENT = 512
_CUDA_VERSION = 13000
_OUT_OF_MEMORY, _INVALID_DEVICE = 2, 101
_ATTRIBUTES = {
    75: 9,  # the compute capability, for whose two parts CuPy has no names
    76: 0,
    cuda.cudaDevAttrWarpSize: 32,
    cuda.cudaDevAttrMaxThreadsPerBlock: 1024,
    # One small multiprocessor: its warps run in turn, so scratch for more would only cost time.
    cuda.cudaDevAttrMultiProcessorCount: 1,
    cuda.cudaDevAttrMaxThreadsPerMultiProcessor: 512,
}
_DTYPES = {cuda.CUDA_R_32F: np.float32, cuda.CUDA_R_64F: np.float64}


class _Current(threading.local):
    device = 0


current = _Current()


def array_at(address, dtype, shape, strides=None):
    """A NumPy view of device memory. `dtype` may be CUDA's code, and `strides` count entries."""
    dtype = np.dtype(_DTYPES[dtype] if isinstance(dtype, int) else dtype)
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {"version": 3, "data": (address, False), "typestr": dtype.str, "shape": shape}
    interface["strides"] = strides and tuple(step * dtype.itemsize for step in strides)
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def matrix_at(address, dtype, rows, columns, leading):
    """A column-major matrix, as NVIDIA's libraries take it."""
    assert leading >= max(rows, 1), f"a leading dimension of {leading} for {rows} rows is invalid"
    return array_at(address, dtype, (rows, columns), (1, leading))


def on_host(array):
    """A NumPy view of a CuPy array, which counts as no copy."""
    strides = [step // array.itemsize for step in array.strides]
    return array_at(array.data.ptr, array.dtype, array.shape, strides)


def _aligned(size):
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    first = -memory.ctypes.data % _ALIGNMENT
    return memory[first : first + size]


def _returns(value):
    return lambda self, *arguments: value


class Runtime:
    def __init__(self, devices):
        self._used = [0] * devices
        self._blocks, self._starts, self._pinned = {}, [], {}

    def getDeviceCount(self):
        return len(self._used)

    def getDevice(self):
        return current.device

    def setDevice(self, device):
        if not 0 <= device < len(self._used):
            raise cuda.CUDARuntimeError(_INVALID_DEVICE)
        current.device = device

    def deviceGetAttribute(self, attribute, device):
        return _ATTRIBUTES[attribute]

    getDeviceProperties = _returns({"name": MODEL.encode(), "warpSize": 32})
    driverGetVersion = runtimeGetVersion = _returns(_CUDA_VERSION)
    # Without peer access, CuPy refuses an array of a device that is not the current one.
    deviceCanAccessPeer = _returns(0)
    _ensure_context = _returns(None)

    def malloc(self, size):
        if self._used[current.device] + size > MEMORY_BYTES:
            raise cuda.CUDARuntimeError(_OUT_OF_MEMORY)
        memory = _aligned(size)
        memory[: 1 << 24] = 0xFF  # NaN and -1, since new memory on a GPU is not zeros
        address = memory.ctypes.data
        self._blocks[address] = memory, current.device
        self._used[current.device] += size
        bisect.insort(self._starts, address)
        return address

    def free(self, address):
        memory, device = self._blocks.pop(address)
        self._used[device] -= memory.size
        del self._starts[bisect.bisect_left(self._starts, address)]

    def hostAlloc(self, size, flags):
        memory = _aligned(size)
        self._pinned[memory.ctypes.data] = memory
        return memory.ctypes.data

    def freeHost(self, address):
        del self._pinned[address]

    def memGetInfo(self):
        count(memory_queries=1)
        return MEMORY_BYTES - self._used[current.device], MEMORY_BYTES

    def _device_of(self, address):
        if place := bisect.bisect_right(self._starts, address):
            start = self._starts[place - 1]
            memory, device = self._blocks[start]
            if address < start + memory.size:
                return device
        return None

    def pointerGetAttributes(self, address):
        if (device := self._device_of(address)) is None:
            return cuda.PointerAttributes(-2, 0, address, cuda.memoryTypeUnregistered)
        return cuda.PointerAttributes(device, address, 0, cuda.memoryTypeDevice)

    def pointerGetMemoryType(self, address):
        return self.pointerGetAttributes(address).type

    def memcpyAsync(self, target, source, size, kind, stream):
        if kind in (cuda.memcpyHostToDevice, cuda.memcpyDeviceToHost):
            count(copied_bytes=size)
        ctypes.memmove(target, source, size)

    def memcpy(self, target, source, size, kind):
        count(waits=kind != cuda.memcpyDeviceToDevice)
        self.memcpyAsync(target, source, size, kind, None)

    def memcpyPeer(self, target, target_device, source, source_device, size, stream=None):
        ctypes.memmove(target, source, size)

    def memset(self, address, value, size, stream=None):
        ctypes.memset(address, value, size)

    memcpyPeerAsync, memsetAsync = memcpyPeer, memset

    def deviceSynchronize(self, handle=None):
        count(waits=1)

    streamSynchronize = eventSynchronize = deviceSynchronize

    # Streams and events have nothing to order, so any handle serves.
    streamCreate = streamCreateWithFlags = streamCreateWithPriority = _returns(64)
    eventCreate = eventCreateWithFlags = _returns(64)
    streamQuery = eventQuery = streamIsCapturing = _returns(0)
    streamDestroy = streamWaitEvent = eventRecord = eventDestroy = _returns(None)
