"""A tight enclosure of the series inside `exp`, `ln`, `sin` and `atan`.

Intervals through Horner's steps are far too wide, since the terms nearly cancel. So the series is run once on a
variable, which gives its exact polynomial and a bound on all its truncations. A polynomial lies between its least and
greatest Bernstein coefficients. All of this is in exact fractions.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import zip_longest
from math import ceil, comb, lcm
from typing import Any, NamedTuple

from fixedpoint.formats import FixedFormat
from vectors.bounds.numbers.intervals import Ends


class MayOverflow(Exception):
    """Some step of the series is not sure to fit."""


class _Series(NamedTuple):
    """A raw value that is within `error` of a polynomial in the raw argument. The constant coefficient comes first."""

    coefficients: list[Fraction]
    error: Fraction = Fraction(0)


class _SeriesFormat:
    """A format whose codes are series, in an argument of at most `reach` in magnitude."""

    def __init__(self, f: FixedFormat, reach: int) -> None:
        self._real, self._reach, self.one, self.from_whole = f, reach, f.one, f.from_whole

    def _series(self, code: _Series | int) -> _Series:
        return code if isinstance(code, _Series) else _Series([Fraction(self._real.raw_value(code))])

    def _size(self, series: _Series) -> Fraction:
        return sum((abs(c) * self._reach**k for k, c in enumerate(series.coefficients)), series.error)

    def _checked(self, series: _Series) -> _Series:
        if self._size(series) > self._real.max_magnitude:
            raise MayOverflow
        return series

    def add(self, first: _Series | int, second: _Series | int, sign: int = 1) -> _Series:
        a, b = self._series(first), self._series(second)
        pairs = zip_longest(a.coefficients, b.coefficients, fillvalue=Fraction(0))
        return self._checked(_Series([x + sign * y for x, y in pairs], a.error + b.error))

    def sub(self, first: _Series | int, second: _Series | int) -> _Series:
        return self.add(first, second, -1)

    def mul(self, first: _Series | int, second: _Series | int) -> _Series:
        a, b = self._series(first), self._series(second)
        coefficients = [Fraction(0)] * (len(a.coefficients) + len(b.coefficients) - 1)
        for i, x in enumerate(a.coefficients):
            for j, y in enumerate(b.coefficients):
                coefficients[i + j] += x * y / self.one
        carried = (self._size(a) * b.error + self._size(b) * a.error) / self.one
        return self._checked(_Series(coefficients, carried + 1))

    def div(self, a: _Series, divisor: int) -> _Series:
        ratio = Fraction(self.one, self._real.raw_value(divisor))
        return self._checked(_Series([c * ratio for c in a.coefficients], a.error * abs(ratio) + 1))


@lru_cache(maxsize=256)
def _expansion(series: Callable[..., Any], f: FixedFormat, settings: Any, reach: int) -> tuple[list[int], int, int]:
    """The numerators of the coefficients, their denominator, and the error."""
    coefficients, error = series(_SeriesFormat(f, reach), *settings, _Series([Fraction(0), Fraction(1)]))
    denominator = lcm(*(c.denominator for c in coefficients))
    return [int(c * denominator) for c in coefficients], denominator, ceil(error)


def series_ends(series: Callable[..., Any], f: FixedFormat, settings: Any, low: int, high: int) -> Ends:
    """Raw bounds on `series(f, *settings, x)`, for the raw values of `x` from `low` to `high`."""
    quarter = f.one // 4
    reach = (max(-low, high) // quarter + 1) * quarter
    numerators, denominator, error = _expansion(series, f, settings, reach)

    # Substitute x = low + (high - low) * t, where t runs from 0 to 1.
    shifted, degree = list(numerators), len(numerators) - 1
    for start in range(degree):
        for k in range(degree - 1, start - 1, -1):
            shifted[k] += low * shifted[k + 1]
    scaled = [c * (high - low) ** k for k, c in enumerate(shifted)]

    floors = []
    for j in range(degree + 1):
        weighted = sum(comb(degree - k, j - k) * scaled[k] for k in range(j + 1))
        floors.append(weighted // (comb(degree, j) * denominator))
    return min(floors) - error, max(floors) + 1 + error
