"""Numba types for 16 float32 lanes, which is one cache line, and for 256 bytes, with the operations that kernels need.

LLVM maps them to whatever vectors the CPU has. Nothing here reorders or fuses arithmetic, so results do not depend on
which those are. Offsets count elements from the start of a C-contiguous array and are not checked.

Numba's disk cache notices a change only in a kernel's own file: after editing this one, delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
BYTES = 256

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)
_BYTES = ir.VectorType(ir.IntType(8), BYTES)


class _VectorType(types.Type):
    def __init__(self, lanes: ir.VectorType) -> None:
        super().__init__(name=str(lanes))
        self.lanes = lanes


_VECTOR, _BYTE_VECTOR = _VectorType(_FLOATS), _VectorType(_BYTES)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, numba_type.lanes)


def _define_operator(operation: Callable, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _VECTOR if left == right == _VECTOR else None)
    lower_builtin(operation, _VECTOR, _VECTOR)(lambda _, builder, __, args: getattr(builder, instruction)(*args))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _call(builder: Any, name: str, returns: ir.Type, args: list[Any]) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _splat(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    return _shuffle(builder, builder.insert_element(empty, scalar, _INT(0)), [0] * lanes)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    return _VECTOR(types.float32), lambda _, builder, __, args: _splat(builder, args[0])


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Floats from a float32 array, and bytes from a uint8 one."""
    vector = {types.float32: _VECTOR, types.uint8: _BYTE_VECTOR}[array.dtype]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector.lanes), align=1)

    return vector(array, types.intp), generate


@intrinsic
def load_first(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Up to `count` elements, then zeros. Memory past them is not touched."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted = builder.icmp_signed("<", _INTS(list(range(LANES))), _splat(builder, args[2]))
        address = _address(context, builder, signature, args, _FLOATS)
        return _call(builder, "llvm.masked.load.v16f32.p0", _FLOATS, [address, _INT(4), wanted, _FLOATS(None)])

    return _VECTOR(array, types.intp, types.int32), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector.lanes), align=1)

    return types.void(array, types.intp, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for an element's cache line. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, ir.IntType(8))
        for_reading, keep_close, is_data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, for_reading, keep_close, is_data])

    return types.void(array, types.intp), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, by halving."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rest = args[0]
        while half := rest.type.count // 2:
            lanes = list(range(2 * half))
            rest = builder.fadd(_shuffle(builder, rest, lanes[:half]), _shuffle(builder, rest, lanes[half:]))
        return builder.extract_element(rest, _INT(0))

    return types.float32(_VECTOR), generate


@intrinsic
def rough_inverse_root(_: Any, vector: Any) -> Any:
    """1/sqrt(x) within 4%, by halving the exponent. Unlike the CPUs' own estimates, it is the same on all of them."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        halved = builder.lshr(builder.bitcast(args[0], _INTS), _INTS([1] * LANES))
        return builder.bitcast(builder.sub(_INTS([0x5F37642F] * LANES), halved), _FLOATS)

    return _VECTOR(_VECTOR), generate


def lane_picker(lanes: list[int]) -> Any:
    """An operation whose result holds, in lane i, its argument's lane `lanes[i]`."""

    @intrinsic
    def pick(_: Any, vector: Any) -> Any:
        return _VECTOR(_VECTOR), lambda _, builder, __, args: _shuffle(builder, args[0], lanes)

    return pick


@intrinsic
def moved(_: Any, vector: Any, wanted: Any, old: Any, new: Any) -> Any:
    """The bytes, with `new` in each lane that holds `old` and is `wanted`."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        holds_old = builder.icmp_unsigned("==", args[0], _splat(builder, args[2], BYTES))
        moves = builder.and_(holds_old, builder.icmp_unsigned("!=", args[1], _BYTES(None)))
        return builder.select(moves, _splat(builder, args[3], BYTES), args[0])

    return _BYTE_VECTOR(_BYTE_VECTOR, _BYTE_VECTOR, types.uint8, types.uint8), generate
