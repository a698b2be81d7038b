"""Faults in the four operations: rounding, the sign of zero, overflow, and another type's scale."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import (
    NEGATIVE_ZERO,
    FixedFormat,
    Format,
    IntegerFormat,
    Stored,
    computable,
    magnitude,
    with_sign,
)
from fixedpoint.formats.catalogue import FP8X23, FP16X16, FP32X32
from fixedpoint.formats.primitives import require
from vectors.faults.alterations import Arguments, Changes, map_codes, without_negative_zero
from vectors.faults.fault import Fault, RealOperator

Rounding: TypeAlias = Callable[[int, int], int]
"""A way to round a ratio of signed integers, whose denominator is positive."""

MULTIPLICATIONS = ("fp.mul", "tensor.mul")
DIVISIONS = ("fp.div", "tensor.div")
SUMS = ("fp.add", "fp.sub", "tensor.add", "tensor.sub")
MATRIX_PRODUCTS = ("tensor.matmul", "nn.gemm", "nn.linear")
_ALL_FOUR = (*SUMS, *MULTIPLICATIONS, *DIVISIONS)
_COMPARISONS = ("fp.eq", "fp.ne", "fp.lt", "fp.le", "fp.gt", "fp.ge")
_DIVIDING = (*DIVISIONS, "tensor.quantize_linear", "tensor.qlinear_concat")
_UNCHECKED_LIMIT = 1 << 1024  # Without any, a whole power could fill the memory.
_ON_INTEGERS = ("tensor.add", "tensor.sub", "tensor.mul", *MATRIX_PRODUCTS)
_SCALED_FIELDS = ("fraction_bits", "one", "constants", "pi", "largest_log2", "sine_table", "atan_table", "erf_table")


def truncate(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator) if numerator < 0 else numerator // denominator


def floor(numerator: int, denominator: int) -> int:
    return numerator // denominator


def half_up(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


def half_away(numerator: int, denominator: int) -> int:
    return -half_up(-numerator, denominator) if numerator < 0 else half_up(numerator, denominator)


def half_even(numerator: int, denominator: int) -> int:
    nearest, rest = divmod(2 * numerator + denominator, 2 * denominator)
    return nearest if rest else nearest & ~1


def _rounding(f: FixedFormat, products: Rounding, quotients: Rounding, fit: Callable[[int], int] = int) -> Changes:
    """`mul` and `div` that round as given. `fit` may bring a magnitude into range before it is checked."""

    def ratio(how: Rounding, numerator: int, denominator: int, negative: bool) -> int:
        mag = fit(abs(how(-numerator if negative else numerator, denominator)))
        require(f, mag <= f.max_magnitude, f.result_overflow)
        return with_sign(mag, negative)

    def div(a: int, b: int) -> int:
        return ratio(quotients, magnitude(a) * f.one, magnitude(b), a ^ b < 0) if magnitude(b) else f.div(a, b)

    return {"mul": lambda a, b: ratio(products, magnitude(a) * magnitude(b), f.one, a ^ b < 0), "div": div}


def _never_overflowing(f: FixedFormat, fit: Callable[[int], int]) -> Changes:
    return _rounding(f, truncate, truncate, fit) | {
        "add": lambda a, b: with_sign(fit(magnitude(a) + magnitude(b)), a < 0) if a ^ b >= 0 else f.add(a, b),
        "from_whole": lambda whole, negative: with_sign(fit(whole * f.one), negative),
    }


def _fitted_integers(fit: Callable[[int], int]) -> Changes:
    return {"add": lambda a, b: fit(a + b), "sub": lambda a, b: fit(a - b), "mul": lambda a, b: fit(a * b)}


def _unbounded() -> Changes:
    return {"storage": np.dtype(object), "high": _UNCHECKED_LIMIT, "low": ~_UNCHECKED_LIMIT}


def _with_positive_zeros(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    return without_negative_zero(call(without_negative_zero(arguments, f)), f)


@Fault((*MULTIPLICATIONS, *DIVISIONS, "fp.round"), everywhere=True).wrapping
def LosesNegativeZero(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """A result of negative zero comes out as zero."""
    return without_negative_zero(call(arguments), f)


@Fault((*MULTIPLICATIONS, *DIVISIONS, *MATRIX_PRODUCTS, "fp.exp"), everywhere=True).altering
def RoundsToNearest(f: FixedFormat) -> Changes:
    """Products and quotients round to nearest, where Orion truncates."""
    return _rounding(f, half_away, half_away)


@Fault((*MULTIPLICATIONS, *DIVISIONS, *MATRIX_PRODUCTS), everywhere=True).altering
def Floors(f: FixedFormat) -> Changes:
    """Products and quotients are floored, as by Python's `>>` and `//`, where Orion truncates toward zero."""
    return _rounding(f, floor, floor)


