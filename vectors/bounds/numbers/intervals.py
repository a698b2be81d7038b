"""An integer that is known only to lie between two ends, with the operators of Python's `int`."""

import operator
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, TypeAlias

from vectors.bounds.numbers.paths import MOST_PATHS, Doubt, Impossible, Path
from vectors.support.bisection import last_where

Ends: TypeAlias = tuple[int, int]
Code: TypeAlias = Any
"""An `int` or an `Interval`."""


class Interval:
    """A comparison that could go either way asks the path, and narrows the interval in place to fit the answer.

    Where Python needs a real `int`, as for an index, each value in turn gets a path of its own.
    """

    __slots__ = ("factors", "form", "high", "low", "path", "source")

    def __init__(self, path: Path, low: int, high: int) -> None:
        self.path, self.low, self.high = path, low, high
        self.source: tuple[Interval, Callable[[int], int]] | None = None
        """An interval and a monotonic function that gave this one. Narrowing this one narrows that one too."""
        self.form: Any = None
        """The linear form of its raw value, once it has one."""
        self.factors: tuple[Code, Code, int] | None = None
        """The two numbers whose product it is, and the raw one of their type, which a conversion may leave."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks `isinstance(x, int)` must go the way that it goes for a real one."""
        return int

    def narrow(self, low: int, high: int) -> None:
        low, high = max(low, self.low), min(high, self.high)
        if low > high:
            raise Impossible
        if (low, high) != (self.low, self.high):
            self.low, self.high = low, high
            if self.source:
                source, function = self.source
                source.narrow(*_arguments_giving(function, ends(source), low, high))

    def mapped(self, function: Callable[[int], int]) -> Code:
        """The image under a function that only rises or only falls."""
        result = between(self.path, *sorted((function(self.low), function(self.high))))
        if type(result) is Interval:
            result.source = self, function
        return result

    def __index__(self) -> int:
        low, high = ends(settled(self))
        if high - low >= MOST_PATHS:
            raise Doubt("this code needs a real int or float, and the number has too many values to follow each")
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if self.path.choose() else (middle + 1, high)
        self.narrow(low, high)
        return low

    def __hash__(self) -> int:
        return hash(int(self))

    def __bool__(self) -> bool:
        return self != 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, int):
            return int(self) == other
        return not _is_less(self, other) and not _is_less(other, self)

    def __lt__(self, other: Code) -> bool:
        return _is_less(self, other) if isinstance(other, int) else NotImplemented

    def __gt__(self, other: Code) -> bool:
        return _is_less(other, self) if isinstance(other, int) else NotImplemented

    def __le__(self, other: Code) -> bool:
        return not _is_less(other, self) if isinstance(other, int) else NotImplemented

    def __ge__(self, other: Code) -> bool:
        return not _is_less(self, other) if isinstance(other, int) else NotImplemented

    def __neg__(self) -> Code:
        return self.mapped(operator.neg)

    def __invert__(self) -> Code:
        return self.mapped(operator.invert)

    def __abs__(self) -> Code:
        return -self if self < 0 else self

    def __rpow__(self, base: int) -> Any:
        return base ** int(self)

    def bit_length(self) -> Code:
        return abs(self).bit_length() if self.low < 0 and self < 0 else self.mapped(int.bit_length)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(int, name):
            raise AttributeError(f"'int' object has no attribute {name!r}")
        return getattr(int(self), name)

    def __deepcopy__(self, memo: object) -> "Interval":
        """A copy would get a copy of the path too, and the other outcomes of its comparisons would never be run."""
        return self

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return int, (int(self),)

    def __repr__(self) -> str:
        return repr(int(self))


def between(path: Path, low: int, high: int) -> Code:
    if low > high:
        raise Impossible
    return low if low == high else Interval(path, low, high)


def ends(code: Code) -> Ends:
    return (code.low, code.high) if type(code) is Interval else (code, code)


def hull(ranges: Iterable[Ends]) -> Ends:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def settled(code: Code) -> Code:
    """An `int` in place of an interval that has been narrowed to one value."""
    if type(code) is not Interval:
        return code
    if code.low == code.high:
        return code.low
    if code.path.is_over:
        raise Doubt("the function keeps a number from one call to the next")
    return code


