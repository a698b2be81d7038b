"""Faults in the four operations: rounding, the sign of zero and overflow."""

from typing import Any, ClassVar

from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat, magnitude, with_sign
from fixedpoint.formats.primitives import require
from vectors.faults import rounding
from vectors.faults.ports import (
    Arguments,
    Call,
    FixedVariant,
    IntegerVariant,
    Port,
    without_negative_zero,
)

PRODUCTS = ("fp.mul", "tensor.mul")
QUOTIENTS = ("fp.div", "tensor.div")
SUMS = ("fp.add", "fp.sub", "tensor.add", "tensor.sub")


class _Rounds(FixedVariant):
    everywhere = True
    products: ClassVar[rounding.Rounding] = rounding.truncate
    quotients: ClassVar[rounding.Rounding] = rounding.truncate

    def narrowed(self, mag: int, negative: bool) -> int:
        """Where every product and quotient must fit."""
        require(self, mag <= self.max_magnitude, self.result_overflow)
        return with_sign(mag, negative)

    def _ratio(self, how: rounding.Rounding, numerator: int, denominator: int, negative: bool) -> int:
        return self.narrowed(abs(how(-numerator if negative else numerator, denominator)), negative)

    def mul(self, a: int, b: int) -> int:
        return self._ratio(type(self).products, magnitude(a) * magnitude(b), self.one, (a < 0) != (b < 0))

    def div(self, a: int, b: int) -> int:
        if magnitude(b) == 0:
            return super().div(a, b)
        return self._ratio(type(self).quotients, magnitude(a) * self.one, magnitude(b), (a < 0) != (b < 0))


class LosesNegativeZero(Port):
    """A result of negative zero comes out as zero."""

    operators = (*PRODUCTS, *QUOTIENTS, "fp.round")
    everywhere = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return isinstance(f, FixedFormat)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        return without_negative_zero(call(arguments), f)


class RoundsToNearest(_Rounds):
    """Products and quotients round to nearest, where Orion truncates."""

    operators = (*PRODUCTS, *QUOTIENTS, "tensor.matmul", "nn.gemm", "nn.linear", "fp.exp")
    products = quotients = rounding.half_away


class Floors(_Rounds):
    """Products and quotients are floored, as by Python's `>>` and `//`, where Orion truncates toward zero."""

    operators = (*PRODUCTS, *QUOTIENTS, "tensor.matmul", "nn.gemm", "nn.linear")
    products = quotients = rounding.floor


class FloorsProducts(_Rounds):
    """Products alone are floored, as by an arithmetic shift, where Orion truncates toward zero."""

    operators = PRODUCTS
    products = rounding.floor


class RoundsProducts(_Rounds):
    """Products alone round to nearest, by adding a half before the shift, where Orion truncates."""

    operators = PRODUCTS
    products = rounding.half_up


class RoundsToEven(_Rounds):
    """Products and quotients round to nearest with ties to even, where Orion truncates."""

    operators = (*PRODUCTS, *QUOTIENTS)
    products = quotients = rounding.half_even


class HasNoNegativeZero(_Rounds):
    """Negative zero is read and computed as zero, as in two's complement."""

    operators = (*PRODUCTS, "fp.eq", "fp.ne", "fp.lt", "fp.le", "fp.gt", "fp.ge", "fp.sqrt", "fp.is_nan")
    lenient = True

    def narrowed(self, mag: int, negative: bool) -> int:
        return super().narrowed(mag, negative and mag > 0)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        return without_negative_zero(call(without_negative_zero(arguments, f)), f)


class _Overflows(_Rounds):
    operators = (*SUMS, *PRODUCTS, *QUOTIENTS, "tensor.matmul")
    lenient = True

    def fitted(self, mag: int) -> int:
        raise NotImplementedError

    def narrowed(self, mag: int, negative: bool) -> int:
        return with_sign(self.fitted(mag), negative)

    def add(self, a: int, b: int) -> int:
        return self.narrowed(magnitude(a) + magnitude(b), a < 0) if (a < 0) == (b < 0) else super().add(a, b)

    def from_whole(self, whole: int, negative: bool) -> int:
        return self.narrowed(whole * self.one, negative)


class Saturates(_Overflows):
    """A magnitude that overflows saturates, where Orion panics."""

    def fitted(self, mag: int) -> int:
        return min(mag, self.max_magnitude)


class Wraps(_Overflows):
    """A magnitude that overflows wraps around, where Orion panics."""

    def fitted(self, mag: int) -> int:
        return mag & self.max_magnitude


class OverflowsOneEarly(FixedVariant):
    """The bound on a magnitude is off by one, so the largest counts as an overflow."""

    operators = (*SUMS, *PRODUCTS, *QUOTIENTS)
    everywhere = True

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"max_magnitude": f.max_magnitude - 1}


class SignTakesABit(FixedVariant):
    """A magnitude overflows at half its range, as in a signed integer. Orion keeps the sign apart."""

    operators = (*SUMS, *PRODUCTS, *QUOTIENTS)
    everywhere = True

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"max_magnitude": f.max_magnitude >> 1}


class CancelsToNegativeZero(FixedVariant):
    """Equal and opposite magnitudes keep the sign of the first, where Orion gives positive zero."""

    operators = SUMS
    everywhere = True

    def add(self, a: int, b: int) -> int:
        return NEGATIVE_ZERO if a < 0 and a == ~b else super().add(a, b)


class NegatesZero(FixedVariant):
    """Negation flips the sign of zero, which Orion leaves alone."""

    operators = ("fp.neg",)
    everywhere = True

    def neg(self, a: int) -> int:
        return ~a


class MultipliesByReciprocal(FixedVariant):
    """A quotient is the product with a truncated reciprocal."""

    operators = (*QUOTIENTS, "tensor.quantize_linear", "tensor.qlinear_concat")
    everywhere = True

    def div(self, a: int, b: int) -> int:
        return self.mul(a, super().div(self.one, b))


class DividesByZero(FixedVariant):
    """A zero divisor gives zero, where Orion panics."""

    operators = (*QUOTIENTS, "tensor.quantize_linear", "tensor.qlinear_concat")
    everywhere = lenient = True

    def div(self, a: int, b: int) -> int:
        return super().div(a, b) if magnitude(b) else 0


class FloorsIntegerQuotients(IntegerVariant):
    """An integer quotient is floored, as by Python's `//`, where Orion truncates toward zero."""

    operators = ("tensor.div",)

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.low < 0)

    def div(self, a: int, b: int) -> int:
        super().div(a, b)  # for its panics
        return a // b


class WrapsIntegers(IntegerVariant):
    """An integer that overflows wraps around, where Cairo panics."""

    operators = ("tensor.add", "tensor.sub", "tensor.mul", "tensor.matmul", "nn.gemm", "nn.linear")
    lenient = True

    def fitted(self, value: int) -> int:
        return (value - self.low) % (self.high - self.low + 1) + self.low

    def add(self, a: int, b: int) -> int:
        return self.fitted(a + b)

    def sub(self, a: int, b: int) -> int:
        return self.fitted(a - b)

    def mul(self, a: int, b: int) -> int:
        return self.fitted(a * b)


class SaturatesIntegers(WrapsIntegers):
    """An integer that overflows saturates, where Cairo panics."""

    def fitted(self, value: int) -> int:
        return max(self.low, min(value, self.high))
