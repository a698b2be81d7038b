"""How a raw value follows others, as a sum of multiples of them. This is affine arithmetic.

Intervals alone forget that `a + b - a` is `b`, or that `a - b` is not negative after `if a < b: return`.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from fixedpoint import Format
from vectors.bounds.numbers.intervals import Code, Ends, Interval, ends
from vectors.bounds.numbers.paths import Path

# Coefficients are whole numbers of 2^-640. Rounding them moves a sum by less than 2^-300, since no raw value has over
# 260 bits. A truncation loses at most 1 - 2^-256, so one raw unit covers both, even after a shift by 2^-290.
_PRECISION = 640
_SHIFT = 1 << _PRECISION - 290
_MOST_TERMS = 24
_MOST_FACTS = 12

Unknown: TypeAlias = Callable[[], Ends]
"""A raw value that follows no other. It is asked for its ends each time, since they may have been narrowed."""


class Form(NamedTuple):
    constant: int
    terms: dict[Unknown, int]

    def plus(self, other: "Form", times: int = 1) -> "Form":
        terms = dict(self.terms)
        for unknown, coefficient in other.terms.items():
            terms[unknown] = terms.get(unknown, 0) + times * coefficient
            if not terms[unknown]:
                del terms[unknown]
        return Form(self.constant + times * other.constant, terms)

    def over(self, divisor: int) -> "Form":
        return Form(self.constant // divisor, {unknown: c // divisor for unknown, c in self.terms.items()})

    def plus_between(self, low: int, high: int) -> "Form":
        return Form(self.constant, {**self.terms, lambda: (low, high): 1 << _PRECISION})

    def truncated(self, error: int, *, may_be_negative: bool) -> "Form":
        """The form of a truncated number that was within `error` of this one. A positive one is never raised."""
        most = error + 1 if may_be_negative else error
        return Form(self.constant + _SHIFT, self.terms).plus_between(-error - 1, most)

    def ends(self) -> Ends:
        """The least and the greatest whole number that it can be."""
        low = high = self.constant
        for unknown, coefficient in self.terms.items():
            least, most = unknown()
            low += coefficient * (least if coefficient > 0 else most)
            high += coefficient * (most if coefficient > 0 else least)
        return -(-low >> _PRECISION), high >> _PRECISION

    def ends_on(self, path: Path) -> Ends:
        """`ends`, narrowed by each of the latest facts that the path has learned from comparisons."""
        low, high = self.ends()
        for fact in path.facts[-_MOST_FACTS:]:
            if fact.terms.keys() <= self.terms.keys():
                # Any positive multiple of a fact is one too. This one may cancel the terms that they share.
                times = max(1, min((abs(self.terms[u]) // abs(c) for u, c in fact.terms.items() if c), default=1))
                low, high = max(low, self.plus(fact, -times).ends()[0]), min(high, self.plus(fact, times).ends()[1])
        return low, high


def constant(raw: int) -> Form:
    return Form(raw << _PRECISION, {})


def raw_ends(f: Format, code: Code) -> Ends:
    low, high = ends(code)
    return f.raw_value(low), f.raw_value(high)


def form_of(f: Format, code: Code) -> Form:
    if type(code) is not Interval:
        return constant(f.raw_value(code))
    if code.form is None or len(code.form.terms) > _MOST_TERMS:
        code.form = Form(0, {lambda: raw_ends(f, code): 1 << _PRECISION})
    form: Form = code.form
    return form
