"""The CPU compiler: it compiles kernels with Numba, and defines the intrinsics for one lane."""

import gc
import hashlib
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from gpugraph.backend import cpu_gather, cpu_interrupts, cpu_pipelines, cpu_waiting
from gpugraph.backend.cpu_cache import keep_on_disk
from gpugraph.backend.cpu_gather import call_llvm, spread
from gpugraph.backend.cpu_pipelines import HelperPipeline, KernelPipeline
from gpugraph.backend.intrinsics import ABSOLUTE_GAP, FOLD_WIDTH, SQUARED_GAP
from gpugraph.backend.kernel import Kernel, bind

# fastmath=True would also assume that no value is infinite.
_FAST_MATH = ("reassoc", "contract", "arcp", "nsz", "afn")
_STRICT = ("nsz",)  # Numba adds the flags above only to an instruction that has none
# Without _nrt=False, every view of an array would update a reference count that threads share.
_OPTIONS: dict[str, Any] = {"fastmath": set(_FAST_MATH), "error_model": "numpy", "_nrt": False}
_OPTIONS["no_cfunc_wrapper"] = True
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}

_STRIP_WIDTH = 16
_FLOAT, _INT, _LONG = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_FLOAT, _STRIP_WIDTH)


@cache
def compile_for_cpu(kernel: Kernel, **constants: int) -> Any:
    """Return the Numba function for `kernel`. It compiles or loads each signature on first use."""
    parts: list[FunctionType] = []

    helpers: dict[Any, Any] = {}

    def compile_helper(function: FunctionType) -> Any:
        if function.__code__ not in helpers:
            parts.append(function)
            helpers[function.__code__] = _inline(function)
        return helpers[function.__code__]

    constants = {name: int(value) for name, value in constants.items()}
    entry = bind(kernel.function, constants, _INTRINSICS, compile_helper)
    parts.append(entry)
    # Numba's cache would not notice a new constant or an edited helper, so hash them into the name.
    sources = [part.__code__.co_filename for part in parts]
    sources += [
        each.__file__ or "" for each in (cpu_gather, cpu_interrupts, cpu_pipelines, cpu_waiting)
    ]
    files = sorted({__file__, *sources})
    identity = repr((sorted(constants.items()), [Path(file).read_bytes() for file in files]))
    for part in parts:
        part.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    compiled = numba.njit(nogil=True, pipeline_class=KernelPipeline, **_OPTIONS)(entry)
    keep_on_disk(compiled, partial(entry_for, kernel, constants))
    cpu_interrupts.compile_interruptibly(compiled)
    return compiled


def entry_for(kernel: Kernel, constants: Mapping[str, int], signature: Sequence[Any]) -> str:
    """Describe one compiled form of a kernel in a line of text, which `serve` can compile."""
    values = (f"{name}={int(value)}" for name, value in sorted(constants.items()))
    kinds = (
        f"{kind.dtype}/{kind.ndim}{'' if kind.mutable else 'r'}"
        if isinstance(kind, types.Array)
        else str(kind)
        for kind in signature
    )
    return " ".join([kernel.function.__module__, kernel.function.__name__, *values, *kinds])


def serve() -> None:
    """Compile the kernel on each line of standard input, and print a line when ready for more."""
    gc.disable()
    print(flush=True)
    for line in sys.stdin:
        with suppress(Exception):  # the kernel's own launch will report any fault
            compile_entry(line)
        print(flush=True)


def compile_entry(entry: str) -> None:
    module, name, *words = entry.split()
    kernels = (each for each in vars(import_module(module)).values() if isinstance(each, Kernel))
    kernel = next(each for each in kernels if each.function.__name__ == name)
    constants = {word.split("=")[0]: int(word.split("=")[1]) for word in words if "=" in word}
    signature = []
    for item, _, axes in (word.partition("/") for word in words if "=" not in word):
        kind = getattr(types, item)
        signature.append(types.Array(kind, int(axes[0]), "C", "r" in axes) if axes else kind)
    compile_for_cpu(kernel, **constants).compile(tuple(signature))


def _inline(function: Any) -> Any:
    return numba.njit(pipeline_class=HelperPipeline, **_HELPER_OPTIONS)(function)


class _StripType(types.Type):
    pass


_STRIP = _StripType("strip")


