"""The GPU compiler: it compiles kernels with cupyx.jit, and defines the intrinsics for a warp.

This is the only module that uses CuPy's private modules.
"""

import linecache
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import cupy
import numpy as np
from cupy._core.core import compile_with_cache
from cupy.cuda.compiler import _kernel_cache_backend
from cupyx.jit import _compile, _cuda_typerules, _cuda_types
from cupyx.jit._interface import _JitRawKernel
from cupyx.jit._internal_types import BuiltinFunc, Data

from gpugraph.backend.arguments import warn
from gpugraph.backend.compile_notice import compiling
from gpugraph.backend.kernel import Kernel, bind

LANES = 32
STRIP = 4 * LANES
TEAMS_PER_BLOCK = 4
_MOST_TEAMS = 1 << 22  # with more items than this, each team handles several

_DEFINITIONS = r"""
#ifndef GG_CHECK_INDEX
#define GG_CHECK_INDEX(index, size)
#endif
#define GG_INLINE __device__ __forceinline__
#define GG_LANE (threadIdx.x & 31)
#define GG_ALL_LANES 0xffffffffu
template <class T, int N> struct GgScratch {
  T* data;
  GG_INLINE T& operator[](long long i) const { GG_CHECK_INDEX(i, N); return data[i]; }
};
template <class T> GG_INLINE T gg_team_sum(T value) {
  for (int step = 16; step > 0; step >>= 1) value += __shfl_xor_sync(GG_ALL_LANES, value, step);
  return value;
}
template <class T> GG_INLINE T gg_atomic_add(T* to, T value) { return atomicAdd(to, value); }
GG_INLINE long long gg_atomic_add(long long* to, long long value) {
  return atomicAdd((unsigned long long*)to, (unsigned long long)value);
}
GG_INLINE int gg_atomic_min(int* to, int value) { return atomicMin(to, value); }
GG_INLINE double gg_atomic_min(double* to, double value) {
  return __longlong_as_double(atomicMin((long long*)to, __double_as_longlong(value)));
}
template <class Table> GG_INLINE float4 gg_load_strip(Table& table, long long row, int strip) {
  int column = 128 * strip + 4 * GG_LANE;
  if (column >= table.shape()[1]) return make_float4(0, 0, 0, 0);
  return *(const float4*)&table[row * table.shape()[1] + column];
}
template <class Table>
GG_INLINE void gg_store_strip(Table& table, long long row, int strip, float4 v) {
  int column = 128 * strip + 4 * GG_LANE;
  if (column < table.shape()[1]) *(float4*)&table[row * table.shape()[1] + column] = v;
}
GG_INLINE void gg_add_four(float* to, float4 v) {
#if __CUDA_ARCH__ >= 900 && (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ >= 1)
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};"
               :: "l"(__cvta_generic_to_global(to)), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w)
               : "memory");
#else
  atomicAdd(to, v.x); atomicAdd(to + 1, v.y); atomicAdd(to + 2, v.z); atomicAdd(to + 3, v.w);
#endif
}
GG_INLINE void gg_add_four(int* to, float4 v) {
  atomicAdd(to, __float2int_rn(v.x)); atomicAdd(to + 1, __float2int_rn(v.y));
  atomicAdd(to + 2, __float2int_rn(v.z)); atomicAdd(to + 3, __float2int_rn(v.w));
}
template <class Table>
GG_INLINE void gg_add_strip(Table& table, long long row, int strip, float4 v) {
  int column = 128 * strip + 4 * GG_LANE;
  if (column < table.shape()[1]) gg_add_four(&table[row * table.shape()[1] + column], v);
}
GG_INLINE float4 gg_multiply_add(float4 a, float4 b, float4 c) {
  return make_float4(a.x * b.x + c.x, a.y * b.y + c.y, a.z * b.z + c.z, a.w * b.w + c.w);
}
GG_INLINE float4 gg_multiply_add(float a, float4 b, float4 c) {
  return gg_multiply_add(make_float4(a, a, a, a), b, c);
}
GG_INLINE float gg_add_term(float sum, float a, float b, int term) {
  return term == 0 ? fmaf(a - b, a - b, sum) : term == 1 ? sum + fabsf(a - b) : fmaf(-a, b, sum);
}
GG_INLINE int gg_add_term(int sum, int a, int b, int term) {
  return sum + (term == 0 ? (a - b) * (a - b) : term == 1 ? (a < b ? b - a : a - b) : -a * b);
}
template <class Table> GG_INLINE float gg_fold_rows(
    Table& table, long long row, long long other, long long first, long long end, int term) {
  long long width = table.shape()[1];
  decltype(+table[row]) sum = 0;  // the plus turns int16 into int32
  for (long long column = first + GG_LANE; column < end; column += 32)
    sum = gg_add_term(sum, +table[row * width + column], +table[other * width + column], term);
  return gg_team_sum(sum);
}
GG_INLINE float gg_strip_sum(float4 v) { return gg_team_sum((v.x + v.y) + (v.z + v.w)); }
"""


