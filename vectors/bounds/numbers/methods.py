"""The methods of the number classes, for numbers whose codes are intervals.

A user's function holds constants of the real classes and calls their constructors, so a subclass would not do. While
intervals are in use, the classes' own methods are wrapped, and a call without an interval goes through unchanged.
A method that is not wrapped still runs on intervals, only with more paths.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from inspect import signature
from typing import Any, TypeAlias

from fixedpoint import Fixed
from fixedpoint.formats import FORMATS, I128
from fixedpoint.scalar import Scalar
from vectors.bounds.numbers import arithmetic
from vectors.bounds.numbers.algorithms import enclosed
from vectors.bounds.numbers.intervals import Code, Interval, between, path_of, settled
from vectors.bounds.numbers.linear_forms import constant, form_of
from vectors.support.bisection import last_where

Method: TypeAlias = Callable[..., Any]

_is_conversion = re.compile(
    r"__new__|exactly|new_unscaled|widen|narrow|(try_)?(into.*|from_(int|felt|[iu]\d+))"
).fullmatch
"""These methods are monotonic, and fail only from some magnitude on."""
_COMPARISONS: dict[str, Callable[[Callable[[Code, Code], bool], Code, Code], bool]] = {
    "__lt__": lambda less, a, b: less(a, b),
    "__gt__": lambda less, a, b: less(b, a),
    "__le__": lambda less, a, b: not less(b, a),
    "__ge__": lambda less, a, b: not less(a, b),
    "__eq__": lambda less, a, b: not less(a, b) and not less(b, a),
}
_wrapping = threading.RLock()


def code_of(value: Any) -> Code:
    return settled(value._code if isinstance(value, Scalar) else value)


def _with_code(like: Any, code: Code) -> Any:
    return like._of(code) if isinstance(like, Scalar) else code


def _comparison(name: str, method: Method, number: Any, other: Any) -> Any:
    f = number.format
    if type(other) not in (type(number), int):
        return method(number, other)
    code = f.code_of_raw(other * f.one) if type(other) is int else code_of(other)
    return _COMPARISONS[name](partial(arithmetic.is_less, f), code_of(number), code)


def _conversion(method: Method, *arguments: Any) -> Any:
    """The method runs at the corners. Where it gives `None` at some, each side of the edge gets a path."""
    code = next(code for code in map(code_of, arguments) if type(code) is Interval)

    def convert(value: int) -> Any:
        return method(*(_with_code(each, value if code_of(each) is code else code_of(each)) for each in arguments))

    results = {value: convert(value) for (value,) in sorted(arithmetic.corners(code))}
    fails = results[code.low] is None
    for value, result in results.items():
        if (result is None) != fails:
            # This comparison chooses a side, and narrows the interval to it.
            bool(code <= last_where(lambda each: (convert(each) is None) == fails, code.low, value))
            return _wrapper(_conversion, method)(*arguments)
    if fails:
        return None
    codes = list(map(code_of, results.values()))
    converted = code if codes == list(results) else between(code.path, min(codes), max(codes))
    first, last = results[code.low], results[code.high]
    is_from_fixed = any(isinstance(each, Fixed) for each in arguments)
    if isinstance(first, Fixed) and not is_from_fixed and converted is not code and type(converted) is Interval:
        # An integer is only scaled, so a guard on it also holds for the result.
        scale = (last.into_felt252() - first.into_felt252()) // (code.high - code.low)
        converted.form = constant(0).plus(form_of(I128, code), scale)
    return _with_code(first, converted)


def _rule(name: str) -> Method | None:
    if name in _COMPARISONS:
        return partial(_comparison, name)
    if name in ("__int__", "__index__"):
        return lambda method, number: int(method(number))
    return _conversion if _is_conversion(name) else None


def _wrapper(rule: Method, method: Method) -> Method:
    @wraps(method)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if keywords:
            call = signature(method).bind(*arguments, **keywords)
            call.apply_defaults()
            arguments = call.args
        codes = list(map(code_of, arguments))
        return rule(method, *arguments) if path_of(*codes) else method(*map(_with_code, arguments, codes))

    return wrapper


@contextmanager
def numbers_taking_intervals() -> Iterator[None]:
    classes = {owner for f in FORMATS.values() if hasattr(f, "number") for owner in f.number.__mro__[:-1]}
    with _wrapping, ExitStack() as originals:
        for owner, name, member in [(cls, *item) for cls in classes for item in vars(cls).items()]:
            if hasattr(member, "algorithm"):
                # The method checks and converts its operands as ever. Only the algorithm in its closure changes.
                cell = member.__closure__[member.__code__.co_freevars.index("algorithm")]
                originals.callback(setattr, cell, "cell_contents", cell.cell_contents)
                cell.cell_contents = enclosed(member.algorithm)
            elif rule := _rule(name):
                originals.callback(setattr, owner, name, member)
                if isinstance(member, classmethod | staticmethod):
                    setattr(owner, name, type(member)(_wrapper(rule, member.__func__)))
                else:
                    setattr(owner, name, _wrapper(rule, member))
        yield
