"""Cairo's integers, after its core library's `integer.cairo`. The class checks its operands, as `Fixed` does."""

import numbers
import operator
from collections.abc import Callable
from typing import Any, ClassVar, Self, SupportsIndex, TypeVar

from fixedpoint import formats
from fixedpoint.formats import INTEGERS, IntegerFormat
from fixedpoint.scalar import Scalar, binary, comparison, constant, reflected, unary

N = TypeVar("N", bound="Integer")

_LARGEST_EXPONENT_OF_AN_INT = 4096


def _with_exponent(algorithm: Callable[[IntegerFormat, int, int], int]) -> Callable[[N, SupportsIndex], N]:
    """The second operand is a `usize` whatever the type of the first, so any integer that fits one is taken."""

    def method(self: N, other: Any) -> N:
        if not isinstance(other, INTEGERS):
            return NotImplemented  # type: ignore[no-any-return]
        exponent = other if isinstance(other, U32) else U32(other)
        return self._of(algorithm(self.format, self._code, exponent._code))

    vars(method).update(algorithm=algorithm, takes_exponent=True)
    return method


def _as_exponent(function: Callable[[int, int], int]) -> Callable[["Integer", int], int]:
    """An exponent does not tell the type of its base, so `10 ** decimals` is an `int`."""

    def method(self: "Integer", base: Any) -> Any:
        if not isinstance(base, int):
            return NotImplemented
        if not 0 <= self._code <= _LARGEST_EXPONENT_OF_AN_INT:
            raise ValueError(f"the exponent of an int is 0 to {_LARGEST_EXPONENT_OF_AN_INT}; give {base} a type")
        return function(base, self._code)

    return method


@numbers.Integral.register
class Integer(Scalar):
    """One of Cairo's integers. Values are immutable, and arithmetic gives Cairo's result or raises `CairoPanic`.

    An `int` converts exactly, and raises `ValueError` if it does not fit. Floats and other types are refused.

    >>> I8(-7) // 2, U64(5).into(U128) - 2, U64(300).try_into(U8)
    (I8(-3), U128(3), None)
    """

    __slots__ = ()
    format: ClassVar[IntegerFormat]
    denominator = 1
    _family, _operands = "integer", INTEGERS

    def __new__(cls, value: SupportsIndex) -> Self:
        return cls._of(cls.format.code(value))

    @classmethod
    def exactly(cls, value: Any) -> Self:
        """An integer of this type as it is, or an `int` converted. Anything else is refused, with what to write."""
        if type(value) is int:  # Literals are common, so they go first.
            if cls.format.low <= value <= cls.format.high:
                return cls._of(value)
            raise ValueError(f"{value} is outside {cls.format}; convert the {cls.__name__} with into, or with int")
        if isinstance(value, Integer) and type(value) is not cls:
            names = f"{cls.__name__} mixes only with itself and int, not {type(value).__name__}"
            raise TypeError(f"{names}; convert one of them with into or try_into")
        return value if type(value) is cls else cls(int(value) if type(value) is bool else value)

    def _comparable(self, other: Any) -> int:
        return self.exactly(other)._code if isinstance(other, Integer) else int(other)

    @classmethod
    def _if_it_fits(cls, value: Any) -> Self | None:
        whole = int(value)
        return cls._of(whole) if cls.format.low <= whole <= cls.format.high else None

    @classmethod
    def _of_whole_part(cls, number: Any) -> Self | None:
        return None if number.sign else cls._if_it_fits(number)

    MIN = constant(lambda f: f.low, "The least value.")
    MAX = constant(lambda f: f.high, "The greatest value.")

    __add__ = binary(IntegerFormat.add)
    __sub__ = binary(IntegerFormat.sub)
    __mul__ = binary(IntegerFormat.mul)
    __floordiv__ = binary(IntegerFormat.quotient)
    __mod__ = binary(IntegerFormat.remainder)
    __pow__ = _with_exponent(IntegerFormat.power)
    __radd__ = reflected(__add__)
    __rsub__ = reflected(__sub__)
    __rmul__ = reflected(__mul__)
    __rfloordiv__ = reflected(__floordiv__)
    __rmod__ = reflected(__mod__)
    __rpow__ = _as_exponent(operator.pow)
    __rlshift__ = _as_exponent(operator.lshift)
    __rrshift__ = _as_exponent(operator.rshift)
    __lt__ = comparison(operator.lt)
    __le__ = comparison(operator.le)
    __gt__ = comparison(operator.gt)
    __ge__ = comparison(operator.ge)

    def pow(self, exponent: SupportsIndex) -> Self:
        """This integer to a power from 0 to 2^32 - 1. Panics as a product does."""
        return self**exponent

    def __abs__(self) -> Self:
        return self

    def __divmod__(self, other: Self | int) -> tuple[Self, Self]:
        return self // other, self % other

    __rdivmod__ = reflected(__divmod__)

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, INTEGERS):
            raise TypeError(f"{type(self).__name__} has no /; for Cairo's / on integers, write //")
        return NotImplemented

    __rtruediv__ = __truediv__

    def __eq__(self, other: object) -> bool:
        """Whether the values are equal, in whatever types."""
        return self._code == other

    def __hash__(self) -> int:
        return hash(self._code)

    def __bool__(self) -> bool:
        return self._code != 0

    def __index__(self) -> int:
        return self._code

    def __int__(self) -> int:
        return self._code

    __trunc__ = __floor__ = __ceil__ = __round__ = into_felt252 = __int__
    numerator = property(__int__)

    def bit_length(self) -> int:
        return self._code.bit_length()

    def __float__(self) -> float:
        return float(self._code)

    def __format__(self, specification: str) -> str:
        return format(self._code, specification)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._code})"

    def __str__(self) -> str:
        return str(self._code)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._code,)


