"""Arithmetic on the integers and numbers of a user's function.

Numbers take the same algorithms as everywhere. Python's integers never overflow, so where 128 bits would, the element
is left to Python. So is one whose integer does not fit the type that it is converted to.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS
from fixedpoint.compiled.compiler import admit
from fixedpoint.compiled.integers.division import machine_quotient
from fixedpoint.compiled.integers.int128 import bit_length, extended, high_word, int128, low_word
from fixedpoint.compiled.users.emitter import CAUSE, Emitter
from fixedpoint.compiled.users.values import (
    LONG_INTEGER,
    Refusal,
    Variable,
    as_variable,
    class_of,
    described,
    format_type,
    numba_type,
    worked_out,
)
from fixedpoint.formats import FixedFormat
from fixedpoint.integer import U32, Integer

COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt)
_LOGIC = (operator.and_, operator.or_, operator.xor)
_INTEGER_BITS = 126  # The sum of two such operands fits an int128.

_jitable = register_jitable(**OPTIONS)


@_jitable
def _size(a: Any) -> Any:
    return bit_length(~a if a < 0 else a)


@_jitable
def _floor_quotient(a: Any, b: Any) -> Any:
    """Python's `a // b` for a positive `b`. The processor divides 64 bits far faster than we divide 128."""
    size = ~a if a < 0 else a
    is_short = high_word(size | b) == uint64(0)
    quotient = extended(machine_quotient(low_word(size), low_word(b))) if is_short else size // b
    return ~quotient if a < 0 else quotient


_DIVISIONS = {operator.floordiv: _floor_quotient, operator.mod: _jitable(lambda a, b: a - _floor_quotient(a, b) * b)}

# Each operator on `int`s, with the condition under which 128 bits give Python's result. `None` is always.
_IS_EXACT: dict[Any, Any] = {
    **dict.fromkeys((*COMPARISONS, *_LOGIC, operator.invert)),
    **dict.fromkeys((operator.neg, abs), _jitable(lambda a: _size(a) < 127)),
    **dict.fromkeys((operator.add, operator.sub), _jitable(lambda a, b: max(_size(a), _size(b)) < 126)),
    **dict.fromkeys(_DIVISIONS, _jitable(lambda a, b: b > 0)),
    operator.mul: _jitable(lambda a, b: _size(a) + _size(b) < 127),
    operator.lshift: _jitable(lambda a, b: 0 <= b < 127 - _size(a)),
    operator.rshift: _jitable(lambda a, b: 0 <= b < 128),
}


def bits_of(value: Any) -> Any:
    if not isinstance(variable := as_variable(value), Variable):
        raise Refusal(f"{value!r} is too large for a kernel's 128 bits")
    return variable.bits


def code_of(emitter: Emitter, value: Any) -> Any:
    """A number's code, or the value of a `bool` or an `int`, as an `int`."""
    if isinstance(value, Variable):
        return Variable(int, emitter.context.cast(emitter.builder, value.bits, numba_type(value.cls), int128))
    return int(getattr(value, "_code", value))


def whole_value(emitter: Emitter, value: Any) -> Any:
    """An `int` or one of Cairo's integers, as an `int`."""
    if class_of(value) is not int and not issubclass(class_of(value), Integer):
        raise Refusal(f"it takes {described(value)} for an integer")
    return code_of(emitter, value)


def on_ints(emitter: Emitter, symbol: Any, *operands: Any) -> Any:
    """One of Python's operators on `int`s and `bool`s."""
    with suppress(Refusal):
        return worked_out(symbol, *operands)
    if symbol not in _IS_EXACT:
        raise Refusal(f"it applies {symbol.__name__} to an int")
    if symbol in COMPARISONS and not all(isinstance(as_variable(operand), Variable) for operand in operands):
        # Beside a constant past 128 bits, every variable compares as 0 does.
        return symbol(*(0 if isinstance(operand, Variable) else operand for operand in operands))
    arguments = [(int128, bits_of(code_of(emitter, operand))) for operand in operands]
    if _IS_EXACT[symbol]:
        emitter.require(Variable(bool, emitter.native(_IS_EXACT[symbol], types.boolean, *arguments)))
    cls = bool if symbol in COMPARISONS else int
    result = Variable(cls, emitter.native(_DIVISIONS.get(symbol, symbol), numba_type(cls), *arguments))
    if symbol in _LOGIC and all(class_of(operand) is bool for operand in operands):
        return on_ints(emitter, operator.ne, result, 0)  # Between two `bool`s, these give a `bool`.
    return result


