"""The twin's own algorithms on intervals. Only the steps that they are built from are replaced."""

from collections.abc import Callable
from functools import cache, lru_cache, partial, wraps
from inspect import isfunction
from types import FunctionType
from typing import Any, TypeAlias

from fixedpoint import CairoPanic, functions
from fixedpoint.formats import FixedFormat, IntegerFormat
from fixedpoint.functions.exponential import polynomial
from fixedpoint.functions.trigonometric import sine_series
from ops.core.traits import EVERY_FIXED
from vectors.bounds.numbers import arithmetic
from vectors.bounds.numbers.intervals import Code, Ends, Interval, between, ends, hull, path_of, settled
from vectors.bounds.numbers.linear_forms import form_of
from vectors.bounds.numbers.paths import Doubt, Path, each_path, problem_of

Algorithm: TypeAlias = Callable[..., Any]

_WORK_OF_AN_ALGORITHM = 25
SINE_ERROR = 20
"""The truncations of the sine's series move it by fewer raw units than this."""


@cache
def enclosed(algorithm: Algorithm) -> Algorithm:
    """The algorithm on intervals. It raises `Doubt` unless it can rule out every panic that only some would meet."""
    rule = _RULES.get(algorithm, _over_all_paths)

    @wraps(algorithm)
    def run(f: Any, *arguments: Any) -> Any:
        f, arguments = getattr(f, "real", f), tuple(map(settled, arguments))
        if not (path := path_of(*arguments)):
            return algorithm(f, *arguments)
        path.work += 1
        key = (algorithm, f, *((id(each),) if type(each) is Interval else each for each in arguments))
        if key not in path.results:
            try:
                path.results[key] = rule(algorithm, f, *arguments), arguments  # This keeps the ids in use.
            except CairoPanic as panic:
                raise Doubt(problem_of(panic)) from None
        return path.results[key][0]

    return run


@lru_cache(maxsize=1 << 14, typed=True)
def ends_over(algorithm: Algorithm, f: Any, *arguments: Any) -> Ends:
    """The least and the greatest result on any path, with an interval for each `range` among the arguments."""

    def run(path: Path) -> Ends:
        return ends(algorithm(f, *(between(path, a[0], a[-1]) if type(a) is range else a for a in arguments)))

    return hull(each_path(run))


@cache
class _EnclosingFormat:
    """A format whose steps take intervals. Its fields are those of the real one."""

    def __init__(self, real: Any) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:
        step = getattr(type(self.real), name, None)
        return partial(enclosed(step), self.real) if isfunction(step) else getattr(self.real, name)


@cache
def _calling_enclosures(algorithm: Algorithm) -> Algorithm:
    """A copy of a function with the same code, which calls the enclosure of each algorithm that it names."""
    names = dict(algorithm.__globals__)
    for name, value in algorithm.__globals__.items():
        if isfunction(value) and value.__module__.startswith(functions.__name__) and "f" in value.__annotations__:
            names[name] = enclosed(value)
    return FunctionType(algorithm.__code__, names, argdefs=algorithm.__defaults__)


def _over_all_paths(algorithm: Algorithm, f: Any, *arguments: Any) -> Code:
    """The paths through one algorithm are joined again at its end, or their number would multiply."""
    path = path_of(*arguments)
    path.work += _WORK_OF_AN_ALGORITHM
    ranges = (range(each.low, each.high + 1) if type(each) is Interval else each for each in arguments)
    return between(path, *ends_over(_calling_enclosures(algorithm), _EnclosingFormat(f), *ranges))


# Intervals through a series are far too wide, since its terms nearly cancel. But a series is an exact polynomial plus
# its truncations, so it can pass its values at that polynomial's extremes only by twice their error. For each type in
# `EVERY_FIXED`, `test_series.py` proves in exact fractions where those extremes lie, the errors, and that no step
# overflows.


def _polynomial(algorithm: Algorithm, f: FixedFormat, coefficients: tuple[int, ...], x: Interval) -> Code:
    """Each exact polynomial rises from 0 to 1, and that of `log2` on to 2."""
    limit = 2 * f.one if coefficients == f.constants.log2_polynomial else f.one
    if f not in EVERY_FIXED or x.low < 0 or x.high > limit:
        return _over_all_paths(algorithm, f, coefficients, x)
    # Without a negative coefficient, the truncated steps only rise too.
    margin = 0 if min(coefficients) >= 0 else 2 * horner_error(f, len(coefficients) - 1, x.high)
    first, last = (algorithm(f, coefficients, end) for end in ends(x))
    return between(x.path, first - margin, last + margin)


def horner_error(f: FixedFormat, degree: int, x: int) -> int:
    """Each step truncates by less than a raw unit, and each later step multiplies that by `x`."""
    return sum(x**later // f.one**later + 1 for later in range(degree))


def _sine_series(algorithm: Algorithm, f: FixedFormat, x: Interval) -> Code:
    """The exact polynomial rises up to half of pi, and then falls."""
    if f not in EVERY_FIXED or x.low < 0 or x.high > f.pi:
        return _over_all_paths(algorithm, f, x)
    top = min(max(f.constants.half_pi, x.low), x.high)
    results = [algorithm(f, each) for each in (x.low, top, x.high)]
    return between(x.path, min(results) - 2 * SINE_ERROR, max(results) + 2 * SINE_ERROR)


def _remainder(algorithm: Algorithm, f: Any, a: Code, b: Code) -> Code:
    """Without signs it is the remainder of the raw values, which the steps of its formula would not show."""
    result = _over_all_paths(algorithm, f, a, b)
    if ends(a)[0] < 0 or ends(b)[0] <= 0:
        return result
    if type(result := a % b) is Interval:
        result.path.facts += [form_of(f, each).plus(form_of(f, result), -1) for each in (a, b)]
    return result


def _with_each_exponent(algorithm: Algorithm, f: IntegerFormat, a: Code, exponent: Code) -> Code:
    return algorithm(_EnclosingFormat(f), a, int(exponent))


def _erf(algorithm: Algorithm, f: FixedFormat, a: Code) -> Code:
    """Its table only rises, except in the one type that has a wrong entry."""
    return _over_all_paths(algorithm, f, a) if f.erf_excess_bits else arithmetic.at_corners(algorithm, f, a)


_RULES: dict[Algorithm, Algorithm] = {
    **dict.fromkeys((functions.abs_, functions.ceil, functions.round_, functions.sign), arithmetic.at_corners),
    **dict.fromkeys((FixedFormat.from_whole, functions.sqrt, IntegerFormat.sqrt), arithmetic.at_corners),
    **dict.fromkeys((FixedFormat.add, IntegerFormat.add), partial(arithmetic.signed_sum, sign=1)),
    **dict.fromkeys((FixedFormat.sub, IntegerFormat.sub), partial(arithmetic.signed_sum, sign=-1)),
    **dict.fromkeys((FixedFormat.mul, IntegerFormat.mul), arithmetic.multiply),
    **dict.fromkeys((FixedFormat.div, IntegerFormat.quotient), arithmetic.divide),
    **dict.fromkeys((FixedFormat.neg, IntegerFormat.neg), arithmetic.negate),
    **dict.fromkeys((FixedFormat.floor, functions.floor), arithmetic.floor),
    **dict.fromkeys((FixedFormat.rem, IntegerFormat.remainder), _remainder),
    **dict.fromkeys((IntegerFormat.power, IntegerFormat.shift_left, IntegerFormat.shift_right), _with_each_exponent),
    functions.erf: _erf,
    polynomial: _polynomial,
    sine_series: _sine_series,
}
