"""Compiles kernels for an H100 with CuPy's transpiler and NVRTC, which need no GPU."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cupy
from cuda.pathfinder import find_nvidia_header_directory
from cupy.cuda import compiler, nvrtc

from gpugraph.backend.cuda_compiler import kernel_arguments, transpile
from tests.devices.native import cached_path

_INCLUDE = Path(cupy.__file__).parent / "_core" / "include"
_PRECOMPILED = TemporaryDirectory()


def compile_call(kernel, items, args, constants):
    """The CUDA source for a launch, once NVRTC has accepted it."""
    source = transpile(kernel, kernel_arguments(items, args)[1], **constants)
    compile_source(source.code, source.options)
    return source


@cache
def compile_source(code, options, architecture="sm_90"):
    accepted = cached_path(repr((code, architecture, cupy.__version__, nvrtc.getVersion())), ".ok")
    if accepted.exists():
        return
    cccl = [_INCLUDE / "cupy" / "_cccl" / part for part in ("libcudacxx", "thrust", "cub")]
    folders = [_INCLUDE, *cccl, find_nvidia_header_directory("cudart")]
    headers = ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h")
    text = "".join(f"#include <cupy/{header}>\n" for header in headers) + code
    flags = (f"-arch={architecture}", "--device-as-default-execution-space")
    flags += ("--pch", f"--pch-dir={_PRECOMPILED.name}")  # two thirds of the time are the headers
    program = compiler._NVRTCProgram(text, "kernel.cu", method="cubin")
    program.compile((*options, *flags, *(f"-I{folder}" for folder in folders)))
    accepted.touch()
