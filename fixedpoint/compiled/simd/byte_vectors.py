"""A vector of signed bytes as one value in kernels, as wide as the processor that Numba compiles for allows."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from fixedpoint.compiled.processor import FEATURES
from fixedpoint.compiled.simd.addresses import emit_load, emit_store, instruction

WIDTH = 64 if "+avx512vbmi" in FEATURES else 32 if "+avx2" in FEATURES else 16
CAN_LOOK_UP = WIDTH > 16

_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)
_BYTES, _WORDS = ir.VectorType(_BYTE, WIDTH), ir.VectorType(ir.IntType(16), WIDTH)
_HALF_WORDS = ir.VectorType(_WORDS.element, WIDTH // 2)


class _VectorType(types.Type):
    pass


_vector = _VectorType("Bytes")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, _BYTES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _lanewise(builder: Any, name: str, a: Any, b: Any) -> Any:
    return _call(builder, f"llvm.{name}.v{WIDTH}{a.type.element}", a.type, a, b)


def _shuffle(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(lanes))(lanes))


def _filled(builder: Any, value: Any, kind: Any = _BYTES) -> Any:
    """The low bits of an integer in every lane."""
    if isinstance(value, int):
        return kind([value] * kind.count)
    first = builder.insert_element(kind(None), builder.trunc(value, kind.element), _INDEX(0))
    return _shuffle(builder, first, first, [0] * kind.count)


def _is_negative(builder: Any, vector: Any) -> Any:
    return builder.icmp_signed("<", vector, vector.type(None))


filled = instruction(_vector, types.int64)(_filled)
load = instruction(_vector, types.int64)(lambda builder, address: emit_load(builder, address, _BYTES))
store = instruction(types.none, types.int64, _vector)(emit_store)
wrapping_add = instruction(_vector, _vector, _vector)(ir.IRBuilder.add)
lesser = instruction(_vector, _vector, _vector)(lambda builder, a, b: _lanewise(builder, "smin", a, b))
lesser_unsigned = instruction(_vector, _vector, _vector)(lambda builder, a, b: _lanewise(builder, "umin", a, b))


@instruction(_vector, _vector, _vector)
def exceeds(builder: Any, a: Any, b: Any) -> Any:
    """-1 where `a > b`, and 0 elsewhere."""
    return builder.sext(builder.icmp_signed(">", a, b), _BYTES)


@instruction(types.uint8, _vector)
def least_unsigned(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.vector.reduce.umin.v{WIDTH}i8", _BYTE, vector)


def _table_part(builder: Any, table: Any, offset: int, count: int) -> Any:
    part = emit_load(builder, builder.add(table, table.type(offset)), ir.VectorType(_BYTE, count))
    part.set_metadata("invariant.load", builder.module.add_metadata([]))  # lets LLVM keep it in a register
    return _shuffle(builder, part, part, [*range(count)] * (WIDTH // count))


def _look_up_vbmi(builder: Any, table: Any, index: Any) -> Any:
    """One permute covers 128 entries, and the index's top bit picks between two."""
    parts = [_table_part(builder, table, 64 * part, 64) for part in range(4)]
    low, high = (
        _call(builder, "llvm.x86.avx512.vpermi2var.qi.512", _BYTES, parts[half], index, parts[half + 1])
        for half in (0, 2)
    )
    return builder.select(_is_negative(builder, index), high, low)


def _look_up_avx2(builder: Any, table: Any, index: Any) -> Any:
    """A shuffle covers 16 entries by the low four bits. Each higher bit then halves the candidates."""
    low_bits, words = builder.and_(index, _filled(builder, 15)), builder.bitcast(index, _HALF_WORDS)

    def among(offset: int, bit: int) -> Any:
        if bit == 3:
            return _call(builder, "llvm.x86.avx2.pshuf.b", _BYTES, _table_part(builder, table, offset, 16), low_bits)
        on_top = builder.bitcast(builder.shl(words, _filled(builder, 7 - bit, _HALF_WORDS)), _BYTES)
        return builder.select(
            _is_negative(builder, on_top), among(offset + (1 << bit), bit - 1), among(offset, bit - 1)
        )

    return among(0, 7)


look_up = instruction(_vector, types.int64, _vector)(_look_up_vbmi if WIDTH == 64 else _look_up_avx2)
"""Each byte's entry in the table of 256 at an address. Call it only if `CAN_LOOK_UP`."""

