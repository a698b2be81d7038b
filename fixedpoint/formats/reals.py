"""Converting between real numbers and codes, and between formats. Nothing else in this package touches a float."""

import numbers
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from math import trunc
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedpoint.formats.base import Format
from fixedpoint.formats.fixed import NEGATIVE_ZERO, FixedFormat, magnitude, with_sign
from fixedpoint.formats.storage import LONG, Codes, Stored, holds_python_ints, is_long

Rounding: TypeAlias = Literal["truncate", "nearest"]

_BLOCK = 1 << 15  # This many are converted at a time, so that the passes over them stay in the cache.
_SIGN_SHIFT = np.array(63, np.int8)  # NumPy would convert a bare integer in every call.
_EXACT_IN_FLOAT64 = np.float64(2**53)  # every integer below this is a float64
_MAX_DECIMAL_EXPONENT = 1000  # far past every format; expanding a larger power of ten could take minutes
_MAX_DECIMAL_LENGTH = 10_000


def is_nearest(rounding: Rounding) -> bool:
    if rounding not in ("truncate", "nearest"):
        raise ValueError(f"rounding is 'truncate' or 'nearest', not {rounding!r}")
    return rounding == "nearest"


def _does_not_fit(f: FixedFormat, value: object) -> ValueError:
    limit = f.magnitude_bits - f.fraction_bits
    # Python refuses to write out an integer of thousands of digits.
    shown = "the value" if isinstance(value, int | Fraction) and abs(value.numerator) >> 200 else f"{value!s:.60}"
    return ValueError(f"{shown} does not fit {f.name}, which holds finite magnitudes below 2^{limit}")


def exact_real(value: Any) -> Fraction | float:
    """A real number of any library as one of Python's own, with no rounding."""
    if isinstance(value, float | int | Fraction):
        return value
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, np.longdouble) and np.isfinite(value):
        return Fraction(*value.as_integer_ratio())
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"expected a real number, got {type(value).__name__}")


def code_of_real(f: FixedFormat, value: Fraction | float | Decimal, rounding: Rounding) -> int:
    """Round toward zero, or to nearest with ties to even. The result is never negative zero."""
    nearest = is_nearest(rounding)
    try:
        numerator, denominator = value.as_integer_ratio()
    except (OverflowError, ValueError):
        raise _does_not_fit(f, value) from None
    mag, rest = divmod(abs(numerator) << f.fraction_bits, denominator)
    if nearest and 2 * rest + (mag & 1) > denominator:
        mag += 1
    if mag > f.max_magnitude:
        raise _does_not_fit(f, value)
    return with_sign(mag, numerator < 0 < mag)


def code_of_decimal(f: FixedFormat, text: str, rounding: Rounding) -> int:
    """Read a decimal exactly. Only a written `-0` gives negative zero."""
    if len(text) > _MAX_DECIMAL_LENGTH:
        raise ValueError(f"a decimal has at most {_MAX_DECIMAL_LENGTH:,} characters")
    try:
        value = Decimal(text)
    except InvalidOperation:
        raise ValueError(f"{text[:60]!r} is not a decimal number") from None
    if value.is_zero():
        return NEGATIVE_ZERO if value.is_signed() else 0
    if value.adjusted() > _MAX_DECIMAL_EXPONENT:
        raise _does_not_fit(f, text)
    return code_of_real(f, 0 if value.adjusted() < -_MAX_DECIMAL_EXPONENT else value, rounding)


def exact_decimal(f: FixedFormat, code: int) -> str:
    whole, fraction = divmod(magnitude(code), f.one)
    digits = f"{fraction * 5**f.fraction_bits:0{f.fraction_bits}d}".rstrip("0")
    size = f"{whole}.{digits}" if digits else str(whole)
    return f"-{size}" if code < 0 else size


def round_decimal(f: FixedFormat, code: int, places: int) -> Fraction:
    """Round to decimal places, with halves away from zero."""
    # Beyond these bounds more places change nothing, and fewer give zero.
    unit = Fraction(10) ** -min(max(places, -f.magnitude_bits), f.fraction_bits)
    size = trunc(Fraction(magnitude(code), f.one) / unit + Fraction(1, 2)) * unit
    return -size if code < 0 else size


def codes_of_floats(f: FixedFormat, values: ArrayLike, rounding: Rounding) -> Stored:
    """`code_of_real` for a whole array."""
    nearest = is_nearest(rounding)
    array = np.asarray(values)
    if _needs_exact_reading(values, array):
        exact = np.array(values, object)
        return f.pack([code_of_real(f, exact_real(value), rounding) for value in exact.flat]).reshape(exact.shape)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"expected real numbers, got an array of {array.dtype}")
    if not (flat := array.ravel()).size:
        return f.pack([]).reshape(array.shape)
    codes = None if f.exceeds_machine else _machine_codes(f, flat, nearest)
    codes = _long_codes(f, flat, nearest) if codes is None else codes
    if codes is None:
        codes = f.pack([code_of_real(f, value, rounding) for value in flat.tolist()])
    return codes.reshape(array.shape)


