"""Fixed-point values. The class checks its operands and leaves the arithmetic to its format."""

import numbers
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeVar

from fixedpoint import reals
from fixedpoint.fixed_format import FixedFormat, magnitude, with_sign
from fixedpoint.formats import BOOL, FELT, I32, U8, U16, U32, U64, U128, Format
from fixedpoint.panics import UNWRAP_FAILED, CairoPanic
from fixedpoint.primitives import require
from fixedpoint.reals import Rounding

F = TypeVar("F", bound="Fixed")


def _arithmetic(algorithm: Callable[[FixedFormat, int, int], int]) -> Callable[[F, F], F]:
    def method(self: F, other: F) -> F:
        cls = type(self)
        if type(other) is not cls:
            return NotImplemented  # type: ignore[no-any-return]
        result = object.__new__(cls)
        try:
            result._code = algorithm(cls.format, self._code, other._code)
        except CairoPanic as panic:
            panic.operator = f"fp.{algorithm.__name__}"
            panic.operands = (self.raw_text, other.raw_text)
            raise
        return result

    return method


def _comparison(compare: Callable[[int, int], bool]) -> Callable[[F, F], bool]:
    def method(self: F, other: F) -> bool:
        return compare(self._code, other._code) if type(other) is type(self) else NotImplemented

    return method


class Fixed:
    """A fixed-point number as Cairo holds it: a raw magnitude and a sign.

    Values are immutable, `==` compares bits, and types never mix. Arithmetic gives Orion's bits or raises `CairoPanic`.

    >>> from fixedpoint import FP16x16
    >>> x = FP16x16(98304, True)
    >>> x * x, str(x), x == FP16x16.from_float(-1.5)
    (FP16x16(147456, False), '-1.5', True)
    """

    __slots__ = ("_code",)
    _code: int
    format: ClassVar[FixedFormat]

    def __init_subclass__(cls) -> None:
        if hasattr(cls.format, "number"):
            raise TypeError(f"{cls.format.name} already has a class")
        object.__setattr__(cls.format, "number", cls)

    def __new__(cls, mag: int, sign: bool = False) -> Self:
        return cls._of(with_sign(cls._checked_magnitude(mag), bool(BOOL.code(sign))))

    @classmethod
    def _of(cls, code: int) -> Self:
        number: Self = cls.format.element(code)
        return number

    @classmethod
    def _checked_magnitude(cls, mag: int) -> int:
        if isinstance(mag, bool) or not isinstance(mag, numbers.Integral):
            raise TypeError(f"a magnitude is an integer, not {type(mag).__name__}; for a real value use from_float")
        if not 0 <= int(mag) <= cls.format.max_magnitude:
            raise ValueError(f"the magnitude of an {cls.__name__} is 0 to {cls.format.max_magnitude}, not {mag}")
        return int(mag)

    @classmethod
    def new_unscaled(cls, mag: int, sign: bool = False) -> Self:
        """The whole number `mag`. Panics if it does not fit."""
        return cls._of(cls.format.from_whole(cls._checked_magnitude(mag), bool(BOOL.code(sign))))

    @classmethod
    def from_felt(cls, value: int) -> Self:
        """A signed raw value; a felt above P/2 is written negative. Panics if it does not fit."""
        raw = FELT.code(value)
        require(cls.format, abs(raw) <= cls.format.max_magnitude, UNWRAP_FAILED, "the felt is too large")
        return cls._of(with_sign(abs(raw), raw < 0))

    @classmethod
    def from_int(cls, value: int) -> Self:
        """A whole number. Raises `ValueError` if it does not fit."""
        return cls.from_fraction(Fraction(operator.index(value)))

    @classmethod
    def from_fraction(cls, value: Fraction, rounding: Rounding = "truncate") -> Self:
        """An exact ratio, rounded as by `from_float`."""
        if not isinstance(value, numbers.Rational):
            raise TypeError(f"expected a Fraction, got {type(value).__name__}")
        return cls._of(reals.code_of_real(cls.format, value, rounding))

    @classmethod
    def from_float(cls, value: float, rounding: Rounding = "truncate") -> Self:
        """Truncate, as Orion's tools do, or round to `"nearest"` with ties to even.

        Raises `ValueError` if the value does not fit. Never gives negative zero, which is Orion's NaN.
        """
        if not isinstance(value, numbers.Real):
            raise TypeError(f"expected a real number, got {type(value).__name__}")
        exact = int(value) if isinstance(value, numbers.Integral) else float(value)
        return cls._of(reals.code_of_real(cls.format, exact, rounding))

    @classmethod
    def from_str(cls, text: str, rounding: Rounding = "truncate") -> Self:
        """A decimal such as `"-1.5e-3"`, read exactly and rounded as by `from_float`. `"-0"` is negative zero."""
        return cls._of(reals.code_of_decimal(cls.format, text, rounding))

    @property
    def mag(self) -> int:
        return magnitude(self._code)

    @property
    def sign(self) -> bool:
        return self._code < 0

    @property
    def raw_text(self) -> str:
        """The sign and raw magnitude, as vector files write them."""
        return self.format.raw_text(self._code)

    __add__ = _arithmetic(FixedFormat.add)
    __sub__ = _arithmetic(FixedFormat.sub)
    __mul__ = _arithmetic(FixedFormat.mul)
    __truediv__ = _arithmetic(FixedFormat.div)
    __mod__ = _arithmetic(FixedFormat.rem)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __neg__(self) -> Self:
        return self._of(self.format.neg(self._code))

    def __pos__(self) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._code == other._code

    def __hash__(self) -> int:
        return hash(self._code)

    def __bool__(self) -> bool:
        return self.mag != 0

    def to_fraction(self) -> Fraction:
        return Fraction(self.into_felt252(), self.format.one)

    def __float__(self) -> float:
        value = self.mag / self.format.one
        return -value if self.sign else value

    def __int__(self) -> int:
        return int(self.to_fraction())

    def into_felt252(self) -> int:
        """The signed raw value."""
        return self.format.raw_value(self._code)

    def into_i32(self) -> int:
        """The whole part. Panics from a magnitude of 2^31."""
        require(self.format, abs(int(self)) <= I32.high, UNWRAP_FAILED, "the whole part is outside i32")
        return int(self)

    def try_into_i8(self) -> int | None:
        """The whole part. Panics for magnitudes of 128 to 255, and is `None` only above those."""
        return None if abs(int(self)) > U8.high else self.format.to_i8(self._code)

    def _try_into_unsigned(self, target: Format) -> int | None:
        return None if self.sign or int(self) > target.high else int(self)

    def try_into_u8(self) -> int | None:
        """The whole part, or `None` if the sign is set or it does not fit. The wider four do likewise."""
        return self._try_into_unsigned(U8)

    def try_into_u16(self) -> int | None:
        return self._try_into_unsigned(U16)

    def try_into_u32(self) -> int | None:
        return self._try_into_unsigned(U32)

    def try_into_u64(self) -> int | None:
        return self._try_into_unsigned(U64)

    def try_into_u128(self) -> int | None:
        return self._try_into_unsigned(U128)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mag}, {self.sign})"

    def __str__(self) -> str:
        return reals.exact_decimal(self.format, self._code)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.mag, self.sign)
