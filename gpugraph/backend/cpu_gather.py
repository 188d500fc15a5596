"""The CPU's intrinsics for summing scattered entries of a vector with SIMD gather instructions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WIDTH = 8
_INT, _LONG, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_SUMS = ir.VectorType(_DOUBLE, _WIDTH)
_INDICES_AHEAD = 512
# This feature marks Intel's cores from Sapphire Rapids on. Earlier ones have gathers that a
# security patch slows, and AMD's are slower than separate loads.
_SIGN_OF_FAST_GATHERS = "+avx512fp16"


def call_llvm(builder: Any, name: str, result: Any, args: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **options)


def spread(builder: Any, value: Any, kind: Any) -> Any:
    """Emit a SIMD vector of type `kind` in which every entry is `value`."""
    first = builder.insert_element(kind(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, kind.count)(None))


@intrinsic
def gathers_fast(typing: Any) -> Any:
    def emit(context: Any, *_: Any) -> Any:
        features = context.codegen().magic_tuple()[2].split(",")
        return cgutils.true_bit if _SIGN_OF_FAST_GATHERS in features else cgutils.false_bit

    return types.boolean(), emit


def _masked(builder: Any, how: str, address: Any, item: Any, mask: Any) -> Any:
    kind = ir.VectorType(item, _WIDTH)
    name = f"llvm.masked.{how}.v{_WIDTH}{item.intrinsic_name}.{'v8p0' if how == 'gather' else 'p0'}"
    loaded = call_llvm(builder, name, kind, [address, _INT(4), mask, kind(None)])
    return builder.fpext(loaded, _SUMS) if item == ir.FloatType() else loaded


def _addresses(builder: Any, vector: Any, places: Any) -> Any:
    """Emit the addresses of the entries `places`. llvmlite's `gep` takes no vector of indices."""
    item, kind = vector.type.pointee, ir.VectorType(vector.type, _WIDTH)
    found = builder.gep(vector, [_INT(0)])
    found.indices, found.type, found.source_etype = [places], kind, item
    found.operands = [vector, places]
    return found


@intrinsic(prefer_literal=True)
def gathered_sum(
    typing: Any, vector: Any, places: Any, factors: Any, first: Any, end: Any, scaled: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, indices, values = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:3], args, strict=False)
        )
        sums = cgutils.alloca_once_value(builder, _SUMS(None))

        def add_terms(entry: Any, count: Any) -> None:
            lanes = ir.VectorType(_INT, _WIDTH)
            mask = builder.icmp_signed(
                "<", lanes(list(range(_WIDTH))), spread(builder, count, lanes)
            )
            ahead = builder.gep(indices, [builder.add(entry, _LONG(_INDICES_AHEAD))])
            hints = [builder.bitcast(ahead, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)]
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), hints)
            columns = _masked(builder, "load", builder.gep(indices, [entry]), _INT, mask)
            terms = _masked(
                builder, "gather", _addresses(builder, x, columns), x.type.pointee, mask
            )
            if scaled.literal_value:
                at = builder.gep(values, [entry])
                terms = builder.fmul(terms, _masked(builder, "load", at, at.type.pointee, mask))
            builder.store(builder.fadd(builder.load(sums), terms), sums)

        # The last run has 1 to 8 entries, so that most short rows need no loop.
        whole = builder.and_(builder.sub(builder.sub(args[4], args[3]), _LONG(1)), _LONG(-_WIDTH))
        last = builder.add(args[3], call_llvm(builder, "llvm.smax.i64", _LONG, [whole, _LONG(0)]))
        with cgutils.for_range_slice(builder, args[3], last, _LONG(_WIDTH)) as (entry, _):
            add_terms(entry, _INT(_WIDTH))
        add_terms(last, builder.trunc(builder.sub(args[4], last), _INT))
        both = [_DOUBLE(-0.0), builder.load(sums)]
        return call_llvm(
            builder, "llvm.vector.reduce.fadd.v8f64", _DOUBLE, both, fastmath=["reassoc"]
        )

    return types.float64(vector, places, factors, types.int64, types.int64, scaled), emit
