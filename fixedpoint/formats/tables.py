"""The lookup tables of Orion's and cubit's `lut.cairo`, derived from their formulas.

Their authors computed them in double precision and scaled them to each format. Here the same doubles come from series
in integers, so they are the same on every platform. Every double is held as a whole number of 2^-64.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

_BITS = 64
_WORKING_BITS = 128
_DOUBLE_BITS = 53
_TWO_OVER_ROOT_PI = 0x120DD750429B6D11AE3A914FED7FD8688  # This is scaled to the working precision.
_PI = 57952155664616980480  # This and the next are the nearest doubles, scaled.
_SEVEN_TENTHS = 12912720851596685312

_SINE_SLOTS = 256
_ARCTANGENT_SLOTS = 100
_ERF_FINE_HUNDREDTHS = 200  # up to 2 the table has a step of 0.01, and from there of 0.1
_ERF_HUNDREDTHS = 340

# Where the authors' maths library missed the nearest double, and by how many units of 2^-64.
# fmt: off
_SINE_ERRORS = {
    9: 128, 27: 512, 62: -1024, 85: -1024, 125: -2048, 139: 2048, 140: 2048, 144: -2048, 149: -2048, 150: 2048,
    186: 2048, 193: 2048, 194: 2048,
}
_ARCTANGENT_ERRORS = {99: -2048}
_ERF_ERRORS = {
    1: -32, 2: -64, 25: -1024, 33: -1024, 34: -1024, 36: -1024, 44: -1024, 78: -2048, 81: -2048, 84: 2048, 125: -2048,
    139: 2048, 140: -2048,
}
# fmt: on


class Slots(NamedTuple):
    """A function as straight pieces. The slot of `x` is `x // step`, or the last; it runs from `low` to `high`."""

    step: int
    starts: tuple[int, ...]
    lows: tuple[int, ...]
    highs: tuple[int, ...]


class Stairs(NamedTuple):
    """A function as flat steps, one for each hundredth. `x` takes the value of the first bound that is not below it."""

    bounds: tuple[int, ...]
    values: tuple[int, ...]


def _round_shift(value: int, bits: int) -> int:
    """`value / 2^bits` to nearest, with ties to even."""
    return (value + (1 << bits - 1) - 1 + (value >> bits & 1)) >> bits if bits else value


def _double(working: int) -> int:
    """The nearest double to a value of the working precision, which is 0 or at least 2^-11."""
    dropped = max(working.bit_length() - _DOUBLE_BITS, 0)
    return _round_shift(working, dropped) << dropped >> _WORKING_BITS - _BITS


def _working(double: int) -> int:
    return double << _WORKING_BITS - _BITS


def _sine(x: int) -> int:
    total, term, n = 0, x, 1
    while term:
        total += term if n % 4 == 1 else -term
        term = (term * x * x >> 2 * _WORKING_BITS) // ((n + 1) * (n + 2))
        n += 2
    return total


def _arctangent(x: int) -> int:
    total, power, n = 0, x, 1
    while power:
        total += power // n if n % 4 == 1 else -(power // n)
        power = power * x * x >> 2 * _WORKING_BITS
        n += 2
    return total


def _erf(x: int) -> int:
    total, term, n = 0, x * _TWO_OVER_ROOT_PI >> _WORKING_BITS, 0
    while term:
        total += term // (2 * n + 1) if n % 2 == 0 else -(term // (2 * n + 1))
        n += 1
        term = (term * x * x >> 2 * _WORKING_BITS) // n
    return total


@cache
def _sine_points() -> list[tuple[int, int]]:
    angles = [_double(_working(_PI) * slot // (2 * _SINE_SLOTS)) for slot in range(_SINE_SLOTS + 1)]
    return [(x, _double(_sine(_working(x))) + _SINE_ERRORS.get(slot, 0)) for slot, x in enumerate(angles)]


@cache
def _arctangent_points() -> list[tuple[int, int]]:
    multiples = [_double(_working(_SEVEN_TENTHS) * slot) for slot in range(_ARCTANGENT_SLOTS + 1)]
    ratios = [_double(_working(multiple) // _ARCTANGENT_SLOTS) for multiple in multiples]
    return [(x, _double(_arctangent(_working(x))) + _ARCTANGENT_ERRORS.get(slot, 0)) for slot, x in enumerate(ratios)]


@cache
def _erf_point(hundredths: int) -> tuple[int, int]:
    x = _double((hundredths << _WORKING_BITS) // 100)
    return x, _double(_erf(_working(x))) + _ERF_ERRORS.get(hundredths, 0)


def _slots(points: list[tuple[int, int]], fraction_bits: int, start_errors: Mapping[int, int]) -> Slots:
    xs, ys = (tuple(_round_shift(value, _BITS - fraction_bits) for value in axis) for axis in zip(*points, strict=True))
    starts = tuple(x + start_errors.get(slot, 0) for slot, x in enumerate(xs[:-1]))
    return Slots(xs[1], starts, ys[:-1], ys[1:])


def sine_slots(fraction_bits: int, start_errors: Mapping[int, int], missing: tuple[int, ...]) -> Slots:
    """The first quadrant. For a slot that is `missing` from the Cairo source, that source returns the last one."""
    step, *columns = _slots(_sine_points(), fraction_bits, start_errors)
    rows = [-1 if slot in missing else slot for slot in range(_SINE_SLOTS)]
    return Slots(step, *(tuple(column[row] for row in rows) for column in columns))


def arctangent_slots(fraction_bits: int, start_errors: Mapping[int, int]) -> Slots:
    """The table of atan from 0 to 0.7."""
    return _slots(_arctangent_points(), fraction_bits, start_errors)


def erf_stairs(fraction_bits: int) -> Stairs:
    """The table of erf from 0 to 3.4. Unlike the other two, it is truncated."""
    ends = [end if end <= _ERF_FINE_HUNDREDTHS else end + -end % 10 for end in range(_ERF_HUNDREDTHS + 1)]
    axes = zip(*map(_erf_point, ends), strict=True)
    return Stairs(*(tuple(value >> _BITS - fraction_bits for value in axis) for axis in axes))
