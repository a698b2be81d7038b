"""Quantizing a large tensor with one multiplication an element, for the scales and zero points where that is exact.

Take a scale `s` of at most one and a whole zero point `z`. Neighbouring inputs then give quotients a raw unit or more
apart, and a multiple of `s` gives a whole one, so truncating the quotient never carries it onto a whole number.
The result is therefore `(x + z * s) / s` in raw units, truncated once, and `s` is the same for every element.
"""

from contextlib import suppress

from fixedpoint import CairoPanic
from fixedpoint.formats import I8, FixedFormat, magnitude
from fixedpoint.formats.primitives import require
from ops.core.tensor import Tensor
from ops.elementwise import map_elements

_WORTH = 1000  # Fewer elements do not repay working out the constants.
_LARGEST_SCALE = 1 << 23  # 128 times this raw value stays within 2^30.
_LOW_HALF = (1 << 32) - 1  # This mask shows the compiler that a 32-bit multiplication will do.


def _quantized(f: FixedFormat, code: int, offset: int, reach: int, cap: int, factor: int, shift: int, low: int) -> int:
    require(f, magnitude(code) <= reach, "the quotient may overflow")
    total = min(max(code, ~reach), reach) + (code < 0) + offset
    whole = (min(abs(total), cap) & _LOW_HALF) * (factor & _LOW_HALF) >> shift
    result = max(-whole, low) if total < 0 else min(whole, 127)
    require(f, result != -128, "the conversion to i8 fails")
    return result


def quantize_quickly(x: Tensor, scale: int, zero_point: int, low: int) -> Tensor | None:
    """The quantized tensor, or `None` where this does not apply or Orion may panic."""
    f = x.dtype
    if x.size < _WORTH or not isinstance(f, FixedFormat) or 64 not in f.kernel_widths:
        return None
    whole, fraction = divmod(f.raw_value(zero_point), f.one)
    if fraction or abs(whole) > 128 or not 0 < scale <= min(f.one, _LARGEST_SCALE):
        return None
    # Rounding the reciprocal up gives the exact quotient of anything up to 2^30, since its error stays below 1/scale.
    shift = 30 + scale.bit_length()
    reach = min((f.high - magnitude(zero_point)) * scale // f.one, 1 << 62)
    constants = (whole * scale, reach, 128 * scale, (1 << shift) // scale + 1, shift, f.raw_value(low) // f.one)
    with suppress(CairoPanic):
        return map_elements(_quantized, x, *constants, out=I8)
    return None
