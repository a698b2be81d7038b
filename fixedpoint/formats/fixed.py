"""A fixed-point format and its arithmetic, after Orion's `math/core.cairo` and cubit's `math/ops.cairo`.

Cairo holds a magnitude and a sign. The code is their ones' complement: `mag` when positive and `~mag` when negative.
Negative zero is then -1, just below zero, which is where Orion's comparisons put it.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fixedpoint.formats import tables
from fixedpoint.formats.base import FORMATS, INTEGERS, DTypeLike, Format, NumberFormat, OneOrMany, as_format
from fixedpoint.formats.constants import Constants
from fixedpoint.formats.primitives import add_magnitudes, multiply_shift, require, scale_whole, shift_divide
from fixedpoint.panics import UNWRAP_FAILED

NEGATIVE_ZERO = ~0
INFINITY = (1 << 32) - 1
"""The magnitude that Orion calls infinite in every format. In FP32x32 it is just under 1."""

_MISSING_SINE_SLOT = 160


def magnitude(code: int) -> int:
    return ~code if code < 0 else code


def with_sign(mag: int, negative: bool) -> int:
    return ~mag if negative else mag


@dataclass(frozen=True, eq=False, repr=False)
class FixedFormat(NumberFormat):
    """A fixed-point type. Its fields are all the ways in which Orion's and cubit's types differ from one another."""

    fraction_bits: int
    magnitude_bits: int
    constants: Constants
    largest_log2: int
    """The last entry of the table in which the Cairo source looks up the whole part of `log2`."""
    nominal_max: int
    """The magnitude of `MAX()`. In most types it is below the largest that fits."""
    tolerance: int = 0
    """The relative difference, raw, that Orion's `==` on tensors allows."""
    widens_to: "FixedFormat | None" = None
    result_overflow: str = UNWRAP_FAILED
    """The panic of a product or quotient that does not fit."""
    has_sign: bool = True
    """Whether the `sign` function is implemented."""
    exact_log2: bool = True
    """Whether the logarithm of a power of two bypasses the polynomial."""
    sqrt_in_u64: bool = False
    """Whether a radicand is scaled in 64 bits, which the wide formats overflow."""
    sqrt_lost_bits: int = 0
    """The low bits of a square root that are zero because it is scaled after it is taken."""
    erf_excess_bits: int = 0
    """From 3.4 to 3.5, `erf` gives 2 to this power in place of 1: the Cairo source takes another format's ONE."""
    checks_asin_range: bool = False
    always_by_table: bool = True
    """Whether the circular functions use lookup tables, as their `_fast` forms do, and not series."""
    sine_repaired: bool = False
    """Whether the sine table has all its slots, and accepts an angle that lies before the start of its slot."""

    low: int = field(init=False)
    high: int = field(init=False)
    max_magnitude: int = field(init=False)
    storage: np.dtype[Any] = field(init=False)
    number: Any = field(init=False)
    """The class of its values. Defining that class sets this field."""

    def __post_init__(self) -> None:
        largest = (1 << self.magnitude_bits) - 1
        storage = np.dtype(np.int64 if self.magnitude_bits <= 64 else object)
        vars(self).update(
            low=~largest, high=largest, max_magnitude=largest, storage=storage, one=1 << self.fraction_bits
        )

    @cached_property
    def kernel_widths(self) -> tuple[int, ...]:
        """A width serves up to half as many fraction bits. 64-bit magnitudes need the second one from 2^63 on."""
        fraction, bits = self.fraction_bits, self.magnitude_bits
        if self.plain_only or not (0 < fraction < bits <= 128 and fraction <= 64):
            return ()
        return (128,) if fraction > 32 or bits > 64 else (64, 128) if bits == 64 else (64,)

    @cached_property
    def pi(self) -> int:
        return self.constants.pi

    @cached_property
    def wide(self) -> "FixedFormat":
        """The format with the same codes and a longer magnitude, or this one if there is none."""
        return self.widens_to or self

    @cached_property
    def sine_table(self) -> tables.Slots:
        missing = () if self.sine_repaired else (_MISSING_SINE_SLOT,)
        return tables.sine_slots(self.fraction_bits, self.constants.sine_start_errors, missing)

    @cached_property
    def atan_table(self) -> tables.Slots:
        return tables.arctangent_slots(self.fraction_bits, self.constants.atan_start_errors)

    @cached_property
    def erf_table(self) -> tables.Stairs:
        return tables.erf_stairs(self.fraction_bits)

    @property
    def nominal_range(self) -> tuple[int, int]:
        return ~self.nominal_max, self.nominal_max

    @property
    def magnitude_format(self) -> Format:
        return FORMATS[f"u{self.magnitude_bits}"]

    @property
    def native(self) -> None:
        return None

    def element(self, code: int) -> Any:
        number = object.__new__(self.number)
        number._code = code
        return number

    def code(self, element: Any) -> int:
        if type(element) is not self.number:
            raise TypeError(f"expected an {self.number.__name__}, got {type(element).__name__}")
        code: int = element._code
        return code

    def whole_number(self, value: Any) -> int:
        """An integer that is mixed with numbers of this type. Anything else is refused, with what to write instead."""
        if isinstance(value, INTEGERS) and not isinstance(value, bool):
            return int(value)
        name = self.number.__name__
        if isinstance(value, float | np.floating):
            advice = f"; write {name}.from_float({value})"
        elif hasattr(value, "to_fraction"):
            advice = f"; write {name}.from_fraction(x.to_fraction())"
        else:
            advice = ""
        raise TypeError(f"{name} mixes only with itself and int, not {type(value).__name__}{advice}")

    def comparable(self, whole: Any) -> int:
        """An integer as a code, for comparisons only, since it is not checked against the type's range."""
        return self.code_of_raw(self.whole_number(whole) << self.fraction_bits)

    def raw_text(self, code: int) -> str:
        return f"-{~code}" if code < 0 else str(code)

    def raw_value(self, code: OneOrMany) -> OneOrMany:
        return code + (code < 0)

    def code_of_raw(self, raw: OneOrMany) -> OneOrMany:
        return raw - (raw < 0)

    def from_whole(self, whole: int, negative: bool) -> int:
        """Cairo's `new_unscaled`."""
        return with_sign(scale_whole(self, whole), negative)

    def from_integer(self, value: int) -> int:
        """The value of one of Cairo's integers, by `new_unscaled(magnitude.try_into().unwrap(), sign)`."""
        require(self, abs(value) <= self.max_magnitude, UNWRAP_FAILED, "the integer is too large for a magnitude")
        return self.from_whole(abs(value), value < 0)

    def neg(self, a: int) -> int:
        """Either zero keeps its sign."""
        return a if a == 0 or a == NEGATIVE_ZERO else ~a

    # The busiest methods spell out `magnitude` and `with_sign`: in plain Python each call costs as much as they do.

    def add(self, a: int, b: int) -> int:
        if a ^ b >= 0:
            total = add_magnitudes(self, ~a if a < 0 else a, ~b if b < 0 else b)
            return ~total if a < 0 else total
        # One code is ~mag, which is -mag - 1. Equal magnitudes cancel to positive zero.
        total = a + b + 1
        return total - 1 if total < 0 else total

    def sub(self, a: int, b: int) -> int:
        return self.add(a, self.neg(b))

    def mul(self, a: int, b: int) -> int:
        """A product that truncates to zero keeps its sign."""
        product = multiply_shift(self, ~a if a < 0 else a, ~b if b < 0 else b)
        return ~product if a ^ b < 0 else product

    def div(self, a: int, b: int) -> int:
        """A quotient that truncates to zero keeps its sign."""
        quotient = shift_divide(self, ~a if a < 0 else a, ~b if b < 0 else b)
        return ~quotient if a ^ b < 0 else quotient

    def floor(self, a: int) -> int:
        if magnitude(a) & (self.one - 1) == 0:
            return a
        return self.from_whole((magnitude(a) >> self.fraction_bits) + (a < 0), a < 0)

    def rem(self, a: int, b: int) -> int:
        return self.sub(a, self.mul(self.floor(self.div(a, b)), b))

    def from_i8(self, value: int) -> int:
        require(self, value != -128, "i8_mul Overflow", "Orion negates -128 as an i8 to find its magnitude")
        return ~scale_whole(self, -value) if value < 0 else scale_whole(self, value)

    def to_i8(self, a: int) -> int:
        whole = (~a if a < 0 else a) >> self.fraction_bits
        require(self, whole <= 127, UNWRAP_FAILED, "Orion fits the magnitude into an i8 first, and it is 128 or more")
        return -whole if a < 0 else whole


def as_fixed_format(dtype: DTypeLike | None) -> FixedFormat:
    """`as_format`, where the type must be fixed point."""
    if not isinstance(f := dtype if isinstance(dtype, Format) else as_format(dtype), FixedFormat):
        raise TypeError(f"expected a fixed-point type, got {f}")
    return f