def _needs_exact_reading(values: ArrayLike, array: NDArray[Any]) -> bool:
    """Whether a float64 may not hold every value. NumPy rounds a large integer in a list that has other numbers too."""
    if array.dtype.kind != "f" or array.itemsize > 8:
        return array.dtype.kind in "Of"
    return not isinstance(values, np.ndarray) and bool(np.abs(array).max(initial=0) >= _EXACT_IN_FLOAT64)


def _machine_codes(f: FixedFormat, flat: NDArray[Any], nearest: bool) -> Codes | None:
    """The codes as int64, or `None` if one does not fit that or the format."""
    # Below this bound, scaling is exact and the rounded result fits.
    scale = float(f.one)
    bound = min((2.0 ** min(f.magnitude_bits, 63) - (0.5 if nearest else 0)) / scale, _EXACT_IN_FLOAT64)
    codes, real = np.empty(flat.size, np.int64), np.float32 if flat.dtype == np.float32 else np.float64
    for start in range(0, flat.size, _BLOCK):
        block: NDArray[Any] = flat[start : start + _BLOCK].astype(real, copy=False)
        if not (largest := max(-block.item(block.argmin()), block.item(block.argmax()))) < bound:
            return None
        scaled = np.rint(block * scale) if nearest else block * scale
        raw = scaled.astype(np.int32 if largest * scale < 2**30 else np.int64)  # AVX2 converts only to 32 bits.
        raw += raw >> _SIGN_SHIFT  # A negative raw value's code is one less.
        codes[start : start + _BLOCK] = raw
    return codes


def _long_codes(f: FixedFormat, flat: NDArray[Any], nearest: bool) -> Stored | None:
    """The codes in 128 bits each, or `None` if one does not fit that or the format."""
    bound = 2.0 ** (min(f.magnitude_bits, 127) - f.fraction_bits)
    if f.magnitude_bits < 64 or (flat.dtype.kind != "f" and not np.abs(flat.astype(float)).max() < _EXACT_IN_FLOAT64):
        return None
    codes = np.empty(flat.size, LONG)
    for start in range(0, flat.size, length := _BLOCK // 2):
        block, out = flat[start : start + length].astype(np.float64, copy=False), codes[start : start + length]
        if not (-bound < block[block.argmin()] and block[block.argmax()] < bound):
            return None
        high = block if f.fraction_bits == 64 else block * 2.0 ** (f.fraction_bits - 64)
        # The low word is taken from -2^63 to below 2^63, since NumPy is slow to make a uint64 of a float.
        low = np.rint(high)
        np.subtract(high, low, low)
        low[low == 0.5] = -0.5
        low *= 2.0**64
        if nearest:  # This never carries: a float with bits below the last raw unit has none in the high word.
            np.rint(low, low)
        # In each word, a negative value's code is one less than the truncated value.
        signs = (block < -0.5 / f.one if nearest else block <= -1 / f.one).astype(np.int64)
        np.subtract(high.astype(np.int64), signs, out["high"])
        np.subtract(low.astype(np.int64), signs, out["low"].view(np.int64))
    return codes


def floats_of_codes(f: FixedFormat, codes: Stored) -> NDArray[np.float64]:
    """The nearest float64 to each value. Negative zero becomes -0.0."""
    negative: Any = (codes["high"] if is_long(codes) else codes) < 0
    floats = _long_magnitudes(codes) if is_long(codes) else np.where(negative, ~codes, codes).astype(np.float64)
    floats *= np.where(negative, -1 / f.one, 1 / f.one)
    return floats


def _long_magnitudes(codes: Stored) -> NDArray[np.float64]:
    """Rounded just once: the leading 63 or 64 bits are converted, with their last bit set if any below them is."""
    flat = codes.ravel()
    signs = (flat["high"] >> 63).view(np.uint64)
    high, low = flat["high"].view(np.uint64) ^ signs, flat["low"] ^ signs
    dropped = np.frexp(high.view(np.int64))[1]
    right, left = dropped.astype(np.uint64), (64 - dropped).astype(np.uint64)
    floats: NDArray[np.float64] = np.ldexp(high << left | low >> right | (low << left != 0), dropped)
    return floats.reshape(codes.shape)


def rescaled(raw: Codes, source: Format, target: Format, rounding: Rounding) -> Codes:
    """Flat raw values of one type as those of another, rounded as by `from_float`. They may lie outside its range."""
    nearest, gained = is_nearest(rounding), _fraction_bits(target) - _fraction_bits(source)
    if not holds_python_ints(raw):
        bits = max(int(raw.max(initial=0)), -int(raw.min(initial=0))).bit_length()
        raw = raw.astype(np.int64 if max(bits + max(gained, 0), -gained) < 62 else object)
    if gained >= 0:
        return raw << gained
    sizes: Codes = abs(raw)
    if nearest:  # a tie rises only from an odd value
        sizes += (1 << -gained - 1) - 1 + (sizes >> -gained & 1)
    return np.where(raw < 0, -(sizes >> -gained), sizes >> -gained)


def _fraction_bits(f: Format) -> int:
    return f.fraction_bits if isinstance(f, FixedFormat) else 0