_MULTIPLY_PAIRS = {32: "llvm.x86.avx2.pmadd.ub.sw", 64: "llvm.x86.avx512.pmaddubs.w.512"}.get(WIDTH)
# x86 widens bytes within each 16, so words come in this order. Undoing that once, when they narrow again, is free.
_WORD_ORDER = sorted(range(WIDTH), key=lambda lane: lane & 8)


def _zipped(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return _shuffle(builder, a, b, (lane + other for lane in lanes for other in (0, WIDTH)))


def _widened(builder: Any, vector: Any) -> Any:
    """With a plain `sext`, LLVM's code for SSE2 makes each vector wait for the one before."""
    signs = builder.sext(_is_negative(builder, vector), _BYTES)
    return builder.bitcast(_zipped(builder, vector, signs, _WORD_ORDER), _WORDS)


def _products(builder: Any, a: Any, b: Any, a_digit: Any, b_digit: Any) -> Any:
    """`a * a_digit + b * b_digit` in words. The digits are unsigned bytes."""
    if _MULTIPLY_PAIRS is None:
        terms = ((a, a_digit), (b, b_digit))
        return builder.add(*(builder.mul(_widened(builder, x), _filled(builder, y, _WORDS)) for x, y in terms))
    digits = _filled(builder, builder.or_(a_digit, builder.shl(b_digit, b_digit.type(8))), _HALF_WORDS)
    halves = [
        _call(builder, _MULTIPLY_PAIRS, _HALF_WORDS, builder.bitcast(digits, _BYTES), _zipped(builder, a, b, lanes))
        for lanes in (_WORD_ORDER[: WIDTH // 2], _WORD_ORDER[WIDTH // 2 :])
    ]
    return _shuffle(builder, halves[0], halves[1], range(WIDTH))


def _saturated(builder: Any, words: Any) -> Any:
    capped = _lanewise(builder, "smin", words, _filled(builder, 127, _WORDS))
    narrow = builder.trunc(_lanewise(builder, "smax", capped, _filled(builder, -128, _WORDS)), _BYTES)
    return _shuffle(builder, narrow, narrow, map(_WORD_ORDER.index, range(WIDTH)))


def weighted_sum(low_digits: int, bits: int, *, toward_zero: bool) -> Any:
    """The function `(form, a, b)` that gives `(a * a_weight + b * b_weight + offset) / 2^shift`, saturated.

    `form` is `(a_weight, b_weight, offset, shift)`. To stay in 16-bit lanes, the sum is done as on paper: the weights
    are cut into `low_digits` digits of `bits` bits and a top digit of 8. The quotient is rounded down, or with
    `toward_zero` up where it is negative. Then the lowest digit of `offset` is not added: it is a slack that a negative
    sum loses from the next digit, so that a sum which should be whole can be kept clear of that edge on either side.

    A form that does not fit those digits gives wrong bytes. So a form is trusted only once it has given a whole table.
    """

    def emit(builder: Any, form: Any, a: Any, b: Any) -> Any:
        a_weight, b_weight, offset, shift = cgutils.unpack_tuple(builder, form)
        integer, words = shift.type, partial(_filled, builder, kind=_WORDS)

        def digit(number: Any, place: int) -> Any:
            rest = builder.ashr(number, integer(bits * place))
            return rest if place == low_digits else builder.and_(rest, integer((1 << bits) - 1))

        def column(place: int) -> Any:
            return _products(builder, a, b, digit(a_weight, place), digit(b_weight, place))

        total = _lanewise(builder, "sadd.sat", column(low_digits), words(digit(offset, low_digits)))
        carry = words(0)
        for place in range(low_digits):
            addend = words(0 if toward_zero and place == 0 else digit(offset, place))
            if toward_zero and place == 1:
                # The top column may have the wrong sign only near zero, where either side gives 0.
                slackened = builder.sub(addend, words(digit(offset, 0)))
                addend = builder.select(_is_negative(builder, total), slackened, addend)
            carry = builder.ashr(builder.add(builder.add(column(place), addend), carry), words(bits))
        total = _lanewise(builder, "sadd.sat", total, carry)
        top_shift = builder.and_(builder.sub(shift, integer(bits * low_digits)), integer(15))
        whole = builder.ashr(total, words(top_shift))
        return _saturated(builder, builder.add(whole, builder.lshr(total, words(15))) if toward_zero else whole)

    return instruction(_vector, types.UniTuple(types.int64, 4), _vector, _vector)(emit)
