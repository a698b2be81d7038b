"""Sixteen 64-bit integers as one value, which LLVM keeps in whatever vector registers the machine has.

Numba vectorizes only an innermost loop, so by itself it cannot hold a row of sums in registers.
Lanes take `+ - * & | ^ << >>` as unsigned integers do. `<` is signed, and gives all ones where it holds.
An integer operand stands for that integer in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_INT64, LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define(symbol: Any, emit: Callable[..., Any]) -> None:
    """An `overload` would be compiled as a function of its own, which takes far longer."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        values = [x if kind == _lanes else context.cast(builder, x, kind, types.int64) for x, kind in pairs]
        return emit(builder, *(_spread(builder, value) for value in values))

    type_callable(symbol)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Integer), (types.Integer, _LanesType)):
        lower_builtin(symbol, *kinds)(lower)


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(operator.lt, lambda builder, a, b: builder.sext(builder.icmp_signed("<", a, b), _VECTOR))


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """An integer in every lane."""
    return _lanes(types.int64), lambda context, builder, _, arguments: _spread(builder, arguments[0])


@intrinsic
def add_across(_: Any, values: Any) -> Any:
    """The sum of the lanes."""
    name = f"llvm.vector.reduce.add.v{LANES}i64"
    return types.int64(_lanes), lambda context, builder, _, arguments: _call(builder, name, _INT64, *arguments)


def _place(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """The type of the matrix's elements side by side, their address, their alignment, and a mask of `count` lanes."""
    first = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, matrix), [row, column]
    )
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), LANES)
    mask = builder.icmp_signed("<", _VECTOR(list(range(LANES))), _spread(builder, count))
    return vector, builder.bitcast(first, vector.as_pointer()), _INT32(kind.dtype.bitwidth // 8), mask


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Up to `count` neighbours in a row of a C-contiguous matrix. The other lanes are zero."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector, *place = _place(context, builder, matrix, *arguments)
        loaded = _call(builder, f"llvm.masked.load.v{LANES}{vector.element}.p0", vector, *place, vector(None))
        return (builder.sext if matrix.dtype.signed else builder.zext)(loaded, _VECTOR)

    return _lanes(matrix, types.int64, types.int64, types.int64), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, count: Any, values: Any) -> Any:
    """The reverse of `load`, for a matrix of int64."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        _, *place = _place(context, builder, matrix, *arguments[:-1])
        _call(builder, f"llvm.masked.store.v{LANES}i64.p0", ir.VoidType(), arguments[-1], *place)
        return context.get_dummy_value()

    return types.none(matrix, types.int64, types.int64, types.int64, _lanes), generate


@intrinsic(prefer_literal=True)
def reserve(_: Any, rows: Any, columns: Any) -> Any:
    """A matrix of constant size on the stack. Its width is a multiple of `LANES`."""
    kind, height, width = types.int64[:, ::1], rows.literal_value, columns.literal_value

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        room = builder.bitcast(cgutils.alloca_once(builder, _VECTOR, height * width // LANES), _INT64.as_pointer())
        matrix = context.make_array(kind)(context, builder)
        shape, strides = [_INT64(height), _INT64(width)], [_INT64(8 * width), _INT64(8)]
        context.populate_array(matrix, data=room, shape=shape, strides=strides, itemsize=8, meminfo=None)
        return matrix._getvalue()

    return kind(rows, columns), generate