@register_model(_StripType)
class _StripModel(models.PrimitiveModel):
    def __init__(self, manager: Any, strip_type: Any) -> None:
        super().__init__(manager, strip_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit the address of `vector[index]`, or of a strip if `args` are `table, row, strip`."""
    kind = signature.args[0]
    indices = [
        context.cast(builder, args[axis], signature.args[axis], types.intp)
        for axis in range(1, kind.ndim + 1)
    ]
    if kind.ndim == 2:
        indices[1] = builder.mul(indices[1], indices[1].type(_STRIP_WIDTH))
    array = context.make_array(kind)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(pointer, _VECTOR.as_pointer()) if kind.ndim == 2 else pointer


@intrinsic(prefer_literal=True)
def _stack_array(typing: Any, example: Any, size: Any) -> Any:
    item = types.unliteral(example)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_data_type(item)
        # Numba's `alloca_once` would store zeros, on which LLVM takes seconds for a long array.
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(kind, size.literal_value))
        return builder.bitcast(memory, kind.as_pointer())

    return types.CPointer(item)(example, size), emit


@intrinsic
def _like(typing: Any, array: Any, value: Any) -> Any:
    return array.dtype(array, array.dtype), lambda context, builder, signature, args: args[1]


def _atomic(operation: str) -> Any:
    @intrinsic
    def update(typing: Any, vector: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, signature, args)
            if vector.dtype != types.float64:
                return builder.atomic_rmw(operation, address, args[2], "monotonic")
            if operation == "add":
                return builder.atomic_rmw("fadd", address, args[2], "monotonic")
            # Non-negative floats have the same order as their bit patterns read as integers.
            address = builder.bitcast(address, _LONG.as_pointer())
            bits = builder.bitcast(args[2], _LONG)
            held = builder.atomic_rmw(operation, address, bits, "monotonic")
            return builder.bitcast(held, args[2].type)

        return (vector.dtype(vector, index, vector.dtype), emit) if vector.mutable else None

    return update


@intrinsic
def _compare_and_swap(typing: Any, vector: Any, index: Any, expected: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, args[2], args[3], "monotonic"), 0)

    item = vector.dtype
    return (item(vector, index, item, item), emit) if vector.mutable else None


@intrinsic(prefer_literal=True)
def _add_scaled(
    typing: Any, sums: Any, at: Any, factor: Any, vector: Any, first: Any, count: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(context.get_data_type(vector.dtype), count.literal_value)
        total = _run(context, builder, sums, args[0], args[1], kind)
        terms = _run(context, builder, vector, args[3], args[4], kind)
        term = builder.fmul(spread(builder, args[2], kind), builder.load(terms, align=4))
        term.flags.append("contract")
        new = builder.fadd(builder.load(total, align=4), term, flags=["contract"])
        builder.store(new, total, align=4)

    return types.void(sums, types.intp, vector.dtype, vector, types.intp, count), emit


@intrinsic(prefer_literal=True)
def _lower_run(typing: Any, least: Any, addend: Any, vector: Any, first: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(context.get_data_type(vector.dtype), count.literal_value)
        target = _run(context, builder, least, args[0], _LONG(0), kind)
        terms = builder.load(_run(context, builder, vector, args[2], args[3], kind), align=4)
        new, old = (
            builder.fadd(terms, spread(builder, args[1], kind)),
            builder.load(target, align=4),
        )
        builder.store(
            builder.select(builder.fcmp_ordered("<", new, old), new, old), target, align=4
        )

    return types.void(least, vector.dtype, vector, types.intp, count), emit


@intrinsic(prefer_literal=True)
def _copy_run(typing: Any, target: Any, at: Any, vector: Any, first: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(context.get_data_type(vector.dtype), count.literal_value)
        run = builder.load(_run(context, builder, vector, args[2], args[3], kind), align=4)
        builder.store(run, _run(context, builder, target, args[0], args[1], kind), align=4)

    return types.void(target, types.intp, vector, types.intp, count), emit


def _run(context: Any, builder: Any, holder: Any, value: Any, first: Any, kind: Any) -> Any:
    """Emit a pointer to the SIMD vector at flat index `first` of an array or a scratch array."""
    if isinstance(holder, types.Array):
        value = context.make_array(holder)(context, builder, value).data
    return builder.bitcast(builder.gep(value, [first]), kind.as_pointer())


@intrinsic
def _count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def _float_bits(typing: Any, value: Any) -> Any:
    return types.int32(types.float32), lambda _, builder, kind, args: builder.bitcast(args[0], _INT)


def _add_float_terms(builder: Any, term: int, a: Any, b: Any, sums: Any) -> Any:
    if term == SQUARED_GAP:
        a = b = builder.fsub(a, b, flags=_STRICT)
    elif term == ABSOLUTE_GAP:
        gaps = builder.fsub(a, b, flags=_STRICT)
        a, b = call_llvm(builder, "llvm.fabs.v32f32", a.type, [gaps]), a.type([1.0] * FOLD_WIDTH)
    else:
        a = builder.fneg(a, flags=_STRICT)
    return call_llvm(builder, "llvm.fma.v32f32", a.type, [a, b, sums], fastmath=_STRICT)


def _add_integer_terms(builder: Any, term: int, a: Any, b: Any, sums: Any) -> Any:
    """Multiply, and add neighbouring products. SIMD instruction sets do both in one step."""
    if term == SQUARED_GAP:
        a = b = builder.sub(a, b)
    elif term == ABSOLUTE_GAP:
        gaps = [builder.sub(a, b), cgutils.false_bit]
        a, b = call_llvm(builder, "llvm.abs.v32i16", a.type, gaps), a.type([1] * FOLD_WIDTH)
    else:
        a = builder.sub(a.type(None), a)
    products = builder.mul(*(builder.sext(x, ir.VectorType(_INT, FOLD_WIDTH)) for x in (a, b)))
    even, odd = (_entries(builder, products, range(first, FOLD_WIDTH, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


def _entries(builder: Any, vector: Any, places: range) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(places))(list(places)))


@intrinsic(prefer_literal=True)
def _fold_rows(
    typing: Any, table: Any, row: Any, other: Any, first: Any, end: Any, term: Any
) -> Any:
    """Keep a float sum for each lane of a warp, and add those in the order of a warp's shuffles."""
    is_float = table.dtype == types.float32
    add_terms = _add_float_terms if is_float else _add_integer_terms

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_data_type(table.dtype), FOLD_WIDTH)
        shape = context.make_array(table)(context, builder, args[0]).shape
        starts = [builder.mul(each, builder.extract_value(shape, 1)) for each in args[1:3]]
        zeros = (kind if is_float else ir.VectorType(_INT, FOLD_WIDTH // 2))(None)
        sums = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range_slice(builder, args[3], args[4], _LONG(FOLD_WIDTH)) as (column, _):
            runs = (builder.add(start, column) for start in starts)
            a, b = (
                builder.load(_run(context, builder, table, args[0], at, kind), align=2)
                for at in runs
            )
            builder.store(add_terms(builder, term.literal_value, a, b, builder.load(sums)), sums)
        total = builder.load(sums)
        while half := total.type.count // 2:
            halves = [_entries(builder, total, range(i, i + half)) for i in (0, half)]
            total = builder.fadd(*halves, flags=_STRICT) if is_float else builder.add(*halves)
        total = builder.extract_element(total, _INT(0))
        return total if is_float else builder.sitofp(total, _FLOAT)

    return types.float32(table, *[types.int64] * 4, term), emit


@intrinsic
def _zero_strip(typing: Any) -> Any:
    return _STRIP(), lambda *_: _VECTOR(None)


@intrinsic
def _load_strip(typing: Any, table: Any, row: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _STRIP(table, row, strip), emit


def _emit_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> None:
    address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
    for_writing, keep_close, is_data = _INT(int(signature.args[0].ndim == 2)), _INT(3), _INT(1)
    hints = [for_writing, keep_close, is_data]
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *hints])


@intrinsic
def _prefetch(typing: Any, vector: Any, index: Any) -> Any:
    return types.void(vector, index), _emit_prefetch


@intrinsic
def _prefetch_strip(typing: Any, table: Any, row: Any, strip: Any) -> Any:
    return types.void(table, row, strip), _emit_prefetch


@intrinsic
def _add_strip(typing: Any, table: Any, row: Any, strip: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        builder.store(builder.fadd(builder.load(address, align=4), args[3]), address, align=4)

    writable = table.mutable and table.dtype == types.float32
    return (types.void(table, row, strip, value), emit) if writable else None


@intrinsic
def _multiply_add(typing: Any, factor: Any, strip: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factors = args[0] if factor == _STRIP else spread(builder, args[0], _VECTOR)
        return call_llvm(builder, "llvm.fmuladd.v16f32", _VECTOR, [factors, args[1], args[2]])

    return _STRIP(factor if factor == _STRIP else types.float32, strip, addend), emit


@intrinsic
def _strip_sum(typing: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = "llvm.vector.reduce.fadd.v16f32"
        return call_llvm(builder, name, _FLOAT, [_FLOAT(-0.0), args[0]], fastmath=_FAST_MATH)

    return types.float32(strip), emit


_INTRINSICS = {
    "team": _inline(lambda: 0),
    "teams": _inline(lambda: 1),
    "lane": _inline(lambda: 0),
    "worker": _inline(lambda: 0),
    "workers": _inline(lambda: 1),
    "team_sum": _inline(lambda value: value),
    "team_first": _inline(lambda condition: 0 if condition else -1),
    "team_votes": _inline(lambda condition: numba.uint64(condition)),
    "team_broadcast": _inline(lambda value, source: value),
    "team_barrier": _inline(lambda: None),
    "team_array": _stack_array,
    "lane_array": _stack_array,
    "width": _inline(lambda table: table.shape[1]),
    "like": _like,
    "atomic_add": _atomic("add"),
    "atomic_swap": _atomic("xchg"),
    "atomic_min": _atomic("min"),
    "compare_and_swap": _compare_and_swap,
    "add_scaled": _add_scaled,
    "lower_run": _lower_run,
    "copy_run": _copy_run,
    "count_done": cpu_waiting.count_done,
    "wait_for_done": cpu_waiting.wait_for_done,
    "gathers_fast": cpu_gather.gathers_fast,
    "gathered_sum": cpu_gather.gathered_sum,
    "read_once": _inline(lambda vector, index: vector[index]),
    "prefetch": _prefetch,
    "allow_interrupt": cpu_interrupts.allow_interrupt,
    "count_bits": _count_bits,
    "log": math.log,
    "square_root": math.sqrt,
    "exp": math.exp,
    "float_bits": _float_bits,
    "fold_rows": _fold_rows,
    "zero_strip": _zero_strip,
    "load_strip": _load_strip,
    "store_strip": None,
    "prefetch_strip": _prefetch_strip,
    "add_strip": _add_strip,
    "multiply_add": _multiply_add,
    "strip_sum": _strip_sum,
}
