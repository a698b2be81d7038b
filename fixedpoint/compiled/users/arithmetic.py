"""The steps that a user's function is made of. Each gives its result and a cause, which is 0 unless it failed.

Numbers take the same algorithms as everywhere. Python's integers never overflow, so where a machine's would, the cause
is `UNDECIDED` and Python runs that element.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import int64, types
from numba.extending import overload, register_jitable

from fixedpoint.compiled import OPTIONS, UNDECIDED
from fixedpoint.compiled.compiler import admit
from fixedpoint.compiled.integers.format_type import note_trouble, trouble_of, watcher
from fixedpoint.compiled.integers.int128 import bit_length, extended, int128, low_word
from fixedpoint.compiled.users.values import NumberType, code_of, is_cairo_integer, number_maker
from fixedpoint.formats import FixedFormat, IntegerFormat, with_sign

_step = register_jitable(**OPTIONS)

COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt)
_RANGE_BITS = 61
LONGEST_RANGE = 1 << _RANGE_BITS
_INTEGER_BITS = 126  # The sum of two such operands fits an int128.


@_step
def _as_int128(value: Any) -> Any:
    return extended(value)


@_step
def _as_int64(value: Any) -> Any:
    return int64(low_word(value))


def _value_of(whole: Any) -> Any:
    """An `int` or one of Cairo's integers, as an int128."""


@overload(_value_of, jit_options=OPTIONS, strict=False)
def _(whole: Any) -> Any:
    return (lambda whole: code_of(whole)) if is_cairo_integer(whole) else (lambda whole: extended(whole))


def _code_in(f: Any, operand: Any) -> Any:
    """The code of a number, or of an integer that converts exactly."""


@overload(_code_in, jit_options=OPTIONS, strict=False)
def _(f: Any, operand: Any) -> Any:
    is_same = isinstance(operand, NumberType) and operand.compiled == f
    if isinstance(f.format, IntegerFormat):
        bits, is_signed = min(f.format.high.bit_length(), _INTEGER_BITS), f.format.low < 0
        if not is_same or bits == _INTEGER_BITS:
            return lambda f, operand: _within(f, _value_of(operand), bits, is_signed)
    if is_same:
        return lambda f, operand: code_of(operand)
    whole_bits = min(f.format.magnitude_bits, f.width - 1) - f.format.fraction_bits
    sized = _as_int128 if f.width == 128 else _as_int64

    def converted(f: Any, operand: Any) -> Any:
        value = _value_of(operand)
        note_trouble(f, abs(value) >> whole_bits != 0, UNDECIDED)
        return with_sign(sized(abs(value)) << f.fraction_bits, value < 0)

    return converted


@_step
def _within(f: Any, value: Any, bits: Any, is_signed: Any) -> Any:
    """An integer that has at most these bits beside its sign. Any other is left to Python."""
    fits = (~value if is_signed and value < 0 else value) >> bits == 0
    note_trouble(f, not fits, UNDECIDED)
    return value if fits else extended(0)


@cache
def on_numbers(algorithm: Callable[..., Any], kind: NumberType, count: int, *, takes_exponent: bool = False) -> Any:
    """An algorithm or a comparison, on `count` operands."""
    watch, number = watcher(kind.compiled), number_maker(kind)
    for function in (with_sign, *(() if algorithm in COMPARISONS else (algorithm,))):
        admit(function, type(kind.format))

    def unary(a: Any) -> Any:
        f = watch()
        return number(algorithm(f, _code_in(f, a))), trouble_of(f)

    def binary(a: Any, b: Any) -> Any:
        f = watch()
        return number(algorithm(f, _code_in(f, a), _code_in(f, b))), trouble_of(f)

    def power(a: Any, b: Any) -> Any:
        f = watch()
        exponent = _within(f, _value_of(b), 32, False)
        return number(algorithm(f, _code_in(f, a), exponent)), trouble_of(f)

    def comparison(a: Any, b: Any) -> Any:
        f = watch()
        return algorithm(_code_in(f, a), _code_in(f, b)), trouble_of(f)

    if takes_exponent:
        return _step(power)
    return _step(comparison if algorithm in COMPARISONS else unary if count == 1 else binary)


