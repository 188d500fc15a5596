"""Runs a kernel's CUDA source on the host: g++ compiles it against `warp.h`."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np

from gpugraph.backend.cuda_compiler import kernel_arguments, launch_shape
from tests.devices.native import KernelFault, shared_library
from tests.devices.nvrtc import compile_call

_WARP = Path(__file__).with_name("warp.h").read_text()


@cache
def _library(code, name):
    code = code.replace('#include "cupy/float16.cuh"', "")
    entry = (
        'extern "C" const char* run(unsigned blocks, unsigned threads, void** args) '
        f"{{ return launch({name}, blocks, threads, args); }}"
    )
    library = ctypes.CDLL(shared_library(code + entry, _WARP))
    library.run.restype = ctypes.c_char_p
    return library


def emulate(kernel, items, args, max_teams, constants):
    source = compile_call(kernel, items, args, constants)
    typed = kernel_arguments(items, args)[0]
    packed = [
        np.array([arg.ctypes.data, arg.size, *arg.shape]) if arg.ndim else np.array([arg])
        for arg in typed
    ]
    pointers = (ctypes.c_void_p * len(packed))(*(each.ctypes.data for each in packed))
    # Few teams, so that each loops over several items.
    shape = launch_shape(kernel, items, min(max_teams or 8, 8))
    fault = _library(source.code, source.func_name).run(*shape, pointers)
    if fault:
        raise KernelFault(f"{source.func_name}: {fault.decode()}")