@Fault(MULTIPLICATIONS, everywhere=True).altering
def FloorsProducts(f: FixedFormat) -> Changes:
    """Products alone are floored, as by an arithmetic shift, where Orion truncates toward zero."""
    return _rounding(f, floor, truncate)


@Fault(MULTIPLICATIONS, everywhere=True).altering
def RoundsProducts(f: FixedFormat) -> Changes:
    """Products alone round to nearest, by adding a half before the shift, where Orion truncates."""
    return _rounding(f, half_up, truncate)


@Fault((*MULTIPLICATIONS, *DIVISIONS), everywhere=True).altering
def RoundsToEven(f: FixedFormat) -> Changes:
    """Products and quotients round to nearest with ties to even, where Orion truncates."""
    return _rounding(f, half_even, half_even)


@Fault(
    (*MULTIPLICATIONS, *_COMPARISONS, "fp.sqrt", "fp.is_nan"),
    everywhere=True,
    lenient=True,
    wrapper=_with_positive_zeros,
).altering
def HasNoNegativeZero(f: FixedFormat) -> Changes:
    """Negative zero is read and computed as zero, as in two's complement."""
    return {
        "mul": lambda a, b: f.code_of_raw(f.raw_value(f.mul(a, b))),
        "div": lambda a, b: f.code_of_raw(f.raw_value(f.div(a, b))),
    }


@Fault((*_ALL_FOUR, "tensor.matmul"), everywhere=True, lenient=True).altering
def Saturates(f: FixedFormat) -> Changes:
    """A magnitude that overflows saturates, where Orion panics."""
    return _never_overflowing(f, lambda mag: min(mag, f.max_magnitude))


@Fault((*_ALL_FOUR, "tensor.matmul"), everywhere=True, lenient=True).altering
def Wraps(f: FixedFormat) -> Changes:
    """A magnitude that overflows wraps around, where Orion panics."""
    return _never_overflowing(f, lambda mag: mag & f.max_magnitude)


@Fault((*_ALL_FOUR, "tensor.matmul"), everywhere=True, lenient=True).altering
def HasNoRangeChecks(f: FixedFormat) -> Changes:
    """There are no range checks: a magnitude grows past its type, where Orion panics."""
    return _unbounded() | {"max_magnitude": _UNCHECKED_LIMIT}


@Fault(_ALL_FOUR, everywhere=True).altering
def OverflowsOneEarly(f: FixedFormat) -> Changes:
    """The bound on a magnitude is off by one, so the largest counts as an overflow."""
    return {"max_magnitude": f.max_magnitude - 1}


@Fault(_ALL_FOUR, everywhere=True).altering
def SignTakesABit(f: FixedFormat) -> Changes:
    """A magnitude overflows at half its range, as in a signed integer. Orion keeps the sign apart."""
    return {"max_magnitude": f.max_magnitude >> 1}


@Fault(SUMS, everywhere=True).altering
def CancelsToNegativeZero(f: FixedFormat) -> Changes:
    """Equal and opposite magnitudes keep the sign of the first, where Orion gives positive zero."""
    return {"add": lambda a, b: NEGATIVE_ZERO if a < 0 and a == ~b else f.add(a, b)}