class Signed(Integer):
    """Only these can be negated."""

    __slots__ = ()

    __neg__ = unary(IntegerFormat.neg, "The negation. Panics on the least value.")

    def __abs__(self) -> Self:
        return -self if self < 0 else self


class Unsigned(Integer):
    """Only these have bit operations and a square root. Cairo has no shifts: they are `*` and `/` by `2.pow(n)`."""

    __slots__ = ()

    __and__ = binary(IntegerFormat.bit_and)
    __or__ = binary(IntegerFormat.bit_or)
    __xor__ = binary(IntegerFormat.bit_xor)
    __rand__ = reflected(__and__)
    __ror__ = reflected(__or__)
    __rxor__ = reflected(__xor__)
    __lshift__ = _with_exponent(IntegerFormat.shift_left)
    __rshift__ = _with_exponent(IntegerFormat.shift_right)
    _root = unary(IntegerFormat.sqrt, "The square root, still in this type.")

    def __invert__(self) -> Self:
        return self.MAX() - self

    def sqrt(self) -> Any:
        """The square root, rounded down. As in Cairo, its type has half as many bits, and at least 8."""
        return self.format.root_format.number._of(self._root()._code)


class U8(Unsigned):
    __slots__ = ()
    format = formats.U8


class U16(Unsigned):
    __slots__ = ()
    format = formats.U16


class U32(Unsigned):
    __slots__ = ()
    format = formats.U32


class U64(Unsigned):
    __slots__ = ()
    format = formats.U64


class U128(Unsigned):
    __slots__ = ()
    format = formats.U128


class U256(Unsigned):
    __slots__ = ()
    format = formats.U256

    @property
    def low(self) -> U128:
        """The lower 128 bits."""
        return U128(self & U128.format.high)

    @property
    def high(self) -> U128:
        """The upper 128 bits."""
        return U128(self >> 128)


class I8(Signed):
    __slots__ = ()
    format = formats.I8


class I16(Signed):
    __slots__ = ()
    format = formats.I16


class I32(Signed):
    __slots__ = ()
    format = formats.I32


class I64(Signed):
    __slots__ = ()
    format = formats.I64


class I128(Signed):
    __slots__ = ()
    format = formats.I128