def same_code(f: FixedFormat, a: int) -> int:
    return a


@cache
def from_integer(kind: NumberType, *, is_whole: bool) -> Any:
    """`T(mag, sign)`, or with `is_whole` `T.new_unscaled(mag, sign)`."""
    watch, number, width = watcher(kind.compiled), number_maker(kind), kind.compiled.width
    bits, sized = min(kind.format.high.bit_length(), width - 1), _as_int128 if width == 128 else _as_int64
    for function in (with_sign, _from_whole):
        admit(function, type(kind.format))

    def make(whole: Any, sign: Any) -> Any:
        f, mag = watch(), _value_of(whole)
        note_trouble(f, mag >> bits != 0, UNDECIDED)
        return number(_from_whole(f, sized(mag), sign) if is_whole else with_sign(sized(mag), sign)), trouble_of(f)

    return _step(make)


def _from_whole(f: FixedFormat, whole: int, negative: bool) -> int:
    return f.from_whole(whole, negative)


@cache
def from_code(kind: NumberType) -> Any:
    """`T._of(code)`, for a code of the type."""
    number, sized = number_maker(kind), _as_int128 if kind.compiled.width == 128 else _as_int64
    return _step(lambda code: (number(sized(code)), 0))


@_step
def _size(a: Any) -> Any:
    # Not `magnitude`: Numba may be in the middle of compiling that for the user, and would take this for recursion.
    return bit_length(~a if a < 0 else a)


# For int128 operands: whether the operation gives what Python's does.
_IS_EXACT: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys((operator.add, operator.sub), lambda a, b: max(_size(a), _size(b)) < 126),
    **dict.fromkeys((operator.and_, operator.or_, operator.xor, *COMPARISONS), lambda a, b: True),
    **dict.fromkeys((operator.floordiv, operator.mod), lambda a, b: a >= 0 and b > 0),
    operator.mul: lambda a, b: _size(a) + _size(b) < 127,
    operator.lshift: lambda a, b: 0 <= b < 127 - _size(a),
    operator.rshift: lambda a, b: 0 <= b < 128,
}


@cache
def on_integers(function: Any, result: Any) -> Any:
    """An operator on Python's integers. `result` is int128 where an operand is, and else int64 or bool."""
    if function not in _IS_EXACT:
        return None
    is_exact = _step(_IS_EXACT[function])

    def in_128_bits(a: Any, b: Any) -> Any:
        exact = is_exact(extended(a), extended(b))
        return function(extended(a), extended(b) if exact else extended(1)), 0 if exact else UNDECIDED

    def in_64_bits(a: Any, b: Any) -> Any:
        value, cause = wide(a, b)
        return _as_int64(value), cause if _as_int64(value) == value else UNDECIDED

    def dividing(a: Any, b: Any) -> Any:
        return function(int64(a), int64(b) if b > 0 else 1), 0 if b > 0 else UNDECIDED

    wide = _step(in_128_bits)
    if result != types.int64:
        return wide
    return _step(dividing if function in (operator.floordiv, operator.mod) else in_64_bits)


@_step
def checked_range(first: Any, end: Any, stride: Any) -> Any:
    """Numba works out the length of a range in 64 bits."""
    start, stop, step = _value_of(first), _value_of(end), _value_of(stride)
    fits = max(_size(start), _size(stop), _size(step)) <= _RANGE_BITS and step != 0
    return range(_as_int64(start), _as_int64(stop), _as_int64(step) if fits else 1), 0 if fits else UNDECIDED


@_step
def checked_index(index: Any) -> Any:
    return 0, 0 if _size(code_of(index)) < 64 else UNDECIDED


@overload(operator.getitem, jit_options=OPTIONS, strict=False)
def _(items: Any, index: Any) -> Any:
    """A tuple's item, at one of Cairo's integers that has passed `checked_index`."""
    if isinstance(items, types.BaseTuple) and is_cairo_integer(index):
        return lambda items, index: items[_as_int64(code_of(index))]
    return None


def integer_result(function: Any, kinds: tuple[Any, ...]) -> Any:
    return types.boolean if function in COMPARISONS else int128 if int128 in kinds else types.int64
