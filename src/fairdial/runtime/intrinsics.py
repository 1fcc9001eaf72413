"""Instructions for kernels that numba has no way to ask for.

They are written in LLVM's portable terms. Arrays must be C-contiguous, and are indexed flat.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """The address of the first argument's item at the second, as that of a vector."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@intrinsic
def add_pair(_: Any, array: Any, at: Any, first: Any, second: Any) -> Any:
    """Add two floats to the items at `at` and `at` + 1."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pair = ir.Constant(ir.VectorType(ir.DoubleType(), 2), ir.Undefined)
        for lane in range(2):
            pair = builder.insert_element(pair, arguments[2 + lane], ir.IntType(32)(lane))
        pointer = _pointer(context, builder, signature, arguments, pair.type)
        builder.store(builder.fadd(builder.load(pointer, align=8), pair), pointer, align=8)

    return types.void(array, types.uint64, types.float64, types.float64), generate


@intrinsic
def take_flags(_: Any, array: Any, at: Any) -> Any:
    """Clear the 64 bytes from `at`, and return a bit for each that was set, the first lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.Constant(ir.VectorType(ir.IntType(8), 64), None)
        pointer = _pointer(context, builder, signature, arguments, zeros.type)
        flags = builder.icmp_unsigned("!=", builder.load(pointer, align=1), zeros)
        builder.store(zeros, pointer, align=1)
        return builder.bitcast(flags, ir.IntType(64))

    return types.uint64(array, types.uint64), generate


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching the item at `at` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(8))
        whole = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, whole, whole, whole])
        call = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(call, [pointer, whole(0), whole(3), whole(1)])  # to read, to keep, of data

    return types.void(array, types.uint64), generate


@intrinsic
def publish(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Store an int64 so that a thread which `observe`s it also sees all that was written before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(64))
        builder.store_atomic(arguments[2], pointer, "release", 8)

    return types.void(array, types.uint64, types.int64), generate


@intrinsic
def observe(_: Any, array: Any, at: Any) -> Any:
    """Load an int64 that another thread may `publish`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(64))
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(array, types.uint64), generate
