"""The checked steps of a format on intervals. Each runs the real step at the corners, where its extremes lie."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from fixedpoint import CairoPanic
from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat, NumberFormat
from vectors.bounds.numbers.intervals import Code, Interval, between, ends, path_of, settled
from vectors.bounds.numbers.linear_forms import Form, constant, form_of, raw_ends
from vectors.bounds.numbers.paths import Path

Step = Callable[..., int]


def corners(*codes: Code) -> Iterable[tuple[int, ...]]:
    """Where a step has its extremes and its panics, if it is monotonic in each operand while all signs are held.

    These are the ends, both zeros, and the codes beside them.
    """
    each = []
    for low, high in map(ends, codes):
        each.append([low] if low == high else [low, high, *range(max(low + 1, -2), min(high, 2))])
    if len(codes) == 2 and codes[0] is codes[1]:
        return zip(*each, strict=True)
    return product(*each)


def at_corners(step: Step, f: Any, *codes: Code) -> Code:
    """Raises `CairoPanic` if any corner does."""
    results = [step(f, *corner) for corner in corners(*codes)]
    return between(path_of(*codes), min(results), max(results))


def _following(f: NumberFormat, result: Code, form: Form) -> Code:
    """A new result, narrowed to the form that its raw value has."""
    if type(result) is Interval:
        low, high = form.ends_on(result.path)
        least = NEGATIVE_ZERO if low == 0 and isinstance(f, FixedFormat) else f.code_of_raw(low)
        result.narrow(least, f.code_of_raw(high))
        result.form = form
    return settled(result)


def _holds(code: Code, value: int) -> bool:
    low, high = ends(code)
    return low <= value <= high


def signed_sum(step: Step, f: NumberFormat, a: Code, b: Code, sign: int) -> Code:
    """`add` or `sub`. A corner that overflows does not count if the forms show that no input comes near it."""
    path, form = path_of(a, b), form_of(f, a).plus(form_of(f, b), sign)
    try:
        result = at_corners(step, f, a, b)
    except CairoPanic:
        low, high = form.ends_on(path)
        if low < f.raw_value(f.low) or high > f.high:
            raise
        result = between(path, f.low, f.high)
    result = _following(f, result, form)
    is_sum_of_zeros = _holds(a, NEGATIVE_ZERO) and _holds(b, NEGATIVE_ZERO)
    if isinstance(f, FixedFormat) and not is_sum_of_zeros and ends(result)[0] == NEGATIVE_ZERO < ends(result)[1]:
        result.narrow(0, f.high)  # Only two negative zeros add up to one.
    return settled(result)


def _middle_and_radius(f: NumberFormat, code: Code) -> tuple[int, int]:
    low, high = raw_ends(f, code)
    return (low + high) // 2, (high - low + 1) // 2


def _size(f: NumberFormat, code: Code) -> int:
    return max(map(abs, raw_ends(f, code)))


def _truncated(f: NumberFormat, result: Code, numerator: Form, error: int, divisor: int, *operands: Code) -> Code:
    """A result that is `(numerator ± error) / divisor`, truncated. A form with a large error is of no use."""
    error = -(-error // abs(divisor))
    if 4 * error > _middle_and_radius(f, result)[1]:
        return result
    form = numerator.over(divisor)
    if error or abs(divisor) != 1:
        form = form.truncated(error, may_be_negative=any(ends(each)[0] < 0 for each in operands))
    return _following(f, result, form)


def multiply(step: Step, f: NumberFormat, a: Code, b: Code) -> Code:
    """With middles m and n, `a * b` is `a * n + b * m - m * n + (a - m) * (b - n)`."""
    if type(result := at_corners(step, f, a, b)) is not Interval:
        return result
    (m, a_radius), (n, b_radius) = _middle_and_radius(f, a), _middle_and_radius(f, b)
    tangent = constant(-m * n).plus(form_of(f, a), n).plus(form_of(f, b), m)
    result.factors = a, b, f.one
    return _as_share(f, _truncated(f, result, tangent, a_radius * b_radius, f.one, a, b), (a, b), f.one)


def divide(step: Step, f: NumberFormat, a: Code, b: Code) -> Code:
    """With middles m and n of the quotient q and of b, `q * n` is `a * one - m * (b - n) - (q - m) * (b - n)`."""
    try:
        result = at_corners(step, f, a, b)
    except CairoPanic:
        path = path_of(a, b)
        if ends(b)[0] <= 0 or not _is_within(f, a, b, path):
            raise
        return between(path, f.code_of_raw(-f.one) if ends(a)[0] < 0 else 0, f.one)
    if type(result) is not Interval:
        return result
    (m, quotient_radius), (n, b_radius) = _middle_and_radius(f, result), _middle_and_radius(f, b)
    tangent = constant(m * n).plus(form_of(f, a), f.one).plus(form_of(f, b), -m)
    result = _truncated(f, result, tangent, (quotient_radius + 1) * b_radius, n, a, b)
    if type(a) is Interval and a.factors and a.factors[2] == f.one:
        result = _as_share(f, result, a.factors[:2], b)
    return _as_share(f, result, (f.one, a), b)


def _as_share(f: NumberFormat, result: Code, factors: tuple[Code, Code], whole: Code) -> Code:
    """`amount * part / whole` is no larger than `amount`, if `part` is no larger than `whole`.

    Fees, vesting and swaps rest on this, and then subtract the share from the amount.
    """
    if type(result) is not Interval or ends(whole)[0] <= 0:
        return result
    for amount, part in (factors, factors[::-1]):
        least, most = ends(amount)
        if 0 <= least < _size(f, result) and _is_within(f, part, whole, result.path):
            result.narrow(f.code_of_raw(-max(most, 1)), most)
            if type(amount) is Interval:
                result.path.facts.append(form_of(f, amount).plus(form_of(f, result), -1))
    return settled(result)


def _is_within(f: NumberFormat, part: Code, whole: Code, path: Path) -> bool:
    """Whether the magnitude of `part` is sure to be at most `whole`."""
    if _size(f, part) <= ends(whole)[0]:
        return True
    if type(whole) is not Interval:
        return False
    return all(form_of(f, whole).plus(form_of(f, part), sign).ends_on(path)[0] >= 0 for sign in (-1, 1))


def negate(step: Step, f: NumberFormat, a: Code) -> Code:
    return _following(f, at_corners(step, f, a), constant(0).plus(form_of(f, a), -1))


def floor(step: Step, f: FixedFormat, a: Code) -> Code:
    return _following(f, at_corners(step, f, a), form_of(f, a).plus_between(1 - f.one, 0))


def is_less(f: NumberFormat, a: Code, b: Code) -> bool:
    """`a < b` on codes. The outcome becomes a fact of the path."""
    path, gap = path_of(a, b), form_of(f, b).plus(form_of(f, a), -1)
    # Negative zero is less than zero, although their raw values are equal.
    least_gap = 0 if isinstance(f, FixedFormat) and _holds(a, NEGATIVE_ZERO) and _holds(b, 0) else 1
    low, high = gap.ends_on(path)
    if low > 0 or high < least_gap:
        return low > 0
    outcome = bool(a < b)
    path.facts.append(gap.plus(constant(-least_gap)) if outcome else constant(0).plus(gap, -1))
    return outcome
