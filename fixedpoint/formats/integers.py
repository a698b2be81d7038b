"""Cairo's integers, bool and felt252. The code of an integer is its value."""

from functools import cached_property
from typing import Any

import numpy as np

from fixedpoint.formats.base import FORMATS, Format, NumberFormat, register
from fixedpoint.formats.primitives import fit_integer, multiply_integers, require, scaled_root
from fixedpoint.panics import DIVISION_BY_ZERO, UNWRAP_FAILED

PRIME = 2**251 + 17 * 2**192 + 1


class BoolFormat(Format):
    def element(self, code: int) -> bool:
        return bool(code)

    def code(self, element: Any) -> int:
        if not isinstance(element, bool | np.bool_):
            raise TypeError(f"expected True or False, got {type(element).__name__}")
        return int(element)

    def raw_text(self, code: int) -> str:
        return "true" if code else "false"


class IntegerFormat(NumberFormat):
    """Cairo's own arithmetic, and Orion's `div`. Its `element` is an `int`, as tensors and cases give it."""

    one = 1
    fraction_bits = 0
    number: Any
    """The class of its values. Defining that class sets this attribute."""

    @property
    def root_format(self) -> Any:
        return FORMATS[f"u{max(8, self.high.bit_length() // 2)}"]

    @cached_property
    def negation_overflow(self) -> str:
        return f"{self.name}_neg Underflow"

    @property
    def nominal_range(self) -> tuple[int, int]:
        return max(self.low, -self.high), self.high

    @cached_property
    def zero_divisor(self) -> str:
        """Cairo 2.6 cannot divide signed integers, so Orion does that itself and has its own text."""
        return "divisor cannot be 0" if self.low else DIVISION_BY_ZERO

    def add(self, a: int, b: int) -> int:
        return fit_integer(self, a + b, "add")

    def sub(self, a: int, b: int) -> int:
        return fit_integer(self, a - b, "sub")

    def mul(self, a: int, b: int) -> int:
        return multiply_integers(self, a, b)

    def div(self, a: int, b: int) -> int:
        require(self, b != 0, self.zero_divisor, "a division by zero")
        quotient = self.mul(a, -1 if a < 0 else 1) // max(self.mul(b, -1 if b < 0 else 1), 1)
        # Orion's signed division (numbers.cairo, I32Div) finds its sign from the product, which can overflow.
        return -quotient if self.low < 0 and self.mul(a, b) < 0 else quotient

    def neg(self, a: int) -> int:
        require(self, a != self.low, self.negation_overflow, "the least value has no opposite")
        return -a

    def quotient(self, a: int, b: int) -> int:
        """Cairo's `/`, which truncates toward zero."""
        require(self, b != 0, DIVISION_BY_ZERO, "a division by zero")
        require(self, b != -1 or a != self.low, "attempt to divide with overflow", "the quotient is too large")
        size = abs(a) // max(abs(b), 1)
        return -size if (a < 0) != (b < 0) else size

    def remainder(self, a: int, b: int) -> int:
        """Cairo's `%`. It has the sign of `a`, and panics wherever the quotient does."""
        return a - self.quotient(a, b) * b

    def power(self, base: int, exponent: int) -> int:
        """As in `num/traits/ops/pow.cairo`, the base is squared only while a bit of the exponent needs it."""
        result = base if exponent & 1 else self.one
        while exponent > 1:
            base, exponent = self.mul(base, base), exponent >> 1
            if exponent & 1:
                result = self.mul(result, base)
        return result

    def sqrt(self, a: int) -> int:
        return scaled_root(self, a)

    def shift_left(self, a: int, bits: int) -> int:
        return self.mul(a, self.power(2 * self.one, bits))

    def shift_right(self, a: int, bits: int) -> int:
        return self.quotient(a, self.power(2 * self.one, bits))

    def bit_and(self, a: int, b: int) -> int:
        return a & b

    def bit_or(self, a: int, b: int) -> int:
        return a | b

    def bit_xor(self, a: int, b: int) -> int:
        return a ^ b

    def from_i8(self, value: int) -> int:
        return value

    def to_i8(self, a: int) -> int:
        require(self, -128 <= a <= 127, UNWRAP_FAILED, "the result is outside i8")
        return a


def _integer(name: str, **quirks: Any) -> IntegerFormat:
    bits, signed = int(name[1:]), name[0] == "i"
    low, storage = -(1 << bits - 1) if signed else 0, np.dtype(f"{name[0]}{bits // 8}" if bits <= 64 else object)
    quirks = {"quantize_clamp": -127, "qlinear_clamp": -127} | quirks
    f = IntegerFormat(name, low, low + (1 << bits) - 1, storage, **quirks)
    return register(f, *([storage.name] if bits <= 64 else []))


I8, I16 = _integer("i8", eq_reads_data=False), _integer("i16")
I32 = _integer("i32", qlinear_clamp=128)  # Orion writes `new_unscaled(128, true)`, which for an integer drops the sign
I64, U8, U16, U32, U64, U128 = map(_integer, ("i64", "u8", "u16", "u32", "u64", "u128"))
I128, U256 = _integer("i128"), _integer("u256")
BOOL = register(BoolFormat("bool", 0, 1, np.dtype(bool)))
FELT = register(Format("felt252", -(PRIME // 2), PRIME // 2, np.dtype(object)))
