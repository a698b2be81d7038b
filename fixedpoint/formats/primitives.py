"""The checked integer steps that every algorithm is built from.

Only these differ between plain and compiled code. Here they work on Python's integers and raise Cairo's panic.
Their compiled versions, in `fixedpoint.compiled`, work in 64 or 128 bits and only flag the element for a plain rerun.
"""

from math import isqrt
from typing import Protocol

from fixedpoint.panics import DIVISION_BY_ZERO, CairoPanic


class Widths(Protocol):
    """What the primitives read from a fixed-point format."""

    @property
    def fraction_bits(self) -> int: ...
    @property
    def magnitude_bits(self) -> int: ...
    @property
    def max_magnitude(self) -> int: ...
    @property
    def result_overflow(self) -> str: ...


class Bounds(Protocol):
    """What the primitives read from an integer format."""

    @property
    def name(self) -> str: ...
    @property
    def low(self) -> int: ...
    @property
    def high(self) -> int: ...
    @property
    def fraction_bits(self) -> int: ...


def require(f: object, condition: bool, message: str, step: str = "") -> None:
    """Cairo's `assert`. Compiled code goes on after a failure, so what follows must still end and index in range."""
    if not condition:
        raise CairoPanic(message, step)


def _too_large(f: Widths, message: str, expression: str) -> CairoPanic:
    return CairoPanic(message, f"the magnitude {expression} needs more than {f.magnitude_bits} bits")


def add_magnitudes(f: Widths, a: int, b: int) -> int:
    total = a + b
    if total > f.max_magnitude:
        raise _too_large(f, f"u{f.magnitude_bits}_add Overflow", f"{a} + {b}")
    return total


def offset_in_slot(f: Widths, x: int, start: int) -> int:
    """How far `x` is into a slot of a lookup table. Cairo subtracts unsigned, so it panics before the start."""
    if x < start:
        step = f"the reduced magnitude {x} lies before {start}, where the lookup table starts its slot"
        raise CairoPanic(f"u{f.magnitude_bits}_sub Overflow", step)
    return x - start


def scale_whole(f: Widths, whole: int) -> int:
    """The magnitude of a whole number."""
    scaled = whole << f.fraction_bits
    if scaled > f.max_magnitude:
        raise _too_large(f, f"u{f.magnitude_bits}_mul Overflow", f"{whole} * 2^{f.fraction_bits}")
    return scaled


def multiply_shift(f: Widths, a: int, b: int) -> int:
    """The truncated product of two magnitudes."""
    product = a * b >> f.fraction_bits
    if product > f.max_magnitude:
        raise _too_large(f, f.result_overflow, f"{a} * {b} / 2^{f.fraction_bits}")
    return product


def shift_divide(f: Widths, a: int, b: int) -> int:
    """The truncated quotient of two magnitudes."""
    if b == 0:
        raise CairoPanic(DIVISION_BY_ZERO, f"the magnitude {a} is divided by zero")
    quotient = (a << f.fraction_bits) // b
    if quotient > f.max_magnitude:
        raise _too_large(f, f.result_overflow, f"{a} * 2^{f.fraction_bits} / {b}")
    return quotient


def scaled_root(f: Widths | Bounds, a: int) -> int:
    """The truncated square root of a magnitude."""
    return isqrt(a << f.fraction_bits)


def highest_bit(f: Widths, a: int) -> int:
    """The position of the highest set bit of a magnitude that is not zero."""
    return a.bit_length() - 1


def fit_integer(f: Bounds, value: int, operation: str) -> int:
    """The result of an `add`, `sub` or `mul`, if it lies in the integer type."""
    if f.low <= value <= f.high:
        return value
    # Cairo says Underflow only of signed sums and differences.
    direction = "Underflow" if value < f.low < 0 and operation != "mul" else "Overflow"
    raise CairoPanic(f"{f.name}_{operation} {direction}", f"{value} is outside {f.low} to {f.high}")


def multiply_integers(f: Bounds, a: int, b: int) -> int:
    return fit_integer(f, a * b, "mul")
