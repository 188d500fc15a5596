"""The CPU's intrinsics with which the threads of one launch wait for each other's work."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpugraph.backend.cpu_gather import call_llvm

_LONG = ir.IntType(64)
_SPINS = 1 << 12  # after so many looks, the awaited thread may need this core
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]]
    )


@intrinsic
def count_done(typing: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("add", _counter(context, builder, signature, args), _LONG(1), "release")

    return types.void(counters, types.int64), emit


@intrinsic
def wait_for_done(typing: Any, counters: Any, index: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        counter = _counter(context, builder, signature, args)
        looks = cgutils.alloca_once_value(builder, _LONG(0))
        look, again, done = (builder.append_basic_block() for _ in range(3))
        builder.store(_LONG(0), looks)
        builder.branch(look)
        builder.position_at_end(look)
        reached = builder.icmp_signed(">=", builder.load_atomic(counter, "acquire", 8), args[2])
        builder.cbranch(reached, done, again)
        builder.position_at_end(again)
        builder.store(so_far := builder.add(builder.load(looks), _LONG(1)), looks)
        with builder.if_then(builder.icmp_signed(">", so_far, _LONG(_SPINS))):
            call_llvm(builder, _YIELD, ir.IntType(32), [])
        builder.branch(look)
        builder.position_at_end(done)

    return types.void(counters, types.int64, types.int64), emit
