"""The primitives in 64 bits, each under the name of the plain one that it replaces.

Each function here is given its arguments' types and returns the code to compile. That code notes any trouble and goes
on with a harmless value. A magnitude from 2^63 counts as trouble, whatever the format.
Sums and products are unsigned, because LLVM assumes that signed ones never wrap.
"""

from typing import Any

from numba import int64, types, uint64
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, UNDECIDED, cause_of
from fixedpoint.compiled.integers.division import machine_quotient, shifted_quotient
from fixedpoint.compiled.integers.format_type import note_trouble
from fixedpoint.compiled.processor import FEATURES
from fixedpoint.formats import I64
from fixedpoint.panics import DIVISION_BY_ZERO

_LOW_HALF = uint64(0xFFFFFFFF)
_HALF_BITS = uint64(32)
_BEFORE_SLOT, _ZERO_DIVISOR = cause_of("before its slot"), cause_of(DIVISION_BY_ZERO)


def _limit(f: Any, name: str) -> tuple[Any, int]:
    """The largest magnitude, and the cause of going past it."""
    largest = f.format.max_magnitude
    return uint64(min(largest, I64.high)), cause_of(name) if largest <= I64.high else UNDECIDED


@register_jitable(**OPTIONS)
def _unless(f: Any, trouble: Any, cause: Any, value: Any) -> Any:
    note_trouble(f, trouble, cause)
    return 0 if trouble else int64(value)


@register_jitable(**OPTIONS)
def _within(f: Any, trouble: Any, cause: Any, value: Any, largest: Any) -> Any:
    """`_unless` for a product. A mask costs less than a choice, and the next step need not wait for the check."""
    note_trouble(f, trouble, cause)
    return int64(value & largest)


@register_jitable(**OPTIONS)
def half_products(a: Any, b: Any) -> Any:
    """`a * b` as its parts at 2^64, 2^32 and 1. Four 32-bit products can be vectorized, and one of 128 bits cannot."""
    a_high, a_low, b_high, b_low = a >> _HALF_BITS, a & _LOW_HALF, b >> _HALF_BITS, b & _LOW_HALF
    return a_high * b_high, a_high * b_low + a_low * b_high, a_low * b_low


def require(f: Any, condition: Any, message: Any, *_: Any) -> Any:
    cause = cause_of(message.literal_value) if isinstance(message, types.StringLiteral) else UNDECIDED
    return lambda f, condition, message, step="": note_trouble(f, not condition, cause)


def add_magnitudes(f: Any, *_: Any) -> Any:
    largest, cause = _limit(f, "sum")

    def add(f: Any, a: Any, b: Any) -> Any:
        total = uint64(a) + uint64(b)
        return _unless(f, total > largest, cause, total)

    return add


def offset_in_slot(f: Any, *_: Any) -> Any:
    def offset(f: Any, x: Any, start: Any) -> Any:
        note_trouble(f, x < start, _BEFORE_SLOT)
        return max(x - start, 0)

    return offset


def scale_whole(f: Any, *_: Any) -> Any:
    (largest, cause), shift = _limit(f, "scaling"), uint64(f.format.fraction_bits)
    return lambda f, whole: _unless(f, uint64(whole) > largest >> shift, cause, uint64(whole) << shift)


def multiply_shift(f: Any, *_: Any) -> Any:
    (largest, cause), shift = _limit(f, "result"), uint64(f.format.fraction_bits)
    high_shift, middle_shift = uint64(64) - shift, _HALF_BITS - shift

    def narrow(f: Any, a: Any, b: Any) -> Any:
        product = half_products(uint64(a), uint64(b))[2] >> shift
        return _within(f, product > largest, cause, product, largest)

    def wide(f: Any, a: Any, b: Any) -> Any:
        high, middle, low = half_products(uint64(a), uint64(b))
        upper = (high << high_shift) + (middle << middle_shift)
        product = upper + (low >> shift)
        spilled = (high > largest >> high_shift) | (middle > largest >> middle_shift)
        return _within(f, spilled | ((upper | product) > largest), cause, product, largest)

    return narrow if f.format.magnitude_bits <= 32 else wide


