"""The door between real numbers and codes. Nothing else in this package touches a float."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from math import trunc
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedpoint.fixed_format import NEGATIVE_ZERO, FixedFormat, magnitude, with_sign
from fixedpoint.formats import Codes

Rounding: TypeAlias = Literal["truncate", "nearest"]

_BLOCK = 1 << 15  # elements converted at a time, so that the passes over them stay in the cache
_MAX_DECIMAL_EXPONENT = 1000  # far past every format; expanding a larger power of ten could take minutes
_MAX_DECIMAL_LENGTH = 10_000


def _is_nearest(rounding: Rounding) -> bool:
    if rounding not in ("truncate", "nearest"):
        raise ValueError(f"rounding is 'truncate' or 'nearest', not {rounding!r}")
    return rounding == "nearest"


def _does_not_fit(f: FixedFormat, value: object) -> ValueError:
    limit = f.magnitude_bits - f.fraction_bits
    return ValueError(f"{value!s:.60} does not fit {f.name}, which holds finite magnitudes below 2^{limit}")


def code_of_real(f: FixedFormat, value: Fraction | float | Decimal, rounding: Rounding) -> int:
    """Round toward zero, or to nearest with ties to even. The result is never negative zero."""
    to_integer: Callable[[Fraction], int] = round if _is_nearest(rounding) else trunc
    try:
        exact = Fraction(value)
    except (OverflowError, ValueError):
        raise _does_not_fit(f, value) from None
    raw = to_integer(exact * f.one)
    if abs(raw) > f.max_magnitude:
        raise _does_not_fit(f, value)
    return with_sign(abs(raw), raw < 0)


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
    return f"{'-' if code < 0 else ''}{whole}{'.' if digits else ''}{digits}"


def round_decimal(f: FixedFormat, code: int, places: int) -> Fraction:
    """Round to decimal places, with halves away from zero."""
    # Beyond these bounds more places change nothing, and fewer give zero.
    unit = Fraction(10) ** -min(max(places, -f.magnitude_bits), f.fraction_bits)
    size = trunc(Fraction(magnitude(code), f.one) / unit + Fraction(1, 2)) * unit
    return -size if code < 0 else size


def codes_of_floats(f: FixedFormat, values: ArrayLike, rounding: Rounding) -> Codes:
    """`code_of_real` for a whole array."""
    nearest = _is_nearest(rounding)
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"expected real numbers, got an array of {array.dtype}")
    flat = array.ravel()
    codes = np.empty(flat.size, f.storage)
    # Below this bound, scaling a float64 is exact and the rounded result fits both the format and an int64.
    bound = min(f.max_magnitude, 1 << 62) / f.one
    for start in range(0, flat.size, _BLOCK):
        block, out = flat[start : start + _BLOCK], codes[start : start + _BLOCK]
        if not (-bound < float(block.min()) and float(block.max()) < bound) or codes.dtype.hasobject:
            return f.pack([code_of_real(f, value, rounding) for value in flat.tolist()]).reshape(array.shape)
        scaled = np.multiply(block, f.one, dtype=np.float64)
        out[...] = np.rint(scaled, out=scaled) if nearest else scaled
        out += out >> 63
    return codes.reshape(array.shape)


def floats_of_codes(f: FixedFormat, codes: Codes) -> NDArray[np.float64]:
    """The nearest float64 to each value. Negative zero becomes -0.0."""
    negative: Any = codes < 0
    floats = np.where(negative, ~codes, codes).astype(np.float64)
    floats *= np.where(negative, -1 / f.one, 1 / f.one)
    return floats
