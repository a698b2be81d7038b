"""Writing parts of kernels in LLVM's instructions: vectors, and raw memory. An address is an int64, unchecked."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

_BYTE, _ADDRESS = ir.IntType(8), ir.IntType(64)
_MOST_RANK = 64  # This is NumPy's limit.


class _Addresses(types.CPointer):
    pass


register_model(_Addresses)(models.PointerModel)

ADDRESSES = _Addresses(types.int64)
"""A list of contiguous arrays, of any number and ranks, as the address of each."""


@unbox(_Addresses)
def _unbox_addresses(_: Any, arrays: Any, c: Any) -> Any:
    count = c.pyapi.list_size(arrays)
    room = c.pyapi.bytes_from_string_and_size(cgutils.voidptr_t(None), c.builder.mul(count, count.type(8)))
    addresses = c.builder.bitcast(c.pyapi.bytes_as_string(room), _ADDRESS.as_pointer())
    array = c.context.make_array(types.Array(types.int8, _MOST_RANK, "C"))(c.context, c.builder)
    with cgutils.for_range(c.builder, count) as loop:
        item = c.pyapi.list_getitem(arrays, loop.index)
        c.pyapi.numba_array_adaptor(item, c.builder.bitcast(array._getpointer(), cgutils.voidptr_t))
        c.builder.store(c.builder.ptrtoint(array.data, _ADDRESS), c.builder.gep(addresses, [loop.index]))
    return NativeValue(addresses, cleanup=lambda: c.pyapi.decref(room))


class VectorType(types.Type):
    """One of LLVM's vectors, as a single value in kernels."""

    def __init__(self, vector: Any) -> None:
        super().__init__(f"Vector({vector})")
        self.vector = vector


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.vector)


def instruction(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` a function that kernels can call."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else value

        def typer(*_: Any) -> Any:
            return result(*kinds), generate

        # Numba matches a call's arguments against this signature, whose first is its own context.
        names = [f"x{index}" for index in range(1 + len(kinds))]
        vars(typer)["__signature__"] = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])
        return intrinsic(typer)

    return declare


def emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_spread(builder: Any, value: Any, vector: Any) -> Any:
    """The low bits of an integer in every lane of a vector."""
    if isinstance(value, int):
        return vector([value] * vector.count)
    first = builder.insert_element(vector(None), builder.trunc(value, vector.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def emit_load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _element(builder: Any, address: Any, index: Any) -> Any:
    """LLVM can vectorize a loop over these, as it cannot one over sums of integers."""
    return builder.gep(builder.inttoptr(address, _BYTE.as_pointer()), [index])


@instruction(types.int8, types.int64, types.int64)
def byte_at(builder: Any, address: Any, index: Any) -> Any:
    return builder.load(_element(builder, address, index))


@instruction(types.none, types.int64, types.int64, types.int8)
def set_byte(builder: Any, address: Any, index: Any, value: Any) -> None:
    builder.store(value, _element(builder, address, index))


def emit_byte(builder: Any, address: Any, index: int) -> Any:
    return builder.load(_element(builder, address, _ADDRESS(index)))


def row_spreader(longest: int) -> Any:
    """The function `(source, target, rows, length, stride, room)`, which copies short packed rows apart.

    `longest` is a power of two that no row exceeds. A row takes one move of the next power of two if it has that much
    `room`, which it may spoil. Otherwise it takes two of half that size, one from each end. Each case has its own loop.
    """

    def emit(builder: Any, source: Any, target: Any, rows: Any, length: Any, stride: Any, room: Any) -> None:
        def copy_rows(width: int, *offsets: Any) -> None:
            with cgutils.for_range(builder, rows) as row:
                for offset in offsets:
                    old = builder.add(builder.add(source, offset), builder.mul(row.index, length))
                    new = builder.add(builder.add(target, offset), builder.mul(row.index, stride))
                    emit_store(builder, new, emit_load(builder, old, ir.VectorType(_BYTE, width)))

        for width in (1 << bits for bits in range(longest.bit_length())):
            whole, half = _ADDRESS(width), _ADDRESS(width // 2)
            fits = builder.and_(builder.icmp_signed(">", length, half), builder.icmp_signed("<=", length, whole))
            with builder.if_then(fits), builder.if_else(builder.icmp_signed(">=", room, whole)) as (one, two):
                with one:
                    copy_rows(width, _ADDRESS(0))
                with two:
                    if width > 2:  # Otherwise the row is as long as the move.
                        copy_rows(width // 2, _ADDRESS(0), builder.sub(length, half))

    return instruction(types.none, *[types.int64] * 6)(emit)
