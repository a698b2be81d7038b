"""A vector of signed bytes as one value in kernels, as wide as the processor that Numba compiles for allows."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fixedpoint.compiled.processor import FEATURES
from fixedpoint.compiled.simd.instructions import VectorType, emit_call, emit_load, emit_spread, emit_store, instruction

WIDTH = 64 if "+avx512vbmi" in FEATURES else 32 if "+avx2" in FEATURES else 16
CAN_LOOK_UP = WIDTH > 16

_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)
_BYTES, _WORDS = ir.VectorType(_BYTE, WIDTH), ir.VectorType(ir.IntType(16), WIDTH)
_DIGIT_BITS = 7
_HALF_WORDS = ir.VectorType(_WORDS.element, WIDTH // 2)
_vector = VectorType(_BYTES)
emit_filled = partial(emit_spread, vector=_BYTES)


def _lanewise(builder: Any, name: str, a: Any, b: Any) -> Any:
    return emit_call(builder, f"llvm.{name}.v{WIDTH}{a.type.element}", a.type, a, b)


def _shuffle(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(lanes))(lanes))


def _is_negative(builder: Any, vector: Any) -> Any:
    return builder.icmp_signed("<", vector, vector.type(None))


def exceeds(builder: Any, a: Any, b: Any) -> Any:
    """-1 where `a > b`, and 0 elsewhere."""
    return builder.sext(builder.icmp_signed(">", a, b), _BYTES)


def shifted_pairs(builder: Any, vector: Any, bits: int) -> Any:
    """Shift right as x86 does, in lanes of two bytes. The low byte of each gets bits of the high one."""
    words = builder.lshr(builder.bitcast(vector, _HALF_WORDS), emit_spread(builder, bits, _HALF_WORDS))
    return builder.bitcast(words, _BYTES)


def _least(builder: Any, vector: Any) -> Any:
    return emit_call(builder, f"llvm.vector.reduce.smin.v{WIDTH}i8", _BYTE, vector)


filled = instruction(_vector, types.int64)(emit_filled)
load = instruction(_vector, types.int64)(lambda builder, address: emit_load(builder, address, _BYTES))
store = instruction(types.none, types.int64, _vector)(emit_store)
lesser = instruction(_vector, _vector, _vector)(lambda builder, a, b: _lanewise(builder, "smin", a, b))
least_of = instruction(types.int8, _vector)(_least)


def row_loop(make_step: Callable[[Any, Any], Callable[[Any], Any]]) -> Any:
    """The function `(address, source, target, rows, length, stride)`, which passes packed rows through a step.

    `make_step(builder, address)` reads what the step needs. The step turns a vector into its results and a second
    vector, whose least byte over all the rows is returned. A row has at least `WIDTH` bytes, and its last vector
    overlaps the one before. As an instruction this loop compiles several times as fast as a function would.
    """

    def emit(builder: Any, address: Any, source: Any, target: Any, rows: Any, length: Any, stride: Any) -> Any:
        step, least = make_step(builder, address), cgutils.alloca_once_value(builder, emit_filled(builder, 127))
        last = builder.sub(length, length.type(WIDTH))

        def translate(row: Any, at: Any) -> None:
            old = builder.add(builder.add(source, builder.mul(row, length)), at)
            results, watched = step(emit_load(builder, old, _BYTES))
            emit_store(builder, builder.add(builder.add(target, builder.mul(row, stride)), at), results)
            builder.store(_lanewise(builder, "smin", builder.load(least), watched), least)

        with cgutils.for_range(builder, rows) as row:
            with cgutils.for_range_slice(builder, last.type(0), last, last.type(WIDTH)) as (at, _):
                translate(row.index, at)
            translate(row.index, last)
        return _least(builder, builder.load(least))

    return instruction(types.int8, *[types.int64] * 6)(emit)


def _table_part(builder: Any, table: Any, offset: int, count: int) -> Any:
    part = emit_load(builder, builder.add(table, table.type(offset)), ir.VectorType(_BYTE, count))
    part.set_metadata("invariant.load", builder.module.add_metadata([]))  # LLVM can then keep it in a register.
    return _shuffle(builder, part, part, [*range(count)] * (WIDTH // count))


def table_of_16(builder: Any, address: Any, offset: int) -> Callable[[Any], Any]:
    """A function that looks each byte up in the 16 at an address. An index is 0 to 15, or negative to get 0."""
    table = _table_part(builder, address, offset, 16)
    if WIDTH == 32:
        return partial(emit_call, builder, "llvm.x86.avx2.pshuf.b", _BYTES, table)

    def by_lanes(index: Any) -> Any:
        """LLVM makes one shuffle of this where the processor has one."""
        entries, low_bits = _BYTES(None), builder.and_(index, emit_filled(builder, 15))
        for lane in map(_INDEX, range(WIDTH)):
            entry = builder.extract_element(table, builder.extract_element(low_bits, lane))
            entries = builder.insert_element(entries, entry, lane)
        return builder.select(_is_negative(builder, index), _BYTES(None), entries)

    return by_lanes


def _look_up_vbmi(builder: Any, table: Any, index: Any) -> Any:
    """One permute covers 128 entries, and the index's top bit picks between two."""
    parts = [_table_part(builder, table, 64 * part, 64) for part in range(4)]
    low, high = (
        emit_call(builder, "llvm.x86.avx512.vpermi2var.qi.512", _BYTES, parts[half], index, parts[half + 1])
        for half in (0, 2)
    )
    return builder.select(_is_negative(builder, index), high, low)


