"""The twin's own algorithms on intervals. Only the steps that they are built from are replaced."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from inspect import isfunction
from types import FunctionType
from typing import Any, TypeAlias

from fixedpoint import functions
from fixedpoint.formats import FixedFormat, IntegerFormat
from fixedpoint.functions.exponential import polynomial
from fixedpoint.functions.trigonometric import sine_series
from vectors.bounds.numbers import arithmetic
from vectors.bounds.numbers.intervals import Code, Ends, Interval, between, ends, path_of, settled
from vectors.bounds.numbers.linear_forms import form_of, raw_ends
from vectors.bounds.numbers.paths import Impossible, Path, each_path
from vectors.bounds.numbers.polynomials import MayOverflow, series_ends

Algorithm: TypeAlias = Callable[..., Any]

_WORK_OF_AN_ALGORITHM = 25
_MONOTONIC = (
    FixedFormat.from_whole,
    IntegerFormat.sqrt,
    functions.abs_,
    functions.ceil,
    functions.round_,
    functions.sign,
    functions.sqrt,
)


class _Ends(tuple[int, int]):
    """An interval as part of a cache's key."""


class _EnclosingFormat:
    """A format whose steps take intervals. Its fields are those of the real one."""

    def __init__(self, real: Any) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:
        step = getattr(type(self.real), name, None)
        found = partial(enclosed(step), self.real) if isfunction(step) else getattr(self.real, name)
        setattr(self, name, found)
        return found


_enclosing_format = cache(_EnclosingFormat)


@cache
def enclosed(algorithm: Algorithm) -> Algorithm:
    """The algorithm for a real format and intervals. It raises `CairoPanic` unless it can rule out every panic."""
    rule = _RULES.get(algorithm, _over_all_paths)

    def run(f: Any, *arguments: Any) -> Any:
        arguments = tuple(map(settled, arguments))
        return rule(algorithm, f, *arguments) if path_of(*arguments) else algorithm(f, *arguments)

    return run


def _over_all_paths(algorithm: Algorithm, f: Any, *arguments: Any) -> Code:
    """The paths through one algorithm are joined again at its end, or their number would multiply."""
    path = path_of(*arguments)
    assert path
    path.work += _WORK_OF_AN_ALGORITHM
    return between(path, *_joined(algorithm, f, *(_Ends(ends(a)) if type(a) is Interval else a for a in arguments)))


@lru_cache(maxsize=1 << 14, typed=True)
def _joined(algorithm: Algorithm, f: Any, *arguments: Any) -> Ends:
    def run(path: Path) -> Ends:
        fresh = (Interval(path, *a) if type(a) is _Ends else a for a in arguments)
        return ends(_calling_enclosures(algorithm)(_enclosing_format(f), *fresh))

    results = list(each_path(run))
    if not results:
        raise Impossible
    return min(low for low, _ in results), max(high for _, high in results)


@cache
def _calling_enclosures(algorithm: Algorithm) -> Algorithm:
    """A copy of a function with the same code, which calls the enclosure of each algorithm that it names."""
    names = dict(algorithm.__globals__)
    for name, value in algorithm.__globals__.items():
        if isfunction(value) and value.__module__.startswith(functions.__name__) and "f" in value.__annotations__:
            names[name] = partial(_call_enclosed, value)
    return FunctionType(algorithm.__code__, names, argdefs=algorithm.__defaults__)


def _call_enclosed(algorithm: Algorithm, f: _EnclosingFormat, *arguments: Any) -> Any:
    return enclosed(algorithm)(f.real, *arguments)


def _series(algorithm: Algorithm, f: FixedFormat, *arguments: Any) -> Code:
    *settings, x = arguments
    if algorithm is polynomial and min(*settings[0], x.low) >= 0:
        return arithmetic.at_corners(lambda f, x: polynomial(f, settings[0], x), f, x)  # Every step only rises.
    with suppress(MayOverflow):
        low, high = series_ends(algorithm, f, tuple(settings), *raw_ends(f, x))
        return between(x.path, arithmetic.least_code(f, low), f.code_of_raw(high))
    return _over_all_paths(algorithm, f, *arguments)


def _remainder(algorithm: Algorithm, f: Any, a: Code, b: Code) -> Code:
    """Without signs it is the remainder of the raw values, which the steps of its formula would not show."""
    result = _over_all_paths(algorithm, f, a, b)
    if ends(a)[0] < 0 or ends(b)[0] <= 0:
        return result
    if type(result := a % b) is Interval:
        result.path.facts += [form_of(f, each).plus(form_of(f, result), -1) for each in (a, b)]
    return result


def _with_each_exponent(algorithm: Algorithm, f: IntegerFormat, a: Code, exponent: Code) -> Code:
    return algorithm(_enclosing_format(f), a, int(exponent))


def _erf(algorithm: Algorithm, f: FixedFormat, a: Code) -> Code:
    """Its table only rises, except in the one type that has a wrong entry."""
    return _over_all_paths(algorithm, f, a) if f.erf_excess_bits else arithmetic.at_corners(algorithm, f, a)


_RULES: dict[Algorithm, Algorithm] = {
    **dict.fromkeys(_MONOTONIC, arithmetic.at_corners),
    **dict.fromkeys((FixedFormat.add, IntegerFormat.add), partial(arithmetic.signed_sum, sign=1)),
    **dict.fromkeys((FixedFormat.sub, IntegerFormat.sub), partial(arithmetic.signed_sum, sign=-1)),
    **dict.fromkeys((FixedFormat.mul, IntegerFormat.mul), arithmetic.multiply),
    **dict.fromkeys((FixedFormat.div, IntegerFormat.quotient), arithmetic.divide),
    **dict.fromkeys((FixedFormat.neg, IntegerFormat.neg), arithmetic.negate),
    **dict.fromkeys((FixedFormat.floor, functions.floor), arithmetic.floor),
    **dict.fromkeys((FixedFormat.rem, IntegerFormat.remainder), _remainder),
    **dict.fromkeys((IntegerFormat.power, IntegerFormat.shift_left, IntegerFormat.shift_right), _with_each_exponent),
    functions.erf: _erf,
    polynomial: _series,
    sine_series: _series,
}