def path_of(*codes: Code) -> Any:
    """The path of the intervals among some settled codes, or `None` if all are integers."""
    return next((code.path for code in codes if type(code) is Interval), None)


def _is_less(a: Code, b: Code) -> bool:
    (a_low, a_high), (b_low, b_high) = ends(a), ends(b)
    if a_high < b_low:
        return True
    if a_low >= b_high or a is b:
        return False
    is_less: bool = path_of(settled(a), settled(b)).choose()
    if type(a) is Interval:
        a.narrow(*((a_low, b_high - 1) if is_less else (b_low, a_high)))
    if type(b) is Interval:
        b.narrow(*((a_low + 1, b_high) if is_less else (b_low, a_high)))
    return is_less


def _arguments_giving(function: Callable[[int], int], among: Ends, low: int, high: int) -> Ends:
    first, last = among
    if function(first) > function(last):
        return _arguments_giving(lambda x: -function(x), among, -high, -low)
    least = last_where(lambda x: function(x) >= low, last + 1, first - 1)
    return least, last_where(lambda x: function(x) <= high, first - 1, last + 1)


def _monotonic(operation: Callable[[int, int], int], a: Code, b: Code) -> Code:
    """An operation that only rises or only falls in each operand, while the other is held."""
    if type(b) is not Interval:
        return a.mapped(lambda x: operation(x, b))
    if type(a) is not Interval:
        return b.mapped(lambda x: operation(a, x))
    corners = [operation(x, y) for x, y in product(ends(a), ends(b))]
    return between(a.path, min(corners), max(corners))


def _shifted(operation: Callable[[int, int], int], a: Code, b: Code) -> Code:
    return _monotonic(operation, a, int(b)) if type(a) is Interval else operation(a, int(b))


def _quotient(operation: Callable[[int, int], int], a: Code, b: Code) -> Code:
    if b == 0:  # After this comparison the divisor has one sign.
        raise ZeroDivisionError("division by zero")
    return _monotonic(operation, a, b)


def _remainder(_: object, a: Code, b: Code) -> Code:
    if b <= 0:
        return a - a // b * b
    (low, high), (least, most) = ends(a), ends(b)
    if low >= 0 and high < least:
        return a
    if least < most or high - low >= most:
        return between(path_of(a, b), 0, most - 1 if low < 0 else min(most - 1, high))
    # The dividend is shorter than the divisor, so it passes a multiple of it once at most.
    multiple = high // most * most
    return a - (multiple - most if a < multiple else multiple)


def _bitwise(operation: Callable[[int, int], int], a: Code, b: Code) -> Code:
    if operation is operator.and_ and type(b) is not Interval and b >= 0 and b & (b + 1) == 0:
        return a % (b + 1)
    if a < 0 or b < 0:  # Cairo has these only for unsigned integers.
        return operation(int(a), int(b))
    (a_low, a_high), (b_low, b_high) = ends(a), ends(b)
    if operation is operator.and_:
        return between(path_of(a, b), 0, min(a_high, b_high))
    low = max(a_low, b_low) if operation is operator.or_ else 0
    return between(path_of(a, b), low, (1 << max(a_high, b_high).bit_length()) - 1)


def _define(enclose: Callable[[Any, Code, Code], Code], *operations: Callable[[int, int], int]) -> None:
    def method(operation: Callable[[int, int], int], a: Code, b: Code) -> Code:
        if not (isinstance(a, int) and isinstance(b, int)):
            return NotImplemented
        a, b = settled(a), settled(b)
        return enclose(operation, a, b) if path_of(a, b) else operation(a, b)

    for operation in operations:
        name = operation.__name__.rstrip("_")
        setattr(Interval, f"__{name}__", lambda a, b, operation=operation: method(operation, a, b))
        setattr(Interval, f"__r{name}__", lambda b, a, operation=operation: method(operation, a, b))


_define(_monotonic, operator.add, operator.sub, operator.mul)
_define(_shifted, operator.lshift, operator.rshift)
_define(_quotient, operator.floordiv)
_define(_remainder, operator.mod)
_define(_bitwise, operator.and_, operator.or_, operator.xor)