class _StripType(_cuda_types.TypeBase):
    def __str__(self) -> str:
        return "float4"


class _ScratchType(_cuda_types.ArrayBase):
    def __init__(self, item: Any, size: int) -> None:
        super().__init__(item, 1)
        self.size = size

    def __str__(self) -> str:
        return f"GgScratch<{self.child_type}, {self.size}>"


class _StorageType(_cuda_types.TypeBase):
    def __init__(self, declaration: str) -> None:
        self.declaration = declaration

    def declvar(self, x: str, init: Any) -> str:
        return self.declaration


class _Expression(BuiltinFunc):
    """An intrinsic that is one C++ expression, in which {0}, {1}, ... stand for its arguments.

    `result` is the type of the expression, or a function that derives it from the type of the first
    argument.
    """

    def __init__(self, code: str, result: Any) -> None:
        self.code, self.result = code, result

    def call(self, env: Any, *args: Any) -> Any:
        values = [Data.init(arg, env) for arg in args]
        result = self.result(values[0].ctype) if callable(self.result) else self.result
        return Data(self.code.format(*(value.code for value in values), result=result), result)


class _Scratch(BuiltinFunc):
    """The intrinsic `team_array` if `shared` is true, and otherwise `lane_array`."""

    def __init__(self, shared: bool) -> None:
        self.shared = shared

    def call(self, env: Any, example: Any, size: Any) -> Any:
        kind = _ScratchType(Data.init(example, env).ctype, size.obj)
        name = env.get_fresh_variable_name("_scratch")
        if self.shared:
            declaration = f"__shared__ {kind.child_type} {name}[{TEAMS_PER_BLOCK}][{kind.size}]"
            memory = f"{name}[threadIdx.x >> 5]"
        else:
            declaration, memory = f"{kind.child_type} {name}[{kind.size}]", name
        env.decls[name] = env.locals[name] = Data(name, _StorageType(declaration))
        return Data(f"{kind}{{{memory}}}", kind)


def _same(argument: Any) -> Any:
    return argument


def _item(array: Any) -> Any:
    return array.child_type


_INDEX, _STRIP, _VOID = _cuda_types.Scalar(np.int64), _StripType(), _cuda_types.void
_FLOAT = _cuda_types.Scalar(np.float32)
_WORKER = "((long long)blockIdx.x * blockDim.x + threadIdx.x)"
_WORKERS = "((long long)gridDim.x * blockDim.x)"
_NOTHING = _Expression("(void)0", _VOID)  # a GPU needs no prefetch: other warps run meanwhile
_INTRINSICS = {
    "team": _Expression(f"({_WORKER} >> 5)", _INDEX),
    "teams": _Expression(f"({_WORKERS} >> 5)", _INDEX),
    "lane": _Expression("((long long)GG_LANE)", _INDEX),
    "worker": _Expression(_WORKER, _INDEX),
    "workers": _Expression(_WORKERS, _INDEX),
    "team_sum": _Expression("gg_team_sum({0})", _same),
    "team_first": _Expression("(__ffs(__ballot_sync(GG_ALL_LANES, {0})) - 1ll)", _INDEX),
    "team_votes": _Expression(
        "(({result})__ballot_sync(GG_ALL_LANES, {0}))", _cuda_types.Scalar(np.uint64)
    ),
    "team_broadcast": _Expression("__shfl_sync(GG_ALL_LANES, {0}, {1})", _same),
    "team_barrier": _Expression("__syncwarp()", _VOID),
    "team_array": _Scratch(shared=True),
    "lane_array": _Scratch(shared=False),
    "width": _Expression("((long long){0}.shape()[1])", _INDEX),
    "like": _Expression("(({result})({1}))", _item),
    "atomic_add": _Expression("gg_atomic_add(&{0}[{1}], ({result})({2}))", _item),
    "atomic_swap": _Expression("atomicExch(&{0}[{1}], ({result})({2}))", _item),
    "atomic_min": _Expression("gg_atomic_min(&{0}[{1}], ({result})({2}))", _item),
    "compare_and_swap": _Expression(
        "atomicCAS(&{0}[{1}], ({result})({2}), ({result})({3}))", _item
    ),
    "add_scaled": None,
    "lower_run": None,
    "copy_run": None,
    "count_done": None,
    "wait_for_done": None,
    "gathers_fast": None,
    "gathered_sum": None,
    "read_once": _Expression("__ldcs(&{0}[{1}])", _item),
    "prefetch": _NOTHING,
    "allow_interrupt": _NOTHING,
    "count_bits": _Expression("((long long)__popcll({0}))", _INDEX),
    "log": _Expression("log({0})", _same),
    "square_root": _Expression("sqrt({0})", _same),
    "exp": _Expression("exp({0})", _same),
    "float_bits": _Expression("__float_as_int({0})", _cuda_types.Scalar(np.int32)),
    "fold_rows": _Expression("gg_fold_rows({0}, {1}, {2}, {3}, {4}, {5})", _FLOAT),
    "zero_strip": _Expression("make_float4(0, 0, 0, 0)", _STRIP),
    "load_strip": _Expression("gg_load_strip({0}, {1}, {2})", _STRIP),
    "store_strip": _Expression("gg_store_strip({0}, {1}, {2}, {3})", _VOID),
    "prefetch_strip": _NOTHING,
    "add_strip": _Expression("gg_add_strip({0}, {1}, {2}, {3})", _VOID),
    "multiply_add": _Expression("gg_multiply_add({0}, {1}, {2})", _STRIP),
    "strip_sum": _Expression("gg_strip_sum({0})", _FLOAT),
}

