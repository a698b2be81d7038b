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
from numba.extending import intrinsic, lower_builtin, type_callable

from fixedpoint.compiled.simd.instructions import VectorType, emit_call, emit_spread, instruction

LANES = 16

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_INT64, LANES)
_lanes = VectorType(_VECTOR)


def _define(symbol: Any, emit: Callable[..., Any]) -> None:
    """An `overload` would be compiled as a function of its own, which takes far longer."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            x if kind == _lanes else emit_spread(builder, context.cast(builder, x, kind, types.int64), _VECTOR)
            for x, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *values)

    type_callable(symbol)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for kinds in ((_lanes, _lanes), (_lanes, types.Integer), (types.Integer, _lanes)):
        lower_builtin(symbol, *kinds)(lower)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), getattr(ir.IRBuilder, _name))
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(operator.lt, lambda builder, a, b: builder.sext(builder.icmp_signed("<", a, b), _VECTOR))

spread = instruction(_lanes, types.int64)(lambda builder, value: emit_spread(builder, value, _VECTOR))


@instruction(types.int64, _lanes)
def add_across(builder: Any, values: Any) -> Any:
    return emit_call(builder, f"llvm.vector.reduce.add.v{LANES}i64", _INT64, values)


def _place(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """The type of the matrix's elements side by side, their address, their alignment, and a mask of `count` lanes."""
    first = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, matrix), [row, column]
    )
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), LANES)
    mask = builder.icmp_signed("<", _VECTOR(list(range(LANES))), emit_spread(builder, count, _VECTOR))
    return vector, builder.bitcast(first, vector.as_pointer()), _INT32(kind.dtype.bitwidth // 8), mask


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Up to `count` neighbours in a row of a C-contiguous matrix. The other lanes are zero."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector, *place = _place(context, builder, matrix, *arguments)
        loaded = emit_call(builder, f"llvm.masked.load.v{LANES}{vector.element}.p0", vector, *place, vector(None))
        return (builder.sext if matrix.dtype.signed else builder.zext)(loaded, _VECTOR)

    return _lanes(matrix, types.int64, types.int64, types.int64), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, count: Any, values: Any) -> Any:
    """The reverse of `load`, for a matrix of int64."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        _, *place = _place(context, builder, matrix, *arguments[:-1])
        emit_call(builder, f"llvm.masked.store.v{LANES}i64.p0", ir.VoidType(), arguments[-1], *place)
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
