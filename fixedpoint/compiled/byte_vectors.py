"""Vector instructions on raw addresses, chosen for the processor that Numba compiles for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fixedpoint.compiled.processor import FEATURES

WIDTH = 64 if "+avx512vbmi" in FEATURES else 32 if "+avx2" in FEATURES else 16
"""The bytes that `translate` takes at once."""

_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)


def _vector(width: int) -> Any:
    return ir.VectorType(_BYTE, width)


def _filled(width: int, value: int) -> Any:
    return ir.Constant(_vector(width), [value] * width)


def _load(builder: Any, address: Any, width: int, offset: Any = 0) -> Any:
    address = builder.add(address, address.type(offset) if isinstance(offset, int) else offset)
    return builder.load(builder.inttoptr(address, _vector(width).as_pointer()), align=1)


def _load_table(builder: Any, table: Any, width: int, offset: Any) -> Any:
    part = _load(builder, table, width, offset)
    part.set_metadata("invariant.load", builder.module.add_metadata([]))  # lets LLVM keep it in a register
    return part


def _store(builder: Any, value: Any, address: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _look_up_vbmi(builder: Any, table: Any, index: Any) -> Any:
    """One permute covers 128 entries, and the index's top bit picks between two."""
    parts = [_load_table(builder, table, 64, 64 * part) for part in range(4)]
    low, high = (
        _call(builder, "llvm.x86.avx512.vpermi2var.qi.512", index.type, parts[half], index, parts[half + 1])
        for half in (0, 2)
    )
    return builder.select(builder.icmp_signed("<", index, _filled(64, 0)), high, low)


def _look_up_avx2(builder: Any, table: Any, index: Any) -> Any:
    """A shuffle covers 16 entries by the low four bits. Each higher bit then halves the candidates."""
    low_bits = builder.and_(index, _filled(32, 15))
    words = builder.bitcast(index, ir.VectorType(ir.IntType(16), 16))

    def among(offset: int, bit: int) -> Any:
        if bit == 3:
            part = _shuffle(builder, _load_table(builder, table, 16, offset), [*range(16)] * 2)
            return _call(builder, "llvm.x86.avx2.pshuf.b", index.type, part, low_bits)
        on_top = builder.bitcast(builder.shl(words, ir.Constant(words.type, [7 - bit] * 16)), index.type)
        is_set = builder.icmp_signed("<", on_top, _filled(32, 0))
        return builder.select(is_set, among(offset + (1 << bit), bit - 1), among(offset, bit - 1))

    return among(0, 7)


def _look_up_anywhere(builder: Any, table: Any, source: Any, width: int) -> Any:
    result = _filled(width, 0)
    for lane in range(width):
        index = builder.extract_element(_load(builder, source, 1, lane), _INDEX(0))
        entry = _load_table(builder, table, 1, builder.zext(index, table.type))
        result = builder.insert_element(result, builder.extract_element(entry, _INDEX(0)), _INDEX(lane))
    return result


@intrinsic(prefer_literal=True)
def translate(_: Any, width: Any, table: Any, source: Any, target: Any, poison: Any) -> Any:
    """Pass `width` bytes, 1 or `WIDTH`, through a table of 256. The result is not 0 if any became `poison`."""
    count = width.literal_value

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        _, table, source, target, poison = arguments
        if count >= 32:
            result = (_look_up_vbmi if count == 64 else _look_up_avx2)(builder, table, _load(builder, source, count))
        else:
            result = _look_up_anywhere(builder, table, source, count)
        _store(builder, result, target)
        poisons = builder.insert_element(_filled(count, 0), builder.trunc(poison, _BYTE), _INDEX(0))
        hits = builder.icmp_unsigned("==", result, _shuffle(builder, poisons, [0] * count))
        return builder.zext(builder.bitcast(hits, ir.IntType(count)), ir.IntType(64))

    return types.int64(width, *[types.int64] * 4), generate


@intrinsic(prefer_literal=True)
def move(_: Any, width: Any, source: Any, target: Any) -> Any:
    """Copy a fixed number of bytes."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        _store(builder, _load(builder, arguments[1], width.literal_value), arguments[2])
        return context.get_dummy_value()

    return types.none(width, types.int64, types.int64), generate


@intrinsic(prefer_literal=True)
def stack_bytes(_: Any, count: Any) -> Any:
    """The address of scratch space that lasts until the calling function returns."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(_BYTE, count.literal_value)
            space.align = 64
        return builder.ptrtoint(space, ir.IntType(64))

    return types.int64(count), generate


@intrinsic
def weighted_sum(_: Any, a: Any, b: Any, form: Any) -> Any:
    """`(a * a_weight + b * b_weight + offset) / 2^shift`, grown by `slack`, truncated and saturated to i8.

    It is written here to stay in 32-bit lanes, where Numba would widen each step to 64.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        a_weight, b_weight, total, slack, shift = cgutils.unpack_tuple(builder, arguments[2])
        for value, weight in ((arguments[0], a_weight), (arguments[1], b_weight)):
            total = builder.add(total, builder.mul(builder.sext(value, _INDEX), weight))
        toward_zero = builder.sub(builder.shl(_INDEX(1), shift), builder.add(slack, _INDEX(1)))
        bias = builder.select(builder.icmp_signed("<", total, _INDEX(0)), toward_zero, slack)
        whole = builder.ashr(builder.add(total, bias), shift)
        capped = _call(builder, "llvm.smin.i32", _INDEX, whole, _INDEX(127))
        return builder.trunc(_call(builder, "llvm.smax.i32", _INDEX, capped, _INDEX(-128)), _BYTE)

    return types.int8(types.int8, types.int8, form), generate
