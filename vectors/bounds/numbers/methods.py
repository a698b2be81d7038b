"""The methods of the number classes, for numbers whose codes are intervals.

A user's function holds constants of the real classes and calls their constructors, so a subclass would not do. While
intervals are in use, the classes' own methods are wrapped, and a call without an interval goes through unchanged.
A method that is not wrapped still runs on intervals, only with more paths.
"""

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Any, TypeAlias

from fixedpoint import CairoPanic, Fixed
from fixedpoint.formats import FORMATS
from vectors.bounds.numbers import arithmetic
from vectors.bounds.numbers.algorithms import enclosed
from vectors.bounds.numbers.intervals import Code, Interval, between, path_of, settled
from vectors.bounds.numbers.paths import Doubt
from vectors.support.bisection import last_where

Method: TypeAlias = Callable[..., Any]

_NUMBERS = (Fixed,)
_CONVERSIONS = ("__new__", "new_unscaled", "from_int", "from_felt", "widen", "narrow", "into", "try_into", "try_from")
"""The beginnings of the names of the methods that are monotonic, and fail only from some magnitude on."""
_FROM_INTEGERS = ("from_u", "from_i")
_SYMBOLS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_COMPARISONS: dict[str, Callable[[Callable[[Code, Code], bool], Code, Code], bool]] = {
    "__lt__": lambda less, a, b: less(a, b),
    "__gt__": lambda less, a, b: less(b, a),
    "__le__": lambda less, a, b: not less(b, a),
    "__ge__": lambda less, a, b: not less(a, b),
    "__eq__": lambda less, a, b: not less(a, b) and not less(b, a),
}
_wrapping = threading.RLock()


def code_of(value: Any) -> Code:
    return settled(value._code if isinstance(value, _NUMBERS) else value)


def _with_code(like: Any, code: Code) -> Any:
    return like.format.element(code) if isinstance(like, _NUMBERS) else code


def _may_panic(panic: CairoPanic) -> Doubt:
    """Cairo cannot catch a panic, and neither may the function, since only some of the inputs raise this one."""
    return Doubt(f"'{panic.message}' may be raised")


def _operation(method: Method, number: Any, *others: Any) -> Any:
    if not all(type(other) is type(number) or isinstance(other, int) for other in others):
        return method(number, *others)
    codes = [code_of(number), *(code_of(number.exactly(other)) for other in others)]
    algorithm, path = vars(method)["algorithm"], path_of(*codes)
    if path is None:  # An interval stood for an `int`, and has been narrowed to one value.
        return method(*map(number.format.element, codes))
    key = (algorithm, number.format, *((id(code),) if type(code) is Interval else code for code in codes))
    if key not in path.results:
        try:
            path.results[key] = enclosed(algorithm)(number.format, *codes), codes  # The ids stay in use.
        except CairoPanic as panic:
            raise _may_panic(panic) from None
    return number.format.element(path.results[key][0])


def _reflected(name: str, method: Method, number: Any, other: Any) -> Any:
    return getattr(operator, name)(number.exactly(other), number) if isinstance(other, int) else method(number, other)


def _comparison(name: str, method: Method, number: Any, other: Any) -> Any:
    if type(other) is type(number):
        code = code_of(other)
    elif type(other) is int:
        code = number.format.comparable(other)
    else:
        return method(number, other)
    return _COMPARISONS[name](partial(arithmetic.is_less, number.format), code_of(number), code)


def _conversion(method: Method, *arguments: Any) -> Any:
    """The method runs at the corners. Where it gives `None` at some, each side of the edge gets a path."""
    place = next(place for place, value in enumerate(arguments) if type(code_of(value)) is Interval)
    code = code_of(arguments[place])

    def convert(value: int) -> Any:
        given = (_with_code(each, value if at == place else code_of(each)) for at, each in enumerate(arguments))
        return method(*given)

    try:
        results = {value: convert(value) for (value,) in sorted(arithmetic.corners(code))}
    except CairoPanic as panic:
        raise _may_panic(panic) from None
    first, *others = results
    for value in others:
        if (results[value] is None) != (results[first] is None):
            edge = last_where(lambda value: (convert(value) is None) == (results[first] is None), first, value)
            bool(code <= edge)  # This comparison chooses the side.
            return _wrapper(_conversion, method)(*arguments)
    if results[first] is None:
        return None
    codes = [code_of(result) for result in results.values()]
    return _with_code(results[first], between(code.path, min(codes), max(codes)))


def _as_int(method: Method, number: Any) -> int:
    return int(method(number))


def _rule(name: str, method: Method) -> Method | None:
    if hasattr(method, "algorithm"):
        return _operation
    if name in _COMPARISONS:
        return partial(_comparison, name)
    if name.startswith("__r") and name[3:-2] in _SYMBOLS:
        return partial(_reflected, name[3:-2])
    if name.startswith(_CONVERSIONS) or (name.startswith(_FROM_INTEGERS) and name[6].isdigit()):
        return _conversion
    return _as_int if name in ("__int__", "__index__") else None


def _wrapper(rule: Method, method: Method) -> Method:
    @wraps(method)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        codes = list(map(code_of, arguments))
        if path := path_of(*codes):
            path.work += 1
            if not keywords:
                return rule(method, *arguments)
        return method(*map(_with_code, arguments, codes), **keywords)

    return wrapper


@contextmanager
def numbers_taking_intervals() -> Iterator[None]:
    classes = {owner for f in FORMATS.values() if hasattr(f, "number") for owner in f.number.__mro__[:-1]}
    with _wrapping, ExitStack() as originals:
        for owner in classes:
            for name, member in list(vars(owner).items()):
                is_bound = isinstance(member, classmethod | staticmethod)
                method = member.__func__ if is_bound else member
                if callable(method) and (rule := _rule(name, method)):
                    originals.callback(setattr, owner, name, member)
                    wrapper = _wrapper(rule, method)
                    setattr(owner, name, type(member)(wrapper) if is_bound else wrapper)
        yield
