"""The installed CuPy wheel, run on the host with two devices.

CuPy's arrays, ufuncs, reductions, memory pool and Python code are the real ones, and g++ builds its
kernels and ours against CuPy's own headers. Only what needs a driver is replaced:

- `runtime` stands for CUDA's runtime and driver, and `patching` puts it under CuPy;
- `kernels`, with `device.h` and `threads.cpp`, builds and runs kernels;
- `cublas`, `cusolver`, `cusparse` and `algorithms` stand for NVIDIA's libraries.

All work is done when its call returns, so this shows nothing about races, streams or speed.
"""

import sys

from tests.devices.host_cupy.traffic import counted

__all__ = ["DEVICES", "counted", "install", "is_installed"]

DEVICES = ("cuda:0", "cuda:1")
_installed = False


def is_installed():
    return _installed


def install():
    """Replace the GPUs of this process, for good. CuPy must not have been imported yet."""
    global _installed
    if _installed:
        return
    if "cupy" in sys.modules:
        raise RuntimeError("install the host CuPy before anything imports cupy")
    from tests.devices.host_cupy import cublas, cusolver, cusparse, kernels, patching, runtime

    patching.replace_calls("runtime", runtime.Runtime(len(DEVICES)))
    patching.replace_calls("driver", kernels.Driver())
    for library in (cublas, cusolver, cusparse):
        patching.replace_library(library)

    import cupy

    from tests.devices.host_cupy import algorithms

    cupy.cuda.compiler._compile_module_with_cache = kernels.compile_module
    algorithms.install()
    _installed = True
