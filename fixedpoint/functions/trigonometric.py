"""The circular functions and their inverses, after `math/trig.cairo`.

Each has two forms: by a table, which is the `_fast` one, and by a series. The format says which the bare name means.
"""

from fixedpoint.formats import FixedFormat, magnitude, with_sign
from fixedpoint.formats.primitives import offset_in_slot, require, shift_divide
from fixedpoint.formats.tables import Slots
from fixedpoint.functions.exponential import polynomial, sqrt

_SINE_TERMS = 8


def _interpolate(f: FixedFormat, table: Slots, x: int, may_precede_start: bool) -> int:
    """Linear interpolation. The table's step is rounded, so the slot found for `x` can start after `x`."""
    # This is `x // table.step`, but in a form that is vectorized when compiled.
    slot = min(shift_divide(f, x, table.step) >> f.fraction_bits, len(table.starts) - 1)
    start, low = table.starts[slot], table.lows[slot]
    offset = f.sub(x, start) if may_precede_start else offset_in_slot(f, x, start)
    return f.add(f.mul(f.div(offset, table.step), table.highs[slot] - low), low)


def sine_series(f: FixedFormat, x: int) -> int:
    square, total = f.mul(x, x), f.one
    for n in range(2 * _SINE_TERMS, 0, -2):
        total = f.sub(f.one, f.div(f.mul(square, total), f.from_whole(n * (n + 1), False)))
    return f.mul(x, total)


def _sin(f: FixedFormat, a: int, by_table: bool) -> int:
    turn = magnitude(a) % f.constants.two_pi
    half_turns = (turn >= f.pi) + (turn >= 2 * f.pi)  # `two_pi` may be one more than twice `pi`
    x = turn - half_turns * f.pi
    if by_table:
        x = f.pi - x if x >= f.constants.half_pi else x
        mag = magnitude(_interpolate(f, f.sine_table, x, f.sine_repaired))
    else:
        mag = magnitude(sine_series(f, x))
    return with_sign(mag, (a < 0) != (half_turns == 1) and mag != 0)


def _cos(f: FixedFormat, a: int, by_table: bool) -> int:
    return _sin(f, f.sub(f.constants.half_pi, a), by_table)


def _tan(f: FixedFormat, a: int, by_table: bool) -> int:
    sine, cosine = _sin(f, a, by_table), _cos(f, a, by_table)
    require(f, cosine != 0, "tan undefined", "the cosine is zero")
    return f.div(sine, cosine)


def _atan(f: FixedFormat, a: int, by_table: bool) -> int:
    """The argument comes down to 0.7 or less by a reciprocal and by a turn of 30 degrees."""
    constants = f.constants
    inverted = magnitude(a) > f.one
    x = f.div(f.one, magnitude(a)) if inverted else magnitude(a)
    turned = x > constants.seven_tenths
    if turned:
        x = f.div(x - constants.tan_sixth_pi, f.one + f.mul(x, constants.tan_sixth_pi))
    angle = _interpolate(f, f.atan_table, x, False) if by_table else polynomial(f, constants.atan_polynomial, x)
    if turned:
        angle = f.add(angle, constants.sixth_pi)
    if inverted:
        angle = f.sub(angle, constants.half_pi)
    return with_sign(magnitude(angle), a < 0)


def _root_of_one_minus_square(f: FixedFormat, a: int) -> int:
    return sqrt(f, f.sub(f.one, f.mul(a, a)))


def _asin(f: FixedFormat, a: int, by_table: bool) -> int:
    require(f, magnitude(a) <= f.one or not f.checks_asin_range, "out of range", "the magnitude is above 1")
    if magnitude(a) == f.one:
        return with_sign(f.constants.half_pi, a < 0)
    return _atan(f, f.div(a, _root_of_one_minus_square(f, a)), by_table)


def _acos(f: FixedFormat, a: int, by_table: bool) -> int:
    angle = _asin(f, _root_of_one_minus_square(f, a), by_table)
    return f.sub(f.pi, angle) if a < 0 else angle


def sin(f: FixedFormat, a: int) -> int:
    return _sin(f, a, f.always_by_table)


def sin_fast(f: FixedFormat, a: int) -> int:
    return _sin(f, a, True)


def cos(f: FixedFormat, a: int) -> int:
    return _cos(f, a, f.always_by_table)


def cos_fast(f: FixedFormat, a: int) -> int:
    return _cos(f, a, True)


def tan(f: FixedFormat, a: int) -> int:
    return _tan(f, a, f.always_by_table)


def tan_fast(f: FixedFormat, a: int) -> int:
    return _tan(f, a, True)


def asin(f: FixedFormat, a: int) -> int:
    return _asin(f, a, f.always_by_table)


def asin_fast(f: FixedFormat, a: int) -> int:
    return _asin(f, a, True)


def acos(f: FixedFormat, a: int) -> int:
    return _acos(f, a, f.always_by_table)


def acos_fast(f: FixedFormat, a: int) -> int:
    return _acos(f, a, True)


def atan(f: FixedFormat, a: int) -> int:
    return _atan(f, a, f.always_by_table)


def atan_fast(f: FixedFormat, a: int) -> int:
    return _atan(f, a, True)
