"""Runs a kernel's CUDA source on the host: g++ compiles it against `warp.h`."""

import ctypes
import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from gpugraph.backend.cuda_compiler import kernel_arguments, launch_shape
from tests.devices.nvrtc import cached_path, compile_call

_WARP = Path(__file__).with_name("warp.h").read_text()


class KernelFault(AssertionError):
    pass


@cache
def _library(code, name):
    code = code.replace('#include "cupy/float16.cuh"', "")
    entry = (
        'extern "C" const char* run(unsigned blocks, unsigned threads, void** args) '
        f"{{ return launch({name}, blocks, threads, args); }}"
    )
    text = _WARP + code + entry
    path = cached_path(text, ".so")
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-w", "-fno-strict-aliasing"]
        flags.append("-U_FORTIFY_SOURCE")  # on by default in Ubuntu; aborts a jump between fibres
        subprocess.run(
            ["g++", *flags, "-xc++", "-", "-o", partial], input=text, text=True, check=True
        )
        partial.rename(path)
    library = ctypes.CDLL(str(path))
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
