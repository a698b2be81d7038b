"""Division by multiplying. Unlike the processor's own, it can be vectorized, and can go past 64 bits."""

import operator
from typing import Any

from numba import int64, uint64
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic, overload, register_jitable

from fixedpoint.compiled import OPTIONS
from fixedpoint.compiled.integers.int128 import bit_length, extended, high_word, int128

_LOW_HALF = uint64(0xFFFFFFFF)
_DIGIT_BITS = 21
_LONG_DIGIT_BITS = 28


@intrinsic
def machine_quotient(_: Any, a: Any, b: Any) -> Any:
    """The unsigned `a // max(b, 1)`. Unlike Numba's it has no branch, so LLVM can take it out of a loop."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        a, b = values
        return builder.udiv(a, builder.select(builder.icmp_unsigned("==", b, b.type(0)), b.type(1), b))

    return uint64(uint64, uint64), generate


@register_jitable(**OPTIONS)
def _reciprocal(divisor: Any) -> Any:
    """At most 2^94 / divisor, and within 2^-28 of it, for a divisor whose highest bit is bit 62."""
    top = divisor >> uint64(31) & _LOW_HALF
    # The line 48/17 - 32/17 x is within 1/17 of 1/x. Each of Newton's steps squares the error, and lands below.
    estimate = uint64((48 << 31) // 17) - (top * uint64((16 << 32) // 17) >> uint64(32))
    for _ in range(3):
        estimate &= _LOW_HALF
        estimate = estimate * (~(top * estimate) >> uint64(32)) >> uint64(31)
    return (estimate - uint64(2)) & _LOW_HALF  # the 2 covers the bits of the divisor below `top`


@register_jitable(**OPTIONS)
def _next_digit(divisor: Any, inverse: Any, remainder: Any, quotient: Any, pending_bits: Any) -> Any:
    width = min(pending_bits, _DIGIT_BITS)
    digit = (remainder >> uint64(32)) * inverse >> uint64(62 - width) & _LOW_HALF
    # Both terms wrap, and their difference is still exact.
    remainder = (remainder << uint64(width)) - digit * divisor
    return remainder, (quotient << uint64(width)) + digit, pending_bits - width


@register_jitable(**OPTIONS)
def shifted_quotient(a: Any, b: Any, shift: Any, bits: Any) -> Any:
    """`(a << shift) // b` for magnitudes below 2^63, and whether the quotient needs more than `bits`.

    This is long division in digits of 21 bits. A digit may come out one too low, which the next one makes up for.
    """
    a_room, b_room = leading_zeros(uint64(a | 1)) - uint64(1), leading_zeros(uint64(b | 1)) - uint64(1)
    remainder, divisor = uint64(a) << a_room, uint64(b) << b_room
    inverse = _reciprocal(divisor)
    exponent = shift + int64(b_room) - int64(a_room)
    # Written out, because LLVM would not unroll a loop here and so would not vectorize the one around it.
    state = _next_digit(divisor, inverse, remainder, uint64(0), max(exponent, 0))
    state = _next_digit(divisor, inverse, *state)
    remainder, quotient, _ = _next_digit(divisor, inverse, *state) if bits > 2 * _DIGIT_BITS else state
    quotient = uint64(0) if exponent < 0 else quotient + uint64(remainder >= divisor)
    return quotient, (exponent > bits) | (quotient >> uint64(bits) != 0)


@register_jitable(**OPTIONS)
def long_shifted_quotient(a: Any, b: Any, shift: Any) -> Any:
    """`(a << shift) // b` for int128 values that are not negative: its low 128 bits, and whether it has more.

    It is `shifted_quotient` with digits of 28 bits, and with only as many of them as the quotient has.
    """
    a_room, b_room = 127 - bit_length(a | 1), 127 - bit_length(b | 1)
    remainder, divisor = a << a_room, max(b, 1) << b_room
    exponent = shift + b_room - a_room
    if exponent < 0 or exponent > 128:
        return extended(0), exponent > 128
    inverse = ~uint64(0) // ((high_word(divisor) >> uint64(31)) + uint64(1))
    has_more = (exponent == 128) & (remainder >= divisor)
    quotient = extended(0)
    while exponent:
        width = min(exponent, _LONG_DIGIT_BITS) & 31  # the mask shows LLVM that the shifts are short
        digit = (high_word(remainder) >> uint64(33)) * inverse >> uint64(62 - width)
        remainder = (remainder << width) - digit * divisor
        quotient = (quotient << width) + digit
        exponent -= width
    return quotient + (remainder - divisor >= 0), has_more


@overload(operator.floordiv, jit_options=OPTIONS, strict=False)
def _floor_divide(a: Any, b: Any) -> Any:
    """Divide two values, neither of which is negative."""
    return (lambda a, b: long_shifted_quotient(extended(a), extended(b), 0)[0]) if int128 in (a, b) else None


@overload(operator.mod, jit_options=OPTIONS, strict=False)
def _remainder(a: Any, b: Any) -> Any:
    return (lambda a, b: a - a // b * b) if int128 in (a, b) else None
