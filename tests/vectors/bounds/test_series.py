"""A proof, in exact fractions, of what the enclosures of the series assume."""

from fractions import Fraction
from typing import NamedTuple

import pytest
from numpy.polynomial.polynomial import polyadd, polyder, polymul, polyval

from fixedpoint.functions.exponential import polynomial
from fixedpoint.functions.trigonometric import sine_series
from ops.core.traits import EVERY_FIXED
from vectors.bounds.numbers.algorithms import SINE_ERROR, horner_error


class Series(NamedTuple):
    """A real value that is less than `error` from a polynomial in the argument, or equal to it if that is zero."""

    coefficients: list
    error: Fraction = Fraction(0)


class SeriesFormat:
    """A format whose codes are series, in an argument from 0 to `reach`. Each step must be sure to fit."""

    def __init__(self, f, reach):
        self.real, self.reach, self.one, self.from_whole = f, Fraction(reach, f.one), f.one, f.from_whole

    def series(self, code):
        return code if isinstance(code, Series) else Series([Fraction(self.real.raw_value(code), self.one)])

    def size(self, series):
        return polyval(self.reach, list(map(abs, series.coefficients))) + series.error

    def checked(self, coefficients, error):
        assert self.size(Series(coefficients, error)) * self.one <= self.real.max_magnitude
        return Series(coefficients, error)

    def add(self, first, second, sign=1):
        a, b = self.series(first), self.series(second)
        return self.checked(polyadd(a.coefficients, [sign * c for c in b.coefficients]), a.error + b.error)

    def sub(self, first, second):
        return self.add(first, second, -1)

    def mul(self, first, second):
        a, b = self.series(first), self.series(second)
        carried = self.size(a) * b.error + self.size(b) * a.error
        return self.checked(polymul(a.coefficients, b.coefficients), carried + Fraction(1, self.one))

    def div(self, a, code):
        (divisor,) = self.series(code).coefficients
        return self.checked([c / divisor for c in a.coefficients], a.error / abs(divisor) + Fraction(1, self.one))


X = Series([Fraction(0), Fraction(1)])


def exceeds(coefficients, least, low, high):
    """Whether a polynomial is above `least` from `low` to `high`. Its slope is bounded term by term."""
    middle, steepest = Fraction(low + high, 2), polyval(high, list(map(abs, polyder(coefficients))))
    room = polyval(middle, coefficients) - least
    if room <= 0 or room > steepest * (high - middle):
        return room > 0
    return exceeds(coefficients, least, low, middle) and exceeds(coefficients, least, middle, high)


@pytest.mark.parametrize("f", EVERY_FIXED, ids=str)
@pytest.mark.parametrize(("name", "limit"), [("exp2", 1), ("atan", 1), ("log2", 2)])
def test_a_polynomial_only_rises_and_keeps_within_its_error(f, name, limit):
    coefficients = getattr(f.constants, f"{name}_polynomial")
    for reach in (f.one // 3, limit * f.one):
        exact, error = polynomial(SeriesFormat(f, reach), coefficients, X)
        assert error * f.one <= horner_error(f, len(coefficients) - 1, reach)
    assert exceeds(polyder(exact), 0, 0, limit)


@pytest.mark.parametrize("f", EVERY_FIXED, ids=str)
def test_the_sine_s_series_has_its_top_at_half_of_pi_and_keeps_within_its_error(f):
    exact, error = sine_series(SeriesFormat(f, f.pi), X)
    slope, before, after = polyder(exact), Fraction(3, 2), Fraction(8, 5)
    assert exceeds(slope, 0, 0, before) and exceeds(-slope, 0, after, Fraction(f.pi, f.one))
    # Where the second derivative is below -1/2, the top exceeds any value by less than the square of the slope there.
    assert exceeds(-polyder(slope), Fraction(1, 2), before, after)
    missed = polyval(Fraction(f.constants.half_pi, f.one), slope) ** 2
    assert (error + missed) * f.one < SINE_ERROR


def test_a_polynomial_that_turns_fails_that_proof():
    f = EVERY_FIXED[0]
    exact, _ = polynomial(SeriesFormat(f, 2 * f.one), f.constants.atan_polynomial, X)
    assert not exceeds(polyder(exact), 0, 0, 2)