Signature = tuple[tuple[np.dtype, int], ...]  # each argument's dtype and rank; 0 for a scalar


def kernel_arguments(items: int, args: Sequence[Any]) -> tuple[tuple[Any, ...], Signature]:
    """Return a launch's arguments, with Python numbers as NumPy scalars, and their signature."""
    given: tuple[Any, ...] = (0, items, *args)
    typed = tuple(arg if hasattr(arg, "dtype") else np.array(arg)[()] for arg in given)
    if not all(arg.flags.c_contiguous for arg in typed):
        raise ValueError("kernels take contiguous arrays only")
    return typed, tuple((arg.dtype, arg.ndim) for arg in typed)


def _safe_for_a_kernel(arg: Any, gpu: int) -> Any:
    """Check that an array is on this GPU, and give it the strides that kernels expect.

    A kernel that reads another GPU's memory or fails an assertion destroys the CUDA context. CuPy's
    `table[row]` asserts that the strides match the shape. But in a contiguous array an axis of
    length 1 may have any stride, such as 0 in `x[:, None]`, so those strides are reset here.
    """
    if not arg.ndim:
        return arg
    if arg.data.device_id != gpu:
        raise ValueError(f"a kernel on cuda:{gpu} was given an array on cuda:{arg.device.id}")
    if 1 in arg.shape or not arg.size:
        return cupy.ndarray(arg.shape, arg.dtype, arg.data)
    return arg


def launch_shape(kernel: Kernel, items: int, max_teams: int | None) -> tuple[int, int]:
    """Return the number of thread blocks for a launch, and the number of threads in each."""
    wanted = items if kernel.per == "team" else -(-items // LANES)
    allowed = max_teams or _MOST_TEAMS
    per_block = min(TEAMS_PER_BLOCK, allowed)
    return min(-(-wanted // per_block), allowed // per_block), per_block * LANES


@cache
def transpile(kernel: Kernel, signature: Signature, **constants: int) -> Any:
    """Translate `kernel` to CUDA C++, and return the source with its name and compiler options."""
    function = bind(
        kernel.function,
        {"LANES": LANES, "STRIP": STRIP, **constants},
        _INTRINSICS,
        lambda helper: _JitRawKernel(helper, "numpy", device=True),
    )
    if kernel.source is not None:  # cupyx.jit reads a function's source through the line cache
        file = f"<kernel {function.__name__}>"
        linecache.cache[file] = 0, None, kernel.source.splitlines(keepends=True), file
        function.__code__ = function.__code__.replace(co_filename=file)
    # Always use 64-bit indices, so that one compiled kernel serves arrays of any size.
    types = [
        _cuda_types.CArray(dtype, rank, True, False) if rank else _cuda_typerules.to_ctype(dtype)
        for dtype, rank in signature
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Decorator .* may not supported in JIT")
        source = _compile.transpile(function, ['extern "C"', "__global__"], "numpy", types, _VOID)
    return source._replace(code=_DEFINITIONS + source.code)


def _save_if_possible(*args: Any, save: Any = _kernel_cache_backend.save) -> None:
    try:
        save(*args)
    except OSError:
        _warn_of_no_cache()


@cache
def _warn_of_no_cache() -> None:
    warn(
        "compiled GPU kernels cannot be saved, so each run compiles them again; set CUPY_CACHE_DIR "
        "to a writable folder with free space"
    )


# CuPy detects damaged cache files, but raises if it cannot save a kernel, even one of its own.
_kernel_cache_backend.save = _save_if_possible


@cache
def _load(gpu: int, kernel: Kernel, signature: Signature, **constants: int) -> Any:
    source = transpile(kernel, signature, **constants)
    with compiling():
        return compile_with_cache(source.code, source.options).get_function(source.func_name)


def forget_kernels() -> None:
    """Drop the kernels held in memory. Call this after changing a global that a kernel reads."""
    transpile.cache_clear()
    _load.cache_clear()


def launch_on_gpu(
    kernel: Kernel,
    items: int,
    args: Sequence[Any],
    max_teams: int | None,
    constants: Mapping[str, int],
) -> None:
    """Queue `kernel` on the current stream of the current GPU."""
    typed, signature = kernel_arguments(items, args)
    blocks, threads = launch_shape(kernel, items, max_teams)
    gpu = cupy.cuda.runtime.getDevice()
    safe = tuple(_safe_for_a_kernel(arg, gpu) for arg in typed)
    _load(gpu, kernel, signature, **constants)((blocks,), (threads,), safe)
