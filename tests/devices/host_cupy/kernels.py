"""CUDA's driver: modules are built by g++, and a launch runs its blocks one after another."""

import ctypes
import importlib.util
import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.devices.host_cupy.runtime import current
from tests.devices.host_cupy.traffic import count_launch
from tests.devices.native import KernelFault, shared_library

_HERE = Path(__file__).parent
_CUPY_HEADERS = Path(importlib.util.find_spec("cupy").origin).parent / "_core" / "include"
_HEADER = (_HERE / "device.h").read_text()
_MOST_THREADS, _MOST_SHARED_BYTES, _MOST_BLOCKS = 1024, 48 << 10, (2**31 - 1, 65535, 65535)

_Shape = ctypes.c_uint * 3


@cache
def _scheduler():
    """A PyDLL keeps the interpreter's lock, so that launches from several threads take turns."""
    path = shared_library((_HERE / "threads.cpp").read_text(), flags=("-O2",))
    launch = ctypes.PyDLL(path, ctypes.RTLD_GLOBAL).launch
    launch.argtypes = [ctypes.c_void_p, ctypes.c_void_p, _Shape, _Shape, ctypes.c_bool]
    launch.restype = ctypes.c_char_p
    return launch


def compile_module(source, options=(), **others):
    """In place of NVRTC. The source itself goes to the driver."""
    from cupy.cuda.function import Module

    module = Module()
    module.load(source.encode())
    return module


def _for_the_host(source):
    """`device.h` has CuPy's headers, or stands for them. Each kernel gets an entry point."""
    source = re.sub(r'#include [<"]cupy/[\w.]+[>"]', "", source)
    source = re.sub(
        r"extern __shared__ (.+?) (\w+)\[\];", r"auto* \2 = (\1*)dynamic_shared_memory;", source
    )
    for name in sorted(set(re.findall(r"__global__\s+void\s+(\w+)", source))):
        source += f'\nextern "C" void enter_{name}(void** args) {{ call({name}, args); }}'
    return source


@dataclass(frozen=True)
class _Function:
    name: str
    entry: ctypes.c_void_p
    has_barriers: bool
    device: int


class Driver:
    """The methods have the names of the calls that they replace. A handle is a place in a list."""

    def __init__(self):
        self._handles = [None]

    def _handle_of(self, value):
        self._handles.append(value)
        return len(self._handles) - 1

    def ctxGetCurrent(self):
        return 1

    def ctxGetDevice(self):
        return current.device

    def moduleLoadData(self, image):
        _scheduler()  # whose symbols a module needs
        source = image.decode()
        # The version is there for the cache's key, since another CuPy has other headers.
        flags = (
            f"-I{_CUPY_HEADERS}",
            "-fwrapv",
            f"-DHOST_CUPY_VERSION={sys.modules['cupy'].__version__}",
        )
        library = ctypes.CDLL(shared_library(_for_the_host(source), _HEADER, flags))
        return self._handle_of((library, _calls_a_barrier(library), current.device))

    def moduleUnload(self, module):
        """Libraries stay loaded."""

    def moduleGetFunction(self, module, name):
        library, has_barriers, device = self._handles[module]
        entry = ctypes.cast(library[f"enter_{name}"], ctypes.c_void_p)
        return self._handle_of(_Function(name, entry, has_barriers, device))

    def launchKernel(self, handle, gx, gy, gz, bx, by, bz, shared_bytes, stream, args, extra):
        function, grid, block = self._handles[handle], (gx, gy, gz), (bx, by, bz)
        if function.device != current.device:
            raise KernelFault(f"{function.name} was loaded on another device")
        if not (
            all(0 < size <= most for size, most in zip(grid, _MOST_BLOCKS, strict=True))
            and 0 < bx * by * bz <= _MOST_THREADS
            and shared_bytes <= _MOST_SHARED_BYTES
        ):
            raise KernelFault(f"{function.name}: no GPU launches {grid} blocks of {block} threads")
        count_launch(function.name, gx * gy * gz, current.device)
        fault = _scheduler()(
            function.entry, args, _Shape(*grid), _Shape(*block), function.has_barriers
        )
        if fault:
            raise KernelFault(f"{function.name}: {fault.decode()}")


def _calls_a_barrier(library):
    """A library names the functions that it needs from others."""
    return b"wait_for_" in Path(library._name).read_bytes()