@Fault(["fp.neg"], everywhere=True).altering
def NegatesZero(f: FixedFormat) -> Changes:
    """Negation flips the sign of zero, which Orion leaves alone."""
    return {"neg": lambda a: ~a}


@Fault(_DIVIDING, everywhere=True).altering
def MultipliesByReciprocal(f: FixedFormat) -> Changes:
    """A quotient is the product with a truncated reciprocal."""
    return {"div": lambda a, b: f.mul(a, f.div(f.one, b))}


@Fault(_DIVIDING, everywhere=True, lenient=True).altering
def DividesByZero(f: FixedFormat) -> Changes:
    """A zero divisor gives zero, where Orion panics."""
    return {"div": lambda a, b: f.div(a, b) if magnitude(b) else 0}


@Fault(["tensor.div"], where=lambda op, f: f.low < 0).altering
def FloorsIntegerQuotients(f: IntegerFormat) -> Changes:
    """An integer quotient is floored, as by Python's `//`, where Orion truncates toward zero."""

    def div(a: int, b: int) -> int:
        f.div(a, b)  # This raises its panics.
        return a // b

    return {"div": div}


@Fault(_ON_INTEGERS, lenient=True).altering
def WrapsIntegers(f: IntegerFormat) -> Changes:
    """An integer that overflows wraps around, where Cairo panics."""
    return _fitted_integers(lambda value: (value - f.low) % (f.high - f.low + 1) + f.low)


@Fault(_ON_INTEGERS, lenient=True).altering
def SaturatesIntegers(f: IntegerFormat) -> Changes:
    """An integer that overflows saturates, where Cairo panics."""
    return _fitted_integers(lambda value: max(f.low, min(value, f.high)))


@Fault(_ON_INTEGERS, lenient=True).altering
def HasNoIntegerRangeChecks(f: IntegerFormat) -> Changes:
    """There are no range checks: an integer grows past its type, where Cairo panics."""
    return _unbounded()


def _can_be_mistaken(f: Format, other: FixedFormat) -> bool:
    return isinstance(f, FixedFormat) and f.fraction_bits != other.fraction_bits < f.magnitude_bits


def _computing_as(other: FixedFormat) -> Fault:
    def changes(f: FixedFormat) -> Changes:
        return {name: getattr(other, name) for name in _SCALED_FIELDS} if _can_be_mistaken(f, other) else {}

    changes.__doc__ = f"Raw values are read and computed at {other.number.__name__}'s scale, 2^{other.fraction_bits}."
    operators = (*MULTIPLICATIONS, *DIVISIONS, "tensor.matmul", "tensor.dequantize_linear")
    return Fault(operators, everywhere=True).altering(changes)


def _answering_as(other: FixedFormat) -> Fault:
    def wrapper(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
        gain = other.fraction_bits - f.fraction_bits

        def rescaled(codes: Stored) -> Stored:
            flat = computable(codes).ravel()
            mags = np.where(flat < 0, ~flat, flat)
            if int(mags.max(initial=0)) << max(gain, 0) > f.max_magnitude:
                raise CairoPanic(f.result_overflow)
            mags = mags.astype(object) << gain if gain > 0 else mags >> -gain
            return np.reshape(np.where(flat < 0, ~mags, mags), codes.shape)

        return map_codes(call(arguments), f, rescaled)

    wrapper.__doc__ = f"The right value comes out at {other.number.__name__}'s scale, 2^{other.fraction_bits}."
    fault = Fault((*SUMS, *MULTIPLICATIONS), everywhere=True, where=lambda op, f: _can_be_mistaken(f, other))
    return fault.wrapping(wrapper)


ComputesAsFP16x16, ComputesAsFP8x23, ComputesAsFP32x32 = map(_computing_as, (FP16X16, FP8X23, FP32X32))
AnswersAsFP16x16, AnswersAsFP8x23, AnswersAsFP32x32 = map(_answering_as, (FP16X16, FP8X23, FP32X32))
