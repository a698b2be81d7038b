"""Fixed-point values. The class checks its operands and leaves the arithmetic to its format."""

import decimal
import math
import numbers
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, Self, overload

import numpy as np

from fixedpoint import functions
from fixedpoint.formats import BOOL, FELT, U8, U16, U32, U64, U128, FixedFormat, Format, magnitude, reals, with_sign
from fixedpoint.formats.reals import Rounding
from fixedpoint.integer import Integer
from fixedpoint.panics import UNWRAP_FAILED, CairoPanic
from fixedpoint.scalar import Scalar, binary, comparison, name_operation, reflected, unary

_HASH_BITS = sys.hash_info.modulus.bit_length()  # Python hashes numbers modulo 2^this - 1


def _try_into_unsigned(target: Format) -> Callable[["Fixed"], int | None]:
    def try_into(self: "Fixed") -> int | None:
        """The whole part, or `None` if the sign is set or it does not fit."""
        return None if self.sign or int(self) > target.high else int(self)

    return try_into


class Fixed(Scalar):
    """A fixed-point number as Cairo holds it: a raw magnitude and a sign.

    Values are immutable, and arithmetic gives Orion's bits or raises `CairoPanic`. An `int` converts exactly. Floats
    and other types are refused.

    >>> from fixedpoint import FP16x16
    >>> x = FP16x16(98304, True)
    >>> x * x, str(x), x == FP16x16.from_float(-1.5)
    (FP16x16(147456, False), '-1.5', True)
    """

    __slots__ = ()
    format: ClassVar[FixedFormat]
    _family, _operands = "fp", (Scalar, numbers.Number, np.bool_)

    def __new__(cls, mag: int | Integer, sign: bool = False) -> Self:
        return cls._of(with_sign(cls._checked_magnitude(mag), bool(BOOL.code(sign))))

    @classmethod
    def _checked_magnitude(cls, mag: int | Integer) -> int:
        if type(mag) is not int and (isinstance(mag, bool) or not isinstance(mag, numbers.Integral)):
            raise TypeError(f"a magnitude is an integer, not {type(mag).__name__}; for a real value use from_float")
        if not 0 <= int(mag) <= cls.format.max_magnitude:
            raise ValueError(f"the magnitude of an {cls.__name__} is 0 to {cls.format.max_magnitude}")
        return int(mag)

    @classmethod
    def new_unscaled(cls, mag: int | Integer, sign: bool = False) -> Self:
        """The whole number `mag`. Panics if it does not fit."""
        try:
            return cls._of(cls.format.from_whole(cls._checked_magnitude(mag), bool(BOOL.code(sign))))
        except CairoPanic as panic:
            name_operation(panic, "new_unscaled", f"{'-' if sign else ''}{mag}")
            raise

    @classmethod
    def from_felt(cls, value: int) -> Self:
        """A signed raw value; a felt above P/2 is written negative. Panics if it does not fit."""
        raw = FELT.code(value)
        if abs(raw) > cls.format.max_magnitude:
            raise name_operation(CairoPanic(UNWRAP_FAILED, "the felt is too large"), "from_felt", str(raw))
        return cls._of(with_sign(abs(raw), raw < 0))

    @classmethod
    def from_int(cls, value: int | Integer) -> Self:
        """A whole number. Raises `ValueError` if it does not fit, or panics if it is one of Cairo's integers."""
        if isinstance(value, Integer):
            return cls._of(cls.format.from_integer(value._code))
        code = cls.format.code_of_raw(operator.index(value) << cls.format.fraction_bits)
        return cls._of(code) if cls.format.low <= code <= cls.format.high else cls.from_float(operator.index(value))

    @classmethod
    def exactly(cls, value: object) -> Self:
        """A number of this type as it is, or an integer converted. Anything else is refused, with what to write."""
        if isinstance(value, Integer):
            return cls.from_int(value)
        return value if type(value) is cls else cls.from_int(cls.format.whole_number(value))

    def _comparable(self, other: Any) -> int:
        return self.format.comparable(other)

    @classmethod
    def from_fraction(cls, value: Fraction, rounding: Rounding = "truncate") -> Self:
        """An exact ratio, rounded as by `from_float`."""
        if not isinstance(value, numbers.Rational):
            raise TypeError(f"expected a Fraction, got {type(value).__name__}")
        return cls.from_float(value, rounding)

    @classmethod
    def from_float(cls, value: float | Fraction, rounding: Rounding = "truncate") -> Self:
        """Truncate, as Orion's tools do, or round to `"nearest"` with ties to even.

        Raises `ValueError` if the value does not fit. Never gives negative zero, which is Orion's NaN.
        """
        return cls._of(reals.code_of_real(cls.format, reals.exact_real(value), rounding))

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

    __add__ = binary(FixedFormat.add)
    __sub__ = binary(FixedFormat.sub)
    __mul__ = binary(FixedFormat.mul)
    __truediv__ = binary(FixedFormat.div)
    __mod__ = binary(FixedFormat.rem)
    __pow__ = binary(functions.pow_)
    __radd__ = reflected(__add__)
    __rsub__ = reflected(__sub__)
    __rmul__ = reflected(__mul__)
    __rtruediv__ = reflected(__truediv__)
    __rmod__ = reflected(__mod__)
    __rpow__ = reflected(__pow__)
    __neg__ = unary(FixedFormat.neg, "The negation. Either zero keeps its sign.")
    __lt__ = comparison(operator.lt)
    __le__ = comparison(operator.le)
    __gt__ = comparison(operator.gt)
    __ge__ = comparison(operator.ge)

    abs = unary(functions.abs_, "The magnitude, with the sign cleared.")
    floor = unary(functions.floor, "Round down. Negative zero stays.")
    ceil = unary(functions.ceil, "Round up. Between -1 and 0 that gives positive zero.")
    round = unary(functions.round_, "Round to a whole number, halves away from zero. The sign stays, even on zero.")
    sqrt = unary(functions.sqrt, "The truncated square root. Panics if the sign is set.")
    exp = unary(functions.exp, "e to this power. Panics for -x wherever it does for x.")
    exp2 = unary(functions.exp2, "2 to this power. Panics for -x wherever it does for x.")
    ln = unary(functions.ln, "The natural logarithm. Panics on zero and if the sign is set.")
    log2 = unary(functions.log2, "The logarithm to base 2. Panics on zero and if the sign is set.")
    log10 = unary(functions.log10, "The logarithm to base 10. Panics on zero and if the sign is set.")
    sin = unary(functions.sin, "The sine: by a series in cubit's types, and `sin_fast` in Orion's.")
    sin_fast = unary(functions.sin_fast, "The sine by a table. In Orion's types some table slots panic.")
    cos = unary(functions.cos, "The cosine: by a series in cubit's types, and `cos_fast` in Orion's.")
    cos_fast = unary(functions.cos_fast, "The cosine by a table. In Orion's types some table slots panic.")
    tan = unary(functions.tan, "The tangent: by a series in cubit's types, and `tan_fast` in Orion's.")
    tan_fast = unary(functions.tan_fast, "The tangent by a table. In Orion's types some table slots panic.")
    asin = unary(functions.asin, "The arcsine: by a series in cubit's types, and `asin_fast` in Orion's.")
    asin_fast = unary(functions.asin_fast, "The arcsine by a table. Some table slots panic.")
    acos = unary(functions.acos, "The arccosine: by a series in cubit's types, and `acos_fast` in Orion's.")
    acos_fast = unary(functions.acos_fast, "The arccosine by a table. Some table slots panic.")
    atan = unary(functions.atan, "The arctangent: by a series in cubit's types, and `atan_fast` in Orion's.")
    atan_fast = unary(functions.atan_fast, "The arctangent by a table. Some table slots panic.")
    sinh = unary(functions.sinh, "The hyperbolic sine. Panics where `exp` does.")
    cosh = unary(functions.cosh, "The hyperbolic cosine. Panics where `exp` does.")
    tanh = unary(functions.tanh, "The hyperbolic tangent. Panics where `exp` does.")
    asinh = unary(functions.asinh, "The inverse hyperbolic sine. Panics where the square overflows.")
    acosh = unary(functions.acosh, "The inverse hyperbolic cosine. Panics below 1 and where the square overflows.")
    atanh = unary(functions.atanh, "The inverse hyperbolic tangent. Panics from a magnitude of 1.")
    __abs__ = abs

    def pow(self, b: Self | int | Integer) -> Self:
        """This number to the power `b`: by multiplying if `b` is whole, or else as `exp(b * ln(self))`."""
        return self**b

    def __eq__(self, other: object) -> bool:
        """Bits within one type, and the exact value against an `int` or another type. A float is refused."""
        if type(other) is type(self):
            return self._code == other._code
        if isinstance(other, Fixed):
            return (self.sign, self.mag * other.format.one) == (other.sign, other.mag * self.format.one)
        return self._code == self.format.comparable(other) if isinstance(other, self._operands) else NotImplemented

    def __hash__(self) -> int:
        """That of the exact value, as for Python's own numbers."""
        return hash(self.into_felt252() << (_HASH_BITS - self.format.fraction_bits % _HASH_BITS))

    def __bool__(self) -> bool:
        return self.mag != 0

    def to_fraction(self) -> Fraction:
        return Fraction(self.into_felt252(), self.format.one)

    def __float__(self) -> float:
        value = self.mag / self.format.one
        return -value if self.sign else value

    def __int__(self) -> int:
        whole = self.mag >> self.format.fraction_bits
        return -whole if self.sign else whole

    def __trunc__(self) -> int:
        return int(self)

    def __floor__(self) -> int:
        return math.floor(self.to_fraction())

    def __ceil__(self) -> int:
        return math.ceil(self.to_fraction())

    @overload
    def __round__(self, ndigits: None = None) -> int: ...
    @overload
    def __round__(self, ndigits: int) -> Self: ...
    def __round__(self, ndigits: int | None = None) -> int | Self:
        """Halves go away from zero, as in Orion. With `ndigits` the result is the nearest value of this type."""
        rounded = reals.round_decimal(self.format, self._code, operator.index(ndigits or 0))
        return int(rounded) if ndigits is None else self.from_fraction(rounded, "nearest")

    def __format__(self, specification: str) -> str:
        """As for the exact `Decimal`, with halves rounded away from zero."""
        if not specification:
            return str(self)
        with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
            return format(decimal.Decimal(str(self)), specification)

    def into_felt252(self) -> int:
        """The signed raw value."""
        return self.format.raw_value(self._code)

    try_into_u8 = _try_into_unsigned(U8)
    try_into_u16 = _try_into_unsigned(U16)
    try_into_u32 = _try_into_unsigned(U32)
    try_into_u64 = _try_into_unsigned(U64)
    try_into_u128 = _try_into_unsigned(U128)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mag}, {self.sign})"

    def __str__(self) -> str:
        return reals.exact_decimal(self.format, self._code)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.mag, self.sign)
