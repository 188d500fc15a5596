"""Support for Ctrl-C while a CPU kernel is running or being compiled.

Each thread adds up the work that its kernels report through `allow_interrupt`. After a few
milliseconds of work, it takes the global interpreter lock and calls `leave_if_interrupted`. If that
function or a signal handler raises an exception, the kernel ends with it. Otherwise the kernel
continues, so a handler that raises nothing does not affect the result.
"""

import ctypes
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

from gpugraph.backend.compile_ahead import workers
from gpugraph.backend.threads import leave_if_interrupted, sheltered

_LEAST_WORK = 256  # smaller amounts are not worth the few nanoseconds that counting takes
_WORK_BETWEEN_CALLS = 1 << 22

# Each thread's total is in Python's thread-specific storage, which needs no lock. Addresses differ
# between runs, so cached kernels find the storage key and the function by their symbol names.
_KEY, _FUNCTION = "gpugraph_work_key", "gpugraph_leave_if_interrupted"
_key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(_key))
binding.add_symbol(_KEY, _key)
binding.add_symbol(_FUNCTION, id(leave_if_interrupted))

_POINTER, _LONG = cgutils.voidptr_t, ir.IntType(64)


class _BetweenPasses(event.Listener):
    def on_start(self, compiler_pass: Any) -> None:
        leave_if_interrupted()

    def on_end(self, compiler_pass: Any) -> None:
        pass


event.register("numba:run_pass", _BetweenPasses())


def compile_interruptibly(compiled: Any) -> None:
    """Let Ctrl-C interrupt a Numba function's compilation, but only between compiler passes."""
    compiled.compile = partial(_compile, compiled.compile)


def _compile(compile_for: Any, signature: Any) -> Any:
    try:
        return sheltered(compile_for, signature)
    except BaseException:
        workers().stop()
        raise


@intrinsic
def allow_interrupt(typing: Any, work: Any) -> Any:
    """Emit the CPU code of `intrinsics.allow_interrupt`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def call(name: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in values])
            function = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(function, values)

        with builder.if_then(builder.icmp_signed(">=", args[0], _LONG(_LEAST_WORK)), likely=False):
            python = context.get_python_api(builder)
            key = python.get_c_object(_KEY)
            before = builder.ptrtoint(call("PyThread_tss_get", _POINTER, key), _LONG)
            total = builder.add(before, args[0])
            is_due = builder.icmp_signed(">=", total, _LONG(_WORK_BETWEEN_CALLS))
            kept = builder.inttoptr(builder.select(is_due, _LONG(0), total), _POINTER)
            call("PyThread_tss_set", ir.IntType(32), key, kept)
            with builder.if_then(is_due, likely=False):
                lock = python.gil_ensure()
                result = python.call_function_objargs(python.get_c_object(_FUNCTION), ())
                python.decref(result)
                python.gil_release(lock)
                with builder.if_then(cgutils.is_null(builder, result), likely=False):
                    context.call_conv.return_exc(builder)

    return types.void(types.int64), emit
