"""The functions that are flat between jumps: rounding and the sign (`math/core.cairo`), and `math/erf.cairo`."""

from fixedpoint.formats import FixedFormat, magnitude, with_sign
from fixedpoint.formats.primitives import require
from fixedpoint.panics import NOT_SUPPORTED


def abs_(f: FixedFormat, a: int) -> int:
    return magnitude(a)


def sign(f: FixedFormat, a: int) -> int:
    """Either zero gives positive zero."""
    require(f, f.has_sign, NOT_SUPPORTED, "Orion has no sign function for this type")
    return 0 if magnitude(a) == 0 else with_sign(f.one, a < 0)


def floor(f: FixedFormat, a: int) -> int:
    return f.floor(a)


def ceil(f: FixedFormat, a: int) -> int:
    """Between -1 and 0 it gives positive zero, but negative zero stays."""
    if magnitude(a) & (f.one - 1) == 0:
        return a
    whole = (magnitude(a) >> f.fraction_bits) + (a >= 0)
    return f.from_whole(whole, a < 0 and whole != 0)


def round_(f: FixedFormat, a: int) -> int:
    """Halves go away from zero, and a result of zero keeps the sign."""
    halves = magnitude(a) >> (f.fraction_bits - 1)
    return f.from_whole((halves + 1) >> 1, a < 0)


def erf(f: FixedFormat, a: int) -> int:
    """The value at the next point of a table, with no interpolation."""
    stairs, mag = f.erf_table, magnitude(a)
    if mag > stairs.bounds[-1]:
        return with_sign(f.one << f.erf_excess_bits if mag < 7 * f.one // 2 else f.one, a < 0)
    stair = mag * 100 >> f.fraction_bits
    while mag > stairs.bounds[stair]:
        stair += 1
    return with_sign(stairs.values[stair], a < 0)