def _look_up_avx2(builder: Any, table: Any, index: Any) -> Any:
    """A shuffle covers 16 entries by the low four bits. Each higher bit then halves the candidates."""
    low_bits, words = builder.and_(index, emit_filled(builder, 15)), builder.bitcast(index, _HALF_WORDS)

    def among(offset: int, bit: int) -> Any:
        if bit == 3:
            return table_of_16(builder, table, offset)(low_bits)
        on_top = builder.bitcast(builder.shl(words, emit_spread(builder, 7 - bit, _HALF_WORDS)), _BYTES)
        return builder.select(
            _is_negative(builder, on_top), among(offset + (1 << bit), bit - 1), among(offset, bit - 1)
        )

    return among(0, 7)


def _looking_up(builder: Any, table: Any) -> Callable[[Any], Any]:
    def step(x: Any) -> Any:
        entries = (_look_up_vbmi if WIDTH == 64 else _look_up_avx2)(builder, table, x)
        return entries, entries

    return step


looked_up_rows = row_loop(_looking_up)
"""The address is that of a table of 256. Call it only if `CAN_LOOK_UP`."""
copied_rows = row_loop(lambda *_: lambda x: (x, x))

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
        return builder.add(*(builder.mul(_widened(builder, x), emit_spread(builder, y, _WORDS)) for x, y in terms))
    digits = emit_spread(builder, builder.or_(a_digit, builder.shl(b_digit, b_digit.type(8))), _HALF_WORDS)
    halves = [
        emit_call(builder, _MULTIPLY_PAIRS, _HALF_WORDS, builder.bitcast(digits, _BYTES), _zipped(builder, a, b, lanes))
        for lanes in (_WORD_ORDER[: WIDTH // 2], _WORD_ORDER[WIDTH // 2 :])
    ]
    return _shuffle(builder, halves[0], halves[1], range(WIDTH))


def _saturated(builder: Any, words: Any) -> Any:
    capped = _lanewise(builder, "smin", words, emit_spread(builder, 127, _WORDS))
    narrow = builder.trunc(_lanewise(builder, "smax", capped, emit_spread(builder, -128, _WORDS)), _BYTES)
    return _shuffle(builder, narrow, narrow, map(_WORD_ORDER.index, range(WIDTH)))


def weighted_sum(low_digits: int) -> Any:
    """The function `(form, a, b)` that gives `(a * a_weight + b * b_weight + offset) / 2^shift`, saturated.

    `form` is `(a_weight, b_weight, offset, shift)`. To stay in 16-bit lanes, the sum is done as on paper: the weights
    are cut into `low_digits` digits of 7 bits and a top digit of 8. The quotient is rounded toward zero. The lowest
    digit of `offset` is not added: it is a slack that a negative sum loses from the next digit, so that a sum which
    should be whole can be kept clear of that edge on either side.

    A form that does not fit those digits gives wrong bytes. So a form is trusted only once it has given a whole table.
    """

    def emit(builder: Any, form: Any, a: Any, b: Any) -> Any:
        a_weight, b_weight, offset, shift = cgutils.unpack_tuple(builder, form)
        integer, words = shift.type, partial(emit_spread, builder, vector=_WORDS)

        def digit(number: Any, place: int) -> Any:
            rest = builder.ashr(number, integer(_DIGIT_BITS * place))
            return rest if place == low_digits else builder.and_(rest, integer((1 << _DIGIT_BITS) - 1))

        def column(place: int) -> Any:
            return _products(builder, a, b, digit(a_weight, place), digit(b_weight, place))

        total = _lanewise(builder, "sadd.sat", column(low_digits), words(digit(offset, low_digits)))
        carry = words(0)
        for place in range(low_digits):
            addend = words(0 if place == 0 else digit(offset, place))
            if place == 1:
                # The top column may have the wrong sign only near zero, where either side gives 0.
                slackened = builder.sub(addend, words(digit(offset, 0)))
                addend = builder.select(_is_negative(builder, total), slackened, addend)
            carry = builder.ashr(builder.add(builder.add(column(place), addend), carry), words(_DIGIT_BITS))
        total = _lanewise(builder, "sadd.sat", total, carry)
        top_shift = builder.and_(builder.sub(shift, integer(_DIGIT_BITS * low_digits)), integer(15))
        whole = builder.ashr(total, words(top_shift))
        return _saturated(builder, builder.add(whole, builder.lshr(total, words(15))))

    return instruction(_vector, types.UniTuple(types.int64, 4), _vector, _vector)(emit)