def shift_divide(f: Any, *_: Any) -> Any:
    (largest, cause), shift = _limit(f, "result"), f.format.fraction_bits
    bits, always_fits = int(largest).bit_length(), f.format.magnitude_bits + shift <= 64
    # Multiplying by a reciprocal beats the processor's divider only with AVX-512's eight lanes.
    by_hardware = "+avx512cd" not in FEATURES

    def divide(f: Any, a: Any, b: Any) -> Any:
        note_trouble(f, b == 0, _ZERO_DIVISOR)
        if by_hardware and (always_fits or a >> (64 - shift) == 0):
            quotient = machine_quotient(uint64(a) << uint64(shift), b)
            return _unless(f, quotient > largest, cause, quotient)
        quotient, too_large = shifted_quotient(a, b, shift, bits)
        return _unless(f, too_large, cause, quotient)

    def by_one_inverse(f: Any, a: Any, b: Any) -> Any:
        """LLVM takes this division out of the loop. With 32 more bits of fraction, the product is at most one low."""
        note_trouble(f, b == 0, _ZERO_DIVISOR)
        dividend, divisor = uint64(a) & _LOW_HALF, uint64(b) & _LOW_HALF
        inverse = machine_quotient(1 << shift + 32, divisor)
        quotient = dividend * (inverse >> _HALF_BITS) + (dividend * (inverse & _LOW_HALF) >> _HALF_BITS)
        quotient += uint64((dividend << uint64(shift)) - (quotient & _LOW_HALF) * divisor >= divisor)
        return _unless(f, quotient > largest, cause, quotient)

    return by_one_inverse if f.has_one_divisor and f.format.magnitude_bits <= 32 and shift < 31 else divide


@register_jitable(**OPTIONS)
def _root_digits(pending: Any, digits: Any) -> Any:
    """The square root of the top `2 * digits` bits, and its remainder. Nothing branches, so it can be vectorized."""
    root = remainder = 0
    for _ in range(digits):
        remainder = remainder << 2 | int64(pending >> uint64(62))
        pending <<= uint64(2)
        trial = root << 2 | 1
        root = root << 1 | (remainder >= trial)
        remainder -= trial if remainder >= trial else 0
    return root, remainder


def scaled_root(f: Any, *_: Any) -> Any:
    shift = f.format.fraction_bits
    digits = (f.format.magnitude_bits + shift + 1) // 2

    def narrow(f: Any, a: Any) -> Any:
        return _root_digits(uint64(a) << uint64(64 - 2 * digits + shift), digits)[0]

    def wide(f: Any, a: Any) -> Any:
        # An even shift makes the radicand `top * 2^32`. One step of Zimmermann's method then doubles 24 digits to 48.
        normalize = int64(leading_zeros(uint64(a | 1)))
        normalize -= (normalize - shift) & 1
        top = uint64(a) << uint64(normalize)
        high, remainder = _root_digits(top, 24)
        dividend, divisor = remainder << 24 | (int64(top) & 0xFFFF) << 8, max(2 * high, 1)
        low = int64(uint64(dividend) // uint64(divisor))
        too_high = (dividend - low * divisor) << 24 < low * low
        return ((high << 24) + low - too_high) >> ((normalize + 32 - shift) >> 1)

    return narrow if digits <= 24 else wide  # LLVM does not unroll, and so does not vectorize, many more digits


def highest_bit(f: Any, *_: Any) -> Any:
    return lambda f, a: 63 - int64(leading_zeros(uint64(a)))


def fit_integer(f: Any, *_: Any) -> Any:
    return lambda f, value, operation: _unless(f, (value < f.low) | (value > f.high), UNDECIDED, value)


def multiply_integers(f: Any, *_: Any) -> Any:
    def multiply(f: Any, a: Any, b: Any) -> Any:
        product = int64(uint64(a) * uint64(b))
        return _unless(f, (product < f.low) | (product > f.high), UNDECIDED, product)

    return multiply