def require_within(emitter: Emitter, value: Any, low: int, high: int) -> None:
    emitter.require(on_ints(emitter, operator.ge, value, low))
    emitter.require(on_ints(emitter, operator.le, value, high))


def of_code(emitter: Emitter, cls: Any, code: Any) -> Variable:
    width = format_type(cls).width
    require_within(emitter, code, max(cls.format.low, -1 << width - 1), min(cls.format.high, (1 << width - 1) - 1))
    return Variable(cls, emitter.builder.trunc(bits_of(code), ir.IntType(width)))


def from_int(emitter: Emitter, cls: Any, value: Any) -> Variable:
    code = whole_value(emitter, value)
    if not issubclass(cls, Integer):
        raw = on_ints(emitter, operator.lshift, code, cls.format.fraction_bits)
        # The code of a negative number is one less than its raw value, which leaves -1 for negative zero.
        code = on_ints(emitter, operator.sub, raw, on_ints(emitter, operator.lt, raw, 0))
    return of_code(emitter, cls, code)


def exactly(emitter: Emitter, cls: Any, value: Any) -> Any:
    if class_of(value) is cls:
        return value
    if class_of(value) is int or (issubclass(class_of(value), Integer) and not issubclass(cls, Integer)):
        return from_int(emitter, cls, value)
    raise Refusal(f"it mixes {cls.__name__} and {described(value)}")


def _checked_sign(sign: Any) -> Any:
    if class_of(sign) is not bool:
        raise Refusal(f"it takes {described(sign)} for a sign")
    return sign


def _from_magnitude(emitter: Emitter, cls: Any, mag: Any, sign: Any) -> Variable:
    size = whole_value(emitter, mag)
    emitter.require(on_ints(emitter, operator.ge, size, 0))
    # A sign that is set inverts every bit of the magnitude.
    code = emitter.builder.xor(bits_of(size), emitter.builder.sext(bits_of(_checked_sign(sign)), LONG_INTEGER))
    return of_code(emitter, cls, Variable(int, code))


def _new_unscaled(emitter: Emitter, cls: Any, mag: Any, sign: Any) -> Variable:
    whole = _from_magnitude(emitter, cls, mag, False)
    return _run(emitter, FixedFormat.from_whole, cls, whole, _checked_sign(sign))


CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "Scalar._of": of_code,
    "Integer.__new__": from_int,
    "Integer.exactly": exactly,
    "Fixed.__new__": _from_magnitude,
    "Fixed.exactly": exactly,
    "Fixed.from_int": from_int,
    "Fixed.new_unscaled": _new_unscaled,
}
"""These stand in for the methods that make a number, and take the same arguments after the emitter."""


def compare(emitter: Emitter, symbol: Any, cls: Any, *operands: Any) -> Any:
    """An `int` is already a code of Cairo's integers, even where it lies outside their range."""
    if not (issubclass(cls, Integer) and int in map(class_of, operands)):
        operands = tuple(exactly(emitter, cls, operand) for operand in operands)
    return on_ints(emitter, symbol, *(code_of(emitter, operand) for operand in operands))


def on_numbers(emitter: Emitter, method: Any, cls: Any, *operands: Any) -> Variable:
    """A method of `cls` that `scalar.unary` or its like has made from an algorithm."""
    if hasattr(method, "takes_exponent"):
        if class_of(operands[0]) is not cls:
            raise Refusal(f"it raises or shifts an int by {cls.__name__}")
        numbers = [operands[0], from_int(emitter, U32, operands[1])]
    else:
        numbers = [exactly(emitter, cls, operand) for operand in operands]
    if issubclass(cls, Integer) and cls.format.high.bit_length() > _INTEGER_BITS:
        for number in numbers:
            require_within(emitter, code_of(emitter, number), -1 << _INTEGER_BITS, (1 << _INTEGER_BITS) - 1)
    return _run(emitter, method.algorithm, cls, *numbers)


def _run(emitter: Emitter, algorithm: Any, cls: Any, *operands: Any) -> Variable:
    """The element fails if the algorithm notes any trouble."""
    builder, f = emitter.builder, format_type(cls)
    admit(algorithm, class_of(cls.format))
    trouble = cgutils.alloca_once_value(builder, CAUSE(0))
    arguments = [(numba_type(class_of(operand)), bits_of(operand)) for operand in operands]
    code = emitter.native(algorithm, f.integer, (f, trouble), *arguments)
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, builder.load(trouble))):
        emitter.fail(builder.load(trouble))
    return Variable(cls, code)
